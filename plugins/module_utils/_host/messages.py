"""What any managed host reports and is asked to do. Slurm's own messages are built from these."""

from __future__ import annotations

from typing import Literal, Optional, TypedDict

PathKind = Literal["file", "directory", "log", "absent"]


class Withheld(TypedDict):
    """What keeps a host's installed packages from the newer versions in its sources."""

    # By package, oldest first, the versions that are newer than the one that an upgrade would leave.
    versions: dict[str, list[str]]
    # Those that apt-mark or versionlock keeps where they are. A pin, an exclude or a priority keeps the others.
    locked: list[str]
    # The package manager's words, if it cannot install the upgrades that it lists.
    conflict: str


class UserIds(TypedDict):
    uid: int
    gid: int


class Gpu(TypedDict):
    type: str
    file: str


class UnitState(TypedDict):
    exists: bool
    enabled: bool
    running: bool
    starting: bool
    # Whether it still runs a program that its package has replaced.
    outdated: bool


class KeyState(TypedDict):
    # Empty where there is no key.
    fingerprint: str
    uid: int
    # Whether only its owner can read it, and no rotation has left a copy beside it.
    tidy: bool


class MungeState(KeyState):
    # Whether the running munged uses the key that is on disk.
    loaded: bool
    installed: bool
    # Whether we installed the key, as opposed to a package or an image.
    managed: bool
    unsafe_directories: list[str]


class UserRequest(TypedDict):
    name: str
    uid: int
    gid: int


class PathRequest(TypedDict):
    path: str
    kind: PathKind
    # In base64.
    content: str
    owner: str
    mode: int
    # The directory whose files are copied into this one, or an empty string.
    inherits: str
    # Whether it is a site's own directory, whose owner and mode stay as they are.
    is_foreign: bool


class _DaemonFields(TypedDict):
    name: str
    # 0 where the start is not to be confirmed on a port.
    port: int
    log_file: str


class DaemonRequest(_DaemonFields, total=False):
    # The directory whose saved state it must be able to read, and the user as whom it runs.
    state_directory: str
    user: str


class SavedPath(TypedDict):
    kind: PathKind
    # In base64.
    content: str
    mode: int
    uid: int
    gid: int


# None where a rollback leaves the path alone.
SavedOrKept = Optional[SavedPath]


class PreviousFiles(TypedDict):
    """previous.json: what a change replaced on this host."""

    change: str
    paths: dict[str, SavedOrKept]


class WrittenFiles(TypedDict):
    """written.json: by path, the digests of what we last wrote there, and of what a rollback may put back."""

    digests: dict[str, list[str]]


class MungeRecord(TypedDict):
    """munge.json."""

    managed: bool
