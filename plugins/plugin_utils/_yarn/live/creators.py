"""What a configuration says of the parents whose children come and go, and of their templates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ....module_utils._yarn.hadoop.names import CREATES_QUEUES, FLEXIBLE, LEAF_TEMPLATE, PREFIX, short
from ....module_utils._yarn.host.queues import parent_of
from ....module_utils._yarn.host.report import TEMPLATE_TAGS
from ....module_utils._yarn.queues.dynamic import template_paths
from ....module_utils._yarn.queues.model import MANAGED, PARENT, PLAN
from ....module_utils._yarn.reading.config import Config

# The validator's description of each queue, by full path.
Described = Mapping[str, Mapping[str, Any]]

_FLEXIBLE_TEMPLATE = FLEXIBLE + "template"


class Creators:
    def __init__(self, config: Config, queues: Described) -> None:
        self._config, self._described = config, queues
        self._templates = _templates(config)

    def kind(self, path: str) -> str:
        """Empty for a queue that the configuration does not declare."""
        return str(self._described[path]["type"]) if path in self._described else ""

    def creates_queues(self, path: str) -> bool:
        """Whether queues come into being below this one, on demand or for reservations."""
        return self.kind(path) in (MANAGED, PLAN) or (self.kind(path) == PARENT and self.is_flexible(path))

    def templates_to_start(self, parents: Iterable[str]) -> list[str]:
        """The templates whose state starts the queues that these parents have created.

        Before Hadoop 3.4 such a queue reads nothing else. A template also reaches one that is newer than the plan.
        """
        return [
            f"{path}.{LEAF_TEMPLATE if self.kind(path) == MANAGED else _FLEXIBLE_TEMPLATE}"
            for path in dict.fromkeys(parents)
            if self.creates_queues(path) and self.kind(path) != PLAN and not self._template_state(path)
        ]

    def state_on_demand(self, path: str) -> str:
        """The state that the configuration gives a queue that Hadoop has created, if it gives one."""
        own = self._config.peek(f"{PREFIX}{path}.state") if self._config.hadoop.weights_and_vectors else ""
        return own.upper() or self._template_state(parent_of(path))

    def _template_state(self, parent: str) -> str:
        """STOPPED if any of its templates says so."""
        return max(self.template(parent, name).get("state", "").upper() for name in TEMPLATE_TAGS)

    def is_flexible(self, path: str) -> bool:
        return self._config.hadoop.weights_and_vectors and self._config.boolean(f"{PREFIX}{path}.{CREATES_QUEUES}")

    def template(self, path: str, name: str) -> dict[str, str]:
        """The settings of one kind of template for a parent. The nearer template wins."""
        if not self._templates:
            return {}
        template = {}
        for owner in reversed([path] if name == LEAF_TEMPLATE else template_paths(self._config, path)):
            template.update(self._templates.get((owner, name), {}))
        return template


def _templates(config: Config) -> dict[tuple[str, str], dict[str, str]]:
    """By the owner's path and the kind of template. Hadoop reports their values with no variable replaced."""
    found: dict[tuple[str, str], dict[str, str]] = {}
    for key, setting in config.properties.items():
        if key.startswith(PREFIX) and "template." in key:
            for name in TEMPLATE_TAGS:
                path, is_there, own = short(key).partition(f".{name}.")
                if is_there:
                    found.setdefault((path, name), {})[own] = setting.value
    return found
