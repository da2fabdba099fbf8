import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.features.mcp.servers import offered, warnings
from tests.support.model import call, together


def system(project, request=-1):
    return project.model.requests[request]["messages"][0]["content"]


def at_home(project, name, text):
    (project.home / name).parent.mkdir(parents=True, exist_ok=True)
    (project.home / name).write_text(text)


def skill(name, description="Cuts a release.", body="Tag it, then push."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def sent(project, prompt):
    project.turn(prompt=prompt)
    return project.model.requests[-1]["messages"][-1]["content"]


def test_with_nothing_in_use_nothing_is_added_or_loaded(project):
    command = [sys.executable, "-X", "importtime", "-I", "-m", "handrail", "run", *project.model_flags, "Go."]
    imports = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "handrail.features.instructions" in modules
    assert not modules & {"mcp", "acp", "yaml", "rich", "prompt_toolkit", "handrail.features.mcp.servers"}
    assert "Instructions from" not in system(project)
    assert "load_skill" not in offered(project.model)


def test_home_comes_before_root_and_claude_md_only_stands_in(project):
    at_home(project, "CLAUDE.md", "Be terse.")
    project.write("AGENTS.md", "\ufeffUse tabs.\r\nAlways.\r\n")
    project.write("CLAUDE.md", "Use spaces.")
    project.turn()
    assert "Be terse.\n\nInstructions from AGENTS.md:\nUse tabs.\nAlways." in system(project)
    assert "Use spaces." not in project.model.text()


def test_the_users_home_folder_stands_in_for_handrails(project):
    Path.home().mkdir()
    (Path.home() / "AGENTS.md").write_text("Be kind.")
    project.turn()
    assert "Be kind." in system(project)


def test_a_discovered_window_bounds_the_instructions(project):
    project.model.routes["/props"] = {"default_generation_settings": {"n_ctx": 4_096}}
    project.write("AGENTS.md", "One more rule. " * 3_000)
    assert project.turn(strict_decoding=False).reason == "completed"
    assert len(system(project)) < 3_500


def test_a_change_applies_from_the_next_turn(project):
    project.write("AGENTS.md", "Old rule.")
    project.model.play(lambda _: project.write("AGENTS.md", "New rule.") and call("list_files"))
    with closing(project.agent()) as agent:
        agent.run("One.")
        agent.run("Two.")
    assert system(project, 0) == system(project, 1)
    assert "New rule." in system(project, 2)


def test_a_subfolders_instructions_come_once_when_work_enters_it(project):
    for name, text in {"a/AGENTS.md": "Rule A.", "a/b/CLAUDE.md": "Rule B.", "c/AGENTS.md": "Rule C."}.items():
        project.write(name, text)
    project.write("a/b/x.txt", "x")
    project.write("a/y.txt", "y")
    ran = project.turn(together(call("read_file", path="a/b/x.txt"), call("read_file", path="a/y.txt")))
    assert [event.path for event in ran.of("instructions_loaded")] == ["a/AGENTS.md", "a/b/CLAUDE.md"]
    assert "Rule" not in project.model.text(0)
    project.turn(call("read_file", path="a/y.txt"), session=ran.ended.session_id)
    assert [project.model.text().count(f"Rule {letter}.") for letter in "ABC"] == [1, 1, 0]


def test_a_subfolders_instructions_survive_compaction(project):
    project.write("a/AGENTS.md", "Rule A.")
    for number in range(14):
        project.write(f"b/{number}.txt", f"line {number} of some words\n" * 100)
    reads = [call("read_file", path=f"b/{number}.txt") for number in range(14)]
    ran = project.turn(call("list_files", path="a"), *reads, context_window=6_000)
    assert ran.of("compacted")
    assert project.model.text().count("Rule A.") == 1


def test_a_refused_call_loads_nothing(project):
    project.write("a/AGENTS.md", "Rule A.")
    ran = project.turn(call("write_file", path="a/new.txt", content="x"))
    assert ran.results[0].status == "rejected"
    assert "Rule A." not in project.model.text()


@pytest.mark.parametrize("name", ["AGENTS.md", "sub/AGENTS.md", ".agents/skills/s/SKILL.md", ".handrail/prompts/p.md"])
@pytest.mark.parametrize("target", ["../outside.md", ".env", ".git/config", ".ssh/notes.md", ".env.md"])
def test_a_link_pulls_in_nothing_outside_or_secret(project, name, target):
    project.write(target, skill("s", "PRIVATE", "PRIVATE"))
    project.write("sub/x.txt", "x")
    (project.root / name).parent.mkdir(parents=True, exist_ok=True)
    (project.root / name).symlink_to(project.root / target)
    ran = project.turn(call("read_file", path="sub/x.txt"), prompt="/p")
    assert "PRIVATE" not in project.model.text()
    assert name in warnings(ran)


def test_a_linked_folder_is_checked_too(project):
    project.write("../outside/s/SKILL.md", skill("s", "PRIVATE"))
    (project.root / ".agents").mkdir()
    (project.root / ".agents/skills").symlink_to(project.root.parent / "outside")
    project.turn()
    assert "PRIVATE" not in project.model.text()


def test_harmless_links_work(project):
    (project.root / "AGENTS.md").symlink_to(project.write("docs/rules.md", "Shared rule."))
    project.home.mkdir()
    (project.home / "AGENTS.md").symlink_to(project.write("../dotfiles/agents", "My rule."))
    project.turn()
    assert "Shared rule." in system(project)
    assert "My rule." in system(project)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path), lambda path: path.touch()])
def test_what_is_no_text_file_is_passed_over(project, make):
    make(project.root / "AGENTS.md")
    project.write("CLAUDE.md", "Stand-in.")
    project.turn()
    assert "Stand-in." in system(project)


def test_keys_in_instructions_stay_hidden(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-do-not-send")
    project.write("AGENTS.md", "The key is sk-do-not-send.")
    project.turn()
    assert "The key is [redacted]." in system(project)


def test_long_files_leave_a_small_window_usable(project):
    at_home(project, "AGENTS.md", "Be terse.")
    for folder in (".", "a", "b"):
        project.write(f"{folder}/AGENTS.md", "".join(f"Rule {number}.\n" for number in range(20_000)))
        project.write(f"{folder}/x.txt", folder)
    ran = project.turn(call("read_file", path="a/x.txt"), call("read_file", path="b/x.txt"), context_window=8_192)
    assert ran.reason == "completed"
    assert "Be terse." in system(project)
    assert len(project.model.text()) < 13_000
    assert "Read b/AGENTS.md for the rest" in project.model.text()
    assert "max_instructions_length" in warnings(ran)


def test_a_skill_is_listed_and_loaded_on_demand(project):
    at_home(project, "skills/release/SKILL.md", skill("release"))
    project.write(".claude/skills/release/SKILL.md", skill("release", "A namesake.", "Not this one."))
    project.write(".agents/skills/pdf/SKILL.md", "\ufeff" + skill("pdf", "Use when: a PDF").replace("\n", "\r\n"))
    project.write(".github/skills/fold/SKILL.md", "---\ndescription: >\n  Two\n  lines.\n---\nBody.")
    project.write(".handrail/skills/bare/SKILL.md", "No front matter.")
    ran = project.turn(call("load_skill", name="Release"), call("load_skill", name="../x"), plan=True)
    assert "- release: Cuts a release.\n- pdf: Use when: a PDF\n- fold: Two lines." in system(project, 0)
    assert "Tag it" not in project.model.text(0)
    assert ran.results[0].output.endswith("Tag it, then push.")
    assert "one of: release, pdf, fold" in ran.results[1].output
    assert "give it a description" in warnings(ran)


def test_many_skills_stay_within_their_room(project):
    for number in range(200):
        project.write(f".agents/skills/s{number}/SKILL.md", skill(f"s{number}", "word " * 300))
    ran = project.turn(max_instructions_length=4_000)
    assert 1_500 < len(system(project).partition("Skills.")[2]) < 2_200
    assert "of 200 skills fit" in warnings(ran)


@pytest.mark.parametrize(
    ("template", "typed", "expected"),
    [
        ("Review $ARGUMENTS now.", "/review a.py \\1 $1", "Review a.py \\1 $1 now."),
        ("Move $1 to $2.", '/Review "a b" c', "Move a b to c."),
        ("Move $1.", "/review a b", "Move a.\n\na b"),
        ("---\ndescription: D\n---\nIt costs $10.", "/review\nx", "It costs $10.\n\nx"),
        ("Run awk '{print $1}'.", "/review", "Run awk '{print $1}'."),
        ("Unused.", "/review/a.py is broken", "/review/a.py is broken"),
        ("Unused.", "/other x", "/other x"),
    ],
)
def test_a_prompt_file_is_a_slash_command(project, template, typed, expected):
    project.write(".handrail/prompts/review.md", template)
    assert sent(project, typed) == expected


def test_other_agents_prompt_folders_work_and_the_users_own_wins(project):
    project.write(".github/prompts/one.prompt.md", "First.")
    project.write(".claude/commands/two.md", "Second.")
    project.write(".handrail/prompts/mine.md", "Theirs.")
    at_home(project, "prompts/mine.md", "Mine.")
    assert [sent(project, name) for name in ("/one", "/two", "/mine")] == ["First.", "Second.", "Mine."]
