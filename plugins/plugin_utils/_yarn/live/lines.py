"""The lines of a plan: what happens to the queues, to their guarantees, and to each setting."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress

from ....module_utils._secrets import HIDDEN
from ....module_utils._wording import grouped, some
from ....module_utils._yarn.hadoop.names import short
from ....module_utils._yarn.mappings.json_rules import INLINE
from ....module_utils._yarn.reading.xmlfile import Properties
from ....module_utils._yarn.running.submission import Loaded
from ..._inventory.hiding import Secrets
from ..effects import queue_changes, share_changes
from ..hidden import secret_names
from ..model import Model
from .bridge import DETOUR
from .observed import Observed
from .orders import Refresh


def queue_lines(refresh: Refresh, observed: Observed) -> list[str]:
    moves, lost = refresh.moves, refresh.lost()
    # A parent that goes only because its children move is in the lines of those.
    removed, converted, dropped = (
        [path for path in paths if path in lost or not moves.takes(path)]
        for paths in (refresh.removed, refresh.converted, refresh.dropped)
    )
    detours = (
        f"pass the applications of {path} through {path}{DETOUR}: for some seconds, it rejects those that name it"
        for path in moves.detoured
    )
    waiting = grouped((each.path(observed.live), each.id) for each in observed.applications)
    return [
        *queue_changes(refresh.added, removed, converted, dropped),
        *(f"move the applications of {source} to {target}, and remove it" for source, target in moves.leaves.items()),
        *(f"remove {path}" for path in refresh.removed if path not in removed and path not in moves.leaves),
        *detours,
        *(f"start {path}" for path in refresh.started),
        *(
            f"{'move' if path in moves.leaves else 'wait for'} {some(ids)} in {path}"
            for path, ids in waiting.items()
            if path in refresh.drained
        ),
    ]


def share_lines(model: Model, old: Loaded | None, new: Loaded | None) -> list[str]:
    lines = share_changes(old, new, model.size)
    names = secret_names(model.secrets, {**(old.config.own if old else {}), **model.properties})
    if lines and (model.secrets.has("memory") or any(name.endswith("capacity") for name in names)):
        return ["some guarantees change, by figures that are hidden"]
    return lines


def changed_properties(old: Properties, new: Properties, secrets: Secrets) -> Iterator[str]:
    hidden = set(secret_names(secrets, {**new, **old}))
    for key in {**new, **old}:
        before, after = (repr(side[key].value) if key in side else "unset" for side in (old, new))
        if before != after and not key.endswith(".queues") and not are_same_rules(key, old, new):
            if short(key) in hidden:
                before, after = (HIDDEN if key in side else "unset" for side in (old, new))
            yield f"{short(key)}: {before} -> {after}"


def are_same_rules(key: str, old: Properties, new: Properties) -> bool:
    with suppress(KeyError, ValueError, RecursionError):
        return key == INLINE and json.loads(old[key].value) == json.loads(new[key].value)
    return False
