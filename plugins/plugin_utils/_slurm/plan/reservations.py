"""What a run does to the declared reservations, in words and as risks to jobs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.live.jobs import reservations_in_scope
from ....module_utils._slurm.protocol.changes import ReservationCut
from ....module_utils._slurm.protocol.surveys import Reservations
from ....module_utils._slurm.reservations.review import Change, Review
from ....module_utils._slurm.reservations.settings import TIMES, Settings, as_declared, names_of
from ..._inventory.hiding import Secrets
from ..desired.checks import declared_test_job
from ..desired.reserved_time import blockages
from ..model.members import EVERY_NODE
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from .job_risks import JobRisk, combined_scope


class ReservationPlan:
    def __init__(self, model: Model, observed: ObservedCluster) -> None:
        self._model, self._live, self._verified = model, observed.live, observed.verified
        self._nodes = {*observed.live_nodes, *(observed.verified.nodes if observed.verified else ()), EVERY_NODE}
        self.declared = model.reservations
        self._state = state = observed.controller["reservations"]
        review = Review(self.declared, state) if self.declared or state["recorded"] else None
        # Without an answer from slurmctld, the controller compares them once it has one.
        self.changes = review.changes if review and self._live else []
        self.current = {name: own for name, own in self.declared.items() if review and not review.has_ended(name)}
        self.has_work = bool(review and (self.changes or not self._live or review.record() != state["recorded"]))
        # Those that are updated before their nodes or their partition go.
        self.moved: Reservations = {}
        # For a rollback, those that the run changes or removes, as they are now.
        self.earlier: Reservations = {}

    def with_risks(self, risks: list[JobRisk]) -> list[JobRisk]:
        """Adds its own to the other risks of a change, which then no longer count what it changes as lost."""
        if not self._live:
            return risks
        changes = {each.name: each for each in self.changes if each.action != "create"}
        cuts = {name: change.cut for name, change in changes.items()}
        for name in reservations_in_scope(self._live["reservations"], combined_scope(risks)):
            if name in changes and self._can_move_first(changes[name]):
                self.moved[name] = self.declared[name]
            elif name in changes or name in self.current:
                # Slurm purges it, and the run makes it again if it is still declared.
                cuts[name], self.has_work = {"whole": True}, True
        self.earlier = {name: as_declared(self._state["shown"][name]) for name in cuts}
        released: dict[str, ReservationCut] = {name: {} for name in cuts}
        own = [self._risk(name, cut) for name, cut in cuts.items() if cut]
        return [*(risk._replace(scope={**risk.scope, "reservations": released}) for risk in risks), *own]

    def _can_move_first(self, change: Change) -> bool:
        """Whether slurmctld has all that it is moved to already."""
        if not self._live or change.action != "update" or {"Accounts", "QOS", "Licenses"}.intersection(change.keys):
            return False
        nodes, partition = (change.settings.get(key, "") for key in ("Nodes", "PartitionName"))
        is_known = {*expand(nodes)} <= self._nodes and partition in (*self._live["partitions"], "")
        return is_known and ("Nodes" in change.keys or "PartitionName" in change.keys)

    def _risk(self, name: str, cut: ReservationCut) -> JobRisk:
        verb = "Shrinking" if "whole" not in cut else "Replacing" if name in self.current else "Removing"
        place = self._place(name)
        return JobRisk(f"unreserve {name}", f"{verb} the reservation {name}", {"reservations": {name: cut}}, place)

    def _place(self, name: str) -> Place:
        merged = self._model.merged.get("slurm_reservations")
        return merged.data[name].place if merged and name in merged.data else self._model.cluster.inventory.place

    def findings(self, files: Meaning) -> Iterator[Finding]:
        """`files` are those that slurmctld has after the run."""
        for name in sorted(self.declared.keys() - {*self.current, *self._state["recorded"], *self._state["shown"]}):
            message = f"The reservation {name} has ended already, so it is not made. Correct its times, or remove it."
            yield warning("reservation-ended", message, self._place(name))
        if not self.current or self._model.cluster.options["slurm_allow_lockout"] or self._may_get_a_time():
            return
        now = datetime.fromisoformat(self._state["local_time"])
        present = {name: as_declared(shown) for name, shown in self._state["shown"].items()}
        if not self._live:
            present = {name: each["settings"] for name, each in self._state["recorded"].items()}
        if self._verified and any(each.is_default and each.gap for each in blockages(self._verified, present, now)):
            return
        for each in blockages(files, self.current, now):
            if each.is_default and each.gap:
                fix = "If jobs are to need --time, give it in slurm_proof_job. Or set slurm_allow_lockout to go ahead."
                yield error("users-locked-out", f"{each} {fix}", self._place(each.reservations[0]))

    def _may_get_a_time(self) -> bool:
        """Whether a filter may give jobs a time limit, or the site has said that they need options for it."""
        options = declared_test_job(self._model.cluster)["options"]
        is_given = any(option.startswith(("-t", "--time", "--reservation")) for option in options)
        return is_given or any(map(self._model.setting, ("JobSubmitPlugins", "CliFilterPlugins")))

    def absent_nodes(self) -> dict[str, str]:
        """By reservation, the nodes that the run would give it and that slurmctld lacks."""
        absent = {each.name: fold({*expand(each.settings.get("Nodes", ""))} - self._nodes) for each in self.changes}
        return {name: nodes for name, nodes in absent.items() if nodes}

    @property
    def removed(self) -> list[str]:
        return [change.name for change in self.changes if change.action == "delete"]

    @property
    def count(self) -> int:
        """How many of Slurm's reservations were declared before the run."""
        return len(self._state["recorded"].keys() & self._state["shown"].keys())

    def lines(self) -> list[str]:
        if not self.has_work:
            return []
        if not self._live:
            recorded = {name: each["settings"] for name, each in self._state["recorded"].items()}
            return [
                *declared_lines(recorded, self.current, self._model.secrets, self.declared),
                "compare the reservations once slurmctld answers",
            ]
        return [self._line(change) for change in self.changes] or ["record which reservations the inventory declares"]

    def _line(self, change: Change) -> str:
        name, wording = change.name, _Wording(change.name, self._model.secrets)
        if change.action == "delete":
            return f"delete the reservation {name}"
        if change.action == "create":
            return f"create the reservation {name}: {wording.whole(change.settings)}"
        shown = self._state["shown"][name]
        changed = wording.changed({"EndTime": shown["EndTime"], **as_declared(shown)}, self.declared[name], change.keys)
        if change.action == "update":
            return f"update the reservation {name}: {changed}"
        start = wording.value("StartTime", change.settings)
        return (
            f"delete the reservation {name} and create it again from {start}, since Slurm cannot update it: {changed}"
        )


def declared_lines(old: Reservations, new: Reservations, secrets: Secrets, kept: Collection[str] = ()) -> Iterator[str]:
    """The changes that two declarations alone show. Those that are `kept` and not `new` have ended."""
    for name in (name for name in old if name not in new and name not in kept):
        yield f"delete the reservation {name}, unless it has ended"
    for name, settings in new.items():
        wording = _Wording(name, secrets)
        if name not in old:
            yield f"create the reservation {name}: {wording.whole(settings)}"
        elif keys := [key for key in {**old[name], **settings} if old[name].get(key) != settings.get(key)]:
            yield f"change the reservation {name}: {wording.changed(old[name], settings, keys)}"


class _Wording(NamedTuple):
    """One reservation's settings in words. One that is or was vaulted is hidden, with the value that it replaces."""

    name: str
    secrets: Secrets

    def value(self, key: str, settings: Settings) -> str:
        # Each of the times tells of the others.
        written = (name for each in (TIMES if key in TIMES else [key]) for name in names_of(each))
        is_secret = any(self.secrets.has(each, self.name) for each in written)
        return "none" if key not in settings else HIDDEN if is_secret else settings[key]

    def whole(self, settings: Settings) -> str:
        return " ".join(f"{key}={self.value(key, settings)}" for key in settings)

    def changed(self, old: Settings, new: Settings, keys: list[str]) -> str:
        return ", ".join(f"{key} from {self.value(key, old)} to {self.value(key, new)}" for key in keys)
