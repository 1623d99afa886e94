"""The records that a cluster's hosts store. Their field names never change: see docs/stored-formats.md."""

from __future__ import annotations

from typing import TypedDict

from .._host.messages import Gpu


class HostRecord(TypedDict, total=False):
    """host.json: what the last run gave this host, so that one survey can tell that it is converged."""

    cluster: str
    packages: list[str]
    parts: list[str]
    users: list[str]
    keys: list[str]
    paths: list[str]
    # The paths that are removed once the inventory no longer has them.
    files: list[str]
    # The site's own paths that Slurm's settings name, and that keep their owner and mode.
    foreign: list[str]


class _MachineFields(TypedDict):
    hostname: str
    address: str
    system: list[str]
    hardware: dict[str, int]
    cgroups: str


class MachineRecord(_MachineFields, total=False):
    has_firewalld: bool
    # Only where slurm_detect_gpus is true.
    gpus: list[Gpu]


class PendingChange(TypedDict, total=False):
    change: str
    # The job risks that had no jobs left when the change began, in words and by id. Earlier releases wrote only words.
    cleared: list[str]
    cleared_ids: list[str]
    # False in a first install, which has no working files to go back to.
    reversible: bool


class ClusterRecord(TypedDict, total=False):
    """cluster.json, on the controller."""

    serial: int
    # The files that the daemons were last proved with.
    files: dict[str, str]
    machines: dict[str, MachineRecord]
    pending: PendingChange
    rotating: bool
    # The partitions that a run has drained, each with its state from before.
    closed: dict[str, str]
    # The states that partitions must get back once slurmctld has reread its files.
    partition_states: dict[str, str]
    # The hosts that missed part of a change.
    behind: list[str]


class LockHolder(TypedDict):
    run: str
    user: str
    machine: str
    pid_space: str
    pid: int


class Lock(LockHolder):
    """lock.json, on the controller. The times say when it was taken and last renewed."""

    since: int
    time: int


class DatabaseRecord(TypedDict):
    """database.json."""

    password: str
