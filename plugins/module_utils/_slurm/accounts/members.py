"""Makes users of the members of Unix groups. The controller and the control machine do it alike, from one survey."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..conf.values import split
from ..protocol.surveys import Accounts, AccountsRequest, Roster, UnixGroup
from .settings import GROUPS, SETTINGS

# Beside the entities, the record has each group's members under this name.
RECORDED = "groups"


class Joined(NamedTuple):
    accounts: Accounts
    # These two are as in AccountsRequest.
    chosen_defaults: list[str]
    spellings: list[str]


def empty_roster() -> Roster:
    return {"own": {}, "excluded": [], "suspended": []}


def groups_of(declared: Accounts) -> dict[str, list[str]]:
    """By account, the Unix groups whose members are its users."""
    return {name: split(row[GROUPS]) for name, row in declared.get("account", {}).items() if row.get(GROUPS)}


def joined(declared: Joined, roster: Roster, groups: Mapping[str, UnixGroup]) -> Joined:
    """The declared accounts with the members. A user who names an account has just what the inventory says there."""
    users, associations = dict(declared.accounts["user"]), dict(declared.accounts["association"])
    chosen, spellings = dict.fromkeys(declared.chosen_defaults), dict.fromkeys(declared.spellings)
    settled = {*roster["excluded"], *(key.rpartition("|")[0] for key in associations)}
    for account, member in _memberships(declared.accounts, groups):
        user = member.lower()
        if f"{account}|{user}" in settled or f"|{user}" in settled:
            continue
        own = roster["own"].get(user, {})
        associations[f"{account}|{user}|"] = {name: own[name] for name in own if name in SETTINGS["association"]}
        if user not in users:
            users[user] = {**{name: own[name] for name in own if name in SETTINGS["user"]}, "DefaultAccount": account}
            chosen[user] = None
        if own.get("DefaultAccount") == account:
            users[user] = {**users[user], "DefaultAccount": account}
            chosen.pop(user, None)
        if member != user:
            spellings[member] = None
    return Joined({**declared.accounts, "user": users, "association": associations}, list(chosen), list(spellings))


def with_members(request: AccountsRequest, groups: dict[str, UnixGroup]) -> AccountsRequest:
    declared = Joined(request["declared"], request["chosen_defaults"], request["spellings"])
    accounts, chosen, spellings = joined(declared, request["roster"], groups)
    return {**request, "declared": accounts, "chosen_defaults": chosen, "spellings": spellings, "groups": groups}


def undecided(request: AccountsRequest, associations: Mapping[str, object]) -> set[str]:
    """Those of the associations that a group may give, because its members are not known."""
    known = {name for name, group in (request["groups"] or {}).items() if group["members"] is not None}
    accounts = {account for account, names in groups_of(request["declared"]).items() if not known.issuperset(names)}
    if not accounts:
        return set()
    excluded = set(request["roster"]["excluded"])
    return {
        key
        for key in associations
        for account, user, __ in [key.split("|")]
        if user and account in accounts and excluded.isdisjoint((f"{account}|{user}", f"|{user}"))
    }


def to_record(request: AccountsRequest) -> dict[str, dict[str, str]]:
    """A group that no account names is forgotten, or its old members could come back with it."""
    named = {name for names in groups_of(request["declared"]).values() for name in names}
    return {
        name: {"members": ",".join(group["members"]), "looked_up": ",".join(group["looked_up"])}
        for name, group in (request["groups"] or {}).items()
        if name in named and group["members"] is not None
    }


def from_record(former: Accounts) -> dict[str, UnixGroup]:
    return {
        name: {
            "members": split(row["members"]),
            "looked_up": split(row["looked_up"]),
            "unconfirmed": [],
            "unfit": [],
            "fault": "",
        }
        for name, row in former.get(RECORDED, {}).items()
    }


def _memberships(declared: Accounts, groups: Mapping[str, UnixGroup]) -> Iterator[tuple[str, str]]:
    for account, names in groups_of(declared).items():
        for group in (groups[name] for name in names if name in groups):
            yield from ((account, member) for member in group["members"] or ())
