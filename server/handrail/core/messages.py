"""What goes to a model and what comes back, in no provider's format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from handrail.core.tokens import count_tokens

Json = dict[str, Any]
Purpose = Literal["reply", "observation", "reflection"]
# "repetition" and "interrupted" mark a reply that Handrail cut itself.
Finish = Literal["complete", "length", "refusal", "repetition", "interrupted"]

_FRAMING_TOKENS = 5
_IMAGE_TOKENS = 1_600
_count_unchanging = lru_cache(maxsize=8)(count_tokens)


class Wire(BaseModel):
    """The base of every type that is stored or sent to a client."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,  # start-up pays only for the types that it uses
    )

    def to_json(self) -> str:
        """Returns one line of JSON. It is ASCII, so that a lone surrogate from a model or a file name survives."""
        return json.dumps(self.model_dump(), separators=(",", ":"))


class Usage(Wire):
    """Tokens and cost. `input_tokens` includes the cached ones, and `cost_usd` is None where no price is known."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost_usd=round(sum(costs), 10) if costs else None,
            estimated=self.estimated or other.estimated,
        )


class Image(Wire):
    """A picture, with its `data` in base64."""

    media_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    data: str


class ToolCall(Wire):
    """A call as the model wrote it: `arguments` need not be valid JSON. One that is `cut` short never runs."""

    id: str
    name: str
    arguments: str
    cut: bool = False


@dataclass(frozen=True, eq=False)
class Prompt:
    """Text in the user's role. A `note` comes from Handrail, not from the user."""

    text: str
    images: Sequence[Image] = ()
    note: bool = False

    @cached_property
    def tokens(self) -> int:
        return _FRAMING_TOKENS + count_tokens(self.text) + _IMAGE_TOKENS * len(self.images)


@dataclass(frozen=True, eq=False)
class Reply:
    """A model's reply. `replay` is what its provider wants back, such as signatures; only the wire format reads it.

    `compacted` says that the history before it has changed since, which voids some signatures.
    """

    text: str = ""
    reasoning: str = ""
    calls: Sequence[ToolCall] = ()
    finish: Finish = "complete"
    model: str = ""
    replay: Json | None = None
    compacted: bool = False

    @cached_property
    def tokens(self) -> int:
        calls = sum(2 * _FRAMING_TOKENS + count_tokens(call.name + call.arguments) for call in self.calls)
        return _FRAMING_TOKENS + count_tokens(self.text) + count_tokens(self.reasoning) + calls


@dataclass(frozen=True, eq=False)
class Result:
    call_id: str
    tool: str
    text: str
    failed: bool = False

    @cached_property
    def tokens(self) -> int:
        return 2 * _FRAMING_TOKENS + count_tokens(self.text)


Message = Prompt | Reply | Result


@dataclass(frozen=True, eq=False)
class ToolSpec:
    name: str
    description: str
    parameters: Json

    @cached_property
    def tokens(self) -> int:
        return 3 * _FRAMING_TOKENS + count_tokens(self.name + self.description + json.dumps(self.parameters))


@dataclass(frozen=True)
class Sampling:
    """The sampling options of a request. Each is sent only when set."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    stop: Sequence[str] = ()
    reasoning_effort: str | None = None


@dataclass(frozen=True)
class Request:
    """One request. Each call in `messages` is followed by its one result; prompts may follow each other."""

    system: str
    messages: Sequence[Message]
    window: int
    tools: Sequence[ToolSpec] = ()
    sampling: Sampling = field(default_factory=Sampling)
    strict: bool = False
    purpose: Purpose = "reply"

    @cached_property
    def tokens(self) -> int:
        """Handrail's own count, before it is corrected by what the server last reported."""
        parts = sum(message.tokens for message in self.messages) + sum(tool.tokens for tool in self.tools)
        return _FRAMING_TOKENS + _count_unchanging(self.system) + parts


@dataclass(frozen=True)
class Delta:
    """A piece of a reply as it streams."""

    kind: Literal["text", "reasoning", "arguments"]
    text: str


@dataclass(frozen=True)
class ModelInfo:
    """What is known of a model. `temperature` is the server's default, or None if the model takes none."""

    name: str
    window: int | None = None
    max_output: int | None = None
    temperature: float | None = None
    max_temperature: float = 2.0
    small: bool = False
