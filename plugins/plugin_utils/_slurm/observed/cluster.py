"""What the surveys say about one cluster, and the facts for its model that follow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from ....module_utils._findings import Finding, error, warning
from ....module_utils._host.munge import KEY as MUNGE_KEY
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.conf.syntax import controllers_in
from ....module_utils._slurm.hostlist import HostlistError, expand, fold
from ....module_utils._slurm.protocol.surveys import ControllerSurvey, HostSurvey
from ....module_utils._slurm.software.daemons import drop_in
from ....module_utils._slurm.software.operating_systems import System
from ....module_utils._slurm.software.versions import OLDEST, V24_05, Version, parse_version, version_text
from ....module_utils._wording import grouped, some
from ..._inventory.options import truth
from ..inventory import defaults
from ..inventory.cluster import Cluster
from ..inventory.groups import short_name
from ..model import hardware
from ..model.facts import Facts, Machine, declared_version
from ..model.files import meaning_of_files
from .play import Play
from .releases import SlurmPackages


class ObservedCluster:
    """Needs the survey of at least one controller."""

    def __init__(self, cluster: Cluster, play: Play) -> None:
        self.cluster = cluster
        self.play = play
        reached = {host: play.surveys[host] for host in cluster.hosts if host in play.surveys}
        answers = {
            host: each for host in cluster.controllers if (each := host in reached and reached[host]["controller"])
        }
        # The controller that keeps the cluster's record and its lock.
        self.state_host = max(answers, key=lambda host: _standing(answers[host]))
        self.controller = answers[self.state_host]
        self.record = self.controller["state"]
        self.live = self.controller["live"]
        self.live_nodes = self.live["nodes"] if self.live else {}
        self.remembered = {host: Machine.from_record(each) for host, each in self.record.get("machines", {}).items()}
        self.controllers = self._in_live_order(reached)
        # Controllers come first.
        self.surveys = {host: reached[host] for host in (*self.controllers, *reached) if host in reached}
        self.in_play = [host for host in self.surveys if host in play.hosts]
        self.retired = {host: play.surveys[host] for host in cluster.retired if host in play.surveys}
        self.outside_play = [host for host in cluster.hosts if host not in play.hosts]
        self.absent = {host: play.absent[host] for host in cluster.hosts if host in play.hosts and host in play.absent}
        self.remeasured, unknown_hosts = self._asked_to_remeasure()
        machines, self.hardware_changes = self._machines()
        system = machines.get(self.controllers[0], machines[self.state_host]).system
        version, version_findings = self._version()
        self.facts = Facts(system, version, self.controllers, machines, has_jwks=version >= V24_05 and self._has_jwks())
        self.facts.unix_groups = self.controller["account_notes"]["groups"]
        if self.has_files_to_go_back_to:
            self.facts.verified, self.facts.is_confined = self.verified, self._is_confined()
        self.findings = [*unknown_hosts, *version_findings]

    @property
    def verified_files(self) -> dict[str, str]:
        """The files that the daemons were last seen to work with. On a cluster that is new to us, those on disk."""
        return self.record.get("files") or self.controller["files"]

    @property
    def was_interrupted(self) -> bool:
        return bool(self.record.get("pending") or self.record.get("rotating"))

    @property
    def has_run(self) -> bool:
        return bool(self.record.get("files") or self.controller["saved_name"] or self.live)

    @property
    def has_files_to_go_back_to(self) -> bool:
        """False in a first install, also after a failed attempt has left its files and some saved state behind."""
        if self.record.get("files"):
            return True
        if "pending" in self.record:
            return self.record["pending"].get("reversible", False)
        return self.has_run and "slurm.conf" in self.controller["files"]

    @property
    def is_slurmctld_running(self) -> bool:
        """Whether systemd has it running on the state host. Only `live` shows that it answers."""
        return self.surveys[self.state_host]["units"]["slurmctld"]["running"]

    @property
    def up_nodes(self) -> set[str]:
        """The nodes that slurmctld has in service."""
        return {name for name, node in self.live_nodes.items() if node["up"]}

    @property
    def uses_slurmdbd(self) -> bool:
        """By the verified files. False where there are none."""
        return "slurmdbd" in self.verified_setting("AccountingStorageType")

    @cached_property
    def verified(self) -> Meaning | None:
        return self._meaning_of(self.verified_files) if self.has_run else None

    @cached_property
    def on_disk(self) -> Meaning | None:
        is_same = all(self.controller["files"].get(name) == text for name, text in self.verified_files.items())
        return self.verified if is_same else self._meaning_of(self.controller["files"])

    @cached_property
    def name(self) -> str:
        """The ClusterName that the cluster has now, or else its name in the inventory."""
        return self.verified_setting("ClusterName", self.cluster.name)

    @property
    def title(self) -> str:
        return f"{self.name} (Slurm {version_text(self.facts.version)})"

    @cached_property
    def former_controllers(self) -> list[str]:
        """The hostnames of the controllers in the verified files, or else in those of the first host that has any."""
        if self.verified_files.get("slurm.conf"):
            return controllers_in(self.verified_files["slurm.conf"])
        return next(filter(None, (survey["slurm"]["controllers"] for survey in self.surveys.values())), [])

    def verified_setting(self, name: str, default: str = "") -> str:
        return str(self.verified.settings.get(name, default)) if self.verified else default

    def slurmdbd_conf(self, host: str) -> str:
        return f"{self.surveys[host]['config_dir']}/slurmdbd.conf"

    def absences(self) -> list[str]:
        """A sentence for each cause that kept hosts of the play from being surveyed."""
        by_cause = grouped((cause, host) for host, cause in self.absent.items())
        return [f"{fold(hosts)} {cause}" for cause, hosts in by_cause.items()]

    def was_deployed(self, host: str) -> bool:
        """Whether the host belonged to the running cluster before this run."""
        is_adopted = not self.record.get("files") and self.surveys[host]["slurm"]["configured"]
        return self.has_files_to_go_back_to and (host in self.remembered or is_adopted)

    def packages(self, host: str) -> SlurmPackages:
        return SlurmPackages(self.cluster, host, self.surveys[host])

    def _meaning_of(self, files: Mapping[str, str]) -> Meaning | None:
        meant = meaning_of_files(files, self.facts.version, "topology.yaml" in self.record.get("files", ()))
        return self._with_own_gres(meant) if meant and not self.record.get("files") else meant

    def _with_own_gres(self, meant: Meaning) -> Meaning:
        """On a cluster that is new to us, a node's devices are in its own gres.conf, which may be no other host's."""
        by_text = defaultdict(list)
        for host, survey in self.surveys.items():
            name = next((name for name in (host, short_name(host), survey["hostname"]) if name in meant.nodes), None)
            if name and (text := survey["slurm"]["own_gres"]) is not None:
                by_text[text].append(name)
        gres = dict(meant.gres)
        for text, names in by_text.items():
            if own := meaning_of_files(
                {"slurm.conf": f"NodeName={fold(names)}\n", "gres.conf": text}, self.facts.version, False
            ):
                gres.update({name: own.gres.get(name, []) for name in names})
        return meant._replace(gres={name: lines for name, lines in gres.items() if lines})

    def _is_confined(self) -> bool:
        """Whether some node confines its jobs. A cluster that has proctrack/cgroup only for want of nodes does not."""
        if not self.verified or "cgroup" not in self.verified_setting("ProctrackType"):
            return False
        first_seen = {**self.facts.machines, **self.remembered}
        unable = [host for host, machine in first_seen.items() if not machine.has_cgroups(self.facts.version)]
        return bool({*self.verified.nodes, *self.live_nodes}.difference(unable, map(short_name, unable)))

    def _has_jwks(self) -> bool:
        """One on a few nodes may be left from another cluster, and must not become this one's key."""
        holders = [host for host, survey in self.surveys.items() if holds_key(survey, "slurm.jwks")]
        others = [
            host for host, survey in self.surveys.items() if holds_key(survey, "slurm.key") and host not in holders
        ]
        return self.state_host in holders or len(holders) > len(others)

    def _in_live_order(self, reached: Mapping[str, HostSurvey]) -> list[str]:
        """Orders the controllers as slurm.conf does, so that reordering a group cannot make a backup the primary."""
        order = [short_name(name) for name in reached[self.state_host]["slurm"]["controllers"]]

        def rank(host: str) -> int:
            known = self.remembered[host].hostname if host in self.remembered else short_name(host)
            hostname = reached[host]["hostname"] if host in reached else known
            return order.index(hostname) if hostname in order else len(order)

        return sorted(self.cluster.controllers, key=rank)

    def _asked_to_remeasure(self) -> tuple[set[str], list[Finding]]:
        names, findings = set(), []
        for item in self.cluster.options["slurm_remeasure"]:
            is_on = None if item in self.cluster.hosts else item.lower() == "all" or truth(item)
            try:
                names |= set(expand(item) if is_on is None else self.cluster.hosts if is_on else ())
            except HostlistError:
                names.add(item)
        if unknown := names - {*self.cluster.inventory.hosts}:
            message = f"slurm_remeasure names {some(sorted(unknown))}, which the inventory does not have."
            findings.append(error("variable-invalid", message, self.cluster.options.place("slurm_remeasure")))
        return names & self.surveys.keys(), findings

    def _machines(self) -> tuple[dict[str, Machine], dict[str, list[str]]]:
        """Each host with its first measurement; and the hosts that now differ from it, by the difference."""
        machines = {host: self.remembered[host] for host in self.cluster.hosts if host in self.remembered}
        changes = defaultdict(list)
        compute, detecting = set(self.cluster.compute), self.cluster.nodes_with("slurm_detect_gpus")
        for host, survey in self.surveys.items():
            system, has_firewalld = System(**survey["os"]), survey["open_ports"] is not None
            now = Machine(
                survey["hostname"], survey["address"], system, survey["hardware"], survey["cgroups"], has_firewalld
            )
            now = now._replace(gpus=survey["gpus"]) if host in detecting else now
            kept = machines.get(host)
            if kept and host not in self.remeasured:
                # A resolver's bad moment must not change slurm.conf.
                address = kept.address if kept.address in survey["own_names"] and not now.address else now.address
                now = now._replace(address=address, hardware=kept.hardware if host in compute else now.hardware)
                # A node's driver often comes later than its first run.
                now = now._replace(gpus=kept.gpus) if host in detecting and kept.gpus else now
                gpus = hardware.gpu_differences(now.gpus, survey["gpus"]) if now.gpus else []
                changes[", ".join([*hardware.differences(now.hardware, survey["hardware"]), *gpus])].append(host)
            machines[host] = now
        return machines, {difference: hosts for difference, hosts in changes.items() if difference}

    def _version(self) -> tuple[Version, list[Finding]]:
        """The controller's Slurm, or else the one that it is about to get."""
        options = self.cluster.options
        installed = self.surveys[self.state_host]["slurm"]["version"]
        declared, findings = declared_version(self.cluster)
        # A controller that is rebuilt returns to the release that its cluster's other hosts have.
        ours = (each["slurm"]["version"] for each in self.surveys.values() if each["record"])
        version = self.packages(self.state_host).release(max(map(parse_version, filter(None, ours)), default=None))
        if version is None:
            return declared or defaults.OFFLINE_VERSION, findings
        has = f"{self.state_host} {'has' if installed else 'is offered'} Slurm {installed or version_text(version)}"
        if version < OLDEST:
            fix = "upgrade it" if installed else "give the hosts a newer source, and name it in slurm_package_source"
            message = f"{has}. The oldest supported is {version_text(OLDEST)}: {fix}."
            findings.append(error("version-unsupported", message, self.cluster.inventory.place))
        elif declared and declared != version:
            message = f"{has} and not {version_text(declared)}, so the configuration is written for that release."
            if installed and declared > version:
                message += " Only the playbook upgrade moves a cluster to another."
            findings.append(warning("version-detected", message, options.place("slurm_version")))
        return version, findings


def has_daemon(survey: HostSurvey, daemon: str) -> bool:
    """Whether an earlier run set the daemon up on the host."""
    return drop_in(daemon) in survey["record"].get("files", ())


def has_sample_config(survey: HostSurvey) -> bool:
    """Whether the host's slurm.conf is only the one that some packages bring, which names localhost."""
    return survey["slurm"]["controllers"] == ["localhost"] and not survey["units"]["slurmctld"]["running"]


def holds_key(survey: HostSurvey, file_name: str) -> bool:
    """Whether the host has such a key beside slurm.conf, other than from slurm_files."""
    path = f"{survey['config_dir']}/{file_name}"
    is_there = path in survey["keys"] and survey["keys"][path]["fingerprint"]
    return bool(is_there) and path not in survey["record"].get("files", ())


def key_paths(survey: HostSurvey) -> list[str]:
    """The path of every key that the host holds, munge's too."""
    keys = {**survey["keys"], str(MUNGE_KEY): survey["munge"]}
    return [path for path, key in keys.items() if key["fingerprint"]]


def _standing(controller: ControllerSurvey) -> tuple[int, bool]:
    return controller["state"].get("serial", 0), bool(controller["live"])
