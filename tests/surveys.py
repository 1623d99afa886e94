"""Surveys in the shape that the module returns, for systems and sizes that no lab here can hold."""

import json

from ansible_collections.batchyard.cluster.plugins.module_utils._host.files import ABSENT, DIRECTORY
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.survey import UNITS
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import release_of_package
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.desired.host import RECORD
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory.cluster import read_inventory
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.observed.play import UNREACHABLE, Absence, Play
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.planner import Planner

from tests.in_process import run_on

# Those of the unit tests' inventory.
HOSTS = ["ctl", "c1", "c2", "c3", "g1", "g2"]
DEBIAN_12 = {"family": "Debian", "distribution": "Debian", "release": "12"}
DEBIAN_13 = {**DEBIAN_12, "release": "13"}
ROCKY_9 = {"family": "RedHat", "distribution": "Rocky", "release": "9.4"}
_OFFERED = {"12": {"slurm-client": ["22.05.8-4"]}, "13": {"slurm-client": ["24.11.5-4"]}, "9.4": {"slurm": ["22.05.9"]}}
OFF = {"exists": False, "enabled": False, "running": False, "starting": False, "outdated": False}
ON = {**OFF, "exists": True, "enabled": True, "running": True}
RESERVED = {"StartTime": "2086-02-04T09:00", "Duration": "120", "Users": "ada", "Nodes": "c1"}
_NO_RECORDS = {
    "state_digest": "",
    "saved_partitions": {},
    "database_silence": "",
    "recorded_accounts": None,
    "has_declared_accounts": False,
    "are_accounts_recorded": True,
    "kept_accounts": [],
    "account_notes": {
        "users": 0,
        "leavers": [],
        "shut_out": [],
        "busy": [],
        "unknown": [],
        "without_uid": [],
        "privileges": [],
        "intent": [],
        "groups": None,
    },
    "access": {"names": {}, "accounts": {}, "usage": {}, "members": {}},
    "recalled_accounts": "",
    "reservations": {"time": 0, "local_time": "2086-01-07T08:00:00", "recorded": {}, "shown": {}},
    "history": [],
}


def bare(host, system=DEBIAN_13, is_controller=False, **changes):
    survey = {
        "clock": [0, 0],
        "own_names": [host] * 3,
        "hostname": host,
        "address": "",
        "os": system,
        "hardware": {"CPUs": 192, "Sockets": 2, "CoresPerSocket": 48, "ThreadsPerCore": 2, "RealMemory": 63622},
        "cgroups": "v2",
        **{name: {} for name in ("record", "packages", "candidates", "users", "paths", "keys", "pam", "edited")},
        **{name: {} for name in ("name_faults", "port_faults", "texts")},
        **{name: [] for name in ("taken_ids", "login_users", "gpus")},
        "open_ports": None,
        "units": dict.fromkeys(UNITS, OFF),
        "munge": {
            "fingerprint": "",
            "uid": -1,
            "unsafe_directories": [],
            **dict.fromkeys(("tidy", "loaded", "installed", "managed"), False),
        },
        "config_dir": "/etc/slurm",
        "bin_dir": "",
        "was_asked": True,
        "is_image": False,
        "slurm": {
            "version": "",
            "offered": _OFFERED.get(system["release"], {}),
            "pin": "",
            "configured": False,
            "cluster_name": "",
            "controllers": [],
            "controller_answers": False,
            "own_gres": None,
            "spank_includes": [],
            "jobs": [],
        },
    }
    controller = {
        "time": 0,
        "state": {"files": {}},
        **dict.fromkeys(("lock", "live", "account_commands")),
        **dict.fromkeys(("lock_fault", "saved_name"), ""),
        "maintenance": [],
        "repairs": [],
        "files": {},
        "saved_jobs": False,
        "in_memory": [],
        "why_not_live": "slurmctld is not running",
        **_NO_RECORDS,
    }
    return {**survey, "controller": controller if is_controller else None, **changes}


def bare_cluster(system=DEBIAN_13, **changes):
    return {host: bare(host, system, host == "ctl", **changes) for host in HOSTS}


def job(number="7", **changes):
    """A job of one CPU that runs on n1, unless the changes say otherwise."""
    return {
        "number": number,
        "id": number,
        "state": "RUNNING" if changes.get("nodes", "n1") else "PENDING",
        "user": "ada",
        "nodes": "n1",
        "partitions": "batch",
        **dict.fromkeys(("required_nodes", "account", "qos", "reason", "gres", "features", "licenses"), ""),
        **dict.fromkeys(("since", "end"), 0),
        "reservations": "",
        "time_limit": "UNLIMITED",
        "node_count": "1",
        "resources": "cpu=1,mem=100M,node=1",
        "cpus": "1",
        "memory": "100M",
        **changes,
    }


def shown_reservation(**changes):
    """RESERVED as scontrol shows it."""
    times = {"StartTime": "2086-02-04T09:00:00", "EndTime": "2086-02-04T11:00:00", "Duration": "02:00:00"}
    return {**RESERVED, **times, "NodeCnt": "1", "CoreCnt": "4", "Flags": "SPEC_NODES", **changes}


def reserve(survey, **changes):
    """Gives a controller the reservation r, as an earlier run has made it."""
    controller, shown = survey["controller"], shown_reservation(**changes)
    recorded = {"settings": {**RESERVED, **changes}, "start": shown["StartTime"], "end": shown["EndTime"]}
    controller["reservations"] = {**controller["reservations"], "recorded": {"r": recorded}, "shown": {"r": shown}}
    place = {"nodes": shown["Nodes"], "partition": shown.get("PartitionName", "")}
    controller["live"]["reservations"] = {"r": {**place, "end": 0}}


def play_of(surveys, hosts=None):
    """In place of a survey, None stands for a host that was not reached, and a text for one that could not be read."""
    reached = {host: survey for host, survey in surveys.items() if isinstance(survey, dict)}
    absent = {
        host: Absence(cause, was_reached=True) if cause else UNREACHABLE
        for host, cause in surveys.items()
        if host not in reached
    }
    return Play(frozenset(hosts or surveys), reached, absent)


def planner(run, surveys, play=None):
    return Planner(read_inventory(run), play_of(surveys, play))


def plan(inventory, observed, play=None, **files):
    """Each keyword is a group, and its value the text of that group's variables."""
    for group, text in files.items():
        inventory.write(f"group_vars/{group}.yml", text)
    planned = planner(run_on(inventory.folder), observed, play)
    (made,) = planned.plans
    findings = planned.findings(check_mode=False)
    made.errors, made.warnings = (
        {f.code: f.message for f in findings if f.severity == s} for s in ("error", "warning")
    )
    return made


def path_state(path, uid):
    kind = "directory" if path.kind == DIRECTORY else "file"
    return {"type": kind, "uid": uid, "mode": path.mode, "digest": path.digest, "is_slurms": False, "is_empty": False}


def converged(plan, version):
    """The surveys of the plan's hosts once it has been carried out."""
    surveys = {}
    for host, before in plan.observed.surveys.items():
        desired = plan.desired[host]
        uids = {"root": 0, **dict.fromkeys(desired.users, 64030)}
        entries = [entry for entry in desired.paths if entry.kind != ABSENT]
        surveys[host] = {
            **before,
            "record": json.loads(next(entry.content for entry in entries if entry.path == RECORD)),
            "packages": dict.fromkeys(desired.packages, version),
            "users": {name: {"uid": 64030, "gid": 64030} for name in desired.users},
            "paths": {e.path: path_state(e, uids[e.owner]) for e in entries},
            "units": {**before["units"], **dict.fromkeys([*desired.daemons, "munge"], ON)},
            "munge": {
                **before["munge"],
                "fingerprint": "k",
                **dict.fromkeys(("tidy", "loaded", "installed", "managed"), True),
            },
            "slurm": {
                **before["slurm"],
                "version": version,
                "pin": plan.observed.packages(host).pin_to(release_of_package(version)),
                "configured": True,
                "controllers": [plan.observed.state_host],
            },
        }
    up = {
        "state": "IDLE",
        "registered": True,
        "up": True,
        "closed": False,
        "reason": "",
        "reason_by": "",
        "partitions": "",
        "dynamic": False,
        **dict.fromkeys(("slurmd_start", "free_cpus", "free_memory", "allocated_memory"), 0),
    }
    live = {
        "nodes": {
            name: {**up, "settings": {"Weight": node.get("Weight", "1"), "Features": node.get("Features", "")}}
            for name, node in plan.meaning.nodes.items()
        },
        "partitions": {
            name: {"State": "UP", "Nodes": ",".join(each.nodes), **each.settings}
            for name, each in plan.meaning.partitions.items()
        },
        "settings": {name: value for name, value in plan.meaning.settings.items() if isinstance(value, str)},
        "jobs": [],
        "ended_jobs": 0,
        "reservations": {},
        "associations": [],
    }
    surveys[plan.observed.state_host]["controller"] = {
        "time": 0,
        "state": {"serial": 1, "files": plan.files, "machines": plan.machine_records()},
        "lock": None,
        "lock_fault": "",
        "maintenance": [],
        "repairs": [],
        "account_commands": [] if plan.accounts else None,
        "files": plan.files,
        "saved_name": plan.model.setting("ClusterName"),
        "saved_jobs": False,
        "in_memory": [],
        "live": live,
        "why_not_live": "",
        **_NO_RECORDS,
    }
    return surveys


def running(inventory, hosts=HOSTS, system=DEBIAN_13, was_asked=True):
    """The surveys of the inventory's clusters, once they are converged. A run's first ones were asked nothing."""
    found, version = {}, "24.11.5" if system == DEBIAN_13 else "22.05.8"
    unset = {host: bare(host, system, host.startswith("ctl")) for host in hosts}
    for each in planner(run_on(inventory.folder), unset).plans:
        found.update(converged(each, version))
        found[each.observed.state_host]["controller"]["state"]["partitions"] = each.declared_partitions
    return {host: {**survey, "was_asked": was_asked} for host, survey in found.items()}
