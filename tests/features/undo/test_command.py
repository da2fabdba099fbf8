"""`handrail undo`, and the stored checkpoints under kills, crowds and damage."""

import os
import pty
import random
import resource
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.desk import Desk, edit, git, sh, tree, write
from tests.support.project import wait_for


def sql(project, statement):
    with closing(sqlite3.connect(project.home / "checkpoints.db")) as db, db:
        return db.execute(statement).fetchall()


def start(project, *replies, **options):
    project.model.play(*replies)
    return project.start("run", *project.model_flags, "--approve", "all", "go", **options)


@pytest.fixture
def edited(project):
    project.write("a.txt", "first")
    project.turn(*edit("a.txt", "first", "second"), approve="all")
    assert project.read("a.txt") == b"second"
    return project


def test_another_process_undoes_and_redoes(edited):
    refused = edited.command("undo")
    assert (refused.returncode, edited.read("a.txt")) == (2, b"second")
    assert "a.txt" in refused.stderr
    assert "--yes" in refused.stderr
    done = edited.command("undo", "--yes")
    assert (done.returncode, done.stdout, edited.read("a.txt")) == (0, "Restored a.txt\n", b"first")
    assert edited.command("undo", "--redo", "--yes").returncode == 0
    assert edited.read("a.txt") == b"second"


@pytest.mark.parametrize(("answer", "content"), [(b"y\n", b"first"), (b"\n", b"second")])
def test_on_a_terminal_it_asks(edited, answer, content):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    edited.start("undo", stdin=terminal, stderr=terminal).communicate()
    assert b"modified a.txt" in os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)
    assert edited.read("a.txt") == content


@pytest.mark.parametrize("damage", ["DELETE FROM contents", "UPDATE contents SET deflated = x'00'"])
def test_missing_data_is_an_error_and_the_file_is_kept(edited, damage):
    sql(edited, damage)
    result = edited.command("undo", "--yes", "--force")
    assert (result.returncode, edited.read("a.txt")) == (1, b"second")
    assert "Kept a.txt: There is no copy" in result.stderr


def test_a_newer_or_damaged_store_is_refused_and_no_write_goes_unrecorded(edited):
    path = edited.home / "checkpoints.db"
    assert path.stat().st_mode & 0o777 == 0o600
    sql(edited, "PRAGMA user_version = 99")
    assert "newer Handrail" in edited.command("undo", "--yes").stderr
    path.write_bytes(b"not a database" * 100)
    ran = edited.turn(write("b.txt", "x"), approve="all")
    assert (ran.reason, list(tree(edited.root))) == ("error", ["a.txt"])
    assert "damaged" in ran.ended.message
    assert path.read_bytes() == b"not a database" * 100


def test_on_a_full_disk_the_command_does_not_run(project):
    project.write("large", random.Random(0).randbytes(3_000_000))
    process = start(
        project, sh("rm large"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
    )
    assert b"checkpoints.db" in process.communicate()[1]
    assert (process.returncode, list(tree(project.root))) == (1, ["large"])
    project.turn(sh("rm large"), approve="all")
    assert project.command("undo", "--yes").stdout == "Restored large\n"


def test_after_a_kill_the_open_commands_files_are_named_and_can_be_forced(project, tmp_path, new_desk):
    project.write("a", "old")
    process = start(
        project, sh("touch done"), sh("echo new > a; touch ../ready; until [ -e ../end ]; do sleep .1; done")
    )
    try:
        wait_for((tmp_path / "ready").exists)
        process.kill()
        process.communicate()
    finally:
        (tmp_path / "end").touch()
    session = new_desk().sessions.latest(project.root)
    new_desk().turn(sh("true"))  # another session's scan must not lose the earlier version

    result = project.command("undo", session, "--yes")
    assert (result.returncode, result.stdout, project.read("a")) == (1, "Restored done\n", b"new\n")
    assert "Kept a: It is not certain" in result.stderr
    assert project.command("undo", session, "--yes", "--force").returncode == 0
    assert project.read("a") == b"old"


@pytest.mark.parametrize("seed", range(4))
def test_a_kill_at_any_moment_touches_no_git_data_and_loses_no_version(project, tmp_path, new_desk, seed):
    (tmp_path / "lib").mkdir()
    git(tmp_path / "lib", "init")
    git(tmp_path / "lib", "commit", "--allow-empty", "-m", "Start")
    git(project.root, "init")
    git(project.root, "submodule", "add", str(tmp_path / "lib"))
    for number in range(1_500):
        project.write(f"{('lib', 'src')[number % 2]}/{number}", f"{number}")
    git(project.root, "add", "src/1")
    before = tree(project.root)

    process = start(project, sh("touch first"), *(sh(f"echo x >> lib/{2 * n}; rm src/{2 * n + 1}") for n in range(30)))
    wait_for((project.root / "first" if seed else project.home / "checkpoints.db").exists)
    time.sleep(random.Random(seed).uniform(0.02, 0.2))
    process.kill()
    process.communicate()
    time.sleep(0.3)  # a command outlives the kill

    project.command("undo", "--yes", "--force")
    assert tree(project.root) == before
    assert sql(project, "PRAGMA integrity_check") == [("ok",)]
    desk = new_desk()
    desk.turn(sh("rm -r src"))
    desk.undo()
    assert tree(project.root) == before


def test_eight_processes_share_a_new_store(project, new_model, tmp_path):
    projects = [replace(project, root=tmp_path.resolve() / f"app{n}", model=new_model()) for n in range(8)]
    for number, each in enumerate(projects):
        for name in range(50):
            each.write(f"d/{name}", f"{name % (number + 1)}")
    before = [tree(each.root) for each in projects]
    for process in [start(each, sh("rm -r d"), write("new", "x")) for each in projects]:
        assert process.communicate()[0] == b"Done.\n"
    for each in projects:
        with closing(Desk(each)) as probe, closing(Desk(each, probe.sessions.latest(each.root))) as desk:
            desk.undo()
    assert [tree(each.root) for each in projects] == before


def test_old_turns_are_pruned_with_their_copies(project, new_desk):
    old = new_desk()
    old.turn(sh("echo old > a"), sh("echo newer > a"))
    sql(project, "UPDATE calls SET at = at - 31 * 86400")
    sql(project, "UPDATE upkeep SET pruned = pruned - 86400")
    desk = new_desk()
    desk.turn(sh("rm a"))
    assert sql(project, "SELECT count(*) FROM contents") == [(1,)]
    assert "kept for 30 days" in project.command("undo", old.session.id, "--yes").stderr
    desk.undo()
    assert project.read("a") == b"newer\n"


def test_deleting_a_session_deletes_its_copies_and_harms_no_other(project, new_desk):
    project.write("a", "old")
    deleted, other = new_desk(), new_desk()
    deleted.turn(sh("touch b"))
    other.turn(sh("true"))
    assert project.command("sessions", "delete", deleted.session.id).returncode == 0
    assert sql(project, "SELECT count(*) FROM contents") == [(0,)]
    other.turn(sh("rm a"))
    other.undo()
    assert project.read("a") == b"old"
