"""Which of the limits of accounts, users and QOS would end a running job, or keep a pending one from starting."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ....module_utils._slurm.accounts.settings import comparable, resources
from ....module_utils._slurm.conf.meaning import Meaning, enforced
from ....module_utils._slurm.conf.values import to_seconds
from ....module_utils._slurm.live.jobs import has_started
from ....module_utils._slurm.protocol.surveys import Accounts, Job, LiveCluster

# A job without a time limit would reach any limit. It is taken to run for a day more.
_ENDLESS_MINUTES = 24 * 60
_COUNTS = ("GrpJobs", "MaxJobs", "MaxJobsPerUser", "MaxJobsPerAccount")
_SIZES = ("GrpTRES", "MaxTRES", "MaxTRESPerUser", "MaxTRESPerAccount")


class Limit(NamedTuple):
    entity: str
    holder: str
    name: str
    value: str

    def __str__(self) -> str:
        account, __, user = self.holder.partition("|")
        user = user.partition("|")[0]
        owner = (
            f"the QOS {account}"
            if self.entity == "qos"
            else f"{user} in {account}"
            if user
            else f"the account {account}"
        )
        return f"{self.name}={self.value} on {owner}"

    def is_within(self, other: Limit | None) -> bool:
        """Whether it is the same limit as the other, and no lower for any resource."""
        if other is None or self[:3] != other[:3]:
            return False
        return _allowed(self).keys() <= _allowed(other).keys() and not _exceeds(_allowed(other), self)


def enforcement(settings: Mapping[str, object]) -> set[str]:
    """Which of `limits` and `safe` hold. With `safe`, Slurm ends no job at a limit."""
    return enforced(settings.get("AccountingStorageEnforce")) & {"limits", "safe"}


class AccountLimits:
    """The limits that hold under one configuration: the database's, with the `declared` ones over them."""

    def __init__(self, live: LiveCluster, files: Meaning, declared: Accounts) -> None:
        self._jobs, self._usage = live["jobs"], live["limits"]["usage"]
        self._files = files
        self._enforced = enforcement(files.settings)
        self._holders: Accounts = {}
        for entity in ("qos", "association"):
            had, given = live["limits"]["accounts"].get(entity, {}), declared.get(entity, {})
            self._holders[entity] = {name: {**had.get(name, {}), **given.get(name, {})} for name in {*had, *given}}

    def ended_jobs(self, now: float) -> dict[str, Limit]:
        """By number, the running jobs that a limit would end before their own time is up."""
        ended: dict[str, Limit] = {}
        sharing: dict[Limit, list[Job]] = defaultdict(list)
        for job in filter(has_started, self._jobs) if self._enforced == {"limits"} else ():
            minutes = (now - job["since"]) / 60 + _minutes_left(job, now)
            for limit in self._limits(job, "MaxTRESMins"):
                if _exceeds({name: amount * minutes for name, amount in _amounts(job["resources"]).items()}, limit):
                    ended[job["number"]] = limit
            for limit in (*self._limits(job, "GrpTRESMins"), *self._limits(job, "GrpWall")):
                sharing[limit].append(job)
        for limit, jobs in sharing.items():
            used = Counter(self._usage.get(limit.entity, {}).get(limit.holder, {}))
            for job in jobs:
                amounts = {**_amounts(job["resources"]), "wall": 1}
                used.update({name: amount * _minutes_left(job, now) for name, amount in amounts.items()})
            if _exceeds(used, limit):
                ended.update(dict.fromkeys((job["number"] for job in jobs), limit))
        return ended

    def obstacle(self, job: Job) -> str:
        """A limit under which the pending job could not start even on an empty cluster, or an empty string."""
        minutes = (to_seconds(job["time_limit"]) or 0) / 60
        needs = {**_amounts(job["resources"]), "jobs": 1, "wall": minutes}
        for name in (*_COUNTS, *_SIZES, "MaxWall", "GrpTRESMins", "GrpWall") if self._enforced else ():
            for limit in self._limits(job, name):
                used = self._usage.get(limit.entity, {}).get(limit.holder, {})
                is_budget = name in ("GrpTRESMins", "GrpWall")
                if _exceeds({each: used.get(each, 0) + 1 for each in needs} if is_budget else needs, limit):
                    return str(limit)
        return ""

    def _limits(self, job: Job, name: str) -> list[Limit]:
        """The first holder that sets a limit decides, except that a group limit holds at every level of accounts."""
        found = [
            Limit(entity, holder, name, value)
            for entity, holder in self._holders_of(job)
            if (value := self._holders[entity][holder].get(name, "")) not in ("", "-1")
        ]
        is_cumulative = found and found[0].entity == "association" and name.startswith("Grp")
        return found if is_cumulative else found[:1]

    def _holders_of(self, job: Job) -> Iterator[tuple[str, str]]:
        partition = self._files.partitions.get(job["partitions"])
        names = (partition.settings.get("QOS", "") if partition else "", job["qos"])
        yield from (("qos", name.lower()) for name in names if name.lower() in self._holders["qos"])
        associations, own = self._holders["association"], f"{job['account']}|{job['user']}|".lower()
        keys = [f"{own}{job['partitions'].lower()}" if f"{own}{job['partitions'].lower()}" in associations else own]
        account = job["account"].lower()
        while f"{account}||" in associations and f"{account}||" not in keys:
            keys.append(f"{account}||")
            account = associations[keys[-1]].get("Parent", "").lower()
        yield from (("association", key) for key in keys if key in associations)


def _minutes_left(job: Job, now: float) -> int:
    return max(1, round((job["end"] - now) / 60)) if (to_seconds(job["time_limit"]) or 0) > 0 else _ENDLESS_MINUTES


def _amounts(text: str) -> dict[str, int]:
    try:
        return {name: int(amount) for name, amount in resources(text).items()}
    except ValueError:
        return {}


def _allowed(limit: Limit) -> Mapping[str, float]:
    if limit.name.endswith("Wall"):
        seconds = comparable("qos", limit.name, limit.value)
        return {"wall": int(seconds) / 60} if seconds else {}
    return {"jobs": int(limit.value)} if limit.name in _COUNTS else _amounts(limit.value)


def _exceeds(amounts: Mapping[str, float], limit: Limit) -> bool:
    return any(amounts.get(name, 0) > most for name, most in _allowed(limit).items())
