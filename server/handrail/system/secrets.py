"""Which variables hold secrets, and hiding their values."""

import re
from collections.abc import Callable, Iterable, Iterator

REDACTED = "[redacted]"
_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:KEY|TOKEN|SECRET|AUTHORIZATION)$|(?:APIKEY|PASSWORD|PASSWD)$|SECRET_KEY|BEARER_TOKEN", re.IGNORECASE
)
_PROVIDER_KEY = re.compile(
    r"API_?KEY$|^(?:ANTHROPIC|AZURE_OPENAI|HANDRAIL|HF|OPENAI)_(?:\w+_)?(?:KEY|TOKEN|HEADERS)$|^AWS_BEARER_TOKEN",
    re.IGNORECASE,
)
# Hiding a placeholder, such as these or "dummy" and "ollama", would garble ordinary text.
_PLACEHOLDERS = frozenset({"changeme", "lm-studio", "not-needed", "password", "postgres"})
_SHORTEST = 8


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def is_provider_key(name: str) -> bool:
    return _PROVIDER_KEY.search(name) is not None


def redactor(named_values: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    secrets = sorted(set(_secrets(named_values)), key=len, reverse=True)

    def redact(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, REDACTED)
        return text

    return redact


def _secrets(named_values: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Line by line, since output is redacted as its lines come."""
    for name, value in named_values:
        if is_secret_name(name):
            lines = (line.strip().removeprefix("Bearer ") for line in value.splitlines())
            yield from (line for line in lines if len(line) >= _SHORTEST and line not in _PLACEHOLDERS)
