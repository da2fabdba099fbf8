"""The `edit_file` and `write_file` tools."""

from functools import cached_property
from typing import TYPE_CHECKING

from handrail.core.ports import Invocation, PreparedCall
from handrail.features.base import Feature
from handrail.features.tools import tool
from handrail.settings.fields import Group

if TYPE_CHECKING:
    from handrail.features.edit.changes import EditTools


class Edit(Feature[Group]):
    @tool()
    async def edit_file(
        self, call: Invocation, path: str, old: str, new: str, replace_all: bool = False
    ) -> PreparedCall:
        """Replace old with new in a file. Copy old exactly, with enough lines to be unique, or set replace_all."""
        return await self._edits.prepare_edit(path, old, new, everywhere=replace_all)

    @tool()
    async def write_file(self, call: Invocation, path: str, content: str) -> PreparedCall:
        """Create a file, or replace all its content. For part of a file use edit_file."""
        return await self._edits.prepare_write(path, content)

    @cached_property
    def _edits(self) -> "EditTools":
        from handrail.features.edit.changes import EditTools

        return EditTools(self.session.files, self.session.scratch, self.session.approvals.may_read)
