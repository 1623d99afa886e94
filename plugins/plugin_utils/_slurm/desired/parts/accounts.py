"""Accounts, users and QOS, declared with sacctmgr's own setting names."""

from __future__ import annotations

import re
from functools import cached_property

from .....module_utils._findings import Place, did_you_mean
from .....module_utils._slurm.accounts.settings import ALIASES, FRACTION, SETTINGS, TRES, comparable
from .....module_utils._slurm.conf.config import Config
from .....module_utils._slurm.conf.meaning import enforced
from ...._inventory.options import as_written
from ...._layers.merge import is_map_or_null
from ...._layers.value import Value
from ...inventory.spelling import text_of
from ...model.model import Model
from .part import Part

_VARIABLES = ("slurm_qos", "slurm_accounts", "slurm_users")
# sacctmgr splits names at commas, lists with bars, and strips quotes.
NAME = re.compile(r"\w[\w.@+-]*", re.ASCII)
UNSAFE = re.compile(r"""[|"'`\\]""")
# The settings whose values are names of QOS.
QOS_SETTINGS = ("QOS", "DefaultQOS", "Preempt")
_LIMIT_PREFIXES = ("Grp", "Max", "Min")
Settings = dict[str, str]


class Accounts(Part):
    label = "accounts"

    @cached_property
    def _merged(self) -> dict[str, Value]:
        return {name: self._merge(name) for name in _VARIABLES}

    def is_on(self) -> bool:
        return any(merged.entries() for merged in self._merged.values())

    def complete(self, model: Model) -> Config:
        self._state: dict[str, dict[str, Settings]] = {entity: {} for entity in SETTINGS}
        self._places = model.account_places
        self._chosen_defaults = model.chosen_defaults
        self._first_limit: Place | None = None
        self._qos = self._named("slurm_qos", self._merged["slurm_qos"])
        self._accounts = self._named("slurm_accounts", self._merged["slurm_accounts"])
        for name, entry in self._qos.items():
            self._state["qos"][name] = self._settings(f"slurm_qos.{name}", entry, "qos")["qos"]
        for name in self._accounts:
            self._add_account(name, ())
        for name, entry in self._named("slurm_users", self._merged["slurm_users"]).items():
            self._add_user(name, entry)
        self._check(model)
        model.merged.update(self._merged)
        model.accounts = self._state
        model.user_spellings = with_capitals(self._merged["slurm_users"])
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
        settings = self._settings(f"slurm_accounts.{name}", entry, "account", "association", own=("Parent",))
        self._state["account"][name] = settings["account"]
        self._state["association"][f"{name}||"] = {
            **settings["association"],
            **({} if name == "root" else {"Parent": parent}),
        }

    def _add_user(self, name: str, entry: Value) -> None:
        """A limit beside `accounts` holds for each of the user's associations."""
        label = f"slurm_users.{name}"
        settings = self._settings(label, entry, "user", "association", own=("accounts",))
        listed = _field(entry, "accounts")
        accounts = (
            self._named(f"{label}.accounts", listed)
            if listed and is_map_or_null(f"{label}.accounts", listed, self.cluster.findings)
            else {}
        )
        default = settings["user"].get("DefaultAccount", "").lower() or next(iter(accounts), "")
        accounts = accounts or ({default: Value({}, entry.place)} if default else {})
        if default not in accounts:
            self._fail(f"{label} needs `accounts: {{name: {{}}}}`, with its DefaultAccount among them.", entry.place)
            return
        self._state["user"][name] = {**settings["user"], "DefaultAccount": default}
        self._places["user", name] = entry.place
        if not settings["user"].get("DefaultAccount"):
            self._chosen_defaults.append(name)
        for account in sorted(accounts, key=lambda account: account != default):
            association = accounts[account]
            if account not in (*self._accounts, "root"):
                hint = did_you_mean(account, self._accounts)
                self._fail(f"{label} names the account {account}, which slurm_accounts lacks.{hint}", association.place)
            own = self._settings(f"{label}.accounts.{account}", association, "association", own=("Partition",))
            for partition in self._lower_text("Partition", _field(association, "Partition")).split(","):
                key = f"{account}|{name}|{partition.strip()}"
                self._state["association"][key] = {**settings["association"], **own["association"]}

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

    def _settings(self, label: str, entry: Value, *entities: str, own: tuple[str, ...] = ()) -> dict[str, Settings]:
        """By entity. A setting that was deleted with null is empty, which clears it in Slurm."""
        found: dict[str, Settings] = {entity: {} for entity in entities}
        known = {name.lower(): (entity, name) for entity in entities for name in SETTINGS[entity]}
        for key, value in entry.data.items():
            if key.lower() in map(str.lower, own):
                continue
            entity, name = known.get(ALIASES.get(key.lower(), key).lower(), ("", ""))
            if not name:
                hint = did_you_mean(key, [*own, *(name for __, name in known.values())])
                self._fail(f"{label} has {key}, which is not a setting that can be declared here.{hint}", value.place)
            elif (text := self._text(label, entity, name, value)) is not None:
                found[entity][name] = text
                self._places.setdefault((name, text), value.place)
                if text and name.startswith(_LIMIT_PREFIXES):
                    self._first_limit = self._first_limit or value.place
        return found

    def _text(self, label: str, entity: str, name: str, value: Value) -> str | None:
        kind = SETTINGS[entity][name]
        if value.data is None:
            return None if name in ("Description", "Organization", "DefaultAccount", "QOS") else ""
        if value.is_map and kind == TRES:
            value = Value(
                [Value(f"{key}={item.typed or item.data}", item.place) for key, item in value.entries().items()],
                value.place,
            )
        if kind == FRACTION and isinstance(value.data, float):
            value = Value(value.data, value.place)
        text = text_of(name, value, self.cluster.findings)
        try:
            comparable(entity, name, text or "")
        except ValueError:
            message = f"{label}: {name} is not a valid {kind} value. See sacctmgr's manual for its form."
            self._fail(message + as_written(value), value.place)
            return None
        if UNSAFE.search(text or ""):
            self._fail(
                f"{label}: sacctmgr cannot keep a quote, a bar or a backslash in {name}. Remove it.", value.place
            )
        for qos in (text or "").lower().split(",") if name in QOS_SETTINGS else ():
            if qos.strip() not in (*self._qos, "normal", "", "-1"):
                self._fail(
                    f"{label} names the QOS {qos}, which slurm_qos lacks.{did_you_mean(qos, self._qos)}", value.place
                )
        return text

    def _parent_of(self, account: Value) -> str:
        value = _field(account, "Parent")
        name = self._lower_text("Parent", value)
        if value and name not in (*self._accounts, "root"):
            hint = did_you_mean(name, self._accounts)
            self._fail(f"Parent is {name}, which slurm_accounts lacks.{hint}", value.place)
        return name or "root"

    def _lower_text(self, key: str, value: Value | None) -> str:
        return (text_of(key, value, self.cluster.findings) or "").lower() if value else ""

    def _check(self, model: Model) -> None:
        if not model.uses_slurmdbd:
            place = next(merged.place for merged in self._merged.values() if merged.entries())
            self._fail("Accounts, users and QOS need accounting. Put a host in the group slurm_database.", place)
        elif self._first_limit and "limits" not in enforced(model.setting("AccountingStorageEnforce")):
            message = "Slurm ignores these limits until slurm_config has AccountingStorageEnforce: [limits, qos]."
            self._warning("limits-unenforced", message, self._first_limit)

    def _fail(self, message: str, place: Place) -> None:
        self._error("accounts-invalid", message, place)


def with_capitals(users: Value) -> list[str]:
    """The names in slurm_users that slurmdbd keeps as they are only with PreserveCaseUser."""
    return [name for name in users.entries() if name != name.lower()]


def _field(entry: Value, name: str) -> Value | None:
    return next((value for key, value in entry.entries().items() if key.lower() == name.lower()), None)
