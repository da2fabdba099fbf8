"""Prompt files: `/name arguments` stands for the text of `name.md`."""

import re
from typing import NamedTuple

from handrail.features.documents import Document, Documents

_HOME = ["prompts/*.md"]
_WORKSPACE = [".handrail/prompts/*.md", ".github/prompts/*.md", ".claude/commands/*.md"]
_CALL = re.compile(r"\s*/([\w.:-]+)(?:\s+|$)")
_PLACEHOLDER = re.compile(r"\$(ARGUMENTS\b|[1-9](?![0-9]))")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_DESCRIPTION_CHARS = 100


class Command(NamedTuple):
    """`name` has no slash."""

    name: str
    description: str


class PromptFiles:
    """Reads the files each time, so a new one works at once."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def commands(self) -> list[Command]:
        return [Command(name, _description(document)) for name, document in sorted(self._by_name().items())]

    def expand(self, text: str) -> str:
        call = _CALL.match(text)
        if call and (document := self._by_name().get(call[1].lower())):
            return _filled(document.body, text[call.end() :].rstrip())
        return text

    def _by_name(self) -> dict[str, Document]:
        found = reversed(self._documents.find(_HOME, _WORKSPACE))
        return {_name(document): document for document in found if document.body}


def _name(document: Document) -> str:
    return re.sub(r"[^\w.:-]+", "-", document.path.stem.lower().removesuffix(".prompt"))


def _description(document: Document) -> str:
    return (document.fields.get("description") or document.body.partition("\n")[0].lstrip("# "))[:_DESCRIPTION_CHARS]


def _filled(template: str, arguments: str) -> str:
    """Arguments that no placeholder takes follow the text, so none is lost."""
    words = {str(number): quoted or bare for number, (quoted, bare) in enumerate(_WORD.findall(arguments), 1)}
    values = {"ARGUMENTS": arguments, **words}
    used = set(_PLACEHOLDER.findall(template))
    text = _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)
    return text if "ARGUMENTS" in used or used >= words.keys() else f"{text}\n\n{arguments}"
