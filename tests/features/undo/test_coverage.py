"""Which files a checkpoint holds: ignore rules, secrets and limits."""

import os
import sqlite3
import zlib
from contextlib import closing, suppress

import pytest

from tests.support.desk import edit, git, meanwhile, sh, tree, write
from tests.support.project import wait_for

KEY = "sk-test-0123456789abcdef"


def stored(project):
    with closing(sqlite3.connect(project.home / "checkpoints.db")) as db:
        return b"\n".join(zlib.decompress(data) for (data,) in db.execute("SELECT deflated FROM contents"))


@pytest.mark.parametrize(
    "rules",
    [
        "*.log\n!keep.log",
        "\ufeffbuild/\r\n# note\r\n\r\n/top.log\r\n",
        "build/*\n!build/keep.log\n!build/sub/",
        "*\n!*/\n!*.txt",
        "**/sub/**\n!\n[\nsrc/*.txt\n\\",
        "*.log\n!src/",
        "sub\n!src/sub",
        "[^a]*.log  \n\\a.t?t\n!src/**/a.txt\n!/*/keep.*",
        "**/build/*.log\n/\nsrc/**/\n[z-a]",
    ],
)
def test_a_command_is_covered_where_git_would_see_it(project, desk, rules):
    git(project.root, "init")
    project.write(".git/info/exclude", ".gitignore\n")
    project.write(".gitignore", rules)
    project.write("src/sub/.gitignore", "!top.log\na.txt\n")
    for folder in (".", "build", "build/sub", "src", "src/sub", "src/build"):
        for name in ("a.txt", "top.log", "keep.log"):
            project.write(f"{folder}/{name}", "old")
    ran = desk.turn(sh("find . -name '*.txt' -o -name '*.log' | xargs truncate -s 0"))
    seen_by_git = git(project.root, "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard")
    assert sorted(ran.results[0].changed) == sorted(seen_by_git.split())


def test_the_rules_of_a_repository_around_the_workspace_apply(project, desk):
    git(project.root.parent, "init")
    project.write("../.gitignore", "app/*.log")
    assert list(desk.turn(sh("touch a.log a.txt")).results[0].changed) == ["a.txt"]
    project.write("../.gitignore", "*")
    assert list(desk.turn(sh("touch b.txt")).results[0].changed) == ["b.txt"]


def test_an_ignored_file_that_an_edit_names_is_covered_for_the_turn(project, desk):
    project.write(".gitignore", "*.log")
    project.write("a.log", "old")
    desk.turn(*edit("a.log", "old", "new"), sh("echo more >> a.log; touch other.log"))
    assert desk.undo().restored == ["a.log"]
    assert project.read("a.log") == b"old"


def test_a_file_that_is_no_longer_ignored_is_not_taken_for_new(project, desk):
    project.write(".gitignore", "data/\n*.log")
    project.write("data/deep/a", "precious")
    project.write("b.log", "precious")
    before = tree(project.root)
    desk.turn(sh("rm .gitignore"), sh("echo x > b.log"))
    assert desk.undo().restored == [".gitignore", "b.log"]
    assert tree(project.root) == before


def test_a_file_that_becomes_ignored_is_covered_until_the_turn_ends(project, desk):
    project.write("d/a", "old")
    before = tree(project.root)
    desk.turn(sh("echo d/ > .gitignore"), sh("echo new > d/a"))
    desk.undo()
    assert tree(project.root) == before
    desk.redo()
    assert desk.turn(sh("echo newer > d/a")).results[0].changed == {}


def test_a_change_that_keeps_size_and_time_is_seen(project, desk):
    project.write("a", "old")
    ran = desk.turn(sh("sleep 0.1"), sh("cp -p a ../a.time; printf new > a; touch -r ../a.time a"))
    assert list(ran.results[1].changed) == ["a"]


def test_the_first_copy_is_made_while_the_model_writes(project, desk):
    def has_copy():
        with suppress(sqlite3.Error):
            return (project.home / "checkpoints.db").exists() and stored(project) == b"old"

    project.write("a", "old")
    assert desk.turn(meanwhile(lambda: wait_for(has_copy), sh("rm a"))).reason == "completed"
    assert desk.undo().restored == ["a"]


def test_odd_names_and_pipes_are_undone(project, desk):
    project.write(os.fsdecode(b"caf\xe9\n*.txt"), "x")
    before = tree(project.root)
    desk.turn(sh("rm caf*; mkfifo pipe; touch -- -rf"))
    assert desk.undo().kept == {}
    assert tree(project.root) == before


def test_secrets_stay_out_of_the_store_but_are_undone_by_the_same_process(project, new_desk, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.write(".env", "PASSWORD=hunter2hunter2")
    project.write("notes.txt", f"key: {KEY}")
    project.write("plain.txt", "harmless")
    before = tree(project.root)
    desk = new_desk()
    desk.turn(sh("rm .env notes.txt"))
    assert stored(project) == b"harmless"
    desk.undo()
    assert tree(project.root) == before

    later = new_desk()
    later.turn(sh("mv .env .env.local"))
    assert list(new_desk(later.session.id).undo().kept) == [".env", ".env.local"]
    assert project.read(".env.local") == b"PASSWORD=hunter2hunter2"


def test_a_file_above_the_size_limit_is_named_and_never_lost(project, new_desk):
    project.write("big", "x" * 101)
    desk = new_desk(checkpoint_file_bytes=100)
    desk.turn(sh("mv big moved; touch small"))
    undone = desk.undo()
    assert (undone.restored, list(undone.kept)) == (["small"], ["big", "moved"])
    assert project.read("moved") == b"x" * 101


@pytest.mark.parametrize("limit", [{"checkpoint_files": 3}, {"checkpoint_total_bytes": 30}, {}])
def test_a_huge_or_home_folder_is_not_copied_and_edits_are_still_undone(project, new_desk, monkeypatch, limit):
    if not limit:
        monkeypatch.setenv("HOME", str(project.root))
    for name in "abcde":
        project.write(name, "private text")
    desk = new_desk(**limit)
    ran = desk.turn(sh("true"), write("new", "x"), sh("echo y >> new; touch other"))
    assert len([notice for notice in ran.of("notice") if "not what commands change" in notice.message]) == 1
    assert b"private" not in stored(project)
    assert desk.undo().restored == ["new"]


def test_a_home_inside_the_workspace_is_left_out(project, new_desk, monkeypatch):
    project.home = project.root / "state"
    monkeypatch.setenv("HANDRAIL_HOME", str(project.home))
    desk = new_desk()
    desk.turn(sh("touch a state/x"), sh("touch b"))
    assert desk.undo().restored == ["a", "b"]


@pytest.mark.parametrize("repository", [".", "nested", ".."])
def test_a_file_that_git_tracks_is_covered_though_a_rule_matches_it(project, desk, repository):
    folder = "nested" if repository == "nested" else "."
    project.write(f"{folder}/.gitignore", "*.lock\ndist/")
    for name in ("a.lock", "b.lock", "dist/deep/kept.js", "dist/deep/built.js"):
        project.write(f"{folder}/{name}", "old")
    git(project.root / repository, "init")
    git(project.root / folder, "add", "-f", "a.lock", "dist/deep/kept.js")
    git(project.root / folder, "config", "core.fsmonitor", f"touch {project.root}/started")
    desk.turn(sh(f"cd {folder}; echo new | tee *.lock dist/deep/* dist/more.js"), sh(f"rm -r {folder}/dist"))
    assert desk.undo().restored == [os.path.normpath(f"{folder}/{name}") for name in ("a.lock", "dist/deep/kept.js")]
    assert [project.read(f"{folder}/{name}") for name in ("a.lock", "dist/deep/kept.js")] == [b"old", b"old"]
    assert not (project.root / "started").exists()


def test_the_user_hears_at_once_that_a_secret_file_can_be_undone_only_until_exit(project):
    project.write(".env", "A=1")
    ran = project.turn(sh("echo A=2 > .env; echo B=1 > plain"), sh("echo A=3 > .env"), approve="all")
    [warning] = [notice.message for notice in ran.of("notice") if notice.level == "warning"]
    assert warning.startswith("Undo can restore .env only until Handrail exits")
    undone = project.command("undo", "--yes")
    assert "Kept .env: It may hold secrets" in undone.stderr
    assert "--force" not in undone.stderr
