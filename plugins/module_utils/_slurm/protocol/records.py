"""The records that a cluster's hosts store. Their field names never change: see docs/stored-formats.md."""

from __future__ import annotations

from typing import TypedDict

from ..._host.history import HistoryEntry
from ..._host.messages import Gpu

# The parts of a backup.
BACKUP_FILE = "backup.json"
STATE_FILE = "state.tar.gz"
DATABASE_FILE = "accounting.sql.gz"
MARK_FILE = "accounting.json"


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
    # The files from a vault that everybody on the host may read. No survey gives their text.
    secret: list[str]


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
    # The job risks that had no jobs left when the change began. The first release wrote them in words instead.
    cleared_ids: list[str]
    cleared: list[str]
    # False in a first install, which has no working files to go back to.
    reversible: bool
    # In words, what it changes that a test job has yet to run with.
    untested: str
    # Whether a changed health check has yet to run.
    checks_health: bool


class MaintenanceProgress(TypedDict):
    # A digest of the nodes, the site's tasks and whether to reboot.
    task: str
    # The nodes that have been maintained, as a hostlist, and when the run last made progress.
    done: str
    time: int


class UndrainedNodes(TypedDict):
    """The nodes of closed partitions, which could not be drained because slurmctld was down."""

    nodes: str
    # By partition.
    states: dict[str, str]
    config_dir: str
    bin_dir: str


class ClusterRecord(TypedDict, total=False):
    """cluster.json, on the controller."""

    serial: int
    # The serial after the last run that had the whole cluster. Only such a run outdates the plan of a repair.
    hosts_serial: int
    # The files with which a run last verified the cluster.
    files: dict[str, str]
    # The settings that came from a vault then, each a name and its partition or the like. Their values stay hidden.
    vaulted: list[list[str]]
    machines: dict[str, MachineRecord]
    # The partitions in those files that the inventory declared. Earlier releases did not record them.
    partitions: list[str]
    pending: PendingChange
    rotating: bool
    # Whether a restored queue may still hold jobs that have ended since its backup.
    restoring: bool
    # The digest of job_state as a run has left it for slurmctld's first start.
    mended_queue: str
    # The partitions that a run has drained, each with its state from before.
    closed: dict[str, str]
    # The states that partitions must get back once slurmctld has reread its files.
    partition_states: dict[str, str]
    undrained: UndrainedNodes
    # The hosts that missed part of a change.
    behind: list[str]
    # An earlier release's unfinished run of maintain. The next one moves it to maintenance.json.
    maintenance: MaintenanceProgress


class _OptionalHolder(TypedDict, total=False):
    # Whether the run has stages in which it may not renew the lock for hours.
    is_long: bool
    # A hostlist of the only nodes that the run may disturb, which may be empty. Without it, it may disturb any host.
    only_nodes: str
    # Whether it only gives those nodes what the cluster has already. Several such runs may go on at once.
    is_repair: bool


class LockHolder(_OptionalHolder):
    run: str
    user: str
    machine: str
    pid_space: str
    pid: int


class Lock(LockHolder):
    """lock.json, on the controller. The times say when it was taken and last renewed."""

    since: int
    time: int


class RepairsRecord(TypedDict):
    """repairs.json, on the controller: the runs that repair nodes, or were killed while they did."""

    locks: list[Lock]


class _HeldMaintenance(TypedDict, total=False):
    # The run that works on it, or was killed. No other run may disturb the nodes that it has yet to finish.
    hold: Lock


class Maintenance(MaintenanceProgress, _HeldMaintenance):
    # All its nodes, as a hostlist.
    nodes: str
    # By node, since when the run has waited for its jobs, and for which jobs it has given up.
    waiting: dict[str, int]
    skipped: dict[str, str]


class MaintenanceRecord(TypedDict):
    """maintenance.json, on the controller: the runs of maintain that have not finished."""

    unfinished: list[Maintenance]


class DatabaseRecord(TypedDict):
    """database.json."""

    password: str


class AccountsRecord(TypedDict):
    """accounts.json, on the controller: what the inventory declares, and what it once did and Slurm still has."""

    # By entity. `barred` has each barred association's earlier limits and QOS, and `groups` each Unix group's members.
    declared: dict[str, dict[str, dict[str, str]]]


class DeclaredReservation(TypedDict):
    settings: dict[str, str]
    # What its times meant when it was made, on the controller's wall clock.
    start: str
    end: str


class ReservationsRecord(TypedDict):
    """reservations.json, on the controller."""

    declared: dict[str, DeclaredReservation]


class QuestionRecord(TypedDict):
    """question.json, on the controller: the AccountsRequest, in JSON, that the playbook accounts last surveyed."""

    request: str


class _BackupFields(TypedDict):
    # Its name in the inventory.
    cluster: str
    slurm_version: str
    time: int
    record: ClusterRecord
    history: list[HistoryEntry]
    accounts: dict[str, dict[str, dict[str, str]]]
    # By file name, in base64.
    keys: dict[str, str]


class BackupRecord(_BackupFields, total=False):
    """backup.json, in a backup's archive."""

    # Left out where slurmctld was not running.
    running_jobs: list[int]
    # Whether slurmctld was stopped for it, so that no job can have started since.
    is_final: bool
    reservations: dict[str, DeclaredReservation]


class DatabaseMark(TypedDict):
    """accounting.json, in a backup's archive. It tells a database that has gone on since from any other."""

    # When the cluster was added, and the index of its newest job.
    created: int
    last_job: int
