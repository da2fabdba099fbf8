"""Shrinks the history: masks, then summarises, then drops."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from handrail import events
from handrail.context import memory
from handrail.context.cuts import Sizes
from handrail.context.window import FULL, Window
from handrail.core.log import Log
from handrail.core.messages import Message, ModelInfo, Purpose
from handrail.core.ports import Model
from handrail.core.tokens import count_tokens
from handrail.core.transcript import Cut
from handrail.errors import BudgetError, ModelError
from handrail.models.budget import spent_share
from handrail.settings.budget import BudgetSettings
from handrail.settings.context import ContextSettings
from handrail.settings.fields import Live

# Shares of the window.
_MEMORY = 0.15
_ONE_NOTE = 0.05
_LARGEST_THRESHOLD = 0.1

_LONGEST_NOTE = 2_000
_WORTHWHILE_SAVING = 0.3


class Compactor:
    def __init__(
        self,
        settings: Live[ContextSettings],
        budget: Live[BudgetSettings],
        log: Log,
        window: Window,
        memory_model: Callable[[Purpose], Model],
    ) -> None:
        self._settings = settings
        self._budget = budget
        self._log = log
        self._window = window
        self._memory_model = memory_model

    async def shrink_if_due(self, model: ModelInfo, used: int) -> bool:
        """Shrinks the history if the window or the budget calls for it. Returns whether it may have changed."""
        if used <= self._threshold(model):
            return self._save_budget(model, used)
        self._window.require_room_for_task(model)
        window = self._window.tokens(model)
        if used > self._threshold(model):
            cut = self._gentlest(model, window)
            leaving = sum(message.tokens for message in self._leaving(cut))
            due = 0 < min(self._settings().observe_at, window * _LARGEST_THRESHOLD) <= leaving
            summarised = due and await self._remember(model, cut)
            if self._window.tokens(model) < window:  # the summary was refused as too long
                cut = self._gentlest(model, self._window.tokens(model))
            self._apply(model, cut, summarised=summarised)
        return True

    def force_to_fit(self, model: ModelInfo, used: int) -> None:
        window = self._window.tokens(model)
        if used > max(self._threshold(model), window * FULL):
            self._window.require_room_for_task(model)
            sizes = self._sizes(model, self._window.tokens(model))
            self._apply(model, self._window.cutter(model).forced_to_fit(sizes))

    async def compact_now(self, model: ModelInfo) -> None:
        """Summarises all but the latest round, however little it is."""
        sizes = replace(self._sizes(model, self._window.tokens(model)), target=0, enough=0)
        cut = self._window.cutter(model).gentlest(sizes, keep_recent=0)
        if not self._leaving(cut):
            self._log.notify(events.Cause(kind="context", text="There is nothing to compact yet."))
            return
        self._apply(model, cut, summarised=self._settings().observe_at > 0 and await self._remember(model, cut))

    def _threshold(self, model: ModelInfo) -> float:
        """Returns the size from which history shrinks. With compaction off, only an enforced window counts."""
        share = self._settings().compact_at
        if not (share or self._window.was_enforced(model)):
            return float("inf")
        return self._window.tokens(model) * min(share or FULL, FULL)

    def _sizes(self, model: ModelInfo, room: float) -> Sizes:
        """Returns the sizes to shrink to. They lie above what is pinned, or each round would be summarised."""
        settings, cutter = self._settings(), self._window.cutter(model)
        memory_tokens = int(_MEMORY * self._window.tokens(model))
        floor = cutter.size(replace(cutter.everything, memory_tokens=memory_tokens))
        trigger = min(settings.compact_at or FULL, FULL) * room
        target = max(min(settings.compact_to * room, 0.6 * trigger), floor + (trigger - floor) / 3)
        return Sizes(target, (target + trigger) / 2, FULL * room, memory_tokens)

    def _gentlest(self, model: ModelInfo, room: float) -> Cut:
        return self._window.cutter(model).gentlest(self._sizes(model, room), self._settings().keep_recent)

    def _save_budget(self, model: ModelInfo, used: int) -> bool:
        """Shrinks the history near a budget's end, so that a few more requests fit. It writes no costly summary."""
        settings, spent = self._settings(), self._log.state.usage
        share = spent_share(self._budget(), spent)
        if not 0 < settings.compact_at_budget <= share < 1:
            return False
        tokens_left = spent.tokens * (1 - share) / share
        if used <= tokens_left / 3:
            return False
        cut = self._gentlest(model, tokens_left / 3)
        if self._window.cutter(model).size(cut) <= min(used * (1 - _WORTHWHILE_SAVING), tokens_left):
            self._apply(model, cut)
        return True

    def _apply(self, model: ModelInfo, cut: Cut, *, summarised: bool = False) -> None:
        before, after = self._window.used(model), self._window.cutter(model).size(cut)
        if after < before or summarised:
            step: events.CompactionStep = "summarise" if summarised else "drop" if self._leaving(cut) else "mask"
            self._log.emit(events.Compacted(step=step, tokens_before=before, tokens_after=after, **asdict(cut)))

    def _leaving(self, cut: Cut) -> list[Message]:
        return self._log.state.transcript.leaving(cut)

    async def _remember(self, model: ModelInfo, cut: Cut) -> bool:
        window = self._window.tokens(model)
        length = min(int(window * _ONE_NOTE), _LONGEST_NOTE)
        if not await self._write("observation", [memory.as_text(message) for message in self._leaving(cut)], length):
            return False
        notes = self._log.state.transcript.memory
        threshold = min(self._settings().reflect_at, window * _MEMORY - length)
        if 0 < threshold < sum(map(count_tokens, notes)):
            await self._write("reflection", notes, min(2 * length, max(int(threshold / 2), length)))
        return True

    async def _write(self, kind: memory.Kind, items: Sequence[str], length: int) -> bool:
        """Asks a model for a memory note, once. Returns whether it wrote one."""
        model, request = self._memory_model(kind), None
        try:
            await model.start()
            transcript = self._log.state.transcript
            goal = [*transcript.goal(earlier=True), *transcript.goal()]
            request = memory.memory_request(kind, goal, items, self._window.tokens(model.info), length)
            problem = "the reply was empty"
            if text := await memory.write_memory(model, request, length):
                self._log.emit(events.MemoryWritten(kind=kind, text=text))
                return True
        except (ModelError, BudgetError) as error:
            problem = str(error)
            if request and isinstance(error, ModelError) and error.kind == "context_overflow":
                self._window.learn(model.info, request, error.window)
        self._log.notify(events.Cause(kind="context", text=f"No {kind} was written: {problem}"), "warning")
        return False
