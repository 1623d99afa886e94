"""Plain variables: read with their type checked, so that a typo is an error at its line and never a default."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._findings import Author, Finding, Place, did_you_mean, error
from ...module_utils._secrets import hidden_in_value
from .._ansible.ansible_releases import INI_HAS_ORIGINS
from .._layers.conflicts import conflicts
from .._layers.differences import plain_for_some
from .._layers.rules import Rules
from .._layers.value import Value
from .declared import FlagName, ListName, NumberName, Option, TextName
from .definitions import GROUP_LABEL
from .inventory import Inventory

DEFAULTS = Place("(defaults)", author=Author.DEFAULT)
_COMMENT = re.compile(r"\s[#;](\s|[A-Za-z]|$)")
_YAML_FILE = re.compile(r"\.(ya?ml|json)$|(^|/)(group|host)_vars/")
_LONGEST_SHOWN = 80
_WANTED = {bool: "true or false", int: "a whole number", str: "a single value", list: "a list"}
DEFAULT_NAME = "cluster"
_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


class Options:
    """The plain variables of one cluster. Like a layered variable, each holds wherever in the cluster it is set."""

    def __init__(self, inventory: Inventory, table: Mapping[str, Option], hosts: Sequence[str]) -> None:
        self._values: dict[str, Any] = {}
        self._written: dict[str, Value] = {}
        for name, option in table.items():
            layers = inventory.cluster_layers(name, hosts)
            inventory.findings += conflicts(name, layers, Rules())
            inventory.findings += [*inventory.per_host_findings(name, hosts), *plain_for_some(name, layers, hosts)]
            self._values[name] = typed(inventory, name, option, layers[-1].value if layers else None)
            if layers:
                self._written[name] = layers[-1].value

    @overload
    def __getitem__(self, name: FlagName) -> bool: ...
    @overload
    def __getitem__(self, name: NumberName) -> int: ...
    @overload
    def __getitem__(self, name: TextName) -> str: ...
    @overload
    def __getitem__(self, name: ListName) -> list[str]: ...

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def place(self, name: str) -> Place:
        return self._written[name].place if name in self._written else DEFAULTS

    def invalid(self, name: str, message: str) -> Finding:
        """Refuses a variable, and shows its value."""
        shown = as_written(self._written[name]) if name in self._written else ""
        return error("variable-invalid", f"{message}{shown}", self.place(name))


def as_written(value: Value) -> str:
    """A sentence to append to a refusal. It is empty for a vaulted value."""
    if any(each.secret for each in (value, *value.leaves())):
        return ""
    if value.is_map or value.is_blank:
        return f" It is {'a map' if value.is_map else 'empty'}."
    text = hidden_in_value(" ".join(leaf.typed or str(leaf.data) for leaf in value.leaves()))
    shown = repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}...")
    comment = " A comment after a value in an INI file is part of it. Move the comment to a line of its own."
    return f" It is {'a list: ' if value.is_list else ''}{shown}.{comment if _has_comment(value) else ''}"


def _has_comment(value: Value) -> bool:
    file, line = value.place.file, value.place.line
    is_ini = not _YAML_FILE.search(file) if line else not INI_HAS_ORIGINS and file.startswith(GROUP_LABEL)
    return is_ini and isinstance(value.data, str) and bool(_COMMENT.search(value.data))


def typed(inventory: Inventory, name: str, option: Option, value: Value | None) -> Any:
    """The value in its option's type, or the default where it is unset or has been reported."""
    if value is None or (value.data is None and not value.is_blank):
        return option.default
    kind = bool if option.is_flag else type(option.default)
    if kind is bool and str(value.data).lower() in option.choices:
        return str(value.data).lower()
    result = None if value.is_blank else _converted(value, kind)
    if result is None:
        fault = f"must be {', or '.join([_WANTED[kind], *(option.choices if kind is bool else ())])}."
    elif kind is not bool and option.choices and result not in option.choices:
        fault = f"must be one of {', '.join(filter(None, option.choices))}.{did_you_mean(result, option.choices)}"
    elif kind is str and _has_comment(value) and not value.secret:
        fault = "must not hold a comment."
    else:
        return result
    inventory.findings.append(error("variable-invalid", f"{name} {fault}{as_written(value)}", value.place))
    return option.default


def fits(option: Option, value: Value) -> bool:
    """Whether `typed` would take the value."""
    kind = type(option.default)
    result = None if value.data is None else _converted(value, kind)
    is_choice = str(value.data).lower() in option.choices
    return is_choice or (result is not None and (kind is bool or not option.choices))


def truth(value: object) -> bool | None:
    """True or false as Ansible reads them, in any of their spellings. None for anything else."""
    try:
        return bool(boolean(value))
    except TypeError:
        return None


def _converted(value: Value, kind: type) -> Any:
    """`-e name=value` gives only text, so text is accepted for every type."""
    if value.is_map or (value.is_list and kind is not list):
        return None
    if value.is_list:
        return [item.typed or str(item.data) for item in value.data]
    text = value.typed or str(value.data)
    if kind is bool:
        return truth(text)
    if kind is int:
        return int(text) if text.isdecimal() else None
    return [text] if kind is list else text


def by_cluster(inventory: Inventory, variable: str, hosts: Iterable[str]) -> dict[str, list[str]]:
    clusters: dict[str, list[str]] = {}
    for host in hosts:
        value = inventory.plain(variable, host)
        name = typed(inventory, variable, Option(DEFAULT_NAME), value)
        if value and not _NAME.fullmatch(name):
            message = f"{variable} is also a folder's name, so it may hold only letters, digits, '.', '_' and '-'."
            inventory.findings.append(error("variable-invalid", message + as_written(value), value.place))
            name = DEFAULT_NAME
        clusters.setdefault(name, []).append(host)
    return clusters
