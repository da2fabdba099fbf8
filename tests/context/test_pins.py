"""The brief and an accepted plan stay verbatim through compaction, however the user says "go on"."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.context.test_window import GOAL, SMALL, assert_paired, fetch, pages, size
from tests.support.model import call

BRIEF = f"{GOAL} {fetch(-1, 1_000)}"
PLAN = f"My plan: {fetch(-2, 500)}"
GO_ON = [
    "looks good, continue",
    "Sieht gut aus, mach bitte genau so weiter, wie du es vorgeschlagen hast.",
    "はい、お願いします",
    "👍",
    "Fine by me. Mind the tests, keep the old names as aliases, and tell me before you delete anything. " * 6,
]


def always_sent(model, text, since):
    return all(text in model.text(index) for index in range(since, len(model.requests)))


@pytest.mark.parametrize("words", GO_ON, ids=range(len(GO_ON)))
@pytest.mark.parametrize("brief", [GOAL, BRIEF], ids=["short", "long"])
def test_the_brief_and_the_answer_that_was_accepted_stay(project, brief, words):
    project.model.play(PLAN, *pages(25), "Half is done.", *pages(25, start=25))
    with project.agent(**SMALL) as agent:
        results = [agent.run(text) for text in (brief, words, words)]
    assert all(any(event.type == "compacted" for event in result.events) for result in results[1:])
    assert always_sent(project.model, brief, 0)
    assert always_sent(project.model, PLAN, 1)


def test_go_with_remarks_keeps_the_task_and_its_latest_plan_across_a_restart(project, monkeypatch):
    monkeypatch.setenv("HANDRAIL_MAX_AGENT_ITERATIONS", "500")
    for n in range(30):
        project.write(f"{n}.txt", fetch(n, 400))
    reads = [call("read_file", path=f"{n}.txt") for n in range(30)]
    project.model.play(
        "A first plan.", PLAN, f"The tests cover it: {fetch(-3, 400)}", *reads[:15], "Half is done.", *reads[15:]
    )
    flags = [*project.model_flags, "--context-window", "8000", "--profile", "default"]

    project.command(
        *flags, stdin=f"/plan {GOAL}\nMake it simpler.\nIs it safe?\n/go mind the tests, and keep the old names"
    )
    project.command("run", *flags, "--continue")

    assert always_sent(project.model, GOAL, 0)
    assert always_sent(project.model, PLAN, 2)
    assert always_sent(project.model, "The tests cover it", 3)


def test_a_new_brief_replaces_the_old_one(project):
    second = fetch(-3, 700)
    project.model.play("Done.", "Which part first?", *pages(40))
    with project.agent(**SMALL) as agent:
        for text in (BRIEF, second, "Any."):
            agent.run(text)
    assert (BRIEF in project.model.text(), second in project.model.text()) == (False, True)


def test_an_old_brief_gives_way_when_no_room_to_work_is_left(project):
    first, second = fetch(-1, 4_000), fetch(-2, 1_500)
    project.model.play("Done.", *pages(5))
    with project.agent(**SMALL) as agent:
        assert [agent.run(text).reason for text in (first, second)] == ["completed"] * 2
    assert (first in project.model.text(), second in project.model.text()) == (False, True)


def test_the_reminder_quotes_the_brief_that_a_short_message_leans_on(project):
    project.model.play("Shall I?", *pages(5, words=5))
    with project.agent(**SMALL, goal_reminder_rounds=5) as agent:
        agent.run("Fix the bug.")
        agent.run("continue")
    assert project.model.requests[-1]["messages"][-1]["content"].endswith("last answer:\nFix the bug.")


@settings(max_examples=20)
@given(turns=st.lists(st.tuples(st.integers(1, 2_500), st.integers(1, 900), st.integers(0, 4)), min_size=2, max_size=8))
def test_any_conversation_fits_and_keeps_its_latest_message(project, turns):
    model = project.model
    with project.agent(**SMALL, loop_detector_enabled=False) as agent:
        for number, (asked, answered, rounds) in enumerate(turns):
            model.requests.clear()
            model.play(*pages(rounds), fetch(number + 100, answered))
            assert agent.run(message := fetch(-number, asked)).reason == "completed"
            assert always_sent(model, message, 0)
            for request in model.requests:
                assert_paired(request)
                assert size(request) <= 8_000
                assert "assistant assistant" not in " ".join(each["role"] for each in request["messages"])
