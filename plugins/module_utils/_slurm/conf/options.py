"""Looks up Slurm's options by name. The rows are in tables/."""

from __future__ import annotations

from ..software.versions import Version
from .tables import records, siblings, slurm_conf
from .tables.option import Option
from .tables.plugins import OLD_PREFIXES

__all__ = ["ALIASES", "PASSWORDS", "SECTIONS", "SPELLINGS", "Option", "find", "find_all", "names", "read_as", "renewed"]

_ROWS = {
    "slurm": slurm_conf.GLOBAL,
    "node": records.NODE,
    "partition": records.PARTITION,
    "nodeset": records.NODESET,
    "downnodes": records.DOWNNODES,
    "frontend": records.FRONTEND,
    "poweraction": records.POWERACTION,
    "cgroup": siblings.CGROUP,
    "gres": siblings.GRES,
    "job_container": siblings.JOB_CONTAINER,
    "topology": siblings.TOPOLOGY,
    "slurmdbd": siblings.SLURMDBD,
}
_BY_NAME = {section: {option.name.lower(): option for option in rows} for section, rows in _ROWS.items()}

SECTIONS = tuple(_ROWS)
PASSWORDS = tuple(option.name for rows in _ROWS.values() for option in rows if option.secret)
# By section: the documented spelling of each lower-case name, and the proper name of each alias.
SPELLINGS = {section: {option.name.lower(): option.name for option in rows} for section, rows in _ROWS.items()}
ALIASES = {section: {row.name: row.alias_of for row in rows if row.alias_of} for section, rows in _ROWS.items()}


def find(section: str, name: str) -> Option | None:
    """The option with this name in any letter case, whichever releases have it."""
    return _BY_NAME[section].get(name.lower())


def find_all(name: str) -> list[Option]:
    """The options with this name, in any section."""
    return [option for section in SECTIONS if (option := find(section, name))]


def names(section: str, version: Version | None = None) -> list[str]:
    """Every name in the section, or with a version, only those that it accepts."""
    return [option.name for option in _ROWS[section] if version is None or option.accepted_by(version)]


def read_as(key: str, text: str) -> str:
    """The value as Slurm reads it after exactly this key."""
    return text.replace(*OLD_PREFIXES[key.lower()]) if key.lower() in OLD_PREFIXES else text


def renewed(section: str, name: str, text: str) -> str:
    """The value to write after an option's present name, where it may have been meant for an old one."""
    for key in (name, *(alias for alias, present in ALIASES[section].items() if present == name)):
        text = read_as(key, text)
    return text
