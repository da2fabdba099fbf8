"""Checkpoints in a repository of 50,000 files, beside `git status`, and their cost for a round in a tiny one."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from handrail.app.host import Host
from tests.support.desk import Desk, git, sh
from tests.support.model import ScriptedModel
from tests.support.project import Project

IGNORED = [*(f"*.ext{n}" for n in range(70)), *(f"out{n}/" for n in range(70)), ".vscode/*", "docs/**/build"]


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def repository(root, home, model, files):
    project = Project(root, home, model)
    project.write(".gitignore", "\n".join(IGNORED))
    for number in range(files):
        project.write(f"package{number // 2000}/module{number // 50}/file{number}.py", f"value = {number}\n" * 100)
    git(root, "init")
    git(root, "add", ".")
    time.sleep(1)  # git too reads a file again whose time is that of its index
    git(root, "-c", "gc.auto=0", "commit", "-m", "Start")
    return project


def first_request(project, *, checkpoints):
    """Seconds from the start of a process with a new home."""
    arrived = []
    project.model.play(lambda _: arrived.append(time.perf_counter()) or "Done.")
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"HANDRAIL_HOME": home, "HANDRAIL_CHECKPOINTS": str(checkpoints)}
        start = time.perf_counter()
        project.start("run", *project.model_flags, "--approve", "all", "go", env=env).communicate()
    return arrived[0] - start


def added_to_commands(project, commands, between=lambda: None):
    """For each command, the seconds that verify, memoize and checkpoint take before it and after it."""
    spans, moments = [], []

    async def measure(invocation, inner):
        between()
        run = invocation.plan.run

        async def timed_run():
            moments.append(time.perf_counter())
            outcome = await run()
            moments.append(time.perf_counter())
            return outcome

        invocation.plan = replace(invocation.plan, run=timed_run)
        start = time.perf_counter()
        outcome = await inner(invocation)
        spans.append((moments[-2] - start, time.perf_counter() - moments[-1]))
        return outcome

    with closing(Desk(project, host=Host(stages=[measure]), max_agent_iterations=1_000)) as desk:
        ran = desk.turn(*map(sh, commands))
    assert [result.status for result in ran.results] == ["ok"] * len(commands)
    return spans, ran


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder, closing(ScriptedModel()) as model:
        top = Path(folder).resolve()
        os.environ["HANDRAIL_HOME"] = str(top / "home")
        large = repository(top / "large", top / "home", model, files)

        pairs = [[first_request(large, checkpoints=on) for on in (True, False)] for _ in range(7)]
        on, off = map(statistics.median, zip(*pairs, strict=True))
        print(f"first request: {on:.3f} s with checkpoints, {off:.3f} s without, ratio {on / off:.2f}")

        statuses = []

        def time_status():
            statuses.append(seconds(lambda: subprocess.run(["git", "status"], cwd=large.root, capture_output=True)))

        commands = [f"echo x >> package0/module0/file{n}.py; touch package0/new{n}" for n in range(15)]
        spans, ran = added_to_commands(large, commands, time_status)
        assert all(len(result.changed) == 2 for result in ran.results)
        status = statistics.median(statuses[1:])
        print(f"{files:,} files: git status {status * 1e3:.0f} ms; first checkpoint {spans[0][0]:.1f} s")
        for when, times in zip(("before", "after"), zip(*spans[1:], strict=True), strict=True):
            median = statistics.median(times)
            print(f"checkpoint {when} a command: {median * 1e3:.0f} ms, ratio {median / status:.2f}")
        later = added_to_commands(large, ["true"])[0][0][0]
        print(f"first checkpoint of a later session: {later * 1e3:.0f} ms, ratio {later / status:.2f}")

        tiny = repository(top / "tiny", top / "home", model, 5)
        spans, _ = added_to_commands(tiny, [f"echo {number}" for number in range(200)])
        rounds = [sum(span) * 1e3 for span in spans]
        print(f"5 files: {statistics.median(rounds):.2f} ms a round; {rounds[0]:.0f} ms the first")


if __name__ == "__main__":
    main()
