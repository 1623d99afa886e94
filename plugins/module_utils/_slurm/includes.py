"""Finds, in a copy of a site's configuration folder, the files that Includes name by their paths on the hosts."""

from __future__ import annotations

import os
from pathlib import Path

from .._findings import Finding, Place, warning
from .codes import shown

USUAL_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl")


class IncludeFinder:
    code = "include-assumed"

    def __init__(self, slurm_conf: Path) -> None:
        self._main = Path(os.path.normpath(slurm_conf))
        self.path = self._main.parent
        self.findings: list[Finding] = []

    def locate(self, name: str, place: Place) -> str:
        """The file to read for an Include of an absolute path. Where there is room for doubt, a warning says which."""
        inside = self._inside(name)
        if inside and os.path.isfile(inside):
            if os.path.exists(name) and not inside.samefile(name):
                self._assume(name, inside, place)
            return str(inside)
        if inside or os.path.exists(name):
            return name
        # The site may keep its files anywhere, so the longest ending of the path that the copy has is taken.
        parts = Path(os.path.normpath(name)).parts
        for start in range(1, len(parts)):
            file = self.path.joinpath(*parts[start:])
            if os.path.isfile(file) and file not in (self._main, Path(place.file)):
                self._assume(name, file, place)
                return str(file)
        return name

    def _inside(self, name: str) -> Path | None:
        path = Path(os.path.normpath(name))
        # A host's own folder is no copy of another.
        homes = [self.path] if str(self.path) in USUAL_FOLDERS else [self.path, *map(Path, USUAL_FOLDERS)]
        home = next(filter(path.is_relative_to, homes), None)
        return self.path / path.relative_to(home) if home else None

    def _assume(self, name: str, file: Path, place: Place) -> None:
        message = f"{file} was read in place of {shown(name)}. Check that it is the file that the hosts have there."
        self.findings.append(warning(self.code, message, place))
