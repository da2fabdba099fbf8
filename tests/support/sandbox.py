"""Ways to run commands in auto mode: in this process, or as a process of root's or of an ordinary user's."""

import os
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from handrail import Approval
from tests.support.desk import sh
from tests.support.outside import REPOSITORY
from tests.support.project import HANDRAIL, Project, json_lines

SECRET = "made-up-tulip-0451"
# Prints what a command can see of a secret in a form that no redaction would catch.
UNREDACTED = "| tr a-z A-Z"
_NOBODY = 65534


def replies(steps):
    return [*(sh(step) if isinstance(step, str) else step for step in steps), "Done."]


def get(url):
    """A command that prints a page."""
    return f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{url}\").read().decode())'"


class Asked(list):
    """An approver that gives these decisions in turn, then rejects, and keeps the requests."""

    def __init__(self, *decisions):
        self._decisions = list(decisions)

    def __call__(self, request):
        self.append(request)
        return Approval(decision=self._decisions.pop(0) if self._decisions else "reject")

    def __bool__(self):
        return True


@dataclass
class Machine:
    project: Project
    home: Path

    def in_home(self, name, text):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def turn(self, *steps, **options):
        """Plays one turn in auto mode. A step is a command or a reply."""
        return self.project.turn(*replies(steps), **{"approve": "auto", **options})

    def outputs(self, *steps, **options):
        return [result.output.strip() for result in self.turn(*steps, **options).results]

    def agent(self, **options):
        return closing(self.project.agent(approve="auto", **options))


@dataclass
class Person:
    machine: Machine
    folder: Path
    is_root: bool

    def run(self, *steps):
        """Returns the results of `handrail run --approve auto`, which has nobody to ask."""
        project = self.machine.project
        project.model.play(*replies(steps))
        words = [*self._become(), *HANDRAIL, "run", *project.model_flags, "--json", "--approve", "auto", "Go."]
        ran = subprocess.run(words, cwd=project.root, capture_output=True, text=True, check=False)
        self._give_to(os.geteuid())
        events = json_lines(ran.stdout)
        assert (ran.returncode, events[-1]["refused"]) == (0, 0), ran.stderr
        return [event for event in events if event["type"] == "tool_result"]

    def _become(self):
        if self.is_root == (os.geteuid() == 0):
            return []
        if self.is_root:
            return ["unshare", "--map-root-user"]
        # The interpreter and the test's folder lie in folders that only root may enter, so they are mounted anew.
        self._give_to(_NOBODY)
        needed = [Path(sys.base_prefix).resolve(), REPOSITORY.resolve(), self.folder]
        closed = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 0o001}
        words = ["bwrap", "--dev-bind", "/", "/"]
        words += (word for folder in sorted(closed) for word in ("--tmpfs", str(folder)))
        words += (word for path in needed for word in ("--dir", str(path), "--bind", str(path), str(path)))
        return [*words, "setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]

    def _give_to(self, user):
        if os.geteuid() == 0:
            subprocess.run(["chown", "-hR", f"{user}:{user}", self.folder], check=True)
