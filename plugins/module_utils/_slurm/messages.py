"""Every message between the control machine and a cluster's hosts.

No message holds a key. A request names the secrets that it needs, and they travel beside it.
"""

from __future__ import annotations

from typing import Literal, Optional, TypedDict

from .._host.messages import DaemonRequest, Gpu, KeyState, MungeState, PathRequest, UnitState, UserIds, UserRequest
from .records import (
    ClusterRecord,
    DatabaseMark,
    HistoryEntry,
    HostRecord,
    Lock,
    LockHolder,
    MachineRecord,
    PendingChange,
)

# The name of the secret that is a munge credential. Every other is a key.
CREDENTIAL = "credential"

# Accounts, users and QOS

# By entity, then name, then setting. An association is named "account|user|partition".
Accounts = dict[str, dict[str, dict[str, str]]]


class AccountCommand(TypedDict):
    """One sacctmgr call, for any number of names that need the same."""

    verb: str
    entity: str
    names: list[str]
    where: list[str]
    settings: list[str]


class AccountsRequest(TypedDict):
    cluster: str
    declared: Accounts
    # Whether to remove all that is not declared, and whether to remove what once was.
    prunes: bool
    removes_former: bool


# The survey


class SurveyTarget(TypedDict):
    """What the inventory says of the host that is surveyed."""

    # Its node name, and then the names by which it may be reached.
    own_names: list[str]
    login_user: str
    config_dir: str
    bin_dir: str
    is_controller: bool
    # Whether the run would install Slurm on a host that lacks it.
    may_get_slurm: bool
    # Whether it may be a root that is not running.
    may_be_image: bool


class SurveyRequest(TypedDict, total=False):
    """What to look at, beyond what the host's own record lists. A run's first survey has an empty one."""

    names: list[str]
    endpoints: list[str]
    packages: list[str]
    users: list[str]
    paths: list[str]
    keys: list[str]
    pam: bool
    candidates: bool
    controller_answers: bool
    # Only a controller reads the rest.
    jobs: bool
    associations: bool
    limits: bool
    state_directory: str
    accounts: AccountsRequest
    history: bool
    state_digest: bool


class OperatingSystem(TypedDict):
    family: str
    distribution: str
    release: str


class PathState(TypedDict):
    type: Literal["file", "directory", "other"]
    uid: int
    mode: int
    # Empty for anything but a small file.
    digest: str
    # Whether its name or its contents show that it belongs to Slurm.
    is_slurms: bool
    is_empty: bool


class SlurmState(TypedDict):
    # Empty where Slurm is not installed.
    version: str
    # Where it is not: by name, the version of each source's main package that the package manager offers.
    offered: dict[str, str]
    configured: bool
    cluster_name: str
    controllers: list[str]
    controller_answers: bool
    # The text of gres.conf, on a host that is new to us and reads files of its own.
    own_gres: MaybeText
    # The jobs that have processes on this host.
    jobs: list[int]


class LiveNode(TypedDict):
    state: str
    registered: bool
    up: bool
    # Down, drained, failing or only planned.
    closed: bool
    reason: str
    reason_by: str
    partitions: str
    dynamic: bool
    free_cpus: int
    # In MiB.
    free_memory: int
    allocated_memory: int
    # What scontrol can change, under slurm.conf's names.
    settings: dict[str, str]


class CountedJob(TypedDict):
    # The pending tasks of an array share one number, and their id is such as 7_[1-100].
    number: str
    id: str
    state: str
    user: str
    nodes: str
    reason: str
    # When it ended, or must end. 0 where that is not known.
    end: int


class Job(CountedJob):
    """Texts are as squeue prints them."""

    # Once it has started, only the one in which it runs.
    partitions: str
    required_nodes: str
    account: str
    qos: str
    # When it started, or else when it was submitted.
    since: int
    time_limit: str
    node_count: str
    # In all, as in cpu=8,mem=4G,node=2.
    resources: str
    # On each node.
    cpus: str
    memory: str
    gres: str
    features: str
    licenses: str


class Reservation(TypedDict):
    nodes: str
    partition: str
    end: int
    is_in_maintenance: bool
    # One whom it admits by name, or an empty string.
    first_user: str


class Workload(TypedDict):
    """What a change may lose. The jobs include those that have lately ended."""

    jobs: list[Job]
    reservations: dict[str, Reservation]
    nodes: dict[str, LiveNode]
    # Each partition's fields, as scontrol shows them.
    partitions: dict[str, dict[str, str]]


class Limits(TypedDict):
    # Only the settings that are set.
    accounts: Accounts
    # By entity and name as in Accounts, the minutes used of each resource, and of `wall`.
    usage: dict[str, dict[str, dict[str, int]]]


class LiveCluster(TypedDict):
    """What the running slurmctld says. All that follows the settings is listed only on request."""

    nodes: dict[str, LiveNode]
    partitions: dict[str, dict[str, str]]
    settings: dict[str, str]
    # Those that have not ended, and the number of those that have and that Slurm still holds.
    jobs: list[Job]
    ended_jobs: int
    reservations: dict[str, Reservation]
    # The groups of each pending job's owner.
    groups: dict[str, list[str]]
    limits: Limits
    # Pairs of account and user.
    associations: list[list[str]]


# Python 3.9 cannot evaluate `X | None`, which checking a value against these types would do.
MaybeText = Optional[str]
MaybeLock = Optional[Lock]
MaybeLive = Optional[LiveCluster]
MaybeCommands = Optional[list[AccountCommand]]
MaybeUser = Optional[UserIds]
MaybePath = Optional[PathState]
MaybePorts = Optional[list[str]]


class ControllerSurvey(TypedDict):
    """The files in it have their passwords hidden."""

    time: int
    state: ClusterRecord
    lock: MaybeLock
    # Why lock.json cannot be read, or an empty string.
    lock_fault: str
    files: dict[str, str]
    # The cluster's name in StateSaveLocation, and whether jobs are saved there.
    saved_name: str
    saved_jobs: bool
    # Of job_state, on request.
    state_digest: str
    live: MaybeLive
    why_not_live: str
    # What the requested accounts take. None where none were requested, or slurmdbd did not answer.
    account_commands: MaybeCommands
    # Whether accounts.json holds any. With the commands: whether it is up to date, and in words what stays of it.
    has_declared_accounts: bool
    are_accounts_recorded: bool
    kept_accounts: list[str]
    history: list[HistoryEntry]


MaybeController = Optional[ControllerSurvey]


class HostSurvey(TypedDict):
    # The host's time. The control machine replaces it by how far that is ahead of its own: at least, and at most.
    clock: list[float]
    own_names: list[str]
    hostname: str
    address: str
    config_dir: str
    bin_dir: str
    # Whether this survey had a request.
    was_asked: bool
    # A root in which systemd is not running. Its hardware is not measured.
    is_image: bool
    os: OperatingSystem
    hardware: dict[str, int]
    gpus: list[Gpu]
    cgroups: str
    record: HostRecord
    # Installed versions, and the newer ones on offer.
    packages: dict[str, str]
    candidates: dict[str, str]
    users: dict[str, MaybeUser]
    taken_ids: list[int]
    units: dict[str, UnitState]
    paths: dict[str, MaybePath]
    # The files that were edited since we wrote them. Slurm's shared files come with their text, less passwords.
    edited: dict[str, str]
    keys: dict[str, KeyState]
    pam: dict[str, str]
    login_users: list[str]
    # None where firewalld is not running.
    open_ports: MaybePorts
    name_faults: dict[str, str]
    port_faults: dict[str, str]
    munge: MungeState
    slurm: SlurmState
    controller: MaybeController


# A host's share of a stage


class KeyRequest(TypedDict):
    step: Literal["install", "stage", "switch", "switch_back", "discard_copies"]
    # Also the name of the secret that `install` and `stage` write.
    name: str
    path: str
    owner: str


class FilesRequest(TypedDict):
    change: str
    paths: list[PathRequest]


class RestoreRequest(TypedDict):
    change: str
    # By path, the last proven text of Slurm's shared files, for a host whose own saved copies do not work.
    proven: dict[str, str]
    # Whether the change writes nothing else here, so that the proven files alone restore the host.
    proven_suffices: bool


class DatabaseRequest(TypedDict):
    # The path of slurmdbd.conf.
    config: str
    restart: bool


class DatabaseCheck(TypedDict):
    """The local MariaDB's database of that name must hold the cluster."""

    database: str
    cluster: str


class DatabaseDump(TypedDict):
    # The path of slurmdbd.conf.
    config: str
    cluster: str


class DatabaseLoad(DatabaseDump):
    # Its name in the transfer folder.
    dump: str
    mark: DatabaseMark


class DepartureRequest(TypedDict):
    keys: list[str]
    paths: list[PathRequest]


class TransferRequest(TypedDict, total=False):
    """Steps on the transfer folder: empty it, give it to the account that copies, or remove it."""

    is_fresh: bool
    owner: int
    is_over: bool


class SharedStateRequest(TypedDict):
    directory: str
    token: str
    is_primary: bool


class BackupRequest(TypedDict):
    """StateSaveLocation and the path of slurmdbd.conf. Either may be empty."""

    state: str
    database: str


class PackageRequest(TypedDict):
    family: str
    names: list[str]
    state: Literal["present", "latest"]


class HostRequest(TypedDict, total=False):
    """The steps are taken in the order in which they stand here."""

    # In a rollback every step is tried, whatever became of those before it.
    is_rollback: bool
    # The number of the step at which an earlier call has left off.
    first_step: int
    users: list[UserRequest]
    # Only for dnf.
    packages: PackageRequest
    check_backup: BackupRequest
    check_database: DatabaseCheck
    shared_state: SharedStateRequest
    decode_credential: bool
    stop: list[str]
    # To stop and disable.
    retire: list[str]
    depart: DepartureRequest
    backup: BackupRequest
    # Into the transfer folder, which the controller's parts may be in.
    dump: DatabaseDump
    files: FilesRequest
    # Written with no record: what new packages may have reset, or an image's files.
    reset: list[PathRequest]
    restore: RestoreRequest
    keys: list[KeyRequest]
    ports: list[str]
    database: DatabaseRequest
    load: DatabaseLoad
    transfer: TransferRequest
    enable: list[str]
    restart: list[DaemonRequest]
    # To start where they are not running.
    start: list[DaemonRequest]


def secrets_read_by(request: HostRequest) -> set[str]:
    """A host is sent no other secret than these."""
    written = {key["name"] for key in request.get("keys", ()) if key["step"] in ("install", "stage")}
    return written | {CREDENTIAL} if request.get("decode_credential") else written


class SecretSource(TypedDict, total=False):
    """Where a key comes from: the host's file, or else the inventory, or else it is generated."""

    name: str
    path: str
    # The cluster whose munge_key or munge_key_file is used, if it has one.
    supplied_for: str
    size: int
    file_name: str


class SecretsRequest(TypedDict):
    keys: list[SecretSource]
    # Whether this host also makes a munge credential, for the others to decode.
    makes_credential: bool


class CopyRequest(TypedDict):
    """The parts of a backup that go between a host's transfer folder and the control machine."""

    names: list[str]
    # On the control machine: the folder to fetch into, or the backup to send from.
    place: str


class PackRequest(TypedDict):
    """The control machine makes one archive of the fetched parts, and removes their folder. It may only remove it."""

    folder: str
    names: list[str]
    archive: str


class SiteTasksRequest(TypedDict):
    file: str
    # Otherwise Ansible only reads them.
    is_run: bool


class RebootRequest(TypedDict):
    seconds: int


# The controller's share of a stage


class JobScope(TypedDict, total=False):
    """The jobs that a change puts at risk: all of them, or those of some nodes, as hostlists, or of some partitions."""

    everything: bool
    removed: str
    reshaped: str
    partitions: list[str]


class ExpectedNodes(TypedDict, total=False):
    """Hostlists of what the proof waits for."""

    registered: str
    # Slurm must not take these out of service.
    up: str
    # The controller has yet to show that it can reach these.
    newly_up: str
    # Slurm keeps a node drained when its line is corrected, or a bad change undone, so the proof resumes these.
    corrected: str
    resumed: str
    # The files no longer declare these DRAIN or DOWN. Slurm does not resume them by itself.
    released: str


class NodeContact(TypedDict):
    host: str
    # slurmd's address:port, or an empty string.
    endpoint: str


class ProofJob(TypedDict):
    """slurm_proof_user and slurm_proof_job."""

    user: str
    options: list[str]


class ProofRequest(TypedDict):
    expected: ExpectedNodes
    nodes: dict[str, NodeContact]
    # The hosts that were broken before the run, and whose failure does not count.
    known_broken: list[str]
    runs_job: bool
    job: ProofJob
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
    scope: JobScope
    # Recorded until the change is finished or undone. Empty where it cannot be left half done.
    pending: PendingChange
    machines: dict[str, MachineRecord]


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
    job: ProofJob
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
    job: ProofJob
    # The partitions for which the change itself says who may no longer submit.
    restricted: list[str]
    allows_lockout: bool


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


class Baseline(TypedDict, total=False):
    """What the controller notes before a change, to compare with afterwards."""

    census: Census
    # The users of the trial submissions. It is left out where none was accepted.
    submitters: list[Submitter]
    # The partition that accepted one, and whether one was accepted without naming a partition.
    partition: str
    was_default_accepted: bool
    accounts: Accounts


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
    "reconfigure",
    "drain",
    "prove",
    "record_accounts",
    "delete_nodes",
    "finish_accounts",
    "restore_partitions",
    "restore_accounts",
    "finish",
    "finish_rotation",
    "guard_rollback",
    "prove_rollback",
    "drain_batch",
    "await_batch",
    "resume_batch",
    "finish_maintenance",
    "save_state",
    "load_state",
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
    # The hosts that stay behind whatever this run does.
    behind: list[str]


class ControllerRequest(_ControllerAccess, total=False):
    """The optional fields are there where one of the steps reads them."""

    change: ChangeRequest
    rehearsal: RehearsalRequest
    submissions: SubmissionRequest
    partitions: dict[str, DeclaredPartition]
    proof: ProofRequest
    # For `drain` and `guard_rollback`.
    scope: JobScope
    accounts: AccountsRequest
    # What the plan showed. Without it, the controller works it out once slurmdbd runs.
    account_commands: list[AccountCommand]
    # The dynamic nodes to delete, as a hostlist.
    deleted_nodes: str
    maintenance: MaintenanceRequest
    archive: ArchiveRequest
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


class StepResult(TypedDict, total=False):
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
    # By host, why the proof found its node broken.
    failed_hosts: dict[str, str]
    # The hosts that still ran jobs after a drain. They skip the later stages.
    busy_hosts: list[str]
    # Why the change is not rolled back.
    kept_because: str
    has_no_working_node: bool


# Reading a running site, for adopt


class ReadingRequest(TypedDict):
    is_controller: bool
    is_database: bool
    # The host's own variables. Where they are empty, the host finds them out.
    config_dir: str
    bin_dir: str
    # Where the controller has its slurm.conf.
    usual_dir: str
    # The files to look for beside slurm.conf, apart from those that have variables of their own.
    other_files: list[str]
    # Paths and wildcards that the controller's slurm.conf names as programs.
    programs: list[str]
    # The digests of the contents that need not be sent.
    known: list[str]


class ReadFile(TypedDict):
    # In base64, and without passwords. The digest is of this, and not of the file.
    content: str
    digest: str
    mode: int


class Reading(TypedDict):
    hostname: str
    config_dir: str
    bin_dir: str
    # False on a node that fetches its files from the controller.
    has_config: bool
    runs_slurmdbd: bool
    # By absolute path.
    files: dict[str, ReadFile]
    # What else the folder of slurm.conf has, apart from keys.
    unread: list[str]
    programs: list[str]
    # The rest is only from the controller.
    version: str
    runs_other_config: bool
    accounts: Accounts
