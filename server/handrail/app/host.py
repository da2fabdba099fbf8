"""What a front end brings to a session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from handrail.core.messages import Json
from handrail.core.ports import Approver, MaySpend, Stage, Verifier, Workspace
from handrail.core.situation import Guard
from handrail.settings.retries import ErrorPolicy


@dataclass(frozen=True)
class Host:
    # Without one, a call that needs approval is refused.
    approver: Approver | None = None
    # Without one, files are read and written on disk.
    workspace: Workspace | None = None
    guards: Sequence[Guard] = ()
    # They run after approval, outside the features' stages.
    stages: Sequence[Stage] = ()
    # Replaces the built-in checks of a written file.
    verifier: Verifier | None = None
    may_spend: MaySpend | None = None
    error_policy: ErrorPolicy | None = None
    # In the shape of `mcpServers` in `mcp.json`.
    mcp_servers: Mapping[str, Json] = field(default_factory=dict)
