"""Makes Slurm's accounts, users and QOS what was declared: one reading, then only the difference."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...._host.commands import HostError
from ...accounting_settings import LIST, SECONDS, SETTINGS, TRES, WORD, comparable, resources
from ...messages import AccountCommand, Accounts, AccountsRequest, Limits
from ..client import Client
from . import former_accounts

Settings = dict[str, str]

_BUILT_IN = {"qos": "normal", "account": "root", "user": "root"}
_NAMES_PER_CALL = 500
# What a database holds before any cluster is added to it.
NEW_DATABASE: Accounts = {"association": {}, **{entity: {name: {}} for entity, name in _BUILT_IN.items()}}


class _Command(NamedTuple):
    """An AccountCommand without its names, so that names that need the same share one call."""

    verb: str
    entity: str
    where: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()


class Review(NamedTuple):
    commands: list[AccountCommand]
    # What was once declared and stays after the commands.
    kept: Accounts


def declare(client: Client, request: AccountsRequest, planned: list[AccountCommand] | None) -> bool:
    """Runs the planned commands, or else those that it finds needed, and checks the result. Returns whether any ran."""

    def needed(former: Accounts) -> list[AccountCommand]:
        return review(read_accounts(client, request["cluster"]), request, former).commands

    commands = needed(former_accounts.read()) if planned is None else planned
    for command in commands:
        for start in range(0, len(command["names"]), _NAMES_PER_CALL):
            part: AccountCommand = {**command, "names": command["names"][start : start + _NAMES_PER_CALL]}
            done = client.run("sacctmgr", "--immediate", *_arguments(part), timeout=900)
            if not done.ok:
                raise HostError(f"`{command_text(part)}` failed: {done.said}")
    # A QOS list that was unset may inherit the same value, so what was once declared is not looked at again.
    for command in needed({}) if commands else ():
        raise HostError(f"sacctmgr accepted `{command_text(command)}`, but does not show the change.")
    return bool(commands)


def untracked(client: Client, declared: Accounts) -> set[str]:
    """The resources that the declared limits name and the database lacks. Only slurmctld can add one."""
    named = {
        resource
        for entity in ("qos", "association")
        for settings in declared[entity].values()
        for name, text in settings.items()
        if SETTINGS[entity].get(name) == TRES
        for resource in resources(comparable(entity, name, text))
    }
    if not named:
        return named
    shown = client.ask("sacctmgr", "--noheader", "--parsable2", "show", "tres", "format=Type,Name")
    return named - {line.strip("|").replace("|", "/").lower() for line in shown.splitlines()}


def without_resources(declared: Accounts, unwanted: Collection[str]) -> Accounts:
    """Leaves those resources out of every limit."""

    def rest(entity: str, name: str, text: str) -> str:
        if SETTINGS[entity].get(name) != TRES:
            return text
        return ",".join(item for item in text.split(",") if item.partition("=")[0].strip().lower() not in unwanted)

    return {
        entity: {owner: {name: rest(entity, name, text) for name, text in row.items()} for owner, row in rows.items()}
        for entity, rows in declared.items()
    }


def restore(client: Client, cluster: str, before: Accounts) -> bool:
    """Puts back the settings and associations that there were. New ones stay, because jobs may be using them."""
    return declare(client, {"cluster": cluster, "declared": before, "prunes": False, "removes_former": False}, None)


def record(client: Client, request: AccountsRequest) -> None:
    """Remembers what is declared, so that a later run can tell what no longer is."""
    kept = review(read_accounts(client, request["cluster"]), request, former_accounts.read()).kept
    former_accounts.save(former_accounts.to_remember(request["declared"], kept))


def limits(client: Client) -> Limits:
    """The limits in slurmdbd, and the minutes that slurmctld has counted against them. Empty where it has none."""
    try:
        accounts = read_accounts(client, client.settings(("ClusterName",))["ClusterName"])
    except HostError:
        return {"accounts": {}, "usage": {}}
    usage: dict[str, dict[str, dict[str, int]]] = {"association": {}, "qos": {}}
    shown = client.ask("scontrol", "show", "assoc_mgr", "flags=assoc,qos")
    for record in re.split(r"\n(?=ClusterName=|QOS=)", shown)[1:]:
        fields = dict(re.findall(r"(\w+)=(\S*)", record))
        amounts = f"{fields.get('GrpTRESMins', '')},wall={fields.get('GrpWall', '')}"
        used = {name: int(minutes) for name, minutes in re.findall(r"([^,=]+)=\w+\((\d+)", amounts) if int(minutes)}
        keys = ("QOS",) if record.startswith("QOS=") else ("Account", "UserName", "Partition")
        if used:
            name = "|".join(fields.get(key, "").partition("(")[0] for key in keys).lower()
            usage["qos" if keys == ("QOS",) else "association"][name] = used
    return {
        "accounts": {
            entity: {name: {key: text for key, text in row.items() if text} for name, row in accounts[entity].items()}
            for entity in usage
        },
        "usage": usage,
    }


def review(live: Accounts, request: AccountsRequest, former: Accounts) -> Review:
    """In the commands' order, everything exists before it is named, and is no longer named when it goes."""
    cluster, declared, prunes = request["cluster"], request["declared"], request["prunes"]
    kept = left = former_accounts.leftovers(former, live, declared)
    going: dict[str, Collection[str]] = dict.fromkeys(SETTINGS, ())
    if request["removes_former"]:
        for entity in ("association", "qos"):
            names = (live if prunes else left)[entity]
            going[entity] = {name for name in names if former_accounts.is_dropped(entity, name, declared)}
        if not prunes:
            going["association"] = former_accounts.removable_associations(left, live, declared)
            going["qos"] = {*going["qos"]} - former_accounts.qos_named_by_hand(former, live, declared)
        kept = {
            entity: {n: {} for n in rows if n not in going[entity] and former_accounts.is_dropped(entity, n, declared)}
            for entity, rows in left.items()
        }
        declared = _with_unset(declared, {e: {n: left[e][n] for n in left[e] if n not in going[e]} for e in left}, live)
    if prunes:
        users = {name: {"AdminLevel": "", **each} for name, each in declared["user"].items() if name != "root"}
        declared = {**declared, "user": {**declared["user"], **users}}
    names_by_command: dict[_Command, list[str]] = defaultdict(list)
    removals = _removals(cluster, live, going["association"], going["qos"])
    for command, name in (*_steps(cluster, live, declared, prunes), *removals):
        names_by_command[command].append(name)
    commands: list[AccountCommand] = [
        {"verb": verb, "entity": entity, "names": each, "where": list(where), "settings": list(settings)}
        for (verb, entity, where, settings), each in names_by_command.items()
    ]
    return Review(commands, kept)


def _with_unset(declared: Accounts, left: Accounts, live: Accounts) -> Accounts:
    """Declares each leftover setting as unset."""
    result = {entity: dict(rows) for entity, rows in declared.items()}
    for entity, rows in left.items():
        for name, settings in rows.items():
            parent = {"Parent": live[entity][name].get("Parent", "")} if entity == "association" else {}
            # The root account has no list to inherit.
            unset = {key: _BUILT_IN["qos"] if (name, key) == ("root||", "QOS") else "" for key in settings}
            result[entity][name] = {**parent, **unset, **declared[entity].get(name, {})}
    return result


def command_text(command: AccountCommand) -> str:
    return " ".join(["sacctmgr", *_arguments(command)])


def _steps(cluster: str, live: Accounts, declared: Accounts, prunes: bool) -> Iterator[tuple[_Command, str]]:
    def edits(entity: str, name: str) -> tuple[str, ...]:
        return _edits(entity, live[entity].get(name, {}), declared[entity][name], prunes)

    if not live["association"]:
        yield _Command("add", "cluster"), cluster
    # Added bare, because one QOS may preempt another that comes later.
    yield from ((_Command("add", "qos"), name) for name in declared["qos"] if name not in live["qos"])
    yield from ((_Command("modify", "qos", (), edits("qos", n)), n) for n in declared["qos"] if edits("qos", n))
    for key, settings in declared["association"].items():
        account, user, __ = key.split("|")
        entity, where = _scope(cluster, key)
        had = live["association"].get(key)
        parent = (
            (f"Parent={settings['Parent']}",) if settings.get("Parent", "") != (had or {}).get("Parent", "") else ()
        )
        if had is None and key != "root||":
            default = declared["user"][user].get("DefaultAccount") if user and user not in live["user"] else ""
            first = (f"DefaultAccount={account}",) if default == account else ()
            yield _Command("add", entity, where, (*parent, *first, *edits("association", key))), user or account
            continue
        # sacctmgr moves an account, or changes its limits, but not both in one call.
        for change in filter(None, (parent, edits("association", key))):
            yield _Command("modify", entity, _exactly(where, user), change), user or account
    for entity in ("account", "user"):
        for name, settings in declared[entity].items():
            # A new user's first association has made its account the default.
            given = {"DefaultAccount": settings.get("DefaultAccount", "")} if entity == "user" else {}
            if change := _edits(entity, live[entity].get(name, given), settings, prunes=False):
                yield _Command("modify", entity, (f"cluster={cluster}",) if entity == "user" else (), change), name


def _removals(
    cluster: str, live: Accounts, associations: Collection[str], qos: Collection[str]
) -> Iterator[tuple[_Command, str]]:
    """Only this cluster's associations go. A QOS belongs to every cluster of the database."""
    undeclared = [key for key in live["association"] if key in associations]
    staying = {key.split("|")[1] for key in live["association"] if key not in associations}
    for key in reversed(undeclared):
        account, user, __ = key.split("|")
        entity, where = _scope(cluster, key)
        if user and user != _BUILT_IN["user"]:
            # Slurm will not remove a user's default account while others remain, so a user who leaves goes whole.
            yield _Command("delete", entity, _exactly(where, user) if user in staying else where[:1]), user
    for key in reversed(undeclared):
        account, user, __ = key.split("|")
        if not user and account != _BUILT_IN["account"]:
            yield _Command("delete", "account", (f"cluster={cluster}", f"name={account}")), account
    yield from ((_Command("delete", "qos"), name) for name in sorted(qos))


def _scope(cluster: str, key: str) -> tuple[str, tuple[str, ...]]:
    account, user, partition = key.split("|")
    if not user:
        return "account", (f"cluster={cluster}",)
    return "user", (f"cluster={cluster}", f"account={account}", *([f"partition={partition}"] if partition else []))


def _exactly(where: tuple[str, ...], user: str) -> tuple[str, ...]:
    """Without a partition, a condition matches the user's associations in every partition too."""
    return (*where, 'partition=""') if user and not where[-1].startswith("partition=") else where


def _edits(entity: str, live: Settings, declared: Settings, prunes: bool) -> tuple[str, ...]:
    edits = []
    for name, kind in SETTINGS[entity].items():
        # Words and an association's QOS are inherited or defaulted by Slurm, and have no unset state to prune to.
        if name in declared or (prunes and kind != WORD and name != "QOS"):
            old, new = live.get(name, ""), declared.get(name, "")
            if comparable(entity, name, old) != comparable(entity, name, new):
                edits.append(f"{name}={_assignment(kind, name, old, new)}")
    return tuple(edits)


def _assignment(kind: str, name: str, old: str, new: str) -> str:
    if kind == TRES:
        # sacctmgr keeps each resource that a change does not name.
        return ",".join(filter(None, [new, *(f"{gone}=-1" for gone in resources(old).keys() - resources(new).keys())]))
    if kind == SECONDS and new:
        return comparable("qos", name, new) or "0"
    cleared = {"PreemptMode": "cluster", "AdminLevel": "none", "Flags": "-1"}
    return new or cleared.get(name, "" if kind == LIST else "-1")


def _arguments(command: AccountCommand) -> list[str]:
    names = f"name={','.join(command['names'])}"
    if command["verb"] == "add":
        return ["add", command["entity"], names, *command["where"], *command["settings"]]
    where = [condition for condition in command["where"] if not condition.startswith("name=")]
    settings = ["set", *command["settings"]] if command["settings"] else []
    return [command["verb"], command["entity"], "where", names, *where, *settings]


def read_accounts(client: Client, cluster: str, *options: str) -> Accounts:
    """Four calls, however many users there are."""

    def listed(
        entity: str, keys: tuple[str, ...], *conditions: str, extra: tuple[str, ...] = ()
    ) -> dict[str, Settings]:
        names = (*extra, *SETTINGS[entity])
        columns = ",".join((*keys, *("ParentName" if name == "Parent" else name for name in names)))
        shown = client.ask("sacctmgr", "--noheader", "--parsable2", "show", entity, *conditions, f"format={columns}")
        rows = (line.split("|") for line in shown.splitlines())
        return {"|".join(row[: len(keys)]).lower(): dict(zip(names, row[len(keys) :])) for row in rows}

    associations = listed(
        "association", ("Account", "User", "Partition"), f"cluster={cluster}", "WOPLimits", *options, extra=("Parent",)
    )
    return {
        "qos": listed("qos", ("Name",)),
        "account": listed("account", ("Account",)),
        "user": listed("user", ("User",)),
        "association": {key: row if key.endswith("||") else {**row, "Parent": ""} for key, row in associations.items()},
    }
