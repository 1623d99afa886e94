"""Renders the roles' templates on the control machine, once for a whole cluster."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_ROLES = Path(__file__).resolve().parents[3] / "roles"


@cache
def _environment(role: str) -> jinja2.Environment:
    """Plain Jinja, not Ansible's: the data is finished, and nothing in it may be evaluated again."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ROLES / role / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def render(role: str, template: str, /, **data: Any) -> str:
    return _environment(role).get_template(f"{template}.j2").render(**data)
