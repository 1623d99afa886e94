"""What cgroup.conf and slurmdbd.conf need, alone and together with slurm.conf, and which other files must exist."""

from __future__ import annotations

from collections.abc import Iterator

from ...._findings import Finding
from ...software.daemons import SLURMDBD_PORT
from ..codes import finding
from ..tables import behaviour
from ..values import to_bool, to_int
from .context import Context, pair


def check(site: Context) -> Iterator[Finding]:
    yield from _cgroup(site)
    yield from _slurmdbd(site)
    yield from _plugin_files(site)


def _plugin_files(site: Context) -> Iterator[Finding]:
    """Only a warning, because the hosts that load the plugin may have a file that is not here."""
    present = site.config.slurm.plugin_files
    for key, plugin, name in behaviour.PLUGIN_FILES:
        if name not in present and plugin in (word.rpartition("/")[2] for word in site.words(key)):
            message = (
                f"{pair(site.settings[key])} needs {name} beside slurm.conf, and there is none here. The daemon or "
                "command that loads the plugin does not start without it. Add it, unless the hosts have their own."
            )
            yield finding("file-not-checked", message, site.settings[key].place)


def _cgroup(site: Context) -> Iterator[Finding]:
    cgroup = site.cgroup
    constraints = [key for key in cgroup if key.startswith("Constrain") and to_bool(cgroup[key].value)]
    is_disabled = "CgroupPlugin" in cgroup and cgroup["CgroupPlugin"].value == "disabled"
    uses_cgroups = "cgroup" in site.text("TaskPlugin")
    limits_memory = uses_cgroups and not is_disabled and {"ConstrainRAMSpace", "ConstrainSwapSpace"} & set(constraints)
    if limits_memory and "overmemorykill" in site.words("JobAcctGatherParams"):
        message = "OverMemoryKill and cgroup.conf both enforce memory limits. Remove OverMemoryKill."
        yield finding("settings-conflict", message, site.settings["JobAcctGatherParams"].place)
    if (
        "TaskAffinity" in cgroup
        and to_bool(cgroup["TaskAffinity"].value)
        and site.holds(behaviour.TASK_AFFINITY_ONLY_OFF)
    ):
        message = "TaskAffinity=yes is no longer supported. Add task/affinity to TaskPlugin in slurm.conf."
        yield finding("option-removed", message, cgroup["TaskAffinity"].place)


def _slurmdbd(site: Context) -> Iterator[Finding]:
    file, settings = site.config.slurmdbd, site.slurmdbd
    if file is None or not file.complete:
        return
    if "StorageType" not in settings:
        yield finding("setting-missing", "slurmdbd needs StorageType. Set it to accounting_storage/mysql.", file.place)
    if "DbdHost" not in settings:
        message = "Without DbdHost, slurmdbd logs an error and assumes localhost. Set it to its host's name."
        yield finding("value-surprising", message, file.place)
    storage = settings.get("StorageType")
    if storage and storage.value == "accounting_storage/slurmdbd":
        message = f"{pair(storage)} would make slurmdbd its own database. Use accounting_storage/mysql."
        yield finding("value-invalid", message, storage.place)
    if site.is_complete and site.has_database:
        listens = to_int(settings["DbdPort"].value, 16) if "DbdPort" in settings else SLURMDBD_PORT
        calls = site.number("AccountingStoragePort") or SLURMDBD_PORT
        if listens and listens != calls:
            setting = site.settings.get("AccountingStoragePort") or settings["DbdPort"]
            message = (
                f"slurmdbd listens on port {listens}, but slurmctld connects to {calls}. Make the two files agree."
            )
            yield finding("value-surprising", message, setting.place)
