import asyncio
import re
import signal
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from tests.support.model import call
from tests.support.project import HANDRAIL, json_lines, wait_for

# Children that leave the process group, the session, the environment, or ignore a polite request to end.
CHILDREN = (
    "sleep 90 & echo $! >> pids; timeout 90 sh -c 'echo $$ >> pids; exec sleep 90' & "
    "(setsid sh -c 'echo $$ >> pids; exec sleep 90' >/dev/null 2>&1 &); "
    "(env -i /bin/sleep 90 >/dev/null 2>&1 & echo $! >> pids); (trap '' TERM; exec sleep 90) & echo $! >> pids; "
)


def shell(command, **more):
    return call("shell", command=command, **more)


def run(project, command, **options):
    return project.turn(shell(command), approve="all", **options).results[0]


def children(project, count=5):
    path = project.root / "pids"
    wait_for(lambda: path.exists() and len(path.read_text().split()) == count)
    return [int(word) for word in path.read_text().split()]


def lives(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("command", "status", "exit_code", "output"),
    [
        ("echo out; echo err >&2", "ok", 0, "out\nerr\n"),
        ("true", "ok", 0, "[no output]"),
        ("exit 3", "error", 3, "[exit code 3]"),
        ("printf half; exit 1", "error", 1, "half\n[exit code 1]"),
        ("kill -9 $$", "error", 137, "[exit code 137]"),
        (r"printf '\033[1;31mred\033[0m\r\n10%%\r50%%\r\033[Kdone\n\033]0;title\a\377'", "ok", 0, "red\ndone\n\ufffd"),
    ],
)
def test_results(project, command, status, exit_code, output):
    result = run(project, command)
    assert (result.status, result.exit_code, result.output) == (status, exit_code, output)


def test_nothing_waits_for_input_or_a_pager(project):
    git = "git -c user.name=t -c user.email=t@example.org -c core.pager='sleep 600'"
    project.model.play(
        shell("read answer; echo got:$answer"),
        shell(f"git init -q; {git} commit -q --allow-empty -m first; {git} -p log"),
    )
    ran = project.run("--approve", "all", "--json", "Go.", stdin="meant for Handrail\n")
    answer, log = (event["output"] for event in json_lines(ran.stdout) if event["type"] == "tool_result")
    assert answer == "got:\n"
    assert "first" in log


def test_a_timeout_keeps_the_output_and_ends_the_whole_tree(project):
    def after(body):
        survivors.extend(filter(lives, children(project)))
        return "Done."

    survivors = []
    result = project.turn(shell(f"echo begun; {CHILDREN} wait", timeout=1.5), after, approve="all").results[0]
    assert (result.status, result.timed_out, result.exit_code, survivors) == ("error", True, None, [])
    assert result.output.startswith("begun\n")
    assert "timed out after 1.5 s" in result.output


def test_output_streams_and_cancel_ends_the_whole_tree(project):
    async def main():
        async with project.agent(approve="all") as agent:
            async for event in agent.stream("Go."):
                if event.type == "tool_output":
                    pids = children(project)
                    agent.cancel()
            assert event.reason == "cancelled"
            assert not any(map(lives, pids))

    project.model.play(shell(f"{CHILDREN} echo begun; wait"))
    asyncio.run(main())


def test_children_do_not_hold_the_call_and_end_with_their_own_session(project):
    project.model.play(shell(f"{CHILDREN} echo started"))
    with closing(project.agent(approve="all")) as agent:
        assert [event.output for event in agent.run("Go.").events if event.type == "tool_result"] == ["started\n"]
        run(project, "true")
        assert all(map(lives, children(project)))
    assert not any(map(lives, children(project)))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_no_child_stays_when_handrail_is_killed(project, how):
    project.model.play(shell("echo $$ >> pids; exec sleep 90", background=True), shell(f"{CHILDREN} wait"))
    with project.start("run", *project.model_flags, "--approve", "all", "Go.") as handrail:
        pids = children(project, 6) + [child.pid for child in psutil.Process(handrail.pid).children()]
        handrail.send_signal(how)
    wait_for(lambda: not any(map(lives, pids)))


@pytest.mark.parametrize("suffix", ["", " &"])
def test_a_background_server_is_read_and_stopped_unasked(project, monkeypatch, suffix):
    monkeypatch.setenv("SERVICE_TOKEN", "tulip-0123456789")
    project.write(
        "serve", "echo $$ >> pids; echo up; until [ -e go ]; do sleep .02; done; printf $SERVICE_TOKEN; sleep 90"
    )
    project.model.play(shell(f"sh serve{suffix}", background=True))
    with closing(project.agent(allow=["sh serve"])) as agent:
        agent.run("Go.")
        log, stop = re.search(r"read_file (\S+) .* run: (.*)\]", project.model.results()[0]).groups()
        project.write("go", "")
        wait_for(lambda: "redacted" in (project.root / log).read_text())
        project.model.play(call("read_file", path=log), shell(stop), shell("stop-job 0"))
        agent.run("Go on.")
        assert not lives(*children(project, 1))
    _, read, stopped, unknown = project.model.results()
    assert read == "up\n[redacted]"
    assert stopped.startswith("Stopped")
    assert "no job 0" in unknown


def test_a_background_command_that_fails_at_once_says_so(project):
    result = project.turn(shell("echo no port; exit 2", background=True), approve="all").results[0]
    assert (result.status, result.output) == ("error", "no port\n[exit code 2]")


def test_provider_keys_stay_out_unless_passed_and_secrets_never_show(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-tulip-0123456789")
    monkeypatch.setenv("DB_PASSWORD", "violet-0123456789")
    command = 'echo "${#OPENAI_API_KEY} $OPENAI_API_KEY"; printf ${DB_PASSWORD:0:9}; sleep .1; echo ${DB_PASSWORD:9}'
    assert run(project, command).output == "0 \n[redacted]\n"
    ran = project.turn(shell(command), approve="all", pass_env=["OPENAI_API_KEY"])
    assert (
        "".join(event.text for event in ran.of("tool_output")) == ran.results[0].output == "19 [redacted]\n[redacted]\n"
    )


def test_a_flood_keeps_both_ends_in_bounded_memory_and_disk(project):
    def peak_megabytes(command):
        project.model.play(shell(command))
        measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
        words = [*HANDRAIL, "run", *project.model_flags, "--approve", "all", "--context-window", "8000", "Go."]
        ran = subprocess.run([sys.executable, "-c", measure, *words], cwd=project.root, capture_output=True, check=True)
        return int(ran.stdout.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)

    quiet = peak_megabytes("echo FIRST")
    assert peak_megabytes("echo FIRST; yes | head -c 700000000; echo LAST") < quiet + 50
    [result] = project.model.results()
    assert (result[:6], result[-5:]) == ("FIRST\n", "LAST\n")
    assert len(result) <= 3200
    assert "[output truncated at 3200 chars; original was 700000011 chars]" in result
    [saved] = project.home.glob("scratch/*/out/*")
    assert saved.stat().st_size <= 16_000_000
    assert saved.read_bytes().endswith(b"y\nLAST\n")


def test_a_command_too_long_for_the_system_gets_advice(project):
    assert "Put it in a file" in run(project, "echo " + "x" * 3_000_000).output
