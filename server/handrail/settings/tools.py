from typing import Annotated

from pydantic import Field

from handrail.settings.fields import Count, Group, Names, Positive, Seconds, Table, Untrusted


class CommandSettings(Group):
    """Shared by the groups that run commands."""

    shell_timeout: Annotated[Seconds, Untrusted.LOWER] = Field(
        120, description="Seconds for a command that names no timeout."
    )


class ToolSettings(CommandSettings):
    """Tools"""

    max_tool_output_length: Annotated[Positive | None, Untrusted.LOWER] = Field(
        None, description="Characters of one result; by default 10% of the window, at 4 characters a token."
    )
    tool_output_lengths: Annotated[dict[str, Positive], Table] = Field(
        {}, description="The same for single tools, by name."
    )
    tool_timeout: Annotated[Seconds, Untrusted.LOWER] = Field(120, description="Seconds for any other call.")
    read_retries: Count = Field(2, description="Retries of a read-only call after a passing fault.")
    tool_retries: Annotated[dict[str, Count], Table] = Field(
        {}, description="Retries for single tools, by name, even if they have side effects."
    )
    pass_env: Names = Field((), description="Key variables that commands may see.")
