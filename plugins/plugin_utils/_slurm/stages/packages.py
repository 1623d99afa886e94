"""The stages that create service users and install packages."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ....module_utils._slurm.protocol.host_steps import PackageRequest
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ..engine.stages import Call, Rollback, Stage
from ..plan.cluster_plan import ClusterPlan
from ..plan.work import Work
from .controller import ONLY_INSTALLED, ControllerStages
from .hosts import HostSteps, host_stage, pin_steps
from .survey_requests import survey_requests


def install_stages(
    plan: ClusterPlan, controller: ControllerStages, then: Sequence[Stage] = (), is_needed: bool = False
) -> list[Stage]:
    """Packages bring their own units, files and version, so their hosts are surveyed and planned again.

    `then` comes before that survey. With `is_needed` there are stages even if nothing is to be installed.
    """
    observed, rollback = plan.observed, controller.unlocking(ONLY_INSTALLED)
    needing_munge = {host for host, work in plan.munge.work.items() if work.install}
    stages = user_and_package_stages(plan.work, observed.surveys, rollback, needing_munge)
    hosts = {host for stage in stages for host in stage.requests}
    if not (hosts or is_needed):
        return []
    reading = Stage("Read the hosts again", Call.SURVEY, survey_requests(plan, {*hosts, observed.state_host}), rollback)
    return [controller.locking(), *stages, *then, reading]


def user_and_package_stages(
    work: Mapping[str, Work], surveys: Mapping[str, HostSurvey], rollback: Rollback, needing_munge: Collection[str] = ()
) -> list[Stage]:
    """The users come before the packages, which would each choose a uid of their own. The pin chooses their release."""
    users: HostSteps = {host: [{"do": "create_user", **user} for user in own.users] for host, own in work.items()}
    packages: dict[str, PackageRequest] = {}
    for host, own in work.items():
        if names := ["munge", *own.packages] if host in needing_munge else own.packages:
            packages[host] = {"family": surveys[host]["os"]["family"], "names": names, "state": "present"}
            users[host] += pin_steps(own.pin)
    return [
        host_stage("Create the service users, and pin Slurm's release", users, rollback),
        Stage("Install the packages", Call.PACKAGES, packages, rollback, is_unbounded=True),
    ]
