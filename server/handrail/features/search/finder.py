"""Lists and searches files with ripgrep, and shapes its output for the model."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from handrail.core.ports import Outcome
from handrail.features.search.ripgrep import ripgrep
from handrail.features.workspace import WorkspaceFiles
from handrail.system.globs import Glob

_SHOWN_COLUMNS = 400
# ripgrep cuts far behind what is shown, so that its cut leaves no part of a secret in sight.
_MATCH_OPTIONS = ("--heading", "--with-filename", "--line-number", "--crlf", "-M10000", "--max-columns-preview")
_FILE_MATCHES = re.compile(r"([^\0]+)\0((?:\d+:.*\n)+)(?:.+\n)?\r?\n?")  # a remark on a binary file may follow
_TOO_MANY = "\n[there is more; narrow the path, glob or pattern]"


class Finder:
    def __init__(
        self,
        files: WorkspaceFiles,
        secrets_below: Callable[[Path], Callable[[str], bool]],
        redact: Callable[[str], str],
    ) -> None:
        """`secrets_below` takes a folder, and returns a test for the paths in it that a search must skip."""
        self._files = files
        self._secrets_below = secrets_below
        self._redact = redact

    async def list_files(self, path: Path, glob: str) -> Outcome:
        output, more = await self._run(["--files"], path, glob)
        names = self._wanted([name.removeprefix("./") for name in output.split("\0")[:-1]], path, glob)
        names.sort(key=lambda name: (name.count("/"), name))  # so that a cut keeps the overview
        return Outcome(("\n".join(names) or "No files.") + more)

    async def search(self, pattern: str, path: Path, glob: str, unknown: list[str]) -> Outcome:
        multiline = ["--multiline"] if re.search(r"\n|(?<!\\)\\n", pattern) else []
        output, more = await self._run([*_MATCH_OPTIONS, *multiline, f"--regexp={pattern}"], path, glob)
        found = (
            {name.removeprefix("./"): lines for name, lines in _FILE_MATCHES.findall(output)} if "\0" in output else {}
        )
        if output and not found and path.is_file():
            return Outcome(f"{self._files.name(path)} is a binary file that matches.")
        names = sorted(self._wanted(list(found), path, glob))
        if path.is_dir():
            is_secret = self._secrets_below(path)
            base = f"{self._files.root.as_posix().rstrip('/')}/" if path.is_relative_to(self._files.root) else ""
            names = [name for name in names if not is_secret(base + name)]
        text = "".join(f"{name}:" + found[name][:-1].replace("\n", f"\n{name}:") + "\n" for name in names)
        lines = self._redact(text.replace("\r\n", "\n")).split("\n")[:-1]
        shown = (line if len(line) <= _SHOWN_COLUMNS else f"{line[:_SHOWN_COLUMNS]} [...]" for line in lines)
        ignored = f"\n[search has no argument `{unknown[0]}`; it takes pattern, path and glob]" if unknown else ""
        return Outcome(("\n".join(shown) or "No matches.") + more + ignored)

    async def _run(self, options: Sequence[str], path: Path, glob: str) -> tuple[str, str]:
        self._files.check_links(path)
        if not (path.is_dir() or path.is_file()):
            raise self._files.missing(path)
        if glob:
            options = [*options, *Glob(glob).ripgrep_options()]
        output, whole = await ripgrep(options, path, self._files.root)
        return output.decode(errors="replace"), "" if whole else _TOO_MANY

    def _wanted(self, names: list[str], path: Path, glob: str) -> list[str]:
        """Returns the names that match the glob, which models write relative to the workspace or to `path`."""
        if not glob:
            return names
        wanted, folder = Glob(glob), f"{self._files.name(path)}/"
        return [name for name in names if wanted.matches(name, name.removeprefix(folder))]
