"""Skills: the model sees each one's name and description, and loads the rest when it needs it."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cached_property

from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import ToolError
from handrail.features.base import Feature
from handrail.features.documents import AGENT_FOLDERS, Document, Documents
from handrail.features.instructions import Instructions
from handrail.features.tools import tool
from handrail.settings.fields import Group
from handrail.system.paths import name_in

_HOME = ["skills/*/SKILL.md"]
_WORKSPACE = [f"{folder}/skills/*/SKILL.md" for folder in AGENT_FOLDERS]
_NAME_CHARS = 64
_DESCRIPTION_CHARS = 1_024
_SHORTEST_LINE = 120


class Skills(Feature[Group]):
    _listing = ""

    def tools(self) -> Iterable[Tool]:
        return super().tools() if self._by_name else ()

    def instructions(self) -> str:
        return "" if "load_skill" in self.session.toolbox.removed else self._listing

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._by_name = self._find()
        self._listing = self._list(self.session.feature(Instructions).room // 2) if self._by_name else ""
        yield

    @tool(read_only=True)
    async def load_skill(self, call: Invocation, name: str) -> PreparedCall:
        """Load the instructions of a skill."""
        name = name.strip().lower()
        if not (skill := self._by_name.get(name)):
            raise ToolError(f"There is no skill {name!r}. Set name to one of: {', '.join(self._by_name)}.")

        async def run() -> Outcome:
            label = name_in(self.session.root, skill.path)
            return Outcome(f"From {label}; paths in it are relative to its folder.\n\n{skill.body}")

        return PreparedCall(run, summary=name, read_only=True)

    @cached_property
    def _by_name(self) -> dict[str, Document]:
        return self._find()

    def _find(self) -> dict[str, Document]:
        skills: dict[str, Document] = {}
        for skill in Documents(self.session).find(_HOME, _WORKSPACE):
            if not skill.fields.get("description"):
                advice = "give it a description, in YAML between two lines of ---"
                self.session.warn("ignored_file", f"Ignored {skill.path}: {advice}.")
            elif skill.fields.get("disable-model-invocation", "").lower() != "true":
                name = skill.fields.get("name") or skill.path.parent.name
                skills.setdefault(name[:_NAME_CHARS].lower(), skill)
        return skills

    def _list(self, room: int) -> str:
        """Lists the skills in about `room` characters. Descriptions are shortened before a skill is left out."""
        skills = self._by_name
        lines = [f"- {name}: {skill.fields['description'][:_DESCRIPTION_CHARS]}" for name, skill in skills.items()]
        if sum(map(len, lines)) > room:
            length = max(_SHORTEST_LINE, room // len(lines))
            lines = [line[:length] for line in lines[: max(1, room // length)]]
        if len(lines) < len(skills):
            self.session.warn(
                "instructions_cut",
                f"Only {len(lines)} of {len(skills)} skills fit. Remove some, or raise max_instructions_length.",
            )
        return "\n".join(["Skills. When one suits the task, call load_skill first:", *lines])
