"""A host's packages, accounts and systemd units."""

from __future__ import annotations

import grp
import os
import pwd
import re
import time
from collections.abc import Iterable
from typing import Any

from .commands import require, run
from .messages import UnitState, UserIds, UserRequest

# Debian gives slurm 64030; the accounts that we create follow it.
ACCOUNT_IDS = range(64030, 64050)
_UNIT_PROPERTIES = "LoadState,ActiveState,UnitFileState,MainPID"


def packages(patterns: Iterable[str]) -> dict[str, str]:
    """The installed packages that match, with their versions. Both tools exit 1 when a pattern matches nothing."""
    if os.path.exists("/var/lib/dpkg/status"):
        listed = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n", *patterns)
    else:
        listed = run("rpm", "--query", "--all", "--queryformat=installed %{NAME} %{VERSION}\n", *patterns)
    rows = (line.split() for line in listed.out.splitlines())
    return {row[1]: row[2] for row in rows if row[0] == "installed"}


def candidates(names: list[str]) -> dict[str, str]:
    """The newer versions that the host's package sources offer, after asking those afresh."""
    if os.path.exists("/var/lib/dpkg/status"):
        require(run("apt-get", "-qq", "update", timeout=600), "apt could not read its sources")
        listed = run("apt", "list", "--upgradable", *names).out
        return dict(re.findall(r"^([^/\s]+)/\S+ (\S+)", listed, re.MULTILINE)) if names else {}
    query = ["--upgrades", "--latest-limit=1", "--queryformat=%{name} %{version}\n"]
    listed = require(run("dnf", "--quiet", "--refresh", "repoquery", *query, *names, timeout=600), "dnf failed")
    return dict(re.findall(r"^(\S+) (\S+)$", listed, re.MULTILINE)) if names else {}


def account(name: str) -> UserIds | None:
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        return None
    return {"uid": user.pw_uid, "gid": user.pw_gid}


def groups(name: str) -> list[str]:
    """The names of a user's groups."""
    user = account(name)
    numbers = os.getgrouplist(name, user["gid"]) if user else []
    return [grp.getgrgid(number).gr_name for number in numbers if _is_known(grp.getgrgid, number)]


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


def units(names: list[str]) -> dict[str, UnitState]:
    shown = run("systemctl", "show", f"--property={_UNIT_PROPERTIES}", *(f"{name}.service" for name in names))
    blocks = require(shown, "This host must run systemd").strip().split("\n\n")
    return {name: _unit(dict(line.split("=", 1) for line in block.splitlines())) for name, block in zip(names, blocks)}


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


def own_words(unit: str, since: float, log_file: str = "") -> str:
    """What a daemon said lately, preferring its errors, from the journal and its log file."""
    lines = run(
        "journalctl", f"--unit={unit}", f"--since=@{int(since)}", "--output=cat", "--lines=200"
    ).out.splitlines()
    if log_file and os.path.isfile(log_file):
        start = time.strftime("[%Y-%m-%dT%H:%M:%S", time.localtime(since))
        logged = run("tail", "--lines=100", "--", log_file).out.splitlines()
        lines += [line.partition("] ")[2] for line in logged if line >= start]
    lines = list(dict.fromkeys(line.removeprefix(f"{unit}: ") for line in lines))
    errors = [line for line in lines if "error" in line.lower() or "fatal" in line.lower()]
    return "\n".join(f"  {line}" for line in (errors or lines)[-12:]) or "  (nothing)"
