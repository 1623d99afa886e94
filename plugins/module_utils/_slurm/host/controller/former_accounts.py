"""What the inventory once declared of accounts, users and QOS, and no longer does."""

from __future__ import annotations

from collections.abc import Iterator

from ...._host import storage
from ...accounting_settings import SETTINGS, comparable
from ...messages import Accounts
from ...records import AccountsRecord

# These are neither limits nor privileges, and Slurm cannot unset them.
_LABELS = ("DefaultAccount", "Description", "Organization", "Parent")
_BUILT_IN = {("qos", "normal"), ("association", "root||"), ("association", "root|root|")}


def read() -> Accounts:
    record = storage.load_if_intact("accounts", AccountsRecord)
    return record["declared"] if record else {}


def save(accounts: Accounts) -> None:
    if accounts:
        storage.save("accounts", AccountsRecord(declared=accounts))
    else:
        storage.forget("accounts")


def to_remember(declared: Accounts, left: Accounts) -> Accounts:
    """The leftovers, and all of the declared accounts that could become one. It is empty where there are neither."""
    joined: Accounts = {entity: {} for entity in SETTINGS}
    for entity in SETTINGS:
        for name in {**declared[entity], **left[entity]}:
            both = {**left[entity].get(name, {}), **declared[entity].get(name, {})}
            settings = {key: text for key, text in both.items() if text and key not in _LABELS}
            if settings or entity in ("association", "qos"):
                joined[entity][name] = settings
    return joined if any(joined.values()) else {}


def leftovers(former: Accounts, live: Accounts, declared: Accounts) -> Accounts:
    """What Slurm still has as it was once declared. A setting that has been changed by hand since is the site's."""
    found: Accounts = {entity: {} for entity in SETTINGS}
    for entity in SETTINGS:
        for name, settings in former.get(entity, {}).items():
            if name not in live[entity] or (entity, name) == ("user", "root"):
                continue
            still_set = {
                key: text
                for key, text in settings.items()
                if key not in _LABELS and key not in declared[entity].get(name, {})
                if "" != comparable(entity, key, text) == comparable(entity, key, live[entity][name].get(key, ""))
            }
            if still_set or is_dropped(entity, name, declared):
                found[entity][name] = still_set
    return found


def is_dropped(entity: str, name: str, declared: Accounts) -> bool:
    """Whether this is an association or a QOS that the inventory lacks. Users and accounts go with associations."""
    return entity in ("association", "qos") and name not in declared[entity] and (entity, name) not in _BUILT_IN


def removable_associations(left: Accounts, live: Accounts, declared: Accounts) -> set[str]:
    """The dropped associations on which none that stays depends: as its parent, or as its user's default account."""
    going = {key for key in left["association"] if is_dropped("association", key, declared)}
    while True:
        staying = [key.split("|") for key in live["association"] if key not in going]
        parents = {account if user else live["association"][f"{account}||"]["Parent"] for account, user, __ in staying}
        defaults = {
            f"{live['user'].get(user, {}).get('DefaultAccount')}|{user}|"
            for __, user, __ in staying
            if user not in declared["user"]
        }
        if not (needed := going & {*defaults, *(f"{parent}||" for parent in parents)}):
            return going
        going -= needed


def qos_named_by_hand(former: Accounts, live: Accounts, declared: Accounts) -> set[str]:
    """The QOS that an association has been given outside the inventory, as opposed to inheriting them."""
    named: set[str] = set()
    for key, row in live["association"].items():
        account, user, __ = key.split("|")
        parent = live["association"].get(f"{account if user else row['Parent']}||", {})
        ours = {**former.get("association", {}).get(key, {}), **declared["association"].get(key, {})}
        for name in {"QOS", "DefaultQOS"} - ours.keys():
            named |= {*row.get(name, "").lower().split(",")} - {*parent.get(name, "").lower().split(",")}
    return named


def described(left: Accounts, declared: Accounts) -> Iterator[str]:
    """Each leftover in words."""
    for entity, rows in left.items():
        for name, settings in rows.items():
            subject = _subject(entity, name)
            if is_dropped(entity, name, declared):
                yield subject
            else:
                yield f"{' '.join(f'{key}={text}' for key, text in settings.items())} of {subject}"


def _subject(entity: str, name: str) -> str:
    if entity != "association":
        return f"the {'QOS' if entity == 'qos' else entity} {name}"
    account, user, partition = name.split("|")
    where = f" and the partition {partition}" if partition else ""
    return f"the user {user} in the account {account}{where}" if user else f"the account {account}"
