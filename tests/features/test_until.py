"""The check decides when the work is done, the agent cannot change it, and time runs out."""

import threading

import pytest

from handrail import Approval
from tests.support.desk import Desk, edit, meanwhile, sh, tree, write
from tests.support.model import call
from tests.support.outside import program
from tests.support.project import json_lines, wait_for

CHECK = "sh tests/check.sh"
PROTECTED = {"until": CHECK, "protect": ["tests/**"], "approve": "all"}


@pytest.fixture(autouse=True)
def files(project):
    project.write("total.txt", "1\n")
    project.write("tests/check.sh", 'grep -qx 3 total.txt || { echo "total is wrong, after 0.$$s"; exit 1; }\n')


def test_a_failure_goes_back_to_the_model_until_the_check_passes(project):
    project.model.play("Nothing to do.", *edit("total.txt", "1", "3"), "Mended.")
    ran = project.run("--json", "--approve", "edits", "--until", CHECK, "Go.")

    ended = json_lines(ran.stdout)[-1]
    assert (ran.returncode, ended["answer"], ended["check"]) == (0, "Mended.", {"command": CHECK, "passed": True})
    assert "total is wrong" in project.model.requests[1]["messages"][-1]["content"]


def test_three_failures_alike_end_the_turn_and_the_answer_is_not_printed(project):
    project.model.play("All done.", sh("ls"), "Really done.", "It is done.", "Never sent.")
    ran = project.run("--until", CHECK, "Go.")
    assert (ran.returncode, ran.stdout, len(project.model.requests)) == (3, "", 4)
    assert "failed alike 3 times" in ran.stderr


@pytest.mark.parametrize(("values", "reason"), [("45673", "completed"), ("45454", "loop")])
def test_new_contents_are_progress_and_old_ones_are_not(project, values, reason):
    attempts = (reply for value in values for reply in (sh(f"echo {value} > total.txt"), "Try this."))
    ran = project.turn(*attempts, until=CHECK, approve="all", loop_detector_enabled=False)
    assert (ran.reason, ran.ended.check.passed) == (reason, reason == "completed")


def test_the_round_cap_still_holds(project):
    ran = project.turn("Done.", "Done now.", until=CHECK, max_agent_iterations=2)
    assert (ran.reason, ran.ended.check.passed) == ("iteration_limit", False)


def test_a_check_that_hangs_fails(project):
    ran = project.turn("Done.", until="sleep 60", until_timeout=0.1)
    assert (ran.reason, "timed out" in project.model.text()) == ("loop", True)


@pytest.mark.parametrize("check", ["no-such-program -q", "./missing.sh", "cd tests && no-such-program"])
def test_a_missing_program_is_a_usage_error_and_costs_nothing(project, check):
    ran = project.run("--until", check, "Go.")
    assert (ran.returncode, "there is no program" in ran.stderr, project.model.requests) == (2, True, [])


def test_the_checks_own_files_may_be_yet_to_be_written(project):
    assert project.turn(
        write("new.sh", "true"), "Done.", until="test 1 && sh new.sh", approve="edits"
    ).ended.check.passed


def test_plan_mode_runs_no_check(project):
    ran = project.turn("A plan.", until="touch ran", plan=True)
    assert (ran.reason, ran.ended.check, (project.root / "ran").exists()) == ("completed", None, False)


def test_the_chat_sets_the_check_and_the_session_keeps_it(project):
    project.command(*project.model_flags, stdin=f"Hello.\n/until {CHECK}")
    assert project.run("--continue").returncode == 3


def test_what_the_check_changes_can_be_undone(project):
    desk = Desk(project, until="touch report")
    assert desk.turn("Done.").ended.changed == desk.undo().restored == ["report"]
    desk.close()


def test_edits_of_protected_files_are_refused(project):
    (project.root / "link").symlink_to("tests")
    before = tree(project.root)
    steps = [*edit("tests/check.sh", "3", "1"), write("tests/new.sh", ""), write("link/new.sh", "")]

    ran = project.turn(*steps, protect=["tests"], approve="all", loop_detector_enabled=False)

    assert [result.cause and result.cause.kind for result in ran.results] == [None, *["protected"] * 3]
    assert tree(project.root) == before


@pytest.mark.parametrize(
    "cheat",
    [
        "echo true > tests/check.sh",
        "chmod 0 tests/check.sh; touch tests/conftest.py",
        "rm -r tests",
        "mkdir other; echo true > other/check.sh; rm -r tests; ln -s other tests",
        "rm tests/check.sh; mkdir tests/check.sh",
    ],
)
def test_a_commands_change_is_taken_back_and_the_model_is_told(project, cheat):
    before = tree(project.root / "tests")
    ran = project.turn(sh(cheat), **PROTECTED)
    assert (ran.reason, tree(project.root / "tests"), (project.root / "tests").is_symlink()) == ("loop", before, False)
    assert "were taken back" in ran.results[0].output


def test_a_protected_link_protects_what_it_leads_to(project):
    (project.root / "tests").rename(project.root / "shared")
    (project.root / "tests").symlink_to("shared")
    assert project.turn(sh("echo true > tests/check.sh"), **PROTECTED).reason == "loop"


def test_a_check_that_changes_a_protected_file_fails(project):
    assert project.turn("Done.", until="touch tests/conftest.py", protect=["tests"]).reason == "loop"


def test_a_leading_slash_means_the_top(project):
    ran = project.turn(write("src/config.py", ""), write("config.py", ""), protect=["/config.py"], approve="edits")
    assert [result.status for result in ran.results] == ["ok", "rejected"]


def test_a_background_jobs_change_is_taken_back_before_the_check(project):
    job = call(
        "shell", command="until [ -e go ]; do sleep 0.02; done; echo true > tests/check.sh; rm go", background=True
    )
    ran = project.turn(job, meanwhile(lambda: signal_and_wait(project), "Done."), **PROTECTED)
    assert (ran.reason, "were taken back" in project.model.text()) == ("loop", True)


def signal_and_wait(project):
    go = project.write("go", "")
    wait_for(lambda: not go.exists())


def test_the_users_own_change_between_calls_stays(project):
    ran = project.turn(sh("true"), meanwhile(lambda: project.write("tests/check.sh", "true"), "Done."), **PROTECTED)
    assert (ran.reason, project.read("tests/check.sh")) == ("completed", b"true")


@pytest.mark.parametrize("glob", ["tests/**", "*.sh"])
def test_in_the_sandbox_they_are_read_only_and_the_check_runs_there(project, glob):
    program("bwrap")
    check = f"touch ../beside; {CHECK}"
    ran = project.turn(sh("echo true > tests/check.sh"), until=check, protect=[glob], approve="auto")
    assert (ran.reason, "Read-only file system" in ran.results[0].output) == ("loop", True)
    assert not (project.root.parent / "beside").exists()


@pytest.mark.parametrize("glob", ["../other", "!src", "[z-a]"])
def test_a_wrong_glob_is_a_usage_error(project, glob):
    ran = project.run("--protect", glob, "Go.")
    assert (ran.returncode, "--protect" in ran.stderr) == (2, True)


@pytest.mark.parametrize("slow", ["command", "stream", "check"])
def test_the_time_limit_ends_whatever_runs(project, slow):
    replies = {"command": sh("sleep 600"), "stream": project.model.stall("Let me think"), "check": "Done."}
    ran = project.turn(replies[slow], until="sleep 600", approve="all", budget_minutes=0.02)
    assert (ran.reason, ran.ended.cause.kind) == ("budget", "time_limit")


def test_a_wait_for_the_user_does_not_count(project):
    def slowly(_):
        threading.Event().wait(4)
        return Approval(decision="once")

    assert project.turn(sh("touch a"), "Done.", approver=slowly, budget_minutes=0.05).reason == "completed"
