"""The codes of the findings about an inventory, its hosts and its plan. docs/findings.md is generated from them.

The two validators have tables of their own.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class InDoctor(Enum):
    """When doctor reports a plan's finding."""

    AS_ERROR = auto()
    ALWAYS = auto()
    # It is about a planned change or a deliberate choice, or doctor has its own words for it.
    NEVER = auto()


class Code(NamedTuple):
    severity: str
    in_doctor: InDoctor = InDoctor.AS_ERROR
    # Whether one faulty host can cause it alone.
    is_host_fault: bool = False


# Each table groups its codes by what is wrong, in Markdown. A finding's own message has the details and the fix.
LAYERS = {
    "A layer breaks the [rules of merging](layers.md#the-rules)": {
        "layer-blank-key": Code("error"),
        "layer-duplicate-key": Code("error"),
        "layer-not-a-list": Code("error"),
        "layer-not-a-map": Code("error"),
        "layer-record-unnamed": Code("error"),
        "layer-shape-clash": Code("error"),
        "layer-removes-nothing": Code("warning"),
    },
    "Hosts disagree on a [cluster-wide setting](layers.md#one-cluster-many-hosts)": {
        "layer-conflict": Code("error"),
        "value-per-host": Code("warning"),
    },
    "A value's Jinja fails, or needs [facts](layers.md#facts) or variables that are not known": {
        "layer-template": Code("error"),
        "fact-unmeasured": Code("either"),
        "layer-needs-play": Code("warning"),
    },
    "YAML has [altered a value](layers.md#values-that-yaml-alters), or the value cannot be written as it is": {
        "value-altered": Code("error"),
        "value-unwritable": Code("error"),
        "character-invisible": Code("error"),
        "value-padded": Code("warning"),
    },
    "A name is [misspelt](layers.md#misspelt-names), or a file of variables applies to no host": {
        "variable-misspelt": Code("either"),
        "group-misspelt": Code("either"),
        "file-hidden": Code("either"),
        "layer-unused": Code("warning"),
    },
    "A [variable](variables.md) has a wrong type or value": {
        "variable-invalid": Code("error"),
    },
    "The [OS map](layers.md#the-order-lowest-first) names an unknown variable or system": {
        "os-map-invalid": Code("error"),
        "os-unknown": Code("warning"),
    },
    "A layer is past a [limit](limits.md)": {
        "layer-too-large": Code("error"),
    },
    "The run is a [slice of an AWX job](layers.md#sliced-awx-jobs)": {
        "inventory-sliced": Code("error"),
    },
}

INVENTORY = {
    "The [groups](slurm.md#groups) do not make up one cluster": {
        "controller-missing": Code("error"),
        "nodes-missing": Code("either"),
        "clusters-merged": Code("warning"),
    },
    "A [partition](slurm.md#partitions-and-other-records) or a switch names no nodes, or a group that has none": {
        "group-unknown": Code("error"),
        "group-without-nodes": Code("warning"),
        "partition-without-members": Code("warning"),
    },
    "Nodes' [names](slurm.md#names) or addresses are malformed, or clash": {
        "hostlist-invalid": Code("error"),
        "hostname-shared": Code("error"),
        "node-count-mismatch": Code("error"),
        "node-name-taken": Code("error"),
    },
    "A node's [memory](slurm.md#hardware) or [GPUs](slurm.md#gpus-and-other-gres) are not known": {
        "hardware-unknown": Code("either"),
        "gpus-not-found": Code("warning"),
        "gres-uncounted": Code("warning"),
    },
    "A setting belongs in another variable, or is given in two": {
        "setting-misplaced": Code("error"),
        "topology-conflict": Code("error"),
    },
    "A [feature](slurm.md) lacks the release or the plugin that it needs": {
        "part-unavailable": Code("error"),
    },
    "An entry of [`slurm_files`](slurm.md#scripts-and-other-files) cannot be installed, or nothing uses it": {
        "file-invalid": Code("error"),
        "file-unused": Code("warning"),
    },
    "A supplied [key](slurm.md#the-munge-key) is unusable, or a secret lies where Ansible may print it": {
        "key-invalid": Code("error"),
        "key-exposed": Code("warning"),
    },
    "The [database's](slurm.md#accounting) host, port or password is wrong": {
        "database-invalid": Code("error"),
    },
    "An [account, user or QOS](slurm.md#accounts-users-and-qos) is invalid or undefined, or limits are ignored": {
        "accounts-invalid": Code("either"),
        "name-unknown": Code("warning", in_doctor=InDoctor.ALWAYS),
        "limits-unenforced": Code("warning"),
    },
    "A [reservation](slurm.md#reservations) is invalid, or would not work as meant": {
        "reservation-invalid": Code("error"),
        "reservation-account-unknown": Code("warning"),
        "reservation-blocks-jobs": Code("warning"),
        "reservations-overlap": Code("warning"),
    },
    "The inventory was written for [another role](galaxyproject.md)": {
        "inventory-foreign": Code("either"),
        "defaults-differ": Code("warning"),
        "layer-merged": Code("warning"),
        "node-undeclared": Code("warning"),
        "variable-ignored": Code("warning"),
    },
}

PLAN = {
    "The change [would lose jobs](safety.md#rules), or may end them later": {
        "job-loss": Code("either", in_doctor=InDoctor.NEVER),
        "users-unassociated": Code("error", in_doctor=InDoctor.NEVER),
        "jobs-exposed": Code("warning"),
    },
    "The change [keeps jobs from starting](safety.md#who-may-run-what)": {
        "users-locked-out": Code("either", in_doctor=InDoctor.NEVER),
        "users-stopped": Code("warning"),
        "jobs-stranded": Code("warning"),
    },
    "No node can try a changed [health check](safety.md#the-health-check)": {
        "change-untested": Code("either"),
    },
    "The plan [needs its id](how-to/review-a-change.md#take-much-away), or no longer has the given one": {
        "plan-id-needed": Code("either"),
        "plan-changed": Code("error"),
    },
    "The change needs more hosts than `--limit` has, or the playbook `site`": {
        "limit-too-narrow": Code("either", in_doctor=InDoctor.NEVER),
        "site-first": Code("error"),
    },
    "Another run holds the [lock](safety.md#the-lock)": {
        "cluster-locked": Code("either", in_doctor=InDoctor.ALWAYS),
    },
    "A host or [a daemon does not answer](safety.md#a-daemon-that-does-not-answer)": {
        "controller-unreachable": Code("error"),
        "database-silent": Code("error"),
        "controller-silent": Code("either", in_doctor=InDoctor.NEVER),
        "host-unreachable": Code("either", in_doctor=InDoctor.ALWAYS),
    },
    "The controller is not the host that the inventory names, or is moving": {
        "controller-misnamed": Code("error"),
        "controller-unlisted": Code("error"),
        "controller-moved": Code("warning"),
    },
    "The saved state or the database is [lost](how-to/back-up-and-restore.md)": {
        "database-missing": Code("either"),
        "state-missing": Code("warning"),
    },
    "A host is another cluster's, or was not [retired](how-to/retire-a-host.md) properly": {
        "host-foreign": Code("error"),
        "retired-declared": Code("error", in_doctor=InDoctor.NEVER),
        "host-abandoned": Code("warning", in_doctor=InDoctor.ALWAYS),
    },
    "A host's clock, names, uids or [directories](slurm.md#owners-and-modes) are wrong": {
        "clock-skew": Code("error", is_host_fault=True),
        "uid-mismatch": Code("error", is_host_fault=True),
        "directory-unsafe": Code("error", is_host_fault=True),
        "name-unresolved": Code("either", in_doctor=InDoctor.ALWAYS, is_host_fault=True),
        "path-foreign": Code("warning"),
    },
    "A node lacks its [hardware](slurm.md#hardware) or [cgroups](slurm.md#scheduling-defaults)": {
        "hardware-overstated": Code("error"),
        "cgroups-unavailable": Code("either"),
        "hardware-changed": Code("warning", in_doctor=InDoctor.ALWAYS),
        "device-missing": Code("warning"),
    },
    "A node was never measured, or Slurm has drained it": {
        "node-left-out": Code("warning"),
        "node-out-of-service": Code("warning", in_doctor=InDoctor.NEVER),
    },
    "The cluster's [key](slurm.md#the-munge-key) is in doubt, or differs from the supplied one": {
        "key-differs": Code("error"),
        "key-disputed": Code("error"),
        "key-unknown": Code("error"),
        "key-overridden": Code("warning"),
    },
    "A host has the wrong [packages](slurm.md#packages-and-system-users) or release of Slurm": {
        "packages-mixed": Code("error", is_host_fault=True),
        "packages-unknown": Code("error"),
        "slurm-missing": Code("error", is_host_fault=True),
        "version-unsupported": Code("error"),
        "version-skew": Code("either", is_host_fault=True),
        "version-detected": Code("warning"),
    },
    "A user or a [Unix group](slurm.md#unix-groups) does not resolve": {
        "user-unknown": Code("warning", in_doctor=InDoctor.ALWAYS),
        "members-unknown": Code("warning", in_doctor=InDoctor.ALWAYS),
    },
    "A [removed or suspended user](slurm.md#what-is-removed) can still submit": {
        "bar-ineffective": Code("warning", in_doctor=InDoctor.ALWAYS),
    },
    "A new reservation lies in the past": {
        "reservation-ended": Code("warning"),
    },
}

DOCTOR = {
    "The cluster differs from the inventory": {
        "config-drift": Code("either"),
        "accounts-drift": Code("either"),
        "config-pending": Code("warning"),
        "live-drift": Code("warning"),
        "reservations-drift": Code("warning"),
        "privilege-undeclared": Code("warning"),
    },
    "A run was interrupted": {
        "change-unfinished": Code("error"),
    },
    "A daemon is not running, not enabled, or older than its package": {
        "daemon-dead": Code("error"),
        "daemon-disabled": Code("warning"),
        "daemon-outdated": Code("warning"),
    },
    "A host has a wrong key, gid or mode, lacks a package, or cannot reach a daemon": {
        "key-stale": Code("error"),
        "key-wrong": Code("error"),
        "gid-mismatch": Code("error"),
        "mode-wrong": Code("error"),
        "package-missing": Code("error"),
        "port-closed": Code("error"),
    },
    "Nodes or partitions take no jobs": {
        "node-unregistered": Code("error"),
        "partitions-closed": Code("error"),
        "node-drained": Code("either"),
    },
}

OPERATIONS = {
    "A [backup](how-to/back-up-and-restore.md) lacks a part, or cannot be restored": {
        "backup-unusable": Code("error"),
        "backup-incomplete": Code("either"),
    },
    "A restore would replace a running slurmctld, or has stopped halfway": {
        "controller-running": Code("error"),
        "restore-unfinished": Code("error"),
    },
    "A restore cannot bring back the latest records, or a key": {
        "history-lost": Code("warning"),
        "key-renewed": Code("warning"),
    },
    "The playbook needs a run of `site` first": {
        "cluster-unconverged": Code("error"),
    },
    "The [upgrade](how-to/upgrade-slurm.md) is not possible, or a package is held back": {
        "upgrade-refused": Code("error"),
        "upgrade-unavailable": Code("error"),
        "upgrade-held": Code("either"),
    },
    "An [image's](how-to/build-a-node-image.md) host runs systemd, or SlurmUser's uid is unknown": {
        "image-running": Code("either"),
        "uid-assumed": Code("warning"),
    },
    "[adopt](adopt.md) cannot read the files, or cannot express a setting": {
        "adopt-incomplete": Code("error"),
        "adopt-unproved": Code("error"),
    },
    "adopt has left something out of the inventory": {
        "adopt-file-left": Code("warning"),
        "adopt-host-unread": Code("warning"),
        "adopt-password-needed": Code("warning"),
        "adopt-setting-left": Code("warning"),
    },
    "adopt had to choose a file, a release or the hosts": {
        "adopt-file-differs": Code("warning"),
        "adopt-include-assumed": Code("warning"),
        "adopt-version-assumed": Code("warning"),
        "adopt-host-unknown": Code("warning"),
        "adopt-nodes-declared": Code("warning"),
    },
}

TABLES = (LAYERS, INVENTORY, PLAN, DOCTOR, OPERATIONS)
CODES = {name: code for table in TABLES for group in table.values() for name, code in group.items()}
