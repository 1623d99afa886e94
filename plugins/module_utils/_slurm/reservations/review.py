"""Compares the declared reservations with Slurm's, and says what scontrol must do. It runs no command."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ..conf.values import leading_int, split, to_seconds
from ..hostlist import expand, fold
from ..protocol.changes import ReservationCut
from ..protocol.records import DeclaredReservation
from ..protocol.surveys import Reservations, ReservationState
from .settings import (
    ADDABLE_FLAGS,
    ADMITTED,
    KEYS,
    PARTIAL,
    REMOVABLE_FLAGS,
    TIMES,
    Settings,
    as_declared,
    comparable,
    flags_of,
    flags_text,
    is_partial,
    licenses_of,
)
from .times import NEVER, Window, end_of, is_relative, next_window, period_of, recurrence, to_moment

# Slurm refuses a start that lies more than ten minutes back.
_LATE = timedelta(minutes=5)
_YEAR = timedelta(days=364)
# With these, Slurm or a user may end a reservation before its time.
_ENDS_EARLY = {"PURGE_COMP", "USER_DELETE"}


class Change(NamedTuple):
    action: Literal["create", "update", "replace", "delete"]
    name: str
    # The settings that differ, and what scontrol is given.
    keys: list[str]
    settings: Settings
    cut: ReservationCut


class Review:
    def __init__(self, declared: Reservations, state: ReservationState) -> None:
        self._state = state
        self._declared = {name: _Declared(name, settings, state) for name, settings in declared.items()}

    @property
    def changes(self) -> list[Change]:
        """What gives nodes up comes first."""
        dropped = (name for name in self._state["recorded"] if name not in self._declared)
        changes = [Change("delete", name, [], {}, {"whole": True}) for name in dropped if _is_ours(name, self._state)]
        changes += filter(None, (each.change() for each in self._declared.values()))
        return sorted(changes, key=lambda change: ("delete", "update", "replace", "create").index(change.action))

    def has_ended(self, name: str) -> bool:
        return self._declared[name].has_ended

    def record(self) -> dict[str, DeclaredReservation]:
        """What to remember once the changes are made."""
        return {name: each.record() for name, each in self._declared.items() if each.is_remembered}


def _is_ours(name: str, state: ReservationState) -> bool:
    """Whether Slurm has the recorded reservation, and not a later one that was made by hand under its name."""
    recorded, shown = state["recorded"].get(name), state["shown"].get(name)
    if not recorded or not shown:
        return False
    return _moves(recorded["settings"]) or shown["StartTime"] < recorded["end"]


def _moves(settings: Settings) -> bool:
    """Whether Slurm moves both of its times on, so that it never ends."""
    return bool(recurrence(settings)) or ("TIME_FLOAT" in flags_of(settings) and "Duration" in settings)


def _timing(settings: Settings) -> list[object]:
    return [*map(settings.get, TIMES), "TIME_FLOAT" in flags_of(settings)]


class _Declared:
    """One declared reservation, beside its record and what Slurm has under its name."""

    def __init__(self, name: str, settings: Settings, state: ReservationState) -> None:
        self._name, self._settings, self._state = name, settings, state
        self._now = datetime.fromisoformat(state["local_time"])
        self._recorded = state["recorded"].get(name)
        self._was = self._recorded["settings"] if self._recorded else {}
        self._shown = state["shown"].get(name, {})
        self._present = as_declared(self._shown) if self._shown else {}
        self._live = Window.of(self._shown["StartTime"], self._shown["EndTime"]) if self._shown else None
        self._flags, self._recurrence = flags_of(settings), recurrence(settings)
        self._has_new_times = bool(self._recorded) and _timing(self._was) != _timing(settings)
        self._first = self._first_window()

    def _first_window(self) -> Window:
        """A time such as `now` keeps the meaning that it had when the reservation was made."""
        settings, now = self._settings, self._now
        earlier = Window.of(self._recorded["start"], self._recorded["end"]) if self._recorded else self._live
        if self._has_new_times and not self._live:
            earlier = None

        def stays(key: str) -> bool:
            text = settings.get(key, "")
            return is_relative(text) and self._was.get(key, None if self._recorded else text) == text

        floats, start = "TIME_FLOAT" in self._flags, to_moment(settings["StartTime"], now) or now
        if earlier and stays("StartTime") and not floats:
            start = earlier.start
        is_settled = stays("EndTime") or (self._recorded and not self._has_new_times and not floats)
        return Window(start, earlier.end if earlier and is_settled else end_of(settings, start, now))

    @property
    def has_ended(self) -> bool:
        if _moves(self._settings):
            return False
        is_gone = self._recorded and not self._has_new_times and not self._live and self._first.start <= self._now
        return self._first.end <= self._now or bool(is_gone and _ENDS_EARLY.intersection(self._flags))

    @property
    def is_remembered(self) -> bool:
        return bool(self._recorded) or not self.has_ended

    def record(self) -> DeclaredReservation:
        start, end = self._first
        if self._recorded and "TIME_FLOAT" in self._flags and not self._has_new_times:
            start, end = Window.of(self._recorded["start"], self._recorded["end"])
        elif self._live and self._has_its_duration(self._live) and self._live.start == start and end != NEVER:
            end = self._live.end
        return {"settings": self._settings, "start": start.isoformat(), "end": end.isoformat()}

    def change(self) -> Change | None:
        if self.has_ended:
            is_cut_short = (self._has_new_times or _moves(self._was)) and _is_ours(self._name, self._state)
            return Change("delete", self._name, [], {}, {"whole": True}) if is_cut_short else None
        if not self._live:
            return Change("create", self._name, [], self._creating(), {})
        keys = [*self._differing_times(self._live), *filter(self._differs, (key for key in KEYS if key not in TIMES))]
        if not keys:
            return None
        if all(self._can_update(key, self._live) for key in keys):
            return Change("update", self._name, keys, self._updating(keys, self._live), self._cut(keys, self._live))
        return Change("replace", self._name, keys, self._creating(), {"whole": True})

    def _due(self) -> Window:
        """The times to give to scontrol now."""
        first = self._first
        if self._recurrence:
            grace = first.length if "FORCE_START" in self._flags else min(_LATE, first.length / 2)
            return next_window(first, self._recurrence, self._now - grace)
        return Window(max(first.start, self._now), first.end)

    def _creating(self) -> Settings:
        due = self._due()
        times = {"StartTime": due.start.isoformat()}
        if "Duration" in self._settings and (due.length == self._first.length or due.end == NEVER):
            times["Duration"] = self._settings["Duration"]
        else:
            times["EndTime"] = due.end.isoformat()
        return {**times, **{key: text for key, text in self._settings.items() if key not in TIMES}}

    def _has_its_duration(self, live: Window) -> bool:
        """Where the clocks change, Duration differs from the time between the start and the end."""
        if "Duration" not in self._settings:
            return False
        seconds = timedelta(seconds=to_seconds(self._shown["Duration"]) or 0)
        return end_of(self._settings, live.start, self._now) - live.start == seconds

    def _differing_times(self, live: Window) -> Iterator[str]:
        first, now = self._first, self._now
        if "TIME_FLOAT" in self._flags:
            if self._has_new_times:
                yield "StartTime"
            return
        if self._recurrence:
            is_in_step = live.start >= first.start and not (live.start - first.start) % period_of(self._recurrence)
            # It is further ahead where an administrator has skipped an occurrence.
            has_start = is_in_step and not (self._has_new_times and live.start > self._due().start)
            has_end = live.length == first.length or self._has_its_duration(live)
        else:
            has_start = live.start == first.start or max(live.start, first.start) <= now
            has_end = live.end == first.end or (live.start == first.start and self._has_its_duration(live))
            has_end |= first.end == NEVER and live.length >= _YEAR
        if not has_start:
            yield "StartTime"
        if not has_end:
            yield "Duration" if "Duration" in self._settings else "EndTime"

    def _differs(self, key: str) -> bool:
        settings, present = self._settings, self._present
        wanted = settings.get(key, "")
        has_changed = bool(self._recorded) and comparable(key, self._was.get(key, "")) != comparable(key, wanted)
        # Slurm chooses among the nodes, and of what it has chosen it shows only the sum.
        is_chosen = is_partial(settings) or ("Nodes" in settings and "NodeCnt" in settings)
        if key == "Nodes" and is_chosen and wanted not in ("", "ALL"):
            return has_changed or not set(expand(self._shown["Nodes"])) <= set(expand(wanted))
        if key == "CoreCnt" and not self._recorded and "TRES" not in settings and "TRESPerNode" not in settings:
            return sum(map(int, split(wanted))) != int(self._shown[key] if wanted else present.get(key, 0))
        if key in (*PARTIAL, "Watts") or (key in ("Nodes", "NodeCnt") and is_chosen):
            return has_changed
        if key == "PartitionName" and not wanted:
            # Slurm enters the default partition.
            return has_changed and key in present and "Nodes" in settings
        return comparable(key, wanted) != comparable(key, present.get(key, ""))

    def _can_update(self, key: str, live: Window) -> bool:
        settings, present = self._settings, self._present
        if key in TIMES:
            can_move = "TIME_FLOAT" not in self._flags and live.start > self._now
            can_move &= self._due().start >= self._now
            return can_move if key == "StartTime" else can_move or self._new_end(live) > self._now
        if key in ADMITTED:
            # In an update, a minus takes a name off the list. Users and Groups share one list of uids.
            denies = any(each.get(key, "").startswith("-") for each in (settings, present))
            is_stuck = key in ("QOS", "AllowedPartitions") and key not in settings
            return not (denies or is_stuck or {"Users", "Groups"} <= {*settings, *present})
        if key == "Flags":
            had = flags_of(present).keys()
            added, removed = self._flags.keys() - had - {"FORCE_START"}, had - self._flags.keys()
            # An update sets only one of these two.
            is_one = not {"MAINT", "STATIC_ALLOC"} <= added and not {"REPLACE", "REPLACE_DOWN"} <= added
            return is_one and added <= {*ADDABLE_FLAGS} and removed <= {*REMOVABLE_FLAGS, "STATIC_ALLOC"}
        if key in ("Nodes", "NodeCnt"):
            is_whole = not (is_partial(settings) or is_partial(present) or {"Nodes", "NodeCnt"} <= settings.keys())
            return is_whole and key in settings and key in present
        if key == "PartitionName":
            return key in settings and settings.get("Nodes", "ALL") != "ALL"
        return key not in (*PARTIAL, "Features", "Watts")

    def _new_end(self, live: Window) -> datetime:
        """For a reservation that keeps its start."""
        return live.start + self._first.length if self._recurrence else self._first.end

    def _updating(self, keys: list[str], live: Window) -> Settings:
        settings = {key: self._settings.get(key, "") for key in keys if key not in TIMES}
        if "MaxStartDelay" in settings:
            settings["MaxStartDelay"] = settings["MaxStartDelay"] or "0"
        if "Flags" in settings:
            had = flags_of(self._present)
            signed = {f"-{name}": "" for name in had if name not in self._flags}
            signed.update({f"+{name}": value for name, value in self._flags.items() if had.get(name) != value})
            if signed.get("+PURGE_COMP") == "":
                signed["+PURGE_COMP"] = "5"
            signed.pop("+FORCE_START", None)
            settings["Flags"] = flags_text(signed)
        if "StartTime" in keys:
            settings.update({key: text for key, text in self._creating().items() if key in TIMES})
        elif len(settings) < len(keys):
            end = self._new_end(live)
            settings.update({"Duration": "UNLIMITED"} if end == NEVER else {"EndTime": end.isoformat()})
        return settings

    def _cut(self, keys: list[str], live: Window) -> ReservationCut:
        settings, present = self._settings, self._present
        cut: ReservationCut = {}
        left = {}
        for key in (key for key in ADMITTED if key in keys):
            if not _is_wider(key, settings, present):
                if key == "Users" and key in settings:
                    cut["users"] = split(settings[key])
                elif key == "Accounts" and key in present:
                    cut["dropped_accounts"] = sorted(
                        {*split(present[key].lower())} - {*split(settings.get(key, "").lower())}
                    )
                else:
                    cut["whole"] = True
        if "Nodes" in keys and settings["Nodes"] != "ALL":
            nodes = expand(settings["Nodes"])
            if dropped := fold(set(expand(self._shown["Nodes"])).difference(nodes)):
                cut["dropped_nodes"], left["node_count"] = dropped, len(nodes)
        if "NodeCnt" in keys and int(settings["NodeCnt"]) < leading_int(self._shown["NodeCnt"]):
            left["node_count"] = int(settings["NodeCnt"])
        kept = licenses_of(settings.get("Licenses", ""))
        if fewer := [
            name for name, count in licenses_of(present.get("Licenses", "")).items() if kept.get(name, 0) < count
        ]:
            cut["dropped_licenses"] = fewer
        due = self._due() if "StartTime" in keys else Window(live.start, self._new_end(live))
        if any(key in TIMES for key in keys) and due.length < live.length:
            left["seconds"] = int(due.length.total_seconds())
            left["end"] = self._state["time"] + int((due.end - self._now).total_seconds())
        return {**cut, "left": left} if left else cut


def _is_wider(key: str, settings: Mapping[str, str], present: Mapping[str, str]) -> bool:
    """A job must be on each list that a reservation has, so no list at all admits most."""
    if key not in settings:
        return True
    return key in present and set(split(present[key].lower())) <= set(split(settings[key].lower()))
