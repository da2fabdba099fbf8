"""A scan leaves out what git leaves out, whatever the patterns."""

import itertools
import os
import threading

from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.features.undo.tree import Tree
from handrail.features.undo.versions import Scope
from handrail.settings.features import UndoSettings
from tests.support.desk import git

globs = st.sampled_from(["a", "b", "a.x", "*", "**", "*.x", "?", "[ab]", "[!a]*", "[^b].x", "\\a", "\\*", "(", "a "])
patterns = st.builds(
    lambda start, parts, end: start + "/".join(parts) + end,
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(globs, min_size=1, max_size=3),
    st.sampled_from(["", "", "/", "  "]),
)
files = st.lists(patterns, max_size=4).map("\n".join)


def test_a_scan_lists_the_files_that_git_lists(project):
    git(project.root, "init")
    for depth in range(4):
        for *folders, name in itertools.product(*["ab"] * depth, ["a.x", "b.x", "c", "*"]):
            project.write(os.path.join(*folders, name), "")
    scope = Scope(project.root, project.home, UndoSettings)

    @settings(max_examples=int(os.environ.get("UNDO_EXAMPLES", 150)))
    @given(outer=files, inner=files)
    def check(outer, inner):
        project.write(".gitignore", outer)
        project.write("a/.gitignore", inner)
        found = Tree(scope, threading.Event()).scan(drop_ignored=True).stamps
        listed = git(project.root, "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard")
        assert {os.path.relpath(path, project.root) for path in found if os.path.isfile(path)} == set(listed.split())

    check()
