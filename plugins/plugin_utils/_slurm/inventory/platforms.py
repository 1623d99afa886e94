"""Operating systems: their names in the OS map, and their Slurm packages."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._slurm.versions import Version
from .defaults import FAMILIES, PACKAGED_VERSIONS


class System(NamedTuple):
    family: str
    distribution: str
    release: str = ""

    @classmethod
    def named(cls, name: str) -> System | None:
        """The system that a name such as Rocky-9 stands for, in any letter case."""
        typed, _, release = name.partition("-")
        known = (distribution for distribution in FAMILIES if distribution.lower() == typed.lower())
        return next((cls(FAMILIES[distribution], distribution, release) for distribution in known), None)

    def names(self) -> list[str]:
        """The OS map's keys that apply, lowest first. Only RedHat's rebuilds share their family's release numbers."""
        major = self.release.partition(".")[0]
        releases = [f"{self.distribution}-{major}", f"{self.distribution}-{self.release}"] if major else []
        shared = [f"RedHat-{major}"] if major and self.family == "RedHat" and self.distribution != "Fedora" else []
        return list(dict.fromkeys([self.family, self.distribution, *shared, *releases]))

    def __str__(self) -> str:
        return f"{self.distribution}-{self.release}".rstrip("-")


class PackageSet(NamedTuple):
    # By what a host does. Every host is a client.
    packages: dict[str, list[str]]
    # The one file in /etc/logrotate.d that the packages use for all daemons. Otherwise each daemon has its own.
    rotation_file: str = ""


def _set(client: str, prefix: str, suffix: str = "", **others: str) -> dict[str, list[str]]:
    daemons = {"controller": "slurmctld", "compute": "slurmd", "database": "slurmdbd", "rest": "slurmrestd"}
    names = {"client": client, **{role: f"{prefix}{daemon}{suffix}" for role, daemon in daemons.items()}, **others}
    return {role: packages.split() for role, packages in names.items()}


_RPM = _set("slurm", "slurm-", pam="slurm-pam_slurm", sackd="slurm-sackd")
# The first source of a family is its default.
PACKAGE_SETS = {
    "Debian": {
        "distribution": PackageSet(
            _set("slurm-client", "", pam="libpam-slurm-adopt", sackd="sackd", jwt="slurm-wlm-jwt-plugin")
        ),
        "schedmd": PackageSet(
            _set(
                "slurm-smd slurm-smd-client", "slurm-smd-", pam="slurm-smd-libpam-slurm-adopt", sackd="slurm-smd-sackd"
            )
        ),
    },
    "RedHat": {
        "epel": PackageSet(_RPM, rotation_file="slurm"),
        "schedmd": PackageSet(_RPM),
        "openhpc": PackageSet(
            _set(
                "slurm-ohpc",
                "slurm-",
                "-ohpc",
                rest="slurm-ohpc-slurmrestd",
                pam="slurm-pam_slurm-ohpc",
                sackd="slurm-sackd-ohpc",
            )
        ),
    },
}


def package_set(system: System, source: str) -> PackageSet | None:
    sources = PACKAGE_SETS.get(system.family, {})
    return sources.get(source) if source else next(iter(sources.values()), None)


def packaged_version(system: System, source: str) -> Version | None:
    """The Slurm that installing would bring, which is known only for a system's default source."""
    known = [PACKAGED_VERSIONS[name] for name in system.names() if name in PACKAGED_VERSIONS]
    return known[-1] if known and package_set(system, source) is package_set(system, "") else None
