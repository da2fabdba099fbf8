"""What the user and the project add to a session: instructions, skills, prompt files and MCP servers."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from handrail.core.log import Log
from handrail.core.messages import Json
from handrail.core.ports import Tool
from handrail.events import Notice
from handrail.features.documents import Documents
from handrail.features.instructions import Instructions
from handrail.features.prompt_files import Command, PromptFiles
from handrail.features.skills import Skills
from handrail.pipeline.subfolders import SubfolderInstructions
from handrail.settings import Config

if TYPE_CHECKING:
    from handrail.features.mcp.servers import McpServers


class Ecosystem:
    """`instructions` belongs in the system prompt, and changes only at the start of a turn."""

    def __init__(
        self,
        config: Config,
        log: Log,
        tools: dict[str, Tool],
        mcp_servers: Mapping[str, Json],
        window: Callable[[], int],
    ) -> None:
        self._config = config
        self._log = log
        self._tools = tools
        self._given_servers = mcp_servers
        self._mcp: McpServers | None = None
        self._in_turn = False
        self._warned: set[str] = set()
        self._unshown: list[str] = []
        documents = Documents(config, self._warn)
        self._instructions = Instructions(config, documents, window, self._warn)
        self._skills = Skills(documents, self._warn)
        self._prompts = PromptFiles(documents)
        self.instructions = ""
        self.stage = SubfolderInstructions(self._instructions, log)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._in_turn = True
        try:
            self._show_warnings()
            self._reread()
            await self._refresh_servers()
            yield
        finally:
            self._in_turn = False

    def expand(self, text: str) -> str:
        """Replaces `/name arguments` by that prompt file's text. Any other text stays as it is."""
        return self._prompts.expand(text)

    def commands(self) -> list[Command]:
        return self._prompts.commands()

    async def aclose(self) -> None:
        if self._mcp:
            await self._mcp.aclose()

    def _reread(self) -> None:
        self._skills.reload()
        tool, listing = self._skills.tool, self._skills.listing(self._instructions.room // 2)
        if listing:
            self._tools.setdefault(tool.spec.name, tool)
        elif self._tools.get(tool.spec.name) is tool:
            del self._tools[tool.spec.name]
        self.instructions = "\n\n".join(filter(None, [*self._instructions.for_system_prompt(), listing]))

    async def _refresh_servers(self) -> None:
        if self._mcp is None and (self._given_servers or os.path.exists(self._config.home / "mcp.json")):
            from handrail.features.mcp.servers import McpServers

            self._mcp = McpServers(self._config, self._tools, self._given_servers, self._warn)
        if self._mcp:
            await self._mcp.refresh()

    def _warn(self, message: str) -> None:
        """Once a session, and never between turns, as nothing may follow `turn_ended`."""
        if message not in self._warned:
            self._warned.add(message)
            self._unshown.append(message)
            if self._in_turn:
                self._show_warnings()

    def _show_warnings(self) -> None:
        while self._unshown:
            self._log.emit(Notice(level="warning", message=self._config.redact(self._unshown.pop(0))))
