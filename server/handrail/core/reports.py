"""What Handrail tells a front end when it asks, as opposed to the events that it sends unasked."""

from pydantic import Field

from handrail.core.messages import Usage, Wire
from handrail.events import Cause


class SessionSummary(Wire):
    """A stored session, as a list shows it. `updated` is in seconds since 1970."""

    session_id: str
    workspace: str
    title: str
    updated: float
    usage: Usage


class LargeResult(Wire):
    call_id: str
    tool: str
    tokens: int


class ContextBreakdown(Wire):
    """What fills the context, in estimated tokens. `history` includes the `largest_results`."""

    instructions: int
    tools: int
    history: int
    largest_results: list[LargeResult]


class SessionUsage(Wire):
    """What a session has spent, and how full its context is. `window` is null before a server has reported usage."""

    spent: Usage
    context: ContextBreakdown
    context_tokens: int
    window: int | None


class SlashCommand(Wire):
    """A prompt file. `name` has no slash."""

    name: str
    description: str


class Provider(Wire):
    """A provider with a preset. `example` is a model to offer; one without it is a server that the user runs."""

    name: str
    label: str
    key_variable: str
    example: str


class Probe(Wire):
    """The result of testing a model. `message` says what happened, and if the model did not answer, what to do."""

    ok: bool = False
    message: str = ""
    model: str | None = None
    address: str | None = None
    api: str | None = None
    context_window: int | None = None
    small: bool = False
    warnings: list[str] = Field(default_factory=list)
    offers: list[str] = Field(default_factory=list)
    # Why the model did not answer, and the cause of each warning.
    cause: Cause | None = None
    warning_causes: list[Cause] = Field(default_factory=list)
