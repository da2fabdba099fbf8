"""Any sequence of tool calls, followed by undo, restores the tree."""

import os
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.desk import Desk, edit, sh, tree, write

paths = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "n", "n/m", "n/m/o", "link", "link/a", "empty"])
texts = st.sampled_from(["", "one", "two", "one two"])
COMMANDS = [
    "printf '{text}' > {p}",
    "printf '{text}' >> {p}",
    "rm -rf {p}",
    "mkdir -p {p}",
    "mv {p} {q}",
    "cp -RP {p} {q}",
    'ln -sfn "$PWD/{q}" {p}',
    "chmod 750 {p}",
    "test -f {p} && chmod 444 {p}",
    "rm -rf {p}; mkdir {p}; touch {p}/a",
    "rm -rf {p}; printf '{text}' > {p}",
    "mv {p} swap; mv {q} {p}; mv swap {q}",
]
commands = st.builds(
    lambda form, p, q, text: form.format(p=p, q=q, text=text), st.sampled_from(COMMANDS), paths, paths, texts
)
calls = st.one_of(
    st.lists(commands, min_size=1, max_size=3).map(lambda parts: [sh("; ".join(parts))]),
    st.builds(lambda path, text: [edit(path, "", "")[0], write(path, text)], paths, texts),
    st.builds(edit, paths, texts, texts),
)


@settings(max_examples=int(os.environ.get("UNDO_EXAMPLES", 60)))
@given(turns=st.lists(st.lists(calls, min_size=1, max_size=5), min_size=1, max_size=3), restart=st.booleans())
def test_undo_restores_each_earlier_tree_and_redo_each_later_one(project, tmp_path, turns, restart):
    project = replace(project, root=Path(tempfile.mkdtemp(dir=tmp_path)).resolve())
    project.write("a", "one\r\n")
    project.write("d/a", b"\xfftwo").chmod(0o755)
    project.write("d/e/f", "one two")
    (project.root / "empty").mkdir()
    (project.root / "link").symlink_to(project.root / "d")
    trees = [tree(project.root)]
    with closing(Desk(project)) as first, closing(Desk(project, first.session.id)) as second:
        for turn in turns:
            ran = first.turn(*(reply for replies in turn for reply in replies))
            assert ran.reason == "completed"
            assert bool(ran.of("files_changed")) == (tree(project.root) != trees[-1])
            trees += [tree(project.root)] * len(ran.of("files_changed"))
        desk = second if restart else first
        for earlier in reversed(trees[:-1]):
            assert desk.undo().kept == {}
            assert tree(project.root) == earlier
        for later in trees[1:]:
            assert desk.redo().kept == {}
            assert tree(project.root) == later
