"""Adapts what a host brings: its plain functions, and its store."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from handrail.core.ports import Store
from handrail.errors import StoreError
from handrail.events import Event
from handrail.system.threads import in_thread

P = ParamSpec("P")
T = TypeVar("T")


def as_async(function: Callable[P, T | Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Makes a function async. A plain one gets a thread, so that it holds up neither a cancel nor later calls."""

    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        bound = partial(function, *args, **kwargs)
        result = bound() if inspect.iscoroutinefunction(function) else await in_thread(bound)
        return cast(T, await result if inspect.isawaitable(result) else result)

    return call


class HostsStore:
    """A host's store, with each of its failures turned into the StoreError that ends a turn."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, workspace: Path) -> str:
        with _as_store_error():
            return self._store.create(workspace)

    def append(self, event: Event) -> None:
        with _as_store_error():
            self._store.append(event)

    def events(self, session_id: str, after: int = 0) -> Iterator[Event]:
        with _as_store_error():
            yield from self._store.events(session_id, after)

    @contextmanager
    def lock(self, session_id: str) -> Iterator[None]:
        with ExitStack() as held:
            with _as_store_error():
                held.enter_context(self._store.lock(session_id))
            yield


@contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise StoreError(f"The session's store failed with {type(error).__name__}: {error}") from error
