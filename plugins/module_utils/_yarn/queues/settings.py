"""Reads and checks the settings that every queue has, other than its capacity, with their inheritance."""

from __future__ import annotations

import re

from ..hadoop import classes, java
from ..hadoop.names import LABELS, PREFIX, QUEUE_SETTINGS, USER_WEIGHT
from ..hadoop.resources import MEMORY, VCORES, parse_allocation
from ..reading.config import Config
from .model import ANY_LABEL, RUNNING, STOPPED, Queue
from .scheduler import Scheduler, check_node_sorter

SUBMIT, ADMINISTER = ACLS = ("acl_submit_applications", "acl_administer_queue")
LIFETIMES = ("maximum-application-lifetime", "default-application-lifetime")
PARALLEL = "max-parallel-apps"
PREEMPTION_OFF = "disable_preemption"
_WORD_USER = re.compile(r"\w+\.weight", re.ASCII)
_ANY_USER = re.compile(r"\S\.weight")


class SettingsReader:
    def __init__(self, config: Config, scheduler: Scheduler) -> None:
        self._config = config
        self._scheduler = scheduler
        self._known = {name for name, setting in QUEUE_SETTINGS.items() if config.hadoop.since(setting.since)}
        self._weight_keys: dict[str, list[tuple[str, str]]] = {}
        if config.hadoop.since(USER_WEIGHT.since):
            for key in config.properties:
                if ".user-settings." in key:
                    prefix, __, rest = key.partition(".user-settings.")
                    if is_user_weight(config, rest):
                        self._weight_keys.setdefault(prefix + ".", []).append((rest.replace(".weight", "", 1), key))

    def read(self, queue: Queue) -> None:
        config, known = self._config, self._known
        self._labels(queue)
        self._state(queue)
        self._allocation(queue)
        self._user_weights(queue)
        self._preemption(queue)
        for acl in ACLS:
            value = config.get(queue.prefix + acl)
            queue.settings[acl] = value if value is not None else " " if queue.parent else "*"
        if "priority" in known:
            queue.settings["priority"] = config.integer(queue.prefix + "priority", 0)
        if "maximum-application-lifetime" in known:
            self._lifetimes(queue)
        if "ordering-policy" in known:
            self._ordering(queue)
        if PARALLEL in known:
            self._parallel_applications(queue)
        if "multi-node-sorting.policy" in known:
            self._node_sorter(queue)

    def _labels(self, queue: Queue) -> None:
        config, parent, key = self._config, queue.parent, queue.prefix + LABELS
        text = config.get(key)
        if parent and text is None:
            queue.labels = parent.labels
        elif parent and text is not None:
            listed = frozenset(java.tokens(text, ","))
            queue.labels = ANY_LABEL if "*" in listed else listed
            if parent.labels != ANY_LABEL and (extra := queue.labels - parent.labels):
                cause = f"{queue.path} lists {', '.join(sorted(extra))}, which {parent.path} cannot use."
                config.report("label-not-in-parent", cause, key)
        expression = config.get(queue.prefix + "default-node-label-expression")
        if expression is not None:
            queue.label_expression = java.trim(expression)
        elif parent and (text is None or queue.labels >= parent.labels):
            queue.label_expression = parent.label_expression

    def _state(self, queue: Queue) -> None:
        config, key = self._config, queue.prefix + "state"
        text = config.get(key)
        if text is not None:
            if text.upper() in (RUNNING, STOPPED):
                queue.declared_state = text.upper()
            else:
                config.reject("bad-state", key, "which is not a state")
        inherited = queue.parent.state if queue.parent and config.hadoop.inherits_state else RUNNING
        queue.state = queue.declared_state or inherited
        if queue.state == RUNNING and inherited == STOPPED:
            config.report("running-under-stopped", f"{queue.path} is RUNNING, but its parent is STOPPED.", key)

    def _allocation(self, queue: Queue) -> None:
        config, cluster = self._config, self._scheduler.allocation
        inherited = queue.parent.allocation if queue.parent and config.hadoop.inherits_allocation else cluster
        key = queue.prefix + "maximum-allocation"
        text = config.get(key) if "maximum-allocation" in self._known else None
        own: dict[str, tuple[int, str]] = {}
        if text:
            try:
                own = {name: (amount, key) for name, amount in parse_allocation(text, cluster).items()}
            except ValueError:
                fix = f"Write memory-mb=4096,vcores=2, without brackets. The resources are {', '.join(cluster)}."
                config.reject("bad-resources", key, "which Hadoop cannot read", fix)
        else:
            for name, own_key in ((MEMORY, key + "-mb"), (VCORES, key + "-vcores")):
                if (amount := config.integer(own_key)) != -1:
                    own[name] = amount, own_key
        queue.allocation = {**inherited, **{name: amount for name, (amount, __) in own.items()}} if own else inherited
        for name, (amount, own_key) in own.items():
            if amount > cluster[name]:
                config.reject("allocation-over-cluster", own_key, f"above the cluster's {cluster[name]} {name}")

    def _user_weights(self, queue: Queue) -> None:
        queue.user_weights = queue.parent.user_weights if queue.parent else {}
        if keys := self._weight_keys.get(queue.prefix):
            own = {user: (self._config.number(key, 0.0), key) for user, key in keys}
            queue.user_weights = {**queue.user_weights, **own}

    def _preemption(self, queue: Queue) -> None:
        name = PREEMPTION_OFF
        inherited = queue.parent.settings[name] if queue.parent else False
        queue.settings[name] = not self._scheduler.preempts or self._config.boolean(queue.prefix + name, inherited)

    def _lifetimes(self, queue: Queue) -> None:
        config, parent = self._config, queue.parent
        maximum_name, default_name = LIFETIMES
        maximum, default = config.long(queue.prefix + maximum_name), config.long(queue.prefix + default_name)
        queue.has_default_lifetime = default >= 0 or bool(parent and parent.has_default_lifetime)
        if parent and maximum < 0:
            maximum = parent.settings[maximum_name]
        if parent and default < 0:
            default = min(parent.settings[default_name], maximum) if queue.has_default_lifetime else maximum
        if parent or config.hadoop.checks_root_lifetime:
            if 0 < maximum < default:
                cause = f"{queue.path} has a default lifetime of {default} s, but a maximum of {maximum} s."
                config.report("lifetime-over-maximum", cause, queue.prefix + default_name)
            default = default if default > 0 else maximum
        queue.settings[maximum_name], queue.settings[default_name] = maximum, default

    def _ordering(self, queue: Queue) -> None:
        name = "ordering-policy"
        text = self._config.get(queue.prefix + name)
        if text is None:
            inherited = queue.parent.settings[name] if queue.parent else "utilization"
            queue.settings[name] = "fifo" if queue.is_leaf else inherited
            return
        # Hadoop trims the short names, but not a leaf's class name.
        policy = queue.settings[name] = text if queue.is_leaf and "." in text else java.trim(text)
        choices = classes.LEAF_ORDERINGS if queue.is_leaf else classes.PARENT_ORDERINGS
        self._config.check_class(queue.prefix + name, policy, choices)

    def _parallel_applications(self, queue: Queue) -> None:
        config, name = self._config, PARALLEL
        if queue.prefix + name in config.properties:
            expected = "a whole number with no spaces around it"
            queue.settings[name] = config.parse(queue.prefix + name, java.parse_integer, 0, expected)
        else:
            queue.settings[name] = config.integer(PREFIX + name, 2**31 - 1)

    def _node_sorter(self, queue: Queue) -> None:
        for key in (queue.prefix + "multi-node-sorting.policy", PREFIX + "multi-node-sorting.policy"):
            if key in self._config.properties:
                if name := self._config.get(key):
                    check_node_sorter(self._config, key, java.trim(name))
                return


def is_user_weight(config: Config, name: str) -> bool:
    """Whether Hadoop reads what follows `user-settings.` as a user's weight."""
    return bool(_ANY_USER.search(name) if config.hadoop.any_user_name_has_weight else _WORD_USER.match(name))
