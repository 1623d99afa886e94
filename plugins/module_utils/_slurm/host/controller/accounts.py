"""Makes Slurm's accounts, users and QOS what was declared: one reading, then only the difference."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...._host.commands import HostError
from ...accounting_settings import LIST, SECONDS, SETTINGS, TRES, WORD, comparable, resources
from ..client import Client

Settings = dict[str, str]
# An association is named "account|user|partition", and an account's own has the setting Parent too.
State = dict[str, dict[str, Settings]]

_BUILT_IN = {"qos": "normal", "account": "root", "user": "root"}
_NAMES_PER_CALL = 500


class Command(NamedTuple):
    """One sacctmgr call for any number of names that need the same."""

    verb: str
    entity: str
    where: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()


def converge(client: Client, cluster: str, desired: State, prunes: bool, check_mode: bool) -> list[str]:
    """Returns a line for each change."""
    commands = differences(cluster, _read(client, cluster), desired, prunes)
    lines = [" ".join(_arguments(command, _abridged(names))) for command, names in commands.items()]
    if check_mode or not commands:
        return lines
    for command, names in commands.items():
        for start in range(0, len(names), _NAMES_PER_CALL):
            arguments = _arguments(command, ",".join(names[start : start + _NAMES_PER_CALL]))
            done = client.run("sacctmgr", "--immediate", *arguments, timeout=900)
            if not done.ok:
                raise HostError(f"`sacctmgr {' '.join(_arguments(command, _abridged(names)))}` failed: {done.said}")
    for command, names in differences(cluster, _read(client, cluster), desired, prunes).items():
        raise HostError(f"Slurm accepted `{' '.join(_arguments(command, _abridged(names)))}` but does not show it.")
    return lines


def differences(cluster: str, live: State, desired: State, prunes: bool) -> dict[Command, list[str]]:
    """In an order in which everything exists before it is named, and is no longer named when it goes."""
    commands: dict[Command, list[str]] = defaultdict(list)
    for command, name in _steps(cluster, live, desired, prunes):
        commands[command].append(name)
    return commands


def _steps(cluster: str, live: State, desired: State, prunes: bool) -> Iterator[tuple[Command, str]]:
    def edits(entity: str, name: str) -> tuple[str, ...]:
        return _edits(entity, live[entity].get(name, {}), desired[entity][name], prunes)

    if not live["association"]:
        yield Command("add", "cluster"), cluster
    # Added bare, because one QOS may preempt another that comes later.
    yield from ((Command("add", "qos"), name) for name in desired["qos"] if name not in live["qos"])
    yield from ((Command("modify", "qos", (), edits("qos", n)), n) for n in desired["qos"] if edits("qos", n))
    for key, settings in desired["association"].items():
        account, user, _ = key.split("|")
        entity, where = _scope(cluster, key)
        had = live["association"].get(key)
        parent = (
            (f"Parent={settings['Parent']}",) if settings.get("Parent", "") != (had or {}).get("Parent", "") else ()
        )
        if had is None and key != "root||":
            default = desired["user"][user].get("DefaultAccount") if user and user not in live["user"] else ""
            first = (f"DefaultAccount={account}",) if default == account else ()
            yield Command("add", entity, where, (*parent, *first, *edits("association", key))), user or account
            continue
        # sacctmgr moves an account, or changes its limits, but not both in one call.
        for change in filter(None, (parent, edits("association", key))):
            yield Command("modify", entity, _exactly(where, user), change), user or account
    for entity in ("account", "user"):
        for name, settings in desired[entity].items():
            # A new user's first association has made its account the default.
            given = {"DefaultAccount": settings.get("DefaultAccount", "")} if entity == "user" else {}
            if change := _edits(entity, live[entity].get(name, given), settings, prunes=False):
                yield Command("modify", entity, (f"cluster={cluster}",) if entity == "user" else (), change), name
    if prunes:
        yield from _removals(cluster, live, desired)


def _removals(cluster: str, live: State, desired: State) -> Iterator[tuple[Command, str]]:
    """Only this cluster's associations go. A QOS belongs to every cluster of the database."""
    undeclared = [key for key in live["association"] if key not in desired["association"]]
    for key in reversed(undeclared):
        account, user, _ = key.split("|")
        entity, where = _scope(cluster, key)
        if user and user != _BUILT_IN["user"]:
            # Slurm will not remove a user's default account while others remain, so a user who leaves goes whole.
            yield Command("delete", entity, _exactly(where, user) if user in desired["user"] else where[:1]), user
    for key in reversed(undeclared):
        account, user, _ = key.split("|")
        if not user and account != _BUILT_IN["account"]:
            yield Command("delete", "account", (f"cluster={cluster}", f"name={account}")), account
    for name in live["qos"].keys() - desired["qos"].keys() - {_BUILT_IN["qos"]}:
        yield Command("delete", "qos"), name


def _scope(cluster: str, key: str) -> tuple[str, tuple[str, ...]]:
    account, user, partition = key.split("|")
    if not user:
        return "account", (f"cluster={cluster}",)
    return "user", (f"cluster={cluster}", f"account={account}", *([f"partition={partition}"] if partition else []))


def _exactly(where: tuple[str, ...], user: str) -> tuple[str, ...]:
    """Without a partition, a condition matches the user's associations in every partition too."""
    return (*where, 'partition=""') if user and not where[-1].startswith("partition=") else where


def _edits(entity: str, live: Settings, desired: Settings, prunes: bool) -> tuple[str, ...]:
    edits = []
    for name, kind in SETTINGS[entity].items():
        # Words and an association's QOS are inherited or defaulted by Slurm, and have no unset state to prune to.
        if name in desired or (prunes and kind != WORD and name != "QOS"):
            old, new = live.get(name, ""), desired.get(name, "")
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


def _arguments(command: Command, names: str) -> list[str]:
    if command.verb == "add":
        return ["add", command.entity, f"name={names}", *command.where, *command.settings]
    where = [condition for condition in command.where if not condition.startswith("name=")]
    setting = ["set", *command.settings] if command.settings else []
    return [command.verb, command.entity, "where", f"name={names}", *where, *setting]


def _abridged(names: list[str]) -> str:
    return ",".join(names[:5]) + (f",... ({len(names)} in all)" if names[5:] else "")


def _read(client: Client, cluster: str) -> State:
    """Four calls, however many users there are."""

    def listed(entity: str, keys: tuple[str, ...], *conditions: str, extra: tuple[str, ...] = ()) -> dict[str, Any]:
        names = (*extra, *SETTINGS[entity])
        columns = ",".join((*keys, *("ParentName" if name == "Parent" else name for name in names)))
        shown = client.ask("sacctmgr", "--noheader", "--parsable2", "show", entity, *conditions, f"format={columns}")
        rows = (line.split("|") for line in shown.splitlines())
        return {"|".join(row[: len(keys)]).lower(): dict(zip(names, row[len(keys) :])) for row in rows}

    associations = listed(
        "association", ("Account", "User", "Partition"), f"cluster={cluster}", "WOPLimits", extra=("Parent",)
    )
    return {
        "qos": listed("qos", ("Name",)),
        "account": listed("account", ("Account",)),
        "user": listed("user", ("User",)),
        "association": {key: row if key.endswith("||") else {**row, "Parent": ""} for key, row in associations.items()},
    }
