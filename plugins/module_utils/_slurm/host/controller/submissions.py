"""Trial submissions, which run nothing. They are made as ordinary users, because root can run where nobody else can."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...._host.commands import HostError
from ...messages import Job, ProofJob, Submitter
from ..client import Client

_USERS_TRIED = 3
_PARTITIONS_TRIED = 8
_FIRST_ORDINARY_UID = 1000
# The job itself is acceptable.
_ONLY_BUSY = "Requested nodes are busy"


class Verdict(NamedTuple):
    """The user whose job was accepted and its partition, or else what Slurm said to the first."""

    user: str = ""
    partition: str = ""
    refusal: str = ""


def choose_users(client: Client, job: ProofJob, queue: Sequence[Job]) -> list[Submitter]:
    """slurm_proof_user and the owners of queued jobs, each with the account of one. Then come ordinary accounts."""
    if job["user"] and not _exists(job["user"]):
        raise HostError(f"slurm_proof_user is {job['user']}, and the controller has no such user. Correct it.")
    privileged = {"root", client.settings(("SlurmUser",))["SlurmUser"].partition("(")[0]}
    chosen: dict[str, Submitter] = {job["user"]: {"name": job["user"], "options": []}} if job["user"] else {}
    for queued in reversed(queue):
        name, account = queued["user"], queued["account"]
        if len(chosen) < _USERS_TRIED and name not in chosen and name not in privileged and _exists(name):
            chosen[name] = {"name": name, "options": [f"--account={account}"] if account else []}
    others = (name for name in _ordinary_accounts(client) if name not in privileged and _exists(name))
    names = () if chosen else dict.fromkeys(islice(others, _USERS_TRIED))
    return [*chosen.values(), *(Submitter(name=name, options=[]) for name in names)]


def first_accepted(client: Client, job: ProofJob, users: Sequence[Submitter], avoided: Collection[str] = ()) -> Verdict:
    """Tries the default partition and then the others. One that is `avoided` counts only if no other accepts."""
    partitions = sorted(
        (name for name, each in client.partitions().items() if each["State"] == "UP"), key=avoided.__contains__
    )
    verdict = Verdict()
    for place in ([], *([f"--partition={name}"] for name in partitions[:_PARTITIONS_TRIED])):
        for user in users:
            # The account of a user's earlier job may be the very thing that the change retires.
            for own in ([], user["options"]) if user["options"] else ([],):
                options = ["--job-name=batchyard-proof", "--time=1", "--chdir=/", *place, *own, *job["options"]]
                said = client.run("sbatch", "--test-only", *options, "--wrap=true", user=user["name"])
                if said.ok or _ONLY_BUSY in said.err:
                    found = re.search(r" in partition (\S+)", said.said)
                    verdict = Verdict(user["name"], found[1] if found else "".join(place).partition("=")[2])
                    if verdict.partition not in avoided:
                        return verdict
                elif verdict == Verdict():
                    verdict = Verdict(refusal="; ".join(said.said.splitlines()[-3:]))
    return verdict


def _ordinary_accounts(client: Client) -> Iterator[str]:
    """Those that Slurm's database knows come first. `nobody` serves a controller that has no other."""
    if "slurmdbd" in client.settings(("AccountingStorageType",))["AccountingStorageType"]:
        yield from dict.fromkeys(user for _, user in client.associations() if user)
    yield os.environ.get("SUDO_USER", "root")
    for entry in pwd.getpwall():
        if entry.pw_uid >= _FIRST_ORDINARY_UID and not entry.pw_shell.endswith(("nologin", "false")):
            yield entry.pw_name
    yield "nobody"


def _exists(name: str) -> bool:
    try:
        pwd.getpwnam(name)
    except KeyError:
        return False
    return True
