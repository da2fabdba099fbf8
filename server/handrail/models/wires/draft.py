"""A reply while it is put together, in no provider's format and within the limits."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, Literal

from handrail.core import limits
from handrail.core.messages import Delta, Finish, Json, Reply, ToolCall, Usage
from handrail.errors import ModelError
from handrail.models.wires.think_tags import ThinkTags


@dataclass(frozen=True)
class Report:
    """Reported usage, and how much of its input was written to the cache."""

    usage: Usage
    written: int


@dataclass
class OpenCall:
    """A call that still streams. `extra` is what the provider attached, and wants back with the call."""

    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)
    cut: bool = False

    def is_whole(self) -> bool:
        return not self.pieces or (
            self.pieces[-1].rstrip().endswith("}") and parse_object("".join(self.pieces)) is not None
        )


class Draft:
    """A wire's reader writes to it. `pending` holds the pieces that the listener has yet to get.

    `finish` is None until the server says why it stopped; `closed` says that nothing more will come.
    """

    def __init__(self) -> None:
        self.pending: list[Delta | Report] = []
        self.calls: list[OpenCall] = []
        self.replay: Json = {}
        self.finish: Finish | None = None
        self.closed = False
        self.size = 0
        self._texts: dict[str, list[str]] = {"text": [], "reasoning": []}
        self._tags = ThinkTags()

    def add_text(self, kind: Literal["text", "reasoning"], text: Any) -> None:
        text = self.counted(text)
        self._add(self._tags.split(text) if kind == "text" else [Delta(kind, text)])

    def end(self) -> None:
        self._add([self._tags.rest()])

    def _add(self, pieces: list[Delta]) -> None:
        for piece in pieces:
            if piece.text:
                self._texts[piece.kind].append(piece.text)
                self.pending.append(piece)

    def open_call(self) -> OpenCall:
        if len(self.calls) == limits.CALLS_PER_REPLY:
            raise ModelError("bad_reply", f"The reply has more than {limits.CALLS_PER_REPLY} calls, so none was run.")
        self.calls.append(OpenCall())
        return self.calls[-1]

    def extend(self, call: OpenCall, *, id: Any = None, name: Any = None, arguments: Any = None) -> None:
        """Adds to a call. The id and name are set once; arguments are appended, and may come as an object."""
        call.id = call.id or self.counted(str(id) if isinstance(id, int) else id)
        call.name = call.name or self.counted(name)
        if isinstance(arguments, dict | list):
            arguments = json.dumps(arguments, ensure_ascii=False)
        if text := self.counted(arguments):
            call.pieces.append(text)
            self.pending.append(Delta("arguments", text))

    def report(self, input: Any, output: Any, cached: Any = 0, written: Any = 0, cost: Any = None) -> None:
        """Passes on the server's usage, unless it is all zeros, as from a server that does not count."""
        total, output, cached, written = (max(int(count or 0), 0) for count in (input, output, cached, written))
        if max(total, output) > limits.REPLY_CHARS**2:
            raise ValueError("a token count is out of range")
        if total or output:
            cached = min(cached, total)
            cost = cost if isinstance(cost, int | float) and math.isfinite(cost) and cost >= 0 else None
            usage = Usage(input_tokens=total, output_tokens=output, cached_tokens=cached, cost_usd=cost)
            self.pending.append(Report(usage, min(written, total - cached)))

    def counted(self, text: Any) -> str:
        """Returns the text, after counting it against the limit on a reply's size."""
        if not isinstance(text, str | None):
            raise TypeError(f"{type(text).__name__} in place of text")
        self.size += len(text or "")
        if self.size > limits.REPLY_CHARS:
            raise ModelError("bad_reply", f"The reply passed {limits.REPLY_CHARS:,} characters. Set max_tokens.")
        return text or ""

    def kept(self, data: Any) -> Any:
        self.counted(json.dumps(data))
        return data

    def reply(self, model: str, origin: str) -> Reply:
        """Returns the finished reply. `origin` marks the replay data as one model's own."""
        finish = self.finish or "complete"
        calls = []
        for call in self.calls:
            arguments = _joined(call.pieces)
            cut = call.cut or (finish != "complete" and (call is self.calls[-1] or parse_object(arguments) is None))
            arguments = arguments if cut or arguments.strip() else "{}"
            calls.append(ToolCall(id=call.id, name=call.name, arguments=arguments, cut=cut))
        replay = self.replay | ({"calls": [c.extra for c in self.calls]} if any(c.extra for c in self.calls) else {})
        return Reply(
            _joined(self._texts["text"]),
            _joined(self._texts["reasoning"]),
            calls,
            finish,
            model,
            {"version": 1, "origin": origin, **replay} if replay else None,
        )


def grow(block: Json, name: str, piece: str) -> None:
    """Appends to a string in the block. It is taken out first, so that it grows in place and is not copied."""
    text = block.pop(name, None) or ""
    text += piece
    block[name] = text


def parse_object(text: str) -> Json | None:
    """Returns the object if the text is strict JSON, as a server will read it, and else None."""
    try:
        value = _STRICT.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not JSON")
    return number


_STRICT = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def _joined(pieces: list[str]) -> str:
    """Joins streamed pieces, two of which may each hold half of a surrogate pair."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
