"""Compares one cluster's model with its hosts, and decides what must be done where."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ....module_utils._findings import Finding, error
from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.meaning import Meaning, meaning
from ....module_utils._slurm.reasons import is_slurms_own
from ....module_utils._slurm.redaction import without_passwords
from ..._munge.key import Choice
from ..._munge.plan import MungePlan, clock_findings, plan_munge
from ..desired.host import DesiredHostBuilder
from ..desired.parts.part import uses_slurmdbd
from ..desired.resources import ManagedPath
from ..model.files import shared_files
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from . import job_risks as danger
from .changes import Difference, RequiredAction, differences
from .keys import disputed_keys, key_findings, key_sources, lacking_keys
from .names import name_findings
from .preflight import preflight_findings
from .users import users_to_create
from .work import Work, host_work


class ClusterPlan:
    """Takes a model without errors. Its own findings go to the cluster's list."""

    def __init__(self, model: Model, observed: ObservedCluster) -> None:
        self.model = model
        self.observed = observed
        self.files = shared_files(model.config)
        self.meaning: Meaning = meaning(model.config, model.facts.version)
        builder = DesiredHostBuilder(model, self.files)
        self.user = builder.user
        self.desired = {host: builder.desired(host, survey) for host, survey in observed.surveys.items()}
        cluster = model.cluster
        self.munge = MungePlan(cluster.name, cluster.hosts, Choice(), {}, "")
        if model.uses_munge:
            self.munge = plan_munge(cluster.inventory, cluster.name, cluster.hosts, observed.surveys, observed.in_play)
        self.key_sources = key_sources(observed, self.desired)
        self.state_directory = model.setting("StateSaveLocation", "/var/spool").rstrip("/")
        before = observed.proven.settings if observed.proven else {}
        self.has_accounting = uses_slurmdbd(model)
        self.had_accounting = bool(observed.live) and "slurmdbd" in before.get("AccountingStorageType", "")
        self.starts_enforcing = danger.enforces(self.meaning.settings) and not danger.enforces(before)

        # Whether the cluster's files change, as opposed to a host's copy being repaired.
        self.changes_files = any(
            without_passwords(text) != observed.proven_files.get(name) for name, text in self.files.items()
        ) or (bool(observed.state["files"]) and observed.state["files"].keys() != self.files.keys())
        self.differences = self._differences()
        self.action = max((difference.action for difference in self.differences), default=RequiredAction.NOTHING)
        self.job_risks = danger.job_risks(model, self.meaning, observed) if observed.has_run else []
        self.work = self._work()

        cluster.findings.extend(preflight_findings(model, observed, self.desired))
        cluster.findings.extend(key_findings(observed, self.key_sources))
        cluster.findings.extend(clock_findings(observed.surveys, cluster.inventory.place))
        cluster.findings.extend(name_findings(model, observed))
        cluster.findings.extend(danger.job_loss_findings(self.job_risks, observed))
        cluster.findings.extend(danger.enforcement_findings(model, observed) if self.starts_enforcing else ())
        cluster.findings.extend(self._reach_findings())

    @property
    def has_work(self) -> bool:
        is_recorded = (
            self.remembered_machines() == self.observed.state.get("machines") and "closed" not in self.observed.state
        )
        is_settled = is_recorded and self.observed.live and not self.observed.controller["lock"]
        return bool(self.differences or self.munge.work or any(self.work.values()) or not is_settled)

    def remembered_machines(self) -> dict[str, dict[str, object]]:
        return {host: machine.record() for host, machine in self.model.facts.machines.items()}

    @cached_property
    def known_broken(self) -> set[str]:
        """Hosts that are known to be broken, and must not block a change to the rest."""
        live = self.observed.live_nodes
        hosts = set()
        for host in filter(self.model.node_of.__contains__, self.observed.in_play):
            node, real = self.model.node_of[host], self.observed.surveys[host]["hardware"]
            state = live.get(node.name, {})
            is_put_aside = (
                state.get("closed")
                and not state["registered"]
                and state["reason"]
                and not is_slurms_own(state, self.user)
            )
            has_shrunk = node.is_measured and (
                real["RealMemory"] < node.node_type.memory or real["CPUs"] < node.node_type.cpus
            )
            hosts.update([host] if is_put_aside or has_shrunk else [])
        return hosts

    def expected_nodes(self) -> dict[str, str]:
        """By host, the nodes that must register."""
        in_play = set(self.observed.in_play) - self.known_broken
        return {host: node.name for host, node in self.model.node_of.items() if host in in_play and node.is_expected}

    def has_config_drift(self, host: str) -> bool:
        """Whether the host's files are neither the wanted ones nor the controller's."""
        return not self._has_shared_files(host) and self._digests(host) != self._digests(self.observed.state_host)

    def _differences(self) -> list[Difference]:
        observed = self.observed
        if not observed.has_run:
            return [Difference("a new cluster", RequiredAction.RESTART_ALL)]
        found = []
        if observed.was_interrupted:
            found.append(Difference("finish what an earlier run left half done", RequiredAction.RESTART_TOGETHER))
        live = observed.live_nodes
        returned = [name for name in self.expected_nodes().values() if live.get(name, {}).get("state") == "FUTURE"]
        # slurmctld sets a node aside when its name does not resolve, and looks again only when it rereads its file.
        found += [Difference(f"bring back {fold(returned)}", RequiredAction.RECONFIGURE)] if returned else []
        shown = {name: without_passwords(text) for name, text in self.files.items()}
        is_on_disk = all(observed.controller["files"].get(name) == text for name, text in shown.items())
        if self.changes_files or not is_on_disk:
            for old in (observed.proven, observed.on_disk):
                unknown = [Difference("replace files that cannot be compared", RequiredAction.RESTART_TOGETHER)]
                found += differences(old, self.meaning, self.model.facts.version) if old else unknown
        # Passwords are hidden from the comparison above, and show only in the digests.
        is_rewritten = self.changes_files or (is_on_disk and not self._has_shared_files(observed.state_host))
        if is_rewritten and not found:
            found.append(
                Difference("the files' text changes, and Slurm compares checksums", RequiredAction.RECONFIGURE)
            )
        return list(dict.fromkeys(found))

    def _work(self) -> dict[str, Work]:
        observed = self.observed
        live_nodes = observed.live_nodes
        silent = {
            host for host, name in self.expected_nodes().items() if not live_nodes.get(name, {}).get("registered")
        }
        behind = set(observed.state.get("behind", ()))
        users = users_to_create(observed, self.desired, self.user)
        # Nothing shows which copy of such a key a running daemon has loaded.
        disputed = disputed_keys(observed, self.desired)
        work = {}
        for host in observed.in_play:
            survey = observed.surveys[host]
            keys = lacking_keys(self.desired[host], survey, self.key_sources, self.user)
            is_suspect = (
                self.has_config_drift(host)
                or host in behind
                or bool(keys)
                or not disputed.isdisjoint(self.desired[host].keys)
            )
            own = work[host] = host_work(self.desired[host], survey, self.action, is_suspect)
            own.users, own.keys = users.get(host, []), keys
            if observed.live and host in silent and "slurmd" not in own.restart:
                own.restart.append("slurmd")
        if observed.state_host in work:
            self._move_state(work[observed.state_host])
        return work

    def _move_state(self, work: Work) -> None:
        """Saved state follows StateSaveLocation, and forgets a cluster name that slurmctld would refuse."""
        home = self.state_directory
        former = (
            str(self.observed.proven.settings.get("StateSaveLocation", "/var/spool")) if self.observed.proven else home
        )
        # Once the file names the new directory, slurmctld may have written newer state there.
        has_moved = (
            self.observed.on_disk and str(self.observed.on_disk.settings.get("StateSaveLocation")).rstrip("/") == home
        )
        if former.rstrip("/") != home and not (has_moved and self.observed.was_interrupted):
            kept = [entry for entry in work.paths if entry.path != home]
            homes = [
                replace(e, inherits=former) for e in self.desired[self.observed.state_host].paths if e.path == home
            ]
            work.paths = [*homes, *kept]
        is_renamed = self.observed.controller["saved_name"] not in ("", self.model.setting("ClusterName").lower())
        # The file also holds an id for the cluster, and a new slurmdbd gives it another.
        before = self.observed.proven.settings.get("AccountingStorageType", "") if self.observed.proven else "slurmdbd"
        if is_renamed or (self.has_accounting and "slurmdbd" not in before):
            work.paths.append(ManagedPath(f"{home}/clustername", ABSENT))

    def _digests(self, host: str) -> list[str]:
        survey = self.observed.surveys[host]
        return [(survey["paths"].get(f"{survey['config_dir']}/{name}") or {}).get("digest", "") for name in self.files]

    def _has_shared_files(self, host: str) -> bool:
        survey = self.observed.surveys[host]
        digests = {entry.path: entry.digest for entry in self.desired[host].paths}
        return self._digests(host) == [digests.get(f"{survey['config_dir']}/{name}", "") for name in self.files]

    def _reach_findings(self) -> Iterator[Finding]:
        observed = self.observed
        place = observed.cluster.inventory.place
        deployed = observed.state.get("machines", observed.cluster.hosts if observed.has_run else ())
        left_out = [host for host in observed.outside_limit if host in deployed or host in observed.controllers]
        if observed.cluster.options["slurm_configless"] and self.action < RequiredAction.RESTART_ALL:
            # The controller hands these their files.
            only_nodes = {*observed.cluster.compute} - {
                *observed.controllers,
                *observed.cluster.login,
                *observed.cluster.databases,
            }
            left_out = [host for host in left_out if host not in only_nodes]
        if left_out and (self.changes_files or observed.was_interrupted):
            reasons = "; ".join(difference.text for difference in self.differences[:3])
            message = f"This change ({reasons}) must reach {fold(left_out)} too, outside --limit. Run without it."
            yield error("limit-too-narrow", message, place)
        elif observed.state_host not in observed.in_play and (
            not observed.live or not self._has_shared_files(observed.state_host)
        ):
            cause = observed.controller["why_not_live"] or "its files were edited"
            yield error("limit-too-narrow", f"Include the controller {observed.state_host} in the run: {cause}.", place)
        proven = observed.proven.nodes if observed.proven else {}
        unknown = [
            h for h in observed.cluster.compute if h not in self.model.facts.machines and h not in observed.surveys
        ]
        lost = [host for host in unknown if host in proven and host not in self.model.nodes]
        if lost:
            message = (
                f"{fold(lost)} is in the live cluster, but its hardware is not on record and it was not reached. "
                "Include it in the run, or declare its CPUs and RealMemory."
            )
            yield error("hardware-unknown", message, place)
