"""Stage: the one gate between a plan and its run."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handrail.approval.access import Concern
from handrail.approval.grants import Grant, GrantFile
from handrail.approval.paths import PathPolicy
from handrail.approval.policy import ApprovalPolicy
from handrail.core.log import Log
from handrail.core.ports import Approver, Handler, Invocation, Outcome
from handrail.errors import HandrailError
from handrail.events import Approval, ApprovalRequest, ApprovalRequested, ApprovalResolved
from handrail.settings import Config

_MOST_REASONS = 5


class Gate:
    def __init__(self, config: Config, log: Log, places: PathPolicy, approver: Approver | None) -> None:
        self._config = config
        self._log = log
        self._places = places
        self._approver = approver
        self._lasting = GrantFile(config.home, config.root)
        self._for_session: list[Grant] = []
        self._one_prompt = asyncio.Lock()

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        judge = self._judge(invocation.name)
        if refusal := judge.refusal(invocation.plan):
            return _not_run(refusal)
        if not (concerns := judge.concerns(invocation.plan)):
            return await inner(invocation)
        if self._approver is None:
            return _not_run(
                f"It needs the user's approval, and there is no terminal to ask on. {_reason(concerns)} "
                "Go on without it, or tell the user what to allow (--approve, --allow)."
            )
        waited = self._one_prompt.locked()
        async with self._one_prompt:
            if waited:  # the last answer may cover this call too
                concerns = self._judge(invocation.name).concerns(invocation.plan)
            answer = await self._ask(self._approver, invocation, concerns) if concerns else Approval(decision="once")
        return await self._follow(answer, invocation, inner)

    def may_read(self, path: Path) -> bool:
        return self._judge("read_file").may_read(path)

    async def _ask(self, approver: Approver, invocation: Invocation, concerns: Sequence[Concern]) -> Approval:
        plan, call_id, redact = invocation.plan, invocation.call.id, self._config.redact
        grants = list(dict.fromkeys(concern.grant for concern in concerns if concern.grant))
        if not all(concern.grant for concern in concerns) or any(redact(each.value) != each.value for each in grants):
            grants = []
        request = ApprovalRequest(
            session_id=self._log.session_id,
            call_id=call_id,
            tool=invocation.name,
            arguments=invocation.arguments,
            summary=redact(plan.summary),
            reason=redact(_reason(concerns)),
            rules=[str(grant) for grant in grants],
            command=plan.command,
            diff=plan.diff and redact(plan.diff),
            edit=plan.edit,
        )
        self._log.emit(ApprovalRequested(call_id=call_id, tool=invocation.name, summary=request.summary))
        answer = None
        try:
            answer = await approver(request)
        finally:
            self._log.emit(ApprovalResolved(call_id=call_id, decision=answer.decision if answer else None))
        if answer.decision in ("session", "always") and not _changes_command(answer, invocation):
            self._remember(grants, lasting=answer.decision == "always")
        return answer

    async def _follow(self, answer: Approval, invocation: Invocation, inner: Handler) -> Outcome:
        said = f"The user says: {answer.feedback.strip()}" if answer.feedback and answer.feedback.strip() else ""
        if answer.decision == "reject":
            return _not_run(f"The user rejected this call. {said or 'Do not try it again; ask if you are unsure.'}")
        notes = [said] if said else []
        if _changes_command(answer, invocation) and invocation.tool:
            notes.insert(0, f"The user changed the command to: {answer.command}")
            invocation.arguments = invocation.arguments | {"command": answer.command}
            invocation.plan = await invocation.tool.plan(invocation)
        # The command may be another now, and so may the settings.
        refusal = self._judge(invocation.name).refusal(invocation.plan)
        outcome = _not_run(refusal) if refusal else await inner(invocation)
        return replace(outcome, text="".join(f"[{note}]\n" for note in notes) + outcome.text)

    def _judge(self, tool: str) -> ApprovalPolicy:
        return ApprovalPolicy(self._config.settings, self._places, self._grants, tool)

    def _grants(self) -> list[Grant]:
        """Read each time, so that a revocation holds at once."""
        try:
            return self._for_session + self._lasting.load()
        except HandrailError as error:
            self._log.warn_once(str(error))
            return self._for_session

    def _remember(self, grants: list[Grant], *, lasting: bool) -> None:
        if lasting and grants:
            try:
                return self._lasting.save(self._lasting.load() + grants)
            except HandrailError as error:
                self._log.warn_once(f"{error} Until then, the answer holds for this session alone.")
        self._for_session += grants
        return None


def _changes_command(answer: Approval, invocation: Invocation) -> bool:
    return invocation.plan.command is not None and answer.command not in (None, invocation.plan.command)


def _reason(concerns: Sequence[Concern]) -> str:
    more = len(concerns) - _MOST_REASONS
    return " ".join(concern.reason for concern in concerns[:_MOST_REASONS]) + f" And {more} more." * (more > 0)


def _not_run(why: str) -> Outcome:
    return Outcome(f"Not run. {why}", "rejected")
