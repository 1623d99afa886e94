"""What a configuration means, in a form that is equal whenever only the spelling or the layout of files differs."""

from __future__ import annotations

from typing import NamedTuple, Union

from ..hostlist import fold, natural_key
from ..software.versions import Version
from . import options
from .config import Config
from .layout import KEYS as LAYOUT_KEYS
from .layout import layout_of
from .site import PAIRED_KEYS, RECORD_SECTIONS, Record, Settings, Site
from .tables.words import VOCABULARIES
from .values import INFINITE, split, time_text, to_bool, to_float, to_int, to_seconds

# A key that may repeat has a tuple, in the file's order.
Value = Union[str, tuple[str, ...]]
Values = dict[str, str]

# What Slurm assumes in every release. These are left out, so that writing one, in any case, changes nothing.
_ASSUMED = {
    "node": {"RealMemory": "1", "State": "UNKNOWN", "TmpDisk": "0", "Weight": "1", "Features": "", "Gres": ""},
    "partition": {
        "AllocNodes": "ALL",
        "AllowAccounts": "ALL",
        "AllowGroups": "ALL",
        "AllowQos": "ALL",
        "Hidden": "NO",
        "LLN": "NO",
        "MaxNodes": "UNLIMITED",
        "MaxTime": "INFINITE",
        "OverSubscribe": "NO",
        "PriorityJobFactor": "1",
        "PriorityTier": "1",
        "ReqResv": "NO",
        "RootOnly": "NO",
        "State": "UP",
    },
}
# Slurm keeps these two in seconds, and rounds other times up to minutes.
_IN_SECONDS = ("MaxQueryTimeRange", "PreemptExemptTime")
OLD_CONTROLLER_KEYS = (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr"))
_IMPLIED = {
    "1": ("associations",),
    "associations": ("associations",),
    "2": ("associations", "limits"),
    "limits": ("associations", "limits"),
    "safe": ("associations", "limits", "safe"),
    "qos": ("associations", "qos"),
    "wckeys": ("associations", "wckeys"),
    "all": ("associations", "limits", "safe", "qos", "wckeys"),
    "nojobs": ("nojobs", "nosteps"),
    "nosteps": ("nosteps",),
}


class Partition(NamedTuple):
    # In natural order, with ALL and NodeSets expanded.
    nodes: tuple[str, ...]
    settings: Values


class Meaning(NamedTuple):
    """Every value is text that Slurm reads back as the same thing. Passwords are in it."""

    # Only what is written, without keys that the release ignores.
    settings: dict[str, Value]
    # Each has CPUs, Boards, Sockets, CoresPerSocket and ThreadsPerCore. NodeHostname and NodeAddr where they differ.
    nodes: dict[str, Values]
    partitions: dict[str, Partition]
    down_nodes: dict[str, Values]
    cgroup: Values
    slurmdbd: Values
    # Each node's lines, without NodeName. Lines that have none belong to every node, and to "" for dynamic ones.
    gres: dict[str, list[Values]]
    topology: list[Values]
    # Only one that is written from slurm_topology, which has one spelling.
    topology_yaml: str
    # Every other kind of record in slurm.conf, by its lead, as in NodeSet=big.
    records: dict[str, Values]

    def in_lower_case(self, name: str) -> str:
        """A setting of slurm.conf, or an empty string."""
        return str(self.settings.get(name, "")).lower()


def meaning(config: Config, version: Version) -> Meaning:
    """The meaning of a configuration in which check() finds no error."""
    site = Site(config, version)
    return Meaning(
        settings=_global_settings(site),
        nodes={name: values for record in site.records["node"] for name, values in _nodes(site, record).items()},
        partitions={record.lead.value: _partition(site, record) for record in site.records["partition"]},
        down_nodes={
            name: {"State": "DOWN", **_values("downnodes", record.settings, version)}
            for record in site.records["downnodes"]
            for name in site.hostlist(record.lead)
            if name in site.nodes
        },
        cgroup=_values("cgroup", site.cgroup, version),
        slurmdbd=_values("slurmdbd", site.slurmdbd, version),
        gres=_gres(site),
        # The order of switches and blocks counts, and the place of BlockSizes among them does not.
        topology=sorted(
            (_values("topology", record.settings, version) for record in site.topology),
            key=lambda values: "BlockSizes" in values,
        ),
        topology_yaml=config.topology_yaml.text if config.topology_yaml else "",
        records={
            f"{kind}={record.lead.value}": _record(site, section, record)
            for kind, section in RECORD_SECTIONS.items()
            if section not in ("node", "partition", "downnodes")
            for record in site.records[section]
        },
    )


def canonical(section: str, key: str, text: str) -> str:
    """One spelling for all those of a value: "true" is YES, "0x10" is 16, "90" minutes is 01:30:00."""
    option = options.find(section, key)
    if option is None:
        return text
    if option.kind == "bool" and (truth := to_bool(text)) is not None:
        return "YES" if truth else "NO"
    if option.kind == "int" and (number := to_int(text, option.bits)) is not None:
        return "UNLIMITED" if number == (1 << option.bits) - 1 else str(number)
    if option.kind == "float" and (real := to_float(text)) is not None:
        return f"{real:g}"
    if option.kind == "time" and (seconds := to_seconds(text)) is not None:
        return time_text(seconds if seconds == INFINITE or option.name in _IN_SECONDS else -(-seconds // 60) * 60)
    items = split(text) if option.is_list else [text]
    vocabulary = VOCABULARIES.get((section, option.name))
    return ",".join(vocabulary.spelling(item) for item in items) if vocabulary else ",".join(items)


def _values(section: str, settings: Settings, version: Version) -> Values:
    values = {}
    for name, setting in settings.items():
        option = options.find(section, name)
        if option is None or version < option.ignored_from:
            values[name] = canonical(section, name, options.read_as(setting.key, setting.value))
    if "DefMemPerNode" in values:
        values.pop("DefMemPerCPU", None)
    if "MaxMemPerNode" in values:
        values.pop("MaxMemPerCPU", None)
    return values


def _without_assumed(section: str, values: Values) -> Values:
    return {name: value for name, value in values.items() if _ASSUMED[section].get(name) != value.upper()}


def _global_settings(site: Site) -> dict[str, Value]:
    values = _values("slurm", site.settings, site.version)
    old_style = [(values.pop(name, None), values.pop(address, None)) for name, address in OLD_CONTROLLER_KEYS]
    if "ClusterName" in values:
        values["ClusterName"] = values["ClusterName"].lower()
    settings: dict[str, Value] = {}
    for name, value in values.items():
        option = options.find("slurm", name)
        if option and option.repeatable:
            settings[name] = tuple(setting.value for setting in site.repeated.get(name, [site.settings[name]]))
        else:
            settings[name] = value
    controllers = tuple(f"{name}({address})" if address else name for name, address in old_style if name)
    if controllers:
        settings.setdefault("SlurmctldHost", controllers)
    return settings


def _nodes(site: Site, record: Record) -> dict[str, Values]:
    layout = layout_of(record.settings)
    paired = {key: site.paired_list(record.settings[key]) for key in PAIRED_KEYS if key in record.settings}
    others = {key: setting for key, setting in record.settings.items() if key not in paired and key not in LAYOUT_KEYS}
    shared = dict(zip(("CPUs", "Boards", "Sockets", "CoresPerSocket", "ThreadsPerCore"), map(str, layout)))
    shared.update(_without_assumed("node", _values("node", others, site.version)))
    nodes = {}
    for index, name in enumerate(site.hostlist(record.lead)):
        # A list that runs out repeats its last entry.
        own = {key: items[min(index, len(items) - 1)] for key, items in paired.items() if items}
        if own.get("NodeAddr") == own.get("NodeHostname", name):
            del own["NodeAddr"]
        if own.get("NodeHostname") == name:
            del own["NodeHostname"]
        nodes[name] = {**shared, **own}
    return nodes


def _partition(site: Site, record: Record) -> Partition:
    values = _values("partition", record.settings, site.version)
    if "Priority" in values:
        values["PriorityJobFactor"] = values["PriorityTier"] = values.pop("Priority")
    values.pop("Nodes", None)
    values.pop("Default", None)
    if site.default_partitions and record is site.default_partitions[-1]:
        values["Default"] = "YES"
    groups = site.members(record.settings["Nodes"]) if "Nodes" in record.settings else ()
    members = {name for __, names in groups for name in names}
    return Partition(tuple(sorted(members, key=natural_key)), _without_assumed("partition", values))


def _record(site: Site, section: str, record: Record) -> Values:
    values = _values(section, record.settings, site.version)
    if "Nodes" in values:
        values["Nodes"] = fold(site.hostlist(record.settings["Nodes"]))
    # Dynamic nodes join a partition through a NodeSet's feature, which its list of nodes does not show.
    if section == "nodeset" and "Feature" in values and "MaxNodeCount" in site.settings:
        naming = (each for each in site.records["partition"] if "Nodes" in each.settings)
        users = (each.lead.value for each in naming if record.lead.value in site.hostlist(each.settings["Nodes"]))
        values["partitions"] = ",".join(sorted(users)) or "none"
    return values


def _gres(site: Site) -> dict[str, list[Values]]:
    by_node: dict[str, list[Values]] = {}
    everyone = [*site.nodes, *([""] if "MaxNodeCount" in site.settings else [])]
    for record in site.gres:
        values = _values("gres", record.settings, site.version)
        names = site.hostlist(record.settings["NodeName"]) if values.pop("NodeName", None) else everyone
        for name in names:
            by_node.setdefault(name, []).append(values)
    return by_node


def enforced(value: object) -> set[str]:
    """The words that hold under this value of the setting, with those that they imply. None is a missing setting."""
    return {word for written in split(str(value or "").lower()) for word in _IMPLIED.get(written.strip(), ())}
