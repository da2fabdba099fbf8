"""The sandbox on Linux: one bubblewrap with namespaces of its own, in which `init.py` starts each command."""

import marshal
import os
import re
import select
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from handrail.errors import HandrailError, ToolError
from handrail.features.sandbox.policy import Rule, Status, real
from handrail.system.processes import start_process
from handrail.system.shell import TOO_LONG

_INIT = Path("/run/handrail-init.py")
_SECONDS = 30
_KILLED = -9
_LONGEST_ARGUMENT = 131_071  # bytes, in Linux
_IPV6_LOOPBACK = "00000000000000000000000001000000"
_SOCKET_PATH = re.compile(rb"(?m) \d+ (/.*)$")


class BubblewrapError(HandrailError):
    """The sandbox did not start. The message is bubblewrap's own."""


def arguments(rules: Sequence[Rule], cwd: Path) -> Iterator[str]:
    """Yields bubblewrap's options for rules that are in order."""
    yield from ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts")
    yield from ("--cap-drop", "ALL", "--as-pid-1", "--new-session")
    if os.geteuid() == 0 and cwd.stat().st_uid != 0:
        # In a user namespace, root could not write another user's project. These rights lift no mount.
        yield from ("--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER")
    else:
        yield "--unshare-user"
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    if os.geteuid() == 0:  # the kernel lets root change its settings with no further right
        yield from ("--ro-bind", "/proc/sys", "/proc/sys")
    hidden_folders = []
    for path, access, source in rules:
        if access != "hide":
            yield from ("--bind" if access == "write" else "--ro-bind", str(source or path), str(path))
        elif path.is_dir():
            hidden_folders.append(str(path))
            yield from ("--tmpfs", str(path))
        else:
            yield from ("--ro-bind", os.devnull, str(path))
    yield from ("--ro-bind", str(Path(__file__).with_name("init.py")), str(_INIT))
    for folder in hidden_folders:  # last, as the mount points in them had to be made first
        yield from ("--remount-ro", folder)
    yield from ("--chdir", str(cwd))


def host_sockets() -> set[str]:
    """Returns the paths of the host's Unix sockets, to which even a read-only mount lets a command connect."""
    with suppress(OSError):
        return set(map(os.fsdecode, _SOCKET_PATH.findall(Path("/proc/net/unix").read_bytes())))
    return set()


def own_python() -> Path:
    """Returns the interpreter behind Handrail's virtual environment, which runs `init.py`."""
    return real(getattr(sys, "_base_executable", sys.executable))


class Bubblewrap:
    def __init__(self, program: str, rules: Sequence[Rule], cwd: Path) -> None:
        self._lock = threading.Lock()
        self._init, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._init.settimeout(_SECONDS)
        words = [program, *arguments(rules, cwd), str(own_python()), "-I", "-S", str(_INIT)]
        env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        try:
            with theirs:
                self._process = start_process(words, env=env, cwd="/", stdin=theirs.fileno())
        except OSError as error:
            self._init.close()
            raise BubblewrapError(f"{program}: {error.strerror}") from None
        if not self.status().is_intact:
            raise BubblewrapError(self._close().strip() or "It gave no reason")

    def spawn(self, words: Sequence[str], env: Mapping[str, str]) -> "_Process":
        if any(len(os.fsencode(word)) > _LONGEST_ARGUMENT for word in words):
            raise ToolError(TOO_LONG)
        request = marshal.dumps((list(words), dict(env)))
        read_end, write_end = os.pipe()
        ours, theirs = socket.socketpair()
        process = _Process(open(read_end, "rb", buffering=0), ours)  # noqa: SIM115  # the job closes it
        with theirs, open(write_end, "wb"), suppress(OSError):  # a sandbox that has gone reads as a killed command
            socket.send_fds(self._init, [b"r"], [write_end, theirs.fileno()])
            theirs.close()
            ours.sendall(len(request).to_bytes(4, "big") + request)
        return process

    def status(self) -> Status:
        try:
            intact, busy, *servers = self._ask(b"?")[0].decode().split()
            pairs = (server.split(":") for server in reversed(servers))  # so that IPv4 wins
            ports = {int(port, 16): "::1" if address == _IPV6_LOOPBACK else "127.0.0.1" for address, port in pairs}
        except (OSError, ValueError):
            return Status(False, False, {})
        return Status(intact == "1", busy == "1", ports)

    def new_socket(self, address: str) -> socket.socket:
        if not (descriptors := self._ask(b"6" if ":" in address else b"4")[1]):
            raise ConnectionError("The sandbox gave no socket")
        os.set_inheritable(descriptors[0], False)
        return socket.socket(fileno=descriptors[0])

    def close(self) -> None:
        self._close()

    def _close(self) -> str:
        """Ends the sandbox with all that runs in it, and returns what bubblewrap printed."""
        self._init.close()
        try:
            return self._process.communicate(timeout=_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            self._process.kill()
            return ""

    def _ask(self, request: bytes) -> tuple[bytes, list[int]]:
        with self._lock:
            self._init.send(request)
            answer, descriptors, _, _ = socket.recv_fds(self._init, 1 << 16, 1)
        return answer, descriptors


class _Process:
    """A command in the sandbox. Its report is only peeked at, so that two threads can wait for it."""

    session: int | None = None

    def __init__(self, stdout: IO[bytes], channel: socket.socket) -> None:
        self.stdout = stdout
        self._channel = channel
        self._report: list[int] = []

    def poll(self) -> int | None:
        with suppress(BlockingIOError):
            return self._exit_code(socket.MSG_DONTWAIT)
        return None

    def wait(self) -> int:
        return self._exit_code(0)

    def group_lives(self) -> bool:
        if self._report and not self._report[1]:
            return False
        closed = select.poll()
        with suppress(ValueError):
            closed.register(self._channel, select.POLLHUP)
            return not closed.poll(0)
        return False

    def kill_session(self) -> None:
        with suppress(OSError):
            self._channel.send(b"k")

    def close(self) -> None:
        self._channel.close()

    def _exit_code(self, flags: int) -> int:
        if not self._report:
            report = b""
            with suppress(ConnectionError):
                report = self._channel.recv(32, socket.MSG_PEEK | flags)
            self._report = [int(word) for word in report.split()] or [_KILLED, 0]
        return self._report[0]
