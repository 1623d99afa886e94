"""A lab and its inventory, as the scenarios' tests use them."""

import base64
import json
import re
import time
from pathlib import Path

from lab.hosts import USER, Lab
from tests.playbooks import ROOT, Inventory

SLURM_CONF = "/etc/slurm/slurm.conf"
MUNGE_KEY = "/etc/munge/munge.key"
RECORDS = "/var/lib/batchyard"
_SSH_SOCKETS = Path("~/.ansible/cp").expanduser()
# The settings that Site.declare carries from one test to the next, and how scontrol shows each when it is unset.
_CARRIED = {"AuthInfo": ["(null)"], "KillWait": ["30"], "MpiDefault": ["(null)", "none"]}

# A shell script that offers apt the installed Slurm again, with a higher Debian revision, or as the version $new.
OFFER_A_NEWER_BUILD = r"""
set -e
repo=/srv/repo$new
mkdir -p $repo && cd $repo && apt-get -qq update
old=$(dpkg-query -W -f '${Version}' slurm-wlm-basic-plugins)
apt-get -qq download $(dpkg -l | awk -v old="$old" '$1 == "ii" && $3 == old {print $2}')
for deb in *.deb; do
    rm -rf root && dpkg-deb -R "$deb" root
    sed -i "s/$old/${new:-$old.lab1}/g" root/DEBIAN/control
    # Each release has a library of another name.
    [ -z "$new" ] || sed -Ei 's/libslurm[0-9]+/libslurm99/g' root/DEBIAN/control
    dpkg-deb -Znone -b root "$deb" >/dev/null
    dpkg-deb -f "$deb"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$deb" $(stat -c %s "$deb") $(sha256sum <"$deb" | cut -c-64)
done >Packages
echo "deb [trusted=yes] file:$repo ./" >/etc/apt/sources.list.d/lab.list
"""


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(0.3)
    return result


class Site(Inventory):
    def __init__(self, scenario, folder, checkout=ROOT):
        self.lab = Lab(scenario)
        super().__init__(folder, self.lab.connections, checkout=checkout)
        self.env["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(_SSH_SOCKETS)
        self.env["ANSIBLE_SSH_CONTROL_PATH"] = "%(directory)s/%%h"

    def ssh_socket(self, host):
        """Of the connection that Ansible keeps open between tasks."""
        return _SSH_SOCKETS / self.lab.container(host)

    def declare(self, **changes):
        """Declares what ctl has now, so that these are the only changes. None unsets a setting."""
        settings = {**{name: self.written("ctl", name) for name in _CARRIED}, **changes}
        config = {name: value for name, value in settings.items() if value is not None}
        self.write("group_vars/all.yml", json.dumps({"slurm_config": config}))

    def declare_new(self, name):
        """Declares a value that the setting does not have now, and returns it."""
        old = self.written("ctl", name)
        if name == "MpiDefault":
            new = None if old else "pmi2"
        elif name == "AuthInfo":
            new = f"ttl={int((old or 'ttl=400').removeprefix('ttl=')) + 1}"
        else:
            new = str(int(old or 40) + 1)
        self.declare(**{name: new})
        return new

    def converge(self, *args):
        return self.succeeds("site.yml", *args)

    def refuses(self, *args):
        return self.fails("site.yml", *args)

    def consents(self, *args):
        """Converges a plan that takes much away: it is refused, and goes through with the id from the refusal."""
        refusal = self.refuses(*args).says("[plan-id-needed]")
        return self.converge(*args, "-e", f"slurm_plan_id={refusal.line('Plan id:').split()[-1]}")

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

    def written(self, host, name):
        """As the host's slurm.conf has it, or None."""
        found = re.search(rf"(?m)^{name}=(.*)$", self.slurm_conf(host))
        return found and found[1]

    def assert_live(self, name, value):
        """The running slurmctld and its slurm.conf both have the value."""
        written, running = self.written("ctl", name), self.setting("ctl", name)
        assert written == value, f"slurm.conf has {name}={written}, not {value}"
        assert running.split()[0] in ([value] if value else _CARRIED[name]), f"slurmctld has {running}, not {value}"

    def assert_unlocked(self):
        assert "lock.json" not in self.sh("ctl", f"ls {RECORDS}").split(), "The cluster is still locked"

    def assert_not_updated(self, outcome, node):
        outcome.line(f"Not updated: {node}")
        assert "site.yml" in outcome.output.partition("Not updated:")[2], outcome.output
        state = self.sh("ctl", f"sinfo -h -N -n {node} -o '%T %E'")
        assert re.match(r"drain\S* batchyard:", state), state

    def assert_in_service(self, *nodes):
        """They have the controller's slurm.conf, and run a job together."""
        for node in nodes:
            assert self.slurm_conf(node) == self.slurm_conf("ctl"), f"{node} has another slurm.conf"
        out_of_service = self.sh("ctl", f"sinfo -h -N -t drain,down -n {','.join(nodes)} -o '%N %T %E'")
        assert not out_of_service, out_of_service
        assert self.srun("ctl", f"-w {','.join(nodes)}") == sorted(nodes)

    def key(self, host, path=MUNGE_KEY):
        return base64.b64decode(self.sh(host, f"base64 -w0 {path}"))

    def started(self, host, unit):
        """Changes whenever the unit is started."""
        return self.sh(host, f"systemctl show --value -p InvocationID {unit}")


def assert_hidden(secret, output):
    """Neither the bytes, nor their hex, nor their base64 at any alignment."""
    forms = [secret.hex()[:24], repr(secret)[2:26], *(base64.b64encode(secret[i : i + 15]).decode() for i in range(3))]
    assert not [form for form in forms if form in "".join(output.split())]
