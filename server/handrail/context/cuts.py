"""Chooses where to cut a history that has grown too large."""

import copy
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handrail.core.messages import Message, Reply, Result
from handrail.core.transcript import Transcript


@dataclass(frozen=True)
class Cut:
    drop_before: int = 0
    mask_before: int = 0
    memory_tokens: int = 0


@dataclass(frozen=True)
class Sizes:
    """In tokens. Shrinking aims at `target`, settles for `enough`, and gives up the last round only for `most`."""

    target: float
    enough: float
    most: float
    memory: int


class Cutter:
    def __init__(self, transcript: Transcript, measure: Callable[[Sequence[Message]], int]) -> None:
        self._transcript = transcript
        self._measure = measure
        self._seqs = [entry.seq for entry in transcript.entries]
        self._end = self._seqs[-1] + 1 if self._seqs else 0

    def size(self, cut: Cut) -> int:
        trial = copy.copy(self._transcript)
        trial.compact(cut.drop_before, cut.mask_before, cut.memory_tokens)
        return self._measure(trial.messages)

    @property
    def everything(self) -> Cut:
        """Leaves only what always survives."""
        return Cut(self._end)

    def gentlest(self, sizes: Sizes, keep_recent: int) -> Cut:
        """Masks if that is enough, else drops. The latest round always stays."""
        whole_from = self._whole_from(sizes, keep_recent)
        masked = Cut(0, whole_from, sizes.memory)
        return masked if self.size(masked) <= sizes.enough else Cut(whole_from, whole_from, sizes.memory)

    def forced_to_fit(self, sizes: Sizes) -> Cut:
        """Gives up only what it must: older rounds, the latest results, the latest round, the memory."""
        last = self._starts()[-1]
        cuts = [Cut(last, seq, sizes.memory) for seq in (*self._seqs, self._end) if seq >= last]
        cuts += [Cut(self._end, 0, sizes.memory)]
        return next((cut for cut in cuts if self.size(cut) <= sizes.most), self.everything)

    def _starts(self) -> list[int]:
        """Where a cut parts no call from its result. The last is where the latest round begins."""
        entries = self._transcript.entries
        answers = {entry.seq for entry in entries if isinstance(entry.message, Result)}
        starts = [seq for seq in self._seqs if seq not in answers]
        latest = max((entry.seq for entry in entries if isinstance(entry.message, Reply)), default=self._end)
        return [seq for seq in starts if seq <= latest] or [0]

    def _whole_from(self, sizes: Sizes, keep_recent: int) -> int:
        wanted = self._seqs[-keep_recent:][0] if keep_recent and self._seqs else self._end
        starts = self._starts()
        starts = starts[max(bisect_right(starts, wanted) - 1, 0) :]

        def size_from(seq: int) -> int:
            return self.size(Cut(seq, 0, sizes.memory))

        if size_from(starts[0]) <= sizes.enough:
            return starts[0]
        fitting = bisect_left(starts, True, key=lambda seq: size_from(seq) <= sizes.target)
        return starts[min(fitting, len(starts) - 1)]
