import hashlib
import io
import os
import subprocess
from contextlib import closing

import pytest

from handrail.app.host import Host
from handrail.core import limits
from handrail.events import Approval
from tests.support.desk import Desk
from tests.support.model import call

ONCE = Approval(decision="once")


def edit(old, new, path="f", **more):
    return call("edit_file", path=path, old=old, new=new, **more)


def read(path="f"):
    return call("read_file", path=path)


def never(request):
    pytest.fail(f"asked: {request.reason}")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"red\r\ngreen\r\nblue", "red\ngreen", "red\npink\ngreen", b"red\r\npink\r\ngreen\r\nblue"),
        (b"k=HOLE", "HOLE", r"$$ $& \1 \g<0>", rb"k=$$ $& \1 \g<0>"),
        (b"all:\n\ttrue\n", "    true", "    date", b"all:\n\tdate\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nc\n", b"a\r\nB\nc\r\nd\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "a", "a\nz", b"a\r\nz\r\nb\r\n"),
        (b"\xef\xbb\xbfone\n", "one", "two", b"\xef\xbb\xbftwo\n"),
        (b"caf\xe9\nx = 1\n\xff", "x = 1", "x = 2", b"caf\xe9\nx = 2\n\xff"),
        (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
        (b"a\x0cb\xe2\x80\xa8c\rd\n", "d", "e", b"a\x0cb\xe2\x80\xa8c\re\n"),
        (b"if a:\n\tb\n", "if a:\n    b\n", "if a:\n    if c:\n        b\n", b"if a:\n\tif c:\n\t\tb\n"),
        (
            b"x {\n  if (a) {\n    b\n  }\n}\n",
            "if (a) {\n    b\n}",
            "if (a) {\n    b\n    c\n}",
            b"x {\n  if (a) {\n    b\n    c\n  }\n}\n",
        ),
        (b"a = 1  \r\nb = 2\r\n", "a = 1\nb = 2\n", "a = 1\nb = 3\n", b"a = 1  \r\nb = 3\r\n"),
        (b"a\n\tgone\nb\n", "    gone\n", "", b"a\nb\n"),
        (b"\tx = f(a,b) + 1\n", "f(a, b)", "g(a)", b"\tx = g(a) + 1\n"),
        (b"a\n\nb", "a\nb\n", "a\n\nc\n", b"a\n\nc"),
    ],
)
def test_an_edit_keeps_the_files_own_style(project, before, old, new, after):
    project.write("f", before)
    result = project.turn(read(), edit(old, new), approve="edits").results[-1]
    assert (result.status, project.read("f")) == ("ok", after)
    assert result.changed == {"f": hashlib.sha256(after).hexdigest()}


def test_mode_and_links_stay(project):
    project.write("run.sh", "echo a\n").chmod(0o750)
    (project.root / "link").symlink_to("run.sh")
    project.turn(edit("a", "b", "link"), approve="edits")
    assert (project.root / "link").is_symlink()
    assert (project.root / "run.sh").stat().st_mode & 0o777 == 0o750
    assert project.read("run.sh") == b"echo b\n"
    assert sorted(os.listdir(project.root)) == ["link", "run.sh"]


def test_a_rewrite_keeps_bom_and_line_ends_and_a_new_file_is_as_given(project):
    project.write("f", b"\xef\xbb\xbfa\r\nb\r\n")
    writes = [call("write_file", path="f", content="x\ny\nz\n"), call("write_file", path="d/e/n.bat", content="x\r\n")]
    project.turn(*writes, approve="edits")
    assert (project.read("f"), project.read("d/e/n.bat")) == (b"\xef\xbb\xbfx\r\ny\r\nz\r\n", b"x\r\n")


def test_a_write_that_fails_halfway_leaves_the_file_whole(project, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    project.write("f", "a\n")
    monkeypatch.setattr(os, "fsync", full)
    result = project.turn(edit("a", "b"), approve="edits", checkpoints=False).results[0]
    assert "Cannot write f: No space left" in result.output
    assert (project.read("f"), os.listdir(project.root)) == (b"a\n", ["f"])


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (edit("x = 1", "y"), "at lines 1, 3"),
        (edit("x=1", "y"), "at lines 1, 3"),
        (edit("aa", "b"), "more than once"),
        (edit("total = prize * count", "y"), "line 2:\ntotal = price * count"),
        (edit("", "y"), "empty"),
        (edit("price", "price"), "same"),
        (edit("a", "b", "nowhere"), "does not exist"),
        (edit("a", "b", "."), "is a folder"),
        (call("write_file", path="new/", content=""), "names a folder"),
        (edit("price", "[redacted]"), "marker"),
        (call("write_file", path="f", content="x = 1\n[4 lines in all; go on with offset=2]"), "marker"),
        (call("write_file", path="f", content="[output truncated at 9 chars; original was 99 chars]"), "marker"),
        (call("write_file", path="f", content="\ud800"), "surrogate"),
        (call("write_file", path="f", content="x", append=True), "Unknown argument `append`"),
        (call("write_file", path="f", content={"a": 1}), "must be a JSON string"),
        (call("edit_file", path="f", old_string="a", new="b"), "Missing argument `old`"),
    ],
)
def test_an_edit_that_cannot_apply_says_why_and_asks_nobody(project, reply, said):
    before = b"x = 1\ntotal = price * count\nx = 1\naaa\n"
    project.write("f", before)
    result = project.turn(reply, approver=never).results[0]
    assert (result.status, project.read("f")) == ("error", before)
    assert said in result.output


def test_replace_all_and_sloppy_arguments(project):
    project.write("f", "a a\nb\n")
    project.turn(edit("a", "c", replace_all="true"), edit("b", "d", replace_all=None), approve="edits")
    assert project.read("f") == b"c c\nd\n"


def test_a_file_that_already_holds_a_marker_can_be_edited(project):
    project.write("f", "mask = '[redacted]'\n")
    project.turn(edit("mask = '[redacted]'", "MASK = '[redacted]'"), approve="edits")
    assert project.read("f") == b"MASK = '[redacted]'\n"


@pytest.mark.parametrize("change", [edit("a", "b"), call("write_file", path="f", content="b\n")])
def test_a_file_that_changed_since_it_was_read_is_kept_even_after_a_restart(project, change):
    project.write("f", "a\n")
    session = project.turn(read()).ended.session_id
    project.write("f", "a\nmine\n")
    refused = project.turn(change, approve="edits", session=session).results[0]
    assert "changed since you read it" in refused.output
    assert project.read("f") == b"a\nmine\n"
    assert project.turn(read(), change, approve="edits", session=session).results[1].status == "ok"


@pytest.mark.parametrize("name", ["f", "new"])
def test_a_file_that_changed_while_the_prompt_waited_is_kept(project, name):
    def approver(request):
        project.write(name, "mine\n")
        return ONCE

    project.write("f", "a\n")
    result = project.turn(call("write_file", path=name, content="b\n"), approver=approver).results[0]
    assert (result.status, project.read(name)) == ("error", b"mine\n")


def test_a_folder_that_became_a_link_while_the_prompt_waited_is_not_followed(project, tmp_path):
    def approver(request):
        (project.root / "d").symlink_to(tmp_path)
        return ONCE

    result = project.turn(call("write_file", path="d/n", content="b"), approver=approver).results[0]
    assert (result.status, (tmp_path / "n").exists()) == ("error", False)


def test_an_edit_tells_nothing_of_a_file_that_may_not_be_read(project):
    project.write(".env", "TOKEN=tulip-9\n")
    guesses = [edit("TOKEN=t", "x", ".env"), edit("TOKEN=z", "x", ".env")]
    hit, miss = project.turn(*guesses, approve="edits").results
    assert (hit.status, hit.output) == ("rejected", miss.output)
    allowed = project.turn(guesses[1], approver=lambda request: ONCE).results[0]
    assert allowed.status == "error"
    assert "tulip" not in allowed.output


def test_the_prompt_shows_a_diff_that_applies(project, tmp_path):
    before = "".join(f"line {n}\n" for n in range(40)) + "end"
    after = before.replace("line 2\n", "two\n").replace("line 7\n", "").replace("line 30\n", "a\nb\n") + "!"
    project.write("f", before)
    asked = []
    ran = project.turn(call("write_file", path="f", content=after), approver=lambda each: asked.append(each) or ONCE)
    assert (asked[0].edit.before, asked[0].edit.after, asked[0].diff) == (before, after, ran.results[0].diff)
    (tmp_path / "f").write_text(before)
    subprocess.run(["git", "apply"], input=asked[0].diff, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_text() == after


def test_an_edit_goes_by_the_unsaved_buffer(project):
    class Buffers(dict):
        async def open(self, path):
            return io.BytesIO(self[path])

        async def write(self, path, data):
            self[path] = data

    buffers = Buffers({project.write("f", "p\n"): b"p\nmine\n"})
    with closing(Desk(project, host=Host(workspace=buffers), approve="edits")) as desk:
        desk.turn(read(), edit("p", "q"))
    assert list(buffers.values()) == [b"q\nmine\n"]


def test_a_file_past_the_limit_is_refused(project):
    os.truncate(project.write("f", "a"), limits.FILE_BYTES + 1)
    project.write("many", "a" * 100_000)
    growing = edit("a", "b" * 1000, "many", replace_all=True)
    for result in project.turn(read(), edit("a", "b"), growing, approve="edits", checkpoints=False).results:
        assert "limit of 50,000,000 bytes" in result.output


def test_a_rewrite_does_not_turn_utf_16_into_utf_8(project):
    project.write("a.ps1", "old".encode("utf-16"))
    ran = project.turn(call("write_file", path="a.ps1", content="new"), approve="edits")
    assert ("UTF-16" in ran.results[0].output, project.read("a.ps1").decode("utf-16")) == (True, "old")
