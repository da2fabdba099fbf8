"""Stage: holds every result to its cap, and saves what it cuts for paging."""

from contextlib import closing
from dataclasses import replace

from handrail.core.ports import Handler, Invocation, Outcome
from handrail.system.scratch import Scratch
from handrail.system.truncation import both_ends


class OutputLimit:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        outcome = await inner(invocation)
        text, limit = outcome.text, invocation.output_limit
        if len(text) <= limit:
            return outcome
        if file := self._scratch.new_output():
            with closing(file):
                file.append(text)
        half = len(text) // 2
        cut = both_ends(text[:half], text[half:], limit, len(text), file.path if file else None)
        return replace(outcome, text=cut)
