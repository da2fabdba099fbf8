"""JSON-RPC on stdio: pygls, made to answer every malformed message and to leave our params as dictionaries."""

import asyncio
import json
import logging
import os
import re
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from lsprotocol import converters, types
from pydantic import ValidationError
from pygls import exceptions
from pygls.io_ import StdoutWriter
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage, LanguageServerProtocol

from handrail import __version__
from handrail.core.messages import Json, Wire
from handrail.core.ports import Wording
from handrail.errors import HandrailError
from handrail.events import Cause

MESSAGE_BYTES = 128_000_000
_HEADER_BYTES = 8_192
_LENGTH = re.compile(rb"content-length: *(\d{1,18})\s*$", re.IGNORECASE)
_logger = logging.getLogger("handrail")


class _Protocol(LanguageServerProtocol):
    def receive(self, body: bytes) -> None:
        try:
            data = json.loads(body)
        except (ValueError, RecursionError) as error:
            return self.refuse(None, exceptions.JsonRpcParseError(f"The message is not valid JSON: {error}"))
        fields = data if isinstance(data, dict) else {}
        request_id = fields.get("id") if isinstance(fields.get("id"), str | int) else None
        method = fields.get("method")
        if method is None and request_id is not None and fields.keys() & {"result", "error"}:
            return self._settle(request_id, fields)
        if not isinstance(method, str) or fields.get("jsonrpc") != self.VERSION:
            return self.refuse(request_id, exceptions.JsonRpcInvalidRequest("Send one JSON-RPC 2.0 object."))
        return self._dispatch(request_id, method, fields)

    def refuse(self, request_id: str | int | None, error: exceptions.JsonRpcException) -> None:
        _logger.warning("Refused a message: %s", error.message)
        self._send_data({"jsonrpc": self.VERSION, "id": request_id, "error": error.to_response_error()})

    def _dispatch(self, request_id: str | int | None, method: str, fields: Json) -> None:
        params = {} if fields.get("params") is None else fields["params"]
        if request_id is not None and self._shutdown:
            return self.refuse(request_id, exceptions.JsonRpcInvalidRequest("The server has been shut down."))
        if method == types.INITIALIZE and isinstance(params, dict):
            fields["params"] = {"capabilities": {}, **params}
        if self.get_message_type(method):
            try:
                message = self.structure_message(fields)
            except exceptions.JsonRpcException:
                problem = exceptions.JsonRpcInvalidParams(f"The params of {method} do not follow the LSP.")
                return None if request_id is None else self.refuse(request_id, problem)
        elif request_id is None:
            message = JsonRPCNotification(method, self.VERSION, params)
        else:
            message = JsonRPCRequestMessage(request_id, method, self.VERSION, params)
        self.handle_message(message)
        return None

    def _settle(self, request_id: str | int, fields: Json) -> None:
        """Completes a request of ours. An error counts as a null result, so that no request is left waiting."""
        if request_id in self._result_types:
            result = None if fields.get("error") else fields.get("result")
            self.handle_message(JsonRPCResponseMessage(request_id, self.VERSION, result))


class Connection(LanguageServer):
    protocol: _Protocol

    def __init__(self, wording: Wording) -> None:
        super().__init__(
            "handrail",
            __version__,
            text_document_sync_kind=types.TextDocumentSyncKind.Full,  # incremental sync trips over form feeds
            protocol_cls=_Protocol,
            converter_factory=converters.get_converter,
        )
        self._wording = wording
        self.closed = asyncio.Event()
        logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs params, which may hold keys
        self.protocol.fm.add_builtin_feature(types.EXIT, lambda _: self.closed.set())

    def listen(self) -> None:
        """Takes over stdin and stdout, so that neither a child process nor a `print` can touch the stream."""
        source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self.protocol.set_writer(_Writer(sink, self.closed))
        threading.Thread(target=self._read, args=(source, asyncio.get_running_loop()), daemon=True).start()

    def answer(self, method: str, params_type: type[Wire], handler: Callable[[Any], Awaitable[Wire | None]]) -> None:
        async def handle(params: Json) -> Json:
            try:
                parsed = params_type.model_validate(params)
            except ValidationError as error:
                problem = error.errors()[0]
                name = ".".join(map(str, problem["loc"])) or "params"
                raise exceptions.JsonRpcInvalidParams(f"Bad {name} for {method}: {problem['msg']}.") from None
            try:
                result = await handler(parsed)
            except HandrailError as error:
                cause, code = Cause.of(error), types.LSPErrorCodes.RequestFailed
                raise exceptions.JsonRpcException(self._wording(cause), code, cause.model_dump()) from None
            return result.model_dump() if result else {}

        self.feature(method)(handle)

    def tell(self, method: str, params: Wire) -> None:
        self.protocol.notify(method, params.model_dump())

    async def ask(self, method: str, params: object) -> object:
        """Returns the client's raw result, or None for an error. Cancelling it cancels the request in the client."""
        request_id = os.urandom(8).hex()
        params = params.model_dump() if isinstance(params, Wire) else params
        try:
            return await self.protocol.send_request_async(method, params, request_id)
        except asyncio.CancelledError:
            self.protocol.notify(types.CANCEL_REQUEST, types.CancelParams(request_id))
            raise

    def report_server_error(self, error: Exception, source: Any) -> None:
        if isinstance(error, exceptions.JsonRpcInternalError):
            _logger.error("%s\n%s", error.message, "".join((error.data or {}).get("traceback", ())))

    def _read(self, source: BinaryIO, loop: asyncio.AbstractEventLoop) -> None:
        too_long = exceptions.JsonRpcInvalidRequest(f"A message may have {MESSAGE_BYTES:,} bytes. Closing.")
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError):
                for length in _lengths(source):
                    if length > MESSAGE_BYTES:
                        loop.call_soon_threadsafe(self.protocol.refuse, None, too_long)
                        break
                    loop.call_soon_threadsafe(self.protocol.receive, source.read(length))
            loop.call_soon_threadsafe(self.closed.set)


class _Writer(StdoutWriter):
    """Closes the connection when a write fails, instead of failing the turn that wrote."""

    def __init__(self, sink: BinaryIO, closed: asyncio.Event) -> None:
        super().__init__(sink)
        self._closed = closed

    def write(self, data: bytes) -> None:
        try:
            super().write(data)
        except OSError:
            self._closed.set()


def _lengths(source: BinaryIO) -> Iterator[int]:
    """Reads each header block, and yields its body's length. Stray bytes before a header are passed over."""
    length = None
    while line := source.readline(_HEADER_BYTES):
        if match := _LENGTH.search(line):
            length = int(match[1])
        elif length is not None and not line.strip():
            yield length
            length = None
