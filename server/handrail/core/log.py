"""One session's event log: stores each event, folds it into the state, and shows it to listeners."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from handrail.core.ports import Store
from handrail.core.state import State
from handrail.errors import StoreError
from handrail.events import Event, Notice, RequestEnded, Rewound, ToolResult, WindowLearned


class Log:
    def __init__(self, store: Store, session_id: str) -> None:
        self.session_id = session_id
        self.state = State()
        self._store = store
        self._seq = 0
        self._warned: set[str] = set()
        self._listeners: list[Callable[[Event], None]] = []

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Returns the function that unsubscribes."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Holds the session's lock, so that another process may use the session between two turns."""
        with self._store.lock(self.session_id):
            self.catch_up()
            yield

    def catch_up(self) -> None:
        """Folds in what was stored before, or by another process."""
        for event in self._store.events(self.session_id, self._seq):
            if isinstance(event, Rewound):
                return self._refold()
            self._fold_stored(event)
            self._seq = event.seq
        return None

    def emit(self, event: Event) -> None:
        """A stored event needs `writing`."""
        if event._stored:
            event.session_id, event.seq = self.session_id, self._seq + 1
            self._store.append(event)
            self._seq = event.seq
            if isinstance(event, Rewound):
                self._refold()
            else:
                self.state.apply(event)
        self.show(event)

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.emit(Notice(level="warning", message=message))

    def show(self, event: Event) -> None:
        event.session_id = self.session_id
        for listener in list(self._listeners):
            listener(event)

    def _refold(self) -> None:
        kept: list[Event] = []
        for event in self._store.events(self.session_id):
            self._seq = event.seq
            if isinstance(event, Rewound):
                kept = [e for e in kept if e.seq < event.to or isinstance(e, RequestEnded | WindowLearned)]
            kept.append(event)
        self.state = State()
        for event in kept:
            self._fold_stored(event)

    def _fold_stored(self, event: Event) -> None:
        if isinstance(event, ToolResult) and event.call_id not in self.state.open_calls:
            raise StoreError(
                f"Session {self.session_id} cannot be read: its event {event.seq} answers a call that is missing. "
                "Nothing was deleted, and other sessions still open."
            )
        self.state.apply(event)
