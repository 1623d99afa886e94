"""How the layers of slurm_accounts, slurm_users and slurm_qos are merged."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ....module_utils._slurm.accounts.settings import ALIASES, GROUPS, is_relative
from ..._layers.rules import ADD, REMOVE, REPLACE, SET, KeyPath, Rules, split_key
from ..._layers.value import Value

_LISTS = ("coordinators", "flags", "partition", "preempt", "qos", "wckeys", "accounts", GROUPS)


class AccountingRules(Rules):
    """Slurm keeps accounts, users and QOS in lower case, so every key matches in any."""

    def identity(self, path: KeyPath, name: Any) -> Any:
        return ALIASES.get(name.lower(), name).lower() if len(path) % 2 else name.lower()

    def is_list(self, path: KeyPath, name: Any) -> bool:
        return len(path) % 2 == 1 and self.identity(path, name) in _LISTS

    def item_identity(self, path: KeyPath, name: Any, item: Value) -> Any:
        identity = super().item_identity(path, name, item)
        return identity.lower() if self.is_list(path, name) and self.identity(path, name) != GROUPS else identity

    def edited(
        self, path: KeyPath, name: Any, old: list[Value], operator: str, items: list[Value]
    ) -> list[Value] | None:
        """Where no layer gives a list of QOS, + and - change the one that the association inherits in Slurm."""
        if len(path) % 2 == 0 or self.identity(path, name) != "qos" or not all(is_relative(str(x.data)) for x in old):
            return None
        named = {str(item.data).lower() for item in items}
        kept = [item for item in old if item.data[1:].lower() not in named]
        return [*kept, *(replace(item, data=f"{operator}{item.data}") for item in items)]


class UserRules(AccountingRules):
    def prepared(self, layer: Value) -> Value:
        """A list of accounts becomes a map of them, so that one layer may have the list and another the map."""
        if not layer.is_map:
            return layer
        users = {name: self._with_map(name, user) if user.is_map else user for name, user in layer.data.items()}
        return replace(layer, data=users)

    def _with_map(self, name: str, user: Value) -> Value:
        own = {split_key(key)[1]: key for key in user.data if split_key(key)[0].lower() == "accounts"}
        lists = {sign: self.items((name,), "accounts", user.data[key]) for sign, key in own.items()}
        if not any(items is not None for items in lists.values()):
            return user
        data, accounts = dict(user.data), {}
        for sign in (SET, REPLACE, ADD, REMOVE):
            if sign not in own:
                continue
            value, items = user.data[own[sign]], lists[sign]
            if items is not None and all(isinstance(item.data, (str, int)) for item in items):
                for item in items:
                    accounts[_key(item)] = Value(None if sign == REMOVE else {}, item.place)
            elif value.is_map and sign in (SET, REPLACE):
                accounts.update(value.data)
            else:
                return user
            del data[own[sign]]
        key = f"accounts{REPLACE}" if REPLACE in own or lists.get(SET) is not None else "accounts"
        return replace(user, data={**data, key: Value(accounts, value.place)})


def _key(item: Value) -> str:
    """A name that ends like `gpu+` would be read as an operator, unless a real one follows it."""
    name = item.typed or str(item.data)
    return name + REPLACE if split_key(name)[1] else name
