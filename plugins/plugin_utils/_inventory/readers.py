"""Finds out whether a site's own variables, playbooks, roles or templates read a variable."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ansible import constants

from .run import Run

# Where Ansible's own layout keeps what may read a variable.
_FOLDERS = ("group_vars", "handlers", "host_vars", "playbooks", "roles", "tasks", "templates", "vars")
_BESIDE_THEM = (".yml", ".yaml", ".j2")
_COLLECTION = Path(__file__).resolve().parents[3]
_OUR_OWN = (_COLLECTION / "roles", _COLLECTION / "playbooks")
_MAX_BYTES = 1 << 20
_JINJA = r"\{\{(?:(?!\}\}).)*|\{%(?:(?!%\}).)*"
# These keywords take an expression without braces, or a list of them.
_EXPRESSION = r"^[ \t-]*(?:when|that|until|var|changed_when|failed_when):[^\n]*(?:\n[ \t]*(?:- )?[^\n:]*$)*"
_CODE = re.compile(f"{_JINJA}|{_EXPRESSION}", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*#[^\n]*", re.MULTILINE)
# A variable may exist only to hold an anchor.
_ANCHOR = re.compile(r"^[ \t]*(\w+):[ \t]*&", re.MULTILINE)


def read_in_files(run: Run, names: Collection[str]) -> set[str]:
    """Those of the names that the site's files use. It opens many files, so ask only about suspects."""
    read: set[str] = set()
    if not names:
        return read
    for path in dict.fromkeys(_site_files(run)):
        text = _text_of(path)
        if any(name in text for name in names):
            # In a template, Jinja runs in comments too.
            text = _COMMENT.sub("", text) if path.suffix in constants.YAML_FILENAME_EXTENSIONS else text
            read.update(_ANCHOR.findall(text), re.findall(r"\w+", " ".join(_CODE.findall(text))))
    return read.intersection(names)


def _site_files(run: Run) -> Iterator[Path]:
    """A site that runs our playbooks has its own beside the inventory, or in the working directory."""
    inventories = [Path(folder).resolve() for folder in run.inventory_folders()]
    tops = [*inventories, *(folder.parent for folder in inventories), *map(Path, run.play_folders()), Path.cwd()]
    yield from map(Path, run.task_vars.get("ansible_inventory_sources", []))
    folders = [*map(Path, constants.DEFAULT_ROLES_PATH), *(Path(role.get_role_path()) for role in run.play.get_roles())]
    for top in tops:
        if _is_the_sites(top):
            yield from (path for suffix in _BESIDE_THEM for path in top.glob(f"*{suffix}"))
            folders += [top / name for name in _FOLDERS]
    for folder in filter(_is_the_sites, dict.fromkeys(folder.resolve() for folder in folders)):
        for parent, children, files in os.walk(folder):
            children[:] = [name for name in children if not name.startswith(".") and not _is_payload(parent, name)]
            yield from (Path(parent, name) for name in files)


def _is_payload(parent: str, name: str) -> bool:
    """Ansible copies a role's files as they are, and they may be many. A role or a group may have that name too."""
    return name == "files" and Path(parent).name not in _FOLDERS


def _is_the_sites(folder: Path) -> bool:
    return not any(map(folder.resolve().is_relative_to, _OUR_OWN))


def _text_of(path: Path) -> str:
    try:
        return path.read_text(errors="replace") if path.is_file() and path.stat().st_size <= _MAX_BYTES else ""
    except OSError:
        return ""
