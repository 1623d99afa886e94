"""A host's packages, through dpkg and apt or through rpm and dnf.

dnf is called as a command, because EL8 has its Python library only for Python 3.6.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from . import pins, storage
from .commands import HostError, require, run
from .messages import Withheld
from .pins import has_dpkg

_REFRESH_SECONDS = 600
_INSTALL_SECONDS = 3600
_APT = ("apt-get", "-qq", "--no-install-recommends", "-oDPkg::Lock::Timeout=300", "-oDPkg::Options::=--force-confold")
_DNF = ("dnf", "--quiet", "--assumeyes")


def installed(patterns: Iterable[str]) -> dict[str, str]:
    """The packages that match, with their versions. Both tools exit 1 when a pattern matches nothing."""
    if has_dpkg():
        listed = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n", *patterns)
    else:
        listed = run("rpm", "--query", "--all", "--queryformat=installed %{NAME} %{EVR}\n", *patterns)
    rows = (line.split() for line in listed.out.splitlines())
    # dnf does not print an epoch of 0, and rpm may.
    return {row[1]: row[2].removeprefix("0:") for row in rows if row[0] == "installed"}


def owner(path: str) -> str:
    """The package that has installed the file, or an empty string."""
    query = ("dpkg-query", "--search") if has_dpkg() else ("rpm", "--query", "--queryformat=%{NAME}:", "--file")
    found = run(*query, path)
    return found.out.partition(":")[0] if found.ok else ""


def offered(names: Sequence[str], refreshes: bool) -> dict[str, list[str]]:
    """The versions that the sources have and the site allows, whatever our pin says.

    The one that installing would bring comes first. A source that does not answer offers nothing.
    """
    found = defaultdict(list)
    with pins.assumed("") as unpinned:
        if not has_dpkg():
            query = ["repoquery", *(["--refresh"] * refreshes), "--available", "--queryformat=%{name} %{evr}\n"]
            listed = run(*_DNF, *unpinned, *query, *names, timeout=_REFRESH_SECONDS).out
            for name, version in re.findall(r"(?m)^(\S+) (\S+)$", listed):
                found[name].append(version)
            return {name: sorted(set(versions), key=_numbers, reverse=True) for name, versions in found.items()}
        if refreshes:
            run("apt-get", "-qq", "update", timeout=_REFRESH_SECONDS)
        policy = run("apt-cache", *unpinned, "policy", *names).out
    for name, candidate, table in re.findall(r"(?m)^(\S+):\n.*\n +Candidate: (\S+)\n((?: .*\n)*)", policy):
        # A version that is only installed has dpkg's status file as its first source.
        versions = re.findall(r"(?m)^ [* ]{3} (\S+) [1-9].*\n +-?\d+ [^/]", table)
        found[name] = sorted(versions, key=candidate.__ne__)
    return dict(found)


def upgrades(names: Sequence[str], pin: str) -> tuple[dict[str, str], Withheld]:
    """After asking the sources afresh: what an upgrade under this pin would install, and what it would not."""
    if not names:
        return {}, {"versions": {}, "locked": [], "conflict": ""}
    with pins.assumed(pin) as pinned:
        return _upgrades_by_apt(names, pinned) if has_dpkg() else _upgrades_by_dnf(names, pinned)


def _upgrades_by_apt(names: Sequence[str], pinned: Sequence[str]) -> tuple[dict[str, str], Withheld]:
    def ask(*command: str) -> str:
        return require(run(*command, timeout=_REFRESH_SECONDS), "apt could not read its sources")

    ask("apt-get", "-qq", "update")
    listed = dict(re.findall(r"(?m)^([^/\s]+)/\S+ (\S+)", ask("apt", *pinned, "list", "--upgradable", *names)))
    # apt lists a package that is on hold, but not one that a pin keeps back.
    on_hold = ask("apt-mark", "showhold").split()
    candidates = {name: version for name, version in listed.items() if name not in on_hold}
    policy = ask("apt-cache", *pinned, "policy", *names)
    newer = {}
    for name, current, rest in re.findall(r"(?m)^(\S+):\n +Installed: (\S+)\n((?: .*\n)*)", policy):
        newest_first = re.findall(r"(?m)^ [* ]{3} (\S+) -?\d+", rest)
        newer[name] = newest_first[: newest_first.index(candidates.get(name, current))]
    trial = run(*_APT, *pinned, "--simulate", "install", "--", *candidates, timeout=_REFRESH_SECONDS)
    return candidates, _withheld(newer, listed.keys() - candidates.keys(), "" if trial.ok else trial.said)


def _upgrades_by_dnf(names: Sequence[str], pinned: Sequence[str]) -> tuple[dict[str, str], Withheld]:
    """repoquery knows neither versionlock nor priorities, and check-update knows both."""
    query = ["repoquery", "--refresh", "--upgrades", "--disableexcludes=all", "--queryformat=%{name} %{evr}\n"]
    listed = require(run(*_DNF, *query, *names, timeout=_REFRESH_SECONDS), "dnf could not read its sources")
    candidates = _check_update(names, *pinned)
    newer = defaultdict(list)
    for name, version in re.findall(r"(?m)^(\S+) (\S+)$", listed):
        if name not in candidates or _numbers(version) > _numbers(candidates[name]):
            newer[name].append(version)
    locked = _check_update(names, *pinned, "--disableplugin=versionlock").keys() - candidates.keys() if newer else set()
    conflict = ""
    if candidates:
        # Without --best, dnf skips a package whose dependencies are kept back, and succeeds.
        command = ["dnf", *pinned, "--quiet", "--assumeno", "--best", "upgrade"]
        trial = run(*command, "--", *candidates, timeout=_REFRESH_SECONDS)
        conflict = "" if trial.ok or "Operation aborted" in trial.err else trial.said
    return candidates, _withheld(newer, locked, conflict)


def _check_update(names: Sequence[str], *options: str) -> dict[str, str]:
    """It exits 100 where there are any, and breaks the line after a long name."""
    done = run(*_DNF, *options, "check-update", "--", *names, timeout=_REFRESH_SECONDS)
    listed = require(done._replace(ok=done.ok or bool(done.out.strip())), "dnf could not read its sources")
    rows = re.findall(r"(?m)^(\S+)\.(\w+)\s+(\S+)\s+\S+ *$", listed.partition("Obsoleting Packages")[0])
    return {name: version for name, architecture, version in rows if name in names and architecture != "src"}


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version if ":" in version else f"0:{version}")]


def _withheld(newer: Mapping[str, list[str]], locked: Iterable[str], conflict: str) -> Withheld:
    versions = {name: sorted(set(each), key=_numbers) for name, each in newer.items() if each}
    return {"versions": versions, "locked": sorted(locked), "conflict": conflict}


def require_versions(offer: Mapping[str, str]) -> None:
    """dnf succeeds although it has skipped a locked package, and a source may have changed since it was read."""
    found = installed(offer)
    wrong = [
        f"{name} is {found.get(name, 'missing')}, not {offer[name]}" for name in offer if found.get(name) != offer[name]
    ]
    if wrong:
        raise HostError(
            f"After the installation, {'; '.join(wrong)}. "
            "A package was held or locked, or its source has changed, since the run began."
        )


def install_with_dnf(names: Sequence[str], is_upgrade: bool) -> None:
    done = run("dnf", "--assumeyes", "upgrade" if is_upgrade else "install", "--", *names, timeout=_INSTALL_SECONDS)
    require(done._replace(out=""), "dnf failed")


def download_upgrades(names: Sequence[str], pin: str) -> None:
    """They go into the package manager's cache, with all that they need."""
    command = (*_APT, "--download-only", "install") if has_dpkg() else (*_DNF, "--downloadonly", "upgrade")
    with pins.assumed(pin) as pinned:
        done = run(*command, *pinned, "--", *names, timeout=_INSTALL_SECONDS)
    require(done, "The new packages could not be downloaded")


def install_downloads(names: Sequence[str], pin: str, seconds: float) -> None:
    """Upgrades from the cache alone. It is only for the sandbox, and leaves its own rules there."""
    pins.put(pin)
    if has_dpkg():
        storage.write(Path("/usr/sbin/policy-rc.d"), b"#!/bin/sh\nexit 101\n", 0o755)
        command = [*_APT, "-oDPkg::Use-Pty=0", "install"]
    else:
        command = [*_DNF, "--cacheonly", "--setopt=tsflags=noscripts,notriggers,nocontexts,nocaps,nodocs", "upgrade"]
    done = run(
        *command, "--", *names, env={"DEBIAN_FRONTEND": "noninteractive", "SYSTEMD_OFFLINE": "1"}, timeout=seconds
    )
    require(done._replace(out=""), "the new packages could not be installed in the sandbox")
