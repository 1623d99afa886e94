"""The controller's lock, and its records of the change and the maintenance under way, and of what is declared.

One run at a time has the lock, and may edit the cluster's record. A run of maintain lasts days, so it has a hold on
its nodes instead. A repair has a lock of its own on its nodes, and edits only their entries in the record. Any two of
these exclude each other only where they overlap.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Collection, Iterator

from ...._host import storage
from ...._host.commands import HostError, is_caller_gone
from ...._host.shapes import mismatch
from ...live.maintenance import held_message, is_replaced, overlaps
from ...protocol.records import (
    AccountsRecord,
    ClusterRecord,
    DeclaredReservation,
    Lock,
    LockHolder,
    Maintenance,
    MaintenanceRecord,
    QuestionRecord,
    RepairsRecord,
    ReservationsRecord,
)
from ...protocol.surveys import Accounts, AccountsRequest


def read_record() -> ClusterRecord:
    return storage.load("cluster", ClusterRecord) or {}


def read_lock() -> Lock | None:
    return storage.load("lock", Lock)


def read_repairs() -> list[Lock]:
    record = storage.load_if_intact("repairs", RepairsRecord)
    return record["locks"] if record else []


def acquire(
    holder: LockHolder, serial: int, abandoned_run: str, breaks_lock: bool, abandoned_holds: Collection[str] = ()
) -> None:
    """Takes the lock, unless another run is in the way or has changed the cluster since the survey."""
    with exclusive():
        lock = storage.load_if_intact("lock", Lock) if breaks_lock else read_lock()
        is_in_the_way = lock and (not holder.get("is_repair") or overlaps(holder.get("only_nodes"), lock))
        if lock and is_in_the_way and lock["run"] not in (abandoned_run, holder["run"]):
            raise _locked_by(lock)
        if _is_outdated(holder, serial):
            raise HostError("Another run has changed this cluster since this run made its plan. Run again.")
        repairs = _repairs_beside(holder, abandoned_holds)
        _save_maintenance(_maintenance_beside(holder, abandoned_holds))
        _save_repairs(repairs)
        _save_lock(_taken_now(holder))


def _is_outdated(holder: LockHolder, serial: int) -> bool:
    """Whether a run that matters to this one has ended since its plan was made."""
    record = read_record()
    if holder.get("is_repair"):
        return record.get("hosts_serial", 0) > serial
    return record.get("serial", 0) != serial


def _repairs_beside(holder: LockHolder, abandoned: Collection[str]) -> list[Lock]:
    """The other runs' repairs, without the abandoned ones. Fails if one is in the holder's way."""
    only_nodes = holder.get("only_nodes")
    repairs = [each for each in read_repairs() if each["run"] not in (holder["run"], *abandoned)]
    for each in repairs:
        if overlaps(only_nodes, each):
            raise HostError(held_message(only_nodes, each))
    return repairs


def _save_repairs(repairs: list[Lock]) -> None:
    if repairs:
        storage.save("repairs", RepairsRecord(locks=repairs))
    else:
        storage.forget("repairs")


def _save_lock(lock: Lock) -> None:
    if lock.get("is_repair"):
        _save_repairs([*(each for each in read_repairs() if each["run"] != lock["run"]), lock])
    else:
        storage.save("lock", lock)


def _forget_lock(run: str) -> None:
    with exclusive():
        if is_repair(run):
            _save_repairs([each for each in read_repairs() if each["run"] != run])
        elif holds(run):
            storage.forget("lock")


def _lock_of(run: str) -> Lock | None:
    lock = next((each for each in read_repairs() if each["run"] == run), None) or read_lock()
    return lock if lock and lock["run"] == run else None


def _taken_now(holder: LockHolder) -> Lock:
    return {**holder, "since": int(time.time()), "time": int(time.time())}


def _locked_by(lock: Lock) -> HostError:
    return HostError(
        f"Another run, by {lock['user']} on {lock['machine']}, is changing this cluster. Wait for it to end."
    )


def holds(run: str) -> bool:
    return _lock_of(run) is not None


def is_repair(run: str) -> bool:
    return any(each["run"] == run for each in read_repairs())


@contextlib.contextmanager
def editing(run: str) -> Iterator[ClusterRecord]:
    """Gives the cluster's record to the lock's holder, and saves what it has changed."""
    with exclusive():
        _renew(run)
        record = read_record()
        yield record
        if record != read_record():
            storage.save("cluster", record)


def renew(run: str) -> Lock:
    """Shows that the run is alive. Fails if it no longer holds the lock."""
    with exclusive():
        return _renew(run)


@contextlib.contextmanager
def releasing(run: str) -> Iterator[ClusterRecord]:
    """Like editing(), and then unlocks the cluster."""
    with editing(run) as record:  # pylint: disable=contextmanager-generator-missing-cleanup
        # A repair outdates no other run's plan.
        if not is_repair(run):
            record["serial"] = record.get("serial", 0) + 1
        if (lock := _lock_of(run)) and "only_nodes" not in lock:
            record["hosts_serial"] = record["serial"]
        yield record
    _forget_lock(run)


def unlock(run: str) -> None:
    """Unlocks the cluster, even where its record cannot be read or written."""
    with contextlib.suppress(storage.DamagedRecord, OSError), releasing(run):
        pass
    _forget_lock(run)


def _require_caller() -> None:
    """A call that outlives its run must not finish a change behind the back of a rollback, or of the next run."""
    if is_caller_gone():
        raise HostError("Ansible's connection was lost, so this step was stopped.")


def _renew(run: str) -> Lock:
    _require_caller()
    if (lock := _lock_of(run)) is None:
        raise HostError("Another run has taken this cluster's lock. Wait for it to end, then run again.")
    # A full disk must not keep a rollback from going on.
    with contextlib.suppress(OSError):
        _save_lock({**lock, "time": int(time.time())})
    return lock


@contextlib.contextmanager
def exclusive() -> Iterator[None]:
    """For reading a record and writing it back, while other runs may do the same."""
    storage.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle = os.open(storage.HOME, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def read_maintenance() -> list[Maintenance]:
    record = storage.load_if_intact("maintenance", MaintenanceRecord)
    return record["unfinished"] if record else []


def hold_nodes(holder: LockHolder, new: Maintenance, abandoned: Collection[str]) -> None:
    """Begins the maintenance, unless another run may disturb its nodes. It replaces any earlier one of those nodes."""
    with exclusive():
        lock, record = storage.load_if_intact("lock", Lock), read_record()
        if lock and lock["run"] not in (holder["run"], *abandoned) and overlaps(holder.get("only_nodes"), lock):
            raise _locked_by(lock)
        if record.get("pending") or record.get("rotating"):
            raise HostError("Another run has begun to change this cluster since this run made its plan. Run again.")
        others = _maintenance_beside(holder, abandoned)
        _save_repairs(_repairs_beside(holder, abandoned))
        kept = [each for each in others if "hold" in each or not is_replaced(each, new)]
        _save_maintenance([*kept, {**new, "hold": _taken_now(holder)}])
        if record.pop("maintenance", None):
            storage.save("cluster", record)
        # A damaged lock goes too. The plan has got past that only with slurm_break_lock.
        if lock is None or lock["run"] in abandoned:
            storage.forget("lock")


def holds_nodes(run: str) -> bool:
    return _held_by(run, read_maintenance()) is not None


@contextlib.contextmanager
def editing_maintenance(run: str) -> Iterator[Maintenance]:
    """Gives a run of maintain its record, shows that it is alive, and saves what it has changed."""
    with exclusive():
        _require_caller()
        unfinished = read_maintenance()
        if (own := _held_by(run, unfinished)) is None:
            raise HostError("Another run has taken over this run's nodes. Wait for it to end, then run again.")
        own["time"] = own["hold"]["time"] = int(time.time())
        if "only_nodes" not in own["hold"]:
            _renew(run)
        yield own
        _save_maintenance(unfinished)


def release_nodes(run: str, is_finished: bool) -> None:
    """What an unfinished maintenance has done stays on record, for the run that continues it."""
    with exclusive():
        unfinished = read_maintenance()
        if own := _held_by(run, unfinished):
            del own["hold"]
            _save_maintenance([each for each in unfinished if not (is_finished and each is own)])


def _held_by(run: str, unfinished: list[Maintenance]) -> Maintenance | None:
    return next((each for each in unfinished if "hold" in each and each["hold"]["run"] == run), None)


def _maintenance_beside(holder: LockHolder, abandoned: Collection[str]) -> list[Maintenance]:
    """The unfinished maintenance, without the abandoned holds. Fails if one of the others is in the holder's way."""
    unfinished, only_nodes = read_maintenance(), holder.get("only_nodes")
    for each in (each for each in unfinished if "hold" in each):
        if each["hold"]["run"] in (holder["run"], *abandoned):
            del each["hold"]
        elif overlaps(only_nodes, each["hold"]):
            raise HostError(held_message(only_nodes, each["hold"]))
    return unfinished


def _save_maintenance(unfinished: list[Maintenance]) -> None:
    if not unfinished:
        storage.forget("maintenance")
    elif unfinished != read_maintenance():
        storage.save("maintenance", MaintenanceRecord(unfinished=unfinished))


def read_declared() -> Accounts:
    record = storage.load_if_intact("accounts", AccountsRecord)
    return record["declared"] if record else {}


def save_declared(accounts: Accounts) -> None:
    if accounts:
        storage.save("accounts", AccountsRecord(declared=accounts))
    else:
        storage.forget("accounts")


def read_reservations() -> dict[str, DeclaredReservation]:
    record = storage.load_if_intact("reservations", ReservationsRecord)
    return record["declared"] if record else {}


def save_reservations(declared: dict[str, DeclaredReservation]) -> None:
    if declared:
        storage.save("reservations", ReservationsRecord(declared=declared))
    else:
        storage.forget("reservations")


def read_question() -> str:
    """Empty unless it has the fields that this release of the collection asks with."""
    record = storage.load_if_intact("question", QuestionRecord)
    with contextlib.suppress(ValueError):
        if record and not mismatch(json.loads(record["request"]), AccountsRequest):
            return record["request"]
    return ""


def save_question(request: AccountsRequest | None) -> None:
    if request:
        storage.save("question", QuestionRecord(request=json.dumps(request)))
    else:
        storage.forget("question")
