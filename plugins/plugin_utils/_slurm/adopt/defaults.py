"""Fits the site's settings to the collection's defaults: those that agree are left out, the others switched off."""

from __future__ import annotations

from typing import Any

from ....module_utils._findings import Author
from ....module_utils._slurm.conf.meaning import canonical
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.software.operating_systems import FAMILIES
from ..._inventory.options import DEFAULTS
from ..._inventory.yaml_writer import Noted
from ..._layers.value import Value, from_plain
from ..desired.parts.tres import TRACKED
from ..inventory.spelling import spell
from ..inventory.variables import settings_of
from ..model.model import Model
from .variables import SECTIONS

_OFF = Noted(None, "Slurm's own default")
# The collection's other defaults follow from these two.
_DECISIVE = ("ProctrackType", "SelectType")
# The defaults for these depend on the hosts, so a value that equals the offline default must still be written.
_UNSETTLED = {
    "AccountingStorageBackupHost",
    "AccountingStorageHost",
    "DbdBackupHost",
    "DbdHost",
    "DefMemPerCPU",
    "ProctrackType",
    *(key for family in FAMILIES.values() for key in family.slurm_config),
}


def draft(variables: dict[str, Any]) -> dict[str, Any]:
    """All the site's settings, and null for those that would bring in more defaults. Its model shows the rest."""
    config = dict(variables["slurm_config"])
    config.update({key: _OFF for key in _DECISIVE if key not in config})
    if "_memory" in str(config.get("SelectTypeParameters")).lower() and "DefMemPerNode" not in config:
        config.setdefault("DefMemPerCPU", _OFF)
    return {**variables, "slurm_config": config}


def fitted(variables: dict[str, Any], model: Model) -> dict[str, Any]:
    """Takes a draft, and its model."""
    result = dict(variables)
    for variable, section in SECTIONS.items():
        if variable in model.merged:
            stated = variables[variable]
            merged = settings_of(section, model.merged[variable])
            # slurmdbd.conf takes some defaults from slurm.conf, and loses those that are switched off there.
            off = {key for key, value in result["slurm_config"].items() if value is _OFF}
            kept = {
                key: value
                for key, value in stated.items()
                if key not in merged
                or key in off
                or _must_stay(key, stated)
                or not _restates(section, key, merged[key])
            }
            result[variable] = {**kept, **{key: _OFF for key in merged if key not in stated}}
    listed = [str(leaf.data).lower() for leaf in from_plain(variables["slurm_config"].get(TRACKED), DEFAULTS).leaves()]
    if added := [name for name in split(model.setting(TRACKED)) if name.lower() not in listed]:
        result["slurm_config"][f"{TRACKED}-"] = Noted(added, "The site does not track these")
    return result


def _must_stay(key: str, stated: dict[str, Any]) -> bool:
    # The profile's parameters hold only with the profile's plugin.
    if key == "SelectTypeParameters":
        return bool(stated["SelectType"] != "select/cons_tres")
    # On live hosts the default would be the machine's real name.
    return key in _UNSETTLED or (key == "SlurmctldHost" and "localhost" in str(stated[key]))


def _restates(section: str, key: str, value: Value) -> bool:
    """Whether the site's value equals the default that it overrode. A built-in value on top only adds to a list."""
    if value.place.author != Author.SITE or value.overrode is None or value.overrode.data is None:
        return False
    ours, theirs = (
        [canonical(section, key, setting.value) for setting in spell(section, {key: each}, [])]
        for each in (value.overrode, value)
    )
    return ours == theirs
