"""Reads the settings of one account, user or QOS, and refuses the values that sacctmgr or slurmdbd would."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from .....module_utils._findings import Place, did_you_mean, error
from .....module_utils._slurm.accounts.settings import (
    ALIASES,
    FRACTION,
    GROUPS,
    LIST,
    NAME,
    NUMBER,
    ROWS,
    SECONDS,
    SETTINGS,
    SHORTHANDS,
    SINCE,
    TRES,
    WORDS,
    comparable,
    known_settings,
    resources,
)
from .....module_utils._slurm.conf.checks.resources import ALWAYS_TRACKED
from .....module_utils._slurm.conf.values import split
from .....module_utils._slurm.software.versions import ALWAYS, Version, version_text
from ...._inventory.options import as_written
from ...._layers.value import Value
from ...inventory.spelling import text_of
from ...model.model import Model
from .tres import TRACKED

UNSAFE = re.compile(r"""[|"'`\\]""")
# The settings whose values are names of QOS.
QOS_SETTINGS = ("QOS", "DefaultQOS", "Preempt")
Settings = dict[str, str]

_LIMIT_PREFIXES = ("Grp", "Max", "Min")
# Slurm cannot unset these, or the association then inherits them, so null only stops declaring them.
_LEFT_BY_NULL = ("DefaultAccount", "DefaultWCKey", "Description", "Organization", "QOS", GROUPS)
_ACTIONS = ("newname", "rawusage")
_NAMED_RESOURCE = re.compile(r"(bb|fs|gres|ic|license)/.+")
_MEANT_RESOURCES = {"gpu": "gres/gpu", "gpus": "gres/gpu", "memory": "mem"}
_PREEMPT_MODES = {"cancel", "cluster", "off", "on", "requeue", "suspend"}
# The database's columns have 32 bits, and Slurm keeps their largest numbers for itself.
_LARGEST, _LARGEST_UNSIGNED = 2**31 - 2, 2**32 - 3


class AccountValues:
    def __init__(self, model: Model, qos: Collection[str]) -> None:
        self._version = model.facts.version
        self._findings = model.cluster.findings
        self._qos = {*qos, "normal"}
        self._tracked = {*ALWAYS_TRACKED, *split(model.setting(TRACKED).lower())} if model.uses_slurmdbd else None
        # Thousands of users share a few values.
        self._faults: dict[tuple[str, str, str], list[str]] = {}
        self.first_limit: Place | None = None

    def settings(self, label: str, entry: Value, *entities: str, own: tuple[str, ...] = ()) -> dict[str, Settings]:
        """By entity. A setting that was deleted with null is empty, which clears it. The keys in `own` are skipped."""
        found: dict[str, Settings] = {entity: {} for entity in entities}
        for key, value in entry.data.items():
            if ALIASES.get(key.lower(), key).lower() in map(str.lower, own):
                continue
            entity, name = known_settings(*entities).get(key.lower(), ("", ""))
            if not name:
                self._fail(f"{label} has {key}, {_unknown(key, entities, own)}", value.place)
                continue
            if name in SHORTHANDS:
                name, resource = SHORTHANDS[name]
                value = Value({resource: value}, value.place)
            text = self._text(label, entity, name, value)
            if text is None:
                continue
            if had := found[entity].get(name):
                if SETTINGS[entity][name] != TRES or resources(had).keys() & resources(text):
                    self._fail(f"{label} sets {name} twice, once as {key}. Keep one.", value.place)
                text = ",".join(filter(None, (had, text)))
            found[entity][name] = text
            if text and name.startswith(_LIMIT_PREFIXES):
                self.first_limit = self.first_limit or value.place
        return found

    def _text(self, label: str, entity: str, name: str, value: Value) -> str | None:
        kind = SETTINGS[entity][name]
        if value.data is None:
            return None if name in _LEFT_BY_NULL or not self._has(SINCE.get((entity, name), ALWAYS)) else ""
        if name == "QOS" and value.data == [] and value.overrode and value.overrode.data:
            message = f"{label}: no QOS is left in the list, so Slurm gives the parent's. Keep one, or write null."
            self._fail(message, value.place)
        if value.is_map and kind == TRES:
            amounts = value.entries().items()
            value = Value([Value(f"{key}={item.typed or item.data}", item.place) for key, item in amounts], value.place)
        if kind == FRACTION and isinstance(value.data, float):
            value = Value(value.data, value.place)
        if name == "PreemptMode" and isinstance(value.data, bool) and (value.typed or "").lower() in _PREEMPT_MODES:
            value = Value(value.typed, value.place)
        text = text_of(name, value, self._findings)
        if text is None or (not text.strip() and name in _LEFT_BY_NULL and name != "QOS"):
            return None
        if kind in (LIST, ROWS, GROUPS):
            text = ",".join(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
        if text == "-1" and kind in (LIST, ROWS):
            return ""
        try:
            comparable(entity, name, text)
        except ValueError:
            message = f"{label}: {name} is not a valid {kind} value. See sacctmgr's manual for its form."
            self._fail(message + as_written(value), value.place)
            return None
        if (entity, name, text) not in self._faults:
            self._faults[entity, name, text] = list(self._faults_of(entity, name, text))
        for fault in self._faults[entity, name, text]:
            self._fail(f"{label}: {fault}", value.place)
        return None if self._faults[entity, name, text] else text

    def _faults_of(self, entity: str, name: str, text: str) -> Iterator[str]:
        kind, items = SETTINGS[entity][name], split(text.strip())
        if not self._has(since := SINCE.get((entity, name), ALWAYS)):
            yield self._too_new(name, since)
        elif kind != GROUPS and UNSAFE.search(text):
            yield f"sacctmgr cannot keep a quote, a bar or a backslash in {name}. Remove it."
        elif text.strip() in ("", "-1"):
            return
        elif len(items) > 1 and name in ("AdminLevel", "DefaultAccount", "DefaultQOS", "DefaultWCKey"):
            yield f"{name} takes one name."
        elif (entity, name) in WORDS:
            yield from self._word_faults(entity, name, items)
        elif name in QOS_SETTINGS:
            yield from self._qos_faults(name, [item.lower() for item in items])
        elif kind == ROWS or name == "DefaultWCKey":
            yield from (
                f"{name} has {item!r}. Use letters, digits and ._@+-." for item in items if not NAME.fullmatch(item)
            )
        elif kind == TRES:
            yield from self._resource_faults(name, text)
        elif kind in (NUMBER, SECONDS) and text.strip().isdecimal():
            largest = _LARGEST_UNSIGNED if name in ("GraceTime", "Priority") else _LARGEST
            if int(text) > largest:
                yield f"{name} is above {largest}, the most that slurmdbd keeps. For no limit, write null."

    def _word_faults(self, entity: str, name: str, items: list[str]) -> Iterator[str]:
        words = WORDS[entity, name]
        releases = {word.lower(): since for word, since in words.items()}
        for item in items:
            if item.lower() not in releases:
                hint = did_you_mean(item, words) or f" It takes {', '.join(words)}."
                yield f"{name} has {item}, which sacctmgr does not know.{hint}"
            elif not self._has(releases[item.lower()]):
                yield self._too_new(f"{name} {item}", releases[item.lower()])
        given = {item.lower() for item in items}
        for rivals in (_PREEMPT_MODES, {"gang", "within"}, {"usersarecoords", "nousersarecoords"}):
            if len(given & rivals) > 1:
                yield f"{name} takes only one of {', '.join(sorted(given & rivals))}."

    def _qos_faults(self, name: str, items: list[str]) -> Iterator[str]:
        signed = [item for item in items if item[0] in "+-"]
        if signed and name != "QOS":
            yield f"{name} has {signed[0]}, but only QOS can change an inherited list. Remove the sign."
        elif signed and len(signed) < len(items):
            yield "QOS either lists all QOS or changes the parent's list. Give a sign to every item, or to none."
        elif len({item[1:] for item in signed}) < len(signed):
            yield "QOS both adds and takes the same QOS. Keep one."
        for qos in (item[1:] if item in signed else item for item in items):
            if qos not in self._qos:
                yield f"{name} names the QOS {qos}, which slurm_qos lacks.{did_you_mean(qos, sorted(self._qos))}"

    def _resource_faults(self, name: str, text: str) -> Iterator[str]:
        for resource, amount in resources(text).items():
            if resource not in ALWAYS_TRACKED and not _NAMED_RESOURCE.fullmatch(resource):
                meant = _MEANT_RESOURCES.get(resource) or (f"gres/{resource}" if resource.startswith("gpu:") else "")
                hint = f" Did you mean {meant}?" if meant else did_you_mean(resource, ALWAYS_TRACKED)
                yield f"{name} names {resource}, which is no TRES.{hint or ' Write one such as cpu or gres/gpu.'}"
            elif self._tracked is not None and resource not in self._tracked:
                yield f"{name} names {resource}, which Slurm does not track. Add it to {TRACKED}, or drop the limit."
            elif int(amount) >= 2**63:
                yield f"{name} has more of {resource} than slurmdbd keeps. For no limit, write null."

    def _has(self, since: Version) -> bool:
        return self._version >= since

    def _too_new(self, what: str, since: Version) -> str:
        return f"{what} needs Slurm {version_text(since)}, and this is {version_text(self._version)}. Remove it."

    def _fail(self, message: str, place: Place) -> None:
        self._findings.append(error("accounts-invalid", message, place))


def _unknown(key: str, entities: tuple[str, ...], own: tuple[str, ...]) -> str:
    if key.lower() in _ACTIONS:
        return "which every run would carry out again. Do it once, with sacctmgr."
    names = [*own, *(name for entity in entities for name in SETTINGS[entity])]
    return f"which is not a setting that can be declared here.{did_you_mean(key, names)}"
