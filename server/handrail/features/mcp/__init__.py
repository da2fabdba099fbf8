"""The tools of MCP servers. Only `connection` and `transport` import the SDK, which is slow to load."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from handrail.core.ports import Tool
from handrail.features.base import Feature
from handrail.settings.features import McpSettings

if TYPE_CHECKING:
    from handrail.features.mcp.servers import McpServers


class Mcp(Feature[McpSettings]):
    _servers: "McpServers | None" = None

    def tools(self) -> Iterable[Tool]:
        return self._servers.tools if self._servers else ()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._servers or self.session.mcp_servers or os.path.exists(self.session.home.mcp_file):
            from handrail.features.mcp.servers import McpServers

            self._servers = self._servers or McpServers(self.session)
            await self._servers.refresh(self.settings().mcp_startup_wait)
        yield

    async def aclose(self) -> None:
        if self._servers:
            await self._servers.aclose()
