"""What diff has found for one cluster, as the report and the Markdown show it."""

from __future__ import annotations

import re
from typing import NamedTuple

RISKS = "Risks to jobs and access"
# How a plan says that it may end jobs, keep them from starting, or take a right away.
_RISK = re.compile(
    r" can end jobs, |^(stop,|stop and) drain |^move .* with its applications|^delete the reservation "
    r"|^access: .*( loses? | no job .*can start| no longer starts | accepts no new job)"
    r"|(loses the right to|may no longer) (submit|have a priority)| will be rejected$|\.state: .*STOPPED'$"
    r"|^the inventory no longer "
)


class ClusterDiff(NamedTuple):
    title: str
    # Empty where nothing changes.
    lines: list[str]
    note: str = ""

    @property
    def risks(self) -> list[str]:
        """The lines that a reviewer must not miss."""
        return list(filter(_RISK.search, self.lines))
