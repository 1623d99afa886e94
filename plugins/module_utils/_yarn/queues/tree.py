"""Builds the tree of queues in the order that Hadoop does, checking each queue on the way."""

from __future__ import annotations

from functools import cached_property

from ..codes import MAX_DEPTH, RefusedError
from ..hadoop import java
from ..hadoop.names import (
    CREATES_LEAVES,
    CREATES_QUEUES,
    LABELS,
    LEAF_TEMPLATE,
    PREFIX,
    QUEUE_SETTINGS,
    ZERO_SUM,
    short,
)
from ..reading.config import Config
from . import dynamic
from .capacity import read_capacities
from .leaves import LeafReader, settle_application_limit, settle_reservation_limits
from .model import LEAF, MANAGED, PARENT, PLAN, RESERVATION, Capacity, Queue, Tree
from .scheduler import Scheduler
from .settings import SettingsReader
from .shares import settle_shares
from .siblings import check_children


def build_tree(config: Config, scheduler: Scheduler) -> Tree:
    tree = _Builder(config, scheduler).build()
    settle_shares(scheduler, tree)
    for queue in tree.by_path.values():
        if queue.is_leaf:
            settle_application_limit(config, queue)
        if queue.kind == RESERVATION:
            settle_reservation_limits(config, queue)
        elif queue.kind == PLAN:
            dynamic.read_reservation_settings(config, tree, queue)
    _check_label_keys(config, tree)
    return tree


def queue_names(listed: str) -> list[str]:
    """A name of blanks alone stays, as an empty one."""
    return [java.trim(name) for name in listed.split(",") if name]


class _Builder:
    def __init__(self, config: Config, scheduler: Scheduler) -> None:
        self._config = config
        self._scheduler = scheduler
        self._tree = Tree()
        self._settings = SettingsReader(config, scheduler)
        self._has_managed = config.hadoop.since(QUEUE_SETTINGS[CREATES_LEAVES].since)
        self._has_creators = config.hadoop.since(QUEUE_SETTINGS[CREATES_QUEUES].since)
        self._repeated: set[str] = set()

    @cached_property
    def _leaves(self) -> LeafReader:
        return LeafReader(self._config)

    def build(self) -> Tree:
        self._add(self._tree.root, 0)
        return self._tree

    def _add(self, queue: Queue, depth: int) -> None:
        config, scheduler = self._config, self._scheduler
        if depth > MAX_DEPTH:
            place = config.properties[queue.declaration].place
            raise RefusedError("tree-too-deep", f"Queues are nested more than {MAX_DEPTH} deep.", place)
        self._tree.by_path[queue.path] = queue
        names = queue_names(config.get(queue.prefix + "queues") or "")
        self._classify(queue, bool(names))
        read_capacities(config, scheduler, queue)
        self._settings.read(queue)
        if queue.kind == LEAF:
            self._leaves.read(queue)
        elif self._has_creators:
            # Read here for its finding: Hadoop fails on a depth that is no number.
            dynamic.creation_depth(config, queue.path)
        if queue.kind == MANAGED:
            dynamic.check_template(config, scheduler, queue)
        elif queue.kind == PLAN:
            dynamic.read_plan(config, queue)
            if config.hadoop.default_reservation_queue:
                self._add_default_reservation(queue)
        for name in names:
            self._add_child(queue, name, depth + 1)
        if queue.children and (queue.kind != PLAN or config.hadoop.checks_plan_children):
            reported = len(config.findings)
            check_children(config, scheduler, queue, queue.children)
            queue.children_fit = len(config.findings) == reported
        self._register(queue)

    def _classify(self, queue: Queue, has_children: bool) -> None:
        config = self._config
        is_managed = self._has_managed and config.boolean(queue.prefix + CREATES_LEAVES)
        queue.creates_children = self._has_creators and config.boolean(queue.prefix + CREATES_QUEUES)
        queue.allows_zero_sum = config.hadoop.weights_and_vectors and config.boolean(queue.prefix + ZERO_SUM)
        is_reservable = config.boolean(queue.prefix + "reservable")
        if has_children or (config.hadoop.creators_outrank_reservable and (is_managed or queue.creates_children)):
            queue.kind = MANAGED if is_managed else PARENT
            if is_reservable:
                cause = f"{queue.path} is reservable, but it is a parent."
                config.report("reservable-parent", cause, queue.prefix + "reservable")
        elif queue.parent is None:
            queue.kind = PARENT
            config.report("no-queues", f"{PREFIX}root.queues lists no queue.", queue.declaration)
        elif is_reservable:
            queue.kind = PLAN
        elif is_managed:
            queue.kind = MANAGED

    def _add_child(self, parent: Queue, name: str, depth: int) -> None:
        child = Queue(name, parent)
        if not name:
            self._config.report("queue-name-empty", f"{parent.path}.queues has a blank entry.", child.declaration)
            return
        earlier = self._tree.by_path.get(child.path)
        if earlier is None:
            self._add(child, depth)
        # Hadoop builds a repeated queue again. Doing so would take exponential time, and only the names can clash.
        elif child.path not in self._repeated:
            self._repeated.add(child.path)
            self._config.report("queue-name", f"{child.path} is listed twice.", child.declaration)
            self._register_again(earlier, set())
        parent.children.append(earlier or child)

    def _add_default_reservation(self, plan: Queue) -> None:
        queue = Queue(f"{plan.name}-default", plan)
        queue.kind = RESERVATION
        queue.capacities[""] = Capacity(queue.prefix, fraction=1.0)
        self._settings.read(queue)
        self._leaves.read(queue)
        plan.children.append(queue)
        self._tree.by_path[queue.path] = queue
        self._tree.by_name.setdefault(queue.name, []).append(queue)

    def _register(self, queue: Queue) -> None:
        self._check_leaf_name(queue)
        self._tree.by_name.setdefault(queue.name, []).append(queue)

    def _register_again(self, queue: Queue, seen: set[str]) -> None:
        if self._config.hadoop.full_paths or queue.path in seen:
            return
        seen.add(queue.path)
        for child in queue.children:
            self._register_again(child, seen)
        self._register(queue)

    def _check_leaf_name(self, queue: Queue) -> None:
        other = self._tree.find_short(queue.name)
        if other and other.is_leaf and queue.kind == LEAF:
            cause = f"The leaf queues {other.path} and {queue.path} have the same name"
            if self._config.hadoop.full_paths:
                self._config.report("queue-name", f"{cause}, so both need their full path.", queue.declaration)
            else:
                self._config.report("leaf-name-repeated", f"{cause}.", queue.declaration)


def _check_label_keys(config: Config, tree: Tree) -> None:
    for key in config.properties:
        if f".{LABELS}." in key and key.startswith(PREFIX):
            path, __, rest = key.partition(f".{LABELS}.")
            if "." in rest and path.startswith(PREFIX):
                continue
            owner = tree.by_path.get(short(path).removesuffix(f".{LEAF_TEMPLATE}"))
            is_read = owner is not None and (owner.path == short(path) or owner.kind == MANAGED)
            if is_read or config.hadoop.root_has_every_label:
                config.refused_keys.add(key)
                config.report("label-key-incomplete", f"{short(key)} is not a complete property name.", key)
