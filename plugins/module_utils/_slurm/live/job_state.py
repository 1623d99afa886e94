"""The two edits of slurmctld's file job_state for which Slurm has no command."""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Collection

from ..software.versions import V20_11, V24_11, V25_11, Version, releases_between

# A label with its length, the protocol's version, the time of the save, and the number that the next job gets.
_LABEL = b"PROTOCOL_VERSION\0"
_HEADER = struct.Struct(f"!I{len(_LABEL)}sHQI")
# Each release counts the upper byte of the protocol's version up by one.
_PROTOCOL_OF_20_11 = 36
# slurmctld passes over a saved job that has this number.
_NO_NUMBER = b"\xff\xff\xff\xfe"
# A job that is to be forgotten gets this time limit first, in minutes, by which its record is found.
MARKING_LIMIT = 499_979


def empty(version: Version, now: int) -> bytes:
    """A queue without jobs. The header is followed by the time of the last backfill cycle."""
    protocol = (_PROTOCOL_OF_20_11 + releases_between(V20_11, version)) << 8
    return _HEADER.pack(len(_LABEL), _LABEL, protocol, now, 0) + bytes(8)


def next_number(state: bytes) -> int:
    """Raises ValueError for any other file."""
    if len(state) < _HEADER.size or _HEADER.unpack_from(state)[1] != _LABEL:
        raise ValueError("it does not start as slurmctld's job_state does")
    return int(_HEADER.unpack_from(state)[-1])


def with_next_number(state: bytes, number: int) -> bytes:
    return _HEADER.pack(*_HEADER.unpack_from(state)[:-1], number) + state[_HEADER.size :]


def without(state: bytes, numbers: Collection[int], version: Version) -> bytes:
    """Makes slurmctld forget jobs that were cancelled while they ran, and that it keeps until their nodes answer.

    A number is found by the fields beside it, and left where it is found twice. Only slurmctld can tell that it worked.
    """
    if version < V24_11:
        # The user and the group, then the time limit.
        pattern = rb"(?=(.{4}).{8}" + re.escape(struct.pack("!I", MARKING_LIMIT)) + rb")"
    elif version < V25_11:
        # The state, CANCELLED and COMPLETING, then the upper half of a time.
        pattern = rb"(?=(.{4})\0\0\x80\x04\0{4})"
    else:
        # It stands between the job's unique id and the number of a step, which a job lacks.
        pattern = rb"(?<!\0{4})(?<!\xff\xff\xff[\xfe\xff])(?=(.{4})(?:\xff\xff\xff\xfe){2})"
    places = defaultdict(list)
    for found in re.finditer(pattern, state, re.DOTALL):
        places[int.from_bytes(found[1], "big")].append(found.start())
    edited = bytearray(state)
    for number in numbers:
        if len(places[number]) == 1:
            edited[places[number][0] : places[number][0] + len(_NO_NUMBER)] = _NO_NUMBER
    return bytes(edited)
