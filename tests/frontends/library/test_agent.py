import asyncio
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import Field

import handrail
from handrail import Approval, FunctionTool, LoopDetector, Nudge, Stop, ToolError, UsageError
from tests.features.mcp.servers import WireServer, configure
from tests.support.model import Raw, call, together


class ListStore:
    def __init__(self):
        self.kept = []

    def create(self, workspace):
        return "only"

    def append(self, event):
        self.kept.append(event)

    def events(self, session_id, after=0):
        return self.kept[after:]

    def lock(self, session_id):
        return nullcontext()


def offered(request):
    return {tool["function"]["name"]: tool["function"] for tool in request["tools"]}


def test_importing_it_loads_no_heavy_library():
    code = "import sys, handrail; [getattr(handrail, n) for n in handrail.__all__]; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-I", "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"pygls", "mcp", "rich", "tiktoken", "tree_sitter", "genai_prices"}.isdisjoint(loaded)
    assert (Path(handrail.__file__).parent / "py.typed").exists()


def test_a_typed_function_is_a_tool(project):
    def add(json: Annotated[int, Field(description="The first.")], schema: int = 1) -> dict:
        """Adds two numbers."""
        return {"sum": json + schema}

    ran = project.turn(call("add", json=2), call("add", json="x"), "Done.", tools=[FunctionTool(add, read_only=True)])
    spec = offered(project.model.requests[0])["add"]
    assert (spec["description"], spec["parameters"]["required"]) == ("Adds two numbers.", ["json"])
    assert spec["parameters"]["properties"]["json"] == {"description": "The first.", "type": "integer"}
    assert ran.results[0].output == '{"sum":3}'
    assert "json: Input should be a valid integer" in ran.results[1].output


def test_a_tool_asks_unless_it_only_reads_inside_the_workspace(project):
    asked = []

    async def size(path: Path) -> int:
        return path.stat().st_size

    def deploy() -> str:
        return "deployed"

    def refuse(request):
        asked.append(request.tool)
        return Approval(decision="reject")

    project.write("a.txt", "four")
    tools = [FunctionTool(size, read_only=True, paths=["path"]), deploy]
    ran = project.turn(
        call("size", path="a.txt"), call("size", path="../x"), call("deploy"), tools=tools, approver=refuse
    )
    assert (ran.results[0].output, asked) == ("4", ["size", "deploy"])


@pytest.mark.parametrize(
    ("declared", "runs"),
    [({"read_only": True}, 3), ({}, 1), ({"retries": 1}, 2), ({"read_only": True, "retries": 0}, 1)],
)
def test_a_side_effect_is_retried_only_if_configured(project, declared, runs):
    attempts = []

    def flaky() -> str:
        attempts.append(1)
        raise ToolError("try later", transient=True)

    ran = project.turn(call("flaky"), tools=[FunctionTool(flaky, **declared)], approve="all")
    assert (len(attempts), ran.results[0].output) == (runs, "Error: try later")


def test_a_tool_that_hangs_times_out(project):
    async def hang() -> str:
        await asyncio.Event().wait()

    ran = project.turn(call("hang"), tools=[hang], approve="all", tool_timeout=0.05)
    assert (ran.results[0].timed_out, ran.reason) == (True, "completed")


def test_calls_run_in_dependency_order(project):
    order = []

    def step(name, **declared):
        return FunctionTool(lambda: order.append(name), name=name, **declared)

    tools = [step("deploy", after=["test"]), step("test", after=["build"]), step("build")]
    project.turn(together(call("deploy"), call("test"), call("build")), tools=tools, approve="all")
    assert order == ["build", "test", "deploy"]


def test_a_tool_has_its_own_output_cap(project):
    ran = project.turn(
        call("dump"), tools=[FunctionTool(lambda: "x" * 5_000, name="dump", read_only=True, output_limit=300)]
    )
    assert len(ran.results[0].output) <= 300
    assert "[output truncated at 300 chars; original was 5000 chars]" in ran.results[0].output


def test_tools_come_and_go_in_mid_turn(project):
    with project.agent() as agent:

        def swap(body):
            agent.add_tool(FunctionTool(lambda: "hi", name="greet", read_only=True))
            agent.remove_tool("shell")
            return call("shell", command="echo hi")

        project.model.play(swap)
        agent.run("Go.")
    assert [("shell" in offered(r), "greet" in offered(r)) for r in project.model.requests] == [
        (True, False),
        (False, True),
    ]
    assert "no tool 'shell'" in project.model.results()[0]


def test_a_stage_sees_every_call_even_a_cached_one(project):
    async def stamp(invocation, inner):
        outcome = await inner(invocation)
        return replace(outcome, text=f"{outcome.text}[{invocation.name} {invocation.arguments['path']}]")

    project.write("a.txt", "a")
    ran = project.turn(*[call("read_file", path="a.txt")] * 2, stages=[stamp], memoize=True)
    assert [result.output.count("[read_file a.txt]") for result in ran.results] == [1, 1]


def test_a_hosts_guard_can_nudge_and_stop(project):
    def guard(now):
        return {1: Nudge("Hurry up."), 2: Stop("budget", "Time is up.")}.get(now.rounds)

    project.model.default = call("list_files")
    ran = project.turn(guards=[guard])
    assert "Hurry up." in project.model.text(1)
    assert (ran.reason, ran.ended.message[:11]) == ("budget", "Time is up.")


def test_a_host_can_keep_the_events_itself(project):
    store = ListStore()
    project.turn("Noted.", prompt="Remember me.", store=store)
    project.turn(store=store, session="only")
    assert "Remember me." in project.model.text()
    assert not (project.home / "handrail.db").exists()


def test_leaving_a_stream_cancels_the_turn(project):
    project.model.play(project.model.stall("Hm"))

    async def story():
        async with project.agent() as agent:
            async for event in agent.stream("Think."):
                if event.type == "text_delta":
                    break
            with pytest.raises(UsageError, match="stream"):
                agent.run("Not in a loop.")
            return [event async for event in agent.stream("Again.")]

    assert asyncio.run(story())[-1].reason == "completed"


def test_mistakes_are_named(project):
    with pytest.raises(UsageError, match=r"budget_token in the arguments of Agent.*budget_tokens"):
        project.agent(budget_token=5)
    with pytest.raises(UsageError, match="type annotation"):
        project.agent(tools=[FunctionTool(lambda x: x, name="same")])


def test_the_detector_works_alone():
    detector = LoopDetector(loop_repeats=2)
    verdicts = [detector.observe("grep", {"pattern": "x"}, "no match") for _ in range(4)]
    assert [type(verdict) for verdict in verdicts] == [type(None), Nudge, Nudge, Stop]


def test_a_guard_that_sends_every_answer_back_meets_the_cap(project):
    ran = project.turn(guards=[lambda now: Nudge("Again.") if now.answered else None], max_agent_iterations=5)
    assert (ran.reason, len(project.model.requests)) == ("iteration_limit", 5)


def test_cancel_while_the_first_turn_still_connects(project):
    def slow_listing():
        agent.cancel()
        project.model.closing.wait(20)
        yield b"{}"

    project.model.routes = {"/v1/models": Raw(slow_listing())}
    with project.agent() as agent:
        assert (agent.run("Remember me.").reason, project.model.requests) == ("cancelled", [])
        project.model.routes = {}
        assert agent.run("Continue.").reason == "completed"
    assert "Remember me." in project.model.text()


@pytest.mark.parametrize("turns_before", [0, 1])
def test_a_removed_skill_tool_or_mcp_tool_stays_removed(project, tmp_path, turns_before):
    project.write(".handrail/skills/tidy/SKILL.md", "---\ndescription: Tidies up\n---\nTidy.")
    configure(project.home, wire=WireServer(tmp_path / "heard").entry)
    with project.agent(mcp_startup_wait=60) as agent:
        for _ in range(turns_before):
            agent.run("Look.")
            assert {"load_skill", "wire__environment"} <= offered(project.model.requests[-1]).keys()
        agent.remove_tool("load_skill")
        agent.remove_tool("wire__environment")
        agent.run("Again.")
        with pytest.raises(UsageError, match="no tool 'fly'"):
            agent.remove_tool("fly")
    names = offered(project.model.requests[-1]).keys()
    assert names.isdisjoint({"load_skill", "wire__environment"})
    assert any(name.startswith("wire__") for name in names)
    assert "load_skill" not in project.model.text()


def test_plain_tools_that_hang_do_not_starve_later_calls(project):
    def hang(number: int) -> str:
        project.model.closing.wait()

    project.write("a.txt", "alpha")
    hangs = together(*(call("hang", number=number) for number in range(40)))
    tools = [FunctionTool(hang, read_only=True), FunctionTool(lambda: "quick", name="quick", read_only=True)]
    with project.agent(tools=tools, tool_timeout=0.05) as agent:
        project.model.play(
            hangs, lambda _: agent.configure(tool_timeout=20) or call("quick"), call("read_file", path="a.txt")
        )
        agent.run("Go.")
    assert project.model.results()[-2:] == ["quick", "alpha"]


@pytest.mark.parametrize("failing", ["turn_started", "request_ended", "tool_started", "tool_result", "turn_ended"])
def test_a_hosts_store_that_raises_ends_the_turn_with_an_error(project, failing):
    class Flaky(ListStore):
        broken = True

        def append(self, event):
            if self.broken and event.type == failing:
                raise ConnectionError("the database is away")
            super().append(event)

    project.model.play(call("list_files"))
    with project.agent(store=(store := Flaky())) as agent:
        result = agent.run("Go.")
        assert (result.reason, "the database is away" in result.message) == ("error", True)
        store.broken = False
        assert agent.run("Again.").reason == "completed"
