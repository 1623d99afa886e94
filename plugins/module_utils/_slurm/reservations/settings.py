"""The settings and flags of a reservation as scontrol takes them, and as it shows them again."""

from __future__ import annotations

from collections.abc import Mapping

from ..conf.values import split, to_seconds
from ..hostlist import expand, fold
from ..software.versions import V23_02, V23_11, V24_05, V25_05, V25_11, Version

Settings = dict[str, str]

# Our own key, for inventory groups. In any other letter case it is Slurm's Groups, which names Unix groups.
NODE_GROUPS = "groups"
TIMES = ("StartTime", "EndTime", "Duration")
ADMITTED = ("Users", "Groups", "Accounts", "QOS", "AllowedPartitions")
# These reserve parts of nodes. scontrol shows only what has come of them.
PARTIAL = ("CoreCnt", "TRES", "TRESPerNode")
PLACEMENT = ("Nodes", "NodeCnt", "PartitionName", "Features", *PARTIAL)
OTHERS = ("Licenses", "BurstBuffer", "MaxStartDelay", "Comment")
KEYS = (*TIMES, *ADMITTED, *PLACEMENT, "Flags", *OTHERS, "Watts")
LISTS = (*ADMITTED, NODE_GROUPS, "Nodes", "Flags", "Licenses", "BurstBuffer")

RECURRING = ("HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY")
REMOVABLE_FLAGS = (*RECURRING, "ANY_NODES", "FLEX", "IGNORE_JOBS", "MAGNETIC", "MAINT", "PURGE_COMP", "USER_DELETE")
ADDABLE_FLAGS = (*REMOVABLE_FLAGS, "NO_HOLD_JOBS_AFTER_END", "OVERLAP", "REPLACE", "REPLACE_DOWN", "STATIC_ALLOC")
FLAGS = (*ADDABLE_FLAGS, "FIRST_CORES", "FORCE_START", "PART_NODES", "TIME_FLOAT")
# Of keys and flags, the first release that has each, and the first that no longer does.
SINCE: dict[str, Version] = {
    "Comment": V23_02,
    "HOURLY": V23_02,
    "TRESPerNode": V23_11,
    "USER_DELETE": V24_05,
    "FORCE_START": V25_05,
    "AllowedPartitions": V25_11,
    "QOS": V25_11,
}
UNTIL: dict[str, Version] = {"FIRST_CORES": V23_11, "Watts": V24_05}

_KEY_OF = {
    **{key.lower(): key for key in KEYS},
    "account": "Accounts",
    "user": "Users",
    "partition": "PartitionName",
    "nodecount": "NodeCnt",
    **dict.fromkeys(("corecount", "cpucnt", "cpucount"), "CoreCnt"),
}
_FLAG_OF = {"MAINTENANCE": "MAINT", "STATIC": "STATIC_ALLOC", "LICENSE_ONLY": "ANY_NODES", "PROMISCUOUS": "MAGNETIC"}
_PURGE_SECONDS = 300


def key_of(name: str) -> str:
    """scontrol's own spelling, or the name itself where it has no such key."""
    return name if name == NODE_GROUPS else _KEY_OF.get(name.lower(), name)


def names_of(key: str) -> list[str]:
    """The names under which an inventory may have it, in lower case."""
    return [name for name, meant in _KEY_OF.items() if meant == key]


def flags_of(settings: Mapping[str, str]) -> dict[str, str]:
    """By name, each flag with its value. Only PURGE_COMP has one."""
    pairs = (item.strip().upper().partition("=") for item in split(settings.get("Flags", "")))
    return {_FLAG_OF.get(name, name): value for name, __, value in pairs}


def flags_text(flags: Mapping[str, str]) -> str:
    return ",".join(f"{name}={value}" if value else name for name, value in flags.items())


def is_partial(settings: Mapping[str, str]) -> bool:
    return any(key in settings for key in PARTIAL)


def licenses_of(text: str) -> dict[str, int]:
    pairs = (item.replace("*", ":").partition(":") for item in split(text))
    return {name: int(count) if count.isdecimal() else 1 for name, __, count in pairs}


def comparable(key: str, text: str) -> object:
    """Equal for two spellings of one value."""
    if key in ADMITTED:
        return set(split(text.lower() if key in ("Accounts", "QOS") else text))
    if key == "Nodes":
        return set(expand(text))
    if key == "Licenses":
        return licenses_of(text)
    if key == "MaxStartDelay":
        return to_seconds(text or "0")
    if key == "Flags":
        flags = flags_of({key: text})
        purge = "PURGE_COMP" in flags and (to_seconds(flags["PURGE_COMP"] or "0") or _PURGE_SECONDS)
        # The first acts only while the reservation is made, and Slurm sets the second by itself.
        return flags.keys() - {"FORCE_START", "PART_NODES"}, purge
    return text


def as_declared(shown: Mapping[str, str]) -> Settings:
    """The settings that would make a reservation like the one that scontrol shows."""
    flags = flags_of(shown)
    # Duration is taken in whole minutes.
    end = "Duration" if shown["Duration"].endswith(":00") else "EndTime"
    settings = {key: shown.get(key, "") for key in ("StartTime", end, *ADMITTED)}
    if "TIME_FLOAT" in flags:
        settings["StartTime"] = f"now+{shown['MinutesAhead']}minutes"
    if "ALL_NODES" in flags or "PART_NODES" in flags:
        settings["Nodes"] = "ALL"
    elif "SPEC_NODES" in flags:
        settings["Nodes"] = fold(expand(shown["Nodes"]))
    elif shown["Nodes"]:
        settings["NodeCnt"] = shown["NodeCnt"]
    if "CoreIDs" in shown:
        settings["CoreCnt"] = shown["CoreCnt"]
    settings["TRES"] = ",".join(item for item in split(shown.get("TRES", "")) if item.startswith("gres/"))
    settings["Flags"] = flags_text({name: value for name, value in flags.items() if name in FLAGS})
    settings.update({key: shown.get(key, "") for key in ("PartitionName", "Features", *OTHERS)})
    return {key: text for key, text in settings.items() if text}
