"""Decides which hosts sandboxed commands may reach, and asks the user about new ones."""

import asyncio
from collections.abc import Sequence
from ipaddress import ip_address

from handrail.approval.access import Concern
from handrail.approval.grants import Grant
from handrail.features.base import SessionContext
from handrail.settings.approval import ApprovalSettings
from handrail.settings.fields import Live
from handrail.system.hosts import as_address, is_listed, is_private, join_host, split_host


class HostAccess:
    """An answer of "once", and a rejection, hold until the next command starts."""

    def __init__(self, session: SessionContext, settings: Live[ApprovalSettings]) -> None:
        self._session = session
        self._settings = settings
        # The call that a question belongs to. It is None between turns, when nobody can be asked.
        self._call_id: str | None = None
        self._answers: dict[str, asyncio.Task[bool]] = {}
        self._notes: list[str] = []

    @property
    def is_asking(self) -> bool:
        return not all(answer.done() for answer in self._answers.values())

    def allowed(self) -> list[str]:
        granted = (grant.value for grant in self._session.approvals.grants() if grant.kind == "host")
        return [*self._settings().allow_host, *granted]

    def host_ports(self) -> set[int]:
        """Returns the ports of the user's machine that are open to the sandbox."""
        named = filter(None, map(split_host, self._settings().allow_host))
        return {port for host, port in named if host == "127.0.0.1" and port}

    def begin(self, call_id: str) -> None:
        self._call_id = call_id
        self._answers = {name: answer for name, answer in self._answers.items() if not answer.done()}

    async def settled(self) -> list[str]:
        """Waits for the answer to a question that outlasted its command. Returns the notes for the model."""
        for name, answer in list(self._answers.items()):
            if not answer.done() and await asyncio.shield(answer):
                self._notes.append(f"The user has allowed {name} now. Run again any command that gave up waiting.")
        notes, self._notes = self._notes, []
        return list(dict.fromkeys(notes))

    async def end_turn(self) -> None:
        self._call_id, answers, self._answers = None, self._answers, {}
        for answer in answers.values():
            answer.cancel()
        await asyncio.gather(*answers.values(), return_exceptions=True)

    async def allows(self, host: str, port: int) -> bool:
        if is_listed(host, port, self.allowed()):
            return True
        if (address := as_address(host)) and is_private(address):
            return bool(self.usable_addresses(host, [host], port))
        name = join_host(host, port)
        if self._call_id is None:
            return self._refuse(name, "no turn is running in which to ask")
        if name not in self._answers:
            self._answers[name] = asyncio.create_task(self._ask(self._call_id, name))
        return await asyncio.shield(self._answers[name])

    def usable_addresses(self, host: str, addresses: Sequence[str], port: int) -> list[str]:
        """Returns those of a host's addresses that may be used. A private one must be allowed by itself."""
        named = self._settings().allow_host
        usable = [each for each in addresses if not is_private(ip_address(each)) or is_listed(each, port, named)]
        if not usable:
            self._refuse(join_host(addresses[0], port), f"{host} is on the user's own machine or network")
        return usable

    async def _ask(self, call_id: str, name: str) -> bool:
        concern = Concern(f"A command in the sandbox wants to connect to {name}.", Grant("host", name))
        answer = await self._session.approvals.ask(call_id, "network", name, concern)
        if answer is None:
            return self._refuse(name, "it is not allowed, and there is nobody to ask")
        if answer.decision == "reject":
            advice = f"The user says: {answer.feedback}" if answer.feedback else "Go on without it."
            self._notes.append(f"The sandbox blocked {name}, as the user rejected it. {advice}")
        return answer.decision != "reject"

    def _refuse(self, name: str, why: str) -> bool:
        self._notes.append(f"The sandbox blocked {name}: {why}. Go on without it, or tell the user what you need.")
        self._session.warn("host_refused", f"The sandbox blocked a connection to {name}.", host=name)
        return False
