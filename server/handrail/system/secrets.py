"""Tells which variables hold secrets, and hides their values."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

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


class Secrets:
    """A session's keys. Its settings keep this object up to date.

    `variables` is the environment over `$HANDRAIL_HOME/.env`, with the editor's keys over both. `passed` are those of
    them that the user lets commands see.
    """

    def __init__(self) -> None:
        self.update({}, {}, ())

    def update(
        self, variables: Mapping[str, str], passed: Mapping[str, str], hidden: Iterable[tuple[str, str]]
    ) -> None:
        self.variables = variables
        self.passed = passed
        self._redact = redactor(hidden)

    def redact(self, text: str) -> str:
        """Returns the text with each known secret replaced by a marker."""
        return self._redact(text)


@cache
def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


@cache
def is_provider_key(name: str) -> bool:
    return _PROVIDER_KEY.search(name) is not None


def redactor(named_values: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    """Returns a function that hides the values whose names mark them as secret."""
    secrets = sorted(set(_secrets(named_values)), key=len, reverse=True)

    def redact(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, REDACTED)
        return text

    return redact


def _secrets(named_values: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yields each line of each secret value, since output is redacted line by line as it comes."""
    for name, value in named_values:
        if is_secret_name(name):
            lines = (line.strip().removeprefix("Bearer ") for line in value.splitlines())
            yield from (line for line in lines if len(line) >= _SHORTEST and line not in _PLACEHOLDERS)
