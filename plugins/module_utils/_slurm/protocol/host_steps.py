"""What a stage asks of any host of a cluster: an ordered list of steps, each named by its `do`.

host/host_steps.py has the function for each. The requests at the end are carried out by the action plugins instead.
"""

from __future__ import annotations

from typing import Literal, TypedDict, Union

from ..._host.messages import DaemonRequest, PathRequest, UserRequest
from .records import DatabaseMark

# The name of the secret that is a munge credential. Every other is a key.
CREDENTIAL = "credential"
# The steps that change nothing.
CHECKS = {
    "check_shared_state",
    "decode_credential",
    "check_backup",
    "check_database",
    "check_external_database",
    "check_spank_plugins",
}


class PlainStep(TypedDict):
    do: Literal[
        "await_conversion", "decode_credential", "clear_timer", "empty_transfer_folder", "clear_transfer_folder"
    ]


class CreateUser(UserRequest):
    do: Literal["create_user"]


class PinRelease(TypedDict):
    """No rollback takes it back, because none takes packages back."""

    do: Literal["pin_release"]
    # In the form of the host's package manager. An empty one removes the host's pin.
    pin: str


class InstallWithDnf(TypedDict):
    do: Literal["install_with_dnf"]
    names: list[str]
    is_upgrade: bool


class CheckVersions(TypedDict):
    do: Literal["check_versions"]
    versions: dict[str, str]


class CheckSharedState(TypedDict):
    do: Literal["check_shared_state"]
    directory: str
    token: str
    is_primary: bool


class WriteFiles(TypedDict):
    """It keeps what it replaces, for a rollback of this change."""

    do: Literal["write_files"]
    change: str
    paths: list[PathRequest]


class PutFiles(TypedDict):
    """It keeps no record. It is for what new packages may have reset, and for an image's files."""

    do: Literal["put_files"]
    paths: list[PathRequest]


class RestoreFiles(TypedDict):
    do: Literal["restore_files"]
    change: str
    # By path, the last verified text of Slurm's shared files, for a host whose own saved copies do not work.
    verified: dict[str, str]
    # Whether the change writes nothing else here, so that the verified files alone restore the host.
    verified_suffices: bool


class Depart(TypedDict):
    do: Literal["depart"]
    keys: list[str]
    paths: list[PathRequest]


class WriteKey(TypedDict):
    do: Literal["install_key", "stage_key"]
    # That of the secret.
    name: str
    path: str
    owner: str


class MoveKey(TypedDict):
    do: Literal["switch_key", "switch_key_back", "discard_key_copies"]
    path: str


class OpenPorts(TypedDict):
    do: Literal["open_ports"]
    ports: list[str]


class UnitStep(TypedDict):
    """To retire a unit is to stop and disable it."""

    do: Literal["stop", "retire", "enable"]
    unit: str


class StartDaemon(TypedDict):
    """`start` leaves a daemon that is running alone."""

    do: Literal["restart", "start", "confirm_slurmdbd"]
    daemon: DaemonRequest


class SetTimer(TypedDict):
    """For slurmctld."""

    do: Literal["set_timer"]
    verb: Literal["stop", "try-restart"]
    seconds: int


class PrepareDatabase(TypedDict):
    do: Literal["prepare_database"]
    # The path of slurmdbd.conf.
    config: str
    restart: bool


class CheckDatabase(TypedDict):
    """The local MariaDB's database of that name must hold the cluster."""

    do: Literal["check_database"]
    database: str
    cluster: str


class ClusterDatabase(TypedDict):
    # The path of slurmdbd.conf.
    config: str
    cluster: str


class ReadDatabase(ClusterDatabase):
    do: Literal["check_external_database", "dump_database"]


class LoadDatabase(ClusterDatabase):
    do: Literal["load_database"]
    # Its name in the transfer folder.
    dump: str
    mark: DatabaseMark
    # When the backup was made.
    time: int


class LocalBackup(TypedDict):
    do: Literal["check_backup", "back_up"]
    # StateSaveLocation and the path of slurmdbd.conf. Either may be empty.
    state: str
    database: str


class HandOverTransferFolder(TypedDict):
    do: Literal["hand_over_transfer_folder"]
    # Of the account that copies the files.
    uid: int


class RunHealthCheck(TypedDict):
    do: Literal["run_health_check"]
    program: str
    node: str
    seconds: int
    # Whether Slurm would run it only while the node has no job.
    needs_idle: bool


class CheckSpankPlugins(TypedDict):
    do: Literal["check_spank_plugins"]
    # The full path of plugstack.conf, and PluginDir if that is set.
    stack: str
    plugin_dir: str
    # The new release, as in 25.05, and the packages that the upgrade replaces.
    release: str
    packages: list[str]


HostStep = Union[
    PlainStep,
    CreateUser,
    PinRelease,
    InstallWithDnf,
    CheckVersions,
    CheckSharedState,
    WriteFiles,
    PutFiles,
    RestoreFiles,
    Depart,
    WriteKey,
    MoveKey,
    OpenPorts,
    UnitStep,
    StartDaemon,
    SetTimer,
    PrepareDatabase,
    CheckDatabase,
    ReadDatabase,
    LoadDatabase,
    LocalBackup,
    HandOverTransferFolder,
    RunHealthCheck,
    CheckSpankPlugins,
]


class HostRequest(TypedDict):
    steps: list[HostStep]
    # In a rollback every step is tried, whatever became of those before it.
    is_rollback: bool


def secrets_read_by(request: HostRequest) -> set[str]:
    """A host is sent no other secret than these."""
    names = set()
    for step in request["steps"]:
        if step["do"] == "install_key" or step["do"] == "stage_key":
            names.add(step["name"])
        elif step["do"] == "decode_credential":
            names.add(CREDENTIAL)
    return names


class _Offer(TypedDict, total=False):
    # By package, the version that an upgrade must leave installed.
    versions: dict[str, str]
    # Where the upgrade moves the host's pin: the new one, and the one that it gets back if the upgrade fails.
    pin: str
    earlier_pin: str


class PackageRequest(_Offer):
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
