"""sacctmgr's settings, and one spelling for each value, so that a declared one compares with a listed one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from ..conf.values import INFINITE, split, to_seconds
from ..software.versions import ALWAYS, V22_05, V23_02, V23_11, V24_05, V25_05, Version

NUMBER, FRACTION, SECONDS, TIME, TRES, LIST, WORD = "number", "fraction", "seconds", "time", "tres", "list", "word"
# Each item of these is a row of its own in the database, which sacctmgr adds and deletes by its name.
ROWS = "rows"
# The one setting that is ours, and that the database does not hold.
GROUPS = "unix_groups"
# sacctmgr splits names at commas and spaces, lists with bars, and strips quotes.
NAME = re.compile(r"\w[\w.@+-]*", re.ASCII)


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
        **_of(TRES, "MaxTRESPerUser MaxTRESPerAccount MaxTRESRunMinsPerUser MaxTRESRunMinsPerAccount MinTRES"),
        **_of(FRACTION, "LimitFactor UsageFactor UsageThreshold"),
        **_of(LIST, "Flags Preempt PreemptMode"),
        "GraceTime": SECONDS,
        "PreemptExemptTime": TIME,
        "Description": WORD,
    },
    "association": {
        **_GROUP_LIMITS,
        **_of(NUMBER, "Fairshare MaxJobs MaxJobsAccrue MaxSubmitJobs"),
        "MaxTRESRunMins": TRES,
        "QOS": LIST,
        **_of(WORD, "DefaultQOS Comment"),
    },
    "account": {"Coordinators": ROWS, "Flags": LIST, **_of(WORD, "Organization Description"), GROUPS: GROUPS},
    "user": {**_of(WORD, "AdminLevel DefaultAccount DefaultWCKey"), "WCKeys": ROWS},
}
# The first release that has each of the newer settings.
SINCE = {("association", "Comment"): V23_02, ("account", "Flags"): V24_05}


def _since(release: Version, words: str) -> dict[str, Version]:
    return dict.fromkeys(words.split(), release)


# The settings that take only certain words, each with the first release that has it.
WORDS = {
    ("qos", "Flags"): {
        **_since(ALWAYS, "DenyOnLimit EnforceUsageThreshold NoDecay NoReserve OverPartQOS PartitionMaxNodes"),
        **_since(ALWAYS, "PartitionMinNodes PartitionTimeLimit RequiresReservation UsageFactorSafe"),
        "Relative": V23_11,
    },
    ("qos", "PreemptMode"): {
        **_since(ALWAYS, "Cancel Cluster Gang Off On Requeue Suspend"),
        "Within": V22_05,
        "Priority": V25_05,
    },
    ("account", "Flags"): _since(V24_05, "UsersAreCoords NoUsersAreCoords"),
    ("user", "AdminLevel"): _since(ALWAYS, "None Operator Admin Administrator SuperUser"),
}
# The older names of single resources of a limit.
SHORTHANDS = {
    "GrpCPUMins": ("GrpTRESMins", "cpu"),
    "GrpCPURunMins": ("GrpTRESRunMins", "cpu"),
    "GrpCPUs": ("GrpTRES", "cpu"),
    "GrpMemory": ("GrpTRES", "mem"),
    "GrpNodes": ("GrpTRES", "node"),
    "MaxCPUMins": ("MaxTRESMins", "cpu"),
    "MaxCPURunMins": ("MaxTRESRunMins", "cpu"),
    "MaxCPUs": ("MaxTRES", "cpu"),
    "MaxCPUsPerUser": ("MaxTRESPerUser", "cpu"),
    "MaxNodes": ("MaxTRES", "node"),
    "MaxNodesPerUser": ("MaxTRESPerUser", "node"),
    "MinCPUs": ("MinTRES", "cpu"),
}
# In a QOS, sacctmgr takes these for the limits on each user.
QOS_ALIASES = {"maxjobs": "MaxJobsPerUser", "maxsubmitjobs": "MaxSubmitJobsPerUser"}
# Before 24.05 sacctmgr sets these only by their short names.
SHORT_NAMES = {"MaxTRESRunMinsPerAccount": "MaxTRESRunMinsPA", "MaxTRESRunMinsPerUser": "MaxTRESRunMinsPU"}
ALIASES = {
    "coordinator": "Coordinators",
    "grpmem": "GrpMemory",
    "grpsubmit": "GrpSubmitJobs",
    "maxcpuminsperjob": "MaxCPUMins",
    "maxcpusperjob": "MaxCPUs",
    "maxcpuspu": "MaxCPUsPerUser",
    "maxjobsaccruepa": "MaxJobsAccruePerAccount",
    "maxjobsaccruepu": "MaxJobsAccruePerUser",
    "maxjobspa": "MaxJobsPerAccount",
    "maxjobspu": "MaxJobsPerUser",
    "maxnodesperjob": "MaxNodes",
    "maxnodespu": "MaxNodesPerUser",
    "maxsubmit": "MaxSubmitJobs",
    "maxsubmitjobspa": "MaxSubmitJobsPerAccount",
    "maxsubmitjobspu": "MaxSubmitJobsPerUser",
    "maxsubmitpa": "MaxSubmitJobsPerAccount",
    "maxsubmitpu": "MaxSubmitJobsPerUser",
    "maxtresminsperjob": "MaxTRESMins",
    "maxtresminspj": "MaxTRESMins",
    "maxtrespa": "MaxTRESPerAccount",
    "maxtresperjob": "MaxTRES",
    "maxtrespj": "MaxTRES",
    "maxtrespn": "MaxTRESPerNode",
    "maxtrespu": "MaxTRESPerUser",
    "maxtresrunminspa": "MaxTRESRunMinsPerAccount",
    "maxtresrunminsperacct": "MaxTRESRunMinsPerAccount",
    "maxtresrunminspu": "MaxTRESRunMinsPerUser",
    "maxwalldurationperjob": "MaxWall",
    "mincpusperjob": "MinCPUs",
    "minpriothreshold": "MinPrioThresh",
    "mintresperjob": "MinTRES",
    "partitions": "Partition",
    "qoslevel": "QOS",
    "share": "Fairshare",
    "shares": "Fairshare",
    "wckey": "WCKeys",
}
# What sacctmgr lists for a setting that is not set.
_UNSET = {
    ("association", "Fairshare"): "1",
    ("qos", "GraceTime"): "0",
    ("qos", "Priority"): "0",
    ("qos", "UsageFactor"): "1",
}
# Among WORDS, those that sacctmgr lists as another, and those that stand for nothing.
_SYNONYMS = {
    **dict.fromkeys(("admin", "superuser"), "administrator"),
    "on": "suspend",
    **dict.fromkeys(("cluster", "none", "nousersarecoords", "off"), ""),
}
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?)(?:([kmgtp])i?b?)?", re.ASCII)
_FRACTION = re.compile(r"\d{1,15}\.?\d*(e-\d+)?|\.\d+", re.ASCII)


@cache
def known_settings(*entities: str) -> dict[str, tuple[str, str]]:
    """By each key in lower case that sacctmgr takes for those entities, its entity and its usual name."""
    known = {name.lower(): (entity, name) for entity in entities for name in SETTINGS[entity]}
    known.update(
        {
            name.lower(): (known[full.lower()][0], name)
            for name, (full, __) in SHORTHANDS.items()
            if full.lower() in known
        }
    )
    if "qos" in entities:
        known.update({alias: ("qos", name) for alias, name in QOS_ALIASES.items()})
    return {**known, **{alias: known[name.lower()] for alias, name in ALIASES.items() if name.lower() in known}}


def other_names(key: str) -> set[str]:
    """The names under which a setting that is written like this may show in a command."""
    name = ALIASES.get(key.lower(), key).lower()
    limits = (limit for short, (limit, __) in SHORTHANDS.items() if short.lower() == name)
    short = (short for full, short in SHORT_NAMES.items() if full.lower() == name)
    return {name, QOS_ALIASES.get(name, name), *limits, *short}


@lru_cache(maxsize=4096)
def comparable(entity: str, name: str, text: str) -> str:
    """Empty for a setting that is not set. Raises ValueError for text that sacctmgr would not take."""
    text = text.strip().lower()
    if text in ("", "-1"):
        return ""
    if (entity, name) in WORDS:
        return ",".join(sorted({_SYNONYMS.get(word, word) for word in split(text)} - {""}))
    result = _comparable(SETTINGS[entity][name], name, text)
    return "" if result == _UNSET.get((entity, name)) else result


def resources(text: str) -> dict[str, str]:
    """The amounts in a TRES list such as cpu=4,mem=2G. Memory is counted in MiB, and all else in ones."""
    amounts = {}
    for item in filter(None, text.lower().replace(" ", "").split(",")):
        name, __, amount = item.partition("=")
        if amount == "-1":
            continue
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
    return qos.startswith(("+", "-")) and qos != "-1"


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
    if kind in (LIST, ROWS, GROUPS):
        return ",".join(sorted({item.strip() for item in text.split(",")} - {""}))
    if kind == FRACTION:
        if not _FRACTION.fullmatch(text):
            raise ValueError(text)
        return f"{float(text):f}".rstrip("0").rstrip(".")
    if kind == TIME or (kind == SECONDS and ":" in text):
        seconds = to_seconds(text)
        if seconds is None:
            raise ValueError(text)
        is_in_minutes = name in ("GrpWall", "MaxWall")
        return "" if seconds == INFINITE else str(-(-seconds // 60) * 60 if is_in_minutes else seconds)
    if kind == WORD or (name, text) == ("Fairshare", "parent"):
        return text
    if not (text.isascii() and text.isdecimal()):
        raise ValueError(text)
    return str(int(text))
