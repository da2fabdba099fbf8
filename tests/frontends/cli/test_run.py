import os
import pty
import signal
import time

import psutil
import pytest

from tests.support.model import Say, call, failure
from tests.support.project import json_lines, wait_for


def test_the_answer_goes_to_stdout_and_progress_to_stderr(project):
    project.model.play(Say("Let me look.", [("list_files", {})], usage=(100, 5)), Say("All good.", usage=(200, 7)))
    done = project.run("--debug-tokens", "Check", "it.")
    assert (done.returncode, done.stdout) == (0, "All good.\n")
    for part in ("Let me look.", "list_files", "request: 200 in + 7 out", "session: 300 in + 12 out"):
        assert part in done.stderr
    assert project.model.requests[0]["messages"][-1]["content"] == "Check it."


def test_json_prints_events_and_nothing_else(project):
    project.model.play(call("shell", command="touch made"), Say("No luck.", usage=(10, 2)))
    done = project.run("--json", "-", stdin="\ufeffFrom stdin.")
    events = json_lines(done.stdout)
    assert [event["text"] for event in events if event["type"] == "user_message"] == ["From stdin."]
    assert [event["status"] for event in events if event["type"] == "tool_result"] == ["rejected"]
    assert not (project.root / "made").exists()
    assert (events[-1]["type"], events[-1]["reason"], done.returncode) == ("turn_ended", "completed", 0)
    assert set(events[-1]["usage"]) == {"inputTokens", "outputTokens", "cachedTokens", "costUsd", "estimated"}
    assert len({event["sessionId"] for event in events}) == 1


def test_a_guard_exits_with_3_and_continue_goes_on(project, monkeypatch):
    monkeypatch.setenv("MAX_AGENT_ITERATIONS", "1")
    project.model.play(call("list_files"), "Finished.")
    stopped = project.run("Look around.")
    assert (stopped.returncode, stopped.stdout) == (3, "")
    assert "MAX_AGENT_ITERATIONS (1)" in stopped.stderr
    assert project.run("--continue").stdout == "Finished.\n"
    assert "Look around." in project.model.text()


def test_an_error_exits_with_1(project):
    project.model.play(failure(400, "no such thing"))
    done = project.run("Go.")
    assert (done.returncode, "no such thing" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--approve", "most", "Go."], "--approve"),
        (["--budget-tokens", "lots", "Go."], "--budget-tokens"),
        (["--budget-usd", "1", "Go."], "price"),
        (["--resume", "nope", "Go."], "sessions list"),
        (["--continue"], "No session"),
        ([], "Say what to do"),
        ([" "], "empty"),
    ],
)
def test_wrong_usage_exits_with_2(project, words, named):
    done = project.run(*words)
    assert (done.returncode, done.stdout, project.model.requests) == (2, "", [])
    assert named in done.stderr
    assert "Traceback" not in done.stderr


def test_with_no_model_it_says_how_to_name_one(project):
    done = project.command("run", "Go.")
    assert done.returncode == 2
    assert "--model" in done.stderr


def test_a_prompt_past_the_limit_is_refused(project):
    done = project.run("-", stdin="x" * 4_000_001)
    assert (done.returncode, "4,000,000" in done.stderr, project.model.requests) == (2, True, [])


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_turn_and_its_command(project, sent):
    project.model.play(call("shell", command="sleep 50 & echo $! > pid; wait"))
    with project.start("run", *project.model_flags, "--approve", "all", "--json", "Wait.") as process:
        sleeper = psutil.Process(int(wait_for(lambda: (project.root / "pid").exists() and project.read("pid"))))
        process.send_signal(sent)
        output, _ = process.communicate(timeout=30)
    assert (process.returncode, json_lines(output)[-1]["reason"]) == (130, "cancelled")
    wait_for(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)


def test_on_a_terminal_it_asks_and_passes_feedback_on(project):
    project.write("a.txt", "one\n")
    project.model.play(
        call("edit_file", path="a.txt", old="one", new="two"), call("shell", command="echo \x1b[2Jhi"), "Bye."
    )
    ours, theirs = pty.openpty()
    screen = b""
    with project.start("run", *project.model_flags, "Go.", stdin=theirs, stdout=theirs, stderr=theirs) as process:
        for prompts, answer in enumerate([b"y\n", b"Use make instead.\n"], 1):
            while screen.count(b"Allow?") < prompts:
                screen += os.read(ours, 4096)
            time.sleep(0.05)
            os.write(ours, answer)
        assert process.wait(30) == 0
    os.close(ours)
    os.close(theirs)
    assert b"+two" in screen
    assert rb"echo \x1b[2Jhi" in screen
    assert project.read("a.txt") == b"two\n"
    assert "Use make instead." in project.model.results()[-1]


def test_deleting_a_session_leaves_none_of_its_text(project):
    project.model.play(call("shell", command="yes confidential | head -n 50000"))
    project.run("--approve", "all", "Show the confidential part.")
    [session] = json_lines(project.command("sessions", "list", "--json").stdout)
    project.command("sessions", "delete", session["sessionId"])
    assert [path for path in project.home.rglob("*") if path.is_file() and b"confidential" in path.read_bytes()] == []


def test_sessions_are_listed_shown_resumed_exported_and_deleted(project):
    project.model.play("First answer.", "Other answer.", "Second answer.")
    project.run("First task.")
    project.run("Other task.")
    other, first = json_lines(project.command("sessions", "list", "--json").stdout)
    assert (first["title"], other["title"]) == ("First task.", "Other task.")

    project.run("--resume", first["sessionId"][:8], "More.")
    assert "First answer." in project.model.text()
    assert "Other" not in project.model.text()
    assert "Second answer." in project.command("sessions", "export", first["sessionId"]).stdout
    shown = json_lines(project.command("sessions", "show", first["sessionId"], "--json").stdout)
    assert [event["seq"] for event in shown] == list(range(1, len(shown) + 1))

    assert project.command("sessions", "delete", first["sessionId"]).returncode == 0
    listed = project.command("sessions").stdout
    assert ("Other task." in listed, "First task." in listed) == (True, False)


def test_a_reader_that_leaves_cancels_the_turn(project):
    project.model.script = (call("shell", command=f"sleep 0.1; echo {n}") for n in range(39))
    with project.start("run", "Count", *project.model_flags, "--approve", "all", "--json", "slowly.") as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert len(project.model.requests) < 39
