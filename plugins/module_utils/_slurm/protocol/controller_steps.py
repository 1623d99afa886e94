"""What a stage asks of the controller, and the result that every host returns from a stage."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..._host.messages import PathRequest
from .records import LockHolder, MachineRecord, PendingChange
from .surveys import Accounts, AccountsRequest, CountedJob, Reservation, TestJob


class JobScope(TypedDict, total=False):
    """The jobs that a change puts at risk: all of them, or those of some nodes, as hostlists, or of some partitions."""

    everything: bool
    removed: str
    reshaped: str
    partitions: list[str]


class ExpectedNodes(TypedDict, total=False):
    """Hostlists of what the verification waits for."""

    registered: str
    # Slurm must not take these out of service.
    up: str
    # The controller has yet to show that it can reach these.
    newly_up: str
    # Slurm keeps a node drained when its line is corrected, or a bad change undone, so the verification resumes these.
    corrected: str
    resumed: str
    # The files no longer declare these DRAIN or DOWN. Slurm does not resume them by itself.
    released: str


class NodeContact(TypedDict):
    host: str
    # slurmd's address:port, or an empty string.
    endpoint: str


class VerificationRequest(TypedDict):
    expected: ExpectedNodes
    nodes: dict[str, NodeContact]
    # The hosts that were broken before the run, and whose failure does not count.
    known_broken: list[str]
    runs_job: bool
    job: TestJob
    # The changed scripts that only a job would run.
    scripts: list[str]
    # The cluster that must register with slurmdbd, or an empty string.
    accounted_as: str
    slurm_user: str
    log_file: str
    seconds: int
    # Whether to wait all that time for a node on which no slurmd listens yet.
    is_patient: bool


class ChangeRequest(TypedDict):
    files: dict[str, str]
    vaulted: list[list[str]]
    scope: JobScope
    # Recorded until the change is finished or undone. Empty where it cannot be left half done.
    pending: PendingChange
    machines: dict[str, MachineRecord]
    partitions: list[str]


class RehearsalFiles(TypedDict):
    """What a rehearsal puts in place of the controller's own files."""

    # By name, Slurm's shared files.
    shared: dict[str, str]
    paths: list[PathRequest]
    # By path, the size of each key that the controller has yet to get. A random one stands in for it.
    keys: dict[str, int]
    # The names that the change removes from the saved state.
    removed_state: list[str]
    # The packages to upgrade.
    packages: list[str]


class RehearsalRequest(TypedDict):
    files: RehearsalFiles
    job: TestJob
    # Where the state is saved now.
    state_directory: str
    # slurm_rehearse, and why there is to be no rehearsal. The step then looks in the saved state for what it can.
    is_wanted: bool
    skipped_because: str


class DeclaredPartition(TypedDict):
    """A partition in the files that slurmctld is about to read."""

    state: str
    # Its nodes that are not declared out of service.
    nodes: str


class SubmissionRequest(TypedDict):
    job: TestJob
    # The partitions for which the change itself says who may no longer submit.
    restricted: list[str]
    allows_lockout: bool
    # The users who are meant to have no access after the change.
    shut_out: list[str]


class Submitter(TypedDict):
    name: str
    options: list[str]


class Census(TypedDict):
    time: int
    # MinJobAge, for which Slurm lists a job that has ended. 0 is for ever.
    min_job_age: int
    jobs: list[CountedJob]
    reservations: dict[str, Reservation]


class MaintenanceRequest(TypedDict):
    """Nodes are given as hostlists."""

    # As in the record.
    task: str
    reason: str
    nodes: str
    # Those that an unfinished run had done when this one was planned.
    done: str
    batch: str
    # Whether no step of this run has written the record yet.
    is_first: bool


class ArchiveRequest(TypedDict):
    cluster: str
    slurm_version: str
    slurm_user: str
    state_directory: str
    # The paths of the controller's keys.
    keys: list[str]
    # Whether a backup stops slurmctld first.
    stops: bool
    # For a restore: by path, the size of each key to make anew; the keys to remove; and the backup's accounts.json.
    new_keys: dict[str, int]
    discarded_keys: list[str]
    accounts: Accounts


class RestoredQueue(TypedDict):
    # When it was saved, and whether slurmctld has not run since.
    time: int
    is_final: bool
    # By node, the jobs that have processes there now.
    on_nodes: dict[str, list[int]]


class _OptionalQueue(TypedDict, total=False):
    # Left out where the controller has no state.
    restored: RestoredQueue


class QueueRequest(_OptionalQueue):
    state_directory: str
    slurm_user: str
    slurm_version: str
    has_database: bool


class AccountsBaseline(TypedDict, total=False):
    # What the database and accounts.json had.
    live: Accounts
    former: Accounts
    # Whether a limit waits for slurmctld to add its resource to the database.
    awaits_resources: bool


class Baseline(TypedDict, total=False):
    """What the controller notes before a change, to compare with afterwards."""

    census: Census
    # The users of the trial submissions. It is left out where none was accepted.
    submitters: list[Submitter]
    # The partition that accepted one, and whether one was accepted without naming a partition.
    partition: str
    was_default_accepted: bool
    accounts: AccountsBaseline
    # In a restore, the database's host notes whether it has had this very database since before the backup.
    has_database_survived: bool


ControllerStep = Literal[
    "lock",
    "try_submissions",
    "rehearse",
    "rehearse_upgrade",
    "begin",
    "keep_partitions",
    "count_work",
    "begin_rotation",
    "declare_accounts",
    "declare_awaited_limits",
    "reconfigure",
    "drain",
    "verify",
    "record_accounts",
    "delete_nodes",
    "finish_accounts",
    "restore_partitions",
    "restore_accounts",
    "finish",
    "finish_rotation",
    "guard_rollback",
    "verify_rollback",
    "drain_batch",
    "await_batch",
    "resume_batch",
    "finish_maintenance",
    "save_state",
    "load_state",
    "recall_accounts",
    "mend_queue",
    "close_runaway_jobs",
    "unlock",
]


class _ControllerAccess(TypedDict):
    steps: list[ControllerStep]
    holder: LockHolder
    # The record's serial when the plan was made, and the run whose lock may be taken over.
    serial: int
    abandoned_run: str
    breaks_lock: bool
    config_dir: str
    bin_dir: str
    drain_seconds: int
    allows_job_loss: bool
    # The nodes that the loaded files declare DRAIN, as a hostlist. They are never undrained.
    declared_drained: str
    # The states that partitions must have once those files are loaded, whatever they had before.
    required_states: dict[str, str]
    # The hosts that stay out of date whatever this run does.
    behind: list[str]


class ControllerRequest(_ControllerAccess, total=False):
    """The optional fields are there where one of the steps reads them."""

    # Whether the plan was made without an answer from slurmctld. Otherwise no step goes on without one.
    was_down: bool
    # The states of the partitions that were closed with scontrol when the plan was made.
    closed_by_hand: dict[str, str]
    change: ChangeRequest
    rehearsal: RehearsalRequest
    submissions: SubmissionRequest
    partitions: dict[str, DeclaredPartition]
    verification: VerificationRequest
    # For `drain` and `guard_rollback`.
    scope: JobScope
    accounts: AccountsRequest
    # The dynamic nodes to delete, as a hostlist.
    deleted_nodes: str
    maintenance: MaintenanceRequest
    archive: ArchiveRequest
    queue: QueueRequest
    # Where an earlier call has left off: the step's number, and the seconds since the first call.
    first_step: int
    waited: int


class HistoryNote(TypedDict):
    """What the history says of the run if it ends with this stage. Its secrets are hidden."""

    playbook: str
    commit: str
    plan: list[str]
    outcome: str
    failures: list[str]
    lost: list[str]


class _OptionalEarlier(TypedDict, total=False):
    busy_hosts: list[str]
    # Left out for a run that is no change.
    history: HistoryNote


class EarlierStages(_OptionalEarlier):
    """What the controller is told, beside its request, about the stages so far."""

    failed_hosts: list[str]
    # How many more may fail.
    allowance: int
    # Whether the controller itself could not be restored, so that the change must stay on record.
    is_controller_behind: bool
    baseline: Baseline


class Unfinished(TypedDict):
    """The step at which the next call goes on, and a line to show meanwhile."""

    step: int
    progress: str


class StageResult(TypedDict, total=False):
    """What a host or the controller answers. The lists hold lines for the closing summary."""

    error: str
    changed: bool
    unfinished: Unfinished
    done: list[str]
    verified: list[str]
    skipped: list[str]
    warnings: list[str]
    # What the rehearsal kept.
    rehearsed: str
    # The jobs and reservations that were lost or cancelled.
    lost: list[str]
    baseline: Baseline
    # Whether the error lies in what the inventory changes.
    is_refusal: bool
    # What a daemon that a rollback found dead had said.
    last_words: str
    # By host, why the verification found its node broken.
    failed_hosts: dict[str, str]
    # The hosts that still ran jobs after a drain. They skip the later stages.
    busy_hosts: list[str]
    # Why the change is not rolled back.
    kept_because: str
    has_no_working_node: bool
