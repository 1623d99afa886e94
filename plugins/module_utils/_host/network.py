"""Whether a host can find and reach the other hosts of its own cluster."""

from __future__ import annotations

import errno
import ipaddress
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

REFUSED = os.strerror(errno.ECONNREFUSED)
_THREADS = 32
_SECONDS_WITHOUT_PROGRESS = 15


def addresses(name: str) -> list[str]:
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return []


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address.partition("%")[0]).is_loopback


def is_own(name: str) -> bool:
    """Whether the name leads to one of this host's addresses that others could use. Binding sends nothing."""
    for address in addresses(name):
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            try:
                probe.bind((address, 0))
            except OSError:
                continue
        if not is_loopback(address):
            return True
    return False


def name_faults(names: Sequence[str]) -> dict[str, str]:
    """The names that are `unresolved` or `loopback`."""

    def fault(name: str) -> str:
        found = addresses(name)
        return "unresolved" if not found else "loopback" if is_loopback(found[0]) else ""

    return _faults(names, fault, "unresolved")


def port_faults(endpoints: Sequence[str]) -> dict[str, str]:
    """Why each `host:port` that takes no connection does not."""

    def fault(endpoint: str) -> str:
        host, __, port = endpoint.rpartition(":")
        try:
            socket.create_connection((host, int(port)), timeout=3).close()
        except OSError as failure:
            return failure.strerror or "timed out"
        return ""

    return _faults(endpoints, fault, "timed out")


def is_listening(port: int) -> bool:
    return port in _listening_ports().values()


def has_no_listening_socket(pid: int) -> bool:
    """False where that cannot be seen, as in a container without CAP_SYS_PTRACE."""
    try:
        sockets = {os.readlink(descriptor) for descriptor in Path(f"/proc/{pid}/fd").iterdir()}
    except OSError:
        return False
    return not any(f"socket:[{inode}]" in sockets for inode in _listening_ports())


def _listening_ports() -> dict[str, int]:
    """By the socket's inode."""
    tables = (path.read_text().splitlines()[1:] for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table)
    return {row[9]: int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"}


def _faults(subjects: Sequence[str], fault: Callable[[str], str], when_silent: str) -> dict[str, str]:
    """Asks in parallel, and gives up once nothing has succeeded for a while: a dead resolver is slow to say no."""
    answers: dict[str, str] = {}
    waiting = iter(subjects)
    last_success = time.monotonic()

    def work() -> None:
        nonlocal last_success
        for subject in waiting:
            answers[subject] = fault(subject)
            last_success = last_success if answers[subject] else time.monotonic()

    threads = [threading.Thread(target=work, daemon=True) for __ in subjects[:_THREADS]]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive() and time.monotonic() - last_success < _SECONDS_WITHOUT_PROGRESS:
            thread.join(0.2)
    return {subject: answers.get(subject, when_silent) for subject in subjects if answers.get(subject, when_silent)}
