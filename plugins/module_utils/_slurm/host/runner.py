"""Takes a request's steps in order, on any host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from ..._host.commands import HostError, StillWorking

if TYPE_CHECKING:
    from ..protocol.changes import StageResult

# The options with which a module is called again, for a step that needed more time.
CONTINUATION = {"first_step": {"type": "int", "default": -1}, "waited": {"type": "int", "default": 0}}
_Step = TypeVar("_Step")


def take_steps(
    steps: Sequence[_Step],
    first: int,
    take: Callable[[_Step], None],
    follows_failure: Callable[[_Step], bool],
    result: StageResult,
) -> list[Exception]:
    """Starts at the step numbered `first`, and returns the failures. After one, only some steps are still taken.

    A step that needs more time is noted in `result`, and the next call starts with it.
    """
    failures: list[Exception] = []
    for number, step in enumerate(steps[first:], first):
        if failures and not follows_failure(step):
            continue
        try:
            take(step)
        except StillWorking as progress:
            result["unfinished"] = {"step": number, "progress": str(progress)}
            break
        except (HostError, OSError) as failure:
            failures.append(failure)
    return failures
