"""Who holds a cluster's lock, and whether that run is still alive."""

from __future__ import annotations

import getpass
import os
import socket
import time
from pathlib import Path

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.records import Lock, LockHolder
from ..._workspace import playbook_pid, run_id
from ..observed.cluster import ObservedCluster

# A run renews its lock at each step on the controller. Only one on this machine can be seen to have died sooner.
_EXPIRY_SECONDS = 3600
_LONG_EXPIRY_SECONDS = 12 * 3600
# A run that is seen to be alive may be waiting for a database. After this long its pid is another program's.
_REUSED_PID_SECONDS = 2 * 24 * 3600


def this_run() -> LockHolder:
    return {
        "run": run_id(),
        "user": getpass.getuser(),
        "machine": socket.gethostname(),
        "pid_space": _pid_space(),
        "pid": playbook_pid(),
    }


def lock_findings(observed: ObservedCluster, check_mode: bool) -> list[Finding]:
    lock, fault = observed.controller["lock"], observed.controller["lock_fault"]
    if observed.cluster.options["slurm_break_lock"]:
        return []
    if fault:
        message = f"On {observed.state_host}, {fault} If no other run is under way, add -e slurm_break_lock=true."
    elif lock and lock["run"] != run_id() and not _is_abandoned(lock, observed):
        message = (
            f"Another run, by {lock['user']} on {lock['machine']}, is changing the cluster {observed.name}. "
            "Wait for it to end. If it was killed, run again with -e slurm_break_lock=true."
        )
    else:
        return []
    return [(warning if check_mode else error)("cluster-locked", message, observed.cluster.inventory.place)]


def _is_abandoned(lock: Lock, observed: ObservedCluster) -> bool:
    age = time.time() + observed.surveys[observed.state_host]["clock"][0] - lock["time"]
    if lock["pid_space"] and lock["pid_space"] == _pid_space():
        return not _is_running(lock["pid"]) or age > _REUSED_PID_SECONDS
    return age > (_LONG_EXPIRY_SECONDS if lock.get("is_long") else _EXPIRY_SECONDS)


def _pid_space() -> str:
    """Equal on two runs only if a pid means the same to both. Empty without Linux's /proc."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    return f"{boot.read_text().strip()} {os.readlink('/proc/self/ns/pid')}" if boot.exists() else ""


def _is_running(pid: int) -> bool:
    """A killed process that nobody has reaped has an empty command line."""
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False
