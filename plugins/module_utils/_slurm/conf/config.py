"""Slurm's files as plain data, in which every key=value knows its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._findings import Finding, Place


class Setting(NamedTuple):
    """One key=value. The key is as it was written; the value has lost its quotes and escapes."""

    key: str
    value: str
    place: Place


# One global setting alone, or a record: NodeName, PartitionName or the like, and then its settings.
Line = Sequence[Setting]


# The fields of a Config whose files an inventory has variables for. Each file is named FIELD.conf.
CONF_FILES = ("slurm", "cgroup", "gres", "topology", "slurmdbd")
# The same for the plugins' files, which an inventory has in slurm_files.
PLUGIN_CONF_FILES = ("job_container", "oci", "acct_gather")

# The words for true and false in a YAML file.
YES = ("y", "yes", "t", "true", "on")
NO = ("n", "no", "f", "false", "off")


class Node(NamedTuple):
    """A value in a YAML file. Asking it for a shape that it does not have gives nothing."""

    value: str | list[Node] | dict[str, Node]
    # Of its key, where it has one.
    place: Place

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def is_true(self) -> bool:
        """Slurm makes a flag of any text."""
        return self.text.lower() not in (*NO, "~", "null") and bool(self.text.strip("0"))

    @property
    def entries(self) -> dict[str, Node]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list[Node]:
        """Anything but a list stands for a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    def text_of(self, key: str) -> str:
        return self.entries[key].text if key in self.entries else ""

    def items_of(self, key: str) -> list[Node]:
        return self.entries[key].items if key in self.entries else []

    def setting(self, key: str) -> Setting:
        return Setting(key, self.text, self.place)


class File(NamedTuple):
    """One of Slurm's files, with what it includes spliced in. Findings about the whole file go to its place."""

    place: Place
    lines: Sequence[Line]
    # What the reader found. check() reports these with its own.
    problems: Sequence[Finding] = ()
    # False when some of it could not be read, so that nothing is reported as missing from it.
    complete: bool = True
    # A YAML file has this in place of lines.
    root: Node | None = None
    # The text of a topology.yaml that is written from slurm_topology.
    text: str = ""
    # For slurm.conf, the names of the plugins' own files beside it.
    plugin_files: frozenset[str] = frozenset()
    # For slurm.conf, the folders beside it, by the paths that they have on the hosts.
    folders: frozenset[str] = frozenset()


class Config(NamedTuple):
    """slurm.conf and the files beside it, each None where there is no such file."""

    slurm: File
    cgroup: File | None = None
    gres: File | None = None
    topology: File | None = None
    slurmdbd: File | None = None
    topology_yaml: File | None = None
    resources_yaml: File | None = None
    namespace_yaml: File | None = None
    job_container: File | None = None
    oci: File | None = None
    acct_gather: File | None = None
