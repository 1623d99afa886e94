"""Reservations, declared with scontrol's own setting names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import combinations

from .....module_utils._findings import Place, did_you_mean
from .....module_utils._slurm.conf.config import Config
from .....module_utils._slurm.conf.meaning import meaning
from .....module_utils._slurm.conf.values import split, to_seconds
from .....module_utils._slurm.hostlist import expand, fold
from .....module_utils._slurm.reservations.settings import (
    ADMITTED,
    FLAGS,
    KEYS,
    NODE_GROUPS,
    RECURRING,
    SINCE,
    UNTIL,
    Settings,
    flags_of,
    flags_text,
    is_partial,
    key_of,
    licenses_of,
)
from .....module_utils._slurm.reservations.times import NEVER, coincide, end_of, is_relative, recurrence, to_moment
from .....module_utils._slurm.software.versions import V23_11, version_text
from ...._layers.merge import is_map_or_null
from ...._layers.value import Value
from ...inventory.groups import short_name
from ...inventory.spelling import names_in, text_of
from ...model.members import EVERY_NODE, Membership
from ...model.model import Model
from ..reserved_time import blockages
from .part import Part

VARIABLE = "slurm_reservations"
# Slurm separates a job's reservations with commas, and its database takes no quotes.
_NAME = re.compile(r"[\w.:/+@%#()-]+")
_AMOUNT = re.compile(r"(?i)(cpu|node|mem|(gres|licenses?|bb)[/:]\S+?)([=:]\d\w*)?")
_COUNTS = ("NodeCnt", "CoreCnt")
_REPLACING = ("REPLACE", "REPLACE_DOWN")
# Keys and flags that Slurm refuses together.
_CLASHES = (
    (("Users",), ("Groups",)),
    (("EndTime",), ("Duration",)),
    (("TRES",), ("TRESPerNode",)),
    (("TIME_FLOAT",), RECURRING),
    (RECURRING, RECURRING),
    (_REPLACING, ("Nodes", "CoreCnt", "STATIC_ALLOC", "MAINT")),
)
# The control machine may be in another time zone than the controller.
_ZONES = timedelta(days=1)


class Reservations(Part):
    label = "reservations"

    @cached_property
    def _merged(self) -> Value:
        return self._merge(VARIABLE)

    def is_on(self) -> bool:
        return bool(self._merged.entries())

    def complete(self, model: Model) -> Config:
        self._model, self._files = model, meaning(model.config, self.facts.version)
        model.merged[VARIABLE] = self._merged
        for name, entry in self._merged.entries().items():
            if not _NAME.fullmatch(name):
                self._fail(f"{name!r} cannot name a reservation. Use letters, digits, `_`, `-` and `.`.", entry.place)
            elif is_map_or_null(f"{VARIABLE}.{name}", entry, self.cluster.findings):
                self._add(name, entry)
        self._check_overlaps()
        for blockage in blockages(self._files, model.reservations, datetime.now()):
            self._warning("reservation-blocks-jobs", str(blockage), self._merged.data[blockage.reservations[0]].place)
        return model.config

    def _add(self, name: str, entry: Value) -> None:
        label, known = f"{VARIABLE}.{name}", len(self.cluster.findings)
        values = {key_of(key): value for key, value in entry.entries().items()}
        texts = {key: self._text(label, key, value) for key, value in values.items() if key != NODE_GROUPS}
        settings = {key: text for key, text in texts.items() if text}
        if len(self.cluster.findings) > known:
            return
        is_over = _is_long_over(settings)
        # One that is over may stay in the inventory after its nodes have gone.
        cluster = self.cluster.with_own_findings() if is_over else self.cluster
        naming = {key: values[key] for key in (NODE_GROUPS, "Nodes") if key in values}
        if members := Membership(cluster, self._model.nodes).take(f"reservation {name}", naming):
            named = [*names_in(members.hostlist, members.place, cluster.findings), *(n.name for n in members.nodes)]
            settings["Nodes"] = EVERY_NODE if members.hostlist.upper() == EVERY_NODE else fold(named)
            values.setdefault("Nodes", Value(None, members.place))
        faults = [*_shape_faults(settings), *([] if is_over else self._reference_faults(settings))]
        for key, fault in faults:
            self._fail(f"{label}{fault}", values.get(key, entry).place)
        if not faults:
            self._model.reservations[name] = completed(settings)
        if "Accounts" in settings and not is_over:
            self._check_accounts(label, settings["Accounts"], values["Accounts"].place)

    def _text(self, label: str, key: str, value: Value) -> str:
        if key not in KEYS:
            self._fail(f"{label}: scontrol has no setting {key}.{did_you_mean(key, [*KEYS, NODE_GROUPS])}", value.place)
            return ""
        if value.is_map and key.startswith("TRES"):
            amounts = ((name, text_of(name, each, self.cluster.findings)) for name, each in value.entries().items())
            text = ",".join(f"{name}={amount}" for name, amount in amounts)
        else:
            text = (text_of(f"{label}.{key}", value, self.cluster.findings) or "").strip()
        if key in (*ADMITTED, "Licenses"):
            text = ",".join(item.strip() for item in split(text))
        if text and (fault := self._release_fault(key) or self._value_fault(key, text)):
            self._fail(f"{label}.{key}: {fault}", value.place)
        return text

    def _release_fault(self, word: str) -> str:
        version = self.facts.version
        if version < SINCE.get(word, version):
            return f"{word} needs Slurm {version_text(SINCE[word])}, and the cluster has {version_text(version)}."
        if word in UNTIL and version >= UNTIL[word]:
            return f"Slurm {version_text(UNTIL[word])} has dropped {word}. Remove it."
        return ""

    def _value_fault(self, key: str, text: str) -> str:
        if key in ("StartTime", "EndTime") and not to_moment(text, datetime.now()):
            return f'{text} is not a time. Write one such as "2030-01-31T09:00", "09:00", now or now+2hours.'
        if key in ("Duration", "MaxStartDelay") and (
            to_seconds(text) is None or (key, to_seconds(text)) == ("Duration", 0)
        ):
            return f'{text} is not a length of time. Write minutes, "HOURS:MM:SS" or "DAYS-HH:MM:SS".'
        is_listed = key == "CoreCnt" and self.facts.version < V23_11
        if key in _COUNTS and not all(re.fullmatch("[1-9][0-9]*", n) for n in (split(text) if is_listed else [text])):
            return f"{text} is not a number above 0."
        if key in ADMITTED and len({item.startswith("-") for item in split(text)}) > 1:
            return "Slurm either admits the names in a list, or denies them. Give all of them a minus, or none."
        if key not in ("Comment", "Nodes", "Flags") and " " in text and not key.endswith("Time"):
            return "It holds a space. Separate items with commas, or write a list."
        if key.startswith("TRES") and (odd := [item for item in split(text) if not _AMOUNT.fullmatch(item)]):
            return f"Slurm cannot reserve {odd[0]}. Write an amount such as cpu=4, node=1 or gres/gpu=2."
        if key == "Flags":
            for flag, value in flags_of({key: text}).items():
                if flag not in FLAGS:
                    return f"scontrol has no flag {flag}.{did_you_mean(flag, FLAGS)}"
                if value and (flag != "PURGE_COMP" or to_seconds(value) is None):
                    return f"{flag} cannot be {value}. Only PURGE_COMP takes a value, which is a length of time."
                if fault := self._release_fault(flag):
                    return fault
        return ""

    def _reference_faults(self, settings: Settings) -> Iterator[tuple[str, str]]:
        model = self._model
        partitions = [each.value for each in model.settings("PartitionName")]
        for key in ("PartitionName", "AllowedPartitions"):
            for name in (item.lstrip("-") for item in split(settings.get(key, ""))):
                if name not in partitions:
                    yield key, f" names the partition {name}, which the cluster lacks.{did_you_mean(name, partitions)}"
        if settings.get("Nodes") == "":
            yield "Nodes", " names no node. Give it a group with compute hosts, or Nodes."
        # A dynamic node need not be in the inventory.
        elif settings.get("Nodes", EVERY_NODE) != EVERY_NODE and not model.setting("MaxNodeCount"):
            known = {*model.nodes, *map(short_name, self.cluster.compute)}
            if unknown := fold(set(names_in(settings["Nodes"], Place(""), [])) - known):
                yield "Nodes", f" names {unknown}, which the cluster lacks. Correct Nodes."
        # A plugin or a dynamic node may bring others.
        if "Features" in settings and not (model.setting("NodeFeaturesPlugins") or model.setting("MaxNodeCount")):
            features = {name for node in self._files.nodes.values() for name in split(node.get("Features", ""))}
            for name in sorted(set(re.findall(r"(?<![*\w])[\w.:=+-]+", settings["Features"])) - features):
                yield "Features", f" needs the feature {name}, which no node has.{did_you_mean(name, features)}"
        counts = licenses_of(model.setting("Licenses"))
        for name, count in licenses_of(settings.get("Licenses", "")).items():
            # One with a server is in the database, and one with nodes in resources.yaml.
            if not re.search("[@(]", name) and count > counts.get(name, 0):
                yield "Licenses", f" takes {count} of the license {name}, and the cluster has {counts.get(name, 0)}."

    def _check_accounts(self, label: str, text: str, place: Place) -> None:
        """A site that declares no account makes them by hand."""
        declared = self._model.accounts.get("account", {})
        for name in (item.lstrip("-").lower() for item in split(text)):
            if declared and name not in (*declared, "root"):
                message = (
                    f"{label} names the account {name}, which slurm_accounts lacks. Slurm refuses the reservation "
                    f"unless that account was made by hand.{did_you_mean(name, declared)}"
                )
                self._warning("reservation-account-unknown", message, place)

    def _check_overlaps(self) -> None:
        """Only a warning, because releases differ in how far ahead they look."""
        fixed = {name: own for name, own in self._model.reservations.items() if _is_exclusive(own)}
        nodes = {
            n: set(self._model.nodes if s["Nodes"] == EVERY_NODE else expand(s["Nodes"])) for n, s in fixed.items()
        }
        for first, second in combinations(fixed, 2):
            if (shared := nodes[first] & nodes[second]) and coincide(fixed[first], fixed[second], datetime.now()):
                message = (
                    f"The reservations {first} and {second} take {fold(shared)} at the same time, so Slurm may refuse "
                    "one. Move it, or give it the flag OVERLAP."
                )
                self._warning("reservations-overlap", message, self._merged.data[second].place)

    def _fail(self, message: str, place: Place) -> None:
        self._error("reservation-invalid", message, place)


def _shape_faults(settings: Settings) -> Iterator[tuple[str, str]]:
    """Each with the key that is to blame, and the rest of a sentence that starts with the reservation."""
    flags = flags_of(settings)
    words = [*settings, *flags]
    for ones, others in _CLASHES:
        for one, other in [(a, b) for a in ones for b in others if a != b and a in words and b in words][:1]:
            yield "Flags" if one in flags else other, f" has both {one} and {other}, and can have only one."
    if "StartTime" not in settings or not settings.keys() & {"EndTime", "Duration"}:
        yield "", " needs StartTime, and Duration or EndTime."
    elif start := to_moment(settings["StartTime"], now := datetime.now()):
        end = end_of(settings, start, now)
        # Otherwise the order depends on when they are read.
        is_fixed = len({is_relative(settings[key]) for key in ("StartTime", "EndTime") if key in settings}) == 1
        if end <= start and is_fixed:
            yield "EndTime", " ends before it starts. Correct EndTime."
        elif end == NEVER and recurrence(settings):
            yield "Duration", " recurs, so it must end. Give it a Duration."
    if not settings.keys() & set(ADMITTED):
        yield "", " admits nobody. Give it Users, Accounts or Groups; `groups` in lower case names nodes."
    reserves = ("Nodes", "NodeCnt", "PartitionName", "Licenses", "BurstBuffer", "Watts")
    if not is_partial(settings) and not settings.keys() & set(reserves):
        yield "", " reserves nothing. Give it `groups`, Nodes, NodeCnt, CoreCnt, PartitionName or Licenses."
    if "PART_NODES" in flags and ("PartitionName" not in settings or settings.get("Nodes", EVERY_NODE) != EVERY_NODE):
        yield "Flags", " has PART_NODES, which needs a PartitionName, and ALL as its Nodes."
    if "FORCE_START" in flags and not recurrence(settings):
        yield "Flags", " has FORCE_START, which is only for a reservation that recurs."


def _is_long_over(settings: Settings) -> bool:
    times = [settings.get(key, "") for key in ("StartTime", "EndTime")]
    start = to_moment(times[0], now := datetime.now())
    if not start or any(map(is_relative, times)) or recurrence(settings) or not (times[1] or "Duration" in settings):
        return False
    return end_of(settings, start, now) < now - _ZONES


def _is_exclusive(settings: Settings) -> bool:
    """Whether it takes whole nodes that are known offline, at times that are, and shares them with no other."""
    is_vague = is_partial(settings) or "NodeCnt" in settings or "Nodes" not in settings
    if is_vague or flags_of(settings).keys() & {"OVERLAP", "MAINT", "TIME_FLOAT", "PART_NODES"}:
        return False
    return not any(is_relative(settings.get(key, "")) for key in ("StartTime", "EndTime"))


def completed(settings: Settings) -> Settings:
    """With what scontrol takes for granted, in one order and spelling."""
    flags = flags_of(settings)
    if not is_partial(settings) and not settings.keys() & {"Nodes", "NodeCnt"}:
        if "PartitionName" in settings and not settings.keys() & {"Licenses", "BurstBuffer"}:
            settings = {**settings, "Nodes": EVERY_NODE}
        else:
            flags["ANY_NODES"] = ""
    if settings.get("Nodes") == EVERY_NODE and "PartitionName" in settings:
        flags["PART_NODES"] = ""
    settings = {**settings, "Flags": flags_text(dict(sorted(flags.items())))}
    return {key: settings[key] for key in KEYS if settings.get(key)}
