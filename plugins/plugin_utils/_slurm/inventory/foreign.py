"""Reports the variables that mean something to another role, and nothing here."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ....module_utils._findings import Finding, error, warning
from ..._inventory.inventory import Inventory

_OPENHPC = re.compile("openhpc_")
# A key or its file, and not such a name as munge_key_owner.
_MUNGE_KEY = re.compile(r"\w*munge_?key_?(file|path|src|content|b64|base64)?$", re.IGNORECASE)
_WAY_IN = (
    "To move that cluster here, run the playbook batchyard.cluster.adopt on this inventory. It reads the running "
    "cluster, changes nothing there, and writes a new inventory: -e adopt_host=CONTROLLER -e adopt_dest=DIR."
)


def openhpc_findings(inventory: Inventory, known: Collection[str], has_cluster: bool) -> Iterator[Finding]:
    places = inventory.unused(_OPENHPC, known)
    if places and not has_cluster:
        (name, place), *__ = places.items()
        message = (
            f"This inventory is written for the role stackhpc.openhpc, whose variables, such as {name}, are not read. "
            f"It has no host in slurm_controller. {_WAY_IN}"
        )
        yield (warning if inventory.groups.get("yarn_resourcemanager") else error)("inventory-foreign", message, place)
    for position, (name, place) in enumerate(places.items() if has_cluster else ()):
        message = f"{name} belongs to the role stackhpc.openhpc, and is ignored."
        yield warning("variable-ignored", f"{message} {'Remove it.' if position else _WAY_IN}", place)


def unread_keys(inventory: Inventory, known: Collection[str]) -> dict[str, Finding]:
    """By variable. Other roles have many names for a munge key."""
    advice = (
        "is not a variable of this collection, so this key goes unused: a new cluster gets a generated key, and a "
        "running one keeps its own. Rename it to munge_key_file for a path, or to munge_key for the key in base64."
    )
    places = inventory.unused(_MUNGE_KEY, known)
    return {name: warning("variable-misspelt", f"{name} {advice}", place) for name, place in places.items()}
