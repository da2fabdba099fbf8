import pytest

from handrail import UsageError
from tests.support.model import Raw, call, failure, sse

OVERLOADED = failure(503, "busy")


def models_asked(project):
    return [request["model"] for request in project.model.requests]


def test_a_passing_error_is_retried_and_costs_nothing(project):
    ran = project.turn(OVERLOADED, failure(429, "slow down"), failure(500, "oops"), "Done.")
    assert (ran.reason, len(ran.of("request_ended"))) == ("completed", 1)


def test_retries_are_bounded(project):
    project.model.default = OVERLOADED
    ran = project.turn()
    assert (ran.reason, len(project.model.requests)) == ("error", 5)
    assert "busy" in ran.ended.message
    assert "No fallback model is set" in ran.ended.message


def test_retry_after_sets_the_wait(project):
    ran = project.turn(failure(429, "slow down", {"Retry-After": "0.3"}), "Done.")
    assert any("in 0.3 s" in notice.message for notice in ran.of("notice"))


def test_a_wait_of_hours_is_not_sat_out(project):
    ran = project.turn(failure(429, "slow down", {"Retry-After": "7200"}))
    assert (ran.reason, len(project.model.requests)) == ("error", 1)
    assert "7,200 s" in ran.ended.message


@pytest.mark.parametrize(
    "refusal", [failure(401, "bad key"), failure(402, "pay"), failure(429, "quota", type="insufficient_quota")]
)
def test_no_money_and_a_bad_key_are_not_retried(project, refusal):
    assert (project.turn(refusal).reason, len(project.model.requests)) == ("error", 1)


def test_a_silent_stream_times_out_and_is_retried(project):
    ran = project.turn(project.model.stall("Hel"), "Hello.", stream_timeout=1)
    assert [reply.text for reply in ran.of("assistant_message")] == ["Hello."]


def test_a_discarded_reply_counts(project):
    broken = Raw([sse({"choices": [{"delta": {"content": "Half an answer"}}]})], drop=True)
    ran = project.turn(broken, "Done.")
    first, second = (request.usage for request in ran.of("request_ended"))
    assert (first.estimated, second.estimated) == (True, False)
    assert ran.ended.usage.tokens == first.tokens + second.tokens


def test_the_breaker_moves_on_and_says_who_answers(project):
    ran = project.turn(*[OVERLOADED] * 3, call("list_files"), "Done.", fallback_model=["second"])
    assert models_asked(project) == ["m"] * 3 + ["second"] * 2
    assert [(event.previous, event.model) for event in ran.of("model_switched")] == [("m", "second")]
    assert "second" in ran.of("assistant_message")[-1].model


def test_a_success_resets_the_count(project):
    project.turn(OVERLOADED, OVERLOADED, call("list_files"), OVERLOADED, OVERLOADED, "Done.", fallback_model=["second"])
    assert set(models_asked(project)) == {"m"}


def test_with_no_model_left_the_turn_ends_and_the_next_starts_over(project):
    project.model.play(failure(402, "pay"), failure(402, "pay"))
    with project.agent(fallback_model=["second"]) as agent:
        assert "No fallback model is left" in agent.run("Go.").message
        assert agent.run("Continue").reason == "completed"
    assert models_asked(project) == ["m", "second", "m"]


def test_a_fallback_without_its_key_is_an_error_at_the_start(project):
    with pytest.raises(UsageError, match="ANTHROPIC_API_KEY"):
        project.turn(fallback_model=["anthropic/claude-sonnet-4-5"])
    assert project.model.requests == []


def test_the_policy_can_be_changed(project, monkeypatch):
    assert project.turn(OVERLOADED, error_policy={"overloaded": "end"}, fallback_model=["second"]).reason == "error"
    monkeypatch.setenv("HANDRAIL_ERROR_POLICY", "bad_request=retry")
    assert project.turn(failure(400, "odd"), "Done.").reason == "completed"
