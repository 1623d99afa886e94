"""What only a running cluster can say against a configuration: its node labels, and its applications."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ....module_utils._findings import Finding, Place, did_you_mean, error, warning
from ....module_utils._wording import grouped, some
from ....module_utils._yarn.hadoop.classes import QUEUE_MANAGEMENT
from ....module_utils._yarn.hadoop.names import LABELS
from ....module_utils._yarn.host.applications import Application
from ....module_utils._yarn.host.queues import QueueStatus, Statuses, parent_of
from ....module_utils._yarn.mappings.placement import Choice
from ....module_utils._yarn.mappings.rule import USER, Rule
from ....module_utils._yarn.queues.model import ANY_LABEL, MANAGED, PLAN, RUNNING, Queue
from ....module_utils._yarn.queues.scheduler import MONITORS, POLICIES
from ....module_utils._yarn.route import loses_guarantees, shuts_created
from ....module_utils._yarn.running.cluster_size import ClusterSize
from ....module_utils._yarn.running.obstacles import lineage, standstill
from ....module_utils._yarn.running.sizes import Sizes
from ....module_utils._yarn.running.submission import Loaded, NoQueueError
from .observed import Observed

_MOST_NAMES = 10
_AT_RESTART = "would be killed at the next restart or failover"
_FOR_EVER = "would wait for ever for containers"


def label_findings(new: Loaded, observed: Observed) -> Iterator[Finding]:
    """A label that the live queues name already is no reason to refuse another change."""
    known = _named_labels(observed.loaded) if observed.loaded else {}
    for label, place in _named_labels(new).items():
        if label not in observed.labels:
            has = f"has only {some(sorted(observed.labels), _MOST_NAMES)}" if observed.labels else "has no node label"
            message = (
                f"The queues name the label {label}, but the cluster {has}, so applications that ask for it are "
                f"rejected.{did_you_mean(label, observed.labels)} If the name is right, first run "
                f"`yarn rmadmin -addToClusterNodeLabels {label}`, which needs yarn.node-labels.enabled."
            )
            yield (warning if label in known else error)("label-unknown", message, place)


def _named_labels(loaded: Loaded) -> dict[str, Place]:
    """Each with the first line that has it."""
    places: dict[str, Place] = {}
    for key, found in loaded.config.own.items():
        __, is_of_label, rest = key.partition(f".{LABELS}.")
        text = loaded.config.peek(key)
        if is_of_label:
            names = [rest.partition(".")[0]]
        elif key.endswith((f".{LABELS}", ".default-node-label-expression")):
            names = text.replace("&&", ",").split(",")
        else:
            continue
        for name in map(str.strip, names):
            if name not in ("", "*") and "${" not in name:
                places.setdefault(name, found.place)
    return places


class Risk(NamedTuple):
    fate: str
    cause: str


def application_findings(
    new: Loaded,
    observed: Observed,
    moves: Mapping[str, str],
    drained: Collection[str],
    size: ClusterSize | None,
    place: Place,
    is_file_live: bool,
) -> tuple[list[str], list[Finding]]:
    """What this change does to applications, and warnings about those that an earlier one has left so."""
    now = _Prospects(observed.loaded, observed.live, size) if observed.loaded else None
    then, risks = _Prospects(new, observed.live, size), []
    for application in observed.applications:
        path = application.path(observed.live)
        if path and (path in moves or path not in drained):
            after = application._replace(queue=moves[path]) if path in moves else application
            if risk := then.risk(after, moves.get(path, path)):
                earlier = now.risk(application, path) if now else None
                is_old = earlier is not None and earlier.fate == risk.fate
                # A file that was never loaded has made nobody wait yet.
                is_old = is_old and (is_file_live or risk.fate != _FOR_EVER)
                risks.append(((is_old, path, risk), f"{application.id} of {application.user}"))
    lines, findings = [], []
    for (is_old, path, risk), names in grouped(risks).items():
        line = f"{some(names, _MOST_NAMES)} in {path} {risk.fate}, because {risk.cause}"
        if is_old:
            message = f"{line}. Declare the queue as the applications need it, or move or end them."
            findings.append(warning("application-stranded", message, place))
        else:
            lines.append(line)
    return lines, findings


def starved_applications(new: Loaded, observed: Observed, leaving: Collection[str]) -> Iterator[str]:
    """What any refresh to this configuration does to the applications in queues that a template has made."""
    for path, applications in grouped((each.path(observed.live), each) for each in observed.applications).items():
        parent = new.tree.by_path.get(parent_of(path))
        if not parent or parent.kind != MANAGED or path in new.tree.by_path or path in leaving:
            continue
        names = some((f"{each.id} of {each.user}" for each in applications), _MOST_NAMES)
        labels = {label for each in applications for label in each.labels}
        if shuts_created(new, parent) and _has(observed.live[path], "absolute-maximum-capacity", labels):
            yield f"{names} in {path} {_FOR_EVER}, because {parent.path} has no capacity to give after a refresh"
        # From Hadoop 3.4 such a queue still grows on an idle cluster, but every sibling with a guarantee goes first.
        if loses_guarantees(new, parent) and _has(observed.live[path], "absolute-capacity", labels):
            yield (
                f"{names} in {path} would be starved on a busy cluster, because any refresh takes its guarantee. "
                f"To avoid that, give percentages to {parent.path}, its ancestors and its template. Or in "
                f"yarn-site.xml, set {MONITORS} to true and add {QUEUE_MANAGEMENT} to {POLICIES}"
            )


def shut_by_refresh(new: Loaded) -> list[str]:
    """Any refresh makes Hadoop forget a renamed default reservation. A standby takes over before the renaming."""
    queues = new.tree.by_path.items() if new.reservable_needs_path else ()
    return [path for path, queue in queues if queue.kind == PLAN and queue.state == RUNNING]


def _has(queue: QueueStatus, name: str, labels: Collection[str]) -> bool:
    return any(float(queue.settings.get(f"{LABELS}.{label}.{name}" if label else name, "0")) > 0 for label in labels)


class _Prospects:
    def __init__(self, loaded: Loaded, live: Statuses, size: ClusterSize | None) -> None:
        self._loaded, self._live = loaded, live
        self._sizes = Sizes(loaded, size) if size else None

    def risk(self, application: Application, path: str) -> Risk | None:
        loaded = self._loaded
        queue = loaded.tree.by_path.get(path)
        if len(loaded.tree.by_name.get(application.queue, ())) > 1:
            return Risk(_AT_RESTART, f"Hadoop knows its queue only as {application.queue}, and several have that name")
        if queue is None:
            if path not in self._live or not self._live[path].dynamic:
                return None
            try:
                queue = self._created(path)
            except NoQueueError:
                return Risk(_AT_RESTART, "Hadoop has created that queue on demand, and could not create it again")
        causes = (self._obstacle(application, queue, label) for label in application.labels) if queue.is_leaf else ()
        return next((Risk(_FOR_EVER, cause) for cause in causes if cause), None)

    def _created(self, path: str) -> Queue:
        loaded, (above, __, name) = self._loaded, path.rpartition(".")
        parent = loaded.tree.by_path.get(parent_of(path))
        # Before 3.4, Hadoop asks the mappings again.
        needs_mapping = parent and parent.kind == MANAGED and not loaded.config.hadoop.creates_named_queue
        if needs_mapping and not any(f".{above}".endswith(f".{each}") or "%" in each for each in loaded.mapped_parents):
            raise NoQueueError
        return loaded.leaf_for(Choice(Rule("", "", USER, "", path), above, name), path)

    def _obstacle(self, application: Application, queue: Queue, label: str) -> str:
        loaded = self._loaded
        if label and queue.labels != ANY_LABEL and label not in queue.labels:
            return f"{queue.path} has no access to the label {label}"
        lacking = next((each for each in lineage(queue) if label not in each.capacities), None)
        if lacking and not queue.is_created:
            return f"{lacking.path} has no capacity for the label {label}"
        asking = copy.copy(queue)
        asking.label_expression = label
        obstacle = None if lacking else standstill(loaded.config, loaded.scheduler, asking, application.user)
        # A limit on parallel applications holds back only those that have not started.
        if obstacle and (application.state != "RUNNING" or obstacle.keys[0].endswith("capacity")):
            return obstacle.cause
        portions = self._sizes.portions.get(label, {}) if self._sizes else {}
        most = min((portions[each].maximum.memory for each in lineage(queue) if each in portions), default=None)
        if most is not None and application.waits_for > most:
            return f"{queue.path} may use only {most:,} MB, which is less than one of the containers"
        return ""
