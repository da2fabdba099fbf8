"""Decides whether a call is refused, needs a question, or just runs."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.approval.access import Access, Concern
from handrail.approval.grants import Grant
from handrail.approval.paths import PathPolicy
from handrail.core.ports import PreparedCall
from handrail.events import Cause
from handrail.settings.approval import ApprovalSettings
from handrail.system.globs import covering
from handrail.system.paths import name_in

if TYPE_CHECKING:
    from handrail.approval.shell.commands import CommandLine


class ApprovalPolicy:
    """Judges calls to one tool. One is made for each decision, so it follows the settings and the grants."""

    def __init__(
        self, settings: ApprovalSettings, paths: PathPolicy, grants: Callable[[], Sequence[Grant]], tool: str
    ) -> None:
        self._settings = settings
        self._paths = paths
        self._access = Access(settings, paths, grants, tool)
        self._tool = tool
        self._lines: dict[str, CommandLine] = {}

    def refusal(self, plan: PreparedCall) -> Cause | None:
        """Returns why the call may not run even with approval, in words for the model."""
        if self._settings.plan and not self._only_reads(plan):
            text = (
                "Plan mode is on: nothing is written, and only commands that read run. Go on, then present your plan."
            )
            return Cause(kind="plan_mode", text=text)
        if name := next(filter(self._is_protected, map(partial(name_in, self._paths.root), plan.writes)), None):
            text = f"The user has protected {name}: you may read it, but not change it in any way. Change other files."
            return Cause(kind="protected", text=text, data={"path": name})
        if not (plan.command and self._settings.deny and (found := self._line(plan.command).denial)):
            return None
        if found.certain:
            text = f"The user's deny rule `{found.rule}` forbids this command. Do not try another way to do the same."
        elif self._settings.approve == "all":
            text = f"This command hides what it runs, so the deny rule `{found.rule}` may apply. Write it out plainly."
        else:
            return None
        return Cause(kind="denied", text=text, data={"rule": found.rule})

    def concerns(self, plan: PreparedCall) -> list[Concern]:
        """Returns the reasons to ask before the call runs."""
        if self._settings.approve == "all":
            return []
        if plan.sandbox == "leave":
            return [Concern("It asks to run outside the sandbox, with all your rights.")]
        if plan.sandbox == "inside" and self._settings.approve == "auto":
            return list(self._line(plan.command).doubts()) if plan.command and self._settings.deny else []
        access = self._access
        found = [concern for path in plan.writes for concern in access.writing(path)]
        found += [concern for path in plan.reads if path not in plan.writes for concern in access.reading(path)]
        if plan.command is not None:
            found += self._line(plan.command).concerns()
        elif not (plan.read_only or plan.writes or access.tool_approved):
            found.append(Concern(f"{self._tool} may change anything.", Grant("tool", self._tool)))
        return list(dict.fromkeys(found))

    def may_read(self, path: Path) -> bool:
        return self._settings.approve == "all" or not any(self._access.reading(path))

    def _is_protected(self, name: str) -> bool:
        return bool(self._settings.protect and not os.path.isabs(name) and covering(self._settings.protect)(name))

    def _only_reads(self, plan: PreparedCall) -> bool:
        return self._line(plan.command).only_reads if plan.command else plan.read_only and not plan.writes

    def _line(self, command: str) -> "CommandLine":
        from handrail.approval.shell.commands import CommandLine  # loads the grammar

        if command not in self._lines:
            self._lines[command] = CommandLine(command, self._paths, self._settings, self._access)
        return self._lines[command]
