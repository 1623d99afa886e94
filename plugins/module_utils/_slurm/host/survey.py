"""What a host holds of Slurm, and what a controller knows of its cluster. Reads only."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any

from ..._host import storage
from ..._host.commands import HostError
from ..redaction import without_passwords
from ..vital import JOB_LOSS_SETTINGS
from .client import Client, trial_client, working_client

_CONTROLLER_KEYS = "(?:SlurmctldHost|ControlMachine|BackupController)"
_INCLUDE = re.compile(r"^include[ \t]+([^\s#]+).*", re.IGNORECASE | re.MULTILINE)
_INCLUDE_DEPTH = 4
_STEP = re.compile(rb"slurmstepd: \[(\d+)\.")
# job_state's header takes about 50 bytes, and one job many hundreds.
_EMPTY_JOB_STATE = 200
_SMALLEST_CONFIG = "ClusterName=x\nSlurmctldHost=localhost\n"


def of_host(config_dir: Path, bin_dir: str, asks_controller: bool) -> dict[str, Any]:
    config = _whole(config_dir / "slurm.conf")
    client = Client(str(config_dir / "slurm.conf"), bin_dir)
    return {
        "version": _version(bin_dir),
        "configured": bool(config),
        "cluster_name": _setting(config, "ClusterName").lower(),
        "controllers": [name.partition("(")[0] for name in _settings(config, _CONTROLLER_KEYS)],
        "controller_answers": asks_controller and bool(config) and client.answers(),
        "jobs": _running_jobs(),
    }


def of_controller(config_dir: Path, bin_dir: str, is_running: bool, questions: dict[str, Any]) -> dict[str, Any]:
    state = storage.load("cluster")
    proven = state.get("files", {})
    public = (path for path in sorted(config_dir.glob("*.conf")) if path.is_file() and path.name != "slurmdbd.conf")
    files = {path.name: _whole(path) for path in public if path.name == "slurm.conf" or path.stat().st_mode & 0o004}
    config = proven.get("slurm.conf") or files.get("slurm.conf")
    # A rebuilt controller has no file yet, but may have had its state restored.
    saved = Path(
        (_setting(config, "StateSaveLocation") if config else questions.get("state_directory")) or "/var/spool"
    )
    job_state = saved / "job_state"
    live, why_not = None, "slurmctld is not running"
    if is_running:
        try:
            with working_client(config_dir, bin_dir) as client:
                live = _live(client, questions)
        except HostError as failure:
            why_not = str(failure)
    return {
        "state": {**state, "files": {name: without_passwords(text) for name, text in proven.items()}},
        "lock": storage.load("lock"),
        "files": {name: without_passwords(text) for name, text in files.items()},
        "saved_name": _read(saved / "clustername").partition("|")[0].strip(),
        "saved_jobs": job_state.exists() and job_state.stat().st_size > _EMPTY_JOB_STATE,
        "live": live,
        "why_not_live": "" if live else why_not,
    }


def _live(client: Client, questions: dict[str, Any]) -> dict[str, Any]:
    return {
        "nodes": client.nodes(),
        "partitions": client.partitions(),
        "settings": client.settings(tuple(JOB_LOSS_SETTINGS)),
        "jobs": client.jobs() if questions.get("jobs") else None,
        "associations": client.associations() if questions.get("associations") else [],
    }


def _version(bin_dir: str) -> str:
    # Without a file, even --version searches DNS for a controller.
    with trial_client({"slurm.conf": _SMALLEST_CONFIG}, bin_dir) as client:
        shown = client.run("scontrol", "--version")
    return shown.out.split()[-1] if shown.ok else ""


def _running_jobs() -> list[int]:
    jobs = set()
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            step = _STEP.match(command_line.read_bytes())
            jobs |= {int(step[1])} if step else set()
    return sorted(jobs)


def _setting(config: str, name: str) -> str:
    return next(reversed(_settings(config, name)), "")


def _settings(config: str, name: str) -> list[str]:
    pattern = rf'^[ \t]*{name}\s*=\s*(?:"([^"]*)"|([^\s#]+))'
    return [quoted or bare for quoted, bare in re.findall(pattern, config, re.IGNORECASE | re.MULTILINE)]


def _whole(path: Path, depth: int = 0) -> str:
    """A file with what it includes spliced in. An Include that cannot be followed stays, and marks it as incomplete."""

    def included(line: re.Match[str]) -> str:
        target = path.parent / line[1]
        return f"{_whole(target, depth + 1)}\n" if target.is_file() and depth < _INCLUDE_DEPTH else line[0]

    return _INCLUDE.sub(included, _read(path))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
