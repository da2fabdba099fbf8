"""Workspace trust. It is given to a settings file as it reads now, so a later change must be trusted anew."""

from pathlib import Path
from typing import Any

from handrail.settings.fields import Untrusted
from handrail.settings.schema import Settings
from handrail.settings.sources import Layer
from handrail.system.files import digest, read_settings_file, write_atomically
from handrail.system.home import Home

_APPROVAL_LEVELS = {"none": 0, "edits": 1, "auto": 2, "all": 3}


def workspace_file(root: Path) -> Path:
    return root / ".handrail" / "config.toml"


def is_trusted(home: Home, root: Path, text: str) -> bool:
    return read_settings_file(home.trust_record(root)) == digest(text.encode())


def grant_trust(home: Home, root: Path, text: str) -> None:
    write_atomically(home.trust_record(root), digest(text.encode()).encode(), private=True)


def revoke_trust(home: Home, root: Path) -> None:
    home.trust_record(root).unlink(missing_ok=True)


def tightening_part(layer: Layer, below: Settings) -> Layer:
    """Returns the values that are at least as strict as those that they would replace."""
    kept = {name: value for name, value in layer.values.items() if _tightens(name, value, below)}
    return Layer(layer.source, kept)


def _tightens(name: str, value: Any, below: Settings) -> bool:
    marks, current = Settings.model_fields[name].metadata, getattr(below, name)
    if value == current or Untrusted.ADD in marks:
        return True
    if Untrusted.LOWER in marks:
        return current is None or bool(_APPROVAL_LEVELS.get(value, value) < _APPROVAL_LEVELS.get(current, current))
    return Untrusted.TURN_ON in marks and value is True
