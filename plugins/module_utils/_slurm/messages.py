"""Every message between the control machine and a cluster's hosts, and the records that hosts store.

No message holds a key. A request names the secrets that it needs, and they travel beside it.
Stored field names never change: see docs/stored-formats.md.
"""

from __future__ import annotations

from typing import Literal, Optional, TypedDict

from .._host.messages import DaemonRequest, KeyState, MungeState, PathRequest, UnitState, UserIds, UserRequest

# The name of the secret that is a munge credential. Every other is a key.
CREDENTIAL = "credential"

# Stored records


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
    prunes: bool


# The survey


class SurveyTarget(TypedDict):
    """What the inventory says of the host that is surveyed."""

    # Its node name, and then the names by which it may be reached.
    own_names: list[str]
    login_user: str
    config_dir: str
    bin_dir: str
    is_controller: bool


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
    state_directory: str
    accounts: AccountsRequest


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
    configured: bool
    cluster_name: str
    controllers: list[str]
    controller_answers: bool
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


class Job(TypedDict):
    id: str
    state: str
    partitions: str
    nodes: str
    required_nodes: str
    user: str
    account: str


class LiveCluster(TypedDict):
    """What the running slurmctld says. Jobs and associations are listed only on request."""

    nodes: dict[str, LiveNode]
    # Each partition's state.
    partitions: dict[str, str]
    settings: dict[str, str]
    jobs: list[Job]
    # Pairs of account and user.
    associations: list[list[str]]


# Python 3.9 cannot evaluate `X | None`, which checking a value against these types would do.
MaybeLock = Optional[Lock]
MaybeLive = Optional[LiveCluster]
MaybeCommands = Optional[list[AccountCommand]]
MaybeUser = Optional[UserIds]
MaybePath = Optional[PathState]
MaybePorts = Optional[list[str]]


class ControllerSurvey(TypedDict):
    """The files in it have their passwords hidden."""

    state: ClusterRecord
    lock: MaybeLock
    # Why lock.json cannot be read, or an empty string.
    lock_fault: str
    files: dict[str, str]
    # The cluster's name in StateSaveLocation, and whether jobs are saved there.
    saved_name: str
    saved_jobs: bool
    live: MaybeLive
    why_not_live: str
    # What the requested accounts take. None where none were requested, or slurmdbd did not answer.
    account_commands: MaybeCommands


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
    os: OperatingSystem
    hardware: dict[str, int]
    cgroups: str
    record: HostRecord
    # Installed versions, and the newer ones on offer.
    packages: dict[str, str]
    candidates: dict[str, str]
    users: dict[str, MaybeUser]
    taken_ids: list[int]
    units: dict[str, UnitState]
    paths: dict[str, MaybePath]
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


class SharedStateRequest(TypedDict):
    directory: str
    token: str
    is_primary: bool


class BackupRequest(TypedDict):
    """StateSaveLocation and the path of slurmdbd.conf. Either may be empty."""

    state: str
    database: str


class HostRequest(TypedDict, total=False):
    """The steps are taken in the order in which they stand here."""

    # In a rollback every step is tried, whatever became of those before it.
    is_rollback: bool
    users: list[UserRequest]
    shared_state: SharedStateRequest
    decode_credential: bool
    stop: list[str]
    # To stop and disable.
    retire: list[str]
    backup: BackupRequest
    files: FilesRequest
    restore: RestoreRequest
    keys: list[KeyRequest]
    ports: list[str]
    database: DatabaseRequest
    enable: list[str]
    restart: list[DaemonRequest]
    # To start where they are not running.
    start: list[DaemonRequest]


def secrets_read_by(request: HostRequest) -> set[str]:
    """A host is sent no other secret than these."""
    written = {key["name"] for key in request.get("keys", ()) if key["step"] in ("install", "stage")}
    return written | {CREDENTIAL} if request.get("decode_credential") else written


class PackageRequest(TypedDict):
    family: str
    names: list[str]
    state: Literal["present", "latest"]


class SecretSource(TypedDict, total=False):
    """Where a key comes from: the host's file, or else the inventory, or else it is generated."""

    name: str
    path: str
    # The cluster whose munge_key or munge_key_file is used, if it has one.
    supplied_for: str
    size: int


class SecretsRequest(TypedDict):
    keys: list[SecretSource]
    # Whether this host also makes a munge credential, for the others to decode.
    makes_credential: bool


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


class NodeContact(TypedDict):
    host: str
    # slurmd's address:port, or an empty string.
    endpoint: str


class ProofRequest(TypedDict):
    expected: ExpectedNodes
    nodes: dict[str, NodeContact]
    # The hosts that were broken before the run, and whose failure does not count.
    known_broken: list[str]
    runs_job: bool
    # The cluster that must register with slurmdbd, or an empty string.
    accounted_as: str
    slurm_user: str
    log_file: str
    seconds: int


class ChangeRequest(TypedDict):
    files: dict[str, str]
    scope: JobScope
    may_cancel: bool
    # Recorded until the change is finished or undone. Empty where it cannot be left half done.
    pending: PendingChange
    machines: dict[str, MachineRecord]


ControllerStep = Literal[
    "lock",
    "begin",
    "begin_rotation",
    "declare_accounts",
    "reconfigure",
    "drain",
    "prove",
    "finish",
    "finish_rotation",
    "guard_rollback",
    "prove_rollback",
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
    # The hosts that stay behind whatever this run does.
    behind: list[str]


class ControllerRequest(_ControllerAccess, total=False):
    """The optional fields are there where one of the steps reads them."""

    change: ChangeRequest
    proof: ProofRequest
    # For `drain` and `guard_rollback`.
    scope: JobScope
    accounts: AccountsRequest
    # What the plan showed. Without it, the controller works it out once slurmdbd runs.
    account_commands: list[AccountCommand]


class Failures(TypedDict):
    """What the controller is told, beside its request, about the stages so far."""

    hosts: list[str]
    # How many more may fail.
    allowance: int
    # Whether the controller itself could not be restored, so that the change must stay on record.
    is_controller_behind: bool


class StepResult(TypedDict, total=False):
    """What a host or the controller answers. The lists hold lines for the closing summary."""

    error: str
    changed: bool
    done: list[str]
    verified: list[str]
    skipped: list[str]
    warnings: list[str]
    # What a daemon that a rollback found dead had said.
    last_words: str
    # By host, why the proof found its node broken.
    failed_hosts: dict[str, str]
    # The hosts that still ran jobs after a drain. They skip the later stages.
    busy_hosts: list[str]
    # Why the change is not rolled back.
    kept_because: str
    has_no_working_node: bool
