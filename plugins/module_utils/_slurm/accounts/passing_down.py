"""The commands that leave the database as it is, and tell slurmctld what an account's descendants now inherit.

slurmctld keeps each association's inherited settings as its own. Before 23.11 slurmdbd sends it a change only for the
users below an account, and from then to 24.11 only for the account's direct children. In every release a new list of
QOS replaces a child's +high there.
"""

from __future__ import annotations

from collections import defaultdict

from .account_commands import Phases, Rows, assigning
from .former_accounts import Settings
from .settings import SETTINGS, TRES, comparable, effective_qos, is_relative, parent_of, resources

_INHERITED = [
    name for name in SETTINGS["association"] if name.startswith(("Max", "Min")) or name in ("DefaultQOS", "Priority")
]
# slurmdbd sends a list of TRES only when it changes. So one of these gets a limit that no job reaches, and loses it.
_IDLE_RESOURCES, _ENDLESS = ("pages", "energy", "vmem"), 10**15


def restatements(cluster: str, before: Rows, after: Rows, skips_sub_accounts: bool) -> Phases:
    """From the top down, each account says again what it leaves to its parent, which then reaches its children."""
    children = defaultdict(list)
    for key in after:
        children[parent_of(key, after)].append(key)
    phases: Phases = []
    level, relisted = ["root||"] if "root||" in after else [], set()
    while level:
        cleared: dict[str, Settings] = {}
        stated: dict[str, Settings] = {}
        touched: dict[str, Settings] = {}
        for key in (key for key in level if key in before):
            parent, own = parent_of(key, after), after[key].get("QOS", "")
            has_moved = parent != parent_of(key, before)
            settings: Settings = {}
            if key.endswith("||"):
                settings, touched[key] = _inherited_changes(key, before, after)
            if (parent in relisted or has_moved) and (not own or is_relative(own)):
                lacks_base = skips_sub_accounts or has_moved or _hides_change(parent, before, after)
                if own and lacks_base:
                    cleared[key] = {"QOS": ""}
                if own or lacks_base or key.endswith("||"):
                    settings["QOS"] = own
            if "QOS" in settings or own != before[key].get("QOS", ""):
                relisted.add(key)
            if settings:
                stated[key] = settings
        for amount in (_ENDLESS, -1):
            lists = {key: {name: f"{idle}={amount}" for name, idle in own.items()} for key, own in touched.items()}
            phases.append(assigning(cluster, {key: own for key, own in lists.items() if own}))
        phases += [assigning(cluster, cleared), assigning(cluster, stated)]
        level = [child for key in level for child in children[key]]
    return phases


def _hides_change(key: str, before: Rows, after: Rows) -> bool:
    """Whether this account has a relative list on one that changes. Its children hear only of its own items."""
    if not is_relative(after[key].get("QOS", "")):
        return False
    return effective_qos(parent_of(key, before), before) != effective_qos(parent_of(key, after), after)


def _inherited_changes(key: str, before: Rows, after: Rows) -> tuple[Settings, Settings]:
    """The changed settings that the account inherits: the plain ones as unset, and each list with an idle resource."""
    old, new, own = _inherited(key, before), _inherited(key, after), _own(after[key])
    plain, lists = {}, {}
    for name, resource in sorted((old.keys() | new.keys()) - own.keys()):
        if old.get((name, resource)) == new.get((name, resource)):
            continue
        if not resource:
            plain[name] = "-1"
        elif idle := next((each for each in _IDLE_RESOURCES if (name, each) not in own), ""):
            lists[name] = idle
    return plain, lists


def _inherited(key: str, rows: Rows) -> dict[tuple[str, str], str]:
    parent = parent_of(key, rows)
    return {**_inherited(parent, rows), **_own(rows[parent])} if parent in rows else {}


def _own(row: Settings) -> dict[tuple[str, str], str]:
    """By name and resource, which is empty for a setting that has none."""
    found = {}
    for name in row.keys() & _INHERITED:
        text = comparable("association", name, row[name])
        amounts = resources(text) if SETTINGS["association"][name] == TRES else {"": text}
        found.update({(name, resource): amount for resource, amount in amounts.items() if amount})
    return found
