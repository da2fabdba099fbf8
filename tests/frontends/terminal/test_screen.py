import os
import re
import signal

import psutil

from tests.features.mcp.servers import is_running
from tests.frontends.terminal.tmux import chat
from tests.support.model import Say, call
from tests.support.project import wait_for


def prompts(project):
    return [message["content"] for message in project.model.requests[-1]["messages"] if message["role"] == "user"]


def test_markdown_streams_and_ctrl_c_keeps_the_session(project):
    project.model.play(project.model.stall("A **bold** Vec<T> \x1b]0;title\x07\n\n- first\n- sec"), "Back again.")
    with chat(project) as terminal:
        terminal.enter("Begin.")
        screen = terminal.shows("• sec")
        assert "A bold Vec<T> \\x1b]0;title\\x07" in screen
        assert "round 1/40" in screen
        terminal.enter("Unheard.")
        terminal.shows("queued: Unheard.")
        terminal.keys("C-c")
        screen = terminal.shows("> Unheard.", idle=True)
        assert (screen.count("• first"), screen.count("The turn was stopped")) == (1, 1)
        terminal.enter(" Now heard.")
        assert re.search(r"[1-9][\d,]+ tokens · context", terminal.shows("Back again.", idle=True))
        terminal.keys("C-d")
        assert "handrail --resume" in terminal.shows("exit 0")
    assert prompts(project) == ["Begin.", "Unheard. Now heard."]


def test_an_edit_is_approved_with_a_coloured_diff_and_undone(project):
    project.write("a.txt", "red\n")
    edit = call("edit_file", path="a.txt", old="red", new="blue")
    project.model.play(call("read_file", path="a.txt"), edit, call("shell", command="touch made"), "Painted.")
    with chat(project) as terminal:
        terminal.enter("Paint.")
        terminal.shows("Allow?")
        assert re.search(r"\x1b\[31m +-red.*\x1b\[32m +\+blue", terminal.screen("-e"), re.DOTALL)
        terminal.enter("")
        assert project.read("a.txt") == b"red\n"
        terminal.enter("y")
        terminal.shows("shell: touch made")
        terminal.enter("use make")
        terminal.shows("Painted.", idle=True)
        assert project.read("a.txt") == b"blue\n"
        terminal.enter("/undo")
        terminal.shows("Restored: a.txt")
    assert project.read("a.txt") == b"red\n"
    assert "use make" in project.model.results()[-1]
    assert not (project.root / "made").exists()


def test_several_lines_history_and_no_colour(project):
    project.model.play("First `answer`.", "Second answer.", call("shell", command="touch made"))
    with chat(project, NO_COLOR="1") as terminal:
        terminal.keys("a", "M-Enter", "b", "C-j", "c", "\\", "Enter")
        terminal.tmux("set-buffer", "d\ne", ";", "paste-buffer", "-p")
        terminal.keys("Enter")
        terminal.shows("First answer.", idle=True)
        assert "\x1b" not in terminal.screen("-e")
    with chat(project, "--continue") as terminal:
        terminal.shows("First answer.", idle=True)
        terminal.keys("Up")
        wait_for(lambda: terminal.screen().count("> a") == 2)
        terminal.keys("Enter")
        terminal.shows("Second answer.", idle=True)
        assert prompts(project) == ["a\nb\nc\nd\ne"] * 2
        terminal.enter("Make it.")
        terminal.shows("Allow?")
        terminal.keys("C-c")
        terminal.shows("The turn was stopped", idle=True)
        terminal.keys("BTab")
        terminal.shows("plan>")
        terminal.keys("C-c", "C-c")
        terminal.shows("exit 0")
    assert not (project.root / "made").exists()


def test_a_hangup_leaves_no_command_behind(project):
    pid_file = project.root / "pid"
    project.model.play(Say(calls=[("shell", {"command": "echo $$ > pid; exec sleep 60"})]))
    with chat(project, "--approve", "all") as terminal:
        terminal.enter("Wait.")
        pid = int(wait_for(lambda: pid_file.exists() and pid_file.read_text()))
        [handrail] = psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}"))).children()
    try:
        wait_for(lambda: not (is_running(pid) or is_running(handrail.pid)))
    finally:
        if is_running(handrail.pid):
            os.kill(handrail.pid, signal.SIGKILL)


def test_a_dumb_terminal_still_asks(project):
    project.model.play(call("shell", command="touch one"), call("shell", command="touch two"), "Made.")
    with chat(project, TERM="dumb") as terminal:
        terminal.enter("Make.")
        terminal.shows("Allow?")
        terminal.keys("C-c")
        terminal.shows("The turn was stopped")
        terminal.enter("Again.")
        terminal.shows("touch two")
        terminal.enter("y")
        terminal.shows("Made.")
    assert [path.name for path in project.root.iterdir()] == ["two"]
