"""How to refresh a ResourceManager so that it ends as a restart would leave it, or why that takes a restart."""

from __future__ import annotations

from typing import NamedTuple

from .._findings import ERROR, Finding, Place, has_errors
from .._wording import some
from .codes import finding
from .hadoop.names import FILE, LABELS
from .hadoop.versions import Hadoop
from .host.queues import Statuses
from .host.spelling import NONE
from .judge import judge
from .queues.interim import Edits, empty_labels, restate_shares
from .queues.kept import TOKEN, Held, Kept, kept_after, remnants, surviving
from .queues.scheduler import read_scheduler
from .queues.tree import build_tree
from .reading.config import Config
from .reading.xmlfile import Properties, Property
from .running.submission import Loaded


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
    old, new = judge(before, hadoop, site=site).loaded if before else None, verdict.loaded
    if not before or not old or not new:
        return Route([], findings)
    held = surviving(kept or _kept_after(old, {}), old.tree, new.tree)
    left = list(remnants(hadoop, new.scheduler, new.tree, held))
    if not left:
        return Route([], findings, _kept_after(new, held))
    causes = some(dict.fromkeys(remnant.cause for remnant in left), 3, "; ")
    step = _interim(new, held)
    loaded = judge(step, hadoop, site=site).loaded
    if loaded and _errors(before, step, hadoop, site) | _errors(step, after, hadoop, site) <= _codes(findings):
        cleared = surviving(_kept_after(loaded, held), loaded.tree, new.tree)
        if not any(remnants(hadoop, new.scheduler, new.tree, cleared)):
            reason = f"refresh twice, because after a single refresh {causes}"
            return Route([step], findings, _kept_after(new, cleared), reason)
    if not has_errors(findings):
        queue = left[0].queue
        place = after[queue.declaration].place if queue.declaration in after else Place(file)
        findings.append(finding("refresh-unlike-restart", f"After a refresh, {causes}.", place))
    return Route([], findings, _kept_after(new, held))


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
            kept[path][label] = Held(float(weight), max(int(guaranteed), int(maximum)) > TOKEN, int(configured) > TOKEN)
    return kept


def _kept_after(loaded: Loaded, kept: Kept) -> Kept:
    return kept_after(loaded.config.hadoop, loaded.scheduler, loaded.tree, kept)


def _interim(new: Loaded, kept: Kept) -> Properties:
    hadoop = new.config.hadoop
    left = remnants(hadoop, new.scheduler, new.tree, kept)
    emptied = _edited(new.config, empty_labels(new.config, new.scheduler, new.tree, left))
    # Its sums may be wrong until the shares are restated, so it gets no verdict yet.
    config = Config(emptied, new.config.site, hadoop, new.config.file)
    scheduler = read_scheduler(config)
    tree = build_tree(config, scheduler)
    return _edited(config, restate_shares(config, scheduler, tree, remnants(hadoop, scheduler, tree, kept)))


def _edited(config: Config, edits: Edits) -> Properties:
    return {**config.own, **{key: Property(value, Place(config.file)) for key, value in edits.items()}}


def _errors(before: Properties, after: Properties, hadoop: Hadoop, site: Properties | None) -> set[str]:
    return _codes(judge(after, hadoop, previous=before, site=site).findings)


def _codes(findings: list[Finding]) -> set[str]:
    return {found.code for found in findings if found.severity == ERROR}
