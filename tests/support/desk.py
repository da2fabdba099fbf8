"""A session driven as a front end drives it, and a way to compare whole trees."""

import asyncio
import io
import os
import stat
import subprocess
from pathlib import Path

from handrail.app.host import Host
from handrail.app.sessions import Sessions
from handrail.events import UserMessage
from handrail.frontends.text.wording import CommandLineWording
from handrail.system.files import Disk
from tests.support.model import call
from tests.support.project import Ran


def sh(command):
    return call("shell", command=command)


def write(path, content):
    return call("write_file", path=path, content=content)


def edit(path, old, new):
    return call("read_file", path=path), call("edit_file", path=path, old=old, new=new)


def meanwhile(action, reply):
    """The user acts while the model writes this reply."""
    return lambda _: (action(), reply)[1]


def git(folder, *words):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid", "-c", "protocol.file.allow=always"]
    return subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def tree(root):
    """Each path's mode, with its bytes or its link's target."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(root))] = (oct(mode), content)
    return found


class Editor(Disk):
    """A workspace with unsaved buffers."""

    def __init__(self):
        self.buffers = {}

    async def open(self, path):
        return io.BytesIO(self.buffers[path]) if path in self.buffers else await super().open(path)

    async def write(self, path, data):
        if path in self.buffers:
            self.buffers[path] = data
        await super().write(path, data)


class Desk:
    def __init__(self, project, session=None, host=None, **settings):
        self.model = project.model
        values = {"model": "m", "base_url": self.model.url, "approve": "all", "loop_detector_enabled": False}
        self.sessions, host = Sessions(CommandLineWording(), values | settings), host or Host()
        self.session = (
            self.sessions.resume(session, project.root, host) if session else self.sessions.create(project.root, host)
        )
        self._runner = asyncio.Runner()
        self.run = self._runner.run

    def turn(self, *replies):
        async def play():
            await self.session.send(UserMessage(text="Do the task."))

        self.model.play(*replies)
        events = []
        unsubscribe = self.session.subscribe(events.append)
        self.run(play())
        unsubscribe()
        return Ran(events)

    def undo(self, *arguments, **options):
        return self.run(self.session.undo(*arguments, **options))

    def redo(self, **options):
        return self.run(self.session.redo(**options))

    def close(self):
        with self._runner:
            self.run(self.sessions.aclose())
