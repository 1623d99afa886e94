"""Which of the associations and QOS that the inventory has dropped can be removed now, and with which commands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..protocol.surveys import Accounts, AccountsRequest
from . import account_commands, former_accounts
from .account_commands import Command, Phases, Spare, user_change
from .former_accounts import Uses


@dataclass
class Removals:
    live: Accounts
    # The database once the settings are made.
    later: Accounts
    request: AccountsRequest
    # By entity.
    dropped: Mapping[str, Collection[str]]
    # The associations that stay their users' own, the declared ones first.
    open: Collection[str]
    uses: Uses

    @cached_property
    def needed(self) -> dict[str, str]:
        """The dropped associations that stay, each with the reason."""
        dropped = self.dropped["association"]
        return former_accounts.needed_associations(dropped, self.later, self.uses) if dropped else {}

    @cached_property
    def going(self) -> set[str]:
        return set(self.dropped["association"]).difference(self.needed)

    @cached_property
    def needed_qos(self) -> dict[str, str]:
        """The dropped QOS that stay, each with the reason."""
        if not self.dropped["qos"]:
            return {}
        lists = {}
        for key in self.live["association"].keys() - self.going:
            # With pruning, deleting a QOS takes it off a list that was made by hand.
            names = ("DefaultQOS",) if self.request["prunes"] and key not in self.needed else ("DefaultQOS", "QOS")
            lists[key] = ",".join(former_accounts.own_setting(key, name, self.later) for name in names)
        return former_accounts.needed_qos(self.dropped["qos"], dict(sorted(lists.items())), self.uses)

    def phases(self) -> Phases:
        """In their order, nothing is named any more when it goes."""
        if not any(self.dropped.values()):
            return []
        cluster, live, going = self.request["cluster"], self.live, self.going
        moved = [
            user_change(cluster, user, f"DefaultAccount={account}")
            for user, account in self.defaults.items()
            if user not in self.request["declared"]["user"] and account != default_account(live, user)
        ]
        return [
            moved,
            *account_commands.user_removals(cluster, live, going, self.defaults, self._spares),
            *account_commands.account_removals(cluster, live, going, self.uses.elsewhere is not None),
            [(Command("delete", "qos"), name) for name in sorted(self.dropped["qos"]) if name not in self.needed_qos],
        ]

    @property
    def temporary(self) -> list[str]:
        """The associations that are made for a moment."""
        return [spare.key for spare in self._spares.values() if spare.is_temporary] if self.going else []

    @cached_property
    def defaults(self) -> dict[str, str]:
        """The default account of each user who loses an association and keeps another, an open one if possible."""
        losing = {key.split("|")[1] for key in self.dropped["association"]} - {""}
        defaults: dict[str, str] = {}
        if not losing:
            return defaults
        for keys in (self.live["association"].keys() - self.going, self.open):
            accounts = defaultdict(list)
            for account, user, __ in sorted(key.split("|") for key in keys):
                accounts[user].append(account)
            for user in sorted(losing & accounts.keys()):
                default = default_account(self.later, user)
                defaults[user] = default if default in accounts[user] else accounts[user][0]
        return defaults

    @cached_property
    def _spares(self) -> dict[str, Spare]:
        """By user, an association that can be the default while one in the real default account is removed."""
        taken = {key.rpartition("|")[0] for key in self.later["association"]}
        accounts = [key.partition("|")[0] for key in self.open if key.endswith("||")]
        spares = {}
        for account, user, __ in sorted(key.split("|") for key in self.going):
            if self.defaults.get(user) == account:
                # A barred one is better than one of the user's own, in which a job could land at that moment.
                free = (Spare(f"{each}|{user}|", True) for each in ("root", *accounts) if f"{each}|{user}" not in taken)
                own = (Spare(k, False) for k in self.open if k.split("|")[1] == user and k.split("|")[0] != account)
                if spare := next(free, None) or next(own, None):
                    spares[user] = spare
        return spares


def default_account(accounts: Accounts, user: str) -> str:
    return accounts["user"].get(user, {}).get("DefaultAccount", "").lower()
