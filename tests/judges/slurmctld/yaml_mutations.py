"""Seeded edits of a site's topology.yaml and resources.yaml, and of the settings that refer to them."""

import json
import random
import re

from .cases import YAML_SITE, site_files
from .mutations import misspell

_LINE = re.compile(r"( *(?:- )?)(?:(\w+): ?)?(.*)")
_NAMES = "x|core|leaf1|b1|fabric|racks|power|fluent|010|true|a b"
_NODES = 'n1|n[1-2]|n[3-6]|n[1-8]|n[1-9]|n[2-1]|n1,n2|nowhere|ALL|"n[5-8]"|[n1, n2]'
_NUMBERS = "0|1|2|3|4|6|16|5000|-1|1.5|ten|'4'"
_VALUES = {
    **dict.fromkeys(("topology", "switch", "block", "ring", "resource", "name"), _NAMES),
    **dict.fromkeys(("cluster_default", "flat"), "true|false|yes|No|1|0|maybe|'true'"),
    **dict.fromkeys(("count", "value"), _NUMBERS),
    "children": "leaf1|leaf[1-3]|core|leaf1,leaf2|[leaf1, leaf2]",
    "mode": "MODE_1|MODE_2|MODE_3|mode_1|MODE_4|1",
    "nodes": _NODES,
}
_ANYWHERE = '|""|~|[]|{}|text|{a: b}|*alias'
_PLACES = "fabric:leaf1|fabric:core|fabric:core:new|fabric:new|racks:b1|racks:b9|loops:r2:0|loops:r1:20|anywhere|other"
_SETTINGS = [
    *(f"NodeName=x Topology={place}" for place in _PLACES.split("|")),
    *(f"PartitionName=p Nodes=n[1-4] Topology={name}" for name in ("fabric", "Racks", "loops", "anywhere", "default")),
    *(f"TopologyPlugin=topology/{name}" for name in ("tree", "block", "flat")),
]


def generate(seed, count):
    """Distinct cases with one edit each."""
    rng = random.Random(seed)
    cases = {}
    while len(cases) < count:
        edit = ["slurm.conf", 99, rng.choice(_SETTINGS)] if rng.random() < 0.05 else _edit(rng)
        cases[json.dumps(edit)] = {"site": YAML_SITE, "edits": [edit]}
    return list(cases.values())


def _edit(rng):
    name = rng.choice(("topology.yaml", "resources.yaml"))
    number, line = rng.choice(list(enumerate(site_files(YAML_SITE)[name].splitlines()))[1:])
    start, key, value = _LINE.fullmatch(line).groups()
    lead = f"{start}{key}: " if key else start
    fitting = _VALUES.get(key, _NODES if '"' in value else _NUMBERS) if value else _ANYWHERE
    slips = ["", f"{line}\n{line}", f" {line}", line[1:], f"\t{line}", f"{line} # note", f"{line}\r"]
    slips += [line.replace("- ", "  "), line.replace(": ", ":"), line.replace(": ", "=")]
    slips += [line.replace(key, changed, 1) for changed in (misspell(rng, key), key.upper())] if key else []
    choices = ([lead + text for text in fitting.split("|")], [lead + text for text in _ANYWHERE.split("|")], slips)
    return [name, number, rng.choice(rng.choices(choices, (3, 1, 3))[0])]
