"""What a ResourceManager must report when it runs a configuration."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ....module_utils._yarn.hadoop.classes import DEFAULT_CALCULATOR
from ....module_utils._yarn.hadoop.names import (
    CREATES_LEAVES,
    CREATES_QUEUES,
    FILE,
    LABELS,
    PREFIX,
    SCHEDULER_SETTINGS,
    short,
)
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
from ....module_utils._yarn.host.report import TEMPLATE_TAGS
from ....module_utils._yarn.queues.capacity import AM_PERCENT
from ....module_utils._yarn.queues.leaves import APPLICATIONS, PRIORITY_ACL, QUEUE_APPLICATIONS, USER_FACTOR, USER_LIMIT
from ....module_utils._yarn.queues.model import LEAF, PARENT, PLAN
from ....module_utils._yarn.queues.scheduler import CALCULATOR, is_legacy_mode
from ....module_utils._yarn.queues.settings import ACLS, LIFETIMES, PARALLEL, PREEMPTION_OFF
from ....module_utils._yarn.reading.config import VARIABLE, Config
from ....module_utils._yarn.reading.xmlfile import Properties
from .creators import Creators, Described

_INTRA_QUEUE_OFF = "intra-queue-preemption.disable_preemption"
ALLOCATIONS = {"maximum-allocation-mb": MEMORY, "maximum-allocation-vcores": VCORES}
_AS_DESCRIBED = (USER_LIMIT, USER_FACTOR, PARALLEL, *LIFETIMES, "priority", "default-application-priority")
_Pairs = Iterator[tuple[str, str]]
# Hadoop reports each form of a capacity apart.
_FORMS = {
    "weight": "capacity",
    "resources": "capacity",
    "capacity-vector": "capacity",
    "maximum-resources": "maximum-capacity",
    "guaranteed-memory": "capacity",
    "configured-memory": "capacity",
    "maximum-memory": "maximum-capacity",
}
_FINE_MEMORY = 4096
_LABEL = re.compile(rf"^{LABELS}\.[^.]*\.")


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
        self._live = live
        self._is_legacy = is_legacy_mode(self._config)
        self._counts_cores = self._config.peek(CALCULATOR).strip() not in ("", DEFAULT_CALCULATOR)
        self.creators = Creators(self._config, queues)
        self._resource_names = tuple(queues[ROOT]["maximum-allocation"]) if queues else ()
        # Where live queues differ, the cause is not in yarn-site.xml, whose edits may be waiting for a restart.
        self._varied = {
            name
            for name in (PREEMPTION_OFF, _INTRA_QUEUE_OFF)
            if len({queue.settings[name] for queue in live.values() if name in queue.settings}) > 1
        }
        # A queue that Hadoop creates there takes its weight's share from its siblings.
        self._shared_with_newcomers = {
            *(parent_of(path) for path, queue in live.items() if queue.dynamic),
            *(path for path in queues if self.creators.creates_queues(path)),
        }
        self._ignored = {*ignored, *self._with_outside_variables()}
        self.queues = {path: self._status(path, queue) for path, queue in queues.items()}

    def unreported(self) -> list[str]:
        return [name for name in unreported(self._config, self.queues, self._live) if not self._is_ignored(name)]

    def _with_outside_variables(self) -> Iterator[str]:
        """These cannot be compared: only the ResourceManager knows the variables of its JVM and its environment."""
        known = self._config.properties
        for key, found in known.items():
            if key.startswith(PREFIX) and "${" in found.value and self._has_outside_variable(found.value):
                yield next((name for name in TEMPLATE_TAGS if f".{name}." in key), key.rpartition(".")[2])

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
        spellings = (name, name_in_file(name), name_in_file(name).rpartition(".")[2]) if self._ignored else ()
        return any(each in self._ignored for each in spellings)

    def _common(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        yield TYPE, LEAF if queue["type"] == LEAF else PARENT
        yield LABELS, spelling.list_text(queue[LABELS])
        for name in ACLS:
            yield name, spelling.acl_text(queue[name])
        yield from ((name, str(queue[name])) for name in _AS_DESCRIBED if queue.get(name) is not None)
        # A class reports whatever name it likes.
        if "." not in queue.get("ordering-policy", "."):
            yield "ordering-policy", queue["ordering-policy"]

    def _capacities(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        for label, share in {"": queue, **queue["labels"]}.items():
            prefix = f"{LABELS}.{label}." if label else ""
            yield from ((prefix + name, text) for name, text in self._capacity(path, prefix, share))
            yield from ((prefix + name, text) for name, text in self._effective(path, label, share))
            if queue["type"] == LEAF:
                percent = self._config.number(f"{PREFIX}{path}.{prefix}{AM_PERCENT}", queue[AM_PERCENT] or 0.0)
                yield prefix + AM_PERCENT, f"{percent:.6g}"
        if path in self._live and path != ROOT:
            yield from self._lost_labels(path, queue)

    def _effective(self, path: str, label: str, share: Mapping[str, Any]) -> _Pairs:
        """The shares of the whole cluster, in which Hadoop may go on using a weight that is gone."""
        guaranteed, maximum = share["absolute-capacity"], share["absolute-maximum-capacity"]
        if path == ROOT or "capacity" in self._ignored:
            return
        is_fixed = guaranteed is not None and self._shared_with_newcomers.isdisjoint(ancestors(path))
        if self._is_legacy:
            if is_fixed:
                yield "absolute-capacity", str(min(guaranteed, 100.0))
            if maximum is not None and "maximum-capacity" not in self._ignored:
                yield "absolute-maximum-capacity", str(min(maximum, 100.0))
        elif is_fixed and self._is_finely_divided(label):
            yield "absolute-capacity", f"{ABOUT}{guaranteed}"

    def _is_finely_divided(self, label: str) -> bool:
        """Outside legacy mode a share follows from whole MB and cores. Cores are too coarse to compare it."""
        root, name = self._live.get(ROOT), f"{LABELS}.{label}.maximum-memory" if label else "maximum-memory"
        return not self._counts_cores and root is not None and int(root.settings.get(name, "0")) >= _FINE_MEMORY

    def _lost_labels(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        """A label that the configuration has lost must have lost its share too."""
        settings = self._live[path].settings
        # Outside legacy mode a reservable queue reads its maximum only as a percentage, and takes 0 for its parent's.
        keeps_maximum = self._config.hadoop.parent_sizes_children or (queue["type"] == PLAN and not self._is_legacy)
        for name in settings:
            label, __, own = name.removeprefix(f"{LABELS}.").partition(".")
            if not name.startswith(f"{LABELS}.") or label in queue["labels"]:
                continue
            # Of absolute resources a token amount may stay, from which Hadoop goes on deriving percentages.
            is_derived = settings.get(f"{LABELS}.{label}.resources", spelling.NONE) != spelling.NONE
            if own in ("guaranteed-memory", "configured-memory") or (own == "maximum-memory" and not keeps_maximum):
                yield name, f"{ABOUT}0"
            elif not is_derived and own in (
                ("capacity", "maximum-capacity") if self._is_legacy else ("capacity-vector",)
            ):
                yield name, WITHOUT_LABEL[own]

    def _capacity(self, path: str, prefix: str, share: Mapping[str, Any]) -> _Pairs:
        """Percentages that Hadoop derives move with the cluster's size, so only the configured form counts."""
        own, maximum = share["capacity"], share["maximum-capacity"]
        if not self._is_legacy:
            with suppress(ValueError):
                vector = parse_vector(self._config.peek(f"{PREFIX}{path}.{prefix}capacity"), self._resource_names)
                if path != ROOT and self.creators.kind(path) != PLAN:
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
        expression, acl = "default-node-label-expression", PRIORITY_ACL
        yield expression, spelling.list_text((queue[expression] or "").split())
        yield acl, spelling.line_text(config.peek(prefix + acl)) if prefix + acl in config.properties else "*"
        is_fixed = all(each["absolute-capacity"] is not None for each in (queue, *queue["labels"].values()))
        is_share_known = is_fixed and self._is_legacy and "capacity" not in self._ignored
        if (own := config.integer(prefix + APPLICATIONS)) >= 0:
            if is_fixed or config.hadoop.absolute_keeps_application_limit:
                yield APPLICATIONS, str(own)
        elif is_share_known and self._shared_with_newcomers.isdisjoint(ancestors(path)):
            yield APPLICATIONS, f"{ABOUT}{queue[APPLICATIONS]}"
        yield from self._preemption(path, queue)

    def _preemption(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        config, line = self._config, (path, *ancestors(path))
        is_off = not config.boolean("yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled")
        is_inner_off = False
        for each in reversed(line):
            is_inner_off = config.boolean(f"{PREFIX}{each}.{_INTRA_QUEUE_OFF}", is_inner_off)
        values = {
            PREEMPTION_OFF: queue[PREEMPTION_OFF],
            _INTRA_QUEUE_OFF: queue[PREEMPTION_OFF] or is_off or is_inner_off,
        }
        for name, value in values.items():
            if name in self._varied or self._is_set(path, name):
                yield name, spelling.flag_text(value)

    def _of_parent(self, path: str, queue: Mapping[str, Any]) -> _Pairs:
        if queue["type"] == PLAN:
            return
        yield CREATES_LEAVES, spelling.flag_text(self._config.boolean(f"{PREFIX}{path}.{CREATES_LEAVES}"))
        yield CREATES_QUEUES, spelling.flag_text(queue["type"] == PARENT and self.creators.is_flexible(path))
        yield from ((name, spelling.template_text(self.creators.template(path, name))) for name in TEMPLATE_TAGS)


def _resources(amounts: object) -> str:
    if not isinstance(amounts, dict):
        return spelling.NONE
    return spelling.resources_text(amounts.get(MEMORY, 0), amounts.get(VCORES, 0))


def unreported(config: Config, expected: Statuses, live: Statuses) -> list[str]:
    """The names of the configuration's settings that no comparison covers."""
    reported = {name for queue in live.values() for name in queue.settings}
    compared = {
        path: {name_in_file(name) for name in queue.settings if _is_among(name, reported)}
        for path, queue in expected.items()
    }
    anywhere = {"queues", "state"}.union(*compared.values())
    if "maximum-allocation-mb" in anywhere and config.hadoop.inherits_allocation:
        anywhere.add("maximum-allocation")
    derived = any(queue.settings.get(APPLICATIONS, "").startswith(ABOUT) for queue in expected.values())
    names = set()
    for key in config.own:
        path = next((path for path in ancestors(short(key)) if path in compared), "")
        name = short(key)[len(path) + 1 :] if path else short(key)
        name = next((template for template in TEMPLATE_TAGS if f".{template}." in key), name)
        if not path and name in (APPLICATIONS, QUEUE_APPLICATIONS):
            is_covered = derived and config.hadoop.since(SCHEDULER_SETTINGS[name].since)
        elif path and name.endswith("capacity"):
            is_covered = name in compared[path] or (path == ROOT and name.rpartition(".")[2] == "capacity")
        else:
            # A parent's setting shows in the leaves that inherit it.
            is_covered = name in anywhere or _LABEL.sub("", name) in anywhere
        is_read = key.startswith("yarn.") and (path or not name.startswith(f"{ROOT}."))
        if is_read and not is_covered:
            names.add(re.sub(r"^user-settings\..*", "user-settings", _LABEL.sub(f"{LABELS}.*.", name)))
    return sorted(names)


def name_in_file(name: str) -> str:
    """The name in the file of a setting that Hadoop reports."""
    start, dot, last = name.rpartition(".")
    return start + dot + _FORMS.get(last, last)


def _is_among(name: str, reported: Collection[str]) -> bool:
    return name in reported or ("partitions" in reported and _LABEL.sub("", name) in reported)
