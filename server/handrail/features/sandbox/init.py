"""The first process of a Linux sandbox. It is a script, which starts commands for Handrail and reports on them.

Its stdin is a socket to Handrail. When that closes it exits, and the kernel ends all else in the sandbox. It has no
rights that the commands lack, and as process 1 it ignores their signals. Each request is one byte:

    r     Run a command. It comes with a pipe for the output, and a socket that brings the arguments and takes the exit
          code. That socket closes when the process group is empty, and a byte on it kills the command's session.
    4, 6  Return a new IPv4 or IPv6 socket.
    ?     Report whether the mounts are unchanged, whether any process runs, and the sockets that listen.
"""

import marshal
import os
import select
import signal
import socket
from contextlib import suppress

_LISTENING = "0A"


class Init:
    def __init__(self) -> None:
        self._handrail = socket.socket(fileno=0)
        self._commands: dict[int, socket.socket] = {}
        self._exited: set[int] = set()
        self._mounts = select.poll()
        self._mounts.register(os.open("/proc/self/mountinfo", os.O_RDONLY), select.POLLPRI)
        self._intact = True

    def serve(self) -> None:
        signals, wake_up = os.pipe()
        os.set_blocking(wake_up, False)
        signal.set_wakeup_fd(wake_up, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        while True:
            ready = select.select([0, signals, *(each.fileno() for each in self._commands.values())], [], [])[0]
            for pid in [pid for pid, channel in self._commands.items() if channel.fileno() in ready]:
                self._kill_session(pid)
            if signals in ready:
                os.read(signals, 4096)
            self._reap()
            if 0 in ready and not self._answer():
                return

    def _answer(self) -> bool:
        request, descriptors, _, _ = socket.recv_fds(self._handrail, 1, 2)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if request == b"r":
            self._run(descriptors[0], socket.socket(fileno=descriptors[1]))
        elif request == b"?":
            self._intact = self._intact and not self._mounts.poll(0)
            busy = bool(_processes())
            self._handrail.send(
                " ".join([str(int(self._intact)), str(int(busy)), *(_servers() if busy else ())]).encode()
            )
        elif request:
            try:
                with socket.socket(socket.AF_INET if request == b"4" else socket.AF_INET6) as new:
                    socket.send_fds(self._handrail, [b"s"], [new.fileno()])
            except OSError:
                self._handrail.send(b"-")
        return bool(request)

    def _run(self, output: int, channel: socket.socket) -> None:
        size = int.from_bytes(channel.recv(4, socket.MSG_WAITALL), "big")
        words, env = marshal.loads(channel.recv(size, socket.MSG_WAITALL))
        streams = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
        outputs = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
        ignored = (signal.SIGPIPE, signal.SIGXFSZ)  # by Python
        try:
            pid = os.posix_spawn(
                words[0], words, env, file_actions=[*streams, *outputs], setsid=True, setsigdef=ignored
            )
            self._commands[pid] = channel
        except OSError as error:
            with suppress(OSError), channel:
                os.write(output, f"Cannot start {words[0]}: {error.strerror}.\n".encode())
                channel.send(b"126 0")
        os.close(output)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                if pid in self._commands:
                    self._exited.add(pid)
                    with suppress(OSError):
                        self._commands[pid].send(b"%d %d" % (os.waitstatus_to_exitcode(status), _group_lives(pid)))
        for pid in [pid for pid in self._exited if not _group_lives(pid)]:
            self._forget(pid)

    def _kill_session(self, leader: int) -> None:
        wanted = b""
        with suppress(OSError):
            wanted = self._commands[leader].recv(64)
        if not wanted:  # Handrail no longer listens
            return self._forget(leader)
        for pid in _processes():
            with suppress(OSError):
                if os.getsid(pid) == leader:
                    os.kill(pid, signal.SIGKILL)
        return None

    def _forget(self, pid: int) -> None:
        self._exited.discard(pid)
        self._commands.pop(pid).close()


def _processes() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def _group_lives(leader: int) -> bool:
    with suppress(OSError):
        os.killpg(leader, 0)
        return True
    return False


def _servers() -> list[str]:
    """Returns the local address of each listening TCP socket, as the kernel writes it: hex, a colon, the hex port."""
    found = []
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), open(table) as rows:
            found += [fields[1] for fields in map(str.split, rows) if fields[3] == _LISTENING]
    return found


if __name__ == "__main__":
    Init().serve()
