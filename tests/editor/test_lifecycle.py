"""Servers that fail, and windows that are unusual or go away."""

import json
import os
import sys

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.editor import store_session
from tests.support.model import call
from tests.support.project import wait_for

pytestmark = [pytest.mark.editor, pytest.mark.timeout(400)]


def test_a_dead_or_silent_server_shows_its_cause_and_retry(open_window, tmp_path):
    script = tmp_path / "server.sh"
    script.write_text("echo boom >&2; exit 3")
    window = open_window({"serverCommand": ["sh", str(script)]})
    window.open_chat("failed")
    card = window.card("Handrail is not running")
    expect(card).to_contain_text("exited with status 3.boom")
    window.shoot("dead-server")

    script.write_text("exec sleep 300")
    window.button("Retry").click()
    expect(card).to_contain_text("has not answered for 8 seconds")

    script.write_text(f"exec {sys.executable} -I -m handrail serve")
    window.button("Retry").click()
    for _ in range(4):
        window.wait_until("ready")
        window.editor.servers()[-1].kill()
        window.chat.locator("main:not([data-phase=ready])").wait_for()
    expect(card).to_contain_text("restarted 3 times")
    window.button("Show log").click()
    expect(window.page.locator(".part.panel .view-lines")).to_contain_text("SIGKILL")


def test_without_python_it_offers_uv(open_window, tmp_path):
    window = open_window({"pythonPath": str(tmp_path / "no-python")})
    window.open_chat("failed")
    expect(window.card("Handrail is not running")).to_contain_text("needs Python 3.11 or newer")
    window.shoot("no-python")

    window.button("Get Python with uv").click()

    expect(window.notification("Setting up Handrail")).to_be_visible()
    window.wait_until("ready")


def test_the_chat_outlives_a_crash_and_a_reload_and_no_child_the_window(open_window, project, model):
    window = open_window()
    window.open_chat()
    model.play(call("shell", command="touch ran"), "Back again.")
    window.send("Remember the word kumquat.")
    expect(window.prompt).to_be_visible()
    window.editor.servers()[-1].kill()
    expect(window.prompt).to_have_count(0)
    window.button("Continue").click()
    window.answered("Back again.")
    assert "kumquat" in model.text()
    assert not (project.root / "ran").exists()

    tokens = window.status.inner_text()
    window.page.reload()
    window.wait_until("ready")
    window.answered("Back again.")
    expect(window.status).to_have_text(tokens)

    model.play(call("shell", command="touch up; sleep 300"))
    window.send("Wait.")
    window.button("Allow once").click()
    window.until((project.root / "up").exists)
    server = window.editor.servers()[-1]
    family = [server, *server.children(recursive=True)]
    window.close()
    wait_for(lambda: all(_ended(process) for process in family))


def test_an_untrusted_window_waits_and_several_folders_can_be_chosen(open_window, project, model, tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/only-here.txt").touch()
    both = tmp_path / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": str(tmp_path / name)} for name in ("app", "library")]}))
    window = open_window(target=both, user_settings={"security.workspace.trust.enabled": True})
    window.open_chat("untrusted")
    window.shoot("untrusted")
    window.button("Manage trust").click()
    window.page.locator(".workspace-trust-editor").get_by_role("button", name="Trust").first.click()
    window.wait_until("ready")

    window.page.locator(".monaco-modal-editor-block").click(position={"x": 10, "y": 500})
    window.button("app").click()
    window.pick("library")
    expect(window.button("library")).to_be_visible()
    model.play(call("list_files"), "Listed.")
    window.send("List the files.")
    window.answered("Listed.")
    assert "only-here.txt" in model.results()[0]
    window.shoot("multi-root")


def test_a_window_without_a_folder_offers_to_open_one(open_window):
    window = open_window(target=None)
    window.open_chat("noFolder")

    expect(window.button("Open a folder")).to_be_visible()
    window.shoot("no-folder")


def _ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_chat_keeps_plan_mode_and_its_queue_and_only_opens_in_its_folder(open_window, project, model, tmp_path):
    (old := tmp_path / "before-the-rename").mkdir()
    window = open_window()
    for folder, title in ((tmp_path, "Far away"), (old, "Renamed")):
        store_session(window.editor.home, folder, title, 1)
    old.rmdir()
    window.open_chat()
    window.button("Plan").click()
    expect(window.button("Plan")).to_have_attribute("aria-pressed", "true")
    model.play(model.stall("Let me think"))
    window.send("Plan the parser.")
    expect(window.chat.locator(".reply")).to_contain_text("Let me think")
    window.send("And the docs.", "Alt+Enter")
    waiting = window.chat.get_by_label("Waiting messages")
    expect(waiting).to_contain_text("And the docs.")
    window.editor.servers()[-1].kill()
    expect(window.card("The turn failed")).to_be_visible()
    window.page.reload()
    window.wait_until("ready")
    expect(waiting).to_contain_text("And the docs.")
    window.shoot("kept")

    def open_stored(title):
        window.page.get_by_role("button", name="Show History").click()
        window.chat.locator(".sessions li", has_text=title).get_by_role("button").first.click()

    dialog = window.page.locator(".monaco-dialog-box")
    open_stored("Far away")
    expect(dialog).to_contain_text("goes on only there")
    dialog.get_by_role("button", name="Cancel").click()
    open_stored("Renamed")
    expect(dialog).to_contain_text("no longer exists")
    window.shoot("moved")
    dialog.get_by_role("button", name="Move the Chat Here").click()
    window.answered("End of Renamed 1.")
    expect(window.button("Plan")).to_have_attribute("aria-pressed", "false")
    expect(waiting).not_to_contain_text("And the docs.")

    open_stored("Plan the parser.")
    expect(window.button("Plan")).to_have_attribute("aria-pressed", "true")
    model.play("The plan.", "The docs' plan.")
    window.button("Continue").click()
    window.answered("The docs' plan.")


def test_the_panel_catches_up_with_the_terminal_before_it_sends(open_window, project, model):
    window = open_window()
    window.open_chat()
    window.button("Plan").click()
    expect(window.button("Plan")).to_have_attribute("aria-pressed", "true")
    model.play("A plan.", "Carried out in the terminal.", "Thought about.")
    window.send("Plan it.")
    window.answered("A plan.")
    home = os.environ | {"HANDRAIL_HOME": str(window.editor.home)}
    terminal = project.start(*project.model_flags, "--continue", env=home)
    terminal.communicate(b"/go")

    window.send("Only think.")

    expect(window.chat.get_by_text("Carried out in the terminal.")).to_be_visible()
    expect(window.button("Plan")).to_have_attribute("aria-pressed", "false")
    expect(window.chat.get_by_role("textbox")).to_have_value("Only think.")
    assert len(model.requests) == 2
