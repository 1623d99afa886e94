"""What the controller's steps are told about a change, and the result that every host returns from a stage."""

from __future__ import annotations

from typing import TypedDict

from ..._host.messages import PathRequest
from .surveys import Accounts, CountedJob, Reservation, TestJob


class ReservationCut(TypedDict, total=False):
    """What a change takes from a reservation."""

    whole: bool
    dropped_accounts: list[str]
    dropped_nodes: str
    dropped_licenses: list[str]
    # The users who stay, and what is left of its `node_count`, its length in `seconds` and its `end`.
    users: list[str]
    left: dict[str, int]


class JobScope(TypedDict, total=False):
    """The jobs that a change puts at risk: all of them, or those of some nodes, as hostlists, or of some partitions."""

    everything: bool
    removed: str
    reshaped: str
    partitions: list[str]
    # The reservations that the change itself updates or removes, so that they do not count as lost.
    reservations: dict[str, ReservationCut]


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
    # The play leaves these out, and they fetch the change from slurmctld.
    through_slurm: str
    # The cloud nodes of the play that are powered up. They may run a test job, and may power down at any time.
    awake: str


class NodeContact(TypedDict):
    host: str
    # slurmd's address:port, or an empty string.
    endpoint: str


class TestPartition(TypedDict):
    """A partition in which the test job can start."""

    # The QOS that it needs there, or an empty string.
    qos: str
    takes_two_nodes: bool


class TestJobs(TypedDict):
    job: TestJob
    # The nodes of each kind, as a hostlist, and on how many of a kind jobs run at most. Without kinds no job runs.
    kinds: list[str]
    nodes_per_kind: int
    # A hostlist of the nodes to take first.
    preferred: str
    # In the order in which they are tried.
    partitions: dict[str, TestPartition]
    # In words, what changes that only a job can test, or an empty string.
    subject: str
    # Whether the run fails where only root's job works. Otherwise that is taken to have been so before.
    is_strict: bool
    allows_untested: bool
    # How long such a change waits for a free CPU.
    seconds: int


class VerificationRequest(TypedDict):
    expected: ExpectedNodes
    nodes: dict[str, NodeContact]
    # The hosts that were broken before the run, and whose failure does not count.
    known_broken: list[str]
    test_jobs: TestJobs
    # Whether a changed health check has run, so that any new drain may be its doing.
    suspects_health_check: bool
    # The cluster that must register with slurmdbd, or an empty string.
    accounted_as: str
    slurm_user: str
    log_file: str
    seconds: int
    # Whether to wait all that time for a node on which no slurmd listens yet.
    is_patient: bool


class RehearsalFiles(TypedDict):
    """What a rehearsal puts in place of the controller's own files."""

    # By name, Slurm's shared files.
    shared: dict[str, str]
    paths: list[PathRequest]
    # By path, the size of each key that the controller has yet to get. A random one stands in for it.
    keys: dict[str, int]
    # The names that the change removes from the saved state.
    removed_state: list[str]
    # The packages to upgrade, and the pin of their new release.
    packages: list[str]
    pin: str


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


class Trial(SubmissionRequest):
    """The trial submissions from before a change, which are repeated after it."""

    users: list[Submitter]
    # The partition that accepted one, and whether one was accepted without naming a partition.
    partition: str
    was_default_accepted: bool


class Census(TypedDict):
    time: int
    # MinJobAge, for which Slurm lists a job that has ended. 0 is for ever.
    min_job_age: int
    jobs: list[CountedJob]
    reservations: dict[str, Reservation]
    # The numbers of the jobs that only the change lets others preempt.
    exposed: list[str]


class MaintenanceRequest(TypedDict):
    # As in the record.
    task: str
    reason: str
    # How many nodes may be out of service for it at a time.
    size: int
    # A hostlist of those of its nodes whose hosts were not reached.
    absent: str


class Window(TypedDict):
    # The nodes that are drained and run no job, and how many have yet to be maintained, with those.
    free: list[str]
    remaining: int


class RestoredQueue(TypedDict):
    # When it was saved, and whether slurmctld has not run since.
    time: int
    is_final: bool
    # By node, the jobs that have processes there now.
    on_nodes: dict[str, list[int]]


class AccountsBaseline(TypedDict, total=False):
    # What the database and accounts.json had.
    live: Accounts
    former: Accounts
    # Whether a limit waits for slurmctld to add its resource to the database.
    awaits_resources: bool


class Baseline(TypedDict, total=False):
    """What the controller notes before a change, to compare with afterwards."""

    # A Census, compressed. With a long queue it is many times as large as all else that the stages pass on.
    census: str
    # It is left out where no submission was accepted.
    trial: Trial
    accounts: AccountsBaseline
    # Whether a reservation keeps new jobs off the nodes until the change is tested.
    is_holding: bool
    # A node notes that a changed health check has run there.
    was_health_checked: bool
    # For each working node that is reached only through Slurm, when its slurmd started. 0 where that will not change.
    slurmd_starts: dict[str, int]
    # In a restore, the database's host notes whether it has had this very database since before the backup.
    has_database_survived: bool
    # In maintenance, what the next round starts from.
    window: Window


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
