"""Guesses from a command's output that it met one of the sandbox's walls, and tells the model the way on."""

import re
from pathlib import Path

_BLOCKED = re.compile(
    r"Read-only file system|Device or resource busy|Operation not permitted|Network is unreachable|EROFS|EBUSY"
    r"|ENETUNREACH|EAI_AGAIN|Could not resolve host|Temporary failure in name resolution|Name or service not known"
    r"|Connection refused|Couldn't connect to server|Cannot connect to the Docker",
    re.IGNORECASE,
)
_WAY_ON = (
    "The sandbox may have stopped this. In it, only the working folder, /tmp and caches can be written, but not secret "
    "or protected files, or git's and editors' settings. The home and the host's ports are hidden, and other hosts are "
    "reached only over HTTP(S). Work within that, or send the command again with unsandboxed=true to ask the user."
)
_GIT_SETTINGS = (
    "The sandbox keeps .git/config read-only. Deleting or renaming a branch has worked all the same. To change a "
    "setting or a remote, send the command with unsandboxed=true to ask the user."
)


def hint_for(output: str, home: Path, root: Path) -> str | None:
    if "could not write config file" in output:
        return _GIT_SETTINGS
    in_home = (line for line in output.splitlines() if f"{home}/" in line and str(root) not in line)
    return _WAY_ON if _BLOCKED.search(output) or any("No such file" in line for line in in_home) else None
