"""Stage: the one gate between a prepared call and its run."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from handrail.approval.access import Concern
from handrail.approval.grants import Grant, GrantFile, SessionGrants
from handrail.approval.paths import PathPolicy
from handrail.approval.policy import ApprovalPolicy
from handrail.core.log import Log
from handrail.core.ports import Approver, Handler, Invocation, Outcome
from handrail.errors import HandrailError
from handrail.events import Approval, ApprovalRequest, ApprovalRequested, ApprovalResolved, Cause
from handrail.settings.approval import ApprovalSettings
from handrail.settings.fields import Live

_MOST_REASONS = 5


class Gate:
    """Refuses a call, asks about it, or lets it run.

    A reply's later calls may count on its earlier ones. So once the user rejects a call, the rest of the reply does not
    run; once a rule refuses a call with side effects, only its reads still do.
    """

    def __init__(
        self,
        settings: Live[ApprovalSettings],
        log: Log,
        paths: PathPolicy,
        lasting: GrantFile,
        approver: Approver | None,
        redact: Callable[[str], str],
    ) -> None:
        self._settings = settings
        self._log = log
        self._paths = paths
        self._lasting = lasting
        self._for_session = SessionGrants(log)
        self._approver = approver
        self._redact = redact
        self._one_prompt = asyncio.Lock()
        # The `seq` of the latest reply with a call that the user rejected, and with a side effect that was refused.
        self._rejected_in = self._refused_in = 0

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        policy = self._policy(invocation.name)
        if refusal := policy.refusal(invocation.plan):
            return self._refuse(invocation, refusal)
        concerns = policy.concerns(invocation.plan)
        if concerns and self._approver is None:
            return self._refuse(invocation, self._nobody_to_ask(concerns))
        if self._follows_refusal(invocation):
            return _skipped()
        if not (concerns and self._approver):
            return await inner(invocation)
        waited = self._one_prompt.locked()
        async with self._one_prompt:
            if waited:  # the last answer may cover this call too, or rule it out
                if self._follows_refusal(invocation):
                    return _skipped()
                concerns = self._policy(invocation.name).concerns(invocation.plan)
            answer = Approval(decision="once")
            if concerns:
                answer = await self._ask(self._approver, _request_for(invocation), concerns)
        return await self._follow(answer, invocation, inner)

    def may_read(self, path: Path) -> bool:
        return self._policy("read_file").may_read(path)

    async def ask(self, call_id: str, tool: str, summary: str, concern: Concern) -> Approval | None:
        if self._approver is None:
            return None
        request = ApprovalRequest(session_id="", call_id=call_id, tool=tool, arguments={}, summary=summary, reason="")
        async with self._one_prompt:
            return await self._ask(self._approver, request, [concern])

    async def _ask(self, approver: Approver, request: ApprovalRequest, concerns: Sequence[Concern]) -> Approval:
        """Completes the request, shows it, and remembers what the answer grants."""
        grants, call_id, command = self._grants_to_offer(concerns), request.call_id, request.command
        request.session_id, request.rules = self._log.session_id, [str(grant) for grant in grants]
        request.summary, request.reason = self._redact(request.summary), self._redact(_reason(concerns))
        request.diff = request.diff and self._redact(request.diff)
        self._log.emit(ApprovalRequested(call_id=call_id, tool=request.tool, summary=request.summary))
        answer = None
        try:
            answer = await approver(request)
        finally:
            self._log.emit(ApprovalResolved(call_id=call_id, decision=answer.decision if answer else None))
        if answer.decision in ("session", "always") and not _changes_command(answer, command):
            self._remember(grants, lasting=answer.decision == "always")
        return answer

    async def _follow(self, answer: Approval, invocation: Invocation, inner: Handler) -> Outcome:
        """Does what the user answered."""
        said = f"The user says: {answer.feedback.strip()}" if answer.feedback and answer.feedback.strip() else ""
        if answer.decision == "reject":
            self._rejected_in = self._log.state.latest_reply
            text = f"The user rejected this call. {said or 'Do not try it again; ask if you are unsure.'}"
            return self._refuse(invocation, Cause(kind="rejected", text=text))
        notes = [said] if said else []
        if _changes_command(answer, invocation.plan.command) and invocation.tool:
            notes.insert(0, f"The user changed the command to: {answer.command}")
            invocation.arguments = invocation.arguments | {"command": answer.command}
            invocation.plan = await invocation.tool.prepare(invocation)
        # The command may be another now, and so may the settings.
        refusal = self._policy(invocation.name).refusal(invocation.plan)
        outcome = self._refuse(invocation, refusal) if refusal else await inner(invocation)
        return replace(outcome, text="".join(f"[{note}]\n" for note in notes) + outcome.text)

    def _refuse(self, invocation: Invocation, cause: Cause) -> Outcome:
        if not invocation.plan.read_only:
            self._refused_in = self._log.state.latest_reply
        cause.text = self._redact(cause.text)
        return Outcome(f"Not run. {cause.text}", "rejected", cause=cause)

    def _follows_refusal(self, invocation: Invocation) -> bool:
        reply = self._log.state.latest_reply
        return reply == self._rejected_in or (reply == self._refused_in and not invocation.plan.read_only)

    def _nobody_to_ask(self, concerns: Sequence[Concern]) -> Cause:
        text = (
            f"It needs the user's approval, and there is no terminal to ask on. {_reason(concerns)} "
            "Go on without it, or tell the user what you need."
        )
        grants = self._grants_to_offer(concerns)
        is_edit = Grant("write", str(self._paths.root)) in grants
        data = {"grants": [grant._asdict() for grant in grants], "is_edit": is_edit}
        return Cause(kind="needs_approval", text=text, data=data)

    def _grants_to_offer(self, concerns: Sequence[Concern]) -> list[Grant]:
        """Returns the grants that would settle all the concerns. There are none if one would hold a secret."""
        grants = [c.grant for c in concerns if c.grant and self._redact(c.grant.value) == c.grant.value]
        return list(dict.fromkeys(grants)) if len(grants) == len(concerns) else []

    def _policy(self, tool: str) -> ApprovalPolicy:
        return ApprovalPolicy(self._settings(), self._paths, self.grants, tool)

    def grants(self) -> list[Grant]:
        """Returns all grants. The file is read each time, so that a revocation holds at once."""
        try:
            return self._for_session.load() + self._lasting.load()
        except HandrailError as error:
            self._log.warn_once(Cause(kind="grants", text=str(error)))
            return self._for_session.load()

    def _remember(self, grants: list[Grant], *, lasting: bool) -> None:
        if lasting and grants:
            try:
                return self._lasting.save(self._lasting.load() + grants)
            except HandrailError as error:
                text = f"{error} Until then, the answer holds for this session alone."
                self._log.warn_once(Cause(kind="grants", text=text))
        return self._for_session.save(self._for_session.load() + grants)


def _request_for(invocation: Invocation) -> ApprovalRequest:
    plan = invocation.plan
    return ApprovalRequest(
        session_id="",
        call_id=invocation.call.id,
        tool=invocation.name,
        arguments=invocation.arguments,
        summary=plan.summary,
        reason="",
        command=plan.command,
        diff=plan.diff,
        edit=plan.edit,
    )


def _changes_command(answer: Approval, command: str | None) -> bool:
    return command is not None and answer.command not in (None, command)


def _reason(concerns: Sequence[Concern]) -> str:
    reasons = [concern.reason for concern in concerns[:_MOST_REASONS]]
    if len(concerns) > _MOST_REASONS:
        reasons.append(f"And {len(concerns) - _MOST_REASONS} more.")
    return " ".join(reasons)


def _skipped() -> Outcome:
    text = "An earlier call of this reply was rejected, and this one may depend on it. Send it again if it does not."
    return Outcome(f"Not run. {text}", "cancelled", cause=Cause(kind="skipped", text=text))
