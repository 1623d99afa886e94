"""A cluster with three partitions, for the scenarios that ask whether users' work survives a change."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

from lab.hosts import USER
from tests.live import Site, eventually
from tests.playbooks import ROOT

BASE = {
    "slurm_config": {"DefMemPerCPU": 100, "SchedulerParameters": "batch_sched_delay=0"},
    "slurm_partitions": {"a": {"Nodes": "ALL", "Default": True}, "b": {"Nodes": "ALL"}, "r": {"Nodes": "n2"}},
}
FILLER = "crowd"
# Runs a job to its end, or prints what has become of it.
_TRY = """cd /
if [ {0} = srun ]; then srun -Q {1} true </dev/null & else sbatch -Q -o /dev/null {1} --wrap 'srun true' || exit; fi
for i in $(seq $((4 * {3}))); do
    sleep 0.25
    if [ {0} = srun ] && ! kill -0 $! 2>/dev/null; then wait $!; exit; fi
    state=$(squeue -h -t all -n {2} -S -i -o '%T %r' | head -1)
    case {0}$state in sbatchCOMPLETED*) exit 0 ;; sbatchFAILED* | *held*) break ;; esac
done
scancel -n {2}; kill $! 2>/dev/null; echo "$state"; exit 1
"""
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
    nodes = ("n1", "n2")

    def change(self, nodes=None, **variables):
        """Declares the base with these over it, one setting a line. `nodes` has each host's slurm_node_config."""
        for host in self.nodes:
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

    def resume(self):
        self.sh("ctl", "sinfo -h -N -t drain,down -o %N | sort -u | xargs -rI{} scontrol update Node={} State=RESUME")

    def node_state(self, node):
        return self.sh("ctl", f"sinfo -h -N -n {node} -o %T | sort -u")

    def partition_state(self, name):
        return self.sh("ctl", f"sinfo -h -p {name} -o %a | sort -u")

    def assert_user_can_work(self, options=""):
        job = self.submit("ctl", options, seconds=0)
        eventually(lambda: self.job_state("ctl", job) == "COMPLETED")


class FullSite(BusySite):
    """It has accounts, and a queue of short jobs that takes each CPU as soon as it is free."""

    users = ("ada", "bob")
    array = ""
    base = merged(
        BASE,
        {
            "slurm_proof_timeout": 20,
            "slurm_config": {"AccountingStorageEnforce": ["limits", "qos"]},
            "slurm_qos": {"high": {}},
            "slurm_accounts": {"science": {"QOS": ["normal", "high"]}, "physics": {"Parent": "science"}, "ops": {}},
            "slurm_users": {
                USER: {"accounts": ["ops"]},
                FILLER: {"accounts": ["ops"]},
                "ada": {"accounts": ["physics"]},
                "bob": {"accounts": ["science"]},
            },
        },
    )

    def add_users(self):
        for host in ("ctl", *self.nodes):
            for uid, name in enumerate((FILLER, *self.users), 3000):
                self.sh(host, f"id {name} || useradd -M -u {uid} {name}")

    def crowd(self):
        """Returns whether the cluster is full. The jobs differ in length, so that they do not all end at once."""
        job = "sleep $((4 + SLURM_ARRAY_TASK_ID % 3))"
        sbatch = f"cd /; sbatch --parsable -o /dev/null -p a,b -t 5 -a 1-600 --wrap '{job}'"
        self.array = self.lab.run("ctl", "timeout 10 sh -s", FILLER, sbatch).stdout.strip()
        is_full = "[ $(sinfo -h -p a -o %C | cut -d/ -f2) = 0 ]"
        return self.works("ctl", f"for i in $(seq 40); do {is_full} && exit; sleep 0.25; done; false")

    def disperse(self):
        """Ends the short jobs, and returns those of them that had come to harm."""
        listed = self.sh("ctl", f"squeue -a -h -t all -u {FILLER} -O ArrayJobID,State,RestartCnt,Reason:80")
        self.sh("ctl", f"scancel -u {FILLER}")
        own = (" ".join(row[1:]) for row in map(str.split, listed.splitlines()) if row[0] == self.array)
        self.array = ""
        return [row for row in own if not re.match(r"(PENDING|RUNNING|COMPLET\w+) 0 (?!.*[hH]eld)", row)]

    def failures_of_users(self, nodes=None, patience=30):
        """Each node gets one user's srun and the other's sbatch with a step. Returns what worked in no partition."""
        tries = [
            (user, node, ("srun", "sbatch")[(turn + number) % 2])
            for number, node in enumerate(self.nodes if nodes is None else nodes)
            for turn, user in enumerate(self.users)
        ]

        def failure(user, node, how):
            said = []
            for partition in "abr":
                options = f"-J {user}-{node} -w {node} -p {partition} -t 1"
                done = self.lab.run("ctl", "bash -s", user, _TRY.format(how, options, f"{user}-{node}", patience))
                if done.returncode == 0:
                    return ""
                said.append(" ".join((done.stdout + done.stderr).split()))
            return f"{how} by {user} on {node}: {'; '.join(said)}"

        with ThreadPoolExecutor() as pool:
            failures = list(pool.map(lambda each: failure(*each), tries))
        # A limit on submitted jobs may admit these only one at a time.
        alone = (failure(*each) if "Submit" in said else said for each, said in zip(tries, failures))
        return list(filter(None, alone))

    def leftovers(self):
        """What was made for a test job and is still there."""
        shown = "scontrol -a -o show partitions; scontrol -o show reservations; sacctmgr -nP show association"
        return [line for line in self.sh("ctl", shown).splitlines() if "batchyard_test" in line or "|nobody|" in line]
