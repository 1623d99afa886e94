"""What the surveys say about one cluster, and the facts for its model that follow."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from ....module_utils._findings import error, warning
from ....module_utils._slurm.config import Config
from ....module_utils._slurm.hostlist import HostlistError, expand
from ....module_utils._slurm.meaning import Meaning, meaning
from ....module_utils._slurm.reader import parse_file
from ....module_utils._slurm.versions import OLDEST, Version, parse_version, version_text
from ..desired.resources import drop_in
from ..inventory import defaults
from ..inventory.cluster import Cluster
from ..inventory.hostnames import short_name
from ..inventory.platforms import System, packaged_version
from ..model import hardware
from ..model.facts import Facts, Machine, declared_version

Survey = dict[str, Any]
_INCLUDE = re.compile(r"^include\s", re.IGNORECASE | re.MULTILINE)
_FILES = ("slurm", "cgroup", "gres", "topology")


class ObservedCluster:
    """Needs the survey of at least one controller."""

    def __init__(self, cluster: Cluster, visited: Mapping[str, Survey | None], play: Collection[str]) -> None:
        self.cluster = cluster
        reached = {host: survey for host in cluster.hosts if (survey := visited.get(host))}
        observed = [host for host in cluster.controllers if host in reached]
        # The controller that keeps the cluster's record and its lock.
        self.state_host = max(observed, key=lambda host: _standing(reached[host]["controller"]))
        self.controller: dict[str, Any] = reached[self.state_host]["controller"]
        self.state: dict[str, Any] = self.controller["state"]
        self.live: dict[str, Any] | None = self.controller["live"]
        self.live_nodes: dict[str, dict[str, Any]] = self.live["nodes"] if self.live else {}
        self._remembered = {host: Machine.from_record(r) for host, r in self.state.get("machines", {}).items()}
        self.controllers = self._in_live_order(reached)
        self.surveys = {host: reached[host] for host in (*self.controllers, *reached) if host in reached}
        self.in_play = [host for host in self.surveys if host in play]
        self.outside_limit = [host for host in cluster.hosts if host not in play]
        self.unreachable = [host for host in cluster.hosts if host in play and host not in reached]
        self.remeasured = self._asked_to_remeasure()
        # The hosts whose hardware is no longer what was kept, by the difference.
        self.drift: dict[str, list[str]] = {}
        self.facts = self._facts()

    @property
    def proven_files(self) -> dict[str, str]:
        """The files that the daemons were last seen to work with. On a cluster that is new to us, those on disk."""
        files: dict[str, str] = self.state["files"] or self.controller["files"]
        return files

    @property
    def lead(self) -> str:
        """The host in the play that takes the run's steps on the controller."""
        return self.state_host if self.state_host in self.in_play else next(iter(self.in_play), "")

    @property
    def was_interrupted(self) -> bool:
        return bool(self.state.get("pending") or self.state.get("rotating"))

    @property
    def has_run(self) -> bool:
        return bool(self.state["files"] or self.controller["saved_name"] or self.live)

    @cached_property
    def proven(self) -> Meaning | None:
        return self.meaning_of(self.proven_files) if self.has_run else None

    @cached_property
    def on_disk(self) -> Meaning | None:
        is_same = all(self.controller["files"].get(name) == text for name, text in self.proven_files.items())
        return self.proven if is_same else self.meaning_of(self.controller["files"])

    def meaning_of(self, files: dict[str, str]) -> Meaning | None:
        """None where the files cannot be read whole."""
        version = self.facts.version
        texts = {name: files[f"{name}.conf"] for name in _FILES if f"{name}.conf" in files}
        # What the survey could not splice in must not be looked for on this machine.
        if "slurm" not in texts or any(map(_INCLUDE.search, texts.values())):
            return None
        parsed = {name: parse_file(text, f"{name}.conf", version) for name, text in texts.items()}
        return meaning(Config(**parsed), version)

    def _in_live_order(self, reached: dict[str, Survey]) -> list[str]:
        """Reordering a group must not make a backup the primary."""
        order = [short_name(name) for name in reached[self.state_host]["slurm"]["controllers"]]

        def rank(host: str) -> int:
            known = self._remembered[host].hostname if host in self._remembered else short_name(host)
            hostname = reached[host]["hostname"] if host in reached else known
            return order.index(hostname) if hostname in order else len(order)

        return sorted(self.cluster.controllers, key=rank)

    def _asked_to_remeasure(self) -> set[str]:
        names = set()
        for item in self.cluster.options["slurm_remeasure"]:
            try:
                names |= set(self.cluster.hosts if item.lower() in ("true", "all") else expand(item))
            except HostlistError:
                names.add(item)
        unknown = names - {*self.cluster.inventory.hosts, "false", "False"}
        if unknown:
            message = f"slurm_remeasure names {', '.join(sorted(unknown)[:5])}, which the inventory does not have."
            self.cluster.findings.append(
                error("variable-invalid", message, self.cluster.options.place("slurm_remeasure"))
            )
        return names & self.surveys.keys()

    def _facts(self) -> Facts:
        machines = {host: self._remembered[host] for host in self.cluster.hosts if host in self._remembered}
        drift = defaultdict(list)
        compute = set(self.cluster.compute)
        for host, survey in self.surveys.items():
            system, has_firewalld = System(**survey["os"]), survey["open_ports"] is not None
            now = Machine(
                survey["hostname"], survey["address"], system, survey["hardware"], survey["cgroups"], has_firewalld
            )
            kept = machines.get(host)
            if kept and host not in self.remeasured:
                # A resolver's bad moment must not change slurm.conf.
                address = kept.address if kept.address in survey["own_names"] and not now.address else now.address
                now = now._replace(address=address, hardware=kept.hardware if host in compute else now.hardware)
                drift[hardware.differences(now.hardware, survey["hardware"])].append(host)
            machines[host] = now
        self.drift = {difference: hosts for difference, hosts in drift.items() if difference}
        primary = machines.get(self.controllers[0], machines[self.state_host])
        return Facts(primary.system, self._version(primary.system), self.controllers, machines)

    def _version(self, system: System) -> Version:
        installed = self.surveys[self.state_host]["slurm"]["version"]
        declared = declared_version(self.cluster)
        if not installed:
            packaged = packaged_version(system, self.cluster.options["slurm_package_source"])
            return packaged or declared or defaults.OFFLINE_VERSION
        version = parse_version(installed)
        place = self.cluster.inventory.place
        if version < OLDEST:
            message = (
                f"{self.state_host} has Slurm {installed}. The oldest supported is {version_text(OLDEST)}: upgrade it."
            )
            self.cluster.findings.append(error("version-unsupported", message, place))
        elif declared and declared != version:
            message = (
                f"slurm_version chooses no package. {self.state_host} has Slurm {installed}, and that is what counts."
            )
            self.cluster.findings.append(
                warning("version-detected", message, self.cluster.options.place("slurm_version"))
            )
        return version


def has_daemon(survey: Survey, daemon: str) -> bool:
    """Whether an earlier run set the daemon up on the host."""
    return drop_in(daemon) in survey["record"].get("files", ())


def _standing(controller: dict[str, Any]) -> tuple[int, bool]:
    return controller["state"].get("serial", 0), bool(controller["live"])
