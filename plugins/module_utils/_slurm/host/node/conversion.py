"""Tells whether slurmdbd is converting its database. That may take hours, and stopping it can ruin the tables."""

from __future__ import annotations

import socket
import time
from pathlib import Path

from ...._host import logs, network, software, storage
from ...._host.commands import wait_until
from ...conf.syntax import setting, with_includes
from ...conf.values import to_int
from ...protocol.records import HostRecord
from ...software.daemons import SLURMDBD_PORT
from .password import FILE_NAME

# How often the operator is told that it still works.
_REPORT_SECONDS = 20
# slurmdbd repeats this for as long as its database is out of reach, and one attempt may take half a minute.
_NO_DATABASE = "The database must be up when starting"
_ATTEMPT_SECONDS = 45


def progress() -> str:
    """Waits a while for slurmdbd to finish. Returns a line for the operator if it has not, and else an empty string."""
    if not _is_starting() or is_standby() or _lacks_database():
        return ""
    if wait_until(lambda: not _is_starting(), _REPORT_SECONDS) or _lacks_database():
        return ""
    started = software.main_process("slurmdbd").started
    last = logs.own_lines("slurmdbd", started, _setting("LogFile"))[-1:]
    minutes, seconds = divmod(int(time.time() - started), 60)
    said = f" It last said: {last[0]}" if last else ""
    return f"slurmdbd has been working on its database for {minutes} min {seconds} s, and the run waits for it.{said}"


def is_standby() -> bool:
    """A backup slurmdbd does not listen while the primary runs."""
    return _setting("DbdBackupHost") in (socket.gethostname(), socket.gethostname().partition(".")[0])


def _is_starting() -> bool:
    """slurmdbd listens only once its tables are ready."""
    process, config = software.main_process("slurmdbd"), _config()
    if not process.pid or not config.exists():
        return False
    if network.is_listening(to_int(_setting("DbdPort"), 16) or SLURMDBD_PORT):
        return False
    # One that is older than its file may listen on another port.
    return config.stat().st_mtime <= process.started + 1 or network.has_no_listening_socket(process.pid)


def _lacks_database() -> bool:
    since = max(time.time() - _ATTEMPT_SECONDS, software.main_process("slurmdbd").started)
    return any(_NO_DATABASE in line for line in logs.own_lines("slurmdbd", since, _setting("LogFile")))


def _config() -> Path:
    given = (storage.load_if_intact("host", HostRecord) or {}).get("files", ())
    return Path(next((path for path in given if path.endswith(f"/{FILE_NAME}")), f"/etc/slurm/{FILE_NAME}"))


def _setting(name: str) -> str:
    return setting(with_includes(_config()), name)
