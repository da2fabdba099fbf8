"""What the sandbox adds to a round in a repository of 50,000 files, beside one walk of that tree."""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from tests.benchmarks.checkpoint import repository, seconds
from tests.support.desk import git, meanwhile, sh
from tests.support.model import ScriptedModel


def rounds(project, approve):
    """Seconds to the first request, and the median from one request to the next. Undo is off."""
    arrived = [time.perf_counter()]
    steps = (meanwhile(lambda: arrived.append(time.perf_counter()), sh(f"touch new{n}")) for n in range(30))
    ran = project.turn(*steps, approve=approve, checkpoints=False, max_agent_iterations=100)
    assert [result.status for result in ran.results] == ["ok"] * 30
    first, *later = (after - before for before, after in pairwise(arrived))
    return first, statistics.median(later)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--loose", action="store_true", help="leave git's objects unpacked")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(ScriptedModel()) as model:
        top = Path(folder).resolve()
        os.environ["HANDRAIL_HOME"] = str(top / "home")
        project = repository(top / "large", top / "home", model, arguments.files)
        if not arguments.loose:
            git(project.root, "gc")
        time.sleep(3)  # a folder that has just changed is listed again
        walk = statistics.median(seconds(lambda: list(os.walk(project.root))) for _ in range(5))
        rounds(project, "all")  # imports
        (start_outside, outside), (start_inside, inside) = rounds(project, "all"), rounds(project, "auto")
        added = inside - outside
        print(f"a walk: {walk * 1e3:.0f} ms; added to a round: {added * 1e3:.1f} ms, ratio {added / walk:.2f}")
        print(f"added to the start: {start_inside - start_outside:.2f} s")


if __name__ == "__main__":
    main()
