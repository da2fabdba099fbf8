"""Real servers' habits, seen through whole turns."""

import asyncio
import json
import time
from contextlib import aclosing, closing
from itertools import chain, repeat

import pytest

from handrail.core import limits
from handrail.models.providers.connect import primary_model
from tests.support.desk import Desk
from tests.support.model import Raw, Say, sse
from tests.support.wires import APIS, ask, context_of, delta, reply_on, request_of

DONE = b"data: [DONE]\n\n"
WRITE = {"path": "n.txt", "content": "half"}


def fragment(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


@pytest.mark.parametrize("api", APIS)
def test_a_round_on_each_wire_and_one_connection(project, api):
    project.write("a.txt", "marrow")
    first = reply_on(api, "Looking.", [("c1", "read_file", {"path": "a.txt"})], thinking="Hm.")
    ran = project.turn(first, reply_on(api, "Done.", usage=(200, 5)), api=api)
    assert ran.reason == "completed"
    assert [(m.text, m.reasoning) for m in ran.of("assistant_message")] == [("Looking.", "Hm."), ("Done.", "")]
    assert "marrow" in json.dumps(project.model.requests[1])
    assert (ran.ended.usage.input_tokens, ran.ended.usage.output_tokens, ran.ended.usage.estimated) == (300, 15, False)
    assert project.model.connections == 1


def test_a_whole_call_that_finishes_with_stop_runs(project):
    project.turn(Say(calls=[("write_file", WRITE)], finish="stop"), approve="all")
    assert project.read("n.txt") == b"half"


def test_an_empty_list_of_calls_is_an_answer(project):
    ran = project.turn(Raw([delta("stop", content="pong", tool_calls=[])]))
    assert (ran.reason, ran.of("assistant_message")[0].text) == ("completed", "pong")


@pytest.mark.parametrize(
    ("fragments", "calls"),
    [
        ([fragment("f", '{"a":', index=0, id="x"), fragment(None, "1}", index=0, id="")], [("x", "f", '{"a":1}')]),
        ([fragment("f", '{"a":', index=0, id="x"), fragment("f", "1}", index=0, id="x")], [("x", "f", '{"a":1}')]),
        ([fragment("f", '{"a":', index=0, id="x"), fragment("f", "1}", index=0, id="y")], [("x", "f", '{"a":1}')]),
        ([fragment("f", "", index=0, id="x")], [("x", "f", "{}")]),
        ([fragment("f", {"a": 1}, index=0, id=0)], [("0", "f", '{"a": 1}')]),
        ([fragment("f", '{"a":', id="x"), fragment(None, "1}")], [("x", "f", '{"a":1}')]),
        ([fragment("f", "{}", id="x"), fragment("f", "{}", id="y")], [("x", "f", "{}"), ("y", "f", "{}")]),
        ([fragment("f", "{}", id=""), fragment("f", "{}", id="")], [("", "f", "{}"), ("", "f", "{}")]),
        ([fragment("f", "", id=""), fragment("g", "", id="")], [("", "f", "{}"), ("", "g", "{}")]),
        (
            [fragment("f", "{}", index=0, id="x"), fragment("g", "{}", index=0, id="y")],
            [("x", "f", "{}"), ("y", "g", "{}")],
        ),
        (
            [fragment("f", "{", index=0, id="x"), fragment("g", "{}", index=1, id="y"), fragment(None, "}", index=0)],
            [("x", "f", "{}"), ("y", "g", "{}")],
        ),
    ],
)
def test_fragments_of_calls_are_put_together(project, fragments, calls):
    reply = ask(project, Raw([*fragments, DONE])).reply
    assert [(call.id, call.name, call.arguments) for call in reply.calls] == calls


def test_text_survives_line_separators_parts_and_split_surrogates(project):
    raw = 'data: {"choices":[{"delta":{"content":"a\u2028b\x85"}}]}\r\n\r\n'.encode()
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "!"}]
    pieces = [raw, b": busy\n\n", delta(content="\ud83d"), delta(content="\ude00"), delta("stop", content=parts)]
    reply = ask(project, Raw(pieces)).reply
    assert (reply.text, reply.reasoning) == ("a\u2028b\x85😀!", "Hm.")


@pytest.mark.parametrize("drop", [True, False])
def test_a_connection_that_closes_inside_a_call_writes_nothing(project, drop):
    project.model.default = Raw([fragment("write_file", '{"path":"n.txt","content":"hal', index=0, id="x")], drop=drop)
    ran = project.turn(approve="all", repair_calls=True, max_retries=2)
    assert (ran.reason, len(project.model.requests), ran.results) == ("error", 3, [])
    assert not (project.root / "n.txt").exists()


@pytest.mark.parametrize("api", ["responses", "anthropic", "ollama"])
def test_a_stream_without_its_end_fails_on_every_wire(project, api):
    whole = reply_on(api, calls=[("c", "write_file", WRITE)]).body
    assert ask(project, Raw(whole[: -2 if api == "anthropic" else -1]), api=api).error.kind == "connection"


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_only_the_call_that_was_cut_is_held_back(project, finish):
    calls = [("write_file", WRITE), ("write_file", '{"path":"cut.txt","content":"hal"}')]
    ran = project.turn(Say(calls=calls, finish=finish), approve="all", repair_calls=True)
    assert [result.status == "ok" for result in ran.results] == [True, False]
    assert not (project.root / "cut.txt").exists()


def test_a_finished_reply_counts_though_the_connection_then_breaks(project):
    assert ask(project, Raw([delta("stop", content="pong")], drop=True)).reply.text == "pong"


def test_a_server_that_lingers_after_its_end_is_not_waited_for(project):
    def body():
        yield delta(content="pong") + DONE
        project.model.closing.wait()

    assert ask(project, Raw(body())).reply.text == "pong"


def test_a_silent_stream_times_out(project):
    error = ask(project, project.model.stall("a"), stream_timeout=0.2).error
    assert (error.kind, "stream_timeout" in str(error)) == ("timeout", True)


def test_endless_keep_alives_time_out(project):
    pings = (time.sleep(0.005) or b": ping\n\n" for _ in repeat(None))
    assert ask(project, Raw(pings), stream_timeout=0.2).error.kind == "timeout"


def test_a_web_page_in_place_of_a_reply_names_the_likely_cause(project):
    assert "base URL" in str(ask(project, Raw(b"<html>\n<p>Welcome</p>\n</html>")).error)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (lambda: chain([b"data: "], repeat(b"x" * 2**20)), limits.STREAM_EVENT_BYTES),
        (lambda: repeat(b"data: " + b"x" * 2**20 + b"\n"), limits.STREAM_EVENT_BYTES),
        (lambda: repeat(delta(content="x" * 2**20)), limits.REPLY_CHARS),
        (lambda: repeat(fragment("f", "x" * 2**20, index=0)), limits.REPLY_CHARS),
        (lambda: repeat(delta(reasoning_details=[{"data": "x" * 2**20}])), limits.REPLY_CHARS),
        (lambda: (fragment("f", "{}", index=index) for index in range(10**9)), limits.CALLS_PER_REPLY),
    ],
)
def test_an_endless_stream_is_refused_at_a_stated_limit(project, body, limit):
    error = ask(project, Raw(body())).error
    assert error.kind == "bad_reply"
    assert f"{limit:,}" in str(error)


def test_an_endless_error_is_cut(project):
    error = ask(project, Raw(repeat(b"x" * 2**16), 500)).error
    assert (error.kind, len(str(error)) < 1000) == ("server", True)


def test_as_many_calls_as_the_limit_pass(project):
    assert len(ask(project, Say(calls=[("f", {})] * limits.CALLS_PER_REPLY)).calls) == limits.CALLS_PER_REPLY


def counted(input, output, cached=0, **more):
    usage = {"prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": cached}}
    return Raw([delta("stop", content="Done."), sse({"choices": [], "usage": usage | more}), DONE])


def test_cost_is_by_the_users_price_unless_the_provider_reports_one(project):
    price = {"price_input": 2, "price_cached": 0.2, "price_output": 10}
    usage = project.turn(counted(10_000, 500, 8_000), **price).ended.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.cost_usd) == (10_000, 8_000, 0.0106)
    assert project.turn(counted(10_000, 500, 8_000, cost=0.5), **price).ended.usage.cost_usd == 0.5


def test_a_known_name_at_any_address_has_its_price_and_window(project):
    ran = project.turn(counted(10_000, 500, 8_000), model="gpt-4o")
    assert ran.ended.usage.cost_usd == pytest.approx((2_000 * 2.5 + 8_000 * 1.25 + 500 * 10) / 1e6)
    assert ran.of("request_ended")[0].context_window == 128_000


def test_anthropics_cache_counts_are_added_and_writes_cost_more(project):
    counts = {"input_tokens": 100, "cache_read_input_tokens": 8_000, "cache_creation_input_tokens": 2_000}
    rest = reply_on("anthropic", "Done.", usage=(0, 500)).body[1:]
    start = sse({"type": "message_start", "message": {"usage": counts}})
    usage = project.turn(Raw([start, *rest]), model="claude-sonnet-4-5", api="anthropic").ended.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (10_100, 8_000, 500)
    assert usage.cost_usd == pytest.approx((100 * 3 + 8_000 * 0.3 + 2_000 * 3.75 + 500 * 15) / 1e6)


@pytest.mark.parametrize("usage", [None, (0, 0)])
def test_without_usage_there_is_a_marked_estimate_and_budgets_hold(project, usage):
    replies = [Say(calls=[("write_file", {"path": f"{n}.txt", "content": "x"})], usage=usage) for n in range(30)]
    ran = project.turn(*replies, approve="all", budget_tokens=6_000)
    assert (ran.reason, ran.ended.usage.estimated) == ("budget", True)
    assert 3_000 < ran.ended.usage.tokens <= 6_000


def test_a_summary_counts_and_each_request_is_shown_apart(project):
    project.write("a.txt", "line of text\n" * 30)
    read = Say(calls=[("read_file", {"path": "a.txt"})], usage=(990, 10))
    project.model.side = Say("A file was read.", usage=(690, 10))

    with closing(Desk(project)) as desk:
        desk.turn(read, Say("Done.", usage=(1490, 10)))
        desk.run(desk.session.compact())
        stored = list(desk.sessions.events(desk.session.id))
    requests = [event for event in stored if event.type == "request_ended"]
    assert [request.usage.tokens for request in requests] == [1_000, 1_500, 700]
    assert requests[-1].total.tokens == 3_200
    (context,) = (event for event in stored if event.type == "compacted")
    assert 1_490 <= context.tokens_before < 1_550
    assert context.tokens_after < context.tokens_before


@pytest.mark.parametrize(
    ("said", "reasoning", "text"),
    [
        ("\n<think>a < b</think>\n\nYes.", "a < b", "Yes."),
        ("<think>Unfinished </th", "Unfinished </th", ""),
        ("Use <think>x</think>.", "", "Use <think>x</think>."),
        ("<th", "", "<th"),
    ],
)
def test_reasoning_between_opening_tags_is_shown_apart(project, said, reasoning, text):
    for pieces in ([said], list(said)):
        heard = ask(project, Say(pieces))
        assert (heard.reply.reasoning, heard.reply.text, heard.streamed()) == (reasoning, text, text)


@pytest.mark.parametrize("raised", [ValueError, asyncio.CancelledError])
def test_a_listener_or_a_cancellation_cuts_the_stream_and_the_model_goes_on(project, raised):
    def listen(piece):
        if raised is ValueError:
            raise ValueError
        asyncio.current_task().cancel()

    async def cut_then_ask():
        context = context_of(project, {"model": "m", "base_url": project.model.url})
        async with aclosing(await primary_model(context)) as model:
            with pytest.raises(raised):
                await asyncio.create_task(model.complete(request_of(), listen))
            return await model.complete(request_of(), lambda _: None)

    project.model.play(project.model.stall("a"), "Next.")
    assert asyncio.run(cut_then_ask()).text == "Next."
    assert project.model.connections == 2


def test_a_kept_connection_that_the_server_closes_is_replaced_once(project):
    def hang_up(body):
        raise ConnectionResetError

    assert ask(project, "One.", hang_up, "Two.", times=2).reply.text == "Two."
    assert ask(project, "One.", hang_up, hang_up, "Never.", times=2).error.kind == "connection"
