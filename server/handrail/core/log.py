"""One session's event log: stores each event, folds it into the state, and shows it to listeners."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from handrail.core.holdings import Holdings
from handrail.core.ports import Store, Wording
from handrail.core.state import State
from handrail.errors import StoreError
from handrail.events import Cause, Event, Notice, RequestEnded, Rewound, ToolResult, WindowLearned

Level = Literal["info", "warning"]


class Log:
    """A session's events. `state` is what they say of the conversation, and `held` of the rest of the session."""

    def __init__(self, store: Store, session_id: str, wording: Wording = lambda cause, reason=None: cause.text) -> None:
        self.session_id = session_id
        self.wording = wording
        self.state = State()
        self.held = Holdings()
        self.seq = 0
        self._store = store
        self.held_seq = 0
        self._locked = False
        self._unstored: list[Event] = []
        self._warned: set[str] = set()
        self._postponed: list[tuple[Cause, Level]] = []
        self._listeners: list[Callable[[Event], None]] = []

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Shows each later event to the listener. Returns the function that unsubscribes."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Holds the session's lock, and catches up. Outside it, another process may write to the session."""
        with self._store.lock(self.session_id):
            self.catch_up()
            self._locked = True
            try:
                self._store_unstored()
                yield
            finally:
                self._locked = False

    def catch_up(self) -> None:
        """Folds in what was stored before, or by another process."""
        self.catch_up_held(self._fold_unseen())

    def catch_up_held(self, stored: Iterable[Event]) -> None:
        """Folds stored events into `held` alone, which spares reading a long conversation."""
        for event in stored:
            if event.seq > self.held_seq:
                self.held.apply(event)
                self.held_seq = event.seq
        for event in self._unstored:
            self.held.apply(event)

    def emit(self, event: Event) -> None:
        """Stores the event if it is of a stored type, which needs `writing`, and shows it."""
        if event._stored:
            self._store_unstored()
            self._append(event)
        self.show(event)

    def hold(self, event: Event) -> None:
        """Applies a change to `held` at once, and stores it as soon as the store takes it."""
        self.held.apply(event)
        self._unstored.append(event)
        self.store_pending()

    def store_pending(self) -> None:
        """Stores the changes to `held` that are not stored yet, or warns that it cannot."""
        try:
            if self._locked:
                self._store_unstored()
            elif self._unstored:
                with self.writing():
                    pass
        except StoreError as error:
            self.warn_once(Cause(kind="not_stored", text=f"The change holds, but is not stored yet. {error}"))

    def show(self, event: Event) -> None:
        event.session_id = self.session_id
        for listener in list(self._listeners):
            listener(event)

    def notify(self, cause: Cause, level: Level = "info") -> None:
        self.show(Notice(level=level, message=self.wording(cause), cause=cause))

    def notify_in_turn(self, cause: Cause, level: Level = "info") -> None:
        """Shows a notice now if a turn runs, and else when the next one starts."""
        if self._locked and self.state.turn_open:
            self.notify(cause, level)
        else:
            self._postponed.append((cause, level))

    def warn_once(self, cause: Cause, *, in_turn: bool = False) -> None:
        """Shows a warning that is new. With `in_turn`, one that comes between turns waits for the next."""
        if cause.text in self._warned:
            return
        self._warned.add(cause.text)
        (self.notify_in_turn if in_turn else self.notify)(cause, "warning")

    def show_postponed(self) -> None:
        while self._postponed:
            self.notify(*self._postponed.pop(0))

    def _store_unstored(self) -> None:
        while self._unstored:
            self._append(self._unstored[0])
            self.show(self._unstored.pop(0))

    def _append(self, event: Event) -> None:
        event.session_id, event.seq = self.session_id, self.seq + 1
        self._store.append(event)
        self.seq = self.held_seq = event.seq
        self.held.apply(event)
        if isinstance(event, Rewound):
            self._refold()
        else:
            self.state.apply(event)

    def _fold_unseen(self) -> Iterator[Event]:
        """Yields each event that this process has not seen, and folds it into the state."""
        rewound = False
        for event in self._store.events(self.session_id, self.seq):
            rewound = rewound or isinstance(event, Rewound)
            if not rewound:
                self._fold_stored(event)
                self.seq = event.seq
            yield event
        if rewound:
            self._refold()

    def _refold(self) -> None:
        """Folds the whole log again, without what rewinds took out. What was spent and learned still counts."""
        state, kept = State(), list[Event]()
        for event in self._store.events(self.session_id):
            if isinstance(event, Rewound):
                kept = [e for e in kept if e.seq < event.to or isinstance(e, RequestEnded | WindowLearned)]
            elif isinstance(event, ToolResult):
                state.call_ids.add(event.call_id)  # a front end may still know the id, so no new call gets it
            kept.append(event)
        self.state = state
        for event in kept:
            self._fold_stored(event)
        self.seq = kept[-1].seq

    def _fold_stored(self, event: Event) -> None:
        if isinstance(event, ToolResult) and event.call_id not in self.state.open_calls:
            raise StoreError(
                f"Session {self.session_id} cannot be read: its event {event.seq} answers a call that is missing. "
                "Nothing was deleted, and other sessions still open."
            )
        self.state.apply(event)
