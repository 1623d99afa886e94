"""Reads numbers, booleans, times and lists as Slurm does. Each function gives None for what Slurm refuses."""

from __future__ import annotations

import re

INFINITE = -1

_ENDLESS = ("UNLIMITED", "INFINITE")
_BOOLEANS = {"yes": True, "up": True, "true": True, "1": True, "no": False, "down": False, "false": False, "0": False}
# C's notation. The bounds on length keep int() quick; longer numbers overflow anyway.
_INTEGER = re.compile(r"\s*\+?(?:0[xX]([0-9a-fA-F]{1,64})|(0[0-7]{0,64})|([1-9][0-9]{0,64}))|", re.ASCII)
FLOAT = re.compile(r"\s*[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?|nan)", re.A | re.I)
# Days, and then up to three fields. Slurm lets the hours be left out after the dash.
_TIME = re.compile(r"(?:([0-9]{1,32})-)?([0-9]{1,32}(?::[0-9]{1,32}){0,2})|([0-9]{1,32})-")
_LEADING_INTEGER = re.compile(r"\s*[-+]?[0-9]{1,32}", re.ASCII)
_COUNT = re.compile(r"([0-9]{1,32})(?:([kmgtp])(ib|b)?)?", re.IGNORECASE)
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def to_bool(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower())


def to_int(text: str, bits: int) -> int | None:
    """An unsigned number of that width. UNLIMITED is the largest one, and 010 is 8."""
    largest = (1 << bits) - 1
    # Nearly all are short and decimal.
    if text.isdigit() and text.isascii() and text[0] != "0" and len(text) < 20:
        return int(text) if int(text) <= largest else None
    if text.upper() in _ENDLESS:
        return largest
    kilo = bits > 16 and text[-1:] in ("k", "K")
    match = _INTEGER.fullmatch(text[:-1] if kilo else text)
    if not match:
        return None
    hexadecimal, octal, decimal = match.groups()
    number = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal or 0)
    number *= 1024 if kilo else 1
    return number if number <= largest else None


def to_float(text: str) -> float | None:
    if text.upper() in _ENDLESS:
        return float("inf")
    return float(text or 0) if not text or FLOAT.fullmatch(text) else None


def to_seconds(text: str) -> int | None:
    """The length of M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, or INFINITE."""
    if text.upper() in (*_ENDLESS, "-1"):
        return INFINITE
    if text[:1] == "-" and text[1:].isascii() and text[1:].isdigit():
        # Slurm takes "-0" for zero, and other negative days for an error.
        return None if text.strip("-0") else 0
    match = _TIME.fullmatch(text)
    if not match:
        return None
    days = match[1] or match[3]
    fields = [int(field) for field in (match[2] or "0").split(":")]
    units = (3600, 60, 1) if days or len(fields) == 3 else (60, 1)
    seconds = int(days or 0) * 86400 + sum(field * unit for field, unit in zip(fields, units))
    return seconds if seconds < 1 << 31 else None


def time_text(seconds: int) -> str:
    if seconds == INFINITE:
        return "INFINITE"
    days, rest = divmod(seconds, 86400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    return f"{days}-{clock}" if days else clock


def leading_int(text: str) -> int:
    """C's atoi: the digits at the start, or 0."""
    match = _LEADING_INTEGER.match(text)
    return int(match[0]) if match else 0


def to_count(text: str) -> int | None:
    """A GRES count, which may have a suffix such as K, KiB or KB."""
    match = _COUNT.fullmatch(text)
    if not match:
        return None
    power = "kmgtp".index(match[2].lower()) + 1 if match[2] else 0
    base = 1000 if (match[3] or "").lower() == "b" else 1024
    return int(int(match[1]) * base**power)


def to_ranges(text: str) -> list[range] | None:
    """A list of CPU or core numbers such as 0-3,8."""
    ranges = []
    for item in split(text.strip("[]")):
        match = _RANGE.fullmatch(item)
        if not match or int(match[1]) > int(match[2] or match[1]):
            return None
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return ranges


def split(text: str) -> list[str]:
    """The items of a comma-separated list. Slurm skips empty ones."""
    return [item for item in text.split(",") if item]
