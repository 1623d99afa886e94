"""site.yml: the plans with their id, each host's orders, and the summary that closes the run."""

from __future__ import annotations

import getpass
import json
import socket
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

from ....module_utils._findings import Place, error, has_errors
from ....module_utils._host.history import shortened
from ....module_utils._wording import indented
from ....module_utils._yarn.host.change import UNDONE
from ....module_utils._yarn.host.orders import Orders
from ..._ansible import workspace
from ..._inventory.run import commit_of
from ..._reports import plan_changed, plan_id, warnings_line
from ..cluster import Cluster
from .plan import Plan
from .play import YarnPlay, wishes_of
from .stages import LOST, Work, result_of, write_stages

_ID = "yarn_plan_id"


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
    summary = "\n".join(line for plan in plans.values() for line in plan.lines)
    if has_errors(play.findings):
        return {"summary": summary}
    closing = {
        "clusters": [_planned(cluster, plan) for cluster, plan in plans.items()],
        "warnings": len(set(play.findings)),
        "id": current if check_mode and plans else "",
    }
    workspace.write_json(workspace.folder("yarn") / "closing", closing)
    work = [_work(plan, accesses, {} if check_mode else _entry(play, plan)) for plan in plans.values() if plan.work]
    return {"file": write_stages(work, check_mode), "summary": summary}


def _work(plan: Plan, accesses: Mapping[str, object], entry: Mapping[str, object]) -> Work:
    digests = {host: orders.digests() for host, (__, orders) in plan.work.items()}

    def payload(host: str, orders: Orders) -> str:
        elsewhere = sorted({each for other, own in digests.items() if other != host for each in own})
        record = orders._replace(entry=entry, elsewhere=elsewhere).to_record()
        return workspace.write_payload({**record, "access": accesses[host]})

    return {
        "leader": next((host for host, (step, __) in plan.work.items() if step == "refresh"), ""),
        "prepared": [host for host, (step, orders) in plan.work.items() if step == "install" and orders.steps],
        "handovers": plan.handovers,
        "announcement": plan.announcement,
        "orders": {host: payload(host, orders) for host, (__, orders) in plan.work.items()},
        "diffs": plan.diffs,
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


def summary(check_mode: bool) -> dict[str, Any]:
    """The result of the run's last task, which is the plan itself if no host has work."""
    kept, lines, has_failed = workspace.read_json(workspace.folder("yarn") / "closing"), [], False
    for planned in kept["clusters"]:
        steps = {} if check_mode else planned["steps"]
        results = {host: result_of(host) for host in steps}
        has_failed |= any("note" not in result for result in results.values())
        own = (
            ["Changed: nothing, because of --check."] if planned["steps"] and check_mode else _outcome(planned, results)
        )
        lines += [f"Summary for {planned['name']} (YARN):", *indented(own)]
    if lines and kept["warnings"]:
        lines.append(warnings_line(kept["warnings"]))
    if kept["id"]:
        # Scripts pick Slurm's id from the same output, by the start of its line.
        lines += [f"YARN plan id: {kept['id']}", f"  To apply only this exact plan, add -e {_ID}={kept['id']}"]
    return {"failed": True, "msg": "\n".join(lines)} if has_failed else {"summary": "\n".join(lines)}


def _outcome(planned: _Planned, results: Mapping[str, Mapping[str, str]]) -> Sequence[str]:
    steps = planned["steps"]
    done = [host for host in steps if "note" in results[host]]
    leader = next((host for host, step in steps.items() if step == "refresh"), "")
    if leader and leader not in done:
        return list(_failure(leader, results))
    what = {"install": "the file", "refresh": "the store and the queues" if planned["has_store"] else "the queues"}
    lines = [f"Changed: {what[steps[host]]} on {host}." for host in done] or ["Changed: nothing."]
    lines += [f"Done: {results[host]['note']}." for host in done if results[host]["note"]]
    lines += [f"Verified: {planned['verified']}."] if planned["verified"] else []
    for host in (host for host in steps if host not in done):
        cause = results[host].get("failure", LOST)
        lines.append(
            f"Not updated: {host} has not got the file. {cause} Repair it, and run site.yml before a failover."
        )
    return lines


def _failure(leader: str, results: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    yield f"The change failed{' and was undone' if UNDONE in results[leader].get('failure', '') else ''}."
    for host, result in results.items():
        if host == leader or "failure" in result:
            yield f"  {host}: {result.get('failure', LOST)}"
        elif result.get("reached") == "prepare":
            yield f"{host} keeps the new queues, because they may hold applications. Run site.yml again."
        else:
            yield f"Nothing was changed on {host}."
