"""What a ResourceManager must report when it runs a configuration, and which of the settings it cannot report."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ....module_utils._yarn.hadoop.names import FILE, LABELS, LEGACY_MODE, PREFIX, SCHEDULER_SETTINGS, short
from ....module_utils._yarn.hadoop.resources import MEMORY, VCORES, parse_vector
from ....module_utils._yarn.hadoop.versions import Hadoop
from ....module_utils._yarn.host import spelling
from ....module_utils._yarn.host.queues import (
    ABOUT,
    ROOT,
    TYPE,
    WITHOUT_LABEL,
    QueueStatus,
    Statuses,
    ancestors,
    parent_of,
)
from ....module_utils._yarn.host.report import LEAF_TEMPLATE, TEMPLATES
from ....module_utils._yarn.queues.model import LEAF, MANAGED, PARENT, PLAN
from ....module_utils._yarn.reading.config import VARIABLE, Config
from ....module_utils._yarn.reading.xmlfile import Properties

# The validator's description of each queue, by full path.
Described = Mapping[str, Mapping[str, Any]]

_CREATES_QUEUES = "auto-queue-creation-v2.enabled"
_CREATES_LEAVES = "auto-create-child-queue.enabled"
_FLEXIBLE_TEMPLATE = "auto-queue-creation-v2.template"
_APPLICATIONS = "maximum-applications"
_AM_PERCENT = "maximum-am-resource-percent"
_PREEMPTION = "disable_preemption"
_INNER_PREEMPTION = "intra-queue-preemption.disable_preemption"
ALLOCATIONS = {"maximum-allocation-mb": MEMORY, "maximum-allocation-vcores": VCORES}
_AS_DESCRIBED = (
    "minimum-user-limit-percent",
    "user-limit-factor",
    "max-parallel-apps",
    "maximum-application-lifetime",
    "default-application-lifetime",
    "priority",
    "default-application-priority",
)
# Hadoop reports each form of a capacity apart.
_FORMS = {
    "weight": "capacity",
    "resources": "capacity",
    "capacity-vector": "capacity",
    "maximum-resources": "maximum-capacity",
}
_LABEL = re.compile(rf"^{LABELS}\.[^.]*\.")

_Pairs = Iterator[tuple[str, str]]


class Expectation:
    """`live` is what runs now. The settings that `ignored` names are not compared."""

    def __init__(
        self,
        properties: Properties,
        queues: Described,
        hadoop: Hadoop,
        site: Properties,
        live: Statuses,
        ignored: Collection[str] = (),
    ) -> None:
        self._config = Config(properties, site, hadoop, FILE)
        self._described, self._live = queues, live
        self._is_legacy = not hadoop.weights_and_vectors or self._config.boolean(LEGACY_MODE, True)
        self._templates = _templates(self._config)
        self._resource_names = tuple(queues[ROOT]["maximum-allocation"]) if queues else ()
        # Where live queues differ, the cause is not in yarn-site.xml, whose edits may be waiting for a restart.
        self._varied = {
            name
            for name in (_PREEMPTION, _INNER_PREEMPTION)
            if len({queue.settings[name] for queue in live.values() if name in queue.settings}) > 1
        }
        # A queue that Hadoop creates there takes its weight's share from its siblings.
        self._shared_with_newcomers = {
            *(parent_of(path) for path, queue in live.items() if queue.dynamic),
            *(path for path in queues if self.creates_queues(path)),
        }
        self._ignored = {*ignored, *self._beyond_us()}
        self.queues = {path: self._status(path, queue) for path, queue in queues.items()}

    def kind(self, path: str) -> str:
        """Empty for a queue that the configuration does not declare."""
        return str(self._described[path]["type"]) if path in self._described else ""

    def creates_queues(self, path: str) -> bool:
        """Whether queues come into being below this one, on demand or for reservations."""
        return self.kind(path) in (MANAGED, PLAN) or (self.kind(path) == PARENT and self._is_flexible(path))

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
        return max(self._template(parent, name).get("state", "").upper() for name in TEMPLATES)

    def unreported(self) -> list[str]:
        """The names of the configuration's settings that no comparison covers."""
        reported = {name for queue in self._live.values() for name in queue.settings}
        compared = {
            path: {_property(name) for name in queue.settings if _is_among(name, reported)}
            for path, queue in self.queues.items()
        }
        anywhere = {"queues", "state"}.union(*compared.values())
        if "maximum-allocation-mb" in anywhere and self._config.hadoop.inherits_allocation:
            anywhere.add("maximum-allocation")
        derived = any(queue.settings.get(_APPLICATIONS, "").startswith(ABOUT) for queue in self.queues.values())
        names = set()
        for key in self._config.own:
            path = next((path for path in ancestors(short(key)) if path in compared), "")
            name = short(key)[len(path) + 1 :] if path else short(key)
            name = next((template for template in TEMPLATES if f".{template}." in key), name)
            if not path and name in (_APPLICATIONS, "global-queue-max-application"):
                is_covered = derived and self._config.hadoop.since(SCHEDULER_SETTINGS[name].since)
            elif path and name.endswith("capacity"):
                is_covered = name in compared[path] or (path == ROOT and name.rpartition(".")[2] == "capacity")
            else:
                # A parent's setting shows in the leaves that inherit it.
                is_covered = name in anywhere or _LABEL.sub("", name) in anywhere
            is_read = key.startswith("yarn.") and (path or not name.startswith(f"{ROOT}."))
            if is_read and not is_covered and not self._is_ignored(name):
                names.add(re.sub(r"^user-settings\..*", "user-settings", _LABEL.sub(f"{LABELS}.*.", name)))
        return sorted(names)

    def _beyond_us(self) -> Iterator[str]:
        """Only the ResourceManager knows the variables of its JVM and its environment."""
        known = self._config.properties
        for key, found in known.items():
            if key.startswith(PREFIX) and "${" in found.value and self._has_outside_variable(found.value):
                yield next((name for name in TEMPLATES if f".{name}." in key), key.rpartition(".")[2])

    def _has_outside_variable(self, text: str) -> bool:
        known, names = self._config.properties, VARIABLE.findall(text)
        for name in names:
            if name not in known:
                return True
            names += [inner for inner in VARIABLE.findall(known[name].value) if inner not in names]
        return False

    def _status(self, path: str, queue: Mapping[str, Any]) -> QueueStatus:
        pairs = [*self._common(path, queue), *self._capacities(path, queue), *self._allocations(path, queue)]
        pairs += self._of_leaf(path, queue) if queue["type"] == LEAF else self._of_parent(path, queue)
        settings = {name: text for name, text in pairs if name == TYPE or not self._is_ignored(name)}
        return QueueStatus(queue["state"], settings)

    def _is_ignored(self, name: str) -> bool:
        spellings = (name, _property(name), _property(name).rpartition(".")[2]) if self._ignored else ()
        return any(each in self._ignored for each in spellings)

    def _common(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        yield TYPE, LEAF if queue["type"] == LEAF else PARENT
        yield LABELS, spelling.list_text(queue[LABELS])
        for name in ("acl_submit_applications", "acl_administer_queue"):
            yield name, spelling.acl_text(queue[name])
        yield from ((name, str(queue[name])) for name in _AS_DESCRIBED if queue.get(name) is not None)
        # A class reports whatever name it likes.
        if "." not in queue.get("ordering-policy", "."):
            yield "ordering-policy", queue["ordering-policy"]

    def _capacities(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        for label, share in {"": queue, **queue["labels"]}.items():
            prefix = f"{LABELS}.{label}." if label else ""
            yield from ((prefix + name, text) for name, text in self._capacity(path, prefix, share))
            if queue["type"] == LEAF:
                percent = self._config.number(f"{PREFIX}{path}.{prefix}{_AM_PERCENT}", queue[_AM_PERCENT] or 0.0)
                yield prefix + _AM_PERCENT, f"{percent:.6g}"
        # A label that the configuration has lost must have lost its share too.
        for name in self._live[path].settings if path in self._live and path != ROOT else ():
            label, _, own = name.removeprefix(f"{LABELS}.").partition(".")
            is_lost = name.startswith(f"{LABELS}.") and label not in queue["labels"]
            # Hadoop keeps a lost label's absolute resources until it restarts.
            is_lost &= self._live[path].settings.get(f"{LABELS}.{label}.resources", spelling.NONE) == spelling.NONE
            if is_lost and own in (("capacity", "maximum-capacity") if self._is_legacy else ("capacity-vector",)):
                yield name, WITHOUT_LABEL[own]

    def _capacity(self, path: str, prefix: str, share: Mapping[str, Any]) -> _Pairs:
        """Percentages that Hadoop derives move with the cluster's size, so only the configured form counts."""
        own, maximum = share["capacity"], share["maximum-capacity"]
        if not self._is_legacy:
            with suppress(ValueError):
                vector = parse_vector(self._config.peek(f"{PREFIX}{path}.{prefix}capacity"), self._resource_names)
                if path != ROOT and self.kind(path) != PLAN:
                    yield "capacity-vector", spelling.vector_text(vector)
            return
        if path != ROOT:
            yield "resources", _resources(own)
            if isinstance(own, str):
                yield "weight", own.removesuffix("w")
            elif isinstance(own, float) and share["absolute-capacity"] is not None:
                yield "capacity", str(own)
        # Root's is the cluster's size.
        if isinstance(maximum, dict) and path != ROOT:
            yield "maximum-resources", _resources(maximum)
        elif isinstance(own, dict) and not self._is_set(path, f"{prefix}maximum-capacity"):
            yield "maximum-resources", spelling.NONE
        elif isinstance(maximum, float) and share["absolute-maximum-capacity"] is not None:
            # Hadoop reports a maximum of 0, or of over 100, as 100.
            yield "maximum-capacity", str(maximum if 1e-6 <= maximum <= 100 else 100.0)

    def _allocations(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        for name, resource in ALLOCATIONS.items():
            live = {self._live[each].settings.get(name) for each in (path, ROOT) if each in self._live}
            if len(live) > 1 or self._is_set(path, name) or self._is_set(path, "maximum-allocation"):
                yield name, str(queue["maximum-allocation"][resource])

    def _is_set(self, path: str, name: str) -> bool:
        return any(f"{PREFIX}{each}.{name}" in self._config.own for each in (path, *ancestors(path)))

    def _of_leaf(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        config, prefix = self._config, f"{PREFIX}{path}."
        yield (
            "default-node-label-expression",
            spelling.list_text((queue["default-node-label-expression"] or "").split()),
        )
        yield (
            "acl_application_max_priority",
            spelling.line_text(self._text(f"{prefix}acl_application_max_priority", "*")),
        )
        is_fixed = all(each["absolute-capacity"] is not None for each in (queue, *queue["labels"].values()))
        if config.integer(prefix + _APPLICATIONS) >= 0 and (is_fixed or config.hadoop.absolute_keeps_application_limit):
            yield _APPLICATIONS, str(queue[_APPLICATIONS])
        elif self._is_legacy and is_fixed and self._shared_with_newcomers.isdisjoint(ancestors(path)):
            yield _APPLICATIONS, f"{ABOUT}{queue[_APPLICATIONS]}"
        yield from self._preemption(path, queue)

    def _preemption(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        config, line = self._config, (path, *ancestors(path))
        is_off = not config.boolean("yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled")
        is_inner_off = False
        for each in reversed(line):
            is_inner_off = config.boolean(f"{PREFIX}{each}.{_INNER_PREEMPTION}", is_inner_off)
        values = {_PREEMPTION: queue[_PREEMPTION], _INNER_PREEMPTION: queue[_PREEMPTION] or is_off or is_inner_off}
        for name, value in values.items():
            if name in self._varied or self._is_set(path, name):
                yield name, spelling.flag_text(value)

    def _of_parent(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        if queue["type"] == PLAN:
            return
        yield _CREATES_LEAVES, spelling.flag_text(self._config.boolean(f"{PREFIX}{path}.{_CREATES_LEAVES}"))
        yield _CREATES_QUEUES, spelling.flag_text(queue["type"] == PARENT and self._is_flexible(path))
        yield from ((name, spelling.template_text(self._template(path, name))) for name in TEMPLATES)

    def _is_flexible(self, path: str) -> bool:
        return self._config.hadoop.weights_and_vectors and self._config.boolean(f"{PREFIX}{path}.{_CREATES_QUEUES}")

    def _template(self, path: str, name: str) -> dict[str, str]:
        """A * may stand for the last parts of the path, and the nearer template wins."""
        if not self._templates:
            return {}
        key = "auto-queue-creation-v2.maximum-queue-depth"
        depth = self._config.integer(f"{PREFIX}{path}.{key}", self._config.integer(PREFIX + key, 2))
        parts, template = path.split("."), {}
        for stars in reversed(range(1 if name == LEAF_TEMPLATE else min(len(parts), depth + 1))):
            template.update(self._templates.get((".".join(parts[: len(parts) - stars] + ["*"] * stars), name), {}))
        return template

    def _text(self, key: str, default: str) -> str:
        return self._config.peek(key) if key in self._config.properties else default


def _templates(config: Config) -> dict[tuple[str, str], dict[str, str]]:
    """By the owner's path and the kind of template. Hadoop reports their values with no variable replaced."""
    found: dict[tuple[str, str], dict[str, str]] = {}
    for key, setting in config.properties.items():
        for name in TEMPLATES if key.startswith(PREFIX) and "template." in key else ():
            path, is_there, own = short(key).partition(f".{name}.")
            if is_there:
                found.setdefault((path, name), {})[own] = setting.value
    return found


def _resources(amounts: object) -> str:
    if not isinstance(amounts, dict):
        return spelling.NONE
    return spelling.resources_text(amounts.get(MEMORY, 0), amounts.get(VCORES, 0))


def _property(name: str) -> str:
    """The name in the file of a setting that Hadoop reports."""
    start, dot, last = name.rpartition(".")
    return start + dot + _FORMS.get(last, last)


def _is_among(name: str, reported: Collection[str]) -> bool:
    return name in reported or ("partitions" in reported and _LABEL.sub("", name) in reported)
