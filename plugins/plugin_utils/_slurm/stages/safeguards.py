"""Builds the controller's steps that rehearse a change, try submissions, and keep partitions' states."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from ....module_utils._host.files import ABSENT, FILE
from ....module_utils._slurm.conf.meaning import Meaning, Partition
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.changes import DeclaredPartition, JobScope, RehearsalRequest, SubmissionRequest
from ....module_utils._slurm.protocol.controller_steps import ControllerStep
from ..desired.checks import declared_test_job
from ..desired.resources import ManagedPath
from ..plan.by_hand import declared_state, nodes_out_of_service
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_hazards import exposed_jobs
from ..plan.job_risks import combined_scope

_RESTRICTIONS = ("State", "Allow", "Deny")


def rehearsal_steps(plan: ClusterPlan, rehearsal: RehearsalRequest | None, may_wait: bool) -> list[ControllerStep]:
    """`may_wait` says whether a later step of the stage can wait for the jobs that the rehearsal loses."""
    submissions = submission_request(plan)
    steps: list[ControllerStep] = [{"do": "check_test_user", "user": submissions["job"]["user"]}]
    if rehearsal:
        scope = scope_of(plan)
        steps.append(
            {"do": "rehearse", "rehearsal": rehearsal, "submissions": submissions, "scope": scope, "may_wait": may_wait}
        )
    return steps


def scope_of(plan: ClusterPlan) -> JobScope:
    """The jobs that the rules find at risk."""
    return combined_scope(plan.job_risks) if plan.observed.live else {}


def try_submissions(plan: ClusterPlan) -> ControllerStep:
    return {"do": "try_submissions", "submissions": submission_request(plan)}


def count_work(plan: ClusterPlan) -> ControllerStep:
    exposed = {(job["partitions"], job["qos"]) for job in exposed_jobs(plan)}
    return {"do": "count_work", "exposed": list(map(list, sorted(exposed)))}


def rehearsal_request(plan: ClusterPlan, check_mode: bool) -> RehearsalRequest | None:
    """Returns None where slurmctld will read nothing new, or has no state to start from."""
    observed, options = plan.observed, plan.model.cluster.options
    work, home = plan.work.get(observed.state_host), plan.state_directory
    if not work or not plan.is_rehearsed:
        return None
    why_not = "" if options["slurm_rehearse"] else "slurm_rehearse is false"
    if check_mode and (work.packages or work.users or plan.munge.work.get(observed.state_host)):
        why_not = why_not or "the controller first needs packages, users or keys, which --check does not install"
    survey = observed.surveys[observed.state_host]
    if observed.state_host in plan.munge.work and not survey["units"]["munge"]["running"]:
        why_not = why_not or "slurmctld needs munged, which this run starts only later"
    config_dir = survey["config_dir"]
    return {
        "files": {
            "shared": plan.files,
            "paths": [path.request for path in work.paths if _is_read(path, config_dir, plan.files, home)],
            "keys": {key.path: key.size for key in work.keys},
            "removed_state": [
                posixpath.basename(path.path)
                for path in work.paths
                if posixpath.dirname(path.path) == home and path.kind == ABSENT
            ],
            "packages": [],
            "pin": "",
        },
        "job": declared_test_job(plan.model.cluster),
        "state_directory": observed.verified_setting("StateSaveLocation") or home,
        "is_wanted": options["slurm_rehearse"],
        "skipped_because": why_not,
    }


def upgrade_rehearsal_request(plan: ClusterPlan, packages: list[str], pin: str) -> RehearsalRequest:
    is_wanted = plan.model.cluster.options["slurm_rehearse"]
    return {
        "files": {"shared": plan.files, "paths": [], "keys": {}, "removed_state": [], "packages": packages, "pin": pin},
        "job": declared_test_job(plan.model.cluster),
        "state_directory": plan.state_directory,
        "is_wanted": is_wanted,
        "skipped_because": "" if is_wanted else "slurm_rehearse is false",
    }


def submission_request(plan: ClusterPlan) -> SubmissionRequest:
    old, new = plan.observed.verified, plan.meaning
    return {
        "job": declared_test_job(plan.model.cluster),
        "restricted": _restricted(old, new) if old else [],
        "allows_lockout": plan.model.cluster.options["slurm_allow_lockout"],
        "shut_out": plan.observed.controller["account_notes"]["shut_out"],
    }


def keep_partitions(files: Meaning | None) -> ControllerStep:
    """`files` are those that slurmctld is about to read."""
    return {"do": "keep_partitions", "partitions": declared_partitions(files)}


def declared_partitions(files: Meaning | None) -> dict[str, DeclaredPartition]:
    closed = nodes_out_of_service(files)
    return {
        name: {
            "state": declared_state(partition),
            "nodes": fold(node for node in partition.nodes if node not in closed),
        }
        for name, partition in (files.partitions.items() if files else ())
    }


def _is_read(path: ManagedPath, config_dir: str, shared: Mapping[str, str], state_directory: str) -> bool:
    """Whether slurmctld may need the path, beyond its shared files and its state, which a rehearsal lays out itself."""
    name = path.path.removeprefix(f"{config_dir}/")
    if path.kind in (FILE, ABSENT):
        return name != path.path and name not in (*shared, "slurmdbd.conf")
    return path.path != state_directory


def _restricted(old: Meaning, new: Meaning) -> list[str]:
    """The old partitions whose State, Allow or Deny lists the change sets, or that it leaves no node in service."""

    def restrictions(partition: Partition) -> set[tuple[str, str]]:
        return {(key, value) for key, value in partition.settings.items() if key.startswith(_RESTRICTIONS)}

    closed = nodes_out_of_service(new).keys()
    is_replaced = any(restrictions(each) for name, each in new.partitions.items() if name not in old.partitions)
    return [
        name
        for name, was in old.partitions.items()
        if (
            restrictions(now) - restrictions(was) or (now.nodes and closed >= set(now.nodes))
            if (now := new.partitions.get(name))
            else is_replaced
        )
    ]
