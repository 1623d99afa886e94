"""Reads and edits a saved queue with a private slurmctld, which starts no job and reaches no node and no slurmdbd.

The real slurmctld would start jobs before they could be held. It would also report each cancellation to slurmdbd, in
place of the job's true end, and again at every start for as long as it remembers the job. The rehearsal's sandbox is
not used, because a restore must also work on a host that does not allow one.
"""

from __future__ import annotations

import contextlib
import os
import re
import socket
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...._host import storage
from ...._host.commands import HostError, require, wait_until
from ...._wording import grouped
from ...conf.syntax import setting, with_includes
from ...live import job_state
from ...live.jobs import ENDED
from ...live.restored_jobs import SavedJob, Verdict, folded
from ...software.versions import Version
from ..client import Client, true_state
from ..controller.sandboxed_slurmctld import (
    REPLACED,
    STARTED,
    logged_errors,
    slurmctld_program,
    start_slurmctld,
    without_scheduling,
    without_servers,
)
from ..controller.saved_state import SavedState

# After this time it ends even if we were killed.
_LIFE_SECONDS = 3600
_START_SECONDS = 600
_ANSWER_SECONDS = 120
_WORDS_SHOWN = 5
# slurmctld looks for jobs to forget every ten seconds at best.
_PURGE_SECONDS = 25
_JOBS_PER_CALL = 500
_LEFT_OUT = re.compile(
    rf"(?im)^[ \t]*({REPLACED}|Slurmctld(Port|PidFile|LogFile)|SlurmSchedLog\w+|SlurmdPort|MinJobAge|OverTimeLimit"
    r"|InactiveLimit|DependencyParameters|JobSubmitPlugins|JobComp\w+|EpilogSlurmctld|MailProg)[ \t]*=.*|[ \t]Port=\S*"
)
_PROGRAM = re.compile(r'(?i)\b(\w*Prog(?:ram)?)[ \t]*=[ \t]*("[^"\n]*"|\S+)')
# No slurmd listens on port 1. Ended jobs are forgotten at once, and no other job is ended for its age.
_SETTINGS = "SlurmdPort=1 SlurmdTimeout=0 MailProg=/bin/true MinJobAge=2 OverTimeLimit=UNLIMITED InactiveLimit=0"
_COLUMNS = (
    "JobID",
    "ArrayJobID",
    "ArrayTaskID",
    "State",
    "EndTime",
    "PriorityLong",
    "SubmitTime",
    "Dependency",
    "NodeList",
)


class Edited(NamedTuple):
    job_state: bytes
    # The jobs that are still in the queue, held or not, and those that slurmctld remembers as cancelled.
    jobs: list[SavedJob]
    remembered: list[str]


class QueueEditor:
    """Works on a copy of the state in `folder`."""

    def __init__(self, folder: Path, bin_dir: str) -> None:
        self._folder, self._bin_dir = folder, bin_dir
        self._config = folder / "etc/slurm.conf"

    def read(self) -> list[SavedJob]:
        with self._running() as client:
            return _active(client)

    def edit(self, jobs: Sequence[SavedJob], verdict: Verdict, version: Version) -> Edited:
        path = self._folder / "state/job_state"
        # An array's script goes with the job that has the array's own number, so that one stays while any task does.
        arrays = {job.id.partition("_")[0] for job in jobs if job.id not in verdict.ended}
        going = [job for job in jobs if job.id in verdict.ended and str(job.number) not in arrays]
        started, pending = (
            [job.number for job in going if not job.is_pending],
            {job.id for job in going if job.is_pending},
        )
        with self._running() as client:
            _give_orders(client, verdict, started)
            staying = _active(client)
        whole = path.read_bytes()
        for state in dict.fromkeys([job_state.without(whole, started, version), whole]):
            path.write_bytes(state)
            with contextlib.suppress(HostError), self._running() as client:
                if {job.id for job in _active(client)} != {job.id for job in staying}:
                    continue
                wait_until(lambda: pending.isdisjoint(job.id for job, __ in _listed(client)), _PURGE_SECONDS)
                remembered = [job.id for job, __ in _listed(client) if job.id in verdict.ended]
                break
        else:
            raise HostError("slurmctld did not start again on the queue that it had edited.")
        return Edited(path.read_bytes(), staying, remembered)

    def lay_out(self, state: SavedState, config_dir: Path) -> None:
        text = with_includes(config_dir / "slurm.conf")
        owner = storage.ids(setting(text, "SlurmUser") or "root")
        os.chown(self._folder, *owner)
        state.write(self._folder / "state", owner)
        # Slurm looks for its other files and its keys beside slurm.conf.
        self._config.parent.mkdir()
        os.chown(self._config.parent, *owner)
        for path in config_dir.iterdir():
            if path.name != self._config.name:
                self._config.with_name(path.name).symlink_to(path)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        # Without accounting: the state's copy of the associations may be minutes old, and would lack some jobs' own.
        text = _PROGRAM.sub(r"\1=/bin/true", _LEFT_OUT.sub("", without_servers(text)))
        own = [
            f"SlurmctldHost={socket.gethostname().partition('.')[0]}(127.0.0.1)",
            f"SlurmctldPort={port}",
            f"SlurmctldPidFile={self._folder}/pid",
            f"SlurmctldLogFile={self._folder}/log",
            f"StateSaveLocation={self._folder}/state",
            *_SETTINGS.split(),
        ]
        storage.write(self._config, without_scheduling("\n".join([text, *own, ""])).encode(), 0o600, owner)

    @contextlib.contextmanager
    def _running(self) -> Iterator[Client]:
        """slurmctld saves its queue as it stops."""
        bin_dir, output = self._bin_dir, self._folder / "output"
        daemon = start_slurmctld(["timeout", str(_LIFE_SECONDS), slurmctld_program(bin_dir)], self._config, output)
        try:
            wait_until(lambda: daemon.poll() is not None or STARTED.encode() in output.read_bytes(), _START_SECONDS)
            if daemon.poll() is not None:
                said = "\n".join(logged_errors(output.read_text(errors="replace"))[-_WORDS_SHOWN:])
                raise HostError(f"slurmctld did not start on the restored queue. It said:\n{said}")
            yield Client(str(self._config), bin_dir, lambda: daemon.poll() is None)
        finally:
            daemon.terminate()
            daemon.wait()


@contextlib.contextmanager
def queue_editor(state: SavedState, config_dir: Path, bin_dir: str) -> Iterator[QueueEditor]:
    with tempfile.TemporaryDirectory(prefix="batchyard-") as folder:
        editor = QueueEditor(Path(folder), bin_dir)
        editor.lay_out(state, config_dir)
        yield editor


def _give_orders(client: Client, verdict: Verdict, to_forget: Sequence[int]) -> None:
    """Slurm refuses some, as for a scrontab job, so the caller goes by what the queue shows afterwards."""

    def update(ids: Iterable[str], setting: str) -> None:
        for words in _batches(ids):
            client.run("scontrol", "update", f"JobId={','.join(words)}", setting, timeout=_ANSWER_SECONDS)

    by_dependency = grouped((dependency, job) for job, dependency in verdict.dependencies.items())
    for dependency, own in by_dependency.items():
        update(own, f"Dependency={dependency}")
    update(map(str, to_forget), f"TimeLimit={job_state.MARKING_LIMIT}")
    for words in _batches(verdict.ended):
        client.run("scancel", *words, timeout=_ANSWER_SECONDS)
    # Last, because holding only some tasks of an array would split them off, and leave its own number to an ended one.
    unwanted = {*verdict.ended, *verdict.doubtful}
    for words in _batches(job.id for job in _active(client) if job.id in unwanted and not job.is_held):
        # Its owner may release such a hold. A running job keeps it for when it is requeued.
        client.run("scontrol", "uhold", ",".join(words), timeout=_ANSWER_SECONDS)


def _batches(ids: Iterable[str]) -> list[list[str]]:
    words = folded(ids)
    return [words[start : start + _JOBS_PER_CALL] for start in range(0, len(words), _JOBS_PER_CALL)]


def _active(client: Client) -> list[SavedJob]:
    return [job for job, state in _listed(client) if state not in (*ENDED, "COMPLETING")]


def _listed(client: Client) -> Iterator[tuple[SavedJob, str]]:
    columns = ",".join(f"{name}:|" for name in _COLUMNS)
    options = ("--all", "--local", "--array", "--noheader", "--states=all", f"--Format={columns}")
    for line in require(client.run("squeue", *options, timeout=_ANSWER_SECONDS), "squeue failed").splitlines():
        fields = line.replace("(null)", "").split("|")
        number, array, task, shown, end, priority, submitted, dependency, nodes, *__ = fields
        name, state = f"{array}_{task}" if task.isdecimal() else number, true_state(shown, end)
        is_pending = state in ("PENDING", "REQUEUED", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD")
        yield SavedJob(name, int(number), is_pending, priority == "0", int(submitted), dependency, nodes), state
