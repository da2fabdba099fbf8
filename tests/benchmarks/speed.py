"""The speed figures that need no peer. Usage: python -m tests.benchmarks.speed"""

import os
import subprocess
import sys
import time
from itertools import count, pairwise
from pathlib import Path
from statistics import median

import psutil

from handrail import events
from handrail.core.messages import ToolCall, Usage
from handrail.storage.sessions import SessionStore
from handrail.system.home import Home
from tests.benchmarks.harness import fresh_project
from tests.support.model import call
from tests.support.project import HANDRAIL

REPEATS = 9
FLOOR = [sys.executable, "-I", Path(__file__).with_name("floor.py")]


def times(project, command, rounds=0):
    """Seconds from the process's start to its first request, and from each request to the next."""
    marks = [time.perf_counter()]
    replies = [*(call("shell", command=f"echo step {n}") for n in range(rounds)), "Done."]
    project.model.script = (marks.append(time.perf_counter()) or reply for reply in replies)
    subprocess.run(command, cwd=project.root, capture_output=True, check=True)
    return [later - earlier for earlier, later in pairwise(marks)]


def handrail(project, *words):
    return [*HANDRAIL, "run", *project.model_flags, "--approve", "all", *words]


def against_the_floor():
    with fresh_project() as project:
        commands = handrail(project, "Go."), [*FLOOR, project.model.url]
        runs = list(zip(*([times(project, command, 30) for command in commands] for _ in range(REPEATS)), strict=True))
    for label, figure in {
        "Start to first request": lambda run: run[0],
        "One round": lambda run: median(run[1:]),
    }.items():
        ours, floor = (1_000 * median(map(figure, own)) for own in runs)
        print(f"{label}: {ours / floor:.2f} times the floor ({ours:.1f} and {floor:.1f} ms)")


def long_turn():
    """The window is full by round 50. Times are means of 100 rounds."""
    with fresh_project() as project:
        arrivals, memory, numbers = [], {}, count()

        def reply(body):
            arrivals.append(time.perf_counter())
            project.model.requests.clear()
            if (n := next(numbers)) in (150, 1_050):
                memory[n] = psutil.Process(process.pid).memory_info().rss / 1e6
            return "Done." if n == 1_050 else call("shell", command=f"seq {1_000 + n}000 {1_000 + n}120")

        project.model.default = reply
        flags = ["--approve", "all", "--context-window", "32000", "--profile", "default"]
        environment = os.environ | {"MAX_AGENT_ITERATIONS": "2000"}
        with project.start("run", *project.model_flags, *flags, "Count.", env=environment) as process:
            process.communicate()
        early, late = ((arrivals[at + 50] - arrivals[at - 50]) * 10 for at in (100, 1_000))
    print(f"Round 1,000 against 100: {late / early:.2f} times the time ({late:.1f} and {early:.1f} ms)")
    print(f"  and {memory[1_050] / memory[150]:.2f} times the memory ({memory[1_050]:.0f} and {memory[150]:.0f} MB)")


def stored_session(project, size):
    """Rounds of four events, with a compaction after every fifty."""
    store = SessionStore(Home(project.home))
    session_id, seqs = store.create(project.root), count(1)

    def append(event):
        event.session_id, event.seq = session_id, next(seqs)
        store.append(event)
        return event.seq

    append(events.UserMessage(text="Count."))
    usage = Usage(input_tokens=1, output_tokens=1)
    for n in range(size // 4):
        append(
            events.RequestEnded(
                model="m", purpose="reply", usage=usage, total=usage, counted_tokens=99, context_window=99
            )
        )
        at = append(events.AssistantMessage(text="Next.", calls=[ToolCall(id=f"c{n}", name="shell", arguments="{}")]))
        append(events.ToolStarted(call_id=f"c{n}", tool="shell", summary="seq"))
        append(events.ToolResult(call_id=f"c{n}", tool="shell", status="ok", output="a line of output\n" * 40))
        if n % 50 == 49:
            append(
                events.Compacted(
                    step="drop", drop_before=at, mask_before=at, memory_tokens=0, tokens_before=9, tokens_after=1
                )
            )
    store.close()
    return session_id


def opening():
    """Process start to first request."""
    with fresh_project() as project:
        sessions = [stored_session(project, size) for size in (5_000, 50_000)]
        small, large = (median(times(project, handrail(project, "--resume", s))[0] for _ in range(3)) for s in sessions)
    print(f"Resuming 50,000 events against 5,000: {large / small:.1f} times ({large:.2f} and {small:.2f} s)")


if __name__ == "__main__":
    against_the_floor()
    long_turn()
    opening()
