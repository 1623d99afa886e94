"""Plain variables: read with their type checked, so that a typo is an error at its line and never a default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._findings import Place, did_you_mean, error
from .._layers.conflicts import conflicts
from .._layers.differences import plain_for_some
from .._layers.rules import Rules
from .._layers.value import Value
from .inventory import Inventory

DEFAULTS = Place("(defaults)")
_WANTED = {bool: "true or false", int: "a whole number", str: "a single value", list: "a list"}


class Option(NamedTuple):
    """A plain variable, whose type is its default's. Where that is true or false, the choices are further values."""

    default: Any
    choices: tuple[str, ...] = ()
    # Whether it takes true and false although its default is one of the choices.
    is_flag: bool = False


class Options:
    """The plain variables of one cluster. Like a layered variable, each holds wherever in the cluster it is set."""

    def __init__(self, inventory: Inventory, table: Mapping[str, Option], hosts: Sequence[str]) -> None:
        self._values: dict[str, Any] = {}
        self._places: dict[str, Place] = {}
        for name, option in table.items():
            layers = inventory.cluster_layers(name, hosts)
            inventory.findings += conflicts(name, layers, Rules())
            inventory.findings += [*inventory.per_host_findings(name, hosts), *plain_for_some(name, layers, hosts)]
            self._values[name] = typed(inventory, name, option, layers[-1].value if layers else None)
            self._places[name] = layers[-1].value.place if layers else DEFAULTS

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def place(self, name: str) -> Place:
        return self._places[name]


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
    else:
        return result
    inventory.findings.append(error("variable-invalid", f"{name} {fault}", value.place))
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
