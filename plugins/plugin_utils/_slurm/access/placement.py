"""The size that Slurm makes of a job's options, and the nodes that an empty cluster would give it.

Nodes are taken by Weight, and among equals the smallest first. Topology and the binding of GRES to cores are left out.
"""

from __future__ import annotations

from collections import Counter, deque
from typing import NamedTuple

from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.versions import Version
from . import releases
from .limits import Amounts
from .partitions import NodeKind, Partition, gres_amounts
from .request import Counts, Memory, Request
from .verdict import Obstacle

NO_SUCH_NODES = "Requested node configuration is not available"
NODES_OUT_OF_SERVICE = "ReqNodeNotAvail"
RESOURCES = "Resources"


def _rounded_up(amount: int, unit: int) -> int:
    return -(-amount // unit)


def sized(job: Request, version: Version) -> Request:
    """Fills in the counts that sbatch and slurmctld work out from the others."""
    least, most, tasks = job.min_nodes, job.max_nodes, job.tasks
    if not (least and releases.NODELIST_IS_A_CHOICE.covers(version)):
        least = max(least, len(job.required_nodes))
    if job.tasks_per_node and not tasks and (most in (0, least) or not releases.ONE_NODE_BY_DEFAULT.covers(version)):
        tasks = job.tasks_per_node * (least or 1)
    elif least and tasks:
        most = tasks if tasks < least else min(most, tasks)
        least = min(least, tasks)
    cpus = (tasks or (least if most in (0, least) else 0) or 1) * (job.cpus_per_task or 1)
    if releases.ONE_NODE_BY_DEFAULT.covers(version):
        least = least or (_rounded_up(tasks, job.tasks_per_node) if job.tasks_per_node else 1)
        if job.tasks_per_node and not tasks:
            tasks = job.tasks_per_node * least
            cpus = tasks * (job.cpus_per_task or 1)
    if len(job.required_nodes) > least and releases.NODELIST_IS_A_CHOICE.covers(version):
        job = job._replace(required_nodes=(), eligible_nodes=job.required_nodes)
    job = job._replace(required_nodes=job.required_nodes[:least])
    per_node = max(job.cpus_per_node, (job.cpus_per_task or 1) * (job.tasks_per_node or 1))
    return job._replace(min_nodes=least, max_nodes=most, tasks=tasks, cpus=cpus, cpus_per_node=per_node)


def within_memory_limit(job: Request, partition: Partition) -> Request | None:
    """The job with its memory filled in, and with more CPUs where MaxMemPerCPU takes that. None if it is too big."""
    memory, most = job.memory or partition.default_memory, partition.max_memory
    job = job._replace(memory=memory)
    if not most.mebibytes:
        return job
    per_task = job.cpus_per_task or 1
    if memory.is_per_cpu and most.is_per_cpu:
        ratio = _rounded_up(memory.mebibytes, most.mebibytes)
        if ratio == 1:
            return job
        job = job._replace(memory=Memory(_rounded_up(memory.mebibytes, ratio), True), cpus_per_task=per_task * ratio)
        if job.tasks:
            return job._replace(cpus=job.tasks * job.cpus_per_task)
        return job._replace(cpus_per_node=job.cpus_per_task)
    wanted = memory.mebibytes or _first_node(partition).memory
    if most.is_per_cpu:
        return _with_cpus_on_each_node(job, _rounded_up(wanted, most.mebibytes), partition.cluster.version)
    if memory.is_per_cpu and (job.is_exclusive or partition.is_exclusive):
        by_biggest = releases.WHOLE_NODE_IS_THE_BIGGEST.covers(partition.cluster.version)
        wanted *= max((kind.cpus for kind in partition.kinds), default=0) if by_biggest else _first_node(partition).cpus
    elif memory.is_per_cpu:
        tasks = max(job.tasks_per_node, _rounded_up(job.tasks, job.max_nodes) if job.max_nodes else 0, 1)
        wanted *= max(tasks * per_task, job.cpus_per_node)
    return job if wanted <= most.mebibytes else None


def _with_cpus_on_each_node(job: Request, cpus: int, version: Version) -> Request:
    if job.cpus_per_node >= cpus:
        return job
    per_task = _rounded_up(cpus, job.tasks_per_node) if job.tasks_per_node else job.cpus_per_task
    if not releases.MEMORY_ADDS_CPUS_TO_TASKS.covers(version):
        return job._replace(cpus_per_node=cpus, cpus_per_task=per_task)
    in_all = max(job.cpus, cpus)
    if job.tasks_per_node:
        cpus = per_task * job.tasks_per_node
    elif job.tasks:
        per_task = _rounded_up(cpus * job.min_nodes, job.tasks)
        in_all = cpus = per_task * job.tasks // job.min_nodes
    else:
        per_task = cpus
    return job._replace(cpus=in_all, cpus_per_node=cpus, cpus_per_task=per_task)


def _first_node(partition: Partition) -> NodeKind:
    """Until it has chosen nodes, Slurm takes every node for the partition's first."""
    return next(iter(partition.kinds), NodeKind(0, 0, 0, 1, 1, 0, 0, (), frozenset(), False))


def _gpus(gres: Counts) -> int:
    return sum(count for name, count in gres if name.partition(":")[0] == "gpu")


def _other_amounts(job: Request, nodes: int) -> Counter[str]:
    amounts = gres_amounts(job.gres_per_node, nodes) | gres_amounts(job.gres_per_job)
    amounts.update({f"license/{name}".lower(): count for name, count in job.licenses}, node=nodes)
    return amounts


def asked_for(job: Request, partition: Partition) -> Amounts:
    """The TRES that a submission is judged by."""
    amounts = _other_amounts(job, job.min_nodes)
    memory = job.memory or partition.default_memory
    per_gpu = job.memory_per_gpu
    if not per_gpu and not job.memory and releases.MEMORY_PER_GPU_AT_SUBMISSION.covers(partition.cluster.version):
        per_gpu = partition.memory_per_gpu
    amounts["cpu"] = job.cpus
    if releases.CPUS_PER_GPU_AT_SUBMISSION.covers(partition.cluster.version):
        amounts["cpu"] = max(job.cpus, job.cpus_per_gpu * amounts["gres/gpu"])
    each = memory.mebibytes or _first_node(partition).memory
    amounts["mem"] = per_gpu * amounts["gres/gpu"] or each * (amounts["cpu"] if memory.is_per_cpu else job.min_nodes)
    amounts["billing"] = partition.billing(amounts)
    return amounts


def has_any_node(job: Request, partition: Partition) -> bool:
    """Slurm's first, rough look at the nodes, which comes before it counts them."""
    memory = job.memory.mebibytes if job.memory else 0
    fitting = {
        name
        for kind, names in partition.kinds.items()
        if job.cpus_per_node <= kind.cpus and memory <= kind.whole_memory and kind.has(job.constraint)
        for name in names
    }
    fitting.difference_update(job.excluded)
    fitting.intersection_update(job.eligible_nodes or fitting)
    return bool(fitting) and fitting.issuperset(job.required_nodes)


def _cpus_within_limits(kind: NodeKind, partition: Partition) -> tuple[int, int]:
    """How many CPUs of a node MaxCPUsPerNode leaves, and how many MaxCPUsPerSocket does."""
    used = kind.whole_cpus - kind.cpus if releases.RESERVED_CORES_ARE_USED.covers(partition.cluster.version) else 0
    # Slurm reserves a core of each socket in turn.
    each, rest = divmod(used // kind.cpus_per_core, kind.sockets)
    by_socket = ((each + (socket < rest)) * kind.cpus_per_core for socket in range(kind.sockets))
    open_sockets = sum(cpus < partition.max_cpus_per_socket for cpus in by_socket)
    return partition.max_cpus_per_node - used, partition.max_cpus_per_socket * open_sockets


class _Offer(NamedTuple):
    """Nodes of one kind that can take a share of the job."""

    kind: NodeKind
    number: int
    # How many CPUs of each the job can use.
    cpus: int
    is_required: bool


class Placement:
    """One job in one partition. `asked` is as it was submitted, and `job` has been through within_memory_limit()."""

    def __init__(self, asked: Request, job: Request, partition: Partition, least_nodes: int, most_nodes: int) -> None:
        self._job, self._partition, self._least, self._most = job, partition, least_nodes, most_nodes
        self._memory = job.memory or Memory(0)
        self._is_whole = job.is_exclusive or partition.gives_whole_nodes
        has_gpus = bool(_gpus(job.gres_per_node + job.gres_per_job))
        self._cpus_per_gpu = job.cpus_per_gpu or (0 if asked.cpus_per_task else partition.cpus_per_gpu)
        self._memory_per_gpu = (job.memory_per_gpu or partition.memory_per_gpu) if has_gpus else 0
        # DefMemPerGPU decides which nodes will do even for a job that says how much memory it wants.
        self._has_memory_by_gpu = self._memory_per_gpu and not asked.memory
        self._per_task, self._asked_cpus = job.cpus_per_task or 1, asked.cpus_per_node
        self._gpus_wait = job.gres_per_job and releases.GPUS_WAIT_FOR_MORE_NODES.covers(partition.cluster.version)
        if job.tasks and (self._gpus_wait or not job.gres_per_job):
            self._most = min(self._most, max(job.tasks, least_nodes))

    def outcome(self) -> Amounts | Obstacle:
        """The TRES that the job is given, or why it finds no nodes."""
        job, partition, name = self._job, self._partition, self._partition.name
        offers = self._offers(partition.counts_memory)
        if chosen := self._chosen([offer for offer in offers if offer.kind.is_in_service], self._most):
            return self._amounts(self._of_one_kind(chosen) if partition.cluster.gives_whole_nodes else chosen)
        down = {node for kind, nodes in partition.kinds.items() if not kind.is_in_service for node in nodes}
        required = down.intersection(job.required_nodes)
        if self._chosen(offers, self._most) or (required and has_any_node(job, partition)):
            detail = f"the partition {name} does not have {fold(required or down)} in service"
            return Obstacle(NODES_OUT_OF_SERVICE, None, detail)
        # select/linear compares a job's memory with the nodes' only once the job is in the queue.
        if partition.cluster.gives_whole_nodes and self._chosen(self._offers(counts_memory=False), self._most):
            return self._short_of_memory()
        if self._gpus_wait and self._chosen(offers, partition.max_nodes):
            return Obstacle(RESOURCES, None, f"the job may not have enough nodes of the partition {name} for its GPUs")
        detail = f"the partition {name} has too few nodes with the CPUs, memory, GRES and features asked for"
        return Obstacle(NO_SUCH_NODES, self._partition.origin("Nodes"), detail)

    def _short_of_memory(self) -> Obstacle:
        return Obstacle(RESOURCES, None, f"the nodes of the partition {self._partition.name} have too little memory")

    def _offers(self, counts_memory: bool) -> list[_Offer]:
        job = self._job
        offers: list[_Offer] = []
        for kind, names in self._partition.kinds.items():
            if cpus := self._usable_cpus(kind, counts_memory):
                allowed, required = names, 0
                if job.eligible_nodes or job.excluded or job.required_nodes:
                    allowed = [*set(names).intersection(job.eligible_nodes or names).difference(job.excluded)]
                    required = len(set(job.required_nodes).intersection(allowed))
                offers += (_Offer(kind, required, cpus, True), _Offer(kind, len(allowed) - required, cpus, False))
        return offers

    def _usable_cpus(self, kind: NodeKind, counts_memory: bool) -> int:
        """0 for a node that cannot take even the least share of the job."""
        job, partition, memory = self._job, self._partition, self._memory
        gpus = _gpus(job.gres_per_node) or min(1, _gpus(job.gres_per_job))
        gpus = kind.count_of("gpu") if gpus and self._is_whole else gpus
        if (
            memory.mebibytes > kind.whole_memory
            or any(kind.count_of(name) < count for name, count in job.gres_per_node)
            or any(not kind.count_of(name) for name, __ in job.gres_per_job)
            or not kind.has(job.constraint)
        ):
            return 0
        is_linear, version = partition.cluster.gives_whole_nodes, partition.cluster.version
        per_node, per_socket = (kind.cpus, kind.cpus) if is_linear else _cpus_within_limits(kind, partition)
        cpus = min(kind.cpus, per_node)
        if min(cpus, per_socket) < self._least_cpus(gpus):
            return 0
        if counts_memory:
            if max(self._memory_per_gpu * gpus, self._memory_on(kind, 1)) > kind.memory:
                return 0
            if self._memory_on(kind, cpus) > kind.memory:
                unit = partition.unit_of(kind)
                cpus = min(cpus, kind.memory // memory.mebibytes // unit * unit)
        if self._is_whole and cpus < kind.cpus:
            return 0
        cpus = min(cpus, per_socket)
        needs_all = is_linear or releases.MIN_CPUS_NEED_THEIR_MEMORY.covers(version)
        if cpus < (self._least_cpus(gpus) if needs_all else self._cpus_of_tasks(gpus)):
            return 0
        if job.tasks_per_node:
            is_short = self._asked_cpus > job.tasks_per_node * self._per_task and not (gpus or self._is_whole)
            is_refused = is_short and releases.TASKS_PER_NODE_CAP_CPUS.covers(version)
            return 0 if is_refused else self._least_cpus(gpus)
        return max(cpus if is_linear else cpus - cpus % self._per_task, self._least_cpus(gpus))

    def _memory_on(self, kind: NodeKind, cpus: int) -> int:
        """Under select/linear, a job that asks for all the memory asks for MemSpecLimit too."""
        if self._memory.is_per_cpu:
            return self._memory.mebibytes * cpus
        whole = kind.whole_memory if self._partition.cluster.gives_whole_nodes else kind.memory
        return self._memory.mebibytes or whole

    def _least_cpus(self, gpus: int) -> int:
        return max(self._job.cpus_per_node, self._cpus_of_tasks(gpus))

    def _cpus_of_tasks(self, gpus: int) -> int:
        return max(self._per_task * (self._job.tasks_per_node or 1), self._cpus_per_gpu * gpus)

    def _chosen(self, offers: list[_Offer], most: int) -> list[_Offer]:
        """One entry for each node. Where the lightest nodes are too small, the smallest give way to the biggest."""
        job = self._job
        required = [offer for offer in offers if offer.is_required for __ in range(offer.number)]
        if len(required) < len(job.required_nodes):
            return []
        others = sorted((each for each in offers if not each.is_required), key=lambda o: (o.kind.weight, o.kind.cpus))
        spare = deque(offer for offer in others for __ in range(min(offer.number, most)))
        missing = Counter({"cpu": job.cpus, **dict(job.gres_per_job)})
        for offer in required:
            missing.subtract(self._gives(offer))
        # A job with a range of nodes gets as many as it can.
        wanted = (most if job.max_nodes else self._least) - len(required)
        chosen: list[_Offer] = []
        while spare and len(chosen) + len(required) < most and (len(chosen) < wanted or +missing):
            chosen.append(spare.popleft())
            missing.subtract(self._gives(chosen[-1]))
        if short := next(iter(+missing), ""):
            chosen.sort(key=lambda offer: self._gives(offer)[short])
            for place, big in zip(range(len(chosen)), sorted(spare, key=lambda offer: -self._gives(offer)[short])):
                if +missing and self._gives(big)[short] > self._gives(chosen[place])[short]:
                    missing.update(self._gives(chosen[place]))
                    missing.subtract(self._gives(big))
                    chosen[place] = big
        return required + chosen if self._least <= len(required + chosen) <= most and not +missing else []

    def _of_one_kind(self, chosen: list[_Offer]) -> list[_Offer]:
        """Among nodes of the weights that it needs, select/linear prefers a row of them that does by itself."""
        alone = (self._chosen([offer], len(chosen)) for offer in dict.fromkeys(chosen))
        return next((each for each in alone if len(each) == len(chosen)), chosen)

    def _gives(self, offer: _Offer) -> dict[str, int]:
        return {"cpu": offer.cpus, **{name: self._usable_gres(offer, name) for name, __ in self._job.gres_per_job}}

    def _usable_gres(self, offer: _Offer, name: str) -> int:
        count = offer.kind.count_of(name)
        if self._cpus_per_gpu:
            count = min(count, offer.cpus // self._cpus_per_gpu)
        if self._memory_per_gpu and self._partition.counts_memory and not self._gpus_wait:
            count = min(count, offer.kind.memory // self._memory_per_gpu)
        return count

    def _amounts(self, chosen: list[_Offer]) -> Amounts | Obstacle:
        job, partition = self._job, self._partition
        amounts = _other_amounts(job, len(chosen))
        gpus = amounts["gres/gpu"]
        # Each node gets its least share, and the rest of the tasks fill one node after another.
        shares = [self._least_cpus(_gpus(job.gres_per_node)) for __ in chosen]
        rest = max(job.cpus, job.tasks * self._per_task, gpus * self._cpus_per_gpu) - sum(shares)
        for share, offer in zip(shares, chosen):
            kind, more = offer.kind, max(0, min(rest, offer.cpus - share))
            rest -= more
            unit = partition.unit_of(kind)
            units = _rounded_up(share + more, unit)
            if partition.gives_sockets and not job.tasks_per_node:
                # The cores of different tasks are taken from the sockets in turn.
                cores = _rounded_up(share + more, kind.cpus_per_core)
                units = max(units, min(kind.sockets, cores, (share + more) // self._per_task))
            cpus = kind.cpus if self._is_whole else units * unit
            amounts["cpu"] += cpus
            if partition.counts_memory:
                if self._memory_on(kind, cpus) > kind.memory and not self._has_memory_by_gpu:
                    return self._short_of_memory()
                amounts["mem"] += self._memory_on(kind, cpus)
        if self._is_whole:
            amounts |= gres_amounts(pair for offer in chosen for pair in offer.kind.gres)
        if self._has_memory_by_gpu and partition.counts_memory:
            amounts["mem"] = self._memory_per_gpu * gpus
        amounts["billing"] = partition.billing(amounts)
        return amounts
