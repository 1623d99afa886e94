"""Finds the members of Unix groups as this host resolves them, and tells who has left from who cannot be seen.

A group's entry does not list those whose primary group it is, and sssd does not list its users. So names are gathered
wherever they show: in the list of all users, in sssd's LDAP server, and among those whom Slurm knows. Whether such a
name is a member is then asked of this host.
"""

from __future__ import annotations

import grp
import os
import pwd
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from ...._host import software
from ...accounts.settings import NAME
from ...conf.values import split
from ...protocol.surveys import UnixGroup
from .sssd import Sssd

# The sources in nsswitch.conf that are always there, and list all their users.
_LOCAL_SOURCES = {"files", "compat", "systemd"}


def resolve(
    names: Collection[str], former: Mapping[str, UnixGroup], known_users: Callable[[], Iterable[str]]
) -> dict[str, UnixGroup]:
    """`former` has the members that the last run found, and `known_users` gives more names that are worth a lookup."""
    entries = {name: entry for name in names if (entry := _entry(name))}
    resolver = _Resolver(entries.values(), former.values(), known_users)
    found: dict[str, UnixGroup] = {}
    for name in sorted(names):
        nobody: UnixGroup = {"members": None, "looked_up": [], "unconfirmed": [], "unfit": [], "fault": ""}
        earlier = former.get(name, nobody)
        found[name] = resolver.group(entries[name], earlier) if name in entries else {**earlier, "fault": "unresolved"}
    return found


def _entry(name: str) -> grp.struct_group | None:
    try:
        return grp.getgrnam(name)
    except KeyError:
        return None


class _Resolver:
    def __init__(
        self,
        entries: Iterable[grp.struct_group],
        former: Iterable[UnixGroup],
        known_users: Callable[[], Iterable[str]],
    ) -> None:
        self._entries = list(entries)
        self._known_users = known_users
        self._local_users = software.local_entries("passwd")
        self._local_groups = software.local_entries("group")
        self._directories = _sources() - _LOCAL_SOURCES
        self._sssd = Sssd() if "sss" in self._directories else None
        # Each user's primary group, which is None for a name that does not resolve.
        self._gids: dict[str, int | None] = {user.pw_name: user.pw_gid for user in reversed(pwd.getpwall())}
        # systemd lists users of its own, so only an earlier member shows that the one directory answers and lists.
        self._enumerates = len(self._directories) == 1 and not self._gids.keys().isdisjoint(
            name for group in former for name in group["members"] or () if name not in self._local_users
        )
        gids = {entry.gr_gid for entry in self._entries}
        self._in_ldap = defaultdict(set, self._sssd.users_by_gid(gids) if self._sssd else {})

    def group(self, entry: grp.struct_group, earlier: UnixGroup) -> UnixGroup:
        had, local = set(earlier["members"] or ()), self._local_groups.get(entry.gr_name)
        listed = set(entry.gr_mem)
        # What the directory has just said of an earlier member needs no second look.
        primary = self._in_ldap[entry.gr_gid] & had
        names = (had - listed - primary) | (self._in_ldap[entry.gr_gid] - had)
        primary |= {name for name in names if self._gid(name) == entry.gr_gid} | self._others[entry.gr_gid]
        members = listed | primary
        if not listed and not local and self._hides_members:
            names = had.union(self._candidates, self._sssd.members(entry.gr_name) if self._sssd else ())
            members |= {name for name in names if entry.gr_gid in self._groups(name)}
        missing = had - members - self._local_users.keys()
        is_silent = bool(self._sssd and self._sssd.is_silent and (missing or not local))
        unconfirmed = missing if is_silent else self._unseen(missing.intersection(earlier["looked_up"]))
        fit = {name for name in members if NAME.fullmatch(name)} | unconfirmed
        return {
            "members": sorted(fit),
            "looked_up": sorted(fit.difference(self._local_users, split(local[-1]) if local else listed)),
            "unconfirmed": sorted(unconfirmed),
            "unfit": sorted(members - fit),
            "fault": "silent" if is_silent else "",
        }

    def _unseen(self, names: set[str]) -> set[str]:
        """Those who do not resolve, unless the directory is known to answer. Silence looks like a deleted user."""
        unseen = {name for name in names if self._gid(name) is None}
        if unseen and self._sssd and self._directories == {"sss"}:
            return unseen - self._sssd.deleted(unseen)
        return set() if not self._directories or (self._enumerates and not self._sssd) else unseen

    @cached_property
    def _others(self) -> dict[int, set[str]]:
        """By primary group, the users whom this host lists, and where it does not list all, those known by name."""
        is_searched = self._directories == {"sss"} and self._sssd and self._sssd.is_whole
        found = defaultdict(set)
        for name in [*self._gids, *(self._candidates if self._directories and not is_searched else ())]:
            if (gid := self._gid(name)) is not None:
                found[gid].add(name)
        return found

    @cached_property
    def _candidates(self) -> set[str]:
        return {*self._known_users(), *(name for entry in self._entries for name in entry.gr_mem)}

    @cached_property
    def _hides_members(self) -> bool:
        """winbind leaves the members out of a group's entry by default, and sssd with ignore_group_members."""
        return "winbind" in self._directories or bool(self._sssd and self._sssd.ignores_members)

    def _gid(self, name: str) -> int | None:
        if name not in self._gids:
            user = software.account(name)
            self._gids[name] = user["gid"] if user else None
        return self._gids[name]

    def _groups(self, name: str) -> list[int]:
        gid = self._gid(name)
        return [] if gid is None else os.getgrouplist(name, gid)


def _sources() -> set[str]:
    path = Path("/etc/nsswitch.conf")
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    lines = re.findall(r"(?m)^\s*(?:passwd|group)(?:_compat)?:([^#\n]*)", text)
    return set(re.sub(r"\[.*?\]", " ", " ".join(lines)).split())
