"""The site's files, said again as the cluster-wide variables of an inventory."""

from __future__ import annotations

from typing import Any

from ....module_utils._secrets import has_password, is_named_like_password
from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.config import Setting
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.conf.site import RECORD_SECTIONS, Site
from ....module_utils._slurm.host.node.password import KEPT
from ..._inventory.yaml_writer import Noted, Reference
from ..inventory.defaults import DEFAULT_PARTITION
from ..inventory.variables import BLOCK_SIZES
from ..model.members import EVERY_NODE
from .groups import Alike, declared, membership
from .values import key_for, value_of, values_of

# The variables that hold one file's global settings, and the tables that name those.
SECTIONS = {"slurm_config": "slurm", "slurm_cgroup_config": "cgroup", "slurmdbd_config": "slurmdbd"}
_OTHER_RECORDS = {key: section for key, section in RECORD_SECTIONS.items() if section not in ("node", "partition")}
# Fewer partitions read better with their settings in full.
_WORTH_A_DEFAULT = 3


def cluster_variables(site: Site, meant: Meaning, kinds: list[Alike], passwords: dict[str, str]) -> dict[str, Any]:
    """Everything that the site wrote. Its passwords go to `passwords`, by the variable that stands for each."""
    return {
        "slurm_config": {**_global("slurm", site.settings, passwords), **_repeated(site), **_records(site)},
        "slurm_partitions": _partitions(site, meant, kinds),
        "slurm_nodes": declared(kinds, meant),
        "slurm_cgroup_config": _global("cgroup", site.cgroup, passwords),
        "slurm_gres_config": [{"NodeName": EVERY_NODE, **values_of("gres", record.settings)} for record in site.gres],
        "slurm_topology": _topology(site),
        "slurmdbd_config": _global("slurmdbd", site.slurmdbd, passwords),
    }


def _global(section: str, settings: dict[str, Setting], passwords: dict[str, str]) -> dict[str, Any]:
    values = values_of(section, settings)
    for name, setting in settings.items():
        if _is_password(section, name, setting.value):
            variable = f"vault_{section}_{name.lower()}"
            passwords[variable] = setting.value
            values[name] = Noted(Reference(variable), "define it with ansible-vault")
        elif setting.value == KEPT:
            values[name] = Noted(KEPT, "the password stays in this file on the database host")
    return values


def _is_password(section: str, name: str, text: str) -> bool:
    # With slurmdbd, this one names munge's socket.
    if text in ("", KEPT) or (name == "AccountingStoragePass" and text.startswith("/") and "munge" in text):
        return False
    option = options.find(section, name)
    return bool((option.secret if option else is_named_like_password(name)) or has_password(text))


def _repeated(site: Site) -> dict[str, Any]:
    return {name: [setting.value for setting in lines] for name, lines in site.repeated.items() if len(lines) > 1}


def _records(site: Site) -> dict[str, Any]:
    """NodeSet, DownNodes and the like, in the file's order."""
    return {
        key: {key_for(record.lead.value): values_of(section, record.settings) for record in site.records[section]}
        for key, section in _OTHER_RECORDS.items()
        if site.records[section]
    }


def _partitions(site: Site, meant: Meaning, kinds: list[Alike]) -> dict[str, Any]:
    if not meant.partitions:
        return {DEFAULT_PARTITION: Noted(None, "the site has no partition")}
    kind_of = {name: kind for kind in kinds for name in kind.names}
    members, settings = {}, {}
    for lead, written in site.records["partition"]:
        partition = meant.partitions[lead.value]
        name = key_for(lead.value)
        if "Nodes" in written and _is_open(site, written["Nodes"]):
            members[name] = {"Nodes": value_of("partition", "Nodes", written["Nodes"].value)}
        else:
            members[name] = membership(partition.nodes, kind_of)
        # Only the last of several defaults is one, and every partition is up unless it says otherwise.
        idle = {"Nodes", *({"Default", "State"} - partition.settings.keys())}
        settings[name] = values_of("partition", {key: written[key] for key in written if key not in idle})
    shared = _shared(list(settings.values()))
    own = {name: {**members[name], **{k: v for k, v in settings[name].items() if k not in shared}} for name in members}
    return {**({"DEFAULT": shared} if shared else {}), **own}


def _is_open(site: Site, nodes: Setting) -> bool:
    """ALL, a NodeSet or a function also takes in nodes that come later, which a list of today's would not."""
    return nodes.value.upper() == EVERY_NODE or not all(name in site.nodes for name in site.hostlist(nodes))


def _shared(partitions: list[dict[str, Any]]) -> dict[str, Any]:
    if len(partitions) < _WORTH_A_DEFAULT:
        return {}
    return {key: value for key, value in partitions[0].items() if all(each.get(key) == value for each in partitions)}


def _topology(site: Site) -> dict[str, Any]:
    switches: dict[str, Any] = {}
    for record in site.topology:
        values = values_of("topology", record.settings)
        for key in values.keys() & {"SwitchName", "BlockName", "RingName"}:
            del values[key]
            switches[key_for(record.settings[key].value)] = values
        if record.lead.key.lower() == BLOCK_SIZES.lower():
            switches[BLOCK_SIZES] = values[BLOCK_SIZES]
    return switches
