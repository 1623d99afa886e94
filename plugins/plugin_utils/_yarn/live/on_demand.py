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
        self.creators = sorted(
            {path for side in (old, new) for path in side.queues if side.kind(path) in (MANAGED, PLAN)}
        )
        made = on_demand(live, self.creators)
        # In order, and quick to search.
        self.paths = dict.fromkeys(path for path in made if live[path].dynamic or path not in old.queues)
        # For each that stays undeclared, the nearest queue above it that a file declares or has declared.
        self._homes = {
            path: next(each for each in ancestors(path) if each in new.queues or each not in self.paths)
            for path in self.paths
            if path not in new.queues
        }
        self.dropped = [path for path, home in self._homes.items() if new.kind(home) in ("", LEAF)]
        # The parents that lose them by becoming leaves.
        self.emptied = list(dict.fromkeys(home for home in self._homes.values() if new.kind(home) == LEAF))
        self.stranded = [
            path
            for path, home in self._homes.items()
            if new.kind(home) not in ("", LEAF) and old.creates_queues(home) and not new.creates_queues(home)
        ]

    def wanted_running(self, hadoop: Hadoop) -> list[str]:
        """Those that nothing in the inventory stops. They stop with their parent, but do not start with it."""
        new = self._new
        running: dict[str, None] = {}
        for path, home in self._homes.items():
            is_open = new.kind(home) not in ("", LEAF, PLAN) and new.queues[home].is_running
            can_start = hadoop.restarts_draining_queue or self._live[path].is_running or self._live[path].is_drained
            is_below_running = parent_of(path) == home or parent_of(path) in running
            if is_open and can_start and is_below_running and new.state_on_demand(path) != STOPPED:
                running[path] = None
        return list(running)
