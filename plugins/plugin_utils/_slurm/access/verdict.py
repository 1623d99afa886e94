"""What the model of access answers with: verdicts, limits, and the settings that they come from."""

from __future__ import annotations

from typing import NamedTuple

# Stands for the user in the name of an association that is alike for many users.
ANYONE = "*"
# Slurm's own value for a time limit or a count that has no end.
ENDLESS = (1 << 32) - 1


class Origin(NamedTuple):
    """One setting, and what it is set on."""

    # qos, association or user, as in Accounts. Or partition, or cluster for the rest of slurm.conf.
    entity: str
    # An association is named "account|user|partition". The cluster's name is empty.
    holder: str
    name: str
    # As it is written. Empty where the setting is missing, and that is the cause.
    value: str

    def __str__(self) -> str:
        return f"{self.name}={self.value} on {self.owner}" if self.value else f"no {self.name} on {self.owner}"

    @property
    def owner(self) -> str:
        if self.entity != "association":
            return f"the {'QOS' if self.entity == 'qos' else self.entity} {self.holder}".rstrip()
        account, user, partition = self.holder.split("|")
        if not user:
            return f"the account {account}"
        who = "the user" if user == ANYONE else user
        return f"{who} in {account}" + (f" for the partition {partition}" if partition else "")

    def for_user(self, user: str) -> Origin:
        """With this user's name in place of ANYONE."""
        holder = user.lower() if self.holder == ANYONE else self.holder.replace(f"|{ANYONE}|", f"|{user.lower()}|")
        return self._replace(holder=holder)


class Limit(NamedTuple):
    """A limit on one resource. A setting such as MaxTRES=cpu=4,mem=8G makes two, and each is overridden by itself."""

    origin: Origin
    # A TRES such as cpu or gres/gpu. Empty for a number of jobs or a length of time.
    resource: str
    # After LimitFactor and the flag Relative. Times are in minutes, and memory is in MiB.
    amount: int
    # Of a budget, the minutes that are known to be used.
    used: int = 0

    def __str__(self) -> str:
        return f"{self.origin.name}={self.text} on {self.origin.owner}"

    @property
    def text(self) -> str:
        """The amount as sacctmgr or slurm.conf would have it."""
        if self.resource:
            return f"{self.resource}={self.amount}{'M' if self.resource == 'mem' else ''}"
        return self.origin.value


class Obstacle(NamedTuple):
    """Why a job is refused, or never starts."""

    # Slurm's own words: the reason that squeue shows, or the error that sbatch prints.
    reason: str
    # None where no one setting is the cause.
    origin: Origin | None = None
    # The cause in our words, where the origin does not say it all.
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.detail or self.origin} ({self.reason})"

    def for_user(self, user: str) -> Obstacle:
        return self._replace(origin=self.origin.for_user(user)) if self.origin else self


class Verdict(NamedTuple):
    is_accepted: bool
    # None for a job that starts on an empty cluster.
    obstacle: Obstacle | None
    # Each is empty where the job has none, or is refused before Slurm has chosen.
    partition: str = ""
    account: str = ""
    qos: str = ""
    # Those of the QOS and the associations in Slurm's order, and then the partition's. None is overridden.
    limits: tuple[Limit, ...] = ()
    # Whole sentences on what the model cannot know, and what could therefore overturn the verdict.
    doubts: tuple[str, ...] = ()

    @property
    def can_start(self) -> bool:
        return self.obstacle is None

    def for_user(self, user: str) -> Verdict:
        return self._replace(
            obstacle=self.obstacle and self.obstacle.for_user(user),
            limits=tuple(limit._replace(origin=limit.origin.for_user(user)) for limit in self.limits),
        )
