"""What a script learns from a turn's last event, and from the causes in its events."""

import asyncio
import re

import pytest

from handrail import Approval
from tests.support.desk import sh, write
from tests.support.model import Raw, Say, call, failure, sse, together
from tests.support.project import json_lines


def test_the_last_event_gives_the_answer_the_changes_and_the_refusals(project):
    project.write("gone.txt", "x")
    steps = [
        write("src/a.txt", "a"),
        write("temporary", "t"),
        sh("rm gone.txt temporary"),
        sh("npm test"),
        sh("git gc"),
    ]
    project.model.play(*steps, "Partly done.")
    done = project.run("--json", "--approve", "edits", "--allow", "rm", "--deny", "git", "Go.")

    ended = json_lines(done.stdout)[-1]
    assert (ended["answer"], ended["changed"], ended["refused"]) == ("Partly done.", ["gone.txt", "src/a.txt"], 2)
    assert done.stderr.splitlines()[-1] == (
        "2 calls were refused, so the work may be incomplete. To allow such calls, add: --allow 'npm test'"
    )
    later = json_lines(project.run("--json", "--continue").stdout)[-1]
    assert (later["answer"], later["changed"], later["refused"], later["cause"]) == ("Done.", [], 0, None)


def test_the_refusals_are_the_last_line_after_a_stop_too(project, monkeypatch):
    monkeypatch.setenv("MAX_AGENT_ITERATIONS", "1")
    for run in (lambda: project.run("Go."), lambda: project.command(*project.model_flags, stdin="Go.")):
        project.model.play(write("a.txt", "a"))
        assert re.fullmatch(r"1 call was refused.* --approve edits", run().stderr.splitlines()[-1])


def test_without_checkpoints_the_written_files_are_still_listed(project):
    project.model.play(write("a.txt", "a"))
    with project.agent(approve="all", checkpoints=False) as agent:
        assert agent.run("Go.").changed == ["a.txt"]


def test_a_dash_after_the_prompt_adds_stdin(project):
    project.run("Review", "this:", "-", stdin="\ufeff+a line\n")
    project.run("Is a - b right?", stdin="Not read.")
    sent = [request["messages"][-1]["content"] for request in project.model.requests]
    assert sent == ["Review this:\n\n+a line\n", "Is a - b right?"]


def test_after_a_rejection_the_rest_of_the_reply_does_not_run(project):
    reply = together(sh("touch before"), write("a.txt", "a"), sh("touch after"), call("list_files"), write("b", "b"))
    asked = []
    ran = project.turn(
        reply,
        sh("touch later"),
        approver=lambda each: asked.append(each) or Approval(decision="reject"),
        allow=["touch"],
    )
    assert sorted(path.name for path in project.root.iterdir()) == ["before", "later"]
    assert [result.cause and result.cause.kind for result in ran.results] == [None, "rejected", *["skipped"] * 3, None]
    assert (len(asked), ran.ended.refused) == (1, 1)
    assert "An earlier call of this reply was rejected" in project.model.results()[2]


def test_after_a_rules_refusal_only_reads_still_run(project):
    reply = together(write("a.txt", "a"), sh("touch after"), call("list_files"), sh("make"))
    ran = project.turn(reply, allow=["touch"])
    assert [result.status for result in ran.results] == ["rejected", "cancelled", "ok", "rejected"]
    assert list(project.root.iterdir()) == []


def test_what_the_model_is_told_names_no_flag(project):
    project.model.play(sh("make"), sh("git gc"), write("../out", ""), call("read_file", path="/etc/hosts"), "Done.")
    with project.agent(deny=["git"], budget_tokens=100_000, budget_concise_at=0.001) as agent:
        agent.run("Go.")
        agent.configure(plan=True)
        project.model.play(write("a", ""))
        assert agent.run("Plan.").refused == 1
    assert re.findall(r"--\w+|[A-Z]+_[A-Z]+", project.model.text()) == []


@pytest.mark.parametrize(
    ("settings", "replies", "kind", "data"),
    [
        ({"max_agent_iterations": 1}, [call("list_files")], "iteration_limit", {"rounds": 1}),
        ({"budget_tokens": 100}, [], "budget", {"settings": ["budget_tokens"]}),
        ({}, [call("list_files")] * 9, "loop", {"guard": "repeats"}),
        ({}, [call("fly")] * 3, "tool_failures", {"tool": "fly"}),
        ({}, [failure(401, "No.")], "bad_key", {"variable": "HANDRAIL_API_KEY", "is_set": False}),
    ],
)
def test_a_stop_has_a_kind_data_and_a_text_for_any_front_end(project, settings, replies, kind, data):
    ended = project.turn(*replies, **settings).ended
    assert (ended.cause.kind, ended.cause.data) == (kind, data)
    assert ended.cause.text in ended.message
    assert re.findall(r"--\w+|[A-Z]+_[A-Z]+|docs/", ended.cause.text) == []


def test_each_front_end_words_the_way_on_for_its_own_users(project):
    assert "configure(budget_tokens=…)" in project.turn(budget_tokens=100).ended.message
    assert "Raise the budget (--budget-tokens)" in project.run("--budget-tokens", "100", "Go.").stderr
    assert "/new starts afresh" in project.command(*project.model_flags, "--budget-tokens", "100", stdin="Go.").stderr


def test_stop_during_the_wait_for_a_retry_keeps_nothing_of_the_failed_reply(project):
    project.model.play(Raw(sse({"choices": [{"delta": {"content": "Half of a"}}]}), drop=True), Say("Whole."))

    async def stop_at_the_retry(agent):
        async for event in agent.stream("Go."):
            if event.type == "notice" and event.cause.kind == "retry":
                agent.cancel()
        return event

    async def story():
        async with project.agent(retry_delay=30) as agent:
            return await stop_at_the_retry(agent), [event async for event in agent.stream("Again.")]

    stopped, _ = asyncio.run(story())
    assert (stopped.reason, stopped.answer) == ("cancelled", "")
    assert "Half of a" not in project.model.text()
