"""Chooses where to cut a history that has grown too large."""

import copy
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handrail.core.messages import Message, Reply, Result
from handrail.core.transcript import Cut, Transcript


@dataclass(frozen=True)
class Sizes:
    """The sizes for a cut: it aims at `target`, settles for `enough`, and drops the last round only for `most`."""

    target: float
    enough: float
    most: float
    memory: int


class Cutter:
    def __init__(
        self, transcript: Transcript, measure: Callable[[Sequence[Message]], int], room_for_pins: float
    ) -> None:
        """While more than `room_for_pins` tokens would survive any cut, earlier briefs and plans go, oldest first."""
        self._transcript = transcript
        self._measure = measure
        self._seqs = [entry.seq for entry in transcript.entries]
        self._end = self._seqs[-1] + 1 if self._seqs else 0
        start = transcript.task_start
        earlier = [entry.seq for entry in transcript.entries if entry.pin and entry.seq < start]
        fitting = (seq for seq in earlier if self.size(Cut(self._end, unpin_before=seq)) <= room_for_pins)
        self._unpin_before = next(fitting, start)

    def size(self, cut: Cut) -> int:
        trial = copy.copy(self._transcript)
        trial.compact(cut)
        return self._measure(trial.messages)

    @property
    def everything(self) -> Cut:
        """The cut that leaves only what is pinned."""
        return self._cut(self._end, 0, 0)

    @property
    def least(self) -> int:
        """The tokens of the instructions and the current task, which no cut removes."""
        return self.size(Cut(self._end, unpin_before=self._transcript.task_start))

    def gentlest(self, sizes: Sizes, keep_recent: int) -> Cut:
        """Returns a cut that masks if that is enough, and else drops. The latest round always stays."""
        whole_from = self._whole_from(sizes, keep_recent)
        masked = self._cut(0, whole_from, sizes.memory)
        return masked if self.size(masked) <= sizes.enough else self._cut(whole_from, whole_from, sizes.memory)

    def forced_to_fit(self, sizes: Sizes) -> Cut:
        """Returns the first cut that fits, giving up older rounds, the latest results, the latest round, the memory."""
        last = self._starts()[-1]
        cuts = [self._cut(last, seq, sizes.memory) for seq in (*self._seqs, self._end) if seq >= last]
        cuts += [self._cut(self._end, 0, sizes.memory)]
        return next((cut for cut in cuts if self.size(cut) <= sizes.most), self.everything)

    def _cut(self, drop_before: int, mask_before: int, memory_tokens: int) -> Cut:
        return Cut(drop_before, mask_before, memory_tokens, self._unpin_before)

    def _starts(self) -> list[int]:
        """Returns the places where a cut parts no call from its result. The last begins the latest round."""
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
            return self.size(self._cut(seq, 0, sizes.memory))

        if size_from(starts[0]) <= sizes.enough:
            return starts[0]
        fitting = bisect_left(starts, True, key=lambda seq: size_from(seq) <= sizes.target)
        return starts[min(fitting, len(starts) - 1)]
