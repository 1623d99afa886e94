"""Builds the stages in which any hosts of a cluster take steps, and the steps that start and stop daemons."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from ....module_utils._host.messages import DaemonRequest
from ....module_utils._slurm.protocol.host_steps import HostRequest, HostStep
from ..engine.stages import Call, Rollback, Stage

# By host.
HostSteps = dict[str, list[HostStep]]


def host_stage(
    name: str,
    steps: Mapping[str, Sequence[HostStep]],
    rollback: Rollback | None = None,
    is_unbounded: bool = False,
    is_rollback: bool = False,
) -> Stage:
    """Leaves out the hosts that have nothing to do. With `is_rollback`, a host goes on after a step that fails."""
    requests: dict[str, HostRequest] = {}
    for host, own in steps.items():
        if own:
            # To stop slurmdbd while it converts its database can ruin the tables.
            waiting: list[HostStep] = [{"do": "await_conversion"}] if any(map(_disturbs_slurmdbd, own)) else []
            requests[host] = {"steps": [*waiting, *own], "is_rollback": is_rollback}
    stage = Stage(name, Call.HOST, requests, is_unbounded=is_unbounded)
    stage.rollback = rollback or stage.rollback
    return stage


def unit_steps(do: Literal["stop", "retire", "enable"], units: Iterable[str]) -> list[HostStep]:
    return [{"do": do, "unit": unit} for unit in units]


def pin_steps(pin: str | None) -> list[HostStep]:
    return [] if pin is None else [{"do": "pin_release", "pin": pin}]


def start_steps(do: Literal["restart", "start"], daemons: Iterable[DaemonRequest]) -> list[HostStep]:
    """slurmdbd listens only once it has converted its database, which may take hours."""
    steps: list[HostStep] = []
    for daemon in daemons:
        if daemon["name"] == "slurmdbd":
            steps.append({"do": do, "daemon": {**daemon, "port": 0}})
            steps += [{"do": "await_conversion"}, {"do": "confirm_slurmdbd", "daemon": daemon}]
        else:
            steps.append({"do": do, "daemon": daemon})
    return steps


def on_any_port(name: str, log_file: str = "") -> DaemonRequest:
    """A daemon whose start is not to be confirmed on a port, because its files may name another than we know."""
    return {"name": name, "port": 0, "log_file": log_file}


def _disturbs_slurmdbd(step: HostStep) -> bool:
    if step["do"] == "stop" or step["do"] == "retire":
        return step["unit"] == "slurmdbd"
    if step["do"] == "restart":
        return step["daemon"]["name"] == "slurmdbd"
    if step["do"] == "write_files":
        return any(path["path"].endswith("/slurmdbd.conf") for path in step["paths"])
    return step["do"] == "prepare_database"
