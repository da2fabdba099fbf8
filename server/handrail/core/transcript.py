"""The messages that are still in the model's context: a fold over the log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from handrail import events
from handrail.core.messages import Message, Prompt, Reply, Result
from handrail.core.tokens import count_tokens

MASK = "[old result removed to save context; call the tool again if you need it]"
_LISTED_PATHS = 20
_EARLIER_REQUESTS = 3
_EARLIER_LENGTH = 4_000
_LENGTH_OF_AN_ANSWER = 500
_QUESTION = re.compile(r"\?\W*$|\? |\uff1f", re.MULTILINE)
_GO_ON = re.compile(
    r"(?:\W*\b(?:please|ok(?:ay)?|yes|now|and|continue|go on|go ahead|carry on|keep going|proceed|resume"
    r"|try again|retry|do it|carry out the plan)\b)+\W*",
    re.IGNORECASE,
)


def note(text: str) -> Prompt:
    return Prompt(f"[Handrail] {text}", note=True)


def listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _LISTED_PATHS:,} more" if len(paths) > _LISTED_PATHS else ""
    return ", ".join(paths[:_LISTED_PATHS]) + more


def says_go_on(text: str) -> bool:
    return len(text) < 60 and _GO_ON.fullmatch(text) is not None


@dataclass(frozen=True)
class Entry:
    """`task` marks a message that opened or corrected the current task; `instructions` names their file."""

    seq: int
    message: Message
    task: bool = False
    instructions: str | None = None

    @property
    def pinned(self) -> bool:
        return self.task or self.instructions is not None


@dataclass
class Transcript:
    entries: list[Entry] = field(default_factory=list)
    memory: list[str] = field(default_factory=list)
    # Stands in for all that was dropped. It changes only at a compaction, which keeps the prefix stable.
    preamble: Prompt | None = None
    _earlier_requests: list[str] = field(default_factory=list)
    _task_finished: bool = True
    _asked_back: bool = False

    @property
    def messages(self) -> list[Message]:
        kept = [entry.message for entry in self.entries]
        return [self.preamble, *kept] if self.preamble else kept

    @property
    def goal(self) -> list[str]:
        return [entry.message.text for entry in self.entries if entry.task]

    def has_note(self, text: str) -> bool:
        wanted = note(text).text
        return any(entry.message.text == wanted for entry in reversed(self.entries))

    def apply(self, event: events.Event) -> None:
        match event:
            case events.UserMessage():
                self._add_user_message(event)
            case events.AssistantMessage():
                self._task_finished = not event.calls and event.finish == "complete"
                self._asked_back = _QUESTION.search(event.text[-_LENGTH_OF_AN_ANSWER:]) is not None
                if event.text or event.calls:
                    reply = Reply(event.text, event.reasoning, event.calls, event.finish, event.model, event.replay)
                    self.entries.append(Entry(event.seq, reply))
            case events.ToolResult():
                result = Result(event.call_id, event.tool, event.output, failed=event.status != "ok")
                self._add_result(Entry(event.seq, result))
            case events.GuardActed(action="stop"):
                # A task too large for the window must give way to the next message, or none would ever fit.
                self._task_finished, self._asked_back = event.guard == "window", False
            case events.GuardActed(message=text) | events.Note(text=text):
                self.entries.append(Entry(event.seq, note(text)))
            case events.InstructionsLoaded():
                prompt = note(f"Instructions from {event.path}:\n{event.text}")
                self.entries.append(Entry(event.seq, prompt, instructions=event.path))
            case events.Undone() if event.restored:
                verb = "redid" if event.redo else "undid"
                text = f"The user {verb} your changes to {listed(event.restored)}. Read before you edit."
                self.entries.append(Entry(event.seq, note(text)))
            case events.MemoryWritten():
                self.memory = [*self.memory, event.text] if event.kind == "observation" else [event.text]
            case events.Compacted():
                self.compact(event.drop_before, event.mask_before, event.memory_tokens)

    def _add_user_message(self, event: events.UserMessage) -> None:
        go_on = says_go_on(event.text) and not (event.attachments or event.images) and bool(self.goal)
        answers = self._asked_back and len(event.text) < _LENGTH_OF_AN_ANSWER
        if self._task_finished and not (event.steering or go_on or answers):
            self.entries = [replace(entry, task=False) if entry.task else entry for entry in self.entries]
        self._task_finished = False
        attached = "".join(f"\n\n--- {item.label} ---\n{item.text}" for item in event.attachments)
        self.entries.append(Entry(event.seq, Prompt(event.text + attached, event.images), task=not go_on))

    def _add_result(self, entry: Entry) -> None:
        """Providers want results right behind their calls, so notes written meanwhile move behind them."""
        at = len(self.entries)
        while at and isinstance(self.entries[at - 1].message, Prompt):
            at -= 1
        self.entries[at:] = [entry, *(replace(later, seq=entry.seq) for later in self.entries[at:])]

    def compact(self, drop_before: int, mask_before: int, memory_tokens: int) -> None:
        """Replaces its lists instead of changing them, so a shallow copy can try a compaction out."""
        dropped = [entry for entry in self.entries if entry.seq < drop_before and not entry.pinned]
        asked = [e.message.text for e in dropped if isinstance(e.message, Prompt) and not e.message.note]
        requests = [
            *self._earlier_requests,
            *(text for text in asked if len(text) < _EARLIER_LENGTH and not says_go_on(text)),
        ]
        self._earlier_requests = requests[-_EARLIER_REQUESTS:]
        kept = [entry for entry in self.entries if entry.seq >= drop_before or entry.pinned]
        self.entries = [_shrunk(entry, mask_before) for entry in kept]
        if dropped or self.preamble:
            self.preamble = self._preamble(memory_tokens)

    def _preamble(self, room: int) -> Prompt:
        """What fits of the memory and the earlier requests, the newest of each first: the task may build on both."""
        earlier = [f"An earlier request, already answered: {text}" for text in self._earlier_requests]
        kept = set()
        for text in (*self.memory[-1:], *earlier[-1:], *self.memory[-2::-1], *earlier[-2::-1]):
            if (size := count_tokens(text)) <= room:
                kept.add(text)
                room -= size
        parts = [text for text in dict.fromkeys([*earlier, *self.memory]) if text in kept]
        return note("\n\n".join(["Older messages were removed to save context.", *parts]))


def _shrunk(entry: Entry, mask_before: int) -> Entry:
    message = entry.message
    if isinstance(message, Result) and entry.seq < mask_before and len(message.text) > 2 * len(MASK):
        return replace(entry, message=replace(message, text=MASK))
    if isinstance(message, Reply) and message.replay and not message.compacted:
        return replace(entry, message=replace(message, compacted=True))
    return entry
