"""The `search` tool beside plain ripgrep on 50,000 files, and the `shell` tool beside a bare shell."""

import argparse
import statistics
import subprocess
import time

from handrail.features.search.ripgrep import ripgrep_path
from handrail.system.processes import shell_path
from tests.benchmarks.harness import fresh_project
from tests.support.model import call


def compare(project, name, reply, words, repeats):
    """Takes turns, so that both meet the same load. The tool's time runs from its approval to its result."""
    plain, tool = [], []

    async def measure(invocation, inner):
        start = time.perf_counter()
        subprocess.run(words, cwd=project.root, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        middle = time.perf_counter()
        outcome = await inner(invocation)
        plain.append(middle - start)
        tool.append(time.perf_counter() - middle)
        assert outcome.status == "ok", outcome.text
        return outcome

    options = {"approve": "all", "checkpoints": False, "loop_detector_enabled": False, "max_agent_iterations": 1000}
    project.turn(*[reply] * (repeats + 1), stages=[measure], **options)
    bare, ours = statistics.median(plain[1:]) * 1000, statistics.median(tool[1:]) * 1000
    print(f"{name:32} plain {bare:7.1f} ms   tool {ours:7.1f} ms   ratio {ours / bare:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    with fresh_project() as project:
        compare(project, "shell: echo", call("shell", command="echo a"), [shell_path(), "-c", "echo a"], 200)
        for n in range(arguments.files):
            project.write(f"package{n // 2000}/module{n // 50}/file{n}.py", f"name = 'n{n}x'\n" + "value = 1\n" * 100)
        for name, pattern in {"one file": "n777x", "1% of the files": "00x", "every file": "name ="}.items():
            reply, words = call("search", pattern=pattern), [ripgrep_path(), "--line-number", pattern, "."]
            compare(project, f"search: {name}", reply, words, arguments.repeats)


if __name__ == "__main__":
    main()
