import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.events import Approval
from handrail.features.mcp.names import legal_names
from tests.features.mcp.servers import WireServer, configure, offered, warnings
from tests.support.model import Raw, call
from tests.support.outside import PROGRAMS, program
from tests.support.project import Ran, json_lines, wait_for

LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@pytest.fixture(autouse=True)
def patient(home, monkeypatch):
    monkeypatch.setenv("HANDRAIL_MCP_STARTUP_WAIT", "60")


@pytest.fixture
def server(tmp_path, home):
    server = WireServer(tmp_path / "heard", "issues/list.all", "x" * 80)
    configure(home, wire=server.entry)
    return server


def test_every_page_of_tools_is_offered_under_legal_names(project, server):
    ran = project.turn(call("wire__issues_list_all", text="é"), call("wire__picture"), approve="all")
    names = [name for name in offered(project.model, 0) if name.startswith("wire__")]
    assert len(names) == 9
    assert all(map(LEGAL.fullmatch, names))
    assert project.model.requests[0]["tools"][-1]["function"]["parameters"] == {"type": "object", "properties": {}}
    assert [result.output for result in ran.results] == ["issues/list.all: é", '[image/png, not shown]\n{"width": 3}']
    assert not server.running


@given(st.sets(st.tuples(st.text("a_.1", max_size=3) | st.text(), st.text("a_.", max_size=3) | st.text(max_size=99))))
def test_names_are_legal_and_unique_whatever_the_order(pairs):
    names = legal_names(sorted(pairs), taken={"a__a"})
    assert all(map(LEGAL.fullmatch, names.values()))
    assert len({*names.values(), "a__a"}) == len(pairs) + 1
    assert names == legal_names(sorted(pairs, reverse=True), taken={"a__a"})


def test_a_legal_name_is_not_taken_over_by_a_look_alike():
    assert legal_names([("a.b", "t"), ("a_b", "t")], ())["a_b", "t"] == "a_b__t"


@pytest.mark.parametrize("options", [{}, {"approve": "edits"}, {"approve": "all", "plan": True}])
def test_a_servers_read_only_hint_approves_nothing(project, server, options):
    ran = project.turn(call("wire__echo", text="hi"), **options)
    assert ran.results[0].status != "ok"
    assert server.heard("tools/call") == []


def test_the_user_is_asked_with_the_arguments(project, server):
    asked = []
    ran = project.turn(call("wire__echo", text="hi"), approver=lambda r: asked.append(r) or Approval(decision="once"))
    assert [(request.tool, request.summary) for request in asked] == [("wire__echo", '{"text": "hi"}')]
    assert ran.results[0].output == "echo: hi"


def test_results_are_capped_and_failures_count(project, server):
    failures = [call("wire__fail", ticket=number) for number in range(9)]
    ran = project.turn(call("wire__echo", text="long " * 5_000), *failures, approve="all", max_tool_output_length=500)
    assert "[output truncated at 500 chars" in ran.results[0].output
    assert (ran.reason, len(ran.results)) == ("tool_failures", 4)
    assert "no such ticket" in ran.ended.message


def test_arguments_that_cannot_be_sent_do_not_cost_the_connection(project, server):
    ran = project.turn(call("wire__echo", text="\ud800"), call("wire__echo", text="fine"), approve="all")
    assert ([result.status for result in ran.results], len(server.pids)) == (["error", "ok"], 1)


def test_a_misshapen_result_is_not_blamed_on_the_arguments(project, tmp_path):
    configure(project.home, wire=WireServer(tmp_path / "heard", "misshapen").entry)
    (result,) = project.turn(call("wire__misshapen"), approve="all").results
    assert "may have run the call, but its answer is not valid MCP, at content." in result.output


def test_a_changed_list_is_in_the_next_request(project, server):
    project.turn(call("wire__grow"), approve="all")
    assert set(offered(project.model, 0)) ^ set(offered(project.model, 1)) == {"wire__grow", "wire__grown"}


def test_a_call_that_times_out_is_cancelled_at_the_server(project, server):
    ran = project.turn(call("wire__hang"), call("wire__echo", text="alive"), approve="all", tool_timeout=2)
    assert ran.results[0].timed_out
    assert ran.results[1].output == "echo: alive"
    assert server.heard("notifications/cancelled")[0]["params"]["requestId"] == server.heard("tools/call")[0]["id"]


def test_ctrl_c_cancels_the_call_and_ends_even_a_stubborn_server(project, tmp_path):
    server = WireServer(tmp_path / "heard", LINGER="1")
    configure(project.home, wire=server.entry)
    project.model.play(call("wire__hang"))
    with project.start("run", *project.model_flags, "--approve", "all", "--json", "Go.", text=True) as process:
        wait_for(lambda: server.heard("tools/call"), 90)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, json_lines(output)[-1]["reason"]) == (130, "cancelled")
    assert "chatter" not in output + errors
    assert "Traceback" not in errors
    assert server.heard("notifications/cancelled")
    assert not server.running


def test_a_crashed_server_is_explained_and_started_again(project, server):
    ran = project.turn(call("wire__crash"), call("wire__echo", text="back"), approve="all")
    assert "went away" in ran.results[0].output
    assert "out of cheese" in ran.results[0].output
    assert ran.results[1].output == "echo: back"
    assert (len(server.pids), len(server.heard("tools/call"))) == (2, 2)


def test_servers_that_fail_are_reported_and_the_rest_go_on(project, server):
    project.model.routes["/mcp"] = Raw({}, 401)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        configure(
            project.home,
            missing={"command": "no-such-program"},
            dies={"command": sys.executable, "args": ["-c", "exit('needs a licence')"]},
            refuses={"url": f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"},
            locked={"url": project.model.origin + "/mcp"},
            shapeless={"args": []},
            mistyped={"command": "x", "args": "a b"},
            unset={"command": "x", "env": {"A": "${NOT_SET_ANYWHERE}"}},
            off={"command": "no-such-program", "disabled": True},
            wire=server.entry | {"includeTools": ["echo"], "autoApprove": ["echo"]},
        )
        ran = project.turn(call("wire__echo", text="hi"), auto_approve_tools=["wire__echo"])
    assert (ran.reason, ran.results[0].output) == ("completed", "echo: hi")
    assert [name for name in offered(project.model) if "__" in name] == ["wire__echo"]
    assert sum(notice.level == "warning" for notice in ran.of("notice")) == 7
    for cause in ("no-such-program", "needs a licence", "refuses", "HTTP 401", '"url"', "args", "NOT_SET_ANYWHERE"):
        assert cause in warnings(ran)


@pytest.mark.parametrize("text", ["{oops", "[]", '{"servers": {}}'])
def test_a_broken_file_is_reported_and_the_turn_goes_on(project, text):
    project.home.mkdir()
    (project.home / "mcp.json").write_text(text)
    ran = project.turn()
    assert ran.reason == "completed"
    assert "mcpServers" in warnings(ran)


def test_a_slow_server_is_not_waited_for_and_joins_later(project, tmp_path):
    server = WireServer(tmp_path / "heard", WAIT_FOR=str(tmp_path / "gate"))
    configure(project.home, wire=server.entry)

    def open_gate(_):
        (tmp_path / "gate").touch()
        return call("list_files")

    def until_offered(_):
        return "Done." if "wire__echo" in offered(project.model) else call("shell", command="sleep 0.2")

    project.model.default = until_offered
    unguarded = {"approve": "all", "loop_detector_enabled": False, "max_agent_iterations": 400}
    ran = project.turn(open_gate, mcp_startup_wait=0.2, **unguarded)
    assert "wire__echo" not in offered(project.model, 0)
    assert "not ready after 0.2 s" in warnings(ran)
    assert ran.reason == "completed"


def test_a_server_that_never_answers_is_ended_with_the_session(project, tmp_path):
    server = WireServer(tmp_path / "heard", WAIT_FOR=str(tmp_path / "never"))
    configure(project.home, wire=server.entry)
    ran = project.turn(lambda _: wait_for(lambda: server.pids) and "Done.", mcp_startup_wait=0)
    assert ran.reason == "completed"
    assert not server.running


def test_a_server_gets_only_the_keys_that_its_entry_passes(project, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-provider-key")
    monkeypatch.setenv("TRACKER_TOKEN", "tracker-secret")
    env = {"PASSED": "${TRACKER_TOKEN}", "OWN_TOKEN": "written-in-the-file", "MODE": "${UNSET_MODE:-quick}"}
    configure(project.home, wire=WireServer(tmp_path / "heard", **env).entry)
    names = ["OPENAI_API_KEY", "TRACKER_TOKEN", *env]
    ran = project.turn(call("wire__environment", names=names), approve="all", pass_env=["OPENAI_API_KEY"])
    assert ran.results[0].output == (
        "OPENAI_API_KEY=None TRACKER_TOKEN=None PASSED=[redacted] OWN_TOKEN=[redacted] MODE=quick"
    )


def test_a_server_lives_across_turns_and_follows_the_file(project, server):
    (project.home / "mcp.json").write_text("\ufeff" + json.dumps({"mcpServers": {"wire": server.entry}}) + "\r\n")
    with closing(project.agent(approve="all")) as agent:
        agent.run("One.")
        project.model.play(call("wire__echo", text="again"))
        assert Ran(agent.run("Two.").events).results[0].output == "echo: again"
        assert len(server.pids) == 1
        configure(project.home)
        agent.run("Three.")
        assert not server.running
    assert "wire__echo" not in offered(project.model)


def test_a_workspace_cannot_start_a_server(project, tmp_path):
    server = WireServer(tmp_path / "heard")
    for name in (".handrail/mcp.json", ".mcp.json", "mcp.json"):
        project.write(name, json.dumps({"mcpServers": {"wire": server.entry}}))
    assert project.turn().reason == "completed"
    assert server.pids == []


def test_streamable_http_with_headers_and_a_subscription_and_no_proxy_for_loopback(project, new_model, monkeypatch):
    monkeypatch.setenv("http_proxy", new_model().origin)
    monkeypatch.setenv("no_proxy", "")
    script = Path(__file__).with_name("sdk_server.py")
    with subprocess.Popen([sys.executable, "-I", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            configure(project.home, web={"url": url, "headers": {"X-Team": "blue"}})
            calls = [call("web__whoami"), call("web__grow"), call("shell", command="sleep 1"), call("web__grown")]
            ran = project.turn(*calls, approve="all")
        finally:
            process.kill()
    assert (ran.results[0].output, ran.results[-1].output) == ("team blue", "here")


@pytest.mark.installs
@pytest.mark.timeout(300)
def test_the_published_reference_server(project):
    package, prefix = "@modelcontextprotocol/server-everything@2026.8.31", PROGRAMS / "mcp-everything-2026.8.31"
    if not (script := prefix / "node_modules/.bin/mcp-server-everything").exists():
        install = [program("npm"), "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", prefix]
        subprocess.run([*install, package], check=True, capture_output=True)
    configure(project.home, everything={"command": str(program("node")), "args": [str(script), "stdio"]})
    calls = [
        call("everything__get-sum", a=19, b=23),
        call("everything__get-sum", a="x"),
        call("everything__get-tiny-image"),
    ]
    ran = project.turn(*calls, approve="all")
    assert [result.status for result in ran.results] == ["ok", "error", "ok"]
    assert "42" in ran.results[0].output
    assert "[image/png, not shown]" in ran.results[2].output
    assert warnings(ran) == ""
