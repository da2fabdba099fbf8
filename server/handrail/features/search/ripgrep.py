"""Runs ripgrep."""

import asyncio
import subprocess
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from handrail.errors import ToolError
from handrail.system.processes import Process, child_environment, find_program, start_process
from handrail.system.watchdog import watchdog

_MOST_BYTES = 8_000_000
_ALWAYS = ("--no-config", "--no-messages", "--no-ignore-messages", "--hidden", "--null", "--path-separator=/")


@cache
def ripgrep_path() -> str:
    """Returns the `ripgrep` wheel's binary, else one on PATH."""
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    if found := find_program("rg", first_in=[sysconfig.get_path("scripts"), user_scripts]):
        return found
    raise ToolError("ripgrep is missing. The user can install it with `pip install ripgrep`.")


async def ripgrep(options: Sequence[str], target: Path, cwd: Path) -> tuple[bytes, bool]:
    """Runs ripgrep. Returns its output, with `./` for `cwd` in its paths, and whether that is all of it."""
    # Inside a repository, a .gitignore above it (for dotfiles, say) must not count.
    in_git = any((folder / ".git").exists() for folder in (target, *target.parents))
    words = [ripgrep_path(), *_ALWAYS, "--glob=!.git", *(() if in_git else ["--no-require-git"]), *options, "--"]
    words.append(f"./{target.relative_to(cwd)}".removesuffix("/.") if target.is_relative_to(cwd) else str(target))
    env = watchdog.marked(child_environment())
    process = start_process(words, cwd=cwd, env=env, stderr=subprocess.PIPE, buffered=True)
    try:
        return await asyncio.to_thread(_collect, process)
    finally:
        process.kill()


def _collect(process: Process) -> tuple[bytes, bool]:
    assert process.stdout
    assert process.stderr
    with process:
        output = process.stdout.read(_MOST_BYTES)
        if len(output) == _MOST_BYTES:
            process.kill()
            return output, False
        complaint = process.stderr.read().decode(errors="replace").strip()
    if complaint and not output:
        message = complaint.removeprefix("rg: ").partition("\n\nConsider")[0]
        if "regex parse" in complaint:
            message += "\nTo find a sign such as ( or { itself, put a backslash before it."
        raise ToolError(message)
    return output, True
