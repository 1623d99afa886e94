"""What a cluster gets where its inventory says nothing. Each entry is a layer that the inventory merges over."""

from __future__ import annotations

from typing import Any

from ....module_utils._slurm.software.versions import V24_11

OFFLINE_VERSION = V24_11

DEFAULTS: dict[str, dict[str, Any]] = {
    "slurm_config": {
        "SlurmUser": "slurm",
        "AuthType": "auth/munge",
        "SlurmctldPort": 6817,
        "SlurmdPort": 6818,
        "StateSaveLocation": "/var/spool/slurmctld",
        "SlurmdSpoolDir": "/var/spool/slurmd",
        "SlurmctldPidFile": "/run/slurmctld/slurmctld.pid",
        "SlurmdPidFile": "/run/slurmd.pid",
        "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
        "SlurmdLogFile": "/var/log/slurm/slurmd.log",
        # A node that was only unreachable returns by itself; one that an administrator downed does not.
        "ReturnToService": 1,
    },
}

WITH_CGROUPS: dict[str, dict[str, Any]] = {
    "slurm_config": {"ProctrackType": "proctrack/cgroup", "TaskPlugin": ["task/cgroup", "task/affinity"]},
    "slurm_cgroup_config": {"ConstrainCores": True, "ConstrainRAMSpace": True, "ConstrainDevices": True},
}
WITHOUT_CGROUPS = {"slurm_config": {"ProctrackType": "proctrack/linuxproc"}}

PROFILES: dict[str, dict[str, dict[str, Any]]] = {
    "shared": {"slurm_config": {"SelectType": "select/cons_tres", "SelectTypeParameters": ["CR_CPU_Memory"]}},
    # A cloud node comes back as a new machine, which Slurm takes for an unexpected reboot.
    "cloud": {"slurm_config": {"SelectType": "select/linear", "ReturnToService": 2}},
}

DEFAULT_PARTITION = "batch"
