"""Seeded files for a node, and settings around it. Nothing here knows what is valid: the real daemons say."""

import json
import random
import re

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.parameters import PARAMETERS

from .cases import NODE_SITE, site_files
from .mutations import misspell, random_setting

_SELECT_LINE, _NODE_LINE, _PARTITION_LINE = 8, 10, 12
_END = 99
# Left out, because they are meant to keep a job out, or are judged by the host's own files, hardware and network.
_NOT_ASKED = re.compile(
    r"(State|Allow\w+|Deny\w+|AllocNodes|RootOnly|ReqResv|Nodes|Default|Node(Addr|Hostname)|BcastAddr|\w*Port\w*"
    r"|\w*(Prolog|Epilog)(Slurmctld)?|\w+(Program|Prog|Dir|File|Script)|TmpFS|PlugStackConfig|Slurmd?Parameters"
    r"|ProctrackType|TaskPlugin|JobAcctGatherType|AcctGather\w+Type|JobContainerType|CgroupPlugin|CgroupMountpoint)="
)
_HERE = ("",) * 6 + ("NodeName=n1 ", "NodeName=n1 ", "NodeName=n[1-2] ")
_WHERE = (*_HERE, "NodeName=n2 ", "NodeName=n3 ")
_GRES = (
    *("", "gpu:1", "gpu:2", "gpu:2", "gpu:a:2", "gpu:a:1,gpu:b:1", "gpu:A:2", "gpu:4", "gpu:2,mps:200"),
    *("gpu:2,shard:8", "gpu:1,mps:100", "mps:100", "nic:2", "nic:a:2", "gpu:2,nic:1", "nic:no_consume:2"),
)
_GRES_LINES = (
    *("Name=gpu File=/dev/card[0-1]",) * 3,
    *("Name=gpu Type=a File=/dev/card[0-1]", "Name=gpu Type=a File=/dev/card0", "Name=gpu Type=b File=/dev/card1"),
    *("Name=gpu File=/dev/card0", "Name=gpu File=/dev/card2", "Name=gpu File=/dev/card[0-3]", "Name=gpu Count=2"),
    *("Name=gpu MultipleFiles=/dev/card[4-5]", "Name=mps Count=200", "Name=mps Count=100 File=/dev/card0"),
    *("Name=shard Count=8", "Name=shard Count=4 File=/dev/card1", "Name=shard Count=4 File=/dev/card7"),
    *("Name=nic Count=2", "Name=nic Type=a Count=2", "Name=nic File=/dev/card[6-7]", "Name=nic", "Name=fpga"),
    *("AutoDetect=off", "AutoDetect=on"),
)
_GRES_EXTRAS = (
    *("Cores=0", "Cores=0-63", "Cores=all", "Count=1", "Count=2", "Count=0", "Count=1K", "Flags=CountOnly"),
    *("Flags=nvidia_gpu_env", "Flags=one_sharing", "Flags=nonsense", "Links=-1,0", "Links=0,0", "Links=x", "Type=a"),
    *("Flags=amd_gpu_env", "Flags=no_gpu_env", "Links=-1", "Links=-1,0,0", "AutoDetect=off"),
)
_CONTAINER_PAIRS = (
    *("AutoBasePath=yes", "AutoBasePath=no", "AutoBasePath=on", "Shared=true", "Shared=2", "InitScript=/bin/true"),
    *("Dirs=/tmp", "Dirs=/tmp,/var/tmp,/dev/shm", "Dirs=/srv", "Dirs=/srv/jobs", "Dirs=scratch", "EntireStepInNS=no"),
    *("CloneNSScript=/bin/true", "CloneNSScript_Wait=5", "CloneNSEpilog_Wait=5s"),
)
_BASE_PATHS = ("/srv/jobs",) * 8 + ("/srv/jobs/", "/tmp", "/dev/shm", "none", "jobs", "/var/tmp")


def generate(seed, count):
    rng = random.Random(seed)
    cases = {}
    while len(cases) < count:
        edits = rng.choice(
            (_gres,) * 4 + (_job_container,) * 2 + (_cgroup, _global, _global, _record, _memory, _tuning)
        )(rng)
        cases[json.dumps(edits)] = {"site": NODE_SITE, "edits": edits}
    return list(cases.values())


def _file(rng, name, lines):
    """Now and then with a slip in a line's first key."""
    if lines and rng.random() < 0.05:
        key, _, rest = lines.pop().partition("=")
        lines.append(f"{misspell(rng, key)}={rest}")
    return [[name, 0, "\n".join(lines)]]


def _added_to(number, text):
    return [["slurm.conf", number, f"{site_files(NODE_SITE)['slurm.conf'].splitlines()[number]} {text}"]]


def _gres(rng):
    promised = rng.choice(_GRES)
    # Lines for what the node promises are the likelier ones.
    fitting = [line for line in _GRES_LINES if line.startswith("Name=") and line[5:8] in promised] or _GRES_LINES
    # A node that has no line may have a file of its own, so the first is for this one.
    lines = [_gres_line(rng, rng.choice(_HERE), rng.choice(fitting))]
    for _ in range(rng.choice((0, 0, 1, 1, 2))):
        lines.append(_gres_line(rng, rng.choice(_WHERE), rng.choice(rng.choice((fitting, fitting, _GRES_LINES)))))
    rng.shuffle(lines)
    return (_added_to(_NODE_LINE, f"Gres={promised}") if promised else []) + _file(rng, "gres.conf", lines)


def _gres_line(rng, where, line):
    """Only this node's slurmd is asked, so another node's line gets no mistake of its own."""
    has_extra = where in _HERE and line.startswith("Name") and rng.random() < 0.4
    return f"{where}{line} {rng.choice(_GRES_EXTRAS)}" if has_extra else where + line


def _job_container(rng):
    lines = [rng.choice(_CONTAINER_PAIRS) for _ in range(rng.choice((0, 0, 1, 1, 2)))]
    for _ in range(rng.choice((0, 1, 1, 1, 1, 1, 2))):
        pairs = [f"BasePath={rng.choice(_BASE_PATHS)}"] * (rng.random() < 0.95)
        pairs += rng.sample(_CONTAINER_PAIRS, rng.choice((0, 0, 1, 2)))
        lines.insert(rng.randint(0, len(lines)), rng.choice(_WHERE) + " ".join(pairs))
    plugin = ["slurm.conf", _END, "JobContainerType=job_container/tmpfs\nPrologFlags=Contain"]
    return [plugin, *_file(rng, "job_container.conf", lines)]


def _asked(rng, section):
    while _NOT_ASKED.match(setting := random_setting(rng, section)):
        pass
    return setting


def _cgroup(rng):
    return _file(rng, "cgroup.conf", [_asked(rng, "cgroup") for _ in range(rng.choice((1, 2)))])


def _global(rng):
    return [["slurm.conf", _END, _asked(rng, "slurm")]]


def _memory(rng):
    """Defaults and limits on both sides of the node's 100 MB, for the cluster and for the partition."""
    edits = [["slurm.conf", _SELECT_LINE, "SelectTypeParameters=CR_Core"]] if rng.random() < 0.3 else []
    own = []
    for kind in rng.choice((["Def"], ["Max"], ["Def", "Max"])):
        setting = f"{kind}MemPer{rng.choice(('CPU', 'Node'))}={rng.choice((0, 10, 50, 100, 200))}"
        if rng.random() < 0.5:
            own.append(setting)
        else:
            edits.append(["slurm.conf", _END, setting])
    return edits + (_added_to(_PARTITION_LINE, " ".join(own)) if own else [])


def _tuning(rng):
    key = rng.choice(("SchedulerParameters",) * 5 + ("CommunicationParameters",))
    words = [word for word in PARAMETERS[key].values() if re.match("bf_|sched_|max_|keepalive|.*(depth|delay)$", word)]
    return [["slurm.conf", _END, f"{key}={rng.choice(words)}={rng.choice((-2, 0, 1, 300, 50_000, 20_000_000))}"]]


def _record(rng):
    number, section = rng.choice(((_NODE_LINE, "node"), (_PARTITION_LINE, "partition")))
    return _added_to(number, _asked(rng, section))
