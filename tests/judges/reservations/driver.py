"""Runs inside a container with no network: declares reservations in turn to a real slurmctld, and lists the faults."""

import json
import subprocess
import sys
from pathlib import Path

from plugins.module_utils._host.commands import wait_until
from plugins.module_utils._slurm.host.controller.context import Controller
from plugins.module_utils._slurm.host.controller.reservations import declare_reservations
from plugins.module_utils._slurm.host.store import journal
from plugins.module_utils._slurm.reservations.review import Review
from plugins.module_utils._slurm.reservations.settings import as_declared

SLURM_CONF = """\
ClusterName=judge
SlurmctldHost=localhost
StateSaveLocation=/tmp
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
Licenses=matlab:4
ResumeProgram=/bin/true
SuspendProgram=/bin/true
SuspendTime=30000
SlurmdTimeout=0
NodeName=n[1-4] CPUs=4 State=CLOUD Features=big
PartitionName=batch Nodes=n[1-4] Default=YES
PartitionName=small Nodes=n[3-4]
"""
SETUP = """set -e
ip address add 127.0.0.2/8 dev lo
useradd ada; useradd bob
mkdir -p /run/munge; munged --force
slurmctld
"""
HOLDER = {"run": "judge", "user": "root", "machine": "", "pid_space": "", "pid": 0}


def declare(declared):
    request = {"holder": HOLDER, "config_dir": "/etc/slurm", "bin_dir": "", "required_states": {}}
    controller = Controller({**request, "allows_job_loss": False}, {})
    wait_until(controller.client.answers, 60)
    before = Review(declared, controller.client.reservation_state(journal.read_reservations())).changes
    declare_reservations(controller, {"reservations": declared})
    state = controller.client.reservation_state(journal.read_reservations())
    adopted = {name: as_declared(shown) for name, shown in state["shown"].items()}
    again = Review(declared, state)
    return {
        "actions": [change.action for change in before],
        "refusals": controller.refusals,
        "is_settled": not again.changes and again.record() == state["recorded"],
        "adopted": adopted,
        "cores": [shown["CoreCnt"] for shown in state["shown"].values()],
        "after_adopting": Review(adopted, {**state, "recorded": {}}).changes,
    }


Path("/etc/slurm/slurm.conf").write_text(SLURM_CONF)
subprocess.run(["sh", "-c", SETUP], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
journal.acquire(HOLDER, 0, "", breaks_lock=False)
print(json.dumps([declare(each) for each in json.load(sys.stdin)]))
