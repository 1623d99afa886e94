"""Flattens the merged variables into Hadoop's properties, each placed at the YAML line that set it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping

from ...module_utils._findings import Finding, did_you_mean, error
from ...module_utils._secrets import is_named_like_password
from ...module_utils._yarn.hadoop.java import trim
from ...module_utils._yarn.hadoop.names import (
    LABELS,
    PREFIX,
    QUEUE_SETTINGS,
    SCHEDULER_SETTINGS,
    TEMPLATES,
    USER_WEIGHT,
    short,
)
from ...module_utils._yarn.hadoop.versions import Hadoop
from ...module_utils._yarn.reading.xmlfile import Property
from .._inventory.hiding import Secrets
from .._layers.value import Value
from .variables import BY_FULL_NAME, BY_LABEL, CHILDREN, MOVED_FROM, QUEUES, SCHEDULER

JSON_RULES = "mapping-rule-json"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SETTINGS = {**SCHEDULER_SETTINGS, **QUEUE_SETTINGS, "weight": USER_WEIGHT}
# The words that start a dotted name, and so may hold a map. Any other map is a slip of indentation.
_STEMS = {
    name.partition(".")[0]
    for name in (*QUEUE_SETTINGS, *SCHEDULER_SETTINGS, *TEMPLATES, "user-settings.", f"{LABELS}.")
    if "." in name
}


class Fault(Exception):
    def __init__(self, code: str, message: str, value: Value) -> None:
        self.finding = error(code, message, value.place)


def spell(name: str, value: Value) -> str:
    """`name` is the property's, without the scheduler's prefix."""
    if name == JSON_RULES and value.is_map:
        for leaf in value.leaves():
            _word(name, "", leaf)
        return json.dumps(value.plain())
    kind = kind_of(name)
    if not value.is_list:
        return writable(name, _word(name, kind, value), value)
    for item in value.data:
        if item.is_map or item.is_list or item.data is None:
            raise Fault("value-unwritable", f"{name} takes a value or a list of values. Write each as text.", item)
    text = ",".join(_word(name, "text", item) for item in value.data)
    # YAML takes an unquoted [memory=4096,vcores=4] for a list.
    if kind == "capacity" or name.endswith("acl_application_max_priority"):
        text = f"[{text}]"
    # Hadoop skips an empty value. Its way to write "none" is one space.
    return writable(name, text or " ", value)


def writable(name: str, text: str, value: Value) -> str:
    if found := _NOT_IN_XML.search(text):
        message = f"{name!r} holds the character U+{ord(found[0]):04X}, which XML cannot hold. Remove it."
        raise Fault("value-unwritable", message, value)
    return text


def kind_of(name: str) -> str:
    """The type in which Hadoop reads a property, going by the end of its name. Empty for an unknown one."""
    parts = name.split(".")
    endings = (".".join(parts[-count:]) for count in (3, 2, 1))
    return next((_SETTINGS[ending].kind for ending in endings if ending in _SETTINGS), "")


def _word(name: str, kind: str, value: Value) -> str:
    is_boolean = isinstance(value.data, bool)
    text = str(value.data).lower() if is_boolean else str(value.data)
    if is_boolean:
        is_changed = kind not in ("bool", "") and value.typed not in (None, text)
    else:
        is_changed = value.is_altered and (kind in ("text", "") or not _is_same_number(value))
    if is_changed:
        message = f'{name}: YAML turns {value.typed} into {text}. Put it in quotes: "{value.typed}".'
        raise Fault("value-altered", message, value)
    return text


def _is_same_number(value: Value) -> bool:
    """True of 33.30 and 0x10, but not of 010 or 1:30."""
    typed = str(value.typed)
    try:
        return bool(value.data == (int(typed, 16) if "0x" in typed else float(typed)))
    except ValueError:
        return False


def flatten(
    merged: Mapping[str, Value], hadoop: Hadoop, findings: list[Finding], secrets: Secrets
) -> dict[str, Property]:
    """By full name: the scheduler's own, then each queue's, parents first."""
    flattener = _Flattener(hadoop, findings, secrets)
    flattener.each("", merged[SCHEDULER], flattener.scheduler_setting)
    flattener.each("", merged[QUEUES], flattener.root)
    return flattener.properties


def is_queue_name(name: str) -> bool:
    return bool(name) and name == trim(name) and "," not in name and "${" not in name


class _Flattener:
    def __init__(self, hadoop: Hadoop, findings: list[Finding], secrets: Secrets) -> None:
        self.properties: dict[str, Property] = {}
        self._hadoop = hadoop
        self._findings = findings
        self._secrets = secrets

    def each(self, prefix: str, value: Value, visit: Callable[[str, str, Value], None]) -> None:
        """Visits a map's entries, child queues last. A faulty one is reported, and the rest go on."""
        if not value.is_map:
            message = f"{short(prefix).rstrip('.')} must be a map of `name: value` lines, or {{}} for an empty one."
            raise Fault("layer-not-a-map", message, value)
        for name, child in sorted(value.entries().items(), key=lambda entry: entry[0] == CHILDREN):
            try:
                visit(prefix, name, child)
            except Fault as fault:
                self._findings.append(fault.finding)

    def scheduler_setting(self, __: str, name: str, value: Value) -> None:
        if name == BY_FULL_NAME:
            if not value.is_map:
                raise Fault("layer-not-a-map", f"{SCHEDULER}.{name} must be a map of `full.name: value` lines.", value)
            self.each("", value, self._add)
        elif name == JSON_RULES:
            self._add(PREFIX, name, value)
        else:
            self._setting(PREFIX, name, value)

    def root(self, __: str, name: str, value: Value) -> None:
        if name != "root":
            message = f"{QUEUES} holds only root. Put {name} under `root: {{queues: ...}}`."
            raise Fault("setting-misplaced", message, value)
        self._queue(PREFIX, name, value)

    def _queue(self, prefix: str, name: str, value: Value) -> None:
        if not is_queue_name(name):
            message = f"{name!r} cannot name a queue. Leave out commas, `${{` and spaces at either end."
            raise Fault("value-unwritable", message, value)
        self.each(f"{prefix}{name}.", value, self._queue_setting)

    def _queue_setting(self, prefix: str, name: str, value: Value) -> None:
        if name == MOVED_FROM:
            return
        if name not in (CHILDREN, BY_LABEL):
            self._setting(prefix, name, value)
        elif not value.is_map:
            example = "prod" if name == CHILDREN else "gpu"
            message = f"{short(prefix)}{name} must be a map by name, such as `{example}: {{capacity: 100}}`."
            raise Fault("layer-not-a-map", message, value)
        elif name == BY_LABEL:
            self.each(f"{prefix}{LABELS}.", value, self._label)
        elif value.entries():
            self._add(prefix, name, Value(",".join(value.entries()), value.place))
            self.each(prefix, value, self._queue)

    def _label(self, prefix: str, name: str, value: Value) -> None:
        self.each(f"{prefix}{name}.", value, self._add)

    def _setting(self, prefix: str, name: str, value: Value) -> None:
        if name.startswith(PREFIX):
            raise Fault("setting-misplaced", f"{name} would get its prefix twice. Leave out `{PREFIX}`.", value)
        if value.is_map and name.partition(".")[0] not in _STEMS:
            hint = did_you_mean(name, (CHILDREN, BY_LABEL, *_STEMS)) or f" A queue belongs under `{CHILDREN}:`."
            raise Fault("setting-misplaced", f"{short(prefix)}{name} cannot hold a map.{hint}", value)
        self._dotted(prefix, name, value)

    def _dotted(self, prefix: str, name: str, value: Value) -> None:
        if value.is_map:
            self.each(f"{prefix}{name}.", value, self._nested)
        else:
            self._add(prefix, name, value)

    def _nested(self, prefix: str, name: str, value: Value) -> None:
        (self._queue_setting if name == BY_LABEL else self._dotted)(prefix, name, value)

    def _add(self, prefix: str, name: str, value: Value) -> None:
        key = prefix + name
        label = short(key)
        if not name or writable(label, key, value) != trim(key):
            raise Fault("value-unwritable", f"{label!r} cannot name a property. Remove the spaces.", value)
        if value.is_map and label != JSON_RULES:
            raise Fault("value-unwritable", f"{label} takes a value or a list of values, not a map.", value)
        if key in self.properties:
            message = f"{label} is written in two ways, here and at {self.properties[key].place}. Keep one."
            raise Fault("layer-duplicate-key", message, value)
        text = spell(label, value)
        if is_named_like_password(key) or any(leaf.secret for leaf in value.leaves()):
            self._secrets.add(label, text, place=value.place)
        if not text and not self._hadoop.streams_xml:
            message = f"Hadoop {self._hadoop.version} skips the empty {label}. Write null to unset it, or [] for none."
            raise Fault("value-unwritable", message, value)
        self.properties[key] = Property(text, value.place)
