"""The verdict on a CapacityScheduler configuration. The rest of the collection calls this file, and route.py.

hadoop/    what each version knows, and how it parses a value
reading/   XML into properties, and properties into typed values
queues/    the tree that Hadoop would build, and its errors on a start and on a refresh
mappings/  the rules that place an application in a queue
running/   what a started scheduler does: access, submissions, sizes, and what makes it exit
advice/    warnings about what Hadoop accepts
host/      reading a live ResourceManager, and changing it
"""

from __future__ import annotations

from typing import Any, NamedTuple

from .._findings import ERROR, Finding, Place, has_errors
from .advice.acls import check_acls
from .advice.properties import check_properties
from .advice.regrets import advise
from .advice.usability import advise_on_template, advise_on_use
from .codes import RefusedError, finding, first_error
from .effective import describe_queues
from .hadoop.names import FILE
from .hadoop.versions import Hadoop
from .mappings.rule import Rule
from .mappings.rules import read_mappings
from .queues.kept import kept_after, remnants, surviving
from .queues.model import Tree
from .queues.refresh import check_mode_switch, check_refresh
from .queues.scheduler import CALCULATOR, Scheduler, read_scheduler
from .queues.tree import build_tree
from .reading.config import Config
from .reading.xmlfile import Document, Properties
from .running.cluster_size import ClusterSize
from .running.failures import check_created_share, check_template, check_timers, future_queues
from .running.sizes import Sizes
from .running.submission import Loaded


class Verdict(NamedTuple):
    findings: list[Finding]
    # Each queue's effective settings by full path; empty when the file could not be read at all.
    queues: dict[str, dict[str, Any]]
    # Only where Hadoop would load the file.
    loaded: Loaded | None = None

    @property
    def valid(self) -> bool:
        return not has_errors(self.findings)


def judge(
    properties: Properties,
    hadoop: Hadoop,
    *,
    previous: Properties | None = None,
    site: Properties | None = None,
    file: str = FILE,
    size: ClusterSize | None = None,
    earlier: Properties | None = None,
) -> Verdict:
    """Judges properties by their full names, wherever they came from. A finding takes its property's place.

    With `previous`, a refresh from those properties must succeed as well as a start.
    `earlier` adds no such rule, and only tells which properties have changed, for a finding to point at.
    `file` is the place of findings that belong to no single property.
    """
    config = Config(properties, site, hadoop, file)
    config.previous = previous or earlier or {}
    try:
        scheduler, tree, rules = _start(config)
        loaded = None if has_errors(config.findings) else Loaded(config, scheduler, tree, rules)
        sizes = Sizes(loaded, size) if loaded and size else None
        if previous is not None:
            _refresh(config, scheduler, tree, Config(previous, site, hadoop, "the previous file"))
        check_timers(config)
        if loaded:
            _run(loaded, sizes)
        check_properties(config, tree)
        check_acls(config, tree)
        advise(config, scheduler, tree, loaded is not None)
    except RefusedError as refusal:
        return Verdict(_in_order([*config.findings, refusal.finding]), {})
    return Verdict(_in_order(config.findings), describe_queues(tree, loaded, sizes), loaded)


def judge_documents(
    document: Document,
    hadoop: Hadoop,
    *,
    previous: Document | None = None,
    site: Document | None = None,
    size: ClusterSize | None = None,
) -> Verdict:
    """Judges files that xmlfile has read, and keeps the findings from reading them."""
    findings = list(document.findings)
    if previous and previous.is_absent:
        for absent in (each for each in (previous, site) if each and each.is_absent):
            cause = "The file does not exist, so the new one was checked without it, as for a first install."
            findings.append(finding("first-install", cause, Place(absent.file), "Otherwise correct the path."))
        previous, site = None, None if site and site.is_absent else site
    if site:
        findings += [found for found in site.findings if found.severity == ERROR]
    is_readable = not has_errors(findings)
    if previous and has_errors(previous.findings):
        refusal = previous.findings[0]
        findings.append(refusal if refusal.code == "file-unreadable" else _previous_invalid(refusal))
        previous = None
    if not is_readable:
        return Verdict(findings, {})
    verdict = judge(
        document.properties,
        hadoop,
        previous=previous.properties if previous else None,
        site=site.properties if site else None,
        file=document.file,
        size=size,
    )
    return verdict._replace(findings=_in_order(findings + verdict.findings))


def _start(config: Config) -> tuple[Scheduler, Tree, list[Rule]]:
    scheduler = read_scheduler(config)
    tree = build_tree(config, scheduler)
    return scheduler, tree, read_mappings(config, tree)


def _run(loaded: Loaded, sizes: Sizes | None) -> None:
    for created in future_queues(loaded):
        if sizes:
            check_created_share(created, sizes)
        check_template(loaded, created)
        advise_on_template(loaded, created)
    advise_on_use(loaded, sizes)


def _refresh(config: Config, scheduler: Scheduler, tree: Tree, previous: Config) -> None:
    running, old, __ = _start(previous)
    if refusal := first_error(previous.findings):
        config.findings.append(_previous_invalid(refusal))
        return
    if running.counts_every_resource != scheduler.counts_every_resource:
        config.report("refresh-needs-restart", "The resource calculator changes.", CALCULATOR)
        # The running scheduler compares the new capacities with its old calculator.
        scheduler = scheduler._replace(counts_every_resource=running.counts_every_resource)
        tree = build_tree(config, scheduler)
    check_refresh(config, scheduler, old, tree)
    check_mode_switch(config, running, scheduler, old, tree)
    kept = surviving(kept_after(config.hadoop, running, old, {}), old, tree)
    for remnant in remnants(config.hadoop, scheduler, tree, kept):
        keys = (remnant.queue.prefix + "capacity", remnant.queue.declaration)
        config.report("refresh-keeps-share", f"After a refresh, {remnant.cause}.", *keys)


def _previous_invalid(refusal: Finding) -> Finding:
    cause = f"The refresh was not checked, because the previous file has the error {refusal.code}."
    return finding("previous-invalid", cause, Place(refusal.file, refusal.line))


def _in_order(findings: list[Finding]) -> list[Finding]:
    # The queues that one template makes on different levels have the same faults.
    return sorted(dict.fromkeys(findings), key=lambda found: (found.severity != ERROR, found.file, found.line or 0))
