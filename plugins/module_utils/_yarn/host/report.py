"""Reads all that a ResourceManager says of its queues' settings. What a version leaves out is left out here too."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..hadoop.names import CREATES_LEAVES, CREATES_QUEUES, LABELS, LEAF_TEMPLATE
from ..queues.model import LEAF, PARENT
from .queues import ROOT, TYPE, QueueStatus, Statuses
from .spelling import flag_text, line_text, list_text, reported_acl_text, resources_text, template_text, vector_text

XML_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"
# By the name in the file, and the element that reports it.
TEMPLATE_TAGS = {
    LEAF_TEMPLATE: "leafQueueTemplate",
    "auto-queue-creation-v2.template": "autoQueueTemplateProperties",
    "auto-queue-creation-v2.leaf-template": "autoQueueLeafTemplateProperties",
    "auto-queue-creation-v2.parent-template": "autoQueueParentTemplateProperties",
}
_OF_PARTITION = {"capacity": "capacity", "maximum-capacity": "maxCapacity", "weight": "weight"}
_OF_QUEUE = {
    **_OF_PARTITION,
    "maximum-applications": "maxApplications",
    "minimum-user-limit-percent": "userLimit",
    "user-limit-factor": "userLimitFactor",
    "max-parallel-apps": "maxParallelApps",
    "maximum-allocation-mb": "maximumAllocation/memory",
    "maximum-allocation-vcores": "maximumAllocation/vCores",
    "maximum-application-lifetime": "maxApplicationLifetime",
    "default-application-lifetime": "defaultApplicationLifetime",
    "priority": "queuePriority",
    "default-application-priority": "defaultPriority",
    "disable_preemption": "preemptionDisabled",
    "intra-queue-preemption.disable_preemption": "intraQueuePreemptionDisabled",
    CREATES_LEAVES: "autoCreateChildQueueEnabled",
}
# What Hadoop works out for a partition, and may keep from an earlier configuration.
_EFFECTIVE = {
    "absolute-capacity": "absoluteCapacity",
    "absolute-maximum-capacity": "absoluteMaxCapacity",
    "normalized-weight": "normalizedWeight",
    "configured-memory": "configuredMinResource/memory",
    "guaranteed-memory": "effectiveMinResource/memory",
    "maximum-memory": "effectiveMaxResource/memory",
}
_ACLS = {"SUBMIT_APP": "acl_submit_applications", "ADMINISTER_QUEUE": "acl_administer_queue"}
_AMOUNT = re.compile(r"([^\[,=]+)=(-?\d+\.\d+(?:E-?\d+)?)([%w]?)")

_Pairs = Iterator[tuple[str, str]]


def read_report(scheduler_info: Element) -> Statuses:
    """Numbers stay as text, which may be INF or NaN."""
    queues: Statuses = {}
    elements = [(ROOT, scheduler_info)]
    for path, queue in elements:
        is_dynamic = queue.findtext("creationMethod", "static") != "static"
        queues[path] = QueueStatus(
            queue.findtext("state", ""),
            dict([*_plain(queue, _OF_QUEUE), *_others(queue), *_acls(queue), *_partitions(queue), *_templates(queue)]),
            int(queue.findtext("numApplications", "0")),
            is_dynamic or queue.findtext("isAutoCreatedLeafQueue") == "true",
        )
        elements += [(_path(path, child.findtext("queueName", "")), child) for child in queue.findall("queues/queue")]
    return queues


def _path(parent: str, name: str) -> str:
    """The reservation system names a default reservation after its queue's whole path."""
    return f"{parent}.{name.rpartition('.')[2] if name == f'{parent}-default' else name}"


def _plain(element: Element, tags: dict[str, str]) -> _Pairs:
    for name, tag in tags.items():
        if text := element.findtext(tag):
            yield name, text


def _others(queue: Element) -> _Pairs:
    if _is_leaf(queue) or queue.find("queues") is not None:
        yield TYPE, LEAF if _is_leaf(queue) else PARENT
    # An empty list of labels, and an expression that is not set, have no element. A neighbour shows the version.
    if queue.find("hideReservationQueues") is not None:
        labels = [label.text or "" for label in queue.findall("nodeLabels")]
        yield LABELS, list_text(labels)
    if queue.find("defaultPriority") is not None:
        yield "default-node-label-expression", list_text(queue.findtext("defaultNodeLabelExpression", "").split())
    # Some versions describe the policy instead of naming it.
    if (policy := queue.findtext("orderingPolicyInfo", "")).islower():
        yield "ordering-policy", policy
    if creation := queue.findtext("autoCreationEligibility"):
        yield CREATES_QUEUES, flag_text(creation == "flexible")


def _is_leaf(queue: Element) -> bool:
    return queue.get(XML_TYPE, "").endswith("LeafQueueInfo")


def _acls(queue: Element) -> _Pairs:
    for acl in queue.findall("queueAcls/queueAcl"):
        kind, text = acl.findtext("accessType", ""), acl.findtext("accessControlList", "")
        if kind in _ACLS:
            yield _ACLS[kind], reported_acl_text(text)
        elif kind == "APPLICATION_MAX_PRIORITY":
            yield "acl_application_max_priority", line_text(text)


def _partitions(queue: Element) -> _Pairs:
    partitions = queue.findall("capacities/queueCapacitiesByPartition")
    if partitions:
        yield "partitions", list_text(filter(None, (each.findtext("partitionName") for each in partitions)))
    for partition in partitions:
        label = partition.findtext("partitionName")
        for name, text in _partition(partition, _is_leaf(queue)):
            yield f"{LABELS}.{label}.{name}" if label else name, text


def _partition(partition: Element, is_leaf: bool) -> _Pairs:
    yield from _plain(partition, {**_OF_PARTITION, **_EFFECTIVE})
    if is_leaf and (percent := partition.findtext("maxAMLimitPercentage")):
        yield "maximum-am-resource-percent", str(float(percent) / 100)
    for name, tag in (("resources", "configuredMinResource"), ("maximum-resources", "configuredMaxResource")):
        if memory := partition.findtext(f"{tag}/memory"):
            yield name, resources_text(memory, partition.findtext(f"{tag}/vCores"))
    if vector := partition.findtext("queueCapacityVectorInfo/configuredCapacityVector"):
        amounts = _AMOUNT.findall(vector)
        yield "capacity-vector", vector_text({name: (float(amount), unit) for name, amount, unit in amounts})


def _templates(queue: Element) -> _Pairs:
    for name, tag in TEMPLATE_TAGS.items():
        if (template := queue.find(tag)) is not None:
            rows = [(row.findtext("name", ""), row.findtext("value", "")) for row in template]
            yield name, template_text({key.removeprefix(f"{name}."): value for key, value in rows})
