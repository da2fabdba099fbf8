"""One MCP server: keeps its tool list fresh, calls its tools, and reconnects after it has gone away."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import anyio
from mcp import Client, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from handrail import __version__
from handrail.core.messages import Json, ToolSpec
from handrail.core.ports import Outcome
from handrail.errors import ToolError
from handrail.features.mcp.config import ServerEntry
from handrail.features.mcp.transport import FailureDetail, open_streams
from handrail.system.secrets import redactor

_MOST_TOOLS = 1_000
_DESCRIPTION_CHARS = 2_000
_QUOTED_CHARS = 600
_START_SECONDS = 120
_RELIST_WAIT = 2

# Without a handler, Python would print the SDK's tracebacks on the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    def __init__(
        self,
        name: str,
        entry: ServerEntry,
        root: Path,
        environment: Mapping[str, str],
        on_tools: Callable[[list[ToolSpec]], None],
    ) -> None:
        self._name = name
        self._entry = entry
        self._root = root
        self._environment = environment
        self._on_tools = on_tools
        self._redact = redactor([*entry.env.items(), *entry.headers.items()])
        self._task: asyncio.Task[None] | None = None
        self._client: Client | None = None
        self._failure = "it was stopped"
        self._detail = FailureDetail()
        self._scope = anyio.CancelScope()
        self._settled, self._stale, self._fresh = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def connect(self) -> Client:
        """Raises ToolError. Cancelling it ends only the wait."""
        if self._task is None or self._task.done():
            self._scope, self._settled, self._detail = anyio.CancelScope(), asyncio.Event(), FailureDetail()
            self._task = asyncio.create_task(self._run())
        await self._settled.wait()
        if self._client is None:
            raise ToolError(self._explained(f"did not start: {self._failure}."))
        return self._client

    async def call(self, tool: str, arguments: Json, show_output: Callable[[str], None]) -> Outcome:
        """Calls a tool. If this is cancelled, the SDK tells the server."""

        async def show_progress(progress: float, total: float | None, message: str | None) -> None:
            if message:
                show_output(self._redact(message) + "\n")

        client = await self.connect()
        try:
            result = await client.call_tool(tool, arguments, progress_callback=show_progress)
        except (ConnectionClosedError, SessionNotFoundError):
            await self.aclose()
            raise ToolError(self._explained("went away. The next call connects to it again.")) from None
        except MCPError as error:
            raise ToolError(self._redact(str(error))) from None
        except ValidationError as error:  # further out, it would be taken for a fault in the arguments
            raise ToolError(self._explained(f"may have run the call, but {_cause(error)}.")) from None
        with anyio.move_on_after(_RELIST_WAIT):  # tools that the call added belong in the next request
            await self._fresh.wait()
        return Outcome(self._redact(_result_text(result)), "error" if result.is_error else "ok")

    async def aclose(self) -> None:
        # Not Task.cancel, which would break through the shield behind which the SDK ends the process.
        self._scope.cancel()
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        """Holds the connection. One task does, as the SDK's task groups must be left by the task that entered them."""
        client = Client(
            open_streams(self._entry, self._root, self._environment, self._detail),
            client_info=types.Implementation(name="handrail", version=__version__),
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
        )
        try:
            with self._scope, anyio.fail_after(_START_SECONDS) as starting:
                async with client, anyio.create_task_group() as tasks:
                    tasks.start_soon(self._listen, client)
                    await self._list_tools(client)
                    starting.deadline = float("inf")
                    self._client = client
                    self._settled.set()
                    while await self._stale.wait():
                        with suppress(MCPError):  # the old list stands, and a call will show what is wrong
                            await self._list_tools(client)
        except Exception as error:
            self._failure = _cause(error)
        finally:
            self._client = None
            self._settled.set()

    async def _list_tools(self, client: Client) -> None:
        self._stale.clear()
        found: dict[str, types.Tool] = {}
        cursors: list[str | None] = [None]
        while client.server_capabilities.tools is not None:
            page = await client.list_tools(cursor=cursors[-1])
            found |= {tool.name: tool for tool in page.tools}
            if max(len(found), len(cursors)) > _MOST_TOOLS:
                raise ValueError(f"it lists more than {_MOST_TOOLS:,} tools or pages")
            if not page.next_cursor or page.next_cursor in cursors:
                break
            cursors.append(page.next_cursor)
        wanted = self._entry.include_tools
        self._on_tools([_spec(tool) for tool in found.values() if wanted is None or tool.name in wanted])
        if not self._stale.is_set():
            self._fresh.set()

    async def _listen(self, client: Client) -> None:
        """Subscribes to changes of the tool list, which from protocol 2026-07-28 on come only to a subscriber."""
        if (tools := client.server_capabilities.tools) and tools.list_changed:
            with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        pass

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._fresh.clear()
            self._stale.set()

    def _explained(self, what: str) -> str:
        if self._entry.url:  # it may hold a key
            what = what.replace(self._entry.url, "its URL")
        said = self._redact(self._detail.text)[-_QUOTED_CHARS:]
        return self._redact(f"The MCP server {self._name} {what}") + (said and f" It said:\n{said}")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"no answer in {_START_SECONDS} s"
    if isinstance(error, ValidationError):
        return f"its answer is not valid MCP, at {'.'.join(map(str, error.errors()[0]['loc']))}"
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    return (str(error) or type(error).__name__).rstrip(".")


def _spec(tool: types.Tool) -> ToolSpec:
    """Converts a tool. Some providers refuse `$schema`, and an object without `properties`."""
    schema = {key: value for key, value in tool.input_schema.items() if key != "$schema"}
    description = (tool.description or tool.title or tool.name)[:_DESCRIPTION_CHARS]
    return ToolSpec(tool.name, description, {"type": "object", "properties": {}, **schema})


def _result_text(result: types.CallToolResult) -> str:
    parts = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not any(block.type == "text" for block in result.content):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or "(no output)"


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[{block.name}]({block.uri})"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"{resource.uri}:\n{resource.text}"
        case types.EmbeddedResource():
            return f"[binary resource {block.resource.uri}, not shown]"
    return f"[{block.mime_type}, not shown]"
