"""report.html: one page about all the clusters of an inventory, which needs nothing else to be read."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from ....module_utils._findings import Finding, Place
from ....module_utils._slurm.hostlist import fold, natural_key
from ....module_utils._wording import grouped
from ..._inventory.run import Run
from ..._slurm.model.model import Model as SlurmModel
from ..._yarn.model import Model as YarnModel
from ..changes import RISKS, ClusterDiff
from ..explain import nodes
from ..explain import slurm as slurm_settings
from ..explain import yarn as yarn_settings
from ..explain.history import Entry
from ..explain.table import short_name
from . import slurm, slurm_access, yarn

FILE = "report.html"
_HERE = Path(__file__).parent


class _Directory:
    """A cluster's nodes and hosts by number, so that a filter can find the rows that are about one of them."""

    def __init__(self, names: Mapping[str, str], hide: Callable[[str], str]) -> None:
        self._hide = hide
        alike = grouped((own, name) for name, own in names.items())
        in_order = sorted(alike, key=natural_key)
        self._numbers = {name: number for number, name in enumerate(in_order)}
        # Each with its other names after it.
        self.names = _attribute(",".join(map(hide, dict.fromkeys([name, *alike[name]]))) for name in in_order)

    def numbers(self, names: Iterable[str]) -> Markup:
        """As in "0-119 130-130"."""
        known = sorted(self._numbers[name] for name in names if name in self._numbers)
        runs = grouped((number - position, number) for position, number in enumerate(known)).values()
        return _attribute(f"{run[0]}-{run[-1]}" for run in runs)

    def values(self, entry: Entry) -> Markup:
        """In the order of the nodes' numbers."""
        pairs = sorted((self._numbers[name], value) for name, value in zip(entry.nodes, entry.values))
        return _attribute(self._hide(value) for __, value in pairs)


def page(
    run: Run,
    slurms: Sequence[SlurmModel],
    yarns: Sequence[YarnModel],
    findings: Iterable[Finding],
    changes: Sequence[ClusterDiff],
) -> str:
    """`changes` are those from an earlier rendering, if one was named."""
    folders = run.inventory_folders()
    homes = sorted({form(folder) for folder in folders for form in (os.path.abspath, os.path.realpath)}, key=len)[::-1]

    @cache
    def near(text: object) -> str:
        """Files are named from the inventory's folders, so that the page is the same wherever it is made."""
        text = str(text)
        for home in homes:
            text = "(inventory)" if text == home else text.replace(f"{home}/", "")
        return text

    # Reading a variable may make a secret known, so all are read before anything is hidden.
    of_slurms, of_yarns = list(map(slurm_settings.entries, slurms)), yarn_settings.entries(run, yarns)
    hide = cache(run.secrets.hide)

    def of_slurm(model: SlurmModel, entries: list[Entry]) -> dict[str, Any]:
        access = slurm_access.table(model)
        directory = _Directory(nodes.names_of(model), hide)
        return {**slurm.picture(model, access.cluster), "access": access, "entries": entries, "directory": directory}

    script = (_HERE / "page.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        # Markup is our own, or has passed through here already.
        # pylint: disable-next=unidiomatic-typecheck
        finalize=lambda value: hide(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(near=near, fold=cache(fold), short_name=short_name)
    return environment.get_template("page.html.j2").render(
        slurms=list(map(of_slurm, slurms, of_slurms)),
        yarns=[
            {**yarn.picture(model), "entries": entries, "directory": _Directory({}, hide)}
            for model, entries in zip(yarns, of_yarns)
        ],
        findings=[
            (found.severity, near(Place(found.file, found.line)), near(found.message), found.code)
            for found in dict.fromkeys(findings)
        ],
        changes=changes,
        risks_title=RISKS,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _attribute(words: Iterable[str]) -> Markup:
    return escape(" ".join(words))
