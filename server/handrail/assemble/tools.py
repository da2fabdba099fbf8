"""The six tools, and the stages that cap, redact and approve every call."""

from pathlib import Path

from handrail.approval.paths import PathPolicy
from handrail.core.log import Log
from handrail.core.ports import Approver, Tool, Workspace
from handrail.features.files.access import Files
from handrail.features.files.edit import Editor
from handrail.features.files.read import Reader
from handrail.features.search import Finder
from handrail.features.shell import Shell
from handrail.pipeline.approve import Gate
from handrail.pipeline.output_limit import OutputLimit
from handrail.pipeline.redact import Redact
from handrail.settings import Config
from handrail.system.scratch import Scratch
from handrail.system.shell import shell_path


class BuiltinTools:
    def __init__(self, config: Config, log: Log, workspace: Workspace, approver: Approver | None) -> None:
        scratch = Scratch(config.home, log.session_id)
        places = PathPolicy(config.root, config.home, scratch.outputs)
        files = Files(config.root, workspace)
        self.limit = OutputLimit(scratch)
        self.redact = Redact(config)
        self.approve = Gate(config, log, places, approver)
        self.shell_name = Path(shell_path()).stem
        self._shell = Shell(config, scratch)
        self.tools: list[Tool] = [
            Reader(config, files, scratch).tool,
            *Finder(config, files, places.secrets_below).tools,
            *Editor(files, scratch, self.approve.may_read).tools,
            self._shell.tool,
        ]

    async def aclose(self) -> None:
        await self._shell.aclose()
