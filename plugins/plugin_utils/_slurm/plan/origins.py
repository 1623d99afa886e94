"""The inventory lines that a change comes from, to show beside a refusal by the real daemons."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ....module_utils._findings import Place
from ....module_utils._slurm.config import Line
from ....module_utils._slurm.hostlist import expand
from ....module_utils._slurm.meaning import Meaning
from .cluster_plan import ClusterPlan

_MOST_SHOWN = 3
_WORD = re.compile(r"[a-z0-9_]{4,}")


class Origin(NamedTuple):
    place: Place
    # Such as JobSubmitPlugins=lua.
    text: str


def origins(plan: ClusterPlan) -> list[Origin]:
    old, model = plan.observed.proven, plan.model
    found = [o for line in model.config.slurm.lines for o in _of_line(line, old, plan.meaning)] if old else []
    found += [Origin(model.site_files[name], f"slurm_files.{name}") for name in plan.changed_site_files]
    # Our own defaults and derived values have names in parentheses.
    return [origin for origin in found if not origin.place.file.startswith("(")]


def likely_origins(candidates: Sequence[Origin], cause: str) -> list[Origin]:
    """Those that share most words with the cause. If none shares any, all of them, provided that they are few."""
    words = set(_WORD.findall(cause.lower()))
    scores = {origin: len(words.intersection(_WORD.findall(origin.text.lower()))) for origin in candidates}
    best = [origin for origin, score in scores.items() if score == max(scores.values())]
    return best if len(best) <= _MOST_SHOWN else []


def _of_line(line: Line, old: Meaning, new: Meaning) -> Iterator[Origin]:
    lead = line[0]
    pairs: list[tuple[Mapping[str, object], Mapping[str, object]]]
    if lead.key == "NodeName":
        pairs = [(old.nodes.get(name, {}), new.nodes.get(name, {})) for name in expand(lead.value)]
    elif lead.key == "PartitionName":
        partitions = (each.partitions.get(lead.value) for each in (old, new))
        was, now = ({**each.settings, "Nodes": each.nodes} if each else {} for each in partitions)
        pairs = [(was, now)]
    else:
        if old.settings.get(lead.key) != new.settings.get(lead.key):
            yield Origin(lead.place, f"{lead.key}={lead.value}")
        return
    differing = [(was, now) for was, now in pairs if was != now]
    for setting in line[1:]:
        if any(was.get(setting.key) != now.get(setting.key) for was, now in differing):
            yield Origin(setting.place, f"{lead.key}={lead.value} {setting.key}={setting.value}")
