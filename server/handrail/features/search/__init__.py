"""The `list_files` and `search` tools."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from handrail.core.ports import Invocation, PreparedCall
from handrail.errors import ToolError
from handrail.features.base import Feature
from handrail.features.tools import tool, unknown_arguments
from handrail.settings.fields import Group

if TYPE_CHECKING:
    from handrail.features.search.finder import Finder


class Search(Feature[Group]):
    @tool(read_only=True)
    async def list_files(self, call: Invocation, path: str = ".", glob: str = "") -> PreparedCall:
        """List the files below a folder, without ignored ones. glob filters them, such as *.py."""
        place = self.session.files.resolve(path)
        summary = f"{self.session.files.name(place)} {glob}".strip()
        return PreparedCall(partial(self._finder.list_files, place, glob), summary, read_only=True, reads=[place])

    @tool(read_only=True)
    async def search(self, call: Invocation, pattern: str, path: str = ".", glob: str = "") -> PreparedCall:
        """Find a regular expression in files; gives path:line:text. Start it with (?i) to ignore case."""
        if not pattern or "\0" in pattern:
            raise ToolError("`pattern` is empty or holds a NUL character. To see file names, use list_files.")
        place = self.session.files.resolve(path)
        summary = f"{pattern} in {self.session.files.name(place)} {glob}".strip()
        run = partial(self._finder.search, pattern, place, glob, unknown_arguments(call, ["pattern", "path", "glob"]))
        return PreparedCall(run, summary, read_only=True, reads=[place])

    @cached_property
    def _finder(self) -> "Finder":
        from handrail.features.search.finder import Finder

        session = self.session
        return Finder(session.files, session.paths.secrets_below, session.secrets.redact)
