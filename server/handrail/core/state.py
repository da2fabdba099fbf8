"""All that the loop and the guards know of a session: a fold over the log, kept incrementally."""

from collections import deque
from dataclasses import dataclass, field

from handrail import events
from handrail.core.messages import ToolCall, Usage
from handrail.core.steps import Step
from handrail.core.transcript import Transcript

_REMEMBERED_STEPS = 150


@dataclass(frozen=True)
class Intervention:
    """A guard's action, and the round after which it was taken."""

    guard: str
    action: str
    round: int


@dataclass
class TaskProgress:
    """The work since the user last spoke. Guards judge this alone, so Continue gives a fresh start."""

    question: str = ""
    rounds: int = 0
    steps: deque[Step] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_STEPS))
    replies: deque[events.AssistantMessage] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_STEPS))
    interventions: list[Intervention] = field(default_factory=list)
    # Rounds up to this one lost their results to a compaction, so fetching them again is excused.
    forgotten_through: int = 0


@dataclass
class TurnSummary:
    """What the latest turn has done. `written` has the paths that its calls reported as changed."""

    answer: str = ""
    written: set[str] = field(default_factory=set)
    refused: int = 0
    check: events.Check | None = None


@dataclass
class State:
    usage: Usage = field(default_factory=Usage)
    transcript: Transcript = field(default_factory=Transcript)
    progress: TaskProgress = field(default_factory=TaskProgress)
    summary: TurnSummary = field(default_factory=TurnSummary)
    # The budget under which the latest turn began.
    budget: events.Budget | None = None
    turn: int = 0
    turn_open: bool = False
    latest_reply: int = 0
    answered: bool = False
    open_calls: dict[str, ToolCall] = field(default_factory=dict)
    started_calls: set[str] = field(default_factory=set)
    call_ids: set[str] = field(default_factory=set)
    # The windows learned from overflows, by model and assumed window, so that a server restarted with more is believed.
    windows: dict[tuple[str, int], int] = field(default_factory=dict)
    # For each model, the last reply request whose size the server reported.
    measured: dict[str, events.RequestEnded] = field(default_factory=dict)

    def apply(self, event: events.Event) -> None:
        self.transcript.apply(event)
        match event:
            case events.TurnStarted():
                self.turn, self.turn_open = event.seq, True
                self.summary, self.budget = TurnSummary(), event.budget
            case events.TurnEnded() | events.Rewound():
                self.turn_open = False
            case events.UserMessage():
                self.progress = TaskProgress(event.text, self.progress.rounds if event.steering else 0)
                self.answered = False
            case events.RequestEnded():
                self.usage = event.total
                if event.purpose == "reply" and not event.usage.estimated:
                    self.measured[event.model] = event
            case events.AssistantMessage():
                self.progress.rounds += 1
                self.progress.replies.append(event)
                self.summary.answer, self.latest_reply = event.text, event.seq
                self.answered = not event.calls
                self.open_calls = {call.id: call for call in event.calls}
                self.call_ids.update(self.open_calls)
            case events.ToolStarted():
                self.started_calls.add(event.call_id)
            case events.ToolResult():
                self._record_step(event)
            case events.GuardActed():
                self.progress.interventions.append(Intervention(event.guard, event.action, self.progress.rounds))
                self.answered = False
            case events.CheckRan():
                self.summary.check = event.check
            case events.WindowLearned():
                self.windows[event.model, event.assumed] = event.tokens
            case events.Compacted():
                whole = max(event.drop_before, event.mask_before)
                intact = sum(reply.seq >= whole for reply in self.progress.replies)
                self.progress.forgotten_through = max(self.progress.forgotten_through, self.progress.rounds - intact)

    def _record_step(self, result: events.ToolResult) -> None:
        self.started_calls.discard(result.call_id)
        call = self.open_calls.pop(result.call_id)
        step = Step(
            result.tool,
            call.arguments,
            result.output,
            failed=result.status == "error",
            rejected=result.cause is not None or result.status == "rejected",
            exit_code=result.exit_code,
            timed_out=result.timed_out,
            changed=result.changed,
            round=self.progress.rounds,
        )
        self.progress.steps.append(step)
        self.summary.written.update(result.changed)
        if result.status == "rejected":
            self.summary.refused += 1

    def estimate(self, model: str, counted: int) -> tuple[int, int]:
        """Returns the server's likely count for a request that we count as `counted`, and how much of it is a guess."""
        last = self.measured.get(model)
        ratio = last.usage.input_tokens / last.counted_tokens if last else 0
        if last is None or ratio < 0.5:  # some servers leave their cached prefix out of the count
            return counted, counted
        newer = counted - last.counted_tokens
        if newer < 0:
            scaled = round(counted * ratio)
            return scaled, scaled
        guessed = round(newer * min(max(ratio, 1), 2))
        return last.usage.input_tokens + guessed, guessed
