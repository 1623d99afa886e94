"""Checks the values that only hosts use, so that render refuses what site.yml would."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable, Iterator

from ....module_utils._findings import ERROR, Finding, error, warning
from ....module_utils._slurm.conf.checks.context import pair
from ....module_utils._slurm.conf.checks.programs import is_emptied_at_boot, volatile_state
from ....module_utils._slurm.conf.config import CONF_FILES, Config, File, Setting
from ....module_utils._slurm.protocol.surveys import TestJob
from ....module_utils._slurm.software.operating_systems import PackageSet
from ..._layers.value import Value
from ..inventory.cluster import Cluster, built_in
from ..model.model import Model

# Units and logrotate have escapes and wildcards of their own.
_SAFE_PATH = re.compile(r"(/[\w.@+=:,-]+)+/?", re.ASCII)
_SAFE_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_CONTROLLER_PATHS = ("StateSaveLocation", "SlurmctldLogFile", "SlurmctldPidFile")
NODE_PATHS = ("SlurmdSpoolDir", "SlurmdLogFile", "SlurmdPidFile")
_TOLERANCE = re.compile(r"([0-9]{1,9})|([0-9]{1,3}(?:\.[0-9]+)?) ?%")
_NO_INCLUDE = (
    "An inventory has no Include, because every setting is checked and planned. Write the included file's lines as "
    "settings, with nodes in slurm_nodes and partitions in slurm_partitions. The playbook batchyard.cluster.adopt "
    "does that for a slurm.conf and the files that it includes."
)


def inventory_findings(model: Model) -> Iterator[Finding]:
    yield from name_findings([model.first("SlurmUser")])
    yield from path_findings(map(model.first, _CONTROLLER_PATHS))
    for setting in filter(None, map(model.first, NODE_PATHS if model.node_of else ())):
        yield from path_findings([setting._replace(value=re.sub("%[nh]", "node", setting.value))])
    yield from _package_findings(model)
    yield from _test_job_findings(model.cluster)
    if tolerated_failures(model.cluster) is None:
        message = 'slurm_tolerated_failures must be a number of nodes, or a percentage of at most 100 such as "5%".'
        yield model.cluster.options.invalid("slurm_tolerated_failures", message)


def path_findings(settings: Iterable[Setting | None]) -> list[Finding]:
    return _unsafe(settings, _SAFE_PATH, "an absolute path without spaces or special characters")


def name_findings(settings: Iterable[Setting | None]) -> list[Finding]:
    return _unsafe(settings, _SAFE_NAME, "a name of letters, digits, '.', '_' and '-'")


def tolerated_failures(cluster: Cluster) -> int | None:
    """How many of the cluster's nodes may fail in a change that still stands. None where the variable is invalid."""
    found = _TOLERANCE.fullmatch(cluster.options["slurm_tolerated_failures"].strip())
    if not found or float(found[2] or 0) > 100:
        return None
    return int(found[1]) if found[1] else int(len(cluster.compute) * float(found[2]) / 100)


def declared_test_job(cluster: Cluster) -> TestJob:
    """A slurm_proof_job that cannot be read counts as empty."""
    try:
        options = [word for text in cluster.options["slurm_proof_job"] for word in shlex.split(text)]
    except ValueError:
        options = []
    return {"user": cluster.options["slurm_proof_user"], "options": options}


def merged_packages(cluster: Cluster, known: PackageSet, layers: list[Value]) -> Value:
    ours = built_in({"slurm_packages": known.packages}, "slurm_packages")[0].value
    return cluster.merged_values("slurm_packages", [ours, *layers])


def _test_job_findings(cluster: Cluster) -> Iterator[Finding]:
    """sbatch takes the first word that is no option for a script."""
    words = declared_test_job(cluster)["options"]
    is_stray = any(
        not word.startswith("-") and (not before.startswith("-") or "=" in before)
        for before, word in zip(["", *words], words)
    )
    if is_stray or (not words and "".join(cluster.options["slurm_proof_job"]).strip()):
        message = (
            "slurm_proof_job must hold only sbatch options, quoted as in a shell: --account=ops --comment='a test'."
        )
        yield cluster.options.invalid("slurm_proof_job", message)


def _package_findings(model: Model) -> list[Finding]:
    """Merges each distinct stack of slurm_packages, which is what finds a layer of the wrong shape."""
    cluster = model.cluster.with_own_findings()
    merged = set()
    if cluster.options["slurm_install_packages"]:
        for host in cluster.hosts:
            system = model.facts.system_of(host)
            layers = cluster.host_layers("slurm_packages", host, system)
            if layers and (key := (system, *map(id, layers))) not in merged:
                merged.add(key)
                merged_packages(
                    cluster, system.package_set(cluster.options["slurm_package_source"]) or PackageSet({}), layers
                )
    return cluster.findings


def _unsafe(settings: Iterable[Setting | None], form: re.Pattern[str], what: str) -> list[Finding]:
    return [
        error(
            "value-unwritable",
            f"{pair(setting)} is also written into other programs' files, so it must be {what}.",
            setting.place,
        )
        for setting in settings
        if setting and not form.fullmatch(setting.value)
    ]


def without_includes(config: Config, findings: list[Finding]) -> Config:
    """They are reported here, and not as unknown options too."""
    for name, file in _files(config):
        if includes := [line for line in file.lines if line[0].key.lower() == "include"]:
            findings += [error("setting-misplaced", _NO_INCLUDE, line[0].place) for line in includes]
            kept = file._replace(lines=[line for line in file.lines if line not in includes])
            config = config._replace(**{name: kept})
    return config


def padding_findings(config: Config) -> Iterator[Finding]:
    """Slurm drops the spaces around an unquoted value, and we write such a value in quotes."""
    for setting in (setting for __, file in _files(config) for line in file.lines for setting in line):
        if setting.value != setting.value.strip(" "):
            message = f"{setting.key} starts or ends with a space, which Slurm will take as part of it. Remove it."
            yield warning("value-padded", message, setting.place)


def _files(config: Config) -> list[tuple[str, File]]:
    return [(name, file) for name in CONF_FILES if (file := getattr(config, name))]


def is_volatile(path: str, in_memory: Collection[str] = ()) -> bool:
    """`in_memory` has the paths that a controller has found on a tmpfs."""
    return is_emptied_at_boot(path) or path.rstrip("/") in in_memory


def state_findings(model: Model, in_memory: Collection[str] = ()) -> Iterator[Finding]:
    """These are not among the model's findings, because such a cluster must still be adopted and backed up."""
    setting = model.first("StateSaveLocation")
    if setting and is_volatile(setting.value, in_memory):
        yield volatile_state(setting)._replace(severity=ERROR)
