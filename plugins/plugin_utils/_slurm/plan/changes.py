"""Compares two configurations by meaning, and says what each difference needs on a given Slurm."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ....module_utils._secrets import hidden_in_value
from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.checks.gres import SHARED, entries_of
from ....module_utils._slurm.conf.layout import KEYS as LAYOUT_KEYS
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.daemons import DAEMONS, RequiredAction
from ....module_utils._slurm.software.versions import NEVER, V23_11, V24_11, Version
from ....module_utils._wording import grouped

ACTION_TEXTS = {
    RequiredAction.NOTHING: "nothing",
    RequiredAction.RECONFIGURE: "reconfigure",
    RequiredAction.RESTART_CONTROLLER: "restart slurmctld",
    RequiredAction.RESTART_ALL: "restart slurmctld and slurmd",
    RequiredAction.RESTART_TOGETHER: "restart slurmctld and slurmd together",
}

# What a node is to a running job.
NODE_SHAPE = (*LAYOUT_KEYS, "Gres", "NodeAddr", "NodeHostname", "Port", "CoreSpecCount", "CpuSpecList")

# An action, the first release in which a reconfigure does instead, and the settings. Any other takes a reconfigure.
_RESTARTS = (
    (
        RequiredAction.RESTART_TOGETHER,
        NEVER,
        "AuthInfo AuthType ClusterName CredType HashPlugin SelectType SlurmctldAddr SlurmctldHost SlurmctldPort "
        "SlurmdPort SlurmdSpoolDir SlurmdUser SlurmUser StateSaveLocation SwitchType TLSType",
    ),
    # A slurmd that fails to reconfigure carries on in silence, to die at its next start. A restart shows the fault.
    (
        RequiredAction.RESTART_ALL,
        NEVER,
        "AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInterconnectType AcctGatherProfileType CoreSpecPlugin "
        "GresTypes JobAcctGatherType JobContainerType MpiDefault NamespaceType PluginDir PrologFlags ProctrackType "
        "SlurmdParameters TaskPlugin TopologyPlugin",
    ),
    (RequiredAction.RESTART_ALL, V23_11, "AccountingStorageType MaxNodeCount SelectTypeParameters"),
    (RequiredAction.RESTART_CONTROLLER, NEVER, "AuthAltParameters AuthAltTypes"),
    (
        RequiredAction.RESTART_CONTROLLER,
        V23_11,
        "AccountingStorageEnforce AccountingStorageHost AccountingStoragePort AccountingStorageTRES BurstBufferType "
        "JobCompType MaxJobCount PowerPlugin PreemptType PriorityType ResumeProgram SchedulerType SlurmctldParameters "
        "SuspendProgram SuspendTime",
    ),
)
_SETTING_ACTIONS = {name: (action, until) for action, until, names in _RESTARTS for name in names.split()}
# Before 23.11 a reconfigure passes over a plugin that does not load, and the next start dies on it.
_PLUGIN = re.compile(r"(Type|Plugins?)$")
_PLUGIN_ACTION = (RequiredAction.RESTART_CONTROLLER, V23_11)
_NODES_RECONFIGURE_FROM = V24_11


class Difference(NamedTuple):
    text: str
    action: RequiredAction


def differences(old: Meaning, new: Meaning, version: Version) -> list[Difference]:
    return [
        *_of_settings(old, new, version),
        *_of_nodes(old, new, version),
        *_of_down_nodes(old, new),
        *_of_partitions(old, new),
        *_of_records(old, new),
        *(
            Difference(f"cgroup.conf: {text}", RequiredAction.RESTART_ALL)
            for __, text in changed_values(old.cgroup, new.cgroup)
        ),
        *_of_other_files(old, new, version),
    ]


def _of_other_files(old: Meaning, new: Meaning, version: Version) -> Iterator[Difference]:
    """Where a reconfigure adds nodes, it also gives them their GRES and their place in the topology."""
    takes_nodes = version >= _NODES_RECONFIGURE_FROM
    if changed := {name for name in (*old.gres, *new.gres) if old.gres.get(name) != new.gres.get(name)}:
        is_light = takes_nodes and changed <= old.nodes.keys() ^ new.nodes.keys()
        yield Difference("gres.conf changes", RequiredAction.RECONFIGURE if is_light else RequiredAction.RESTART_ALL)
    topologies = {"conf": (old.topology, new.topology), "yaml": (old.topology_yaml, new.topology_yaml)}
    for kind, (was, now) in topologies.items():
        if was != now:
            is_light = takes_nodes and bool(was and now) and old.nodes.keys() != new.nodes.keys()
            action = RequiredAction.RECONFIGURE if is_light else RequiredAction.RESTART_ALL
            yield Difference(f"topology.{kind} changes", action)


def restarts_for(found: list[Difference]) -> dict[str, str]:
    """The daemons that the differences restart, each with the first difference that takes it."""
    return {
        name: f"of this change: {difference.text}"
        for name, row in DAEMONS.items()
        for difference in reversed(found)
        if row.restarted_by and difference.action >= row.restarted_by
    }


def reshaped_nodes(old: Meaning, new: Meaning) -> list[str]:
    """Those that change under their running jobs in a way that may end them."""
    return [
        name
        for name, was in old.nodes.items()
        if name in new.nodes
        and (
            any(was.get(key) != new.nodes[name].get(key) for key in NODE_SHAPE if key != "Gres")
            or _changes_devices(name, old, new)
        )
    ]


def _changes_devices(node: str, old: Meaning, new: Meaning) -> bool:
    """slurmctld ends a job when the devices of a GRES that it holds change.

    A GRES that is only a count may change or go. No job can hold a new one, unless that shares the GPUs.
    """
    if (old.nodes[node].get("Gres"), old.gres.get(node)) == (new.nodes[node].get("Gres"), new.gres.get(node)):
        return False
    was, now = _gres_by_name(node, old), _gres_by_name(node, new)
    for name in {*was, *now.keys() & SHARED}:
        lines = (line for each in (was, now) for line in each.get(name, ()))
        has_devices = name in ("gpu", *SHARED) or any("File" in line or "MultipleFiles" in line for line in lines)
        if has_devices and was.get(name) != now.get(name):
            return True
    return False


def _gres_by_name(node: str, files: Meaning) -> dict[str, list[Mapping[str, object]]]:
    """The node's entries in slurm.conf and its lines in gres.conf. A line without a name detects GPUs."""
    entries = entries_of(files.nodes[node].get("Gres", ""))
    lines: list[Mapping[str, object]] = [{"Name": name, "Type": kind, "Count": count} for name, kind, count in entries]
    return grouped((str(line.get("Name", "gpu")), line) for line in (*lines, *files.gres.get(node, ())))


def _of_settings(old: Meaning, new: Meaning, version: Version) -> Iterator[Difference]:
    for name, text in changed_values(old.settings, new.settings):
        action, until = _SETTING_ACTIONS.get(
            name, _PLUGIN_ACTION if _PLUGIN.search(name) else (RequiredAction.RECONFIGURE, NEVER)
        )
        option = options.find("slurm", name)
        # A survey hides passwords, so they cannot be compared by meaning.
        if not (option and option.secret):
            yield Difference(text, action if version < until else RequiredAction.RECONFIGURE)


def _of_nodes(old: Meaning, new: Meaning, version: Version) -> Iterator[Difference]:
    structural = RequiredAction.RECONFIGURE if version >= _NODES_RECONFIGURE_FROM else RequiredAction.RESTART_TOGETHER
    for verb, names in (("add", new.nodes.keys() - old.nodes.keys()), ("remove", old.nodes.keys() - new.nodes.keys())):
        if names:
            yield Difference(f"{verb} {fold(names)}", structural)
    edits = defaultdict(list)
    for name in old.nodes:
        if name in new.nodes and old.nodes[name] != new.nodes[name]:
            for key, text in changed_values(old.nodes[name], new.nodes[name]):
                edits[key, f"{key} changes" if key in ("NodeAddr", "NodeHostname") else text].append(name)
    for (key, text), edited in edits.items():
        yield Difference(f"{fold(edited)}: {text}", structural if key in NODE_SHAPE else RequiredAction.RECONFIGURE)


def _of_down_nodes(old: Meaning, new: Meaning) -> Iterator[Difference]:
    edits = defaultdict(list)
    for name in new.nodes:
        was, now = old.down_nodes.get(name, {}), new.down_nodes.get(name, {})
        edits[", ".join(text for __, text in changed_values(was, now))].append(name)
    for text, names in edits.items():
        if text:
            yield Difference(f"DownNodes={fold(names)}: {text}", RequiredAction.RECONFIGURE)


def _of_records(old: Meaning, new: Meaning) -> Iterator[Difference]:
    for lead in {**old.records, **new.records}:
        if lead not in old.records or lead not in new.records:
            yield Difference(f"{'add' if lead in new.records else 'remove'} {lead}", RequiredAction.RECONFIGURE)
        elif texts := [text for __, text in changed_values(old.records[lead], new.records[lead])]:
            yield Difference(f"{lead}: {', '.join(texts)}", RequiredAction.RECONFIGURE)


def _of_partitions(old: Meaning, new: Meaning) -> Iterator[Difference]:
    for name in {**old.partitions, **new.partitions}:
        if name not in old.partitions or name not in new.partitions:
            yield Difference(
                f"{'add' if name in new.partitions else 'remove'} partition {name}", RequiredAction.RECONFIGURE
            )
            continue
        was, now = old.partitions[name], new.partitions[name]
        texts = [text for __, text in changed_values(was.settings, now.settings)]
        for verb, names in (("gains", {*now.nodes} - {*was.nodes}), ("loses", {*was.nodes} - {*now.nodes})):
            texts += [f"{verb} {fold(names)}"] if names else []
        if texts:
            yield Difference(f"partition {name}: {', '.join(texts)}", RequiredAction.RECONFIGURE)


def changed_values(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each key that differs, and how. A survey hides the passwords in values, so they do not count."""

    def shown(value: object) -> str:
        items = value if isinstance(value, tuple) else ("unset" if value is None else value,)
        return ",".join(hidden_in_value(str(item)) for item in items)

    for key in {**old, **new}:
        if old.get(key) != new.get(key) and (was := shown(old.get(key))) != (now := shown(new.get(key))):
            yield key, f"{key} {was} -> {now}"
