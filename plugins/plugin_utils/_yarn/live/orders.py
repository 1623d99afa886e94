"""Works out the files that take one ResourceManager from its queues to the wanted ones, and back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ....module_utils._findings import Place
from ....module_utils._yarn.hadoop.names import LEGACY_MODE, PREFIX, TEMPLATES, short
from ....module_utils._yarn.host.queues import Queues, declared, differences, is_running
from ....module_utils._yarn.queues.model import LEAF, MANAGED, PLAN, RUNNING, STOPPED
from ....module_utils._yarn.reading.xmlfile import Properties, Property
from ..model import Model, xml
from .observed import Observed


def with_state(properties: Properties, paths: Iterable[str], state: str) -> Properties:
    stated = dict(properties)
    for path in paths:
        nearest = (f"{PREFIX}{path}.state", f"{PREFIX}{path.rpartition('.')[0]}.queues")
        place = next((properties[key].place for key in nearest if key in properties), Place("(plan)"))
        stated[nearest[0]] = Property(state, place)
    return stated


class Refresh:
    """For the active ResourceManager. It passes through files that spell out states: deleting one starts no queue."""

    def __init__(self, model: Model, wanted: Queues, observed: Observed) -> None:
        self._model, self._wanted, self._observed = model, wanted, observed
        old = observed.queues
        both = (*old.items(), *wanted.items())
        self._creators = sorted({path for path, queue in both if queue["type"] in (MANAGED, PLAN)})
        self._live = {"root": old.get("root", {"state": RUNNING}), **observed.live}
        in_a_file = {*old, *declared(observed.live, self._creators)}
        present = self._present = [path for path in observed.live if path in in_a_file]
        self.added = [path for path in wanted if path not in self._live]
        self.removed = [path for path in present if path not in wanted]
        self.converted = [path for path in present if self._gains_children(path)]
        self._drained = [*self.removed, *self.converted]
        self.started = [
            path
            for path, queue in wanted.items()
            if is_running(queue) and path in self._live and (path in self.converted or not is_running(self._live[path]))
        ]
        self._expected = _expected(model, wanted)
        self.drift = differences(self._expected, observed.live, self._creators)

    def _gains_children(self, path: str) -> bool:
        observed, wanted = self._observed, self._wanted
        if not observed.damage:
            return becomes_parent(path, observed.queues, wanted)
        # Only the live tree can show that it is a leaf.
        is_parent = path in wanted and wanted[path]["queues"]
        return bool(is_parent) and not any(other.startswith(f"{path}.") for other in observed.live)

    def last_step(self) -> tuple[Properties | None, Properties]:
        """What the ResourceManager runs just before the wanted queues, and the file that brings them."""
        stopped = [path for path in self._observed.queues if path in self._live and not is_running(self._live[path])]
        before = with_state(self._observed.properties, [*stopped, *self._drained], STOPPED)
        starting = with_state(self._model.properties, self.started, RUNNING)
        return before if self._observed.properties else None, starting

    def orders(self, drain_timeout: int) -> dict[str, Any]:
        old, new, hadoop = self._observed.properties, self._model.properties, self._model.hadoop
        must_stop = any(is_running(self._live[path]) for path in self._drained)
        needs_two_steps = self.added and hadoop.refresh_removes and not hadoop.removal_reads_new_state
        return {
            "digest": self._observed.digest,
            "stopping": xml(with_state(old, self._drained, STOPPED)) if must_stop else "",
            "drain": self._drained,
            "drain_timeout": drain_timeout,
            "may_stop_busy": hadoop.restarts_draining_queue,
            "starting": xml(with_state(new, self.started, RUNNING)) if self.started else "",
            "text": xml(new),
            "expected": self._expected,
            "creators": self._creators,
            "added": self.added,
            "retracting": xml(with_state(new, self.added, STOPPED)) if needs_two_steps else "",
            "restoring": self._restoring(),
            "before": self._before(),
        }

    def _restoring(self) -> str:
        """The old file, with every state spelt out that the change touches. Empty where the old file will do."""
        halted = {*self._drained, *(path for path, queue in self._wanted.items() if not is_running(queue))}
        # Stopping a parent stops all below it, the queues that Hadoop made included.
        for path in self._live:
            if path.rpartition(".")[0] in halted:
                halted.add(path)
        restarted = [path for path, queue in self._live.items() if path in halted and is_running(queue)]
        stopped = [*self.added, *(path for path in self.started if not is_running(self._live[path]))]
        if not self._observed.properties or not (restarted or stopped):
            return ""
        return xml(with_state(with_state(self._observed.properties, restarted, RUNNING), stopped, STOPPED))

    def _before(self) -> Queues:
        """Capacities that Hadoop derives move with the cluster's size, so only the file's fixed ones count."""
        fixed = _expected(self._model._replace(properties=self._observed.properties), self._observed.queues)
        return {path: {name: self._live[path][name] for name in fixed.get(path, ["state"])} for path in self._present}


def for_standby(model: Model, wanted: Queues, observed: Observed) -> Properties:
    """A standby keeps the queues that it started with, and takes over by a refresh from those.

    So its file goes on saying STOPPED for each removed queue, and RUNNING for each restarted one.
    """
    stated = {
        short(key).removesuffix(".state"): found.value
        for key, found in observed.properties.items()
        if key.startswith(f"{PREFIX}root.") and key.endswith(".state") and not any(part in key for part in TEMPLATES)
    }
    stopped = [path for path, queue in observed.queues.items() if not is_running(queue)]
    known = {*observed.queues, *(path for path, state in stated.items() if state == STOPPED)}
    removed = known - wanted.keys() if model.hadoop.removal_reads_new_state else set()
    restarted = {path for path in (*stated, *stopped) if path in wanted and is_running(wanted[path])}
    lines = with_state(with_state({}, sorted(removed), STOPPED), sorted(restarted), RUNNING)
    return {**model.properties, **{key: line for key, line in lines.items() if key not in model.properties}}


def becomes_parent(path: str, old: Queues, wanted: Queues) -> bool:
    return path in wanted and _is_leaf(old, path) and not _is_leaf(wanted, path)


def _is_leaf(queues: Queues, path: str) -> bool:
    return path in queues and queues[path]["type"] == LEAF


def _expected(model: Model, queues: Queues) -> Queues:
    """What the ResourceManager must report. Outside legacy mode it reports a share of the nodes that it has."""
    mode = model.properties.get(LEGACY_MODE)
    is_legacy = mode is None or mode.value.strip().lower() == "true"
    expected: Queues = {}
    for path, queue in queues.items():
        capacity = queue["capacity"]
        expected[path] = {"state": queue["state"]}
        if is_legacy and isinstance(capacity, float) and queue["absolute-capacity"]:
            expected[path]["capacity"] = capacity
        elif is_legacy and isinstance(capacity, str):
            expected[path]["weight"] = float(capacity.removesuffix("w"))
    expected.pop("root", None)
    return expected
