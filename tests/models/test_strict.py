"""Strict decoding, and the repair of calls that are nearly right."""

import json

import pytest

from handrail.core.messages import ToolSpec
from tests.support.model import Say, call, failure
from tests.support.wires import READ, ask, request_of

CALL = '{"name": "read_file", "arguments": {"path": "a"}}'
READ_A = [("read_file", {"path": "a"})]


def as_llamacpp(project, *, tools=True):
    props = {"default_generation_settings": {"n_ctx": 8192}, "chat_template_caps": {"supports_tools": tools}}
    project.model.routes = {"/props": props}


def test_strict_schemas_are_sent_only_when_asked_for(project):
    project.turn()
    project.turn(profile="constrained")
    loose, strict = ([tool["function"] for tool in body["tools"]] for body in project.model.requests)
    assert not any("strict" in tool for tool in loose)
    for tool in strict:
        schema = tool["parameters"]
        assert (tool["strict"], schema["additionalProperties"], schema["required"]) == (
            True,
            False,
            [*schema["properties"]],
        )


def test_null_stands_for_an_argument_left_out(project):
    heard = ask(project, call("read_file", path="a", limit=None), request=request_of(strict=True))
    assert project.model.requests[0]["tools"][0]["function"]["parameters"]["properties"]["limit"] == {
        "type": ["integer", "null"]
    }
    assert heard.calls == READ_A


@pytest.mark.parametrize("schema", [{"$ref": "#/$defs/x"}, {"type": "object"}, {"oneOf": []}, {}, True])
def test_a_schema_that_cannot_be_strict_goes_as_it_is(project, schema):
    tool = ToolSpec("f", "", {"type": "object", "properties": {"x": schema}})
    ask(project, request=request_of(strict=True, tools=[tool]))
    assert project.model.requests[0]["tools"][0]["function"] == {
        "name": "f",
        "description": "",
        "parameters": tool.parameters,
    }


@pytest.mark.parametrize("refusal", [failure(400, "Bad request"), failure(422, "No"), failure(500, "Bad grammar")])
def test_strict_schemas_are_dropped_once_refused(project, refusal):
    assert ask(project, refusal, request=request_of(strict=True), times=2).reply.text == "Done."
    assert ["strict" in body["tools"][0]["function"] for body in project.model.requests] == [True, False, False]


def test_llamacpp_is_held_to_one_action_and_the_answer_streams(project):
    as_llamacpp(project)
    project.write("a", "marrow")
    ran = project.turn(Say(CALL), Say(iter(json.dumps({"answer": 'It says "marrow".\n😀'}))))
    assert project.model.requests[0]["response_format"]["type"] == "json_schema"
    assert "marrow" in project.model.results()[0]
    assert [message.text for message in ran.of("assistant_message")] == ["", 'It says "marrow".\n😀']
    assert "".join(event.text for event in ran.of("text_delta")) == 'It says "marrow".\n😀'


def test_an_action_that_was_cut_never_runs(project):
    as_llamacpp(project)
    cut = Say('{"name": "write_file", "arguments": {"path": "n.txt", "content": "hal', finish="length")
    assert "output limit" in project.turn(cut, approve="all").results[0].output
    assert not (project.root / "n.txt").exists()


@pytest.mark.parametrize("text", ["Plain words.", '{"other": 1}', "{"])
def test_a_server_that_ignores_the_schema_is_still_understood(project, text):
    as_llamacpp(project)
    assert ask(project, text, request=request_of(strict=True)).reply.text == text
    assert ask(project, call("read_file", path="a"), request=request_of(strict=True)).calls == READ_A


def test_a_template_without_tools_gets_them_in_the_prompt(project):
    as_llamacpp(project, tools=False)
    project.write("a", "marrow")
    assert project.turn(CALL, '{"answer": "Done."}', profile="default").reason == "completed"
    body = project.model.requests[1]
    assert [message["role"] for message in body["messages"]] == ["system", "user", "assistant", "user"]
    assert ("tools" in body, "read_file" in body["messages"][0]["content"]) == (False, True)
    assert "marrow" in body["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("read_file", "{'path': 'a'}", {"path": "a"}),
        ("read_file", '{path: "a", limit: 3,}', {"path": "a", "limit": 3}),
        ("read_file", '```json\n{"path": "a"}\n```', {"path": "a"}),
        ("read_file", '{"path": "a"', {"path": "a"}),
        ("read_file", '{"path": "a"}}', {"path": "a"}),
        ("read_file", '{"path": "a" "limit": 2}', {"path": "a", "limit": 2}),
        ("read_file", '{"path": "a", "limit": None}', {"path": "a"}),
        ("read_file", json.dumps('{"path": "a"}'), {"path": "a"}),
        ("read_file", '{"path": " x\n\\d \\" it\\\'s\n"}', {"path": " x\n\\d \" it's\n"}),
        ("read_file", '{"path": "12", "limit": "12"}', {"path": "12", "limit": 12}),
        *(
            (name, '{"path": "a"}', {"path": "a"})
            for name in ("readFile", "Read-File", "functions.read_file", "raed_files")
        ),
    ],
)
def test_a_sloppy_call_is_repaired(project, name, arguments, expected):
    assert ask(project, Say(calls=[(name, arguments)]), repair_calls=True).calls == [("read_file", expected)]
    untouched = ask(project, Say(calls=[(name, arguments)])).reply.calls[0]
    assert (untouched.name, untouched.arguments) == (name, arguments)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("read_file", '{"path": "hal'),
        ("read_file", '{"path": "f() {}'),
        ("read_file", '{"path": "a", "limit": 1'),
        ("read_file", '{"path": "a", "limit"'),
        ("read_file", '{"path": "a", "limit":}'),
        ("read_file", '{"path": "a",'),
        ("read_file", '{"path": "print("hi")"}'),
        ("read_file", '{"path": "a"}{"path": "b"}'),
        ("read_file", "[" * 5000),
        ("load_file", '{"path": "a"}'),
        ("remove_file", '{"path": "a"}'),
    ],
    ids=lambda value: value[:30],
)
def test_repair_never_guesses(project, name, arguments):
    kept = ask(project, Say(calls=[(name, arguments)]), repair_calls=True).reply.calls[0]
    assert (kept.name, kept.arguments) == (name, arguments)


def test_a_name_that_is_near_two_tools_stays(project):
    request = request_of(tools=[READ, ToolSpec("read_filex", "", {"type": "object"})])
    assert ask(project, call("read_files"), request=request, repair_calls=True).calls == [("read_files", {})]


@pytest.mark.parametrize(
    ("lead", "written", "count"),
    [
        ("", CALL, 1),
        ("Reading it.", f"\n{CALL}\n", 1),
        ("Reading it.", f" <tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}", 2),
        ("", f"```json\n{CALL}\n```", 1),
        ("I'll read example.py first:", f"\n\n```json\n{CALL}\n```", 1),
        ("", f"[TOOL_CALLS][{CALL}, {CALL}]", 2),
        ("", '<|python_tag|>{"name": "read_file", "parameters": {"path": "a"}}', 1),
        ("", "<tool_call>\n<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>", 1),
    ],
)
def test_a_call_written_as_text_at_the_end_is_a_call(project, lead, written, count):
    heard = ask(project, lead + written, repair_calls=True)
    assert (heard.reply.text, heard.calls) == (lead, READ_A * count)


@pytest.mark.parametrize(
    "reply",
    [
        f"For example:\n{CALL}",
        f"A call looks like this:\n<tool_call>{CALL}</tool_call>",
        f"The call in the log:\n```json\n{CALL}\n```",
        f"Write `<tool_call>{CALL}</tool_call>`",
        f"> <tool_call>{CALL}</tool_call>",
        f"Here:\n```xml\n<tool_call>{CALL}</tool_call>\n```",
        f"{CALL}\nThat is how it is done.",
        '{"name": "my-package", "arguments": {}}',
        '{"name": "read_file", "description": "Reads.", "parameters": {}}',
        '<tool_call>{"name": "read_file", "arguments": {"path": "hal',
        Say(CALL, finish="length"),
    ],
)
def test_a_quoted_or_cut_call_is_text(project, reply):
    heard = ask(project, reply, repair_calls=True)
    assert (heard.reply.text, heard.calls) == (getattr(reply, "text", reply), [])


def test_a_repaired_call_passes_the_same_approval(project):
    written = "<tool_call>{'name': 'writeFile', 'arguments': {'path': 'n.txt', 'content': 'x'}}</tool_call>"
    assert [result.status == "ok" for result in project.turn(written, profile="constrained").results] == [False]
    assert not (project.root / "n.txt").exists()
    project.turn(written, profile="constrained", approve="edits")
    assert project.read("n.txt") == b"x"


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize("schema", [{"properties": [1]}, {"properties": {"x": {"type": [{}]}}}, {"anyOf": 1}])
def test_a_broken_schema_leaves_the_call_as_it_is(project, schema, repair):
    request = request_of(strict=True, tools=[ToolSpec("f", "", {"type": "object", **schema})])
    assert ask(project, call("f", x="1", y=None), request=request, repair_calls=repair).calls == [
        ("f", {"x": "1", "y": None})
    ]
