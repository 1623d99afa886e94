"""Carries the schedule, the surveys, each host's assignment and its result between the processes of a run."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import pickle
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TypedDict, cast

from ....module_utils._slurm.protocol.changes import EarlierStages, StageResult
from ....module_utils._slurm.protocol.host_steps import HostRequest
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ..._ansible.workspace import folder, kept_secrets, read, read_json, write, write_json, write_payload
from ..observed.play import Absence
from .schedule import Schedule
from .stages import Call, Request

_BULKY = ("paths", "verified", "names")


class Assignment(TypedDict):
    """What one host does in a task."""

    cluster: str
    call: Call
    # The path of its request.
    request: str
    # Only for the controller.
    earlier: EarlierStages | None
    announcement: str
    # Whether a lost connection is worth waiting for, as it is for a controller in a rollback.
    retries: bool
    may_be_image: bool


def keep_survey(host: str, survey: HostSurvey | Absence, is_first: bool) -> None:
    """Keeps a host's survey, or else why there is none."""
    write_json(_file_of(folder("first_surveys" if is_first else "surveys"), host), [host, survey])


def read_surveys() -> tuple[dict[str, HostSurvey], dict[str, Absence]]:
    """The surveys, and the causes for the hosts that gave none."""
    kept = dict(map(read_json, folder("surveys").iterdir()))
    absent = {host: Absence(*cause) for host, cause in kept.items() if isinstance(cause, list)}
    return {host: survey for host, survey in kept.items() if host not in absent}, absent


def start_afresh(hosts: Collection[str]) -> set[str]:
    """Forgets what an earlier use of the role in this playbook has left. Returns the hosts that were just surveyed."""
    (folder("uses") / str(use_number())).touch()
    shutil.rmtree(folder("tasks"))
    shutil.rmtree(surveys := folder("surveys"))
    folder("first_surveys").rename(surveys)
    return {host for host in hosts if _file_of(surveys, host).exists()}


def use_number() -> int:
    """One playbook may use the role several times, and each use is a change of its own."""
    return len(list(folder("uses").iterdir()))


def save_schedule(schedule: Schedule) -> None:
    """Pickled, because it never leaves the run's private folder, and identical hosts share their requests."""
    write(folder("tasks") / "schedule", pickle.dumps(schedule))


def load_schedule() -> Schedule:
    """Loads the schedule, with the results of its last task recorded."""
    schedule = cast(Schedule, pickle.loads(read(folder("tasks") / "schedule")))
    answers = folder(f"tasks/{schedule.open_task}.results").iterdir()
    schedule.close(dict(map(read_json, answers)))
    return schedule


def assignment_of(task: int, host: str) -> Assignment | None:
    """The first host to ask decides the task for all, so that no other has to load the schedule."""
    assignments = folder("tasks") / str(task)
    with _exclusive():
        if not assignments.exists():
            schedule = load_schedule()
            schedule.open(task)
            save_schedule(schedule)
            assignments.mkdir()
            _write_assignments(schedule, assignments)
    path = _file_of(assignments, host)
    return cast(Assignment, read_json(path)) if path.exists() else None


def keep_result(task: int, host: str, result: StageResult) -> None:
    write_json(_file_of(folder(f"tasks/{task}.results"), host), [host, result])


def _write_assignments(schedule: Schedule, assignments: Path) -> None:
    payloads: dict[str, str] = {}
    for cluster, hosts in schedule.open_hosts.items():
        stage, progress = schedule.tasks[schedule.open_task][cluster], schedule.progress.get(cluster)
        earlier = progress.earlier_stages(kept_secrets()) if progress and stage.call == Call.CONTROLLER else None
        for host in hosts:
            request = stage.requests[host]
            if (identity := _identity(request)) not in payloads:
                payloads[identity] = write_payload(request)
            assignment: Assignment = {
                "cluster": cluster,
                "call": stage.call,
                "request": payloads[identity],
                "earlier": earlier,
                "announcement": stage.announcement,
                "retries": progress is not None and progress.is_rolling_back and host in progress.procedure.servers,
                "may_be_image": schedule.has_images,
            }
            write_json(_file_of(assignments, host), assignment)


def _identity(request: Request) -> str:
    """Equal for equal requests, without serialising the bulky parts, which identical hosts share."""
    parts = (request, *cast(HostRequest, request).get("steps", ()))
    return json.dumps(
        [{key: id(each) if key in _BULKY else each for key, each in part.items() if key != "steps"} for part in parts]
    )


def _file_of(parent: Path, host: str) -> Path:
    return parent / hashlib.sha256(host.encode()).hexdigest()


@contextlib.contextmanager
def _exclusive() -> Iterator[None]:
    with (folder("tasks") / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
