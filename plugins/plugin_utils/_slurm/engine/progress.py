"""Follows one cluster through its stages: who has failed, whether the procedure still stands, and what comes next."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ....module_utils._host.history import shortened
from ....module_utils._slurm.protocol.changes import Baseline, EarlierStages, HistoryNote, StageResult
from ..._inventory.hiding import Secrets
from .stages import Call, Procedure, Rollback, Stage

# A failure of any other call fails the procedure, wherever it runs.
_ON_ANY_HOST = (Call.SURVEY, Call.HOST, Call.PACKAGES, Call.SITE_TASKS, Call.REBOOT)


@dataclass
class Progress:
    procedure: Procedure
    # By host, why it failed in the procedure, and why it could not be restored.
    failures: dict[str, str] = field(default_factory=dict)
    unrestored: dict[str, str] = field(default_factory=dict)
    # Set once the procedure has failed.
    rollback: Rollback | None = None
    is_rolling_back: bool = False
    # Why the controller could not check or verify the rollback, and why there was none.
    rollback_error: str = ""
    kept_because: str = ""
    is_server_unrestored: bool = False
    has_no_working_node: bool = False
    # The hosts that an upgrade leaves alone.
    busy: set[str] = field(default_factory=set)
    # The hosts' lines for the summary.
    done: list[str] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rehearsed: str = ""
    lost: list[str] = field(default_factory=list)
    # The controller's words, where it has refused the change itself.
    refusal: str = ""
    baseline: Baseline = field(default_factory=Baseline)

    @property
    def has_failed(self) -> bool:
        is_incomplete = self.procedure.unsurveyed or (self.failures and self.procedure.needs_every_host)
        is_incomplete = is_incomplete or not self.procedure.departing.isdisjoint(self.failures)
        return bool(self.rollback or self.has_no_working_node or self.has_every_host_failed or is_incomplete)

    @property
    def has_every_host_failed(self) -> bool:
        """A server on which only slurmd has failed has still taken the change."""
        return bool(self.failures) and self.procedure.hosts <= self.failures.keys() - self.procedure.servers

    def go_on_with(self, second: Procedure) -> None:
        """Takes the procedure that was planned once packages were installed. It lacks the hosts that failed then."""
        first = self.procedure
        known_broken = first.known_broken | second.known_broken
        self.procedure = replace(
            second,
            plan=list(dict.fromkeys([*first.plan, *second.plan])),
            changes=first.changes,
            hosts=first.hosts,
            known_broken=known_broken,
        )

    def hosts_for(self, stage: Stage) -> list[str]:
        """The hosts that take the stage. A failed host skips the rest of a procedure, and none of a rollback."""
        if self.is_rolling_back:
            return [] if self.kept_because else list(stage.requests)
        if self.rollback:
            return []
        servers = self.procedure.servers - stage.as_nodes
        left_out = (self.failures.keys() - servers) | self.busy if stage.call in _ON_ANY_HOST else set()
        return [host for host in stage.requests if host not in left_out]

    def earlier_stages(self, secrets: Secrets) -> EarlierStages:
        earlier: EarlierStages = {
            "failed_hosts": sorted(self.unrestored if self.is_rolling_back else self.failures),
            "allowance": max(0, self._allowance_left()),
            "is_controller_behind": self.is_server_unrestored,
            "baseline": self.baseline,
        }
        if self.busy:
            earlier["busy_hosts"] = sorted(self.busy)
        if self.procedure.started_by:
            earlier["history"] = self._history_note(secrets)
        return earlier

    def _history_note(self, secrets: Secrets) -> HistoryNote:
        procedure, rollback = self.procedure, self.rollback
        causes = (f"{host}: {' '.join(cause.splitlines()[:3])}" for host, cause in self.failures.items())
        return {
            "playbook": procedure.started_by,
            "commit": procedure.commit,
            "plan": shortened(list(map(secrets.hide, procedure.plan))),
            "outcome": rollback.outcome_for(bool(self.lost)) if rollback else "It succeeded.",
            "failures": shortened(list(map(secrets.hide, causes))),
            "lost": list(map(secrets.hide, self.lost)),
        }

    def record(self, stage: Stage, results: Mapping[str, StageResult]) -> None:
        """Takes the results of a stage's hosts."""
        is_fatal = False
        for host, result in results.items():
            self._note(host, result)
            (self.unrestored if self.is_rolling_back else self.failures).update(result.get("failed_hosts", {}))
            if "error" not in result:
                continue
            is_server = host in self.procedure.servers and host not in stage.as_nodes
            if not self.is_rolling_back:
                # A controller that is a node too may have failed as one before.
                self.failures[host] = "\n".join(filter(None, [self.failures.get(host), result["error"]]))
                is_fatal = is_fatal or is_server or stage.is_vital or stage.call not in _ON_ANY_HOST
            elif stage.call != Call.CONTROLLER:
                self.unrestored.setdefault(host, result["error"])
                self.is_server_unrestored = self.is_server_unrestored or is_server
            elif self.rollback and stage is self.rollback.stages[-1]:
                self.rollback_error = result["error"]
            else:
                self.warnings.append(f'The rollback continued although "{stage.name}" failed: {result["error"]}')
        if results and not self.is_rolling_back and (is_fatal or self._allowance_left() < 0):
            self.rollback = stage.rollback

    def _allowance_left(self) -> int:
        return self.procedure.allowance - len(
            self.failures.keys() - self.procedure.known_broken - self.procedure.departing
        )

    def _note(self, host: str, result: StageResult) -> None:
        self.done += [f"{host}: {line}" for line in result.get("done", ())]
        self.verified += [] if "error" in result else result.get("verified", ())
        self.skipped += result.get("skipped", ())
        self.warnings += result.get("warnings", ())
        self.rehearsed = result.get("rehearsed", self.rehearsed)
        self.lost += result.get("lost", ())
        self.refusal = result["error"] if result.get("is_refusal") else self.refusal
        self.baseline.update(result.get("baseline", {}))
        self.busy.update(result.get("busy_hosts", ()))
        self.kept_because = self.kept_because or result.get("kept_because", "")
        self.has_no_working_node = self.has_no_working_node or result.get("has_no_working_node", False)
        # A host that has failed a stage has given its daemon's words there.
        if "last_words" in result and host not in self.failures and host not in self.procedure.known_broken:
            self.warnings.append(f"On {host}, {result['last_words']}")
