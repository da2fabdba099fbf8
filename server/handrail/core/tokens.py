"""Token estimates for text: by tiktoken once its vocabulary has loaded, and by a pattern until then."""

import logging
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path

# Within 4% of o200k_base on code, English and JSON, without its 84 MB vocabulary.
_PIECE = re.compile(r" ?[A-Za-z]{1,10}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}|\s{1,32}|.")
_BLOCK = 4_096  # tiktoken panics on a long run of spaces
_CACHED_AS = "fb374d419588a4632f3f557e76b4b70aebbca790"  # tiktoken's name for o200k_base

_encode: Callable[[str], list[int]] | None = None
_load_once = threading.Lock()


def count_tokens(text: str) -> int:
    if _encode is None:
        return _PIECE.subn("", text)[1]
    return sum(len(_encode(text[start : start + _BLOCK])) for start in range(0, len(text), _BLOCK))


def has_vocabulary() -> bool:
    """Whether tiktoken's cache holds it, so that loading needs no network."""
    import tempfile

    default = os.environ.get("DATA_GYM_CACHE_DIR", Path(tempfile.gettempdir(), "data-gym-cache"))
    folder = os.environ.get("TIKTOKEN_CACHE_DIR", default)
    return bool(folder) and os.path.isfile(Path(folder, _CACHED_AS))


def load_vocabulary(*, may_download: bool) -> None:
    """Returns at once. tiktoken's download has no timeout, so nothing ever waits for the thread."""
    if not _load_once.locked() and (may_download or has_vocabulary()) and _load_once.acquire(blocking=False):
        threading.Thread(target=_load, name="handrail-tiktoken", daemon=True).start()


def _load() -> None:
    global _encode
    try:
        import tiktoken

        _encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    except (OSError, ValueError) as error:
        logging.getLogger("handrail").info("Counting without tiktoken: %s", error)
