"""Stage: records what a call changes, so that it can be undone."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from handrail.core.ports import Handler, Invocation, Outcome
from handrail.features.undo.ledger import Change
from handrail.features.undo.recorder import Recorder

_PATHS_IN_RESULT = 1_000


class Checkpoint:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        if invocation.plan.read_only:
            return await inner(invocation)
        async with self._recorder.recording(invocation.plan.writes) as changes:
            outcome = await inner(invocation)
        return replace(outcome, changed={**content_hashes(changes), **outcome.changed}) if changes else outcome


def content_hashes(changes: Mapping[str, Change]) -> dict[str, str]:
    """In the form of `Outcome.changed`."""
    files = ((path, c.after.digest) for path, c in changes.items() if c.before.digest or c.after.digest)
    return dict(islice(files, _PATHS_IN_RESULT))
