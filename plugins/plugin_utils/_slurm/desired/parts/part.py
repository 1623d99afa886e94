"""What an optional part of a site can add to the model and to its hosts."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from .....module_utils._findings import Place, error, warning
from .....module_utils._slurm.conf.config import Config
from .....module_utils._slurm.protocol.surveys import HostSurvey
from .....module_utils._slurm.software.operating_systems import System
from ...._layers.value import Value
from ...inventory.cluster import Cluster
from ...model.facts import Facts
from ...model.model import Model
from ...model.nodes import Node
from ...model.settings import ExplicitSettings
from ..resources import DesiredHost


class Host(NamedTuple):
    name: str
    # Any of controller, database, rest, compute and login.
    roles: tuple[str, ...]
    survey: HostSurvey

    @property
    def system(self) -> System:
        return System(**self.survey["os"])


class Part:
    """Each step's default adds nothing. The steps are called in the order in which they stand here."""

    # Where explain says that its settings come from.
    label = ""

    def __init__(self, cluster: Cluster, facts: Facts, explicit: ExplicitSettings) -> None:
        self.cluster = cluster
        self.facts = facts
        self.explicit = explicit

    def is_on(self) -> bool:
        raise NotImplementedError

    def shape_nodes(self, nodes: dict[str, Node]) -> None:
        """Changes nodes in place, before partitions and settings are built."""

    def defaults(self) -> dict[str, Any]:
        """Settings for slurm.conf, below the site's own."""
        return {}

    def additions(self) -> dict[str, list[str]]:
        """Items for slurm.conf's list settings, added to whatever the site has in them."""
        return {}

    def complete(self, model: Model) -> Config:
        """Adds its own file, and reports what it needs and does not find."""
        return model.config

    def variant(self, host: Host) -> Hashable:
        """What, beyond its roles and OS, makes configure_host() differ between two hosts."""
        return None

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        """Adds to what a host should have."""

    # Helpers for the steps.

    def _error(self, code: str, message: str, place: Place) -> None:
        self.cluster.findings.append(error(code, message, place))

    def _warning(self, code: str, message: str, place: Place) -> None:
        self.cluster.findings.append(warning(code, message, place))

    def _merge(self, variable: str) -> Value:
        merged, findings = self.cluster.merged_once(variable, self.facts.system)
        self.cluster.findings += findings
        return merged

    def _peek(self, variable: str) -> Value:
        """Another part's variable, whose faults that part reports."""
        return self.cluster.merged_once(variable, self.facts.system)[0]
