"""What a cluster gets where its inventory says nothing. Each entry is a layer that the inventory merges over."""

from __future__ import annotations

from typing import Any

from ....module_utils._slurm.versions import V21_08, V22_05, V23_11, V24_11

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

OS_MAP: dict[str, dict[str, dict[str, Any]]] = {
    "Debian": {
        "slurm_config": {"StateSaveLocation": "/var/lib/slurm/slurmctld", "SlurmdSpoolDir": "/var/lib/slurm/slurmd"},
    },
    # Ubuntu packages Debian's Slurm, and inherits its family's entry.
    "Ubuntu": {},
    "RedHat": {
        "slurm_config": {"StateSaveLocation": "/var/spool/slurm/ctld", "SlurmdSpoolDir": "/var/spool/slurm/d"},
    },
}

PROFILES: dict[str, dict[str, dict[str, Any]]] = {
    "shared": {"slurm_config": {"SelectType": "select/cons_tres", "SelectTypeParameters": ["CR_CPU_Memory"]}},
    # A cloud node comes back as a new machine, which Slurm takes for an unexpected reboot.
    "cloud": {"slurm_config": {"SelectType": "select/linear", "ReturnToService": 2}},
}

DEFAULT_PARTITION = "batch"

FAMILIES = {
    "Debian": "Debian",
    "Ubuntu": "Debian",
    "RedHat": "RedHat",
    "AlmaLinux": "RedHat",
    "CentOS": "RedHat",
    "Fedora": "RedHat",
    "OracleLinux": "RedHat",
    "Rocky": "RedHat",
}

# The Slurm that a bare host will get from its default source. Once it is installed, the host is asked.
PACKAGED_VERSIONS = {
    "Debian-12": V22_05,
    "Debian-13": V24_11,
    "Ubuntu-22.04": V21_08,
    "Ubuntu-24.04": V23_11,
    "RedHat-9": V22_05,
}
