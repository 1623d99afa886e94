"""What a stage asks of the controller: an ordered list of steps, each named by its `do`.

host/controller_steps.py finds the function for each.
"""

from __future__ import annotations

from typing import Literal, Optional, TypedDict, Union

from .changes import (
    DeclaredPartition,
    JobScope,
    MaintenanceRequest,
    RehearsalRequest,
    RestoredQueue,
    SubmissionRequest,
    VerificationRequest,
)
from .records import LockHolder, MachineRecord, PendingChange
from .surveys import Accounts, AccountsRequest, Reservations

# Python 3.9 cannot evaluate `X | None`, which checking a value against these types would do.
MaybeRestored = Optional[RestoredQueue]


class PlainStep(TypedDict):
    do: Literal[
        "confirm_reservations",
        "begin_rotation",
        "finish_rotation",
        "finish_rollback",
        "close_runaway_jobs",
        "unlock",
    ]


class TakeLock(TypedDict):
    do: Literal["lock"]
    # The run whose lock may be taken over.
    abandoned_run: str
    breaks_lock: bool
    # The repairs and runs of maintain whose nodes may be taken over.
    abandoned_holds: list[str]


class ParseFiles(TypedDict):
    do: Literal["parse_files"]
    files: dict[str, str]


class DownloadUpgrades(TypedDict):
    do: Literal["download_upgrades"]
    packages: list[str]
    pin: str


class CheckTestUser(TypedDict):
    do: Literal["check_test_user"]
    user: str


class Rehearse(TypedDict):
    do: Literal["rehearse"]
    rehearsal: RehearsalRequest
    submissions: SubmissionRequest
    # What the rules have found at risk already, and whether `clear_jobs` may wait for what the rehearsal loses.
    scope: JobScope
    may_wait: bool


class TrySubmissions(TypedDict):
    do: Literal["try_submissions"]
    submissions: SubmissionRequest


class ClearJobs(TypedDict):
    do: Literal["clear_jobs"]
    scope: JobScope


class CountWork(TypedDict):
    do: Literal["count_work"]
    # Pairs of partition and QOS whose jobs only the change lets others preempt.
    exposed: list[list[str]]


class NoteSlurmds(TypedDict):
    do: Literal["note_slurmds"]
    verification: VerificationRequest
    # Whether this release's slurmd starts anew when it takes a change.
    restarts: bool


class Begin(TypedDict):
    do: Literal["begin"]
    # Recorded until the change is finished or undone. Empty where it cannot be left half done.
    pending: PendingChange


class BeginRepair(TypedDict):
    do: Literal["begin_repair"]
    # They count as behind until the repair is finished or undone.
    hosts: list[str]


class KeepPartitions(TypedDict):
    do: Literal["keep_partitions"]
    partitions: dict[str, DeclaredPartition]


class AccountsStep(TypedDict):
    do: Literal[
        "declare_accounts",
        "declare_awaited_limits",
        "verify_accounts",
        "record_accounts",
        "finish_accounts",
        "restore_accounts",
        "name_privileges",
    ]
    accounts: AccountsRequest


class RememberVaulted(TypedDict):
    do: Literal["remember_vaulted"]
    vaulted: list[list[str]]


class ReservationsStep(TypedDict):
    do: Literal["declare_reservations", "move_reservations", "restore_reservations"]
    reservations: Reservations


class VerificationStep(TypedDict):
    do: Literal[
        "hold_cpus",
        "await_controller",
        "reconfigure",
        "restore_partitions",
        "check_health",
        "verify",
        "verify_rollback",
        "note_slurmds_again",
    ]
    verification: VerificationRequest


class DeleteNodes(TypedDict):
    do: Literal["delete_nodes"]
    # A hostlist of dynamic nodes.
    nodes: str


class Finish(TypedDict):
    """Its fields go into the cluster's record."""

    do: Literal["finish"]
    files: dict[str, str]
    vaulted: list[list[str]]
    machines: dict[str, MachineRecord]
    partitions: list[str]


class GuardRollback(TypedDict):
    do: Literal["guard_rollback"]
    scope: JobScope
    # Those of the failed files, which a silent slurmctld reads when it is restarted.
    partitions: dict[str, DeclaredPartition]


class Drain(TypedDict):
    do: Literal["drain"]
    scope: JobScope
    verification: VerificationRequest


class HoldNodes(TypedDict):
    do: Literal["hold_nodes"]
    maintenance: MaintenanceRequest
    # Hostlists of all the nodes, and of those that an unfinished run has maintained.
    nodes: str
    done: str
    # The runs whose lock or nodes may be taken over.
    abandoned: list[str]


class MaintenanceStep(TypedDict):
    do: Literal["await_free_nodes", "finish_maintenance", "release_nodes"]
    maintenance: MaintenanceRequest


class RoundStep(TypedDict):
    do: Literal["recheck_jobs", "resume_nodes"]
    maintenance: MaintenanceRequest
    # It has only the nodes of the round.
    verification: VerificationRequest


class SaveState(TypedDict):
    do: Literal["save_state"]
    cluster: str
    slurm_version: str
    state_directory: str
    # The paths of the controller's keys.
    keys: list[str]
    # Whether slurmctld is stopped first.
    stops: bool


class LoadState(TypedDict):
    do: Literal["load_state"]
    slurm_user: str
    state_directory: str
    # The paths of the keys to take from the backup; by path, the size of each to make anew; and those to remove.
    keys: list[str]
    new_keys: dict[str, int]
    discarded_keys: list[str]


class RecallAccounts(TypedDict):
    do: Literal["recall_accounts"]
    # The backup's accounts.json.
    accounts: Accounts


class MendQueue(TypedDict):
    do: Literal["mend_queue"]
    state_directory: str
    slurm_user: str
    slurm_version: str
    has_database: bool
    # None where the controller has no state.
    restored: MaybeRestored


ControllerStep = Union[
    PlainStep,
    TakeLock,
    ParseFiles,
    DownloadUpgrades,
    CheckTestUser,
    Rehearse,
    TrySubmissions,
    ClearJobs,
    CountWork,
    NoteSlurmds,
    Begin,
    BeginRepair,
    KeepPartitions,
    AccountsStep,
    RememberVaulted,
    ReservationsStep,
    VerificationStep,
    DeleteNodes,
    Finish,
    GuardRollback,
    Drain,
    HoldNodes,
    MaintenanceStep,
    RoundStep,
    SaveState,
    LoadState,
    RecallAccounts,
    MendQueue,
]


class ControllerRequest(TypedDict):
    """The steps, and what any of them may read."""

    steps: list[ControllerStep]
    holder: LockHolder
    # The record's serial when the plan was made.
    serial: int
    # Tells apart the uses of the role in one playbook.
    use: int
    config_dir: str
    bin_dir: str
    drain_seconds: int
    allows_job_loss: bool
    # Whether the plan was made without an answer from slurmctld. Otherwise no step goes on without one.
    was_down: bool
    # Whether the plan found the lock of an earlier run.
    was_locked: bool
    # The states of the partitions that were closed with scontrol when the plan was made.
    closed_by_hand: dict[str, str]
    # The nodes that the loaded files declare DRAIN, as a hostlist. They are never undrained.
    declared_drained: str
    # The states that partitions must have once those files are loaded, whatever they had before.
    required_states: dict[str, str]
    # The hosts that stay out of date whatever this run does.
    behind: list[str]
    # The only hosts that the run may take off that list. A repair records only these hosts' machines.
    own_hosts: list[str]
