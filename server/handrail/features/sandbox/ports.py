"""Carries single ports across the edge of a Linux sandbox's network."""

import asyncio
import socket
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

from handrail.features.sandbox.policy import Box
from handrail.features.sandbox.relay import Listener, Streams, relay

# Where a connection leads: into a sandbox, or with None to the host, and the loopback address there.
_Destination = tuple[Box | None, str]


class Ports:
    def __init__(self) -> None:
        # By the place that listens (None is the host), the port, and the destination.
        self._listeners: dict[tuple[Box | None, int, _Destination], Listener] = {}

    def own_in(self, box: Box) -> set[int]:
        """Returns the ports in a sandbox on which Handrail itself listens."""
        return {port for place, port, _ in self._listeners if place is box}

    def update(
        self, current: Box, servers: Mapping[int, tuple[Box, str]], host_ports: Collection[int]
    ) -> dict[int, int]:
        """Forwards just what is wanted now. Returns the servers that are new on the host, each with its port there.

        The user reaches each server from the host. The `current` sandbox reaches the servers of those that it has
        replaced, and the `host_ports` that the user has opened.
        """
        wanted: set[tuple[Box | None, int, _Destination]] = {(None, port, to) for port, to in servers.items()}
        wanted |= {(current, port, to) for port, to in servers.items() if to[0] is not current}
        wanted |= {(current, port, (None, "127.0.0.1")) for port in host_ports}
        for key in self._listeners.keys() - wanted:
            self._listeners.pop(key).close()
        opened = {}
        for key in wanted - self._listeners.keys():
            place, port, destination = key
            for listen_at in [port] if place else [port, 0]:
                with suppress(OSError):  # the port is taken
                    unbound = place.new_socket("127.0.0.1") if place else socket.socket()
                    self._listeners[key] = Listener(unbound, listen_at, partial(_forward, destination, port))
                    if place is None:
                        opened[port] = self._listeners[key].port
                    break
        return opened

    def close(self) -> None:
        while self._listeners:
            self._listeners.popitem()[1].close()


async def _forward(destination: _Destination, port: int, client: Streams) -> None:
    box, address = destination
    connection = box.new_socket(address) if box else socket.socket()
    try:
        connection.setblocking(False)
        await asyncio.get_running_loop().sock_connect(connection, (address, port))
    except BaseException:
        connection.close()
        raise
    await relay(client, await asyncio.open_connection(sock=connection))
