import os
import re

import pytest

from tests.support.model import call


def output(project, **arguments):
    return project.turn(call("read_file", **{"path": "f", **arguments})).results[0].output


@pytest.mark.parametrize(
    ("content", "arguments", "shown"),
    [
        (b"\xef\xbb\xbfa\r\nb\xff", {}, "a\nb\ufffd"),
        (b"a\nb\nc\nd\n", {"offset": 2, "limit": "2"}, "b\nc\n[4 lines in all; go on with offset=4]"),
        (b"a\nb\nc\n", {"offset": -1}, "c\n"),
        (b"a\nb\n", {"offset": 0, "limit": None, "encoding": "utf8"}, "a\nb\n"),
        (b"", {}, "[the file is empty]"),
        (b"\x89PNG\0\0", {}, "[f is a binary file of 6 bytes, so it is not shown]"),
        (b"a\n", {"offset": 5}, "Error: offset 5 is past the end: f has 1 lines."),
        (b"a\n", {"offset": "top"}, "Error: `offset` must be a JSON integer, not 'top'."),
        (b"", {"path": "g"}, "Error: g does not exist. Use list_files to find the right path."),
        (b"", {"path": "."}, "Error: . is a folder. Use list_files, or name a file."),
    ],
)
def test_what_a_read_shows(project, content, arguments, shown):
    project.write("f", content)
    assert output(project, **arguments) == shown


def test_a_pipe_is_refused_instead_of_waited_for(project):
    os.mkfifo(project.root / "f")
    assert "Not a regular file" in output(project)


def test_paging_loses_nothing_not_even_of_a_line_longer_than_the_cap(project):
    lines = [f"line {n}\n" for n in range(300)]
    lines[100] = "".join(f"{n}," for n in range(600)) + "\n"
    project.write("f", "".join(lines))
    pages = []

    def page(body):
        pages.extend(message["content"] for message in body["messages"][-1:] if message["role"] == "tool")
        if not pages:
            return call("read_file", path="f")
        way = dict(re.findall(r"(offset|column)=(\d+)", pages[-1]))
        return call("read_file", path="f", **way) if way else "Done."

    project.model.default = page
    assert project.turn(max_tool_output_length=700).reason == "completed"
    assert max(map(len, pages)) <= 700
    assert all(f"[output truncated at 700 chars; original was {len(''.join(lines))} chars]" in p for p in pages[:-1])
    bodies = [each.partition("\n[output" if "column=" in each else "[output")[0] for each in pages]
    assert "".join(bodies) == "".join(lines)


def test_known_secrets_are_hidden(project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "tulip-0123456789")
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    project.write("f", "postgres tulip-0123456789\n")
    assert output(project) == "postgres [redacted]\n"
