"""A run of every operation on written surveys. The golden records and the headers of the roles are made from these."""

import copy
from collections.abc import Callable
from typing import NamedTuple

from tests import surveys
from tests.backups import RECORD, write_backup
from tests.playbooks import Inventory
from tests.runs import Simulation

SMALL = "[slurm_controller]\nctl\n[slurm_compute]\nn1\nn2\n"
WHOLE = f"{SMALL}[slurm_controller]\nstandby\n[slurm_database]\ndb\n[slurm_login]\nlogin\n[slurm_rest]\nlogin\n"
ACCOUNTS = "slurm_accounts: {physics: {}}\nslurm_users: {ada: {accounts: {physics: {}}}}\n"
CONFIGLESS = "slurm_configless: true\nslurm_config__auth: {AuthType: auth/slurm}\n"
EXTERNAL = "slurm_manage_database: false\nslurmdbd_config: {StorageHost: sql, StoragePass: x}\n"
RESERVATION = 'slurm_reservations: {r: {StartTime: "2086-02-04T09:00", Duration: 120, Users: ada, Nodes: n1}}\n'
A_KEY = {"fingerprint": "k", "uid": 64030, "tidy": True}
A_COMMAND = {"verb": "add", "entity": "account", "names": ["physics"], "where": ["cluster=cluster"], "settings": []}


class Case(NamedTuple):
    operation: str
    title: str
    hosts: str = WHOLE
    # The variables with which the cluster was converged, or None for bare hosts; and those that the run adds.
    before: str | None = ""
    change: str = ""
    # Changes the surveys and the inventory before the run.
    then: Callable = lambda observed, inventory: None
    check_mode: bool = False
    # False for a short cut that joins several stages in one.
    is_in_header: bool = True


def _closed_partition(observed, inventory):
    observed["ctl"]["controller"]["live"]["partitions"]["batch"]["State"] = "DOWN"


def _new_node(observed, inventory):
    _closed_partition(observed, inventory)
    inventory.write("more", "[slurm_compute]\nn3")
    observed["n3"] = surveys.bare("n3")


def _retired_node(observed, inventory):
    inventory.write("more", "[slurm_retired]\nn2")


def _account_missing(observed, inventory):
    observed["ctl"]["controller"].update(account_commands=[A_COMMAND], has_declared_accounts=True)


def _late_unix_account_and_busy_leaver(observed, inventory):
    controller = observed["ctl"]["controller"]
    observed["ctl"]["was_asked"] = True
    controller["account_notes"]["without_uid"] = ["ada"]
    controller["kept_accounts"] = ["the user bo in the account physics, because it still has jobs"]


def _reserved_node(observed, inventory):
    surveys.reserve(observed["ctl"], Nodes="n2")


def _reserved_node_retired(observed, inventory):
    _reserved_node(observed, inventory)
    _retired_node(observed, inventory)


def _account_missing_and_reserved_node(observed, inventory):
    _account_missing(observed, inventory)
    _reserved_node(observed, inventory)


def _stopped_slurmdbd(observed, inventory):
    observed["db"]["units"] = {**observed["db"]["units"], "slurmdbd": {**surveys.ON, "running": False}}


def _lost_state(observed, inventory):
    observed["ctl"]["units"] = {**observed["ctl"]["units"], "slurmctld": {**surveys.ON, "running": False}}
    observed["ctl"]["controller"].update(live=None, saved_name="")


def _lost_state_and_more(observed, inventory):
    _lost_state(observed, inventory)
    _retired_node(observed, inventory)
    units = {**observed["db"]["units"], "slurmd": surveys.ON, "mariadb": {**surveys.ON, "enabled": False}}
    observed["db"].update(open_ports=[], keys={}, units=units)
    observed["db"]["paths"]["/etc/slurm/slurm.conf"]["digest"] = "edited"


def _named_backup(observed, inventory):
    record = {**RECORD, "record": observed["ctl"]["controller"]["state"]}
    inventory.write("group_vars/all/backup.yml", f"slurm_backup_src: {write_backup(inventory.folder.parent, record)}")


def _lost_servers(observed, inventory):
    _named_backup(observed, inventory)
    observed.update({host: surveys.bare(host, is_controller=host != "db") for host in ("ctl", "standby", "db")})


def _site_tasks(observed, inventory):
    inventory.write("../patch.yml", "- ansible.builtin.ping:")
    inventory.write("group_vars/all/tasks.yml", f"slurm_maintain_tasks: {inventory.folder.parent}/patch.yml")


def _newer_packages(observed, inventory):
    for survey in observed.values():
        survey["candidates"] = {"slurm-client": "24.11.6"}


def _without_local_files(observed, inventory):
    _closed_partition(observed, inventory)
    for host in ("n1", "n2"):
        observed[host]["slurm"]["configured"] = False


def _an_image(observed, inventory):
    inventory.write("more", "[slurm_image]\nroot")
    observed["root"] = surveys.bare("root", is_image=True, was_asked=False)


CASES = [
    Case("converge", "a first install", before=None, change=ACCOUNTS),
    Case("converge", "nothing to change"),
    Case("converge", "one setting", SMALL, change="slurm_config: {KillWait: 9}"),
    Case("converge", "one setting under --check", SMALL, change="slurm_config: {KillWait: 9}", check_mode=True),
    Case("converge", "one setting, configless", SMALL, CONFIGLESS, "slurm_config: {KillWait: 9}"),
    Case("converge", "a restart of every slurmd", SMALL, change="slurm_config: {MpiDefault: pmi2}"),
    Case("converge", "a restart together", WHOLE, ACCOUNTS, "slurm_config: {AuthInfo: ttl=400}", _account_missing),
    Case("converge", "from munge to auth/slurm", change=CONFIGLESS),
    Case("converge", "a new node beside a closed partition", SMALL, then=_new_node),
    Case("converge", "the same with a restart", SMALL, change="slurm_config: {MpiDefault: pmi2}", then=_new_node),
    Case("converge", "a retired node", SMALL, then=_retired_node),
    Case("converge", "a reservation that leaves it", SMALL, change=RESERVATION, then=_reserved_node_retired),
    Case("converge", "only accounts", before=ACCOUNTS, then=_account_missing, is_in_header=False),
    Case("converge", "a stopped slurmdbd on an external database", before=EXTERNAL, then=_stopped_slurmdbd),
    Case("converge", "a controller without its state", then=_lost_state),
    Case("converge", "the same with a retired node and a firewall", then=_lost_state_and_more),
    Case("accounts", "nothing to change"),
    Case(
        "accounts",
        "an account, beside another change",
        WHOLE,
        ACCOUNTS,
        "slurm_config: {KillWait: 9}",
        _account_missing,
    ),
    Case("accounts", "a late Unix account, a busy leaver", before=ACCOUNTS, then=_late_unix_account_and_busy_leaver),
    Case("accounts", "an account and a reservation", WHOLE, ACCOUNTS, RESERVATION, _account_missing_and_reserved_node),
    Case("backup", "a running cluster", change="slurm_backup_dest: FOLDER/backups"),
    Case("backup", "with a stop", change="slurm_backup_dest: FOLDER/backups\nslurm_backup_stop: true"),
    Case("restore", "lost servers", before=ACCOUNTS, then=_lost_servers),
    Case("restore", "only the database", change="slurm_restore_state: false", then=_named_backup),
    Case(
        "maintain", "two rounds", change="slurm_maintain_nodes: n[1-2]\nslurm_maintain_reboot: true", then=_site_tasks
    ),
    Case(
        "maintain", "the controller's own node", f"{SMALL}ctl\n", change="slurm_maintain_nodes: ctl", then=_site_tasks
    ),
    Case("rotate", "munge and JWT"),
    Case("rotate", "munge alone", SMALL),
    Case("rotate", "auth/slurm, configless", SMALL, CONFIGLESS, then=_without_local_files),
    Case("upgrade", "every host", change="slurm_upgrade_batch: 2", then=_newer_packages),
    Case("upgrade", "under --check", then=_newer_packages, check_mode=True),
    Case("image", "without keys", SMALL, then=_an_image),
    Case("image", "with keys", SMALL, change="slurm_image_keys: true", then=_an_image),
    Case("munge", "bare hosts", SMALL, before=None),
    Case("doctor", "a dead slurmdbd", then=_stopped_slurmdbd),
    Case("history", "no change yet"),
]


def runner(case, folder):
    """Sets the case up in the folder. Returns a function that runs it, and takes the answers of the hosts that fail."""
    inventory = Inventory(folder / "inventory")
    inventory.write("hosts", case.hosts)
    names = dict.fromkeys(line for line in case.hosts.split() if not line.startswith("["))
    observed = {host: surveys.bare(host, is_controller=host in ("ctl", "standby")) for host in names}
    if case.before is not None:
        inventory.write("group_vars/all/before.yml", case.before)
        plan = surveys.plan(inventory, observed)
        observed = surveys.converged(plan, "24.11.5")
        for host, survey in observed.items():
            survey["keys"] = {key.path: A_KEY for key in plan.desired[host].keys}
    observed = {host: copy.deepcopy({**survey, "was_asked": False}) for host, survey in observed.items()}
    inventory.write("group_vars/all/change.yml", case.change.replace("FOLDER", str(folder)))
    case.then(observed, inventory)
    hosts = {"image": ["root"], "accounts": ["ctl", "standby"]}.get(case.operation)
    return lambda answers=None: Simulation(inventory, observed, case.operation, answers, hosts, case.check_mode)
