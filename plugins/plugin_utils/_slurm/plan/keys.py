"""The keys beside munge's, for auth/slurm and JWT: who holds each, and who lacks it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ....module_utils._findings import Finding, error
from ..desired.resources import DesiredHost, Key
from ..observed.cluster import ObservedCluster


def key_sources(observed: ObservedCluster, desired: dict[str, DesiredHost]) -> dict[str, dict[str, Any]]:
    """By key name. The commonest copy wins, then the controller's; with none anywhere, one is generated."""
    copies: dict[str, dict[str, tuple[Key, str]]] = {}
    for host, survey in observed.surveys.items():
        for key in desired[host].keys:
            copies.setdefault(key.name, {})[host] = (key, survey["keys"].get(key.path, {}).get("fingerprint", ""))
    sources = {}
    for name, by_host in copies.items():
        counts = Counter(fingerprint for _, fingerprint in by_host.values() if fingerprint)
        held = [host for host, (_, fingerprint) in by_host.items() if fingerprint]
        holder = max(held, key=lambda host: (counts[by_host[host][1]], host == observed.state_host), default="")
        key, fingerprint = by_host[holder or next(iter(by_host))]
        sources[name] = {"holder": holder, "path": key.path, "size": key.size, "fingerprint": fingerprint}
    return sources


def disputed_keys(observed: ObservedCluster, desired: dict[str, DesiredHost]) -> set[Key]:
    """The keys of which hosts hold different copies."""
    copies = {
        (key, fingerprint)
        for host, survey in observed.surveys.items()
        for key in desired[host].keys
        if (fingerprint := survey["keys"].get(key.path, {}).get("fingerprint"))
    }
    return {key for key, count in Counter(key for key, _ in copies).items() if count > 1}


def key_findings(observed: ObservedCluster, sources: dict[str, dict[str, Any]]) -> list[Finding]:
    compute = observed.cluster.compute
    if "slurm" not in sources or sources["slurm"]["holder"] or not compute or any(map(observed.surveys.get, compute)):
        return []
    message = f"No compute node was reached, and {compute[0]} may hold a slurm.key, so none will be made. Include one."
    return [error("key-unknown", message, observed.cluster.inventory.place)]


def lacking_keys(
    desired: DesiredHost, survey: dict[str, Any], sources: dict[str, dict[str, Any]], user: str
) -> list[Key]:
    uid = (survey["users"].get(user) or {}).get("uid")

    def is_right(key: Key) -> bool:
        copy = survey["keys"].get(key.path, {})
        return bool(copy.get("tidy")) and (copy["fingerprint"], copy["uid"]) == (sources[key.name]["fingerprint"], uid)

    return [key for key in desired.keys if not is_right(key)]
