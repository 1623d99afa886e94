"""A lab and its inventory, as the scenarios' tests use them."""

import base64
import time

from lab.hosts import USER, Lab
from tests.playbooks import Inventory

SLURM_CONF = "/etc/slurm/slurm.conf"
MUNGE_KEY = "/etc/munge/munge.key"


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(0.3)
    return result


class Site(Inventory):
    def __init__(self, scenario, folder):
        self.lab = Lab(scenario)
        super().__init__(folder, self.lab.connections)

    def converge(self, *args):
        return self.succeeds("site.yml", *args)

    def refuses(self, *args):
        return self.fails("site.yml", *args)

    def sh(self, host, command, user="root", stdin=""):
        done = self.lab.run(host, command, user, stdin)
        assert done.returncode == 0, f"{host}: {command}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def works(self, host, command, user="root"):
        return self.lab.run(host, command, user).returncode == 0

    def add_hosts(self, model, *hosts):
        """More machines from the image of an existing one."""
        self.lab.start(self.lab.image_of(model), hosts)

    def srun(self, host, options):
        """The hostnames on which an ordinary user's job ran."""
        return sorted(self.sh(host, f"timeout 60 srun {options} hostname", user=USER).split())

    def submit(self, host, options="", seconds=3600):
        return self.sh(host, f"sbatch --parsable -o /dev/null {options} --wrap 'sleep {seconds}'", user=USER)

    def run_job(self, host, options="", seconds=3600):
        job = self.submit(host, options, seconds)
        eventually(lambda: self.job_state(host, job) == "RUNNING")
        return job

    def job_state(self, host, job):
        return self.sh(host, f"squeue -h -t all -j {job} -o %T")

    def cancel_jobs(self, host):
        self.sh(host, f"scancel -u {USER}")
        eventually(lambda: not self.sh(host, "squeue -h -a"))

    def setting(self, host, name):
        """As the running slurmctld has it."""
        return self.sh(host, f"scontrol show config | sed -n 's/^{name} *= //p'")

    def slurm_conf(self, host):
        return self.sh(host, f"cat {SLURM_CONF}")

    def key(self, host, path=MUNGE_KEY):
        return base64.b64decode(self.sh(host, f"base64 -w0 {path}"))

    def started(self, host, unit):
        """Changes whenever the unit is started."""
        return self.sh(host, f"systemctl show --value -p InvocationID {unit}")


def assert_hidden(secret, output):
    """Neither the bytes, nor their hex, nor their base64 at any alignment."""
    forms = [secret.hex()[:24], repr(secret)[2:26], *(base64.b64encode(secret[i : i + 15]).decode() for i in range(3))]
    assert not [form for form in forms if form in "".join(output.split())]
