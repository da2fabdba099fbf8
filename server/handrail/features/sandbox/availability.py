"""Finds out whether this machine has a sandbox that holds, and if not, what would mend it."""

import os
import re
import socket
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail.errors import HandrailError
from handrail.features.sandbox import seatbelt
from handrail.features.sandbox.bubblewrap import Bubblewrap, BubblewrapError, own_python
from handrail.features.sandbox.policy import Box, Rule, real
from handrail.system.processes import find_helper

_SELF_TEST = """\
import _socket, sys
for attempt in (lambda: open(sys.argv[1], "x"), lambda: _socket.socket().connect(("127.0.0.1", int(sys.argv[2])))):
    try:
        attempt()
    except OSError:
        print("refused")
"""
_APPARMOR = (
    "Ubuntu's AppArmor forbids bubblewrap's namespaces. Run: sudo apt install apparmor-profiles && "
    "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
_CONTAINER = (
    "This container allows no namespaces. With Docker, start it with `--security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`. If the container itself is all the "
    "containment that you need, approve everything instead."
)
_KERNEL = (
    "The kernel allows no user namespaces. Run `sudo sysctl user.max_user_namespaces=15000`, and on Debian also "
    "`sudo sysctl kernel.unprivileged_userns_clone=1`. WSL needs version 2."
)


def unavailable(why: str, message: str) -> HandrailError:
    return HandrailError(message, kind="no_sandbox", why=why)


def require_system() -> None:
    if sys.platform not in ("linux", "darwin"):
        raise unavailable("system", "Handrail has one only for Linux and macOS. On Windows, open the project in WSL 2.")


def find_sandbox() -> str:
    """Returns the system's own sandbox program."""
    require_system()
    if sys.platform == "darwin":
        return seatbelt.PROGRAM
    if (program := find_helper("bwrap")) is None:
        cure = "`sudo apt install bubblewrap`, or the same with dnf, zypper or `pacman -S`"
        raise unavailable("not_installed", f"bubblewrap is not installed. Run {cure}.")
    return program


def diagnose() -> str:
    """Tries out a bare sandbox. Says that it works, or else the cause and the cure."""
    try:
        program = find_sandbox()
        with TemporaryDirectory() as name:
            folder = real(name)
            box = Bubblewrap(program, [Rule(Path("/run"), "hide")], folder) if sys.platform == "linux" else None
            with closing(box or seatbelt.Seatbelt([], folder, name, tuple)) as tried:
                self_test(tried, {}, folder)
    except HandrailError as error:
        cause = explain_failure(str(error)) if isinstance(error, BubblewrapError) else error
        return f"There is none, so in auto mode commands ask first. {cause}"
    return f"It works: {program} refused a write and a connection."


def explain_failure(said: str) -> HandrailError:
    """Turns bubblewrap's complaint into its cause and the cure."""
    said = said.splitlines()[-1].rstrip(".")
    in_container = any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv")))
    if re.search(r"setting up uid map: Permission denied|loopback: Failed RTM_NEW", said):
        return unavailable("apparmor", f"{said}. {_APPARMOR}")
    if re.search(r"namespace|mount proc|pivot_root|make / slave", said):
        return unavailable("namespaces", f"{said}. {_CONTAINER if in_container else _KERNEL}")
    return unavailable(
        "failed", f"bubblewrap failed: {said}. Check that `bwrap --unshare-all --ro-bind / / true` works."
    )


def self_test(box: Box, env: Mapping[str, str], read_only: Path) -> None:
    """Raises unless a command in the sandbox runs, and is refused both a write and a connection to the host."""
    marker = read_only / f"self-test-{os.urandom(4).hex()}"
    with socket.create_server(("127.0.0.1", 0)) as server:
        words = [str(own_python()), "-I", "-S", "-c", _SELF_TEST, str(marker), str(server.getsockname()[1])]
        process = box.spawn(words, env)
        with process.stdout as output:
            said = output.read().decode(errors="replace").strip()
        exit_code = process.wait()
        process.close()
    leaked = marker.exists()
    marker.unlink(missing_ok=True)
    if exit_code:
        raise unavailable("self_test", f"Its self-test could not run: {said[-300:]}")
    if leaked or said.split() != ["refused", "refused"]:
        raise unavailable(
            "self_test", "In its self-test, a write or a connection got through. Reinstall the sandbox program."
        )
