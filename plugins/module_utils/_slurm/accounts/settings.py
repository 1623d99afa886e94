"""sacctmgr's settings, and one spelling for each value, so that a declared one compares with a listed one."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..conf.values import INFINITE, split, to_seconds

NUMBER, FRACTION, SECONDS, TIME, TRES, LIST, WORD = "number", "fraction", "seconds", "time", "tres", "list", "word"


def _of(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


_GROUP_LIMITS = {
    **_of(NUMBER, "GrpJobs GrpJobsAccrue GrpSubmitJobs MinPrioThresh Priority"),
    **_of(TIME, "GrpWall MaxWall"),
    **_of(TRES, "GrpTRES GrpTRESMins GrpTRESRunMins MaxTRES MaxTRESMins MaxTRESPerNode"),
}
SETTINGS = {
    "qos": {
        **_GROUP_LIMITS,
        **_of(NUMBER, "MaxJobsPerUser MaxJobsPerAccount MaxJobsAccruePerUser MaxJobsAccruePerAccount"),
        **_of(NUMBER, "MaxSubmitJobsPerUser MaxSubmitJobsPerAccount"),
        **_of(TRES, "MaxTRESPerUser MaxTRESPerAccount MinTRES"),
        **_of(FRACTION, "LimitFactor UsageFactor UsageThreshold"),
        **_of(LIST, "Flags Preempt PreemptMode"),
        "GraceTime": SECONDS,
        "PreemptExemptTime": TIME,
        "Description": WORD,
    },
    "association": {
        **_GROUP_LIMITS,
        **_of(NUMBER, "Fairshare MaxJobs MaxJobsAccrue MaxSubmitJobs"),
        "QOS": LIST,
        "DefaultQOS": WORD,
    },
    "account": _of(WORD, "Description Organization"),
    "user": _of(WORD, "AdminLevel DefaultAccount"),
}
ALIASES = {
    "grpsubmit": "GrpSubmitJobs",
    "maxjobsaccruepa": "MaxJobsAccruePerAccount",
    "maxjobsaccruepu": "MaxJobsAccruePerUser",
    "maxjobspa": "MaxJobsPerAccount",
    "maxjobspu": "MaxJobsPerUser",
    "maxsubmit": "MaxSubmitJobs",
    "maxsubmitjobspa": "MaxSubmitJobsPerAccount",
    "maxsubmitjobspu": "MaxSubmitJobsPerUser",
    "maxsubmitpa": "MaxSubmitJobsPerAccount",
    "maxsubmitpu": "MaxSubmitJobsPerUser",
    "maxtresminsperjob": "MaxTRESMins",
    "maxtrespa": "MaxTRESPerAccount",
    "maxtresperjob": "MaxTRES",
    "maxtrespu": "MaxTRESPerUser",
    "maxwalldurationperjob": "MaxWall",
    "minpriothreshold": "MinPrioThresh",
    "mintresperjob": "MinTRES",
    "qoslevel": "QOS",
    "share": "Fairshare",
    "shares": "Fairshare",
}
# What sacctmgr lists for a setting that is not set.
_UNSET = {
    ("association", "Fairshare"): "1",
    ("qos", "GraceTime"): "0",
    ("qos", "PreemptMode"): "cluster",
    ("qos", "Priority"): "0",
    ("qos", "UsageFactor"): "1",
    ("user", "AdminLevel"): "none",
}
_SYNONYMS = {"admin": "administrator"}
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?)([kmgtp]?)")


def comparable(entity: str, name: str, text: str) -> str:
    """Empty for a setting that is not set. Raises ValueError for text that sacctmgr would not take."""
    text = text.strip().lower()
    if text in ("", "-1"):
        return ""
    result = _comparable(SETTINGS[entity][name], name, text)
    return "" if result == _UNSET.get((entity, name)) else result


def resources(text: str) -> dict[str, str]:
    """The amounts in a TRES list such as cpu=4,mem=2G. Memory is counted in MiB, and all else in ones."""
    amounts = {}
    for item in filter(None, text.lower().replace(" ", "").split(",")):
        name, __, amount = item.partition("=")
        found = _AMOUNT.fullmatch(amount)
        if not found:
            raise ValueError(item)
        base = "m" if name in ("mem", "vmem") or name.startswith("bb/") else ""
        power = " kmgtp".index(found[2] or base or " ") - " kmgtp".index(base or " ")
        amounts[name] = str(round(float(found[1]) * 1024**power))
    return amounts


def parent_of(key: str, associations: Mapping[str, Mapping[str, str]]) -> str:
    """The association that this one inherits from. That of the root account is in no database."""
    account, user, __ = key.split("|")
    return f"{account if user else associations[key].get('Parent', '').lower()}||"


def is_relative(qos: str) -> bool:
    """Whether an association's own list adds to its parent's or takes from it, as +high,-low does."""
    return qos.startswith(("+", "-"))


def effective_qos(key: str, associations: Mapping[str, Mapping[str, str]]) -> set[str]:
    """The QOS that an association may use. A new cluster gives its root account `normal`."""
    if key not in associations:
        return {"normal"}
    own = associations[key].get("QOS", "").lower()
    if own and not is_relative(own):
        return set(split(own))
    added, taken = ({item[1:] for item in split(own) if item[0] == sign} for sign in "+-")
    return (effective_qos(parent_of(key, associations), associations) | added) - taken


def default_qos(key: str, associations: Mapping[str, Mapping[str, str]]) -> str:
    """An association's own DefaultQOS, or else the one that it inherits, if there is any."""
    if key not in associations:
        return ""
    return associations[key].get("DefaultQOS", "").lower() or default_qos(parent_of(key, associations), associations)


def _comparable(kind: str, name: str, text: str) -> str:
    if kind == TRES:
        return ",".join(f"{resource}={amount}" for resource, amount in sorted(resources(text).items()))
    if kind == LIST:
        return ",".join(sorted({item.strip() for item in text.split(",")} - {""}))
    if kind == FRACTION:
        return f"{float(text):g}"
    if kind == TIME or (kind == SECONDS and ":" in text):
        seconds = to_seconds(text)
        if seconds is None:
            raise ValueError(text)
        is_in_minutes = name in ("GrpWall", "MaxWall")
        return "" if seconds == INFINITE else str(-(-seconds // 60) * 60 if is_in_minutes else seconds)
    if kind == WORD or (name, text) == ("Fairshare", "parent"):
        return _SYNONYMS.get(text, text) if name == "AdminLevel" else text
    if not text.isdecimal():
        raise ValueError(text)
    return str(int(text))
