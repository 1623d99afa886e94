"""The sacctmgr commands that turn the accounts, users and QOS of a database into others."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..protocol.surveys import AccountCommand, Accounts
from .former_accounts import BAR, Settings, users_of
from .settings import LIST, SECONDS, SETTINGS, TRES, WORD, comparable, is_relative, resources

BAR_SETTINGS = tuple(f"{name}={text}" for name, text in BAR.items())


class Command(NamedTuple):
    """An AccountCommand without its names, so that names that need the same share one call."""

    verb: str
    entity: str
    where: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()


class Spare(NamedTuple):
    """The association that is a user's default for a moment, and whether it is made only for that."""

    key: str
    is_temporary: bool


# A command, and one name that needs it.
Step = tuple[Command, str]


def joined(*phases: Iterable[Step], spellings: Mapping[str, str]) -> list[AccountCommand]:
    """One call for all the names that need the same within a phase. `spellings` has the users with capitals."""
    commands: list[AccountCommand] = []
    for steps in phases:
        names: dict[Command, dict[str, None]] = defaultdict(dict)
        for command, name in steps:
            names[command][spellings.get(name, name) if command[:2] == ("add", "user") else name] = None
        commands += [
            {"verb": verb, "entity": entity, "names": list(each), "where": list(where), "settings": list(settings)}
            for (verb, entity, where, settings), each in names.items()
        ]
    return commands


def line(command: AccountCommand) -> str:
    """As it is typed at sacctmgr's prompt."""
    names = f"name={','.join(command['names'])}"
    settings = [_quoted(setting) for setting in command["settings"]]
    if command["verb"] == "add":
        return " ".join(["add", command["entity"], names, *command["where"], *settings])
    settings = ["set", *settings] if settings else []
    return " ".join([command["verb"], command["entity"], "where", names, *command["where"], *settings])


def _quoted(setting: str) -> str:
    name, __, text = setting.partition("=")
    return f'{name}="{text}"' if " " in text else setting


def changes(cluster: str, live: Accounts, declared: Accounts, prunes: bool) -> Iterator[Step]:
    """In their order, everything exists before it is named. With `prunes`, a limit that is not declared is unset."""

    def edits(entity: str, name: str) -> tuple[str, ...]:
        return _edits(entity, live[entity].get(name, {}), declared[entity][name], prunes)

    if not live["association"]:
        yield Command("add", "cluster"), cluster
    # Added bare, because one QOS may preempt another that comes later.
    yield from ((Command("add", "qos"), name) for name in declared["qos"] if name not in live["qos"])
    yield from ((Command("modify", "qos", (), edits("qos", n)), n) for n in declared["qos"] if edits("qos", n))
    newcomers = users_of(declared["association"]) - users_of(live["association"])
    for key, settings in declared["association"].items():
        account, user, __ = key.split("|")
        had = live["association"].get(key)
        parent = (
            (f"Parent={settings['Parent']}",) if settings.get("Parent", "") != (had or {}).get("Parent", "") else ()
        )
        if had is None and key not in ("root||", "root|root|"):
            is_default = user in newcomers and declared["user"][user].get("DefaultAccount") == account
            first = (f"DefaultAccount={account}",) if is_default else ()
            yield _adding(cluster, key, (*parent, *first, *edits("association", key)))
            continue
        own = edits("association", key)
        # +high and -high change an association's own list where it has one, and only otherwise the inherited one.
        cleared = ("QOS=",) if any(edit.startswith(("QOS=+", "QOS=-")) for edit in own) else ()
        # sacctmgr moves an account, or changes its limits, but not both in one call.
        yield from (_exactly("modify", cluster, key, change) for change in (parent, cleared, own) if change)
    for name, settings in declared["account"].items():
        if change := _edits("account", live["account"].get(name, {}), settings, prunes=False):
            yield Command("modify", "account", (), change), name
    for name, settings in declared["user"].items():
        # A newcomer's first association has made its account the default.
        given = {"DefaultAccount": settings.get("DefaultAccount", "")} if name in newcomers else {}
        if change := _edits("user", {**live["user"].get(name, {}), **given}, settings, prunes=False):
            yield user_change(cluster, name, *change)


def user_change(cluster: str, name: str, *settings: str) -> Step:
    return Command("modify", "user", (f"cluster={cluster}",), settings), name


def barring(cluster: str, key: str) -> Step:
    return _exactly("modify", cluster, key, BAR_SETTINGS)


def narrowing(cluster: str, live: Accounts, narrowed: Mapping[str, Settings]) -> list[list[Step]]:
    """The phases that give barred associations these QOS. One that is to have none first inherits them again."""
    cleared, changed = [], []
    for key, settings in narrowed.items():
        had = live["association"][key]
        if is_relative(settings["QOS"]) and (had.get("QOS") or had.get("DefaultQOS")):
            cleared.append(_exactly("modify", cluster, key, ("QOS=", "DefaultQOS=-1")))
        changed.append(_exactly("modify", cluster, key, tuple(f"{n}={text}" for n, text in settings.items() if text)))
    return [cleared, changed]


def user_removals(
    cluster: str, live: Accounts, going: Collection[str], defaults: Mapping[str, str], spares: Mapping[str, Spare]
) -> list[list[Step]]:
    """The phases that remove users' associations. `defaults` has the default of each user who keeps one.

    Slurm removes no association of a user's default account while the user has others. Where one of several in that
    account goes, the user's association in `spares` is the default for that moment. A user who keeps none
    goes whole, once only the default account is left and all of its associations are marked as the default.
    """
    keys = [key for key in reversed(live["association"]) if key in going]
    temporary = [spare.key for spare in spares.values() if spare.is_temporary]
    singly = []
    # Slurm 22.05 refuses a call that removes a default association together with one that is not.
    last: Counter[tuple[str, str]] = Counter()
    for key in keys:
        account, user, __ = key.split("|")
        if user and user not in defaults and account == live["user"].get(user, {}).get("DefaultAccount", "").lower():
            last[user, account] += 1
        elif user:
            singly.append(_exactly("delete", cluster, key))
    return [
        [_adding(cluster, key, BAR_SETTINGS) for key in temporary],
        [user_change(cluster, user, f"DefaultAccount={spares[user].key.partition('|')[0]}") for user in spares],
        singly,
        [user_change(cluster, user, f"DefaultAccount={account}") for user, account in last if last[user, account] > 1],
        [(Command("delete", "user", (f"cluster={cluster}",)), user) for user, __ in last],
        [user_change(cluster, user, f"DefaultAccount={defaults[user]}") for user in spares],
        [_exactly("delete", cluster, key) for key in temporary],
    ]


def account_removals(cluster: str, live: Accounts, going: Collection[str], is_shared: bool) -> list[list[Step]]:
    """Children come first, each in a call of its own. In a database of one cluster, the account itself goes too."""
    deletion = Command("delete", "account", (f"cluster={cluster}",) if is_shared else ())
    return [[(deletion, key[:-2])] for key in reversed(live["association"]) if key in going and key.endswith("||")]


def _adding(cluster: str, key: str, settings: tuple[str, ...]) -> Step:
    account, user, partition = key.split("|")
    if not user:
        return Command("add", "account", (f"cluster={cluster}",), settings), account
    where = (f"cluster={cluster}", f"account={account}", *([f"partition={partition}"] if partition else []))
    return Command("add", "user", where, settings), user


def _exactly(verb: str, cluster: str, key: str, settings: tuple[str, ...] = ()) -> Step:
    """Without a partition, a condition matches the user's associations in every partition too."""
    command, name = _adding(cluster, key, settings)
    only = ('partition=""',) if command.entity == "user" and key.endswith("|") else ()
    return command._replace(verb=verb, where=(*command.where, *only)), name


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
    new = new if kind == WORD else "".join(new.split())
    if kind == TRES:
        # sacctmgr keeps each resource that a change does not name.
        gone = sorted(resources(old).keys() - resources(comparable("qos", name, new)).keys())
        return ",".join(filter(None, [new if new != "-1" else "", *(f"{resource}=-1" for resource in gone)]))
    if kind == SECONDS and new:
        return comparable("qos", name, new) or "0"
    cleared = {"PreemptMode": "cluster", "AdminLevel": "none", "Flags": "-1"}
    return new or cleared.get(name, "" if kind == LIST else "-1")
