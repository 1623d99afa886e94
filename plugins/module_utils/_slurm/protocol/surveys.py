"""What a cluster's hosts report to the control machine, and the types that several requests share.

What a stage asks of them is in host_steps.py and controller_steps.py. No message holds a key: a request names
the secrets that it needs, and they travel beside it.
"""

from __future__ import annotations

from typing import Literal, Optional, TypedDict

from ..._host.history import HistoryEntry
from ..._host.messages import Gpu, KeyState, MungeState, UnitState, UserIds, Withheld
from .records import ClusterRecord, DeclaredReservation, HostRecord, Lock, Maintenance


class TestJob(TypedDict):
    """slurm_proof_user and slurm_proof_job."""

    user: str
    options: list[str]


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


class Roster(TypedDict):
    """What slurm_users says of people whose associations it need not name."""

    # By user, the settings that hold for the user, and for each association that a Unix group gives.
    own: dict[str, dict[str, str]]
    # As "account|user", or as "|user" for every account, the members who are left out with null.
    excluded: list[str]
    suspended: list[str]


# Python 3.9 cannot evaluate `X | None`, which checking a value against these types would do.
MaybeNames = Optional[list[str]]


class UnixGroup(TypedDict):
    # None where the group does not resolve and never has.
    members: MaybeNames
    # The members whom only their own entry in a directory shows to be one, as in a primary group.
    looked_up: list[str]
    # The earlier members who stay because nothing shows that they have left.
    unconfirmed: list[str]
    # The members whose names sacctmgr cannot take.
    unfit: list[str]
    fault: Literal["", "unresolved", "silent"]


MaybeGroups = Optional[dict[str, UnixGroup]]


class AccountsRequest(TypedDict):
    cluster: str
    declared: Accounts
    # Whether to remove all that is not declared, and whether to remove what once was.
    prunes: bool
    removes_former: bool
    # The users whose DefaultAccount is not declared, and holds only if they have no default among their accounts.
    chosen_defaults: list[str]
    # The users' names that are written with capitals, and whether slurmdbd is known to have PreserveCaseUser.
    spellings: list[str]
    keeps_case: bool
    # Whether slurmdbd passes an account's change on to users alone, as it does before 23.11.
    skips_sub_accounts: bool
    roster: Roster
    # By name, the groups in unix_groups. None until a survey has resolved them, and no later step does so again.
    groups: MaybeGroups
    # The QOS and accounts that partitions name, each as its entity, its name and the partition in words.
    named: list[list[str]]
    # The words of AccountingStorageEnforce, and the QOS of the partitions, which is empty for one that has none.
    enforced: list[str]
    partition_qos: list[str]
    slurm_user: str


class AccountNotes(TypedDict):
    """What a survey of the accounts finds beside the commands."""

    # How many users have access to the cluster, and those who lose all of it in this run.
    users: int
    leavers: list[str]
    # Those, and the ones whom an earlier run has barred.
    shut_out: list[str]
    # The users who can still submit jobs in an association that is barred.
    busy: list[str]
    # The declared users for whom the controller has no Unix account.
    unknown: list[str]
    # Those who have one, but got it after slurmctld had looked for it.
    without_uid: list[str]
    # In words, the privileges that are not declared and that the run leaves.
    privileges: list[str]
    # The changes of settings, and the rows that go once they are empty. Unlike the commands, no job alters these.
    intent: list[str]
    # As in the request.
    groups: MaybeGroups


# Reservations

# By name, then setting.
Reservations = dict[str, dict[str, str]]


class ReservationState(TypedDict):
    # One moment, in seconds and on the controller's wall clock.
    time: int
    local_time: str
    # What reservations.json holds, and what scontrol shows, with the times on that clock.
    recorded: dict[str, DeclaredReservation]
    shown: Reservations


# The survey


class SurveyTarget(TypedDict):
    """What the inventory says of the host that is surveyed."""

    # Its node name, and then the names by which it may be reached.
    own_names: list[str]
    login_user: str
    config_dir: str
    bin_dir: str
    # Whether the run would install Slurm on a host that lacks it.
    may_get_slurm: bool
    # Whether it may be a root that is not running.
    may_be_image: bool
    # Whether a controller reviews the accounts that it was last asked to remember, as if they were in the request.
    recalls_accounts: bool


class UpgradeQuestion(TypedDict):
    """The upgrades are those under the pin if its release of the package is on offer, and otherwise under none."""

    package: str
    # Both are empty where slurm_version is not set.
    release: str
    pin: str


class SurveyRequest(TypedDict, total=False):
    """What to look at, beyond what the host's own record lists. A run's first survey has an empty one."""

    names: list[str]
    endpoints: list[str]
    packages: list[str]
    users: list[str]
    paths: list[str]
    keys: list[str]
    pam: bool
    candidates: UpgradeQuestion
    controller_answers: bool
    # Only a controller reads the rest.
    jobs: bool
    associations: bool
    # AccessFacts, with the members of these groups. A survey that finds accounts to change reads them unasked.
    access: bool
    allowed_groups: list[str]
    state_directory: str
    accounts: AccountsRequest
    remembers_accounts: bool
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
    # Where it is not, and for an upgrade: by main package, the versions on offer, with the preferred one first.
    offered: dict[str, list[str]]
    # What keeps its packages on one release, or an empty string.
    pin: str
    configured: bool
    cluster_name: str
    controllers: list[str]
    controller_answers: bool
    # The text of gres.conf, on a host that is new to us and reads files of its own.
    own_gres: MaybeText
    # The patterns that its plugstack.conf includes.
    spank_includes: list[str]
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
    # When its slurmd started, by the node's clock.
    slurmd_start: int
    # 0 where one user or one MCS label has the node to itself.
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
    # Until it has started, it may name several.
    reservations: str


class Reservation(TypedDict):
    nodes: str
    partition: str
    end: int
    # Whether its jobs may run outside its nodes and its time.
    is_flexible: bool


class Workload(TypedDict):
    """What a change may lose. The jobs include those that have lately ended."""

    jobs: list[Job]
    reservations: dict[str, Reservation]
    nodes: dict[str, LiveNode]
    # Each partition's fields, as scontrol shows them.
    partitions: dict[str, dict[str, str]]


# By entity and name as in Accounts, the minutes used of each resource, and of `wall`.
Usage = dict[str, dict[str, dict[str, int]]]


class AccessFacts(TypedDict):
    """What decides on access beside slurm.conf. Each is empty where it was not asked for, or could not be read."""

    # Those of the database's accounts and QOS, by entity. They come with every request for accounts.
    names: dict[str, list[str]]
    # Only the settings that are set.
    accounts: Accounts
    usage: Usage
    # By Unix group. None for one that does not resolve, and one whose directory is silent is left out.
    members: dict[str, MaybeNames]


class LiveCluster(TypedDict):
    """What the running slurmctld says. All that follows the settings is listed only on request."""

    nodes: dict[str, LiveNode]
    partitions: dict[str, dict[str, str]]
    settings: dict[str, str]
    # Those that have not ended, and the number of those that have and that Slurm still holds.
    jobs: list[Job]
    ended_jobs: int
    reservations: dict[str, Reservation]
    # Pairs of account and user.
    associations: list[list[str]]


MaybeText = Optional[str]
MaybeLock = Optional[Lock]
MaybeLive = Optional[LiveCluster]
MaybeCommands = Optional[list[AccountCommand]]
MaybeUser = Optional[UserIds]
MaybePath = Optional[PathState]
MaybeStates = Optional[dict[str, str]]
MaybeAccounts = Optional[Accounts]
MaybePorts = Optional[list[str]]


class ControllerSurvey(TypedDict):
    """The files in it have their passwords hidden."""

    time: int
    state: ClusterRecord
    lock: MaybeLock
    # Why lock.json cannot be read, or an empty string.
    lock_fault: str
    maintenance: list[Maintenance]
    repairs: list[Lock]
    files: dict[str, str]
    # The cluster's name in StateSaveLocation, and whether jobs are saved there.
    saved_name: str
    saved_jobs: bool
    # Those of the present and the requested StateSaveLocation that are on a tmpfs.
    in_memory: list[str]
    # Of job_state, on request.
    state_digest: str
    live: MaybeLive
    why_not_live: str
    # Where slurmctld gave no answer, the states that it last saved for its partitions. None if they cannot be read.
    saved_partitions: MaybeStates
    # Says that slurmdbd took a question and gave no answer, or is empty.
    database_silence: str
    # What accounts.json holds, where accounts were requested and slurmdbd did not show them as declared.
    recorded_accounts: MaybeAccounts
    # What the requested accounts take. None where none were requested, or slurmdbd did not answer.
    account_commands: MaybeCommands
    # Whether accounts.json holds any. With the commands: whether it is up to date, and in words what stays of it.
    has_declared_accounts: bool
    are_accounts_recorded: bool
    kept_accounts: list[str]
    account_notes: AccountNotes
    access: AccessFacts
    # The digest of the request that was recalled, or an empty string.
    recalled_accounts: str
    reservations: ReservationState
    history: list[HistoryEntry]


MaybeController = Optional[ControllerSurvey]


class _ForUpgrade(TypedDict, total=False):
    withheld: Withheld
    # Whether the candidates are those under the question's pin.
    is_release_chosen: bool


class HostSurvey(_ForUpgrade):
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
    # The files that were edited since we wrote them. Each has its text, less passwords, unless that is private.
    edited: dict[str, str]
    # In the same way slurmdbd.conf, and on a controller the files of slurm_files.
    texts: dict[str, str]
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
