"""Trial submissions, which run nothing. They are made as ordinary users, because root can run where nobody else can."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

from ...._host.commands import HostError
from ...live.test_job import FOR_TEST, NOBODY
from ...protocol.changes import Submitter
from ...protocol.surveys import Job, TestJob
from ..client import Client

JOB_OPTIONS = ("--job-name=batchyard-proof", "--time=1", "--chdir=/", "--output=/dev/null", "--no-requeue")
# Slurm accepts a job with these reasons, also in a trial, and never starts it.
NEVER_STARTS = ("MaxMemPerLimit", "PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit")
_USERS_TRIED = 3
_PARTITIONS_TRIED = 8
_FIRST_ORDINARY_UID = 1000
# The job itself is acceptable.
_ONLY_BUSY = "Requested nodes are busy"
# Only a trial says so at once. A real submission retries for minutes.
QUEUE_IS_FULL = "Resource temporarily unavailable"
# In the sandbox, where no node has registered, this is the answer to any trial of an acceptable job.
_FITS_NO_NODE = "Requested node configuration is not available"


class Verdict(NamedTuple):
    """The user whose job was accepted, if any was, and what Slurm said to the first that it refused."""

    user: str = ""
    partition: str = ""
    # Whether a job that names no partition was accepted.
    is_default: bool = False
    refusal: str = ""


def require_user(name: str) -> None:
    if name and not user_exists(name):
        raise HostError(f"slurm_proof_user is {name}, and the controller has no such user. Correct it.")


def choose_users(
    client: Client, job: TestJob, queue: Sequence[Job], count: int = _USERS_TRIED, shut_out: Collection[str] = ()
) -> list[Submitter]:
    """slurm_proof_user, then the owners of queued jobs, each with the account of one, then ordinary accounts.

    `shut_out` has, in lower case, the users whom the change means to bar.
    """
    settings = client.settings(("SlurmUser", "AccountingStorageType"))
    # Our test jobs run as the user nobody, and a filter that accepts those may still refuse every person.
    unusual = {"root", settings["SlurmUser"].partition("(")[0], NOBODY}
    # maintain may be running a test job, whose association goes with it.
    owners = ((queued["user"], queued["account"]) for queued in reversed(queue) if queued["account"] != FOR_TEST)
    others = ((name, "") for name in _ordinary_accounts(client, "slurmdbd" in settings["AccountingStorageType"]))
    is_named = job["user"] and job["user"].lower() not in shut_out
    chosen = {job["user"]: Submitter(name=job["user"], options=[])} if is_named else {}
    for name, account in chain(owners, others):
        if len(chosen) == count:
            break
        if name not in chosen and name not in unusual and name.lower() not in shut_out and user_exists(name):
            chosen[name] = Submitter(name=name, options=[f"--account={account}"] if account else [])
    if not chosen and NOBODY not in shut_out and user_exists(NOBODY):
        return [Submitter(name=NOBODY, options=[])]
    return list(chosen.values())


def as_ordinary_user(client: Client, job: TestJob, queue: Sequence[Job]) -> TestJob:
    """The job as the first of the chosen users would submit it."""
    user = next(iter(choose_users(client, job, queue, 1)), None)
    return {"user": user["name"], "options": [*user["options"], *job["options"]]} if user else job


def first_accepted(
    client: Client, job: TestJob, users: Sequence[Submitter], avoided: Collection[str] = (), first: str = ""
) -> Verdict:
    """Tries the default partition, then `first`, then the others. One that is `avoided` is a last resort."""
    up = (name for name, each in client.partitions().items() if each["State"] == "UP")
    partitions = sorted(up, key=lambda name: (name != first, name in avoided))[:_PARTITIONS_TRIED]
    verdict = Verdict()
    for partition, user in product(["", *partitions], users):
        # The account of a user's earlier job may be the very thing that the change retires.
        for own in ([], user["options"]) if user["options"] else ([],):
            options = [*JOB_OPTIONS, *([f"--partition={partition}"] if partition else []), *own, *job["options"]]
            said = client.submit(options, user["name"], is_trial=True)
            if said.ok or _ONLY_BUSY in said.err:
                found = re.search(r" in partition (\S+)", said.said)
                is_default = verdict.is_default or not partition
                verdict = Verdict(user["name"], found[1] if found else partition, is_default, verdict.refusal)
                if verdict.partition not in avoided:
                    return verdict
            elif not verdict.refusal:
                verdict = verdict._replace(refusal="; ".join(said.said.splitlines()[-3:]).rstrip("."))
    return verdict


def plain_job_obstacle(client: Client, job: TestJob) -> str:
    """The reason for which a plain job would start in no partition, or an empty string.

    It submits real jobs, so it is only for a sandboxed slurmctld. That lacks the accounts which a change adds, so a
    refusal that a trial submission gets too is left to the trials on the live cluster.
    """
    up = [name for name, each in client.partitions().items() if each["State"] == "UP"]
    reason = ""
    for partition in up[:_PARTITIONS_TRIED]:
        options = [*JOB_OPTIONS, f"--partition={partition}", *job["options"]]
        trial = client.submit(options, job["user"], is_trial=True)
        if QUEUE_IS_FULL in trial.err:
            return "the queue is full"
        submitted = client.submit(options, job["user"])
        if submitted.ok and not (reason := _obstacle(client, submitted.out.strip().partition(";")[0])):
            return ""
        if not submitted.ok:
            refusal = submitted.said.rpartition(": ")[2].strip()
            reason = refusal if refusal == _FITS_NO_NODE or refusal not in trial.said else reason
    return reason if len(up) <= _PARTITIONS_TRIED else ""


def _obstacle(client: Client, number: str) -> str:
    """Slurm applies memory limits only when it schedules or updates a job, and an update clears other reasons."""
    jobs = client.listed_jobs(f"--jobs={number}")
    if not client.run("scontrol", "update", f"JobId={number}", "Comment=batchyard").ok:
        jobs += client.listed_jobs(f"--jobs={number}")
    return next((job["reason"] for job in jobs if job["reason"] in NEVER_STARTS), "")


def _ordinary_accounts(client: Client, has_database: bool) -> Iterator[str]:
    """Those that Slurm's database knows come first."""
    if has_database:
        yield from (user for account, user in client.associations() if user and account != FOR_TEST)
    yield os.environ.get("SUDO_USER", "root")
    for entry in pwd.getpwall():
        if entry.pw_uid >= _FIRST_ORDINARY_UID and not entry.pw_shell.endswith(("nologin", "false")):
            yield entry.pw_name


def user_exists(name: str) -> bool:
    try:
        pwd.getpwnam(name)
    except KeyError:
        return False
    return True
