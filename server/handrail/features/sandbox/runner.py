"""Runs a session's commands in the sandbox.

One sandbox serves the whole session. Its rules are fixed, so when they must change, as when the user saves a new secret
file, a new one takes over. The old one lives on while something runs in it, and its servers stay within reach.
"""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from handrail.approval.access import folder_grants
from handrail.approval.paths import is_secret_file_name
from handrail.errors import HandrailError, ToolError
from handrail.events import Cause
from handrail.features.base import SessionContext
from handrail.features.protect import Protect
from handrail.features.sandbox import availability
from handrail.features.sandbox.bubblewrap import Bubblewrap, BubblewrapError, host_sockets
from handrail.features.sandbox.committed import switches_files
from handrail.features.sandbox.hints import hint_for
from handrail.features.sandbox.hosts import HostAccess
from handrail.features.sandbox.machine import Machine
from handrail.features.sandbox.masks import Masks
from handrail.features.sandbox.own_secrets import named_by
from handrail.features.sandbox.policy import Box, Rule, StandIns, in_order, is_shown, real
from handrail.features.sandbox.ports import Ports
from handrail.features.sandbox.project import Project
from handrail.features.sandbox.proxy import Proxy
from handrail.features.sandbox.relay import Listener
from handrail.features.sandbox.seatbelt import Seatbelt
from handrail.features.sandbox.variables import Variables
from handrail.settings.approval import ApprovalSettings
from handrail.settings.fields import Live
from handrail.system.capture import Capture
from handrail.system.git import repository_around
from handrail.system.paths import name_in
from handrail.system.processes import untrusted_folders
from handrail.system.runner import Runner
from handrail.system.shell import Job
from handrail.system.watchdog import watchdog

T = TypeVar("T")

_WATCH_SECONDS = 0.5


@dataclass
class _Started:
    """A sandbox, what its rules were made from, and what its commands need to know."""

    box: Box
    fingerprint: object
    rules: list[Rule]
    masks: Masks
    sockets: set[str]
    is_for_git: bool
    proxy: Listener | None = None


class SandboxRunner(Runner):
    def __init__(self, session: SessionContext, settings: Live[ApprovalSettings]) -> None:
        super().__init__(session.root, session.secrets)
        root, scratch = session.root, session.scratch
        self._session = session
        self._settings = settings
        availability.require_system()
        self._is_linux = sys.platform == "linux"
        stand_ins = StandIns(scratch.sandbox / "stand-ins")
        for folder in (scratch.outputs, stand_ins.folder):
            scratch.make(folder)
        self._machine = Machine(root, session.home.path, scratch, stand_ins, can_mount=self._is_linux)
        if self._machine.holds_a_home(root):
            raise availability.unavailable(
                "too_wide", f"{root} holds more than a project. Start in a project's folder."
            )
        untrusted_folders.add(root)
        self._program = availability.find_sandbox()
        top = repository_around(root)
        top = top if top and not self._machine.holds_a_home(top) else root
        self._project = Project(root, top, session.home, scratch, stand_ins)
        self._hosts = HostAccess(session, settings)
        self._proxy = Proxy(self._hosts, session.secrets)
        self._ports = Ports()
        self._started: list[_Started] = []  # the last is the current one
        self._variables = Variables(session.secrets)
        self._one_at_a_time = asyncio.Lock()
        # Whether something may have run in the sandbox since the workspace was last checked, and since the turn began.
        self._unchecked = self._used = False
        self._watching: asyncio.Task[None] | None = None

    @classmethod
    async def tested(cls, session: SessionContext, settings: Live[ApprovalSettings]) -> Self:
        """Returns a runner whose sandbox has passed its self-test. Raises HandrailError with the cause and the cure."""
        runner = None
        try:
            runner = cls(session, settings)
            await runner._prepare()
            box, env = runner._started[-1].box, runner._environment()
            await asyncio.to_thread(availability.self_test, box, env, session.scratch.outputs)
        except BaseException as error:
            if runner:
                await runner.aclose()
            if isinstance(error, BubblewrapError):
                raise availability.explain_failure(str(error)) from None
            if isinstance(error, OSError):
                raise availability.unavailable("failed", f"Cannot use {error.filename}: {error.strerror}.") from None
            raise
        return runner

    @asynccontextmanager
    async def running(self, call_id: str, command: str) -> AsyncIterator[list[str]]:
        async with self._one_at_a_time:
            notes = await self._check()
            try:
                await self._prepare(for_git=switches_files(command))
            except HandrailError as error:
                raise ToolError(f"The sandbox did not start, so the command did not run: {error}") from None
            self._hosts.begin(call_id)
            self._unchecked = self._used = True
            try:
                yield notes
            finally:
                notes += await self._check()
            notes += self._adopt(named_by(command, self._root))
            self._forward_ports()
        notes += await self._hosts.settled()
        if self._unchecked and (self._watching is None or self._watching.done()):
            self._watching = asyncio.create_task(self._watch_servers())

    def start(
        self, command: str, capture: Capture, mark: str | None = None, variables: Mapping[str, str] | None = None
    ) -> Job:
        env = watchdog.marked({**self._environment(), **(variables or {})}, mark)
        return Job(self._started[-1].box.spawn, command, env, capture)

    def is_asking(self) -> bool:
        return self._hosts.is_asking

    def explain_failure(self, output: str) -> str | None:
        return hint_for(output, self._machine.home, self._root)

    @asynccontextmanager
    async def outside(self, writes: Sequence[Path]) -> AsyncIterator[None]:
        """Wraps an approved call that does not run in the sandbox. What it leaves is the user's own."""
        await self._check()
        if secrets := [path for path in writes if is_secret_file_name(path.name)]:
            await self._accept()
        try:
            yield
        finally:
            if secrets:
                await _in_thread(self._project.scan)
                self._adopt(secrets.__contains__)
            if self._unchecked:
                await self._accept()

    async def masked_files(self) -> list[str]:
        """Returns the names of the workspace's files that commands cannot see now."""
        async with self._one_at_a_time:
            await self._check()
            await self._prepare()
        paths = (rule.path for rule in self._started[-1].masks.rules)
        return [name_in(self._root, path) for path in paths if path.is_relative_to(self._root)]

    async def end_turn(self) -> None:
        await self._hosts.end_turn()
        await self._check()
        self._project.hand_over()
        if self._used:
            self._used = False
            await self._report(self._project.check_objects)

    async def aclose(self) -> None:
        if self._watching:
            self._watching.cancel()
        self._ports.close()
        while self._started:
            self._close(self._started.pop())
        await self._check()
        self._project.close()

    async def _prepare(self, *, for_git: bool = False) -> None:
        """Makes the current sandbox one whose rules fit the workspace as it is now."""
        may_show = await self._accept()
        for_git = for_git and await _in_thread(self._project.open_to_git)
        current = self._started[-1] if self._started else None
        fingerprint = self._project.fingerprint(), may_show
        if for_git or not (current and current.fingerprint == fingerprint and self._still_holds(current)):
            self._started.append(current := await _in_thread(lambda: self._start_box(fingerprint, may_show, for_git)))
            current.proxy = Listener(current.box.new_socket("127.0.0.1"), 0, self._proxy.serve)
        self._forward_ports()

    async def _accept(self) -> set[Path]:
        """Takes the workspace as it is for the user's own. Returns the secret files that the user lets be read."""
        grants = [*self._session.approvals.grants(), *folder_grants(self._settings(), self._root)]

        def granted(kind: str) -> list[Path]:
            paths = (real(grant.value) for grant in grants if grant.kind == kind)
            outside = (path for path in paths if path.exists() and not path.is_relative_to(self._root))
            return [
                path for path in outside if not (self._machine.holds_a_home(path) or self._session.paths.in_home(path))
            ]

        writable, protected = granted("write"), self._session.feature(Protect).read_only_paths()
        untrusted_folders.update(writable)
        await _in_thread(lambda: self._project.accept(writable, granted("read"), protected))
        return {real(grant.value) for grant in grants if grant.kind == "secret"}

    def _still_holds(self, started: _Started) -> bool:
        sockets = host_sockets() if self._is_linux else set()
        if started.is_for_git or any(is_shown(real(path), started.rules) for path in sockets - started.sockets):
            return False
        started.sockets = sockets
        return started.box.status().is_intact

    def _start_box(self, fingerprint: object, may_show: set[Path], for_git: bool) -> _Started:
        project_rules, masks = self._project.rules(may_show, for_git=for_git)
        uncovered = in_order([*self._machine.rules, *(rule for rule in project_rules if not _covers(rule))])
        # A link may lead to a secret that is hidden anyway.
        covers = [rule for rule in project_rules if _covers(rule) and is_shown(rule.path, uncovered)]
        own_settings = Rule(self._machine.home / ".gitconfig", "read", masks.git_settings)
        rules = in_order([*uncovered, *covers, own_settings])
        rules = [rule for rule in rules if not _is_in_hidden_folder(rule, covers)]
        if not self._is_linux:
            box = Seatbelt(rules, self._root, self._session.log.session_id, self._open_ports)
            return _Started(box, fingerprint, rules, masks, set(), for_git)
        sockets = host_sockets()
        shown = (path for path in map(real, sockets) if is_shown(path, rules) and path.is_socket())
        rules = in_order([*rules, *(Rule(path, "hide") for path in shown)])
        return _Started(Bubblewrap(self._program, rules, self._root), fingerprint, rules, masks, sockets, for_git)

    async def _check(self) -> list[str]:
        """Takes back what the rules could not prevent, if anything has run since the last check."""
        if not self._unchecked:
            return []
        busy = [started for started in self._started if started.box.status().has_processes]
        self._unchecked = bool(busy)
        notes = await self._report(self._project.check)
        if not any(started.is_for_git for started in busy):
            self._project.close_to_git()
        return notes

    async def _report(self, check: Callable[[], Iterable[str]]) -> list[str]:
        """Runs a check, tells the user what it did, and returns the same for the model."""
        found = await _in_thread(lambda: list(check()))
        return [self._warn("taken_back", f"The sandbox stepped in: {text}.") for text in found]

    def _adopt(self, is_named: Callable[[Path], bool]) -> list[str]:
        return [self._warn("masked", f"{text}.") for text in self._project.adopt(is_named)]

    def _warn(self, kind: str, text: str) -> str:
        self._session.log.notify(Cause(kind=kind, text=text), "warning")
        return text

    def _forward_ports(self) -> None:
        """Opens the sandbox's servers to the user and to later commands, and closes sandboxes that are done."""
        current, servers = self._started[-1], dict[int, tuple[Box, str]]()
        for started in list(self._started) if self._unchecked or len(self._started) > 1 else ():
            status = started.box.status()
            if started is not current and not status.has_processes:
                self._started.remove(started)
                self._close(started)
            own = self._ports.own_in(started.box) | ({started.proxy.port} if started.proxy else set())
            servers |= {port: (started.box, address) for port, address in status.servers.items() if port not in own}
        if self._is_linux:
            for port, on_host in self._ports.update(current.box, servers, self._hosts.host_ports()).items():
                url = f"http://127.0.0.1:{on_host}"
                text = f"A server in the sandbox listens on port {port}. You can open it at {url}"
                self._session.log.notify_in_turn(Cause(kind="server", text=text, data={"port": port, "url": url}))

    async def _watch_servers(self) -> None:
        """Follows background jobs, which may start or stop listening at any time."""
        while any(started.box.status().has_processes for started in self._started):
            await asyncio.sleep(_WATCH_SECONDS)
            async with self._one_at_a_time:
                self._forward_ports()

    def _open_ports(self) -> set[int]:
        return self._hosts.host_ports() | {started.proxy.port for started in self._started if started.proxy}

    def _environment(self) -> dict[str, str]:
        current = self._started[-1]
        assert current.proxy
        git_settings = {} if self._is_linux else {"GIT_CONFIG_GLOBAL": str(current.masks.git_settings)}
        return self._variables.for_command(current.proxy.port) | self._machine.variables | git_settings

    def _close(self, started: _Started) -> None:
        if started.proxy:
            started.proxy.close()
        started.box.close()


def _covers(rule: Rule) -> bool:
    return rule.access == "hide" or rule.source is not None


def _is_in_hidden_folder(rule: Rule, masks: list[Rule]) -> bool:
    return any(mask.access == "hide" and mask.path in rule.path.parents for mask in masks)


async def _in_thread(work: Callable[[], T]) -> T:
    """Runs work off the event loop. A cancel waits for it, so that no two pieces of work ever overlap."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
