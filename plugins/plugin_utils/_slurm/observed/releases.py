"""Which release of Slurm a host has or gets, and the pin that keeps it there."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import lru_cache

from ....module_utils._host import pins
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.operating_systems import System
from ....module_utils._slurm.software.versions import (
    Version,
    is_compatible,
    parse_version,
    release_of_package,
    version_text,
)
from ..inventory.cluster import Cluster
from ..model.facts import declared_version


class SlurmPackages:
    """What one host has of Slurm's packages, and what it is offered."""

    def __init__(self, cluster: Cluster, host: str, survey: HostSurvey) -> None:
        self._cluster, self._survey = cluster, survey
        system = System(**survey["os"])
        self._uses_dnf = system.conventions.uses_dnf
        # The package whose version is Slurm's, and globs for all that go with it. A site's own build has neither.
        self.main, self._pinned = "", tuple[str, ...]()
        # Those that a run may install, by their exact names.
        self._named: tuple[str, ...] = ()
        if not cluster.options["slurm_install_packages"] or not system.conventions.sources:
            return
        if source := system.package_set(cluster.options["slurm_package_source"]):
            self.main, self._pinned = source.main, source.pinned
            self._named = tuple(name for names in source.packages.values() for name in names)
        for layer in cluster.host_layers("slurm_packages", host, system):
            if layer.is_map and "client" in layer.entries():
                self._take_own_names([str(leaf.data) for leaf in layer.entries()["client"].leaves()])

    def _take_own_names(self, names: list[str]) -> None:
        """The site's other packages depend on its client's, and so stay with it."""
        self.main = next((name for name in names if "slurm" in name), "")
        if self.main and not any(fnmatchcase(self.main, glob) for glob in self._pinned):
            self._pinned += (f"{self.main}*",)
        if self.main and self.main not in self._named:
            self._named += (self.main,)

    @property
    def offered(self) -> list[Version]:
        """The package manager's own choice comes first."""
        versions = self._survey["slurm"]["offered"].get(self.main, ())
        return list(dict.fromkeys(filter(None, map(release_of_package, versions))))

    def release(self, otherwise: Version | None = None) -> Version | None:
        """The host's own. Else the first that is on offer of slurm_version and `otherwise`, or else any."""
        return self._first_of(declared_version(self._cluster)[0], otherwise)

    def release_under(self, controllers: Version) -> Version | None:
        """The same beside a controller, which no host may be ahead of, whatever slurm_version says."""
        usable = [release for release in self.offered if is_compatible(controllers, release)]
        declared = declared_version(self._cluster)[0]
        return self._first_of(controllers, declared if declared in usable else None, *usable)

    def _first_of(self, *wishes: Version | None) -> Version | None:
        if installed := self._survey["slurm"]["version"]:
            return parse_version(installed)
        offered = self.offered
        return next((release for release in (*wishes, *offered) if release in offered), None)

    def pin(self, controllers: Version) -> str:
        """A host that an upgrade has left behind stays on its own release too."""
        installed = release_of_package(self._survey["packages"].get(self.main, ""))
        return self.pin_to(installed or self.release_under(controllers))

    def pin_to(self, release: Version | None) -> str:
        return _pin(self._uses_dnf, self._pinned, self._named, release) if release and self._pinned else ""


@lru_cache
def _pin(uses_dnf: bool, globs: tuple[str, ...], names: tuple[str, ...], release: Version) -> str:
    """dnf removes no package in an upgrade, unless it is told to."""
    text = version_text(release)
    return pins.for_dnf(globs, text) if uses_dnf else pins.for_apt(globs, text, names)
