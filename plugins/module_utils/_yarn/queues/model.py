"""The queues that a configuration describes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ..hadoop.names import PREFIX
from ..hadoop.resources import Resources, Vector

LEAF = "leaf"
PARENT = "parent"
MANAGED = "managed-parent"
PLAN = "reservable"
RESERVATION = "reservation"

RUNNING = "RUNNING"
STOPPED = "STOPPED"

ANY_LABEL = frozenset("*")


@dataclass
class Capacity:
    """What a queue has of one partition. Fractions are 32-bit floats from 0 to 1, rounded as Hadoop rounds them."""

    prefix: str
    fraction: float = 0.0
    maximum: float = 1.0
    weight: float = -1.0
    is_absolute: bool = False
    resources: Resources = field(default_factory=dict)
    maximum_resources: Resources = field(default_factory=dict)
    vector: Vector = field(default_factory=dict)
    maximum_vector: Vector = field(default_factory=dict)
    # Of the whole partition; None where that depends on the partition's size.
    share: float | None = 0.0
    maximum_share: float | None = 0.0

    @property
    def key(self) -> str:
        return self.prefix + "capacity"

    @property
    def maximum_key(self) -> str:
        return self.prefix + "maximum-capacity"


class Queue:
    def __init__(self, name: str, parent: Queue | None) -> None:
        self.name = name
        self.parent = parent
        self.path: str = f"{parent.path}.{name}" if parent else name
        self.prefix = f"{PREFIX}{self.path}."
        self.kind = LEAF
        self.creates_children = False
        self.is_created = False
        self.children: list[Queue] = []
        self.children_fit = True
        # Whether allow-zero-capacity-sum is on, and whether the children's capacities would be refused without it.
        self.allows_zero_sum = False
        self.needs_zero_sum = False
        # By label; "" is the default partition.
        self.capacities: dict[str, Capacity] = {}
        self.labels = ANY_LABEL
        self.label_expression: str | None = None
        self.state = RUNNING
        self.declared_state: str | None = None
        self.allocation: Resources = {}
        self.user_weights: dict[str, tuple[float, str]] = {}
        self.has_default_lifetime = False
        # The other effective settings, under Hadoop's names.
        self.settings: dict[str, Any] = {}

    @property
    def is_leaf(self) -> bool:
        return self.kind in (LEAF, RESERVATION)

    @property
    def declaration(self) -> str:
        """The property that lists this queue."""
        return (self.parent or self).prefix + "queues"


class Tree:
    def __init__(self) -> None:
        self.root = Queue("root", None)
        # Parents come before their children.
        self.by_path: dict[str, Queue] = {}
        # Children come before their parents, as Hadoop registers them.
        self.by_name: dict[str, list[Queue]] = {}

    def find(self, name: str) -> Queue | None:
        """By full path or by a short name that only one queue has, as from Hadoop 3.3."""
        namesakes = self.by_name.get(name, ())
        return self.by_path.get(name) or (namesakes[0] if len(namesakes) == 1 else None)

    def find_short(self, name: str) -> Queue | None:
        """By short name alone, as before Hadoop 3.3: the last queue to be registered hides the others."""
        return self.by_name[name][-1] if name in self.by_name else None


def for_label(label: str) -> str:
    return f" for label {label}" if label else ""


def percent(fraction: float) -> str:
    return f"{fraction * 100:.6g}"
