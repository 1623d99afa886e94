"""What the inventory once declared of accounts, users and QOS, and what becomes of it when it no longer does.

Rights go at once, and rows go when they are empty: an association that still has jobs is barred, and stays on record.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..conf.values import split
from ..protocol.surveys import Accounts, Job
from .members import RECORDED
from .settings import GROUPS, ROWS, SETTINGS, comparable, is_relative, parent_of

Settings = dict[str, str]

# A QOS overrides an association's limit of the same kind, so an association is barred with both.
BAR = {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}
# Beside the entities, the record has under this name the barred associations, with the limits that they had before.
BARRED = "barred"
# These are neither limits nor privileges, and Slurm cannot unset them.
LABELS = ("DefaultAccount", "DefaultWCKey", "Description", "Organization", "Parent", GROUPS)
_BUILT_IN = {("qos", "normal"), ("association", "root||"), ("association", "root|root|")}
_NAMING = {
    "qos": ("QOS", "QoS", "AllowQos", "DenyQos"),
    "account": ("AllowAccounts", "DenyAccounts", "Accounts"),
    "user": ("Users",),
}


class Uses(NamedTuple):
    """What else depends on the accounts."""

    jobs: Sequence[Job] = ()
    # As named_by() gives them.
    named: Sequence[Sequence[str]] = ()
    # The users of the database's other clusters. None where it has no other cluster.
    elsewhere: Collection[str] | None = None
    # The numbers of the jobs that scrontab has made, which slurmctld queues again whenever they end.
    recurring: Collection[str] = ()


def to_remember(
    declared: Accounts, left: Accounts, barred: Mapping[str, Settings], groups: Mapping[str, Settings]
) -> Accounts:
    """The leftovers, and all of the declared accounts that could become one. It is empty where there are neither."""
    joined: Accounts = {entity: {} for entity in SETTINGS}
    for entity, kinds in SETTINGS.items():
        rows, left_rows = declared.get(entity, {}), left.get(entity, {})
        for name in {**rows, **left_rows}:
            own, earlier = rows.get(name, {}), left_rows.get(name, {})
            both = {**earlier, **own}
            for key in earlier.keys() & own.keys():
                if kinds.get(key) == ROWS:
                    both[key] = comparable(entity, key, f"{earlier[key]},{own[key]}")
            settings = {key: text for key, text in both.items() if text and key not in LABELS}
            if settings or entity in ("association", "qos"):
                joined[entity][name] = settings
    joined.update({name: dict(rows) for name, rows in ((BARRED, barred), (RECORDED, groups)) if rows})
    return joined if any(joined.values()) else {}


def shut_out_earlier(former: Accounts, barred: Collection[str]) -> set[str]:
    """Those of the barred associations that are on their way out. The bar of a suspended user is itself declared."""
    return {key for key in barred if not BAR.items() <= former.get("association", {}).get(key, BAR).items()}


def still_barred(former: Accounts, live: Accounts) -> dict[str, Settings]:
    """By association, what each setting of its bar was before. A limit that has been raised by hand is left out."""
    found = {}
    for key, earlier in former.get(BARRED, {}).items():
        row = live["association"].get(key, {})
        kept = {name: text for name, text in earlier.items() if name not in BAR or row.get(name) == BAR[name]}
        if kept.keys() & BAR:
            found[key] = kept
    return found


def leftovers(former: Accounts, live: Accounts, declared: Accounts) -> Accounts:
    """What Slurm still has as it was once declared. A setting that has been changed by hand since is the site's."""
    found: Accounts = {entity: {} for entity in SETTINGS}
    for entity in SETTINGS:
        for name, settings in former.get(entity, {}).items():
            if name not in live[entity] or (entity, name) == ("user", "root"):
                continue
            own, row = declared[entity].get(name, {}), live[entity][name]
            still_set = {
                key: rest
                for key, text in settings.items()
                if key not in LABELS and own.get(key) != text
                if (rest := _left_of(entity, key, text, row.get(key, ""), own.get(key)))
            }
            if still_set or is_dropped(entity, name, declared):
                found[entity][name] = still_set
    return found


def _left_of(entity: str, name: str, once: str, live: str, declared: str | None) -> str:
    """What Slurm still has of one setting as it was once declared."""
    then, now = (set(split(comparable(entity, name, text))) for text in (once, live))
    if SETTINGS[entity][name] == ROWS:
        return ",".join(sorted((then & now).difference(split((declared or "").lower()))))
    # A privilege that the inventory gave goes with its line, also where it was raised by hand. An item that a
    # relative list has lost is still there, with the other sign.
    is_ours = then == now or name == "AdminLevel" or (name == "QOS" and is_relative(once) and then <= now)
    return once if declared is None and then and now and is_ours else ""


def is_dropped(entity: str, name: str, declared: Accounts) -> bool:
    """Whether this is an association or a QOS that the inventory lacks. Users and accounts go with associations."""
    return entity in ("association", "qos") and name not in declared[entity] and (entity, name) not in _BUILT_IN


def users_of(associations: Collection[str]) -> set[str]:
    """Without root, who needs no association."""
    return {key.split("|")[1] for key in associations} - {"", "root"}


def named_by(kind: str, holders: Mapping[str, Mapping[str, str]]) -> list[list[str]]:
    """What partitions or reservations name, each as its entity, its name and the one that names it.

    slurmctld does not start without a partition's QOS. It drops an unknown account from AllowAccounts, which may then
    admit everybody, and it purges a reservation whose account or user is gone.
    """
    return [
        [entity, name.lstrip("-"), f"the {kind} {holder}"]
        for holder, settings in holders.items()
        for entity, keys in _NAMING.items()
        for key in keys
        for name in split(settings.get(key, "").lower())
    ]


def needed_associations(dropped: Collection[str], live: Accounts, uses: Uses) -> dict[str, str]:
    """The dropped associations that cannot be removed yet, each with the reason."""
    named = {(entity, name): f"{holder} names it" for entity, name, holder in uses.named}
    partitions: dict[tuple[str, str], set[str]] = {}
    for job in uses.jobs:
        for user in (job["user"].lower(), ""):
            partitions.setdefault((job["account"].lower(), user), {""}).update(split(job["partitions"].lower()))
    needed = {}
    for key in dropped:
        account, user, partition = key.split("|")
        if partition in partitions.get((account, user), ()):
            needed[key] = "it still has jobs"
        elif reason := named.get(("user", user) if user else ("account", account)):
            needed[key] = reason
    staying = [key for key in live["association"] if key not in dropped or key in needed]
    for key in staying:
        parent = parent_of(key, live["association"])
        if parent in dropped and parent not in needed:
            needed[parent] = f"{subject('association', key)} depends on it"
            staying.append(parent)
    return needed


def needed_qos(dropped: Collection[str], lists: Mapping[str, str], uses: Uses) -> dict[str, str]:
    """The dropped QOS that cannot be removed yet, each with the reason. `lists` has the QOS of each association."""
    reasons = {
        **{
            name: f"{subject('association', key)} names it"
            for key, text in lists.items()
            for name in (item.lstrip("+") for item in split(text.lower()))
        },
        **{name: "it still has jobs" for job in uses.jobs for name in split(job["qos"].lower())},
        **{name: f"{holder} names it" for entity, name, holder in uses.named if entity == "qos"},
    }
    shared = "" if uses.elsewhere is None else "another cluster of the database may use it"
    return {name: reason for name in dropped if (reason := reasons.get(name, shared))}


def own_setting(key: str, name: str, live: Accounts) -> str:
    """Empty where the association only inherits it."""
    text = live["association"][key].get(name, "")
    return "" if text == live["association"].get(parent_of(key, live["association"]), {}).get(name) else text


def described(left: Accounts, declared: Accounts, reasons: Mapping[tuple[str, str], str]) -> Iterator[str]:
    """Each leftover in words."""
    for entity, rows in left.items():
        for name, settings in rows.items():
            text = subject(entity, name)
            if not is_dropped(entity, name, declared):
                text = f"{' '.join(f'{key}={value}' for key, value in settings.items())} of {text}"
            yield f"{text}, because {reasons[entity, name]}" if (entity, name) in reasons else text


def subject(entity: str, name: str) -> str:
    if entity != "association":
        return f"the {'QOS' if entity == 'qos' else entity} {name}"
    account, user, partition = name.split("|")
    where = f" and the partition {partition}" if partition else ""
    return f"the user {user} in the account {account}{where}" if user else f"the account {account}"
