"""Finds what means one thing in a file that is written by hand or by a template, and another in an inventory."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.config import CONF_FILES, Config, File

_NO_INCLUDE = (
    "An inventory has no Include, because every setting is checked and planned. Write the included file's lines as "
    "settings, with nodes in slurm_nodes and partitions in slurm_partitions. The playbook batchyard.cluster.adopt "
    "does that for a slurm.conf and the files that it includes."
)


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
