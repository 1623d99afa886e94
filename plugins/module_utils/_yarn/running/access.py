"""Who may submit to a queue and who may kill in it, with its ancestors and the cluster's administrators counted."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..hadoop.acl import is_wildcard, users_and_groups
from ..queues.leaves import PRIORITY_ACL, has_priorities, priority_groups
from ..queues.model import Queue
from ..queues.settings import ADMINISTER, SUBMIT
from ..reading.config import Config

ACLS_ON = "yarn.acl.enable"
ADMINISTRATORS = "yarn.admin.acl"


class User(NamedTuple):
    name: str
    # The first is the primary group.
    groups: tuple[str, ...] = ()


class People(NamedTuple):
    users: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    everyone: bool = False

    def include(self, user: User) -> bool:
        return self.everyone or user.name in self.users or not self.groups.isdisjoint(user.groups)

    def plus(self, others: People) -> People:
        if self.everyone or others == NOBODY:
            return self
        return others if others.everyone else People(self.users | others.users, self.groups | others.groups)

    def __str__(self) -> str:
        named = [*_listed("user", self.users), *_listed("group", self.groups)]
        return "everyone" if self.everyone else " and ".join(named) or "nobody"


NOBODY, EVERYONE = People(), People(everyone=True)


@lru_cache(maxsize=1024)
def parse_acl(acl: str) -> People:
    users, groups = users_and_groups(acl)
    return EVERYONE if is_wildcard(acl) else People(frozenset(users), frozenset(groups))


class Access:
    """Without yarn-site.xml, ACLs are taken to be on, and the cluster to have no administrators."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.is_enforced = config.site is None or config.boolean(ACLS_ON)
        administrators = config.get(ADMINISTRATORS)
        self.administrators = (
            NOBODY if config.site is None else parse_acl("*" if administrators is None else administrators)
        )
        self._inherited: dict[tuple[Queue, str], People] = {}

    def submitters(self, queue: Queue) -> People:
        """Whoever administers a queue may submit to it. The cluster's administrators may not, as such."""
        return self.named_by(SUBMIT, queue).plus(self.named_by(ADMINISTER, queue)) if self.is_enforced else EVERYONE

    def killers(self, queue: Queue) -> People:
        """Beside an application's own user, and those whom the application itself names."""
        return self.named_by(ADMINISTER, queue).plus(self.administrators) if self.is_enforced else EVERYONE

    def with_priority(self, queue: Queue) -> People:
        """Every application has a priority, so a leaf that lists who may have one rejects all other submitters."""
        people, key = NOBODY, queue.prefix + PRIORITY_ACL
        is_read = self.is_enforced and queue.is_leaf and not queue.is_created and has_priorities(self._config)
        groups = list(priority_groups(self._config.peek(key))) if is_read and key in self._config.properties else []
        for fields in groups:
            # Hadoop takes the first list for users and the second for groups, whatever their keys are.
            people = people.plus(parse_acl(" ".join(value for name, value in fields if name in ("user", "group"))))
        return people if groups else EVERYONE

    def named_by(self, acl: str, queue: Queue) -> People:
        if (queue, acl) not in self._inherited:
            above = self.named_by(acl, queue.parent) if queue.parent else NOBODY
            self._inherited[queue, acl] = above.plus(parse_acl(queue.settings[acl]))
        return self._inherited[queue, acl]


def _listed(kind: str, names: Iterable[str]) -> list[str]:
    ordered = sorted(names)
    return [f"the {kind}{'s' * (len(ordered) > 1)} {', '.join(ordered)}"] if ordered else []
