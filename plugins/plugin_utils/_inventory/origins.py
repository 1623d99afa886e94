"""Gives each value of a stack's layers its file and line, and tells which keys are blank and which values secret."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import yaml

from ...module_utils._secrets import HIDDEN, hidden_in_value
from .._ansible import ansible_internals
from .._ansible.ansible_releases import has_lost_origin, is_template
from .._layers.rules import KeyPath, dotted, split_key
from .._layers.value import KEPT, Unknown, Value
from .documents import Documents, Source, holds
from .jinja_text import FAILED_PASSWORD, may_be_password, words_in
from .sizes import size_of
from .stack import Entry, is_list
from .vault_watch import GIVE_PASSWORD, VaultWatch, has_any

_UNDEFINED = re.compile(r"'\w+' is undefined$")
# With these, Jinja can reach a value without naming its variable.
_INDIRECT = frozenset({"hostvars", "lookup", "q", "query", "vars", "unvault"})
_ANSIBLES_OWN = re.compile(r"inventory_\w+|group_names|groups|omit|ansible_facts|playbook_dir|role_(name|path)")
# The map, a family and a release.
_OS_MAP_DEPTH = 3


class Origins:
    """Where the run can have secrets, a value counts as one unless it is known to come from a file in plain text."""

    def __init__(self, variable: str, documents: Documents, loader: Any, variables: Mapping[str, Any]) -> None:
        self._variable = variable
        self._documents = documents
        self._loader = loader
        self._variables = variables
        self._secret_keys: set[str] = set()
        self._may_have_secrets = bool(ansible_internals.vault_passwords(loader)) or any(
            ansible_internals.vars_plugins()
        )
        # The variable's own name stands for the merged result, to which any layer may have added a secret.
        self._is_public: dict[str, bool] = {variable: False}
        self._copied: dict[int, list[dict[Any, Any]]] = {}

    def located(self, entry: Entry) -> Value:
        self._layer = entry.data
        source = entry.source() if entry.source else Source(entry.value.place.file)
        if not entry.source and isinstance(entry.data, (dict, list)):
            source = self._documents.locate(entry.data, source.file)
        return self._value(entry.value, entry.data if entry.source else None, source, (), is_secret=True)

    def hide(self, text: str) -> str:
        """Without the secret keys of the layers that were located."""
        for name in sorted(self._secret_keys, key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", HIDDEN, text)
        return text

    def _value(self, value: Value, raw: Any, source: Source, path: KeyPath, is_secret: bool) -> Value:
        """`raw` is the value as it was written, or None. `is_secret` is for a value that the source does not hold."""
        value = value.opened()
        if is_template(raw) and _is_plain(source, raw):
            is_secret = not self._has_public_inputs(raw)
        if value.is_map:
            entries, children = source.entries(), {}
            written = raw if isinstance(raw, Mapping) else {}
            for key, child in value.data.items():
                own = entries[key][1] if key in entries and (written or has_lost_origin(key)) else None
                found = own or self._under((*path, key))
                if not found and is_secret and self._may_have_secrets:
                    self._note_key(str(split_key(key)[0]))
                at = found or source.without_text()
                children[key] = self._value(child, written.get(key), at, (*path, key), is_secret)
            return Value(children, source.place)
        if value.is_list:
            count = len(value.data)
            raws = raw if isinstance(raw, list) and len(raw) == count else [None] * count
            items = enumerate(zip(value.data, raws, source.items(count)))
            return Value([self._value(*item, (*path, index), is_secret) for index, item in items], source.place)
        if value.data is None:
            return Value(None, source.place, "" if value.typed != KEPT and _is_blank(source) else value.typed)
        is_secret = self._may_have_secrets and (source.secret or (is_secret and not _is_plain(source, value.data)))
        if isinstance(value.data, Unknown):
            return Value(self._explained(value.data, source, path, is_secret), source.place)
        return Value(value.data, source.place, secret=is_secret)

    def _note_key(self, name: str) -> None:
        """Of a key that no file is known to have, so that Jinja may have made it from a vaulted value."""
        if name and has_any(name, self._vaulted_texts):
            self._secret_keys.add(name)

    @cached_property
    def _vaulted_texts(self) -> set[str]:
        return VaultWatch(self._loader).texts_in_vaults(self._variables)

    def _explained(self, unknown: Unknown, source: Source, path: KeyPath, is_secret: bool) -> Unknown:
        """Jinja's message may quote the template, and whatever the template was given."""
        cause, advice = hidden_in_value(unknown.message.rstrip(".")), "Correct the expression."
        text = str(source.node.value) if source.node else ""
        if source.node and source.node.tag.startswith("!vault"):
            cause, advice = "it cannot be decrypted", GIVE_PASSWORD
        elif path and may_be_password(str(path[-1]), text):
            cause, advice = FAILED_PASSWORD
        elif is_secret:
            undefined = None if source.secret else _UNDEFINED.search(cause)
            is_safe = undefined and undefined[0].split("'")[1] in words_in(text)
            cause = undefined[0] if undefined and is_safe else "its Jinja failed, and the cause might show a secret"
        if unknown.needs_play:
            advice = "Unless that is a mistake, the value is known only in a play."
        return unknown._replace(message=f"{dotted(self._variable, path)} cannot be evaluated: {cause}. {advice}")

    def _under(self, path: KeyPath) -> Source | None:
        """What was written after the last of these keys."""
        if not all(map(has_lost_origin, path)):
            return self._documents.under(path[-1])
        # The layer may be a copy of any variable that has the same content, so all of those must agree.
        found = [self._documents.under(_own_key(each, path)) for each in self._originals(self._layer)]
        return found[0] if len(found) == 1 or (found and all(each and _is_blank(each) for each in found)) else None

    def _originals(self, layer: Any) -> list[dict[Any, Any]]:
        """Before ansible-core 2.19, a map that passes through Jinja loses its origin."""
        if id(layer) not in self._copied:
            # The lookup is given parts of an OS map. The filter's layers may be any data, so it looks no further.
            maps = _maps_in(self._variables, _OS_MAP_DEPTH if self._variable else 1)
            self._copied[id(layer)] = [each for each in maps if _is_copy(layer, each)]
        return self._copied[id(layer)]

    def _has_public_inputs(self, template: str) -> bool:
        return not self._may_have_secrets or all(map(self._is_public_name, words_in(template)))

    def _is_public_name(self, name: str) -> bool:
        if name in _INDIRECT:
            return False
        is_fact = name.startswith("ansible_") and name[len("ansible_") :] in self._variables.get("ansible_facts", ())
        if name not in self._is_public:
            # This stands while the variable's own inputs are judged, so a loop ends.
            self._is_public[name] = False
            self._is_public[name] = (
                name not in self._variables or is_fact or bool(_ANSIBLES_OWN.fullmatch(name)) or self._is_written(name)
            )
        return self._is_public[name]

    def _is_written(self, name: str) -> bool:
        """Whether a variable is in a file in plain text, as are those that its Jinja uses."""
        raw = self._variables[name]
        if size_of(raw).fault:
            return False
        source = self._documents.locate(raw, name, next(key for key in self._variables if key == name))
        return all(
            (leaf is None or _is_plain(at, leaf)) and (not is_template(leaf) or self._has_public_inputs(leaf))
            for leaf, at in _leaves(raw, source)
        )


def _maps_in(parent: Mapping[Any, Any], depth: int) -> Iterator[dict[Any, Any]]:
    if not depth:
        return
    for key, child in parent.items():
        if isinstance(child, dict) and key != "vars":
            yield child
            yield from _maps_in(child, depth - 1)


def _leaves(raw: Any, source: Source) -> Iterator[tuple[Any, Source]]:
    if isinstance(raw, Mapping):
        entries = source.entries()
        for key, child in raw.items():
            yield from _leaves(child, entries[key][1] if key in entries else source.without_text())
    elif isinstance(raw, list):
        for item, at in zip(raw, source.items(len(raw))):
            yield from _leaves(item, at)
    else:
        yield raw, source


def _is_plain(source: Source, scalar: Any) -> bool:
    """Whether a file that is not encrypted has this value as it stands."""
    is_open = (
        isinstance(source.node, yaml.ScalarNode) and not source.secret and not source.node.tag.startswith("!vault")
    )
    return is_open and holds(source.node, scalar)


def _is_blank(source: Source) -> bool:
    return isinstance(source.node, yaml.ScalarNode) and not (source.node.value or source.node.style)


def _is_copy(value: Any, original: Any) -> bool:
    """Whether Jinja may have made the value from the original, whose texts may be templates."""
    if isinstance(value, Mapping) and isinstance(original, dict):
        return list(value) == list(original) and all(_is_copy(value[key], original[key]) for key in original)
    if isinstance(original, str) and "{" in original:
        return True
    return (is_list(value) and is_list(original)) or bool(value == original)


def _own_key(original: Any, path: KeyPath) -> Any:
    """The original's own object for the last key of a path, which knows its line. None where it has no such key."""
    for name in path[:-1]:
        original = original.get(name) if isinstance(original, Mapping) else None
    return next((key for key in original if key == path[-1]), None) if isinstance(original, Mapping) else None
