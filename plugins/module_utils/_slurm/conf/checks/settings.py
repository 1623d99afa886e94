"""The value of each setting in force, taken alone: its words, its form and its bounds."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding, are_opposites
from ...software.versions import Span
from .. import options
from ..codes import finding, shown
from ..config import Setting
from ..options import Option
from ..tables.formats import BOUNDS, FORMATS, PARAMETER_BOUNDS, SUSPEND_TIME_RANGE_CHECKED, Bounds
from ..tables.parameters import DEFUNCT, PARAMETERS
from ..tables.words import VOCABULARIES, Vocabulary
from ..values import INFINITE, leading_int, split, to_int, to_seconds
from .context import Context, pair

_PORTS = re.compile(r"\+?([0-9]{1,18})(?:-([0-9]{1,18}).*)?")
_MOST_WORDS_LISTED = 12
_PASSWORD_ADVICE = {
    "AccountingStoragePass": "The database's password belongs in StoragePass in slurmdbd.conf.",
    "JobCompPass": "Give this database account no other rights, or record jobs through slurmdbd.",
}
_ROWS = [(section, options.find(section, name)) for section in options.SECTIONS for name in options.names(section)]
_TIMES = [(section, option.name) for section, option in _ROWS if option and option.kind == "time"]


def check(site: Context) -> Iterator[Finding]:
    for section, option, setting in site.in_force(VOCABULARIES):
        yield from _check_words(site, option, setting, VOCABULARIES[section, option.name])
    for section, option, setting in site.in_force(BOUNDS):
        yield from _check_bounds(site, option, setting, BOUNDS[section, option.name])
    for section, option, setting in site.in_force(FORMATS):
        form = FORMATS[section, option.name]
        if option.name == "SuspendTime" and _is_out_of_range(site, section, setting.value):
            yield finding("value-invalid", f"{pair(setting)} is out of range. Write seconds, or -1.", setting.place)
        elif not form.pattern.fullmatch(setting.value):
            yield _bad(site, form.refused_in, f"{pair(setting)} is not {form.expected}", setting)
    for section, option, setting in site.in_force(_TIMES):
        yield from _check_time(section, option, setting)
    for __, option, setting in site.in_force(("slurm", name) for name in PARAMETERS):
        yield from _check_parameters(site, option, setting)
    for __, _option, setting in site.in_force([("slurm", "SlurmctldPort")]):
        yield from _check_ports(setting)
    for __, option, setting in site.in_force(("slurm", name) for name in _PASSWORD_ADVICE):
        yield from _check_password(option, setting)


def _bad(site: Context, refused_in: Span, cause: str, setting: Setting, fix: str = "Correct it.") -> Finding:
    if site.holds(refused_in):
        return finding("value-invalid", f"{cause}. {fix}", setting.place)
    return finding("value-ignored", f"{cause}, so Slurm will not use it as written. {fix}", setting.place)


def _check_words(site: Context, option: Option, setting: Setting, vocabulary: Vocabulary) -> Iterator[Finding]:
    for word in split(setting.value) if option.is_list else [setting.value]:
        spelling, span = vocabulary.words.get(word.lower(), (word, None))
        if span and site.holds(span):
            continue
        if span:
            code = "value-unavailable" if site.holds(vocabulary.refused_in) else "value-ignored"
            yield finding(code, f"{option.name}={spelling} {site.out_of_span(span)}. Remove it.", setting.place)
        elif vocabulary.also and vocabulary.also.fullmatch(word):
            continue
        elif site.is_beyond_tables:
            yield site.unverified(f"{option.name}={shown(word)}", setting)
        else:
            known = [name for name, span in vocabulary.words.values() if site.holds(span)]
            listed = f"Choose from {', '.join(known)}." if len(known) <= _MOST_WORDS_LISTED else "See Slurm's manual."
            cause = f"{shown(word)} is not a value of {option.name}"
            yield _bad(site, vocabulary.refused_in, cause, setting, site.advice(word, known, listed))


def _check_bounds(site: Context, option: Option, setting: Setting, bounds: Bounds) -> Iterator[Finding]:
    number = to_int(setting.value, option.bits)
    if number is not None:
        yield from _check_number(site, pair(setting), number, bounds, setting)


def _check_number(site: Context, what: str, number: int, bounds: Bounds, setting: Setting) -> Iterator[Finding]:
    if number < bounds.low:
        yield _bad(site, bounds.refused_in, f"{what} is too small", setting, f"Set {bounds.low} or more.")
    elif bounds.high is not None and number > bounds.high:
        yield _bad(site, bounds.refused_in, f"{what} is too large", setting, f"Set {bounds.high} or less.")


def _is_out_of_range(site: Context, section: str, seconds: str) -> bool:
    return (
        site.holds(SUSPEND_TIME_RANGE_CHECKED[section]) and seconds != "-1" and not 0 <= leading_int(seconds) < 1 << 32
    )


def _check_time(section: str, option: Option, setting: Setting) -> Iterator[Finding]:
    seconds = to_seconds(setting.value)
    if seconds is None:
        fix = "Write minutes, MM:SS, HH:MM:SS, days-HH:MM:SS or INFINITE."
        code = "value-ignored" if section == "slurmdbd" else "value-invalid"
        yield finding(code, f"{pair(setting)} is not a time. {fix}", setting.place)
    elif option.name == "PriorityCalcPeriod" and seconds in (0, INFINITE):
        yield finding("value-invalid", f"{pair(setting)} is not a period. Set 1 minute or more.", setting.place)


def _check_parameters(site: Context, option: Option, setting: Setting) -> Iterator[Finding]:
    """Of unknown words, only near misses are reported, because Slurm has undocumented parameters too."""
    known = PARAMETERS[option.name]
    for item in split(setting.value):
        word = item.partition("=")[0].strip()
        if word.lower() in DEFUNCT and site.version >= DEFUNCT[word.lower()]:
            message = f"{word} in {option.name} is obsolete, and does nothing in {site.release}. Remove it."
            yield finding("value-ignored", message, setting.place)
        elif word.lower() not in known and (nearest := site.nearest(word, known.values(), cutoff=0.85)):
            # Slurm finds many words anywhere in the text, so no_bf_continue turns bf_continue on.
            rest = f"so Slurm ignores it. Did you mean {nearest}?"
            rest = "and does not do what it says. Remove it." if are_opposites(word, nearest) else rest
            yield finding("value-ignored", f"{shown(word)} is not a word of {option.name}, {rest}", setting.place)
    for word, bounds in PARAMETER_BOUNDS.get(option.name, {}).items():
        number = site.parameter(option.name, word)
        # -1 turns backfill off.
        if number is not None and (word, number) != ("bf_interval", -1):
            yield from _check_number(site, f"{word}={number} in {option.name}", number, bounds, setting)


def _check_ports(setting: Setting) -> Iterator[Finding]:
    match = _PORTS.fullmatch(setting.value)
    if not match or int(match[1]) == 0 or (match[2] and int(match[2]) <= int(match[1])):
        message = f"{pair(setting)} is neither a port nor a rising range. Write one such as 6817 or 6810-6817."
        yield finding("value-invalid", message, setting.place)
    elif int(match[2] or match[1]) > 65535:
        yield finding("value-surprising", f"{pair(setting)} is above 65535. Choose a lower port.", setting.place)


def _check_password(option: Option, setting: Setting) -> Iterator[Finding]:
    # With slurmdbd, AccountingStoragePass names a munge socket.
    if setting.value and not setting.value.startswith(("/", "socket=")):
        fix = _PASSWORD_ADVICE[option.name]
        message = f"{option.name} looks like a password, and every user can read slurm.conf. {fix}"
        yield finding("password-exposed", message, setting.place)
