import json
import os
import re

import pytest

from tests.support.model import call

SECRET = "tulip-0123456789"


def report() -> str:
    """A long report."""
    return "".join(f"row {n} {SECRET}\n" for n in range(3000))


@pytest.mark.parametrize("first", [call("report"), call("shell", command="sh make")])
def test_what_the_cap_cuts_is_paged_unasked_and_redacted(project, monkeypatch, first):
    def page(body):
        return call(
            "read_file", path=re.search(r"the rest in (.*)\]", project.model.results()[0])[1], offset=1501, limit=1
        )

    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    options = {"tools": [report], "auto_approve_tools": ["report", "shell"], "max_tool_output_length": 1000}
    project.write("make", 'seq -f "row %g $SERVICE_TOKEN" 0 2999')
    cut, paged = project.turn(first, page, **options).results
    length = len(report().replace(SECRET, "[redacted]"))
    assert len(cut.output) == 1000
    assert f"[output truncated at 1000 chars; original was {length} chars]" in cut.output
    assert (cut.output[:6], cut.output[-20:]) == ("row 0 ", "row 2999 [redacted]\n")
    assert paged.output.startswith("row 1500 [redacted]\n")
    assert not any("tulip" in path.read_text() for path in project.home.glob("scratch/*/out/*"))


@pytest.mark.parametrize("cap", [1, 60, 100, 400])
def test_every_cap_holds_for_every_tool(project, cap):
    project.write("f", "needle\n" * 500)
    calls = [call("read_file", path="f"), call("search", pattern="needle"), call("shell", command="cat f; exit 4")]
    results = project.turn(*calls, call("x" * 500), approve="all", max_tool_output_length=cap).results
    assert [len(result.output) <= cap for result in results] == [True] * 4
    if cap >= 100:
        assert all(f"[output truncated at {cap} chars; " in result.output for result in results)
        assert results[2].output.endswith("\n[exit code 4]")


def test_one_tool_can_have_its_own_cap(project):
    project.write("f", "needle\n" * 500)
    calls = [call("read_file", path="f"), call("search", pattern="needle")]
    read, search = project.turn(*calls, tool_output_lengths={"search": 300}).results
    assert (len(read.output), len(search.output)) == (3500, 300)


def test_old_sessions_lose_their_saved_output(project):
    flood = call("shell", command="seq 99999")
    project.turn(flood, approve="all")
    [old] = project.home.glob("scratch/*")
    os.utime(old, (0, 0))
    project.turn(flood, approve="all")
    assert [folder == old for folder in project.home.glob("scratch/*")] == [False]


def test_the_built_in_tools_are_small(project):
    project.turn()
    tools = project.model.requests[0]["tools"]
    names = [tool["function"]["name"] for tool in tools]
    assert names == ["read_file", "list_files", "search", "edit_file", "write_file", "shell"]
    assert len(json.dumps(tools)) < 2800


@pytest.mark.parametrize(("cap", "ending"), [(60, "3500 chars]"), (80, "3500 chars]"), (100, "with offset=4]")])
def test_a_page_under_a_small_cap_has_one_true_marker(project, cap, ending):
    project.write("f", "needle\n" * 500)
    page = project.turn(call("read_file", path="f"), max_tool_output_length=cap).results[0].output
    assert re.findall(r"\[output.*", page) == [f"[output truncated at {cap} chars; original was 3500 chars]"]
    assert page.startswith("nee")
    assert page.endswith(ending)
