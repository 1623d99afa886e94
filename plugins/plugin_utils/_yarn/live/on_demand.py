"""What a change does to the queues that Hadoop has created itself, which no file lists."""

from __future__ import annotations

from ....module_utils._yarn.hadoop.versions import Hadoop
from ....module_utils._yarn.host.queues import Statuses, ancestors, on_demand, parent_of
from ....module_utils._yarn.queues.model import LEAF, MANAGED, PLAN, STOPPED
from .expected import Expectation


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
        self.stranded = [
            path
            for path, home in self._staying.items()
            if old.creators.creates_queues(home) and not new.creators.creates_queues(home)
        ]

    def wanted_running(self, hadoop: Hadoop) -> list[str]:
        """Those that nothing in the inventory stops. They stop with their parent, but do not start with it."""
        creators = self._new.creators
        running: dict[str, None] = {}
        for path, home in self._staying.items():
            is_open = creators.kind(home) != PLAN and self._new.queues[home].is_running
            can_start = hadoop.restarts_draining_queue or self._live[path].is_running or self._live[path].is_drained
            is_below_running = parent_of(path) == home or parent_of(path) in running
            if is_open and can_start and is_below_running and creators.state_on_demand(path) != STOPPED:
                running[path] = None
        return list(running)
