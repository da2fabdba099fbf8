"""What is sent on each wire, checked against the official SDKs' own request types."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from importlib import import_module

import pytest
from pydantic import TypeAdapter

from handrail.core.messages import Image, Prompt, Reply, Result, Sampling, ToolCall
from tests.support.model import Raw
from tests.support.wires import APIS, ask, delta, reply_on, request_of

SDK_TYPES = {
    "chat": ("openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming"),
    "responses": ("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
    "anthropic": ("anthropic.types.message_create_params", "MessageCreateParamsStreaming"),
}
SAMPLING = {"temperature": 0.2, "top_p": 0.9, "max_tokens": 4000, "stop": ["END"], "reasoning_effort": "low"}
FOREIGN_ID = "functions.write_todos:0" * 4
ODD_HISTORY = [
    Prompt("Look.", [Image(media_type="image/png", data="AAAA")]),
    Prompt("A note \udc80.", note=True),
    Reply(reasoning="Hm.", calls=[ToolCall(id=FOREIGN_ID, name="read file!", arguments='{"path": "a', cut=True)]),
    Result(FOREIGN_ID, "read file!", "", failed=True),
    Prompt("Go on."),
    Reply(" "),
    Prompt("Again."),
]


@cache
def adapter(api):
    module, name = SDK_TYPES[api]
    return TypeAdapter(getattr(import_module(module), name))


def as_the_sdk_reads(api, body):
    """Validation drops unknown fields, so a body that comes back equal has none."""

    def walked(value):  # pydantic checks an Iterable only as it is consumed
        if isinstance(value, dict):
            return {name: walked(item) for name, item in value.items()}
        return [walked(item) for item in value] if isinstance(value, list | Iterator) else value

    return walked(adapter(api).validate_python(body))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("api", SDK_TYPES)
def test_requests_fit_the_official_types(project, api, strict):
    first = reply_on(api, "Looking.", [("c1", "read_file", {"path": "a"})], thinking="" if api == "chat" else "Hm.")
    own = ask(project, first, api=api).reply
    # Anthropic's SDK has only its newest version, which has neither.
    sampling = SAMPLING | ({"temperature": None, "top_p": None} if api == "anthropic" else {})
    history = [*ODD_HISTORY, own, Result(own.calls[0].id, "read_file", "text")]
    request = request_of(*history, sampling=Sampling(**sampling), strict=strict)
    assert ask(project, reply_on(api, "Done."), api=api, request=request).reply.text == "Done."
    for body in project.model.requests:
        assert as_the_sdk_reads(api, body) == body
    assert as_the_sdk_reads(api, body | {"unheard_of": 1}) != body | {"unheard_of": 1}


@pytest.mark.parametrize("api", SDK_TYPES)
def test_a_whole_turns_requests_fit_the_official_types(project, api):
    first = reply_on(api, calls=[("c1", "list_files", {})])
    assert project.turn(first, reply_on(api, "Done."), api=api, strict_decoding=True).reason == "completed"
    assert [as_the_sdk_reads(api, body) for body in project.model.requests] == project.model.requests


@pytest.mark.parametrize(
    ("api", "sent"),
    [
        ("chat", SAMPLING),
        (
            "responses",
            {
                "temperature": 0.2,
                "top_p": 0.9,
                "max_output_tokens": 4000,
                "reasoning": {"effort": "low", "summary": "auto"},
            },
        ),
        (
            "anthropic",
            {
                "temperature": 0.2,
                "top_p": 0.9,
                "max_tokens": 4000,
                "stop_sequences": ["END"],
                "output_config": {"effort": "low"},
            },
        ),
        ("ollama", {"temperature": 0.2, "top_p": 0.9, "num_predict": 4000, "stop": ["END"], "think": "low"}),
    ],
)
def test_sampling_is_sent_only_when_set(project, api, sent):
    project.turn(reply_on(api, "Done."), api=api)
    project.turn(reply_on(api, "Done."), api=api, **SAMPLING)
    unset, given = (body | body.get("options", {}) for body in project.model.requests)
    assert {name: given[name] for name in sent} == sent
    assert unset.keys() & sent.keys() == ({"max_tokens"} if api == "anthropic" else set())


def test_the_user_hears_that_responses_has_no_stop_sequences(project):
    heard = ask(
        project, reply_on("responses", "Hi."), api="responses", request=request_of(sampling=Sampling(stop=["x"]))
    )
    assert heard.notices == ["m does not take the setting stop, so it is left out."]


@pytest.mark.parametrize(
    ("api", "name", "fits"),
    [
        ("chat", "openai/gpt-4o", ".{1,40}"),
        ("responses", "openai/gpt-5", ".{1,64}"),
        ("anthropic", "anthropic/claude-sonnet-4-5", "[a-zA-Z0-9_-]+"),
        ("chat", "mistral/mistral-large-latest", "[a-zA-Z0-9]{9}"),
    ],
)
def test_a_foreign_history_is_made_fit(project, monkeypatch, api, name, fits):
    monkeypatch.setenv(f"{name.partition('/')[0].upper()}_BASE_URL", project.model.url)
    ask(project, reply_on(api, "Hi."), api=api, model=name, base_url=None, request=request_of(*ODD_HISTORY))
    body = json.dumps(project.model.requests[0])
    call_id, result_id = re.findall(r'"(?:id|call_id|tool_call_id|tool_use_id)": "(.*?)"', body)
    assert call_id == result_id
    assert re.fullmatch(fits, call_id)
    assert not re.search(r'Hm\.|read file!|udc80|\\"path', body)


@pytest.mark.parametrize(
    ("name", "needed"),
    [("deepseek/deepseek-v4-pro", '"reasoning_content": ""'), ("gemini/gemini-3.5-flash", "skip_thought_signature")],
)
def test_calls_without_their_reasoning_get_what_the_provider_demands(project, monkeypatch, name, needed):
    monkeypatch.setenv(f"{name.partition('/')[0].upper()}_BASE_URL", project.model.url)
    ask(project, model=name, base_url=None, request=request_of(*ODD_HISTORY))
    assert needed in json.dumps(project.model.requests[0])


def resumed(project, first, before, after):
    """Runs a turn, then another in a new agent, and gives that one's request."""
    project.model.play(first, reply_on(before["api"], "Done."), reply_on(after["api"], "Done again."))
    with closing(project.agent(**before)) as agent:
        assert agent.run("First.").reason == "completed"
    with closing(project.agent(session=agent.session_id, **after)) as agent:
        assert agent.run("Second.").reason == "completed"
    return project.model.requests[-1]


def test_a_signature_and_reasoning_go_back_after_a_restart(project):
    signed = {"google": {"thought_signature": "SEALED"}}
    call = {"id": "", "function": {"name": "list_files", "arguments": "{}"}}
    chunks = [
        delta(reasoning_content="Hm."),
        delta(tool_calls=[call]),
        delta("stop", tool_calls=[{"extra_content": signed}]),
    ]
    _, _, reply, result, *_ = resumed(project, Raw(chunks), {"api": "chat"}, {"api": "chat"})["messages"]
    assert (reply["reasoning_content"], reply["tool_calls"][0]["extra_content"]) == ("Hm.", signed)
    assert reply["tool_calls"][0]["id"] == result["tool_call_id"] != ""


@pytest.mark.parametrize("after", APIS)
@pytest.mark.parametrize("before", APIS)
def test_reasoning_goes_back_only_to_its_own_model(project, before, after):
    first = reply_on(before, "Looking.", [("c1", "list_files", {})], thinking="Pondering.")
    body = json.dumps(resumed(project, first, {"api": before}, {"api": after}))
    assert "Looking." in body
    assert ("Pondering." in body) == (before == after)
    assert ("SEALED" in body) == (before == after and after in ("responses", "anthropic"))


def test_responses_never_replays_reasoning_alone_and_says_what_its_defaults_would_get_wrong(project):
    thought = ask(project, reply_on("responses", thinking="Hm."), api="responses").reply
    ask(project, reply_on("responses", "Hi."), api="responses", request=request_of(Prompt("a"), thought, Prompt("b")))
    body = project.model.requests[1]
    assert "SEALED" not in str(body)
    assert (body["store"], body["tools"][0]["strict"]) == (False, False)


def test_prompt_caching_is_on(project, monkeypatch):
    monkeypatch.setenv("OPENROUTER_BASE_URL", project.model.url)
    ask(project, reply_on("anthropic", "Hi."), api="anthropic")
    ask(project, model="openrouter/anthropic/claude-sonnet-4.6", base_url=None)
    ask(project, *[reply_on("responses", "Hi.") for _ in range(2)], api="responses", times=2)
    anthropic, openrouter, first, second = project.model.requests
    assert anthropic["cache_control"] == openrouter["cache_control"] == {"type": "ephemeral"}
    assert first["prompt_cache_key"] == second["prompt_cache_key"]


def test_ollama_is_told_the_window_and_not_to_drop_messages(project):
    project.turn(reply_on("ollama", "Done."), api="ollama", context_window=12_000)
    body = project.model.requests[0]
    assert (body["options"]["num_ctx"], body["truncate"], body["shift"]) == (12_000, False, False)
