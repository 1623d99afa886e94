"""How to refresh a ResourceManager so that it ends as a restart would leave it, or why that takes a restart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._findings import ERROR, Finding, Place
from .._wording import grouped, some
from .codes import finding
from .hadoop.classes import QUEUE_MANAGEMENT
from .hadoop.names import FILE, LABELS, LEAF_TEMPLATE, LEGACY_MODE
from .hadoop.versions import Hadoop
from .host.queues import Statuses
from .host.spelling import NONE
from .judge import Verdict, judge
from .queues.interim import Edits, empty_labels, restate_shares
from .queues.kept import TOKEN, Held, Kept, Remnant, created_queues, is_starved, kept_after, remnants, surviving
from .queues.model import MANAGED, PARENT, PLAN, RUNNING, Queue
from .queues.scheduler import CALCULATOR, monitors_in_use, read_scheduler
from .queues.tree import build_tree
from .reading.config import Config
from .reading.xmlfile import Properties, Property
from .running.obstacles import lineage
from .running.submission import Loaded

# One that overwrites what is kept, and the same again where a weight falls to 0.
_MOST_STEPS = 2


class Route(NamedTuple):
    # Whole configurations to load, in order, before the wanted one. Mostly there is none.
    steps: list[Properties]
    # All that the validator says of this refresh. After an error nothing may be loaded.
    findings: list[Finding]
    # What the ResourceManager holds afterwards, for the route of a next change or of the way back.
    kept: Kept = {}  # noqa: RUF012
    # Why there are steps, for a plan.
    reason: str = ""


def route(
    before: Properties | None,
    after: Properties,
    hadoop: Hadoop,
    *,
    site: Properties | None = None,
    kept: Kept | None = None,
    file: str = FILE,
) -> Route:
    """`kept` comes from `kept_by` or from an earlier route. Without it, the ResourceManager started with `before`."""
    verdict = judge(after, hadoop, previous=before, site=site, file=file)
    findings = [found for found in verdict.findings if found.code != "refresh-keeps-share"]
    if not (new := verdict.loaded):
        return Route([], findings)
    # Where the earlier file is lost or broken, `kept` still tells what must be overwritten.
    old = (judge(before, hadoop, site=site).loaded if before else None) or new
    held = surviving(kept or _kept_after(old, {}), old.tree, new.tree)
    obstacles = [*_read_only_at_start(old, new), *_of_created_queues(old, new, held)]
    steps, cleared = _steps(old, new, held, _codes(findings))
    causes = some(dict.fromkeys(remnant.cause for remnant in _remnants(new, held)), 3, "; ")
    if remnant := next(_remnants(new, cleared), None):
        obstacles.append((f"After a refresh, {causes}.", remnant.queue.declaration))
    if obstacles:
        findings = [found for found in findings if found.code != "refresh-needs-restart"]
    for cause, key in obstacles:
        findings.append(finding("refresh-unlike-restart", cause, after[key].place if key in after else Place(file)))
    if not steps and (unsettled := next(_settled_by_repeating(old, new, held), "")) and _verdict(new, after).valid:
        steps, causes = [after], unsettled
    reason = f"refresh {len(steps) + 1} times, because after a single refresh {causes}" if steps else ""
    return Route(steps, findings, _kept_after(new, cleared), reason)


def _read_only_at_start(old: Loaded, new: Loaded) -> Iterator[tuple[str, str]]:
    """Each cause, with the property to point at."""
    if old.scheduler.counts_every_resource != new.scheduler.counts_every_resource:
        yield "A refresh does not change the resource calculator, on which the queues' limits depend.", CALCULATOR
    if old.scheduler.legacy_mode and not new.scheduler.legacy_mode:
        yield "After a refresh out of legacy queue mode, Hadoop still works out capacities in the old way.", LEGACY_MODE


def _of_created_queues(old: Loaded, new: Loaded, kept: Kept) -> Iterator[tuple[str, str]]:
    """Likewise, for the parents whose children come and go."""
    for path, queue in new.tree.by_path.items():
        before = old.tree.by_path.get(path)
        if not before or before.kind != queue.kind:
            continue
        if queue.kind == MANAGED and queue.children:
            yield f"A refresh adds no declared queue to {path}, which creates its own.", queue.prefix + "queues"
        had, gets = before.capacities[""].share, queue.capacities[""].share
        fills = (had == 0 and gets != 0) or (had is None and bool(gets) and is_starved(kept, path))
        if queue.kind == PLAN and fills and not old.scheduler.legacy_mode:
            yield f"After a refresh, the default reservation of {path} still gets nothing.", queue.prefix + "capacity"
    for parent, paths in grouped((parent, path) for path, parent in created_queues(kept, new.tree).items()).items():
        capacities = (capacity for child in parent.children for capacity in child.capacities.values())
        other = next((capacity for capacity in capacities if capacity.fraction or capacity.resources), None)
        if other and parent.kind == PARENT and new.scheduler.legacy_mode:
            cause = (
                f"Hadoop has created {some(paths)} with a weight, and refuses a sibling that has none. "
                f"Use weights in {parent.path}, or wait until Hadoop has removed the idle queues."
            )
            yield cause, other.key
        if shuts_created(new, parent) and old.tree.by_path.get(parent.path, parent).capacities[""].share:
            cause = f"A refresh leaves {some(paths)} a maximum of 0, unless {parent.path} keeps some capacity."
            yield cause, parent.prefix + "capacity"


def shuts_created(new: Loaded, parent: Queue) -> bool:
    """Whether a refresh leaves the queues that this parent has created with a maximum of 0."""
    is_empty = parent.kind == MANAGED and parent.state == RUNNING and parent.capacities[""].share == 0
    return is_empty and new.config.hadoop.inactive_queue_has_no_maximum


def _settled_by_repeating(old: Loaded, new: Loaded, kept: Kept) -> Iterator[str]:
    """What the first refresh works out too early, and the second gets right."""
    had = {path for path, queue in old.tree.by_path.items() if queue.kind == PLAN}
    for path, queue in new.tree.by_path.items():
        # The reservation system at once replaces its default reservation by one without resources.
        if queue.kind == PLAN and path not in had and new.reservable_needs_path:
            yield f"{path} starts no application until a node joins"
    for parent in _busy_creators(new, kept):
        weighted = (each for each in lineage(parent) if each.capacities[""].weight > 0 and new.scheduler.legacy_mode)
        is_unweighed = any(not kept.get(each.path, {}).get("", Held()).weight for each in weighted)
        before = old.tree.by_path.get(parent.path, parent)
        follows_old_share = new.config.hadoop.template_follows_old_share or before.capacities[""].share is None
        if is_unweighed or (follows_old_share and _shares(before) != _shares(parent)):
            yield f"the queues that {parent.path} has created can be left with no guarantee"


def _shares(queue: Queue) -> dict[str, float | None]:
    return {label: capacity.share for label, capacity in queue.capacities.items()}


def _busy_creators(new: Loaded, kept: Kept) -> list[Queue]:
    """The parents that have created queues from a leaf-queue-template."""
    return [parent for parent in dict.fromkeys(created_queues(kept, new.tree).values()) if parent.kind == MANAGED]


def loses_guarantees(new: Loaded, parent: Queue) -> bool:
    """Whether every refresh leaves the queues that this managed parent has created with no guarantee.

    A refresh sets them to nothing, and then hands out the template's capacity from the parent's share. At that moment
    Hadoop knows only a share that follows from percentages, and in legacy queue mode one from an earlier refresh.
    """
    config = new.config
    if QUEUE_MANAGEMENT in monitors_in_use(config):
        # This monitor hands the capacities out again within seconds.
        return False
    if new.scheduler.legacy_mode:
        return parent.capacities[""].share is None and not config.hadoop.refreshes_absolute_template
    keys = [
        f"{parent.prefix}{LEAF_TEMPLATE}.capacity",
        *(each.prefix + "capacity" for each in lineage(parent) if each.parent),
    ]
    return any(config.peek(key).strip().endswith(("w", "]")) for key in keys)


def _steps(old: Loaded, new: Loaded, kept: Kept, known_errors: set[str]) -> tuple[list[Properties], Kept]:
    """With what is kept after the last of them. There are none if Hadoop would refuse one."""
    steps: list[Properties] = []
    running, held = old, kept
    while any(_remnants(new, held)) and len(steps) < _MOST_STEPS:
        steps.append(_interim(new, held))
        verdict = _verdict(running, steps[-1])
        if not verdict.loaded or _codes(verdict.findings) - known_errors:
            return [], kept
        running = verdict.loaded
        held = _kept_after(running, held)
    if steps and _codes(_verdict(running, new.config.own).findings) - known_errors:
        return [], kept
    return steps, held


def kept_by(live: Statuses) -> Kept:
    """From a ResourceManager's own report, which also shows what refreshes of long ago have left behind."""
    kept: dict[str, dict[str, Held]] = {}
    for path, queue in live.items():
        labels = queue.settings.get("partitions", NONE)
        kept[path] = {}
        for label in ("", *(labels.split(",") if labels != NONE else ())):
            prefix = f"{LABELS}.{label}." if label else ""
            weight, guaranteed, maximum, configured = (
                queue.settings.get(prefix + name, "0")
                for name in ("normalized-weight", "guaranteed-memory", "maximum-memory", "configured-memory")
            )
            is_sized = max(int(guaranteed), int(maximum)) > TOKEN
            kept[path][label] = Held(
                float(weight),
                is_sized,
                int(configured) > TOKEN,
                is_created=queue.dynamic,
                is_starved=queue.settings.get(f"{prefix}guaranteed-memory") == "0",
            )
    return kept


def _kept_after(loaded: Loaded, kept: Kept) -> Kept:
    return kept_after(loaded.config.hadoop, loaded.scheduler, loaded.tree, kept)


def _interim(new: Loaded, kept: Kept) -> Properties:
    hadoop = new.config.hadoop
    emptied = _edited(new.config, empty_labels(new.config, new.scheduler, new.tree, _remnants(new, kept)))
    # Its sums may be wrong until the shares are restated, so it gets no verdict yet.
    config = Config(emptied, new.config.site, hadoop, new.config.file)
    scheduler = read_scheduler(config)
    tree = build_tree(config, scheduler)
    return _edited(config, restate_shares(config, scheduler, tree, remnants(hadoop, scheduler, tree, kept)))


def _edited(config: Config, edits: Edits) -> Properties:
    return {**config.own, **{key: Property(value, Place(config.file)) for key, value in edits.items()}}


def _remnants(new: Loaded, kept: Kept) -> Iterator[Remnant]:
    return remnants(new.config.hadoop, new.scheduler, new.tree, kept)


def _verdict(running: Loaded, after: Properties) -> Verdict:
    return judge(after, running.config.hadoop, previous=running.config.own, site=running.config.site)


def _codes(findings: list[Finding]) -> set[str]:
    return {found.code for found in findings if found.severity == ERROR}
