import asyncio
import json
import subprocess
import sys
from contextlib import closing

import pytest

from handrail.events import Approval
from tests.support.model import call, together
from tests.support.project import json_lines


class User:
    """Gives the same answer to every prompt."""

    def __init__(self, decision, **more):
        self.answer = Approval(decision=decision, **more)
        self.asked = []

    def __call__(self, request):
        self.asked.append(request)
        return self.answer


def shell(command):
    return call("shell", command=command)


def write(path):
    return call("write_file", path=path, content="# new\n")


def statuses(ran):
    return [result.status for result in ran.results]


def test_with_nobody_to_ask_the_model_is_told_why_and_the_turn_goes_on(project):
    project.model.play(shell("echo a && touch extra"), shell("echo b 2>&1 | tail -5"))
    ran = project.run("--json", "--allow", "echo", "--allow", "tail", "Go.")
    refused, allowed = (event for event in json_lines(ran.stdout) if event["type"] == "tool_result")
    assert (ran.returncode, refused["status"], allowed["output"]) == (0, "rejected", "b\n")
    assert "no terminal to ask on. No rule allows `touch extra`." in refused["output"]
    assert not (project.root / "extra").exists()


def test_a_rejections_feedback_reaches_the_model(project):
    ran = project.turn(write("f"), approver=User("reject", feedback="Name it g."))
    assert (statuses(ran), (project.root / "f").exists()) == (["rejected"], False)
    assert "Name it g." in project.model.results()[0]
    assert [event.decision for event in ran.of("approval_resolved")] == ["reject"]


@pytest.mark.parametrize(("decision", "prompts"), [("once", [2, 4]), ("session", [1, 2]), ("always", [1, 1])])
@pytest.mark.parametrize("calls", [[shell("echo a"), shell("echo b")], [write("a"), write("b")]])
def test_how_long_an_answer_holds(project, decision, prompts, calls):
    user = User(decision)
    for expected in prompts:
        assert statuses(project.turn(*calls, approver=user)) == ["ok", "ok"]
        assert len(user.asked) == expected


def test_grants_are_listed_and_revoked_and_belong_to_one_workspace(project, tmp_path):
    user = User("always")
    with closing(project.agent(approver=user)) as agent:
        project.model.play(shell("echo a | printf b"))
        agent.run("Go.")
        assert user.asked[0].rules == ["command: echo", "command: printf"]
        assert statuses(project.turn(shell("echo a"), workspace=tmp_path)) == ["rejected"]
        assert project.command("grants").stdout == "  1  command: echo\n  2  command: printf\n"
        assert project.command("grants", "revoke", "7").returncode == 2
        assert project.command("grants", "revoke", "echo").stdout == "Revoked command: echo\n"
        assert json.loads(project.command("grants", "list", "--json").stdout) == [
            {"kind": "command", "value": "printf"}
        ]
        project.model.play(shell("echo a | printf b"))
        agent.run("Again.")
    assert user.asked[1].rules == ["command: echo"]


@pytest.mark.parametrize("text", ["{", '{"version": 2}', '{"version": 1, "grants": [{"kind": "command", "value": 1}]}'])
def test_a_grant_file_that_cannot_be_read_grants_nothing_and_is_kept(project, text):
    user = User("always")
    project.turn(shell("echo a"), approver=user)
    [file] = project.home.glob("grants/*")
    file.write_text(text)
    ran = project.turn(shell("echo a"), shell("echo b"), approver=user)
    assert (len(user.asked), file.read_text()) == (2, text)
    assert any(str(file) in notice.message for notice in ran.of("notice"))


def test_an_outside_path_gets_the_same_answer_from_every_tool(project):
    project.write("../app-lib/a.txt", "far\n")
    (project.root / "link").symlink_to("../app-lib")
    calls = [
        call("read_file", path="../app-lib/a.txt"),
        call("read_file", path="link/a.txt"),
        call("search", pattern="far", path="../app-lib"),
        call("list_files", path="link"),
        shell("head ../app-lib/a.txt"),
    ]
    options = {"allow": ["head"], "approve": "edits", "auto_approve_tools": ["read_file", "search"]}
    assert statuses(project.turn(*calls, **options)) == ["rejected"] * 5
    user = User("session")
    assert statuses(project.turn(*calls, approver=user, **options)) == ["ok"] * 5
    assert [request.rules for request in user.asked] == [[f"read: {project.root.parent / 'app-lib'}"]]


@pytest.mark.parametrize("name", [".env", "config/.env.local", "deploy/id_ed25519", "TLS.KEY", "../home/notes"])
def test_secrets_ask_before_a_read(project, name):
    project.write(name, "tulip")
    user = User("reject")
    project.turn(call("read_file", path=name), call("search", pattern="t", path=name), approver=user, approve="edits")
    assert ["may hold secrets" in request.reason for request in user.asked] == [True, True]
    assert "tulip" not in project.model.text()


@pytest.mark.parametrize(
    "path", [".git/hooks/x", "lib/.GIT/config", ".handrail/config.toml", ".vscode/tasks.json", "../home/x"]
)
def test_protected_writes_ask_each_time_short_of_all(project, path):
    user = User("always")
    project.turn(write(path), write(f"{path}2"), approver=user, approve="edits", auto_approve_tools=["write_file"])
    assert [request.rules for request in user.asked] == [[], []]
    assert statuses(project.turn(write(f"{path}3"), approve="all")) == ["ok"]


def test_a_link_does_not_hide_a_special_name(project):
    project.write("settings/live", "tulip")
    (project.root / ".env").symlink_to("settings/live")
    (project.root / ".vscode").symlink_to("settings")
    ran = project.turn(call("read_file", path=".env"), write(".vscode/tasks.json"), approve="edits")
    assert statuses(ran) == ["rejected", "rejected"]


def test_plan_mode_beats_every_approval(project):
    def notify() -> str:
        """Has effects."""
        return "sent"

    project.write("f", "a")
    calls = [write("n"), call("edit_file", path="f", old="a", new="b"), shell("touch n"), call("notify")]
    options = {"approve": "all", "allow": ["touch"], "auto_approve_tools": ["shell", "notify"], "tools": [notify]}
    ran = project.turn(*calls, call("read_file", path="f"), plan=True, **options)
    assert statuses(ran) == ["rejected"] * 4 + ["ok"]
    assert all("Plan mode" in result.output for result in ran.results[:4])
    assert (project.read("f"), (project.root / "n").exists()) == (b"a", False)


def test_settings_that_change_while_a_prompt_waits_count(project):
    def approver(request):
        agent.configure(plan=True)
        return Approval(decision="once")

    project.model.play(write("n"))
    with closing(project.agent(approver=approver)) as agent:
        agent.run("Go.")
    assert "Plan mode" in project.model.results()[0]


def test_a_changed_command_runs_instead_unless_it_is_denied(project):
    user = User("session", command="echo mine")
    ran = project.turn(shell("touch a"), shell("touch b"), approver=user)
    assert ran.results[0].output == "[The user changed the command to: echo mine]\nmine\n"
    assert (len(user.asked), (project.root / "a").exists()) == (2, False)
    assert statuses(project.turn(shell("touch a"), approver=user, deny=["echo"])) == ["rejected"]


@pytest.mark.parametrize(("decision", "prompts"), [("once", 3), ("session", 1)])
def test_reads_that_overlap_ask_one_at_a_time(project, decision, prompts):
    async def approver(request):
        await asyncio.sleep(0.02)
        return Approval(decision=decision)

    reads = together(*(call("read_file", path=project.write(name, name).name) for name in "abc"))
    ran = project.turn(reads, approver=approver, approve_reads=False)
    kinds = [event.type for event in ran.events if event.type.startswith("approval")]
    assert (kinds, statuses(ran)) == (["approval_requested", "approval_resolved"] * prompts, ["ok"] * 3)


def test_stop_during_a_prompt_resolves_it_and_runs_nothing(project):
    async def approver(request):
        agent.cancel()
        await asyncio.Event().wait()

    project.model.play(together(shell("touch a"), shell("touch b")))
    with closing(project.agent(approver=approver)) as agent:
        result = agent.run("Go.")
    assert [event.decision for event in result.events if event.type == "approval_resolved"] == [None]
    assert (result.reason, list(project.root.iterdir())) == ("cancelled", [])


@pytest.mark.parametrize(("flags", "loaded"), [(["--approve", "all"], False), (["--allow", "echo"], True)])
def test_the_grammar_is_loaded_only_for_a_rule(project, flags, loaded):
    code = "import atexit, sys; atexit.register(lambda: print('tree_sitter' in sys.modules)); import handrail.__main__"
    project.model.play(shell("echo a"))
    words = [sys.executable, "-c", code, "run", *project.model_flags, *flags, "Go."]
    assert subprocess.run(words, cwd=project.root, capture_output=True, text=True).stdout.split()[-1] == str(loaded)
