"""A university's site at any size: unlike racks, a tree of accounts, a queue of unlike jobs, and YARN's queues."""

import os
import random

import yaml

from tests import surveys
from tests.playbooks import Inventory

SEED = int(os.environ.get("SEED", "0"))
RACK, USERS_PER_LAB, LABS_PER_FACULTY, TEAMS = 50, 20, 50, 19
_KINDS = {
    "cpu": {"Sockets": 2, "CoresPerSocket": 32, "ThreadsPerCore": 1, "RealMemory": 250_000},
    "fat": {"Sockets": 4, "CoresPerSocket": 24, "ThreadsPerCore": 2, "RealMemory": 2_000_000},
    "gpu": {"Sockets": 2, "CoresPerSocket": 24, "ThreadsPerCore": 1, "RealMemory": 500_000},
}
_QOS = {"short": {"MaxWall": "04:00:00"}, "long": {"MaxJobsPerUser": 4}, "urgent": {"Preempt": ["normal"]}}
_CONFIG = {
    "AccountingStorageEnforce": ["limits", "qos"],
    "MaxJobCount": 500_000,
    "DefMemPerCPU": 2000,
    "PriorityType": "priority/multifactor",
    "PriorityWeightFairshare": 10_000,
    "PreemptType": "preempt/qos",
    "PreemptMode": "REQUEUE",
}


class Campus(Inventory):
    """Its `size` is the number of racks. Each brings 50 nodes, 200 users, 1,000 jobs and 20 queues."""

    def __init__(self, folder, size, has_own_limits=False):
        super().__init__(folder)
        self._random, self.size = random.Random(SEED), size
        kinds = self._random.choices(list(_KINDS), (6, 1, 2), k=size)
        self.racks = {f"{kind}{number:03}": kind for number, kind in enumerate(["cpu", *kinds[1:]])}
        self.labs = [f"lab{number}" for number in range(200 * size // USERS_PER_LAB)]
        self.users = {f"user{number}": self._labs_of(number) for number in range(200 * size)}
        self._qos = {lab: ["normal", *self._random.sample(list(_QOS), self._random.randrange(3))] for lab in self.labs}
        self._write_hosts()
        self._write_accounts(has_own_limits)
        self._write_queues()

    def declare(self, name, **variables):
        self.write(f"group_vars/{name}.yml", yaml.dump(variables, Dumper=yaml.CSafeDumper, default_flow_style=None))

    def change(self):
        """A new partition, a shorter time limit, a lower limit for one faculty, and one more QOS that preempts."""
        self.declare(
            "slurm_cluster",
            slurm_partitions={"new": {"Nodes": "ALL", "MaxTime": "01:00:00"}, "cpu": {"MaxTime": "1-12:00:00"}},
            slurm_accounts={"faculty0": {"GrpTRES": {"cpu": 2000}}},
            slurm_qos={"short": {"Preempt": ["normal"]}},
            slurm_allow_job_loss=True,
        )

    def jobs(self):
        """A tenth of them run. Each user has a few kinds of job, and a few users have most of the jobs."""
        draw, users = self._random, list(self.users)
        owners = draw.choices(users, [1 / (rank + 20) for rank in range(len(users))], k=1000 * self.size)
        return [self._job(str(number), user, number % 10 == 0) for number, user in enumerate(owners, 1)]

    def _job(self, number, user, is_running):
        habit = random.Random(f"{SEED} {user} {self._random.randrange(4)}")
        rack, kind = habit.choice(list(self.racks.items()))
        cpus, memory, hours = 2 ** habit.randrange(6), habit.randrange(1, 64), habit.choice((1, 2, 4, 8, 12, 23))
        lab = habit.choice(self.users[user])
        return surveys.job(
            number,
            user=user,
            account=lab,
            qos=habit.choice(self._qos[lab]),
            partitions=kind,
            nodes=f"{rack}n{self._random.randint(1, RACK):02}" if is_running else "",
            reason="None" if is_running else "Priority",
            time_limit=f"{habit.choice(('', '1-'))}{hours:02}:00:00",
            end=3600 * hours * is_running,
            resources=f"cpu={cpus},mem={memory}G,node=1" + (",gres/gpu=1" if kind == "gpu" else ""),
            cpus=str(cpus),
            memory=f"{memory}G",
            gres="gres/gpu:1" if kind == "gpu" else "N/A",
        )

    def _labs_of(self, number):
        others = self._random.sample(self.labs, self._random.random() < 0.2)
        return list(dict.fromkeys([self.labs[number // USERS_PER_LAB], *others]))

    def _write_hosts(self):
        groups = {"slurm_controller": ["ctl"], "slurm_database": ["ctl"], "yarn_resourcemanager": ["rm"]}
        groups |= {rack: [f"{rack}n[01:{RACK}]"] for rack in self.racks}
        kinds = sorted(set(self.racks.values()))
        groups |= {f"{kind}:children": [rack for rack in self.racks if self.racks[rack] == kind] for kind in kinds}
        groups |= {"slurm_compute:children": kinds, "slurm_cluster:children": ["slurm_controller", "slurm_compute"]}
        self.write("hosts", "".join(f"[{name}]\n" + "\n".join([*members, ""]) for name, members in groups.items()))
        self.declare(
            "all/slurm",
            slurm_config=_CONFIG,
            slurm_partitions={
                kind: {"groups": [kind], "Default": kind == "cpu", "MaxTime": "2-00:00:00"} for kind in kinds
            },
            slurm_topology={"core": {"Switches": list(self.racks)}} | {rack: {"groups": [rack]} for rack in self.racks},
        )
        for kind in kinds:
            gpus = [{"Name": "gpu", "Type": "a100", "File": "/dev/nvidia[0-3]"}] if kind == "gpu" else []
            self.declare(kind, slurm_node_config={**_KINDS[kind], "Features": [kind]}, slurm_gres_config=gpus)
        for number, rack in enumerate(self.racks):
            owned = (
                {rack: {"groups": [rack], "AllowAccounts": self._random.choice(self.labs)}} if number % 5 == 0 else {}
            )
            self.declare(
                rack, slurm_node_config={"Features+": [rack], "Weight": 1 + number % 7}, slurm_partitions=owned
            )
            self.write(f"host_vars/{rack}n07.yml", f"slurm_node_config: {{RealMemory: {200_000 + number}}}")

    def _write_accounts(self, has_own_limits):
        draw = self._random
        accounts = {f"faculty{n}": {"GrpTRES": {"cpu": 9000}} for n in range(len(self.labs) // LABS_PER_FACULTY + 1)}
        for number, lab in enumerate(self.labs):
            accounts[lab] = {
                "Parent": f"faculty{number // LABS_PER_FACULTY}",
                "Fairshare": draw.randint(1, 100),
                "MaxJobs": draw.choice((50, 200, 1000)),
                "QOS": self._qos[lab],
            }
        users = {user: {"accounts": labs, "DefaultAccount": labs[0]} for user, labs in self.users.items()}
        if has_own_limits:
            for number, settings in enumerate(users.values()):
                settings["GrpTRES"] = {"cpu": 100 + number}
        self.declare("all/accounts", slurm_qos=_QOS, slurm_accounts=accounts, slurm_users=users)

    def _write_queues(self):
        def teams(department):
            return {
                f"d{department}t{team}": {
                    "capacity": f"{self._random.randint(1, 9)}w",
                    "maximum-applications": 100,
                    "user-limit-factor": 2,
                    "acl_submit_applications": f" team{department}x{team}",
                }
                for team in range(TEAMS)
            }

        departments = {f"d{number}": {"capacity": "1w", "queues": teams(number)} for number in range(self.size)}
        queues = {"default": {"capacity": "1w"}, **departments}
        root = {"acl_submit_applications": " ", "acl_administer_queue": " ", "queues": queues}
        self.declare("yarn_resourcemanager", yarn_queues={"root": root})


def sacctmgr_dump(campus):
    """Its accounts and users, as `sacctmgr dump` writes them."""
    lines = ["Cluster - 'campus':Fairshare=1:QOS='normal'", "Parent - 'root'"]
    lines += [f"Account - '{lab}':Description='{lab}':Organization='uni':Fairshare=10" for lab in campus.labs]
    for number, (user, labs) in enumerate(campus.users.items()):
        for lab in labs:
            lines += [f"Parent - '{lab}'", f"User - '{user}':DefaultAccount='{labs[0]}':MaxJobs={1 + number % 500}"]
    return "\n".join([*lines, ""])
