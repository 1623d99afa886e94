"""A configless cluster with very many real slurmd, which all run in one container, each on its own port.

Ansible cannot reach those nodes, so a run that passes has needed only Slurm to change them.
"""

import json

from lab import images
from lab.hosts import USER
from tests.live import Site, eventually

SERVERS = "slurm_controller:slurm_login"
_PORT = "{{ 20000 + inventory_hostname[1:] | int }}"
_HOSTS = """
[slurm_controller]
ctl
[slurm_login]
login
[slurm_compute:children]
many
real
[real]
rack
"""
_MANY = {
    "ansible_ssh_executable": "/bin/false",
    "slurm_node_config": {"CPUs": 2, "RealMemory": 1000, "NodeAddr": "rack", "Port": _PORT},
}
_CONFIG = {
    "SlurmdSpoolDir": "/var/spool/slurmd-%n",
    "SlurmdPidFile": "/run/slurmd-%n.pid",
    "SlurmdLogFile": "/var/log/slurm/slurmd-%n.log",
    # With its usual threads, a thousand slurmd would use up the process numbers of many a machine.
    "SlurmdParameters": "conmgr_threads=2",
}
_TOPOLOGY = {"core": {"Switches": ["many", "real"]}, "many": {"groups": ["many"]}, "real": {"groups": ["real"]}}
_START = "mkdir -p /var/spool/slurmd-@ && setsid slurmd --conf-server ctl -N @"


class LargeSite(Site):
    def install(self, suite, size):
        """Three of four nodes get a job that runs for hours."""
        self.lab.remove()
        self.lab.start(images.stocked(suite), ["ctl", "login", "rack"], ["--pids-limit=-1"])
        self.size, self.added, self.settings = size, [], {}
        self.declare()
        self.converge("--limit", f"{SERVERS}:rack")
        numbers = range(1, size + 1)
        self.start_nodes(numbers)
        eventually(lambda: len(self.in_service()) == size + 1, seconds=600)
        submit = "sbatch --quiet --output=/dev/null --exclusive --nodelist=@ --wrap 'exec sleep 36000'"
        self.sh("login", f"xargs -I @ {submit}", user=USER, stdin="\n".join(f"n{n}" for n in numbers if n % 4))
        eventually(lambda: len(self.processes()) == size * 3 // 4, seconds=600)

    def start_nodes(self, numbers):
        self.sh("rack", f"xargs -P 4 -I @ sh -c '{_START}'", stdin="\n".join(f"n{number}" for number in numbers))

    def declare(self, **settings):
        """Settings stay until they are given as None."""
        self.settings = {name: value for name, value in {**self.settings, **settings}.items() if value is not None}
        many = "".join(f"n{number}\n" for number in range(1, self.size + 1))
        self.write("hosts", _HOSTS + "".join(f"{host}\n" for host in self.added) + f"[many]\n{many}")
        self.write("group_vars/many.json", json.dumps(_MANY))
        shared = {"slurm_configless": True, "slurm_config": {**_CONFIG, **self.settings}, "slurm_topology": _TOPOLOGY}
        self.write("group_vars/all.json", json.dumps(shared))

    def in_service(self):
        states = (line.split() for line in self.sh("ctl", "sinfo -h -N -o '%N %T'").splitlines())
        return {name for name, state in states if state in ("idle", "mixed", "allocated")}

    def jobs(self):
        return set(self.sh("ctl", f"squeue -h -u {USER} -t running -o '%i@%S'").split())

    def processes(self):
        return set(self.sh("rack", "pgrep -f '^sleep 36000' || true").split())

    def nodes_with(self, line):
        """How many of the many slurmd have fetched a slurm.conf with this line."""
        return int(self.sh("rack", f"grep -lx '{line}' /var/spool/slurmd-n*/conf-cache/slurm.conf | wc -l"))
