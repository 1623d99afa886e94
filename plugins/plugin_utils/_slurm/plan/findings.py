"""Every check of a plan against its hosts."""

from __future__ import annotations

from ....module_utils._findings import Finding
from ..._munge.plan import clock_findings
from .account_findings import account_findings
from .cluster_plan import ClusterPlan
from .job_hazards import hazard_findings
from .job_risks import enforcement_findings, job_loss_findings
from .keys import key_findings
from .limit import limit_findings
from .names import name_findings
from .preflight import device_findings, preflight_findings
from .recovery import database_findings, move_findings, unfinished_findings
from .retirement import retirement_findings
from .silence import repairs_servers, silence_findings
from .stranded_jobs import stranded_findings
from .users import uid_findings


def plan_findings(plan: ClusterPlan) -> list[Finding]:
    model, observed = plan.model, plan.observed
    return [
        *(finding for desired in plan.desired.values() for finding in desired.findings),
        *plan.munge.findings,
        *uid_findings(observed, plan.desired, model.slurm_user),
        *preflight_findings(model, observed, plan.desired),
        *device_findings(observed, plan.new_devices),
        *key_findings(observed, plan.keys),
        *clock_findings(observed.surveys, model.cluster.inventory.place),
        *name_findings(model, observed),
        *silence_findings(observed, repairs_servers(plan)),
        *job_loss_findings(plan.job_risks, observed),
        *hazard_findings(plan),
        *stranded_findings(plan),
        *account_findings(plan),
        *(enforcement_findings(model, observed) if plan.starts_enforcing else ()),
        *(database_findings(model, observed, plan.desired, plan.database_to_check) if plan.database_to_check else ()),
        *move_findings(model, observed),
        *unfinished_findings(observed),
        *retirement_findings(model, observed, plan.departures),
        *limit_findings(plan),
    ]
