"""Prompt files: `/name arguments` stands for the text of `name.md`."""

import re

from handrail.core.reports import SlashCommand
from handrail.features.base import Feature
from handrail.features.documents import Document, Documents
from handrail.settings.fields import Group

_HOME = ["prompts/*.md"]
_WORKSPACE = [".handrail/prompts/*.md", ".github/prompts/*.md", ".claude/commands/*.md"]
_CALL = re.compile(r"\s*/([\w.:-]+)(?:\s+|$)")
_PLACEHOLDER = re.compile(r"\$(ARGUMENTS\b|[1-9](?![0-9]))")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_DESCRIPTION_CHARS = 100


class PromptFiles(Feature[Group]):
    """Reads the files each time, so a new one works at once."""

    def commands(self) -> list[SlashCommand]:
        files = sorted(self._by_name().items())
        return [SlashCommand(name=name, description=_description(document)) for name, document in files]

    def expand(self, text: str) -> str:
        """Replaces `/name arguments` by that prompt file's text. Any other text stays as it is."""
        call = _CALL.match(text)
        if call and (document := self._by_name().get(call[1].lower())):
            return _filled(document.body, text[call.end() :].rstrip())
        return text

    def _by_name(self) -> dict[str, Document]:
        found = reversed(Documents(self.session).find(_HOME, _WORKSPACE))
        return {_name(document): document for document in found if document.body}


def _name(document: Document) -> str:
    return re.sub(r"[^\w.:-]+", "-", document.path.stem.lower().removesuffix(".prompt"))


def _description(document: Document) -> str:
    return (document.fields.get("description") or document.body.partition("\n")[0].lstrip("# "))[:_DESCRIPTION_CHARS]


def _filled(template: str, arguments: str) -> str:
    """Fills in the placeholders. Arguments that none of them takes follow the text, so that none is lost."""
    words = {str(number): quoted or bare for number, (quoted, bare) in enumerate(_WORD.findall(arguments), 1)}
    values = {"ARGUMENTS": arguments, **words}
    used = set(_PLACEHOLDER.findall(template))
    text = _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)
    return text if "ARGUMENTS" in used or used >= words.keys() else f"{text}\n\n{arguments}"
