"""Finds, in a copy of a site's configuration folder, the files that its lines name by their paths on the hosts."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from ....module_utils._findings import Finding, Place, warning
from ....module_utils._slurm.codes import shown

_USUAL_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl")


class CopiedFolder:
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
        # The site may keep its files anywhere, so the longest ending of the path that the copy has is taken.
        parts = Path(os.path.normpath(name)).parts
        for start in () if inside or os.path.exists(name) else range(1, len(parts)):
            file = self.path.joinpath(*parts[start:])
            if os.path.isfile(file) and file not in (self._main, Path(place.file)):
                self._assume(name, file, place)
                return str(file)
        return name

    def matches(self, pattern: str, base: Path) -> list[Path] | None:
        """What a path or a wildcard names. None where it is outside the folder, or was not copied with it."""
        inside = self._inside(os.path.join(base, pattern))
        if inside is None or not os.path.isdir(inside.parent):
            return None
        names = sorted(glob.glob(str(inside.relative_to(self.path)), root_dir=self.path))
        # An empty folder is no loss.
        return [self.path / name for name in names] if names or "*" in inside.name else None

    def _inside(self, name: str) -> Path | None:
        path = Path(os.path.normpath(name))
        home = next((home for home in (self.path, *_USUAL_FOLDERS) if path.is_relative_to(home)), None)
        return self.path / path.relative_to(home) if home else None

    def _assume(self, name: str, file: Path, place: Place) -> None:
        message = f"{file} was read in place of {shown(name)}. Check that it is the file that the hosts have there."
        self.findings.append(warning("adopt-include-assumed", message, place))


class MirroredFolder(CopiedFolder):
    """A copy in which every file is below `root` at the path that it has on its host, so nothing is assumed."""

    def __init__(self, root: Path, config_dir: str) -> None:
        self.root = root
        super().__init__(self.copy_of(config_dir) / "slurm.conf")

    def copy_of(self, name: str) -> Path:
        return self.root / os.path.normpath(f"/{name}").lstrip("/")

    def locate(self, name: str, place: Place) -> str:
        return str(self.copy_of(name))

    def _inside(self, name: str) -> Path | None:
        path = Path(os.path.normpath(name))
        path = path if path.is_relative_to(self.root) else self.copy_of(name)
        return path if path.is_relative_to(self.path) else None
