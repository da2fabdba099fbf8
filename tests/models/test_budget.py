import json
import random
from itertools import count

import pytest

from handrail import UsageError
from tests.support.model import Say, call


def words(number):
    choose = random.Random(number)
    return [f" {choose.choice(['red', 'green', 'blue', 'pink', 'grey'])}" for _ in range(number)]


def busy_work(model, **how):
    model.script = (Say(calls=[("shell", {"command": f"echo step {n}"})], **how) for n in count())


def limit_of(request):
    return request.get("max_tokens") or request.get("max_completion_tokens")


@pytest.mark.parametrize("budget", [3_000, 7_777, 20_000])
@pytest.mark.parametrize("usage", ["size", None])
def test_a_budget_is_never_passed_and_little_is_left(project, budget, usage):
    busy_work(project.model, usage=usage)
    ran = project.turn(approve="all", budget_tokens=budget)
    last = ran.of("request_ended")[-1].usage.tokens
    assert ran.reason == "budget"
    assert 0 <= budget - ran.ended.usage.tokens < 1.5 * last
    assert ran.ended.usage.estimated == (usage is None)
    assert f"of {budget:,} tokens" in ran.ended.message
    assert "--budget-tokens" in ran.ended.message


def test_a_request_that_cannot_be_paid_is_never_sent(project):
    assert (project.turn(budget_tokens=100).reason, project.model.requests) == ("budget", [])


def test_the_output_limit_is_what_remains(project):
    project.turn(Say(calls=[("list_files", {})], usage=(1_000, 500)), "Done.", budget_tokens=4_000)
    assert 1_300 < limit_of(project.model.requests[1]) <= 1_500


def test_a_large_budget_asks_for_no_more_than_a_model_can_give(project):
    project.turn(budget_tokens=10**9)
    project.turn(budget_tokens=10**9, max_tokens=300)
    assert [limit_of(request) for request in project.model.requests] == [16_384, 300]


def test_a_stream_that_ignores_the_limit_is_cut(project):
    ran = project.turn(Say(words(20_000)), budget_tokens=3_000)
    assert ran.reason == "budget"
    assert 2_500 < ran.ended.usage.tokens <= 3_000
    assert ran.of("assistant_message")[0].finish == "interrupted"


def test_a_reply_that_the_limit_cut_is_no_completed_turn(project):
    assert project.turn(Say("Half of an ans", finish="length"), budget_tokens=3_000).reason == "budget"


def test_a_server_that_bills_more_is_told_on(project):
    ran = project.turn(Say(calls=[("list_files", {})], usage=(5_000, 250)), budget_tokens=4_000)
    assert "over its budget by 1,250 tokens" in ran.ended.message


def test_brevity_is_asked_for_once_at_seventy_percent(project):
    busy_work(project.model, usage=(1_000, 0))
    project.turn(approve="all", budget_tokens=10_000)
    asked = [json.dumps(request).count("Be concise") for request in project.model.requests]
    assert asked[:7] == [0] * 7
    assert set(asked[7:]) == {1}


def test_the_budget_covers_the_session_and_can_be_raised(project):
    project.model.default = Say("Done.", usage=(1_000, 10))
    with project.agent(budget_tokens=2_500) as agent:
        assert [agent.run(f"Task {n}.").reason for n in range(3)] == ["completed", "completed", "budget"]
        agent.configure(budget_tokens=5_000)
        result = agent.run("Continue")
    assert (result.reason, result.usage.tokens) == ("completed", 3_030)


def test_a_dollar_budget_holds(project):
    busy_work(project.model)
    ran = project.turn(approve="all", model="gpt-4o", budget_usd=0.03)
    assert ran.reason == "budget"
    assert 0.024 < ran.ended.usage.cost_usd <= 0.03


@pytest.mark.parametrize("models", [{}, {"model": "gpt-4o", "fallback_model": ["mystery"]}])
def test_a_dollar_budget_without_a_price_is_an_error_at_the_start(project, models):
    with pytest.raises(UsageError, match="needs a price"):
        project.turn(budget_usd=5, **models)
    assert project.model.requests == []


def test_a_host_can_refuse_a_request(project):
    asked = []

    def may_spend(spent, upcoming):
        asked.append((spent.tokens, upcoming.input_tokens > 0))
        return spent.tokens < 2_000

    busy_work(project.model, usage=(1_000, 5))
    assert project.turn(approve="all", may_spend=may_spend).reason == "budget"
    assert asked == [(0, True), (1_005, True), (2_010, True)]


def test_history_shrinks_sooner_near_the_end_of_a_budget(project):
    project.model.script = (call("shell", command=f"seq {n}000 {n}300") for n in count(1))
    ran = project.turn(approve="all", budget_tokens=100_000)
    assert ran.of("compacted")
    assert project.model.side_requests == []
    assert 95_000 < ran.ended.usage.tokens <= 100_000


def test_a_report_of_no_input_is_not_believed(project):
    busy_work(project.model, usage=(0, 10))
    ran = project.turn(approve="all", budget_tokens=5_000)
    assert (ran.reason, ran.ended.usage.estimated) == ("budget", True)
    assert len(project.model.requests) < 8


def test_the_limit_leaves_room_for_an_input_above_the_estimate(project):
    project.turn(budget_tokens=10**6, context_window=16_384)
    assert 2 * len(json.dumps(project.model.requests[0])) // 4 + limit_of(project.model.requests[0]) < 16_384


def test_a_cut_answer_is_called_cut(project):
    ran = project.turn(Say("The fix is to cha", finish="length"))
    assert any("cut at the output limit" in notice.message for notice in ran.of("notice"))
