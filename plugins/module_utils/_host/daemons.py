"""Starts and stops daemons. When one does not come up, the failure quotes its log."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from . import logs, network, software
from .commands import HostError, require, run, wait_until

# Ends the first line of a failure whose further lines are a daemon's own.
LEADS_TO_LOG = " It said:"
_START_SECONDS = 150
_KILL_SECONDS = 5


def restart(name: str, port: int = 0, log_file: str = "") -> None:
    since = time.time()
    clear_timer(name)
    # systemd refuses to start a unit that has failed often of late, which a rollback would run into.
    run("systemctl", "reset-failed", name)
    enable(name)
    restarted = run("systemctl", "restart", name, timeout=_START_SECONDS)
    if not restarted.ok and not is_alive(name) and _kill_strays(name):
        restarted = run("systemctl", "restart", name, timeout=_START_SECONDS)
    if not restarted.ok:
        raise failure(name, "did not start", since, log_file)
    confirm_start(name, port, log_file, since)


def _kill_strays(name: str) -> bool:
    """A reconfigure forks a new slurmd. One that hangs keeps the port, and its unit stops only the main process."""
    strays = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_same_program = (process / "comm").read_bytes().strip() == name.encode()
            if is_same_program and f"/{name}.service" in (process / "cgroup").read_text():
                os.kill(int(process.name), signal.SIGKILL)
                strays.append(process)
    wait_until(lambda: not any(process.exists() for process in strays), _KILL_SECONDS)
    return bool(strays)


def confirm_start(name: str, port: int, log_file: str, since: float) -> None:
    """A daemon that is not watched by systemd for readiness counts as up once it listens."""
    if not wait_until(lambda: not is_alive(name) or not port or network.is_listening(port), _START_SECONDS):
        raise failure(name, f"does not listen on port {port}", since, log_file)
    if not is_alive(name):
        raise failure(name, "has stopped", since, log_file)


def last_words(name: str, log_file: str) -> str:
    """What a daemon said before it died."""
    return str(failure(name, "had stopped", time.time() - _START_SECONDS, log_file))


def enable(name: str) -> None:
    if not software.units([name])[name]["enabled"]:
        # systemd ignores an init script that has a unit. Debian would link it all the same, and reload twice for that.
        require(run("systemctl", "enable", name, env={"SYSTEMCTL_SKIP_SYSV": "1"}), f"{name} could not be enabled")


def stop(name: str) -> None:
    if software.units([name])[name]["exists"]:
        require(run("systemctl", "stop", name, timeout=_START_SECONDS), f"{name} did not stop")


def retire(name: str) -> None:
    stop(name)
    if software.units([name])[name]["enabled"]:
        require(run("systemctl", "disable", name), f"{name} could not be disabled")


def set_timer(name: str, verb: Literal["stop", "try-restart"], seconds: int) -> None:
    """Has systemd stop the daemon after that time, or restart it at that interval, even if the run is killed."""
    clear_timer(name)
    repetition = [] if verb == "stop" else [f"--on-unit-active={seconds}"]
    options = (f"--unit=batchyard-{name}", "--collect", f"--on-active={seconds}", "--timer-property=AccuracySec=1s")
    require(run("systemd-run", *options, *repetition, "systemctl", verb, name), f"No timer could be set for {name}")


def clear_timer(name: str) -> None:
    if Path(f"/run/systemd/transient/batchyard-{name}.timer").exists():
        run("systemctl", "stop", f"batchyard-{name}.timer", f"batchyard-{name}.service")


def is_alive(name: str) -> bool:
    unit = software.units([name])[name]
    return bool(unit["running"] or unit["starting"])


def failure(name: str, what: str, since: float, log_file: str, nodes: Collection[str] = ()) -> HostError:
    """`nodes` are those that have failed, where the daemon itself has not. Its last lines then say nothing."""
    logged = logs.sources(name, since, log_file)
    lines = logs.causes(logged, nodes) or ([] if nodes else logs.last_lines(logged))
    said = "".join(f"\n  {line}" for line in lines)
    return HostError(f"{name} {what}.{LEADS_TO_LOG if said else ''}{said}")
