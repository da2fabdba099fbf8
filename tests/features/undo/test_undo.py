"""What undo and redo restore, and what they keep."""

import asyncio
import errno
import hashlib
import shlex

import pytest

from handrail.app.host import Host
from handrail.errors import UsageError
from handrail.events import UserMessage
from tests.support.desk import Editor, edit, git, meanwhile, sh, tree, write
from tests.support.project import HANDRAIL


def listed(ran):
    return [(change.path, change.kind) for event in ran.of("files_changed") for change in event.files]


def test_a_turn_is_undone_and_redone_and_the_model_is_told(project, desk):
    project.write("a.txt", "one\r\n")
    project.write("old/b.bin", b"\xff\x00").chmod(0o750)
    before = tree(project.root)
    ran = desk.turn(*edit("a.txt", "one", "two"), write("new/deep/c.txt", "c"), sh("rm -r old; ln -s a.txt link"))
    after = tree(project.root)
    changes = [("a.txt", "modified"), ("link", "added"), ("new/deep/c.txt", "added"), ("old/b.bin", "deleted")]
    assert listed(ran) == changes

    undone = desk.undo()
    assert (undone.turn, undone.kept) == (ran.of("turn_started")[0].seq, {})
    assert undone.restored == [path for path, _ in changes]
    assert tree(project.root) == before
    desk.turn("Fine.")
    assert "undid your changes to a.txt" in project.model.text()

    assert desk.redo().redo
    assert tree(project.root) == after
    with pytest.raises(UsageError, match="nothing to redo"):
        desk.redo()


def test_turns_are_undone_newest_first_passing_over_those_with_no_effect(project, desk):
    desk.turn(sh("echo 1 > a"))
    desk.turn(sh("echo 2 > a"))
    assert listed(desk.turn(sh("echo 3 > a; touch b"), sh("echo 2 > a; rm b"))) == []
    desk.undo()
    assert project.read("a") == b"1\n"
    desk.undo()
    assert tree(project.root) == {}
    with pytest.raises(UsageError, match="nothing to undo"):
        desk.undo()
    desk.redo()
    assert project.read("a") == b"1\n"


def test_a_commands_result_names_what_it_changed(project, desk):
    project.write("gone", "x")
    ran = desk.turn(sh("mkdir d; printf A > d/a; rm gone"), sh("printf A > d/a"), sh("printf B > d/a"))
    a, b = (hashlib.sha256(text).hexdigest() for text in (b"A", b"B"))
    assert [result.changed for result in ran.results] == [{"d/a": a, "gone": ""}, {}, {"d/a": b}]


def test_the_users_changes_to_other_files_are_kept(project, desk):
    project.write("mine", "0")
    desk.turn(sh("touch a"), meanwhile(lambda: project.write("mine", "1"), sh("touch b")))
    project.write("later", "2")
    assert desk.undo().restored == ["a", "b"]
    assert {path: content for path, (_, content) in tree(project.root).items()} == {"mine": b"1", "later": b"2"}


def test_a_file_changed_since_is_named_and_kept_unless_forced(project, desk):
    project.write("a", "first")
    desk.turn(sh("echo agent > a; touch b"))
    project.write("a", "user")
    undone = desk.undo()
    assert (undone.restored, list(undone.kept), project.read("a")) == (["b"], ["a"], b"user")
    assert desk.undo(force=True).restored == ["a"]
    assert project.read("a") == b"first"
    desk.redo()
    assert project.read("a") == b"user"


def test_a_file_changed_between_two_calls_is_named_and_kept(project, desk):
    desk.turn(sh("echo 1 > a"), meanwhile(lambda: project.write("a", "1\nuser\n"), sh("echo 2 >> a")))
    assert "during the turn" in desk.undo().kept["a"]
    assert project.read("a") == b"1\nuser\n2\n"


def test_redo_keeps_what_was_changed_after_the_undo(project, desk):
    desk.turn(sh("echo agent > a"))
    desk.undo()
    project.write("a", "user")
    assert list(desk.redo().kept) == ["a"]
    assert project.read("a") == b"user"


def test_a_new_folder_that_holds_the_users_file_stays(project, desk):
    desk.turn(write("d/a", "x"))
    project.write("d/mine", "y")
    assert list(desk.undo().kept) == ["d"]
    assert list(tree(project.root)) == ["d", "d/mine"]


def test_nothing_is_written_through_a_folder_that_became_a_link(project, desk, tmp_path):
    project.write("d/a", "x")
    desk.turn(sh("rm d/a"))
    (project.root / "d").rename(tmp_path / "elsewhere")
    (project.root / "d").symlink_to(tmp_path / "elsewhere")
    assert list(desk.undo().kept) == ["d/a"]
    assert tree(tmp_path / "elsewhere") == {}


def test_protected_files_and_folders_come_back(project, desk):
    project.write("d/a", "old").chmod(0o444)
    project.write("closed/b", "old")
    before = tree(project.root)
    desk.turn(sh("chmod 644 d/a; echo new > d/a; chmod 400 d/a; mkdir n; touch n/c d/e; chmod 555 d n; chmod 0 closed"))
    assert desk.undo().kept == {}
    assert tree(project.root) == before


def test_an_undo_that_met_a_fault_goes_on_when_it_is_run_again(project, new_desk):
    class Faulty(Editor):
        full = True

        async def write(self, path, data):
            if self.full and path.name == "a":
                raise OSError(errno.ENOSPC, "No space left on device")
            await super().write(path, data)

    project.write("a", "old")
    project.write("b", "old")
    before, workspace = tree(project.root), Faulty()
    desk = new_desk(host=Host(workspace=workspace))
    desk.turn(sh("rm a b"))
    assert "No space" in desk.undo().kept["a"]
    workspace.full = False
    assert desk.undo().restored == ["a"]
    assert tree(project.root) == before


def test_single_files_can_be_undone_and_compared(project, desk):
    project.write("a", "old")
    turn = desk.turn(sh("printf new > a; mkdir d; touch d/b d/c")).of("turn_started")[0].seq
    assert desk.session.file_versions(turn, "a") == (b"old", b"new")
    assert desk.session.file_versions(turn, "d/b") == (None, b"")
    assert desk.undo(turn, ["d/b"]).kept == {}
    assert sorted(tree(project.root)) == ["a", "d", "d/c"]
    desk.undo(turn, [str(project.root / "d/c")])
    assert (list(tree(project.root)), project.read("a")) == (["a"], b"new")


def test_a_rewind_undoes_all_calls_after_the_message(project, desk):
    steer = UserMessage(text="Another way.")
    desk.session.subscribe(
        lambda event: event.type == "tool_result" and "first" in event.changed and desk.session.steer(steer)
    )
    ran = desk.turn(sh("touch first"), sh("touch second"))
    desk.turn(sh("echo more > second; touch third"))
    desk.run(desk.session.rewind(ran.of("user_message")[1].seq, files=True))
    assert list(tree(project.root)) == ["first"]


def test_an_unsaved_buffer_is_what_comes_back(project, new_desk):
    editor, path = Editor(), project.write("a", "p\n")
    editor.buffers[path] = b"p\nmine\n"
    desk = new_desk(host=Host(workspace=editor))
    desk.turn(*edit("a", "p", "q"))
    assert desk.undo().kept == {}
    assert editor.buffers[path] == b"p\nmine\n"
    desk.redo()
    editor.buffers[path] = b"q\nmine\ntyped since\n"
    assert list(desk.undo().kept) == ["a"]
    assert editor.buffers[path] == b"q\nmine\ntyped since\n"


def test_a_cancelled_command_is_undone(project, desk):
    def cancel_once_written():
        if (project.root / "a").exists():
            desk.session.interrupt()
        else:
            asyncio.get_running_loop().call_later(0.01, cancel_once_written)

    desk.session.subscribe(lambda event: event.type == "tool_started" and cancel_once_written())
    ran = desk.turn(sh("touch a; sleep 50"))
    assert (ran.reason, listed(ran)) == ("cancelled", [("a", "added")])
    desk.undo()
    assert tree(project.root) == {}


def test_a_formatters_changes_go_with_the_turn(project, new_desk):
    project.write("a.txt", "old")
    before = tree(project.root)
    desk = new_desk(verify="echo formatted >> {file}; touch cache")
    ran = desk.turn(*edit("a.txt", "old", "new"))
    assert "A check changed a.txt" in ran.results[-1].output
    assert desk.undo().kept == {}
    assert tree(project.root) == before


def test_nested_repositories_are_covered_and_their_data_is_not_touched(project, desk):
    for folder in (".", "inner"):
        project.write(f"{folder}/a.log", "old")
        git(project.root / folder, "init")
    project.write(".gitignore", "*.log")
    desk.turn(sh("echo new > inner/a.log; git -C inner add a.log"), write(".git/note", "x"))
    data = tree(project.root / ".git"), tree(project.root / "inner/.git")
    assert desk.undo().restored == ["inner/a.log"]
    assert project.read("inner/a.log") == b"old"
    assert (tree(project.root / ".git"), tree(project.root / "inner/.git")) == data


def test_an_edit_outside_the_workspace_is_undone(desk, tmp_path):
    outside = tmp_path.resolve() / "outside.txt"
    desk.turn(write(str(outside), "x"))
    assert outside.exists()
    assert desk.undo().restored == [str(outside)]
    assert not outside.exists()


def test_another_sessions_edit_during_a_command_is_not_taken_for_its_work(project, desk, new_model):
    other = new_model()
    other.play(write("theirs", "x"))
    flags = f"--model m --base-url {other.url} --approve all"
    desk.turn(sh(f"touch ours; {shlex.join(HANDRAIL)} run {flags} go"))
    undone = desk.undo()
    assert (undone.restored, list(undone.kept), project.read("theirs")) == (["ours"], ["theirs"], b"x")


def test_with_checkpoints_off_nothing_is_stored(project, new_desk):
    desk = new_desk(checkpoints=False)
    assert listed(desk.turn(sh("touch a"))) == []
    assert not (project.home / "checkpoints.db").exists()
    with pytest.raises(UsageError, match="checkpoints are off"):
        desk.undo()
