"""Runs test jobs side by side, as an ordinary user. Each launches a step with srun, over two nodes where it can."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from ...._host.commands import HostError, NoAnswer, wait_until
from ...._wording import grouped
from ...hostlist import expand, fold
from ...live.jobs import has_ended
from ...live.reasons import is_closed_by_others
from ...live.test_job import AMPLE_MEMORY, DEFAULT_MEMORY, LONGEST_MINUTES, MOST_MEMORY, NOBODY, memory_in, option_value
from ...protocol.changes import TestJobs
from ...protocol.surveys import Job
from ..client import Client
from .probes import Probes
from .submissions import JOB_OPTIONS, NEVER_STARTS, QUEUE_IS_FULL
from .test_job_access import (
    Reservation,
    association,
    has_room,
    is_completing,
    is_in_service,
    name_in_slurm,
    own_partition,
)

_START_SECONDS = 8
_END_SECONDS = 45
# A job over two nodes runs one prolog after the other, and then the epilog. Each may take slurm_proof_timeout.
_SCRIPTS_IN_A_ROW = 3
_PARTITIONS_TRIED = 3
_TOP_PRIORITY = 4294967293
# The job's output goes nowhere, because no folder need be shared. So its comment brings srun's words back.
_SAID = "srun said: "
_COMMANDS = f"""said=$(srun true 2>&1) && exit
status=$?
scontrol update "JobId=$SLURM_JOB_ID" "Comment={_SAID}$(printf %s "$said" | tr -s '\\n"' '  ' | cut -c-400)"
exit $status"""
# What squeue shows for a job whose shell has not found a command.
_NOT_FOUND = str(127 << 8)
NO_NODE = "no such node is in service in this run"


@dataclass
class Outcome:
    passed: set[str] = field(default_factory=set)
    # By node: how a job has failed there, and why none has run.
    faults: dict[str, str] = field(default_factory=dict)
    untested: dict[str, str] = field(default_factory=dict)
    # Where a job over two nodes has failed although one on each has passed.
    faults_of_pairs: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def likely_broken(self, kinds: Sequence[Sequence[str]], broken: set[str]) -> float:
        """Each node that was tried stands for its share of its kind."""
        tried = self.passed.union(self.faults)
        return sum(len(kind) * len(broken.intersection(kind)) / max(1, len(tried.intersection(kind))) for kind in kinds)


@dataclass
class _Job:
    nodes: list[str]
    # sbatch's options for each place that has yet to be tried.
    places: Iterator[list[str]]
    # Only while it is in the queue.
    number: str = ""
    seen: Job | None = None
    deadline: float = 0
    fault: str = ""
    has_passed: bool = False
    # Slurm then lists only the nodes on which its epilog hangs.
    is_stuck: bool = False
    why_not: str = "it is in no partition that is up"


def run(
    client: Client,
    tests: TestJobs,
    kinds: Sequence[Sequence[str]],
    reservation: Reservation,
    probes: Probes,
    is_held: bool,
) -> Outcome:
    """`is_held` says that the reservation has all these nodes. Otherwise it is made only where a job needs it."""
    outcome = Outcome()
    try:
        with contextlib.ExitStack() as given:
            _Runner(client, tests, reservation, probes, is_held, given, outcome).run(kinds)
    except _NotAdmitted as refusal:
        outcome.untested.update({name: str(refusal) for kind in kinds for name in kind if name not in outcome.passed})
    return outcome


class _NotAdmitted(Exception):
    pass


class _Runner:
    def __init__(
        self,
        client: Client,
        tests: TestJobs,
        reservation: Reservation,
        probes: Probes,
        is_held: bool,
        given: contextlib.ExitStack,
        outcome: Outcome,
    ) -> None:
        self._client, self._tests, self._reservation = client, tests, reservation
        self._is_down_by_slurm = probes.is_down_by_slurm
        # A changed script may drain its node with scontrol, just as an administrator would.
        self._is_broken = is_closed_by_others if tests["subject"] else probes.is_down_by_slurm
        self._seconds = max(_END_SECONDS, _SCRIPTS_IN_A_ROW * probes.seconds if tests["subject"] else 0)
        self._user = tests["job"]["user"] or NOBODY
        self._name = name_in_slurm(client, self._user)
        self._is_held = is_held
        # Takes back what the jobs were given.
        self._given = given
        self._outcome = outcome
        self._nodes = client.nodes()
        self._shown_partitions = client.partitions()
        self._up = {name for name, each in self._shown_partitions.items() if each["State"] == "UP"}
        self._chosen: list[str] = []
        self._options: list[str] = []
        self._is_reserved = self._has_partition = False

    def run(self, kinds: Sequence[Sequence[str]]) -> None:
        chosen = [self._choose(kind) for kind in kinds]
        self._chosen = [name for names in chosen for name in names]
        if not self._chosen:
            return
        self._options = self._give(association(self._client, self._tests, self._name, self._outcome.warnings))
        if self._is_held or any("RESERVED" in self._nodes[name]["state"] for name in self._chosen):
            self._reserve()
        # Each kind gets its first job before any gets its second, because a limit may admit only a few.
        groups = [group for turn in zip_longest(*map(self._in_pairs, chosen)) for group in turn if group]
        first = self._side_by_side(groups)
        # A job over two nodes does not show which of them is at fault.
        unsettled = [job for job in first if len(job.nodes) > 1 and not job.has_passed]
        faults = self._outcome.faults
        alone = [[name] for job in unsettled for name in job.nodes if name not in faults]
        failed_together = [job for job in unsettled if job.fault and faults.keys().isdisjoint(job.nodes)]
        self._side_by_side(alone)
        for job in failed_together:
            if self._outcome.passed.issuperset(job.nodes):
                self._outcome.faults_of_pairs.update(dict.fromkeys(job.nodes, job.fault))
        if len(groups) > 1:
            for names in chosen:
                if self._outcome.untested.keys() >= set(names):
                    self._side_by_side([names[:1]])

    def _choose(self, kind: Sequence[str]) -> list[str]:
        """Some of the nodes that have room. Those that the change has touched come first, and then idle ones."""
        nodes, most = self._nodes, self._tests["nodes_per_kind"]
        free = [name for name in kind if name in nodes and nodes[name]["up"] and has_room(nodes[name])]
        why_not = "no CPU is free there" if any(is_in_service(nodes[n]) for n in kind if n in nodes) else NO_NODE
        if not self._is_held:
            free = [name for name in free if not is_completing(nodes[name])]
        if not self._is_held and free:
            # Only a change that must be tested goes into somebody's reservation, or onto closed nodes.
            free = [name for name in free if not self._up.isdisjoint(nodes[name]["partitions"].split(","))]
            why_not = why_not if free else "no partition is up there"
            unreserved = [name for name in free if "RESERVED" not in nodes[name]["state"]]
            free = unreserved or [name for name in free if "MAINT" in nodes[name]["state"]]
        if not free:
            self._outcome.untested.update(dict.fromkeys(kind, why_not))
        preferred = set(expand(self._tests["preferred"]))
        # Nodes with like names tend to be alike, so many are taken from all over the list.
        step = max(1, len(free) // most) if most > 2 else 1
        spread = [name for start in range(step) for name in free[start::step]]
        return sorted(spread, key=lambda n: (n not in preferred, most <= 2 and "MIXED" in nodes[n]["state"]))[:most]

    def _partitions(self, names: Collection[str]) -> list[str]:
        shared = self._up.intersection(*(self._nodes[name]["partitions"].split(",") for name in names))
        known = self._tests["partitions"]
        return [name for name in known if name in shared and (len(names) == 1 or known[name]["takes_two_nodes"])]

    def _in_pairs(self, names: Sequence[str]) -> Iterator[list[str]]:
        is_counted = option_value(self._tests["job"]["options"], "nodes", "N")
        for alike in grouped((tuple(self._partitions([name])[:1]), name) for name in names).values():
            takes_two = not is_counted and (self._partitions(alike[:2]) or not self._partitions(alike[:1]))
            size = 2 if takes_two else 1
            yield from (alike[start : start + size] for start in range(0, len(alike), size))

    @cached_property
    def _memory_settings(self) -> dict[str, str]:
        return self._client.settings((*DEFAULT_MEMORY, *MOST_MEMORY))

    def _memory(self, names: list[str], partition: str) -> list[str]:
        """sbatch's option for nodes that other jobs share, where the site's default may not fit.

        It asks for no more than a plain job gets, or it would pass where that fails, or need a second CPU.
        """
        nodes = (self._nodes[name] for name in names)
        if not (free := min((node["free_memory"] for node in nodes if node["allocated_memory"]), default=0)):
            return []
        own, amounts = self._shown_partitions.get(partition, {}), [AMPLE_MEMORY, free]
        for keys in (DEFAULT_MEMORY, MOST_MEMORY):
            amounts += memory_in(own, keys) or memory_in(self._memory_settings, keys)
        return [f"--mem={min(amounts)}"]

    def _places(self, names: list[str]) -> Iterator[list[str]]:
        on_nodes = [f"--nodelist={fold(names)}", f"--nodes={len(names)}"]
        for name in self._partitions(names)[:_PARTITIONS_TRIED]:
            qos = self._tests["partitions"][name]["qos"]
            yield [f"--partition={name}", *([f"--qos={qos}"] if qos else []), *on_nodes, *self._memory(names, name)]
        if not option_value(self._tests["job"]["options"], "partition", "p"):
            self._reserve()
            if not self._has_partition:
                self._give(own_partition(self._client, self._reservation.name, self._chosen))
                self._has_partition = True
            yield [f"--partition={self._reservation.name}", *on_nodes, *self._memory(names, "")]
        # The site's options may ask for another partition or kind of node, so at last Slurm chooses.
        if self._tests["job"]["options"] and len(names) == 1:
            yield []

    def _reserve(self) -> None:
        if not self._is_reserved:
            self._is_reserved = True
            self._give(self._reserved())

    @contextlib.contextmanager
    def _reserved(self) -> Iterator[list[str]]:
        if not self._is_held:
            self._reservation.cover(self._chosen)
        try:
            with self._reservation.admitting(self._name):
                yield []
        finally:
            if not self._is_held:
                self._reservation.delete()

    def _give(self, means: contextlib.AbstractContextManager[list[str] | None]) -> list[str]:
        try:
            return self._given.enter_context(means) or []
        except NoAnswer:
            raise
        except HostError as failure:
            raise _NotAdmitted(" ".join(str(failure).split())) from None

    def _side_by_side(self, groups: Sequence[list[str]]) -> list[_Job]:
        jobs = [_Job(names, self._places(names)) for names in groups]
        try:
            for job in jobs:
                self._submit(job)
            # Most test jobs take a moment, and the whole run waits for them. A long prolog need not be watched so.
            if not wait_until(lambda: self._follow(jobs), _START_SECONDS, longest_pause=0.03):
                wait_until(lambda: self._follow(jobs), float("inf"), longest_pause=0.5)
        finally:
            if left := [job.number for job in jobs if job.number]:
                self._client.run("scancel", *left)
        if any(job.seen for job in jobs):
            self._nodes = self._client.nodes()
        for job in jobs:
            self._note(job)
        return jobs

    def _submit(self, job: _Job) -> None:
        """Goes on to the next place that accepts the job, if there is one."""
        job.number = ""
        for place in job.places:
            reservation = [f"--reservation={self._reservation.name}"] if self._is_reserved else []
            limit = f"--time={min(math.ceil(self._seconds / 60), LONGEST_MINUTES)}"
            options = [*JOB_OPTIONS, limit, *self._options, *place, *self._tests["job"]["options"], *reservation]
            trial = self._client.submit(options, self._user, is_trial=True)
            if QUEUE_IS_FULL in trial.err:
                job.why_not = "the queue is full"
                return
            if "Preempts:" in trial.said:
                job.why_not = "it would have preempted another job"
                continue
            submitted = self._client.submit(options, self._user, commands=_COMMANDS)
            if submitted.ok:
                job.number, job.seen = submitted.out.strip().partition(";")[0], None
                job.deadline = self._client.clock() + _START_SECONDS
                # It would otherwise wait behind jobs that need more than this CPU.
                self._client.run("scontrol", "update", f"JobId={job.number}", f"Priority={_TOP_PRIORITY}")
                return
            if "plugin" in submitted.err and "terminated with error" not in submitted.err:
                raise HostError(f"sbatch cannot submit any job. It said:\n{submitted.said}")
            refusal = "; ".join(submitted.said.splitlines()[-2:])
            job.why_not = f"Slurm refuses it ({refusal}). See slurm_proof_user and slurm_proof_job"

    def _follow(self, jobs: Sequence[_Job]) -> bool:
        """Looks at the queue once, and returns whether all the jobs have left it."""
        queued = {job.number: job for job in jobs if job.number}
        # Given several numbers and no user, squeue fetches the whole queue.
        own = ("--states=all", f"--user={self._name}", f"--jobs={','.join(queued)}")
        listed = self._client.listed_jobs(*own) if queued else []
        now = self._client.clock()
        for row in (row for row in listed if row["number"] in queued):
            job = queued[row["number"]]
            if row["state"] != "PENDING" and (not job.seen or job.seen["state"] == "PENDING"):
                job.deadline = now + self._seconds
            job.seen = row
        # A limit may let the jobs run only one after another.
        is_any_running = any(job.seen and job.seen["state"] != "PENDING" for job in queued.values())
        for job in queued.values():
            state, reason = (job.seen["state"], job.seen["reason"]) if job.seen else ("PENDING", "")
            if state == "PENDING" and is_any_running:
                job.deadline = now + _START_SECONDS
            # The job is COMPLETING until its epilog has run.
            if (job.seen and has_ended(job.seen)) or now >= job.deadline or reason in NEVER_STARTS:
                self._settle(job, state, reason)
        return not any(job.number for job in jobs)

    def _settle(self, job: _Job, state: str, reason: str) -> None:
        number, job.number = job.number, ""
        if not (job.seen and has_ended(job.seen)):
            self._client.run("scancel", number)
        if state == "PENDING":
            job.why_not = f"it stayed pending ({reason})"
            # Slurm puts a job back into the queue when a prolog fails, and drains the node.
            if not any(self._is_broken(node) for name, node in self._client.nodes().items() if name in job.nodes):
                self._submit(job)
        elif state == "COMPLETED":
            job.has_passed = True
        elif (status := self._client.job_field("exit_code", f"--jobs={number}").get(number)) == _NOT_FOUND:
            job.why_not = "srun is not on its PATH. See slurm_bin_dir, and any script that sets a job's PATH"
        elif state == "COMPLETING" and status == "0" and not self._tests["subject"]:
            # The epilog was as slow before the change.
            job.has_passed = True
        elif job.seen and not has_ended(job.seen):
            job.is_stuck = state == "COMPLETING"
            job.fault = f"the job is still {state} after {self._seconds} seconds"
            job.fault += ". If its scripts take longer, raise slurm_proof_timeout" if self._tests["subject"] else ""
        else:
            __, __, said = self._client.job_field("Comment", f"--jobs={number}").get(number, "").partition(_SAID)
            cause = f": {re.sub('srun: (error: )?', '', said).strip()}" if said.strip() else f" ({reason})"
            job.fault = f"the job is {state}{cause}"

    def _note(self, job: _Job) -> None:
        outcome = self._outcome
        # Slurm may have chosen other nodes, for the site's options.
        used = [name for name in expand(job.seen["nodes"]) if name in self._nodes] if job.seen else []
        job.nodes = used or job.nodes
        broken = [name for name in job.nodes if job.seen and name in self._nodes and self._is_broken(self._nodes[name])]
        if broken:
            job.has_passed = False
            for name in broken:
                who = "Slurm" if self._is_down_by_slurm(self._nodes[name]) else "a script"
                outcome.faults[name] = f"{who} has drained it: {self._nodes[name]['reason']}"
        elif job.has_passed:
            outcome.passed.update(job.nodes)
        elif not job.fault:
            outcome.untested.update(dict.fromkeys(job.nodes, job.why_not))
        elif len(job.nodes) == 1 or job.is_stuck:
            outcome.faults.update(dict.fromkeys(job.nodes, job.fault))
        for name in (*outcome.passed, *outcome.faults):
            outcome.untested.pop(name, None)
