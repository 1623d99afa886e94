"""Checks the queues whose children come and go: reservable queues and parents that create their own."""

from __future__ import annotations

from ..hadoop import classes
from ..hadoop.java import float32
from ..hadoop.names import FLEXIBLE, LEAF_TEMPLATE, PREFIX
from ..reading.config import Config
from .capacity import read_absolute, read_fractions
from .leaves import read_user_limits
from .model import ANY_LABEL, Queue, Tree, percent
from .scheduler import RESERVATIONS, Scheduler

_DEFAULT_DEPTH = 2


def read_plan(config: Config, queue: Queue) -> None:
    read_user_limits(config, queue)
    capacity = queue.capacities[""]
    share, ceiling = capacity.share or 0.0, capacity.maximum_share or 0.0
    # Versions that no longer check every queue's maximum still check it for the plan's default reservation.
    if not config.hadoop.checks_absolute_maximum and ceiling < float32(share - float32(0.001)):
        cause = f"{queue.path} is guaranteed {percent(share)}% of the cluster, but may use only {percent(ceiling)}%."
        config.report("capacity-over-maximum", cause, capacity.maximum_key, capacity.key)


def read_reservation_settings(config: Config, tree: Tree, queue: Queue) -> None:
    """Hadoop reads these only if the reservation system is on, and finds the queue by its name."""
    if not config.boolean(RESERVATIONS) or not (config.hadoop.full_paths or tree.find_short(queue.name) is queue):
        return
    settings, prefix = queue.settings, queue.prefix
    for name, choices in (
        ("reservation-policy", classes.RESERVATION_POLICIES),
        ("reservation-agent", classes.RESERVATION_AGENTS),
        ("reservation-planner", classes.RESERVATION_PLANNERS),
    ):
        settings[name] = config.class_name(prefix + name, choices)
    if settings["reservation-policy"] == classes.CAPACITY_OVER_TIME:
        settings["reservation-window"] = config.long(prefix + "reservation-window", 86_400_000)
        for name in ("average-capacity", "instantaneous-max-capacity"):
            settings[name] = config.number(prefix + name, 100.0)
    if settings["reservation-planner"] in classes.RESERVATION_PLANNERS:
        settings["reservation-enforcement-window"] = config.long(prefix + "reservation-enforcement-window", 3_600_000)
    for name, default in (("reservation-move-on-expiry", True), ("show-reservations-as-queues", False)):
        settings[name] = config.boolean(prefix + name, default)


def creation_depth(config: Config, path: str) -> int:
    """How many levels of queues may be created below a declared one."""
    name = f"{FLEXIBLE}maximum-queue-depth"
    return config.integer(f"{PREFIX}{path}.{name}", config.integer(PREFIX + name, _DEFAULT_DEPTH))


def template_paths(config: Config, path: str) -> list[str]:
    """The paths whose flexible templates apply to a parent, the nearest first. A * may stand for the last names."""
    parts = path.split(".")
    wildcards = range(min(len(parts), creation_depth(config, path) + 1))
    return [".".join(parts[: len(parts) - count] + ["*"] * count) for count in wildcards]


def check_template(config: Config, scheduler: Scheduler, queue: Queue) -> None:
    config.class_name(queue.prefix + "auto-create-child-queue.management-policy", classes.QUEUE_MANAGERS)
    template = Queue(LEAF_TEMPLATE, queue)
    usable = queue.capacities if queue.labels == ANY_LABEL else queue.labels
    for label in ["", *scheduler.labels.get(template.path, ())]:
        capacity = read_fractions(config, template, label)
        if label and label not in usable:
            cause = f"The template of {queue.path} has label {label}, which that queue cannot use."
            config.report("label-not-in-parent", cause, capacity.key, capacity.maximum_key, queue.declaration)
        if not config.hadoop.checks_template_mode:
            continue
        resources = read_absolute(config, scheduler, capacity.key)
        if _is_absolute(scheduler, queue):
            read_absolute(config, scheduler, capacity.maximum_key)
            if capacity.fraction > 0:
                config.reject("suspect-value", capacity.key, f"but {queue.path} has absolute resources, so it means 0")
        elif resources:
            config.reject("capacity-modes-mixed", capacity.key, f"but {queue.path} has no absolute resources")


def _is_absolute(scheduler: Scheduler, queue: Queue) -> bool:
    capacity = queue.capacities[""]
    return capacity.is_absolute if scheduler.legacy_mode else {unit for __, unit in capacity.vector.values()} == {""}
