from typing import Annotated, Literal

from pydantic import Field

from handrail.settings.fields import AnyCase, Group, Names, Untrusted


class ApprovalSettings(Group):
    """Approval"""

    approve: Annotated[Literal["none", "edits", "all"], AnyCase, Untrusted.LOWER] = Field(
        "none", description="What runs unasked besides reading inside the workspace."
    )
    approve_reads: bool = Field(True, description="Read inside the workspace unasked.")
    approve_commands: bool = Field(False, description="Run any command unasked, as if each were allowed.")
    allow: Names = Field((), description="Command prefixes that run unasked.")
    deny: Annotated[Names, Untrusted.ADD] = Field(
        (), description="Command prefixes that never run. The lists of all sources add up."
    )
    auto_approve_tools: Names = Field((), description="Tools that run unasked.")
    plan: Annotated[bool, Untrusted.TURN_ON] = Field(False, description="Write nothing and run no command.")
