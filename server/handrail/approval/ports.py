"""What a feature may ask of the approval gate."""

from pathlib import Path
from typing import Protocol

from handrail.approval.access import Concern
from handrail.approval.grants import Grant
from handrail.events import Approval


class Approvals(Protocol):
    def may_read(self, path: Path) -> bool:
        """Whether a file may be read without asking the user."""

    def grants(self) -> list[Grant]:
        """Returns what the user has allowed for this session, and always."""

    async def ask(self, call_id: str, tool: str, summary: str, concern: Concern) -> Approval | None:
        """Asks the user about something that a running call tries. Returns None if there is nobody to ask."""
