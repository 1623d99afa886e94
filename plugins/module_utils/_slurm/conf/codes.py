"""Every finding about Slurm's files. The codes are public: add to them, and never rename one."""

from __future__ import annotations

import re

from ..._findings import ERROR, WARNING, Finding, Place
from ..._invisible import printable
from ..._secrets import PASSWORD_WORD, hidden_in_value

ERRORS = {
    "address-count": "NodeAddr, NodeHostname, BcastAddr or Port does not pair up with the line's nodes.",
    "controller-duplicate": "Two controllers have the same name.",
    "file-unreadable": "The file is missing, is not a regular file, or may not be read.",
    "gres-invalid": "slurmd would refuse a line of gres.conf.",
    "hostlist-invalid": "A hostlist cannot be expanded, or is empty where names are needed.",
    "include-invalid": "An Include names a missing file, uses a wildcard, or uses %c before ClusterName.",
    "include-loop": "A file includes itself, directly or through others.",
    "job-container-invalid": "slurmd would not start because of a node's lines in job_container.conf.",
    "limit-exceeded": "The input is past a limit of size, nesting or count.",
    "node-cpus-invalid": "The select plugin refuses a node's CPU layout.",
    "node-duplicate": "A node is defined twice.",
    "node-name-reserved": "A node has a name that Slurm reserves, or that a NodeSet has.",
    "option-misplaced": "The key exists, but not in this file or on this kind of line.",
    "option-removed": "This release no longer accepts the key.",
    "option-too-new": "The key came in a later release.",
    "option-unknown": "No release has the key.",
    "partition-duplicate": "A partition is defined twice.",
    "partition-unknown-node": "A partition has a member that is neither a node nor a NodeSet.",
    "plugin-misspelt": "A plugin's name is nearly that of one of Slurm's own, or lacks its prefix.",
    "plugin-unavailable": "The plugin was removed before this release, or came after it.",
    "resource-invalid": "The layers of a resource in resources.yaml do not fit the nodes, or each other.",
    "setting-missing": "A setting is mandatory, or another setting needs it.",
    "settings-conflict": "Two settings, or two values of one, exclude each other.",
    "syntax": "A line is not made of Key=value pairs, or a YAML file is not YAML that Slurm reads.",
    "topology-invalid": "The switches or blocks of topology.conf or topology.yaml do not form a usable topology.",
    "topology-unknown": "A node's or partition's Topology names a topology, or a place in one, that does not exist.",
    "tres-unknown": "A trackable resource is of no known type, or is weighted without being tracked.",
    "value-invalid": "The value is not of the key's type, or not one that the key allows.",
    "value-unavailable": "The value was removed before this release, or came after it.",
}

WARNINGS = {
    "address-shared": "Several nodes share one address or host name, which only some builds of Slurm allow.",
    "cluster-name-too-long": "ClusterName has more characters than the accounting database can hold.",
    "container-unusable": "Slurm would reject oci.conf, so every job with --container fails.",
    "default-not-inherited": "A DEFAULT line sets a key that later lines do not take from it.",
    "file-not-checked": "A file that the configuration needs was not there to check, or one that is there is unused.",
    "gres-conf-missing": "A node declares GPUs, and there is no gres.conf to say where they are.",
    "gres-count-mismatch": "gres.conf gives a node fewer devices than slurm.conf declares, so it would be drained.",
    "gres-uncounted": "AutoDetect finds GPUs that slurm.conf does not declare, so no job gets them.",
    "gres-undeclared": "A generic resource is missing from GresTypes, so Slurm drops it.",
    "gres-unusable": "slurmd would ignore a device of gres.conf, or its node may not start or take jobs.",
    "include-assumed": "A file beside slurm.conf was read in place of an Include's absolute path, and may be another.",
    "job-container-unusable": "job_container.conf makes jobs fail, or may keep slurmd from starting on a node.",
    "node-cpus-mismatch": "A node's CPUs, sockets, cores and threads do not add up, so Slurm changes them.",
    "node-unknown": "DownNodes, SuspendExcNodes, an unused NodeSet or a file such as gres.conf names an unknown node.",
    "option-deprecated": "The key works, but has a successor.",
    "option-ignored": "This release reads the key and does nothing with it.",
    "option-repeated": "A key that takes one value is set twice. The last one wins.",
    "partition-no-default": "No partition is the default, so a job that names none is rejected.",
    "partition-several-defaults": "Several partitions are the default. The last one wins.",
    "password-exposed": "A password is in slurm.conf, which every user can read.",
    "plain-job-fails": "The daemons start, but a job that asks for nothing special is refused, waits or fails.",
    "plugin-fails-later": "slurmctld would start, but slurmd or a command would not find the plugin.",
    "plugin-unknown": "The plugin is not one of Slurm's own, so it must be installed separately.",
    "program-unusable": "A setting such as Prolog names a folder, or something else that Slurm cannot run.",
    "setting-ineffective": "Another setting, or the lack of one, cancels this one.",
    "state-volatile": "StateSaveLocation is in a place that a reboot empties, so the queue would be lost.",
    "topology-overridden": "There is a topology.yaml, so Slurm does not read topology.conf.",
    "unverified": "The release is newer than any that the checks know, and they do not know this key or value.",
    "value-ignored": "Slurm drops or resets the value, and carries on.",
    "value-surprising": "Slurm reads the value, but probably not as it was meant.",
    "version-unknown": "The release is older or newer than those that the checks know.",
}

_SEVERITY = {**dict.fromkeys(ERRORS, ERROR), **dict.fromkeys(WARNINGS, WARNING)}
# Some values are lists of further pairs, which may hold a password, and under a misspelt name too.
_PASSWORD = re.compile(rf"((?:{PASSWORD_WORD}|pass[a-z]{{0,4}})\s*=).*", re.IGNORECASE | re.DOTALL)
_LONGEST_SHOWN = 80
_LONGEST_SEARCHED = 2000


def finding(code: str, message: str, place: Place) -> Finding:
    return Finding(_SEVERITY[code], code, message, place.file, place.line)


def shown(text: str) -> str:
    """Text from a file, made fit for a message: short, with nothing invisible and no password."""
    # Before the cut, which could take away the @ by which a URL's password is known.
    text = hidden_in_value(text[:_LONGEST_SEARCHED])
    if len(text) > _LONGEST_SHOWN:
        text = text[:_LONGEST_SHOWN] + "..."
    text = _PASSWORD.sub(r"\1********", text)
    return printable(text) or '""'
