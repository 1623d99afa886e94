"""Runs a program on a managed host, without a shell and for a bounded time."""

from __future__ import annotations

import errno
import os
import select
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class HostError(Exception):
    """A failure whose message is fit to show to the operator."""


def explained(failure: Exception) -> str:
    """A failure as the operator reads it."""
    if not isinstance(failure, OSError) or not failure.filename:
        return str(failure)
    fix = " Free some space there." if failure.errno in (errno.ENOSPC, errno.EDQUOT) else ""
    return f"{failure.filename}: {failure.strerror}.{fix}"


class Result(NamedTuple):
    ok: bool
    out: str
    err: str = ""

    @property
    def said(self) -> str:
        return f"{self.out}{self.err}".strip()


def run(*argv: str, stdin: str = "", env: Mapping[str, str] | None = None, timeout: float = 60) -> Result:
    """A program that is missing or too slow has failed, like any other."""
    environment = {**os.environ, "LC_ALL": "C", "PATH": _search_path(), **(env or {})}
    try:
        done = subprocess.run(
            argv, input=stdin, capture_output=True, errors="replace", env=environment, timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired:
        return Result(False, "", f"{argv[0]} did not answer within {timeout:g} seconds")
    except OSError as failure:
        return Result(False, "", str(failure))
    return Result(done.returncode == 0, done.stdout, done.stderr)


def is_installed(program: str) -> bool:
    return bool(shutil.which(program, path=_search_path()))


def _search_path() -> str:
    return f"{os.environ.get('PATH', '')}:{_SYSTEM_PATH}"


def require(result: Result, what: str) -> str:
    if not result.ok:
        raise HostError(f"{what}: {result.said}")
    return result.out


def is_caller_gone() -> bool:
    """When Ansible is killed or SSH drops, the module lives on, and only its output shows that nobody reads it."""
    output = select.poll()
    output.register(1, select.POLLERR | select.POLLHUP)
    return bool(output.poll(0))


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    """Asks often at first, because most waits are short, and then spares the daemon."""
    deadline = time.monotonic() + seconds
    pause = 0.05
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.3, 2)
    return True
