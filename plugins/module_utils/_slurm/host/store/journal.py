"""The controller's lock, and its records of the change under way and of the declared accounts and reservations."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator

from ...._host import storage
from ...._host.commands import HostError, is_caller_gone
from ...._host.shapes import mismatch
from ...protocol.records import (
    AccountsRecord,
    ClusterRecord,
    DeclaredReservation,
    Lock,
    LockHolder,
    QuestionRecord,
    ReservationsRecord,
)
from ...protocol.surveys import Accounts, AccountsRequest


def read_record() -> ClusterRecord:
    return storage.load("cluster", ClusterRecord) or {}


def read_lock() -> Lock | None:
    return storage.load("lock", Lock)


def acquire(holder: LockHolder, serial: int, abandoned_run: str, breaks_lock: bool) -> None:
    """Takes the lock, unless another run holds it or has changed the cluster since the survey."""
    with _exclusive():
        lock = storage.load_if_intact("lock", Lock) if breaks_lock else read_lock()
        if lock and lock["run"] not in (abandoned_run, holder["run"]):
            raise HostError(
                f"Another run, by {lock['user']} on {lock['machine']}, is changing this cluster. Wait for it to end."
            )
        if read_record().get("serial", 0) != serial:
            raise HostError("Another run has changed this cluster since this run made its plan. Run again.")
        storage.save("lock", {**holder, "since": int(time.time()), "time": int(time.time())})


def holds(run: str) -> bool:
    lock = read_lock()
    return lock is not None and lock["run"] == run


@contextlib.contextmanager
def editing(run: str) -> Iterator[ClusterRecord]:
    """Gives the cluster's record to the lock's holder, and saves what it has changed."""
    with _exclusive():
        _renew(run)
        record = read_record()
        yield record
        if record != read_record():
            storage.save("cluster", record)


def renew(run: str) -> Lock:
    """Shows that the run is alive. Fails if it no longer holds the lock."""
    with _exclusive():
        return _renew(run)


@contextlib.contextmanager
def releasing(run: str) -> Iterator[ClusterRecord]:
    """Like editing(), and then unlocks the cluster."""
    with editing(run) as record:  # pylint: disable=contextmanager-generator-missing-cleanup
        record["serial"] = record.get("serial", 0) + 1
        yield record
    storage.forget("lock")


def unlock(run: str) -> None:
    """Unlocks the cluster, even where its record cannot be read or written."""
    with contextlib.suppress(storage.DamagedRecord, OSError), releasing(run):
        pass
    if holds(run):
        storage.forget("lock")


def _renew(run: str) -> Lock:
    # A call that outlives its run must not finish a change behind the back of a rollback, or of the next run.
    if is_caller_gone():
        raise HostError("Ansible's connection was lost, so this step was stopped.")
    lock = read_lock()
    if lock is None or lock["run"] != run:
        raise HostError("Another run has taken this cluster's lock. Wait for it to end, then run again.")
    # A full disk must not keep a rollback from going on.
    with contextlib.suppress(OSError):
        storage.save("lock", {**lock, "time": int(time.time())})
    return lock


@contextlib.contextmanager
def _exclusive() -> Iterator[None]:
    storage.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle = os.open(storage.HOME, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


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
