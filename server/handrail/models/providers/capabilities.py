"""A model at its endpoint, and what has been learned about it."""

import re
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakKeyDictionary, WeakSet

from handrail.core.messages import Json, Message, ModelInfo, Reply
from handrail.models.providers.endpoint import Endpoint

Capability = Literal[
    "temperature",
    "top_p",
    "stop",
    "reasoning_effort",
    "adaptive_thinking",
    "reasoning_summary",
    "encrypted_reasoning",
    "max_tokens",  # by this name
    "stream_options",
    "cache",
    "strict",  # strict schemas of tools
    "schema",  # a schema for the whole reply
    "tools",
    "loose_roles",  # a prompt straight after a prompt or a result
    "bare_calls",  # calls without `reasoning_content`
    "unsigned_calls",  # calls without a thought signature
]


@dataclass(frozen=True)
class ServerCapabilities:
    """What a server takes. `refused` lists what it does not, and `stale` the replies whose reasoning it rejects."""

    endpoint: Endpoint
    info: ModelInfo
    untested: bool = True
    llamacpp: bool = False
    drops_messages: bool = False
    output_in_window: bool = False
    refused: frozenset[Capability] = frozenset()
    stale: WeakSet[Reply] = field(default_factory=WeakSet)
    # A change to any of the above makes a new object, and so starts this afresh.
    encoded: WeakKeyDictionary[Message, bytes] = field(default_factory=WeakKeyDictionary, init=False)

    @property
    def origin(self) -> str:
        return f"{self.endpoint.api}:{self.endpoint.provider}:{self.endpoint.model}"

    def takes(self, feature: Capability) -> bool:
        return feature not in self.refused

    def is_a(self, family: str) -> bool:
        return re.search(family, self.endpoint.model, re.IGNORECASE) is not None

    def replay(self, reply: Reply) -> Json:
        """Returns a reply's data to send back: none of another model's, nor signed reasoning whose history changed."""
        if reply.compacted and (self.endpoint.api in ("anthropic", "responses") or self.is_a("claude")):
            return {}
        data = reply.replay or {}
        return data if data.get("origin") == self.origin and data["version"] == 1 and reply not in self.stale else {}
