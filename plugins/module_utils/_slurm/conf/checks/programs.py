"""The paths in slurm.conf that are wrong on any host: a program that cannot be run, and state that a reboot removes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ...._findings import Finding
from ...software.versions import NO_RELEASE, Version
from .. import options
from ..codes import finding, shown
from ..config import Setting
from ..syntax import PROGRAM_SETTINGS
from ..tables.behaviour import FOUND_BESIDE_SLURM_CONF
from .context import Context, pair

PROGRAMS = [name for name in options.names("slurm") if re.fullmatch(PROGRAM_SETTINGS, name)]
# slurmd expands wildcards in these. It drains the node where one fails, or matches nothing.
TAKE_PATTERNS = ("Prolog", "Epilog")
WILDCARD = re.compile(r"[*?\[]")
_NOT_SEARCHED_IN_PATH = re.compile(r"(Task)?(Pro|Epi)log(Slurmctld)?|(HealthCheck|Suspend|Resume|ResumeFail)Program")
_EMPTIED_AT_BOOT = re.compile(r"/(run|tmp|dev|var/run|var/lock)(/.*)?")


def check(site: Context) -> Iterator[Finding]:
    for __, option, setting in site.in_force(("slurm", name) for name in (*PROGRAMS, "PlugStackConfig")):
        if fault := _fault(site, option.name, setting.value):
            yield unusable(option.name, setting, *fault)
    state = site.settings.get("StateSaveLocation")
    if state and is_emptied_at_boot(state.value):
        yield volatile_state(state)


def is_beside_slurm_conf(key: str, path: str, version: Version) -> bool:
    return not path.startswith("/") and FOUND_BESIDE_SLURM_CONF.get(key, NO_RELEASE).covers(version)


def volatile_state(setting: Setting) -> Finding:
    message = (
        f"{pair(setting)} is in a place that a reboot empties, so every job would be lost. Name a folder on a disk, "
        "such as /var/spool/slurmctld. site.yml then copies a running cluster's state there, and keeps its jobs. "
        "Without site.yml, stop slurmctld and copy the folder yourself."
    )
    return finding("state-volatile", message, setting.place)


def is_emptied_at_boot(path: str) -> bool:
    return bool(_EMPTIED_AT_BOOT.fullmatch(re.sub("^//", "/", posixpath.normpath(path))))


def unusable(key: str, setting: Setting, cause: str, fix: str) -> Finding:
    effect = "every job would drain its node" if key in TAKE_PATTERNS else "Slurm cannot use it"
    return finding("program-unusable", f"{pair(setting)} {cause}, so {effect}. {fix}", setting.place)


def _fault(site: Context, key: str, path: str) -> tuple[str, str] | None:
    """The cause and the fix."""
    is_beside = is_beside_slurm_conf(key, path, site.version)
    name, folders = posixpath.normpath(path), site.config.slurm.folders
    if path.endswith("/") or name in folders or (is_beside and any(each.endswith(f"/{name}") for each in folders)):
        fix = f"Write {shown(path.rstrip('/'))}/*." if key in TAKE_PATTERNS else "Name one file."
        return "names a folder", fix
    # What follows a space may be the program's arguments.
    if key not in TAKE_PATTERNS and WILDCARD.search(path.partition(" ")[0]):
        return "has a wildcard, which only Prolog and Epilog expand", "Name one file."
    if _NOT_SEARCHED_IN_PATH.fullmatch(key) and path and not path.startswith("/") and not is_beside:
        return "is not a full path", "Start it with a /."
    return None
