"""Compares one cluster's model with its hosts, and decides what must be done where."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._findings import Finding, error
from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.host.survey import without_passwords
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.meaning import Meaning, meaning
from ..._munge.key import Choice
from ..._munge.plan import MungePlan, plan_munge
from ..files import shared_files
from ..kit import Entry
from ..model import Model
from . import danger
from .changes import Difference, Need, differences
from .keys import key_sources, lacking_keys
from .names import name_findings
from .observed import Observed
from .preflight import preflight_findings
from .users import accounts_to_create
from .wanted import Outfitter
from .work import Work, host_work


class ClusterPlan:
    """Takes a model without errors. Its own findings go to the cluster's list."""

    def __init__(self, model: Model, seen: Observed) -> None:
        self.model = model
        self.seen = seen
        self.files = shared_files(model.config)
        self.meaning: Meaning = meaning(model.config, model.facts.version)
        outfitter = Outfitter(model, self.files)
        self.user = outfitter.user
        self.wanted = {host: outfitter.wanted(host, survey) for host, survey in seen.surveys.items()}
        cluster = model.cluster
        self.munge = MungePlan(cluster.name, cluster.hosts, Choice(), {}, "")
        if model.uses_munge:
            self.munge = plan_munge(cluster.inventory, cluster.name, cluster.hosts, seen.surveys, seen.in_play)
        self.key_sources = key_sources(seen, self.wanted)
        self.state_directory = model.setting("StateSaveLocation", "/var/spool").rstrip("/")
        before = seen.proven.settings if seen.proven else {}
        self.has_accounting = "slurmdbd" in model.setting("AccountingStorageType")
        self.had_accounting = bool(seen.live) and "slurmdbd" in before.get("AccountingStorageType", "")
        self.starts_enforcing = danger.enforces(self.meaning.settings) and not danger.enforces(before)

        # Whether the cluster's files change, as opposed to a host's copy being repaired.
        self.changes_files = any(
            without_passwords(text) != seen.proven_files.get(name) for name, text in self.files.items()
        ) or (bool(seen.state["files"]) and seen.state["files"].keys() != self.files.keys())
        self.differences = self._differences()
        self.need = max((difference.need for difference in self.differences), default=Need.NOTHING)
        self.hazards = danger.hazards(model, self.meaning, seen) if seen.has_run else []
        self.work = self._work()

        cluster.findings.extend(preflight_findings(model, seen, self.wanted))
        cluster.findings.extend(name_findings(model, seen))
        cluster.findings.extend(danger.job_loss_findings(self.hazards, seen))
        cluster.findings.extend(danger.enforcement_findings(model, seen) if self.starts_enforcing else ())
        cluster.findings.extend(self._reach_findings())

    @property
    def has_work(self) -> bool:
        is_recorded = self.remembered_machines() == self.seen.state.get("machines") and "closed" not in self.seen.state
        is_settled = is_recorded and self.seen.live and not self.seen.controller["lock"]
        return bool(self.differences or self.munge.work or any(self.work.values()) or not is_settled)

    def remembered_machines(self) -> dict[str, dict[str, object]]:
        return {host: machine.record() for host, machine in self.model.facts.machines.items()}

    def expected_nodes(self) -> dict[str, str]:
        """By host, the nodes that must register. One with less hardware than it had cannot, and has been reported."""
        drifted = {host for hosts in self.seen.drift.values() for host in hosts}
        in_play = set(self.seen.in_play) - drifted
        return {node.host: name for name, node in self.model.nodes.items() if node.host in in_play and node.is_expected}

    def is_astray(self, host: str) -> bool:
        """Whether the host's files are neither the wanted ones nor the controller's."""
        return not self._has_shared_files(host) and self._digests(host) != self._digests(self.seen.keeper)

    def _differences(self) -> list[Difference]:
        seen = self.seen
        if not seen.has_run:
            return [Difference("a new cluster", Need.RESTART_ALL)]
        found = []
        if seen.was_interrupted:
            found.append(Difference("finish what an earlier run left half done", Need.RESTART_TOGETHER))
        shown = {name: without_passwords(text) for name, text in self.files.items()}
        is_on_disk = all(seen.controller["files"].get(name) == text for name, text in shown.items())
        if self.changes_files or not is_on_disk:
            for old in (seen.proven, seen.on_disk):
                unknown = [Difference("replace files that cannot be compared", Need.RESTART_TOGETHER)]
                found += differences(old, self.meaning, self.model.facts.version) if old else unknown
        # Passwords are hidden from the comparison above, and show only in the digests.
        is_rewritten = self.changes_files or (is_on_disk and not self._has_shared_files(seen.keeper))
        if is_rewritten and not found:
            found.append(Difference("the files' text changes, and Slurm compares checksums", Need.RECONFIGURE))
        return list(dict.fromkeys(found))

    def _work(self) -> dict[str, Work]:
        seen = self.seen
        live_nodes = seen.live["nodes"] if seen.live else {}
        silent = {
            host for host, name in self.expected_nodes().items() if not live_nodes.get(name, {}).get("registered")
        }
        behind = set(seen.state.get("behind", ()))
        accounts = accounts_to_create(seen, self.wanted, self.user)
        work = {}
        for host in seen.in_play:
            survey = seen.surveys[host]
            keys = lacking_keys(self.wanted[host], survey, self.key_sources, self.user)
            is_suspect = self.is_astray(host) or host in behind or bool(keys)
            todo = work[host] = host_work(self.wanted[host], survey, self.need, is_suspect)
            todo.accounts, todo.keys = accounts.get(host, []), keys
            if seen.live and host in silent and "slurmd" not in todo.restart:
                todo.restart.append("slurmd")
        if seen.keeper in work:
            self._move_state(work[seen.keeper])
        return work

    def _move_state(self, work: Work) -> None:
        """Saved state follows StateSaveLocation, and forgets a cluster name that slurmctld would refuse."""
        home = self.state_directory
        former = str(self.seen.proven.settings.get("StateSaveLocation", "/var/spool")) if self.seen.proven else home
        if former.rstrip("/") != home:
            kept = [entry for entry in work.entries if entry.path != home]
            homes = [replace(e, inherits=former) for e in self.wanted[self.seen.keeper].entries if e.path == home]
            work.entries = [*homes, *kept]
        is_renamed = self.seen.controller["saved_name"] not in ("", self.model.setting("ClusterName").lower())
        # The file also holds an id for the cluster, and a new slurmdbd gives it another.
        before = self.seen.proven.settings.get("AccountingStorageType", "") if self.seen.proven else "slurmdbd"
        if is_renamed or (self.has_accounting and "slurmdbd" not in before):
            work.entries.append(Entry(f"{home}/clustername", ABSENT))

    def _digests(self, host: str) -> list[str]:
        survey = self.seen.surveys[host]
        return [(survey["paths"].get(f"{survey['config_dir']}/{name}") or {}).get("digest", "") for name in self.files]

    def _has_shared_files(self, host: str) -> bool:
        survey = self.seen.surveys[host]
        digests = {entry.path: entry.digest for entry in self.wanted[host].entries}
        return self._digests(host) == [digests.get(f"{survey['config_dir']}/{name}", "") for name in self.files]

    def _reach_findings(self) -> Iterator[Finding]:
        seen = self.seen
        place = seen.cluster.inventory.place
        deployed = seen.state.get("machines", seen.cluster.hosts if seen.has_run else ())
        left_out = [host for host in seen.outside_limit if host in deployed or host in seen.controllers]
        if seen.cluster.options["slurm_configless"] and self.need < Need.RESTART_ALL:
            # The controller hands these their files.
            only_nodes = {*seen.cluster.compute} - {*seen.controllers, *seen.cluster.login, *seen.cluster.databases}
            left_out = [host for host in left_out if host not in only_nodes]
        if left_out and (self.changes_files or seen.was_interrupted):
            reasons = "; ".join(difference.text for difference in self.differences[:3])
            message = f"This change ({reasons}) must reach {fold(left_out)} too, outside --limit. Run without it."
            yield error("limit-too-narrow", message, place)
        elif seen.keeper not in seen.in_play and (not seen.live or self.differences):
            cause = seen.controller["why_not_live"] or "its files were edited"
            yield error("limit-too-narrow", f"Include the controller {seen.keeper} in the run: {cause}.", place)
        live_nodes = seen.proven.nodes if seen.proven else {}
        unknown = [h for h in seen.cluster.compute if h not in self.model.facts.machines and h not in seen.surveys]
        lost = [host for host in unknown if host in live_nodes and host not in self.model.nodes]
        if lost:
            message = (
                f"{fold(lost)} is in the live cluster, but its hardware is not on record and it was not reached. "
                "Include it in the run, or declare its CPUs and RealMemory."
            )
            yield error("hardware-unknown", message, place)
