"""Which hosts a run may change, and what their surveys returned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from ....module_utils._slurm.protocol.surveys import HostSurvey


class Absence(NamedTuple):
    """Why a host gave no survey. Its text is the rest of a sentence that starts with the host's name."""

    text: str
    # Whether the host answered, and the survey itself failed.
    was_reached: bool = False

    def __str__(self) -> str:
        return self.text


UNREACHABLE = Absence("could not be reached")
FAILED_EARLIER = Absence("failed an earlier task of this playbook")


class Phase(Enum):
    """Which plan an operation is asked for. Before either, it may ask for further surveys."""

    FIRST_PLAN = auto()
    # Packages bring files, units and a version of their own. So an operation that installs any plans a second time.
    AFTER_PACKAGES = auto()


class Play(NamedTuple):
    # The hosts on which the role runs, and those of the play that had failed before it.
    hosts: frozenset[str]
    # Every host that answered. A controller outside the play is among them once it has been read.
    surveys: Mapping[str, HostSurvey]
    absent: Mapping[str, Absence]
    has_limit: bool = False
    phase: Phase = Phase.FIRST_PLAN
    # What the plan before the packages was allowed to take away: pairs of a cluster and a kind of removal.
    consented: frozenset[tuple[str, str]] = frozenset()

    def was_visited(self, host: str) -> bool:
        return host in self.surveys or host in self.absent

    def unsurveyed(self, hosts: Iterable[str]) -> list[str]:
        """Those of the hosts that were reached, and on which the survey failed."""
        return [host for host in hosts if host in self.hosts and self.absent.get(host, UNREACHABLE).was_reached]

    @property
    def outside(self) -> str:
        """Where the hosts are that the play leaves out."""
        return "outside --limit" if self.has_limit else "not among this play's hosts"

    def only(self, hosts: frozenset[str]) -> Play:
        """The same play, as if its other hosts had been left out."""
        dropped = self.hosts - hosts
        surveys = {host: survey for host, survey in self.surveys.items() if host not in dropped}
        absent = {host: cause for host, cause in self.absent.items() if host not in dropped}
        return self._replace(hosts=hosts, surveys=surveys, absent=absent)

    def without(self, causes: Mapping[str, Absence]) -> Play:
        """The same play, with more hosts absent."""
        surveys = {host: survey for host, survey in self.surveys.items() if host not in causes}
        return self._replace(surveys=surveys, absent={**self.absent, **causes})
