"""Reads the site's files, settles which Slurm they are for, and says what in them is obsolete."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from pathlib import Path

import yaml

from ....module_utils._findings import ERROR, WARNING, Finding, Place, error, has_errors, warning
from ....module_utils._slurm.conf.checks import check
from ....module_utils._slurm.conf.config import CONF_FILES, Config
from ....module_utils._slurm.conf.reader import IncludeFinder, read_config
from ....module_utils._slurm.conf.site import Site
from ....module_utils._slurm.software.versions import NEWEST, RELEASES, Version, version_text
from ..inventory.defaults import OFFLINE_VERSION

_OBSOLETE = ("option-deprecated", "option-ignored", "option-removed", "plugin-unavailable", "value-unavailable")
_UNDECODED = "\ufffd"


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


def read_site(path: str, version: Version | None) -> tuple[Site, list[Finding]]:
    """Without a version, the usual one; or, if that refuses the files, the nearest that accepts them."""
    site, findings = _read(path, version or OFFLINE_VERSION)
    refusal = next((finding for finding in findings if finding.severity == ERROR), None)
    if refusal and not version and site.config.slurm.complete:
        usual = RELEASES.index(OFFLINE_VERSION)
        for release in sorted(RELEASES, key=lambda release: abs(RELEASES.index(release) - usual))[1:]:
            other, its_findings = _read(path, release)
            if not has_errors(its_findings):
                message = (
                    f"Slurm {version_text(OFFLINE_VERSION)} would refuse this, so the files are read as "
                    f"{version_text(release)}'s. If the site runs another release, give it with -e slurm_version."
                )
                assumed = warning("adopt-version-assumed", message, Place(refusal.file, refusal.line))
                site, findings = other, [assumed, *its_findings]
                break
    return site, with_notices(site, findings)


def checked(config: Config, version: Version) -> list[Finding]:
    # in_use() says what a missing gres.conf means for adopt.
    return [found for found in check(config, version) if found.code != "gres-conf-missing"]


def with_notices(site: Site, findings: list[Finding]) -> list[Finding]:
    """The check's findings, and if it has passed, what is unreadable or obsolete."""
    return findings if has_errors(findings) else [*findings, *_unreadable(site.config), *_obsolete(site, findings)]


def _read(path: str, version: Version) -> tuple[Site, list[Finding]]:
    folder = CopiedFolder(Path(path))
    config = read_config(path, version, yaml, folder.locate)
    return Site(config, version), [*folder.findings, *checked(config, version)]


def _unreadable(config: Config) -> Iterator[Finding]:
    """A check can pass over what it cannot read. An inventory without it would lose it from the hosts."""
    # A YAML file is copied whole, or left with a warning.
    for file in filter(None, (getattr(config, field) for field in CONF_FILES)):
        if not file.complete:
            problem = next((found for found in file.problems if found.code == "file-not-checked"), None)
            message = (
                "Part of the configuration cannot be read here, and would be lost. Give adopt_src the slurm.conf, "
                "as a user who may read the files beside it, on a host that has every file that it includes."
            )
            yield error("adopt-incomplete", message, Place(problem.file, problem.line) if problem else file.place)
        for setting in (setting for line in file.lines for setting in line if _UNDECODED in setting.value):
            message = f"The value of {setting.key} is not UTF-8, and would be changed. Save the file as UTF-8."
            yield error("adopt-incomplete", message, setting.place)


def _obsolete(site: Site, known: list[Finding]) -> Iterator[Finding]:
    """What works in the site's release and will not, or has a successor, in the newest."""
    reported = {(finding.file, finding.line) for finding in known if finding.code in _OBSOLETE}
    if site.version < NEWEST:
        for finding in check(site.config, NEWEST):
            if finding.code in _OBSOLETE and (finding.file, finding.line) not in reported:
                message = f"Before an upgrade to {version_text(NEWEST)}: {finding.message}"
                yield finding._replace(severity=WARNING, message=message)
