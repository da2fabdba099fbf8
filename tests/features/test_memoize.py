"""A repeated read comes from the cache, and is never stale."""

import time
from contextlib import closing

import pytest

from handrail.app.host import Host
from handrail.core.messages import ToolSpec
from handrail.core.ports import Outcome, PreparedCall, Tool
from tests.support.desk import Desk, Editor, edit, meanwhile, sh, write
from tests.support.model import call

READ = call("read_file", path="a.txt")
SEARCH = call("search", pattern="word")


def settle():
    """The cache trusts no time stamp from the last moments."""
    time.sleep(0.1)


def runs(project, *replies, **settings):
    """For each `count` call, the number of the run that answered it."""
    counted = []

    async def plan(invocation):
        async def run():
            counted.append(1)
            return Outcome(str(len(counted)), invocation.arguments.get("status", "ok"))

        reads = [project.root / name for name in invocation.arguments["paths"]]
        return PreparedCall(run, "count", read_only=True, reads=reads)

    with closing(Desk(project, **{"memoize": True, **settings})) as desk:
        desk.session.toolbox.add(Tool(ToolSpec("count", "Counts.", {"type": "object"}), plan, read_only=True))
        return [int(result.output) for result in desk.turn(*replies).results if result.tool == "count"]


def count(*paths, **more):
    return call("count", paths=paths, **more)


def test_a_write_drops_only_the_results_that_read_its_path(project):
    for name in ("a", "d/b", "e/c"):
        project.write(name, "x")
    reads = [count("a"), count("d"), count("e")]
    replies = [meanwhile(settle, reads[0]), *reads[1:], *reads, write("d/new", "x"), *reads]
    assert runs(project, *replies) == [1, 2, 3, 1, 2, 3, 1, 4, 3]


@pytest.mark.parametrize(
    ("reply", "settings"),
    [
        (count("a"), {"memoize": False}),
        (count("a"), {"memoize_ttl": 0.05}),
        (count("a", status="error"), {}),
        (count(), {}),
    ],
)
def test_what_is_not_cached(project, reply, settings):
    project.write("a", "x")
    assert runs(project, reply, meanwhile(settle, reply), **settings) == [1, 2]


@pytest.mark.parametrize("read", [READ, SEARCH])
def test_no_change_leaves_a_stale_result(project, read):
    project.write("a.txt", "word 0")
    ran = project.turn(
        *(meanwhile(settle, read), *edit("a.txt", "0", "1")),
        *(meanwhile(settle, read), sh("printf 'word 2' > a.txt")),
        meanwhile(settle, read),
        meanwhile(lambda: project.write("a.txt", "word 3"), read),
        meanwhile(lambda: (project.write("a.txt", "word 4"), settle()), read),
        approve="all",
        memoize=True,
        loop_detector_enabled=False,
    )
    said = [ran.results[index].output for index in (0, 3, 5, 6, 7)]
    assert [f"word {number}" in text for number, text in enumerate(said)] == [True] * 5


def test_a_new_file_or_ignore_rule_changes_a_search(project):
    project.write("d/a.txt", "word")
    project.write(".gitignore", "")
    search = call("search", pattern="word", path="d")
    ran = project.turn(
        meanwhile(settle, search),
        meanwhile(lambda: (project.write("d/e/b.txt", "word"), settle()), search),
        meanwhile(lambda: (project.write(".gitignore", "b.txt"), settle()), search),
        memoize=True,
    )
    assert ["b.txt" in result.output for result in ran.results] == [False, True, False]


def test_typing_in_an_unsaved_buffer_changes_a_read(project):
    editor, path = Editor(), project.write("a.txt", "saved")
    with closing(Desk(project, host=Host(workspace=editor), memoize=True)) as desk:
        ran = desk.turn(READ, meanwhile(lambda: editor.buffers.update({path: b"typed"}), READ))
    assert "typed" in ran.results[1].output


def test_the_cache_holds_no_diagnostics(project):
    read = call("read_file", path="a.py")
    ran = project.turn(write("a.py", "def f(:"), read, read, approve="all", profile="constrained")
    assert ["syntax error" in result.output for result in ran.results] == [True, False, False]
