"""Questions on a terminal."""

import os
import sys
from contextlib import suppress

from handrail.events import Approval, ApprovalRequest
from handrail.frontends.text.progress import print_progress
from handrail.frontends.text.question import in_plain_lines, parse_answer, question
from handrail.system.threads import in_thread


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


async def ask(question: str) -> str | None:
    """Returns the typed line, or None at the end of input. Ctrl-C does not wait for Enter."""
    print(question, end="", file=sys.stderr, flush=True)
    line = b""
    with suppress(OSError):
        line = await in_thread(lambda: os.read(sys.stdin.fileno(), 65_536))
    return line.decode(errors="replace").strip() if line else None


async def ask_approval(request: ApprovalRequest) -> Approval:
    print_progress(f"\n{in_plain_lines(request)}")
    while (answer := await ask(f"{question(request)}: ")) is not None:
        if approval := parse_answer(request, answer):
            return approval
    return Approval(decision="reject")
