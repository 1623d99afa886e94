"""Carries out a plan's orders on one ResourceManager, and rolls them back when they fail."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ..._host import storage
from ..._host.commands import HostError, wait_until
from ..._wording import some
from ..queues.model import LEAF, PARENT
from .livefile import LiveFile
from .manager import ACTIVE, DOWN, Manager
from .orders import Orders
from .queues import TYPE, QueueStatus, differences, parent_of

_INTERRUPTED = "An earlier run was interrupted during a change."
_listed = partial(some, most=10, separator="; ")


class Change:
    """Each step returns a warning for the operator, or nothing. plugin_utils/_yarn/live/orders.py writes the orders."""

    def __init__(self, manager: Manager, is_abandoned: Callable[[], bool]) -> None:
        self._manager = manager
        self._file = LiveFile(manager.installation.file)
        self._is_abandoned = is_abandoned

    def install(self, record: Mapping[str, Any]) -> str:
        """For a ResourceManager that reads the file later, when it starts or takes over."""
        orders = Orders.from_record(record)
        with self._file.locked():
            original = self._read_unchanged(orders)
            if (part := self._manager.status()[0]) not in (orders.part, DOWN):
                raise HostError(f"The ResourceManager went from {orders.part} to {part} after the plan. Run again.")
            self._file.keep_previous(original)
            self._file.write(orders.text.encode())
        return ""

    def refresh(self, record: Mapping[str, Any]) -> str:
        orders = Orders.from_record(record)
        with self._file.locked():
            original = self._read_unchanged(orders)
            saved = None if original is None else base64.b64encode(original).decode()
            self._check_childless(orders)
            self._file.begin({**record, "original": saved})
            try:
                self._apply(orders)
            except (HostError, OSError) as failure:
                raise HostError(f"{str(failure).rstrip('.')}. {self._roll_back(orders, original)}") from None
            if original != self._file.read():
                self._file.keep_previous(original)
            self._file.end()
        return ""

    def recover(self, __: Mapping[str, Any]) -> str:
        """Rolls back the change of a killed process. If that fails, the next plan starts from what is there."""
        with self._file.locked():
            record = self._file.journal()
            if not record:
                return ""
            orders = Orders.from_record(record)
            original = None if record["original"] is None else base64.b64decode(record["original"])
            written = (orders.stopping, orders.starting, orders.text, orders.retracting, orders.restoring)
            if self._file.digest() not in (orders.digest, *(storage.digest(text.encode()) for text in written)):
                self._file.end()
                return f"{_INTERRUPTED} The file has been edited since, so it was left as it is."
            if self._manager.status()[0] != ACTIVE:
                self._file.write(original)
                self._file.end()
                return f"{_INTERRUPTED} The previous file has been restored."
            return f"{_INTERRUPTED} {self._roll_back(orders, original)}"

    def _read_unchanged(self, orders: Orders) -> bytes | None:
        if self._file.digest() != orders.digest:
            raise HostError(f"{self._manager.installation.file} changed after the plan was made. Run again.")
        return self._file.read()

    def _check_childless(self, orders: Orders) -> None:
        """Hadoop drops a queue that it has created, busy or not, when the parent becomes a leaf."""
        live = self._manager.queues() if orders.childless else {}
        if newcomers := [path for path in live if live[path].dynamic and parent_of(path) in orders.childless]:
            raise HostError(f"{_listed(newcomers)} was created after the plan was made, and would be lost. Run again.")

    def _apply(self, orders: Orders) -> None:
        if orders.stopping:
            if not orders.may_stop_busy:
                self._drain(orders, lambda queue: not queue.applications)
            self._load(orders.stopping.encode())
        self._drain(orders, lambda queue: queue.is_drained)
        self._check_childless(orders)
        self._load((orders.starting or orders.text).encode())
        self._verify(orders)
        if orders.starting:
            self._file.write(orders.text.encode())

    def _verify(self, orders: Orders) -> None:
        wrong = differences(orders.expected, self._manager.queues(), orders.creators)
        other = self._manager.installation.other_file_in_use()
        # A site's own yarn_command may copy the file there.
        if other and other.read_bytes() != self._file.read():
            cause = f"The refresh succeeded, but {_listed([*wrong[:9], f'the ResourceManager reads {other}'])}."
            raise HostError(f"{cause} Set yarn_conf_dir to {other.parent}")
        if wrong:
            raise HostError(
                f"The refresh succeeded, but {_listed(wrong)}. Check that the ResourceManager reads yarn_conf_dir. "
                "If it does, and this Hadoop build reports a setting differently, add it to yarn_uncompared_settings"
            )

    def _load(self, content: bytes | None) -> None:
        self._file.write(content)
        self._manager.refresh()

    def _drain(self, orders: Orders, is_ready: Callable[[QueueStatus], bool]) -> None:
        def waiting() -> list[str]:
            live = self._manager.queues() if orders.drain else {}
            return [
                f"{path} is {live[path].state} and holds {live[path].applications} application(s)"
                for path in orders.drain
                if path in live and not is_ready(live[path])
            ]

        wait_until(lambda: self._is_abandoned() or not waiting(), orders.drain_timeout)
        if busy := waiting():
            raise HostError(
                f"The queues did not drain within {orders.drain_timeout} seconds: {_listed(busy)}. "
                "Let the applications finish, move them with `yarn application -movetoqueue`, "
                "or raise yarn_drain_timeout"
            )

    def _roll_back(self, orders: Orders, original: bytes | None) -> str:
        try:
            note = self._restore(orders, original)
        except (HostError, OSError) as failure:
            return f"The rollback failed: {str(failure).rstrip('.')}. The next run tries again."
        self._file.end()
        return f"The previous file has been restored, and the queues are as they were.{note}"

    def _restore(self, orders: Orders, original: bytes | None) -> str:
        """A refused refresh can be half-applied, so the old file needs a refresh of its own."""
        note, added = "", {}
        # A ResourceManager that has died must still find the old file when it starts.
        with suppress(HostError):
            live = self._manager.queues()
            added = {path: queue for path, queue in live.items() if _is_new(path, queue, orders)}
        if busy := [path for path, queue in added.items() if queue.applications]:
            raise HostError(f"{_listed(busy)} was added by this change, and already holds applications")
        try:
            if added and orders.retracting:
                with suppress(HostError):
                    self._load(orders.retracting.encode())
            self._load(orders.restoring.encode() or original)
        except HostError as failure:
            note = f" The refresh to the previous file failed too: {failure}."
        finally:
            self._file.write(original)
        if wrong := differences(orders.before, self._manager.queues(), orders.creators):
            raise HostError(f"the previous file has been restored, but {_listed(wrong)}.{note}")
        return note


def _is_new(path: str, queue: QueueStatus, orders: Orders) -> bool:
    """A leaf that was a parent is a new queue too, and must be stopped to become a parent again."""
    was_parent = path in orders.before and orders.before[path].settings.get(TYPE) == PARENT
    return (path in orders.added and not queue.dynamic) or (was_parent and queue.settings.get(TYPE) == LEAF)
