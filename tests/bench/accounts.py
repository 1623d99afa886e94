"""5,000 users in 250 accounts, against a tenth of them: python -m tests.bench.accounts [USERS]."""

import gc
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import yaml
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.review import NEW_DATABASE, Review
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.findings import account_change_findings
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import access_lines

from lab import images
from tests import surveys
from tests.in_process import run_on
from tests.live import RECORDS, Site, eventually
from tests.playbooks import Inventory

from .measure import ROUNDS, Cost, of_call, of_playbook, paired, report

SUITE = os.environ.get("LAB_SUITE", "trixie")
PER_ACCOUNT = 20
HOSTS = "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_compute]\nctl"
ENFORCED = "slurm_config: {AccountingStorageEnforce: [limits, qos]}"
PARTITIONS = "slurm_partitions: {batch: {Nodes: ALL, Default: true}, new: {Nodes: ALL}}"
PING = "- {hosts: ctl, gather_facts: false, tasks: [ping: {}]}"
STATE = "/var/lib/slurm/slurmctld"
SAVE = f"mariadb-dump --add-drop-database --databases slurm_acct_db >/root/empty.sql; cp -a {STATE} /root/state"
FORGET = f"rm -rf {STATE} {RECORDS}/accounts.json {RECORDS}/question.json"
RESET = f"mariadb </root/empty.sql; {FORGET}; cp -a /root/state {STATE}"


def members(count):
    users = [f"user{number}" for number in range(count)]
    return {f"lab{start // PER_ACCOUNT}": users[start : start + PER_ACCOUNT] for start in range(0, count, PER_ACCOUNT)}


def declare(inventory, count):
    accounts = members(count)
    users = {user: {"accounts": [account]} for account, own in accounts.items() for user in own}
    variables = {"slurm_accounts": {name: {"MaxJobs": 50} for name in accounts}, "slurm_users": users}
    inventory.write("group_vars/slurm_controller.yml", yaml.safe_dump(variables, default_flow_style=None))


def by_hand(count):
    """One command for all accounts, and one for the users of each."""
    accounts = members(count)
    commands = [f"add account {','.join(accounts)} MaxJobs=50"]
    commands += [f"add user {','.join(users)} account={account}" for account, users in accounts.items()]
    return "set -e\n" + "".join(f"sacctmgr --immediate {command} >/dev/null\n" for command in commands)


def while_stopped(site, command):
    site.sh("ctl", f"set -e; systemctl stop slurmctld slurmdbd; {command}; systemctl start slurmdbd")
    eventually(lambda: site.works("ctl", "sacctmgr show cluster"))
    site.sh("ctl", "systemctl start slurmctld")
    eventually(lambda: site.works("ctl", "squeue"))


def loaded(site, count, load):
    """Loads the users into an empty database."""
    while_stopped(site, RESET)
    cost = load()
    assert len(site.sh("ctl", "sacctmgr -nP show user").splitlines()) == count + 1
    return cost


def live(site, count, ping):
    """A first load takes too long to repeat."""
    theirs = loaded(site, count, partial(of_call, site.sh, "ctl", "sh", "root", by_hand(count)))
    declare(site, count)
    accounts = partial(of_playbook, site.sources, "batchyard.cluster.accounts")
    first = loaded(site, count, accounts)
    report(f"A first load of {count:,} users", first, "grouped sacctmgr commands", theirs)
    assert site.succeeds("accounts").changed == 0
    idle, baseline = paired(ROUNDS, accounts, partial(of_playbook, site.sources, ping))
    report(f"`accounts` with nothing to change, {count:,} users", idle, "a `ping` play", baseline)
    return first, idle


def judging(folder, count):
    """The processor time for a new partition, which every user gains."""
    inventory = Inventory(folder / f"judged-{count}")
    inventory.write("hosts", HOSTS)
    inventory.write("group_vars/all.yml", ENFORCED)
    declare(inventory, count)
    hosts = surveys.running(inventory, ["ctl"])
    rows = Review(NEW_DATABASE, surveys.plan(inventory, hosts).accounts, {}).states().after
    controller = hosts["ctl"]["controller"]
    controller["access"] = {**controller["access"], "accounts": rows}
    inventory.write("group_vars/slurm_compute.yml", PARTITIONS)
    (plan,) = surveys.planner(run_on(inventory.folder), hosts).plans

    def judge():
        vars(plan).pop("access")
        # Otherwise one side or the other pays for collecting the benchmark's own garbage.
        gc.collect()
        start = time.process_time()
        list(account_change_findings(plan))
        assert access_lines(plan)
        return Cost(time.process_time() - start)

    return judge


def main(folder, count):
    sizes = (count, count // 10)
    judged = paired(3 * ROUNDS, *(judging(folder, size) for size in sizes))
    site, ping = Site("bench", folder / "inventory"), folder / "ping.yml"
    ping.write_text(PING)
    site.write("hosts", HOSTS)
    site.write("group_vars/all.yml", ENFORCED)
    site.lab.remove()
    try:
        site.lab.start(images.stocked(SUITE), ["ctl"])
        entries = "".join(f"user{number}:x:{20000 + number}:100::/tmp:/bin/sh\n" for number in range(count))
        site.sh("ctl", "cat >>/etc/passwd", stdin=entries)
        site.converge()
        while_stopped(site, SAVE)
        first, idle = zip(*(live(site, size, ping) for size in sizes))
    finally:
        site.lab.remove()
    for work, (many, few) in {"A first load": first, "Nothing to change": idle, "Judging access": judged}.items():
        report(f"{work}, {sizes[0]:,} users", many, f"{sizes[1]:,} users", few)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5000)
