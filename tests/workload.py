"""A cluster with three partitions, for the scenarios that ask whether users' work survives a change."""

import json
import shutil

from lab.hosts import USER
from tests.live import Site, eventually
from tests.playbooks import ROOT

BASE = {
    "slurm_config": {"DefMemPerCPU": 100, "SchedulerParameters": "batch_sched_delay=0"},
    "slurm_partitions": {"a": {"Nodes": "ALL", "Default": True}, "b": {"Nodes": "ALL"}, "r": {"Nodes": "n2"}},
}
# Appended to a copy of the collection's source.
_NO_RULES = {
    "job_risks.py": "def job_risks(*_):\n    return []\n",
    "job_hazards.py": "def hazard_findings(*_):\n    return []\n",
}


def merged(below, above):
    """None deletes a key."""
    result = dict(below)
    for key, value in above.items():
        result[key] = merged(below.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in result.items() if value is not None}


class BusySite(Site):
    base = BASE

    def change(self, nodes=None, **variables):
        """Declares the base with these over it, one setting a line. `nodes` has each host's slurm_node_config."""
        for host in ("n1", "n2"):
            self.write(f"host_vars/{host}.yml", json.dumps({"slurm_node_config": (nodes or {}).get(host, {})}))
        self.write("group_vars/all.yml", json.dumps(merged(self.base, variables), indent=1))
        return self

    def without_rules(self, folder):
        """From now on the runs use a copy of the collection that has no rule about lost work."""
        left_out = shutil.ignore_patterns(".*", "tests", "molecule", "docs")
        self.checkout = shutil.copytree(ROOT, folder / "checkout", symlinks=True, ignore=left_out)
        self.env["ANSIBLE_CONFIG"] = str(self.checkout / "ansible.cfg")
        for name, text in _NO_RULES.items():
            with (self.checkout / "plugins/plugin_utils/_slurm/plan" / name).open("a") as source:
                source.write(text)
        return self

    def work(self):
        """The jobs with their states and nodes, and the reservations."""
        jobs = self.sh("ctl", f"squeue -a -h -u {USER} -S i -o '%i %T %N' | sort")
        return jobs, self.sh("ctl", "scontrol -o show reservations | cut -d' ' -f1")

    def reserve(self, name, options):
        self.sh("ctl", f"scontrol create reservation ReservationName={name} Duration=600 {options}")

    def clear(self):
        self.cancel_jobs("ctl")
        self.sh("ctl", "scontrol -o show reservations | grep -o '^ReservationName=[^ ]*' | xargs -rn1 scontrol delete")

    def node_state(self, node):
        return self.sh("ctl", f"sinfo -h -N -n {node} -o %T | sort -u")

    def partition_state(self, name):
        return self.sh("ctl", f"sinfo -h -p {name} -o %a | sort -u")

    def assert_user_can_work(self, options=""):
        job = self.submit("ctl", options, seconds=0)
        eventually(lambda: self.job_state("ctl", job) == "COMPLETED")
