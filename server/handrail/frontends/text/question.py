"""The words of an approval question, and what an answer means."""

from handrail.events import Approval, ApprovalRequest, Decision

_ONCE: dict[str, Decision] = {"y": "once", "yes": "once", "once": "once", "n": "reject", "no": "reject"}
_LASTING: dict[str, Decision] = {"s": "session", "session": "session", "a": "always", "always": "always"}


def in_plain_lines(request: ApprovalRequest) -> str:
    shown = [f"{request.tool}: {request.command or request.summary}", request.diff, explanation(request)]
    return "\n".join(part.rstrip() for part in shown if part)


def explanation(request: ApprovalRequest) -> str:
    lasting = f"\nSession or always would allow: {', '.join(request.rules)}" if request.rules else ""
    return request.reason + lasting


def question(request: ApprovalRequest) -> str:
    return f"Allow? [y]es, {'[s]ession, [a]lways, ' if request.rules else ''}[n]o, or type what to do instead"


def parse_answer(request: ApprovalRequest, answer: str) -> Approval | None:
    """Returns what a typed answer means, or None if the question must be asked again."""
    word = answer.strip().lower()
    if not word or (word in _LASTING and not request.rules):
        return None
    decision = (_ONCE | _LASTING).get(word)
    return Approval(decision=decision) if decision else Approval(decision="reject", feedback=answer.strip())
