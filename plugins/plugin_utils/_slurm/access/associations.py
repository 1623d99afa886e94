"""slurmdbd's accounts, users and QOS, with all that each inherits.

Associations that are alike but for their user are one object, and so are users. That keeps thousands of them cheap.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ....module_utils._slurm.conf.values import split, to_float
from ....module_utils._slurm.protocol.surveys import Accounts
from ....module_utils._slurm.software.versions import Version
from . import releases
from .limits import RULES, Amounts, Qos, limits_of
from .verdict import ANYONE, Limit, Origin

# By entity and name as in Accounts, the minutes used of each resource, and of `wall`.
Usage = Mapping[str, Mapping[str, Amounts]]
_Settings = Mapping[str, str]

# What slurmdbd makes by itself.
_BUILT_IN: Accounts = {
    "qos": {"normal": {}},
    "user": {"root": {"DefaultAccount": "root", "AdminLevel": "Administrator"}},
    "association": {"root||": {}, "root|root|": {}},
}
_BUDGETS = ("GrpTRESMins", "GrpWall")
_DECIDING = frozenset((*RULES["association"], "QOS", "DefaultQOS"))
_ORDER = {name: place for place, name in enumerate(RULES["association"])}


def overlaid(below: Accounts, above: Accounts) -> Accounts:
    """The rows of both, as a database is once the declared rows are in it. It removes none."""
    result = {entity: dict(rows) for entity, rows in below.items()}
    for entity, rows in above.items():
        had = result.setdefault(entity, {})
        had.update({name: {**had[name], **row} if name in had else row for name, row in rows.items()})
    return result


@dataclass(frozen=True, eq=False)
class Association:
    # Its account, and then those above it.
    accounts: tuple[str, ...]
    # Its own limits with those that it inherits, and then the group limits of the accounts above it.
    limits: tuple[Limit, ...]
    qos: frozenset[str]
    # The nearest QOS setting, and the nearest DefaultQOS.
    qos_origin: Origin
    default_qos: Origin | None

    def with_limits(self, limits: tuple[Limit, ...]) -> Association:
        return Association(self.accounts, limits, self.qos, self.qos_origin, self.default_qos)

    def below(self, key: str, settings: _Settings, used: Amounts) -> Association:
        """The association of a sub-account or a user. A limit on each job is inherited resource by resource."""
        own = list(limits_of("association", key, settings, used))
        named = {(limit.origin.name, limit.resource) for limit in own}
        shared = tuple(limit for limit in self.limits if limit.origin.name.startswith("Grp"))
        own += (each for each in self.limits if each not in shared and (each.origin.name, each.resource) not in named)
        qos, default = settings.get("QOS", ""), settings.get("DefaultQOS", "")
        account, user, __ = key.split("|")
        return Association(
            accounts=self.accounts if user else (account, *self.accounts),
            limits=(*sorted(own, key=lambda limit: _ORDER[limit.origin.name]), *shared),
            qos=_changed_list(self.qos, qos),
            qos_origin=Origin("association", key, "QOS", qos) if qos else self.qos_origin,
            default_qos=self.default_qos
            if default in ("", "-1")
            else Origin("association", key, "DefaultQOS", default),
        )


_ABOVE_ROOT = Association((), (), frozenset({"normal"}), Origin("association", "root||", "QOS", "normal"), None)


def _changed_list(inherited: frozenset[str], text: str) -> frozenset[str]:
    """Plain names replace the inherited list, and +high or -low change it."""
    items = [item.strip() for item in split(text.lower())]
    names = {item for item in items if item[:1] not in "+-"} or inherited
    return frozenset(names | {i[1:] for i in items if i[:1] == "+"}) - {i[1:] for i in items if i[:1] == "-"}


class Database:
    def __init__(self, accounts: Accounts, usage: Usage, version: Version) -> None:
        rows = overlaid(_BUILT_IN, accounts)
        self._rows, self._users, self._used = rows["association"], rows["user"], usage.get("association", {})
        self.qos = {
            name: _qos(name, settings, usage.get("qos", {}).get(name, {}), version)
            for name, settings in rows["qos"].items()
        }
        self._accounts: dict[str, Association] = {}
        self._alike: dict[object, Association] = {}
        self._keys: dict[str, list[str]] = defaultdict(list)
        for key in self._rows:
            if user := key.split("|")[1]:
                self._keys[user].append(key)
        self._coordinated: dict[str, list[str]] = defaultdict(list)
        for account, settings in rows.get("account", {}).items():
            for user in split(settings.get("Coordinators", "").lower()):
                self._coordinated[user.strip()].append(account)

    @property
    def users(self) -> list[str]:
        return list(dict.fromkeys((*self._keys, *self._users, *self._coordinated)))

    def has_account(self, name: str) -> bool:
        return f"{name}||" in self._rows

    def account(self, name: str) -> Association:
        if name not in self._accounts:
            settings = self._rows.get(f"{name}||", {})
            # This ends a circle of parents, which is reported elsewhere.
            self._accounts[name] = _ABOVE_ROOT
            parent = _ABOVE_ROOT if name == "root" else self.account(settings.get("Parent", "").lower() or "root")
            self._accounts[name] = parent.below(f"{name}||", settings, self._used.get(f"{name}||", {}))
        return self._accounts[name]

    def associations_of(self, user: str) -> dict[tuple[str, str], Association]:
        """By account and partition. Their limits name ANYONE in place of the user."""
        found = {}
        for key in self._keys.get(user, ()):
            account, __, partition = key.split("|")
            settings = {name: text for name, text in self._rows[key].items() if text and name in _DECIDING}
            used = self._used.get(key, {}) if settings.keys() & _BUDGETS else {}
            likeness = (account, partition, frozenset(settings.items()), frozenset(used.items()))
            if likeness not in self._alike:
                self._alike[likeness] = self.account(account).below(f"{account}|{ANYONE}|{partition}", settings, used)
            found[account, partition] = self._alike[likeness]
        return found

    def default_account(self, user: str) -> str:
        return self._users.get(user, {}).get("DefaultAccount", "").lower()

    def privileges(self, user: str) -> tuple[str, ...]:
        level = self._users.get(user, {}).get("AdminLevel", "").lower()
        levels = [each for each in ("Administrator", "Operator") if level[:1] == each[0].lower()]
        return (*levels, *(f"coordinator of {account}" for account in sorted(self._coordinated.get(user, ()))))

    def default_qos(self, association: Association | None) -> str:
        """DefaultQOS if the association may use it, else its only QOS, else the root account's default, else normal."""
        if association:
            if association.default_qos and association.default_qos.value.lower() in association.qos:
                return association.default_qos.value.lower()
            if len(association.qos) == 1:
                return min(association.qos)
        of_root = self.account("root").default_qos
        return of_root.value.lower() if of_root else "normal"


def _qos(name: str, settings: _Settings, used: Amounts, version: Version) -> Qos:
    def factor(key: str) -> float | None:
        number = to_float(settings.get(key) or "-1")
        return number if number is not None and number >= 0 else None

    flags = {flag.strip() for flag in split(settings.get("Flags", "").lower())}
    if not releases.RELATIVE_QOS.covers(version):
        flags.discard("relative")
    limits = limits_of("qos", name, settings, used)
    if not releases.RUN_MINUTES_PER_USER.covers(version):
        limits = (limit for limit in limits if "RunMinsPer" not in limit.origin.name)
    usage_factor = factor("UsageFactor")
    return Qos(
        name,
        frozenset(flags),
        tuple(limits),
        factor("LimitFactor"),
        1 if usage_factor is None else usage_factor,
        settings,
    )
