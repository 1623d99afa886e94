"""report.html: one page about all the clusters of an inventory, which needs nothing else to be read."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ....module_utils._findings import Finding, Place
from ..._inventory.hiding import Secrets
from ..._slurm.model.model import Model as SlurmModel
from ..._yarn.model import Model as YarnModel
from ..explain import slurm as slurm_settings
from ..explain import yarn as yarn_settings
from ..explain.history import Entry
from ..explain.table import label
from . import slurm, slurm_access, yarn

FILE = "report.html"
_HERE = Path(__file__).parent


def page(
    slurms: Sequence[SlurmModel],
    yarns: Sequence[YarnModel],
    findings: Iterable[Finding],
    folders: Sequence[str],
    secrets: Secrets,
    changes: str = "",
) -> str:
    """Files are named from the inventory's `folders`, so that the page is the same wherever it is made.

    `changes` is the plan from an earlier rendering, if one was named.
    """
    homes = sorted({form(folder) for folder in folders for form in (os.path.abspath, os.path.realpath)}, key=len)[::-1]

    def near(text: object) -> str:
        text = str(text)
        for home in homes:
            text = "(inventory)" if text == home else text.replace(f"{home}/", "")
        return text

    def rows(entries: Iterable[Entry]) -> list[dict[str, Any]]:
        """What the site changed comes first."""
        return [
            {
                "name": label(entry),
                "steps": [(step.value, near(step.place)) for step in entry.steps],
                "is_built_in": entry.is_built_in,
            }
            for entry in sorted(entries, key=lambda entry: entry.is_built_in)
        ]

    hide = cache(secrets.hide)
    script = (_HERE / "page.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        # Markup is our own, or has passed through here already.
        finalize=lambda value: hide(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template("page.html.j2").render(
        slurms=[
            {
                **slurm.picture(model),
                "access": slurm_access.table(model),
                "settings": rows(slurm_settings.entries(model)),
            }
            for model in slurms
        ],
        yarns=[{**yarn.picture(model), "settings": rows(yarn_settings.entries(model.merged))} for model in yarns],
        findings=[
            (found.severity, near(Place(found.file, found.line)), near(found.message), found.code)
            for found in dict.fromkeys(findings)
        ],
        changes=changes,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
