"""One cluster's whole configuration, in the form that a parsed slurm.conf has."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ....module_utils._findings import Place
from ....module_utils._slurm.accounts.members import empty_roster
from ....module_utils._slurm.conf.config import Config, Setting
from ....module_utils._slurm.conf.meaning import OLD_CONTROLLER_KEYS
from ....module_utils._slurm.protocol.surveys import Accounts, Reservations, Roster
from ..._inventory.hiding import Secrets
from ..._layers.value import Value
from ..inventory.cluster import Cluster
from .facts import Facts
from .nodes import Node


@dataclass
class Model:
    cluster: Cluster
    facts: Facts
    # Each cluster-wide layered variable, with the history of every value.
    merged: dict[str, Value]
    nodes: dict[str, Node]
    config: Config
    # The site's own files beside slurm.conf, where every user may read them.
    public_files: dict[str, bytes] = field(default_factory=dict)
    # Where each of the site's own files is declared, and the names of those that are programs.
    site_files: dict[str, Place] = field(default_factory=dict)
    site_programs: set[str] = field(default_factory=set)
    accounts: Accounts = field(default_factory=dict)
    # As in AccountsRequest.
    chosen_defaults: list[str] = field(default_factory=list)
    user_spellings: list[str] = field(default_factory=list)
    roster: Roster = field(default_factory=empty_roster)
    # Under `user` and the name, where a user is declared, or the Unix group that gives the user an account.
    account_places: dict[tuple[str, str], Place] = field(default_factory=dict)
    reservations: Reservations = field(default_factory=dict)
    # By partition, where the DefMemPerCPU that was derived for it comes from.
    memory_reasons: dict[str, str] = field(default_factory=dict)

    def settings(self, name: str) -> list[Setting]:
        return self._global_settings.get(name, [])

    def first(self, name: str) -> Setting | None:
        return next(iter(self.settings(name)), None)

    def setting(self, name: str, default: str = "") -> str:
        return next((found.value for found in self.settings(name)), default)

    def place_of(self, name: str) -> Place:
        """Where a setting is made, or else the inventory as a whole."""
        return next((found.place for found in self.settings(name)), self.cluster.inventory.place)

    def place_of_partition(self, name: str) -> Place:
        leads = self.settings("PartitionName")
        return next(
            (lead.place for lead in leads if lead.value == name and lead.place.line), self.cluster.inventory.place
        )

    def controller_addresses(self) -> dict[str, str]:
        """By hostname, the primary first."""
        listed = [setting.value.rstrip(")").partition("(")[::2] for setting in self.settings("SlurmctldHost")]
        pairs = listed or [(self.setting(name), self.setting(address)) for name, address in OLD_CONTROLLER_KEYS]
        return {name: address or name for name, address in pairs if name}

    @property
    def secrets(self) -> Secrets:
        return self.cluster.inventory.secrets

    @property
    def name(self) -> str:
        return self.setting("ClusterName")

    @property
    def slurm_user(self) -> str:
        return self.setting("SlurmUser", "root")

    @property
    def uses_slurmdbd(self) -> bool:
        return "slurmdbd" in self.setting("AccountingStorageType")

    @property
    def uses_munge(self) -> bool:
        return "munge" in self.setting("AuthType", "munge") or "munge" in self.setting("CredType", "munge")

    @cached_property
    def node_of(self) -> dict[str, Node]:
        """By inventory host."""
        return {node.host: node for node in self.nodes.values() if node.host}

    @cached_property
    def _global_settings(self) -> dict[str, list[Setting]]:
        by_name: dict[str, list[Setting]] = {}
        for line in self.config.slurm.lines:
            by_name.setdefault(line[0].key, []).append(line[0])
        return by_name
