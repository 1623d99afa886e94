"""Reads the accounts, users and QOS of Slurm's database, in a few calls however many users there are."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ...._host.commands import HostError
from ...accounts.former_accounts import Settings
from ...accounts.settings import GROUPS, SETTINGS, SINCE
from ...live.test_job import without_test_rows
from ...protocol.surveys import Accounts
from ..client import Client

_ACCOUNT_COLUMNS = [name for name in SETTINGS["account"] if name != GROUPS]


def read_accounts(client: Client, cluster: str, with_wckeys: bool = False) -> Accounts:
    """A row lacks the settings that sacctmgr lists as empty. A user whose name has capitals has it under `Name`."""
    here = f"cluster={cluster}"
    # For a column of defaults slurmdbd compares every user with every other, so it is asked for only where it must be.
    of_users = ("AdminLevel", "DefaultWCKey") if with_wckeys else ("AdminLevel",)
    with ThreadPoolExecutor() as pool:
        asked = {
            "association": pool.submit(_associations, client, cluster),
            "user": pool.submit(_listed, client, "user", ("User",), of_users),
            "account": pool.submit(_listed, client, "account", ("Account",), _ACCOUNT_COLUMNS, "WithCoord"),
            "qos": pool.submit(_listed, client, "qos", ("Name",), list(SETTINGS["qos"])),
        }
        defaults = rows(client, "association", here, "OnlyDefaults", "WOPInfo", "WOPLimits", "format=User,Account")
        wckeys = rows(client, "wckey", here, "format=User,WCKey") if with_wckeys else []
    accounts = {entity: answer.result() for entity, answer in asked.items()}
    users = accounts["user"]
    for owner, account, *__ in defaults:
        users.get(owner.lower(), {})["DefaultAccount"] = account
    for owner, wckey, *__ in wckeys:
        if wckey and (user := users.get(owner.lower())):
            user["WCKeys"] = f"{user['WCKeys']},{wckey}" if "WCKeys" in user else wckey
    return without_test_rows(accounts)


def rows(client: Client, *question: str) -> list[list[str]]:
    shown = client.ask("sacctmgr", "--noheader", "--parsable2", "show", *question)
    return [line.split("|") for line in shown.splitlines()]


def _associations(client: Client, cluster: str) -> dict[str, Settings]:
    keys, names = ("Account", "User", "Partition"), ["Parent", *SETTINGS["association"]]
    # Without the last word sacctmgr lists an association's own +high as high, and its -high as nothing.
    own = (f"cluster={cluster}", "WOPLimits", "WithRawQOSLevel")
    try:
        found = _listed(client, "association", keys, names, *own)
    except HostError as failure:
        if "Unknown field" not in str(failure):
            raise
        found = _listed(client, "association", keys, [n for n in names if ("association", n) not in SINCE], *own)
    for key, row in found.items():
        if not key.endswith("||"):
            row.pop("Parent", None)
    return found


def _listed(client: Client, entity: str, keys: Sequence[str], names: Sequence[str], *where: str) -> dict[str, Settings]:
    columns = ",".join((*keys, *("ParentName" if name == "Parent" else name for name in names)))
    count, found = len(keys), {}
    for row in rows(client, entity, *where, f"format={columns}"):
        # Free text comes last, and may have a bar or a line break if it was set by hand.
        if len(row) >= count + len(names):
            own = found["|".join(row[:count]).lower()] = {name: text for name, text in zip(names, row[count:]) if text}
            if entity == "user" and row[0] != row[0].lower():
                own["Name"] = row[0]
    return found
