"""The stages that create service users and install packages."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._slurm.protocol.host_steps import HostRequest, PackageRequest
from ..engine.stages import Call, Stage, host_stage
from ..plan.cluster_plan import ClusterPlan
from .controller import ONLY_INSTALLED, controller_request, controller_stage, unlocking
from .survey_requests import survey_requests


def install_stages(plan: ClusterPlan, then: Sequence[Stage] = (), is_needed: bool = False) -> list[Stage]:
    """Packages bring their own units, files and version, so their hosts are surveyed and planned again.

    `then` comes before that survey. With `is_needed` there are stages even if nothing is to be installed.
    """
    observed = plan.observed
    users: dict[str, HostRequest] = {host: {"users": work.users} for host, work in plan.work.items() if work.users}
    packages: dict[str, PackageRequest] = {}
    for host, work in plan.work.items():
        munge = ["munge"] if host in plan.munge.work and plan.munge.work[host].install else []
        if names := [*munge, *work.packages]:
            packages[host] = {"family": observed.surveys[host]["os"]["family"], "names": names, "state": "present"}
    if not (users or packages or is_needed):
        return []
    rollback = unlocking(observed, ONLY_INSTALLED)
    return [
        controller_stage("Lock the cluster", observed, controller_request(observed, "lock"), unlocking(observed)),
        # Before the packages, which would each choose a uid of their own.
        host_stage("Create the service users", users, rollback),
        Stage("Install the packages", Call.PACKAGES, packages, rollback, is_unbounded=True),
        *then,
        Stage(
            "Read the hosts again",
            Call.SURVEY,
            survey_requests(plan, {*users, *packages, observed.state_host}),
            rollback,
        ),
    ]
