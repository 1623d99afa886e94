"""Carries a comment over to the setting or partition that it stands beside, or directly above."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....module_utils._findings import Place
from ....module_utils._secrets import PASSWORD_WORD, has_password
from ....module_utils._slurm.config import Setting
from ....module_utils._slurm.site import Site
from .text import Noted, Reference, bare
from .values import key_for

_COMMENT = re.compile(r"(?:\\.|[^\\#])*#+(.*)")
_SWITCHED_OFF = re.compile(r"\w+\s*=|include\s+\S+$", re.IGNORECASE)
_HEADING = re.compile(r"[-=*~]{2}|\S+$|SPDX-")
_PRIVATE = re.compile(rf"{PASSWORD_WORD}|\bpwd?\b|credential|key\s*[=:]", re.IGNORECASE)


class Comments:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._lines: dict[str, list[str]] = {}

    def added_to(self, variables: dict[str, Any]) -> dict[str, Any]:
        site = self._site
        sources = {
            "slurm_config": site.settings,
            "slurm_cgroup_config": site.cgroup,
            "slurm_partitions": {key_for(lead.value): lead for lead, __ in site.records["partition"]},
        }
        # slurmdbd.conf is private, and so is what its comments say.
        return {**variables, **{name: self._noted(variables[name], settings) for name, settings in sources.items()}}

    def about(self, place: Place) -> list[str]:
        """The comment's lines. One that speaks of a password may hold it, and is left out whole."""
        lines, index = self._lines_of(place.file), (place.line or 0) - 1
        if not 0 <= index < len(lines):
            return []
        start = index
        while start and lines[start - 1].startswith("#") and _is_prose(_comment(lines[start - 1])):
            start -= 1
        # What opens a file is about the file.
        texts = [text for line in lines[start or index : index + 1] if (text := _comment(line))]
        return (
            []
            if any(_PRIVATE.search(text) or has_password(text) or not text.isprintable() for text in texts)
            else texts
        )

    def _noted(self, values: dict[str, Any], settings: Mapping[str, Setting]) -> dict[str, Any]:
        noted = dict(values)
        for name, value in values.items():
            is_open = name in settings and not isinstance(bare(value), Reference)
            if is_open and (lines := self.about(settings[name].place)):
                noted[name] = Noted(bare(value), value.note if isinstance(value, Noted) else "", tuple(lines))
        return noted

    def _lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            text = Path(file).read_bytes().decode(errors="replace")
            self._lines[file] = [line.strip() for line in text.split("\n")]
        return self._lines[file]


def _comment(line: str) -> str:
    found = _COMMENT.match(line)
    return " ".join(found[1].split()) if found else ""


def _is_prose(text: str) -> bool:
    """Neither a rule, nor a heading, nor a setting that was switched off."""
    return any(map(str.islower, text)) and not _HEADING.match(text) and not _SWITCHED_OFF.match(text)
