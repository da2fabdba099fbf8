"""The stages around a write, and undo."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from handrail.approval.paths import PathPolicy
from handrail.core.log import Log
from handrail.core.ports import Stage, Workspace
from handrail.features.memoize import Memoize
from handrail.features.undo.checkpoints import Checkpoints
from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.versions import Reader
from handrail.features.verify.problems import Verifier
from handrail.features.verify.stage import Verify
from handrail.pipeline.checkpoint import Checkpoint
from handrail.settings import Config
from handrail.storage.sessions import SessionStore
from handrail.system.scratch import Scratch


class Writes:
    """`stages` are listed outermost first. Checkpoints have their own database, whichever store holds the log."""

    def __init__(self, config: Config, log: Log, workspace: Workspace, verifier: Verifier | None) -> None:
        self.checkpoints = Checkpoints(config, log, workspace, Reader(config, workspace, _secret_files(config)))
        recorder = self.checkpoints.recorder
        self.turn = recorder.turn
        self.stages: list[Stage] = [
            Verify(config, workspace, recorder, Scratch(config.home, log.session_id), verifier),
            Memoize(config, workspace),
            Checkpoint(recorder),
        ]

    async def aclose(self) -> None:
        await self.checkpoints.aclose()


def _secret_files(config: Config) -> Callable[[Path], bool]:
    places = PathPolicy(config.root, config.home, outputs=config.home)
    inside, is_secret = os.path.join(config.root, ""), places.secrets_below(config.root)
    return lambda path: is_secret(path.as_posix()) if str(path).startswith(inside) else places.holds_secrets(path)


def delete_session(home: Path, store: SessionStore, session_id: str) -> None:
    session_id = store.resolve(session_id)
    with store.lock(session_id), closing(CheckpointStore(home)) as checkpoints:
        checkpoints.delete(session_id, store.workspace(session_id))
    store.delete(session_id)
    Scratch(home, session_id).remove()
