"""The partitions in which reservations leave no time for a job that is submitted without options.

Slurm starts no job that would run into a reservation, and counts one without a time limit as lasting a year.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from ....module_utils._slurm.conf.meaning import Meaning, Partition
from ....module_utils._slurm.conf.values import INFINITE, time_text, to_seconds
from ....module_utils._slurm.hostlist import expand
from ....module_utils._slurm.protocol.surveys import Reservations
from ....module_utils._slurm.reservations.settings import Settings, flags_of, is_partial
from ....module_utils._slurm.reservations.times import first_window, longest_gap, recurrence
from ....module_utils._wording import grouped, some
from ..model.members import EVERY_NODE

_YEAR = timedelta(days=365)


class Blockage(NamedTuple):
    partition: str
    is_default: bool
    reservations: list[str]
    # The longest time between their occurrences. None where they end for good.
    gap: timedelta | None

    def __str__(self) -> str:
        cause = f"In the partition {self.partition}, a job without --time would run into the reservation"
        cause += f" {some(self.reservations)} on every node"
        if self.gap is None:
            return f"{cause}, so none starts until that has ended. Give the partition a DefaultTime."
        longest = time_text(int(self.gap.total_seconds()))
        return f"{cause}, so it never starts. Give the partition a DefaultTime of less than {longest}."


def blockages(files: Meaning, reservations: Reservations, now: datetime) -> Iterator[Blockage]:
    """One that holds its nodes all the time, or that holds them now, plainly means to keep other jobs away."""
    taken = {name: _nodes(files, own) for name, own in reservations.items()}
    for name, partition in files.partitions.items():
        kinds = grouped((tuple(each for each in taken if node in taken[each]), node) for node in partition.nodes)
        if not kinds or () in kinds:
            continue
        length, is_default = _plain_length(partition), partition.settings.get("Default") == "YES"
        names = sorted({each for kind in kinds for each in kind})
        recurring = [each for each in names if recurrence(reservations[each])]
        gap = max(longest_gap([reservations[each] for each in kind if each in recurring], now) for kind in kinds)
        coming = [each for each in names if now < first_window(reservations[each], now).start < now + _YEAR]
        if timedelta() < gap < length:
            yield Blockage(name, is_default, recurring, gap)
        elif length == _YEAR and gap and all(set(kind).intersection([*coming, *recurring]) for kind in kinds):
            yield Blockage(name, is_default, sorted({*coming, *recurring}), None)


def _nodes(files: Meaning, settings: Settings) -> set[str]:
    """Those that it is sure to take whole, at fixed times."""
    flags = flags_of(settings)
    if is_partial(settings) or "TIME_FLOAT" in flags:
        return set()
    partitions = files.partitions.items()
    if "PartitionName" in settings:
        pool = {node for name, each in partitions if name == settings["PartitionName"] for node in each.nodes}
    else:
        pool = {node for __, each in partitions if each.settings.get("Default") == "YES" for node in each.nodes}
    if "Nodes" not in settings:
        return pool if int(settings.get("NodeCnt", 0)) >= len(pool) else set()
    if settings["Nodes"] == EVERY_NODE:
        return pool if "PART_NODES" in flags else set(files.nodes)
    return set(expand(settings["Nodes"]))


def _plain_length(partition: Partition) -> timedelta:
    limits = (to_seconds(partition.settings[key]) for key in ("DefaultTime", "MaxTime") if key in partition.settings)
    seconds = next(filter(None, limits), INFINITE)
    return _YEAR if seconds == INFINITE else timedelta(seconds=seconds)
