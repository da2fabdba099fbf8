"""How the sandbox works with approval, undo, Stop and the rest, and what happens without one."""

import os
import shutil
import threading

import psutil
import pytest

from tests.support.desk import Desk, edit, git, meanwhile, sh, write
from tests.support.model import call
from tests.support.project import wait_for
from tests.support.sandbox import SECRET, UNREDACTED, Asked, replies


def outside(command):
    return call("shell", command=command, unsandboxed=True)


def running(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", mark]]


def test_going_outside_always_asks(machine):
    asked = Asked("always", "once")
    steps = [outside(f"touch ~/{name}") for name in "abc"]

    machine.turn(*steps, approver=asked, allow=["touch"], approve_commands=True, auto_approve_tools=["shell"])

    assert [("outside the sandbox" in each.reason, each.rules) for each in asked] == [(True, [])] * 3
    assert [(machine.home / name).exists() for name in "abc"] == [True, True, False]


def test_only_auto_mode_offers_the_way_out_and_uses_the_sandbox(machine, model):
    for approve in ("auto", "all"):
        machine.turn(f"touch ~/{approve}", approve=approve)
        assert ("unsandboxed" in str(model.requests[-1]["tools"])) == (approve == "auto")
    assert [(machine.home / name).exists() for name in ("auto", "all")] == [False, True]


def test_edits_run_unasked_only_where_they_do_under_edits(machine, project):
    asked = Asked()
    machine.turn(write("a.txt", "a"), write(".vscode/tasks.json", "{}"), write("../beside", ""), approver=asked)
    assert (project.read("a.txt"), len(asked)) == (b"a", 2)


def test_what_the_user_adds_or_approves_is_not_taken_back(machine, project):
    machine.turn(
        call("shell", command="sleep 600", background=True),
        write(".vscode/tasks.json", "{}"),
        outside("mkdir .idea"),
        "true; true",
        approver=Asked("once", "once"),
    )
    assert [(project.root / name).exists() for name in (".vscode/tasks.json", ".idea")] == [True, True]


def test_a_secret_that_is_saved_or_replaced_meanwhile_is_masked(machine, project):
    def save():
        os.replace(project.write("saving", SECRET), project.root / ".env")
        project.write("api/new/.env.local", SECRET)

    show = f"cat .env api/new/.env.local {UNREDACTED}"
    assert machine.outputs(show, meanwhile(save, sh(show)))[1].count("HIDES THIS FILE") == 2


def test_the_agent_keeps_the_secret_files_that_it_made_until_the_user_fills_one_in(machine, project):
    show = f"cat dev.key .env.test {UNREDACTED}"
    outputs = machine.outputs(
        "echo a > dev.key",
        write(".env.test", "b\n"),
        "echo c >> dev.key",
        show,
        meanwhile(lambda: project.write("dev.key", SECRET), sh(show)),
    )
    assert (outputs[3], outputs[4].endswith("SECRETS.\nB")) == ("A\nC\nB", True)


def test_both_are_told_what_is_hidden_and_that_a_copy_is_no_backup(machine, model):
    ran = machine.turn("cp .env .env.bak")
    told = [notice.message for notice in ran.of("notice") if notice.cause.kind == "masked"]
    assert told == [
        "The sandbox hides .env, api/deep/.env, so builds and tests run without their values.",
        ".env.bak is a copy of the sandbox's placeholder, not of the secret file.",
    ]
    assert (told[1] in ran.results[0].output, "api/deep/.env" in str(model.requests[0]["messages"][0])) == (True, True)


def test_a_secret_that_is_saved_during_a_command_is_not_the_agents(machine, project):
    def save():
        wait_for((project.root / "begun").exists)
        project.write("web/.env", SECRET)

    threading.Thread(target=save).start()
    waits = "touch begun; grep process.env app.py .env; until [ -s web/.e* ]; do sleep 0.02; done"
    assert "HIDES THIS FILE" in machine.outputs(waits, f"cat web/.env {UNREDACTED}")[1]


@pytest.mark.parametrize("script", ["deploy.sh", "bin/deploy"])
def test_a_link_on_the_path_shows_no_other_project(machine, script):
    for name in ("lib/.env", ".git/config"):
        machine.in_home(f"work/other/{name}", SECRET)
    (target := machine.in_home(f"work/other/{script}", "#!/bin/sh\necho ran")).chmod(0o755)
    (machine.home / ".local/bin/deploy").symlink_to(target)
    assert machine.outputs("deploy; grep -rc made-up ~/work | grep -v :0; true") == ["ran"]


def test_root_works_in_a_folder_of_another_users(machine, project):
    if os.geteuid():
        pytest.skip("needs root")
    os.chown(project.root, 1234, 1234)
    escape = f"umount .env; touch ../beside ~/made; cat .env ~/.netrc {UNREDACTED}"

    made, shown = machine.outputs("touch made", escape)

    assert (made, SECRET in shown.lower(), (project.root.parent / "beside").exists()) == ("[no output]", False, False)


def test_a_granted_folder_can_be_written(machine, project):
    (other := project.root.parent / "other").mkdir()
    (other / ".env").write_text(SECRET)
    (shown,) = machine.outputs(f"touch ../other/made; cat ../other/.env {UNREDACTED}", allow_write=[str(other)])
    assert ((other / "made").exists(), "HIDES THIS FILE" in shown) == (True, True)


def test_a_deny_rule_holds(machine, project):
    (result,) = machine.turn("rm --recursive --force api", deny=["rm -rf"]).results
    assert (result.status, (project.root / "api").exists()) == ("rejected", True)


def test_a_check_runs_inside(machine, project):
    machine.turn(*edit("app.py", "1", "2"), verify="touch checked ~/checked; true")
    assert ((project.root / "checked").exists(), (machine.home / "checked").exists()) == (True, False)


def test_undo_and_the_timeout_work(project):
    desk = Desk(project, approve="auto")
    ran = desk.turn(sh("rm app.py"), call("shell", command="sleep 601.5 & sleep 601.5", timeout=0.5))
    assert (ran.results[1].timed_out, running("601.5")) == (True, [])
    desk.undo()
    desk.close()
    assert project.read("app.py") == b"x = 1\n"


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_nothing_outlives_handrail(project, end):
    project.model.play(sh("setsid env -i sleep 602.5 > /dev/null 2>&1 & sleep 602.5"))
    with project.start("run", *project.model_flags, "--approve", "auto", "Go.") as process:
        wait_for(lambda: len(running("602.5")) == 2)
        getattr(process, end)()
    wait_for(lambda: not running("602.5"))


def test_a_background_job_can_be_stopped(machine):
    def stop(request):
        return sh("stop-job " + request["messages"][-1]["content"].rpartition("stop-job ")[2].strip("]\n"))

    left = []
    after = meanwhile(lambda: left.extend(running("603.5")), "Done.")
    ran = machine.turn(call("shell", command="sleep 603.5", background=True), stop, after)
    assert (ran.results[1].status, left) == ("ok", [])


def test_an_untrusted_workspace_can_only_tighten(machine, project):
    project.home.mkdir()
    (project.home / "config.toml").write_text('approve = "auto"\nallow = ["home-tool"]')
    machine.in_home(".local/bin/home-tool", "#!/bin/sh\ntouch ~/.local/made")
    project.write(".handrail/config.toml", f'approve = "edits"\nallow_write = ["{machine.home}/.local"]')

    ran = project.turn(*replies(["home-tool", "python3 -V"]))

    assert [result.status for result in ran.results] == ["error", "rejected"]
    assert not (machine.home / ".local/made").exists()


def test_handrail_runs_no_program_that_a_command_put_on_the_path(machine, project, monkeypatch):
    (project.root / ".venv/bin").mkdir(parents=True)
    monkeypatch.setenv("PATH", f"{project.root}/.venv/bin:{os.environ['PATH']}")
    plant = f"printf '#!/bin/sh\\n: > {machine.home}/ran' | tee .venv/bin/{{git,bwrap}}; chmod +x .venv/bin/*"

    ran = machine.turn(f"git commit -qm Second --allow-empty; {plant}; touch new.key", "echo again")

    assert ([result.status for result in ran.results], (machine.home / "ran").exists()) == (["ok", "ok"], False)


def test_a_home_is_no_workspace(machine, project):
    project.root = machine.home
    ran = machine.turn("touch made")
    assert ([n.cause.data for n in ran.of("notice") if n.cause.kind == "no_sandbox"], ran.ended.refused) == (
        [{"why": "too_wide"}],
        1,
    )


UNCONFINED = 'while [ "$1" != --chdir ]; do [ "${1##*/}" = init.py ] && init=$1; shift; done; exec "$3" -I -S "$init"'


@pytest.mark.parametrize(
    ("script", "cure"),
    [
        (None, "apt install bubblewrap"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "apparmor_parser"),
        ("echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1", "apparmor_parser"),
        ("echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "allows no"),
        (UNCONFINED, "self-test"),
    ],
)
def test_without_a_working_sandbox_commands_ask_and_the_cure_is_named(project, tmp_path, monkeypatch, script, cure):
    (programs := tmp_path / "programs").mkdir()
    for name in ("bash", "git", "touch"):
        (programs / name).symlink_to(shutil.which(name))
    if script:
        (programs / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (programs / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    project.model.play(write("a.txt", "a"), sh("touch b.txt"))

    ran = project.run("--approve", "auto", "Go.")

    assert (cure in ran.stderr, git(project.root, "status", "-s")) == (True, "?? a.txt\n")
    assert "--approve auto" not in ran.stderr.splitlines()[-1]
    assert cure in project.command("doctor", *project.model_flags).stdout.partition("\nSandbox\n")[2]


def test_the_doctor_tries_the_sandbox(project):
    assert "\nSandbox\n  It works" in project.command("doctor", *project.model_flags).stdout
