"""Stage: holds every result to its cap, and saves what it cuts for paging."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from handrail.core.ports import Handler, Invocation, Outcome, Tool
from handrail.settings.fields import Live
from handrail.settings.tools import ToolSettings
from handrail.system.scratch import Scratch
from handrail.system.truncation import both_ends

_CHARACTERS_PER_TOKEN = 4
_SHARE_OF_WINDOW = 0.1


class OutputLimit:
    def __init__(
        self,
        settings: Live[ToolSettings],
        scratch: Scratch,
        window: Callable[[], int],
        untrusted: Callable[[str], bool],
    ) -> None:
        """`untrusted` says whether a setting comes from a file that may only lower it."""
        self._settings = settings
        self._scratch = scratch
        self._window = window
        self._untrusted = untrusted

    def limit_of(self, name: str, tool: Tool | None) -> int:
        """Returns the most characters that a result of this tool may have."""
        settings = self._settings()
        by_window = int(self._window() * _SHARE_OF_WINDOW * _CHARACTERS_PER_TOKEN)
        general = settings.max_tool_output_length or by_window
        if self._untrusted("max_tool_output_length"):
            general = min(general, by_window)
        return settings.tool_output_lengths.get(name) or (tool and tool.output_limit) or general

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        outcome = await inner(invocation)
        text, limit = outcome.text, invocation.output_limit
        if len(text) <= limit:
            return outcome
        if file := self._scratch.new_output():
            with closing(file):
                file.append(text)
        half = len(text) // 2
        cut = both_ends(text[:half], text[half:], limit, len(text), file.path if file else None)
        return replace(outcome, text=cut)
