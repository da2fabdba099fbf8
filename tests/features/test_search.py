import subprocess

import pytest

from tests.support.model import call

SOURCES = ["a.py", ".github/ci.yml", "src/b.py", "src/c.ts", "src/deep/d.py"]


@pytest.fixture
def tree(project):
    for name in [*SOURCES, "build/x.py", "skipped.py", ".env", "src/server.pem", ".ssh/config"]:
        project.write(name, "one\r\nneedle\r\n")
    project.write(".gitignore", "build/\nskipped.py\n")
    return project


def lines(project, tool, **arguments):
    return project.turn(call(tool, **arguments)).results[0].output.split("\n")


@pytest.mark.parametrize("in_git", [False, True])
def test_search_honours_ignore_files_and_skips_secrets(tree, in_git):
    if in_git:
        subprocess.run(["git", "init", "-q"], cwd=tree.root, check=True)
        tree.write(".git/note", "needle")
        tree.write("../.gitignore", "*")
    assert lines(tree, "search", pattern="nee.le$") == [f"{name}:2:needle" for name in sorted(SOURCES)]


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"glob": "*.py"}, ["a.py", "src/b.py", "src/deep/d.py"]),
        ({"glob": "**/*"}, SOURCES),
        ({"glob": "src/*.py"}, ["src/b.py"]),
        ({"glob": "src/**/*.{py,ts}"}, ["src/b.py", "src/c.ts", "src/deep/d.py"]),
        ({"glob": "*.ts, *.yml"}, [".github/ci.yml", "src/c.ts"]),
        ({"glob": "src/*.py,src/*.ts"}, ["src/b.py", "src/c.ts"]),
        ({"glob": "!src"}, ["a.py", ".github/ci.yml"]),
        ({"path": "src", "glob": "deep/[a-d].py"}, ["src/deep/d.py"]),
        ({"path": "build", "glob": None}, ["build/x.py"]),
        ({"path": "src/b.py"}, ["src/b.py"]),
    ],
)
def test_path_and_glob_narrow_a_search_but_never_widen_it(tree, arguments, found):
    assert lines(tree, "search", pattern="needle", **arguments) == [f"{name}:2:needle" for name in sorted(found)]


def test_a_listing_starts_with_the_top_folder(tree):
    assert lines(tree, "list_files", path="", glob="*.{py,yml}") == [
        "a.py",
        ".github/ci.yml",
        "src/b.py",
        "src/deep/d.py",
    ]
    assert lines(tree, "list_files", glob="*.rs") == ["No files."]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ({"pattern": "absent"}, "ok", "No matches."),
        ({"pattern": "--version"}, "ok", "No matches."),
        ({"pattern": r"one\r?\nneedle", "path": "a.py"}, "ok", "a.py:1:one\na.py:2:needle"),
        ({"pattern": "f("}, "error", "unclosed group"),
        ({"pattern": "x", "path": "nowhere"}, "error", "nowhere does not exist"),
        ({"pattern": "x", "glob": "{a"}, "error", "not valid"),
    ],
)
def test_odd_searches(tree, arguments, status, said):
    result = tree.turn(call("search", **arguments)).results[0]
    assert result.status == status
    assert said in result.output


def test_odd_files(project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "tulip-0123456789")
    project.write("-d/a b:1.txt", b"needle \xff")
    project.write("binary", b"\0needle")
    project.write("late", b"needle\n" + b"filler\n" * 50_000 + b"\0")
    project.write("long", "needle" + "x" * 380 + "tulip-0123456789" + "x" * 50_000)
    project.write("../outside/o", "needle")
    (project.root / "link").symlink_to("../outside")
    odd, late, long = lines(project, "search", pattern="needle")
    assert odd == "-d/a b:1.txt:1:needle \ufffd"
    assert late == "late:1:needle"
    assert len(long) < 420
    assert "tul" not in long
    assert lines(project, "search", pattern="needle", path="binary") == ["binary is a binary file that matches."]
    assert lines(project, "list_files", path="-d") == ["-d/a b:1.txt"]


def test_a_search_skips_handrails_home_inside_the_workspace(project, monkeypatch):
    monkeypatch.setenv("HANDRAIL_HOME", str(project.root / "state"))
    project.write("state/notes", "needle")
    assert lines(project, "search", pattern="needle") == ["No matches."]


def test_a_search_outside_skips_secrets_too(project):
    for name in ("a", ".env", ".ssh/config"):
        project.write(f"../lib/{name}", "needle")
    result = project.turn(call("search", pattern="needle", path="../lib"), approve="all").results[0]
    assert result.output == f"{project.root.parent}/lib/a:1:needle"


def test_an_argument_that_search_lacks_does_not_pass_for_a_true_miss(tree):
    missed, note = lines(tree, "search", pattern="NEEDLE", ignore_case=True)
    assert (missed, "no argument `ignore_case`" in note) == ("No matches.", True)


def test_a_pattern_with_a_bare_bracket_is_told_the_way_out(tree):
    assert "backslash" in lines(tree, "search", pattern="total(")[-1]
