"""upgrade: moves a cluster to the Slurm that its hosts' package sources offer. Among several, slurm_version chooses."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from ....module_utils._findings import has_errors
from ....module_utils._host.files import ABSENT, DIRECTORY
from ....module_utils._slurm.conf.syntax import SPANK_STACK
from ....module_utils._slurm.hostlist import expand, fold, natural_key
from ....module_utils._slurm.protocol.changes import ExpectedNodes
from ....module_utils._slurm.protocol.controller_steps import ControllerStep
from ....module_utils._slurm.protocol.host_steps import HostStep, PackageRequest
from ....module_utils._slurm.software.daemons import DAEMONS, StartOrder
from ....module_utils._slurm.software.versions import parse_version, version_text
from ..._inventory.inventory import Inventory
from ..desired.checks import tolerated_failures
from ..desired.resources import ManagedPath
from ..engine.stages import Call, Planned, Procedure, Rollback, Stage
from ..model.facts import declared_version
from ..observed.play import Play
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_tests import association_lines
from ..plan.planner import Planner
from ..plan.summary import title
from ..plan.upgrade_checks import offered_release, upgrade_findings
from ..stages import survey_requests
from ..stages.controller import ControllerStages
from ..stages.hosts import HostSteps, host_stage, start_steps, unit_steps
from ..stages.safeguards import count_work, keep_partitions, rehearsal_steps, try_submissions, upgrade_rehearsal_request
from ..stages.verification import verification_of_nodes

_DATABASE = (StartOrder.BEFORE_CONTROLLER,)
_OTHERS = (StartOrder.CONTROLLER, StartOrder.NODE, StartOrder.AFTER_CONTROLLER)
_STOPPED = "The upgrade stopped partway. Hosts that were upgraded stay so, because Slurm cannot be downgraded."


def upgrade(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play)
    if requests := planner.further_surveys(lambda plan: survey_requests.for_all(plan, candidates=True)):
        return Planned(requests)
    findings = planner.findings(check_mode)
    for plan in planner.plans:
        if offered_release(plan.observed.surveys[plan.observed.state_host]) == declared_version(plan.model.cluster)[0]:
            # This run brings the release that slurm_version names.
            findings = [f for f in findings if f.code != "version-detected" or f not in plan.observed.findings]
        findings += upgrade_findings(plan)
    procedures = [] if has_errors(findings) else [_Upgrade(plan).procedure() for plan in planner.plans]
    return Planned(findings=findings, procedures=procedures)


class _Upgrade:
    def __init__(self, plan: ClusterPlan) -> None:
        self._plan = plan
        self._observed = observed = plan.observed
        self._controller = ControllerStages(observed)
        self._verification = verification_of_nodes(observed, plan)
        # A new release changes how jobs run.
        self._verification["test_jobs"]["is_strict"] = True
        expected = self._verification["expected"]
        self._working, self._returning = set(expand(expected["registered"])), set(expand(expected["resumed"]))
        # Daemons that a killed upgrade left stopped, or on the old program, count too.
        self._outdated = [
            host for host, work in plan.work.items() if observed.surveys[host]["candidates"] or work.restart
        ]
        servers = [host for host in plan.work if host in observed.controllers or host in observed.cluster.databases]
        # slurmdbd and slurmctld are stopped and started together, if any of them is outdated.
        self._servers = servers if set(servers).intersection(self._outdated) else []
        others = sorted(set(self._outdated).difference(servers), key=natural_key)
        size = max(1, observed.cluster.options["slurm_upgrade_batch"])
        self._batches = [others[start : start + size] for start in range(0, len(others), size)]

    def procedure(self) -> Procedure:
        plan, cluster = self._plan, self._observed.cluster
        if not self._outdated:
            is_chosen = self._observed.surveys[self._observed.state_host].get("is_release_chosen")
            release = f" {version_text(plan.model.facts.version)}" if is_chosen else ""
            return Procedure(cluster.name, title(plan), verified=[f"the package sources offer no newer Slurm{release}"])
        offers = {version for host in self._outdated for version in self._observed.surveys[host]["candidates"].values()}
        target = ", ".join(sorted(offers)) or "the installed packages"
        lines = [f"upgrade {fold(self._outdated)} to {target}"]
        if repinned := fold(host for host in self._outdated if self._moves_pin(host)):
            lines.append(f"{repinned}: pin Slurm's packages to the release that they are upgraded to")
        if self._servers:
            lines.append(f"{fold(self._servers)}: stop slurmctld and slurmdbd, back up, upgrade, and start them")
        lines += [f"{fold(batch)}: drain, wait for the jobs, upgrade, restart and resume" for batch in self._batches]
        lines += association_lines(plan.observed.cluster, plan.meaning)
        return Procedure(
            cluster.name,
            title(plan),
            lines,
            self._stages(),
            changes=[
                f"Slurm is upgraded to {target} on {fold(self._outdated)}, except on any host that is named below"
            ],
            servers=cluster.servers,
            allowance=tolerated_failures(cluster) or 0,
            known_broken=plan.known_broken,
            hosts=set(self._outdated),
            check_stages=self._checks(None),
            playbook="batchyard.cluster.upgrade again",
            holds_lock_long=True,
        )

    def _stages(self) -> list[Stage]:
        observed, daemons = self._observed, {host: self._plan.desired[host].daemons for host in self._servers}
        no_backup, stopped = (
            self._restarting("Nothing was upgraded, because the daemons could not be stopped or the backup failed."),
            self._restarting(_STOPPED),
        )
        counting: list[ControllerStep] = [try_submissions(self._plan), count_work(self._plan)] if observed.live else []
        counting.append(keep_partitions(observed.verified))
        databases = [host for host in self._servers if host in observed.cluster.databases]
        stops = {
            host: unit_steps("stop", (name for name in ("slurmctld", "slurmdbd") if name in own))
            for host, own in daemons.items()
        }
        untouched = self._controller.unlocking()
        stages = [
            self._controller.locking(),
            *self._checks(untouched),
            self._controller.stage("Count the jobs", counting if self._servers else [], untouched),
            # A slurmdbd that an earlier run has started may still be converting.
            host_stage("Stop slurmctld and slurmdbd", stops, no_backup, is_unbounded=True),
            host_stage(
                "Back up the controller's state and the database",
                self._backups("back_up"),
                no_backup,
                is_unbounded=True,
            ),
            self._packages("Upgrade the database hosts", databases, stopped),
            self._restarts("Start slurmdbd, which converts the database", databases, _DATABASE, stopped),
            self._packages("Upgrade the controllers", set(self._servers).difference(databases), stopped),
            self._restarts("Start slurmctld", self._servers, _OTHERS, stopped),
        ]
        for number, batch in enumerate(self._batches, 1):
            stages += [
                self._drain(number, stopped),
                self._packages(f"Upgrade the idle hosts of batch {number}", batch, stopped),
                self._restarts(f"Restart the daemons of batch {number}", batch, _OTHERS, stopped),
            ]
        verifying: list[ControllerStep] = [{"do": "verify", "verification": self._verification}, {"do": "unlock"}]
        return [*stages, self._controller.stage("Verify the upgrade", verifying, stopped)]

    def _checks(self, rollback: Rollback | None) -> list[Stage]:
        """They come before anything is stopped, and --check takes them too."""
        plan, observed = self._plan, self._observed
        stages = [
            replace(
                host_stage("Check that the new release can load the SPANK plugins", self._spank_checks(), rollback),
                is_vital=True,
            ),
            host_stage("Check that the backup can be made", self._backups("check_backup"), rollback),
        ]
        if packages := list(observed.surveys[observed.state_host]["candidates"]):
            pin = self._pin(observed.state_host)
            steps: list[ControllerStep] = [{"do": "download_upgrades", "packages": packages, "pin": pin}]
            steps += rehearsal_steps(plan, upgrade_rehearsal_request(plan, packages, pin), may_wait=False)
            stages.append(self._controller.stage("Rehearse with the new slurmctld", steps, rollback))
        return stages

    def _spank_checks(self) -> HostSteps:
        """A plugin fits every maintenance release of the release that it was built for."""
        model, steps = self._plan.model, HostSteps()
        for host in self._outdated:
            survey = self._observed.surveys[host]
            if (release := offered_release(survey)) and release != parse_version(survey["slurm"]["version"]):
                steps[host] = [
                    {
                        "do": "check_spank_plugins",
                        "stack": posixpath.join(survey["config_dir"], model.setting("PlugStackConfig", SPANK_STACK)),
                        "plugin_dir": model.setting("PluginDir"),
                        "release": version_text(release),
                        "packages": list(survey["candidates"]),
                    }
                ]
        return steps

    def _backups(self, do: Literal["check_backup", "back_up"]) -> HostSteps:
        observed, steps = self._observed, HostSteps()
        for host in self._servers:
            state = self._plan.state_directory if host == observed.state_host else ""
            database = observed.slurmdbd_conf(host) if host in observed.cluster.databases[:1] else ""
            if state or database:
                steps[host] = [{"do": do, "state": state, "database": database}]
        return steps

    def _drain(self, number: int, rollback: Rollback) -> Stage:
        """The first batch waits for every node to be back, and a later one only for the batch before."""
        nodes = self._plan.model.node_of
        before, own = (
            {nodes[host].name for host in self._batches[i] if host in nodes} for i in (number - 2, number - 1)
        )
        verification = self._verification
        if number > 1:
            expected: ExpectedNodes = {
                "registered": fold(before & self._working),
                "resumed": fold(before & self._returning),
            }
            expected["up"] = expected["registered"]
            contacts = {name: self._verification["nodes"][name] for name in before | own}
            verification = {**self._verification, "expected": expected, "nodes": contacts}
        step: ControllerStep = {"do": "drain", "scope": {"reshaped": fold(own)}, "verification": verification}
        return self._controller.stage(f"Drain batch {number} and wait for its jobs", [step], rollback)

    def _packages(self, name: str, hosts: Collection[str], rollback: Rollback) -> Stage:
        surveys = self._observed.surveys
        requests: dict[str, PackageRequest] = {
            host: {
                "family": surveys[host]["os"]["family"],
                "names": list(surveys[host]["candidates"]),
                "state": "latest",
                "versions": surveys[host]["candidates"],
            }
            for host in hosts
            if surveys[host]["candidates"]
        }
        for host in filter(self._moves_pin, requests):
            requests[host].update({"pin": self._pin(host), "earlier_pin": surveys[host]["slurm"]["pin"]})
        return Stage(name, Call.PACKAGES, requests, rollback, is_unbounded=True)

    def _pin(self, host: str) -> str:
        return self._observed.packages(host).pin_to(offered_release(self._observed.surveys[host]))

    def _moves_pin(self, host: str) -> bool:
        survey = self._observed.surveys[host]
        return bool(survey["candidates"]) and self._pin(host) != survey["slurm"]["pin"]

    def _restarts(self, name: str, hosts: Collection[str], orders: Collection[StartOrder], rollback: Rollback) -> Stage:
        steps: HostSteps = {}
        for host in hosts:
            daemons = self._plan.desired[host].daemons
            if due := [daemon.request for daemon in daemons.values() if DAEMONS[daemon.name].order in orders]:
                steps[host] = [*self._reset_by_packages(host), *start_steps("restart", due)]
        return host_stage(name, steps, rollback, is_unbounded=orders == _DATABASE)

    def _reset_by_packages(self, host: str) -> list[HostStep]:
        """rpm gives a package's directories back to root, and brings its sample slurm.conf back."""
        desired, survey = self._plan.desired[host], self._observed.surveys[host]
        own = (path for path in desired.paths if path.kind == DIRECTORY and not path.is_foreign)
        paths = [replace(path, mode=state["mode"]) for path in own if (state := survey["paths"].get(path.path))]
        config = f"{survey['config_dir']}/slurm.conf"
        if not desired.has_shared_files and not survey["paths"].get(config):
            paths.append(ManagedPath(config, ABSENT))
        return [{"do": "put_files", "paths": [path.request for path in paths]}] if paths else []

    def _restarting(self, outcome: str) -> Rollback:
        """Packages are not taken back, but the daemons that were stopped run again on what is installed."""
        steps: HostSteps = {}
        for host in self._servers:
            daemons = self._plan.desired[host].daemons
            stopped = [daemons[name].request for name in ("slurmdbd", "slurmctld") if name in daemons]
            steps[host] = [*self._reset_by_packages(host), *start_steps("start", stopped)]
        starting = host_stage("Start slurmdbd and slurmctld again", steps, is_unbounded=True, is_rollback=True)
        return Rollback([starting, *self._controller.unlocking().stages], outcome)
