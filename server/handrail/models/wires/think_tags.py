"""A server with no parser for a model's reasoning leaves it at the start of the text, between tags."""

from typing import Literal

from handrail.core.messages import Delta

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTags:
    def __init__(self) -> None:
        self._at: Literal["start", "inside", "after", "text"] = "start"
        self._held = ""

    def split(self, piece: str) -> list[Delta]:
        thought, text, self._held = "", self._held + piece, ""
        if self._at == "start":
            opening = text.lstrip()
            if opening.startswith(_OPEN):
                self._at, text = "inside", opening.removeprefix(_OPEN)
            elif _OPEN.startswith(opening) and len(text) < 2 * len(_OPEN):
                self._held = text
                return []
            else:
                self._at = "text"
        if self._at == "inside":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._at = "after"
            elif (start := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[start:]):
                thought, self._held = thought[:start], thought[start:]
        if self._at == "after" and (text := text.lstrip("\n")):
            self._at = "text"
        return [Delta("reasoning", thought), Delta("text", text)]

    def rest(self) -> Delta:
        """Returns what was held back as the possible start of a tag."""
        return Delta("reasoning" if self._at == "inside" else "text", self._held)
