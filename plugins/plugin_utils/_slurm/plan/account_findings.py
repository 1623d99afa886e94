"""What the controller's survey of accounts, users and QOS shows to be wrong with the plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._findings import Finding, did_you_mean, error, warning
from ....module_utils._slurm.enforcement import enforced
from ....module_utils._slurm.values import split
from ....module_utils._slurm.versions import V25_11
from .cluster_plan import ClusterPlan

_NAMES_SHOWN = 10


def account_findings(plan: ClusterPlan) -> Iterator[Finding]:
    if plan.accounts is None:
        return
    model, notes = plan.model, plan.observed.controller["account_notes"]
    if unknown := notes["unknown"]:
        message = (
            f"{plan.observed.state_host} has no Unix account for {some_names(unknown)}, and Slurm accepts no job "
            "under such a name. Correct slurm_users, or create the account on every host. A name with capitals "
            "also needs PreserveCaseUser in slurmdbd's Parameters."
        )
        yield warning("user-unknown", message, model.account_places["user", unknown[0]])
    words = enforced(model.setting("AccountingStorageEnforce"))
    if notes["busy"] and "associations" in words and "limits" not in words:
        message = (
            f"{some_names(notes['busy'])} can still submit jobs in an account that is no longer declared. Slurm keeps "
            "an association while it has jobs, and bars it only with `limits` in AccountingStorageEnforce."
        )
        yield warning("limits-unenforced", message, model.place_of("AccountingStorageEnforce"))
    if notes["qos"]:
        yield from _unknown_qos(plan, [*notes["qos"], *plan.accounts["declared"]["qos"]])


def some_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _unknown_qos(plan: ClusterPlan, known: list[str]) -> Iterator[Finding]:
    """The rehearsal cannot see this, because it has no database."""
    keys = ("QOS", "AllowQos") if plan.model.facts.version >= V25_11 else ("QOS",)
    for name, partition in plan.meaning.partitions.items():
        for qos in (each for key in keys for each in split(partition.settings.get(key, "").lower())):
            if qos not in known:
                message = (
                    f"The partition {name} names the QOS {qos}, which neither slurm_qos nor the database has, so "
                    f"slurmctld does not start with it. Declare it, or take it off the partition."
                    f"{did_you_mean(qos, known)}"
                )
                yield error("accounts-invalid", message, plan.model.place_of_partition(name))
