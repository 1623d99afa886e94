"""Which release an upgrade would bring, and what stands in its way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....module_utils._findings import Finding, error, has_errors, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.operating_systems import System
from ....module_utils._slurm.software.versions import (
    RELEASES,
    Version,
    is_compatible,
    parse_version,
    release_of_package,
    version_text,
)
from ..desired.cluster import build_cluster
from ..model.facts import declared_version
from .cluster_plan import ClusterPlan


def offered_release(survey: HostSurvey) -> Version | None:
    """Only the packages that the host was given count. Another may be an earlier release's library."""
    main = (name for name in survey["record"].get("packages", survey["candidates"]) if "slurm" in name)
    versions = [*(survey["candidates"].get(name, "") for name in main), survey["slurm"]["version"]]
    return next(filter(None, map(release_of_package, versions)), None)


def upgrade_findings(plan: ClusterPlan) -> Iterator[Finding]:
    observed, cluster = plan.observed, plan.model.cluster
    place = cluster.inventory.place
    if not cluster.options["slurm_install_packages"]:
        message = "slurm_install_packages is false, so this playbook cannot upgrade Slurm. Upgrade your build yourself."
        yield error("upgrade-unavailable", message, cluster.options.place("slurm_install_packages"))
    if plan.differences or observed.state_host not in plan.work or any(work.packages for work in plan.work.values()):
        message = (
            "An upgrade needs a cluster that matches its inventory, and the controller in the run. Run site.yml first."
        )
        yield error("cluster-unconverged", message, place)
    held = list(_held_packages(plan))
    yield from held
    # What a held host is offered says nothing about its sources.
    if has_errors(held):
        return
    target = offered_release(observed.surveys[observed.state_host]) or plan.model.facts.version
    yield from _against_slurm_version(plan, target)
    faults = defaultdict(list)
    for host, survey in observed.surveys.items():
        installed = parse_version(survey["slurm"]["version"]) if survey["slurm"]["version"] else target
        faults[_fault(installed, offered_release(survey) or target, target)].append(host)
    yield from (error("upgrade-refused", f"{fold(hosts)}: {fault}", place) for fault, hosts in faults.items() if fault)
    if target != plan.model.facts.version:
        if unseen := fold(host for host in cluster.hosts if host not in observed.surveys):
            yield error("upgrade-refused", f"A new release must be checked against {unseen} too. Include them.", place)
        on_target = build_cluster(observed.cluster, replace(plan.model.facts, version=target))
        yield from on_target.findings
        if has_errors(on_target.findings):
            message = (
                f"Slurm {version_text(target)} would refuse this configuration. Correct it and run site.yml first."
            )
            yield error("upgrade-refused", message, place)


def _against_slurm_version(plan: ClusterPlan, target: Version) -> Iterator[Finding]:
    cluster, state_host = plan.model.cluster, plan.observed.state_host
    declared, place = declared_version(cluster)[0], cluster.options.place("slurm_version")
    newest = max(plan.observed.packages(state_host).offered, default=target)
    if declared and plan.model.facts.version < min(declared, target) and declared != target:
        message = (
            f"slurm_version is {version_text(declared)}, but {state_host} is offered {version_text(target)}. "
            "Give the hosts a source of that release, or correct slurm_version."
        )
        yield error("upgrade-refused", message, place)
    elif newest > target and plan.observed.surveys[state_host].get("is_release_chosen"):
        message = (
            f"slurm_version keeps the cluster at {version_text(target)}, although {version_text(newest)} is on offer. "
            "To move to that release, change slurm_version and run the upgrade again."
        )
        yield warning("upgrade-held", message, place)


def _held_packages(plan: ClusterPlan) -> Iterator[Finding]:
    """A pin or an exclude is also how a site chooses its version, so that alone is no error."""
    surveys = {host: plan.observed.surveys[host] for host in plan.work}
    targets = {version for survey in surveys.values() for version in survey["candidates"].values()}
    declared, installed = declared_version(plan.model.cluster)[0], plan.model.facts.version
    hosts_by_cause = defaultdict(list)
    for host, survey in surveys.items():
        if not (withheld := survey.get("withheld")):
            continue
        # Where slurm_version has chosen, only our own pin keeps the later releases back.
        chosen = max(declared or installed, installed) if survey.get("is_release_chosen") else None
        newer = {
            name: kept
            for name, versions in withheld["versions"].items()
            if (kept := [each for each in versions if not chosen or release_of_package(each) in (chosen, None)])
        }
        own = {name: versions[-1] for name, versions in newer.items() if name in plan.desired[host].packages}
        blocked = {name: own[name] for name in withheld["locked"] if name in own}
        blocked.update({name: version for name in newer for version in newer[name] if version in targets})
        if blocked:
            hosts_by_cause[error, f"{_kept_back(blocked, survey)} Then run the upgrade again."].append(host)
        elif conflict := " ".join(withheld["conflict"].split()):
            cause = f"the new packages cannot be installed. Release any held package that they need: {conflict}"
            hosts_by_cause[error, cause].append(host)
        elif own and not survey["candidates"]:
            hosts_by_cause[warning, _kept_back(own, survey)].append(host)
    for (report, cause), hosts in hosts_by_cause.items():
        yield report("upgrade-held", f"{fold(hosts)}: {cause}", plan.model.cluster.inventory.place)


def _kept_back(versions: Mapping[str, str], survey: HostSurvey) -> str:
    names, offers = ", ".join(sorted(versions)), ", ".join(sorted(set(versions.values())))
    if System(**survey["os"]).conventions.uses_dnf:
        return (
            f"dnf keeps {names} from being upgraded to {offers}. To allow that, remove the lock "
            "(`dnf versionlock list`), or the exclude or priority in /etc/dnf/dnf.conf or /etc/yum.repos.d."
        )
    return (
        f"apt keeps {names} from being upgraded to {offers}. To allow that, remove the hold (`apt-mark showhold`) "
        f"or change the pin (`apt-cache policy {min(versions)}`)."
    )


def _fault(installed: Version, offered: Version, target: Version) -> str:
    if not is_compatible(target, installed):
        steps = [release for release in RELEASES if installed < release < target and is_compatible(release, installed)]
        way = f" Go through {version_text(steps[-1])} first." if steps else ""
        return f"Slurm {version_text(installed)} to {version_text(target)} is outside Slurm's upgrade window.{way}"
    if offered != target:
        return (
            f"is offered {version_text(offered)}, but the controller is offered {version_text(target)}. "
            "Give both the same package source."
        )
    return ""
