"""The input box: its history, its completions, and its place on the screen."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import AnyFormattedText
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    CompletionsMenu,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.widgets import SearchToolbar

from handrail.app.sessions import Sessions
from handrail.errors import StoreError
from handrail.events import UserMessage
from handrail.frontends.text.progress import visible

_RECALLED_SESSIONS = 30
_MENU_ROWS = 8


def history_of(sessions: Sessions, root: Path) -> InMemoryHistory:
    """Returns the messages of this folder's stored sessions, so that no second file has to hold what was typed."""
    texts = []
    for summary in reversed(sessions.summaries(root)[:_RECALLED_SESSIONS]):
        with suppress(StoreError):  # a damaged session must not keep the chat from opening
            stored = sessions.events_of_type(summary.session_id, ["user_message"])
            texts += [event.text for event in stored if isinstance(event, UserMessage)]
    return InMemoryHistory(texts)


class SlashCompleter(Completer):
    def __init__(self, commands: Callable[[], Mapping[str, str]]) -> None:
        self._commands = commands

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        if typed.startswith("/") and typed.split() == [typed]:
            for name, description in self._commands().items():
                if name.startswith(typed[1:].lower()):
                    yield Completion(f"/{name}", -len(typed), display_meta=visible(description))


def layout(
    buffer: Buffer,
    above: Callable[[], AnyFormattedText],
    prompt: Callable[[], str],
    below: Callable[[], AnyFormattedText],
) -> Layout:
    def prefix(line: int, wrapped: int) -> AnyFormattedText:
        return [("class:prompt", " " * len(prompt()) if line or wrapped else prompt())]

    search = SearchToolbar()
    control = BufferControl(buffer, search_buffer_control=search.control, preview_search=True)
    box = Window(control, get_line_prefix=prefix, wrap_lines=True, dont_extend_height=True)
    parts: list[AnyContainer] = [
        Window(FormattedTextControl(above), wrap_lines=True, dont_extend_height=True),
        box,
        search,
        CompletionsMenu(max_height=_MENU_ROWS),
        Window(FormattedTextControl(below), height=1),
    ]
    return Layout(HSplit(parts), focused_element=box)
