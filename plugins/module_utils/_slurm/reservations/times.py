"""A reservation's times, on the controller's wall clock: Slurm repeats a reservation by that, and not by seconds."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from itertools import accumulate
from typing import NamedTuple

from ..conf.values import INFINITE, to_seconds
from .settings import RECURRING, flags_of

# The end of a reservation whose Duration is UNLIMITED. Slurm ends it after a year.
NEVER = datetime.max.replace(microsecond=0)
# Slurm counts seconds since 1970 in 32 bits.
_YEARS = range(1971, 2106)
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_HOURS = {"midnight": 0, "elevenses": 11, "noon": 12, "fika": 15, "teatime": 16}
_FROM_NOW = re.compile(rf"now(?: *([+-]\d{{1,9}})(?:({'|'.join(_UNITS)})s?)?)?")
_DAY = r"(?P<word>today|tomorrow)|(?P<iso>\d{4}-\d\d-\d\d)|(?P<month>\d\d?)[/.](?P<day>\d\d?)(?:[/.](?P<year>\d\d))?"
_CLOCK = rf"(?P<name>{'|'.join(_HOURS)})|(?P<clock>\d\d?:\d\d(?::\d\d)?) *(?P<half>[ap]m)?"
_MOMENT = re.compile(rf"(?:{_DAY})?(?:(?:^|[-t ])(?:{_CLOCK}))?")
_PERIODS = {"HOURLY": timedelta(hours=1), "WEEKLY": timedelta(weeks=1)}
_WEEKDAYS = {"WEEKDAY": range(5), "WEEKEND": range(5, 7)}


class Window(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def of(cls, start: str, end: str) -> Window:
        return cls(datetime.fromisoformat(start), datetime.fromisoformat(end))

    @property
    def length(self) -> timedelta:
        return self.end - self.start


def to_moment(text: str, now: datetime) -> datetime | None:
    """What scontrol would make of the text now. None where it is no time."""
    try:
        if match := _FROM_NOW.fullmatch(text.lower()):
            moment = now + timedelta(seconds=int(match[1] or 0) * _UNITS[match[2] or "second"])
        elif text and (match := _MOMENT.fullmatch(text.lower())):
            moment = _moment(match, now)
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return moment if moment.year in _YEARS else None


def _moment(match: re.Match[str], now: datetime) -> datetime:
    fields = [int(field) for field in match["clock"].split(":")] if match["clock"] else [_HOURS.get(match["name"], 0)]
    hour, minute, second = (*fields, 0, 0)[:3]
    if match["half"]:
        hour = hour - 12 * (hour == 12) + 12 * (match["half"] == "pm")
    clock = time(hour, minute, second)
    if match["iso"]:
        return datetime.combine(date.fromisoformat(match["iso"]), clock)
    if match["month"]:
        year = 2000 + int(match["year"]) if match["year"] else now.year
        moment = datetime.combine(date(year, int(match["month"]), int(match["day"])), clock)
        return moment if match["year"] or moment > now else moment.replace(year=year + 1)
    today = datetime.combine(now, clock)
    return today + timedelta(days=match["word"] == "tomorrow" if match["word"] else today <= now)


def is_relative(text: str) -> bool:
    """Whether the time depends on when it is read."""
    return to_moment(text, datetime(2001, 1, 1)) != to_moment(text, datetime(2003, 1, 1))


def end_of(settings: Mapping[str, str], start: datetime, now: datetime) -> datetime:
    if "Duration" not in settings:
        # A time of day alone is the first after the start.
        text = settings["EndTime"]
        return to_moment(text, start if re.fullmatch(_CLOCK, text.lower()) else now) or start
    seconds = to_seconds(settings["Duration"]) or 0
    # Slurm rounds up to minutes.
    return NEVER if seconds == INFINITE else start + timedelta(minutes=-(-seconds // 60))


def first_window(settings: Mapping[str, str], now: datetime) -> Window:
    start = to_moment(settings["StartTime"], now) or now
    return Window(start, end_of(settings, start, now))


def recurrence(settings: Mapping[str, str]) -> str:
    """Its flag, such as WEEKLY, or an empty string."""
    return next((name for name in flags_of(settings) if name in RECURRING), "")


def period_of(flag: str) -> timedelta:
    return _PERIODS.get(flag, timedelta(days=1))


def next_window(first: Window, flag: str, earliest: datetime) -> Window:
    """The first occurrence that starts no sooner than `earliest`."""
    if first.start >= earliest:
        return first
    period = period_of(flag)
    start = earliest + (first.start - earliest) % period
    while start.weekday() not in _WEEKDAYS.get(flag, range(7)):
        start += period
    return Window(start, start + first.length)


def coincide(one: Mapping[str, str], other: Mapping[str, str], now: datetime) -> bool:
    """Whether two reservations are active at one time, from now on."""

    def unfinished(settings: Mapping[str, str], moment: datetime) -> Window:
        window, flag = first_window(settings, now), recurrence(settings)
        return next_window(window, flag, moment - window.length + timedelta(seconds=1)) if flag else window

    moment = max(now, *(first_window(each, now).start for each in (one, other)))
    # Every recurrence repeats after a week.
    last = moment + timedelta(days=8)
    while moment < last:
        windows = [unfinished(each, moment) for each in (one, other)]
        if any(window.end <= moment for window in windows):
            return False
        if all(window.start <= moment for window in windows):
            return True
        moment = max(window.start for window in windows)
    return False


def longest_gap(recurring: Sequence[Mapping[str, str]], now: datetime) -> timedelta:
    """The longest time for which none of them is active, once all have begun."""
    if not recurring:
        return timedelta.max
    begun = max(now, *(first_window(each, now).start for each in recurring))
    windows = []
    for settings in recurring:
        window = first_window(settings, now)
        # Every recurrence repeats after a week, so two weeks hold each gap whole.
        while window.start < begun + timedelta(weeks=2):
            window = next_window(window, recurrence(settings), max(begun, window.start + timedelta(seconds=1)))
            windows.append(window)
    windows.sort()
    ends = accumulate((window.end for window in windows), max)
    gaps = (window.start - end for end, window in zip(ends, windows[1:]) if end < begun + timedelta(weeks=2))
    return max(timedelta(), *gaps)
