"""Warns about ACLs that keep nobody out, or name other people than was meant."""

from __future__ import annotations

from ..hadoop import java
from ..queues.model import Queue, Tree
from ..queues.settings import ACLS
from ..reading.config import Config


def check_acls(config: Config, tree: Tree) -> None:
    restricted = None
    for name in ACLS:
        open_ancestors: dict[str, Queue | None] = {}
        for queue in tree.by_path.values():
            acl, key = queue.settings[name], queue.prefix + name
            ancestor = open_ancestors[queue.parent.path] if queue.parent else None
            open_ancestors[queue.path] = ancestor or (queue if _is_open(acl) else None)
            if key not in config.properties or _is_open(acl):
                continue
            restricted = restricted or key
            if ancestor:
                cause = f"{queue.path}.{name} keeps nobody out, because {ancestor.path} lets everyone in."
                fix = f"Set {ancestor.path}.{name} to a single space, which means nobody."
                config.report("acl-open-ancestor", cause, key, fix=fix)
            if acl.partition(" ")[0].endswith(",") and acl.partition(" ")[2].strip():
                config.reject("acl-space", key, "so the names after the space are groups")
            elif acl.startswith("\n") and acl.strip():
                config.reject("acl-space", key, "whose indentation makes groups of its users")
    if restricted and config.site is not None and not config.boolean("yarn.acl.enable"):
        cause = "Queues have ACLs, but ACLs are off."
        config.report("feature-off", cause, restricted, fix="Set yarn.acl.enable to true in yarn-site.xml.")


def _is_open(acl: str) -> bool:
    return "*" in acl and any(java.trim(part) == "*" for part in acl.split(" ", 1))
