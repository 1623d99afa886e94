"""The controller's lock and its record of the change under way, from which a killed run is finished."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from typing import Any

from ...._host import storage
from ...._host.commands import HostError


@contextlib.contextmanager
def _alone() -> Iterator[None]:
    storage.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle = os.open(storage.HOME, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def acquire(holder: dict[str, Any], serial: int, abandoned: str) -> None:
    """Takes the lock, unless the cluster has changed hands since it was surveyed."""
    with _alone():
        lock = storage.load("lock")
        if lock and lock["run"] not in (abandoned, holder["run"]):
            raise HostError(f"Another run, by {lock['user']} on {lock['machine']}, is changing this cluster. Wait.")
        if storage.load("cluster").get("serial", 0) != serial:
            raise HostError("Another run changed this cluster after this one had planned. Run again.")
        storage.save("lock", {**holder, "since": int(time.time()), "time": int(time.time())})


def holds(run: str) -> bool:
    return bool(storage.load("lock").get("run") == run)


def update(run: str, **fields: Any) -> dict[str, Any]:
    """Changes the cluster's record, and renews the lock. A field set to None is removed."""
    with _alone():
        if not holds(run):
            raise HostError("Another run has taken this cluster's lock. Wait for it to end, then run again.")
        storage.save("lock", {**storage.load("lock"), "time": int(time.time())})
        state = {name: value for name, value in {**storage.load("cluster"), **fields}.items() if value is not None}
        if fields:
            storage.save("cluster", state)
        return state


def renew(run: str) -> dict[str, Any]:
    """Shows that the run is alive, and returns the cluster's record."""
    return update(run)


def release(run: str, **fields: Any) -> None:
    update(run, serial=storage.load("cluster").get("serial", 0) + 1, **fields)
    storage.forget("lock")
