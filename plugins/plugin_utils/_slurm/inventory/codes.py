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
    """The texts are Markdown. The severity says when it is an error and when a warning."""

    severity: str
    cause: str
    fix: str
    in_doctor: InDoctor = InDoctor.AS_ERROR
    # Whether one faulty host can cause it alone.
    is_host_fault: bool = False


LAYERS = {
    "fact-unmeasured": Code(
        "warning; error on a live run, except in `slurm_node_config`",
        "A value uses the [CPUs or memory](layers.md#facts) of a host that has not been measured",
        "Let `site` reach the host, or write the figure",
    ),
    "layer-blank-key": Code(
        "error", "A key has no value; its children were probably commented out", "Remove it, or write `{}` or `null`"
    ),
    "layer-conflict": Code(
        "error",
        "Two layers that share no host disagree on a cluster-wide value",
        "Make them agree, or set it in one place",
    ),
    "layer-duplicate-key": Code("error", "One file or map has a key twice, perhaps in two spellings", "Join the two"),
    "layer-needs-play": Code(
        "warning",
        "`explain_host` cannot evaluate a value, because a variable or a fact is undefined offline",
        "Correct the name, or give the lookup `explain=true` in the play",
    ),
    "layer-not-a-list": Code(
        "error",
        "`Key+`, `Key-` or `slurm_gres_config` meets something that is no list",
        "Write a list, or replace the value with `Key:`",
    ),
    "layer-not-a-map": Code(
        "error",
        "A scalar or a list stands where settings belong, or a listed item has no `name` of its own",
        "Write a map",
    ),
    "layer-record-unnamed": Code(
        "error",
        "An item of a [list that is merged by a key](layers.md#lists-of-records) lacks that key",
        "Give it the key, or name only other lists in `merge_by`",
    ),
    "layer-removes-nothing": Code(
        "warning",
        "In the lookup `layered` or the filter `merge_layers`, a layer removes what no lower layer has",
        "Correct the name, or leave it out",
    ),
    "layer-shape-clash": Code(
        "error", "A key is a map in one layer and not in another", "Give both one shape, or write `Key!:`"
    ),
    "layer-template": Code(
        "error",
        "A value's Jinja fails, or uses a [fact](layers.md#facts) that is not available",
        "Correct the expression",
    ),
    "layer-too-large": Code("error", "A layer is past a [limit](limits.md)", "Simplify it"),
    "layer-unused": Code(
        "warning",
        "Ansible does not read the file, or none of the layer's hosts is in a cluster",
        "Rename, join or move it",
    ),
    "value-altered": Code("error", "YAML changed the value, as it does `24:00:00` and `010`", "Put it in quotes"),
    "value-per-host": Code(
        "warning",
        "Hosts have different values for a cluster-wide setting, and [one holds for "
        "all](layers.md#one-cluster-many-hosts)",
        "Write one value, in one place",
    ),
    "value-unwritable": Code(
        "error",
        "A name or value has a shape or a character that its file cannot hold",
        "Write it as plain text on one line",
    ),
    "character-invisible": Code(
        "error",
        "A line of YAML has a no-break space or another invisible character, which changes a name or a value",
        "Retype the line",
    ),
    "variable-invalid": Code(
        "error", "A plain variable has the wrong type or an unknown value", "See [Variables](variables.md)"
    ),
    "variable-misspelt": Code(
        "error; a warning if the value has another shape",
        "A variable's name is [nearly one of the collection's](layers.md#misspelt-names), or names a munge key, "
        "and nothing reads it",
        "Rename it, or list it in `slurm_own_names` or `yarn_own_names`",
    ),
}

INVENTORY = {
    "accounts-invalid": Code(
        "error; warning for a DefaultQOS that slurmdbd may accept",
        "An account, user or QOS has a bad name, setting or reference, or there is no accounting. Or a partition "
        "[names one that does not exist](safety.md#who-may-run-what), which stops slurmctld or admits more people",
        "Correct it, or put a host in `slurm_database`",
    ),
    "reservation-invalid": Code(
        "error",
        "A [reservation](slurm.md#reservations) has a setting, flag, time, node, partition or license that Slurm "
        "would refuse",
        "Correct it",
    ),
    "reservation-account-unknown": Code(
        "warning",
        "A reservation names an account that `slurm_accounts` lacks",
        "Correct the name, or declare the account",
    ),
    "reservation-blocks-jobs": Code(
        "warning",
        "On every node of a partition, a job without a time limit of its own would run into a reservation",
        "Give the partition a shorter `DefaultTime`",
    ),
    "reservations-overlap": Code(
        "warning", "Two reservations take one node at the same time", "Move one, or give it the flag `OVERLAP`"
    ),
    "clusters-merged": Code(
        "warning",
        "Several controllers are in one cluster, and look like separate clusters",
        "Give each its own `slurm_cluster`, or list them all in `SlurmctldHost`",
    ),
    "controller-missing": Code(
        "error", "A cluster has no controller", "Put a host with its `slurm_cluster` in `slurm_controller`"
    ),
    "database-invalid": Code(
        "error",
        "Two database hosts have no external database, a database that you run yourself has no password, or "
        "DbdPort differs from the port that slurmctld connects to",
        "Set `StorageHost` and `StoragePass`, or `AccountingStoragePort`",
    ),
    "defaults-differ": Code(
        "warning",
        "An inventory for [galaxyproject.slurm](galaxyproject.md#defaults) relies on a default that differs in "
        "this collection",
        "Add the settings that the message gives, or your own",
    ),
    "file-invalid": Code(
        "error",
        "An entry of `slurm_files` has a bad name, key or mode, a source that is missing, too large or cannot be "
        "read or decrypted, a name below another file's, or a program without `#!`",
        "See [Scripts and other files](slurm.md#scripts-and-other-files)",
    ),
    "gpus-not-found": Code(
        "warning",
        "`slurm_detect_gpus` has found no GPU on a node",
        "Install the driver, or set it only for nodes with GPUs",
    ),
    "gres-uncounted": Code(
        "warning",
        "AutoDetect finds devices that slurm.conf does not declare",
        "Declare `Gres`, or a line with `Name` and `Count`",
    ),
    "group-misspelt": Code(
        "error; a warning if the name is only similar",
        "A group's name is [nearly one of the collection's](layers.md#misspelt-names), and that group lacks its "
        "hosts; or that of a file in `group_vars` is",
        "Rename it, make it a child of the real group, or list it in `slurm_own_names` or `yarn_own_names`",
    ),
    "group-unknown": Code(
        "error", "A partition or switch names a group that does not exist", "Correct the name, or add the group"
    ),
    "group-without-nodes": Code(
        "warning",
        "A partition or switch names a group that has no compute host in this cluster",
        "Make it a child of `slurm_compute`",
    ),
    "hardware-unknown": Code(
        "warning; error for a live node that was not reached",
        "A node's memory is neither declared nor measured, as in every offline run",
        "Declare `CPUs` and `RealMemory`, or let `site` reach the host",
    ),
    "hostlist-invalid": Code(
        "error", "A [hostlist](hostlists.md) cannot be expanded, or names several hosts where one belongs", "Correct it"
    ),
    "hostname-shared": Code("error", "Two nodes have one hostname", "Give each its own"),
    "inventory-foreign": Code(
        "error; warning if the inventory has a YARN cluster",
        "The inventory has `openhpc_*` variables and none of the collection's Slurm groups",
        "Run [`adopt`](how-to/adopt-a-cluster.md#from-the-running-cluster) on it, with `adopt_host`",
    ),
    "inventory-sliced": Code(
        "error",
        "The run is one slice of a [sliced AWX job](layers.md#sliced-awx-jobs), which has only some of the hosts",
        "Set Job Slicing to 1, and use Limit and Forks",
    ),
    "key-exposed": Code(
        "warning",
        "`munge_key_file`, or a vaulted file of `slurm_files`, lies in the inventory's folder. Ansible decrypts "
        "it and may print it as a faulty list of hosts, before any playbook starts",
        "Move it out, and rotate the key if a log shows it",
    ),
    "key-invalid": Code(
        "error",
        "The supplied munge key cannot be read, is not base64 or of the wrong size, or both its variables are set",
        "Supply one key, made by `mungekey`",
    ),
    "layer-merged": Code(
        "warning",
        "A definition that galaxyproject.slurm ignored is merged here",
        "Remove what is not meant, or use the collection's groups",
    ),
    "limits-unenforced": Code(
        "warning",
        "Limits are declared, and Slurm ignores them",
        "Set `AccountingStorageEnforce: [limits, qos]`",
    ),
    "name-unknown": Code(
        "warning",
        "A partition or an association names an account, QOS, partition or Unix group that nothing defines",
        "Correct the name, or declare it",
        InDoctor.ALWAYS,
    ),
    "node-count-mismatch": Code(
        "error",
        "In `slurm_nodes`, a list of addresses or hostnames does not pair up with the nodes",
        "Give one for each node",
    ),
    "node-name-taken": Code(
        "error",
        "Two hosts would get one node name, or a node is named `DEFAULT` or `ALL`, which Slurm reserves",
        "Set `NodeName` in one's `slurm_node_config`",
    ),
    "node-undeclared": Code(
        "warning",
        "A list in `slurm_nodes` lacks an execution host, which is then [no node](galaxyproject.md#nodes); or "
        "`localhost` fits no single host",
        "Declare each node under its host's name",
    ),
    "nodes-missing": Code(
        "warning; error if no compute host became a node, or the live cluster has nodes",
        "A cluster has no nodes",
        "Put hosts in `slurm_compute`, declare `slurm_nodes`, or set `MaxNodeCount`",
    ),
    "os-map-invalid": Code(
        "error",
        "An entry of `slurm_os_map` holds something that is no layered variable",
        "Put settings under `slurm_config`",
    ),
    "os-unknown": Code("warning", "`slurm_os_map` names an unknown OS", "Write a name such as `RedHat` or `Debian-13`"),
    "part-unavailable": Code(
        "error",
        "Dynamic nodes, several topologies or pam_slurm_adopt lack what they [need](slurm.md), or PAM's rules "
        "cannot hold the name of Ansible's account",
        "Provide it, or turn the feature off",
    ),
    "partition-without-members": Code(
        "warning", "A partition names no members, so it gets every node", "Give it `groups` or `Nodes`"
    ),
    "setting-misplaced": Code(
        "error",
        "A record, such as `NodeName` or `NodeSet`, is written as a global setting; or `slurm_nodes` has "
        "`NodeName` in an entry, or an address or hostname under `DEFAULT`; or a setting is `Include`",
        "Use `slurm_nodes`, `slurm_partitions` or a map by name; name nodes in the entry's key; write included "
        "lines as settings",
    ),
    "file-unused": Code(
        "warning",
        "Nothing includes or runs a file of `slurm_files` that looks like one of Slurm's",
        "Include it, give it a `setting`, or remove it",
    ),
    "topology-conflict": Code(
        "error",
        "The topology has two sources: `slurm_topology` and a topology.yaml in `slurm_files` or on the "
        "controller, or named topologies beside loose switches",
        "Keep [one](slurm.md#topology)",
    ),
    "value-padded": Code(
        "warning", "A value starts or ends with a space, which Slurm takes as part of it", "Remove the space"
    ),
    "variable-ignored": Code(
        "warning",
        "A variable of [galaxyproject.slurm](galaxyproject.md) or stackhpc.openhpc, or a field of `slurm_user`, "
        "has no effect here",
        "Remove it",
    ),
}

PLAN = {
    "cgroups-unavailable": Code(
        "error for a new node of a cluster that confines its jobs; otherwise a warning",
        "Some node cannot use cgroups. On a new cluster, no job is then confined",
        "Enable them there, or set `ProctrackType`",
    ),
    "clock-skew": Code(
        "error", "Two clocks differ enough to expire credentials", "Synchronise them", is_host_fault=True
    ),
    "cluster-locked": Code(
        "error; warning in a run that changes nothing, as with `--check`",
        "Another run is changing the cluster or maintaining the same nodes, or the lock is damaged",
        "Wait, or after a killed run set `slurm_break_lock`",
        InDoctor.ALWAYS,
    ),
    "controller-misnamed": Code(
        "error", "`SlurmctldHost` does not list a controller's hostname", "Write the hostname, or remove the setting"
    ),
    "controller-moved": Code(
        "warning",
        "Before Slurm 23.11, running jobs report their end to the old controller",
        "Let its name resolve to the new one until they have ended",
    ),
    "controller-silent": Code(
        "error; warning where the run repairs the likely cause",
        "slurmctld runs and [does not answer](safety.md#a-daemon-that-does-not-answer)",
        "Run again. If it hangs, stop it and run `site`",
        InDoctor.NEVER,
    ),
    "controller-unlisted": Code(
        "error",
        "The primary slurmctld runs on a host outside `slurm_controller`",
        "Add the host, or [move the controller](how-to/back-up-and-restore.md#move-the-controller-or-the-database)",
    ),
    "database-silent": Code(
        "error", "slurmdbd runs and does not answer", "Run again. If it hangs, stop it and run `site`"
    ),
    "database-missing": Code(
        "error; warning with `slurm_allow_empty_database`",
        "The controller's state belongs with a database that its host lacks",
        "[Restore it](how-to/back-up-and-restore.md#if-only-the-database-is-lost), or set `slurm_allow_empty_database`",
    ),
    "controller-unreachable": Code(
        "error",
        "The primary controller cannot be reached or read, or failed an earlier task",
        "Remove the cause that the message gives",
    ),
    "device-missing": Code(
        "warning",
        "A node lacks a device file that its new lines of gres.conf name, so slurmd would not start",
        "Correct `File`, or load the driver",
    ),
    "directory-unsafe": Code(
        "error",
        "Others than root can change a directory above munge's, so munged would not start",
        "Correct its owner and mode",
        is_host_fault=True,
    ),
    "hardware-changed": Code(
        "warning", "A node differs from its first measurement", "Repair it, or set `slurm_remeasure`", InDoctor.ALWAYS
    ),
    "hardware-overstated": Code(
        "error", "A node has less memory or fewer CPUs than declared", "Lower the figure, or remove it"
    ),
    "host-abandoned": Code(
        "warning",
        "A host has left the cluster, and still has its keys",
        "[Retire it](how-to/retire-a-host.md), or rotate the keys",
        InDoctor.ALWAYS,
    ),
    "host-foreign": Code(
        "error",
        "A host belongs to another live cluster",
        "Remove it from that one, stop its daemons and delete its slurm.conf",
    ),
    "host-unreachable": Code(
        "warning; error in `doctor` and `rotate_keys`",
        "A host was not reached or read, or failed an earlier task",
        "Run again when it is back; rotate without `--limit`",
        InDoctor.ALWAYS,
    ),
    "job-loss": Code(
        "error; warning with `slurm_drain_timeout` or `slurm_allow_job_loss`",
        "The change [would lose jobs or reservations](safety.md#rules)",
        "Wait, or set `slurm_drain_timeout` or `slurm_allow_job_loss`",
        InDoctor.NEVER,
    ),
    "plan-id-needed": Code(
        "error; a warning with `--check`",
        "The plan [takes much away](how-to/review-a-change.md#take-much-away) from a live cluster",
        "Look for a lost file, a misspelt name or the wrong inventory. If it is meant, run the command that is printed",
    ),
    "plan-changed": Code(
        "error", "The plan is no longer the one that `slurm_plan_id` names", "Review the new plan with `--check`"
    ),
    "retired-declared": Code(
        "error", "A host in `slurm_retired` is still in `slurm_nodes`", "Remove it there", InDoctor.NEVER
    ),
    "change-untested": Code(
        "error; warning with `slurm_allow_untested`",
        "The [health check](safety.md#the-health-check) changes, and no node of the run can run it now",
        "Include such a node, or set `slurm_allow_untested`",
    ),
    "jobs-exposed": Code(
        "warning", "A new policy, such as preemption, may end running jobs", "Wait for them, if that is not meant"
    ),
    "jobs-stranded": Code(
        "warning", "Pending jobs would never start after the change", "Change them with `scontrol update job`"
    ),
    "key-differs": Code(
        "error", "The supplied munge key is not the cluster's", "Run `rotate_keys`, or remove the variable"
    ),
    "key-disputed": Code(
        "error",
        "No slurmctld runs, and the other hosts hold different munge keys",
        "Give the right one as `munge_key` or `munge_key_file`",
    ),
    "key-overridden": Code(
        "warning",
        "A slurm.jwks that is not the cluster's key, or that comes from `slurm_files`, overrides slurm.key; or "
        "the inventory supplies a munge key that a rotation would replace",
        "Remove it, or change it where it comes from",
    ),
    "key-unknown": Code(
        "error", "A host that was not reached may hold the cluster's key", "Include a controller and a node in the run"
    ),
    "limit-too-narrow": Code(
        "error", "The change must reach hosts outside `--limit` or the play", "Include them", InDoctor.NEVER
    ),
    "name-unresolved": Code(
        "error; warning for an absent node that the cluster already has",
        "A name does not resolve, or leads to a loopback address",
        "Add DNS entries, `NodeAddr`, or `State: CLOUD` or `FUTURE`",
        InDoctor.ALWAYS,
        is_host_fault=True,
    ),
    "node-left-out": Code(
        "warning",
        "A host was never measured, so it is not in slurm.conf",
        "Let a run reach it, or declare its hardware",
    ),
    "node-out-of-service": Code(
        "warning",
        "Slurm itself has drained or downed a node",
        "Remove the cause, and resume it with `scontrol`",
        InDoctor.NEVER,
    ),
    "packages-mixed": Code(
        "error",
        "Slurm is installed from another source",
        "Set `slurm_package_source` to match, or `slurm_install_packages: false`",
        is_host_fault=True,
    ),
    "packages-unknown": Code(
        "error",
        "No package names are known for this OS and source",
        "Name them in `slurm_packages`, or install Slurm yourself",
    ),
    "path-foreign": Code(
        "warning",
        "A setting names a directory or log that is [the site's own](slurm.md#owners-and-modes), or of the wrong type",
        "Name a new path, or give this one to SlurmUser yourself",
    ),
    "slurm-missing": Code(
        "error",
        "`slurm_install_packages` is false, and a unit or `scontrol` is missing",
        "Install your build, and set `slurm_bin_dir`",
        is_host_fault=True,
    ),
    "state-missing": Code(
        "warning",
        "The controller has no saved state, although its nodes already run slurmd, so the queue starts empty",
        "[Restore it](how-to/back-up-and-restore.md)",
    ),
    "uid-assumed": Code("warning", "`image` could not ask the controller for SlurmUser's uid", "Set `slurm_user_id`"),
    "uid-mismatch": Code(
        "error",
        "A service account's uid differs between hosts, or from `slurm_user_id`",
        "Stop its daemons, and renumber it with `usermod`",
        is_host_fault=True,
    ),
    "bar-ineffective": Code(
        "warning",
        "A user who is barred can still submit jobs, because limits are not enforced or a QOS overrides the bar",
        "Enforce `limits` and `qos`, and give no QOS both `GrpSubmitJobs` and a `MaxSubmitJobs` limit",
        InDoctor.ALWAYS,
    ),
    "members-unknown": Code(
        "warning",
        "A group in `unix_groups` does not resolve, its directory does not answer, or a member cannot be taken",
        "Mend the directory, or correct the name. Nobody is removed meanwhile",
        InDoctor.ALWAYS,
    ),
    "user-unknown": Code(
        "warning",
        "A user in `slurm_users` has no Unix account on the controller",
        "Correct the name, or create the account",
        InDoctor.ALWAYS,
    ),
    "reservation-ended": Code(
        "warning", "A reservation had ended before it was first applied", "Correct its times, or remove it"
    ),
    "site-first": Code(
        "error",
        "For the playbook `accounts`, the cluster is not running, or still lacks a change that the accounts or "
        "reservations depend on",
        "Run `site`",
    ),
    "users-locked-out": Code(
        "error; warning with `slurm_allow_lockout`",
        "After the change, [nobody's plain job could start](safety.md#who-may-run-what)",
        "Correct the setting, or set `slurm_allow_lockout`",
        InDoctor.NEVER,
    ),
    "users-stopped": Code(
        "warning", "The plain jobs of the named users could never start", "Correct the setting, unless that is meant"
    ),
    "users-unassociated": Code(
        "error",
        "Turning on `AccountingStorageEnforce` would cancel jobs that have no association",
        "Declare their users in `slurm_users` first",
        InDoctor.NEVER,
    ),
    "version-detected": Code(
        "warning",
        "`slurm_version` is not the release that is installed or on offer, which is the one that counts",
        "Correct it, or run `upgrade`",
    ),
    "version-skew": Code(
        "error; warning in `doctor` if they can work together",
        "A host's Slurm differs from the controller's",
        "Give the hosts one OS release or build, or run `upgrade`",
        is_host_fault=True,
    ),
    "version-unsupported": Code(
        "error",
        "The Slurm that the controller has, or is offered, is older than any that is supported",
        "Upgrade it, or add a newer package source",
    ),
}

DOCTOR = {
    "change-unfinished": Code("error", "A run was interrupted in the middle of a change", "Run `site`"),
    "config-drift": Code("error for Slurm's shared files; else warning", "A file was edited or removed", "Run `site`"),
    "accounts-drift": Code(
        "warning; error if slurmdbd does not answer", "The accounts are not as they are declared", "Run `site`"
    ),
    "reservations-drift": Code("warning", "The reservations are not as they are declared", "Run `site` or `accounts`"),
    "live-drift": Code(
        "warning", "A partition, node or setting was changed with scontrol", "Undo that, or put it into the inventory"
    ),
    "privilege-undeclared": Code(
        "warning",
        "A user has an AdminLevel or a coordinator's role that the inventory does not declare",
        "Declare the privilege, or take it away with sacctmgr",
    ),
    "partitions-closed": Code("error", "No partition takes jobs", "Set one to `State: UP`, or resume its nodes"),
    "config-pending": Code(
        "warning", "The inventory has changes that the cluster lacks", "Read them with `site --check --diff`"
    ),
    "daemon-dead": Code("error", "A daemon is not running", "Read its journal, and run `site`"),
    "daemon-disabled": Code("warning", "A daemon would not start after a reboot", "Run `site`"),
    "daemon-outdated": Code("warning", "A daemon still runs a program that its package has replaced", "Run `site`"),
    "gid-mismatch": Code("error", "SlurmUser's gid differs from the controller's", "Renumber it with `groupmod`"),
    "key-stale": Code("error", "munged has loaded another key than the one in its file", "Run `site`"),
    "key-wrong": Code("error", "A key on disk is not the cluster's", "Run `site`"),
    "mode-wrong": Code("error", "A file or directory has the wrong owner or mode", "Run `site`"),
    "node-drained": Code(
        "error if Slurm did it; else warning",
        "A node is out of service",
        "Remove the cause, and resume it with `scontrol`. If `maintain` has drained it, run that again",
    ),
    "node-unregistered": Code("error", "A node has not registered with slurmctld", "Run `site`"),
    "package-missing": Code("error", "A package is not installed", "Run `site`"),
    "port-closed": Code("error", "One host cannot reach another's daemon", "Open the port"),
}

OPERATIONS = {
    "backup-incomplete": Code(
        "error; warning where no host has the database, or `scontrol` fails",
        "A backup cannot get the state, the database or Slurm's version",
        "Run it when the host is back",
    ),
    "backup-unusable": Code(
        "error",
        "The backup is damaged, another cluster's, or from a release whose state the hosts' Slurm cannot read",
        "Name another backup, or install that release on the hosts",
    ),
    "controller-running": Code(
        "error", "A restore would replace a slurmctld that still runs", "Stop it, or set `slurm_restore_state` to false"
    ),
    "image-running": Code(
        "error; warning if there is no group `slurm_image` and other hosts are images",
        "systemd runs on a host that was taken for an image",
        "Use `site` there",
    ),
    "history-lost": Code(
        "warning",
        "A database that is restored alone lacks what has happened since the backup",
        "Repeat what was changed by hand with sacctmgr",
    ),
    "key-renewed": Code(
        "warning",
        "No host has a key any more, and the backup's may have been rotated away, so the restore makes a new one",
        "Hand out new tokens, and copy the key to hosts outside the inventory",
    ),
    "restore-unfinished": Code(
        "error", "A restore stopped before it had taken ended jobs out of the queue", "Run `restore` again"
    ),
    "cluster-unconverged": Code("error", "The cluster is not yet as its inventory says", "Run `site` first"),
    "upgrade-held": Code(
        "error; warning if `slurm_version`, a pin or an exclude only keeps a version that no other host gets",
        "A hold, pin, versionlock or exclude keeps a Slurm package, or one that it needs, from its upgrade",
        "Release the package, or change `slurm_version`",
    ),
    "upgrade-refused": Code(
        "error",
        "The jump is [too far](how-to/upgrade-slurm.md), hosts are offered different releases or not that of "
        "`slurm_version`, some were not reached, or the new release would refuse the configuration",
        "Upgrade to an intermediate release first, use one package source, include every host, or correct the settings",
    ),
    "upgrade-unavailable": Code("error", "`slurm_install_packages` is false", "Upgrade your own build yourself"),
}

ADOPT = {
    "adopt-file-differs": Code(
        "warning",
        "A file differs between the hosts, and an inventory can hold only one version of it; or slurm.conf was "
        "edited after slurmctld had read it",
        "Compare them before you run `site`",
    ),
    "adopt-file-left": Code(
        "warning",
        "A file was not carried over, or one that the nodes may have is missing here",
        "Put it beside slurm.conf and adopt again, or add it to the inventory",
    ),
    "adopt-host-unknown": Code("warning", "The controller is named `localhost`", "Give it an `ansible_host`"),
    "adopt-host-unread": Code(
        "warning",
        "A node or the database host of a running site is not in the given inventory, or did not answer",
        "Let the inventory reach it and adopt again, or compare its files yourself",
    ),
    "adopt-include-assumed": Code(
        "warning",
        "A file in the copied folder was read in place of an absolute path, and may be another",
        "Check that it is the file that the hosts have at that path",
    ),
    "adopt-incomplete": Code(
        "error",
        "An included or sibling file cannot be read, a value is not UTF-8, or `adopt_host` cannot be read",
        "Make every file readable, in UTF-8; start slurmctld and slurmdbd",
    ),
    "adopt-nodes-declared": Code(
        "warning", "Some nodes are not hosts of the inventory", "Set them up yourself, or add them to `hosts`"
    ),
    "adopt-password-needed": Code(
        "warning", "A password was left out", "[Define its vaulted variable](adopt.md#passwords)"
    ),
    "adopt-setting-left": Code(
        "warning",
        "Something in a sacctmgr dump or a running site's accounts was not carried over, or the dump defines no QOS",
        "Keep it with sacctmgr, and read [what pruning would remove](adopt.md#accounts-users-and-qos)",
    ),
    "adopt-unproved": Code(
        "error",
        "The files have a setting that an inventory cannot express",
        "Remove it from a copy of the files, and adopt the copy",
    ),
    "adopt-version-assumed": Code(
        "warning",
        "The default release would refuse the files, so they are read as another release's",
        "Set `slurm_version`",
    ),
}

CODES = {**LAYERS, **INVENTORY, **PLAN, **DOCTOR, **OPERATIONS, **ADOPT}
