"""One session's settings, merged from all sources."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handrail.errors import UsageError
from handrail.settings import sources, trust
from handrail.settings.profiles import profile_values
from handrail.settings.schema import Settings
from handrail.settings.sources import Layer
from handrail.system.secrets import redactor


def home_folder() -> Path:
    return Path(os.environ.get("HANDRAIL_HOME") or "~/.handrail").expanduser().absolute()


class Config:
    """Parts read `settings` each time they need a value, so a change applies at once.

    `env` holds the keys: the environment over `$HANDRAIL_HOME/.env`, and those of `set_keys` over both.
    """

    def __init__(self, root: Path, values: Mapping[str, Any] | None = None, source: str = "the flags") -> None:
        self.root = root.resolve()
        if not self.root.is_dir():
            raise UsageError(f"The workspace {root} is not a folder. Name one that exists.")
        self.home = home_folder()
        self._given = {source: sources.checked(source, values or {})}
        self._keys: dict[str, str] = {}
        self._picked_profile = "default"
        self.reload()

    def override(self, values: Mapping[str, Any], source: str) -> None:
        """Replaces all that `source` gave before. It becomes the strongest; a bad value changes nothing."""
        layer = sources.checked(source, values)
        self._given.pop(source, None)
        self._given[source] = layer
        self._merge()

    def set_keys(self, keys: Mapping[str, str]) -> None:
        """Keys from a secret store, by variable name. They never enter the process's environment."""
        self._keys = dict(keys)
        self._merge()

    def pick_profile(self, name: str) -> None:
        """Says what `auto` stands for."""
        if name != self._picked_profile:
            self._picked_profile = name
            self._merge()

    def reload(self) -> None:
        """Reads the files and the environment again."""
        self._unknown_variables: list[str] = []
        user_file, dotenv_file = self.home / "config.toml", self.home / ".env"
        self._dotenv = sources.read_dotenv(dotenv_file)
        self._user = [
            sources.from_toml(user_file, sources.read_settings_file(user_file)),
            sources.from_variables(str(dotenv_file), self._dotenv),
        ]
        path = trust.workspace_file(self.root)
        text = "" if path == user_file else sources.read_settings_file(path)
        self._workspace = sources.from_toml(path, text)
        self._trusted = not text or trust.is_trusted(self.home, self.root, text)
        self._environment = sources.from_variables("the environment", os.environ, self._unknown_variables)
        self._merge()

    def _merge(self) -> None:
        stronger = [self._environment, *self._given.values()]
        workspace = self._workspace
        self.warnings = list(self._unknown_variables)
        if not self._trusted:
            workspace = trust.tightening_part(workspace, self._flatten([*self._user, *stronger])[0])
            if ignored := self._workspace.values.keys() - workspace.values.keys():
                self.warnings.append(
                    f"Ignored {', '.join(sorted(ignored))} in {workspace.source}: the file is not trusted. "
                    "Read it, then run `handrail trust`."
                )
        self.settings, self.sources = self._flatten([*self._user, workspace, *stronger])
        self.env: Mapping[str, str] = {**self._dotenv, **{k: v for k, v in os.environ.items() if v}, **self._keys}
        hidden = (self._dotenv, self.env, os.environ, self.settings.headers)
        self.redact = redactor(pair for named in hidden for pair in named.items())

    def _flatten(self, layers: list[Layer]) -> tuple[Settings, dict[str, str]]:
        """Weakest first. Returns the settings, and the source of each that is not a default."""
        named = next((layer.values["profile"] for layer in reversed(layers) if "profile" in layer.values), "auto")
        name = self._picked_profile if named == "auto" else named
        values: dict[str, Any] = {}
        origins: dict[str, str] = {}
        for layer in (Layer(f"the {name} profile", profile_values(named, name)), *layers):
            denied = (*values.get("deny", ()), *layer.values.get("deny", ()))
            values |= layer.values | {"deny": tuple(dict.fromkeys(denied))}
            origins |= dict.fromkeys(layer.values, layer.source)
        return Settings.model_validate(values), origins

    def may_only_tighten(self, name: str) -> bool:
        """Whether the value comes from an untrusted file. That matters where the default is worked out later."""
        return not self._trusted and self.sources.get(name) == self._workspace.source

    @property
    def profile(self) -> str:
        return self._picked_profile if self.settings.profile == "auto" else self.settings.profile
