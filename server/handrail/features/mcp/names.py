"""Tool names that every provider takes: at most 64 of `[A-Za-z0-9_-]`, the first a letter or an underscore."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection

_LONGEST = 64
_HASH_LENGTH = 8


def legal_names(pairs: Collection[tuple[str, str]], taken: Collection[str]) -> dict[tuple[str, str], str]:
    """Maps each (server, tool) to `SERVER__TOOL`, ended with a hash where that is too long or not unique.

    The result does not depend on the order of `pairs`, since approvals are remembered by name.
    """
    plain = {pair: re.sub(r"^(?=[0-9-])|[^A-Za-z0-9_-]", "_", "__".join(pair)) for pair in pairs}
    uses = Counter(plain.values())
    exact_uses = Counter("__".join(pair) for pair in pairs)

    def name_of(pair: tuple[str, str]) -> str:
        name = plain[pair]
        is_own = uses[name] == 1 or (name == "__".join(pair) and exact_uses[name] == 1)
        if is_own and len(name) <= _LONGEST and name not in taken:
            return name
        digest = hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:_HASH_LENGTH]
        return f"{name[: _LONGEST - _HASH_LENGTH - 1]}_{digest}"

    return {pair: name_of(pair) for pair in pairs}
