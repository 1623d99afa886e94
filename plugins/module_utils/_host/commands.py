"""Runs a program on a managed host, without a shell and for a bounded time."""

from __future__ import annotations

import errno
import gc
import os
import pwd
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

# How many new objects start Python's garbage collector. By default a few hundred do.
OBJECTS_PER_COLLECTION = 200_000
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class HostError(Exception):
    """A failure whose message is fit to show to the operator."""


class ChangeRefused(HostError):
    """What the inventory changes is at fault, and not the host."""


class FailedAfterChange(HostError):
    """A module has changed something before it failed."""


class NoAnswer(HostError):
    """A question went unanswered for now. That says nothing about what the answer would have been."""


class StillWorking(Exception):
    """A step must be taken again in another call, so that the operator hears of its progress."""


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
    has_timed_out: bool = False

    @property
    def said(self) -> str:
        return f"{self.out}{self.err}".strip()


def run(
    *argv: str,
    stdin: str = "",
    env: Mapping[str, str | None] | None = None,
    timeout: float = 60,
    user: str = "",
    with_descendants: bool = False,
) -> Result:
    """A program that is missing or too slow has failed, like any other. None in `env` unsets a variable.

    `with_descendants` is for a program that only starts the one that matters: a time-out then ends them all.
    """
    # A play's environment may hold secrets, and sbatch hands all of it to the user's job.
    inherited = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH")} if user else os.environ
    environment = {**inherited, "LC_ALL": "C", "PATH": _search_path(), **(env or {})}
    try:
        account = pwd.getpwnam(user) if user else None
    except KeyError:
        return Result(False, "", f"this host has no user {user}")
    if account:
        environment.update(USER=user, LOGNAME=user, HOME=account.pw_dir)
    try:
        with subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            env={name: value for name, value in environment.items() if value is not None},
            cwd=account and "/",
            user=account and account.pw_uid,
            group=account and account.pw_gid,
            extra_groups=account and os.getgrouplist(user, account.pw_gid),
            start_new_session=with_descendants,
        ) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            except BaseException:
                if with_descendants:
                    _kill_groups(process.pid)
                process.kill()
                raise
    except subprocess.TimeoutExpired:
        return Result(False, "", f"{argv[0]} did not answer within {timeout:g} seconds", has_timed_out=True)
    except OSError as failure:
        return Result(False, "", str(failure))
    return Result(process.returncode == 0, out, err)


def _kill_groups(leader: int) -> None:
    """Ends the process groups of a session and of its descendants: su, sudo and timeout each start their own."""
    processes = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            parent, group, session = map(int, status.read_bytes().rpartition(b")")[2].split()[1:4])
            processes.append((int(status.parent.name), parent, group, session))
    family = [leader, *(pid for pid, __, __, session in processes if session == leader and pid != leader)]
    for member in family:
        family += [pid for pid, parent, __, __ in processes if parent == member and pid not in family]
    for group in {leader, *(group for pid, __, group, __ in processes if pid in family)}:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def find_program(name: str, first_directories: Sequence[str] = ()) -> str:
    """Its path, or an empty string where it is not installed."""
    return shutil.which(name, path=":".join([*first_directories, _search_path()])) or ""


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


def wait_until(
    condition: Callable[[], object],
    seconds: float,
    clock: Callable[[], float] = time.monotonic,
    longest_pause: float = 2,
) -> bool:
    """Asks often at first, because most waits are short, and then spares the daemon."""
    deadline = clock() + seconds
    pause = 0.05
    while not condition():
        if clock() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.3, longest_pause)
    return True


def conclude(module: Any, work: Callable[[], Mapping[str, object]]) -> None:
    """Ends an Ansible module with the result of `work`, or with its failure in plain words."""
    # The garbage collector would otherwise go through a long queue, or many accounts, again and again.
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    try:
        result = work()
    except (HostError, OSError) as failure:
        message, is_changed = explained(failure), isinstance(failure, FailedAfterChange)
    else:
        module.exit_json(**result)
    # Outside the handler, or Ansible would attach the exception.
    module.fail_json(msg=message, changed=is_changed)
