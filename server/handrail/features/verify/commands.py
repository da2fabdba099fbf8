"""The user's own checks: `verify` and `verify_by_glob`."""

import re
import sys
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from handrail.features.base import SessionContext
from handrail.features.sandbox import Sandbox
from handrail.features.verify.problems import without_numbers
from handrail.settings.features import VerifySettings
from handrail.settings.fields import Live
from handrail.system.capture import Capture
from handrail.system.globs import Glob

_PLACEHOLDER = "{file}"
_VARIABLE = "HANDRAIL_FILE"
_READ_VARIABLE = f'"$env:{_VARIABLE}"' if sys.platform == "win32" else f'"${_VARIABLE}"'
_OUTPUT_CHARS = 100_000
_PLAIN_PATH = re.compile(r"[\w./-]+")
_QUOTED_OR_PLACEHOLDER = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\{file\}""")


class _Finished(NamedTuple):
    """`exit_code` is None after a timeout. `notes` are the sandbox's."""

    output: str
    exit_code: int | None
    notes: list[str]


class CheckCommands:
    def __init__(self, session: SessionContext, settings: Live[VerifySettings]) -> None:
        self._session = session
        self._settings = settings
        # For each check, what it said that was not Handrail's doing. A check of one file has an entry for each.
        self._inherited: dict[tuple[str, str], list[str]] = {}

    def matching(self, name: str) -> list[str]:
        settings = self._settings()
        by_glob = (command for glob, command in settings.verify_by_glob.items() if Glob(glob).matches(name))
        return [command for command in dict.fromkeys([settings.verify or "", *by_glob]) if command.strip()]

    async def report(self, call_id: str, command: str, name: str, before: bytes | None) -> list[str]:
        """Runs one check of a written file, and returns the lines to tell the model."""
        label = f"The check `{command.replace(_PLACEHOLDER, name)}`"
        finished = await self._run(call_id, command, name)
        if finished is None:
            return [f"{label} did not run: this path needs quoting, but {_PLACEHOLDER} stands inside a longer quote."]
        notes = [f"[{note}]" for note in finished.notes]
        if finished.exit_code is None:
            return [f"{label} timed out after {self._settings().shell_timeout:g} s.", *notes]
        key = (command, name if _PLACEHOLDER in command else "")
        if finished.exit_code == 0:
            self._inherited[key] = []
            return notes
        lines = finished.output.strip().splitlines()
        if key not in self._inherited and _PLACEHOLDER in command:
            self._inherited[key] = [] if before is None else await self._output_for(call_id, command, name, before)
        inherited = self._inherited.get(key, [])
        self._inherited.setdefault(key, lines)
        new = _added(inherited, lines, Path(name).name)
        if lines and not new:
            return [f"{label} still fails (exit {finished.exit_code}), with nothing new in its output.", *notes]
        left_out = "; only what is new is shown" if len(new) < len(lines) else ""
        return [f"{label} failed (exit {finished.exit_code}{left_out}){':' if new else '.'}", *new, *notes]

    async def _output_for(self, call_id: str, command: str, name: str, content: bytes) -> list[str]:
        """Returns what the check says of the old content. It runs on a copy, as a check may change its file."""
        with self._session.scratch.temporary_folder() as folder:
            copy = Path(folder, Path(name).name)
            copy.write_bytes(content)
            finished = await self._run(call_id, command, copy.as_posix())
        return finished.output.strip().splitlines() if finished and finished.exit_code else []

    async def _run(self, call_id: str, command: str, name: str) -> _Finished | None:
        path = f"./{name}" if name.startswith("-") else name
        if (filled := _with_path(command, path)) is None:
            return None
        runner, capture = await self._session.feature(Sandbox).runner(), Capture(_OUTPUT_CHARS)
        async with runner.running(call_id, filled) as notes:
            job = runner.start(filled, capture, variables={_VARIABLE: path})
            exit_code = await runner.finish(job, self._settings().shell_timeout)
        return _Finished(capture.result(), exit_code, notes)


def _with_path(command: str, path: str) -> str | None:
    """Fills in `{file}`, through a variable if a shell could take the path for code. None if no way is safe."""
    if _PLAIN_PATH.fullmatch(path):
        return command.replace(_PLACEHOLDER, path)
    filled = _QUOTED_OR_PLACEHOLDER.sub(
        lambda part: _READ_VARIABLE if part[0].strip("'\"") == _PLACEHOLDER else part[0], command
    )
    return None if _PLACEHOLDER in filled else filled


def _added(old: Sequence[str], new: Sequence[str], file_name: str) -> list[str]:
    def comparable(line: str) -> str:
        return without_numbers(" ".join(word[max(word.find(file_name), 0) :] for word in line.split()))

    matcher = SequenceMatcher(None, [comparable(line) for line in old], [comparable(line) for line in new])
    return [line for tag, _, _, start, end in matcher.get_opcodes() if tag != "equal" for line in new[start:end]]
