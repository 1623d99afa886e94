"""Carries out a plan's orders on one ResourceManager, and rolls them back when they fail."""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from ..._host.commands import HostError, wait_until
from ..._wording import some
from ..queues.model import LEAF, PARENT
from .livefile import LiveFile, digest_of
from .manager import ACTIVE, DOWN, Manager
from .orders import Orders, Step
from .queues import TYPE, QueueStatus, differences, parent_of
from .store import Store, listed

_INTERRUPTED = "An earlier run was interrupted during a change."
_BEGUN = "The change has begun, and its end is not recorded."
UNTOUCHED = "The queues were not touched."
UNDONE = "the queues are as they were"
_MOVE_SECONDS = 120
# Hadoop also refuses to move an application that is just ending.
_MOVE_ATTEMPTS = 10
_listed = partial(some, most=10, separator="; ")


class Change:
    """Each step returns a note for the operator, or nothing. plugin_utils/_yarn/live/orders.py writes the orders."""

    def __init__(self, manager: Manager, is_abandoned: Callable[[], bool]) -> None:
        self._manager = manager
        self._file = LiveFile(manager.installation.file)
        self._is_abandoned = is_abandoned
        self._store: Store | None = None
        self._moved: dict[str, str] = {}
        # Whether this change may have put applications into queues that the old configuration lacks.
        self._has_moved = False

    def prepare(self, record: Mapping[str, Any], number: int) -> str:
        """Gives a standby the queues that the active ResourceManager is about to get."""
        orders = Orders.from_record(record)
        with self._file.locked():
            self._check_waiting(orders)
            self._replace(orders, orders.steps[number].text)
        return ""

    def install(self, record: Mapping[str, Any]) -> str:
        """For a ResourceManager that reads the file later, when it starts or takes over."""
        orders = Orders.from_record(record)
        with self._file.locked():
            self._check_waiting(orders)
            with self._recorded(orders, "The file was installed."):
                self._replace(orders, orders.text)
        return ""

    def restore(self, record: Mapping[str, Any]) -> str:
        """Undoes `prepare`."""
        orders = Orders.from_record(record)
        with self._file.locked():
            self._check_waiting(orders)
            if self._file.digest() != orders.digest:
                self._file.write(self._planned_from(orders))
        return ""

    def refresh(
        self, record: Mapping[str, Any], first: int = 0, end: int | None = None, unprepared: Sequence[str] = ()
    ) -> str:
        """Takes the steps from `first` to before `end`. The journal stays until the last, so any run can roll back.

        `unprepared` names the standbys that could not be given the new queues. The note says what was moved.
        """
        orders = self._take(record)
        with ExitStack() as lock:
            original = self._resume(orders, first, lock) if first else self._begin(record, orders, lock)
            with self._recorded(orders, _BEGUN if end else "The queues were changed and verified."):
                try:
                    if unprepared:
                        raise HostError(f"{some(unprepared)} lacks the new queues, so a failover would lose their work")
                    self._apply(orders, first, end)
                except (HostError, OSError) as failure:
                    raise HostError(f"{str(failure).rstrip('.')}. {self._roll_back(orders, original)}") from None
                if not end:
                    if original != self._file.read():
                        self._file.keep_previous(original)
                    self._file.end()
        return "; ".join(
            f"moved {count} application(s) to {path}" for path, count in Counter(self._moved.values()).items()
        )

    def _begin(self, record: Mapping[str, Any], orders: Orders, lock: ExitStack) -> bytes | None:
        """Takes the lock and writes the journal. Returns the file as the plan saw it."""
        try:
            lock.enter_context(self._file.locked())
            # A standby that shares the file may have been prepared already.
            self._check_unchanged(self._file.read(), [orders.digest, *orders.elsewhere])
            original = self._planned_from(orders)
            if self._store:
                self._store.check_unchanged()
            self._check_childless(orders)
        except HostError as failure:
            raise HostError(f"{failure} {UNTOUCHED}") from None
        self._file.begin({**record, "original": None if original is None else base64.b64encode(original).decode()})
        return original

    def _resume(self, orders: Orders, first: int, lock: ExitStack) -> bytes | None:
        """Returns the file as it was before the change."""
        lock.enter_context(self._file.locked())
        journal = self._file.journal()
        if journal.get("entry") != orders.entry:
            raise HostError("Another run has rolled this change back. Run again.")
        self._has_moved = any(step.moves for step in orders.steps[:first])
        return _original(journal)

    def recover(self, __: Mapping[str, Any]) -> str:
        """Rolls back the change of a killed process. If that fails, the next plan starts from what is there."""
        with self._file.locked():
            record = self._file.journal()
            if not record:
                return ""
            orders = self._take(record)
            self._has_moved = any(step.moves for step in orders.steps)
            note = self._recover(orders, _original(record))
            if orders.has_secrets and ": " in note:
                # The inventory that tells which words are secret may have changed since.
                note = f"{note.partition(': ')[0]}. The cause may quote a secret, so it is not shown."
            self._file.record(orders.entry, ["The run was interrupted.", *([] if orders.has_secrets else [note])])
            return f"{_INTERRUPTED} {note}"

    def _recover(self, orders: Orders, original: bytes | None) -> str:
        part = self._manager.status()[0]
        if (self._store or self._has_moved) and part == DOWN:
            return "It will be rolled back once the ResourceManager runs."
        if self._store and (part != ACTIVE or self._manager.stored() is None or self._store.edits()):
            self._file.end()
            return "The store may have been changed since, so it was left as it is."
        if self._file.digest() not in orders.may_find():
            self._file.end()
            return "The file has been edited since, so it was left as it is."
        if part != ACTIVE and self._has_moved:
            self._file.end()
            return "Another ResourceManager has taken over, so this one keeps both the old queues and the new."
        if part != ACTIVE:
            self._file.write(original)
            self._file.end()
            return "The previous file has been restored."
        return self._roll_back(orders, original)

    def _take(self, record: Mapping[str, Any]) -> Orders:
        orders = Orders.from_record(record)
        self._store = None if orders.stored is None else Store(self._manager, orders)
        return orders

    @contextmanager
    def _recorded(self, orders: Orders, success: str) -> Iterator[None]:
        self._file.record(orders.entry, [_BEGUN])
        try:
            yield
        except (HostError, OSError) as failure:
            undone = " and was undone" if UNDONE in str(failure) else ""
            self._file.record(orders.entry, [f"The change failed{undone}.", "" if orders.has_secrets else str(failure)])
            raise
        self._file.record(orders.entry, [success])

    def _check_unchanged(self, content: bytes | None, digests: Sequence[str]) -> None:
        if digest_of(content) not in digests:
            raise HostError(f"{self._manager.installation.file} changed after the plan was made. Run again.")

    def _planned_from(self, orders: Orders) -> bytes | None:
        """The file as the plan saw it, which `prepare` may have replaced."""
        content = self._file.read()
        if digest_of(content) != orders.digest:
            content = self._file.previous() if orders.digest else None
        self._check_unchanged(content, [orders.digest])
        return content

    def _check_waiting(self, orders: Orders) -> None:
        """Checks that a ResourceManager has not taken over, and has only the files that this change gave it."""
        self._check_unchanged(self._file.read(), orders.may_find())
        if (part := self._manager.status()[0]) not in (orders.part, DOWN):
            raise HostError(f"The ResourceManager went from {orders.part} to {part} after the plan. Run again.")

    def _replace(self, orders: Orders, text: str) -> None:
        if self._file.digest() == orders.digest:
            self._file.keep_previous(self._file.read())
        self._file.write(text.encode())

    def _check_childless(self, orders: Orders) -> None:
        """Hadoop drops a queue that it has created, busy or not, when the parent becomes a leaf."""
        live = self._manager.queues() if orders.childless else {}
        if newcomers := [path for path in live if live[path].dynamic and parent_of(path) in orders.childless]:
            raise HostError(f"{_listed(newcomers)} was created after the plan was made, and would be lost. Run again.")

    def _apply(self, orders: Orders, first: int, end: int | None) -> None:
        for step in orders.steps[first:end]:
            if step.text:
                self._check_childless(orders)
                self._load(step.text)
            self._move(step.moves)
            self._wait(step.empty, lambda queue: not queue.applications, orders.drain_timeout)
            self._wait(step.drain, lambda queue: queue.is_drained, orders.drain_timeout)
        if end:
            if self._is_abandoned():
                raise HostError("The run ended before the standbys had the new queues")
            return
        self._verify(orders)
        # Hadoop fills an empty store from the file, so that is kept current too.
        if self._file.read() != orders.text.encode():
            self._file.write(orders.text.encode())

    def _verify(self, orders: Orders) -> None:
        wrong = differences(orders.expected, self._manager.queues(), orders.creators)
        other = None if self._store else self._manager.installation.other_file_in_use()
        # A site's own yarn_command may copy the file there.
        if other and other.read_bytes() != self._file.read():
            cause = f"The refresh succeeded, but {_listed([*wrong[:9], f'the ResourceManager reads {other}'])}."
            raise HostError(f"{cause} Set yarn_conf_dir to {other.parent}")
        if wrong:
            check = "If" if self._store else "Check that the ResourceManager reads yarn_conf_dir. If it does, and"
            raise HostError(
                f"The refresh succeeded, but {_listed(wrong)}. "
                f"{check} this Hadoop build reports a setting differently, add it to yarn_uncompared_settings"
            )

    def _load(self, text: str) -> None:
        if self._store:
            self._store.load(text)
        else:
            self._file.write(text.encode())
            self._manager.refresh()

    def _move(self, moves: Mapping[str, str]) -> None:
        refusals: Counter[str] = Counter()

        def is_done() -> bool:
            live = self._manager.queues()
            if not any(live[path].applications for path in moves if path in live):
                return True
            for application in self._manager.applications():
                if target := moves.get(application.path(live)):
                    self._has_moved = True
                    try:
                        self._manager.move(application.id, target)
                        self._moved[application.id] = target
                    except HostError:
                        refusals[application.id] += 1
                        if refusals[application.id] >= _MOVE_ATTEMPTS:
                            raise
            return False

        # Whatever is still there then has the time of a drain.
        if moves:
            wait_until(is_done, _MOVE_SECONDS)

    def _wait(self, paths: Sequence[str], is_ready: Callable[[QueueStatus], bool], seconds: int) -> None:
        def waiting() -> list[str]:
            live = self._manager.queues() if paths else {}
            return [
                f"{path} is {live[path].state} and holds {live[path].applications} application(s)"
                for path in paths
                if path in live and not is_ready(live[path])
            ]

        wait_until(lambda: self._is_abandoned() or not waiting(), seconds)
        if busy := waiting():
            raise HostError(
                f"The queues did not drain within {seconds} seconds: {_listed(busy)}. Let the applications finish, "
                "raise yarn_drain_timeout, or name the queue in the moved_from of the one that is to take them over"
            )

    def _roll_back(self, orders: Orders, original: bytes | None) -> str:
        try:
            note = self._restore(orders, original)
        except (HostError, OSError) as failure:
            return f"The rollback failed: {str(failure).rstrip('.')}. The next run tries again."
        self._file.end()
        return note

    def _restore(self, orders: Orders, original: bytes | None) -> str:
        """A refused refresh can be half-applied, so the old configuration needs a refresh of its own."""
        note, what = "", "configuration" if self._store else "file"
        for position, step in enumerate(orders.undo):
            self._undo(step, orders, original, movable={path for each in orders.undo[position:] for path in each.moves})
        self._check_idle(orders, self._live_if_running())
        try:
            self._put_back(orders.restoring, original)
        except HostError as failure:
            note = f" The refresh to the previous {what} failed too: {str(failure).rstrip('.')}."
        finally:
            self._file.write(original)
        if self._store and not note:
            if orders.restoring:
                self._store.put_back("")
            if edits := self._store.edits():
                return f"This run's own changes have been undone, and {listed(edits)} was left as it is."
        if wrong := differences(orders.before, self._manager.queues(), orders.creators):
            raise HostError(
                f"{'' if self._store else 'the previous file has been restored, but '}{_listed(wrong)}.{note}"
            )
        return f"The previous {what} has been restored, and {UNDONE}.{note}"

    def _undo(self, step: Step, orders: Orders, original: bytes | None, movable: set[str]) -> None:
        live = self._live_if_running()
        if not step.text or (
            step.needs and not any(_is_new(path, live[path], orders) for path in step.needs if path in live)
        ):
            return
        self._check_idle(orders, {path: queue for path, queue in live.items() if path not in movable})
        if not step.moves:
            # The last refresh and the comparison after it show whether this one was needed.
            with suppress(HostError):
                self._put_back(step.text, original)
            return
        self._put_back(step.text, original)
        self._move(step.moves)
        self._wait(step.drain, lambda queue: queue.is_drained, 0)

    def _live_if_running(self) -> Mapping[str, QueueStatus]:
        """A ResourceManager that has died must find the old file when it starts, unless applications have moved."""
        try:
            return self._manager.queues()
        except HostError:
            if self._has_moved:
                raise
            return {}

    def _check_idle(self, orders: Orders, live: Mapping[str, QueueStatus]) -> None:
        """A parent's count includes its children's, which may yet move."""
        leaves = {path: queue for path, queue in live.items() if queue.settings.get(TYPE) != PARENT}
        if busy := [path for path, queue in leaves.items() if queue.applications and _goes(path, queue, orders)]:
            raise HostError(f"{_listed(busy)} was added by this change, and already holds applications")

    def _put_back(self, text: str, original: bytes | None) -> None:
        if self._store:
            self._store.put_back(text)
        else:
            self._file.write(text.encode() or original)
            self._manager.refresh()


def _original(journal: Mapping[str, Any]) -> bytes | None:
    return None if journal["original"] is None else base64.b64decode(journal["original"])


def _is_new(path: str, queue: QueueStatus, orders: Orders) -> bool:
    """A leaf that was a parent is a new queue too, and must be stopped to become a parent again."""
    was_parent = path in orders.before and orders.before[path].settings.get(TYPE) == PARENT
    return (path in orders.added and not queue.dynamic) or (was_parent and queue.settings.get(TYPE) == LEAF)


def _goes(path: str, queue: QueueStatus, orders: Orders) -> bool:
    """Whether a rollback takes the queue away. One that Hadoop has created goes with a new parent."""
    return _is_new(path, queue, orders) or any(
        path.startswith(f"{each}.") for each in orders.added if each not in orders.before
    )
