"""The sacctmgr commands that turn the accounts, users and QOS of a database into others."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..conf.values import split
from ..protocol.surveys import AccountCommand, Accounts
from .former_accounts import BAR, Settings, users_of
from .settings import (
    GROUPS,
    LIST,
    ROWS,
    SECONDS,
    SETTINGS,
    SHORT_NAMES,
    TRES,
    WORD,
    comparable,
    default_qos,
    effective_qos,
    is_relative,
    parent_of,
    resources,
)

BAR_SETTINGS = tuple(f"{name}={text}" for name, text in BAR.items())
# What unsets a setting, where that is neither an empty list nor -1.
_CLEARED = {
    ("account", "Flags"): "NoUsersAreCoords",
    ("association", "Comment"): "",
    ("qos", "Flags"): "-1",
    ("qos", "PreemptMode"): "cluster",
    ("user", "AdminLevel"): "none",
}
# sacctmgr itself keeps a quote as a backtick.
_BREAKING = re.compile(r"""["'\x00-\x1f\x7f]""")
Rows = Mapping[str, Settings]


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
Edit = tuple[Command, str]
Phases = list[list[Edit]]


def joined(*phases: Iterable[Edit], spellings: Mapping[str, str]) -> list[AccountCommand]:
    """One call for all the names that need the same within a phase. `spellings` has the users with capitals."""
    commands: list[AccountCommand] = []
    for edits in phases:
        names: dict[Command, dict[str, None]] = defaultdict(dict)
        for command, name in edits:
            names[command][spellings.get(name, name) if command[:2] == ("add", "user") else name] = None
        commands += [
            {"verb": verb, "entity": entity, "names": list(each), "where": list(where), "settings": list(settings)}
            for (verb, entity, where, settings), each in names.items()
        ]
    return commands


def line(command: AccountCommand) -> str:
    """As it is typed at sacctmgr's prompt."""
    chosen = [quoted(word) for word in (f"name={','.join(command['names'])}", *command["where"])]
    settings = [quoted(setting) for setting in command["settings"]]
    if command["verb"] == "add":
        return " ".join(["add", command["entity"], *chosen, *settings])
    return " ".join([command["verb"], command["entity"], "where", *chosen, *(["set", *settings] if settings else [])])


def quoted(word: str) -> str:
    """What was made by hand may have any character, and none may end its word or its line."""
    name, __, text = word.partition("=")
    text = _BREAKING.sub("`", text)
    return f'{name}="{text}"' if " " in text or (name, text) == ("partition", "") else f"{name}={text}"


def changes(cluster: str, live: Accounts, declared: Accounts, prunes: bool) -> Phases:
    """In the order of these phases, everything exists before it is named. `prunes` unsets what is not declared."""
    newcomers = users_of(declared["association"]) - users_of(live["association"])
    # Added bare, because one QOS may preempt another that comes later.
    first = [(Command("add", "qos"), name) for name in declared["qos"] if name not in live["qos"]]
    for name, settings in declared["qos"].items():
        if change := _edits("qos", live["qos"].get(name, {}), settings, prunes):
            first.append((Command("modify", "qos", (), change), name))
    reminders, last = [], []
    for name, settings in declared["account"].items():
        if change := _edits("account", live["account"].get(name, {}), settings, prunes=False):
            if "Flags=NoUsersAreCoords" in change:
                # slurmdbd forgets the flag when a parent's QOS change, and then leaves the users their roles.
                reminders.append((Command("modify", "account", (), ("Flags=UsersAreCoords",)), name))
            last.append((Command("modify", "account", (), change), name))
    for name, settings in declared["user"].items():
        # A newcomer's first association has made its account the default.
        given = {"DefaultAccount": settings.get("DefaultAccount", "")} if name in newcomers else {}
        if change := _edits("user", {**live["user"].get(name, {}), **given}, settings, prunes=False):
            last.append(user_change(cluster, name, *change))
    defaults = {f"{declared['user'].get(name, {}).get('DefaultAccount')}|{name}" for name in newcomers}
    return [
        [] if live["association"] else [(Command("add", "cluster"), cluster)],
        first,
        *_association_changes(cluster, live["association"], declared["association"], defaults, prunes),
        reminders,
        last,
    ]


def _association_changes(cluster: str, live: Rows, declared: Rows, defaults: Collection[str], prunes: bool) -> Phases:
    """`defaults` has, as "account|user", the default account of each new user."""
    later = {**live, **{key: {**live.get(key, {}), **settings} for key, settings in declared.items()}}
    accounts: list[Edit] = []
    firsts: list[Edit] = []
    users: list[Edit] = []
    relative: Phases = []
    relisted = []
    for key, settings in declared.items():
        account, user, __ = key.split("|")
        had = live.get(key, {})
        parent = (
            (f"Parent={settings['Parent']}",) if settings.get("Parent") not in (None, had.get("Parent", "")) else ()
        )
        if key not in live and key not in ("root||", "root|root|"):
            default = (f"DefaultAccount={account}",) if f"{account}|{user}" in defaults else ()
            step = _adding(cluster, key, (*parent, *default, *_edits("association", {}, settings, prunes)))
            (firsts if default else users if user else accounts).append(step)
            continue
        old, new = had.get("QOS", ""), settings.get("QOS", "")
        if is_relative(new) and old and not is_relative(old):
            relative += _made_relative(cluster, live, key, settings, prunes)
            own: tuple[str, ...] = ()
        elif is_relative(new):
            rest = _relative_change(old, new, effective_qos(parent_of(key, later), later))
            own = _edits("association", {**had, "QOS": ""}, {**settings, "QOS": rest}, prunes)
        else:
            own = _edits("association", had, settings, prunes)
        if any(edit.startswith(("QOS=", "DefaultQOS=")) for edit in own):
            relisted.append(key)
        # sacctmgr moves an account, or changes its limits, but not both in one call.
        (users if user else accounts).extend(_exactly("modify", cluster, key, each) for each in (parent, own) if each)
    return [*_new_defaults(cluster, live, later, relisted), accounts, *relative, firsts, users]


def _made_relative(cluster: str, live: Rows, key: str, settings: Settings, prunes: bool) -> Phases:
    """+high would be added to the association's own list, so that is cleared first, and no call comes in between.

    For that moment, a descendant that would lack its DefaultQOS has it added.
    """
    had, reset = live[key], {"QOS": "", "DefaultQOS": ""}
    own = _edits("association", {**had, **reset}, {"DefaultQOS": had.get("DefaultQOS", ""), **settings}, prunes)
    lacking = {}
    if key.endswith("||"):
        cleared = {**live, key: {**had, **reset}}
        defaults = {each: default_qos(each, cleared) for each in live}
        lacking = {each: name for each, name in defaults.items() if name and name not in effective_qos(each, cleared)}
    return [
        assigning(cluster, {each: {"QOS": f"+{name}"} for each, name in lacking.items()}),
        *([_exactly("modify", cluster, key, edits)] for edits in (_edits("association", had, reset), own)),
        assigning(cluster, {each: {"QOS": live[each].get("QOS", "")} for each in lacking}),
    ]


def _relative_change(old: str, new: str, inherited: Collection[str]) -> str:
    """What turns one relative list into another. Clearing it first would leave pending jobs without their QOS."""
    had, wanted = set(split(old.lower())), set(split(new.lower()))
    named = {item[1:] for item in wanted}
    undone = {
        f"{'+' if name in inherited else '-'}{name}"
        for sign, name in ((item[0], item[1:]) for item in had)
        if name not in named and (sign == "+") != (name in inherited)
    }
    return ",".join(sorted((wanted - had) | undone))


def _new_defaults(cluster: str, live: Rows, later: Rows, relisted: Collection[str]) -> Phases:
    """slurmdbd refuses a list that lacks the DefaultQOS of any association under it, and such a default too.

    So where several change and a default goes, the lists first gain, and the defaults move, before any list loses.
    """
    if len(relisted) < 2:
        return []
    lists = {key: (effective_qos(key, live), effective_qos(key, later)) for key in relisted if key in live}
    defaults = {row.get("DefaultQOS", "").lower() for row in live.values()}
    if not any(defaults & (old - new) for old, new in lists.values()):
        return []
    gains = {
        key: ",".join(f"+{name}" for name in sorted(new - old))
        for key, (old, new) in lists.items()
        if later[key].get("QOS", "") != live[key].get("QOS", "")
    }
    moves = {key: _edits("association", live[key], {"DefaultQOS": later[key].get("DefaultQOS", "")}) for key in lists}
    return [
        [_exactly("modify", cluster, key, (f"QOS={gain}",)) for key, gain in gains.items() if gain],
        [_exactly("modify", cluster, key, move) for key, move in moves.items() if move],
    ]


def user_change(cluster: str, name: str, *settings: str) -> Edit:
    return Command("modify", "user", (f"cluster={cluster}",), settings), name


def barring(cluster: str, key: str) -> Edit:
    return _exactly("modify", cluster, key, BAR_SETTINGS)


def own_defaults(live: Rows, later: Rows, keys: Collection[str]) -> dict[str, Settings]:
    """What keeps the DefaultQOS of these associations among their QOS. slurmdbd would refuse their parents' change."""
    found: dict[str, Settings] = {}
    for key in (key for key in live if key in keys):
        default, usable = default_qos(key, later), effective_qos(key, later)
        if default and default not in usable:
            lasting = usable & effective_qos(key, live)
            others = [item for item in split(live[key].get("QOS", "").lower()) if item[1:] != default]
            found[key] = {"DefaultQOS": min(lasting)} if lasting else {"QOS": ",".join([*others, f"+{default}"])}
    return found


def assigning(cluster: str, settings: Mapping[str, Settings]) -> list[Edit]:
    """Gives each of these associations its settings."""
    return [
        _exactly("modify", cluster, key, tuple(f"{name}={text}" for name, text in own.items()))
        for key, own in settings.items()
    ]


def narrowing(cluster: str, live: Accounts, narrowed: Mapping[str, Settings]) -> Phases:
    """The phases that give barred associations these QOS. One that is to have none first inherits them again."""
    cleared = [
        _exactly("modify", cluster, key, ("QOS=", "DefaultQOS=-1"))
        for key, settings in narrowed.items()
        if is_relative(settings["QOS"]) and live["association"].get(key, {}).keys() & {"QOS", "DefaultQOS"}
    ]
    return [cleared, assigning(cluster, narrowed)]


def user_removals(
    cluster: str, live: Accounts, going: Collection[str], defaults: Mapping[str, str], spares: Mapping[str, Spare]
) -> Phases:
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


def account_removals(cluster: str, live: Accounts, going: Collection[str], is_shared: bool) -> Phases:
    """Children come first, each in a call of its own. In a database of one cluster, the account itself goes too."""
    deletion = Command("delete", "account", (f"cluster={cluster}",) if is_shared else ())
    return [[(deletion, key[:-2])] for key in reversed(live["association"]) if key in going and key.endswith("||")]


def _adding(cluster: str, key: str, settings: tuple[str, ...]) -> Edit:
    account, user, partition = key.split("|")
    if not user:
        return Command("add", "account", (f"cluster={cluster}",), settings), account
    where = (f"cluster={cluster}", f"account={account}", *([f"partition={partition}"] if partition else []))
    return Command("add", "user", where, settings), user


def _exactly(verb: str, cluster: str, key: str, settings: tuple[str, ...] = ()) -> Edit:
    """Without a partition, a condition matches the user's associations in every partition too."""
    command, name = _adding(cluster, key, settings)
    only = ("partition=",) if command.entity == "user" and key.endswith("|") else ()
    return command._replace(verb=verb, where=(*command.where, *only)), name


def _edits(entity: str, live: Settings, declared: Settings, prunes: bool = False) -> tuple[str, ...]:
    kinds, edits = SETTINGS[entity], {}
    for name in {**live, **declared} if prunes else declared:
        old, new, kind = live.get(name, ""), declared.get(name, ""), kinds.get(name)
        # Words and an association's QOS are inherited or defaulted by Slurm, and have no unset state to prune to.
        if old == new or kind in (None, ROWS, GROUPS) or (name not in declared and (kind == WORD or name == "QOS")):
            continue
        if comparable(entity, name, old) != comparable(entity, name, new):
            edits[name] = f"{SHORT_NAMES.get(name, name)}={_assignment(entity, name, old, new)}"
    return tuple(edits[name] for name in kinds if name in edits) if edits else ()


def _assignment(entity: str, name: str, old: str, new: str) -> str:
    kind = SETTINGS[entity][name]
    new = new.strip() if kind == WORD else "".join(new.split())
    if kind == TRES:
        amounts = resources(comparable(entity, name, new))
        # sacctmgr reads no fraction, and keeps each resource that a change does not name.
        given = comparable(entity, name, new) if re.search(r"=\d+\.|-1", new) or not amounts else new
        return ",".join(filter(None, [given, *(f"{each}=-1" for each in sorted(resources(old).keys() - amounts))]))
    if kind == SECONDS and new:
        return comparable(entity, name, new) or "0"
    if new in ("", "-1"):
        return _CLEARED.get((entity, name), "" if kind == LIST else "-1")
    return new
