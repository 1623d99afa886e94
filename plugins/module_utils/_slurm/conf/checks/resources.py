"""Trackable resources (TRES): the list of them, and the weights given to them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..values import FLOAT, split
from .context import Context

ALWAYS_TRACKED = ("billing", "cpu", "energy", "fs/disk", "mem", "node", "pages", "vmem")
_PREFIXES = ("bb/", "fs/", "gres/", "ic/", "license/")
_WEIGHT = re.compile(rf"(?:{FLOAT.pattern})?(?:[KMGTP].*)?", re.ASCII | re.IGNORECASE)


def check(site: Context) -> Iterator[Finding]:
    if "AccountingStorageTRES" in site.settings:
        yield from _tracked(site, site.settings["AccountingStorageTRES"])
    tracked = {*ALWAYS_TRACKED, *site.words("AccountingStorageTRES")}
    if "gres/gpu" in tracked:
        tracked |= {"gres/gpumem", "gres/gpuutil"}
    weights = [("node", "TRESWeights"), ("partition", "TRESBillingWeights")]
    if site.is_multifactor:
        weights.append(("slurm", "PriorityWeightTRES"))
    for __, _option, setting in site.in_force(weights):
        yield from _weights(site, setting, tracked)


def _tracked(site: Context, setting: Setting) -> Iterator[Finding]:
    for name in (item.strip(" '") for item in split(setting.value)):
        if name.lower() in ALWAYS_TRACKED:
            continue
        if not name.lower().startswith(_PREFIXES):
            advice = site.advice(
                name, ALWAYS_TRACKED, f"Write one such as gres/{shown(name)} or license/{shown(name)}."
            )
            yield finding("tres-unknown", f"{shown(name)} is not a kind of trackable resource. {advice}", setting.place)
        elif site.is_complete and not site.has_database:
            message = f"Tracking {shown(name)} needs slurmdbd. Set AccountingStorageType=accounting_storage/slurmdbd."
            yield finding("setting-missing", message, setting.place)


def _weights(site: Context, setting: Setting, tracked: set[str]) -> Iterator[Finding]:
    for item in split(setting.value):
        name, __, weight = item.partition("=")
        if not weight or not _WEIGHT.fullmatch(weight):
            message = f"{shown(item)} in {setting.key} is not a weight. Write one such as CPU=1.0 or Mem=0.25G."
            yield finding("value-invalid", message, setting.place)
        elif name.lower() not in tracked and site.is_complete:
            could_be_tracked = name.lower().startswith(_PREFIXES)
            advice = site.advice(
                name, tracked, "Add it to AccountingStorageTRES." if could_be_tracked else "Remove it."
            )
            # The database remembers what any cluster has ever tracked, and slurmctld accepts a weight for all that.
            code = "setting-ineffective" if could_be_tracked and site.has_database else "tres-unknown"
            yield finding(code, f"{setting.key} has {shown(name)}, which is not tracked. {advice}", setting.place)
