"""Decides what becomes of the files beside slurm.conf."""

from __future__ import annotations

import stat
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ....module_utils._findings import Finding, Place, warning
from ....module_utils._secrets import line_with_secret
from ....module_utils._slurm.conf.codes import shown
from ....module_utils._slurm.conf.config import File, Line, Setting
from ....module_utils._slurm.conf.site import Site
from ....module_utils._slurm.conf.syntax import includes
from ....module_utils._slurm.conf.tables import behaviour
from ....module_utils._slurm.conf.tables.behaviour import OTHER_FILES
from ....module_utils._slurm.hostlist import fold
from ..desired.parts.site_files import LUA_PLUGINS, is_free_name
from .source import CopiedFolder
from .values import key_for

COPY_BY_HAND = "Existing hosts keep their copy. Copy it to new hosts yourself."
JOIN_GRES = "If the nodes have their own gres.conf, join them here, with NodeName on each line, and adopt again."
_CGROUP_USERS = ("ProctrackType", "TaskPlugin", "JobAcctGatherType")


def in_use(site: Site, findings: list[Finding]) -> Site:
    """The site without the files that nothing reads, and with gres.conf as an inventory would write it."""
    config = site.config
    if config.slurmdbd and "slurmdbd" not in site.text("AccountingStorageType"):
        message = "AccountingStorageType does not use slurmdbd, so this file is not in the inventory."
        findings.append(warning("adopt-file-left", message, config.slurmdbd.place))
        config = config._replace(slurmdbd=None)
    if config.topology and config.topology_yaml and behaviour.TOPOLOGY_YAML.covers(site.version):
        message = "Slurm reads topology.yaml in its place, so this file is not in the inventory."
        findings.append(warning("adopt-file-left", message, config.topology.place))
        config = config._replace(topology=None)
    declared = next((record.settings["Gres"] for record in site.records["node"] if "Gres" in record.settings), None)
    if config.gres:
        config = config._replace(gres=File(config.gres.place, _gres_lines(site)))
    elif declared:
        message = f"Nodes have Gres, but there is no gres.conf beside this file. {JOIN_GRES}"
        findings.append(warning("adopt-file-left", message, declared.place))
    tracking = next((site.settings[key] for key in _CGROUP_USERS if "cgroup" in site.text(key)), None)
    if tracking and config.cgroup is None:
        message = (
            "There is no cgroup.conf beside this file, so every host will get an empty one. "
            "If the nodes have their own, copy it here and adopt again."
        )
        findings.append(warning("adopt-file-left", message, tracking.place))
    return Site(config, site.version)


def other_files(site: Site, findings: list[Finding]) -> dict[str, Any]:
    """slurm_files, with each file's text in it."""
    texts = other_texts(site, CopiedFolder(Path(site.config.slurm.place.file)), findings)
    return {key_for(name): {"content": text} for name, text in texts.items()}


def other_texts(site: Site, folder: CopiedFolder, findings: list[Finding]) -> dict[str, str]:
    """By name, with what they include. A file that slurm_files cannot hold is left to the site, with a warning."""
    pending = [file for name in OTHER_FILES if (file := folder.path / name).exists()]
    if stack := site.settings.get("PlugStackConfig"):
        pending += [
            file for file in _named(folder, stack.value, folder.path, stack.place, findings) if file not in pending
        ]
    files = {}
    # The list grows as Includes are met.
    for file in pending:
        text = text_to_carry(site, file, findings)
        if text is None:
            continue
        files[file.relative_to(folder.path).as_posix()] = text
        if file.suffix not in (".lua", ".yaml"):
            for number, name in includes(text):
                named = _named(folder, name, file.parent, Place(str(file), number), findings)
                pending += [each for each in named if each not in pending]
    return files


def _named(folder: CopiedFolder, pattern: str, base: Path, place: Place, findings: list[Finding]) -> list[Path]:
    """The files that a path or a wildcard stands for, as far as slurm_files can hold them."""
    matches = folder.matches(pattern, base)
    if matches is None:
        message = f"{shown(pattern)} is not in the folder of slurm.conf, so it is not in the inventory. {COPY_BY_HAND}"
        findings.append(warning("adopt-file-left", message, place))
    fit = [file for file in matches or () if is_free_name(file.relative_to(folder.path).as_posix())]
    findings += [
        file_left(file, "has a name that slurm_files does not take") for file in matches or () if file not in fit
    ]
    return fit


def text_to_carry(site: Site, file: Path, findings: list[Finding]) -> str | None:
    try:
        # Opening a pipe would wait for ever.
        text = file.read_bytes().decode() if file.is_file() else None
    except (OSError, UnicodeDecodeError):
        text = None
    if text is None:
        findings.append(file_left(file, "cannot be read as UTF-8 text"))
    elif line := line_with_secret(text):
        findings.append(file_left(file, "seems to hold a password", line))
    elif not file.stat().st_mode & stat.S_IROTH:
        findings.append(file_left(file, "is not world-readable"))
    elif file.name in LUA_PLUGINS and "lua" not in site.words(LUA_PLUGINS[file.name]):
        findings.append(file_left(file, f"is not enabled by {LUA_PLUGINS[file.name]}"))
    else:
        return text
    return None


def file_left(file: Path, cause: str, line: int | None = None) -> Finding:
    message = (
        f"{file.name} {cause}, so it is not in the inventory. "
        "Existing hosts keep their copy. For new hosts, add it to slurm_files."
    )
    return warning("adopt-file-left", message, Place(str(file), line))


def _gres_lines(site: Site) -> list[Line]:
    """A line for all nodes names them, unless others may join. A node's own AutoDetect overrides the one for all."""
    if "MaxNodeCount" in site.settings or not site.nodes:
        # slurmd reads the lines without NodeName first, and the inventory writes them first.
        ordered = sorted(site.gres, key=lambda record: "NodeName" in record.settings)
        return [list(record.settings.values()) for record in ordered]
    return gres_lines_of(site, site.nodes.keys(), keeps_others=True)


def gres_lines_of(site: Site, names: Collection[str], keeps_others: bool = False) -> list[Line]:
    """The lines that hold for these nodes, each with a NodeName."""
    named = [record.settings for record in site.gres if "NodeName" in record.settings]
    detecting = {name for line in named if "AutoDetect" in line for name in site.hostlist(line["NodeName"])}
    everyone, others = fold(names), fold(set(names) - detecting)
    lines: list[Line] = []
    for lead, settings in site.gres:
        if "NodeName" in settings and keeps_others:
            lines.append(list(settings.values()))
        elif "NodeName" in settings:
            if nodes := fold(name for name in site.hostlist(settings["NodeName"]) if name in names):
                lines.append(list({**settings, "NodeName": settings["NodeName"]._replace(value=nodes)}.values()))
        elif nodes := others if settings.keys() == {"AutoDetect"} else everyone:
            lines.append([Setting("NodeName", nodes, lead.place), *settings.values()])
    return lines
