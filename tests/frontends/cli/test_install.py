"""Handrail installed as users install it, outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.model import call
from tests.support.outside import REPOSITORY

pytestmark = [pytest.mark.installs, pytest.mark.timeout(400)]


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """The working tree as a fresh repository."""
    copy = tmp_path / "checkout"
    for folder in ("server", "bin"):
        shutil.copytree(REPOSITORY / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "requirements.lock"):
        shutil.copy(REPOSITORY / name, copy)
    for step in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm copy"):
        run("git", *step.split(), cwd=copy)
    return copy


def assert_fixes_the_total(project, program):
    project.write("total.py", "print(2 - 3)\n")
    project.write("httpx.py", "raise SystemExit('a workspace file was imported')\n")
    project.model.play(call("search", pattern="2 - 3"), call("edit_file", path="total.py", old="-", new="+"), "Fixed.")
    assert run(program, "run", *project.model_flags, "--approve", "edits", "Fix it.", cwd=project.root) == "Fixed.\n"
    assert "total.py" in project.model.results()[0]
    assert project.read("total.py") == b"print(2 + 3)\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed_from(project, checkout, tmp_path, source):
    uv, venv, wanted = find_uv_bin(), tmp_path / "venv", f"git+{checkout.as_uri()}"
    if source == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path / "dist", checkout)
        [wanted] = (tmp_path / "dist").glob("*.whl")
    run(uv, "venv", "--python", sys.executable, venv)
    run(uv, "pip", "install", "--python", venv, "-c", checkout / "requirements.lock", wanted)
    shutil.rmtree(checkout)
    assert_fixes_the_total(project, venv / "bin/handrail")


def test_the_readmes_command_sets_itself_up(project, checkout, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    assert_fixes_the_total(project, checkout / "bin/handrail")
