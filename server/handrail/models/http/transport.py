"""HTTP to one endpoint, on one kept-alive connection."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx

from handrail.core import limits
from handrail.core.messages import Json
from handrail.errors import ModelError, UsageError
from handrail.models.http.failures import ServerError
from handrail.models.providers.context import ModelContext
from handrail.models.providers.endpoint import Endpoint
from handrail.system.network import proxy_for, tls_context

_CONNECT_SECONDS = 15
_IDLE_SECONDS = 120
_ERROR_BYTES = 64_000
_UNREACHABLE = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL, UnicodeError)


class Transport:
    """Sends requests to one endpoint. Redirects are not followed, so that a key stays with its endpoint."""

    def __init__(self, endpoint: Endpoint, context: ModelContext) -> None:
        self._endpoint = endpoint
        self._context = context
        self._urls: dict[str, httpx.URL] = {}

    async def stream(self, path: str, body: bytes) -> AsyncGenerator[bytes, None]:
        """Yields the answer to a POST as it arrives. Closing the generator early closes the connection."""
        silence = self._context.settings().stream_timeout
        timeout = httpx.Timeout(silence, connect=min(silence, _CONNECT_SECONDS))
        try:
            async with aclosing(await self._post(path, body, timeout)) as response:
                if not response.is_success:
                    said = await _read(response, _ERROR_BYTES) or response.reason_phrase.encode()
                    raise ServerError.of_response(said, response.status_code, response.headers)
                async for chunk in response.aiter_bytes():
                    yield chunk
        except _UNREACHABLE as error:
            advice = "Check the address, and that the server runs."
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "For a private certificate authority, name its file in the setting ca_file."
            why = str(error).rstrip(".") or "no answer"
            raise ModelError("connection", f"Cannot reach {self._endpoint.address}: {why}. {advice}") from None
        except httpx.TimeoutException:
            raise ModelError(
                "timeout", f"The server was silent for {silence:g} s. If it is only slow, raise stream_timeout."
            ) from None
        except (httpx.HTTPError, OSError) as error:
            raise ModelError("connection", f"The connection broke: {str(error) or type(error).__name__}.") from None

    async def ask(self, path: str, body: Json | None = None, *, seconds: float = 2) -> Any:
        """Returns the JSON at a path that the server need not have, or None."""
        with suppress(httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, RecursionError):
            method, url = "POST" if body else "GET", self._endpoint.at(path)
            client = self._client
            async with asyncio.timeout(seconds), client.stream(method, url, json=body, timeout=None) as response:
                data = await _read(response, limits.STREAM_EVENT_BYTES)
                return json.loads(data) if response.is_success else None
        return None

    async def aclose(self) -> None:
        if client := self.__dict__.pop("_client", None):
            await client.aclose()

    async def _post(self, path: str, body: bytes, timeout: httpx.Timeout) -> httpx.Response:
        """Sends a POST, and again if a kept connection had just been closed, as llama.cpp does after each stream."""
        reused = True

        async def trace(step: str, _: object) -> None:
            nonlocal reused
            reused = reused and "connect_tcp" not in step

        if path not in self._urls:  # parsing it and merging cookies, as `build_request` would, shows in a round's time
            self._urls[path] = httpx.URL(self._endpoint.at(path))
        extensions = {"trace": trace, "timeout": timeout.as_dict()}
        request = httpx.Request(
            "POST", self._urls[path], headers=self._client.headers, content=body, extensions=extensions
        )
        try:
            return await self._client.send(request, stream=True)
        except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
            if not reused:
                raise
        return await self._client.send(request, stream=True)

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        endpoint = self._endpoint
        headers = httpx.Headers({"content-type": "application/json", "user-agent": "handrail"})
        headers["accept-encoding"] = "identity"  # compression holds pieces back, and hides an event's size
        if endpoint.api == "anthropic":
            headers["anthropic-version"] = "2023-06-01"
        if endpoint.key and endpoint.api == "anthropic":
            headers["x-api-key"] = endpoint.key
        elif endpoint.key:
            headers["authorization"] = f"Bearer {endpoint.key}"
        headers.update(endpoint.headers)
        try:
            return httpx.AsyncClient(
                headers=headers,
                verify=self._authorities() if endpoint.url.startswith("https") else False,  # loading them is slow
                proxy=proxy_for(endpoint.url, self._context.secrets.variables),
                trust_env=False,
                limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            why = self._context.secrets.redact(str(error))
            raise UsageError(f"Cannot use the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY: {why}") from None

    def _authorities(self) -> ssl.SSLContext:
        ca_file = self._context.settings().ca_file or self._context.secrets.variables.get("SSL_CERT_FILE")
        return tls_context(self._context.root / Path(ca_file).expanduser() if ca_file else None)


async def _read(response: httpx.Response, limit: int) -> bytes:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > limit:
            break
    return bytes(data[:limit])
