"""The tasks of a change, and what each asks of a host. No task fails: the next one reads its result.

The active ResourceManager takes its steps in one stage, or in several where it must wait for the standbys. Those get
each configuration that brings new queues just before the active one does, and their own file when it is verified.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from ....module_utils._host.storage import digest
from ....module_utils._yarn.host.change import UNDONE, UNTOUCHED
from ..._ansible import workspace

LOST = "The connection was lost. A step that had begun goes on there, or is undone. Run again to see which."
_COUNT = "Count the hosts that would change"
_PREPARE = "Give the standbys the new queues, in case of a failover"
_EMPTY = "Empty the old queues on the active ResourceManager"
_REFRESH = "Change and verify the queues on the active ResourceManager"
_INSTALL = "Install the file on standby and stopped ResourceManagers"


class Call(TypedDict):
    step: str
    # The file that holds the host's orders, and which part of them to carry out.
    orders: str
    options: dict[str, Any]
    is_last: bool
    announcement: str
    diff: Mapping[str, str] | None
    # The cluster's host that is refreshed, if any, and those that get a file before it.
    leader: str
    prepared: Sequence[str]


class Work(TypedDict):
    """One cluster's change."""

    leader: str
    prepared: Sequence[str]
    # The numbers of the leader's steps before which the prepared hosts get a file.
    handovers: Sequence[int]
    announcement: str
    # By host.
    orders: Mapping[str, str]
    diffs: Mapping[str, Mapping[str, str]]


def write_stages(clusters: Sequence[Work], check_mode: bool) -> str:
    """Returns the path of a file of tasks, or nothing if no host has work."""
    stages: dict[tuple[int, str], dict[str, Call]] = {}
    for work in clusters:
        for position, name, host, call in _calls(work):
            _result_file(host).unlink(missing_ok=True)
            if check_mode:
                # A host's last call replaces its earlier ones, and has no result to wait for.
                call["leader"] = ""
            stages.setdefault((0, _COUNT) if check_mode else (position, name), {})[host] = call
    order = sorted(stages)
    workspace.write_json(workspace.folder("yarn") / "stages", [stages[key] for key in order])
    if not stages:
        return ""
    tasks: list[dict[str, object]] = [
        {"name": name, "batchyard.cluster._yarn_change": {"stage": number}, "become": True}
        for number, (__, name) in enumerate(order)
    ]
    tasks.append(
        {"name": "Check the results", "batchyard.cluster._yarn_plan": {"operation": "summary"}, "run_once": True}
    )
    text = json.dumps(tasks)
    # Ansible reads a path only once in a run.
    path = workspace.folder("stages") / f"{digest(text.encode())[:8]}.yml"
    path.write_text(text)
    return str(path)


def _calls(work: Work) -> Iterator[tuple[int, str, str, Call]]:
    """Each with its position, its task's name and its host. Positions count back from the end, which clusters share."""
    leader = work["leader"]

    def call(host: str, step: str, is_last: bool, announcement: str = "", **options: Any) -> Call:
        return {
            "step": step,
            "orders": work["orders"][host],
            "options": options,
            "is_last": is_last,
            "announcement": announcement,
            "diff": work["diffs"][host] if is_last else None,
            "leader": leader,
            "prepared": work["prepared"],
        }

    starts = sorted({0, *work["handovers"]}) if leader else []
    for number, (first, end) in enumerate(zip(starts, [*starts[1:], None])):
        position = 2 * (number - len(starts))
        if first in work["handovers"]:
            for host in work["prepared"]:
                yield position, _PREPARE, host, call(host, "prepare", False, number=work["handovers"].index(first))
        own = call(leader, "refresh", end is None, "" if first else work["announcement"], first=first, end=end)
        yield position + 1, _EMPTY if end else _REFRESH, leader, own
    for host in work["orders"]:
        if host != leader:
            yield 0, _INSTALL, host, call(host, "install", True)


def call_for(stage: int, host: str) -> Call | None:
    """What the host is to do, after all that has happened in the stages before."""
    call: Call | None = workspace.read_json(workspace.folder("yarn") / "stages")[stage].get(host)
    if call is None or "failure" in result_of(host):
        return None
    if host == call["leader"]:
        unprepared = [each for each in call["prepared"] if "failure" in result_of(each)]
        return {**call, "options": {**call["options"], "unprepared": unprepared}}
    leading = result_of(call["leader"])
    # A task that Ansible has ended, as for a time limit, leaves no failure. So only the leader's note shows success.
    if not call["leader"] or ("note" in leading if call["is_last"] else "failure" not in leading):
        return call
    # Unless the change is known to be undone, the new queues may hold applications.
    if call["is_last"] and result_of(host) and is_undone(leading.get("failure", "")):
        return {**call, "step": "restore", "is_last": False, "diff": None}
    return None


def is_undone(cause: str) -> bool:
    return UNDONE in cause or UNTOUCHED in cause


def keep_result(host: str, result: Mapping[str, str]) -> None:
    """A host's last step leaves its `note`, an earlier one its name in `reached`, and any one its `failure`."""
    workspace.write_json(_result_file(host), result)


def result_of(host: str) -> Mapping[str, str]:
    return dict(workspace.read_json(path)) if (path := _result_file(host)).exists() else {}


def _result_file(host: str) -> Path:
    return workspace.folder("yarn") / digest(host.encode())
