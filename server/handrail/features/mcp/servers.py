"""A session's MCP servers, and their tools among the session's own."""

import asyncio
import importlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from handrail.core.messages import Json, ToolSpec
from handrail.core.ports import Invocation, PreparedCall, Tool
from handrail.errors import ToolError, UsageError
from handrail.features.mcp.config import ServerEntry, parse_entry, read_entries
from handrail.features.mcp.names import legal_names
from handrail.settings import Config
from handrail.system.secrets import is_secret_name
from handrail.system.shell import child_environment

if TYPE_CHECKING:
    from handrail.features.mcp.connection import Connection


@dataclass
class _Server:
    entry: ServerEntry
    starting: asyncio.Task[None] = field(init=False)
    connection: "Connection | None" = None
    specs: list[ToolSpec] = field(default_factory=list)


class McpServers:
    def __init__(
        self, config: Config, tools: dict[str, Tool], given: Mapping[str, Json], warn: Callable[[str], None]
    ) -> None:
        """`given` are the front end's servers. They replace those of the same name in `mcp.json`."""
        self._config = config
        self._tools = tools
        self._given = given
        self._warn = warn
        self._path = config.home / "mcp.json"
        self._servers: dict[str, _Server] = {}
        self._published: list[str] = []

    async def refresh(self) -> None:
        """Makes the running servers those that are configured now, and waits a limited time for new ones."""
        entries = self._entries()
        await self._stop([name for name, server in self._servers.items() if server.entry != entries.get(name)])
        new = {name: _Server(entry) for name, entry in entries.items() if name not in self._servers}
        if not new:
            return
        self._servers |= new
        for name, server in new.items():
            server.starting = asyncio.create_task(self._start(name, server))
        seconds = self._config.settings.mcp_startup_wait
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
                if entry := parse_entry(item, self._config.env if is_users else None):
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

        variables = self._config.env if server.entry.url else child_environment(self._config)
        environment = {key: value for key, value in variables.items() if not is_secret_name(key)}
        server.connection = Connection(name, server.entry, self._config.root, environment, on_tools)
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
        """In the order of the configuration, whichever server was quicker, so that a cached prefix stays valid."""
        for name in self._published:
            self._tools.pop(name, None)
        offered = {
            (name, spec.name): (server.connection, spec)
            for name, server in self._servers.items()
            for spec in server.specs
            if server.connection
        }
        names = legal_names(offered, taken=self._tools)
        for pair, (connection, spec) in offered.items():
            renamed = ToolSpec(names[pair], self._config.redact(spec.description), spec.parameters)
            self._tools[renamed.name] = Tool(renamed, partial(_plan, connection, spec.name))
        self._published = list(names.values())


async def _plan(connection: "Connection", tool: str, invocation: Invocation) -> PreparedCall:
    """Never read-only: a server's own hint is not the user's word."""
    summary = json.dumps(invocation.arguments, ensure_ascii=False)
    try:
        summary.encode()
    except UnicodeEncodeError:  # the SDK would drop the connection over it
        raise ToolError("The arguments hold half of a surrogate pair. Send the call again without it.") from None
    return PreparedCall(partial(connection.call, tool, invocation.arguments, invocation.show_output), summary)
