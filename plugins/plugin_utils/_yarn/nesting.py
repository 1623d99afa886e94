"""Nests Hadoop's properties into the collection's variables: the reverse of properties.py."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._yarn.hadoop.names import LABEL_SETTINGS, LABELS, PREFIX, short
from ...module_utils._yarn.queues.tree import queue_names
from ...module_utils._yarn.reading.xmlfile import Properties
from .._layers.rules import REPLACE, split_key
from .properties import is_queue_name
from .variables import BY_FULL_NAME, BY_LABEL, CHILDREN, LISTS, QUEUES, RULES, SCHEDULER

_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}|(?P<fraction>-?[0-9]+\.[0-9]+)")

Settings = dict[str, Any]


def nest(properties: Properties) -> Settings:
    """The two layered variables, by name."""
    left = {key: found.value for key, found in properties.items()}
    queues: dict[str, Settings] = {}
    root = _declare(f"{PREFIX}root", left, queues)
    scheduler: Settings = {}
    by_full_name: Settings = {}
    for key, text in left.items():
        owner = key.rpartition(".")[0]
        while owner and owner not in queues:
            owner = owner.rpartition(".")[0]
        name = key[len(owner) + 1 :] if owner else short(key)
        is_reserved = name in ((CHILDREN, BY_LABEL) if owner else (BY_FULL_NAME,))
        if is_reserved or not name or name.startswith(PREFIX) or not key.startswith(PREFIX):
            by_full_name[_key(key)] = _value(key, text)
        else:
            _put(queues[owner] if owner else scheduler, name, text, takes_labels=bool(owner))
    for settings in queues.values():
        if CHILDREN in settings:
            settings[CHILDREN] = settings.pop(CHILDREN)
    if by_full_name:
        scheduler[BY_FULL_NAME] = by_full_name
    return {SCHEDULER: scheduler, QUEUES: {"root": root}}


def _declare(path: str, left: dict[str, str], queues: dict[str, Settings]) -> Settings:
    """A queue with its descendants. A list that no map can stand for, such as `a,a`, stays a plain property."""
    settings = queues[path] = {}
    names = queue_names(left.get(f"{path}.{CHILDREN}", ""))
    if names and len(set(names)) == len(names) and all(map(is_queue_name, names)):
        del left[f"{path}.{CHILDREN}"]
        settings[CHILDREN] = {_key(name): _declare(f"{path}.{name}", left, queues) for name in names}
    return settings


def _put(settings: Settings, name: str, text: str, takes_labels: bool) -> None:
    first, label, rest = [*name.split(".", 2), "", ""][:3]
    if takes_labels and first == LABELS and rest in LABEL_SETTINGS:
        settings, name = settings.setdefault(BY_LABEL, {}).setdefault(_key(label), {}), rest
    settings[_key(name)] = _value(name, text)


def _key(name: str) -> str:
    """A name that ends like an operator needs a real one after it."""
    return name + REPLACE if split_key(name)[1] else name


def _value(name: str, text: str) -> Any:
    """The plainest YAML that is written back as exactly this text."""
    if name in LISTS and "," in text and ",".join(RULES.split(text)) == text:
        return RULES.split(text)
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number["fraction"] else int(text)
        return value if str(value) == text else text
    return {"true": True, "false": False}.get(text, text)
