"""The tools that a session offers the model."""

from collections.abc import Callable, Iterable

from handrail.core.ports import Tool


class Toolbox:
    """The features' tools, with those that a host `added` over them, and without those that it `removed`."""

    def __init__(self, of_features: Callable[[], Iterable[Tool]]) -> None:
        self._of_features = of_features
        self.added: dict[str, Tool] = {}
        self.removed: frozenset[str] = frozenset()

    def current(self) -> dict[str, Tool]:
        """Returns the tools by name. It asks the features each time, as their tools come and go."""
        tools = {tool.spec.name: tool for tool in self._of_features()} | self.added
        return {name: tool for name, tool in tools.items() if name not in self.removed} if self.removed else tools

    def add(self, tool: Tool) -> None:
        self.added = self.added | {tool.spec.name: tool}
        self.removed -= {tool.spec.name}

    def remove(self, name: str) -> None:
        self.added = {key: tool for key, tool in self.added.items() if key != name}
        self.removed |= {name}
