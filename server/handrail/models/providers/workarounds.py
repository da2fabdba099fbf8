"""Learns from a refused request what to send in its place."""

import re
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakSet

from handrail.core.messages import Reply, Request
from handrail.models.http.failures import ServerError
from handrail.models.providers.capabilities import Capability, ServerCapabilities

_SCHEMAS = r"strict|schema|grammar|response_format"
# The words by which a server refuses each, from the most particular on.
_WORDS: dict[Capability, str] = {
    "max_tokens": r"max_completion_tokens.{0,4} instead",
    "temperature": r"temperature",
    "top_p": r"top_p",
    "stop": r"\bstop(_sequences)?\b",
    "stream_options": r"stream_options|include_usage",
    "cache": r"cache_control|prompt_cache_key",
    "reasoning_summary": r"reasoning.summar",
    "encrypted_reasoning": r"encrypted content is not supported|\binclude\b",
    "adaptive_thinking": r"adaptive|output_config|effort|thinking\.\w*\.?display",
    "reasoning_effort": r"effort|support thinking|think value",
    "bare_calls": r"reasoning_content.{0,60}(must|missing)|missing.{0,20}reasoning_content",
    "unsigned_calls": r"missing.{0,20}thought.signature",
    "loose_roles": r"alternate|unexpected role|expected last role|length (of )?9",
    "tools": r"does not support tools",
    "strict": _SCHEMAS,
    "schema": _SCHEMAS,
}
_REASONING = r"signature|thinking|reasoning|encrypted.content|extra_content|different conversation"
_OUTPUT_LIMIT = r"max_\w*tokens|max(imum)? ?(output|completion) ?tokens|completion tokens"
_LEAST_OUTPUT = 256


def workarounds(error: ServerError, request: Request, server: ServerCapabilities) -> Iterator[ServerCapabilities]:
    """Yields changes that may avoid the error, likeliest first. The caller takes the first that alters the request."""
    if error.status == 200:
        return

    def says(pattern: str) -> bool:
        return re.search(pattern, error.said, re.IGNORECASE) is not None

    def without(feature: Capability) -> ServerCapabilities:
        info = replace(server.info, temperature=None) if feature == "temperature" else server.info
        return replace(server, info=info, refused=server.refused | {feature})

    if error.kind == "context_overflow":
        # Some servers add the output limit to the input. With room left for a reply, that limit is at fault.
        if (
            error.window
            and request.tokens < 0.7 * error.window
            and says(rf"{_OUTPUT_LIMIT}|in the (completion|output)")
        ):
            yield replace(server, info=replace(server.info, window=error.window), output_in_window=True)
    elif error.kind == "server" and says(_SCHEMAS):
        yield from (without("strict"), without("schema"))
    elif error.kind == "bad_request":
        yield from (without(feature) for feature, words in _WORDS.items() if says(words))
        if says(_OUTPUT_LIMIT) and (limit := _stated_limit(str(error), request.sampling.max_tokens or 0)):
            yield replace(server, info=replace(server.info, max_output=limit))
        if says(_REASONING):
            replies = (message for message in request.messages if isinstance(message, Reply))
            yield replace(server, stale=WeakSet(replies))
        yield from (without("strict"), without("schema"))  # few servers say what they dislike about a schema


def _stated_limit(message: str, sent: int) -> int | None:
    """Returns the largest number in the message that is below what was sent, or else half of that."""
    numbers = [int(text.replace(",", "")) for text in re.findall(r"(?<![\w.-])\d[\d,]{2,9}(?![\w-])", message)]
    limit = max((number for number in numbers if _LEAST_OUTPUT * 2 <= number < sent), default=sent // 2)
    return limit if limit >= _LEAST_OUTPUT else None
