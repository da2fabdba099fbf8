"""A model whose every request is paid for in advance, and counted afterwards."""

import time
from dataclasses import replace

from handrail import events
from handrail.core.log import Log
from handrail.core.messages import Delta, ModelInfo, Reply, Request, Usage
from handrail.core.ports import Listener, MaySpend, Model
from handrail.core.tokens import count_tokens
from handrail.errors import BudgetError, ModelError
from handrail.models import budget
from handrail.settings.budget import BudgetSettings
from handrail.settings.fields import Live
from handrail.settings.guards import GuardSettings

_UNKNOWN_OUTPUT_LIMIT = 16_384
_FIXED_MARGIN = 16
_LIVE_SECONDS = 0.2
_COUNT_IN_BLOCKS_OF = 256


class _OverAllowanceError(Exception):
    pass


class _Tally:
    """What one request has used so far."""

    def __init__(self, input_tokens: int) -> None:
        self._input_tokens = input_tokens
        self._counted = 0
        self._uncounted = ""
        self._reported: Usage | None = None
        self._output_at_report = 0

    def add(self, piece: Delta | Usage) -> None:
        if isinstance(piece, Usage):
            self._reported, self._output_at_report = piece, self.output_tokens
            return
        self._uncounted += piece.text  # pieces counted one by one would split words
        if len(self._uncounted) > _COUNT_IN_BLOCKS_OF:
            self._counted, self._uncounted = self.output_tokens, ""

    @property
    def output_tokens(self) -> int:
        return self._counted + count_tokens(self._uncounted)

    @property
    def began(self) -> bool:
        return bool(self._reported or self._counted or self._uncounted)

    def usage(self, *, finished: bool) -> Usage:
        if self._reported is None or not self._reported.tokens:
            return Usage(input_tokens=self._input_tokens, output_tokens=self.output_tokens, estimated=True)
        if not self._reported.input_tokens:
            return self._reported.model_copy(update={"input_tokens": self._input_tokens, "estimated": True})
        unreported = self.output_tokens - self._output_at_report
        if finished or unreported <= 0:
            return self._reported
        output = self._reported.output_tokens + unreported
        return self._reported.model_copy(update={"output_tokens": output, "cost_usd": None, "estimated": True})


class Metered:
    def __init__(
        self,
        model: Model,
        settings: Live[BudgetSettings],
        guards: Live[GuardSettings],
        log: Log,
        may_spend: MaySpend | None,
    ) -> None:
        self._model = model
        self._settings = settings
        self._guards = guards
        self._log = log
        self._may_spend = may_spend

    @property
    def info(self) -> ModelInfo:
        return self._model.info

    async def start(self) -> None:
        await self._model.start()

    def cost(self, usage: Usage, *, at_most: bool = False) -> float | None:
        return self._model.cost(usage, at_most=at_most)

    async def aclose(self) -> None:
        await self._model.aclose()

    async def complete(self, request: Request, listen: Listener) -> Reply:
        expected, guessed = self._log.state.estimate(self.info.name, request.tokens)
        if request.purpose != "reply":  # it shares no prefix with the request that was measured
            expected = guessed = max(request.tokens, min(expected, 2 * request.tokens))
        allowance = await self._allowance(expected, guessed)
        sent = request if allowance is None else self._clamped(request, allowance, expected)
        self._announce(request, expected)
        try:
            reply = await self._counted(sent, request.tokens, _Tally(expected), allowance, listen)
            if reply.finish == "length" and allowance is not None and sent.sampling.max_tokens == allowance:
                raise _OverAllowanceError
        except _OverAllowanceError:
            spent = self._log.state.usage
            raise budget.exhausted(self._settings(), spent, "The reply was cut where it ran out.") from None
        if reply.finish == "length" and not reply.calls and request.purpose == "reply":
            cut = "The reply was cut at the output limit. Ask the model to go on, or raise max_tokens."
            self._log.notify(events.Cause(kind="reply_cut", text=cut), "warning")
        if message := budget.overrun(self._settings(), self._log.state.usage):
            text = f"The server billed more than foreseen. {message}"
            self._log.notify(events.Cause(kind="over_budget", text=text), "warning")
        return reply

    async def _allowance(self, expected: int, guessed: int) -> int | None:
        settings, spent = self._settings(), self._log.state.usage
        if self._may_spend and not await self._may_spend(
            spent, self._priced(Usage(input_tokens=expected, estimated=True))
        ):
            raise BudgetError(
                f"The host's spending check refused the next request, with {spent.tokens:,} tokens spent. "
                "Continue once it allows more.",
                kind="spending_refused",
            )
        reserved = expected + round(guessed * settings.budget_margin) + _FIXED_MARGIN
        return budget.output_allowance(settings, spent, self._model, reserved)

    def _clamped(self, request: Request, allowance: int, input_tokens: int) -> Request:
        # Some servers refuse a limit that passes the window together with the input, which is only an estimate here.
        room = max((request.window - input_tokens) // 2, request.window // 20)
        wanted = request.sampling.max_tokens or min(room, self.info.max_output or _UNKNOWN_OUTPUT_LIMIT)
        limit = min(allowance, wanted, self.info.max_output or wanted)
        return replace(request, sampling=replace(request.sampling, max_tokens=limit))

    async def _counted(
        self, request: Request, counted: int, tally: _Tally, allowance: int | None, listen: Listener
    ) -> Reply:
        shown_at = time.monotonic()

        def on_piece(piece: Delta | Usage) -> None:
            nonlocal shown_at
            tally.add(piece)
            listen(piece)
            if isinstance(piece, Usage):
                return
            if allowance is not None and tally.output_tokens > allowance:
                raise _OverAllowanceError
            if time.monotonic() - shown_at > _LIVE_SECONDS:
                shown_at = time.monotonic()
                total = self._log.state.usage + self._priced(tally.usage(finished=False))
                self._log.emit(events.UsageEstimated(total=total))

        finished, billed = False, True
        try:
            reply = await self._model.complete(request, on_piece)
            finished = True
            return reply
        except ModelError:
            billed = tally.began
            raise
        finally:
            if billed:
                self._record(request, counted, self._priced(tally.usage(finished=finished)))

    def _priced(self, usage: Usage) -> Usage:
        return usage if usage.cost_usd is not None else usage.model_copy(update={"cost_usd": self.cost(usage)})

    def _announce(self, request: Request, expected: int) -> None:
        started = events.RequestStarted(
            model=self.info.name,
            purpose=request.purpose,
            round=self._log.state.progress.rounds + 1,
            max_rounds=self._guards().max_agent_iterations,
            context_tokens=expected,
            context_window=request.window,
            budget=budget.in_force(self._settings()),
        )
        self._log.emit(started)

    def _record(self, request: Request, counted: int, usage: Usage) -> None:
        ended = events.RequestEnded(
            model=self.info.name,
            purpose=request.purpose,
            usage=usage,
            total=self._log.state.usage + usage,
            counted_tokens=counted,
            context_window=request.window,
        )
        self._log.emit(ended)
