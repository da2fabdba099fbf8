"""The `list_files` and `search` tools."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from handrail.core.arguments import checked_arguments, spec, unknown_arguments
from handrail.core.messages import Json
from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import ToolError
from handrail.features.files.access import Files
from handrail.features.search.ripgrep import ripgrep
from handrail.settings import Config
from handrail.system.globs import Glob
from handrail.system.shell import child_environment

_LIST = spec(
    "list_files",
    "List the files below a folder, without ignored ones. glob filters them, such as *.py.",
    {},
    {"path": "string", "glob": "string"},
)
_SEARCH = spec(
    "search",
    "Find a regular expression in files; gives path:line:text. Start it with (?i) to ignore case.",
    {"pattern": "string"},
    {"path": "string", "glob": "string"},
)
_SHOWN_COLUMNS = 400
# ripgrep cuts far behind what is shown, so that its cut leaves no part of a secret in sight.
_MATCH_OPTIONS = ("--heading", "--with-filename", "--line-number", "--crlf", "-M10000", "--max-columns-preview")
_FILE_MATCHES = re.compile(r"([^\0]+)\0((?:\d+:.*\n)+)(?:.+\n)?\r?\n?")  # a remark on a binary file may follow
_TOO_MANY = "\n[there is more; narrow the path, glob or pattern]"


class Finder:
    def __init__(self, config: Config, files: Files, secrets_below: Callable[[Path], Callable[[str], bool]]) -> None:
        """`secrets_below` takes a folder, and returns a test for the paths in it that a search must skip."""
        self.tools = [
            Tool(_LIST, self._plan_list, read_only=True),
            Tool(_SEARCH, self._plan_search, read_only=True),
        ]
        self._config = config
        self._files = files
        self._secrets_below = secrets_below

    async def _plan_list(self, invocation: Invocation) -> PreparedCall:
        given = checked_arguments(invocation)
        path = self._files.resolve(given.get("path", "."))
        summary = f"{self._files.name(path)} {given.get('glob', '')}".strip()
        return PreparedCall(partial(self._list, path, given), summary, read_only=True, reads=[path])

    async def _plan_search(self, invocation: Invocation) -> PreparedCall:
        given = checked_arguments(invocation)
        if not given["pattern"] or "\0" in given["pattern"]:
            raise ToolError("`pattern` is empty or holds a NUL character. To see file names, use list_files.")
        path = self._files.resolve(given.get("path", "."))
        summary = f"{given['pattern']} in {self._files.name(path)} {given.get('glob', '')}".strip()
        return PreparedCall(
            partial(self._search, path, given, unknown_arguments(invocation)), summary, read_only=True, reads=[path]
        )

    async def _list(self, path: Path, given: Json) -> Outcome:
        output, more = await self._run(["--files"], path, given)
        names = self._wanted([name.removeprefix("./") for name in output.split("\0")[:-1]], path, given)
        names.sort(key=lambda name: (name.count("/"), name))  # so that a cut keeps the overview
        return Outcome(("\n".join(names) or "No files.") + more)

    async def _search(self, path: Path, given: Json, unknown: list[str]) -> Outcome:
        multiline = ["--multiline"] if re.search(r"\n|(?<!\\)\\n", given["pattern"]) else []
        output, more = await self._run([*_MATCH_OPTIONS, *multiline, f"--regexp={given['pattern']}"], path, given)
        found = (
            {name.removeprefix("./"): lines for name, lines in _FILE_MATCHES.findall(output)} if "\0" in output else {}
        )
        if output and not found and path.is_file():
            return Outcome(f"{self._files.name(path)} is a binary file that matches.")
        names = sorted(self._wanted(list(found), path, given))
        if path.is_dir():
            is_secret = self._secrets_below(path)
            base = f"{self._files.root.as_posix().rstrip('/')}/" if path.is_relative_to(self._files.root) else ""
            names = [name for name in names if not is_secret(base + name)]
        text = "".join(f"{name}:" + found[name][:-1].replace("\n", f"\n{name}:") + "\n" for name in names)
        lines = self._config.redact(text.replace("\r\n", "\n")).split("\n")[:-1]
        shown = (line if len(line) <= _SHOWN_COLUMNS else f"{line[:_SHOWN_COLUMNS]} [...]" for line in lines)
        ignored = f"\n[search has no argument `{unknown[0]}`; it takes pattern, path and glob]" if unknown else ""
        return Outcome(("\n".join(shown) or "No matches.") + more + ignored)

    async def _run(self, options: Sequence[str], path: Path, given: Json) -> tuple[str, str]:
        self._files.check_links(path)
        if not (path.is_dir() or path.is_file()):
            raise self._files.missing(path)
        if "glob" in given:
            options = [*options, *Glob(given["glob"]).ripgrep_options()]
        output, whole = await ripgrep(options, path, self._files.root, child_environment(self._config))
        return output.decode(errors="replace"), "" if whole else _TOO_MANY

    def _wanted(self, names: list[str], path: Path, given: Json) -> list[str]:
        """Models write a glob from the workspace or from `path`; either counts."""
        if "glob" not in given:
            return names
        glob, folder = Glob(given["glob"]), f"{self._files.name(path)}/"
        return [name for name in names if glob.matches(name, name.removeprefix(folder))]
