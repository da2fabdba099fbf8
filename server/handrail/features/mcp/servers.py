"""A session's MCP servers, and their tools among the session's own."""

import asyncio
import importlib
import json
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from handrail.core.messages import ToolSpec
from handrail.core.ports import Invocation, PreparedCall, Tool
from handrail.errors import ToolError, UsageError
from handrail.features.base import SessionContext
from handrail.features.mcp.config import ServerEntry, parse_entry, read_entries
from handrail.features.mcp.names import legal_names
from handrail.system.processes import child_environment
from handrail.system.watchdog import watchdog

if TYPE_CHECKING:
    from handrail.features.mcp.connection import Connection


@dataclass
class _Server:
    entry: ServerEntry
    starting: asyncio.Task[None] = field(init=False)
    connection: "Connection | None" = None
    specs: list[ToolSpec] = field(default_factory=list)


class McpServers:
    """The front end's servers replace those of the same name in `mcp.json`."""

    def __init__(self, session: SessionContext) -> None:
        self.tools: list[Tool] = []
        self._session = session
        self._given = session.mcp_servers
        self._warn = partial(session.warn, "mcp")
        self._path = session.home.mcp_file
        self._servers: dict[str, _Server] = {}

    async def refresh(self, seconds: float) -> None:
        """Makes the running servers those that are configured now, and waits so long for new ones."""
        entries = self._entries()
        await self._stop([name for name, server in self._servers.items() if server.entry != entries.get(name)])
        new = {name: _Server(entry) for name, entry in entries.items() if name not in self._servers}
        if not new:
            return
        self._servers |= new
        for name, server in new.items():
            server.starting = asyncio.create_task(self._start(name, server))
        await asyncio.wait([server.starting for server in new.values()], timeout=seconds)
        if late := [name for name, server in new.items() if not server.starting.done()]:
            self._warn(
                f"Going on without the MCP server {', '.join(late)}, not ready after {seconds:g} s. "
                "Its tools join when it is; mcp_startup_wait sets the wait."
            )

    async def aclose(self) -> None:
        await self._stop(list(self._servers))

    def _entries(self) -> dict[str, ServerEntry]:
        try:
            written = read_entries(self._path)
        except UsageError as error:
            self._warn(str(error))
            written = {}
        entries = {}
        for name, item in {**written, **self._given}.items():
            is_users = name not in self._given  # only the user's own file may pass keys on
            try:
                if entry := parse_entry(item, self._session.secrets.variables if is_users else None):
                    entries[name] = entry
            except ValueError as error:
                self._warn(f"Skipped the MCP server {name}{f' in {self._path}' if is_users else ''}: {error}.")
        return entries

    async def _start(self, name: str, server: _Server) -> None:
        def on_tools(specs: list[ToolSpec]) -> None:
            server.specs = specs
            self._publish()

        # The SDK takes about a second to load, in which the session must still answer.
        await asyncio.to_thread(importlib.import_module, "handrail.features.mcp.connection")
        from handrail.features.mcp.connection import Connection

        secrets = self._session.secrets
        # A server at a URL is no child, and the variables only name its proxy.
        environment = secrets.variables if server.entry.url else watchdog.marked(child_environment(secrets.passed))
        server.connection = Connection(name, server.entry, self._session.root, environment, on_tools)
        try:
            await server.connection.connect()
        except ToolError as error:
            self._warn(f"{error}\nGoing on without it. Check its entry; docs/mcp.md has the format.")

    async def _stop(self, names: list[str]) -> None:
        if not names:
            return
        stopped = [self._servers[name] for name in names]
        for server in stopped:
            server.starting.cancel()
        await asyncio.gather(*(server.connection.aclose() for server in stopped if server.connection))
        self._servers = {name: server for name, server in self._servers.items() if name not in names}
        self._publish()

    def _publish(self) -> None:
        """Renews `tools`, in the order of the configuration so that a cached prefix stays valid."""
        offered = {
            (name, spec.name): (server.connection, spec)
            for name, server in self._servers.items()
            for spec in server.specs
            if server.connection
        }
        names = legal_names(offered, taken=self._session.toolbox.added)
        self.tools = []
        for pair, (connection, spec) in offered.items():
            renamed = ToolSpec(names[pair], self._session.secrets.redact(spec.description), spec.parameters)
            self.tools.append(Tool(renamed, partial(_prepare, connection, spec.name)))


async def _prepare(connection: "Connection", tool: str, invocation: Invocation) -> PreparedCall:
    """Prepares a call. It never counts as read-only, as a server's own hint cannot stand in for approval."""
    summary = json.dumps(invocation.arguments, ensure_ascii=False)
    try:
        summary.encode()
    except UnicodeEncodeError:  # the SDK would drop the connection over it
        raise ToolError("The arguments hold half of a surrogate pair. Send the call again without it.") from None
    return PreparedCall(partial(connection.call, tool, invocation.arguments, invocation.show_output), summary)
