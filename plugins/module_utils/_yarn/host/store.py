"""Changes a mutable configuration store through its ResourceManager, and leaves what others have written there."""

from __future__ import annotations

from collections.abc import Mapping

from ..._host.commands import HostError
from ..._wording import some
from ..hadoop.names import FILE, short
from ..hadoop.versions import Hadoop
from ..queues.tree import queue_names
from ..reading.xmlfile import read_xml
from .manager import Manager
from .orders import Orders

_MOST_NAMES = 10


class Store:
    """Hadoop has no lock for it. So it is read before each write, and a write names only what it changes."""

    def __init__(self, manager: Manager, orders: Orders) -> None:
        self._manager = manager
        self._original = dict(orders.stored or {})
        self._ours = [self._original, *map(_values, orders.texts())]

    def check_unchanged(self) -> None:
        _refuse(_differing(self._original, self._manager.stored() or {}))

    def edits(self) -> list[str]:
        """The properties to which somebody else has given a value, or from which they have taken it."""
        return self._edits(self._manager.stored() or {})

    def load(self, text: str) -> None:
        current = self._manager.stored() or {}
        _refuse(self._edits(current))
        self._put(current, _values(text))

    def put_back(self, text: str) -> None:
        """For a rollback, which goes round the edits of others. Without a text, it loads what the plan found."""
        current, wanted = self._manager.stored() or {}, _values(text) if text else dict(self._original)
        for key in self._edits(current):
            if key.endswith(".queues"):
                wanted[key] = self._merged_children(key, current.get(key, ""), wanted.get(key, ""))
            elif key in current:
                wanted[key] = current[key]
            else:
                wanted.pop(key, None)
        self._put(current, wanted)

    def _merged_children(self, key: str, theirs: str, wanted: str) -> str:
        known = [queue_names(each.get(key, "")) for each in self._ours]
        names = queue_names(theirs)
        kept = [name for name in queue_names(wanted) if name in names or not all(name in each for each in known)]
        return ",".join([*kept, *(name for name in names if not any(name in each for each in known))])

    def _edits(self, current: Mapping[str, str]) -> list[str]:
        keys = {**self._original, **current}
        return [key for key in keys if all(each.get(key) != current.get(key) for each in self._ours)]

    def _put(self, current: Mapping[str, str], wanted: Mapping[str, str]) -> None:
        """Even an empty update makes Hadoop refresh its queues."""
        self._manager.update_store({key: wanted.get(key) or None for key in _differing(current, wanted)})


def listed(keys: list[str]) -> str:
    return some(map(short, keys), _MOST_NAMES)


def _refuse(edits: list[str]) -> None:
    if edits:
        raise HostError(
            f"Somebody has changed {listed(edits)} in the store since the plan was made. "
            "Run with --check to see that change, and put it into the inventory if it is to stay."
        )


def _values(text: str) -> dict[str, str]:
    return {key: found.value for key, found in read_xml(text, FILE, Hadoop()).properties.items()}


def _differing(first: Mapping[str, str], second: Mapping[str, str]) -> list[str]:
    return [key for key in {**first, **second} if first.get(key) != second.get(key)]
