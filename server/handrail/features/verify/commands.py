"""The user's own checks: `verify` and `verify_by_glob`."""

import re
import sys
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail.features.verify.problems import without_numbers
from handrail.settings.features import VerifySettings
from handrail.settings.fields import Live
from handrail.system.globs import Glob
from handrail.system.secrets import Secrets
from handrail.system.shell import Finished, command_environment, run_command

_PLACEHOLDER = "{file}"
_VARIABLE = "HANDRAIL_FILE"
_READ_VARIABLE = f'"$env:{_VARIABLE}"' if sys.platform == "win32" else f'"${_VARIABLE}"'
_PLAIN_PATH = re.compile(r"[\w./-]+")
_QUOTED_OR_PLACEHOLDER = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\{file\}""")


class CheckCommands:
    def __init__(self, root: Path, secrets: Secrets, settings: Live[VerifySettings]) -> None:
        self._root = root
        self._secrets = secrets
        self._settings = settings
        # For each check, what it said that was not Handrail's doing. A check of one file has an entry for each.
        self._inherited: dict[tuple[str, str], list[str]] = {}

    def matching(self, name: str) -> list[str]:
        settings = self._settings()
        by_glob = (command for glob, command in settings.verify_by_glob.items() if Glob(glob).matches(name))
        return [command for command in dict.fromkeys([settings.verify or "", *by_glob]) if command.strip()]

    async def report(self, command: str, name: str, before: bytes | None) -> list[str]:
        label = f"The check `{command.replace(_PLACEHOLDER, name)}`"
        finished = await self._run(command, name)
        if finished is None:
            return [f"{label} did not run: this path needs quoting, but {_PLACEHOLDER} stands inside a longer quote."]
        if finished.timed_out:
            return [f"{label} timed out after {self._settings().shell_timeout:g} s."]
        key = (command, name if _PLACEHOLDER in command else "")
        if finished.exit_code == 0:
            self._inherited[key] = []
            return []
        lines = finished.output.strip().splitlines()
        if key not in self._inherited and _PLACEHOLDER in command:
            self._inherited[key] = [] if before is None else await self._output_for(command, name, before)
        inherited = self._inherited.get(key, [])
        self._inherited.setdefault(key, lines)
        new = _added(inherited, lines, Path(name).name)
        if lines and not new:
            return [f"{label} still fails (exit {finished.exit_code}), with nothing new in its output."]
        left_out = "; only what is new is shown" if len(new) < len(lines) else ""
        return [f"{label} failed (exit {finished.exit_code}{left_out}){':' if new else '.'}", *new]

    async def _output_for(self, command: str, name: str, content: bytes) -> list[str]:
        """Returns what the check says of the old content. It runs on a copy, as a check may change its file."""
        with TemporaryDirectory(prefix="handrail-", ignore_cleanup_errors=True) as folder:
            copy = Path(folder, Path(name).name)
            copy.write_bytes(content)
            finished = await self._run(command, copy.as_posix())
        return finished.output.strip().splitlines() if finished and finished.exit_code else []

    async def _run(self, command: str, name: str) -> Finished | None:
        path = f"./{name}" if name.startswith("-") else name
        if (filled := _with_path(command, path)) is None:
            return None
        env = command_environment(self._secrets) | {_VARIABLE: path}
        return await run_command(filled, cwd=self._root, env=env, timeout=self._settings().shell_timeout)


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
