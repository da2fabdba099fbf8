"""Real providers' recorded replies give what their official SDKs read from them."""

import json

import pytest

from handrail.models.http.framing import Frames
from tests.support.model import Raw
from tests.support.outside import SHARED, shared
from tests.support.wires import ask, request_of

INDEX = SHARED / "data/streams/expected.json"
EXPECTED = json.loads(INDEX.read_text()) if INDEX.exists() else {"absent": None}
ERRORS = {
    "anthropic-anthropic-context-overflow.json": ("context_overflow", 200_000, None),
    "chat-deepseek-context-overflow.json": ("context_overflow", 1_048_565, None),
    "chat-llamacpp-context-overflow.json": ("context_overflow", 512, None),
    "chat-ollamacloud-context-overflow.json": ("context_overflow", None, None),
    "chat-openrouter-context-overflow.json": ("context_overflow", 200_000, None),
    "responses-openai-context-overflow.json": ("context_overflow", None, None),
    "chat-groq-midstream-error.sse": ("bad_reply", None, None),
    "chat-llamacpp-tools-need-jinja.json": ("bad_request", None, None),
    "chat-openrouter-midstream-error.sse": ("bad_request", None, None),
    "chat-openrouter-rate-limit.json": ("rate_limit", None, None),
    "gemininative-gemini-rate-limit.json": ("rate_limit", None, 48),
    "responses-openai-orphan-reasoning.json": ("bad_request", None, None),
}


def recording(name):
    return (shared("data/streams") / name).read_bytes()


def play(project, name, pieces, **options):
    api = name.partition("-")[0].replace("gemininative", "chat")
    return ask(project, Raw(pieces, EXPECTED[name]["status"]), api=api, **options)


@pytest.mark.parametrize("size", [10**9, 61])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_recording_gives_what_the_sdk_reads(project, name, size):
    data, expected = recording(name), EXPECTED[name]
    heard = play(project, name, [data[at : at + size] for at in range(0, len(data), size)])
    if expected["error"]:
        assert (heard.error.kind, heard.error.window, heard.error.retry_after) == ERRORS[name]
        return
    assert heard.reply.text == heard.streamed() == expected["text"]
    assert heard.reply.reasoning == heard.streamed("reasoning") == expected["reasoning"]
    calls = [(c.id, c.name, None if c.cut else json.loads(c.arguments)) for c in heard.reply.calls]
    assert calls == [(c["id"], c["name"], c["arguments"]) for c in expected["tool_calls"]]
    assert (heard.reply.finish == "length") == (
        expected["stop_reason"] in ("length", "max_tokens", "max_output_tokens")
    )
    usage = expected["usage"]
    # Gemini bills its reasoning, which is only in the total.
    output = usage["raw"]["total_tokens"] - usage["input"] if "gemini" in name else usage["output"]
    counted = heard.usage.input_tokens, heard.usage.cached_tokens, heard.usage.output_tokens
    assert counted == (usage["input"], usage["cache_read"] or 0, output)
    assert heard.usage.cost_usd == usage["raw"].get("cost")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_split_at_every_byte_gives_the_same_events(name, newline):
    def events(pieces):
        frames = Frames()
        return [event for piece in pieces for event in frames.feed(piece)] + frames.end()

    data = recording(name)
    split = data.replace(b"\n", newline)
    assert events(split[at : at + 1] for at in range(len(split))) == events([data]) != []


def test_usage_that_comes_with_an_error_is_reported(project):
    name = "chat-openrouter-midstream-error.sse"
    heard = play(project, name, recording(name))
    assert (heard.usage.input_tokens, heard.usage.output_tokens) == (43, 10)


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("anthropic-anthropic-thinking-tool.sse", "signature"),
        ("anthropic-anthropic-redacted-thinking.sse", "data"),
        ("responses-openai-reasoning-phase-tool.sse", "encrypted_content"),
        ("chat-openrouter-reasoning-details-tool.sse", "signature"),
        ("chat-gemini-nonstream-empty-id.json", "thought_signature"),
    ],
)
def test_recorded_signatures_go_back_unchanged(project, name, field):
    data = recording(name)
    sealed = data.decode().replace(" ", "").rpartition(f'"{field}":"')[2].partition('"')[0]
    if field == "encrypted_content":  # each event has its own; the finished item's counts
        done = next(line for line in data.splitlines() if b'"response.output_item.done"' in line)
        sealed = json.loads(done.removeprefix(b"data: "))["item"][field]
    play(project, name, data, request=request_of(play(project, name, data).reply))
    assert len(sealed) > 100
    assert f'"{field}": "{sealed}"' in json.dumps(project.model.requests[-1])
