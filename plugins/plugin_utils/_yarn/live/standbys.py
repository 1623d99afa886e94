"""The files of a ResourceManager that may take over: for the time of a change, and for good."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ....module_utils._findings import Place
from ....module_utils._yarn.hadoop.names import FILE, PREFIX, TEMPLATES, short
from ....module_utils._yarn.host.orders import Step
from ....module_utils._yarn.judge import judge
from ....module_utils._yarn.queues.model import RUNNING, STOPPED
from ....module_utils._yarn.reading.config import Config
from ....module_utils._yarn.reading.xmlfile import Properties, Property
from ..hidden import file_text
from ..model import Model
from .creators import Creators, Described
from .observed import Observed


def with_state(properties: Properties, paths: Iterable[str], state: str) -> Properties:
    stated = dict(properties)
    for path in paths:
        nearest = (f"{PREFIX}{path}.state", f"{PREFIX}{path.rpartition('.')[0]}.queues")
        place = next((properties[key].place for key in nearest if key in properties), Place("(plan)"))
        stated[nearest[0]] = Property(state, place)
    return stated


def for_standby(model: Model, wanted: Described, observed: Observed) -> Properties:
    """A standby keeps the queues that it started with, and takes over by a refresh from those.

    So its file goes on saying STOPPED for each removed queue, and RUNNING for each restarted one.
    """
    stated = {
        short(key).removesuffix(".state"): found.value
        for key, found in observed.properties.items()
        if key.startswith(f"{PREFIX}root.") and key.endswith(".state") and not any(part in key for part in TEMPLATES)
    }
    stopped = [path for path, queue in observed.queues.items() if queue["state"] != RUNNING]
    known = {*observed.queues, *(path for path, state in stated.items() if state == STOPPED)}
    removed = known - wanted.keys() if model.hadoop.removal_reads_new_state else set()
    restarted = {path for path in (*stated, *stopped) if path in wanted and wanted[path]["state"] == RUNNING}
    lines = with_state(with_state({}, sorted(removed), STOPPED), sorted(restarted), RUNNING)
    return {**model.properties, **{key: line for key, line in lines.items() if key not in model.properties}}


def interim_files(model: Model, arrivals: Mapping[int, Properties], observed: Observed) -> list[Step]:
    """One for each configuration that brings queues. None if the host's file has all of those already."""
    own, steps, lacks_any = _kinds(observed.properties, observed.queues, observed), [], False
    for properties in arrivals.values():
        queues = judge(properties, observed.hadoop, site=observed.site).queues
        lacks_any |= not _kinds(properties, queues, observed) <= own
        interim = model._replace(properties=properties, hadoop=observed.hadoop)
        steps.append(Step(file_text(model, for_standby(interim, queues, observed))))
    return steps if lacks_any else []


def _kinds(properties: Properties, queues: Described, observed: Observed) -> set[tuple[str, str, bool]]:
    creators = Creators(Config(properties, observed.site, observed.hadoop, FILE), queues)
    return {(path, creators.kind(path), creators.creates_queues(path)) for path in queues}
