"""Ends a module with its work's result, or with a message and no traceback."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .commands import HostError, explained


def conclude(module: Any, work: Callable[[], Mapping[str, object]]) -> None:
    try:
        result = work()
    except (HostError, OSError) as failure:
        message = explained(failure)
    else:
        module.exit_json(**result)
    # Outside the handler, or Ansible would attach the exception.
    module.fail_json(msg=message)
