"""What the surveys show that would break a deployment, and that a run cannot repair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.reasons import is_slurms_own
from ....module_utils._slurm.versions import RELEASES, V24_11, Version, parse_version, version_text
from ..desired.resources import DesiredHost
from ..inventory.hostnames import short_name
from ..inventory.platforms import System, packaged_version
from ..model.model import Model
from ..model.nodes import MEASURED
from ..observed.cluster import ObservedCluster, Survey


def preflight_findings(model: Model, observed: ObservedCluster, desired: dict[str, DesiredHost]) -> Iterator[Finding]:
    checks: dict[str, Callable[[str, Survey], str]] = {
        "host-foreign": lambda _, survey: _foreign(model, observed, survey),
        "controller-unlisted": lambda host, survey: _unlisted_controller(observed, host, survey),
        "packages-mixed": lambda host, survey: _other_build(desired[host], survey),
        "slurm-missing": lambda host, survey: _missing_build(model, desired[host], survey),
        "version-skew": lambda _, survey: _skew(model, survey),
    }
    for code, check in checks.items():
        hosts_by_fault = defaultdict(list)
        for host, survey in observed.surveys.items():
            hosts_by_fault[check(host, survey)].append(host)
        for fault, hosts in hosts_by_fault.items():
            if fault:
                yield error(code, f"{fold(hosts)}: {fault}", observed.cluster.inventory.place)
    yield from _overstated_hardware(model, observed)
    yield from _notices(model, observed)


def looks_foreign(model: Model, observed: ObservedCluster, survey: Survey) -> bool:
    """Whether the host's slurm.conf names only controllers that are not, and never were, this cluster's."""
    ours = [*model.controller_addresses(), *observed.surveys[observed.state_host]["slurm"]["controllers"]]
    theirs = survey["slurm"]["controllers"]
    return bool(theirs) and set(map(short_name, ours)).isdisjoint(map(short_name, theirs))


def is_compatible(newer: Version, older: Version) -> bool:
    """Whether `newer` understands the messages and saved state of `older`."""
    between = [release for release in RELEASES if older < release <= newer]
    return older <= newer and len(between) <= (3 if newer >= V24_11 else 2)


def _foreign(model: Model, observed: ObservedCluster, survey: Survey) -> str:
    slurm = survey["slurm"]
    if not looks_foreign(model, observed, survey) or not (slurm["controller_answers"] or slurm["jobs"]):
        return ""
    return (
        f"part of the live cluster {slurm['cluster_name']}, whose controller is {slurm['controllers'][0]}. "
        f"Remove it from that cluster, stop its daemons and delete {survey['config_dir']}/slurm.conf first."
    )


def _unlisted_controller(observed: ObservedCluster, host: str, survey: Survey) -> str:
    is_primary = survey["hostname"] in map(short_name, survey["slurm"]["controllers"][:1])
    if host in observed.controllers or not (is_primary and survey["units"]["slurmctld"]["running"]):
        return ""
    return (
        "runs the primary slurmctld but is not in slurm_controller. To move the controller, "
        "stop slurmctld there and copy StateSaveLocation to the new host first."
    )


def _other_build(desired: DesiredHost, survey: Survey) -> str:
    ours = [name for name in desired.packages if "slurm" in name]
    if not ours or not survey["slurm"]["version"] or any(name in survey["packages"] for name in ours):
        return ""
    origin = ", ".join(sorted(name for name in survey["packages"] if "slurm" in name)[:3]) or "no package"
    return (
        f"Slurm {survey['slurm']['version']} is installed from {origin}, and {ours[0]} must not be mixed with it. "
        "Set slurm_package_source to match, or slurm_install_packages to false."
    )


def _missing_build(model: Model, desired: DesiredHost, survey: Survey) -> str:
    if model.cluster.options["slurm_install_packages"]:
        return ""
    missing = [
        f"{name}.service" for name in desired.daemons if name != "mariadb" and not survey["units"][name]["exists"]
    ]
    missing += [] if survey["slurm"]["version"] else ["scontrol"]
    fix = "Install your build first, and set slurm_bin_dir if its commands are not on root's PATH."
    return f"slurm_install_packages is false, but there is no {' or '.join(missing)}. {fix}" if missing else ""


def _skew(model: Model, survey: Survey) -> str:
    packaged = packaged_version(System(**survey["os"]), model.cluster.options["slurm_package_source"])
    version = parse_version(survey["slurm"]["version"]) if survey["slurm"]["version"] else packaged
    if version is None or is_compatible(model.facts.version, version):
        return ""
    return (
        f"Slurm {version_text(version)} cannot work under the controller's {version_text(model.facts.version)}. "
        "Give the hosts one release of their OS, or one build of Slurm."
    )


def _overstated_hardware(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    if "config_overrides" in model.setting("SlurmdParameters").lower():
        return
    overstated = defaultdict(list)
    for node in model.nodes.values():
        real = observed.surveys[node.host]["hardware"] if node.host in observed.surveys else {}
        for key, promised in (("RealMemory", node.node_type.memory), ("CPUs", node.node_type.cpus)):
            setting = node.node_type.settings.get(key) or node.node_type.settings.get("Sockets")
            place = setting.place if setting else node.place
            if real and promised > real[key] and place != MEASURED:
                overstated[key, promised, place].append((real[key], node.name))
    for (key, promised, place), nodes in overstated.items():
        message = (
            f"{key} is {promised}, but {fold(name for _, name in nodes)} has only {min(nodes)[0]}, "
            "so Slurm would drain it. Lower the figure, or remove it to have it measured."
        )
        yield error("hardware-overstated", message, place)


def _notices(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    place = observed.cluster.inventory.place
    measured = {node.host for node in model.nodes.values() if node.is_measured}
    for difference, hosts in observed.drift.items():
        if changed := fold(measured.intersection(hosts)):
            message = (
                f"The hardware of {changed} has changed ({difference}), and slurm.conf keeps the first measurement. "
                f"If the change is meant, run with -e slurm_remeasure={changed}."
            )
            yield warning("hardware-changed", message, place)
    if observed.unreachable:
        message = f"{fold(observed.unreachable)} could not be reached, and will catch up in a later run."
        yield warning("host-unreachable", message, place)
    user = model.setting("SlurmUser", "root")
    downed = defaultdict(list)
    for name, node in observed.live_nodes.items():
        if node["registered"] and is_slurms_own(node, user):
            downed[node["reason"]].append(name)
    for reason, names in downed.items():
        message = (
            f"Slurm has taken {fold(names)} out of service ({reason}). "
            f"Once that is mended: scontrol update NodeName={fold(names)} State=RESUME"
        )
        yield warning("node-out-of-service", message, place)
