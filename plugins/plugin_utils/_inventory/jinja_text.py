"""What can be told of a variable's Jinja without evaluating it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._secrets import is_named_like_password
from .._ansible.ansible_releases import is_template

_NAME = re.compile(r"[A-Za-z_]\w*")
_EXPRESSION = re.compile(r"\s*\{[{%].*[%}]\}\s*", re.DOTALL)


def templates_in(raw: Any) -> Iterator[str]:
    """The texts with Jinja in a variable as it was written. Check its size first."""
    if isinstance(raw, (Mapping, list, tuple)):
        for child in raw.values() if isinstance(raw, Mapping) else raw:
            yield from templates_in(child)
    elif is_template(raw):
        yield raw


def words_in(template: str) -> list[str]:
    """Whatever may be the name of a variable."""
    return _NAME.findall(template)


# The cause and the advice for such a text.
FAILED_PASSWORD = "its Jinja failed", "If its braces are not Jinja, write !unsafe before it."


def may_be_password(name: str, raw: object) -> bool:
    """Whether text with braces may be a password that only looks like Jinja. Jinja's errors would quote it."""
    return is_named_like_password(name) and not _EXPRESSION.fullmatch(str(raw))
