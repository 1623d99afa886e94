"""A host's packages, through dpkg and apt or through rpm and dnf.

dnf is called as a command, because EL8 has its Python library only for Python 3.6.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import storage
from .commands import Result, require, run

_REFRESH_SECONDS = 600
_INSTALL_SECONDS = 3600
_APT = ("apt-get", "-qq", "--no-install-recommends", "-oDPkg::Lock::Timeout=300", "-oDPkg::Options::=--force-confold")
_DNF = ("dnf", "--quiet", "--assumeyes")


def installed(patterns: Iterable[str]) -> dict[str, str]:
    """The packages that match, with their versions. Both tools exit 1 when a pattern matches nothing."""
    if _has_dpkg():
        listed = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n", *patterns)
    else:
        listed = run("rpm", "--query", "--all", "--queryformat=installed %{NAME} %{VERSION}\n", *patterns)
    rows = (line.split() for line in listed.out.splitlines())
    return {row[1]: row[2] for row in rows if row[0] == "installed"}


def offered(names: Sequence[str], refreshes: bool) -> dict[str, str]:
    """The versions that installing would bring. A source that does not answer offers nothing."""
    if not _has_dpkg():
        return _versions(_ask_dnf(names, "--available").out)
    if refreshes:
        run("apt-get", "-qq", "update", timeout=_REFRESH_SECONDS)
    return dict(re.findall(r"(?m)^(\S+):\n.*\n +Candidate: (\d\S*)", run("apt-cache", "policy", *names).out))


def upgrades(names: Sequence[str]) -> dict[str, str]:
    """The newer versions that the host's package sources offer, after asking those afresh."""
    if not names:
        return {}
    if not _has_dpkg():
        return _versions(require(_ask_dnf(names, "--refresh", "--upgrades"), "dnf could not read its sources"))
    require(run("apt-get", "-qq", "update", timeout=_REFRESH_SECONDS), "apt could not read its sources")
    return dict(re.findall(r"(?m)^([^/\s]+)/\S+ (\S+)", run("apt", "list", "--upgradable", *names).out))


def install_with_dnf(names: Sequence[str], is_upgrade: bool) -> None:
    done = run("dnf", "--assumeyes", "upgrade" if is_upgrade else "install", "--", *names, timeout=_INSTALL_SECONDS)
    require(done._replace(out=""), "dnf failed")


def download_upgrades(names: Sequence[str]) -> None:
    """They go into the package manager's cache, with all that they need."""
    command = (*_APT, "--download-only", "install") if _has_dpkg() else (*_DNF, "--downloadonly", "upgrade")
    require(run(*command, "--", *names, timeout=_INSTALL_SECONDS), "The new packages could not be downloaded")


def install_downloads(names: Sequence[str], seconds: float) -> None:
    """Upgrades from the cache alone. It is only for the sandbox, and leaves its own rules there."""
    if _has_dpkg():
        storage.write(Path("/usr/sbin/policy-rc.d"), b"#!/bin/sh\nexit 101\n", 0o755)
        command = [*_APT, "-oDPkg::Use-Pty=0", "install"]
    else:
        command = [*_DNF, "--cacheonly", "--setopt=tsflags=noscripts,notriggers,nocontexts,nocaps,nodocs", "upgrade"]
    done = run(
        *command, "--", *names, env={"DEBIAN_FRONTEND": "noninteractive", "SYSTEMD_OFFLINE": "1"}, timeout=seconds
    )
    require(done._replace(out=""), "the new packages could not be installed in the sandbox")


def _has_dpkg() -> bool:
    return os.path.exists("/var/lib/dpkg/status")


def _ask_dnf(names: Sequence[str], *options: str) -> Result:
    query = ["repoquery", *options, "--latest-limit=1", "--queryformat=%{name} %{version}\n"]
    return run(*_DNF, *query, *names, timeout=_REFRESH_SECONDS)


def _versions(listed: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\S+) (\S+)$", listed))
