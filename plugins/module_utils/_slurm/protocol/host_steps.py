"""What a stage asks of any host of a cluster."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..._host.messages import DaemonRequest, PathRequest, UserRequest
from .records import DatabaseMark
from .surveys import CREDENTIAL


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
    # By path, the last verified text of Slurm's shared files, for a host whose own saved copies do not work.
    verified: dict[str, str]
    # Whether the change writes nothing else here, so that the verified files alone restore the host.
    verified_suffices: bool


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
    # When the backup was made.
    time: int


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


class _Offer(TypedDict, total=False):
    # By package, the version that an upgrade must leave installed.
    versions: dict[str, str]


class PackageRequest(_Offer):
    family: str
    names: list[str]
    state: Literal["present", "latest"]


class TimerRequest(TypedDict):
    verb: Literal["stop", "try-restart"]
    seconds: int


class HostRequest(TypedDict, total=False):
    """The steps are taken in the order in which they stand here."""

    # In a rollback every step is tried, whatever became of those before it.
    is_rollback: bool
    # The number of the step at which an earlier call has left off.
    first_step: int
    users: list[UserRequest]
    # Only for dnf.
    packages: PackageRequest
    check_versions: dict[str, str]
    check_backup: BackupRequest
    check_database: DatabaseCheck
    check_external_database: DatabaseDump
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
    clear_timer: bool
    enable: list[str]
    restart: list[DaemonRequest]
    # To start where they are not running.
    start: list[DaemonRequest]
    # For slurmctld.
    timer: TimerRequest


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
    # The older archives to remove once it is whole.
    obsolete: list[str]


class SiteTasksRequest(TypedDict):
    file: str
    # Otherwise Ansible only reads them.
    is_run: bool


class RebootRequest(TypedDict):
    seconds: int
