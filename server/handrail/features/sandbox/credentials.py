"""Takes the credentials out of settings files and variables that a build still needs."""

import re
from collections.abc import Mapping

from handrail.system.secrets import Secrets

_USER_IN_URL = re.compile(r"(?<=://)[^/\s'\"]+@")
_SSH_USER = re.compile(r"ssh://[\w.-]+@")
_CREDENTIAL_LINE = re.compile(r"(?im)^[^=\n]*(?:_auth|token|passw|secret|extraheader|username|\bkey\b)[^=\n]*=.*\n?")
# Wider than the names whose values are redacted, since leaving a variable out does less harm.
_SECRET_VARIABLE = re.compile(
    r"TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE_KEY|CONNECTION_STRING|WEBHOOK|_AUTH$|_AUTH_"
    r"|(?:^|_)(?:KEY|KEY_ID|PASS|PAT|DSN|COOKIE|SESSION)$|._PWD$|ASKPASS",
    re.IGNORECASE,
)


def without_credentials(text: str) -> str:
    """Returns a settings file's text without the lines that set a credential, and without users in URLs."""
    return _without_users(_CREDENTIAL_LINE.sub("", text))


def public_variables(variables: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    """Returns the variables that hold no secret, with the users taken out of URLs."""
    return {
        name: _without_users(value)
        for name, value in variables.items()
        if not _SECRET_VARIABLE.search(name) and secrets.redact(value) == value
    }


def _without_users(text: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        return match[0] if _SSH_USER.fullmatch(text, match.start() - len("ssh://"), match.end()) else ""

    return _USER_IN_URL.sub(replacement, text)
