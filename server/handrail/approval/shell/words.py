"""What the shell makes of one word."""

import glob
import os
import re
from dataclasses import dataclass

_PIECE = re.compile(
    r"""'(?P<single>[^']*)'"""
    r"""|"(?P<double>(?:[^"\\$`]|\\.|\$(?=[\s"/|)]))*+)\""""
    r"""|\\(?P<escaped>[^\n])"""
    r"""|(?P<bare>[^ \t\n'"\\$`;&|<>()]+|\$\Z)""",
    re.DOTALL,
)
# Braces, another user's home, and patterns that Python's glob reads otherwise than a shell does.
_EXPANDS = re.compile(r"^(?>.*?\{)(?>.*?(?:,|\.\.)).*\}|^~[^/]|\[[\^\[]|\[.*\"|(?:^|/)\.[^/]*[*?\[][^/]*/")
_LONGEST_CHECKED = 1_000


@dataclass(frozen=True)
class Word:
    """One word of a command. If it is not `known` before the command runs, `text` is its source."""

    text: str
    known: bool = True
    pattern: str | None = None

    @property
    def program(self) -> str:
        """Without its folder, and as a file system that ignores case would take it."""
        return re.split(r"[/\\]", self.text)[-1].lower().removesuffix(".exe")


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def literal_word(source: str) -> Word | None:
    """Returns the word's value, or None if it holds more than quotes, escapes and plain characters."""
    text, pattern, unquoted, at = [], [], [], 0
    while at < len(source):
        if not (piece := _PIECE.match(source, at)):
            return None
        kind, at = piece.lastgroup, piece.end()
        value = piece[kind or 0]
        if kind == "double":
            value = re.sub(r'\\(?:\n|([\\$`"]))', r"\1", value)
        text.append(value)
        pattern.append(value if kind == "bare" else glob.escape(value))
        unquoted.append(value if kind == "bare" else '"')
    bare = "".join(unquoted)
    if len(bare) > _LONGEST_CHECKED or _EXPANDS.search(bare):
        return Word(source, known=False)
    if bare.startswith("~"):
        home = os.path.expanduser("~")
        text[0], pattern[0] = home + text[0][1:], glob.escape(home) + pattern[0][1:]
    return Word("".join(text), pattern="".join(pattern) if re.search(r"[*?]|\[.*\]", bare) else None)
