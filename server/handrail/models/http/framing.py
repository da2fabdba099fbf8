"""Cuts a response body into events, wherever the network split it."""

from handrail.core import limits
from handrail.errors import ModelError

_BOM = b"\xef\xbb\xbf"


class Frames:
    """Reads server-sent events, or a body that is JSON: one document, or with `json_lines` one on each line.

    It splits bytes, as U+2028 and U+0085 may stand inside a JSON string.
    """

    def __init__(self, *, json_lines: bool = False) -> None:
        self._json_lines = json_lines
        self._is_json: bool | None = None
        self._line = bytearray()
        self._event = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        events = []
        if chunk:
            continued, self._after_cr = self._after_cr, chunk.endswith(b"\r")
            chunk = chunk.removeprefix(b"\n") if continued else chunk
        for piece in chunk.splitlines(keepends=True):
            self._line += piece
            if len(self._line) + len(self._event) > limits.STREAM_EVENT_BYTES:
                raise ModelError(
                    "bad_reply", f"The server sent an event of more than {limits.STREAM_EVENT_BYTES:,} bytes."
                )
            if piece.endswith((b"\n", b"\r")) and self._take_line():
                events += self._take_event()
        return events

    def end(self) -> list[bytes]:
        """Returns the last event, if the server left out its closing blank line."""
        self._take_line()
        return self._take_event()

    def _take_line(self) -> bool:
        """Says whether the line ends an event."""
        line = bytes(self._line).removeprefix(_BOM).strip()
        self._line.clear()
        if self._is_json is None and line:
            self._is_json = line.startswith((b"{", b"["))
        if self._is_json:
            self._event += line
            return self._json_lines
        if line.startswith(b"data:"):
            self._event += line[5:] + b"\n"
        return not line

    def _take_event(self) -> list[bytes]:
        event = bytes(self._event).strip()
        self._event.clear()
        return [event] if event else []
