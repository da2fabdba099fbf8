"""The words for an undo's result."""

from handrail.events import Undone

_YIELD_TO_FORCE = ("changed_since", "changed_between", "doubtful", "only_copy")


def force_advice(undone: Undone, session_id: str) -> str | None:
    """Returns the command that restores kept files too, if that would help."""
    if not any(kind in _YIELD_TO_FORCE for kind in undone.kept_kinds.values()):
        return None
    command = f"handrail undo {session_id}{' --redo' if undone.redo else ''} --force"
    return f"To restore kept files too, where there is a copy: {command}"
