"""Lays a configuration out as the files that every host of the cluster gets."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping

import yaml

from ....module_utils._findings import Place
from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.config import CONF_FILES, Config, File, Line, Node
from ....module_utils._slurm.conf.meaning import Meaning, meaning
from ....module_utils._slurm.conf.reader import parse_file
from ....module_utils._slurm.conf.redaction import without_password_settings, without_passwords
from ....module_utils._slurm.conf.syntax import includes
from ....module_utils._slurm.software.versions import Version
from ..._ansible.templates import render
from ..inventory.spelling import quoted

_FLAGS = ("cluster_default", "flat")
# Each line that is no comment, blank or continuation. The group is its key, where it starts with one.
_LINE = re.compile(r"^(?<!\\\n)[ \t]*(?:(\w+)[ \t]*=|[^#\s])", re.MULTILINE)
# The keys of acct_gather.conf, which the tables do not have.
_GATHER_KEY = re.compile(r"(?:Profile(?:InfluxDB|HDF5)|Energy(?:IPMI|XCC)|Infiniband|Sysfs)\w+", re.IGNORECASE)


def shared_files(config: Config) -> dict[str, str]:
    """By file name. They hold nothing about one host or one run, because Slurm compares their checksums."""
    by_kind: dict[str, list[Line]] = {"NodeName": [], "PartitionName": [], "": []}
    by_kind["NodeSet"] = by_kind["NodeName"]
    for line in config.slurm.lines:
        by_kind.get(line[0].key, by_kind[""]).append(line)
    files = {
        "slurm.conf": render(
            "slurm",
            "slurm.conf",
            settings=_texts(by_kind[""]),
            nodes=_texts(by_kind["NodeName"]),
            partitions=_texts(by_kind["PartitionName"]),
        )
    }
    for name, file in (("cgroup.conf", config.cgroup), ("gres.conf", config.gres), ("topology.conf", config.topology)):
        if file is not None:
            files[name] = sibling_file(file.lines)
    if config.topology_yaml and config.topology_yaml.text:
        files["topology.yaml"] = config.topology_yaml.text
    return files


def meaning_of_files(files: Mapping[str, str], version: Version, has_own_topology: bool) -> Meaning | None:
    """Returns None where they cannot be read whole. A topology.yaml that the site supplies is left out."""
    texts = [files[f"{name}.conf"] for name in CONF_FILES if f"{name}.conf" in files]
    # An Include that the host could not read must not be looked for on this machine.
    if "slurm.conf" not in files or any(map(has_include, texts)):
        return None
    config = config_of_files(files, version)
    if has_own_topology:
        config = config._replace(topology_yaml=File(Place("topology.yaml"), (), text=files.get("topology.yaml", "")))
    return meaning(config, version)


def config_of_files(files: Mapping[str, str], version: Version) -> Config:
    """Takes files that have a meaning."""
    names = (name for name in CONF_FILES if f"{name}.conf" in files)
    return Config(**{name: parse_file(files[f"{name}.conf"], f"{name}.conf", version) for name in names})


def has_include(text: str) -> bool:
    return any(includes(text))


def sibling_file(lines: Iterable[Line]) -> str:
    return render("slurm", "sibling.conf", lines=_texts(lines))


def yaml_file(root: Node) -> File:
    """topology.yaml with its text. Its values keep their places in the inventory."""
    lines = yaml.safe_dump(_typed("", root), sort_keys=False, width=sys.maxsize).splitlines()
    return File(root.place, (), root=root, text=render("slurm", "sibling.conf", lines=lines))


def _typed(key: str, node: Node) -> object:
    if isinstance(node.value, dict):
        return {str(name): _typed(name, child) for name, child in node.value.items()}
    if isinstance(node.value, list):
        return [_typed(key, item) for item in node.value]
    if key == "block_sizes" and re.fullmatch("[0-9]{1,9}", node.value):
        return int(node.value)
    return node.value == "true" if key in _FLAGS else str(node.value)


def _texts(lines: Iterable[Line]) -> list[str]:
    return [" ".join(f"{setting.key}={quoted(setting.value)}" for setting in line) for line in lines]


def site_file_without_passwords(content: bytes) -> bytes:
    """Text in any encoding keeps its other bytes. A binary file stays whole, because any edit would break it."""
    if b"\0" in content:
        return content
    text = content.decode(errors="surrogateescape")
    # `token=$1` in a script is code.
    hidden = without_passwords(text) if _is_slurm_file(text) else without_password_settings(text)
    return hidden.encode(errors="surrogateescape")


def _is_slurm_file(text: str) -> bool:
    """Most lines are enough, so that a file with a mistake or a newer key in it still counts."""
    if text.startswith("#!"):
        return False
    keys = _LINE.findall(text)
    return 2 * sum(map(_is_slurm_key, keys)) > len(keys)


def _is_slurm_key(key: str) -> bool:
    return bool(options.find_all(key) or _GATHER_KEY.fullmatch(key))
