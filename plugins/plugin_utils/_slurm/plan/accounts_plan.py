"""The plan of the playbook accounts, in which the cluster keeps the files that it has."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from ....module_utils._findings import Place
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.software.daemons import RequiredAction
from ..._layers.value import Value
from ..._munge.key import Choice
from ..._munge.plan import MungePlan
from ..desired.parts.accounts import Accounts
from ..desired.parts.reservations import Reservations
from ..inventory.cluster import Cluster
from ..model.facts import Facts, host_facts
from ..model.files import config_of_files
from ..model.model import Model
from ..model.nodes import build_nodes
from ..model.settings import ExplicitSettings
from ..observed.cluster import ObservedCluster
from .cluster_plan import ClusterPlan
from .reservations import ReservationPlan


class AccountsPlan(ClusterPlan):
    """It has no work for any host. Only its accounts and reservations come from the inventory."""

    has_work = False

    def __init__(self, observed: ObservedCluster, facts: Facts) -> None:  # pylint: disable=super-init-not-called
        # The operation has refused a cluster without verified files.
        self.observed, self.meaning, self.files = observed, cast(Meaning, observed.verified), observed.verified_files
        self.model = _model(observed, facts)
        self.findings = self.model.cluster.findings
        self.model.secrets.add_earlier(observed.record.get("vaulted", ()), self.files.values())
        self.differences, self.action, self.starts_enforcing = [], RequiredAction.NOTHING, False
        self.desired, self.work, self.keys, self.departures = {}, {}, {}, {}
        self.munge = MungePlan(observed.cluster.name, Choice(), {}, "", [])
        self.reservations = ReservationPlan(self.model, observed)
        self.job_risks = self.reservations.with_risks([])


def _model(observed: ObservedCluster, facts: Facts) -> Model:
    cluster, others = observed.cluster.with_own_findings(), observed.cluster.with_own_findings()
    cluster.inventory.host_facts = host_facts(facts)
    with _left_to_site(others):
        explicit = ExplicitSettings(others, facts)
    accounts, reservations = Accounts(cluster, facts, explicit), Reservations(cluster, facts, explicit)
    nodes = {}
    if reservations.is_on():
        with _left_to_site(others):
            nodes = build_nodes(others, facts, explicit.text("SlurmdParameters"))
        # A node that a mistake has left out would be taken from the reservations of its groups.
        if {*cluster.compute}.intersection(observed.remembered) - {node.host for node in nodes.values()}:
            cluster.findings += others.findings
    merged = {name: Value({}, Place("")) for name in ("slurm_config", "slurm_partitions")}
    model = Model(cluster, facts, merged, nodes, config_of_files(observed.verified_files, facts.version))
    for part in (accounts, reservations):
        if part.is_on():
            part.complete(model)
    return model


@contextmanager
def _left_to_site(cluster: Cluster) -> Iterator[None]:
    """Keeps the mistakes in other variables from the inventory's findings, which would stop the run."""
    findings = cluster.inventory.findings
    known = len(findings)
    yield
    cluster.findings += findings[known:]
    del findings[known:]
