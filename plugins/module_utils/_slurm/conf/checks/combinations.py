"""Global settings that are mandatory, or that need or exclude each other."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..tables import behaviour
from ..tables.words import VOCABULARIES
from ..values import split, to_seconds
from .context import Context, pair

_CONTROLLER = re.compile(r"([^()]*)(?:\([^)]*\))?")
_BY_CORE_OR_MORE = {"cr_cpu", "cr_cpu_memory", "cr_core", "cr_core_memory", "cr_socket", "cr_socket_memory"}
_PREEMPT_ACTIONS = ("cancel", "requeue", "suspend", "on")
_IMPLY_CONTAIN = {"contain", "x11", "runinjob"}
_DEFAULT_MAX_JOB_ID = 0x03FF0000
_HIGHEST_JOB_ID = 0x03FFFFFF
_WRITTEN_FILES = ("SlurmctldLogFile", "SlurmctldPidFile", "SlurmdLogFile", "SlurmdPidFile", "SlurmSchedLogFile")
_READ_OR_RUN = re.compile(r"PlugStackConfig|\w*(Prolog|Epilog)(Slurmctld)?|\w+(Program|Prog)")


def check(site: Context) -> Iterator[Finding]:
    rules = (_controllers, _selection, _preemption, _prolog, _tasks, _exclusive_words, _limits, _files, _overruled)
    for rule in (*rules, _usage_reset, _metrics):
        yield from rule(site)
    if site.is_complete:
        yield from _mandatory(site)


def _conflict(setting: Setting, message: str) -> Finding:
    return finding("settings-conflict", message, setting.place)


def _needs(site: Context, setting: Setting, message: str) -> Iterator[Finding]:
    if site.is_complete:
        yield finding("setting-missing", message, setting.place)


def _mandatory(site: Context) -> Iterator[Finding]:
    settings, place = site.settings, site.config.slurm.place
    if not site.text("ClusterName"):
        where = settings["ClusterName"].place if "ClusterName" in settings else place
        yield finding("setting-missing", "ClusterName is not set. Give the cluster a name.", where)
    if "SlurmctldHost" not in settings and "ControlMachine" not in settings:
        yield finding("setting-missing", "No controller is named. Set SlurmctldHost.", place)
    is_classic = site.is_multifactor and site.words("PriorityFlags") & {"no_fair_tree", "depth_oblivious"}
    if is_classic and not site.has_database and site.holds(behaviour.CLASSIC_FAIR_SHARE_NEEDS_DATABASE):
        message = "NO_FAIR_TREE and DEPTH_OBLIVIOUS crash slurmctld without slurmdbd. Set it up, or remove the flag."
        yield from _needs(site, settings["PriorityFlags"], message)
    if to_seconds(site.text("PriorityDecayHalfLife")) == 0 and "PriorityUsageResetPeriod" not in settings:
        message = "With PriorityDecayHalfLife=0, usage would grow for ever. Set PriorityUsageResetPeriod."
        yield from _needs(site, settings["PriorityDecayHalfLife"], message)


def _controllers(site: Context) -> Iterator[Finding]:
    settings = site.settings
    hosts = site.repeated.get("SlurmctldHost")
    if not hosts:
        hosts = [settings[key] for key in ("ControlMachine", "BackupController") if key in settings]
        if "BackupAddr" in settings and "BackupController" not in settings:
            yield from _needs(site, settings["BackupAddr"], "BackupAddr needs BackupController. Set both, or neither.")
        if "," in site.text("ControlMachine") and "ControlAddr" not in settings:
            yield from _needs(site, hosts[0], "A ControlMachine with several names needs an address. Set ControlAddr.")
    earlier: dict[str, Setting] = {}
    for host in hosts:
        match = _CONTROLLER.fullmatch(host.value)
        if not match:
            yield finding("value-invalid", f"{pair(host)} is malformed. Write name or name(address).", host.place)
        elif match[1] in earlier:
            message = f"{shown(match[1])} is already a controller, at {earlier[match[1]].place}. Remove one."
            yield finding("controller-duplicate", message, host.place)
        else:
            earlier[match[1]] = host


def _selection(site: Context) -> Iterator[Finding]:
    plugin = site.select_type
    named = plugin if "SelectType" in site.settings else f"{plugin}, the default in {site.release}"
    is_known = site.is_complete or "SelectType" in site.settings
    if site.max_node_count is not None and "cons_tres" not in plugin and is_known:
        message = f"MaxNodeCount does not work with {named}. Use select/cons_tres."
        yield _conflict(site.settings["MaxNodeCount"], message)
    is_tree = site.text("TopologyPlugin") == "topology/tree"
    if plugin == "select/linear" and is_tree and site.holds(behaviour.LINEAR_EXCLUDES_TREE):
        message = f"topology/tree does not work with select/linear in {site.release}. Use select/cons_tres."
        yield _conflict(site.settings["TopologyPlugin"], message)

    setting = site.settings.get("SelectTypeParameters")
    if setting is None:
        return
    words = split(setting.value.lower())
    units = [word for word in words if word in _BY_CORE_OR_MORE or word == "cr_memory"]
    by_core_or_more = _BY_CORE_OR_MORE.intersection(words)
    if len(units) > 1:
        yield _conflict(setting, f"{pair(setting)} names two units to allocate. Keep one, such as CR_Core_Memory.")
    elif "cr_one_task_per_core" in words and by_core_or_more & {"cr_cpu", "cr_cpu_memory"}:
        yield _conflict(setting, "CR_ONE_TASK_PER_CORE does not work with CR_CPU. Use CR_Core or CR_Core_Memory.")
    if plugin == "select/linear" and by_core_or_more and is_known:
        message = f"{pair(setting)} does not work with {named}: it allocates whole nodes. Use select/cons_tres."
        yield _conflict(setting, message)
    # A misspelt unit is reported as that.
    is_spelt_right = all(word in VOCABULARIES["slurm", "SelectTypeParameters"].words for word in words)
    # Earlier releases fall back to CR_Core_Memory when no word has any effect.
    is_set = set(words) - {"cr_allocate_full_socket"} or site.holds(behaviour.CONS_TRES_BY_DEFAULT)
    if plugin.startswith("select/cons_") and is_set and is_spelt_right and not by_core_or_more:
        message = f"{pair(setting)} names no CPU unit, and {plugin} needs one. Add one such as CR_Core_Memory."
        yield _conflict(setting, message)


def _preemption(site: Context) -> Iterator[Finding]:
    records = site.records["partition"]
    for setting in (settings.get("PreemptMode") for settings in (site.settings, *(r.settings for r in records))):
        if setting is None:
            continue
        is_global = setting is site.settings.get("PreemptMode")
        code = "settings-conflict"
        if not is_global and not site.holds(behaviour.BAD_PARTITION_PREEMPT_MODE_REFUSED):
            code = "value-ignored"
        words = split(setting.value.lower())
        if sum(word in (*_PREEMPT_ACTIONS, "off", "cluster") for word in words) > 1:
            message = f"{pair(setting)} has two actions. Keep one of OFF, CANCEL, REQUEUE and SUSPEND."
            yield finding(code, message, setting.place)
        elif "gang" in words and "within" in words:
            yield finding(code, f"{pair(setting)} has both GANG and WITHIN. Keep one.", setting.place)
        elif "gang" in words and not is_global:
            message = "GANG holds for the whole cluster, so Slurm ignores it on a partition."
            yield finding("value-ignored", f"{message} Keep it only in the cluster's PreemptMode.", setting.place)

    mode, plugin = site.words("PreemptMode"), site.text("PreemptType") or "preempt/none"
    if not mode <= VOCABULARIES["slurm", "PreemptMode"].words.keys():
        return
    if mode and mode <= {"suspend", "on"}:
        yield _conflict(site.settings["PreemptMode"], "PreemptMode=SUSPEND needs GANG. Write SUSPEND,GANG.")
    if plugin == "preempt/none" and mode - {"off", "cluster", "gang"}:
        message = "This PreemptMode needs a preemption plugin. Set PreemptType, such as preempt/qos."
        yield from _needs(site, site.settings["PreemptMode"], message)
    if plugin in ("preempt/qos", "preempt/partition_prio") and not mode.intersection(_PREEMPT_ACTIONS):
        message = f"{plugin} needs an action. Set PreemptMode to CANCEL, REQUEUE or SUSPEND,GANG."
        yield from _needs(site, site.settings["PreemptType"], message)


def _prolog(site: Context) -> Iterator[Finding]:
    flags = site.words("PrologFlags")
    if "nohold" in flags and flags & _IMPLY_CONTAIN:
        message = "PrologFlags=NoHold excludes Contain, X11 and RunInJob. Remove either NoHold or the others."
        yield _conflict(site.settings["PrologFlags"], message)
    if "x11" in flags and site.text("ProctrackType") == "proctrack/linuxproc":
        message = "PrologFlags=X11 does not work with proctrack/linuxproc. Use proctrack/cgroup."
        yield _conflict(site.settings["PrologFlags"], message)


def _tasks(site: Context) -> Iterator[Finding]:
    setting = site.settings.get("TaskPluginParam")
    if setting is None:
        return
    words = split(setting.value.lower())
    units = sum(word in ("none", "boards", "sockets", "cores", "threads") for word in words)
    if units > 1 or sum(word.startswith("autobind=") for word in words) > 1:
        yield _conflict(setting, f"{pair(setting)} binds tasks in two ways. Keep one.")
    if "slurmdspecoverride" in words and "cons_tres" not in site.select_type:
        yield _conflict(setting, "TaskPluginParam=SlurmdSpecOverride needs select/cons_tres. Set SelectType to it.")


def _exclusive_words(site: Context) -> Iterator[Finding]:
    for key, first, second, span in behaviour.EXCLUSIVE_WORDS:
        text = site.text(key).lower()
        if first.lower() in text and second.lower() in text and site.holds(span):
            yield _conflict(site.settings[key], f"{key} has both {first} and {second}. Keep one.")
    for settings in (site.settings, site.slurmdbd):
        setting = settings.get("CommunicationParameters")
        if setting and "disableipv4" in setting.value.lower() and "enableipv6" not in setting.value.lower():
            yield _conflict(setting, "DisableIPv4 leaves no way to communicate. Add EnableIPv6, or keep IPv4.")
    states = site.words("HealthCheckNodeState")
    if len(states) > 1 and states & {"start_only", "reboot_only"} and site.holds(behaviour.LONE_HEALTH_CHECK_STATES):
        message = "START_ONLY and REBOOT_ONLY must be alone in HealthCheckNodeState. Remove the rest."
        yield _conflict(site.settings["HealthCheckNodeState"], message)


def _limits(site: Context) -> Iterator[Finding]:
    first, last = site.number("FirstJobId"), site.number("MaxJobId")
    highest = _DEFAULT_MAX_JOB_ID if last is None else min(last, _HIGHEST_JOB_ID)
    if (first or 1) > highest:
        setting = site.settings["FirstJobId" if first else "MaxJobId"]
        yield _conflict(setting, f"FirstJobId ({first or 1}) is above MaxJobId ({highest}). Change one.")
    if site.number("FastSchedule") not in (None, 1):
        setting = site.settings["FastSchedule"]
        fix = "Use SlurmdParameters=config_overrides." if site.number("FastSchedule") == 2 else "Remove it."
        yield finding("option-removed", f"{pair(setting)} is no longer supported. {fix}", setting.place)


def _files(site: Context) -> Iterator[Finding]:
    written = {site.text(key): key for key in _WRITTEN_FILES if site.text(key) not in ("", "/dev/null")}
    for key, setting in site.settings.items():
        if setting.value not in written or not _READ_OR_RUN.fullmatch(key):
            continue
        if key == "PlugStackConfig" and setting.value == site.text("SlurmdLogFile"):
            cause = "so slurmd would log an error for each line that it reads there, without end"
            yield _conflict(setting, f"{pair(setting)} is also the SlurmdLogFile, {cause}. Use two files.")
        else:
            message = f"{pair(setting)} is also the {written[setting.value]}, which Slurm writes. Use two files."
            yield finding("value-surprising", message, setting.place)


def _overruled(site: Context) -> Iterator[Finding]:
    groups = [site.settings, *(record.settings for record in site.records["partition"])]
    for settings in groups:
        for loser, winner in behaviour.OVERRULED:
            if loser in settings and winner in settings and settings[winner].value.upper() != "ALL":
                message = f"{loser} is ignored, because {winner} is set at {settings[winner].place}. Keep one."
                yield finding("setting-ineffective", message, settings[loser].place)


def _usage_reset(site: Context) -> Iterator[Finding]:
    if site.words("PriorityUsageResetPeriod") == {"now"} and site.is_multifactor:
        setting = site.settings["PriorityUsageResetPeriod"]
        message = f"{pair(setting)} clears all usage, and so refills every budget, at each restart and reconfigure."
        fix = "To clear usage once, write NONE, and use sacctmgr to set RawUsage=0."
        yield finding("value-surprising", f"{message} {fix}", setting.place)


def _metrics(site: Context) -> Iterator[Finding]:
    if "openmetrics" not in site.text("MetricsType") or not site.is_complete:
        return
    is_private = bool(site.words("PrivateData") - {"cloud"})
    if not site.holds(behaviour.METRICS_FOR_TOKENS):
        cause, fix = "PrivateData" if is_private else "", "Remove one of them."
    elif "jwt" in site.text("AuthAltTypes"):
        return
    elif site.text("MetricsAuthUsers"):
        cause, fix = "MetricsAuthUsers and no JWT", "Add auth/jwt to AuthAltTypes, or remove MetricsAuthUsers."
    else:
        is_open = not is_private or "ignore_private_data" in site.words("MetricsParameters")
        cause = "" if is_open else "PrivateData and no JWT"
        fix = "Add auth/jwt to AuthAltTypes, or ignore_private_data to MetricsParameters."
    if cause:
        message = f"With {cause}, slurmctld refuses every request for metrics. {fix}"
        yield finding("setting-ineffective", message, site.settings["MetricsType"].place)
