"""Judges a Config as one release of Slurm would. An error is what its daemon would refuse to start on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...._findings import ERROR, Finding, Place
from ...software.versions import Version
from ..codes import finding
from ..config import Config
from ..site import TooManyNames
from . import (
    combinations,
    gres,
    gres_nodes,
    hierarchies,
    job_container,
    keys,
    names,
    nodes,
    oci,
    partitions,
    plain_job,
    plugins,
    prerequisites,
    programs,
    resources,
    settings,
    siblings,
    topology,
    topology_names,
    tuning,
    yaml_keys,
)
from .context import Context

MAX_ERRORS = 20_000

_CHECKS = (
    keys.check,
    yaml_keys.check,
    settings.check,
    plugins.check,
    combinations.check,
    prerequisites.check,
    programs.check,
    oci.check,
    tuning.check,
    nodes.check,
    partitions.check,
    plain_job.check,
    names.check,
    resources.check,
    gres.check,
    gres_nodes.check,
    job_container.check,
    topology.check,
    topology_names.check,
    hierarchies.check,
    siblings.check,
)


def check(config: Config, version: Version) -> list[Finding]:
    """Every finding, the reader's included, in order of file and line."""
    site = Context(config, version)
    files = [config.slurm, config.cgroup, config.gres, config.slurmdbd, config.acct_gather, site.job_container_file]
    files += site.yaml_files.values()
    files += [config.topology] if topology.is_used(site) else []
    findings = [problem for file in files if file for problem in file.problems]
    try:
        findings += _until_too_many_errors(found for one_check in _CHECKS for found in one_check(site))
    except TooManyNames as error:
        findings.append(error.problem)
    findings += site.hostlist_problems.values()
    # A mistake on a DEFAULT line is met once for each line that inherits it.
    distinct = dict.fromkeys(findings)
    main = config.slurm.place.file
    return sorted(distinct, key=lambda found: (found.file != main, found.file, found.line or 0))


def _until_too_many_errors(findings: Iterable[Finding]) -> Iterator[Finding]:
    errors = 0
    for found in findings:
        yield found
        errors += found.severity == ERROR
        if errors == MAX_ERRORS:
            message = f"Checking stopped after {MAX_ERRORS:,} errors. Fix those, and check again."
            yield finding("limit-exceeded", message, Place(found.file, found.line))
            return
