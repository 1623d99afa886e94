"""What the surveys show that would break a deployment, and that a run cannot repair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from ....module_utils._findings import Finding, error, warning
from ....module_utils._host.files import DIRECTORY
from ....module_utils._slurm.conf.syntax import SPANK_FOLDER, SPANK_STACK
from ....module_utils._slurm.conf.tables import behaviour
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.live.reasons import is_slurms_own
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.daemons import DAEMONS
from ....module_utils._slurm.software.versions import is_compatible, version_text
from ....module_utils._wording import some
from ..._inventory.options import DEFAULTS
from ..desired.checks import state_findings
from ..desired.host import has_right_type
from ..desired.resources import DesiredHost
from ..desired.site_file_use import is_matched
from ..inventory.groups import short_name
from ..model.model import Model
from ..model.nodes import MEASURED
from ..model.settings import hosts_without_cgroups
from ..observed.cluster import ObservedCluster, has_sample_config
from .work import has_owner


def preflight_findings(model: Model, observed: ObservedCluster, desired: dict[str, DesiredHost]) -> Iterator[Finding]:
    checks: dict[str, Callable[[str, HostSurvey], str]] = {
        "host-foreign": lambda __, survey: _foreign(model, observed, survey),
        "controller-unlisted": lambda host, survey: _unlisted_controller(observed, host, survey),
        "packages-mixed": lambda host, survey: _other_build(desired[host], survey),
        "slurm-missing": lambda host, survey: _missing_build(model, desired[host], survey),
        "version-skew": lambda host, __: _skew(model, observed, host),
    }
    for code, check in checks.items():
        hosts_by_fault = defaultdict(list)
        for host, survey in {**observed.surveys, **(observed.retired if code == "controller-unlisted" else {})}.items():
            hosts_by_fault[check(host, survey)].append(host)
        for fault, hosts in hosts_by_fault.items():
            if fault:
                yield error(code, f"{fold(hosts)}: {fault}", observed.cluster.inventory.place)
    yield from _overstated_hardware(model, observed)
    yield from _foreign_paths(observed, desired)
    yield from _second_topology(model, observed)
    yield from state_findings(model, observed.controller["in_memory"])
    yield from _unread_fragments(model, observed, desired)
    yield from _emptied(model, observed)
    yield from _unconfining(model, observed)
    yield from _notices(model, observed)


def device_findings(observed: ObservedCluster, devices_of: Callable[[str], tuple[str, ...]]) -> Iterator[Finding]:
    """Only a warning, because a site's slurmd unit may load the driver that creates the files."""
    hosts_by_missing = defaultdict(list)
    for host, survey in observed.surveys.items():
        if missing := tuple(path for path in devices_of(host) if survey["paths"].get(path, True) is None):
            hosts_by_missing[missing].append(host)
    for missing, hosts in hosts_by_missing.items():
        message = (
            f"gres.conf names {fold(missing)}, which {fold(hosts)} does not have, so slurmd will not start there. "
            "Correct File in slurm_gres_config, or load the driver first."
        )
        yield warning("device-missing", message, observed.cluster.inventory.place)


def looks_foreign(model: Model, observed: ObservedCluster, survey: HostSurvey) -> bool:
    """Whether the host's slurm.conf names only controllers that are not, and never were, this cluster's."""
    ours = [*model.controller_addresses(), *observed.surveys[observed.state_host]["slurm"]["controllers"]]
    ours += observed.former_controllers if observed.verified_files.get("slurm.conf") else []
    theirs = survey["slurm"]["controllers"]
    if has_sample_config(survey):
        return False
    return bool(theirs) and set(map(short_name, ours)).isdisjoint(map(short_name, theirs))


def _unread_fragments(model: Model, observed: ObservedCluster, desired: dict[str, DesiredHost]) -> Iterator[Finding]:
    """A host keeps a plugstack.conf of its own, which may not include what slurm_files adds."""
    for name in (name for name in model.site_files if name.startswith(f"{SPANK_FOLDER}/")):
        hosts = [
            host
            for host, survey in observed.surveys.items()
            if any(path.is_fallback and path.is_foreign for path in desired[host].paths)
            if not any(is_matched(f"{survey['config_dir']}/{name}", each) for each in survey["slurm"]["spank_includes"])
        ]
        if hosts:
            message = (
                f"{fold(hosts)} has its own {SPANK_STACK}, which does not include {name}. "
                f"Add `include {SPANK_FOLDER}/*.conf` to it, or put it into slurm_files."
            )
            yield warning("file-unused", message, model.site_files[name])


def _second_topology(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    """A topology.yaml that no run has written, and that Slurm would read in place of our topology.conf."""
    survey = observed.surveys[observed.state_host]
    path = f"{survey['config_dir']}/topology.yaml"
    is_foreign = "topology.yaml" in observed.controller["files"] and path not in survey["record"].get("files", ())
    if is_foreign and model.config.topology and behaviour.TOPOLOGY_YAML.covers(model.facts.version):
        message = (
            f"{observed.state_host} has its own {path}, so Slurm would ignore slurm_topology. "
            "Remove that file from the hosts, or put it into slurm_files and remove slurm_topology."
        )
        yield error("topology-conflict", message, model.merged["slurm_topology"].place)


def _emptied(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    """A dynamic inventory that has failed gives empty groups, and must not take a cluster's nodes away."""
    is_meant = model.nodes or model.setting("MaxNodeCount") or observed.cluster.retired
    if not is_meant and observed.verified and observed.verified.nodes:
        message = (
            f"The inventory has no nodes, and the cluster has {fold(observed.verified.nodes)}. "
            "Put their hosts back in slurm_compute, or in slurm_retired to remove them."
        )
        yield error("nodes-missing", message, observed.cluster.inventory.place)


def _unconfining(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    """A site that names ProctrackType itself may know better, as in a container that has been given cgroups."""
    setting = model.first("ProctrackType")
    if not model.facts.is_confined or not setting or setting.place != DEFAULTS:
        return
    unable = [host for host in hosts_without_cgroups(model.cluster, model.facts) if host in observed.in_play]
    # A node that the cluster already has must not hold up every other change.
    known = [host for host in unable if observed.was_deployed(host)]
    for finding, hosts in ((error, fold({*unable} - {*known})), (warning, fold(known))):
        if hosts:
            message = (
                f"Slurm cannot use cgroups on {hosts}, and this cluster confines its jobs with them, so slurmd would "
                "not start there. Give the host the controllers cpuset and memory, and D-Bus, or take it out of "
                "slurm_compute. To confine no job on any node, set ProctrackType in slurm_config."
            )
            yield finding("cgroups-unavailable", message, observed.cluster.inventory.place)


def _foreign(model: Model, observed: ObservedCluster, survey: HostSurvey) -> str:
    slurm = survey["slurm"]
    if not looks_foreign(model, observed, survey) or not (slurm["controller_answers"] or slurm["jobs"]):
        return ""
    # The cluster's state has been copied to a new controller by hand, and the old one has stopped.
    if (
        not observed.live
        and not slurm["controller_answers"]
        and slurm["cluster_name"] == observed.controller["saved_name"]
    ):
        return ""
    return (
        f"this host belongs to the live cluster {slurm['cluster_name']}, "
        f"whose controller is {slurm['controllers'][0]}. "
        f"Remove it from that cluster, stop its daemons and delete {survey['config_dir']}/slurm.conf first."
    )


def _unlisted_controller(observed: ObservedCluster, host: str, survey: HostSurvey) -> str:
    is_primary = survey["hostname"] in map(short_name, survey["slurm"]["controllers"][:1])
    if host in observed.controllers or not (is_primary and survey["units"]["slurmctld"]["running"]):
        return ""
    return (
        "runs the primary slurmctld but is not in slurm_controller. To move the controller, run the playbook backup "
        "with slurm_backup_stop=true on the inventory as it was, and then the playbook restore on this one."
    )


def _other_build(desired: DesiredHost, survey: HostSurvey) -> str:
    ours = [name for name in desired.packages if "slurm" in name]
    if not ours or not survey["slurm"]["version"] or any(name in survey["packages"] for name in ours):
        return ""
    origin = some(sorted(name for name in survey["packages"] if "slurm" in name), 3) or "no package"
    return (
        f"Slurm {survey['slurm']['version']} is installed from {origin}, and {ours[0]} must not be mixed with it. "
        "Set slurm_package_source to match, or slurm_install_packages to false."
    )


def _missing_build(model: Model, desired: DesiredHost, survey: HostSurvey) -> str:
    if model.cluster.options["slurm_install_packages"]:
        return ""
    slurms = (name for name in desired.daemons if DAEMONS[name].restarted_by and not DAEMONS[name].group)
    missing = [f"{name}.service" for name in slurms if not survey["units"][name]["exists"]]
    missing += [] if survey["slurm"]["version"] else ["scontrol"]
    fix = "Install your build first, and set slurm_bin_dir if its commands are not on root's PATH."
    return f"slurm_install_packages is false, but there is no {' or '.join(missing)}. {fix}" if missing else ""


def _skew(model: Model, observed: ObservedCluster, host: str) -> str:
    version = observed.packages(host).release_under(model.facts.version)
    if version is None or is_compatible(model.facts.version, version):
        return ""
    if observed.packages(observed.state_host).release() is None:
        return (
            f"Slurm {version_text(version)} needs a controller that fits it, and {observed.state_host} is offered no "
            "Slurm at all. See that its package sources answer, and run again."
        )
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
            f"{key} is {promised}, but {fold(name for __, name in nodes)} has only {min(nodes)[0]}, "
            "so Slurm would drain it. Lower the figure, or remove it to have it measured."
        )
        yield error("hardware-overstated", message, place)


def _foreign_paths(observed: ObservedCluster, desired: dict[str, DesiredHost]) -> Iterator[Finding]:
    """Warns where a daemon may not be able to use a site's own path as it is."""
    hosts_by_fault = defaultdict(list)
    for host, survey in observed.surveys.items():
        for path in desired[host].paths:
            state = survey["paths"][path.path] if path.is_foreign else None
            if state and not has_right_type(path, state):
                fault = (
                    f"is not a {'directory' if path.kind == DIRECTORY else 'log file'}. "
                    "Correct the setting that names it."
                )
                hosts_by_fault[path.path, fault].append(host)
            elif state and path.owner != "root" and not has_owner(path, survey):
                fault = (
                    "may be used by other software, so it keeps its owner and mode. If Slurm cannot write there, "
                    f"give it to {path.owner} with chown, or name a path that does not exist yet."
                )
                hosts_by_fault[path.path, fault].append(host)
    for (name, fault), hosts in hosts_by_fault.items():
        yield warning("path-foreign", f"{fold(hosts)}: {name} {fault}", observed.cluster.inventory.place)


def _notices(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    place = observed.cluster.inventory.place
    measured = {node.host for node in model.nodes.values() if node.is_measured or node.has_detected_gpus}
    for difference, hosts in observed.hardware_changes.items():
        if changed := fold(measured.intersection(hosts)):
            message = (
                f"The hardware of {changed} has changed ({difference}), and slurm.conf keeps the first measurement. "
                f"If the change is intended, run with -e slurm_remeasure={changed}."
            )
            yield warning("hardware-changed", message, place)
    for absence in observed.absences():
        yield warning(
            "host-unreachable", f"{absence}. It is not changed, and a later run will bring it up to date.", place
        )
    downed = defaultdict(list)
    for name, node in observed.live_nodes.items():
        if node["registered"] and is_slurms_own(node, model.slurm_user):
            downed[node["reason"]].append(name)
    for reason, names in downed.items():
        message = (
            f"Slurm has taken {fold(names)} out of service ({reason}). "
            f"Once that is repaired: scontrol update NodeName={fold(names)} State=RESUME"
        )
        yield warning("node-out-of-service", message, place)
