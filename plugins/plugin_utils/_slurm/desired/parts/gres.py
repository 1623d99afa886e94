"""GPUs and other generic resources: gres.conf, and the Gres and GresTypes that follow from it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from string import digits

from .....module_utils._findings import Author, Place
from .....module_utils._slurm.conf import layout
from .....module_utils._slurm.conf.config import Config, File, Line, Setting
from .....module_utils._slurm.conf.values import to_count, to_ranges
from .....module_utils._slurm.hostlist import fold, natural_key
from .....module_utils._wording import grouped
from ...._layers.value import Value, from_plain
from ...inventory.spelling import names_in, spell
from ...inventory.variables import settings_of
from ...model.members import EVERY_NODE, NodeNames
from ...model.model import Model
from ...model.nodes import Node, NodeType
from .part import Part

_VARIABLE = "slurm_gres_config"
_DERIVED = Place("(from slurm_gres_config)", author=Author.DEFAULT)
# A line without its NodeName, in a form that can be compared.
Pairs = tuple[tuple[str, str], ...]


class Gres(Part):
    label = "GRES"

    def is_on(self) -> bool:
        """Gres in a node's own settings needs GresTypes too, and is known only once the nodes are."""
        return True

    def shape_nodes(self, nodes: dict[str, Node]) -> None:
        self._lines: dict[Pairs, Line] = {}
        by_node: dict[str, list[Pairs]] = defaultdict(list)
        self._common: list[Line] = []
        declared_lines = self._all_lines(nodes)
        for node_name, line in (*declared_lines, *self._detected_lines(nodes, declared_lines)):
            settings = [setting for setting in line if setting.key != "NodeName"]
            pairs = tuple((setting.key, setting.value) for setting in settings)
            self._lines.setdefault(pairs, settings)
            by_node[node_name].append(pairs)
        self._of_node = {name: tuple(dict.fromkeys(lines)) for name, lines in by_node.items()}
        self._derive_gres(nodes)
        declared = {node.node_type.get("Gres") for node in nodes.values()}
        self._types = sorted(
            {entry.partition(":")[0] for gres in declared for entry in gres.split(",") if entry[:1].isalpha()}
        )

    def additions(self) -> dict[str, list[str]]:
        is_switched_off = self.explicit.mentions("GresTypes") and "GresTypes" not in self.explicit.values
        return {} if is_switched_off else {"GresTypes": self._types}

    def complete(self, model: Model) -> Config:
        """Nodes with the same lines in the same order share them, because the order numbers the devices."""
        groups = grouped((self._of_node[name], name) for name in sorted(self._of_node, key=natural_key))
        lines = self._common + [
            [Setting("NodeName", fold(names), self._lines[pairs][0].place), *self._lines[pairs]]
            for order, names in groups.items()
            for pairs in order
        ]
        return model.config._replace(gres=File(self.cluster.inventory.place, lines)) if lines else model.config

    def _all_lines(self, nodes: dict[str, Node]) -> list[tuple[str, Line]]:
        """A line is for its host's node, unless it names its own nodes."""
        found = []
        names = NodeNames(nodes)
        node_of = {node.host: name for name, node in nodes.items()}
        # By layer, once its first host has had all its lines. Thousands of hosts may share thousands of them.
        unnamed: dict[int, list[Line]] = {}
        for host in self.cluster.hosts:
            layers = self.cluster.host_layers(_VARIABLE, host, self.facts.system_of(host))
            if not layers:
                continue
            key = id(layers[-1])
            lines, unnamed[key] = unnamed[key] if key in unnamed else self._lines_of(layers[-1]), []
            for line in lines:
                hostlist = next((setting.value for setting in line if setting.key == "NodeName"), None)
                if hostlist is None:
                    unnamed[key].append(line)
                    found += [(node_of[host], line)] if host in node_of else []
                elif hostlist == EVERY_NODE:
                    self._add_common(line)
                else:
                    found += [
                        (names.of(name), line) for name in names_in(hostlist, line[0].place, self.cluster.findings)
                    ]
        return found

    def _add_common(self, line: Line) -> None:
        """Without NodeName a line also holds for nodes that the inventory does not know. Name must then lead it."""
        settings = sorted((each for each in line if each.key != "NodeName"), key=lambda each: each.key != "Name")
        if all([each[:2] for each in known] != [each[:2] for each in settings] for known in self._common):
            self._common.append(settings)

    def _detected_lines(self, nodes: dict[str, Node], declared: list[tuple[str, Line]]) -> list[tuple[str, Line]]:
        """For the nodes with slurm_detect_gpus, unless the site has described their GPUs itself."""
        places = self.cluster.nodes_with("slurm_detect_gpus")
        described = {name for name, line in declared if ("Name", "gpu") in ((s.key, s.value) for s in line)}
        lines: list[tuple[str, Line]] = []
        without: list[str] = []
        for node in (node for node in nodes.values() if node.host in places and node.name not in described):
            gpus, place = (
                self.facts.machines[node.host].gpus if node.host in self.facts.machines else (),
                places[node.host],
            )
            node.has_detected_gpus = bool(gpus)
            without += [] if gpus or self.facts.is_offline else [node.host]
            # Slurm numbers the devices in the order of the lines.
            for (kind, __), same in groupby(gpus, lambda gpu: (gpu["type"], gpu["file"].rstrip(digits))):
                fields = {"Name": "gpu", "Type": kind, "File": fold(gpu["file"] for gpu in same)}
                lines.append((node.name, [Setting(key, text, place) for key, text in fields.items()]))
        if without:
            message = (
                f"No NVIDIA or AMD GPU with a loaded driver and a device file was found on {fold(without)}. "
                "Install the driver and run again, or set slurm_detect_gpus only for the nodes that have GPUs."
            )
            self._warning("gpus-not-found", message, places[without[0]])
        return lines

    def _lines_of(self, layer: Value) -> list[Line]:
        is_deleted = layer.data is None and not layer.is_blank
        items = layer.data if layer.is_list else [] if is_deleted else [Value("", layer.place)]
        for item in items:
            if not item.is_map:
                message = f"{_VARIABLE} is a list of lines, each a map: `- {{Name: gpu, File: /dev/nvidia0}}`."
                self._error("layer-not-a-list", message, item.place)
        return [line for item in items if item.is_map and (line := self._line(item))]

    def _line(self, item: Value) -> Line:
        """Empty where the item describes no resource."""
        findings = self.cluster.findings
        known = len(findings)
        line = spell("gres", settings_of("gres", self.cluster.merged_values(_VARIABLE, [item])), findings)
        if any(setting.key != "NodeName" for setting in line):
            return line
        # A setting that is missing because it was refused needs no second finding.
        if len(findings) == known:
            message = (
                f"This line of {_VARIABLE} describes no resource, so it is left out. Give it Name or AutoDetect: "
                "each `-` starts a new line, and NodeName applies only to its own line."
            )
            self._warning("value-ignored", message, item.place)
        return []

    def _derive_gres(self, nodes: dict[str, Node]) -> None:
        node_types: dict[tuple[NodeType, tuple[Pairs, ...]], NodeType] = {}
        undetected = []
        for name, order in self._of_node.items():
            node = nodes.get(name)
            if node is None or any(key.lower() == "gres" for key in node.node_type.merged.data):
                continue
            if (node.node_type, order) not in node_types:
                gres = _gres_of(order)
                layers = [node.node_type.merged, from_plain({"Gres": gres} if gres else {}, _DERIVED)]
                merged = self.cluster.merged_values("slurm_node_config", layers)
                node_types[node.node_type, order] = NodeType(merged, self.cluster.findings)
            node.node_type = node_types[node.node_type, order]
            if not node.node_type.get("Gres") and any(map(_detects, order)):
                undetected.append(name)
        if undetected:
            message = (
                f"AutoDetect finds the devices of {fold(undetected)}, but Slurm uses only as many as slurm.conf "
                "declares. Add Gres to their slurm_node_config, or a line with Name and Count."
            )
            line = self._lines[next(filter(_detects, self._of_node[undetected[0]]))]
            self._warning("gres-uncounted", message, line[0].place)


def as_judged(model: Model) -> File | None:
    """gres.conf for the checks, in which AutoDetect stands for the GPUs of the hosts that have not been read yet."""
    file, places = model.config.gres, model.cluster.nodes_with("slurm_detect_gpus")
    unseen = {node.name for host, node in model.node_of.items() if host in places and host not in model.facts.machines}
    file = file and file._replace(lines=list(_without_unknown_cores(file, model)))
    lines = list(file.lines) if file else []
    for line in ({setting.key: setting.value for setting in line} for line in lines if unseen):
        if line.get("Name") == "gpu" or "AutoDetect" in line:
            unseen.difference_update(names_in(line.get("NodeName", ""), _DERIVED, []))
    if not unseen:
        return file
    detection = [Setting("NodeName", fold(unseen), _DERIVED), Setting("AutoDetect", "nvml", _DERIVED)]
    return File(model.cluster.inventory.place, [*lines, detection])


def _without_unknown_cores(file: File, model: Model) -> Iterator[Line]:
    """A node that is yet to be measured would pass for one with a single core."""
    unsized = {
        node.name
        for host, node in model.node_of.items()
        if host not in model.facts.machines and node.node_type.settings.keys().isdisjoint(layout.KEYS)
    }
    for line in file.lines:
        cores = [each for each in line if unsized and each.key in ("Cores", "CPUs") and to_ranges(each.value)]
        names = next((each.value for each in line if each.key == "NodeName"), "")
        is_unknown = cores and not (names and unsized.isdisjoint(names_in(names, _DERIVED, [])))
        yield [each for each in line if each not in cores] if is_unknown else line


def _detects(pairs: Pairs) -> bool:
    return dict(pairs).get("AutoDetect", "off") != "off"


def _gres_of(lines: tuple[Pairs, ...]) -> list[str]:
    counts: Counter[str] = Counter()
    for line in map(dict, lines):
        if "Name" in line:
            devices = len(names_in(line.get("File", ""), _DERIVED, [])) or 1
            resource = ":".join(filter(None, (line["Name"], line.get("Type"))))
            counts[resource] += to_count(line.get("Count", "")) or devices
    return [f"{resource}:{count}" for resource, count in counts.items()]
