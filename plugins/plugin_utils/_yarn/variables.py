"""The group and the variables through which a site describes its YARN clusters."""

from __future__ import annotations

from typing import Any

from ...module_utils._yarn.hadoop.names import LABELS
from .._inventory import declared
from .._layers.rules import KeyPath, Rules

PREFIXES = ("yarn_", "doctor_")
GROUP = "yarn_resourcemanager"

SCHEDULER, QUEUES = LAYERED = ("yarn_scheduler_config", "yarn_queues")
# Layered too, but no part of the file.
SIZE = "yarn_cluster_size"
OWN_NAMES = "yarn_own_names"
PLAIN = declared.YARN
_CLUSTER_WIDE = (
    "yarn_hadoop_version",
    "yarn_allow_queue_removal",
    "yarn_allow_application_loss",
    "yarn_plan_id",
    "yarn_drain_timeout",
    "yarn_uncompared_settings",
    "doctor_dest",
)
CLUSTER_OPTIONS = {name: PLAIN[name] for name in _CLUSTER_WIDE}
HOST_OPTIONS = {name: each for name, each in PLAIN.items() if name not in (*_CLUSTER_WIDE, "yarn_cluster", OWN_NAMES)}
# These are for the playbook explain.
QUESTIONS = ("yarn_submitter", "yarn_submitter_groups")

# The collection's own keys among Hadoop's.
CHILDREN, BY_LABEL, BY_FULL_NAME, MOVED_FROM = "queues", "labels", "properties", "moved_from"
LISTS = (LABELS, "queue-mappings", "workflow-priority-mappings", "multi-node-sorting.policy.names")


class YarnRules(Rules):
    """Hadoop's names are exact. In its lists, `a,b` and `[a, b]` are the same value."""

    def is_list(self, path: KeyPath, name: Any) -> bool:
        return name in LISTS


RULES = YarnRules()
