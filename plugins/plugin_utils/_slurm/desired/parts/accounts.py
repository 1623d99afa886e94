"""Accounts, users and QOS, declared with sacctmgr's own setting names."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator
from functools import cached_property

from .....module_utils._findings import Place, did_you_mean
from .....module_utils._slurm.accounts import members
from .....module_utils._slurm.accounts.former_accounts import BAR
from .....module_utils._slurm.accounts.settings import ALIASES, GROUPS, NAME, SETTINGS, effective_qos, is_relative
from .....module_utils._slurm.conf.config import Config
from .....module_utils._slurm.conf.meaning import enforced
from .....module_utils._slurm.conf.values import split
from .....module_utils._slurm.protocol.surveys import UnixGroup
from .....module_utils._wording import some
from ...._layers.merge import is_map_or_null
from ...._layers.value import Value
from ...inventory.spelling import text_of
from ...model.model import Model
from .account_values import UNSAFE, AccountValues, Settings
from .part import Part

_VARIABLES = ("slurm_qos", "slurm_accounts", "slurm_users")


class Accounts(Part):
    label = "accounts"

    @cached_property
    def _merged(self) -> dict[str, Value]:
        return {name: self._merge(name) for name in _VARIABLES}

    def is_on(self) -> bool:
        return any(merged.entries() for merged in self._merged.values())

    def complete(self, model: Model) -> Config:
        self._state: dict[str, dict[str, Settings]] = {entity: {} for entity in SETTINGS}
        self._model = model
        self._qos = self._named("slurm_qos", self._merged["slurm_qos"])
        self._accounts = self._named("slurm_accounts", self._merged["slurm_accounts"])
        self._values = AccountValues(model, self._qos)
        for name, entry in self._qos.items():
            self._state["qos"][name] = self._values.settings(f"slurm_qos.{name}", entry, "qos")["qos"]
        for name in self._accounts:
            self._add_account(name, ())
        self._groups = members.groups_of(self._state)
        users = self._merged["slurm_users"]
        self._users = self._named("slurm_users", users)
        for name, entry in self._users.items():
            self._add_user(name, entry)
        if self._groups:
            model.roster["excluded"] += [f"|{name.lower()}" for name, each in users.data.items() if each.data is None]
        declared = members.Joined(self._state, model.chosen_defaults, with_capitals(users))
        joined = members.joined(declared, model.roster, self.facts.unix_groups or {})
        model.accounts, model.chosen_defaults, model.user_spellings = joined
        model.merged.update(self._merged)
        self._check(model)
        self._check_preemption()
        self._check_people(model)
        return model.config

    def _add_account(self, name: str, descendants: tuple[str, ...]) -> None:
        """Parents first, because sacctmgr adds an account only under one that exists."""
        if name in self._state["account"] or name not in self._accounts:
            return
        entry = self._accounts[name]
        if name in descendants:
            self._fail(f"The account {name} is its own ancestor. Correct Parent.", entry.place)
            return
        parent = self._parent_of(entry)
        self._add_account(parent if name != "root" else "", (*descendants, name))
        settings = self._values.settings(f"slurm_accounts.{name}", entry, "account", "association", own=("Parent",))
        association = settings["association"]
        if name != "root":
            association["Parent"] = parent
        elif is_relative(association.get("QOS", "")):
            # The root account has no parent, and starts with the QOS normal.
            association["QOS"] = ",".join(sorted(effective_qos("root||", {"root||": association})))
        self._state["account"][name] = settings["account"]
        self._state["association"][f"{name}||"] = association

    def _add_user(self, name: str, entry: Value) -> None:
        """A limit beside `accounts` holds for each of the user's associations."""
        label, roster = f"slurm_users.{name}", self._model.roster
        settings = self._values.settings(label, entry, "user", "association", own=("accounts", "suspended"))
        user, barring = settings["user"], BAR if self._is_suspended(name, entry) else {}
        if default := user.get("DefaultAccount", "").lower():
            user["DefaultAccount"] = default
        if wckey := user.get("DefaultWCKey"):
            user["WCKeys"] = ",".join(dict.fromkeys(split(f"{wckey},{user.get('WCKeys', '')}".lower())))
        if barring:
            roster["suspended"].append(name)
            # An operator could lift the bar.
            user.update({"AdminLevel": ""} if "AdminLevel" in user else {})
        self._model.account_places["user", name] = entry.place
        accounts = self._accounts_of(label, name, entry)
        if default and not accounts and default not in self._groups:
            accounts = {default: Value({}, entry.place)}
        own = {**user, **settings["association"], **barring}
        # Whom it suspends, or no longer does, may have been added by hand.
        needs_account = not accounts and not _field(entry, "suspended")
        if self._groups and (own or needs_account):
            roster["own"][name] = own
        if (default and default not in {*accounts, *self._groups}) or (needs_account and not self._groups):
            self._fail(f"{label} needs `accounts: [name]`, with its DefaultAccount among them.", entry.place)
        elif accounts:
            first = default if default in accounts else next(iter(accounts))
            self._state["user"][name] = {**user, "DefaultAccount": first}
            if first != default:
                self._model.chosen_defaults.append(name)
            for account in sorted(accounts, key=lambda account: account != first):
                for partition, limits in self._associations(label, account, accounts[account]):
                    key = f"{account}|{name}|{partition}"
                    self._state["association"][key] = {**_laid(settings["association"], limits), **barring}

    def _is_suspended(self, name: str, entry: Value) -> bool:
        value = _field(entry, "suspended")
        if value and not isinstance(value.data, bool):
            self._fail(f"slurm_users.{name}: suspended is true or false, without quotes.", value.place)
        elif value and value.data and name in ("root", self._model.slurm_user.lower()):
            self._fail(f"{name} administers Slurm, and cannot be suspended.", value.place)
        elif value and value.data and "limits" not in enforced(self._model.setting("AccountingStorageEnforce")):
            fix = "Set AccountingStorageEnforce: [limits, qos] in slurm_config."
            self._fail(f"{name} is suspended, but Slurm bars a user only where it enforces limits. {fix}", value.place)
        return bool(value and value.data is True)

    def _accounts_of(self, label: str, name: str, entry: Value) -> dict[str, Value]:
        listed = _field(entry, "accounts")
        if not listed or not is_map_or_null(f"{label}.accounts", listed, self.cluster.findings):
            return {}
        deleted = (account.lower() for account, each in listed.data.items() if each.data is None)
        self._model.roster["excluded"] += [f"{account}|{name}" for account in deleted if account in self._groups]
        return self._named(f"{label}.accounts", listed)

    def _associations(self, label: str, account: str, entry: Value) -> Iterator[tuple[str, Settings]]:
        """Each partition, which is empty for all, with the settings of the user's association there."""
        if account not in self._accounts and account != "root":
            hint = did_you_mean(account, self._accounts)
            self._fail(f"{label} names the account {account}, which slurm_accounts lacks.{hint}", entry.place)
        label = f"{label}.accounts.{account}"
        shared = self._values.settings(label, entry, "association", own=("Partition",))["association"]
        listed = _field(entry, "Partition")
        if listed and listed.is_map:
            partitions = listed.entries()
        else:
            partitions = dict.fromkeys(self._lower_text("Partition", listed).split(","), Value({}, entry.place))
        for partition, own in partitions.items():
            if UNSAFE.search(partition) or len(partition.replace(",", " ").split()) > 1:
                self._fail(f"{label} has the partition {partition!r}, which sacctmgr cannot take.", own.place)
            elif is_map_or_null(f"{label}.Partition.{partition}", own, self.cluster.findings):
                limits = self._values.settings(f"{label}.Partition.{partition}", own, "association")["association"]
                yield partition.strip().lower(), _laid(shared, limits)

    def _named(self, label: str, merged: Value) -> dict[str, Value]:
        """Slurm compares these names in lower case."""
        entries = {}
        for name, entry in merged.entries().items():
            if not NAME.fullmatch(name) or name.lower() in entries:
                self._fail(
                    f"{label} has the name {name!r}. Use letters, digits and ._@+-, each name once.", entry.place
                )
            elif is_map_or_null(f"{label}.{name}", entry, self.cluster.findings):
                entries[name.lower()] = entry
        return entries

    def _parent_of(self, account: Value) -> str:
        value = _field(account, "Parent")
        name = self._lower_text("Parent", value)
        if value and name not in self._accounts and name != "root":
            hint = did_you_mean(name, self._accounts)
            self._fail(f"Parent is {name}, which slurm_accounts lacks.{hint}", value.place)
        return name or "root"

    def _lower_text(self, key: str, value: Value | None) -> str:
        return (text_of(key, value, self.cluster.findings) or "").lower() if value else ""

    def _check(self, model: Model) -> None:
        if not model.uses_slurmdbd:
            place = next(merged.place for merged in self._merged.values() if merged.entries())
            self._fail("Accounts, users and QOS need accounting. Put a host in the group slurm_database.", place)
        elif self._values.first_limit and "limits" not in enforced(model.setting("AccountingStorageEnforce")):
            message = "Slurm ignores these limits until slurm_config has AccountingStorageEnforce: [limits, qos]."
            self._warning("limits-unenforced", message, self._values.first_limit)

    def _check_preemption(self) -> None:
        preempted = {name: split(row.get("Preempt", "").lower()) for name, row in self._state["qos"].items()}
        try:
            graphlib.TopologicalSorter(preempted).prepare()
        except graphlib.CycleError as failure:
            loop = failure.args[1][::-1]
            message = f"slurmdbd refuses a loop of preemption: {' preempts '.join(loop)}. Correct Preempt."
            self._fail(message, self._qos[loop[0]].place)

    def _check_people(self, model: Model) -> None:
        groups, users = self.facts.unix_groups or {}, model.accounts["user"]
        places = {name: self._place_in(account, GROUPS) for account, own in self._groups.items() for name in own}
        for name in sorted(places.keys() & groups):
            for message in _doubts(name, groups[name]):
                self._warning("members-unknown", message, places[name])
            for member in groups[name]["members"] or ():
                model.account_places.setdefault(("user", member.lower()), places[name])
        if any(name not in groups or groups[name]["members"] is None for name in places):
            return
        for name in sorted(model.roster["own"].keys() - users.keys() - set(model.roster["suspended"])):
            message = f"{name} is in none of the Unix groups and names no account, so this entry has no effect."
            self._warning("value-ignored", message, self._users[name].place)
        for account, row in self._state["account"].items():
            if strangers := [name for name in split(row.get("Coordinators", "").lower()) if name not in users]:
                message = (
                    f"{account} has the coordinator {some(strangers)}, whom the inventory puts in no account. "
                    "Only a user who was added to Slurm by hand gets the role all the same."
                )
                self._warning("value-ignored", message, self._place_in(account, "Coordinators"))

    def _place_in(self, account: str, setting: str) -> Place:
        return (_field(self._accounts[account], setting) or self._accounts[account]).place

    def _fail(self, message: str, place: Place) -> None:
        self._error("accounts-invalid", message, place)


def with_capitals(users: Value) -> list[str]:
    """The names in slurm_users that slurmdbd keeps as they are only with PreserveCaseUser."""
    return [name for name in users.entries() if name != name.lower()]


def _laid(lower: Settings, upper: Settings) -> Settings:
    """A relative list of QOS changes the one that the user's wider settings give, if they give one."""
    both = {**lower, **upper}
    if lower.get("QOS") and is_relative(upper.get("QOS", "")):
        changes = {item[1:].lower(): item for item in split(upper["QOS"])}
        kept = [item for item in split(lower["QOS"]) if item.lstrip("+-").lower() not in changes]
        added = [item[1:] for item in changes.values() if item[0] == "+"]
        # An empty list would be the parent's, so taking the last QOS stays a change of that.
        both["QOS"] = ",".join([*kept, *(changes.values() if is_relative(lower["QOS"]) else added)]) or upper["QOS"]
    return both


def _doubts(name: str, group: UnixGroup) -> Iterator[str]:
    if group["fault"] == "unresolved":
        yield (
            f"The controller does not resolve the Unix group {name}, so nobody joins or leaves through it. "
            "If its directory answers, correct the name or take it out of unix_groups."
        )
    elif group["fault"] == "silent":
        yield f"The directory does not answer, so nobody leaves the Unix group {name} until it does."
    elif group["unconfirmed"]:
        yield (
            f"The controller no longer resolves {some(group['unconfirmed'])} of the Unix group {name}. They stay, "
            "because the directory may only be silent. To remove one, set the name to null in slurm_users."
        )
    if group["unfit"]:
        names = some([repr(each) for each in group["unfit"]])
        yield f"{names} of the Unix group {name} are left out. A name in Slurm may have letters, digits and ._@+-."


def _field(entry: Value, name: str) -> Value | None:
    fields = entry.entries().items()
    return next((value for key, value in fields if ALIASES.get(key.lower(), key).lower() == name.lower()), None)
