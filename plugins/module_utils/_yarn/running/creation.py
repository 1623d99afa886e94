"""Builds a queue that Hadoop creates on demand, from its parent's templates, with the readers of a declared one."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from ..._findings import Finding, Place
from ..hadoop.java import float32
from ..hadoop.names import CREATES_QUEUES, FLEXIBLE, LEAF_TEMPLATE, PREFIX, short
from ..hadoop.resources import MEMORY, VCORES
from ..queues.capacity import AM_PERCENT, read_capacities
from ..queues.dynamic import creation_depth, template_paths
from ..queues.leaves import APPLICATIONS, QUEUE_APPLICATIONS, USER_FACTOR, LeafReader, settle_application_limit
from ..queues.model import MANAGED, PARENT, Capacity, Queue
from ..queues.scheduler import Scheduler, labels_by_queue
from ..queues.settings import ACLS, SettingsReader
from ..reading.config import Config
from ..reading.xmlfile import Property
from .obstacles import Obstacle

_LEAF_DEFAULTS = ((USER_FACTOR, "-1"), (AM_PERCENT, "1"))
_DEFAULT_MAX_QUEUES = 1000


class Created(NamedTuple):
    queue: Queue
    # The properties that it reads, as its own, and what is wrong with them.
    config: Config
    # By each of those that a template gave it, the template's property.
    origins: dict[str, str]

    @property
    def findings(self) -> list[Finding]:
        return self.config.findings


class _Children(NamedTuple):
    """What a parent's declared children have of one partition."""

    # The share of those without a weight, or None where that depends on the partition's size.
    fixed: float | None
    weight: float


class Creator:
    def __init__(self, config: Config, scheduler: Scheduler) -> None:
        self._config = config
        self._scheduler = scheduler
        # Thousands of mappings may each create a queue below one parent with thousands of children.
        self._obstacles: dict[Queue, Obstacle | None] = {}
        self._children: dict[tuple[Queue, str], _Children] = {}

    def depth(self, queue: Queue) -> int:
        return creation_depth(self._config, queue.path)

    def limit_key(self, parent: Queue) -> str:
        return parent.prefix + ("auto-create-child-queue." if parent.kind == MANAGED else FLEXIBLE) + "max-queues"

    def obstacle(self, parent: Queue) -> Obstacle | None:
        """Why a parent that is meant to create queues creates none."""
        if parent not in self._obstacles:
            self._obstacles[parent] = self._obstacle(parent)
        return self._obstacles[parent]

    def _obstacle(self, parent: Queue) -> Obstacle | None:
        limit = self._config.guess_integer(self.limit_key(parent), _DEFAULT_MAX_QUEUES)
        if len(parent.children) >= limit:
            return Obstacle(
                f"{parent.path} may have only {limit} children", "Raise max-queues.", (self.limit_key(parent),)
            )
        capacities = [capacity for child in parent.children for capacity in child.capacities.values()]
        has_weights = not capacities or any(capacity.weight >= 0 for capacity in capacities)
        if parent.kind == MANAGED or has_weights or not self._scheduler.legacy_mode:
            return None
        fix = "Give the children weights such as 1w, or turn auto-queue-creation-v2 off."
        return Obstacle(f"the children of {parent.path} have no weights", fix, (parent.prefix + CREATES_QUEUES,))

    def create(self, parent: Queue, name: str, is_leaf: bool = True) -> Created:
        hadoop, queue = self._config.hadoop, Queue(name, parent)
        queue.is_created = True
        if not is_leaf:
            queue.kind, queue.creates_children = PARENT, True
        origins = {queue.prefix + name: key for name, key in self._templates(parent, is_leaf).items()}
        if hadoop.template_sees_scheduler:
            own = {key: key for key in self._config.starting_with(queue.prefix)}
            origins = {**own, **origins} if parent.kind == MANAGED else {**origins, **own}
        properties = {key: self._expanded(origin) for key, origin in origins.items()}
        if parent.kind != MANAGED and is_leaf:
            place = Place(self._config.file)
            properties = {
                **{queue.prefix + name: Property(value, place) for name, value in _LEAF_DEFAULTS},
                **properties,
            }
        config = Config(properties, self._surroundings, hadoop, self._config.file)
        scheduler = self._scheduler._replace(labels=labels_by_queue(config))
        if not hadoop.template_knows_cluster_maximum:
            scheduler = scheduler._replace(allocation={MEMORY: 8192, VCORES: hadoop.default_maximum_vcores})
        read_capacities(config, scheduler, queue)
        for label, capacity in queue.capacities.items():
            self._settle_share(parent, label, capacity)
        SettingsReader(config, scheduler).read(queue)
        if not hadoop.template_gives_access:
            queue.settings.update(dict.fromkeys(ACLS, " "))
        # A finding about an inherited weight quotes the property that gave it.
        queue.user_weights = {
            user: (weight, origins.get(key, key)) for user, (weight, key) in queue.user_weights.items()
        }
        config.properties.update({key: self._expanded(key) for __, key in queue.user_weights.values()})
        if is_leaf:
            LeafReader(config).read(queue)
            settle_application_limit(config, queue)
        return Created(queue, config, origins)

    def _templates(self, parent: Queue, is_leaf: bool) -> dict[str, str]:
        """By setting, its property. One for the kind of queue beats a general one, and a name beats a wildcard."""
        if parent.kind == MANAGED:
            prefixes = [f"{parent.prefix}{LEAF_TEMPLATE}."]
        else:
            paths = template_paths(self._config, parent.path)
            kinds = ("leaf-template" if is_leaf else "parent-template", "template")
            prefixes = [f"{PREFIX}{path}.{FLEXIBLE}{kind}." for kind in kinds for path in paths]
        keys = ((prefix, key) for prefix in reversed(prefixes) for key in self._config.starting_with(prefix))
        return {key.removeprefix(prefix): key for prefix, key in keys}

    def _expanded(self, key: str) -> Property:
        return self._config.properties[key]._replace(value=self._config.peek(key))

    @cached_property
    def _surroundings(self) -> dict[str, Property]:
        """The scheduler's own settings that a created queue sees. It needs none of the users' limits."""
        keys = self._config.starting_with(PREFIX)
        if not self._config.hadoop.template_sees_scheduler:
            keys = [key for key in keys if short(key) in (APPLICATIONS, QUEUE_APPLICATIONS)]
        return {key: self._expanded(key) for key in keys if not key.startswith((f"{PREFIX}root.", f"{PREFIX}user."))}

    def _children_of(self, parent: Queue, label: str) -> _Children:
        if (parent, label) not in self._children:
            capacities = [child.capacities[label] for child in parent.children if label in child.capacities]
            shares = [capacity.share for capacity in capacities if capacity.weight < 0]
            fixed = None if None in shares else sum(filter(None, shares))
            self._children[parent, label] = _Children(fixed, sum(max(0, capacity.weight) for capacity in capacities))
        return self._children[parent, label]

    def _settle_share(self, parent: Queue, label: str, capacity: Capacity) -> None:
        """What it has as the first of its kind. A flexible parent gives a weight of 1 unless a template says more."""
        above = parent.capacities.get(label, Capacity(""))
        pool, fraction = above.share, capacity.fraction
        if parent.kind != MANAGED and (self._scheduler.legacy_mode or not fraction):
            siblings = self._children_of(parent, label)
            pool = None if pool is None or siblings.fixed is None else max(0.0, pool - siblings.fixed)
            capacity.weight = weight = capacity.weight if capacity.weight >= 0 else 1.0
            fraction = weight and weight / (weight + siblings.weight)
        if capacity.is_absolute:
            capacity.share = None if self._config.hadoop.checks_template_mode else 0.0
        else:
            capacity.share = None if pool is None else float32(fraction * pool) if fraction else 0.0
        if above.maximum_share is None:
            capacity.maximum_share = None if capacity.maximum > 0 else 0.0
