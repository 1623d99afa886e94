"""The group and the variables through which a site describes its YARN clusters."""

from __future__ import annotations

from typing import Any

from ...module_utils._yarn.hadoop.names import LABELS
from .._inventory.options import Option
from .._layers.rules import KeyPath, Rules

PREFIXES = ("yarn_",)
GROUP = "yarn_resourcemanager"

SCHEDULER, QUEUES = LAYERED = ("yarn_scheduler_config", "yarn_queues")
# Layered too, but no part of the file.
SIZE = "yarn_cluster_size"
CLUSTER_OPTIONS = {
    "yarn_hadoop_version": Option(""),
    "yarn_allow_queue_removal": Option(False),
    "yarn_drain_timeout": Option(300),
    "yarn_uncompared_settings": Option([]),
}
HOST_OPTIONS = {
    "yarn_conf_dir": Option(""),
    "yarn_command": Option(["yarn"]),
    "yarn_user": Option(""),
    "yarn_kerberos_principal": Option(""),
    "yarn_kerberos_keytab": Option(""),
    "yarn_web_url": Option(""),
    "yarn_ca_file": Option(""),
}
OWN_NAMES = "yarn_own_names"
PLAIN = {**CLUSTER_OPTIONS, **HOST_OPTIONS, "yarn_cluster": Option(""), OWN_NAMES: Option([])}
# These are for the playbook explain.
QUESTIONS = ("yarn_submitter", "yarn_submitter_groups")

# The collection's own keys among Hadoop's.
CHILDREN, BY_LABEL, BY_FULL_NAME = "queues", "labels", "properties"
LISTS = (LABELS, "queue-mappings", "workflow-priority-mappings", "multi-node-sorting.policy.names")


class YarnRules(Rules):
    """Hadoop's names are exact. In its lists, `a,b` and `[a, b]` are the same value."""

    def is_list(self, path: KeyPath, name: Any) -> bool:
        return name in LISTS


RULES = YarnRules()
