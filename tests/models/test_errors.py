"""Each error gets its kind, and what a server refuses is not sent again."""

import socket
import time
from email.utils import formatdate

import pytest

from handrail.core.messages import Prompt, Reply, Result, Sampling, ToolCall
from tests.support.model import Raw, failure, sse
from tests.support.wires import ask, reply_on, request_of

GEMINI_DAILY = {"code": 429, "message": "Quota", "details": [{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}]}


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (failure(429, "Slow down", code="rate_limit_exceeded"), "rate_limit"),
        (failure(429, "You exceeded your current quota", type="insufficient_quota"), "no_money"),
        (failure(429, "No", code="project_spend_limit_exceeded"), "no_money"),
        (failure(429, "No", details={"error_code": "enforced_spend_limit_reached"}), "no_money"),
        (failure(400, "Your credit balance is too low to access the API."), "no_money"),
        (failure(400, "You have reached your specified API usage limits."), "no_money"),
        (failure(402, "Pay"), "no_money"),
        (failure(402, "Pay", {"Retry-After": "1"}), "rate_limit"),
        (Raw(b'[{"error": {"code": 400, "message": "API key not valid."}}]', 400), "bad_key"),
        (Raw({"error": GEMINI_DAILY}, 429), "no_money"),
        (failure(429, "Request too large on tokens per min (TPM): Limit 30000"), "context_overflow"),
        (Raw({"error": "the input length exceeds the context length"}, 400), "context_overflow"),
        (Raw({"detail": "Unauthorized"}, 401), "bad_key"),
        (failure(404, "No such model"), "not_found"),
        (failure(422, "Odd"), "bad_request"),
        (failure(529, "Overloaded"), "overloaded"),
        (Raw(b"<html>Bad gateway</html>", 502), "server"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), "bad_request"),
        (Raw([sse({"error": {"code": 429, "message": "Upstream"}})]), "rate_limit"),
        (Raw([b"data: {broken\n\n"]), "bad_reply"),
    ],
)
def test_the_kind_of_an_error(project, response, kind):
    assert ask(project, response).error.kind == kind
    assert len(project.model.requests) == 1


@pytest.mark.parametrize(
    ("api", "event", "kind"),
    [
        ("anthropic", sse({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}), "overloaded"),
        ("responses", sse({"type": "error", "code": "server_error", "message": "Oops"}), "server"),
        (
            "responses",
            sse({"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}}),
            "rate_limit",
        ),
        ("ollama", b'{"error": "the runner stopped"}\n', "server"),
    ],
)
def test_an_error_inside_a_stream(project, api, event, kind):
    assert ask(project, Raw([reply_on(api, "Hi").body[0], event]), api=api).error.kind == kind


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "2.5"}, 2.5),
        ({"retry-after-ms": "250", "Retry-After": "9"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "-4"}, 0),
        ({"Retry-After": "nan"}, None),
        ({"Retry-After": "soon"}, None),
    ],
)
def test_retry_after(project, headers, seconds):
    assert ask(project, failure(429, "Wait", headers)).error.retry_after == seconds


def test_retry_after_as_a_date(project):
    headers = {"Retry-After": formatdate(time.time() + 1000, usegmt=True)}
    assert 800 < ask(project, failure(429, "Wait", headers)).error.retry_after <= 1000


def test_an_error_names_the_key_variable_and_never_the_key(project, monkeypatch):
    monkeypatch.setenv("HANDRAIL_API_KEY", "sk-0123456789")
    message = str(ask(project, failure(401, "x" * 590 + " sk-0123456789 is wrong")).error)
    assert "HANDRAIL_API_KEY" in message
    assert "sk-0" not in message


def test_a_server_that_is_down_is_named_without_its_password(project):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}/v1"
        error = ask(project, base_url=f"http://me:hunter2@{address}").error
    assert (error.kind, address in str(error), "hunter2" in str(error)) == ("connection", True, False)


def test_a_refused_temperature_is_dropped_for_good_and_said_once(project):
    refusal = failure(400, "Unsupported value: 'temperature' does not support 0.3 with this model.")
    heard = ask(project, refusal, request=request_of(sampling=Sampling(0.3, 0.9)), times=2)
    assert [(body.get("temperature"), body["top_p"]) for body in project.model.requests] == [(0.3, 0.9)] + [
        (None, 0.9)
    ] * 2
    assert (heard.info.temperature, len(heard.notices)) == (None, 1)


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        ("max_tokens is too large: 16384. This model supports at most 4096 completion tokens.", 4096),
        ("max_tokens: 16384 > 8192, which is the maximum allowed for claude-3-5-haiku-20241022", 8192),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 2,048]", 2048),
        ("max_tokens is too large", 8192),
    ],
)
def test_a_refused_output_limit_teaches_the_real_one(project, message, limit):
    heard = ask(project, failure(400, message), request=request_of(sampling=Sampling(max_tokens=16_384)), times=2)
    assert [body["max_tokens"] for body in project.model.requests] == [16_384, limit, limit]
    assert heard.info.max_output == limit


def test_an_output_limit_that_overflows_the_window_is_lowered(project):
    message = "This model's maximum context length is 8192 tokens. You requested 16484 (16384 in the completion)."
    heard = ask(project, failure(400, message), request=request_of(sampling=Sampling(max_tokens=16_384)))
    assert (heard.reply.text, heard.info.window) == ("Done.", 8192)
    assert 7000 < project.model.requests[1]["max_tokens"] < 8192


def test_the_output_limit_takes_the_name_that_the_server_asks_for(project):
    refusal = failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    ask(project, refusal, request=request_of(sampling=Sampling(max_tokens=9000)))
    assert {k: v for k, v in project.model.requests[1].items() if k.startswith("max")} == {
        "max_completion_tokens": 9000
    }


def test_a_template_that_needs_alternating_roles_gets_them(project):
    history = [Prompt("a"), Prompt("b"), Reply(calls=[ToolCall(id="call_1", name="f", arguments="{}")])]
    history += [Result("call_1", "f", "r"), Prompt("c")]
    ask(project, failure(500, "Conversation roles must alternate"), request=request_of(*history))
    messages = project.model.requests[1]["messages"]
    assert [m["role"] for m in messages] == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert messages[1]["content"] == "a\n\nb"


def test_thinking_that_is_bound_to_another_history_is_dropped(project):
    thought = ask(project, reply_on("anthropic", "Hi.", thinking="Hm."), api="anthropic").reply
    refusal = failure(400, "messages.1.content.0: this thinking block is bound to a different conversation")
    answers = [reply_on("anthropic", "Done.") for _ in range(2)]
    ask(project, refusal, *answers, api="anthropic", request=request_of(Prompt("a"), thought, Prompt("b")), times=2)
    assert ["SEALED" in str(body) for body in project.model.requests[1:]] == [True, False, False]


def test_an_older_claude_thinks_with_a_budget(project):
    refusal = failure(400, "adaptive thinking is not supported on this model")
    request = request_of(sampling=Sampling(reasoning_effort="low"))
    ask(project, refusal, reply_on("anthropic", "Hi."), api="anthropic", request=request)
    assert [body["thinking"]["type"] for body in project.model.requests] == ["adaptive", "enabled"]


@pytest.mark.parametrize("thinking", ["Hm.", ""])
def test_an_older_claudes_thinking_stays_on_through_the_calls_that_it_opened(project, thinking):
    first = reply_on("anthropic", calls=[("a", "list_files", {})], thinking=thinking)
    second = reply_on("anthropic", calls=[("b", "search", {"pattern": "x"})])
    refusal = failure(400, "adaptive thinking is not supported on this model")
    project.turn(refusal, first, second, reply_on("anthropic", "Done."), api="anthropic", reasoning_effort="low")
    assert ["thinking" in body for body in project.model.requests[2:]] == [bool(thinking)] * 2


def test_a_refusal_that_nothing_mends_ends_soon_and_teaches_nothing(project):
    project.model.default = failure(400, "Bad temperature, top_p, stop, max_tokens, stream_options and schema")
    heard = ask(project, request=request_of(sampling=Sampling(1, 1, 16_384, ["x"]), strict=True))
    assert (heard.error.kind, heard.info.temperature, heard.info.max_output) == ("bad_request", 1.0, None)
    assert len(project.model.requests) <= 7


def test_a_key_in_the_address_is_hidden_when_the_server_quotes_it(project):
    path = "/v1/chat/completions?key=query-secret"
    project.model.routes = {path: failure(404, f"Cannot POST {path}")}
    error = ask(project, base_url=f"{project.model.url}?key=query-secret").error
    assert "Cannot POST /v1/chat/completions?[redacted]." in str(error)


def test_a_gateway_to_gemini_gets_a_stand_in_for_a_missing_signature(project):
    earlier = Reply(calls=[ToolCall(id="c1", name="read_file", arguments="{}")])
    request = request_of(Prompt("Hi."), earlier, Result("c1", "read_file", "text"))
    refusal = failure(400, "Function call is missing a thought_signature in functionCall parts.")
    assert ask(project, refusal, "Fine.", request=request).reply.text == "Fine."
    assert "skip_thought_signature_validator" in str(project.model.requests[1])
