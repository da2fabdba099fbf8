"""Text with colours, as lines for the terminal. Whatever comes in is made `visible` first."""

import io
import os
import re
import shutil

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import Heading, Markdown
from rich.text import Text
from rich.theme import Theme

from handrail.frontends.text.progress import visible

# No backgrounds, so that light and dark terminals both work.
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})
# With HTML on, `Vec<String>` would lose its second half.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MARKDOWN_CHARS = 100_000


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text  # not centred


class _Markdown(Markdown):
    elements = Markdown.elements | {"heading_open": _Heading}


def has_colour() -> bool:
    return not os.environ.get("NO_COLOR")


def text(words: str, style: str = "") -> str:
    return _painted(Text(visible(words), style))


def verbatim(words: str, style: str = "") -> str:
    """Paints a command or output, adding no line break."""
    return _painted(Text(visible(words), style), wraps=False)


def line(words: str, style: str = "") -> str:
    """Paints one line, cut to the terminal's width."""
    return _painted(Text(visible(" ".join(words[:1_000].split())), style, no_wrap=True, overflow="ellipsis"))


def markdown(source: str) -> str:
    if len(source) > _MARKDOWN_CHARS:  # rendering it would freeze the keys
        return verbatim(source)
    document = _Markdown("", code_theme="ansi_dark", hyperlinks=False)
    document.parsed = _PARSER.parse(visible(source))
    return re.sub(r" +$", "", _painted(document), flags=re.MULTILINE).strip("\n")


def diff(unified: str, most_lines: int | None = None) -> str:
    lines = visible(unified).rstrip("\n").split("\n")
    if lines[0].startswith("--- "):  # the line above it names the file
        lines = lines[2:]
    shown = [Text(f"  {row}", _DIFF_STYLES.get(row[:1], "dim")) for row in lines[:most_lines]]
    if len(shown) < len(lines):
        shown.append(Text(f"  … {len(lines) - len(shown):,} more lines", "dim"))
    return _painted(Text("\n").join(shown), wraps=False)


def _painted(renderable: RenderableType, *, wraps: bool = True) -> str:
    output = io.StringIO()
    console = Console(
        file=output,
        width=max(20, shutil.get_terminal_size().columns - 1),
        force_terminal=True,
        color_system="standard" if has_colour() else None,
        theme=_THEME,
        legacy_windows=False,
    )
    console.print(renderable, soft_wrap=not wraps)
    return output.getvalue().removesuffix("\n")
