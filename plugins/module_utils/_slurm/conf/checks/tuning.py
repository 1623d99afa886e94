"""Settings that the daemons start with, although their numbers do not fit those of another setting."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from ..codes import finding
from ..tables import behaviour
from .context import Context, pair

_DEFAULT_MESSAGE_TIMEOUT = 10
_LONGEST_MESSAGE_TIMEOUT = 100
_DEFAULT_BACKFILL_JOBS = 500
_DEFAULT_MAX_JOB_COUNT = 10_000


def check(site: Context) -> Iterator[Finding]:
    if site.is_complete:
        yield from _timeouts(site)
        yield from _backfill(site)
        yield from _arrays(site)


def _timeouts(site: Context) -> Iterator[Finding]:
    timeout = site.number("MessageTimeout") or _DEFAULT_MESSAGE_TIMEOUT
    if timeout > _LONGEST_MESSAGE_TIMEOUT:
        setting = site.settings["MessageTimeout"]
        message = f"{pair(setting)} makes Slurm slow to notice a failed host. Set {_LONGEST_MESSAGE_TIMEOUT} or less."
        yield finding("value-surprising", message, setting.place)
    unkillable = site.number("UnkillableStepTimeout")
    if unkillable is not None and unkillable < 5 * timeout and site.holds(behaviour.UNKILLABLE_TIMEOUT_CHECKED):
        setting = site.settings["UnkillableStepTimeout"]
        message = f"{pair(setting)} is below five times MessageTimeout, so nodes may be drained when a job ends slowly."
        yield finding("value-surprising", f"{message} Set {5 * timeout} or more.", setting.place)
    if (site.parameter("SchedulerParameters", "max_sched_time") or 0) > timeout // 2:
        message = f"max_sched_time is above half of MessageTimeout, so Slurm ignores it. Set {timeout // 2} or less."
        yield finding("value-ignored", message, site.settings["SchedulerParameters"].place)


def _backfill(site: Context) -> Iterator[Finding]:
    setting = site.settings.get("SchedulerParameters")
    if setting is None:
        return
    tested, per_partition, per_user, per_association = (
        site.parameter("SchedulerParameters", f"bf_max_job_{what}") for what in ("test", "part", "user", "assoc")
    )
    tested = tested if tested and tested > 0 else _DEFAULT_BACKFILL_JOBS
    if per_partition and per_partition >= tested:
        message = f"bf_max_job_part limits nothing, because bf_max_job_test ends backfill at {tested} jobs. Lower it."
        yield finding("setting-ineffective", message, setting.place)
    if re.search("bf_hetjob_prio=(?!min|max|avg)", setting.value, re.IGNORECASE):
        yield finding("value-ignored", "Slurm ignores this bf_hetjob_prio. Choose min, avg or max.", setting.place)
    if per_user and per_association:
        message = "bf_max_job_user is ignored, because bf_max_job_assoc is set too. Keep one."
        yield finding("setting-ineffective", message, setting.place)


def _arrays(site: Context) -> Iterator[Finding]:
    size, jobs = site.number("MaxArraySize"), site.number("MaxJobCount") or _DEFAULT_MAX_JOB_COUNT
    if size and size > jobs:
        setting = site.settings["MaxArraySize"]
        message = (
            f"{pair(setting)} is above MaxJobCount, which is {jobs:,} and counts every task, so an array of {jobs:,} "
            "tasks is refused. Raise MaxJobCount well above it."
        )
        yield finding("setting-ineffective", message, setting.place)
