"""The messages that are still in the model's context: a fold over the log."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from handrail import events
from handrail.core import pins
from handrail.core.messages import Message, Prompt, Reply, Result
from handrail.core.tokens import count_tokens
from handrail.system.paths import listed

MASK = "[old result removed to save context; call the tool again if you need it]"
_EARLIER_REQUESTS = 10
_EARLIER_LENGTH = 4_000
# Outside plan mode, an answer counts as a plan up to about a quarter of the window.
_PLAN_CHARS_PER_WINDOW_TOKEN = 1


def note(text: str) -> Prompt:
    """Returns a message from Handrail to the model."""
    return Prompt(f"[Handrail] {text}", note=True)


@dataclass(frozen=True)
class Cut:
    """How to shrink a transcript. The fields are those of the `compacted` event."""

    drop_before: int = 0
    mask_before: int = 0
    memory_tokens: int = 0
    unpin_before: int = 0


@dataclass(frozen=True)
class Entry:
    """A message in the context. One with a `pin` survives compaction. `topic` names a note's subject or file."""

    seq: int
    message: Message
    pin: Literal["request", "plan", "instructions"] | None = None
    topic: str | None = None

    def is_pinned(self, cut: Cut) -> bool:
        return self.pin == "instructions" or (self.pin is not None and self.seq >= cut.unpin_before)


@dataclass
class Transcript:
    entries: list[Entry] = field(default_factory=list)
    memory: list[str] = field(default_factory=list)
    # Stands in for all that was dropped. It changes only at a compaction, which keeps the prefix stable.
    preamble: Prompt | None = None
    # The `seq` of the user's first message since the model last finished its work.
    task_start: int = 0
    # Whether the model was last told that plan mode is on.
    planning: bool = False
    _earlier_requests: list[str] = field(default_factory=list)
    _finished: bool = True
    _changed_files: bool = False
    _window: int = 0

    @property
    def messages(self) -> list[Message]:
        kept = [entry.message for entry in self.entries]
        return [self.preamble, *kept] if self.preamble else kept

    def goal(self, *, earlier: bool = False) -> list[str]:
        """Returns the user's messages since the last finished answer, or the `earlier` ones that they may lean on."""
        requests = (entry for entry in self.entries if entry.pin == "request")
        return list(dict.fromkeys(e.message.text for e in requests if (e.seq < self.task_start) == earlier))

    def has_note(self, topic: str) -> bool:
        return any(entry.topic == topic for entry in reversed(self.entries))

    def apply(self, event: events.Event) -> None:
        match event:
            case events.UserMessage():
                self._add_user_message(event)
            case events.RequestEnded(purpose="reply"):
                self._window = event.context_window
            case events.AssistantMessage():
                self._add_reply(event)
            case events.ToolResult():
                self._changed_files = self._changed_files or bool(event.changed)
                result = Result(event.call_id, event.tool, event.output, failed=event.status != "ok")
                self._add_result(Entry(event.seq, result))
            case events.GuardActed(action="stop"):
                # A task too large for the window must give way to the next message, or none would ever fit.
                self._finished = event.guard == "window"
            case events.GuardActed():
                self.entries.append(Entry(event.seq, note(event.message), topic=event.guard))
            case events.Note():
                self.planning = self.planning if event.topic == "goal" else event.topic == "plan_on"
                self.entries.append(Entry(event.seq, note(event.text), topic=event.topic))
            case events.InstructionsLoaded():
                prompt = note(f"Instructions from {event.path}:\n{event.text}")
                self.entries.append(Entry(event.seq, prompt, "instructions", event.path))
            case events.Undone() if event.restored:
                verb = "redid" if event.redo else "undid"
                text = f"The user {verb} your changes to {listed(event.restored)}. Read before you edit."
                self.entries.append(Entry(event.seq, note(text)))
            case events.MemoryWritten():
                self.memory = [*self.memory, event.text] if event.kind == "observation" else [event.text]
            case events.Compacted():
                self.compact(Cut(event.drop_before, event.mask_before, event.memory_tokens, event.unpin_before))

    def leaving(self, cut: Cut) -> list[Message]:
        """Returns the messages that the cut drops."""
        return [entry.message for entry in self.entries if entry.seq < cut.drop_before and not entry.is_pinned(cut)]

    def compact(self, cut: Cut) -> None:
        """Applies a cut. It replaces its lists instead of changing them, so a shallow copy can try a cut out."""
        dropped = self.leaving(cut)
        asked = (m.text for m in dropped if isinstance(m, Prompt) and not m.note and len(m.text) < _EARLIER_LENGTH)
        newest_first = dict.fromkeys(reversed([*self._earlier_requests, *asked]))
        self._earlier_requests = list(newest_first)[:_EARLIER_REQUESTS][::-1]
        self.entries = [_shrunk(e, cut) for e in self.entries if e.seq >= cut.drop_before or e.is_pinned(cut)]
        if dropped or self.preamble:
            self.preamble = self._preamble(cut.memory_tokens)

    def _add_user_message(self, event: events.UserMessage) -> None:
        text = event.text + "".join(f"\n\n--- {item.label} ---\n{item.text}" for item in event.attachments)
        if self._finished and not event.steering:
            self._update_pins(len(text))
            self.task_start, self._changed_files = event.seq, False
        self._finished = False
        self.entries.append(Entry(event.seq, Prompt(text, event.images), "request"))

    def _update_pins(self, length: int) -> None:
        """Unpins the requests and plans that a new message of this length replaces. A reply to a plan replaces none."""
        lengths = {e.seq: len(e.message.text) for e in self.entries if e.pin in ("request", "plan")}
        kept = pins.still_pinned(lengths, 0 if self.planning else length)
        self._unpin(lengths.keys() - kept)

    def _add_reply(self, event: events.AssistantMessage) -> None:
        self._finished = not event.calls and event.finish == "complete"
        if not (event.text or event.calls):
            return
        entry = Entry(
            event.seq, Reply(event.text, event.reasoning, event.calls, event.finish, event.model, event.replay)
        )
        if self._finished and self._may_be_plan(event.text):
            plans = {e.seq: len(e.message.text) for e in self.entries if e.pin == "plan"}
            # In plan mode it may as well answer a question about the plan, so it replaces none.
            self._unpin(plans.keys() - pins.still_pinned(plans, 0 if self.planning else len(event.text)))
            entry = replace(entry, pin="plan")
        self.entries.append(entry)

    def _may_be_plan(self, answer: str) -> bool:
        """Whether a finished answer proposes work. Outside plan mode, that is a longer one that changed no file."""
        fits = pins.replaces(len(answer), 0) and len(answer) <= self._window * _PLAN_CHARS_PER_WINDOW_TOKEN
        return self.planning or (fits and not self._changed_files)

    def _unpin(self, seqs: set[int]) -> None:
        if seqs:
            self.entries = [
                replace(e, pin=None) if e.seq in seqs and e.pin != "instructions" else e for e in self.entries
            ]

    def _add_result(self, entry: Entry) -> None:
        """Puts a result right behind its call, as providers demand. Notes written meanwhile move behind it."""
        at = len(self.entries)
        while at and isinstance(self.entries[at - 1].message, Prompt):
            at -= 1
        self.entries[at:] = [entry, *(replace(later, seq=entry.seq) for later in self.entries[at:])]

    def _preamble(self, room: int) -> Prompt:
        """Returns a note with as much of the memory and the earlier requests as fits in `room` tokens."""
        earlier = [f"An earlier request, already answered: {text}" for text in self._earlier_requests]

        def by_priority() -> Iterator[str]:
            yield from (*self.memory[-1:], *earlier[-1:])
            yield from (text for text in earlier[-2::-1] if count_tokens(text) <= room / _EARLIER_REQUESTS)
            yield from (*self.memory[-2::-1], *earlier[-2::-1])

        kept = set()
        for text in by_priority():
            if text not in kept and (size := count_tokens(text)) <= room:
                kept.add(text)
                room -= size
        parts = [text for text in dict.fromkeys([*earlier, *self.memory]) if text in kept]
        return note("\n\n".join(["Older messages were removed to save context.", *parts]))


def _shrunk(entry: Entry, cut: Cut) -> Entry:
    """Returns an entry that stays, as the cut leaves it."""
    message = entry.message
    if entry.pin and not entry.is_pinned(cut):
        entry = replace(entry, pin=None)
    if isinstance(message, Result) and entry.seq < cut.mask_before and len(message.text) > 2 * len(MASK):
        return replace(entry, message=replace(message, text=MASK))
    if isinstance(message, Reply) and entry.seq < cut.drop_before:  # some servers refuse two replies in a row
        return replace(entry, message=note(f"An earlier answer of yours:\n{message.text}"))
    if isinstance(message, Reply) and message.replay and not message.compacted:
        return replace(entry, message=replace(message, compacted=True))
    return entry
