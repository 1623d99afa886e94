"""Turns Slurm's text into the YAML values that spell it again."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.config import Setting
from ....module_utils._slurm.conf.values import to_bool
from ..._inventory.yaml_writer import (
    Noted,
)
from ..._layers.rules import REPLACE, split_key

_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
# Inside these a comma need not end an item.
_GROUPING = re.compile(r"[\[\]()\s]")


def values_of(section: str, settings: Mapping[str, Setting]) -> dict[str, Any]:
    return {name: value_of(section, name, setting.value) for name, setting in settings.items()}


def value_of(section: str, name: str, text: str) -> Any:
    option = options.find(section, name)
    value = _typed(option, options.renewed(section, name, text))
    if option and option.replacement:
        return Noted(value, f"superseded by {option.replacement}")
    return value


def key_for(name: str) -> str:
    """A name that ends like `gpu+` would be read as an operator, unless a real one follows it."""
    return name + REPLACE if split_key(name)[1] else name


def number_or_text(text: str) -> int | str:
    """A number only where YAML writes it back as the same text."""
    return int(text) if _NUMBER.fullmatch(text) else text


def _typed(option: options.Option | None, text: str) -> Any:
    if option and option.kind == "bool" and to_bool(text) is not None:
        return to_bool(text)
    items = text.split(",")
    if option and option.is_list and len(items) > 1 and all(items) and not _GROUPING.search(text):
        return items
    return number_or_text(text)
