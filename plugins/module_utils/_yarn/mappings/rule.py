"""One rule that places applications, from either of Hadoop's two notations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

USER, GROUP, APPLICATION = "user", "group", "application"
PLACE, REJECT, SET_DEFAULT, SKIP = "place", "reject", "setDefaultQueue", "skip"
USER_NAME, PRIMARY, SECONDARY = "%user", "%primary_group", "%secondary_group"


class Rule(NamedTuple):
    # The property that holds it, and its name in a message.
    key: str
    name: str
    kind: str
    matches: str
    target: str
    action: str = PLACE
    creates: bool = True
    # What happens, from Hadoop 3.4, where the target is not a leaf.
    fallback: str = "placeDefault"

    @property
    def is_for_everyone(self) -> bool:
        return self.kind == USER and self.matches == USER_NAME

    def is_for(self, user: str, groups: Sequence[str]) -> bool:
        """An application's name is not known, so no rule on it matches."""
        return self.matches in groups if self.kind == GROUP else self.kind == USER and self.matches in (USER_NAME, user)
