"""What a run does to the declared reservations, in words and as risks to jobs."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.live.jobs import reservations_in_scope
from ....module_utils._slurm.protocol.changes import ReservationCut
from ....module_utils._slurm.protocol.surveys import Reservations
from ....module_utils._slurm.reservations.review import Change, Review
from ....module_utils._slurm.reservations.settings import Settings, as_declared
from ..model.members import EVERY_NODE
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from .job_risks import JobRisk, combined_scope


class ReservationPlan:
    def __init__(self, model: Model, observed: ObservedCluster) -> None:
        self._model, self._live = model, observed.live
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
        merged = self._model.merged.get("slurm_reservations")
        place = merged.data[name].place if merged and name in merged.data else self._model.cluster.inventory.place
        return JobRisk(f"unreserve {name}", f"{verb} the reservation {name}", {"reservations": {name: cut}}, place)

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
                *declared_lines(recorded, self.current, self.declared),
                "compare the reservations once slurmctld answers",
            ]
        return [self._line(change) for change in self.changes] or ["record which reservations the inventory declares"]

    def _line(self, change: Change) -> str:
        name = change.name
        if change.action == "delete":
            return f"delete the reservation {name}"
        if change.action == "create":
            return f"create the reservation {name}: {_words(change.settings)}"
        shown = self._state["shown"][name]
        changed = _changed({"EndTime": shown["EndTime"], **as_declared(shown)}, self.declared[name], change.keys)
        if change.action == "update":
            return f"update the reservation {name}: {changed}"
        start = change.settings["StartTime"]
        return (
            f"delete the reservation {name} and create it again from {start}, since Slurm cannot update it: {changed}"
        )


def declared_lines(old: Reservations, new: Reservations, kept: Reservations | None = None) -> Iterator[str]:
    """The changes that two declarations alone show. Those that are `kept` and not `new` have ended."""
    for name in (name for name in old if name not in (kept or new)):
        yield f"delete the reservation {name}, unless it has ended"
    for name, settings in new.items():
        if name not in old:
            yield f"create the reservation {name}: {_words(settings)}"
        elif keys := [key for key in {**old[name], **settings} if old[name].get(key) != settings.get(key)]:
            yield f"change the reservation {name}: {_changed(old[name], settings, keys)}"


def _words(settings: Settings) -> str:
    return " ".join(f"{key}={text}" for key, text in settings.items())


def _changed(old: Settings, new: Settings, keys: list[str]) -> str:
    return ", ".join(f"{key} from {old.get(key) or 'none'} to {new.get(key, 'none')}" for key in keys)
