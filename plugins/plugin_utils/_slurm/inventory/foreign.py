"""Reports the variables that mean something to another role, and nothing here."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ....module_utils._findings import Finding, error, warning
from ....module_utils._host.munge import KEY
from ..._inventory.inventory import Inventory
from ..._inventory.misspelt import Names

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


def unread_keys(inventory: Inventory, names: Names) -> dict[str, Finding]:
    """By variable. Other roles have many names for a munge key."""
    advice = (
        "is not a variable of this collection, so this key would go unused. Rename it to munge_key_file for a path, "
        f"or to munge_key for the key in base64. {names.advice()}"
    )
    suspects = [each for each in inventory.definitions if _MUNGE_KEY.match(each.name) and each.name not in names.plain]
    unread = inventory.unread({each.name for each in suspects}, names.own_names)
    findings = {}
    for definition in (each for each in suspects if each.name in unread):
        value = inventory.tried(definition)
        # Some roles say where on the hosts the key goes.
        is_key = value and isinstance(value.data, str) and value.data not in ("", str(KEY))
        finding = error if is_key else warning
        findings[definition.name] = finding(
            "variable-misspelt", f"{definition.name} {advice}", definition.source().place
        )
    return findings
