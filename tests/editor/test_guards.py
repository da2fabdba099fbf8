"""Guard rails explain themselves, and the status bar counts."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model import Say, call, failure

pytestmark = [pytest.mark.editor, pytest.mark.timeout(400)]


def test_each_stop_has_its_card_and_its_way_on(open_window, project, model, request):
    project.write("notes.txt", "A line of notes.\n" * 200)
    window = open_window({"maxAgentIterations": 8, "budgetTokens": 100_000, "autoApprove.edits": True})
    window.open_chat()
    model.play(*(call("write_file", path=f"out/{n}.txt", content=f"{n}\n") for n in range(8)), "Finished.")
    window.send("Write many files.")
    expect(window.card("Round limit reached")).to_contain_text("Paused after 8 rounds")
    expect(window.card("Round limit reached")).not_to_contain_text(re.compile("MAX_AGENT|docs/"))
    window.shoot("round-limit")
    window.button("Undo").click()
    window.until(lambda: not (project.root / "out/0.txt").exists())
    window.button("Continue").click()
    window.answered("Finished.")

    model.play(*[call("read_file", path="notes.txt")] * 8)
    window.send("Read the notes.")
    expect(window.card("Nudged the model").first).to_contain_text("read_file")
    expect(window.card("Stopped a loop").get_by_role("button", name="Switch model")).to_be_visible()
    window.shoot("loop")
    window.send("/compact ")
    expect(window.card("Compacted the context")).to_be_visible()

    model.play(failure(401, "Incorrect key."))
    window.send("Try again.")
    expect(window.card("The turn failed")).to_contain_text("Incorrect key.")
    expect(window.button("Store a key")).to_be_visible()
    window.shoot("error")

    spent = int(re.sub(r"\D", "", window.status_tooltip("Budget left").split(" of ")[0]))
    model.play(Say("", [("list_files", {})], (spent - 200, 100)), "Within the new budget.")
    window.send("Spend the rest.")
    expect(window.card("Budget reached")).to_be_visible()
    expect(window.card("Budget reached")).not_to_contain_text("--budget")
    expect(window.status).to_have_class(re.compile("error-kind"))
    assert window.status_tooltip("Round") == "1 of 8"
    window.shoot("budget")
    window.button("Raise budget").last.click()
    window.answer("Raise this chat's budget", "1,000,000")
    window.answered("Within the new budget.")
    expect(window.status).not_to_have_class(re.compile("error-kind"))

    window.status.click()
    expect(window.chat.locator(".chart rect.first")).to_have_count(len(model.requests) + len(model.side_requests) - 1)
    expect(window.chat.locator(".chart .guard").first).to_be_attached()
    expect(window.chat.locator(".chart .compaction").first).to_be_attached()
    expect(window.chat.locator(".page")).to_contain_text("Largest results")
    window.shoot("usage")
    window.button("Back to the chat").click()

    window.card("Budget reached").get_by_label("Help with this stop").click()
    expect(window.page.locator(".tab", has_text="troubleshooting.md")).to_be_visible()
    window.button("m").click()
    window.pick("Profile")
    window.pick("frontier")
    expect(window.button("m · frontier")).to_be_visible()
    (window.editor.home / "config.toml").write_text('fallback_model = ["spare"]')
    request.addfinalizer((window.editor.home / "config.toml").unlink)
    model.play(failure(404, "No such model."), "The spare answers.")
    window.send("Once more.")
    window.answered("The spare answers.")
    expect(window.card("Switched to spare")).to_contain_text("No such model.")
    window.shoot("switch")
