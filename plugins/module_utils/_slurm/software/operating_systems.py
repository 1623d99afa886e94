"""Every operating system that is known. To add one, add a row to DISTRIBUTIONS, and for a new family to FAMILIES."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .versions import ALWAYS, V22_05, Version


class Distribution(NamedTuple):
    # A key of FAMILIES.
    family: str
    # ID in /etc/os-release. An unknown system whose ID_LIKE names it gets this one's family.
    os_release_id: str
    # Whether it has the release numbers of the distribution that its family is named after, as Rocky has RedHat's.
    is_rebuild: bool = False


class PackageSet(NamedTuple):
    # By the keys of slurm_packages. Every host is a client. A key that needs no package of its own is left out.
    packages: dict[str, list[str]]
    # Globs for all that is built with Slurm and has its version. Debian's libslurm42 and its like are left out: each
    # release has a name of its own, and other programs may need any of them.
    pinned: tuple[str, ...] = ()
    # The one file in /etc/logrotate.d that the packages use for all daemons. Otherwise each daemon has its own.
    rotation_file: str = ""
    # By the same keys, the first release of Slurm that has the package, where not all do.
    since: Mapping[str, Version] = {}

    @property
    def main(self) -> str:
        """The package whose version is Slurm's."""
        return self.packages["client"][0]

    def for_release(self, version: Version) -> PackageSet:
        return self._replace(
            packages={role: names for role, names in self.packages.items() if self.since.get(role, ALWAYS) <= version}
        )


class Family(NamedTuple):
    # By the value of slurm_package_source. The first is the default.
    sources: Mapping[str, PackageSet] = {}
    # Defaults for slurm.conf, below slurm_os_map.
    slurm_config: Mapping[str, str] = {}
    # Where slurmd's unit reads SLURMD_OPTIONS.
    slurmd_options_file: str = "/etc/sysconfig/slurmd"
    mariadb_package: str = "mariadb-server"
    mariadb_tuning_file: str = "/etc/my.cnf.d/slurm.cnf"
    # Whether dnf is called as a command. Otherwise Ansible's package module installs, with these further arguments.
    uses_dnf: bool = False
    install_options: Mapping[str, str | int | bool] = {}


def _packages(client: str, prefix: str, suffix: str = "", **others: str) -> dict[str, list[str]]:
    """Names each daemon's package as the prefix, the daemon and the suffix."""
    daemons = {"controller": "slurmctld", "compute": "slurmd", "database": "slurmdbd", "rest": "slurmrestd"}
    names = {"client": client, **{role: f"{prefix}{daemon}{suffix}" for role, daemon in daemons.items()}, **others}
    return {role: packages.split() for role, packages in names.items()}


# By the names in the fact ansible_distribution, which are also the keys of slurm_os_map and the values of render_os.
DISTRIBUTIONS = {
    "Debian": Distribution("Debian", "debian"),
    "Ubuntu": Distribution("Debian", "ubuntu"),
    "RedHat": Distribution("RedHat", "rhel"),
    "AlmaLinux": Distribution("RedHat", "almalinux", is_rebuild=True),
    "CentOS": Distribution("RedHat", "centos", is_rebuild=True),
    "Fedora": Distribution("RedHat", "fedora"),
    "OracleLinux": Distribution("RedHat", "ol", is_rebuild=True),
    "Rocky": Distribution("RedHat", "rocky", is_rebuild=True),
}

_RPM = _packages("slurm", "slurm-", pam="slurm-pam_slurm", sackd="slurm-sackd")
FAMILIES = {
    "Debian": Family(
        sources={
            "distribution": PackageSet(
                _packages("slurm-client", "", pam="libpam-slurm-adopt", sackd="sackd", jwt="slurm-wlm-jwt-plugin"),
                pinned=(
                    *("slurm-wlm*", "slurm-client*", "slurmctld*", "slurmd*", "slurmrestd*", "sackd*", "sview*"),
                    *("libpam-slurm*", "libslurm-dev", "libslurm*-perl", "libpmi0*", "libpmi2-0*"),
                ),
                since={"jwt": V22_05},
            ),
            "schedmd": PackageSet(
                _packages(
                    "slurm-smd slurm-smd-client",
                    "slurm-smd-",
                    pam="slurm-smd-libpam-slurm-adopt",
                    sackd="slurm-smd-sackd",
                ),
                pinned=("slurm-smd*",),
            ),
        },
        slurm_config={"StateSaveLocation": "/var/lib/slurm/slurmctld", "SlurmdSpoolDir": "/var/lib/slurm/slurmd"},
        slurmd_options_file="/etc/default/slurmd",
        mariadb_tuning_file="/etc/mysql/mariadb.conf.d/90-slurm.cnf",
        install_options={
            "use": "apt",
            # Debian would start each daemon as it is installed, before it has a configuration or the cluster's key.
            "policy_rc_d": 101,
            "install_recommends": False,
            "update_cache": True,
            "lock_timeout": 300,
        },
    ),
    "RedHat": Family(
        sources={
            "epel": PackageSet(_RPM, pinned=("slurm*",), rotation_file="slurm"),
            "schedmd": PackageSet(_RPM, pinned=("slurm*",)),
            "openhpc": PackageSet(
                _packages(
                    "slurm-ohpc",
                    "slurm-",
                    "-ohpc",
                    rest="slurm-ohpc-slurmrestd",
                    pam="slurm-pam_slurm-ohpc",
                    sackd="slurm-sackd-ohpc",
                ),
                pinned=("slurm*-ohpc*",),
            ),
        },
        slurm_config={"StateSaveLocation": "/var/spool/slurm/ctld", "SlurmdSpoolDir": "/var/spool/slurm/d"},
        uses_dnf=True,
    ),
}


class System(NamedTuple):
    """One host's operating system."""

    family: str
    distribution: str
    release: str = ""

    @classmethod
    def named(cls, name: str) -> System | None:
        """The system that a name such as Rocky-9 stands for, in any letter case."""
        typed, __, release = name.partition("-")
        families = {**{each: each for each in FAMILIES}, **{each: row.family for each, row in DISTRIBUTIONS.items()}}
        return next((cls(families[each], each, release) for each in families if each.lower() == typed.lower()), None)

    @classmethod
    def from_os_release(cls, fields: Mapping[str, str]) -> System:
        identifier = fields.get("ID", "linux")
        by_id = {row.os_release_id: name for name, row in DISTRIBUTIONS.items()}
        name = by_id.get(identifier, identifier.capitalize())
        relatives = (by_id[each] for each in (identifier, *fields.get("ID_LIKE", "").split()) if each in by_id)
        return cls(next((DISTRIBUTIONS[each].family for each in relatives), name), name, fields.get("VERSION_ID", ""))

    @property
    def conventions(self) -> Family:
        """Its family's row. An unknown family has no packages and the commonest paths."""
        return FAMILIES.get(self.family, Family())

    def names(self) -> list[str]:
        """The keys of slurm_os_map that apply, lowest first."""
        major = self.release.partition(".")[0]
        releases = [f"{self.distribution}-{major}", f"{self.distribution}-{self.release}"] if major else []
        # A distribution that is not in the table counts as a rebuild where its family has any.
        rows = [DISTRIBUTIONS[self.distribution]] if self.distribution in DISTRIBUTIONS else DISTRIBUTIONS.values()
        is_rebuild = any(row.is_rebuild for row in rows if row.family == self.family)
        shared = [f"{self.family}-{major}"] if major and is_rebuild else []
        return list(dict.fromkeys([self.family, self.distribution, *shared, *releases]))

    def package_set(self, source: str) -> PackageSet | None:
        sources = self.conventions.sources
        return sources.get(source) if source else next(iter(sources.values()), None)

    def __str__(self) -> str:
        return f"{self.distribution}-{self.release}".rstrip("-")
