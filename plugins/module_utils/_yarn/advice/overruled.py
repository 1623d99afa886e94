"""Warns about a queue's setting that Hadoop reads, but that another setting robs of its effect."""

from __future__ import annotations

from collections.abc import Iterator

from ..hadoop.names import PREFIX, short
from ..queues.leaves import APPLICATIONS, DEFAULT_APPLICATIONS
from ..queues.model import Queue
from ..queues.settings import PARALLEL
from ..reading.config import Config
from ..running.obstacles import Obstacle, lineage

_ORDERING = "ordering-policy"
_DEFAULT_PRIORITY = "default-application-priority"
_HIGHEST_PRIORITY = "yarn.cluster.max-application-priority"


def overruled(config: Config, queue: Queue) -> Iterator[Obstacle]:
    """Each cause is a sentence."""
    yield from _limits(config, queue)
    if _ORDERING in queue.settings:
        yield from _priorities(config, queue)


def _limits(config: Config, queue: Queue) -> Iterator[Obstacle]:
    """An application counts against every limit above its queue."""
    if PARALLEL not in queue.settings:
        return
    key, own = queue.prefix + PARALLEL, queue.settings[PARALLEL]
    lowest = min(lineage(queue), key=lambda each: each.settings[PARALLEL])
    if key in config.properties and 0 < (limit := lowest.settings[PARALLEL]) < own:
        is_default = lowest.prefix + PARALLEL not in config.properties
        source = f", because the scheduler's {PARALLEL} holds for parents too" if is_default else ""
        cause = f"{short(key)} is {own}, but all of {lowest.path} runs only {limit} applications at once{source}."
        yield Obstacle(cause, f"Set a higher {PARALLEL} on {lowest.path}, or lower this one.", (key,))
    key, total = queue.prefix + APPLICATIONS, config.guess_integer(PREFIX + APPLICATIONS, DEFAULT_APPLICATIONS)
    if queue.is_leaf and 0 < total < (own := config.guess_integer(key, 0)):
        cause = f"{short(key)} is {own}, but the whole scheduler accepts only {total} applications."
        yield Obstacle(cause, f"Raise the scheduler's {APPLICATIONS}, or lower this one.", (key,))


def _priorities(config: Config, queue: Queue) -> Iterator[Obstacle]:
    parent, key = queue.parent, queue.prefix + "priority"
    if parent and queue.settings["priority"] and parent.settings[_ORDERING] == "utilization":
        cause = f"{short(key)} has no effect, because {parent.path} orders its children by their use alone."
        yield Obstacle(cause, f"Set the {_ORDERING} of {parent.path} to priority-utilization.", (key,))
    if not queue.is_leaf:
        return
    policy, key = queue.settings[_ORDERING], queue.prefix + _DEFAULT_PRIORITY
    priority = queue.settings.get(_DEFAULT_PRIORITY, 0)
    if priority and (policy == "fair" or policy.endswith(".FairOrderingPolicy")):
        cause = f"{short(key)} does not order running applications, because the {_ORDERING} fair ignores priorities."
        yield Obstacle(cause, f"Remove it, or set the {_ORDERING} to fifo.", (key,))
    elif config.site is not None and priority > (highest := config.guess_integer(_HIGHEST_PRIORITY, 0)):
        cause = f"{short(key)} is {priority}, but Hadoop lowers every priority to at most {highest}."
        yield Obstacle(cause, f"Raise {_HIGHEST_PRIORITY} in yarn-site.xml.", (key,))
    key = f"{queue.prefix}{_ORDERING}.fair.enable-size-based-weight"
    if policy.startswith("fifo") and config.boolean(key):
        cause = f"{short(key)} has no effect, because the {_ORDERING} of {queue.path} is {policy}."
        yield Obstacle(cause, f"Remove it, or set the {_ORDERING} to fair.", (key,))
