"""Settings that do nothing, or stop a daemon, without another one. The rows are in tables/prerequisites.py."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from ...._findings import Finding
from .. import options
from ..codes import finding, shown
from ..config import Setting
from ..meaning import canonical, enforced
from ..tables.plugins import FAMILIES
from ..tables.prerequisites import DEFAULTS, PRESENT, ROWS, Need, Row, Term
from ..tables.words import VOCABULARIES
from ..values import split
from .context import Context, pair

_OFF = re.compile(r"0*|-1|no|false|off|infinite|unlimited|00:00:00|(\w+/)?(none|default)", re.IGNORECASE)


def check(site: Context) -> Iterator[Finding]:
    """A setting gets one finding, however many rows it fails."""
    settings = _Settings(site)
    failed: dict[tuple[Setting, str], list[Row]] = defaultdict(list)
    for row in ROWS:
        # Nodes are many, and have one cause.
        asking = list(islice(settings.asking(row.subject), 1 if row.subject.section == "node" else None))
        if asking and site.holds(row.holds_in) and settings.lacks(row.need):
            for each in asking:
                failed[each].append(row)
    for (setting, subject), rows in failed.items():
        yield _finding(site, setting, subject, rows)


def _finding(site: Context, setting: Setting, subject: str, rows: list[Row]) -> Finding:
    if fatal := next((row for row in rows if site.holds(row.refused_in)), None):
        message = f"{subject} needs {fatal.need.name}, without which {site.release} does not start."
        return finding("setting-missing", f"{message} {fatal.need.fix}, or remove it.", setting.place)
    first = rows[0]
    alike = list(dict.fromkeys(row.need.name for row in rows if row.subject == first.subject))
    fix = first.need.fix if len(alike) == 1 else "Set them"
    message = f"{subject} {first.effect} without {' and '.join(alike)}. {fix}, or remove it."
    return finding(first.code, message, setting.place)


class _Settings:
    """Answers the table's terms from a site's files."""

    def __init__(self, site: Context) -> None:
        self._site = site
        self._keys: dict[str, list[str]] = {}
        priority = "priority/multifactor" if site.is_multifactor else "priority/basic"
        self._defaults = {
            **DEFAULTS,
            "slurm": {**DEFAULTS["slurm"], "SelectType": site.select_type, "PriorityType": priority},
        }

    def asking(self, term: Term) -> Iterator[tuple[Setting, str]]:
        """The settings that the term covers and that ask for something, each with the way to name it."""
        for key, setting in self._written(term):
            value = _plain(term.section, key, setting.value)
            default = DEFAULTS.get(term.section, {}).get(key)
            if default and value.lower() == canonical(term.section, key, default).lower():
                continue
            if term.words in ("", PRESENT):
                if _holds(term, value):
                    # Any value of acct_gather.conf may be a password, and those of oci.conf are long.
                    yield setting, pair(setting) if term.section in options.SECTIONS else shown(key)
            elif words := _words(term, setting.value):
                yield setting, f"{key}={shown(','.join(words))}"

    def lacks(self, need: Need) -> bool:
        """False too where that is not known."""
        return not any(map(self._may_hold, need.terms))

    def _may_hold(self, term: Term) -> bool:
        file = self._site.file_of(term.section)
        # The hosts may have a file that is not here.
        if file is None or not file.complete:
            return True
        written = list(self._written(term))
        if not written and (default := self._defaults.get(term.section, {}).get(term.keys)):
            return _holds(term, default)
        return any(
            _holds(term, _in_effect(term.section, key, setting.value)) or _is_unknown(term.section, key, setting.value)
            for key, setting in written
        )

    def _written(self, term: Term) -> Iterator[tuple[str, Setting]]:
        if term.section not in self._keys:
            self._keys[term.section] = self._site.keys_of(term.section)
        pattern = re.compile(term.keys.replace(" ", "|"), re.IGNORECASE)
        for key in filter(pattern.fullmatch, self._keys[term.section]):
            yield from ((key, setting) for setting in self._site.settings_of(term.section, key))


def _plain(section: str, key: str, value: str) -> str:
    return canonical(section, key, value) if section in options.SECTIONS else value


def _in_effect(section: str, key: str, value: str) -> str:
    return ",".join(enforced(value)) if key == "AccountingStorageEnforce" else _plain(section, key, value)


def _holds(term: Term, value: str) -> bool:
    if term.words == PRESENT:
        return True
    return bool(_words(term, value)) if term.words else not _OFF.fullmatch(value)


def _words(term: Term, value: str) -> list[str]:
    pattern = re.compile(rf"(\w+/)?({term.words.replace(' ', '|')})(=.*)?", re.IGNORECASE)
    return list(filter(pattern.fullmatch, split(value)))


def _is_unknown(section: str, key: str, value: str) -> bool:
    """A site's own plugin may do what is needed, and a misspelt word has a finding already."""
    if family := FAMILIES.get((section, key)):
        return any(word.rpartition("/")[2] not in family.names for word in split(value))
    vocabulary = VOCABULARIES.get((section, key))
    if vocabulary is None or (vocabulary.also and vocabulary.also.fullmatch(value)):
        return False
    return any(word.lower() not in vocabulary.words for word in split(value))
