"""Judges a Config as one release of Slurm would. An error is what its daemon would refuse to start on."""

from __future__ import annotations

from ..._findings import Finding
from ..config import Config
from ..versions import Version
from . import combinations, gres, keys, nodes, partitions, plugins, resources, settings, siblings, topology
from .context import Context

_CHECKS = (
    keys.check,
    settings.check,
    plugins.check,
    combinations.check,
    nodes.check,
    partitions.check,
    resources.check,
    gres.check,
    topology.check,
    siblings.check,
)


def check(config: Config, version: Version) -> list[Finding]:
    """Every finding, the reader's included, in order of file and line."""
    site = Context(config, version)
    files = config if topology.is_used(site) else config._replace(topology=None)
    findings = [problem for file in files if file for problem in file.problems]
    for one_check in _CHECKS:
        findings += one_check(site)
    findings += site.hostlist_problems.values()
    # A mistake on a DEFAULT line is met once for each line that inherits it.
    distinct = dict.fromkeys(findings)
    main = config.slurm.place.file
    return sorted(distinct, key=lambda found: (found.file != main, found.file, found.line or 0))
