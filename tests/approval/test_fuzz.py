"""Seeded command lines, judged by the rules and then run by Bash itself.

`ok` and `bad` are stand-ins that only note their call. They are all that is on PATH besides `env` and `sh`, and no
piece holds a slash, so nothing reaches past the temporary folder.
"""

import os
import random
import re
import shutil
import subprocess

import pytest

from handrail.approval.paths import PathPolicy
from handrail.approval.policy import ApprovalPolicy
from handrail.core.ports import PreparedCall
from handrail.settings.schema import Settings

CASES = int(os.environ.get("FUZZ_CASES", "2500"))
FORMS = [
    *["@; @", "@ && @", "@ || @", "@ | @", "@ & @", "@\n@", "(@)", "{ @; }", "! @", "@ # @", "@ 2>&1", "@ > f"],
    *["echo $(@)", 'echo "$(@)"', "echo `@`", "ok <(@)", "ok '@'", 'ok "@"', "echo ${x:-$(@)}", "A=1 @", "env @"],
    *["sh -c '@'", "ok <<E\n@\nE\n@", "ok <<'E'\n$(@)\nE", "ok <<-E | @\n\tx\n\tE", "ok <<< '@'", "if @; then @; fi"],
]
NOISE = [*"\\\n'\"`$#;&|<>(){}!= \t\r*[]é-", "\\\n", "$(", "bad", " bad ", "E", "$'", "<<", "\\ ", "ok"]


def command_line(chance):
    def form(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice(["ok", "ok", "ok a", "ok bad", "echo a", "bad"])
        return re.sub("@", lambda _: form(depth - 1), chance.choice(FORMS))

    line = form(2)
    for _ in range(chance.randrange(4)):
        at = chance.randrange(len(line) + 1)
        line = line[:at] + chance.choice(NOISE) + line[at + chance.randrange(2) :]
    return re.sub(r"\(\s*\)", "", line)  # no functions, which could call themselves


@pytest.fixture
def bash(tmp_path):
    """Runs a line, and returns whether `bad` ran and which files appeared."""
    programs, folder = tmp_path / "bin", tmp_path / "work"
    programs.mkdir()
    folder.mkdir()
    for name, body in {"ok": "", "bad": f": > '{programs}/ran'"}.items():
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o700)
    (programs / "env").symlink_to(shutil.which("env"))
    (programs / "sh").symlink_to(shutil.which("bash"))

    def run(line):
        words = [shutil.which("bash"), "-c", "--", line]
        subprocess.run(words, cwd=folder, env={"PATH": str(programs)}, input=b"", capture_output=True, timeout=60)
        ran, made = (programs / "ran").exists(), list(folder.iterdir())
        for path in [programs / "ran", *made]:
            path.unlink(missing_ok=True)
        return ran, made

    return run


def passed(tmp_path, seed, **settings):
    """The lines that would run unasked."""
    chance, places = random.Random(seed), PathPolicy(tmp_path / "work", tmp_path / "home", tmp_path / "home/out")
    for line in dict.fromkeys(command_line(chance) for _ in range(CASES)):
        judge, plan = (
            ApprovalPolicy(Settings(**settings), places, list, "shell"),
            PreparedCall(None, line, command=line),
        )
        if not judge.refusal(plan) and not judge.concerns(plan):
            yield line


def test_what_runs_unasked_runs_nothing_else_and_writes_nothing(tmp_path, bash):
    lines = list(passed(tmp_path, 1, allow="ok,echo,env,sh -c"))
    assert len(lines) > CASES / 20
    assert [line for line in lines if any(bash(line))] == []


def test_what_deny_lets_pass_does_not_run_the_denied_program(tmp_path, bash):
    lines = [line for line in passed(tmp_path, 2, deny="bad", approve="all") if "bad" in re.sub(r"\W", "", line)]
    assert len(lines) > CASES / 50
    assert [line for line in lines if bash(line)[0]] == []


def test_the_stand_ins_are_noticed(bash):
    assert bash("ok") == (False, [])
    assert all(bash("ok > f; bad"))
