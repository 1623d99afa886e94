"""Tells who took a node or a partition out of service: Slurm itself, an administrator, or one of our runs."""

from __future__ import annotations

from collections.abc import Mapping

from ..protocol.records import ClusterRecord
from ..protocol.surveys import LiveNode

DRAINED_FOR_CHANGE = "batchyard: closed for a change"
MISSED_A_CHANGE = "batchyard: failed during a change; run site.yml"
# The marks in a reason by which the playbook maintain, and the module slurm_node, know that they may resume a node.
# Each writes its first. The playbook must not resume a node that an administrator has drained with the module.
BY_PLAYBOOK = ("(batchyard maintain)",)
BY_MODULE = ("(batchyard slurm_node)", *BY_PLAYBOOK)

# Slurm's own reasons, for when their author's name is lost.
_SLURMS_WORDS = (
    "Prolog error",
    "Epilog error",
    "Prolog/Epilog failure",
    "Job env setup error",
    "batch job complete failure",
    "Duplicate jobid",
    "Bad core count",
    "Not responding",
    "ResumeTimeout reached",
    "Node unexpectedly rebooted",
)

Marks = tuple[str, ...]


def maintenance_reason(text: str, marks: Marks) -> str:
    """The site's reason on one line, with its mark."""
    return " ".join([*text.replace('"', "'").split(), marks[0]])


def is_in_maintenance(node: LiveNode, marks: Marks = BY_PLAYBOOK) -> bool:
    return node["closed"] and any(mark in node["reason"] for mark in marks)


def is_asleep(node: LiveNode) -> bool:
    """Whether Slurm's power saving has switched the node off, or is switching it off or on."""
    return any(flag in node["state"] for flag in ("POWERED_DOWN", "POWERING_DOWN", "POWERING_UP"))


def is_down(node: LiveNode) -> bool:
    """POWERED_DOWN and its like do not count."""
    return "DOWN" in node["state"].replace("*", "").split("+")


def is_down_for_silence(node: LiveNode) -> bool:
    return is_down(node) and "DRAIN" not in node["state"] and node["reason"] == "Not responding"


def is_future(node: LiveNode) -> bool:
    """slurmctld also gives this state to a node whose name does not resolve."""
    return node["state"].startswith("FUTURE")


def is_mismatch(node: LiveNode) -> bool:
    """Whether the node has less than its line in slurm.conf promises."""
    return node["reason"].startswith(("Low ", "gres/"))


def missed_a_change(node: LiveNode) -> bool:
    """Slurm may append a reason of its own to ours."""
    return "DRAIN" in node["state"] and MISSED_A_CHANGE in node["reason"]


def is_closed_by_others(node: LiveNode) -> bool:
    is_ours = node["reason"] == DRAINED_FOR_CHANGE or missed_a_change(node) or is_in_maintenance(node, BY_MODULE)
    return node["closed"] and not is_ours


def is_slurms_own(node: LiveNode, slurm_user: str) -> bool:
    """An administrator's reason carries their name. Slurm's carries SlurmUser's, or root's for a mismatch."""
    return is_closed_by_others(node) and (node["reason_by"] == slurm_user or is_mismatch(node))


def has_slurms_words_by_root(node: LiveNode) -> bool:
    return node["reason_by"] == "root" and node["reason"] in _SLURMS_WORDS


def drained_state(state: str) -> str:
    """The partition state that takes no new jobs and otherwise behaves as before."""
    return "DRAIN" if state == "UP" else "INACTIVE"


def states_without_run(live: Mapping[str, str], record: ClusterRecord) -> dict[str, str]:
    """Each partition's state, as it would be if no unfinished run had drained it or made slurmctld reset it."""
    drained = {
        name: state for name, state in record.get("closed", {}).items() if live.get(name) == drained_state(state)
    }
    return {**live, **drained, **record.get("partition_states", {})}
