"""The sandbox on macOS: `sandbox-exec` around each command, with a profile made from the rules."""

import re
import socket
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from handrail.errors import ToolError
from handrail.features.sandbox.policy import Rule, Status
from handrail.system.processes import child_environment, output_of
from handrail.system.shell import HostProcess

_OWNER = "_HANDRAIL_SANDBOX"
PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.trustd.agent"))
(allow file-read* file-read-data)
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx")
  (regex #"^/dev/(fd/|ttys)[0-9]+$"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_LISTENING = re.compile(rb"(?m)^tcp\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s.*LISTEN")


def arguments(rules: Sequence[Rule], closed_ports: Collection[int]) -> list[str]:
    """Returns `sandbox-exec`'s arguments. Paths go in as parameters, so that no name can change the profile."""
    paths: dict[Path, str] = {}

    def named(path: Path) -> str:
        name = paths.setdefault(path, f"PATH_{len(paths)}")
        return f'(param "{name}")'

    def lines(rule: Rule) -> Iterator[str]:
        if rule.source and rule.access == "read" and rule.path.is_file():  # nothing can stand in for a file here
            yield from lines(Rule(rule.path, "hide"))
        place = named(rule.source or rule.path)
        verdicts = {"hide": ("deny", "deny"), "read": ("allow", "deny"), "write": ("allow", "allow")}[rule.access]
        yield f"({verdicts[0]} file-read-data (subpath {place}))"
        yield f"({verdicts[1]} file-write* network-bind network-inbound network-outbound (subpath {place}))"
        if rule.access == "write":
            yield f"(deny file-write-unlink (literal {place}))"

    profile = [_BASE, *(line for rule in rules for line in lines(rule))]
    # A profile cannot keep a folder from being renamed, and its rules go by name. So pin those on the way to a rule.
    writable = [rule.path for rule in rules if rule.access == "write"]
    between = {folder for rule in rules for folder in rule.path.parents if any(map(folder.is_relative_to, writable))}
    profile += (f"(deny file-write-unlink (literal {named(folder)}))" for folder in sorted(between))
    profile += (f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed_ports))
    return ["-p", "\n".join(profile), *(f"-D{name}={path}" for path, name in paths.items())]


def listening_ports(netstat: bytes) -> set[int]:
    return set(map(int, _LISTENING.findall(netstat)))


class Seatbelt:
    """macOS has one loopback for all. So each command is denied the ports on which the host listens when it starts."""

    def __init__(self, rules: Sequence[Rule], cwd: Path, mark: str, open_ports: Callable[[], Collection[int]]) -> None:
        self._rules = rules
        self._cwd = cwd
        self._mark = mark
        self._open_ports = open_ports

    def spawn(self, words: Sequence[str], env: Mapping[str, str]) -> HostProcess:
        netstat = output_of("/usr/sbin/netstat", "-an", "-p", "tcp", env=child_environment(), seconds=10)
        if netstat is None:
            raise ToolError("The sandbox cannot close the host's ports, as netstat failed.")
        closed = listening_ports(netstat) - self._own()[1] - set(self._open_ports())
        words = [PROGRAM, *arguments(self._rules, closed), "--", *words]
        return HostProcess(self._cwd, words, {**env, _OWNER: self._mark})

    def status(self) -> Status:
        return Status(True, self._own()[0], {})

    def new_socket(self, address: str) -> socket.socket:
        return socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)

    def close(self) -> None:
        """Does nothing: the shell tool ends its own commands."""

    def _own(self) -> tuple[bool, set[int]]:
        """Returns whether any of this session's sandboxed processes run, and the ports on which they listen."""
        import psutil

        found, ports = False, set[int]()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(_OWNER) == self._mark:
                    found = True
                    ports |= {each.laddr.port for each in process.net_connections("tcp") if each.status == "LISTEN"}
        return found, ports
