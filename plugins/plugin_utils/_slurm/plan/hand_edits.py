"""Finds the managed files that somebody has edited on a host, and the lines that they changed."""

from __future__ import annotations

import posixpath

from ..observed.cluster import ObservedCluster

_LINES_SHOWN = 5
_LINE_LENGTH = 120


def hand_edit(observed: ObservedCluster, host: str, path: str) -> str:
    """Says that the file was edited by hand, and in which lines where that is known. Empty if it was not."""
    survey, name = observed.surveys[host], posixpath.basename(path)
    proven = observed.record.get("files", {}).get(name) if path == f"{survey['config_dir']}/{name}" else None
    text = survey["edited"].get(path)
    # The controller's shared files are known whatever release has written them.
    if text is None and proven and host == observed.state_host and not _may_be_stale(observed, host):
        text = observed.controller["files"].get(name)
    if text is None or text == proven:
        return ""
    if not text or not proven:
        return "edited by hand"
    ours, theirs = proven.splitlines(), text.splitlines()
    added, removed = set(theirs) - set(ours), set(ours) - set(theirs)
    keys = {line.partition(" ")[0] if " " in line else line.partition("=")[0] for line in added}
    changes = [
        *(f"line {number} is `{line[:_LINE_LENGTH]}`" for number, line in enumerate(theirs, 1) if line in added),
        *(
            f"`{line[:_LINE_LENGTH]}` is gone"
            for line in ours
            if line in removed and keys.isdisjoint((line.partition(" ")[0], line.partition("=")[0]))
        ),
    ]
    more = f", and {len(changes) - _LINES_SHOWN} more" if len(changes) > _LINES_SHOWN else ""
    return f"edited by hand ({'; '.join(changes[:_LINES_SHOWN])}{more})" if changes else "edited by hand"


def _may_be_stale(observed: ObservedCluster, host: str) -> bool:
    return observed.was_interrupted or host in observed.record.get("behind", ())
