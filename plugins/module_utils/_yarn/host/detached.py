"""Runs a change in a process that outlives Ansible's, so that a killed run still finishes it or rolls it back."""

from __future__ import annotations

import json
import os
import traceback
from collections.abc import Callable

from ..._host.commands import HostError, is_caller_gone

Work = Callable[[Callable[[], bool]], str]


def detached(work: Work) -> str:
    """The work is given a function that tells whether anyone still waits for it."""
    parent = os.getpid()
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(reading)
            os.setsid()
            with open(writing, "w") as pipe:
                json.dump(_outcome(work, parent), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    succeeded, message = (
        json.loads(answer)
        if answer
        else (False, "The process that made the change was killed. Run again to roll it back.")
    )
    if not succeeded:
        raise HostError(message)
    return str(message)


def _outcome(work: Work, parent: int) -> tuple[bool, str]:
    try:
        return True, work(lambda: os.getppid() != parent or is_caller_gone())
    except (HostError, OSError) as failure:
        return False, str(failure)
    except Exception:
        return False, traceback.format_exc()
