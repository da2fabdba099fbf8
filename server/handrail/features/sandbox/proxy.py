"""The HTTP proxy through which sandboxed commands reach the hosts that are allowed."""

import asyncio
import base64
import socket
from collections.abc import Sequence
from urllib.parse import SplitResult, unquote, urlsplit

from handrail.features.sandbox.hosts import HostAccess
from handrail.features.sandbox.relay import Streams, relay
from handrail.system.hosts import join_host, split_host
from handrail.system.network import proxy_for, tls_context
from handrail.system.secrets import Secrets

_CONNECT_SECONDS = 30
_ONE_HOP = (b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection")


class _RefusedError(Exception):
    def __init__(self, status: str, message: str) -> None:
        text = f"Handrail's sandbox: {message}\n".encode()
        head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(text)}\r\nConnection: close"
        self.response = head.encode() + b"\r\n\r\n" + text


class Proxy:
    """Each connection serves one tunnel or one plain request, so it can only ever reach the host that was checked."""

    def __init__(self, access: HostAccess, secrets: Secrets) -> None:
        self._access = access
        self._secrets = secrets

    async def serve(self, client: Streams) -> None:
        try:
            server = await self._connect(client)
        except _RefusedError as refusal:
            client[1].write(refusal.response)
        else:
            await relay(client, server)

    async def _connect(self, client: Streams) -> Streams:
        """Reads a request's head, connects to its server, and passes the head on."""
        try:
            first, *headers = (await client[0].readuntil(b"\r\n\r\n")).removesuffix(b"\r\n\r\n").split(b"\r\n")
            method, target, version = first.decode("ascii").split(" ")
            is_tunnel = method == "CONNECT"
            url = urlsplit(f"https://{target}" if is_tunnel else target)
            host, port = split_host(url.netloc.rpartition("@")[2]) or ("", None)
            if not host or "*" in host or not (is_tunnel or url.scheme == "http"):
                raise ValueError(target)
        except (ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            raise _RefusedError("400 Bad Request", "this is an HTTP proxy, and cannot read the request.") from None
        port = port or (443 if is_tunnel else 80)
        name = join_host(host, port)
        if not await self._access.allows(host, port):
            raise _RefusedError("403 Forbidden", f"{name} is not allowed.")
        upstream = proxy_for(f"{url.scheme}://{name}", self._secrets.variables)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                addresses = await self._checked_addresses(host, port, required=upstream is None)
                server = await (_open_proxy(urlsplit(upstream)) if upstream else _open_first(addresses, port))
        except OSError as error:
            why = error.strerror or type(error).__name__
            raise _RefusedError(
                "502 Bad Gateway", f"cannot reach {'the proxy for ' if upstream else ''}{name}: {why}."
            ) from None
        if is_tunnel and not upstream:
            client[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return server
        path = url._replace(scheme="", netloc="").geturl() or "/"
        target = name if is_tunnel else f"http://{name}{path}" if upstream else path
        kept = [line for line in headers if line.partition(b":")[0].lower() not in _ONE_HOP]
        added = [*([] if is_tunnel else [b"Connection: close"]), *(_sign_in(urlsplit(upstream)) if upstream else ())]
        server[1].write(b"\r\n".join([f"{method} {target} {version}".encode(), *kept, *added, b"", b""]))
        return server

    async def _checked_addresses(self, host: str, port: int, *, required: bool) -> list[str]:
        """Resolves a name once, and only after it is allowed. Behind the user's proxy, it need not resolve here."""
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (socket.gaierror, UnicodeError):
            if required:
                raise OSError(0, "the name is not known") from None
            return []
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        if not (allowed := self._access.usable_addresses(host, addresses, port)):
            raise _RefusedError("403 Forbidden", f"{host} has a private address, which is not allowed.")
        return allowed


async def _open_first(addresses: Sequence[str], port: int) -> Streams:
    """Connects to an address that was checked, and not to the name, whose answer could change."""
    for address in addresses[:-1]:
        try:
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_SECONDS / len(addresses))
        except OSError:
            continue
    return await asyncio.open_connection(addresses[-1], port)


async def _open_proxy(proxy: SplitResult) -> Streams:
    if proxy.scheme not in ("http", "https"):
        raise OSError(0, f"a {proxy.scheme} proxy is not supported")
    is_tls = proxy.scheme == "https"
    port = proxy.port or (443 if is_tls else 80)
    return await asyncio.open_connection(proxy.hostname, port, ssl=tls_context(None) if is_tls else None)


def _sign_in(proxy: SplitResult) -> list[bytes]:
    if proxy.username is None:
        return []
    credentials = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return [b"Proxy-Authorization: Basic " + base64.b64encode(credentials.encode())]
