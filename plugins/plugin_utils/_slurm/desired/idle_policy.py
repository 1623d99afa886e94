"""Finds the settings of accounts, users and QOS that do nothing, because slurm.conf lacks what they need."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ....module_utils._findings import Finding, has_errors, warning
from ....module_utils._slurm.accounts.settings import SETTINGS, comparable, effective_qos
from ....module_utils._slurm.conf.meaning import enforced
from ....module_utils._slurm.conf.tables.behaviour import MULTIFACTOR_BY_DEFAULT
from ....module_utils._slurm.conf.values import leading_int
from ..access.verdict import Origin
from ..model.access import source_of
from ..model.model import Model

_ORDERS_NO_JOBS = "does not order jobs"


class _Row(NamedTuple):
    entity: str
    names: tuple[str, ...]
    effect: str
    # What slurm_config lacks for them. Empty where it has all.
    lacking: str


def idle_policy_findings(model: Model) -> Iterator[Finding]:
    """One for each cause, at the first setting that it makes idle."""
    # Accounts with errors may be their own ancestors.
    if not model.uses_slurmdbd or has_errors(model.cluster.findings):
        return
    for row in _rows(model):
        if row.lacking and (origin := next(_declared(model, row), None)):
            message = f"{origin.name} on {origin.owner} {row.effect} without {row.lacking}. Set that, or remove it."
            yield warning("setting-ineffective", message, source_of(model, origin).place)
    for name, settings in model.accounts.get("qos", {}).items():
        if (
            _is_set("qos", "UsageThreshold", settings)
            and "enforceusagethreshold" not in settings.get("Flags", "").lower()
        ):
            origin = Origin("qos", name, "UsageThreshold", "")
            message = f"UsageThreshold on {origin.owner} does nothing without its flag EnforceUsageThreshold. Add that."
            yield warning("setting-ineffective", message, source_of(model, origin).place)


def _rows(model: Model) -> list[_Row]:
    default = "multifactor" if MULTIFACTOR_BY_DEFAULT.covers(model.facts.version) else "basic"
    preemption = model.setting("PreemptType").lower().removeprefix("preempt/")

    def weight(name: str) -> str:
        plugin = "PriorityType=priority/multifactor" if "basic" in model.setting("PriorityType", default) else ""
        return " and ".join(filter(None, (plugin, "" if leading_int(model.setting(name)) else name)))

    by_qos = "" if preemption == "qos" else "PreemptType=preempt/qos"
    is_listing = "qos" in enforced(model.setting("AccountingStorageEnforce"))
    accruing = ("GrpJobsAccrue", "MaxJobsAccrue", "MaxJobsAccruePerAccount", "MaxJobsAccruePerUser")
    return [
        _Row("association", ("Fairshare",), _ORDERS_NO_JOBS, weight("PriorityWeightFairshare")),
        _Row("association", ("Priority",), _ORDERS_NO_JOBS, weight("PriorityWeightAssoc")),
        # preempt/qos goes by the priority of a QOS itself.
        _Row("qos", ("Priority",), _ORDERS_NO_JOBS, by_qos and weight("PriorityWeightQOS")),
        *(_Row(entity, accruing, _ORDERS_NO_JOBS, weight("PriorityWeightAge")) for entity in ("association", "qos")),
        _Row("qos", ("Preempt", "PreemptMode", "GraceTime"), "does nothing", by_qos),
        _Row("qos", ("PreemptExemptTime",), "does nothing", "PreemptType" if preemption in ("", "none") else ""),
        _Row(
            "association",
            ("QOS",),
            "keeps nobody from any other QOS",
            "" if is_listing or not _has_other_qos(model) else "qos in AccountingStorageEnforce",
        ),
    ]


def _has_other_qos(model: Model) -> bool:
    """Whether some user's list lacks a QOS, so that enforcing the lists would make a difference."""
    rows, every = model.accounts.get("association", {}), {"normal", *model.accounts.get("qos", ())}
    return any(effective_qos(key, rows) != every for key in rows if key != "root||")


def _declared(model: Model, row: _Row) -> Iterator[Origin]:
    for holder, settings in model.accounts.get(row.entity, {}).items():
        for name in row.names:
            if _is_set(row.entity, name, settings):
                yield Origin(row.entity, holder, name, settings[name])


def _is_set(entity: str, name: str, settings: Mapping[str, str]) -> bool:
    """What Slurm assumes asks for nothing, and neither does a priority of 0 or `off`."""
    return name in SETTINGS[entity] and comparable(entity, name, settings.get(name, "")) not in ("", "0", "off")
