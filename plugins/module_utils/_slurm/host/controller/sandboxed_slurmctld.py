"""Starts the host's slurmctld once in a sandbox, on a copy of its saved state, and asks what it has."""

from __future__ import annotations

import os
import re
import signal
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple, Optional, TypedDict

from ...._host import files, keys, packages, sandbox, storage
from ...._host.commands import HostError, NoAnswer, find_program, wait_until
from ...conf.redaction import without_passwords
from ...conf.syntax import setting, settings, with_includes
from ...protocol.changes import RehearsalFiles
from ...protocol.surveys import TestJob, Workload
from ..client import Client
from .saved_state import SavedState
from .submissions import plain_job_obstacle

_STATE = Path("/dev/shm/state")
_OUTPUT = Path("/dev/shm/output")
_START_SECONDS = 60
_INSTALL_SECONDS = 600
_MOST_WORDS = 200
_MUNGE_SOCKET = "/run/munge/munge.socket.2"
STARTED = "Running as primary controller"
# After this line slurmctld would wait for slurmdbd for ever.
_STUCK = "Unable to get any information from the state file"
REPLACED = (
    "SlurmctldHost|SlurmctldAddr|ControlMachine|ControlAddr|BackupController|BackupAddr|StateSaveLocation|SlurmdTimeout"
)
_NO_SCHEDULING = "sched_interval=-1,bf_interval=-1"
_LOG_FILES = "(?:SlurmctldLogFile|SlurmSchedLogFile|JobCompLoc)"
# The settings with which slurmctld may not start while its job log server, or slurmdbd, is out of reach.
_NEEDS_JOB_LOG = r"(?im)^[ \t]*JobCompType[ \t]*=.*(mysql|elasticsearch|kafka).*"
_NEEDS_SLURMDBD = (
    r"(?im)^[ \t]*(Accounting\w+|PriorityWeightTRES|TrackWCKey)[ \t]*=.*"
    r'|[ \t](QOS|AllowQos|DenyQos|TRESBillingWeights)=("[^"\n]*"|\S*)'
)

_MaybeWorkload = Optional[Workload]


class Setup(NamedTuple):
    """What all attempts of one rehearsal share."""

    state: SavedState
    config_dir: Path
    bin_dir: str
    job: TestJob


class Attempt(TypedDict):
    # None where slurmctld gave no answer.
    workload: _MaybeWorkload
    # Why a plain job would never start, or an empty string.
    obstacle: str
    has_died: bool
    # Whether it ran out of time or memory, which another attempt may not.
    is_unfinished: bool
    # The errors that it logged.
    words: list[str]


def attempt(given: RehearsalFiles, setup: Setup, has_servers: bool) -> Attempt:
    """Without `has_servers`, the settings that need one are left out."""
    program = slurmctld_program(setup.bin_dir)
    config = setup.config_dir / "slurm.conf"
    texts = f"{given['shared'].get('slurm.conf', '')}\n{with_includes(config)}"
    sockets = [_MUNGE_SOCKET, *re.findall(r"/[^,]+", ",".join(settings(texts, "AuthInfo")))]

    def inside() -> Attempt:
        if given["packages"]:
            packages.install_downloads(given["packages"], given["pin"], _INSTALL_SECONDS)
        _lay_out(given, setup.state, config, has_servers)
        return _start_and_ask(program, config, setup)

    return sandbox.run_sandboxed(inside, sockets, 4 * _START_SECONDS + (_INSTALL_SECONDS if given["packages"] else 0))


def slurmctld_program(bin_dir: str) -> str:
    if program := find_program("slurmctld", [f"{bin_dir}/../sbin", bin_dir] if bin_dir else []):
        return program
    raise HostError("slurmctld is not installed")


def start_slurmctld(command: list[str], config: Path, output: Path) -> subprocess.Popen[bytes]:
    """Outside systemd. With -v it logs to `output` at one level, whatever SlurmctldDebug says."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    output.unlink(missing_ok=True)
    with output.open("a") as stream:
        environment = {**kept, "SLURM_CONF": str(config)}
        return subprocess.Popen(
            [*command, "-D", "-v"], env=environment, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream
        )


def logged_errors(log: str) -> list[str]:
    return list(map(without_passwords, dict.fromkeys(re.findall(r"\b(?:error|fatal): .*", log))))


def without_servers(text: str) -> str:
    """slurm.conf less the settings that need a server. Without slurmdbd, they are faults that must show."""
    if "slurmdbd" in setting(text, "AccountingStorageType"):
        text = re.sub(_NEEDS_SLURMDBD, "", text)
    return re.sub(_NEEDS_JOB_LOG, "", text)


def _lay_out(given: RehearsalFiles, state: SavedState, config: Path, has_servers: bool) -> None:
    text = given["shared"].get("slurm.conf") or with_includes(config)
    owner = storage.ids(setting(text, "SlurmUser") or "root")
    for log in map(Path, settings(text, _LOG_FILES)):
        _empty(log)
    files.put(given["paths"])
    for name, shared in given["shared"].items():
        storage.write(config.with_name(name), shared.encode(), 0o644)
    for path, size in given["keys"].items():
        storage.write(Path(path), keys.generate(path, size), 0o600, owner)
    state.write(_STATE, owner)
    for name in given["removed_state"]:
        (_STATE / name).unlink(missing_ok=True)
    # The lines keep their numbers, which slurmctld's messages give.
    text = re.sub(rf"(?im)^[ \t]*({REPLACED})[ \t]*=.*", "", text if has_servers else without_servers(text))
    # It is the only controller, and the nodes, which are all silent, never time out.
    host = socket.gethostname().partition(".")[0]
    text += f"\nSlurmctldHost={host}({sandbox.OWN_ADDRESS})\nStateSaveLocation={_STATE}\nSlurmdTimeout=0\n"
    storage.write(config, without_scheduling(text).encode(), 0o644)


def without_scheduling(text: str) -> str:
    """A job that slurmctld started would have no script and no node to go to. Slurm takes the first of two values."""
    # slurmctld runs this prolog again for the jobs that were in it, and starts them when it ends.
    text = re.sub(r"(?im)^[ \t]*PrologSlurmctld[ \t]*=.*", "", text)
    text, count = re.subn(r'(?im)^[ \t]*SchedulerParameters[ \t]*=[ \t]*"?', rf"\g<0>{_NO_SCHEDULING},", text)
    return text if count else f"{text}SchedulerParameters={_NO_SCHEDULING}\n"


def _empty(log: Path) -> None:
    """Appending to a log would first copy all of it into memory."""
    if log.is_absolute() and log.is_file():
        status = log.stat()
        storage.write(log, b"", status.st_mode & 0o777, (status.st_uid, status.st_gid))


def _start_and_ask(program: str, config: Path, setup: Setup) -> Attempt:
    daemon = start_slurmctld([program], config, _OUTPUT)

    def said() -> str:
        return _OUTPUT.read_text(errors="replace")

    wait_until(lambda: daemon.poll() is not None or re.search(f"{STARTED}|{_STUCK}", said()), _START_SECONDS)
    workload, obstacle = None, ""
    is_unfinished = not re.search(f"{STARTED}|{_STUCK}", said())
    if daemon.poll() is None and STARTED in said():
        try:
            client = Client(str(config), setup.bin_dir, lambda: daemon.poll() is None)
            workload = client.workload()
            obstacle = plain_job_obstacle(client, setup.job)
        except HostError as failure:
            is_unfinished = isinstance(failure, NoAnswer)
            workload = None if is_unfinished else workload
            wait_until(lambda: daemon.poll() is not None, 1)
    # It is killed when memory runs out, which says nothing about the files.
    has_died = daemon.poll() not in (None, -signal.SIGKILL)
    return {
        "workload": None if has_died else workload,
        "obstacle": obstacle,
        "has_died": has_died,
        "is_unfinished": not has_died and (is_unfinished or daemon.poll() is not None),
        "words": logged_errors(said())[-_MOST_WORDS:],
    }
