"""Reads yarn_cluster_size, from which the queues' figures are worked out where no ResourceManager tells its own."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._findings import Finding, error
from ...module_utils._yarn.hadoop.calculator import Amount
from ...module_utils._yarn.running.cluster_size import ClusterSize, SizeError, read_size
from .._layers.value import Value
from .variables import SIZE


def declared_size(merged: Value, findings: list[Finding]) -> ClusterSize | None:
    """None where the variable is unset or has been reported."""
    try:
        return read_size(SIZE, _as_written(merged)) if merged.entries() else None
    except SizeError as problem:
        value = merged
        for key in problem.keys:
            value = value.entries().get(key, value)
        findings.append(error("variable-invalid", str(problem), value.place))
        return None


def live_size(total: Sequence[int] | None, declared: ClusterSize | None) -> ClusterSize | None:
    """A ResourceManager reports all its nodes together, so those that are declared to have a label are taken off."""
    if total is None:
        return declared
    labelled = {label: size for label, size in (declared or {}).items() if label}
    rest = Amount(*(whole - sum(parts) for whole, *parts in zip(total, *labelled.values())))
    return {"": rest, **labelled} if min(rest) > 0 else {"": Amount(*total)}


def _as_written(merged: Value) -> dict[str, object]:
    """A number that YAML has altered, such as 010, becomes None, and so is refused."""
    return {
        key: _as_written(value) if value.is_map else None if value.is_altered else value.data
        for key, value in merged.entries().items()
    }
