import re
import signal

from hypothesis import given
from hypothesis import strategies as st

from handrail.frontends.terminal.blocks import Blocks
from tests.support.model import Say, call, failure
from tests.support.project import wait_for


def piped(project, text, *flags):
    return project.command(*project.model_flags, *flags, stdin=text)


def test_each_line_is_a_turn_and_output_is_plain(project):
    project.model.play(call("shell", command="touch made"), "**One**", "Two \x1b[31m")
    done = piped(project, "\ufefffirst \\\r\nline\r\n\r\nsecond")
    assert (done.returncode, done.stdout) == (0, "**One**\nTwo \\x1b[31m\n")
    assert "shell rejected" in done.stderr
    assert "first \nline" in project.model.text()
    assert not (project.root / "made").exists()


def test_commands(project):
    project.write(".handrail/prompts/review.md", "---\ndescription: Looks it over\n---\nReview $ARGUMENTS")
    lines = ["/help", "/review a.py", "/model other", "/nope", "/undo now", " /tmp is full", "/usage", "/compact"]
    done = piped(project, "\n".join([*lines, "Last.", "/new", "Fresh.", "/exit", "Never."]), "--budget-tokens", "90000")
    assert [request["model"] for request in project.model.requests] == ["m", "other", "other", "other"]
    assert "Review a.py" in project.model.text(1)
    assert " /tmp is full" in project.model.text(1)
    assert "Last." not in project.model.text()
    for words in ("/compact", "Looks it over", "Budget   90,000 tokens"):
        assert words in done.stdout
    for words in ("no command /nope", "/undo takes no arguments", "Compacted"):
        assert words in done.stderr


def test_redo_takes_an_undo_back(project):
    project.model.play(call("write_file", path="a.txt", content="new"))
    assert "Restored: a.txt" in piped(project, "Write it.\n/undo", "--approve", "edits").stdout
    assert not (project.root / "a.txt").exists()
    done = piped(project, "/redo\n/redo", "--continue")
    assert (done.stdout, project.read("a.txt")) == ("Redone: a.txt\n", b"new")
    assert "nothing to redo" in done.stderr.lower()


def test_usage_shows_the_context_apart_from_what_was_spent(project):
    project.model.play(Say("One.", usage=(990, 10)), Say("Two.", usage=(1490, 10)))
    project.model.side = Say("Stuff happened.", usage=(690, 10))
    lines = piped(project, "First.\nSecond.\n/usage\n/compact\n/usage", "--context-window", "50000").stdout.splitlines()
    assert "3,200 tokens" in [line for line in lines if line.startswith("Spent")][-1]
    context = re.match(r"Context  about ([\d,]+) of 50,000 tokens", next(s for s in lines if s.startswith("Context")))
    assert 1_490 <= int(context[1].replace(",", "")) < 1_550


def test_a_model_that_cannot_be_used_changes_nothing(project, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", project.model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    done = project.command("--model", "openai/m", "--api", "chat", stdin="/model opnai/other\nHello.")
    assert "Did you mean openai/other?" in done.stderr
    assert (done.returncode, project.model.requests[-1]["model"]) == (0, "m")


def test_a_plan_is_made_and_carried_out(project):
    early, late = (call("write_file", path=name, content="x") for name in ("early", "late"))
    project.model.play(early, "The plan.", late)
    piped(project, "/plan Add a file.\n/go", "--approve", "all")
    assert [path.name for path in project.root.iterdir()] == ["late"]
    assert "Carry out the plan." in project.model.text()


def test_the_exit_status_is_the_last_turns(project):
    project.model.play(failure(401, "wrong key"), project.model.stall("Well"))
    assert piped(project, "Go.").returncode == 1
    assert project.command(stdin="Go.").returncode == 2
    with project.start(*project.model_flags, text=True) as process:
        print("Go.\nNever.", file=process.stdin, flush=True)
        wait_for(lambda: len(project.model.requests) == 2)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert len(project.model.requests) == 2


@given(st.lists(st.sampled_from(["\n", "\n\n", "```", "~~~", "`", " ", "a", "- "]), max_size=40))
def test_blocks_lose_nothing_however_the_text_is_cut(pieces):
    whole, streamed = Blocks(), Blocks()
    finished = [block for piece in pieces for block in streamed.feed(piece)]
    assert finished == whole.feed("".join(pieces))
    assert "\n".join([*finished, streamed.rest]) == "".join(pieces)


def test_a_fence_is_never_split():
    blocks = Blocks()
    assert blocks.feed("Text\n\n````md\n```\n\na\n\nb\nc") == ["Text\n"]
    assert blocks.tail(1) == "````md\nb\nc"
    assert len(blocks.feed("\n````\n\nAfter")) == 1
