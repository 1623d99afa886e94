"""Reads an ACL as Hadoop's AccessControlList does: users, one space, groups."""

from __future__ import annotations

from . import java

WILDCARD = "*"


def is_wildcard(acl: str) -> bool:
    """Only a * that stands alone on its side means everyone. In `*,` or `ann,*` it is a user's name."""
    return WILDCARD in map(java.trim, acl.split(" ", 1))


def users_and_groups(acl: str) -> tuple[list[str], list[str]]:
    users, __, groups = acl.replace("\n", ",").partition(" ")
    return java.tokens(users, ","), java.tokens(groups, ",")
