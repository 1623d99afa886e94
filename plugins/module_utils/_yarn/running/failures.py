"""Settings that load without an error, and then keep a ResourceManager from starting, running or scheduling."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._findings import ERROR, Finding, Place
from ..codes import finding
from ..hadoop import classes, java
from ..hadoop.names import CREATES_QUEUES, PREFIX, short
from ..mappings.rule import PRIMARY, SECONDARY
from ..queues.model import MANAGED, Queue, percent
from ..queues.scheduler import ASYNC, RESERVATIONS, monitors_in_use, reads
from ..queues.settings import PARALLEL
from ..reading.config import Config
from .creation import Created
from .sizes import Sizes
from .submission import Loaded

# The name under which a queue that does not exist yet is checked.
NEW = "NEW"
_PLAN_STEP = "yarn.resourcemanager.reservation-system.planfollower.time-step"
_ASYNC_INTERVAL = ASYNC + "scheduling-interval-ms"
_SLOW_INTERVAL_MS = 10_000
_USER_PARALLEL = re.compile(rf"{re.escape(PREFIX)}user\..+\.{PARALLEL}")
# Hadoop survives these in a template, and rejects the application.
_SURVIVED = ("label-not-in-parent", "label-expression", "user-weight")


def check_timers(config: Config) -> None:
    intervals = [classes.MONITOR_INTERVALS.get(name) for name in monitors_in_use(config)]
    for key in filter(None, intervals):
        if config.long(key, 1) <= 0:
            config.reject("bad-interval", key, "so the ResourceManager does not start")
    if config.boolean(RESERVATIONS) and config.long(_PLAN_STEP, 1) == 0:
        config.reject("bad-interval", _PLAN_STEP, "so the ResourceManager does not start")
    if config.boolean(ASYNC + "enable", config.hadoop.async_by_default):
        for name in ("scheduling-interval-ms", "maximum-pending-backlogs"):
            if reads(config, short(ASYNC + name)) and config.long(ASYNC + name, 0) < 0:
                config.reject("scheduling-stops", ASYNC + name, "so nothing is scheduled", "Set 0 or more.")
        if config.guess_integer(_ASYNC_INTERVAL, 0) > _SLOW_INTERVAL_MS:
            reason = "so the scheduler sleeps for that many milliseconds between its rounds"
            config.reject("suspect-value", _ASYNC_INTERVAL, reason, "Lower it. The default is 5.")
    if reads(config, f"user.{PARALLEL}"):
        for key in config.starting_with(f"{PREFIX}user."):
            if key.endswith(f".{PARALLEL}"):
                _check_late_number(config, key, is_trimmed=not _USER_PARALLEL.fullmatch(key))


def _check_late_number(config: Config, key: str, is_trimmed: bool = True) -> None:
    try:
        (java.parse_setting_integer if is_trimmed else java.parse_integer)(config.peek(key))
    except ValueError:
        reason = "which is not a whole number, so the ResourceManager exits at the first application that needs it"
        config.reject("submission-fatal", key, reason, "Write a plain number, with no spaces around it.")


def future_queues(loaded: Loaded) -> Iterator[Created]:
    """One of each kind of queue that the templates can make."""
    for parent in loaded.tree.by_path.values():
        if parent.kind == MANAGED:
            yield loaded.creator.create(parent, NEW)
        elif parent.creates_children and not loaded.creator.obstacle(parent):
            # Deeper levels would only repeat these, unless a wildcard names them.
            for level in range(min(loaded.creator.depth(parent), 4)):
                if level:
                    created = loaded.creator.create(parent, NEW, is_leaf=False)
                    yield created
                    parent = created.queue
                yield loaded.creator.create(parent, NEW)


def declared_parent(queue: Queue) -> Queue:
    return declared_parent(queue.parent) if queue.is_created and queue.parent else queue


def check_created_share(created: Created, sizes: Sizes) -> None:
    """Below absolute resources, whether a template's percentages fit together depends on the cluster's size."""
    config, queue, parent = created.config, created.queue, created.queue.parent
    if not (config.hadoop.checks_absolute_maximum and parent and parent.capacities[""].is_absolute):
        return
    capacity, (share, ceiling) = queue.capacities[""], sizes.derived_shares(parent)
    share, ceiling = java.float32(capacity.fraction * share), java.float32(capacity.maximum * ceiling)
    if share > ceiling:
        cause = (
            f"Hadoop {config.hadoop.version} works out that {queue.path} is guaranteed {percent(share)}% of this "
            f"cluster, but may use only {percent(ceiling)}%."
        )
        config.report("capacity-over-maximum", cause, capacity.maximum_key, capacity.key)


def check_template(loaded: Loaded, created: Created) -> None:
    config, parent = loaded.config, declared_parent(created.queue)
    is_reached = config.hadoop.creates_named_queue or not loaded.mapped_parents.isdisjoint(
        (parent.name, parent.path, PRIMARY, SECONDARY)
    )
    may_exit = is_reached and not config.hadoop.creates_queue_early
    if may_exit and loaded.creator.limit_key(parent) in config.properties:
        _check_late_number(config, loaded.creator.limit_key(parent))
    if may_exit and parent.kind == MANAGED and parent.creates_children and loaded.creator.depth(parent) > 1:
        cause = (
            f"{parent.path} has both auto-create-child-queue and auto-queue-creation-v2, "
            "so the ResourceManager exits if a user submits to a queue two levels below it."
        )
        config.report("submission-fatal", cause, parent.prefix + CREATES_QUEUES, fix="Turn one of the two off.")
    for found in (found for found in created.findings if found.severity == ERROR):
        origin = _origin(found, created)
        if origin not in config.refused_keys:
            config.refused_keys.update([origin] if origin else [])
            config.findings.append(_template_finding(config, found, created, is_reached))


def _origin(found: Finding, created: Created) -> str | None:
    """The template's property that a finding is about. One line may hold several, and then the message must name it."""
    place = Place(found.file, found.line)
    keys = [key for key in created.origins if created.config.properties[key].place == place]
    return next((created.origins[key] for key in keys if len(keys) == 1 or f"{short(key)} " in found.message), None)


def in_template_words(text: str, created: Created) -> str:
    for key, origin in created.origins.items():
        text = text.replace(f"{short(key)} ", f"{short(origin)} ")
    parent = declared_parent(created.queue).path
    # The created queue, and any created parent above it.
    text = re.sub(rf"{re.escape(parent)}(\.{NEW})+\b", lambda __: f"a queue that {parent} creates", text)
    return f"A{text[1:]}" if text.startswith("a queue that ") else text


def _template_finding(config: Config, found: Finding, created: Created, is_reached: bool) -> Finding:
    parent, detail = declared_parent(created.queue).path, in_template_words(found.message, created)
    code, cause = "submission-fatal", f"The ResourceManager exits when {parent} creates a queue."
    if found.code == "allocation-over-cluster":
        if config.hadoop.template_knows_cluster_maximum:
            code = "template-over-cluster"
        else:
            stated = detail.partition(", above")[0]
            detail = f"{stated}, and before Hadoop 3.3 a template may not exceed Hadoop's default maximum. Lower it."
    if found.code in _SURVIVED or config.hadoop.creates_queue_early:
        code, cause = "queue-rejects-all", f"{parent} rejects every application for which it would create a queue."
    elif not is_reached:
        code, cause = "suspect-value", f"The ResourceManager would exit if a mapping made {parent} create a queue."
    return finding(code, cause, Place(found.file, found.line), detail)
