"""One session's settings, merged from all sources."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handrail.errors import UsageError
from handrail.events import Cause
from handrail.settings import sources, trust
from handrail.settings.profiles import profile_values
from handrail.settings.schema import Settings
from handrail.settings.sources import Layer
from handrail.system.files import read_settings_file
from handrail.system.home import Home
from handrail.system.secrets import Secrets


class Config:
    """Keeps `settings`, the `sources` of their values, `warnings` about them, and `secrets` up to date.

    Only `app/` holds one. Each part is given the groups of settings that it needs.
    """

    def __init__(self, root: Path, given: Sequence[Layer] = (), keys: Mapping[str, str] | None = None) -> None:
        self.root = root.resolve()
        if not self.root.is_dir():
            raise UsageError(f"The workspace {root} is not a folder. Name one that exists.")
        self.home = Home()
        self.secrets = Secrets()
        self._given = given
        self._keys = keys or {}
        self._picked_profile = "default"
        self.reload()

    def give(self, layers: Sequence[Layer], keys: Mapping[str, str]) -> None:
        """Replaces the layers that beat the files and the environment, weakest first, and the editor's keys."""
        self._given, self._keys = layers, keys
        self._merge()

    def pick_profile(self, name: str) -> None:
        """Sets the profile that `auto` stands for."""
        if name != self._picked_profile:
            self._picked_profile = name
            self._merge()

    def reload(self) -> None:
        """Reads the files and the environment again."""
        self._unknown_variables: list[str] = []
        user_file, dotenv_file = self.home.settings_file, self.home.dotenv_file
        self._dotenv = sources.read_dotenv(dotenv_file)
        self._user = [
            sources.from_toml(user_file, read_settings_file(user_file)),
            sources.from_variables(str(dotenv_file), self._dotenv),
        ]
        path = trust.workspace_file(self.root)
        text = "" if path == user_file else read_settings_file(path)
        self._workspace = sources.from_toml(path, text)
        self._trusted = not text or trust.is_trusted(self.home, self.root, text)
        self._environment = sources.from_variables("the environment", os.environ, self._unknown_variables)
        self._merge()

    def _merge(self) -> None:
        stronger = [self._environment, *self._given]
        workspace = self._workspace
        self.warnings = [Cause(kind="unknown_variable", text=text) for text in self._unknown_variables]
        if not self._trusted:
            workspace = trust.tightening_part(workspace, self._flatten([*self._user, *stronger])[0])
            if ignored := self._workspace.values.keys() - workspace.values.keys():
                text = f"Ignored {', '.join(sorted(ignored))} in {workspace.source}: the file is not trusted."
                self.warnings.append(Cause(kind="untrusted_settings", text=text, data={"path": workspace.source}))
        self.settings, self.sources = self._flatten([*self._user, workspace, *stronger])
        # An untrusted file may make commands ask, but must not take the allowed ones out of the sandbox.
        is_lowered = self.may_only_tighten("approve") and self._flatten(self._user)[0].approve == "auto"
        self.wants_sandbox = self.settings.approve == "auto" or is_lowered
        variables = {**self._dotenv, **{name: value for name, value in os.environ.items() if value}, **self._keys}
        passed = {name: variables[name] for name in self.settings.pass_env if name in variables}
        hidden = (self._dotenv, variables, os.environ, self.settings.headers)
        self.secrets.update(variables, passed, (pair for named in hidden for pair in named.items()))

    def _flatten(self, layers: list[Layer]) -> tuple[Settings, dict[str, str]]:
        """Merges the layers, weakest first. Returns the settings, and the source of each that is not a default."""
        named = next((layer.values["profile"] for layer in reversed(layers) if "profile" in layer.values), "auto")
        name = self._picked_profile if named == "auto" else named
        values: dict[str, Any] = {}
        origins: dict[str, str] = {}
        for layer in (Layer(f"the {name} profile", profile_values(named, name)), *layers):
            added = {name: (*values.get(name, ()), *layer.values.get(name, ())) for name in ("deny", "protect")}
            values |= layer.values | {name: tuple(dict.fromkeys(both)) for name, both in added.items()}
            origins |= dict.fromkeys(layer.values, layer.source)
        return Settings.model_validate(values), origins

    def may_only_tighten(self, name: str) -> bool:
        """Whether the value comes from an untrusted file. That matters where the default is worked out later."""
        return not self._trusted and self.sources.get(name) == self._workspace.source

    @property
    def profile(self) -> str:
        return self._picked_profile if self.settings.profile == "auto" else self.settings.profile
