"""The settings of single features."""

from typing import Annotated

from pydantic import Field

from handrail.settings.fields import Amount, Group, Positive, Seconds, Table, Untrusted
from handrail.settings.tools import CommandSettings


class VerifySettings(CommandSettings):
    """Checks after a write"""

    verify_syntax: Annotated[bool, Untrusted.TURN_ON] = Field(True, description="Check syntax after each write.")
    verify: str | None = Field(None, description="A check run after each write; `{file}` stands for the path.")
    verify_by_glob: Annotated[dict[str, str], Table] = Field({}, description="Such checks for matching files.")


class CheckSettings(Group):
    """The check that decides when work is done"""

    until: str | None = Field(None, description="A turn is complete only when this command exits with 0.")
    until_timeout: Seconds = Field(1800, description="Seconds after which that command is ended, and counts as failed.")


class CacheSettings(Group):
    """Cache"""

    memoize: bool = Field(False, description="Answer a repeated read-only call from a cache.")
    memoize_ttl: Seconds = Field(300, description="Seconds that a cached result lives.")


class UndoSettings(Group):
    """Undo"""

    checkpoints: Annotated[bool, Untrusted.TURN_ON] = Field(True, description="Record changes, for undo.")
    checkpoint_days: Annotated[Amount, Field(gt=0)] = Field(30, description="Days that a turn can be undone.")
    checkpoint_file_bytes: Positive = Field(10_000_000, description="Undo keeps no copy of a larger file.")
    checkpoint_files: Positive = Field(200_000, description="With more files, undo covers edits but not commands.")
    checkpoint_total_bytes: Positive = Field(
        2_000_000_000, description="With more bytes in all files, undo covers edits but not commands."
    )


class InstructionSettings(Group):
    """Instructions"""

    max_instructions_length: Positive | None = Field(
        None, description="Characters of `AGENTS.md` files; by default 15% of the window, and at most 32,000."
    )


class McpSettings(Group):
    """MCP"""

    mcp_startup_wait: Annotated[Amount, Untrusted.LOWER] = Field(
        8, description="Seconds that the first request waits for MCP servers."
    )
