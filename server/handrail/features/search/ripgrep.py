"""Runs ripgrep."""

import asyncio
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from handrail.errors import ToolError

_MOST_BYTES = 8_000_000
_ALWAYS = ("--no-config", "--no-messages", "--no-ignore-messages", "--hidden", "--null", "--path-separator=/")


@cache
def ripgrep_path() -> str:
    """The `ripgrep` wheel's binary, else one on PATH."""
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    for folder in (sysconfig.get_path("scripts"), user_scripts, None):
        if found := shutil.which("rg", path=folder):
            return found
    raise ToolError("ripgrep is missing. The user can install it with `pip install ripgrep`.")


async def ripgrep(options: Sequence[str], target: Path, cwd: Path, env: Mapping[str, str]) -> tuple[bytes, bool]:
    """The output, with `./` for `cwd` in its paths, and whether that is all of it."""
    # Inside a repository, a .gitignore above it (for dotfiles, say) must not count.
    in_git = any((folder / ".git").exists() for folder in (target, *target.parents))
    words = [ripgrep_path(), *_ALWAYS, "--glob=!.git", *(() if in_git else ["--no-require-git"]), *options, "--"]
    words.append(f"./{target.relative_to(cwd)}".removesuffix("/.") if target.is_relative_to(cwd) else str(target))
    process = subprocess.Popen(
        words,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        return await asyncio.to_thread(_collect, process)
    finally:
        process.kill()


def _collect(process: subprocess.Popen[bytes]) -> tuple[bytes, bool]:
    assert process.stdout
    assert process.stderr
    with process:
        output = process.stdout.read(_MOST_BYTES)
        if len(output) == _MOST_BYTES:
            process.kill()
            return output, False
        complaint = process.stderr.read().decode(errors="replace").strip()
    if complaint and not output:
        advice = "\nTo find a sign such as ( or { itself, put a backslash before it." * ("regex parse" in complaint)
        raise ToolError(complaint.removeprefix("rg: ").partition("\n\nConsider")[0] + advice)
    return output, True
