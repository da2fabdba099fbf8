"""The contract's methods, from a client that knows nothing else."""

import threading

import pytest

from tests.support.model import Say, call
from tests.support.project import wait_for
from tests.support.rpc import NO_ANSWER, RpcError


def test_a_plain_client_gets_a_working_agent(project, model, serve):
    project.write("a.json", '{"jsonrpc": "1.0"}\n')
    model.play(
        call("read_file", path="a.json"),
        call("edit_file", path="a.json", old="1.0", new="2.0"),
        call("shell", command="cat a.json; tee"),
        Say(["All ", "done."]),
    )
    client = serve()
    session = client.new_session()

    assert client.turn(session)["reason"] == "completed"

    assert [m["params"]["tool"] for m in client.messages("handrail/approve")] == ["edit_file", "shell"]
    assert '{"jsonrpc": "2.0"}' in model.results()[-1]
    assert "".join(event["text"] for event in client.events("text_delta")) == "All done."
    stored = [event for event in client.events() if event["seq"]]
    assert client.request("handrail/session/load", sessionId=session) == {"events": stored}
    assert client.request("shutdown") is None
    client.notify("exit")
    assert client.process.wait(20) == 0


def test_only_a_valid_yes_runs_a_call(project, model, serve):
    answers = [{"decision": "reject", "feedback": "use make"}, None, {"decision": "maybe"}, "once"]
    client = serve()
    for answer in answers:
        model.play(call("shell", command="touch ran"))
        client.handlers["handrail/approve"] = lambda _, answer=answer: answer
        assert client.turn(client.new_session())["reason"] == "completed"

    assert "use make" in model.text(1)
    assert [event["status"] for event in client.events("tool_result")] == ["rejected"] * len(answers)
    assert not (project.root / "ran").exists()


def test_cancel_clears_the_prompt_and_a_late_yes_runs_nothing(project, model, serve):
    model.play(call("shell", command="touch ran"))
    client = serve()
    client.handlers["handrail/approve"] = lambda _: NO_ANSWER
    session = client.new_session()
    client.request("handrail/turn/start", sessionId=session, text="Go.")
    (prompt,) = wait_for(lambda: client.messages("handrail/approve"))

    client.request("handrail/turn/cancel", sessionId=session)
    client.send({"jsonrpc": "2.0", "id": prompt["id"], "result": {"decision": "once"}})

    assert client.events()[-1]["reason"] == "cancelled"
    assert client.messages("$/cancelRequest")[0]["params"] == {"id": prompt["id"]}
    assert client.events("approval_resolved")[0]["decision"] is None
    assert client.turn(session)["reason"] == "completed"
    assert not (project.root / "ran").exists()


def test_steering_is_heard_next_and_a_follow_up_after_the_answer(model, serve):
    release = threading.Event()
    model.play(lambda _: release.wait(30) and call("list_files"), "First answer.", "Second answer.")
    client = serve()
    session = client.new_session()
    client.request("handrail/turn/start", sessionId=session, text="Go.")
    wait_for(lambda: model.requests)
    client.request("handrail/turn/start", sessionId=session, text="afterwards")
    client.request("handrail/turn/start", sessionId=session, text="never mind")
    client.request("handrail/turn/withdraw", sessionId=session, text="never mind")
    client.request("handrail/turn/steer", sessionId=session, text="right now")
    release.set()
    wait_for(lambda: client.events("turn_ended"))

    assert "right now" in model.text(1)
    assert "afterwards" not in model.text(1)
    assert "afterwards" in model.text(2)
    assert "never mind" not in model.text(2)


def test_with_no_model_it_says_how_to_name_one_and_settings_apply_at_once(model, serve):
    client = serve(model=False)
    session = client.new_session()
    ended = client.turn(session)
    assert ended["reason"] == "error"
    assert "--model" in ended["message"]

    with pytest.raises(RpcError, match="budget_usd"):
        client.request("handrail/configure", settings={"budget_usd": "lots"})
    settings = {"model": "m", "base_url": model.url, "approve": "all"}
    client.request("handrail/configure", settings=settings, keys={"HANDRAIL_API_KEY": "key-from-the-editor"})
    model.play(call("shell", command="env"))

    assert client.turn(session)["reason"] == "completed"
    assert model.headers[-1]["Authorization"] == "Bearer key-from-the-editor"
    assert "HANDRAIL_API_KEY" not in model.text()
    assert not client.messages("handrail/approve")


def test_a_sessions_own_settings_beat_later_editor_settings(project, model, serve):
    client = serve()
    session, other = client.new_session(), client.new_session()
    client.request("handrail/session/configure", sessionId=session, settings={"plan": True})
    client.request("handrail/configure", settings={"plan": False, "approve": "all"})
    model.play(call("write_file", path="a.txt", content="a"))

    client.turn(session)

    assert not (project.root / "a.txt").exists()
    assert client.request("handrail/session/info", sessionId=other)["plan"] is False
