"""Auto mode from the chat panel."""

import pytest
from playwright.sync_api import expect

from tests.support.desk import sh
from tests.support.model import call
from tests.support.outside import program

pytestmark = [pytest.mark.editor, pytest.mark.timeout(400)]


def test_one_switch_runs_commands_unasked_and_only_the_ways_out_ask(open_window, project, model):
    program("bwrap")
    window = open_window()
    window.open_chat()
    window.button("Sandbox").click()
    expect(window.button("Edits")).to_have_attribute("aria-pressed", "true")
    model.play(
        sh("for n in 1 2; do echo $n >> made.txt; done; touch ../beside"),
        call("shell", command="python3 -m http.server 0 --bind 127.0.0.1", background=True),
        sh("python3 -c 'import urllib.request as u; u.urlopen(\"http://packages.invalid/\")'"),
        call("shell", command="touch ../outside", unsandboxed=True),
        "All done.",
    )

    window.send("Set it up.")

    expect(window.prompt).to_contain_text("Connect to packages.invalid:80?")
    expect(window.button("Open")).to_be_visible()
    window.shoot("sandbox-host")
    window.prompt.get_by_role("button", name="Reject").click()
    expect(window.prompt).to_contain_text("Run this command outside the sandbox?")
    window.shoot("sandbox-outside")
    window.prompt.get_by_role("button", name="Allow once").click()
    window.answered("All done.")
    assert project.read("made.txt") == b"1\n2\n"
    assert [(project.root.parent / name).exists() for name in ("beside", "outside")] == [False, True]
    window.button("Edits").click()
    expect(window.button("Sandbox")).to_have_attribute("aria-pressed", "false")


def test_a_failed_check_is_shown_and_sent_back(open_window, project, model):
    window = open_window({"autoApprove.sandbox": True})
    (settings := window.editor.home / "config.toml").write_text('until = "ls made.txt"')
    try:
        window.open_chat()
        model.play("All done.", sh("touch made.txt"), "Now it is.")
        window.send("Make it.")
        expect(window.card("The check failed")).to_contain_text("No such file")
        expect(window.chat.get_by_text("The check passed")).to_be_visible()
        window.shoot("check")
    finally:
        settings.unlink()
