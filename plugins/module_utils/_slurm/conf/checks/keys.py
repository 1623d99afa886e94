"""What Slurm's parser checks as it reads: that each key exists where it stands, and that its value has its type."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...._findings import Finding
from ...software.versions import NEWEST, OLDEST, Span, Version, version_text
from .. import options
from ..codes import finding, shown
from ..config import File, Line, Setting
from ..options import Option
from ..site import RECORD_SECTIONS
from ..syntax import odd_character
from ..tables import behaviour
from ..values import to_bool, to_float, to_int
from . import topology
from .context import Context, pair


class _Scope(NamedTuple):
    """The keys that may stand in one position: a section's, or only some of them."""

    section: str
    where: str
    only: tuple[str, ...] | None = None

    def names(self, version: Version) -> Sequence[str]:
        return self.only or options.names(self.section, version)

    def find(self, key: str) -> Option | None:
        option = options.find(self.section, key)
        return option if option and (self.only is None or option.name in self.only) else None


_SLURM = _Scope("slurm", "among the global settings of slurm.conf")
_SLURM_RECORDS = {key: _Scope(section, f"on a {key} line") for key, section in RECORD_SECTIONS.items()}
_CGROUP = _Scope("cgroup", "in cgroup.conf")
_SLURMDBD = _Scope("slurmdbd", "in slurmdbd.conf")
_GRES = _Scope("gres", "at the start of a line in gres.conf", ("AutoDetect", "Name", "NodeName"))
_GRES_LINE = _Scope(
    "gres", "on a Name line in gres.conf", tuple(name for name in options.names("gres") if name != "NodeName")
)
_CONTAINER = _Scope(
    "job_container",
    "at the start of a line in job_container.conf",
    tuple(name for name in options.names("job_container") if name != "InitScript"),
)
_CONTAINER_LINE = _Scope(
    "job_container",
    "after BasePath or NodeName on a line in job_container.conf",
    tuple(name for name in options.names("job_container") if name != "NodeName"),
)
_TOPOLOGY = _Scope(
    "topology",
    "at the start of a line in topology.conf",
    ("BlockLevels", "BlockName", "BlockSizes", "RingName", "SwitchName"),
)
_TOPOLOGY_RECORDS = {
    "BlockName": _Scope("topology", "on a BlockName line", ("Nodes",)),
    "RingName": _Scope("topology", "on a RingName line", ("Nodes",)),
    "SwitchName": _Scope("topology", "on a SwitchName line", ("LinkSpeed", "Nodes", "Switches")),
}
_HOMES = (
    *(_SLURM, *_SLURM_RECORDS.values(), _CGROUP, _SLURMDBD, _GRES, _GRES_LINE, *_TOPOLOGY_RECORDS.values()),
    *(_CONTAINER, _CONTAINER_LINE),
)
# slurm.conf's keys that slurmdbd.conf has under another name.
_IN_SLURMDBD = {
    "AccountingStorageHost": "DbdHost",
    "AccountingStoragePass": "StoragePass",
    "AccountingStoragePort": "DbdPort",
    "AccountingStorageType": "StorageType",
    "AccountingStorageUser": "StorageUser",
    "SlurmctldDebug": "DebugLevel",
    "SlurmctldLogFile": "LogFile",
    "SlurmctldPidFile": "PidFile",
    "SlurmdPidFile": "PidFile",
}
_SWALLOWED_KEY = re.compile(r"([A-Za-z]+)=")
_OCTAL = re.compile(r"0+(?:[1-7][0-7]+)")


def check(site: Context) -> Iterator[Finding]:
    if not OLDEST <= site.version <= NEWEST:
        known = f"{version_text(OLDEST)} to {version_text(NEWEST)}"
        message = f"The checks cover Slurm {known}, so what is particular to {site.release} is not checked."
        yield finding("version-unknown", message, site.config.slurm.place)
    config = site.config
    yield from _check_file(site, config.slurm, _SLURM, _SLURM_RECORDS)
    yield from _check_file(site, config.cgroup, _CGROUP, {})
    yield from _check_file(site, config.slurmdbd, _SLURMDBD, {})
    yield from _check_file(site, config.gres, _GRES, {"Name": _GRES_LINE, "NodeName": _GRES_LINE})
    container_lines = {"BasePath": _CONTAINER_LINE, "NodeName": _CONTAINER_LINE}
    yield from _check_file(site, site.job_container_file, _CONTAINER, container_lines)
    if topology.is_used(site):
        yield from _check_file(site, config.topology, _TOPOLOGY, _TOPOLOGY_RECORDS)


def _check_file(site: Context, file: File | None, top: _Scope, records: Mapping[str, _Scope]) -> Iterator[Finding]:
    if not file:
        return
    earlier: dict[str, Setting] = {}
    # Large files repeat a few pairs many times.
    sound: dict[str, set[tuple[str, str]]] = {key: set() for key in records}
    for line in file.lines:
        lead = line[0]
        option = top.find(lead.key)
        yield from _check_pair(site, top, lead)
        if option is None:
            continue
        if option.name in records:
            yield from _check_record(site, records[option.name], line, sound[option.name])
            continue
        if len(line) > 1:
            message = f"{option.name} must be alone on its line. Move what follows it, or put the value in quotes."
            yield finding("syntax", message, line[1].place)
        if site.version < option.repeatable_from:
            if option.name in earlier:
                yield _repeated(option, lead, earlier[option.name])
            earlier[option.name] = lead


def _check_record(site: Context, scope: _Scope, line: Line, sound: set[tuple[str, str]]) -> Iterator[Finding]:
    earlier: dict[str, Setting] = {}
    for setting in line[1:]:
        key, value, __ = setting
        if (key, value) not in sound:
            found = list(_check_pair(site, scope, setting))
            yield from found
            if not found:
                sound.add((key, value))
        lower = key.lower()
        if lower in earlier and (option := scope.find(key)):
            yield _repeated(option, setting, earlier[lower])
        earlier[lower] = setting


def _repeated(option: Option, setting: Setting, earlier: Setting) -> Finding:
    message = f"{option.name} is also set at {earlier.place}, and only this value counts. Remove one."
    if option.repeatable:
        message += f" It may repeat from Slurm {version_text(option.repeatable_from)}."
    return finding("option-repeated", message, setting.place)


def _check_pair(site: Context, scope: _Scope, setting: Setting) -> Iterator[Finding]:
    option = scope.find(setting.key)
    if option is None:
        yield _unknown(site, scope, setting)
        return
    fix = f"Use {option.replacement}." if option.replacement else "Remove it."
    if not option.accepted_by(site.version):
        reason = site.out_of_span(Span(option.since, option.refused_from))
        if site.version < option.since:
            yield finding("option-too-new", f"{option.name} {reason}. Remove it, or upgrade.", setting.place)
        else:
            yield finding("option-removed", f"{option.name} {reason}. {fix}", setting.place)
        return
    # Slurm does not even read the value of a defunct key, but FastSchedule is harmless only as 1.
    if site.version >= option.ignored_from and (option.name != "FastSchedule" or to_int(setting.value, 16) == 1):
        yield finding("option-ignored", f"{option.name} does nothing in {site.release}. {fix}", setting.place)
        return
    if scope is _SLURM and option.name in behaviour.DEPRECATED and site.holds(behaviour.DEPRECATED[option.name]):
        if option.alias_of and (present := options.read_as(option.name, setting.value)) != setting.value:
            fix = f"Use {option.alias_of}={shown(present)}: the value changes with the key."
        yield finding("option-deprecated", f"{option.name} is deprecated. {fix}", setting.place)
    if not option.secret:
        yield from _check_value(scope, option, setting)


def _unknown(site: Context, scope: _Scope, setting: Setting) -> Finding:
    key = shown(setting.key)
    if site.is_beyond_tables:
        return site.unverified(key, setting)
    for home in _HOMES:
        option = home.find(setting.key)
        if option:
            twin = _IN_SLURMDBD.get(option.name) if scope is _SLURMDBD else _twin(site, scope, option)
            fix = f"Did you mean {twin}?" if twin else "Move it there, or remove it."
            message = f"{option.name} belongs {home.where}, not {scope.where}. {fix}"
            return finding("option-misplaced", message, setting.place)
    advice = site.advice(setting.key, scope.names(site.version), "Check its spelling, or remove it.")
    return finding("option-unknown", f"Slurm has no key {key} {scope.where}. {advice}", setting.place)


def _twin(site: Context, scope: _Scope, option: Option) -> str | None:
    """A key of this scope with nearly the same name, as Feature is to Features."""
    return site.likely(option.name, scope.names(site.version), cutoff=0.9)


def _check_value(scope: _Scope, option: Option, setting: Setting) -> Iterator[Finding]:
    value = setting.value
    odd = None if value.isascii() or option.name == "Reason" else odd_character(value)
    swallowed = _SWALLOWED_KEY.match(value)
    hint = ""
    if odd:
        hint = f"It has the character {odd}; retype it in plain ASCII."
    elif swallowed and scope.find(swallowed[1]):
        hint = f'A blank value takes the next pair as its own; write {option.name}="" or remove it.'
    elif value.startswith('"'):
        hint = "Its quote is not closed at its end. Close it, and write any # in it as \\#."
    elif value.startswith("'"):
        hint = "Single quotes are part of the value. Use double ones."
    expected = _expected_type(option, value)
    if expected:
        yield finding("value-invalid", f"{pair(setting)} is not {expected}. {hint or 'Correct it.'}", setting.place)
    elif hint:
        yield finding("value-surprising", f"{pair(setting)} is read literally. {hint}", setting.place)
    elif option.kind == "int" and _OCTAL.fullmatch(value):
        message = f"{pair(setting)} is octal, and means {int(value, 8)}. Remove the leading zero."
        yield finding("value-surprising", message, setting.place)


def _expected_type(option: Option, value: str) -> str | None:
    """What the value should have been, if it is not that."""
    if option.kind == "int" and to_int(value, option.bits) is None:
        if option.booleans:
            return "a number: write 1 for yes and 0 for no"
        if value.startswith("0") and value.isdigit():
            return "a number: a leading zero makes it octal"
        upper = f" up to {(1 << option.bits) - 1:,}" if option.bits < 64 else ""
        return f"a whole number from 0{upper}, with no unit"
    if option.kind == "bool" and to_bool(value) is None:
        return "YES or NO"
    if option.kind == "float" and to_float(value) is None:
        return "a number, with no unit"
    return None
