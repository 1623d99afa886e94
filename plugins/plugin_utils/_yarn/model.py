"""A cluster's capacity-scheduler.xml: its properties, their text, and the verdict on them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from ...module_utils._findings import WARNING, Finding, has_errors, warning
from ...module_utils._yarn.hadoop.names import FILE, short
from ...module_utils._yarn.hadoop.versions import Hadoop
from ...module_utils._yarn.judge import Verdict, judge
from ...module_utils._yarn.reading.config import VARIABLE
from ...module_utils._yarn.reading.xmlfile import Properties
from ...module_utils._yarn.running.cluster_size import ClusterSize
from .._ansible.templates import render
from .._inventory.hiding import Secrets
from .._layers.value import Value
from .moves import Move, read_moves
from .properties import flatten
from .variables import QUEUES

_PEOPLE = re.compile("acl_|mapping")
_AMOUNTS = re.compile(r"\s*[\w./-]+=\d+\w{0,2}(\s*,\s*[\w./-]+=\d+\w{0,2})*\s*")


class Model(NamedTuple):
    name: str
    merged: dict[str, Value]
    hadoop: Hadoop
    # Empty when no queue is declared.
    properties: Properties
    secrets: Secrets
    size: ClusterSize | None = None
    # By the earlier path.
    moves: Mapping[str, Move] = {}


def build_model(
    name: str,
    merged: dict[str, Value],
    hadoop: Hadoop,
    findings: list[Finding],
    size: ClusterSize | None = None,
    secrets: Secrets | None = None,
) -> Model:
    secrets = secrets or Secrets()
    properties = flatten(merged, hadoop, findings, secrets) if merged[QUEUES].entries() else {}
    return Model(name, merged, hadoop, properties, secrets, size, read_moves(merged[QUEUES], findings))


def xml(properties: Properties) -> str:
    # A parser would turn a bare carriage return into a line feed.
    rows = [
        {"name": escape(name, {"\r": "&#13;"}), "quoted": quoteattr(name), "value": escape(value, {"\r": "&#13;"})}
        for name, (value, *__) in properties.items()
    ]
    return render("yarn", FILE, properties=rows)


def verdict_on(model: Model, site: Properties | None = None, earlier: Properties | None = None) -> Verdict:
    """Without `site`, the cluster's limits and resource types are unknown, so what they may allow is a warning."""
    place = model.merged[QUEUES].place
    verdict = judge(model.properties, model.hadoop, earlier=earlier, site=site, file=place.file, size=model.size)
    findings = [*verdict.findings, *_outside_variables(model.properties, site or {})]
    findings = [_at_its_queue(found, model) if found.line is None else found for found in findings]
    if site is None:
        findings = [_softened(found) if _site_may_allow(found, model.properties) else found for found in findings]
    return verdict._replace(findings=[_without_people(found, model) for found in findings])


def check_offline(model: Model, findings: list[Finding]) -> None:
    """A value that was refused is missing from the model, so a verdict would only add false findings."""
    if model.merged[QUEUES].entries() and not has_errors(findings):
        findings += verdict_on(model).findings


def _without_people(found: Finding, model: Model) -> Finding:
    """A finding about one ACL or mapping also names the users and groups of the others."""
    if not _PEOPLE.search(found.message):
        return found
    names = (short(key) for key in model.properties if _PEOPLE.search(key))
    return found._replace(message=model.secrets.hide_values_of(names, found.message))


def _at_its_queue(found: Finding, model: Model) -> Finding:
    """A finding that belongs to no single property goes to the top of the tree."""
    place = model.merged[QUEUES].place
    return found._replace(line=place.line) if found.file == place.file else found


def _site_may_allow(found: Finding, properties: Properties) -> bool:
    if found.code != "bad-resources":
        return found.code in ("allocation-over-cluster", "template-over-cluster")
    return any(
        key.endswith(".maximum-allocation")
        and found.message.startswith(f"{short(key)} ")
        and _AMOUNTS.fullmatch(setting.value)
        for key, setting in properties.items()
    )


def _softened(found: Finding) -> Finding:
    return found._replace(
        severity=WARNING, message=f"{found.message} This is only a warning offline, because yarn-site.xml may allow it."
    )


def _outside_variables(properties: Properties, site: Mapping[str, object]) -> list[Finding]:
    """Hadoop has no way to escape ${...}, so text that only looks like a variable may not stay as it is."""
    return [
        warning(
            "variable-unknown",
            f"{short(key)} holds ${{{name}}}, which Hadoop replaces if the ResourceManager knows {name}. "
            "Write the value itself, or define it under yarn_scheduler_config.properties.",
            setting.place,
        )
        for key, setting in properties.items()
        for name in VARIABLE.findall(setting.value)
        if name not in properties and name not in site
    ]
