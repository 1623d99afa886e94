"""The coordinators of accounts and the WCKeys of users, which sacctmgr adds and deletes one by one.

A declared list takes away only what the inventory once gave. With pruning it also takes what was given by hand.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from ..conf.values import split
from ..protocol.surveys import Accounts, AccountsRequest
from .account_commands import Command, Edit, Phases, user_change
from .former_accounts import Settings
from .settings import NAME, comparable


def has_user_coordinators(account: Mapping[str, str]) -> bool:
    """Whether the account's flag makes a coordinator of each of its users."""
    return bool(comparable("account", "Flags", account.get("Flags", "")))


def inherited_coordinators(live: Accounts) -> dict[str, set[str]]:
    """By account, those whom sacctmgr lists for it whether or not they have a role of their own there."""
    rows, parents = live["account"], {}
    users = defaultdict(set)
    for key, row in live["association"].items():
        account, user, __ = key.split("|")
        if user:
            users[account].add(user)
        else:
            parents[account] = row.get("Parent", "").lower()

    def is_flagged(account: str) -> bool:
        return account in parents and (has_user_coordinators(rows.get(account, {})) or is_flagged(parents[account]))

    return {
        account: _items(rows.get(parent, {}), "Coordinators") | (users[account] if is_flagged(account) else set())
        for account, parent in parents.items()
    }


class Coordinators:
    """`left` is what Slurm still has of the former roles. Those in `barred` hold no declared role."""

    def __init__(self, live: Accounts, request: AccountsRequest, left: Accounts, barred: Collection[str]) -> None:
        self._listed = {name: own for name, row in live["account"].items() if (own := _items(row, "Coordinators"))}
        self._inherited = inherited_coordinators(live) if self._listed else {}
        declared = request["declared"]
        self._wanted = {
            account: {
                name
                for name in _items(row, "Coordinators")
                if name not in barred and (name in declared["user"] or name in live["user"])
            }
            for account, row in declared["account"].items()
        }
        self._unwanted = {
            account: (_unwanted("account", account, "Coordinators", live, request, left) & listed)
            - self._wanted.get(account, set())
            for account, listed in self._listed.items()
            if account in self._inherited
        }

    def dismissals(self, gone: Collection[str]) -> list[Edit]:
        """Those who are `gone` lose every role, in any account of the database."""
        own = (listed.difference(self._inherited.get(account, ())) for account, listed in self._listed.items())
        everywhere = {name for names in own for name in names if name in gone}
        return [
            *((Command("delete", "coordinator"), name) for name in sorted(everywhere)),
            *(
                (Command("delete", "coordinator", (f"account={account}",)), name)
                for account, names in self._dismissed.items()
                for name in sorted(names - everywhere)
            ),
        ]

    def appointments(self) -> list[Edit]:
        """One who is listed only for a role further up needs a role of their own when that one goes."""
        losing = {name for names in self._dismissed.values() for name in names}
        return [
            (Command("add", "coordinator", (f"account={account}",)), name)
            for account, wanted in self._wanted.items()
            for name in sorted(wanted)
            if name not in self._listed.get(account, ()) or (name in losing and name in self._inherited[account])
        ]

    def after(self, account: str, gone: Collection[str]) -> str:
        """The account's coordinators once the run has ended."""
        staying = self._listed.get(account, set()).difference(self._dismissed.get(account, ()), gone)
        return ",".join(sorted(staying.union(self._wanted.get(account, ()))))

    def hidden(self) -> dict[str, Settings]:
        """The roles that are to go, and that a role further up hides. They stay on record until they can be seen."""
        hidden = {account: names & self._inherited[account] for account, names in self._unwanted.items()}
        return {account: {"Coordinators": ",".join(sorted(names))} for account, names in hidden.items() if names}

    def undeclared(self, gone: Collection[str]) -> Iterator[str]:
        """In words, the roles in this cluster's accounts that the run leaves."""
        accounts = defaultdict(list)
        for account, unwanted in self._unwanted.items():
            explained = self._inherited[account].union(unwanted, gone, self._wanted.get(account, ()))
            for name in self._listed[account] - explained:
                accounts[name].append(account)
        return (f"{name} coordinates {', '.join(own)}" for name, own in sorted(accounts.items()))

    @cached_property
    def _dismissed(self) -> dict[str, set[str]]:
        return {account: names - self._inherited[account] for account, names in self._unwanted.items()}


def wckey_changes(live: Accounts, request: AccountsRequest, left: Accounts) -> tuple[Phases, Phases]:
    """The phases that add WCKeys, and those that delete them. A user who is left without a default gets the first."""
    cluster, declared = request["cluster"], request["declared"]["user"]
    added: list[Edit] = []
    deleted: list[Edit] = []
    kept: list[Edit] = []
    moved: list[Edit] = []
    for user, own in declared.items():
        if "WCKeys" not in own and user not in left["user"]:
            continue
        row, wanted = live["user"].get(user, {}), split(own.get("WCKeys", "").lower())
        had = _items(row, "WCKeys")
        # slurmctld makes rows such as * for itself.
        going = set(filter(NAME.fullmatch, _unwanted("user", user, "WCKeys", live, request, left) & had)) - {*wanted}
        default = row.get("DefaultWCKey", "").lower()
        if new := ",".join(name for name in wanted if name not in had):
            added.append((Command("add", "user", (f"cluster={cluster}", f"wckey={new}")), user))
            if default and not own.get("DefaultWCKey"):
                # Slurm 24.11 may make the new one the default.
                kept.append(user_change(cluster, user, f"DefaultWCKey={default}"))
        if going:
            deleted.append(
                (Command("delete", "user", (f"cluster={cluster}", f"wckey={','.join(sorted(going))}")), user)
            )
        if wanted and not own.get("DefaultWCKey") and default in going:
            moved.append(user_change(cluster, user, f"DefaultWCKey={wanted[0]}"))
    return [added, kept], [moved, deleted]


def _unwanted(entity: str, name: str, key: str, live: Accounts, request: AccountsRequest, left: Accounts) -> set[str]:
    """The items that the inventory answers for, whether it still wants them or not."""
    declared = request["declared"][entity].get(name, {})
    if request["prunes"] and key in declared:
        return _items(live[entity].get(name, {}), key)
    return _items(declared, key) | (_items(left[entity].get(name, {}), key) if request["removes_former"] else set())


def _items(row: Mapping[str, str], key: str) -> set[str]:
    return set(split(row.get(key, "").lower()))
