"""Draws single changes to settings, accounts, QOS, partitions and scripts. Hosts, paths and names are the lab's own."""

import random
import re
from typing import NamedTuple

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf import options
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.parameters import PARAMETERS
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.plugins import FAMILIES
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.words import VOCABULARIES

_NUMBERS = (0, 1, 1, 2, 5, 30, 300, 2000, 60000)
# The first pattern that matches the end of an option's name gives its values.
_TEXTS = {
    r"(Prolog|Epilog|Program|Prog|Script)(Slurmctld)?": ("/bin/true", "/bin/false", "/nonexistent"),
    r"File|Loc|Config|Key|Certificate": ("/var/log/slurm/sweep", "/tmp/sweep", "/nonexistent/sweep"),
    r"Dir|Location|FS|Mountpoint": ("/var/spool/slurm-sweep", "/tmp", "/nonexistent/slurm"),
    r"Addr|Host|Hostname|Machine|Controller": ("ctl", "n2"),
    r"PortRange": ("60001-60100", "60001-60002"),
    r"Port": (6900, 7000),
    r"User|Groups": ("root", "deploy", "slurm"),
    r"Nodes": ("n1", "n2"),
    r"Alternate|Parts": ("a", "r"),
    r"Time|Limit|List|Exit|Hold|Frequency": (1, 30, 600),
    r"Weights|WeightTRES": ("CPU=2",),
    r"Licenses": ("solver:1", "other:2"),
    r"Gres|GresTypes": ("gpu",),
    r"State": ("DOWN", "DRAIN"),
    r"": ("sweep",),
}


_LIMITS = {
    **dict.fromkeys(("MaxJobs", "MaxSubmitJobs", "GrpJobs", "GrpSubmitJobs"), (0, 1, 2, 1000)),
    **dict.fromkeys(("MaxWall", "GrpWall"), (0, 1, 30, 100000)),
    **dict.fromkeys(("MaxTRES", "GrpTRES"), ("cpu=0", "cpu=1", "cpu=64", "node=1", "mem=1M", "mem=8G")),
    **dict.fromkeys(("MaxTRESMins", "GrpTRESMins"), ("cpu=1", "cpu=10000000")),
}
_OF_ACCOUNTS = {**_LIMITS, "Fairshare": (0, 1, 50), "QOS": ("normal", "high", "hihg"), "DefaultQOS": ("high", "normal")}
_OF_QOS = {
    **{name: values for name, values in _LIMITS.items() if name not in ("MaxJobs", "MaxSubmitJobs")},
    **dict.fromkeys(("MaxJobsPerUser", "MaxSubmitJobsPerUser", "MaxJobsPerAccount"), (0, 1, 1000)),
    "MinTRESPerJob": ("cpu=1", "cpu=2"),
    "Priority": (0, 100),
    "Flags": ("DenyOnLimit", "RequiresReservation", "OverPartQOS", "NoDecay"),
    "UsageFactor": (0, 2),
}
_OF_PARTITIONS = {
    **dict.fromkeys(("AllowAccounts", "DenyAccounts"), ("ops", "science", "physics", "ops,science,physics", "fysics")),
    **dict.fromkeys(("AllowQos", "DenyQos", "QOS"), ("normal", "high")),
    "AllowGroups": ("ada", "root"),
    "PriorityTier": (0, 5),
}
_SCRIPTS = ("Prolog", "Epilog", "TaskProlog", "TaskEpilog", "PrologSlurmctld", "EpilogSlurmctld", "HealthCheckProgram")
_COMMANDS = (
    "true",
    "logger started || true",
    "exit 1",
    "missing-command",
    '[ "$(/bin/hostname)" != n2 ]',
    '[ "$(/usr/bin/id -u)" = 0 ]',
    '[ "$SLURM_JOB_USER" = root ]',
    'mkdir "/missing/$SLURM_JOB_ID"',
    "echo export PATH=/missing",
    '[ -d /data ] || /usr/bin/scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason=data',
)


class Change(NamedTuple):
    label: str
    variables: dict


def draw(seed, count, version):
    """Every second change is to an option of the tables. None of those comes twice until all have come."""
    chance = random.Random(seed)
    rows = [
        (section, option)
        for section in ("slurm", "partition", "node", "cgroup")
        for option in (options.find(section, name) for name in options.names(section, version))
        if option.kind != "record" and not option.alias_of and version < option.ignored_from
    ]
    order = [row for _ in range(count // len(rows) + 1) for row in chance.sample(rows, len(rows))]
    others = (_of_people, _of_people, _of_script, _of_script, _of_preemption)
    return [
        chance.choice(others)(chance) if number % 2 else _change(chance, *order[number // 2], version)
        for number in range(count)
    ]


def draw_harmless(seed, count):
    """An administrator's everyday changes. Each can be made on top of those before it."""
    chance = random.Random(seed)

    def choices(n):
        return [
            _setting("slurm_accounts", f"course{n}", "Fairshare", n),
            _setting("slurm_accounts", "science", "MaxJobs", 100 + n),
            _setting("slurm_accounts", "ops", "GrpTRES", f"cpu={64 + n}"),
            _setting("slurm_users", "ada", "MaxSubmitJobs", 100 + n),
            _setting("slurm_qos", "high", "Priority", n),
            _setting("slurm_qos", f"short{n}", "MaxWall", 30),
            _setting("slurm_partitions", "b", "DefaultTime", 60 + n),
            _setting("slurm_partitions", "r", "PriorityJobFactor", n),
            _setting("slurm_partitions", f"new{n}", "Nodes", "n1"),
            _setting("nodes", "n2", "Weight", n),
            *(
                Change(f"{name}={value}", {"slurm_config": {name: value}})
                for name, value in (
                    ("KillWait", 30 + n),
                    ("PriorityWeightAge", 100 * n),
                    ("Licenses", f"solver:{2 + n}"),
                    ("SrunPortRange", f"60001-{61000 + n}"),
                )
            ),
            *(_script(name, f"true {n}") for name in ("Prolog", "Epilog", "TaskProlog", "HealthCheckProgram")),
        ]

    return [chance.choice(choices(number)) for number in range(2, count + 2)]


def _setting(variable, name, key, value):
    return Change(f"{variable} {name} {key}={value}", {variable: {name: {key: value}}})


def _of_people(chance):
    variable, names, settings = chance.choice(
        (
            ("slurm_accounts", ("science", "physics", "ops"), _OF_ACCOUNTS),
            ("slurm_users", ("ada", "bob", "deploy"), _OF_ACCOUNTS),
            ("slurm_qos", ("normal", "normal", "high"), _OF_QOS),
            ("slurm_partitions", "aabr", _OF_PARTITIONS),
        )
    )
    key = chance.choice(list(settings))
    return _setting(variable, chance.choice(names), key, chance.choice(settings[key]))


def _of_preemption(chance):
    mode = chance.choice(("CANCEL", "REQUEUE"))
    kind, right = chance.choice(
        (
            ("partition_prio", _setting("slurm_partitions", chance.choice("abr"), "PriorityTier", 5)),
            ("qos", _setting("slurm_qos", "high", "Preempt", "normal")),
        )
    )
    config = {"PreemptType": f"preempt/{kind}", "PreemptMode": mode}
    return Change(f"{kind} {mode} {right.label}", {"slurm_config": config, **right.variables})


def _of_script(chance):
    return _script(chance.choice(_SCRIPTS), chance.choice(_COMMANDS))


def _script(name, command):
    config = {name: f"/etc/slurm/{name}.sh", **({"HealthCheckInterval": 20} if name.startswith("Health") else {})}
    files = {f"{name}.sh": {"content": f"#!/bin/sh\n{command}\n"}}
    return Change(f"{name}: {command}", {"slurm_config": config, "slurm_files": files})


def _change(chance, section, option, version):
    value = chance.choice(_values(section, option, version))
    setting = {option.name: value}
    if section in ("partition", "node"):
        name = chance.choice(("a", "a", "b", "r") if section == "partition" else ("n1", "n2"))
        return Change(
            f"{section} {name} {option.name}={value}",
            {"nodes" if section == "node" else "slurm_partitions": {name: setting}},
        )
    return Change(f"{option.name}={value}", {"slurm_config" if section == "slurm" else "slurm_cgroup_config": setting})


def _values(section, option, version):
    if family := FAMILIES.get((section, option.name)):
        return [f"{family.prefix}/{name}" for name, span in family.names.items() if span.covers(version)]
    if vocabulary := VOCABULARIES.get((section, option.name)):
        return [word for word, span in vocabulary.words.values() if span.covers(version)]
    if option.name in PARAMETERS:
        return list(PARAMETERS[option.name].values())
    if option.kind == "bool":
        return (True, True, False)
    if option.kind in ("int", "float", "time") and not option.name.endswith("Port"):
        return _NUMBERS
    return next(values for pattern, values in _TEXTS.items() if re.search(rf"({pattern})$", option.name))
