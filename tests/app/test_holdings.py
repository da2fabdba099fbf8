"""A session keeps its own settings, its grants and its waiting messages, whatever happens to the process."""

import sqlite3
from contextlib import closing

import pytest

from handrail import Approval
from tests.support.desk import sh, write
from tests.support.model import Say
from tests.support.project import json_lines, wait_for
from tests.support.rpc import NO_ANSWER


def info(client, session):
    return client.request("handrail/session/info", sessionId=session)


def kill(client):
    client.process.kill()
    client.process.wait()


@pytest.mark.parametrize("leave", ["close", "kill"])
def test_plan_mode_a_budget_and_a_grant_outlive_the_server(project, model, serve, leave):
    client = serve("--budget-tokens", "50000")
    session = client.new_session()
    client.handlers["handrail/approve"] = lambda _: {"decision": "session"}
    model.play(sh("echo one"))
    client.turn(session)
    client.request("handrail/session/configure", sessionId=session, settings={"budget_tokens": 90_000})
    client.request("handrail/session/configure", sessionId=session, settings={"plan": True}, merge=True)
    if leave == "close":
        client.request("handrail/session/close", sessionId=session)
    else:
        kill(client)
        client = serve("--budget-tokens", "50000")

    assert (info(client, session)["plan"], info(client, session)["budget"]["tokens"]) == (True, 90_000)
    model.play(write("a.txt", "a"))
    assert client.turn(session)["refused"] == 1

    client.request("handrail/session/configure", sessionId=session, settings={})
    assert (info(client, session)["plan"], info(client, session)["budget"]["tokens"]) == (False, 50_000)
    client.handlers["handrail/approve"] = lambda _: {"decision": "reject"}
    model.play(sh("echo two"))
    assert (client.turn(session)["refused"], model.results()[-1]) == (0, "two\n")
    model.play(sh("echo three"))
    assert client.turn(client.new_session())["refused"] == 1


def test_they_follow_the_session_to_another_front_end(project, model):
    model.play(sh("echo one"))
    with project.agent(approver=lambda _: Approval(decision="session")) as agent:
        agent.run("Go.")
        agent.configure(model="other", deny=["touch"])
        agent.follow_up("And the docs.")
    model.play(sh("echo two"), sh("touch x"))

    project.command("run", "--base-url", model.url, "--continue", "--allow", "touch")

    assert [result.startswith("Not run") for result in model.results()] == [False, False, True]
    assert (model.requests[-1]["model"], model.requests[-1]["messages"][-1]["content"]) == ("other", "And the docs.")


def test_flags_beat_what_is_stored_and_hold_for_one_run(project, model):
    def writes(*flags):
        model.play(write("a.txt", str(len(model.requests))))
        return json_lines(project.run("--continue", "--json", "--approve", "edits", *flags).stdout)[-1]["changed"]

    project.command(*project.model_flags, stdin="/plan Think.\n/plan\n/model stored")
    assert (writes("--plan"), writes()) == ([], ["a.txt"])
    assert model.requests[-1]["model"] == "m"
    project.command(*project.model_flags, "--continue", stdin="/plan")
    assert (writes(), writes("--no-plan"), writes()) == ([], ["a.txt"], [])


def test_a_run_names_what_the_session_brings_along_and_its_own_message_comes_last(project, model, serve):
    client = serve()
    client.handlers["handrail/approve"] = lambda _: NO_ANSWER
    session = client.new_session()
    model.play(write("a.txt", "a"))
    client.request("handrail/turn/start", sessionId=session, text="Go.")
    wait_for(lambda: client.messages("handrail/approve"))
    client.request("handrail/turn/steer", sessionId=session, text="Rename it all.")
    client.request("handrail/session/configure", sessionId=session, settings={"approve": "all"})
    kill(client)

    shown = project.run("--continue", "Rename nothing.").stderr

    assert 'keeps its own settings: approve = "all"' in shown
    assert "still waits, and is sent in this turn: Rename it all." in shown
    assert model.text().index("Rename it all.") < model.text().index("Rename nothing.")


def test_another_process_sees_a_change_at_its_next_turn(project, model, serve):
    with project.agent(approve="all") as agent:
        agent.run("Hello.")
        serve().request("handrail/session/configure", sessionId=agent.session_id, settings={"plan": True})
        model.play(write("a.txt", "a"))
        assert agent.run("Write.").refused == 1


def test_a_change_during_another_processs_turn_holds_and_is_stored_later(model, serve):
    busy, other = serve(), serve()
    session = busy.new_session()
    model.play(model.stall("Hm"))
    busy.request("handrail/turn/start", sessionId=session, text="Go.")
    wait_for(lambda: busy.events("text_delta"))

    other.request("handrail/session/configure", sessionId=session, settings={"plan": True})

    assert (info(other, session)["plan"], info(busy, session)["plan"]) == (True, False)
    assert [notice["cause"]["kind"] for notice in other.events("notice")] == ["not_stored"]
    busy.request("handrail/turn/cancel", sessionId=session)
    other.request("handrail/session/close", sessionId=session)
    assert info(busy, session)["plan"] is True


def test_going_back_takes_no_setting_away_and_brings_no_message_back(model, serve):
    client = serve()
    session = client.new_session()
    model.play(lambda _: client.request("handrail/turn/start", sessionId=session, text="Queued.") or "One.")
    client.turn(session)
    client.request("handrail/session/configure", sessionId=session, settings={"plan": True})
    client.request("handrail/session/rewind", sessionId=session, to=client.events("user_message")[0]["seq"])

    for each in (client, serve()):
        assert (info(each, session)["plan"], info(each, session)["followUps"]) == (True, [])


def test_a_key_in_a_setting_works_and_is_never_stored(project, model):
    with project.agent() as agent:
        agent.configure(headers={"X-Team": "tulip-0123456789"}, base_url=f"{model.url}?key=rose-0123", plan=True)
        model.completion_paths = {"/v1/chat/completions?key=rose-0123"}
        assert agent.run("Go.").reason == "completed"
    assert model.headers[-1]["X-Team"] == "tulip-0123456789"
    with closing(sqlite3.connect(project.home / "handrail.db")) as db:
        stored = "".join(body for (body,) in db.execute("SELECT body FROM events"))
    assert ("tulip" in stored, "rose" in stored, '"plan":true' in stored) == (False, False, True)


def test_after_a_kill_a_follow_up_still_waits_and_the_turn_lists_its_files(project, model, serve):
    client = serve("--approve", "edits", "--allow", "touch")
    client.handlers["handrail/approve"] = lambda _: NO_ANSWER
    session = client.new_session()
    model.play(write("a.txt", "a"), sh("touch b.txt"), sh("echo asks"))
    client.request("handrail/turn/start", sessionId=session, text="Go.")
    wait_for(lambda: client.messages("handrail/approve"))
    attached = [{"label": "notes", "text": "Use tabs."}]
    client.request("handrail/turn/start", sessionId=session, text="Then the docs.", attachments=attached)
    client.request("handrail/turn/start", sessionId=session, text="Never mind.")
    client.request("handrail/turn/withdraw", sessionId=session, text="Never mind.")
    kill(client)

    client = serve()
    events = client.request("handrail/session/load", sessionId=session)["events"]

    (listed,) = (event for event in events if event["type"] == "files_changed")
    assert [file["path"] for file in listed["files"]] == events[-1]["changed"] == ["a.txt", "b.txt"]
    assert client.events("queue_changed")[-1]["followUps"] == info(client, session)["followUps"] == ["Then the docs."]
    client.turn(session, "Continue.")
    assert model.requests[-1]["messages"][-1]["content"] == "Then the docs.\n\n--- notes ---\nUse tabs."
    assert info(serve(), session)["followUps"] == []


def test_a_budget_that_was_only_a_flag_does_not_lapse_in_silence(project, model):
    model.play(Say("Hello.", usage=(700, 10)))
    project.run("--budget-tokens", "2000", "Hi.")

    assert "no longer holds" not in project.run("--continue", "--budget-tokens", "9000").stderr
    lapsed = project.run("--continue").stderr
    assert "earlier budget of 9,000 tokens no longer holds. To keep to a budget, give --budget-tokens" in lapsed
