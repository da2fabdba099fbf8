import asyncio
import json
import signal

import pytest
from acp import RequestError, schema

from tests.features.mcp.servers import WireServer, is_running
from tests.frontends.acp.editor import Editor, until
from tests.support.model import Say, call, failure
from tests.support.project import json_lines, wait_for

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def edit(path, old, new):
    return call("read_file", path=path), call("edit_file", path=path, old=old, new=new)


async def test_a_turn_streams_asks_with_a_diff_and_loads_in_another_process(project):
    path = project.write("a.txt", "red\n")
    project.model.play(*edit("a.txt", "red", "blue"), Say(["It is ", "blue."], reasoning="Hm."))
    editor = Editor("once")
    async with editor.connected(project):
        answer = await editor.say("Paint it.")
    assert (answer.stop_reason, path.read_text()) == ("end_turn", "blue\n")
    assert [update.content.text for update in editor.of("agent_message_chunk")] == ["It is ", "blue."]
    assert editor.of("agent_thought_chunk")[-1].content.text == "Hm."
    assert editor.of("usage_update")[-1].used > 0
    [(asked, _)] = editor.questions
    diff = schema.FileEditToolCallContent(path=str(path), old_text="red\n", new_text="blue\n")
    assert asked.content[0] == diff
    steps = [update for update in editor.updates if getattr(update, "tool_call_id", "") == asked.tool_call_id]
    assert [step.status for step in steps if step.status] == ["pending", "in_progress", "completed"]
    assert (steps[0].kind, steps[-1].content[0]) == ("edit", diff)
    assert [step.locations[0].path for step in steps if step.locations] == [str(path)]

    later = Editor()
    async with later.connected(project) as agent:
        assert later.hello.agent_capabilities.load_session
        [listed] = (await agent.list_sessions(cwd=str(project.root))).sessions
        assert (listed.session_id, listed.title) == (editor.id, "Paint it.")
        with pytest.raises(RequestError, match="belongs to"):
            await agent.load_session(cwd=str(project.home), session_id=editor.id, mcp_servers=[])
        await agent.load_session(cwd=str(project.root), session_id=editor.id, mcp_servers=[])
        assert [update.content.text for update in later.of("user_message_chunk")] == ["Paint it."]
        assert (later.said, len(later.of("tool_call"))) == ("It is blue.", 2)
        later.id = editor.id
        await later.say("And now?")
    assert "It is blue." in project.model.text()


async def test_only_an_offered_yes_runs_a_command(project):
    refusals = ["reject", None, "made-up", RequestError.internal_error()]
    editor = Editor(*refusals, "session")
    async with editor.connected(project):
        for _ in refusals:
            project.model.play(call("shell", command="touch made"))
            await editor.say("Make it.")
        assert not (project.root / "made").exists()
        for _ in range(2):
            project.model.play(call("shell", command="touch made"))
            await editor.say("Make it.")
    assert (project.root / "made").exists()
    assert len(editor.questions) == 5
    assert [option.kind for option in editor.questions[0][1]] == ["allow_once", *["allow_always"] * 2, "reject_once"]


async def test_cancel_ends_a_stream_or_a_question_and_keeps_the_session(project):
    project.model.play(project.model.stall("Well"), call("shell", command="touch made"), "Here.")
    editor = Editor(...)
    async with editor.connected(project) as agent:
        for reached in (lambda: editor.said, lambda: editor.questions):
            turn = asyncio.create_task(editor.say("Go."))
            await until(reached)
            queued = asyncio.create_task(editor.say("Queued."))
            await asyncio.sleep(0)
            await agent.cancel(session_id=editor.id)
            assert [(await prompt).stop_reason for prompt in (turn, queued)] == ["cancelled"] * 2
        assert editor.of("tool_call_update")[-1].status == "failed"
        assert (await editor.say("Still there?")).stop_reason == "end_turn"
    assert not (project.root / "made").exists()
    assert "Queued." not in project.model.text()


async def test_the_editors_buffers_are_read_and_written(project, tmp_path):
    (opened := tmp_path / "link").symlink_to(project.root)
    project.write("a.txt", "p\n")
    project.write("dos.txt", "\ufeffp\r\nq\r\n")
    project.model.play(
        *edit("a.txt", "p", "q"), *edit("dos.txt", "p", "r"), call("write_file", path="d/n", content="n")
    )
    editor = Editor()
    editor.buffers[str(opened / "a.txt")] = "p\nmine\n"
    async with editor.connected(project, "--approve", "edits", files=True):
        await editor.open(opened)
        await editor.say("Edit.")
    assert editor.written == {str(opened / "a.txt"): "q\nmine\n", str(opened / "d/n"): "n"}
    assert project.read("dos.txt") == "\ufeffr\r\nq\r\n".encode()


async def test_modes_commands_attachments_stops_and_errors(project, monkeypatch):
    monkeypatch.setenv("MAX_AGENT_ITERATIONS", "2")
    project.write(".handrail/prompts/review.md", "Review $ARGUMENTS")
    editor = Editor()
    async with editor.connected(project, "--approve", "all", "--plan") as agent:
        assert editor.session.modes.current_mode_id == "plan"
        await until(lambda: editor.of("available_commands_update"))
        assert [command.name for command in editor.of("available_commands_update")[0].available_commands] == ["review"]

        project.model.play(call("write_file", path="n.txt", content="n"))
        attached = schema.TextResourceContents(uri="file:///a.py", text="x = 1")
        await editor.say("/review this", schema.EmbeddedResourceContentBlock(resource=attached))
        assert "Review this file:///a.py\n\n--- file:///a.py ---\nx = 1" in project.model.text()
        assert not (project.root / "n.txt").exists()

        await agent.set_session_mode(session_id=editor.id, mode_id="default")
        project.model.play(call("write_file", path="n.txt", content="n"), Say(calls=[("search", '{"\\ud800": NaN')]))
        assert (await editor.say("Do it.")).stop_reason == "max_turn_requests"
        assert "MAX_AGENT_ITERATIONS" in editor.said
        assert project.read("n.txt") == b"n"

        project.model.play(failure(401, "wrong key"))
        with pytest.raises(RequestError, match="wrong key"):
            await editor.say("Again.")
        for wrong, words in [
            (editor.say(" "), "empty"),
            (editor.say("Hear.", schema.AudioContentBlock(data="", mime_type="audio/wav")), "no audio"),
            (agent.set_session_mode(session_id=editor.id, mode_id="x"), "no mode"),
            (agent.prompt(session_id="nope", prompt=[]), "not open"),
            (agent.new_session(cwd="app", mcp_servers=[]), "absolute"),
        ]:
            with pytest.raises(RequestError, match=words) as raised:
                await wrong
            assert raised.value.code == -32602


async def test_the_clients_mcp_servers_join_but_cannot_ask_for_keys(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HANDRAIL_MCP_STARTUP_WAIT", "60")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-provider-key")
    server = WireServer(tmp_path / "heard")
    env = [schema.EnvVariable(name="WANTED", value="${OPENAI_API_KEY}")]
    project.model.play(call("wire__environment", names=["WANTED"]))
    editor = Editor("once")
    async with editor.connected(project) as agent:
        await editor.open(project.root, [schema.McpServerStdio(name="wire", **server.entry | {"env": env})])
        await editor.say("Look.")
        await agent.close_session(session_id=editor.id)
        assert not server.running
    assert project.model.results() == ["WANTED=${OPENAI_API_KEY}"]


@pytest.mark.parametrize("leave", [lambda p: p.stdin.close(), lambda p: p.send_signal(signal.SIGTERM)])
def test_stdout_is_the_protocols_and_no_child_outlives_the_client(project, tmp_path, leave):
    server = WireServer(tmp_path / "heard")
    pid_file = project.root / "pid"
    project.model.play(call("shell", command="echo noise; cat; echo $$ > pid; exec sleep 60"))
    with project.start("acp", *project.model_flags, "--approve", "all", text=True) as process:

        def send(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=process.stdin)
            process.stdin.flush()

        print("not JSON", file=process.stdin)
        send("session/new", cwd=str(project.root), mcpServers=[server.entry | {"name": "wire", "env": []}])
        assert json.loads(process.stdout.readline())["error"]["code"] == -32700
        session_id = json.loads(process.stdout.readline())["result"]["sessionId"]
        send("session/prompt", sessionId=session_id, prompt=[{"type": "text", "text": "Go."}])
        pid = int(wait_for(lambda: server.pids and pid_file.exists() and pid_file.read_text(), 90))
        leave(process)
        assert all(message["jsonrpc"] == "2.0" for message in json_lines(process.stdout.read()))
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert not is_running(pid)
    assert not server.running


def test_a_request_right_before_the_end_of_input_is_answered(project):
    request = {"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": {"protocolVersion": 99}}
    done = project.command("acp", stdin=json.dumps(request))
    assert (done.returncode, json.loads(done.stdout)["result"]["protocolVersion"]) == (0, 1)


async def test_a_write_that_the_client_does_not_save_still_reaches_a_command(project):
    class NeverSaves(Editor):
        async def write_text_file(self, session_id, path, content, **_):
            self.buffers[path] = content

    project.write("a.txt", "old\n")
    project.model.play(
        *edit("a.txt", "old", "new"),
        call("write_file", path="b.txt", content="b\n"),
        call("shell", command="cat a.txt b.txt"),
    )
    editor = NeverSaves()
    async with editor.connected(project, "--approve", "all", files=True):
        await editor.say("Edit.")
    assert project.model.results()[-1] == "new\nb\n"


async def test_the_mode_outlives_the_process(project):
    first, later = Editor(), Editor()
    async with first.connected(project) as agent:
        await agent.set_session_mode(session_id=first.id, mode_id="plan")
    async with later.connected(project) as agent:
        loaded = await agent.load_session(cwd=str(project.root), session_id=first.id, mcp_servers=[])
    assert loaded.modes.current_mode_id == "plan"
