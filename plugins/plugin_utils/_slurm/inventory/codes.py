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
    # In Markdown. The finding's own message has the details and the fix.
    cause: str
    in_doctor: InDoctor = InDoctor.AS_ERROR
    # Whether one faulty host can cause it alone.
    is_host_fault: bool = False


LAYERS = {
    "fact-unmeasured": Code("either", "A value uses the [facts](layers.md#facts) of a host that was never measured"),
    "layer-blank-key": Code("error", "A key has no value"),
    "layer-conflict": Code("error", "Two layers that share no host disagree on a cluster-wide value"),
    "layer-duplicate-key": Code("error", "One file or map has a key twice"),
    "layer-needs-play": Code("warning", "`explain_host` needs a variable or a fact that is undefined offline"),
    "layer-not-a-list": Code("error", "`Key+`, `Key-` or `slurm_gres_config` needs a list"),
    "layer-not-a-map": Code("error", "Settings are not written as a map, or a listed item has no `name`"),
    "layer-record-unnamed": Code("error", "A [record in a list](layers.md#lists-of-records) lacks its key"),
    "layer-removes-nothing": Code("warning", "A layer of your own variable removes what no lower layer has"),
    "layer-shape-clash": Code("error", "A key is a map in one layer and not in another"),
    "layer-template": Code("error", "A value's Jinja fails"),
    "layer-too-large": Code("error", "A layer is past a [limit](limits.md)"),
    "layer-unused": Code("warning", "Ansible does not read the file, or its hosts are in no cluster"),
    "value-altered": Code("error", "YAML [changed the value](layers.md#values-that-yaml-alters)"),
    "value-per-host": Code("warning", "Hosts differ in a [cluster-wide setting](layers.md#one-cluster-many-hosts)"),
    "value-unwritable": Code("error", "The file cannot hold a name or a value"),
    "character-invisible": Code("error", "A name or a value has an invisible character"),
    "variable-invalid": Code("error", "A [variable](variables.md) has the wrong type or an unknown value"),
    "variable-misspelt": Code(
        "either", "A variable's name is [nearly one of the collection's](layers.md#misspelt-names)"
    ),
}

INVENTORY = {
    "accounts-invalid": Code("either", "An account, user or QOS has a bad name, setting or reference"),
    "reservation-invalid": Code("error", "Slurm would refuse a [reservation](slurm.md#reservations)"),
    "reservation-account-unknown": Code("warning", "A reservation names an undeclared account"),
    "reservation-blocks-jobs": Code(
        "warning", "A reservation keeps a partition's jobs without a time limit from starting"
    ),
    "reservations-overlap": Code("warning", "Two reservations take one node at the same time"),
    "clusters-merged": Code("warning", "One cluster's controllers look like those of separate clusters"),
    "controller-missing": Code("error", "A cluster has no controller"),
    "database-invalid": Code(
        "error", "The database's host, port or password does not fit [its setup](slurm.md#accounting)"
    ),
    "defaults-differ": Code(
        "warning", "The inventory relies on a [default of galaxyproject.slurm](galaxyproject.md#defaults)"
    ),
    "file-invalid": Code("error", "An entry of [`slurm_files`](slurm.md#scripts-and-other-files) cannot be installed"),
    "gpus-not-found": Code("warning", "`slurm_detect_gpus` has found no GPU on a node"),
    "gres-uncounted": Code("warning", "AutoDetect finds devices that slurm.conf does not declare"),
    "group-misspelt": Code("either", "A group's name is [nearly one of the collection's](layers.md#misspelt-names)"),
    "group-unknown": Code("error", "A partition or switch names an unknown group"),
    "group-without-nodes": Code("warning", "A partition or switch names a group without compute hosts"),
    "hardware-unknown": Code("either", "A node's memory is neither declared nor measured, as is usual offline"),
    "hostlist-invalid": Code("error", "A [hostlist](hostlists.md) is malformed, or names too many hosts"),
    "hostname-shared": Code("error", "Two nodes have one hostname"),
    "inventory-foreign": Code("either", "The inventory is one for stackhpc.openhpc"),
    "inventory-sliced": Code("error", "The run is one slice of an [AWX job](layers.md#sliced-awx-jobs)"),
    "key-exposed": Code(
        "warning", "A key or a vaulted file lies in the inventory's folder, where Ansible may print it"
    ),
    "key-invalid": Code("error", "The supplied munge key is unusable"),
    "layer-merged": Code("warning", "A definition that galaxyproject.slurm ignored is merged here"),
    "limits-unenforced": Code("warning", "Limits are declared, and Slurm ignores them"),
    "name-unknown": Code(
        "warning", "An account, QOS, partition or Unix group is named and never defined", in_doctor=InDoctor.ALWAYS
    ),
    "node-count-mismatch": Code("error", "Addresses or hostnames do not pair up with their nodes"),
    "node-name-taken": Code("error", "A node's name is another node's, or reserved by Slurm"),
    "node-undeclared": Code("warning", "An execution host has no [entry in `slurm_nodes`](galaxyproject.md#nodes)"),
    "nodes-missing": Code("either", "A cluster has no nodes"),
    "os-map-invalid": Code("error", "`slurm_os_map` holds something that is no layered variable"),
    "os-unknown": Code("warning", "`slurm_os_map` names an unknown OS"),
    "part-unavailable": Code(
        "error", "Dynamic nodes, several topologies or pam_slurm_adopt lack what they [need](slurm.md)"
    ),
    "partition-without-members": Code("warning", "A partition names no members, so it gets every node"),
    "setting-misplaced": Code("error", "A setting or a record, such as `NodeName`, belongs in another place"),
    "file-unused": Code("warning", "Nothing includes or runs a file of `slurm_files`"),
    "topology-conflict": Code("error", "The [topology](slurm.md#topology) has two sources"),
    "value-padded": Code("warning", "A value starts or ends with a space"),
    "variable-ignored": Code("warning", "Another role's variable has no effect here"),
}

PLAN = {
    "cgroups-unavailable": Code("either", "A node cannot use [cgroups](slurm.md#scheduling-defaults)"),
    "clock-skew": Code("error", "Two clocks differ enough to expire credentials", is_host_fault=True),
    "cluster-locked": Code(
        "either", "Another run holds the [lock](safety.md#the-lock), or the lock is damaged", in_doctor=InDoctor.ALWAYS
    ),
    "controller-misnamed": Code("error", "`SlurmctldHost` does not list a controller's hostname"),
    "controller-moved": Code("warning", "Running jobs will report their end to the old controller"),
    "controller-silent": Code(
        "either",
        "slurmctld runs and [does not answer](safety.md#a-daemon-that-does-not-answer)",
        in_doctor=InDoctor.NEVER,
    ),
    "controller-unlisted": Code("error", "The primary slurmctld runs on a host outside `slurm_controller`"),
    "database-silent": Code("error", "slurmdbd runs and does not answer"),
    "database-missing": Code(
        "either",
        "The [database is lost](how-to/back-up-and-restore.md#if-only-the-database-is-lost)",
    ),
    "controller-unreachable": Code("error", "The primary controller cannot be reached or read"),
    "device-missing": Code("warning", "A node lacks a device file that gres.conf names"),
    "directory-unsafe": Code("error", "munged would refuse the owner or mode of a directory", is_host_fault=True),
    "hardware-changed": Code("warning", "A node differs from its first measurement", in_doctor=InDoctor.ALWAYS),
    "hardware-overstated": Code("error", "A node has less memory or fewer CPUs than declared"),
    "host-abandoned": Code(
        "warning", "A host has left without being [retired](how-to/retire-a-host.md)", in_doctor=InDoctor.ALWAYS
    ),
    "host-foreign": Code("error", "A host belongs to another live cluster"),
    "host-unreachable": Code("either", "A host was not reached or read", in_doctor=InDoctor.ALWAYS),
    "job-loss": Code(
        "either", "The change [would lose jobs or reservations](safety.md#rules)", in_doctor=InDoctor.NEVER
    ),
    "plan-id-needed": Code("either", "The plan [takes much away](how-to/review-a-change.md#take-much-away)"),
    "plan-changed": Code("error", "The plan is no longer the one that `slurm_plan_id` names"),
    "retired-declared": Code("error", "A host in `slurm_retired` is still in `slurm_nodes`", in_doctor=InDoctor.NEVER),
    "change-untested": Code("either", "No node can try the changed [health check](safety.md#the-health-check) now"),
    "jobs-exposed": Code("warning", "A new policy, such as preemption, may end running jobs"),
    "jobs-stranded": Code("warning", "Pending jobs would never start after the change"),
    "key-differs": Code("error", "The supplied munge key is not the cluster's"),
    "key-disputed": Code("error", "No slurmctld runs, and the hosts' munge keys differ"),
    "key-overridden": Code("warning", "A slurm.jwks or a supplied munge key overrides the cluster's key"),
    "key-unknown": Code("error", "A host that was not reached may hold the cluster's key"),
    "limit-too-narrow": Code(
        "either", "The change must reach hosts outside `--limit` or the play", in_doctor=InDoctor.NEVER
    ),
    "name-unresolved": Code(
        "either",
        "A name does not resolve, or leads to a loopback address",
        in_doctor=InDoctor.ALWAYS,
        is_host_fault=True,
    ),
    "node-left-out": Code("warning", "A host was never measured, so it is not in slurm.conf"),
    "node-out-of-service": Code("warning", "Slurm itself has drained or downed a node", in_doctor=InDoctor.NEVER),
    "packages-mixed": Code("error", "Slurm is installed from another source", is_host_fault=True),
    "packages-unknown": Code("error", "No package names are known for this OS and source"),
    "path-foreign": Code(
        "warning", "A directory or log is [the site's own](slurm.md#owners-and-modes), or of the wrong type"
    ),
    "slurm-missing": Code("error", "Your own build lacks a unit or `scontrol`", is_host_fault=True),
    "state-missing": Code("warning", "The nodes run slurmd, and the controller has no saved state"),
    "uid-assumed": Code("warning", "`image` could not ask the controller for SlurmUser's uid"),
    "uid-mismatch": Code("error", "A service account has the wrong uid on a host", is_host_fault=True),
    "bar-ineffective": Code("warning", "A barred user can still submit jobs", in_doctor=InDoctor.ALWAYS),
    "members-unknown": Code("warning", "The members of a Unix group cannot be read", in_doctor=InDoctor.ALWAYS),
    "user-unknown": Code("warning", "A declared user has no Unix account on the controller", in_doctor=InDoctor.ALWAYS),
    "reservation-ended": Code("warning", "A reservation had ended before it was first applied"),
    "site-first": Code("error", "The playbook `accounts` needs a change that only `site` makes"),
    "users-locked-out": Code(
        "either",
        "After the change, [nobody's plain job could start](safety.md#who-may-run-what)",
        in_doctor=InDoctor.NEVER,
    ),
    "users-stopped": Code("warning", "The plain jobs of the named users could never start"),
    "users-unassociated": Code(
        "error", "Enforcing associations would cancel jobs that have none", in_doctor=InDoctor.NEVER
    ),
    "version-detected": Code("warning", "`slurm_version` is not the release that the hosts have or are offered"),
    "version-skew": Code("either", "A host's Slurm differs from the controller's", is_host_fault=True),
    "version-unsupported": Code("error", "The controller's Slurm is too old"),
}

DOCTOR = {
    "change-unfinished": Code("error", "A run was interrupted in the middle of a change"),
    "config-drift": Code("either", "A file was edited or removed"),
    "accounts-drift": Code("either", "The accounts are not as they are declared"),
    "reservations-drift": Code("warning", "The reservations are not as they are declared"),
    "live-drift": Code("warning", "A partition, node or setting was changed with scontrol"),
    "privilege-undeclared": Code("warning", "A user has an undeclared AdminLevel or coordinator's role"),
    "partitions-closed": Code("error", "No partition takes jobs"),
    "config-pending": Code("warning", "The inventory has changes that the cluster lacks"),
    "daemon-dead": Code("error", "A daemon is not running"),
    "daemon-disabled": Code("warning", "A daemon would not start after a reboot"),
    "daemon-outdated": Code("warning", "A daemon still runs a program that its package has replaced"),
    "gid-mismatch": Code("error", "SlurmUser's gid differs from the controller's"),
    "key-stale": Code("error", "munged has loaded another key than the one in its file"),
    "key-wrong": Code("error", "A key on disk is not the cluster's"),
    "mode-wrong": Code("error", "A file or directory has the wrong owner or mode"),
    "node-drained": Code("either", "A node is out of service"),
    "node-unregistered": Code("error", "A node has not registered with slurmctld"),
    "package-missing": Code("error", "A package is not installed"),
    "port-closed": Code("error", "One host cannot reach another's daemon"),
}

OPERATIONS = {
    "backup-incomplete": Code("either", "A backup cannot get the state, the database or Slurm's version"),
    "backup-unusable": Code("error", "The backup is damaged, another cluster's, or unreadable for this Slurm"),
    "controller-running": Code("error", "A restore would replace a slurmctld that still runs"),
    "image-running": Code("either", "systemd runs on a host that was taken for an image"),
    "history-lost": Code("warning", "The restored database lacks what has happened since the backup"),
    "key-renewed": Code("warning", "No host has the key any more, so the restore makes a new one"),
    "restore-unfinished": Code("error", "A restore stopped before it had taken ended jobs out of the queue"),
    "cluster-unconverged": Code("error", "The cluster is not yet as its inventory says"),
    "upgrade-held": Code("either", "A hold, pin, versionlock or exclude keeps a package back"),
    "upgrade-refused": Code(
        "error", "The releases, the hosts or the configuration rule out the [upgrade](how-to/upgrade-slurm.md)"
    ),
    "upgrade-unavailable": Code("error", "`slurm_install_packages` is false"),
}

ADOPT = {
    "adopt-file-differs": Code("warning", "A file differs between hosts, or from what slurmctld has read"),
    "adopt-file-left": Code("warning", "A file was not carried over, or is missing"),
    "adopt-host-unknown": Code("warning", "The controller is named `localhost`"),
    "adopt-host-unread": Code("warning", "A node or the database host was not reached"),
    "adopt-include-assumed": Code("warning", "A copied file was read in place of an Include's absolute path"),
    "adopt-incomplete": Code("error", "A file or `adopt_host` cannot be read, or a value is not UTF-8"),
    "adopt-nodes-declared": Code("warning", "Some nodes are not hosts of the inventory"),
    "adopt-password-needed": Code("warning", "A [password](adopt.md#passwords) was left out"),
    "adopt-setting-left": Code(
        "warning", "Something in the [accounts](adopt.md#accounts-users-and-qos) was not carried over"
    ),
    "adopt-unproved": Code("error", "The files have a setting that an inventory cannot express"),
    "adopt-version-assumed": Code("warning", "The files are read as another release's than the default"),
}

CODES = {**LAYERS, **INVENTORY, **PLAN, **DOCTOR, **OPERATIONS, **ADOPT}
