"""The ways past the bar of an association that takes no new jobs, and how far they can be closed.

The bar is two limits, which hold only where limits are enforced and no QOS overrides both. Where they do not hold, the
association loses the QOS that its jobs do not use. It must keep the others, or its pending jobs could never start.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from ..conf.values import split
from ..protocol.surveys import AccountCommand, Accounts, AccountsRequest, Job
from .former_accounts import Settings, Uses
from .settings import comparable, default_qos, effective_qos, parent_of

# The entity of an AccountCommand that is none of sacctmgr's. Its `where` has the numbers of the user's jobs.
SCRONTAB = "scrontab"
DISABLE, RENEW = "disable", "renew"
_SUBMIT_LIMITS = ("GrpSubmitJobs", "MaxSubmitJobsPerUser", "MaxSubmitJobsPerAccount")


class Loopholes:
    """`later` is the database as declared, and `barred` says of each barred association whether it stays."""

    def __init__(self, later: Accounts, barred: Mapping[str, bool], request: AccountsRequest, uses: Uses) -> None:
        self._later = later
        self._associations = later["association"]
        self._barred = barred
        self._staying = [key for key, stays in barred.items() if stays]
        self._request = request
        self._uses = uses

    @cached_property
    def narrowed(self) -> dict[str, Settings]:
        """By association, the QOS and DefaultQOS with which it has no more ways past its bar than it must."""
        found: dict[str, Settings] = {}
        if "qos" not in self._request["enforced"]:
            return found
        for key in self._staying:
            had, default = effective_qos(key, self._associations), default_qos(key, self._associations)
            used = {name for job in self._jobs[key] for name in split(job["qos"].lower())}
            kept = had - (self._open_qos - used)
            parent = parent_of(key, self._associations)
            # slurmdbd refuses a list that lacks the default, and an inherited default cannot be unset.
            if not kept and default_qos(parent, self._associations):
                kept = had & {default}
            if kept != had:
                # An empty list would be the parent's.
                nothing = sorted(f"-{name}" for name in effective_qos(parent, self._associations))
                found[key] = {"QOS": ",".join(sorted(kept) or nothing)}
                if default and default not in kept:
                    found[key]["DefaultQOS"] = min(kept, default="-1")
        return found

    @property
    def remaining(self) -> set[str]:
        """The associations that take jobs all the same."""
        enforced = self._request["enforced"]
        if "qos" not in enforced:
            # Where not even associations are enforced, everybody may submit.
            return set(self._staying) if self._open_qos and "associations" in enforced else set()
        after = {**self._associations, **{k: {**self._associations[k], **own} for k, own in self.narrowed.items()}}
        return {key for key in self._staying if effective_qos(key, after) & self._open_qos}

    def scrontabs(self, shut_out: Collection[str]) -> Iterator[AccountCommand]:
        """No limit stops the next run of a scrontab job. One who keeps an account has the entries submitted there."""
        numbers = defaultdict(set)
        for key in self._barred:
            for job in self._jobs[key]:
                if job["number"] in self._uses.recurring:
                    numbers[key.split("|")[1], job["user"]].add(job["number"])
        for (user, name), own in sorted(numbers.items()):
            verb = DISABLE if user in shut_out else RENEW
            yield {"verb": verb, "entity": SCRONTAB, "names": [name], "where": sorted(own), "settings": []}

    @cached_property
    def _jobs(self) -> dict[str, list[Job]]:
        found = defaultdict(list)
        for job in self._uses.jobs:
            general = f"{job['account']}|{job['user']}|".lower()
            keys = (general + partition for partition in split(job["partitions"].lower()) or [""])
            for key in {key if key in self._associations else general for key in keys}:
                found[key].append(job)
        return found

    @cached_property
    def _open_qos(self) -> set[str]:
        """Those in which a barred association takes jobs, in some partition."""
        rows = self._later["qos"]
        if "limits" not in self._request["enforced"]:
            return set(rows)
        partitions = [rows.get(name, {}) for name in self._request["partition_qos"] or [""]]
        return {name for name, row in rows.items() if any(_overrides(row, other) for other in partitions)}


def _overrides(*rows: Mapping[str, str]) -> bool:
    """Whether a job's QOS and its partition's have a limit of each kind between them, and admit any job."""
    group, *each = ({comparable("qos", name, row.get(name, "")) for row in rows} - {""} for name in _SUBMIT_LIMITS)
    return bool(group and any(each)) and {"0"} not in (group, *each)
