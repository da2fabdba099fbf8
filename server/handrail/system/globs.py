"""Globs. Handed to ripgrep as it is, one would override the ignore files."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from handrail.errors import ToolError

_TOKEN = re.compile(r"\*\*/|\*+|\[!?[^\]]+\]|\\.|.", re.DOTALL)
_SIMPLE_NAME = re.compile(r"[\w.*?-]*(?:\{[\w.*,-]+\})?[\w.*?-]*")
_LONGEST = 1000
_MOST_WILDCARDS = 8


class Glob:
    """A pattern as in .gitignore: without a slash it matches a name at any depth. A leading `!` inverts it."""

    def __init__(self, glob: str) -> None:
        self._inverted = glob.startswith("!")
        self._glob = glob.removeprefix("!").removeprefix("./").removeprefix("/")
        if "," in glob and "{" not in glob:  # a list, such as "*.js, *.ts"
            self._glob = "{" + self._glob.replace(", ", ",") + "}"
        anywhere = "" if "/" in self._glob.rstrip("/") or glob.startswith("/") else "(?:.*/)?"
        below = "(?:/.*)?" if self._inverted or not self._glob.endswith("*") else ""
        if len(glob) > _LONGEST or any(len(re.findall(r"\*+", part)) > _MOST_WILDCARDS for part in glob.split(",")):
            raise ToolError(f"The glob has more than {_LONGEST} characters or {_MOST_WILDCARDS} wildcards. Shorten it.")
        try:
            self._pattern = re.compile(anywhere + _translated(self._glob.rstrip("/")) + below, re.DOTALL)
        except re.error:
            raise ToolError(f"The glob {glob!r} is not valid. Write one such as src/**/*.{{js,ts}}.") from None

    def matches(self, *names: str) -> bool:
        """Whether it matches a path, given as several `names` for it."""
        return any(self._pattern.fullmatch(name) for name in names) != self._inverted

    def ripgrep_options(self) -> list[str]:
        """Lets ripgrep skip most files that cannot match."""
        name = self._glob.rpartition("/")[2]
        if self._inverted or "*." not in name or "**" in name or not _SIMPLE_NAME.fullmatch(name):
            return []
        return [f"--type-add=wanted:{name}", "--type=wanted"]


def checked_glob(glob: str) -> str:
    """Returns an entry of `protect` as it is. Raises ValueError if it cannot be used."""
    if glob.startswith(("!", "~")) or ".." in glob.split("/") or not glob.strip("./"):
        raise ValueError("write a pattern for paths inside the workspace, such as tests or *.test.js")
    try:
        Glob(glob)
    except ToolError as error:
        raise ValueError(str(error)) from None
    return glob


@cache
def covering(globs: tuple[str, ...]) -> Callable[[str], str | None]:
    """Returns a function from a relative path to the topmost path on its way that a glob matches, in any case."""
    patterns = [Glob(glob.lower()) for glob in globs]

    @lru_cache(maxsize=1 << 18)
    def topmost(name: str) -> str | None:
        folder = name.rstrip("/").rpartition("/")[0]
        above = topmost(f"{folder}/") if folder else None
        bare = name.rstrip("/")
        return above or (bare if any(each.matches(bare.lower(), name.lower()) for each in patterns) else None)

    return topmost


def _translated(glob: str) -> str:
    parts, depth = [], 0
    for token in _TOKEN.findall(glob):
        depth += (token == "{") - (token == "}")
        known = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|" if depth else ","}
        if token in known:
            parts.append(known[token])
        elif token.startswith("**"):
            parts.append(".*")
        elif token.startswith("[") and len(token) > 1:
            parts.append("[" + re.sub("^!", "^", token[1:].replace("[", r"\[")))
        else:
            parts.append(re.escape(token[-1]))
    return "".join(parts)
