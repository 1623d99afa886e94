"""Finds, in a copy of a site's configuration folder, the files that its lines name by their paths on the hosts."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from ....module_utils._findings import Place
from ....module_utils._slurm.includes import IncludeFinder


class CopiedFolder(IncludeFinder):
    code = "adopt-include-assumed"

    def matches(self, pattern: str, base: Path) -> list[Path] | None:
        """What a path or a wildcard names. None where it is outside the folder, or was not copied with it."""
        inside = self._inside(os.path.join(base, pattern))
        if inside is None or not os.path.isdir(inside.parent):
            return None
        names = sorted(glob.glob(str(inside.relative_to(self.path)), root_dir=self.path))
        # An empty folder is no loss.
        return [self.path / name for name in names] if names or "*" in inside.name else None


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
