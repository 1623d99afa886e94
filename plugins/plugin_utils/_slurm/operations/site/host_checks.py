"""The stages of a change that test something on the hosts: the database, the shared state and the health check."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .....module_utils._slurm.conf.values import to_int
from .....module_utils._slurm.hostlist import fold
from .....module_utils._slurm.protocol.changes import VerificationRequest
from .....module_utils._slurm.protocol.controller_steps import ControllerStep
from .....module_utils._slurm.protocol.host_steps import HostStep
from .....module_utils._slurm.software.daemons import SLURMDBD_DATABASE
from ...._ansible.workspace import run_id
from ...engine.stages import Rollback, Stage
from ...plan.cluster_plan import ClusterPlan
from ...plan.job_tests import health_check, kinds_of
from ...stages.controller import ControllerStages
from ...stages.hosts import HostSteps, host_stage

# slurmd ends the program after this long.
_HEALTH_CHECK_SECONDS = 60


def local_database_check(plan: ClusterPlan, rollback: Rollback) -> Stage:
    steps = HostSteps()
    if (host := _database_to_check(plan)) and plan.desired[host].manages_database:
        database = plan.meaning.slurmdbd.get("StorageLoc", SLURMDBD_DATABASE)
        steps[host] = [{"do": "check_database", "database": database, "cluster": plan.model.name.lower()}]
    return host_stage("Check that the database holds the cluster", steps, rollback)


def external_database_check(plan: ClusterPlan, rollback: Rollback) -> Stage:
    """Only slurmdbd's own login reaches such a database, so slurmdbd.conf must have been written."""
    steps = HostSteps()
    if (host := _database_to_check(plan)) and not plan.desired[host].manages_database:
        config = plan.observed.slurmdbd_conf(host)
        steps[host] = [{"do": "check_external_database", "config": config, "cluster": plan.model.name.lower()}]
    return host_stage("Check that the external database holds the cluster", steps, rollback)


def _database_to_check(plan: ClusterPlan) -> str:
    """No run starts slurmdbd on an empty database for a controller that expects one, unless it is told to."""
    return "" if plan.observed.cluster.options["slurm_allow_empty_database"] else plan.database_to_check


def shared_state_check(plan: ClusterPlan, controller: ControllerStages) -> list[Stage]:
    """A backup controller can take over only if it sees the primary's StateSaveLocation."""
    controllers = [host for host in plan.observed.controllers if host in plan.work]
    if len(controllers) < 2:
        return []

    def stage(name: str, hosts: list[str], is_primary: bool) -> Stage:
        step: HostStep = {
            "do": "check_shared_state",
            "directory": plan.state_directory,
            "token": run_id(),
            "is_primary": is_primary,
        }
        return host_stage(name, {host: [step] for host in hosts}, controller.unlocking())

    return [
        controller.locking(),
        stage("Write a test file in the primary's StateSaveLocation", controllers[:1], is_primary=True),
        stage("Read that file on each backup controller", controllers[1:], is_primary=False),
    ]


def health_checks(
    plan: ClusterPlan, controller: ControllerStages, verification: VerificationRequest, rollback: Rollback
) -> list[Stage]:
    """Runs a changed HealthCheckProgram. Slurm would do so only an interval later, and then on every node at once."""
    check = health_check(plan)
    if not check or not check.nodes:
        return []
    seconds = to_int(plan.model.setting("HealthCheckTimeout"), 16) or _HEALTH_CHECK_SECONDS

    def stage(name: str, nodes: Collection[str]) -> Stage:
        steps: HostSteps = {
            plan.model.nodes[node].host: [
                {
                    "do": "run_health_check",
                    "program": check.program,
                    "node": node,
                    "seconds": seconds,
                    "needs_idle": check.needs_idle,
                }
            ]
            for node in nodes
        }
        return replace(host_stage(name, steps, rollback), as_nodes=frozenset(steps))

    place = {name: number for number, name in enumerate(check.nodes)}
    first = [min(kind, key=place.__getitem__) for kind in kinds_of(plan, check.nodes)]
    looking: ControllerStep = {"do": "check_health", "verification": {**verification, "expected": {"up": fold(first)}}}
    return [
        stage("Run the health check on one node of each kind", first),
        controller.stage("Check that those nodes are still in service", [looking], rollback),
        stage("Run the health check on the other nodes", place.keys() - first),
    ]
