"""Lists the configurations that a ResourceManager loads in turn, with the moves and the drains between them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ....module_utils._findings import ERROR, Finding
from ....module_utils._yarn.host.orders import Step
from ....module_utils._yarn.host.queues import TYPE, Statuses, ancestors, parent_of
from ....module_utils._yarn.queues.kept import Kept
from ....module_utils._yarn.queues.model import LEAF, PARENT
from ....module_utils._yarn.reading.xmlfile import Properties
from ....module_utils._yarn.route import route
from ..hidden import file_text
from ..model import Model
from ..variables import QUEUES
from .bridge import DETOUR, Bridges
from .creators import Described
from .observed import Observed


class Crossing(NamedTuple):
    """Queues that go with all below them, and by each of their leaves the one that gets its applications."""

    sources: Sequence[str]
    leaves: Mapping[str, str]


class Moves:
    """What `moved_from` means for the queues that run now. `going` are the declared ones that cannot stay."""

    def __init__(self, model: Model, live: Statuses, wanted: Described, going: Collection[str]) -> None:
        self.queues = {source: move.target for source, move in model.moves.items() if source in going}
        # After a failover in the middle of a move, the applications may be in a temporary queue.
        self.queues.update({path: model.moves[own].target for path in going if (own := _own(path)) in model.moves})
        self.leaves: dict[str, str] = {}
        parents = set(map(parent_of, live))
        for path in live:
            source = next((each for each in (path, *ancestors(path)) if each in self.queues), "")
            if source and path not in parents and live[path].settings.get(TYPE) != PARENT:
                successors = (self.queues[source], self.queues[source] + _own(path.removeprefix(source)))
                if target := next((each for each in successors if wanted.get(each, {}).get("type") == LEAF), ""):
                    self.leaves[path] = target
        # Before Hadoop 3.4 a mapping leads to a short name, which two queues must therefore never share.
        names = () if model.hadoop.creates_named_queue else {path.rpartition(".")[2] for path in wanted}
        # The leaves whose applications first go to a temporary queue.
        self.detoured = [
            path
            for path in self.leaves
            if not live[path].dynamic and (path in wanted or path.rpartition(".")[2] in names)
        ]

    def takes(self, path: str) -> bool:
        """Whether the queue is one that moves, or is above or below one."""
        return any(f"{path}.".startswith(f"{each}.") or each.startswith(f"{path}.") for each in self.queues)

    def renamed(self, path: str) -> str:
        return path + DETOUR if path in self.detoured else path

    def detour(self) -> Crossing:
        return Crossing(self.detoured, {path: path + DETOUR for path in self.detoured})

    def arrival(self) -> Crossing:
        leaves = {self.renamed(path): target for path, target in self.leaves.items()}
        return Crossing(list(dict.fromkeys(map(self.renamed, self.queues))), leaves)


def _own(path: str) -> str:
    return path.removesuffix(DETOUR)


def reversed_crossing(crossing: Crossing, added: Collection[str]) -> Crossing:
    """A queue that was there before keeps the applications that it got, because it stays."""
    leaves = {target: path for path, target in reversed(list(crossing.leaves.items())) if target in added}
    return Crossing(list(leaves), leaves)


class Steps:
    """Each load is checked as a refresh from the one before, and gets the refreshes that make it end as a restart."""

    def __init__(self, model: Model, observed: Observed, start: Properties | None, kept: Kept) -> None:
        self.steps: list[Step] = []
        # By the number of a step, the next configuration that may bring queues. It has all that then hold applications.
        self.arrivals: dict[int, Properties] = {}
        self.findings: list[Finding] = []
        # For the plan: why there are further refreshes.
        self.reasons: list[str] = []
        self.last, self.kept = start, kept
        self.bridges = Bridges(model.hadoop, observed.site, observed.user)
        self._model, self._site = model, observed.site

    def lead_to(self, properties: Properties, needs: Sequence[str] = ()) -> list[Finding]:
        """Adds all that must come just before this configuration, and returns what the validator says of it."""
        model = self._model
        file = model.merged[QUEUES].place.file
        found = route(self.last, properties, model.hadoop, site=self._site, kept=self.kept, file=file)
        self.steps += [Step(file_text(model, each), needs=needs) for each in found.steps]
        self.reasons += [found.reason] if found.steps else []
        self.last, self.kept = properties, found.kept
        return found.findings

    def cross(self, before: Properties, after: Properties, crossing: Crossing, is_undo: bool = False) -> None:
        """Leaves the sources stopped and empty beside the queues of `after`."""
        if not crossing.sources:
            return
        model, (sources, leaves) = self._model, crossing
        prepared, running, stopped = self.bridges.bridge(before, after, sources)
        needs = sources if is_undo else ()
        self.arrivals[len(self.steps)] = running
        self.steps += [Step(file_text(model, prepared), needs=needs)] if prepared else []
        self.findings += [found for found in self.lead_to(running, needs) if found.severity == ERROR]
        empty = () if model.hadoop.restarts_draining_queue else sources
        self.steps.append(Step(file_text(model, running), leaves, empty, needs=needs))
        self.steps.append(Step(file_text(model, stopped), leaves, drain=sources, needs=needs))
        self.last = stopped
        # Before Hadoop 3.3, no refresh both removes a queue and adds one of its name elsewhere.
        if not model.hadoop.full_paths and any(key.endswith(f"{DETOUR}.capacity") for key in after):
            self.lead_to(after, needs)
            self.steps.append(Step(file_text(model, after), needs=needs))
