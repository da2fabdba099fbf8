from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from handrail.settings.fields import AnyCase, Group, Names, Untrusted
from handrail.system.globs import checked_glob
from handrail.system.hosts import checked_host

Hosts = Annotated[Names, AfterValidator(lambda names: tuple(map(checked_host, names)))]
Globs = Annotated[Names, AfterValidator(lambda globs: tuple(map(checked_glob, globs)))]


class ApprovalSettings(Group):
    """Approval"""

    approve: Annotated[Literal["none", "edits", "auto", "all"], AnyCase, Untrusted.LOWER] = Field(
        "none", description="What runs unasked besides reading. `auto` runs edits, and any command inside a sandbox."
    )
    approve_reads: bool = Field(True, description="Read inside the workspace unasked.")
    approve_commands: bool = Field(False, description="Run any command unasked, as if each were allowed.")
    allow: Names = Field((), description="Command prefixes that run unasked.")
    deny: Annotated[Names, Untrusted.ADD] = Field(
        (), description="Command prefixes that never run. The lists of all sources add up."
    )
    allow_host: Hosts = Field((), description="Hosts that sandboxed commands may reach, as `HOST` or `HOST:PORT`.")
    allow_write: Names = Field((), description="Folders besides the workspace that may be written, in the sandbox too.")
    protect: Annotated[Globs, Untrusted.ADD] = Field(
        (), description="Files that the agent may read but not change, as in `.gitignore`. All sources add up."
    )
    auto_approve_tools: Names = Field((), description="Tools that run unasked.")
    plan: Annotated[bool, Untrusted.TURN_ON] = Field(
        False, description="Write nothing, and run only commands that read."
    )
