"""Warns about properties that Hadoop never reads, or reads only later, when a mistake costs more."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import lru_cache

from ..._findings import did_you_mean
from ..hadoop import java
from ..hadoop.names import (
    LABEL_SETTINGS,
    LABELS,
    PREFIX,
    QUEUE_SETTINGS,
    SCHEDULER_SETTINGS,
    TEMPLATES,
    USER_WEIGHT,
    Setting,
    short,
)
from ..queues.model import LEAF, PLAN, Queue, Tree
from ..queues.settings import is_user_weight
from ..reading.config import Config

_NAMED_SETTINGS = [
    (re.compile(re.escape(name).replace(r"\*", ".+")), setting)
    for name, setting in SCHEDULER_SETTINGS.items()
    if "*" in name
]
_FIRST_WORDS = {name.partition(".")[0] for name in (*QUEUE_SETTINGS, *TEMPLATES, "user-settings")}
_DOTTED_SETTINGS = tuple(name for name in QUEUE_SETTINGS if "." in name)
_SCOPES = {
    "leaf": "a leaf queue, and children do not inherit it",
    "parent": "a parent queue",
    "reservable": "a reservable queue",
}
_PARSERS: dict[str, Callable[[str], float]] = {
    "int": java.parse_setting_integer,
    "long": lambda text: java.parse_setting_integer(text, 64),
    "float": java.parse_float,
}
# Comparing one name with every other is quadratic, so suggestions are rationed.
_SUGGESTIONS = 200


class _Checker:
    def __init__(self, config: Config, tree: Tree) -> None:
        self._config = config
        self._tree = tree
        self._undeclared: set[str] = set()
        self._suggestions = _SUGGESTIONS

    def check(self, key: str) -> None:
        name = short(key)
        path, __, last = name.rpartition(".")
        queue = self._tree.by_path.get(path)
        if queue and last in QUEUE_SETTINGS:
            self._known(key, QUEUE_SETTINGS[last], queue)
        elif not key.startswith(PREFIX):
            self._outside_prefix(key)
        elif name.startswith("root."):
            self._of_queue(key, name)
        elif setting := _scheduler_setting(name):
            self._known(key, setting, None)
        elif path and f"root.{path}" in self._tree.by_path:
            self._unknown(key, f" Did you mean root.{name}?")
        else:
            self._unknown(key, self._suggest(name, tuple(SCHEDULER_SETTINGS)))

    def _outside_prefix(self, key: str) -> None:
        if key.startswith("root.") or key in SCHEDULER_SETTINGS:
            self._unknown(key, f" Did you mean {PREFIX}{key}?")
        elif ".root." in key and self._suggest(key.partition("root.")[0], (PREFIX,)):
            self._unknown(key, f" Did you mean {PREFIX}root.{key.partition('root.')[2]}?")

    def _of_queue(self, key: str, name: str) -> None:
        queue, parts = self._tree.root, name.split(".")[1:]
        # A queue's name may itself hold dots.
        depth = 0
        for end in range(1, min(len(parts), 200)):
            if deeper := self._tree.by_path.get(".".join([queue.path, *parts[depth:end]])):
                queue, depth = deeper, end
        parts = parts[depth:]
        rest = ".".join(parts)
        if setting := _queue_setting(rest):
            self._known(key, setting, queue)
            user = rest.partition("user-settings.")[2]
            if user and self._config.hadoop.since(setting.since) and not is_user_weight(self._config, user):
                cause = f"{name} is ignored: this version reads only user names of letters, digits and _."
                self._config.report("property-ignored", cause, key, fix="Remove it, or upgrade Hadoop to 3.4.")
        elif len(parts) == 1 or parts[0] in _FIRST_WORDS:
            self._unknown(key, self._suggest_setting(rest))
        elif not any(f".{template}" in rest for template in TEMPLATES) or not ("*" in parts or queue.creates_children):
            self._undeclared_queue(key, queue, parts[0], rest)

    def _undeclared_queue(self, key: str, parent: Queue, name: str, rest: str) -> None:
        path = f"{parent.path}.{name}"
        # Queues that are created on demand read their own properties.
        if path in self._undeclared or (parent.creates_children and _queue_setting(rest.partition(".")[2])):
            return
        # A misspelt first word, as in auto-create-child-queues.enabled, only looks like a queue.
        if not _queue_setting(rest.partition(".")[2]) and (hint := self._suggest(rest, _DOTTED_SETTINGS)):
            self._unknown(key, hint)
            return
        self._undeclared.add(path)
        hint = self._suggest(name, tuple(child.name for child in parent.children[:_SUGGESTIONS]))
        cause = f"{short(key)} belongs to {path}, which {parent.path}.queues does not list.{hint}"
        self._config.report("undeclared-queue", cause, key)

    def _suggest_setting(self, name: str) -> str:
        for template in TEMPLATES:
            name = name.removeprefix(template)
        if name.startswith(f"{LABELS}."):
            return self._suggest(name.rpartition(".")[2], tuple(LABEL_SETTINGS))
        if name in SCHEDULER_SETTINGS:
            return f" It applies to the whole scheduler, as {PREFIX}{name}."
        return self._suggest(name, tuple(QUEUE_SETTINGS))

    def _suggest(self, name: str, known: tuple[str, ...]) -> str:
        self._suggestions -= 1
        return did_you_mean(name[:200], known) if self._suggestions >= 0 else ""

    def _unknown(self, key: str, hint: str) -> None:
        self._config.report("unknown-property", f"Hadoop never reads {short(key)}.{hint}", key)

    def _known(self, key: str, setting: Setting, queue: Queue | None) -> None:
        config = self._config
        if not config.hadoop.since(setting.since):
            cause = f"{short(key)} needs Hadoop {setting.since}; {config.hadoop.version} ignores it."
            config.report("property-too-new", cause, key)
        elif queue and setting.scope != "any" and not _applies(setting.scope, queue):
            config.report("property-ignored", f"{short(key)} has an effect only on {_SCOPES[setting.scope]}.", key)
        elif setting.kind != "text" and (problem := _value_problem(setting.kind, config.peek(key))):
            config.reject("suspect-value", key, problem)
        elif key.endswith("maximum-am-resource-percent") and not 0 <= java.parse_float(config.peek(key)) <= 1:
            config.reject("am-percent", key, f"which means {java.parse_float(config.peek(key)) * 100:g}%")


def check_properties(config: Config, tree: Tree) -> None:
    checker = _Checker(config, tree)
    for key in config.own:
        if key not in config.refused_keys:
            checker.check(key)


def _scheduler_setting(name: str) -> Setting | None:
    return SCHEDULER_SETTINGS.get(name) or next((s for pattern, s in _NAMED_SETTINGS if pattern.fullmatch(name)), None)


def _queue_setting(name: str) -> Setting | None:
    for template, since in TEMPLATES.items():
        if name.startswith(template):
            setting = _plain_setting(name[len(template) :])
            return setting and Setting(setting.kind, since)
    return _plain_setting(name)


def _plain_setting(name: str) -> Setting | None:
    if name.startswith(f"{LABELS}."):
        return LABEL_SETTINGS.get(name.split(".", 2)[-1]) if name.count(".") > 1 else None
    if name.startswith("user-settings.") and name.endswith(".weight"):
        return USER_WEIGHT
    return QUEUE_SETTINGS.get(name)


def _applies(scope: str, queue: Queue) -> bool:
    if scope == "reservable":
        return queue.kind == PLAN
    return queue.is_leaf or queue.kind == PLAN if scope == "leaf" else queue.kind != LEAF


@lru_cache(maxsize=1024)
def _value_problem(kind: str, text: str) -> str | None:
    if kind == "bool":
        return None if java.trim(text).lower() in ("true", "false") else "not true or false, so the default applies"
    if kind == "capacity":
        if text.endswith("w") or "[" in text:
            return None
        kind = "float"
    try:
        return None if math.isfinite(_PARSERS[kind](text)) else "which Hadoop accepts, but is not a finite number"
    except ValueError:
        return f"which is not a {'number' if kind == 'float' else 'whole number'}, though Hadoop loads the file"
