"""Skills: the model sees each one's name and description, and loads the rest when it needs it."""

from collections.abc import Callable

from handrail.core.messages import ToolSpec
from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import ToolError
from handrail.features.documents import AGENT_FOLDERS, Document, Documents

_HOME = ["skills/*/SKILL.md"]
_WORKSPACE = [f"{folder}/skills/*/SKILL.md" for folder in AGENT_FOLDERS]
_NAME_CHARS = 64
_DESCRIPTION_CHARS = 1_024
_SHORTEST_LINE = 120
_SPEC = ToolSpec(
    "load_skill",
    "Load the instructions of a skill.",
    {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
)


class Skills:
    def __init__(self, documents: Documents, warn: Callable[[str], None]) -> None:
        self._documents = documents
        self._warn = warn
        self._by_name: dict[str, Document] = {}
        self.tool = Tool(_SPEC, self._plan, read_only=True)

    def reload(self) -> None:
        self._by_name = {}
        for skill in self._documents.find(_HOME, _WORKSPACE):
            if not skill.fields.get("description"):
                self._warn(f"Ignored {skill.path}: give it a description, in YAML between two lines of ---.")
            elif skill.fields.get("disable-model-invocation", "").lower() != "true":
                name = skill.fields.get("name") or skill.path.parent.name
                self._by_name.setdefault(name[:_NAME_CHARS].lower(), skill)

    def listing(self, room: int) -> str:
        """Descriptions are shortened before a skill is left out."""
        lines = [
            f"- {name}: {skill.fields['description'][:_DESCRIPTION_CHARS]}" for name, skill in self._by_name.items()
        ]
        if not lines:
            return ""
        if sum(map(len, lines)) > room:
            length = max(_SHORTEST_LINE, room // len(lines))
            lines = [line[:length] for line in lines[: max(1, room // length)]]
        if len(lines) < len(self._by_name):
            self._warn(
                f"Only {len(lines)} of {len(self._by_name)} skills fit. Remove some, or raise max_instructions_length."
            )
        return "\n".join([f"Skills. When one suits the task, call {_SPEC.name} first:", *lines])

    async def _plan(self, invocation: Invocation) -> PreparedCall:
        name = str(invocation.arguments.get("name", "")).strip().lower()
        if not (skill := self._by_name.get(name)):
            raise ToolError(f"There is no skill {name!r}. Set name to one of: {', '.join(self._by_name)}.")

        async def run() -> Outcome:
            label = self._documents.label(skill.path)
            return Outcome(f"From {label}; paths in it are relative to its folder.\n\n{skill.body}")

        return PreparedCall(run, summary=name, read_only=True)
