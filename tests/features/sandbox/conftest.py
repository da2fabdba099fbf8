"""A made-up user with made-up secrets, whose project is worked on in the real sandbox."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.desk import git
from tests.support.outside import program
from tests.support.sandbox import SECRET, Machine, Person


@pytest.fixture(autouse=True)
def machine(project, tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    program("bwrap")
    made = Machine(project, tmp_path.resolve() / "user")
    for name in (".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".bash_history"):
        made.in_home(name, SECRET)
    made.in_home(".cache/pip/wheel", "the user's")
    made.in_home(".gitconfig", "[user]\nname = Ada\nemail = ada@example.invalid\n")
    made.in_home(".local/bin/home-tool", "#!/bin/sh\necho from the home\n").chmod(0o755)
    for name, text in {"app.py": "x = 1\n", ".gitignore": ".env\n", ".env": SECRET, "api/deep/.env": SECRET}.items():
        project.write(name, text)
    git(project.root, "init", "-b", "main")
    git(project.root, "add", ".")
    git(project.root, "commit", "-m", "First")
    monkeypatch.setenv("PATH", f"{made.home}/.local/bin:{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    monkeypatch.setenv("HANDRAIL_LOOP_DETECTOR_ENABLED", "false")
    monkeypatch.setenv("HANDRAIL_MAX_AGENT_ITERATIONS", "50")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return made


@pytest.fixture(params=["root", "ordinary"])
def person(request, machine, tmp_path):
    return Person(machine, tmp_path.resolve(), is_root=request.param == "root")


@pytest.fixture
def bystander():
    """A process of the host that holds a secret."""
    with subprocess.Popen(["sleep", "600"], env={"PATH": os.environ["PATH"], "ITS_TOKEN": SECRET}) as process:
        yield process
        process.kill()
