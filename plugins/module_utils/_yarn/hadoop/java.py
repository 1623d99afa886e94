"""The parts of Java whose exact behaviour decides a verdict. Each parser raises ValueError where Java throws."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Collection
from functools import lru_cache

_BLANKS = "".join(map(chr, range(33)))
_FLOAT32 = struct.Struct("f")
_DECIMAL = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[fFdD]?|([+-]?(?:NaN|Infinity))")
_HEX_FLOAT = re.compile(r"([+-]?0[xX](?:[0-9a-fA-F]+(?:\.[0-9a-fA-F]*)?|\.[0-9a-fA-F]+)[pP][+-]?[0-9]+)[fFdD]?")
# Unlike its floats, Java's integers may be written in any script's digits.
_DIGITS = {10: re.compile(r"[+-]?\d+"), 16: re.compile(r"[+-]?[\da-fA-F]+")}


def trim(text: str) -> str:
    return text.strip(_BLANKS)


def split(text: str, separator: str) -> list[str]:
    """String.split, which drops empty pieces from the end."""
    return text.rstrip(separator).split(separator) if text.strip(separator) or not text else []


def tokens(text: str, separator: str) -> list[str]:
    """The trimmed pieces that are not blank."""
    return [piece for piece in map(trim, text.split(separator)) if piece]


def float32(number: float) -> float:
    try:
        rounded: float = _FLOAT32.unpack(_FLOAT32.pack(number))[0]
    except OverflowError:
        return math.copysign(math.inf, number)
    return rounded


def divide(numerator: float, denominator: float) -> float:
    if denominator == 0:
        return numerator * math.copysign(math.inf, denominator)
    return float32(numerator / denominator)


def to_int(number: float) -> int:
    """The cast from float to int."""
    return 0 if math.isnan(number) else int(max(-(2**31), min(2**31 - 1, number)))


@lru_cache(maxsize=4096)
def parse_float(text: str) -> float:
    text = trim(text)
    if decimal := _DECIMAL.fullmatch(text):
        return float32(float(decimal[1] or decimal[2]))
    if hexadecimal := _HEX_FLOAT.fullmatch(text):
        try:
            return float32(float.fromhex(hexadecimal[1]))
        except OverflowError:
            return -math.inf if text[0] == "-" else math.inf
    raise ValueError(text)


def parse_integer(text: str, bits: int = 32, base: int = 10) -> int:
    """Integer.parseInt and Long.parseLong, which do not trim."""
    if not _DIGITS[base].fullmatch(text) or len(text.lstrip("+-0")) > 20:
        raise ValueError(text)
    number = int(text, base)
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise ValueError(text)
    return number


def parse_setting_integer(text: str, bits: int = 32) -> int:
    """Hadoop's getInt and getLong, which trim and take hexadecimal."""
    text = trim(text)
    sign, digits = ("-", text[1:]) if text.startswith("-") else ("", text)
    if digits.startswith(("0x", "0X")):
        return parse_integer(sign + digits[2:], bits, 16)
    return parse_integer(text, bits)


def hash_order(names: Collection[str]) -> list[str]:
    """The order in which a HashMap gives back these keys."""
    buckets = 16
    while len(names) > buckets * 0.75:
        buckets *= 2

    def bucket(name: str) -> int:
        code = 0
        for character in name:
            code = (code * 31 + ord(character)) & 0xFFFFFFFF
        return (code ^ code >> 16) % buckets

    return sorted(names, key=bucket)
