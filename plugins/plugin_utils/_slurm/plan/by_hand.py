"""What was changed by hand, in files or with scontrol: what a change keeps of it, and what it resets."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._slurm.conf.meaning import Meaning, Partition, canonical
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.live.reasons import DRAINED_FOR_CHANGE, is_slurms_own, states_without_run
from ....module_utils._slurm.protocol.surveys import LiveCluster
from ....module_utils._wording import some
from ..observed.cluster import ObservedCluster

_FLAGS = ("Default", "ExclusiveUser", "Hidden", "LLN", "ReqResv", "RootOnly")
# The settings that scontrol can change, each with what it shows where the files do not set it.
_PARTITION_SETTINGS = {
    **dict.fromkeys(_FLAGS, "NO"),
    **dict.fromkeys(("AllocNodes", "AllowAccounts", "AllowGroups", "AllowQos"), "ALL"),
    **dict.fromkeys(("Alternate", "DenyAccounts", "DenyQos", "TRESBillingWeights"), ""),
    **dict.fromkeys(("MaxCPUsPerNode", "MaxCPUsPerSocket", "MaxNodes", "MaxTime"), "UNLIMITED"),
    **dict.fromkeys(("DefaultTime", "OverTimeLimit"), "NONE"),
    **dict.fromkeys(("DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode"), "UNLIMITED"),
    **dict.fromkeys(("GraceTime", "MinNodes"), "0"),
    **dict.fromkeys(("PriorityJobFactor", "PriorityTier"), "1"),
    "OverSubscribe": "NO",
    "QOS": "N/A",
}
_NODE_SETTINGS = {"Weight": "1", "Features": ""}
_GLOBAL_SETTINGS = {
    "SlurmctldDebug": "info",
    "DebugFlags": "",
    "FairShareDampeningFactor": "1",
    "SuspendExcNodes": "",
    "SuspendExcParts": "",
}
# For these, scontrol shows 0 as UNLIMITED.
_ZERO_IS_UNLIMITED = ("DefMem", "MaxMem")
_LINES_SHOWN = 5
_LINE_LENGTH = 120


def declared_state(partition: Partition) -> str:
    return partition.settings.get("State", "UP").upper()


def nodes_out_of_service(files: Meaning | None, states: tuple[str, ...] = ("DOWN", "DRAIN", "FAIL")) -> dict[str, str]:
    """The nodes that the files declare in one of these states, each with its declared reason."""
    declared = {**files.nodes, **files.down_nodes} if files else {}
    return {
        name: values.get("Reason", "")
        for name, values in declared.items()
        if values.get("State", "").upper().startswith(states)
    }


def closed_by_hand(observed: ObservedCluster) -> dict[str, str]:
    """The partitions that somebody has taken out of service, each with its state."""
    old = observed.verified.partitions if observed.verified else {}
    states = _partition_states(observed)
    return {
        name: state for name, state in states.items() if name in old and state not in ("UP", declared_state(old[name]))
    }


def changed_states(old: Meaning | None, new: Meaning) -> dict[str, str]:
    """The partitions whose declared State differs, each with the new one."""
    return {
        name: declared_state(partition)
        for name, partition in new.partitions.items()
        if old and name in old.partitions and declared_state(old.partitions[name]) != declared_state(partition)
    }


def released_nodes(observed: ObservedCluster, new: Meaning) -> tuple[set[str], set[str]]:
    """The nodes that are no longer declared out of service: those to resume, and those that have another reason."""
    old = nodes_out_of_service(observed.verified)
    released = (old.keys() - nodes_out_of_service(new, ("DOWN", "DRAIN", "FAIL", "FUTURE")).keys()) & new.nodes.keys()
    slurm_user = observed.verified_setting("SlurmUser", "root")
    staying = {
        name
        for name, node in observed.live_nodes.items()
        if name in released and node["closed"] and node["reason"] not in ("", old[name], DRAINED_FOR_CHANGE)
        if not is_slurms_own(node, slurm_user) or slurm_user == "root"
    }
    return released - staying, staying


def live_edit_lines(observed: ObservedCluster, new: Meaning) -> Iterator[str]:
    """For the plan of a run in which slurmctld rereads its files."""
    old, live = observed.verified, observed.live
    resumed, staying = released_nodes(observed, new)
    if resumed:
        yield f"resume {fold(resumed)}, which the inventory no longer takes out of service"
    if staying:
        yield f"leave {fold(staying)} out of service, because an administrator has given a reason of their own"
    if not old:
        return
    if observed.controller["saved_partitions"] is None:
        yield "give each partition its declared State, because the states that slurmctld has saved cannot be read"
    kept, changed = closed_by_hand(observed), changed_states(old, new)
    for name, state in _partition_states(observed).items():
        if name in new.partitions and name in kept and name not in changed:
            yield f"partition {name}: keep State={state}, which was set with scontrol. Its nodes are drained meanwhile"
    # A run that was cut off may have loaded other files than the verified ones.
    if live and not observed.was_interrupted:
        for where, text in _resets(observed, live, old, new):
            yield f"{where}reset {text}, which was set with scontrol"


def live_differences(observed: ObservedCluster) -> Iterator[str]:
    """How the running slurmctld differs from the files with which it was last verified."""
    old, live = observed.verified, observed.live
    if not old or not live or observed.was_interrupted:
        return
    static = {name for name, node in live["nodes"].items() if not node["dynamic"]}
    # scontrol does not list these.
    hidden = nodes_out_of_service(old, ("CLOUD", "FUTURE"))
    for names, what in ((static - old.nodes.keys(), "has"), (old.nodes.keys() - static - hidden.keys(), "lacks")):
        if names:
            yield f"slurmctld {what} {fold(names)}, unlike the inventory"
    for name in sorted(live["partitions"].keys() ^ old.partitions.keys()):
        yield f"slurmctld {'lacks' if name in old.partitions else 'has'} the partition {name}, unlike the inventory"
    for name, state in closed_by_hand(observed).items():
        yield f"partition {name}: State={state} was set with scontrol"
    yield from (f"{where}{text} was set with scontrol" for where, text in _resets(observed, live, old, old))


def _partition_states(observed: ObservedCluster) -> dict[str, str]:
    live = {name: each["State"] for name, each in observed.live["partitions"].items()} if observed.live else {}
    return states_without_run(live or observed.controller["saved_partitions"] or {}, observed.record)


def _resets(observed: ObservedCluster, live: LiveCluster, old: Meaning, new: Meaning) -> Iterator[tuple[str, str]]:
    """A value counts as set by hand if none of the files that slurmctld may have read gives it."""
    files = [old, new, *filter(None, [observed.on_disk])]
    if not str(old.settings.get("SlurmctldDebug", "")).isdecimal():
        own = [{key: str(value) for key, value in each.settings.items()} for each in files]
        # scontrol leaves out the settings of a plugin that is not in use.
        shown = {key: value for key, value in live["settings"].items() if value}
        yield from (("", text) for text in _differing("slurm", _GLOBAL_SETTINGS, shown, own))
    flags, states = str(new.settings.get("ReconfigFlags", "")).lower(), _partition_states(observed)
    for name, shown in live["partitions"].items():
        declared = [each.partitions[name] for each in files if name in each.partitions]
        if name not in old.partitions or name not in new.partitions or "keeppartinfo" in flags:
            continue
        shown = {**shown, "QOS": shown.get("QoS", "N/A")}
        texts = list(_differing("partition", _PARTITION_SETTINGS, shown, [each.settings for each in declared]))
        members = {node for node in expand(shown["Nodes"]) if node in old.nodes or node in new.nodes}
        if all(members != set(each.nodes) for each in declared):
            texts.append(f"Nodes={shown['Nodes']}")
        if states[name] == "UP" and all(declared_state(each) != "UP" for each in declared) and "keeppart" not in flags:
            texts.append("State=UP")
        yield from ((f"partition {name}: ", text) for text in texts)
    # A plugin reports features of its own.
    settings = {"Weight": "1"} if "NodeFeaturesPlugins" in old.settings else _NODE_SETTINGS
    nodes = defaultdict(list)
    for name in live["nodes"].keys() & old.nodes.keys() & new.nodes.keys():
        shown = live["nodes"][name]["settings"]
        if any(shown[key] != old.nodes[name].get(key, unset) for key, unset in settings.items()):
            for text in _differing("node", settings, shown, [each.nodes.get(name, {}) for each in files]):
                nodes[text].append(name)
    yield from sorted((f"{fold(names)}: ", text) for text, names in nodes.items())


def _differing(
    section: str, unset: Mapping[str, str], shown: Mapping[str, str], declared: Sequence[Mapping[str, str]]
) -> Iterator[str]:
    def plain(key: str, text: str) -> frozenset[str]:
        text = "" if text == "(null)" else "UNLIMITED" if text == "0" and key.startswith(_ZERO_IS_UNLIMITED) else text
        items = expand(text) if key in ("AllocNodes", "SuspendExcNodes") and ":" not in text else split(text)
        # OverSubscribe=YES is shown as YES:4.
        return frozenset(canonical(section, key, item).lower().removesuffix(":4") for item in items)

    for key in unset:
        if key in shown and all(plain(key, shown[key]) != plain(key, each.get(key, unset[key])) for each in declared):
            yield f"{key}={shown[key]}"


def hand_edit(observed: ObservedCluster, host: str, path: str) -> str:
    """Says that the file was edited by hand, and in which lines where that is known. Empty if it was not."""
    survey, name = observed.surveys[host], posixpath.basename(path)
    verified = observed.record.get("files", {}).get(name) if path == f"{survey['config_dir']}/{name}" else None
    text = survey["edited"].get(path)
    # The controller's shared files are known whatever release has written them.
    if text is None and verified and host == observed.state_host and not _may_be_stale(observed, host):
        text = observed.controller["files"].get(name)
    if text is None or text == verified:
        return ""
    if not text or not verified:
        return "edited by hand"
    ours, theirs = verified.splitlines(), text.splitlines()
    added, removed = set(theirs) - set(ours), set(ours) - set(theirs)
    keys = {line.partition(" ")[0] if " " in line else line.partition("=")[0] for line in added}
    changes = [
        *(f"line {number} is `{line[:_LINE_LENGTH]}`" for number, line in enumerate(theirs, 1) if line in added),
        *(
            f"`{line[:_LINE_LENGTH]}` is gone"
            for line in ours
            if line in removed and keys.isdisjoint((line.partition(" ")[0], line.partition("=")[0]))
        ),
    ]
    return f"edited by hand ({some(changes, _LINES_SHOWN, '; ')})" if changes else "edited by hand"


def _may_be_stale(observed: ObservedCluster, host: str) -> bool:
    return observed.was_interrupted or host in observed.record.get("behind", ())
