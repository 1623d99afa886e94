"""Seeded edits of valid sites. Nothing here knows whether an edit is valid: the real slurmctld says."""

import json
import random
import re

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf import options
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.words import VOCABULARIES

from .cases import SITES, site_files

# What these do depends on the host (its paths, users, names, plugins and database), which is not judged offline.
HOST_KEYS = re.compile(
    r"(?i)^\W*(StateSaveLocation|SlurmctldHost|ControlMachine|ControlAddr|Slurmd?User|PluginDir|SlurmctldAddr"
    r"|SlurmctldPidFile|\w*LogFile|AuthInfo|JobCompLoc|FrontendName|Suspend[P]rogram|ResumeProgram"
    r"|\w+HttpAuthParameters)\b"
)
# Plugins that Debian builds, and that start with no file or server of their own; and ones that Slurm has dropped.
PLUGINS = {
    "AccountingStorageType": "accounting_storage/ none filetxt mysql",
    "AcctGatherEnergyType": "acct_gather_energy/ none rapl",
    "AcctGatherFilesystemType": "acct_gather_filesystem/ none lustre",
    "AuthType": "auth/ munge",
    "CliFilterPlugins": "cli_filter/ syslog none",
    "CredType": "cred/ munge",
    "HashPlugin": "hash/ k12 sha3",
    "JobAcctGatherType": "jobacct_gather/ linux cgroup none",
    "JobCompType": "jobcomp/ none filetxt",
    "JobContainerType": "job_container/ none tmpfs",
    "MCSPlugin": "mcs/ account group user none label",
    "MpiDefault": "mpi/ none pmi2",
    "PreemptType": "preempt/ none qos partition_prio",
    "PriorityType": "priority/ basic multifactor",
    "ProctrackType": "proctrack/ cgroup linuxproc pgid",
    "SchedulerType": "sched/ backfill builtin wiki2",
    "SelectType": "select/ cons_tres cons_res linear serial",
    "SwitchType": "switch/ none",
    "TaskPlugin": "task/ affinity cgroup none",
    "TopologyPlugin": "topology/ none default",
}
PLUGIN_KEY = re.compile(r"(?i)(Type|Types|Plugin|Plugins|Plugstack|MpiDefault)$")
BY_KIND = {
    "int": "0|1|2|3|10|60|300|20000|65535|65536|4294967296|010|08|0x1F|2k|4G|-1|+5|1.5|UNLIMITED|infinite|YES|1,000",
    "float": "0|50|99.5|.5|1e2|50%|1,5|INFINITE|-3",
    "bool": "YES|no|True|false|1|0|up|DOWN|on|off|Y|2",
    "time": "0|30|90:30|1:00:00|2-0|1-12:30|7-00:00:00|INFINITE|unlimited|-1|-5|1h|1:|1-|1:2:3:4|1.5|NONE|1-2-3",
    "string": 'x|/bin/true|a,b|"two words"|""|k=v|0|none',
}
BY_KEY = {
    "AccountingStorageTRES": "cpu,mem|gres/gpu|gpu|fs/disk|license/fluent|Billing",
    "BcastExclude": "none|/lib,/usr/lib|lib|/lib,usr",
    "CommunicationParameters": "DisableIPv4|NoAddrCache|block_null_hash|keepalivetime=30|keepaliveprobes=-1",
    "CpuBind": "cores|thread|none|verbose|x",
    "CpuFreqDef": "Performance|ondemand|2400000|high|x",
    "CpuFreqGovernors": "OnDemand,Performance|userspace|x",
    "CpuSpecList": "0|0-1|0,16|999|a",
    "Gres": "gpu:1|gpu:a100:2|gpu:2x|fpga:1|gpu|mps:100",
    "GresTypes": "gpu|gpu,mps|mps|shard,gpu|fpga|gpu,gpu",
    "JobAcctGatherParams": "UsePss|NoShared|UsePss,NoShared|OverMemoryKill",
    "LaunchParameters": "enable_nss_slurm|enable_nss_slurm,disable_send_gids|use_interactive_step",
    "Licenses": "a|a:2,b:3|a:x|a=4|a:-1|a;b|a:2:3|a@db:5|a:",
    # With no time at all, slurmctld runs but cannot be asked anything.
    "MessageTimeout": "10|200|-1|10s",
    "NodeAddr": "a|a[1-2]|a[1-4]|a[1-8]|a[1-20]|a[2-1]",
    "Nodes": 'ALL|all|""|n[1-2]|n[1-5]|N1|c[01-04]|c[1-4]|fast|racks|node001|head,head|n[2-1]|n[1-2]-ib|feature{ib}',
    "OverSubscribe": "YES|NO|FORCE:2|YES:0|EXCLUSIVE|TRUE|1|force",
    "Port": "7000|7001-7004|[7001-7002]|0|70000|x|7001,7002",
    "PreemptExemptTime": "0|5:00|-1|soon",
    "PriorityWeightTRES": "CPU=1|cpu=1,Mem=2G|GRES/gpu=5|CPU|CPU=x|Node=1.5|Disk=1|mem=1Q",
    "PropagateResourceLimits": "ALL|NONE|MEMLOCK|memlock|CORE,STACK|RLIMIT_AS|all|FILES",
    # NO_FAIR_TREE is left out: with no database, 24.11 crashes on it, but not always before it answers.
    "PriorityFlags": "ACCRUE_ALWAYS|max_tres,CALCULATE_RUNNING|MAX_TRES_GRES|SMALL",
    "SchedulerParameters": "defer|bf_contnue|max_script_size=999999999|max_submit_line_size=9999999|bf_interval=0",
    "SlurmctldParameters": "enable_configless|enable_stepmgr|cloud_reg_addrs|nonsense",
    "SlurmctldPort": "6817|6810-6814|6817-6810|0|x|6817,6818",
    "SrunPortRange": "60001-63000|63000-60001|60001|x",
    "SuspendTime": "60|-1|INFINITE|NONE|-5|10:00|4294967296",
}
SAME_AS = {
    "BcastAddr": "NodeAddr",
    "NodeHostname": "NodeAddr",
    "PropagateResourceLimitsExcept": "PropagateResourceLimits",
    "TCPTimeout": "MessageTimeout",
    "Shared": "OverSubscribe",
    "TRESBillingWeights": "PriorityWeightTRES",
    "TRESWeights": "PriorityWeightTRES",
}


def _each(template, fillings):
    return [template.format(filling) for filling in fillings.split("|")]


NEW_LINES = {
    "slurm.conf": [
        *_each("NodeName={}", "x1|n1|N1|c03|node010|ALL|all|x[1-2]-ib|x[2-1]|x[1-2,2]|x[a-b]|fast|x[]"),
        *_each("NodeName=DEFAULT {}", "CPUs=2|NodeAddr=a|State=BROKEN|Weight=x|Port=7000"),
        *_each("NodeName=y[1-4] NodeAddr={}", "a|a[1-3]|a[1-4]"),
        *_each("NodeName=y[1-4] NodeHostname={}", "a|a[1-3]|a[1-4]"),
        *_each("NodeName=z Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CPUs={}", "2|7|8|16|0"),
        *_each("PartitionName={}", "new|batch|Batch|normal|spot|DEFAULT|second Nodes=ALL Default=YES"),
        *_each("PartitionName=DEFAULT {}", "MaxTime=soon|Hidden=maybe|Nodes=nowhere"),
        *_each("NodeSet={}", "s Nodes=nowhere|n1 Nodes=n2|s Feature=ib|s Features=ib|s Nodes=["),
        *_each("NodeSet=s Nodes={}\nPartitionName=p Nodes=s", "ALL|nowhere|n1|c01|head"),
        *_each("DownNodes={}", "nowhere|n1 State=ASLEEP|n[2-1]|n1 Reason=two words|c01 CPUs=1"),
        *_each("SlurmctldHost=ctl\nSlurmctldHost={}", "b|b(192.0.2.9)|b(|b)|b(c)d"),
        *_each("{} extra.conf", "Include|include|INCLUDE\t| Include|Include =|Includes"),
        *_each("Include {}", 'missing.conf|*.conf|"extra.conf"|extra.conf extra.conf'),
        *_each("{}", "BackupAddr=192.0.2.9|MaxJobId=500\nFirstJobId=1000|KillWait=1 WaitTime=1|KillWait+=3"),
        *_each("{}", "[slurm]|// comment|; comment|   |\t# comment \\|=1"),
    ],
    "topology.conf": [
        *_each("SwitchName={}", "leaf1 Nodes=c01|s|a Switches=b\nSwitchName=b Switches=a"),
        *_each("SwitchName=s Nodes={}", "c01 Switches=leaf1|nowhere|c[2-1]|c01 LinkSpeed=fast"),
        *_each("SwitchName=s Switches={}", "nowhere|s|spine"),
    ],
}
# slurmctld spends seconds on each name that the resolver will not ask about, and takes "0" for itself.
NO_HOST_NAME = re.compile(r"""Node(Name|Addr|Hostname)=('|"[^"]*$| +\w+=)|Backup\w+=0$""")
_PAIR = re.compile(r'([\w.]+)\s*=\s*("[^"]*"|\S+)')
_RECORDS = {"nodename": "node", "partitionname": "partition"}


def generate(seed, count):
    """Distinct cases, most with one edit."""
    rng = random.Random(seed)
    cases = {}
    while len(cases) < count:
        site = rng.choice(SITES)
        edits = [edit for _ in range(rng.choice((1, 1, 1, 2))) for edit in _mutate(rng, site_files(site))]
        if edits and not any(NO_HOST_NAME.search(text) for _, _, text in edits):
            cases[json.dumps([site, edits])] = {"site": site, "edits": edits}
    return list(cases.values())


def _mutate(rng, files):
    mutation = rng.choice(
        (_add_global,) * 5 + (_add_to_record,) * 3 + (_add_line,) * 2 + (_retype,) * 3 + (_add_cgroup,)
    )
    return mutation(rng, files)


def misspell(rng, word):
    at = rng.randrange(len(word))
    return rng.choice((word[:at] + word[at + 1 :], word[:at] + word[at] + word[at:]))


def _value(rng, section, option):
    name = option.name
    vocabulary = VOCABULARIES.get((section, name))
    if section == "slurm" and name in PLUGINS:
        prefix, *plugins = PLUGINS[name].split()
        plugin = rng.choice(plugins)
        return rng.choice((prefix + plugin,) * 4 + (plugin, prefix + plugin + plugin[-1], prefix + plugin.upper()))
    if vocabulary and name not in BY_KEY:
        words = [word for word, _ in vocabulary.words.values()]
        chosen = rng.sample(words, rng.choice((1, 1, 1, 2)))
        return rng.choice((str, str, str, str.lower, str.upper, lambda text: misspell(rng, text) or "x"))(
            ",".join(chosen)
        )
    return rng.choice(BY_KEY.get(SAME_AS.get(name, name), BY_KIND[option.kind]).split("|"))


def random_setting(rng, section):
    interesting = [*BY_KEY, *SAME_AS, *PLUGINS, *(name for _, name in VOCABULARIES)]
    while True:
        option = options.find(section, rng.choice(rng.choice((interesting, options.names(section)))))
        if not option or option.kind == "record" or HOST_KEYS.match(option.name):
            continue
        if option.name in PLUGINS or option.name == "GresTypes" or not PLUGIN_KEY.search(option.name):
            return f"{option.name}={_value(rng, section, option)}"


def _append(files, name, text):
    return [[name, len(files.get(name, "").splitlines()) + 9, text]]


def _add_global(rng, files):
    return _append(files, "slurm.conf", random_setting(rng, "slurm"))


def _add_cgroup(rng, files):
    return _append(files, "cgroup.conf", random_setting(rng, "cgroup"))


def _add_line(rng, files):
    name = "topology.conf" if "topology.conf" in files and rng.random() < 0.5 else "slurm.conf"
    line = rng.choice(NEW_LINES[name])
    return _append(files, name, line) + ([["extra.conf", 0, "NodeName=extra"]] if "extra.conf" in line else [])


def _lines(files):
    # slurmctld does not judge gres.conf.
    return [
        (name, number, line)
        for name, text in files.items()
        for number, line in enumerate(text.splitlines())
        if name != "gres.conf" and _PAIR.match(line) and not HOST_KEYS.match(line)
    ]


def _add_to_record(rng, files):
    records = [entry for entry in _lines(files) if _PAIR.match(entry[2])[1].lower() in _RECORDS]
    name, number, line = rng.choice([entry for entry in records if not entry[2].endswith("\\")])
    return [[name, number, f"{line} {random_setting(rng, _RECORDS[_PAIR.match(line)[1].lower()])}"]]


def _retype(rng, files):
    """What happens to a line in an editor."""
    name, number, line = rng.choice(_lines(files))
    found = rng.choice(list(_PAIR.finditer(line)))
    key, value = found.groups()
    pair = rng.choice(
        (
            *(f"{key.upper()}={value}", f"{key} = {value}", f'{key}="{value}"', f"{key}='{value}'", f"{key}="),
            *(f"{key} {value}", f"{key}: {value}", f"{misspell(rng, key)}={value}", f"{key}={value} {key}={value}"),
            *(f'{key}="{value}', f"{key}=\\\n{value}", f"\\\n {key}={value}", f"\\ # why\n {key}={value}", ""),
            *(f"\n{key}={value}", f"{key}=\\{value}", f"\u00a0{key}={value}", f"#{key}={value}"),
        )
    )
    edited = line[: found.start()] + pair + line[found.end() :]
    return [
        [name, number, rng.choice((edited,) * 6 + ("", f"{line}\n{line}", f"\t{line}\r", f"{line} # note", f"{line};"))]
    ]
