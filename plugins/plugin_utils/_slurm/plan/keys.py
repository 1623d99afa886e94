"""The keys beside munge's, for auth/slurm and JWT: who holds each, and who lacks it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..kit import Key, Wanted
from .observed import Observed


def key_sources(seen: Observed, wanted: dict[str, Wanted]) -> dict[str, dict[str, Any]]:
    """By key name. A running controller's copy wins, then the commonest; with none anywhere, one is generated."""
    copies: dict[str, dict[str, tuple[Key, str]]] = {}
    for host, survey in seen.surveys.items():
        for key in wanted[host].keys:
            copies.setdefault(key.name, {})[host] = (key, survey["keys"].get(key.path, {}).get("fingerprint", ""))
    sources = {}
    for name, by_host in copies.items():
        counts = Counter(fingerprint for _, fingerprint in by_host.values() if fingerprint)
        held = [host for host, (_, fingerprint) in by_host.items() if fingerprint]
        holder = max(
            held, key=lambda host: (bool(seen.live) and host == seen.keeper, counts[by_host[host][1]]), default=""
        )
        key, fingerprint = by_host[holder or next(iter(by_host))]
        sources[name] = {"holder": holder, "path": key.path, "size": key.size, "fingerprint": fingerprint}
    return sources


def lacking_keys(wanted: Wanted, survey: dict[str, Any], sources: dict[str, dict[str, Any]], user: str) -> list[Key]:
    uid = (survey["users"].get(user) or {}).get("uid")

    def is_right(key: Key) -> bool:
        copy = survey["keys"].get(key.path, {})
        return bool(copy.get("tidy")) and (copy["fingerprint"], copy["uid"]) == (sources[key.name]["fingerprint"], uid)

    return [key for key in wanted.keys if not is_right(key)]
