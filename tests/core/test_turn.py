"""The main job, and the loop's promises."""

import asyncio
import threading

from handrail import Approval, FunctionTool
from tests.support.model import Say, call, together


def test_reads_unasked_then_asks_for_the_edit_and_the_test(project):
    project.write("total.py", "print(2 - 3)\n")
    asked = []

    def approve(request):
        asked.append(request)
        return Approval(decision="once")

    ran = project.turn(
        call("read_file", path="total.py"),
        call("edit_file", path="total.py", old="2 - 3", new="2 + 3"),
        call("shell", command="tee < total.py"),
        Say(["Fixed ", "it."]),
        approver=approve,
    )

    assert [request.tool for request in asked] == ["edit_file", "shell"]
    assert "+print(2 + 3)" in asked[0].diff
    assert project.read("total.py") == b"print(2 + 3)\n"
    assert "2 + 3" in project.model.results()[-1]
    assert [event.text for event in ran.of("text_delta") if event.text] == ["Fixed ", "it."]
    assert ran.of("assistant_message")[-1].text == "Fixed it."
    assert (ran.reason, ran.ended.message) == ("completed", "")


def test_the_system_prompt_is_short_and_gives_the_place_and_the_rules(project):
    project.turn()
    system = project.model.requests[0]["messages"][0]["content"]
    assert len(system) < 800
    for part in (str(project.root), "OS: ", "Shell: ", "before you edit", "Check your work", "Claim only"):
        assert part in system


def test_every_request_is_counted(project):
    ran = project.turn(Say(calls=[("list_files", {})], usage=(1000, 20)), Say("Done.", usage=(1500, 7)))
    assert ran.ended.usage.model_dump() == {
        "inputTokens": 2500,
        "outputTokens": 27,
        "cachedTokens": 0,
        "costUsd": None,
        "estimated": False,
    }


def test_the_cap_pauses_and_continue_loses_nothing(project):
    project.model.play(*(call("shell", command=f"echo step {n}") for n in range(41)), "All done.")
    with project.agent(approve="all") as agent:
        paused = agent.run("Count.")
        assert paused.reason == "iteration_limit"
        assert "MAX_AGENT_ITERATIONS (40)" in paused.message
        assert len(project.model.requests) == 40
        assert agent.run("Continue").text == "All done."
    assert [result.strip() for result in project.model.results()] == [f"step {n}" for n in range(41)]


def test_an_answer_in_the_last_round_completes(project):
    assert project.turn(call("list_files"), "Done.", max_agent_iterations=2).reason == "completed"


def test_bad_calls_become_results_and_the_turn_goes_on(project):
    deep = '{"path":' + "[" * 100 + "]" * 100 + "}"
    bad = [("fly", {}), ("read_file", "{oops"), ("read_file", "[1]"), ("read_file", deep), ("read_file", {})]
    ran = project.turn(Say(calls=[*bad, ("read_file", "[" * 200_000)]), "Done.")
    wanted = ["no tool 'fly'", "not valid JSON", "JSON object", "deeper than 64", "path", "deeper than 64"]
    for text, result in zip(wanted, project.model.results(), strict=True):
        assert text in result
    assert ran.reason == "completed"


def test_cancel_while_streaming_keeps_the_text_and_counts_an_estimate(project):
    project.model.play(project.model.stall("Half a thou"), "Again.")

    async def story():
        async with project.agent() as agent:
            events = []
            async for event in agent.stream("Think."):
                events.append(event)
                if event.type == "text_delta":
                    agent.cancel()
            return events, [event async for event in agent.stream("Go on.")]

    first, second = asyncio.run(story())
    assert first[-1].reason == "cancelled"
    assert first[-1].usage.estimated
    assert first[-1].usage.input_tokens > 0
    assert "Half a thou" in project.model.text()
    assert second[-1].reason == "completed"


def test_cancel_at_any_event_leaves_one_result_for_each_call(project):
    project.write("a.txt", "alpha\n")

    async def approve(request):
        return Approval(decision="once")

    async def story(moment):
        reads = [call("read_file", path="a.txt"), call("list_files")]
        project.model.play(together(*reads, call("shell", command="echo hi"), call("write_file", path="b", content="")))
        async with project.agent(approver=approve) as agent:
            seen = []
            async for event in agent.stream("Work."):
                seen.append(event)
                if len(seen) == moment:
                    agent.cancel()
            project.model.play()
            again = [event async for event in agent.stream("And now?")]
        assert [event.type for event in seen].count("turn_ended") == 1
        assert seen[-1].type == "turn_ended"
        assert again[-1].reason == "completed"
        messages = project.model.requests[-1]["messages"]
        calls = [item["id"] for message in messages for item in message.get("tool_calls", [])]
        assert sorted(calls) == sorted(message["tool_call_id"] for message in messages if message["role"] == "tool")
        return seen[-1].reason

    assert "cancelled" in {asyncio.run(story(moment)) for moment in range(1, 22)}


def test_steering_reaches_the_next_request_and_a_follow_up_waits_for_the_answer(project):
    with project.agent() as agent:

        def speak_up(body):
            agent.follow_up("Then write docs.")
            agent.steer("Use tabs.")
            return call("list_files")

        project.model.play(speak_up, "First.", "Second.")
        result = agent.run("Start.")

    assert project.model.requests[1]["messages"][-1]["content"] == "Use tabs."
    assert "Then write docs." not in project.model.text(1)
    assert project.model.requests[2]["messages"][-1]["content"] == "Then write docs."
    assert result.text == "Second."


def test_a_turn_drains_the_queue_ten_times_and_the_rest_stays(project):
    with project.agent() as agent:
        for n in range(12):
            agent.follow_up(f"Also {n}.")
        first = agent.run("Start.")
        assert len(project.model.requests) == 11
        assert [event for event in first.events if event.type == "queue_changed"][-1].follow_ups == [
            "Also 10.",
            "Also 11.",
        ]
        agent.run("Continue")
    assert project.model.requests[-1]["messages"][-1]["content"] == "Also 11."


def test_independent_reads_overlap(project):
    both = threading.Barrier(2, timeout=20)

    def meet(who: str) -> str:
        both.wait()
        return who

    ran = project.turn(
        together(call("meet", who="a"), call("meet", who="b")), tools=[FunctionTool(meet, read_only=True)]
    )
    assert sorted(result.output for result in ran.results) == ["a", "b"]


def test_a_key_in_a_message_reaches_neither_the_model_nor_the_store(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    project.turn(prompt="Why does sk-test-0123456789 fail?")
    assert "Why does [redacted] fail?" in project.model.text()
    assert all(b"sk-test-0123456789" not in path.read_bytes() for path in project.home.rglob("*") if path.is_file())
