"""Runs scans off the event loop, one at a time."""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from handrail.features.undo.index import Index
from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.tree import ScanError
from handrail.features.undo.versions import Snapshotter


class Scanner:
    """Scans a workspace. `refusal` says why this turn's commands are not covered, if they are not."""

    def __init__(self, store: CheckpointStore, snapshotter: Snapshotter) -> None:
        self.refusal: str | None = None
        self._stop = threading.Event()
        self._index = Index(store, snapshotter, self._stop)
        self._thread = ThreadPoolExecutor(1, "handrail-scan")
        self._latest: Future[None] | None = None
        self._new_turn = True

    def start_turn(self) -> None:
        self._new_turn, self.refusal = True, None

    def covers(self, name: str) -> bool:
        return self._index.covers(name)

    def warm_up(self) -> None:
        """Starts the first scan. If it fails, the next one fails alike and is reported."""
        if self._latest is None:
            self._latest = self._thread.submit(self._refresh, None)

    async def scan(self, call: int | None = None) -> None:
        """Records what has changed, as the work of `call` if given. A cancel does not stop the scan."""
        idle = self._latest is None or self._latest.done()
        if self.refusal or (idle and not self._new_turn and self._index.is_plainly_unchanged()):
            return
        self._latest = self._thread.submit(self._refresh, call)
        await asyncio.shield(asyncio.wrap_future(self._latest))

    async def aclose(self) -> None:
        self._stop.set()
        if self._latest and not self._latest.done():
            await asyncio.gather(asyncio.wrap_future(self._latest), return_exceptions=True)
        self._thread.shutdown()

    def _refresh(self, call: int | None) -> None:
        new_turn, self._new_turn = self._new_turn, False
        try:
            if not self.refusal:
                self._index.refresh(call, new_turn=new_turn)
        except ScanError as error:
            self.refusal = str(error)
