"""One text for each value that has many spellings, so that the inventory's and the ResourceManager's compare equal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..hadoop.acl import WILDCARD, is_wildcard, users_and_groups
from ..hadoop.resources import Vector

NONE = "none"


def acl_text(acl: str) -> str:
    """For an ACL as a file has it."""
    return reported_acl_text(WILDCARD if is_wildcard(acl) else acl)


def reported_acl_text(acl: str) -> str:
    """Hadoop reports everyone as exactly `*`. It reports `*,`, which names one user, as `* `."""
    if acl == WILDCARD:
        return "everyone"
    named = [f"{kind} {list_text(names)}" for kind, names in zip(("users", "groups"), users_and_groups(acl)) if names]
    return f"({'; '.join(named)})" if named else "nobody"


def list_text(names: Iterable[str]) -> str:
    return ",".join(sorted({line_text(name) for name in names})) or NONE


def line_text(text: str) -> str:
    """XML does not keep every kind of line end."""
    return " ".join(text.split())


def flag_text(is_on: bool) -> str:
    return "true" if is_on else "false"


def resources_text(memory: object, vcores: object) -> str:
    return f"[memory={memory},vcores={vcores}]" if str(memory) != "0" else NONE


def vector_text(vector: Vector) -> str:
    amounts = [f"{name}={amount:.7g}{unit}" for name, (amount, unit) in sorted(vector.items()) if amount]
    return f"[{','.join(amounts)}]" if amounts else NONE


def template_text(template: Mapping[str, str]) -> str:
    """A state of RUNNING is the default. The role spells it out for a moment, to start the queues of a template."""
    pairs = [f"{name}={line_text(value)}" for name, value in sorted(template.items())]
    pairs = [pair for pair in pairs if pair != "state=RUNNING"]
    return f"({'; '.join(pairs)})" if pairs else NONE
