"""What a test job is given while it runs: a reservation, an association, and at need a partition of its own."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import BinaryIO

from ...._host import storage
from ...._host.commands import HostError, wait_until
from ...hostlist import expand, fold
from ...live.reasons import DRAINED_FOR_CHANGE
from ...live.test_job import ASSOCIATION, FOR_TEST, LONGEST_MINUTES, NOBODY, is_nobody, option_value
from ...protocol.changes import TestJobs
from ...protocol.records import LockHolder
from ...protocol.surveys import LiveNode
from ..client import Client
from .sacctmgr_prompt import enter

_IN_SERVICE = re.compile(
    r"(IDLE|MIXED|ALLOCATED)(\+(CLOUD|COMPLETING|DRAIN|PLANNED|DYNAMIC_\w+|MAINTENANCE|RESERVED))*"
)
# In MiB. With less, a memory limit could end srun itself.
_LEAST_MEMORY = 64
# The reservation of a killed run ends by itself. It outlasts the wait for a host that hangs,
# and each node adds a second.
_RESERVED_SECONDS = 1200
_RENEWAL_SECONDS = 60
# Once each kind has a free CPU, this long is spent on getting one on more of its nodes.
_MORE_NODES_SECONDS = 15
# Slurm refuses to remove what a job has used until that job has left its nodes, and slurmdbd has heard of it.
_REMOVAL_SECONDS = 15
# Several calls of slurm_node may need the association at once, and the last of them removes it.
_USERS_LOCK = "/run/batchyard-test-job.lock"


def is_in_service(node: LiveNode) -> bool:
    """The run resumes what it has drained itself before the test."""
    return bool(_IN_SERVICE.fullmatch(node["state"])) and (not node["closed"] or node["reason"] == DRAINED_FOR_CHANGE)


def has_room(node: LiveNode) -> bool:
    has_memory = not node["allocated_memory"] or node["free_memory"] >= _LEAST_MEMORY
    return is_in_service(node) and node["free_cpus"] > 0 and has_memory


def is_completing(node: LiveNode) -> bool:
    """No job starts there until an epilog has ended, and that may hang."""
    return "COMPLETING" in node["state"]


def name_in_slurm(client: Client, user: str) -> str:
    """Slurm 26.05 takes the name nobody for no user at all, so there that user goes by the uid."""
    is_refused = user == NOBODY and "Invalid user" in client.run("squeue", "--noheader", f"--user={user}").err
    return str(storage.ids(user)[0]) if is_refused else user


def _name_for(holder: LockHolder) -> str:
    """Of a run's reservation and partition. Repairs go on side by side, so each has its own."""
    return f"{FOR_TEST}_{storage.digest(holder['run'].encode())[:8]}" if holder.get("is_repair") else FOR_TEST


class Reservation:
    """Keeps new jobs off nodes, also the jobs of other reservations. Running jobs go on, and submissions are taken."""

    def __init__(self, client: Client, name: str) -> None:
        self.name = name
        self._client = client
        self._nodes = ""
        self._renewed = 0.0

    @classmethod
    def of(cls, client: Client, holder: LockHolder) -> Reservation:
        return cls(client, _name_for(holder))

    def cover(self, names: Collection[str]) -> None:
        nodes = fold(names)
        if nodes == self._nodes and time.monotonic() - self._renewed < _RENEWAL_SECONDS:
            return
        settings = (f"ReservationName={self.name}", f"Nodes={nodes}", f"EndTime=now+{_RESERVED_SECONDS + len(names)}")
        if not self._client.run("scontrol", "update", *settings).ok:
            # Slurm lists one that has ended for some minutes, and refuses to change it.
            self._client.run("scontrol", "delete", settings[0])
            self._client.ask(
                "scontrol", "create", "reservation", *settings, "StartTime=now", "Flags=MAINT,IGNORE_JOBS", "Users=root"
            )
        self._nodes, self._renewed = nodes, time.monotonic()

    def gather(
        self, kinds: Sequence[Sequence[str]], wanted: int, seconds: int, on_poll: Callable[[], object]
    ) -> list[str]:
        """Reserves all these nodes once each kind has a free CPU. Returns the nodes of the kinds that got none.

        Until then other jobs lose little: it keeps `wanted` nodes of each kind, and otherwise nodes that are full.
        """
        everything = [name for kind in kinds for name in kind]
        full: list[str] = []
        ready: set[str] = set()

        def has_cpus(least: int) -> bool:
            on_poll()
            nodes, is_short = self._client.nodes(), False
            kept: list[str] = []
            full.clear()
            for working in ([n for n in kind if n in nodes and is_in_service(nodes[n])] for kind in kinds):
                ready.update(name for name in working if has_room(nodes[name]) and not is_completing(nodes[name]))
                free = [name for name in working if name in ready and has_room(nodes[name])]
                kept += free[:wanted] if len(free) >= wanted else working
                is_short |= len(free) < min(least, len(working))
                if not free:
                    full.extend(working)
            self.cover(kept if is_short else everything)
            return not is_short

        if everything:
            self.cover(everything)
            if wait_until(lambda: has_cpus(1), seconds, longest_pause=0.5):
                wait_until(lambda: has_cpus(wanted), min(seconds, _MORE_NODES_SECONDS), longest_pause=0.5)
            self.cover(everything)
        return full

    @contextlib.contextmanager
    def admitting(self, user: str) -> Iterator[None]:
        """Slurm removes no association while a reservation names its user."""
        update = ("scontrol", "update", f"ReservationName={self.name}")
        self._client.ask(*update, f"Users={user}")
        try:
            yield
        finally:
            self._client.run(*update, "Users=root")

    def delete(self) -> None:
        _remove(self._client, "scontrol", "delete", f"ReservationName={self.name}")


@contextlib.contextmanager
def own_partition(client: Client, name: str, nodes: Iterable[str]) -> Iterator[None]:
    """For nodes whose partitions all keep the test job out. It takes only jobs that have a reservation."""
    partition = f"PartitionName={name}"
    settings = (f"Nodes={fold(nodes)}", "Hidden=YES", "ReqResv=YES", f"MaxTime={LONGEST_MINUTES}", "PriorityTier=0")
    # A killed run may have left it.
    client.run("scontrol", "delete", partition)
    client.ask("scontrol", "create", partition, *settings)
    try:
        yield
    finally:
        _remove(client, "scontrol", "delete", partition)


@contextlib.contextmanager
def association(client: Client, tests: TestJobs, user: str, warnings: list[str]) -> Iterator[list[str]]:
    """Lets NOBODY submit where Slurm demands an association, and gives the sbatch options that choose it."""
    settings = {} if tests["job"]["user"] else client.settings(("AccountingStorageEnforce", "ClusterName"))
    if "associations" not in settings.get("AccountingStorageEnforce", ""):
        yield []
        return
    here = f"cluster={settings['ClusterName']}"
    with open(os.open(_USERS_LOCK, os.O_CREAT, 0o600), "rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        accounts = client.ask("sacctmgr", "-nP", "show", "association", here, f"user={user}", "format=Account").split()
        if accounts and FOR_TEST not in accounts:
            # The site has given this user an account of its own.
            yield []
            return
        try:
            _add_association(client, tests, user, here, "wckeys" in settings["AccountingStorageEnforce"])
            yield [f"--account={FOR_TEST}"]
        finally:
            warnings += _remove_association(client, user, here, lock)


def remove_leftovers(client: Client, holder: LockHolder) -> list[str]:
    """Removes the partition and the association of a killed run's test job. Returns a warning if that stays."""
    client.run("scontrol", "delete", f"PartitionName={_name_for(holder)}")
    user = next((user for account, user in client.associations() if account == FOR_TEST and is_nobody(user)), "")
    if not user:
        return []
    with open(os.open(_USERS_LOCK, os.O_CREAT, 0o600), "rb") as lock:
        return _remove_association(client, user, f"cluster={client.settings(('ClusterName',))['ClusterName']}", lock)


def _add_association(client: Client, tests: TestJobs, user: str, here: str, needs_wckey: bool) -> None:
    options = tests["job"]["options"]
    qos = {option_value(options, "qos", "q"), *(each["qos"] for each in tests["partitions"].values())} - {""}
    limits = " ".join(f"{name}={value}" for name, value in ASSOCIATION.items())
    limits += f" QOS+={','.join(sorted(qos))}" if qos else ""
    wckey = f" DefaultWCKey={FOR_TEST}" if needs_wckey else ""
    lines = [
        f"add account {FOR_TEST} {here} Fairshare=0",
        f"add user {user} {here} account={FOR_TEST} {limits}{wckey}",
    ]
    if account := option_value(options, "account", "A"):
        lines.append(f"add user {user} {here} account={account} {limits}")
    added = enter(client, lines)

    def is_known() -> bool:
        return FOR_TEST in client.ask("scontrol", "show", "assoc_mgr", "flags=assoc", f"users={user}")

    if not wait_until(is_known, _REMOVAL_SECONDS):
        raise HostError(f"The user {NOBODY} could not be given an association ({' '.join(added.err.split())})")


def _remove_association(client: Client, user: str, here: str, lock: BinaryIO) -> list[str]:
    """Returns a warning if it stays although no other call needs it."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return []
    orders = [("delete", "user", user, here), ("delete", "account", FOR_TEST, here)]
    with contextlib.suppress(HostError):
        if all(_remove(client, "sacctmgr", "--immediate", *order) for order in orders):
            return []
    return [f"The user {NOBODY} can still submit in the account {FOR_TEST}. The next test job removes both."]


def _remove(client: Client, *order: str) -> bool:
    def is_gone() -> bool:
        done = client.run(*order)
        return done.ok or bool(re.search("(?i)invalid|nothing deleted", done.said))

    return wait_until(is_gone, _REMOVAL_SECONDS)


def kinds_of(tests: TestJobs, among: Collection[str]) -> list[list[str]]:
    """The nodes of each kind that has any among these."""
    kinds = ([name for name in expand(kind) if name in among] for kind in tests["kinds"])
    return list(filter(None, kinds))
