"""Ansible's real inventory and variable manager in this process: what an action plugin sees, without a playbook."""

import sys

from ansible.inventory.manager import InventoryManager
from ansible.parsing import vault
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.play import Play
from ansible.plugins.loader import vars_loader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.run import Run


def run_on(*sources, secrets=()):
    # Ansible remembers which files it has found, for the life of a process that it expects to be one run.
    found = sys.modules[type(vars_loader.get("host_group_vars")).__module__]
    found.FOUND.clear()
    found.NAK.clear()
    loader = DataLoader()
    loader.set_vault_secrets(list(secrets))
    # From 2.19 a !vault value looks for its password here, and not in its loader.
    if context := getattr(vault, "VaultSecretsContext", None):
        context._current = context(list(secrets))
    loader.set_basedir("/nonexistent")
    inventory = InventoryManager(loader, sources=[str(source) for source in sources])
    manager = VariableManager(loader, inventory)
    HostVars(inventory, manager, loader)
    play = Play.load({"hosts": "localhost", "gather_facts": False, "tasks": [{"debug": {}}]}, manager, loader)
    task = play.tasks[0].block[0]
    variables = manager.get_vars(play=play, host=inventory.get_host("localhost"), task=task)
    variables["ansible_inventory_sources"] = [str(source) for source in sources]
    return Run(task, variables, Templar(loader, variables))
