"""Seeded property tests of the parsers: streams, errors, actions, sloppy JSON and calls in text."""

import asyncio
import json
import random
from contextlib import suppress
from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core import limits
from handrail.core.messages import Delta, Reply, ToolCall
from handrail.errors import ModelError
from handrail.models.http.failures import ServerError
from handrail.models.providers.discovery import first_guess
from handrail.models.providers.endpoint import Endpoint
from handrail.models.repair.actions import ActionReader
from handrail.models.repair.calls import repaired
from handrail.models.repair.sloppy import sloppy_object
from handrail.models.wires.outgoing import outgoing
from handrail.models.wires.reading import read_reply
from tests.support.model import chat_chunks
from tests.support.wires import APIS, READ, reply_on, request_of

TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from("\"'\\\n\r{}@0 \u2028😀"), max_size=30)
ARGUMENTS = st.dictionaries(st.sampled_from(["path", "old", "new"]), TEXT | st.integers() | st.booleans(), min_size=1)
ODD = [None, True, -1, 1e999, 10**400, "", "x", [], [None], [{}], {}, {"type": 1}]


def stream_of(api, *parts):
    reply = reply_on(api, *parts)
    return list(chat_chunks(reply, 0) if api == "chat" else reply.body)


def read(api, pieces):
    async def chunks():
        for piece in pieces:
            yield piece

    wire = import_module(f"handrail.models.wires.{api}").WIRE
    return asyncio.run(read_reply(chunks(), wire, lambda _: None, 600)).reply("m", f"{api}::m")


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=40)
@given(text=TEXT, thinking=TEXT, arguments=ARGUMENTS, size=st.integers(1, 200))
def test_any_reply_survives_any_split(api, text, thinking, arguments, size):
    data = b"".join(stream_of(api, text, [("c", "f", arguments)], thinking))
    reply = read(api, [data[at : at + size] for at in range(0, len(data), size)])
    assert (reply.text, reply.reasoning, json.loads(reply.calls[0].arguments)) == (text, thinking, arguments)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_ends_early_never_gives_part_of_a_call(api):
    data = b"".join(stream_of(api, "", [("c", "f", {"path": "a"})]))
    for end in range(len(data)):
        with suppress(ModelError):
            assert [call.arguments for call in read(api, [data[:end]]).calls] == ['{"path": "a"}']


def mutated(value, chance):
    if chance.random() < 0.03:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {name: mutated(item, chance) for name, item in value.items() if chance.random() > 0.02}
    return [mutated(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("api", APIS)
def test_a_misshapen_stream_gives_a_model_error_or_a_reply_that_can_be_sent_back(api):
    chance, replies = random.Random(api), 0
    events = [
        e.removeprefix(b"data: ") for e in stream_of(api, "Hi.", [("c", "f", {"a": 1})], "Hm.") if b"DONE" not in e
    ]
    target = first_guess(Endpoint("m", "m", "http://127.0.0.1/v1", api), None)
    frame = "{}\n" if api == "ollama" else "data: {}\n\n"
    for _ in range(600):
        with suppress(ModelError):
            reply = read(api, [frame.format(json.dumps(mutated(json.loads(e), chance))).encode() for e in events])
            assert json.loads(outgoing(request_of(reply), target).body)
            replies += 1
    assert 0 < replies < 600


@given(st.binary(max_size=60) | st.sampled_from([json.dumps({"error": odd}).encode() for odd in ODD]), TEXT)
def test_any_error_has_a_kind(body, retry_after):
    error = ServerError.of_response(body, 429, {"retry-after": retry_after})
    assert error.kind == "rate_limit"
    assert error.retry_after is None or error.retry_after >= 0


@given(TEXT, st.booleans(), st.integers(1, 9))
def test_an_answer_streams_as_it_was_meant(answer, ascii_only, size):
    action, reader = json.dumps({"answer": answer}, ensure_ascii=ascii_only), ActionReader()
    shown = [reader.convert(Delta("text", action[at : at + size])).text for at in range(0, len(action), size)]
    assert "".join(shown) == reader.finish(Reply(action)).text == answer


@settings(max_examples=300)
@given(ARGUMENTS)
def test_repair_keeps_every_value_to_the_character(arguments):
    assert sloppy_object(json.dumps(arguments)[:-1] + ",}") == arguments


@given(ARGUMENTS)
def test_repair_never_completes_a_value_that_was_cut(arguments):
    text = json.dumps(arguments)
    for end in range(len(text)):
        assert (sloppy_object(text[:end]) or {}).items() <= arguments.items()


PIECES = [
    "<tool_call>",
    "</tool_call>",
    "```",
    "\n",
    "{",
    "}",
    "[",
    "]",
    '"',
    "'",
    ":",
    ",",
    "\\",
    '"name"',
    '"read_file"',
]
PIECES += ['"arguments"', "<function=read_file>", "</function>", "<parameter=path>", "</parameter>", "x", "1", "null"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_repair_takes_any_text(text):
    reply = repaired(Reply(text), [READ])
    assert text.startswith(reply.text)
    assert {call.name for call in reply.calls} <= {"read_file"}
    arguments = repaired(Reply(calls=[ToolCall(id="", name="read_file", arguments=text)]), [READ]).calls[0].arguments
    assert arguments == text or isinstance(json.loads(arguments), dict)


@pytest.mark.parametrize("piece", ["{", "{\n", '{"', "'", " ", "\\", "<tool_call>", '{"a":', "<function=", "```\n"])
def test_repair_gets_through_the_longest_nonsense(piece):
    text = "{" + piece * (limits.ARGUMENT_CHARS // len(piece) // 8) + "x}"
    assert repaired(Reply(text), [READ]).calls == []
    call = ToolCall(id="", name="read_file", arguments=text)
    assert repaired(Reply(calls=[call]), [READ]).calls == [call]
