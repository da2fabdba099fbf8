"""Questions on a terminal."""

import asyncio
import os
import sys
import threading
from contextlib import suppress

from handrail.events import Approval, ApprovalRequest
from handrail.frontends.text.progress import say
from handrail.frontends.text.question import in_plain_lines, question, understood


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


async def ask(question: str) -> str | None:
    """One line, or None at the end of input. A daemon thread reads it, so that Ctrl-C never waits for Enter."""
    print(question, end="", file=sys.stderr, flush=True)
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        line = b""
        with suppress(OSError):
            line = os.read(sys.stdin.fileno(), 65_536)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lines.put_nowait, line)

    threading.Thread(target=read, daemon=True).start()
    line = await lines.get()
    return line.decode(errors="replace").strip() if line else None


async def ask_approval(request: ApprovalRequest) -> Approval:
    say(f"\n{in_plain_lines(request)}")
    while (answer := await ask(f"{question(request)}: ")) is not None:
        if approval := understood(request, answer):
            return approval
    return Approval(decision="reject")
