"""Decides what becomes of the files beside slurm.conf."""

from __future__ import annotations

import re
import stat
from pathlib import Path
from typing import Any

from ....module_utils._findings import Finding, Place, warning
from ....module_utils._slurm.config import File, Line, Setting
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.site import Site
from ....module_utils._slurm.tables import behaviour

# What Slurm itself looks for beside slurm.conf, apart from the files that have variables of their own.
_OTHER_FILES = (
    "acct_gather.conf",
    "burst_buffer.conf",
    "burst_buffer.lua",
    "cli_filter.lua",
    "helpers.conf",
    "job_container.conf",
    "job_submit.lua",
    "knl_generic.conf",
    "mpi.conf",
    "namespace.yaml",
    "oci.conf",
    "plugstack.conf",
    "resources.yaml",
    "scrun.lua",
    "topology.yaml",
)
# Wider than what _secrets knows: these files have any syntax, and a false alarm only leaves one where it is.
_SECRET = re.compile(r"(?<!by)pass(?:wo?r?d)?\b[\"']?\s*[=:]|(?:secret|token|key)\w*[\"']?\s*=|://[^/\s]+@", re.I)
_CGROUP_USERS = ("ProctrackType", "TaskPlugin", "JobAcctGatherType")
_PLUGINS = {"job_submit.lua": "JobSubmitPlugins", "cli_filter.lua": "CliFilterPlugins"}


def in_use(site: Site, findings: list[Finding]) -> Site:
    """The site without the files that nothing reads, and with each gres.conf line naming its nodes."""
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
        config = config._replace(gres=File(config.gres.place, _gres_lines(site, findings)))
    elif declared:
        message = (
            "Nodes have Gres, but there is no gres.conf beside this file. If the nodes have their own, "
            "join them into one here, with NodeName on each line, and adopt again."
        )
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
    """slurm_files. A file that cannot go there is left to the site, with a warning."""
    files = {}
    for file in filter(Path.exists, map(Path(site.config.slurm.place.file).with_name, _OTHER_FILES)):
        try:
            text = file.read_bytes().decode()
        except (OSError, UnicodeDecodeError):
            findings.append(_left(file, "cannot be read as UTF-8 text"))
            continue
        mode = stat.S_IMODE(file.stat().st_mode)
        if secret := _SECRET.search(text):
            findings.append(_left(file, "seems to hold a password", text.count("\n", 0, secret.start()) + 1))
        elif not mode & stat.S_IROTH:
            findings.append(_left(file, "is private"))
        elif file.name in _PLUGINS and "lua" not in site.words(_PLUGINS[file.name]):
            findings.append(_left(file, f"is not switched on by {_PLUGINS[file.name]}"))
        else:
            files[file.name] = {"content": text}
    return files


def _left(file: Path, cause: str, line: int | None = None) -> Finding:
    message = (
        f"{file.name} {cause}, so it is not in the inventory. Hosts keep theirs; add it to slurm_files for new ones."
    )
    return warning("adopt-file-left", message, Place(str(file), line))


def _gres_lines(site: Site, findings: list[Finding]) -> list[Line]:
    """An inventory's gres.conf has no line for all nodes. A node's own AutoDetect overrides the one for all."""
    named = [record.settings for record in site.gres if "NodeName" in record.settings]
    detecting = {name for line in named if "AutoDetect" in line for name in site.hostlist(line["NodeName"])}
    everyone, others = fold(site.nodes), fold(site.nodes.keys() - detecting)
    lines: list[Line] = []
    for lead, settings in site.gres:
        if "NodeName" in settings:
            lines.append(list(settings.values()))
            continue
        if nodes := others if settings.keys() == {"AutoDetect"} else everyone:
            lines.append([Setting("NodeName", nodes, lead.place), *settings.values()])
        if "MaxNodeCount" in site.settings:
            message = "In the inventory this line holds only for the nodes in slurm.conf, not for dynamic ones."
            findings.append(warning("adopt-file-left", message, lead.place))
    return lines
