"""Runs a tiny job on a free CPU, and looks at its node afterwards."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from ...._host.commands import HostError, wait_until
from ...hostlist import expand
from ...job_risk import has_ended
from ...messages import Job, LiveNode, ProofJob
from ..client import Client
from .proof import NodeFaults, Proof
from .submissions import JOB_OPTIONS, NEVER_STARTS, QUEUE_IS_FULL, user_exists

_START_SECONDS = 8
_END_SECONDS = 45
_PLACES_TRIED = 3
_USABLE = re.compile(r"(IDLE|MIXED)(\+(CLOUD|PLANNED|DYNAMIC_\w+|MAINTENANCE|RESERVED))*")
# In MiB. On a node that other jobs share, the site's default may not fit.
_MEMORY = 256
_TOP_PRIORITY = 4294967293


class JobOutcome(NamedTuple):
    """The node on which the test job ran, or else why it was skipped, or else how its node failed."""

    node: str = ""
    skipped_because: str = ""
    faults: NodeFaults | None = None
    # Slurm's, where the job was kept waiting.
    reason: str = ""


class ProofJobRunner:
    def __init__(self, client: Client, proof: Proof, job: ProofJob) -> None:
        self._client = client
        self._proof = proof
        self._job = job

    def run(self, candidates: Collection[str]) -> JobOutcome:
        places = list(islice(self._places(candidates), _PLACES_TRIED))
        why_not = "no node in a partition that is up has a free CPU"
        # The site's options may ask for another partition or kind of node, so at last Slurm chooses.
        for place in [*places, []] if places else ():
            for user in dict.fromkeys([self._job["user"], *self._admitted(place)]):
                options = [*JOB_OPTIONS, *place, *self._job["options"]]
                trial = self._client.submit(options, user, is_trial=True)
                if QUEUE_IS_FULL in trial.err:
                    return JobOutcome(skipped_because="the queue is full")
                if "Preempts:" in trial.said:
                    why_not = "it would have preempted another job"
                    continue
                submitted = self._client.submit(options, user)
                if submitted.ok:
                    outcome = self._follow(submitted.out.strip().partition(";")[0], candidates)
                    if outcome.reason not in NEVER_STARTS:
                        return outcome
                    why_not = outcome.skipped_because
                    continue
                if "plugin" in submitted.err and "terminated with error" not in submitted.err:
                    raise HostError(f"sbatch cannot submit any job. It said:\n{submitted.said}")
                why_not = (
                    f"Slurm refuses it ({submitted.said.splitlines()[-1]}). See slurm_proof_user and slurm_proof_job"
                )
        return JobOutcome(skipped_because=why_not)

    def _admitted(self, place: list[str]) -> list[str]:
        """A maintenance reservation admits root, except on Slurm 22.05, where only a user whom it names can run."""
        if not place or not place[-1].startswith("--reservation="):
            return []
        reservation = self._client.reservations().get(place[-1].partition("=")[2])
        return ["", reservation["first_user"]] if reservation and user_exists(reservation["first_user"]) else [""]

    def _places(self, candidates: Collection[str]) -> Iterator[list[str]]:
        """sbatch's options for one node of each partition. Idle nodes outside reservations come first."""
        untried = {name for name, each in self._client.partitions().items() if each["State"] == "UP"}
        reservations = self._client.reservations().items()
        in_maintenance = {
            n: name for name, each in reservations if each["is_in_maintenance"] for n in expand(each["nodes"])
        }
        nodes = {name: node for name, node in self._client.nodes().items() if name in candidates and _has_room(node)}
        for name in sorted(nodes, key=lambda name: (name in in_maintenance, "MIXED" in nodes[name]["state"])):
            node = nodes[name]
            if "RESERVED" in node["state"] and name not in in_maintenance:
                continue
            for partition in sorted(untried.intersection(node["partitions"].split(","))):
                untried.remove(partition)
                yield [
                    f"--partition={partition}",
                    f"--nodelist={name}",
                    *([f"--mem={min(_MEMORY, node['free_memory'])}"] if node["allocated_memory"] else []),
                    *([f"--reservation={in_maintenance[name]}"] if name in in_maintenance else []),
                ]

    def _follow(self, number: str, candidates: Collection[str]) -> JobOutcome:
        seen: list[Job] = []
        clock = self._client.clock

        def job() -> Job:
            seen[:] = self._client.listed_jobs("--states=all", f"--jobs={number}") or seen
            return seen[0]

        # It would otherwise wait behind jobs that need more than this CPU.
        self._client.run("scontrol", "update", f"JobId={number}", f"Priority={_TOP_PRIORITY}")
        wait_until(lambda: job()["state"] != "PENDING" or seen[0]["reason"] in NEVER_STARTS, _START_SECONDS, clock)
        has_started = seen[0]["state"] != "PENDING"
        # The job is COMPLETING until its epilog has run.
        last = seen[0] if not has_started or wait_until(lambda: has_ended(job()), _END_SECONDS, clock) else job()
        if not has_ended(last):
            self._client.run("scancel", number)
        node, nodes = next(iter(expand(last["nodes"] or last["required_nodes"])), ""), self._client.nodes()
        if node not in candidates:
            return JobOutcome(
                skipped_because=f"Slurm did not place it on a node of this run ({last['state']}, {last['reason']})"
            )
        # Slurm drains a node whose prolog or epilog has failed.
        if self._proof.is_down_by_slurm(nodes[node]):
            return JobOutcome(faults=NodeFaults("ran a test job, and then drained", {node: nodes[node]["reason"]}))
        if not has_started:
            return JobOutcome(skipped_because=f"it stayed pending ({last['reason']})", reason=last["reason"])
        if last["state"] not in ("COMPLETED", "COMPLETING"):
            return JobOutcome(faults=NodeFaults("could not run a test job on", {node: f"the job is {last['state']}"}))
        return JobOutcome(node)


def _has_room(node: LiveNode) -> bool:
    return bool(_USABLE.fullmatch(node["state"])) and node["free_cpus"] > 0 and node["free_memory"] > 0
