"""Draws single changes from the option tables. Hosts and paths among the values are the lab's own."""

import random
import re
from typing import NamedTuple

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf import options
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.parameters import PARAMETERS
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.plugins import FAMILIES
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.words import VOCABULARIES

_NUMBERS = (0, 1, 1, 2, 5, 30, 300, 2000, 60000)
# The first pattern that matches the end of an option's name gives its values.
_TEXTS = {
    r"(Prolog|Epilog|Program|Prog|Script)(Slurmctld)?": ("/bin/true", "/bin/false", "/nonexistent"),
    r"File|Loc|Config|Key|Certificate": ("/var/log/slurm/sweep", "/tmp/sweep", "/nonexistent/sweep"),
    r"Dir|Location|FS|Mountpoint": ("/var/spool/slurm-sweep", "/tmp", "/nonexistent/slurm"),
    r"Addr|Host|Hostname|Machine|Controller": ("ctl", "n2"),
    r"PortRange": ("60001-60100", "60001-60002"),
    r"Port": (6900, 7000),
    r"User|Groups": ("root", "deploy", "slurm"),
    r"Nodes": ("n1", "n2"),
    r"Alternate|Parts": ("a", "r"),
    r"Time|Limit|List|Exit|Hold|Frequency": (1, 30, 600),
    r"Weights|WeightTRES": ("CPU=2",),
    r"Licenses": ("solver:1", "other:2"),
    r"Gres|GresTypes": ("gpu",),
    r"State": ("DOWN", "DRAIN"),
    r"": ("sweep",),
}


class Change(NamedTuple):
    label: str
    variables: dict


def draw(seed, count, version):
    """No option comes twice until all have come."""
    chance = random.Random(seed)
    rows = [
        (section, option)
        for section in ("slurm", "partition", "node", "cgroup")
        for option in (options.find(section, name) for name in options.names(section, version))
        if option.kind != "record" and not option.alias_of and version < option.ignored_from
    ]
    order = [row for _ in range(count // len(rows) + 1) for row in chance.sample(rows, len(rows))]
    return [_change(chance, *row, version) for row in order[:count]]


def _change(chance, section, option, version):
    value = chance.choice(_values(section, option, version))
    setting = {option.name: value}
    if section in ("partition", "node"):
        name = chance.choice(("a", "a", "b", "r") if section == "partition" else ("n1", "n2"))
        return Change(
            f"{section} {name} {option.name}={value}",
            {"nodes" if section == "node" else "slurm_partitions": {name: setting}},
        )
    return Change(f"{option.name}={value}", {"slurm_config" if section == "slurm" else "slurm_cgroup_config": setting})


def _values(section, option, version):
    if family := FAMILIES.get((section, option.name)):
        return [f"{family.prefix}/{name}" for name, span in family.names.items() if span.covers(version)]
    if vocabulary := VOCABULARIES.get((section, option.name)):
        return [word for word, span in vocabulary.words.values() if span.covers(version)]
    if option.name in PARAMETERS:
        return list(PARAMETERS[option.name].values())
    if option.kind == "bool":
        return (True, True, False)
    if option.kind in ("int", "float", "time") and not option.name.endswith("Port"):
        return _NUMBERS
    return next(values for pattern, values in _TEXTS.items() if re.search(rf"({pattern})$", option.name))
