"""Warns about ACLs that keep nobody out, or name other people than was meant."""

from __future__ import annotations

from ..hadoop.acl import is_wildcard
from ..queues.model import Queue, Tree
from ..queues.settings import ACLS, ADMINISTER, SUBMIT
from ..reading.config import Config
from ..running.access import ACLS_ON, ADMINISTRATORS, Access
from ..running.obstacles import lineage


def check_acls(config: Config, tree: Tree) -> None:
    restricted = None
    for name in ACLS:
        open_ancestors: dict[str, Queue | None] = {}
        for queue in tree.by_path.values():
            acl, key = queue.settings[name], queue.prefix + name
            ancestor = open_ancestors[queue.parent.path] if queue.parent else None
            open_ancestors[queue.path] = ancestor or (queue if is_wildcard(acl) else None)
            if key not in config.properties or is_wildcard(acl):
                continue
            restricted = restricted or key
            if ancestor:
                cause = f"{queue.path}.{name} restricts nobody, because {ancestor.path} allows everyone."
                fix = f"Set {ancestor.path}.{name} to a single space, which means nobody."
                config.report("acl-open-ancestor", cause, key, fix=fix)
            if acl.partition(" ")[0].endswith(",") and acl.partition(" ")[2].strip():
                config.reject("acl-space", key, "so the names after the space are groups")
            elif acl.startswith("\n") and acl.strip():
                config.reject("acl-space", key, "and its indentation makes Hadoop read the users as groups")
    access = Access(config)
    _check_administrators(config, tree, access)
    if restricted and not access.is_enforced:
        cause = "Queues have ACLs, but ACLs are off."
        config.report("feature-off", cause, restricted, fix=f"Set {ACLS_ON} to true in yarn-site.xml.")
    elif restricted and access.administrators.everyone:
        cause = f"Queues have ACLs, but {ADMINISTRATORS} lets everyone kill any application."
        config.report("acl-everyone-kills", cause, ADMINISTRATORS, restricted)


def _check_administrators(config: Config, tree: Tree, access: Access) -> None:
    """Whoever administers a queue may submit to it, so an open list of those undoes every list of submitters below."""
    reported = set()
    for queue in tree.by_path.values():
        if access.named_by(ADMINISTER, queue).everyone and not access.named_by(SUBMIT, queue).everyone:
            *__, highest = (each for each in lineage(queue) if is_wildcard(each.settings[ADMINISTER]))
            if highest not in reported:
                reported.add(highest)
                cause = (
                    f"Everyone may submit to {queue.path} and kill its applications, "
                    f"because everyone administers {highest.path}."
                )
                fix = f"Set {highest.path}.{ADMINISTER} to a single space, which means nobody."
                config.report("acl-open-ancestor", cause, highest.prefix + ADMINISTER, queue.prefix + SUBMIT, fix=fix)
