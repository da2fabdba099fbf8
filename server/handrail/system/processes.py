"""Finding a program, choosing its environment, and starting it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

from handrail.system.secrets import is_provider_key, is_secret_name

Process = subprocess.Popen[bytes]
_Stream = int | IO[bytes]

# The folders that sandboxed commands can write. One may be on PATH, as a project's virtual environment often is.
untrusted_folders: set[Path] = set()


def find_program(name: str, first_in: Sequence[str] = ()) -> str | None:
    """Returns the program's path, looking in the folders of `first_in` and then on PATH."""
    found = (shutil.which(os.path.expanduser(name), path=folder) for folder in (*first_in, None))
    return next(filter(None, found), None)


def find_helper(name: str) -> str | None:
    """Returns the path of a program that Handrail runs for itself, from no folder that a sandbox can write."""
    found = filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path() if os.path.isabs(folder)))
    return next(filter(_is_trusted, found), None)


def _is_trusted(program: str) -> bool:
    places = (Path(program).parent.resolve(), Path(program).resolve())
    return not any(place.is_relative_to(folder) for place in places for folder in tuple(untrusted_folders))


@cache
def shell_path() -> str:
    """Returns the shell that runs commands."""
    names = ("pwsh", "powershell") if sys.platform == "win32" else ("bash", "sh")
    return next(filter(None, map(find_helper, names)), "powershell" if sys.platform == "win32" else "/bin/sh")


def child_environment(passed: Mapping[str, str] | None = None, *, secrets: bool = False) -> dict[str, str]:
    """Returns Handrail's environment for a child, without provider keys and with the variables of `passed`.

    Secret variables stay out, unless `secrets` is set: the user's own commands need their tokens.
    """
    # With CDPATH, `cd` could lead to another folder than the one that was approved.
    kept = {name: value for name, value in os.environ.items() if not is_provider_key(name) and name != "CDPATH"}
    kept.update(passed or {})
    return kept if secrets else {name: value for name, value in kept.items() if not is_secret_name(name)}


def start_process(
    words: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path | str | None = None,
    stdin: _Stream = subprocess.DEVNULL,
    stdout: _Stream = subprocess.PIPE,
    stderr: _Stream = subprocess.STDOUT,
    buffered: bool = False,
) -> Process:
    """Starts a program with no terminal and no window, so that it asks nothing and Ctrl-C does not reach it."""
    return subprocess.Popen(
        words,
        bufsize=-1 if buffered else 0,
        cwd=cwd,
        env=env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def output_of(
    name: str,
    *arguments: str,
    env: Mapping[str, str],
    seconds: float,
    cwd: str | None = None,
    stdin: bytes = b"",
    good: Sequence[int] = (0,),
) -> bytes | None:
    """Runs a helper program and returns its stdout, or None if it is missing, fails or takes too long."""
    if (program := find_helper(name)) is None:
        return None
    try:
        process = start_process(
            [program, *arguments], env=env, cwd=cwd, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError:
        return None
    with process:
        try:
            output, _ = process.communicate(stdin, seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            return None
    return output if process.returncode in good else None
