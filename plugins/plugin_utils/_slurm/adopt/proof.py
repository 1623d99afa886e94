"""Compares what an inventory renders with the files that it was made from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ....module_utils._slurm.config import Config
from ....module_utils._slurm.meaning import Meaning, meaning
from ....module_utils._slurm.reader import parse_file
from ..model.files import shared_files, sibling_file
from ..model.model import Model


def rendered_meaning(model: Model) -> Meaning:
    """Read back from the text, so that quoting and escapes are verified too."""
    texts = shared_files(model.config)
    if model.config.slurmdbd:
        texts["slurmdbd.conf"] = sibling_file(model.config.slurmdbd.lines)
    version = model.facts.version
    names = {field: f"{field}.conf" for field in Config._fields}
    files = {field: parse_file(texts[name], name, version) for field, name in names.items() if name in texts}
    return meaning(Config(**files), version)


def differences(before: Meaning, after: Meaning) -> list[str]:
    """The names of what differs. Never the values, among which are passwords."""
    return [name for field, old, new in zip(Meaning._fields, before, after) for name in _differing(field, old, new)]


def _differing(name: str, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _differing(f"{name}.{key}", old.get(key), new.get(key))
    else:
        yield name
