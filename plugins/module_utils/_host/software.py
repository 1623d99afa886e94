"""A host's accounts and systemd units."""

from __future__ import annotations

import grp
import os
import pwd
import time
from pathlib import Path
from typing import Any, NamedTuple

from .commands import find_program, require, run
from .messages import UnitState, UserIds, UserRequest

# Debian gives slurm 64030; the accounts that we create follow it.
ACCOUNT_IDS = range(64030, 64050)
_UNIT_PROPERTIES = "LoadState,ActiveState,UnitFileState,MainPID"


class Process(NamedTuple):
    # 0 where the unit has none.
    pid: int
    started: float


def account(name: str) -> UserIds | None:
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        return None
    return {"uid": user.pw_uid, "gid": user.pw_gid}


def local_entries(database: str) -> dict[str, list[str]]:
    """By name, the fields of /etc/passwd or /etc/group, without what a directory adds."""
    lines = Path("/etc", database).read_text(encoding="utf-8", errors="replace").splitlines()
    return {fields[0]: fields for fields in (line.split(":") for line in lines)}


def taken_ids() -> list[int]:
    return [number for number in ACCOUNT_IDS if _is_known(pwd.getpwuid, number) or _is_known(grp.getgrgid, number)]


def create_user(user: UserRequest) -> None:
    """Creates a service user that cannot log in, with a group of its own name."""
    name = user["name"]
    if not _is_known(grp.getgrnam, name):
        require(run("groupadd", "--system", f"--gid={user['gid']}", name), f"The group {name} could not be created")
    options = ["--system", "--no-create-home", "--home-dir=/nonexistent", "--shell=/usr/sbin/nologin"]
    created = run("useradd", *options, f"--uid={user['uid']}", f"--gid={name}", name)
    require(created, f"The user {name} could not be created")


def _is_known(lookup: Any, key: int | str) -> bool:
    try:
        lookup(key)
    except KeyError:
        return False
    return True


def runs_systemd() -> bool:
    """False in an image, also in a chroot that shares its machine's /run."""
    return os.path.isdir("/run/systemd/system") and not run("systemd-detect-virt", "--chroot").ok


def units(names: list[str]) -> dict[str, UnitState]:
    shown = run("systemctl", "show", f"--property={_UNIT_PROPERTIES}", *(f"{name}.service" for name in names))
    if not (shown.ok and shown.out) and find_program("systemctl") and not runs_systemd():
        return {name: _unit_in_image(name) for name in names}
    blocks = require(shown, "This host must run systemd").strip().split("\n\n")
    return {name: _unit(dict(line.split("=", 1) for line in block.splitlines())) for name, block in zip(names, blocks)}


def _unit_in_image(name: str) -> UnitState:
    state = run("systemctl", "is-enabled", f"{name}.service", env={"SYSTEMD_OFFLINE": "1"}).out.strip() or "not-found"
    return _unit({"LoadState": state, "ActiveState": "inactive", "UnitFileState": state, "MainPID": "0"})


def _unit(properties: dict[str, str]) -> UnitState:
    return {
        "exists": properties["LoadState"] != "not-found",
        "enabled": properties["UnitFileState"] in ("enabled", "alias", "static", "generated"),
        "running": properties["ActiveState"] in ("active", "reloading"),
        "starting": properties["ActiveState"] == "activating",
        "outdated": _runs_replaced_program(properties["MainPID"]),
    }


def _runs_replaced_program(pid: str) -> bool:
    try:
        return os.readlink(f"/proc/{pid}/exe").endswith(" (deleted)")
    except OSError:
        return False


def main_process(unit: str) -> Process:
    shown = run("systemctl", "show", "--property=MainPID,ExecMainStartTimestampMonotonic", unit).out
    fields = dict(line.split("=", 1) for line in shown.splitlines())
    age = time.monotonic() - int(fields.get("ExecMainStartTimestampMonotonic", 0)) / 1e6
    return Process(int(fields.get("MainPID", 0)), time.time() - age)
