"""Seeded policies and jobs. Every limit is drawn near the sizes of the jobs, so that it decides some of them."""

import random

from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.limits import RULES

from .cases import GROUPS, TRACKED

JOBS_PER_POLICY = 25
_AMOUNTS = {
    "cpu": (1, 2, 3, 4, 6, 8, 16),
    "mem": ("500M", "1G", "2000M", "4G", "9000M"),
    "node": (1, 1, 2, 3),
    "billing": (2, 4, 8, 20),
    "gres/gpu": (0, 1, 2),
    "gres/gpu:a100": (0, 1),
    "license/solver": (0, 1, 2),
}
_MINUTES = {"cpu": (0, 20, 60, 240, 1000), "node": (10, 60, 200), "mem": (50000, 500000), "gres/gpu": (0, 30, 200)}
_NAMES = [name for name, rule in RULES["qos"].items() if rule.reason]
_TIMES = (10, 30, 60, 120, 600)
_FLAGS = {
    "DenyOnLimit": 0.25,
    "OverPartQOS": 0.25,
    "PartitionTimeLimit": 0.2,
    "PartitionMaxNodes": 0.25,
    "PartitionMinNodes": 0.25,
    "RequiresReservation": 0.01,
    "UsageFactorSafe": 0.25,
}
_ENFORCED = (*["limits,qos"] * 5, *["safe,qos"] * 3, "limits", "limits", "safe", "associations", "qos", "")
_SELECT = (
    *["select/cons_tres CR_CPU_Memory", "select/cons_tres CR_Core_Memory"] * 4,
    *("select/cons_tres CR_Core", "select/cons_tres CR_CPU", "select/cons_tres CR_Socket_Memory"),
    *("select/linear", "select/linear CR_Memory"),
)


class Dice(random.Random):
    def chance(self, share):
        return self.random() < share

    def some(self, items, most=2):
        items = list(items)
        return self.sample(items, self.randint(1, min(most, len(items))))

    def settings(self, *rows):
        """Each row is a name, the share of draws in which it is set, and the values that it may have."""
        return {name: str(self.choice(values)) for name, share, values in rows if self.chance(share)}


def _words(settings):
    return " ".join(f"{name}={value}" for name, value in settings.items())


class Policy:
    """One slurm.conf with its accounts, and the jobs to try on it."""

    def __init__(self, seed, number, release):
        self._dice = dice = Dice(f"{seed} {number} {release}")
        self._release = release
        self._has_database = dice.chance(0.93)
        self._enforced = dice.choice(_ENFORCED) if self._has_database else ""
        # Some policies are mostly about limits and others about partitions, or the first refusal would hide the rest.
        self._limits, self._rules = dice.choice(((1.5, 0.2), (0.8, 0.7), (0.3, 1.4), (2, 0.1), (0.3, 0.4)))
        # Limits override each other only where they have one name and one resource, so each policy leans on a few.
        self._favoured = [name[:9] for name in dice.sample(_NAMES, 3)]
        self._resource = dice.choice(("cpu", "cpu", "cpu", "mem", "node", "billing", "billing"))
        self._qos = ["normal", "high", "low", "cap"]
        self._partitions = ["p1", "p2", "p3"]
        self.accounts = {"qos": {}, "association": {}, "user": {}}
        self._select, _, self._select_parameters = dice.choice(_SELECT).partition(" ")
        self._declare_qos()
        self._declare_accounts()
        nodes, gres = self._node_lines()
        lines = [*self._cluster_lines(), *nodes, *self._partition_lines()]
        self.files = {"slurm.conf": "".join(f"{line}\n" for line in lines), "gres.conf": "".join(gres)}
        if not self._has_database:
            self.accounts = None
        self.jobs = [self._job() for _ in range(JOBS_PER_POLICY)]

    def _limit(self, name, is_relative=False):
        dice = self._dice
        if "TRES" in name:
            table = _MINUTES if "Mins" in name else _AMOUNTS
            names = dice.some(table) if dice.chance(0.4) else [self._resource if self._resource in table else "cpu"]
            names = [each for each in names if "PerNode" not in name or each not in ("node", "license/solver")]
            values = {each: dice.choice((10, 25, 50) if is_relative else table[each]) for each in names or ["cpu"]}
            return ",".join(f"{each}={amount}" for each, amount in values.items())
        if "Wall" in name:
            return str(dice.choice((*_TIMES, *_TIMES, 0)))
        return str(dice.choice((0, 1, 1, 2, 5) if "Submit" in name else (0, 0, 1)))

    def _limits_of(self, entity, count, is_relative=False):
        names = [name for name, rule in RULES[entity].items() if rule.reason]
        names = [name for name in names if "RunMinsPer" not in name or self._release >= (24, 5)]
        weights = [6 if name[:9] in self._favoured else 1 for name in names]
        drawn = self._dice.choices(names, weights, k=int(count * self._limits + self._dice.random()))
        return {name: self._limit(name, is_relative) for name in drawn}

    def _declare_qos(self):
        dice = self._dice
        for name in self._qos:
            flags = [flag for flag, share in _FLAGS.items() if dice.chance(share)]
            is_relative = self._release >= (23, 11) and dice.chance(0.3 if name == "cap" else 0.03)
            flags += ["Relative"] * is_relative
            self.accounts["qos"][name] = {
                **self._limits_of("qos", 1.1, is_relative),
                **dice.settings(
                    ("LimitFactor", 0.25, (0.5, 2, 3)),
                    ("UsageFactor", 0.9 if "UsageFactorSafe" in flags else 0.1, (0, 0.25, 0.5, 2, 4)),
                ),
                **({"Flags": ",".join(flags)} if flags else {}),
            }

    def _association(self, key, inherited, default, share):
        """Returns its QOS and its default QOS. slurmdbd refuses a default that an association may not use."""
        dice, settings, usable = self._dice, self._limits_of("association", share), set(inherited)
        if dice.chance(0.7 if key == "root||" else 0.2):
            usable = {
                *dice.some(self._qos[: 4 if dice.chance(0.3) else 3], 3),
                *filter(None, [default]),
                *["normal"] * dice.chance(0.6),
            }
            settings["QOS"] = ",".join(sorted(usable))
        elif key != "root||" and dice.chance(0.3):
            added = dice.choice(self._qos)
            dropped = sorted(usable - {added, default})[: dice.chance(0.5)]
            usable = (usable | {added}) - set(dropped)
            settings["QOS"] = ",".join([f"+{added}", *(f"-{name}" for name in dropped)])
        if dice.chance(0.85 if "normal" not in usable and not default else 0.15):
            settings["DefaultQOS"] = default = dice.choice(sorted(usable))
        self.accounts["association"][key] = settings
        return usable, default

    def _declare_accounts(self):
        dice = self._dice
        self._usable = usable = {"root": self._association("root||", {"normal"}, "", 0.3)}
        for name in ("science", "physics", "theory", "arts"):
            parent = dice.choice(list(usable)[-2:])
            usable[name] = self._association(f"{name}||", *usable[parent], 0.45)
            self.accounts["association"][f"{name}||"]["Parent"] = parent
        self._accounts = list(usable)[1:]
        self._own = {}
        for user in list(GROUPS)[:-1]:
            accounts = dice.some(self._accounts)
            self._own[user] = accounts
            level = dice.settings(("AdminLevel", 0.25, ("Operator", "Administrator")))
            self.accounts["user"][user] = {"DefaultAccount": accounts[0], **level}
            for account in accounts:
                partitions = [*dice.some(self._partitions), *[""] * dice.chance(0.7)] if dice.chance(0.1) else [""]
                for partition in partitions:
                    self._association(f"{account}|{user}|{partition}", *usable[account], 0.5)

    def _cluster_lines(self):
        dice = self._dice
        settings = {
            "SlurmUser": "slurm",
            "SelectType": self._select,
            "SelectTypeParameters": self._select_parameters,
            "AccountingStorageType": "accounting_storage/slurmdbd" * self._has_database,
            "AccountingStorageEnforce": self._enforced,
            "Licenses": dice.choice(("solver:2", "solver:3,viewer")),
            **dice.settings(
                ("EnforcePartLimits", 0.6, ("ALL", "ANY")),
                ("DisableRootJobs", 0.05, ("YES",)),
                ("SchedulerType", 0.1, ("sched/builtin",)),
                ("MaxArraySize", 0.15, (3,)),
                ("PriorityFlags", 0.4, ("MAX_TRES",)),
            ),
            **self._memory(0.7, 0.12),
        }
        tracked = TRACKED.splitlines() if self._has_database else ["GresTypes=gpu"]
        return [*(f"{name}={value}" for name, value in settings.items() if value), *tracked]

    def _memory(self, default_share, limit_share):
        dice = self._dice
        default = ("DefMemPerCPU", (100, 250, 500, 1500)) if dice.chance(0.75) else ("DefMemPerNode", (500, 2000, 6000))
        limit = ("MaxMemPerCPU", (400, 1000, 2000)) if dice.chance(0.5) else ("MaxMemPerNode", (1000, 3000, 8000))
        settings = dice.settings((default[0], default_share, default[1]), (limit[0], limit_share, limit[1]))
        if self._select == "select/cons_tres":
            settings.update(dice.settings(("DefCpuPerGPU", 0.08, (2, 3)), ("DefMemPerGPU", 0.08, (1000, 5000))))
        return settings

    def _node_lines(self):
        """Each kind of node has a Weight of its own. Among equals, their places in the list of nodes would decide."""
        dice, lines, gres, self._kinds = self._dice, [], [], []
        # 22.05 reserves cores only once a slurmd has registered, and CR_Socket needs a socket with none reserved.
        is_by_core = self._select != "select/linear" and "Socket" not in self._select_parameters
        may_reserve_cores = is_by_core and self._release >= (23, 2)
        for letter, weight in zip("abc", dice.sample(range(1, 9), 3)):
            names = [f"{letter}{number + 1}" for number in range(dice.randint(1, 3))]
            self._kinds.append(names)
            settings = dice.settings(
                ("Sockets", 1, (1, 2)),
                ("CoresPerSocket", 1, (2, 4)),
                ("ThreadsPerCore", 1, (1, 1, 2)),
                ("RealMemory", 1, (4000, 8000, 16000)),
                ("MemSpecLimit", 0.1, (1000,)),
                ("CoreSpecCount", 0.06 * may_reserve_cores, (1,)),
                ("Features", 0.95, ("big", "fast,old", "big,fast", "old,big")),
                ("Gres", 0.6, ("gpu:a100:2", "gpu:t4:1", "gpu:a100:4")),
            )
            lines.append(f"NodeName={','.join(names)} State=CLOUD Weight={weight} {_words(settings)}")
            if "Gres" in settings:
                _, kind, count = settings["Gres"].split(":")
                gres.append(f"NodeName={','.join(names)} Name=gpu Type={kind} File=/dev/card[1-{count}]\n")
        self._nodes = [name for names in self._kinds for name in names]
        down = dice.some(self._nodes[1:], 3) if dice.chance(0.2) else []
        if down:
            lines.append(f"DownNodes={','.join(down)} State=DRAIN Reason=broken")
        self.nodes_in_service = [name for name in self._nodes if name not in down]
        return lines, gres

    def _partition_lines(self):
        dice, share = self._dice, self._rules
        default = dice.choice(self._partitions) if dice.chance(0.98) else ""
        relative = {name for name, qos in self.accounts["qos"].items() if "Relative" in qos.get("Flags", "")}
        qos = list(self._qos)
        for name, tier in zip(self._partitions, dice.sample(range(1, 5), 3)):
            others = [each for each in self._partitions if each > name]
            accounts = (*self._accounts, "genomix", "physics,genomix", "science,arts", "root")
            # From 25.11 slurmctld does not start on a QOS that it does not know.
            lists = (
                "normal",
                "normal,high",
                "high,low",
                "low",
                *("shrot", "normal,shrot") * (self._release < (25, 11)),
            )
            settings = dice.settings(
                ("MaxTime", 0.4, _TIMES[1:]),
                ("DefaultTime", 0.35, _TIMES[:3]),
                ("MaxNodes", 0.2 * share, (1, 2)),
                ("MinNodes", 0.08 * share, (2,)),
                ("MaxCPUsPerNode", 0.1 * share, (2, 4)),
                ("MaxCPUsPerSocket", 0.06 * share * (self._release >= (23, 2)), (2,)),
                ("OverSubscribe", 0.08, ("EXCLUSIVE",)),
                ("State", 0.1 * share, ("DOWN", "DRAIN", "INACTIVE")),
                ("Alternate", 0.4 * bool(others), others),
                ("RootOnly", 0.04 * share, ("YES",)),
                ("ReqResv", 0.02 * share, ("YES",)),
                ("DisableRootJobs", 0.06, ("YES", "NO")),
                ("AllowGroups", 0.14 * share, ("staff", "students", "staff,guests", "nosuch")),
                ("AllowAccounts", 0.16 * share, accounts),
                ("DenyAccounts", 0.12 * share, accounts[:-1]),
                ("AllowQos", 0.14 * share * self._has_database, lists),
                ("DenyQos", 0.1 * share * self._has_database, lists),
                ("QOS", 0.45 * (self._has_database or self._release < (25, 11)), qos),
                (
                    "TRESBillingWeights",
                    (0.8 if self._resource == "billing" else 0.1) * self._has_database,
                    ("CPU=2", "CPU=1,Mem=1G,GRES/gpu=4", "CPU=2,Node=2"),
                ),
            )
            # A relative QOS may be that of only one partition.
            qos = [each for each in qos if each != settings.get("QOS") or each not in relative] or qos
            nodes = ",".join(sorted(node for names in dice.some(self._kinds, 3) for node in names))
            settings.update(self._memory(0.2, 0.15 * share), **({"Default": "YES"} if name == default else {}))
            yield f"PartitionName={name} Nodes={nodes} PriorityTier={tier} {_words(settings)}"

    def _job(self):
        dice = self._dice
        user = dice.choice([*self._own] * 12 + [list(GROUPS)[-1], "slurm", *["root"] * 4])
        if dice.chance(0.08):
            return user, ""
        own = self._own.get(user, ["root"])
        account = dice.choice(own if dice.chance(0.94) else [*self._accounts, "nosuch"]) if dice.chance(0.4) else ""
        usable = sorted(self._usable.get(account or own[0], [self._qos])[0])
        partitions = ",".join(dice.some(self._partitions, 3 if dice.chance(0.3) else 1))
        options = {
            **({"account": account} if account else {}),
            **dice.settings(
                ("partition", 0.7, [partitions] * 60 + ["nosuch"]),
                ("qos", 0.5, usable * 25 + [*self._qos, "nosuch"]),
                ("time", 0.6, (5, 10, 20, 30, 45, 60, 100, 300, "1-00:00:00")),
            ),
            **self._size(),
        }
        # Under select/linear, 24.11 reads freed memory once MaxMemPerCPU has raised a job's --cpus-per-task.
        raises_cpus = "mem-per-cpu" in options and "MaxMemPerCPU" in self.files["slurm.conf"]
        if raises_cpus and self._select == "select/linear" and self._release == (24, 11):
            options.pop("cpus-per-task", None)
        text = " ".join(f"--{name}={value}".removesuffix("=") for name, value in options.items())
        if "sched/builtin" in self.files["slurm.conf"] and "array" not in options and dice.chance(0.1):
            text += " : --ntasks=1"
        return user, text

    def _size(self):
        dice = self._dice
        memory = dice.choice((("mem", (300, "1G", 2500, "6G", "12G", 0)), ("mem-per-cpu", (200, 600, 1200, 3000))))
        options = dice.settings(
            ("nodes", 0.25, (1, 1, 2, 2, 3, "1-2", "2-3")),
            dice.choice((("ntasks", 0.45, (1, 2, 3, 4, 6, 12)), ("ntasks-per-node", 0.2, (1, 2, 4)))),
            ("cpus-per-task", 0.25, (1, 2, 2, 3, 4, 8)),
            (memory[0], 0.35, memory[1]),
            ("mincpus", 0.03, (2, 4, 6)),
            ("exclusive", 0.06, ("",)),
            dice.choice(
                (
                    ("gres", 0.25, (*("gpu", "gpu:1", "gpu:2", "gpu:a100:1") * 3, "gpu:t4:1", "gpu:3", "fpga:1")),
                    ("gpus", 0.1, (1, 2, 3, "a100:2")),
                )
            ),
            ("constraint", 0.06, ("big", "fast", "big&fast", "big|old", "old|fast&big", "old|(fast&big)")),
            ("licenses", 0.08, ("solver", "solver", "solver:2", "solver:2", "solver:3", "viewer")),
            (dice.choice(("nodelist", "exclude")), 0.05, [",".join(dice.some(self._nodes))] * 15 + ["nosuch"]),
            ("array", 0.05, ("0-1", "1-3")),
        )
        if "gres" in options or "gpus" in options:
            options.update(
                dice.settings(
                    ("cpus-per-gpu", 0.15 * ("cpus-per-task" not in options), (2, 4)),
                    ("mem-per-gpu", 0.15 * (memory[0] not in options), (1000, 5000)),
                )
            )
        return options


class RarePolicy:
    """Differences between releases that too few drawn policies meet."""

    def __init__(self):
        lines = (
            "SlurmUser=slurm",
            "SelectType=select/cons_tres",
            "SelectTypeParameters=CR_CPU_Memory",
            "AccountingStorageType=accounting_storage/slurmdbd",
            "AccountingStorageEnforce=limits",
            "DefMemPerCPU=100",
            "NodeName=a1 State=CLOUD CPUs=2 RealMemory=4000",
            "NodeName=b1 State=CLOUD CPUs=8 RealMemory=4000",
            "PartitionName=mixed Nodes=a1,b1 MaxMemPerNode=1000 Default=YES",
            "PartitionName=capped Nodes=b1 QOS=cap",
        )
        self.files = {"slurm.conf": "".join(f"{line}\n" for line in lines)}
        self.nodes_in_service = ["a1", "b1"]
        self.accounts = {
            "qos": {"normal": {"MaxTRESPerUser": "cpu=2"}, "cap": {"GrpTRES": "cpu=4", "Flags": "DenyOnLimit"}},
            "association": {"arts||": {"Parent": "root"}, "arts|ann|": {}},
            "user": {"ann": {"DefaultAccount": "arts"}},
        }
        options = ["--exclusive --mem-per-cpu=200", *(f"--partition=capped --ntasks={count}" for count in (2, 3, 5))]
        options += (f"{nodes} --ntasks-per-node=1 --mincpus=2" for nodes in ("--nodes=1", "--nodes=1-2"))
        self.jobs = [("ann", each) for each in options]
