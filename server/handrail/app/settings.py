"""Puts a session's own settings in their place among those that the front end gave."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from handrail.core.log import Log
from handrail.events import SettingsChanged
from handrail.settings.config import Config
from handrail.settings.sources import Layer, checked

SOURCE = "this session's settings"


@dataclass
class GivenSettings:
    """What a front end gives to all its sessions. None of it is stored.

    The `flags` of one run are newer than a resumed session's settings, and beat them. Those of a server are only
    `defaults` for its client's sessions.
    """

    flags: Layer
    defaults: bool = False
    client: Layer = field(default_factory=lambda: Layer("the editor's settings"))
    keys: Mapping[str, str] = field(default_factory=dict)


class OwnSettings:
    """A session's own settings. They are events in its log, except those that may hold a key."""

    def __init__(self, config: Config, log: Log, given: GivenSettings) -> None:
        self._config = config
        self._log = log
        self._given = given
        self._changed_here: set[str] = set()
        self._unstored: dict[str, Any] = {}
        self._on_trial = Layer(SOURCE)
        self._applied: object = None

    def change(self, values: Mapping[str, Any], *, replace: bool = False) -> None:
        """Sets these values, and with `replace` drops all others. A bad value changes nothing."""
        new = checked(SOURCE, values).values
        own = new if replace else {**self._log.held.settings, **self._unstored, **new}
        self._changed_here |= new.keys()
        self._unstored = {name: value for name, value in own.items() if self._may_hold_key(name, value)}
        stored = to_jsonable_python({name: value for name, value in own.items() if name not in self._unstored})
        if stored != self._log.held.settings:
            self._log.hold(SettingsChanged(settings=stored))
        self.apply()

    @contextmanager
    def trying(self, values: Mapping[str, Any]) -> Iterator[None]:
        """Puts these values in force for a moment, without storing them."""
        self._on_trial = checked(SOURCE, values)
        try:
            self.apply()
            yield
        finally:
            self._on_trial = Layer(SOURCE)
            self.apply()

    def apply(self) -> None:
        """Brings the config up to date with the log and the given settings."""
        given = self._given
        layers = [given.flags, given.client, Layer(SOURCE, self.in_force()), self._on_trial]
        if (state := (layers, given.keys)) != self._applied:
            self._config.give(layers, given.keys)
            self._applied = state

    def in_force(self) -> dict[str, Any]:
        """Returns the session's own settings that no flag beats."""
        own = checked(SOURCE, self._log.held.settings).values | self._unstored
        beaten = () if self._given.defaults else self._given.flags.values.keys() - self._changed_here
        return {name: value for name, value in own.items() if name not in beaten}

    def _may_hold_key(self, name: str, value: Any) -> bool:
        if name == "base_url" and value and ("@" in value or "?" in value):
            return True
        return (name == "headers" and bool(value)) or self._config.secrets.redact(str(value)) != str(value)
