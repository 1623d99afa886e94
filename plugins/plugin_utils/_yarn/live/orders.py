"""Works out the steps that take one ResourceManager from its queues to the wanted ones, and back."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from ....module_utils._yarn.hadoop.versions import Hadoop
from ....module_utils._yarn.host.orders import Orders, Step
from ....module_utils._yarn.host.queues import (
    ABOUT,
    ROOT,
    TYPE,
    QueueStatus,
    Statuses,
    ancestors,
    differences,
    on_demand,
    parent_of,
)
from ....module_utils._yarn.queues.model import LEAF, MANAGED, PARENT, PLAN, RUNNING, STOPPED
from ....module_utils._yarn.reading.xmlfile import Properties
from ....module_utils._yarn.route import kept_by
from ..hidden import file_text
from ..model import Model, xml
from .bridge import NoBridgeError
from .creators import Described
from .expected import ALLOCATIONS, Expectation
from .observed import Observed
from .standbys import for_standby, with_state
from .steps import Moves, Steps, reversed_crossing


class Refresh:
    """For the active ResourceManager. Interim configurations set each state, as deleting STOPPED starts no queue."""

    def __init__(self, model: Model, wanted: Described, observed: Observed, uncompared: Collection[str] = ()) -> None:
        self._model, self._wanted, self._observed = model, wanted, observed
        old, live = observed.queues, observed.live
        self._old = Expectation(observed.properties, old, model.hadoop, observed.site, live, uncompared)
        self._new = Expectation(model.properties, wanted, model.hadoop, observed.site, live, uncompared)
        made = self._made = OnDemand(live, self._old, self._new)
        root = QueueStatus(old[ROOT]["state"] if old else RUNNING, live[ROOT].settings if ROOT in live else {})
        self._live = {ROOT: root, **{path: queue for path, queue in live.items() if path != ROOT}}
        self.added = [path for path in wanted if path not in self._live]
        # Queues that Hadoop has created, and that the inventory now declares.
        self.declared = [path for path in made.paths if path in wanted]
        self.removed = [path for path in self._live if path not in wanted and path not in made.paths]
        self.converted = [path for path in live if self._gains_children(path)]
        # Queues that Hadoop has created and that go with their parent.
        self.dropped = made.dropped
        self.drained = [*self.removed, *self.converted, *made.emptied, *self.dropped]
        self.moves = Moves(model, live, wanted, {*self.removed, *self.converted})
        self.started = [
            path
            for path, queue in self._new.queues.items()
            if queue.is_running and path in self._live and (path in self.drained or not self._live[path].is_running)
        ]
        running = made.wanted_running(model.hadoop)
        self.started += [path for path in running if not live[path].is_running]
        self._expected = {**self._new.queues, **dict.fromkeys(running, QueueStatus(RUNNING, {}, dynamic=True))}
        self.drift = differences(self._expected, live, made.creators)

    def _gains_children(self, path: str) -> bool:
        observed, wanted = self._observed, self._wanted
        if kind := observed.live[path].settings.get(TYPE):
            return kind == LEAF and path in wanted and not _is_leaf(wanted, path)
        if not observed.damage:
            return becomes_parent(path, observed.queues, wanted)
        is_parent = path in wanted and wanted[path]["queues"]
        return bool(is_parent) and not any(other.startswith(f"{path}.") for other in observed.live)

    def not_in_file(self) -> list[str]:
        """Queues to drain that the live file does not have as they run, so that no file can stop them alone."""
        old, made = self._observed.queues, self._made
        changed = [path for path in self.converted if not _is_leaf(old, path)]
        changed += [path for path in made.emptied if _is_leaf(old, path)]
        return [path for path in self.drained if (path in changed if path in old else path not in made.paths)]

    def lowered(self) -> list[str]:
        """Leaves that run with a larger container than is wanted, which no refresh can lower."""
        return [
            f"{path} runs with a {name} of {live[name]}, but the inventory gives {wanted[name]}"
            for path, (__, wanted, *_rest) in self._new.queues.items()
            if path in self._live and wanted[TYPE] == (live := self._live[path].settings).get(TYPE) == LEAF
            for name in ALLOCATIONS
            if name in wanted and name in live and int(wanted[name]) < int(live[name])
        ]

    def unreported(self) -> list[str]:
        return self._new.unreported()

    def lost(self) -> list[str]:
        """The queues that need consent: those that take applications now, and have no successor."""
        parents, moves = set(map(parent_of, self._live)), self.moves
        going = (*self.removed, *self.dropped, *self.converted)
        return [path for path in going if path not in parents and path not in {**moves.leaves, **moves.queues}]

    def must_wait_for(self, path: str) -> bool:
        """Whether this is a leaf whose applications must end by themselves."""
        queue = self._live.get(path)
        return bool(queue and queue.applications and queue.settings.get(TYPE) != PARENT and not self.moves.takes(path))

    def forward(self) -> Steps:
        """Queues without a successor drain first, because that takes longest and is likeliest to fail."""
        model, observed, moves = self._model, self._observed, self.moves
        first = [path for path in self.drained if path in self._made.emptied or not moves.takes(path)]
        stopped = [path for path in observed.queues if path in self._live and not self._live[path].is_running]
        before = with_state(observed.properties, [*stopped, *first], STOPPED)
        way = Steps(model, observed, before if observed.properties else None, kept_by(observed.live))
        if any(self._live[path].is_running for path in first):
            way.steps += [] if model.hadoop.restarts_draining_queue else [Step(empty=first)]
            way.steps.append(Step(file_text(model, with_state(observed.properties, first, STOPPED))))
        way.steps += [Step(drain=first)] if first else []
        starting = with_state(model.properties, [path for path in self.started if path in self._wanted], RUNNING)
        middle = way.bridges.detour(before, moves.detoured) if moves.detoured else before
        way.cross(before, middle, moves.detour())
        way.cross(middle, starting, moves.arrival())
        if not moves.queues:
            way.arrivals[len(way.steps)] = starting
        way.findings += way.lead_to(starting)
        created = (parent_of(path) for path in self.started if path not in self._wanted)
        templates = self._new.creators.templates_to_start(created)
        way.steps.append(Step(file_text(model, with_state(starting, [*self.started, *templates], RUNNING))))
        if observed.store and (self.started or self.to_store() != model.properties):
            way.steps.append(Step(xml(self.to_store())))
        return way

    def to_store(self) -> Properties:
        """With failover, a standby takes over by a refresh to what the store holds."""
        model, observed = self._model, self._observed
        return model.properties if observed.peers is None else for_standby(model, self._wanted, observed)

    def orders(self, forward: Steps, drain_timeout: int) -> Orders:
        detours = (path for path in self.moves.detour().leaves.values() if path not in self._live)
        added = [*self.added, *self.declared, *detours]
        restoring = self._restoring()
        return Orders(
            digest=self._observed.digest,
            text=file_text(self._model, self._model.properties),
            steps=forward.steps,
            undo=[*self._retracting(), *self._back(forward, restoring or self._observed.properties, added)],
            restoring=xml(restoring) if restoring else "",
            stored=self._observed.stored,
            before=self._before(),
            expected=self._expected,
            added=added,
            creators=self._made.creators,
            drain_timeout=drain_timeout,
            part=self._observed.part,
            childless=[path for path in self._flattened() if path not in self.drained],
        )

    def _back(self, forward: Steps, old: Properties, added: list[str]) -> list[Step]:
        """Applications go back the way they came."""
        way, moves = Steps(self._model, self._observed, forward.last, forward.kept), self.moves
        # Without a way back, a rollback stops at a new queue that holds applications, and says so.
        with suppress(NoBridgeError):
            middle = way.bridges.detour(old, moves.detoured) if moves.detoured else old
            way.cross(self._model.properties, middle, reversed_crossing(moves.arrival(), self.added), is_undo=True)
            way.cross(middle, old, reversed_crossing(moves.detour(), added), is_undo=True)
        if old:
            way.lead_to(old)
        return way.steps

    def _flattened(self) -> list[str]:
        """Parents that become leaves."""
        parents = (path for path, queue in self._live.items() if queue.settings.get(TYPE) == PARENT)
        return [path for path in parents if _is_leaf(self._wanted, path)]

    def _retracting(self) -> list[Step]:
        """The new file, with those queues stopped that the old file cannot both stop and take away."""
        hadoop = self._model.hadoop
        paths = [*self.declared, *self._flattened(), *([] if hadoop.removal_reads_new_state else self.added)]
        if not paths or not hadoop.refresh_removes:
            return []
        paths += self.added
        return [Step(xml(with_state(self._model.properties, paths, STOPPED)), needs=paths)]

    def _restoring(self) -> Properties:
        """The old file, with every state spelt out that the change touches. Empty where the old file will do."""
        halted = {*self.drained, *(path for path, queue in self._new.queues.items() if not queue.is_running)}
        # Stopping a parent stops all below it, the queues that Hadoop made included.
        for path in self._live:
            if parent_of(path) in halted:
                halted.add(path)
        restarted = [path for path, queue in self._live.items() if path in halted and queue.is_running]
        stopped = [*self.added, *(path for path in self.started if not self._live[path].is_running)]
        if not self._observed.properties or not (restarted or stopped):
            return {}
        running = with_state(
            self._observed.properties, [*restarted, *self._old.creators.templates_to_start(restarted)], RUNNING
        )
        return with_state(running, [*stopped, *self.moves.detour().leaves.values()], STOPPED)

    def _before(self) -> Statuses:
        """Figures that Hadoop derives move with the cluster's size, so only those that the file fixes count."""
        before = {}
        for path, queue in self._live.items():
            if path not in self._made.paths:
                fixed = self._old.queues[path].settings if path in self._old.queues else {}
                settings = {
                    name: ABOUT + queue.settings[name] if text.startswith(ABOUT) else queue.settings[name]
                    for name, text in fixed.items()
                    if name in queue.settings
                }
                before[path] = QueueStatus(queue.state, settings)
            elif queue.is_running:
                before[path] = QueueStatus(RUNNING, {}, dynamic=True)
        return before


def becomes_parent(path: str, old: Described, wanted: Described) -> bool:
    return path in wanted and _is_leaf(old, path) and not _is_leaf(wanted, path)


def _is_leaf(queues: Described, path: str) -> bool:
    return path in queues and queues[path]["type"] == LEAF


class OnDemand:
    def __init__(self, live: Statuses, old: Expectation, new: Expectation) -> None:
        self._live, self._new = live, new
        # Before Hadoop 3.4 these are the only parents whose children come and go.
        kinds = ((path, side.creators.kind(path)) for side in (old, new) for path in side.queues)
        self.creators = sorted({path for path, kind in kinds if kind in (MANAGED, PLAN)})
        made = on_demand(live, self.creators)
        # In order, and quick to search.
        self.paths = dict.fromkeys(path for path in made if live[path].dynamic or path not in old.queues)
        # For each that stays undeclared, the nearest queue above it that a file declares or has declared.
        homes = {
            path: next(each for each in ancestors(path) if each in new.queues or each not in self.paths)
            for path in self.paths
            if path not in new.queues
        }
        self._staying = {path: home for path, home in homes.items() if new.creators.kind(home) not in ("", LEAF)}
        self.dropped = [path for path in homes if path not in self._staying]
        # The parents that lose them by becoming leaves.
        self.emptied = list(dict.fromkeys(home for home in homes.values() if new.creators.kind(home) == LEAF))

    def wanted_running(self, hadoop: Hadoop) -> list[str]:
        """Those that nothing in the inventory stops. They stop with their parent, but do not start with it."""
        creators = self._new.creators
        running: dict[str, None] = {}
        for path, home in self._staying.items():
            is_open = self._new.queues[home].is_running
            can_start = hadoop.restarts_draining_queue or self._live[path].is_running or self._live[path].is_drained
            is_below_running = parent_of(path) == home or parent_of(path) in running
            if is_open and can_start and is_below_running and creators.state_on_demand(path) != STOPPED:
                running[path] = None
        return list(running)
