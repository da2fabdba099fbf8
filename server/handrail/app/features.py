"""The features of every session."""

from typing import Any

from handrail.features.base import Feature
from handrail.features.edit import Edit
from handrail.features.instructions import Instructions
from handrail.features.mcp import Mcp
from handrail.features.memoize import Memoize
from handrail.features.prompt_files import PromptFiles
from handrail.features.protect import Protect
from handrail.features.read import Read
from handrail.features.sandbox import Sandbox
from handrail.features.search import Search
from handrail.features.shell import Shell
from handrail.features.skills import Skills
from handrail.features.time_limit import TimeLimit
from handrail.features.undo import Undo
from handrail.features.until import Until
from handrail.features.verify import Verify

# This is the order of their tools, of their instructions, and of stages that share a slot.
FEATURES: list[type[Feature[Any]]] = [
    TimeLimit,
    Read,
    Search,
    Edit,
    Sandbox,
    Shell,
    Undo,
    Protect,
    Until,
    Verify,
    Memoize,
    Instructions,
    Skills,
    PromptFiles,
    Mcp,
]
