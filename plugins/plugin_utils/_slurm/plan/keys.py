"""The keys for auth/slurm and JWT: which copy is the cluster's, and which hosts lack it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.messages import HostSurvey
from ....module_utils._slurm.versions import V24_05
from ..desired.resources import SLURM_JWKS, SLURM_KEY, DesiredHost, Key
from ..observed.cluster import ObservedCluster, holds_key


class ClusterKey(NamedTuple):
    # With the path that it has on its holder.
    key: Key
    # Both are empty for a key that is still to be generated.
    holder: str
    fingerprint: str
    # Whether hosts hold different copies.
    is_disputed: bool


def cluster_keys(observed: ObservedCluster, desired: Mapping[str, DesiredHost]) -> dict[str, ClusterKey]:
    """By key name. The commonest copy wins, and among equally common ones the controller's."""
    users: dict[str, dict[str, Key]] = defaultdict(dict)
    for host in observed.surveys:
        for key in desired[host].keys:
            users[key.name][host] = key
    chosen = {}
    for name, keys in users.items():
        held = {host: mark for host, key in keys.items() if (mark := _fingerprint(observed.surveys[host], key))}
        counts = Counter(held.values())
        holder = max(held, key=lambda host: (counts[held[host]], host == observed.state_host), default="")
        # A host that lacks the cluster's slurm.jwks has used its slurm.key.
        uses_other = name == SLURM_KEY.name and any(
            holds_key(observed.surveys[h], SLURM_KEY.path) for h in keys.keys() - held.keys()
        )
        is_disputed = len(counts) > 1 or uses_other
        chosen[name] = ClusterKey(keys[holder or next(iter(keys))], holder, held.get(holder, ""), is_disputed)
    return chosen


def key_findings(observed: ObservedCluster, keys: Mapping[str, ClusterKey]) -> list[Finding]:
    compute = observed.cluster.compute
    if "slurm" not in keys:
        return []
    strays = fold(host for host, survey in observed.surveys.items() if holds_key(survey, SLURM_JWKS.path))
    if strays and observed.facts.version >= V24_05 and not observed.facts.has_jwks:
        message = (
            f"On {strays}, slurm.jwks overrides the cluster's slurm.key, so Slurm cannot authenticate there. "
            "Remove that file, or put it on the controller to make it the cluster's key."
        )
        return [warning("key-overridden", message, observed.cluster.inventory.place)]
    if keys["slurm"].holder or not compute or any(map(observed.surveys.get, compute)):
        return []
    message = (
        f"No compute node was reached, and {compute[0]} may hold a slurm.key, so no key will be generated. "
        "Include a compute node in the run."
    )
    return [error("key-unknown", message, observed.cluster.inventory.place)]


def lacking_keys(desired: DesiredHost, survey: HostSurvey, keys: Mapping[str, ClusterKey], owner: str) -> list[Key]:
    """The keys that the host does not have, or has with the wrong owner or mode."""
    ids = survey["users"].get(owner)

    def is_right(key: Key) -> bool:
        copy = survey["keys"].get(key.path)
        if not copy or not ids:
            return False
        return copy["tidy"] and (copy["fingerprint"], copy["uid"]) == (keys[key.name].fingerprint, ids["uid"])

    return [key for key in desired.keys if not is_right(key)]


def _fingerprint(survey: HostSurvey, key: Key) -> str:
    return survey["keys"][key.path]["fingerprint"] if key.path in survey["keys"] else ""
