"""site.yml: the plans with their id, each host's orders, and the summary that closes the run."""

from __future__ import annotations

import getpass
import json
import socket
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from ....module_utils._findings import ERROR, Place, error, has_errors
from ....module_utils._host.history import shortened
from ....module_utils._host.storage import digest
from ....module_utils._wording import indented
from ....module_utils._yarn.host.change import UNDONE
from ..._ansible import workspace
from ..._inventory.run import commit_of
from ..._reports import plan_changed, plan_id
from ..cluster import Cluster
from .plan import Plan
from .play import YarnPlay, wishes_of

_ID = "yarn_plan_id"
_LOST = "The connection was lost. The change goes on there, or is undone. Run again to see which."


class _Planned(TypedDict):
    """What the summary needs of one cluster's plan."""

    name: str
    # By host, `refresh` or `install`.
    steps: dict[str, str]
    # What holds once the active ResourceManager has the queues. Empty if none is active.
    verified: str
    has_store: bool


def converge(play: YarnPlay, check_mode: bool, has_slurm: bool) -> dict[str, Any]:
    """What the role's tasks read. It holds only if the play's findings have no error."""
    accesses, given = play.accesses(), play.run.task_vars.get("slurm_plan_id")
    if given and not has_slurm:
        message = f"This inventory has no Slurm cluster, so nothing checks slurm_plan_id. For YARN it is {_ID}."
        play.findings.append(error("variable-invalid", message, Place("(slurm_plan_id)")))
    clusters = [] if has_errors(play.findings) else play.clusters
    plans = {cluster: plan for cluster in clusters if (plan := play.plan(cluster, wishes_of(cluster)))}
    play.findings += [found for plan in plans.values() for found in plan.findings]
    current = plan_id(json.dumps(list(map(_essence, plans.values()))))
    for cluster in () if has_errors(play.findings) else plans:
        if (given := cluster.options["yarn_plan_id"].strip().lower()) and given != current:
            play.findings.append(plan_changed(_ID, given, cluster.options.place(_ID)))
    hosts = {}
    for plan in plans.values():
        leader = next((host for host, (step, __) in plan.work.items() if step == "refresh"), "")
        entry = _entry(play, plan) if plan.work and not check_mode else {}
        for host, (step, orders) in plan.work.items():
            record = {**orders._replace(entry=entry).to_record(), "access": accesses[host]}
            hosts[host] = {"step": step, "after": leader, "orders": workspace.write_payload(record)}
            result_file(host).unlink(missing_ok=True)
    warnings = [found for found in play.run.secrets.hidden_findings(play.findings) if found.severity != ERROR]
    closing = {
        "clusters": [_planned(cluster, plan) for cluster, plan in plans.items()],
        "warnings": [found.without_severity for found in warnings],
        "id": current if check_mode and plans else "",
    }
    return {
        "hosts": hosts,
        "closing": workspace.write_payload(closing),
        "summary": "\n".join(line for plan in plans.values() for line in plan.lines),
        "diff": [diff for plan in plans.values() for diff in plan.diffs],
    }


def _essence(plan: Plan) -> object:
    """Each configuration before and after, and the steps between. Applications come and go, and do not count."""
    hosts = [
        # The salt keeps anybody from testing guesses at a secret against the id.
        (each.host, each.digest, each.stored, step, orders.text, orders.steps, orders.has_secrets and each.salt)
        for each in plan.managers
        if each.host in plan.work
        for step, orders in [plan.work[each.host]]
    ]
    return json.dumps([plan.model.name, hosts], sort_keys=True)


def _entry(play: YarnPlay, plan: Plan) -> dict[str, object]:
    return {
        "id": f"{workspace.run_id()} {plan_id(str(_essence(plan)))}",
        "user": getpass.getuser(),
        "machine": socket.gethostname(),
        "playbook": "site.yml",
        "commit": commit_of(play.run.inventory_folders()),
        "plan": shortened([play.run.secrets.hide(line) for line in plan.lines]),
    }


def _planned(cluster: Cluster, plan: Plan) -> _Planned:
    return {
        "name": cluster.name,
        "steps": {host: step for host, (step, __) in plan.work.items()},
        "verified": f"{plan.active.host} reports the inventory's queues, shares and limits" if plan.active else "",
        "has_store": bool(plan.active and plan.active.store),
    }


def result_file(host: str) -> Path:
    """Where a host's step leaves its `note` or its `failure`."""
    return workspace.folder("yarn") / digest(host.encode())


def summary(closing: str, check_mode: bool) -> dict[str, Any]:
    """The result of the run's last task."""
    kept, lines, has_failed = workspace.read_json(closing), [], False
    for planned in kept["clusters"]:
        steps = {} if check_mode else planned["steps"]
        results = {host: workspace.read_json(path) for host in steps if (path := result_file(host)).exists()}
        has_failed |= any("note" not in results.get(host, {}) for host in steps)
        own = (
            ["Changed: nothing, because of --check."] if planned["steps"] and check_mode else _outcome(planned, results)
        )
        lines += [f"Summary for {planned['name']} (YARN):", *indented(own)]
    if lines:
        lines += indented(f"Warning: {line}" for line in kept["warnings"])
    if kept["id"]:
        # Scripts pick Slurm's id from the same output, by the start of its line.
        lines += [f"YARN plan id: {kept['id']}", f"  To apply only this exact plan, add -e {_ID}={kept['id']}"]
    return {"failed": True, "msg": "\n".join(lines)} if has_failed else {"summary": "\n".join(lines)}


def _outcome(planned: _Planned, results: Mapping[str, Mapping[str, str]]) -> Sequence[str]:
    steps = planned["steps"]
    done = [host for host in steps if "note" in results.get(host, {})]
    leader = next((host for host, step in steps.items() if step == "refresh"), "")
    if leader and leader not in done:
        return list(_failure(leader, results.get(leader, {}).get("failure", _LOST), [*steps.keys() - {leader}]))
    what = {"install": "the file", "refresh": "the store and the queues" if planned["has_store"] else "the queues"}
    lines = [f"Changed: {what[steps[host]]} on {host}." for host in done] or ["Changed: nothing."]
    lines += [f"Done: {results[host]['note']}." for host in done if results[host]["note"]]
    lines += [f"Verified: {planned['verified']}."] if planned["verified"] else []
    for host in (host for host in steps if host not in done):
        cause = results.get(host, {}).get("failure", "The connection was lost.")
        lines.append(
            f"Not updated: {host} has not got the file. {cause} Repair it, and run site.yml before a failover."
        )
    return lines


def _failure(host: str, cause: str, others: Sequence[str]) -> Iterator[str]:
    yield f"The change failed{' and was undone' if UNDONE in cause else ''}."
    yield f"  {host}: {cause}"
    if others:
        yield f"Nothing was changed on {', '.join(sorted(others))}."
