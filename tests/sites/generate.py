"""Draws whole sites from a seed. Each combines features that the other scenarios test one at a time."""

import json
import random
from typing import NamedTuple

from lab.hosts import USER

NODES = ("n1", "n2")
# The one further host, which is there only while it has a role.
AUX = "aux"
GPU_DEVICES = ("/dev/zero", "/dev/full")
LICENCE = "solver"
_MARKING = '#!/bin/sh\ntouch "/tmp/{}.$SLURM_JOB_ID"\n'
# By the setting that names it, each script's file and text. Each leaves a trace that a test can find.
SCRIPTS = {
    "Prolog": ("prolog.sh", _MARKING.format("Prolog")),
    "Epilog": ("epilog.sh", _MARKING.format("Epilog")),
    "PrologSlurmctld": ("controller.sh", _MARKING.format("PrologSlurmctld")),
    "TaskProlog": ("task.sh", "#!/bin/sh\necho export FROM_TASK_PROLOG=yes\n"),
    "HealthCheckProgram": ("health.sh", "#!/bin/sh\ntouch /tmp/healthy\n"),
    "": (
        "job_submit.lua",
        'function slurm_job_submit(job) job.comment = "stamped" return slurm.SUCCESS end\n'
        "function slurm_job_modify() return slurm.SUCCESS end\n",
    ),
}


class Limit(NamedTuple):
    """A job of the user's may have one of this TRES."""

    tres: str
    # "qos", "partition" for the QOS of the partition, "account" or "user".
    holder: str


class Design(NamedTuple):
    # A host's name, or "" where the site has none.
    database: str
    rest: str
    login: str
    # The user's only account, or "".
    account: str
    is_enforced: bool
    limits: tuple
    # The type of n2's two GPUs, "" for GPUs without a type, or None.
    gpu_type: object
    has_licences: bool
    is_configless: bool
    auth: str
    scripts: tuple
    topology: str

    @property
    def hosts(self):
        return ("ctl", *NODES, *([AUX] if AUX in (self.database, self.rest, self.login) else []))

    def declare(self, site, retired=()):
        """Writes the inventory."""
        groups = {
            "slurm_controller": ["ctl"],
            "rack1": ["n1"],
            "rack2": ["n2"],
            "slurm_compute:children": ["rack1", "rack2"],
            "slurm_database": [self.database],
            "slurm_rest": [self.rest],
            "slurm_login": [self.login],
            "slurm_retired": retired,
        }
        layers = {
            "all/cluster": self._cluster(),
            "all/people": self._people(),
            "all/scripts": self._scripts(),
            "all/topology": self._topology(),
            "rack2": self._gpus(),
        }
        sections = (f"[{name}]\n" + "\n".join(hosts) for name, hosts in groups.items() if any(hosts))
        site.write("hosts", "\n".join(sections))
        for name, layer in layers.items():
            site.write(f"group_vars/{name}.yml", json.dumps(layer, indent=1))

    def _cluster(self):
        config = {"ClusterName": "atlas"}
        if self.auth != "munge":
            config["AuthType"] = f"auth/{self.auth}"
        if self.has_licences:
            config["Licenses"] = f"{LICENCE}:2"
        partitions = {"main": {"groups": ["slurm_compute"], "Default": True, "MaxTime": "1-00:00:00"}}
        return {"slurm_config": config, "slurm_partitions": partitions, "slurm_configless": self.is_configless}

    def _people(self):
        if not self.account:
            return {}
        held = {
            holder: {limit.tres: 1 for limit in self.limits if limit.holder == holder}
            for holder in ("qos", "partition", "account", "user")
        }
        account, association = {"Parent": "science"}, {}
        layer = {
            "slurm_accounts": {"science": {}, self.account: account},
            "slurm_users": {USER: {"accounts": {self.account: association}}},
            "slurm_qos": {},
        }
        if self.is_enforced:
            layer["slurm_config"] = {"AccountingStorageEnforce": ["limits", "qos"]}
        if held["qos"]:
            layer["slurm_qos"]["capped"] = {"MaxTRESPerJob": held["qos"]}
            account.update(QOS=["capped"], DefaultQOS="capped")
        if held["partition"]:
            layer["slurm_qos"]["main"] = {"MaxTRESPerJob": held["partition"]}
            layer["slurm_partitions"] = {"main": {"QOS": "main"}}
        if held["account"]:
            account["MaxTRESPerJob"] = held["account"]
        if held["user"]:
            association["MaxTRESPerJob"] = held["user"]
        return layer

    def _scripts(self):
        files = {}
        for setting in self.scripts:
            name, content = SCRIPTS[setting]
            files[name] = {"content": content, "setting": setting} if setting else {"content": content}
        return {"slurm_files": files}

    def _topology(self):
        racks = {"left": {"groups": ["rack1"]}, "right": {"groups": ["rack2"]}}
        tree, blocks = {"top": {"Switches": list(racks)}, **racks}, {"BlockSizes": [1, 2], **racks}
        named = {"fabric": {"cluster_default": True, "tree": tree}, "links": {"block": blocks}}
        return {"slurm_topology": {"": {}, "tree": tree, "block": blocks, "named": named}[self.topology]}

    def _gpus(self):
        if self.gpu_type is None:
            return {}
        kind = {"Type": self.gpu_type} if self.gpu_type else {}
        return {"slurm_gres_config": [{"Name": "gpu", **kind, "File": device} for device in GPU_DEVICES]}


def draw(seed, count, release):
    """`release` is Slurm's, such as "24.11". A longer series starts with the sites of a shorter one."""
    chance, designs = random.Random(f"{seed} {release}"), []
    for __ in range(count):
        designs.append(_draw_one(chance, release, designs[-1].database if designs else ""))
    return designs


def _draw_one(chance, release, former_database):
    def sometimes(share):
        return chance.random() < share

    # Moving a database takes a backup and a restore, so it stays on its host from one site to the next.
    database = (former_database or chance.choice(["ctl", "ctl", AUX])) if sometimes(0.75) else ""
    account = chance.choice(["physics", "biology"]) if database and sometimes(0.9) else ""
    is_enforced = bool(account) and sometimes(0.85)
    gpu_type, has_licences = chance.choice([None, "", "a100", "h100"]), sometimes(0.5)
    limited = []
    if is_enforced and gpu_type is not None:
        limited.append(chance.choice(["gres/gpu", f"gres/gpu:{gpu_type}".rstrip(":")]))
    if is_enforced and has_licences:
        limited.append(f"license/{LICENCE}")
    holders = ["qos", "partition", "account", "user"]
    topologies = ["", "tree", *(["block"] if release >= "24.05" else []), *(["named"] if release >= "25.05" else [])]
    return Design(
        database=database,
        rest=chance.choice(["", "", "", "ctl", "ctl", AUX]),
        login=AUX if sometimes(0.25) else "",
        account=account,
        is_enforced=is_enforced,
        limits=tuple(Limit(tres, chance.choice(holders)) for tres in limited if sometimes(0.8)),
        gpu_type=gpu_type,
        has_licences=has_licences,
        is_configless=sometimes(0.4),
        auth="slurm" if release >= "23.11" and sometimes(0.35) else "munge",
        scripts=tuple(setting for setting in SCRIPTS if sometimes(0.35)),
        topology=chance.choice(topologies),
    )
