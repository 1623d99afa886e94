"""Which changes only a job or a run of the health check can test, on which nodes, and where a test job can start."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ....module_utils._findings import Finding, error, warning
from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.conf.syntax import SPANK_FOLDER, SPANK_STACK
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.hostlist import fold, natural_key
from ....module_utils._slurm.live.reasons import is_slurms_own
from ....module_utils._slurm.live.test_job import (
    AMPLE_MEMORY,
    ASSOCIATION,
    DEFAULT_MEMORY,
    FOR_TEST,
    MOST_MEMORY,
    NOBODY,
    memory_in,
    option_value,
)
from ....module_utils._slurm.protocol.changes import TestPartition
from ....module_utils._slurm.protocol.surveys import Accounts, LiveNode, TestJob
from ....module_utils._slurm.software.versions import Version
from ....module_utils._wording import grouped, some
from ..access.associations import overlaid
from ..access.policy import Policy
from ..access.request import PLAIN_JOB, Request, parse_options
from ..access.submission import judge
from ..desired.checks import declared_test_job
from ..desired.resources import ManagedPath
from ..desired.site_file_use import is_matched, mentions
from ..inventory.cluster import Cluster
from .cluster_plan import ClusterPlan
from .job_risks import enforces_associations, enforces_memory
from .work import has_content

# What runs with every job or step, confines it, or carries it to its node.
_OF_JOBS = re.compile(
    r"(Task|Srun)?(Prolog|Epilog)(Slurmctld|Flags|Timeout|EpilogTimeout)?|PrEp\w+|BatchStartTimeout"
    r"|PluginDir|PlugStackConfig|ProctrackType|TaskPlugin(Param)?|JobContainerType|NamespaceType|CoreSpecPlugin"
    r"|AcctGather\w+Type|JobAcctGather(Type|Params)|Launch\w+|Mpi\w+|Switch\w+|SrunPortRange|CommunicationParameters"
    r"|UsePAM|Propagate\w+|VSizeFactor|[CG]puFreqDef|MaxStepCount|MaxTasksPerNode|Slurmd(User|SpoolDir|Parameters)"
    r"|AuthType|CredType|CliFilter\w+"
)
_OF_NODES = ("CpuBind", "MemSpecLimit")
# slurmd, slurmstepd and srun read these by their names. Trial submissions judge job_submit.lua, as real users.
_READ_FOR_JOBS = (
    SPANK_STACK,
    f"{SPANK_FOLDER}/*",
    "acct_gather.conf",
    "cli_filter.lua",
    "job_container.conf",
    "namespace.yaml",
    "mpi.conf",
    "oci.conf",
)
_OF_HEALTH = re.compile(r"HealthCheck(Program|NodeState)")
_OF_SLURMD = re.compile(r"(HealthCheck|Reboot|UnkillableStep)Program")
# slurmctld runs these itself, for a job on any node.
_ON_CONTROLLER = re.compile(r"\w+logSlurmctld")
_BY_SCRIPT = re.compile("(Prolog|Epilog) (error|fail)")


class Reach(NamedTuple):
    """What changes, in words, and the nodes that it reaches."""

    subject: str
    nodes: set[str]


def reach_of_job_changes(plan: ClusterPlan) -> Reach:
    """The subject is empty where the change cannot affect how a job runs."""
    observed, old, new = plan.observed, plan.observed.verified, plan.meaning
    if not old or not observed.has_files_to_go_back_to:
        return Reach("", set())
    everywhere = [*_changed_settings(old, new, _OF_JOBS), *(["cgroup.conf"] if old.cgroup != new.cgroup else [])]
    everywhere += [
        f"CpuBind of the partition {name}"
        for name, each in new.partitions.items()
        if name in old.partitions and each.settings.get("CpuBind") != old.partitions[name].settings.get("CpuBind")
    ]
    everywhere += _scant_memory(old, new)
    reached: dict[str, Collection[str]] = dict.fromkeys(everywhere, plan.model.nodes.keys())
    for key in _OF_NODES:
        if names := [name for name, was in old.nodes.items() if was.get(key) != new.nodes.get(name, was).get(key)]:
            reached[key] = names
    if plan.changed_paths:
        of_controller = _files_of(plan, _values(new, _ON_CONTROLLER))
        for name, hosts in _changed_files(plan, _files_of(plan, [*_values(new, _OF_JOBS), *_READ_FOR_JOBS])).items():
            is_everywhere = name in of_controller and observed.state_host in hosts
            if nodes := plan.model.nodes.keys() if is_everywhere else _nodes_of(plan, hosts):
                reached[name] = nodes
    # Nothing differs any more where a killed run has written its files.
    if untested := observed.record.get("pending", {}).get("untested"):
        reached = dict.fromkeys(reached or [untested], plan.model.nodes.keys())
    nodes = {name for names in reached.values() for name in names}
    return Reach(some(reached) if nodes else "", nodes)


def changed_files_of_nodes(plan: ClusterPlan) -> list[str]:
    """The scripts and other files that nodes use, and that the controller's copies show to have changed."""
    if not plan.changed_paths:
        return []
    new = plan.meaning
    used = _files_of(plan, [*_values(new, _OF_JOBS), *_values(new, _OF_SLURMD), *_READ_FOR_JOBS])
    changed = _changed_files(plan, used - _files_of(plan, _values(new, _ON_CONTROLLER)))
    return sorted(name for name, hosts in changed.items() if plan.observed.state_host in hosts)


def kinds_of(plan: ClusterPlan, names: Iterable[str]) -> list[list[str]]:
    """Nodes are of one kind if they have the same operating system, CPUs, GRES and features."""

    def kind(name: str) -> object:
        node = plan.model.nodes[name]
        machine = plan.model.facts.machines.get(node.host)
        return (
            machine and machine.system,
            node.node_type.cpus,
            node.node_type.get("Gres"),
            node.node_type.get("Features"),
        )

    return list(grouped((kind(name), name) for name in sorted(names, key=natural_key)).values())


def nodes_to_revive(plan: ClusterPlan, reach: Reach) -> list[str]:
    """Where a failing script has drained every node, one of each kind is resumed to test the repair."""
    live = {name: node for name, node in plan.observed.live_nodes.items() if name in reach.nodes}
    if any(node["up"] for node in live.values()):
        return []
    own = {name for name, node in live.items() if is_slurms_own(node, plan.model.slurm_user)}
    drained = (name for name in plan.expected_nodes.values() if name in own and _BY_SCRIPT.match(live[name]["reason"]))
    return [kind[0] for kind in kinds_of(plan, drained)]


def nodes_through_slurm(plan: ClusterPlan) -> set[str]:
    """The working nodes that the play leaves out, and that fetch the change from the controller."""
    observed = plan.observed
    if not plan.action or not observed.cluster.options["slurm_configless"]:
        return set()
    return _nodes_of(plan, observed.outside_play) & observed.up_nodes


def partitions_for(job: TestJob, files: Meaning, version: Version, rows: Accounts) -> dict[str, TestPartition]:
    """Where the model of access lets the test job start, the default partition first."""
    user = job["user"] or NOBODY
    try:
        asked = parse_options(shlex.join(job["options"]))._replace(minutes=1)
    except ValueError:
        asked = PLAIN_JOB._replace(minutes=1)
    choices = [""]
    if not job["user"]:
        # A job in a QOS that may preempt could end somebody's work.
        choices += [name for name, row in rows.get("qos", {}).items() if not row.get("Preempt") and not asked.qos]
        own = {**ASSOCIATION, "QOS": ",".join(f"+{name}" for name in (*choices, asked.qos) if name)}
        keys = (f"{account}|{NOBODY}|" for account in (FOR_TEST, asked.account) if account)
        ours: Accounts = {"association": dict.fromkeys(keys, own), "user": {NOBODY: {"DefaultAccount": FOR_TEST}}}
        rows = overlaid(rows, ours if enforces_associations(files.settings) else {})
    policy = Policy(files, version, rows, {NOBODY: ()})

    def starts(name: str, request: Request) -> bool:
        return judge(policy, user, request._replace(partitions=asked.partitions or (name,))).can_start

    found: dict[str, TestPartition] = {}
    for name, partition in sorted(policy.cluster.partitions.items(), key=lambda item: item[1].text("Default") != "YES"):
        one = asked._replace(min_nodes=1, max_nodes=1)
        qos = next((each for each in choices if starts(name, one._replace(qos=each or asked.qos))), None)
        if qos is not None:
            two = asked._replace(min_nodes=2, max_nodes=2, qos=qos or asked.qos)
            found[name] = {"qos": qos, "takes_two_nodes": len(partition.nodes) > 1 and starts(name, two)}
    # A named user may have associations that were made by hand, and a job filter may change any job.
    others = [name for name in files.partitions if name not in found and (job["user"] or (not found and policy.doubts))]
    return {**found, **{name: {"qos": "", "takes_two_nodes": False} for name in others}}


def runs_job(plan: ClusterPlan) -> bool:
    return bool(plan.action or plan.munge.work or any(plan.work.values()))


def association_lines(cluster: Cluster, files: Meaning | None) -> list[str]:
    """For the plan of any operation that runs a test job."""
    job = declared_test_job(cluster)
    if job["user"] or not files or not enforces_associations(files.settings):
        return []
    own = FOR_TEST + (", and in that of slurm_proof_job," if option_value(job["options"], "account", "A") else "")
    return [f"let the user {NOBODY} submit in the account {own} for the test job, and remove both afterwards"]


def test_lines(plan: ClusterPlan) -> list[str]:
    """For the plan. They follow from its other lines, so its id does not cover them."""
    if not (plan.has_work and plan.work and runs_job(plan)):
        return []
    lines, reach = association_lines(plan.model.cluster, plan.meaning), reach_of_job_changes(plan)
    if reach.subject:
        kinds = some(map(fold, kinds_of(plan, reach.nodes)), 5, "; ")
        lines.append(
            f"test {reach.subject} with a job on each kind of node ({kinds}), and start no other job until then"
        )
        if revived := fold(nodes_to_revive(plan, reach)):
            lines.append(f"resume {revived} for that test, because a failing script has drained every node")
    if check := health_check(plan):
        lines += [f"{fold(check.nodes)}: run the health check once"] if check.nodes else []
    return lines


class HealthCheck(NamedTuple):
    program: str
    # The nodes of the play on which Slurm would run it now.
    nodes: list[str]
    needs_idle: bool


def health_check(plan: ClusterPlan) -> HealthCheck | None:
    """None unless a live cluster gets a new or changed one."""
    observed, old, model = plan.observed, plan.observed.verified, plan.model
    program, states = model.setting("HealthCheckProgram"), set(split(model.setting("HealthCheckNodeState").upper()))
    if not (program and old and observed.has_files_to_go_back_to and _runs_health_check(plan.meaning)):
        return None
    hosts: Iterable[str] = plan.work
    if (
        _runs_health_check(old)
        and not _changed_settings(old, plan.meaning, _OF_HEALTH)
        and not observed.record.get("pending", {}).get("checks_health")
    ):
        hosts = {host for own in _changed_files(plan, _files_of(plan, [program])).values() for host in own}
        if not _nodes_of(plan, hosts):
            return None
    states &= {"IDLE", "NONDRAINED_IDLE", "MIXED", "ALLOC"} if "ANY" not in states else set()
    names = _nodes_of(plan, set(hosts).intersection(plan.expected_nodes) - plan.known_broken)
    live = observed.live_nodes
    due = [name for name in names if name not in live or (live[name]["up"] and _is_checked(live[name], states))]
    # If it ends jobs, it must show that on idle nodes.
    due.sort(key=lambda name: (name in live and not live[name]["state"].startswith("IDLE"), natural_key(name)))
    return HealthCheck(program, due, bool(states) and all("IDLE" in state for state in states))


def health_check_findings(plan: ClusterPlan) -> Iterator[Finding]:
    check = health_check(plan) if plan.has_work else None
    if check and not check.nodes and plan.model.nodes:
        cause = "The health check changes, and Slurm would run it now on no node of this run, so it cannot be tested."
        place = plan.model.place_of("HealthCheckProgram")
        if plan.model.cluster.options["slurm_allow_untested"]:
            yield warning("change-untested", f"{cause} slurm_allow_untested permits it.", place)
        else:
            fix = "Include a node that is in service and fits HealthCheckNodeState, or set slurm_allow_untested."
            yield error("change-untested", f"{cause} {fix}", place)


def _runs_health_check(files: Meaning) -> bool:
    has_no_interval = "_only" in files.in_lower_case("HealthCheckNodeState")
    return "HealthCheckProgram" in files.settings and (
        has_no_interval or files.settings.get("HealthCheckInterval", "0") != "0"
    )


def _is_checked(node: LiveNode, states: Collection[str]) -> bool:
    return not states or any(node["state"].startswith(state.removeprefix("NONDRAINED_")) for state in states)


def _changed_settings(old: Meaning, new: Meaning, names: re.Pattern[str]) -> list[str]:
    written = filter(names.fullmatch, {**old.settings, **new.settings})
    return [name for name in written if old.settings.get(name) != new.settings.get(name)]


def _scant_memory(old: Meaning, new: Meaning) -> Iterator[str]:
    """The settings that newly leave a plain job so little memory that it may not start, where that is enforced."""
    if not enforces_memory(new) and new.settings.get("VSizeFactor", "0") == "0":
        return
    places: dict[str, tuple[Mapping[str, object], Mapping[str, object]]] = {"": (old.settings, new.settings)}
    for name in (name for name in new.partitions if name in old.partitions):
        places[f" of the partition {name}"] = old.partitions[name].settings, new.partitions[name].settings
    for where, (was, now) in places.items():
        for key in (*DEFAULT_MEMORY, *MOST_MEMORY):
            if was.get(key) != now.get(key) and min(memory_in(now, [key]), default=AMPLE_MEMORY) < AMPLE_MEMORY:
                yield f"{key}{where}"


def _values(files: Meaning, names: re.Pattern[str]) -> list[str]:
    values = (value for name, value in files.settings.items() if names.fullmatch(name))
    return [each for value in values for each in ([value] if isinstance(value, str) else value)]


def _nodes_of(plan: ClusterPlan, hosts: Iterable[str]) -> set[str]:
    return {plan.model.node_of[host].name for host in hosts if host in plan.model.node_of}


def _files_of(plan: ClusterPlan, patterns: Collection[str]) -> set[str]:
    """The names of the files beside slurm.conf that these paths match, and of all that those mention."""
    host = plan.observed.state_host
    home = plan.observed.surveys[host]["config_dir"]
    contents = {path.path.removeprefix(f"{home}/"): path.content for path in plan.desired[host].paths}
    names = {*plan.model.site_files, *(name for name, own in plan.changed_paths.items() if _is_removed(own))}
    used = [
        name for name in names if any(is_matched(f"{home}/{name}", posixpath.join(home, each)) for each in patterns)
    ]
    # The list grows as mentions are met.
    for name in used:
        text = contents.get(name, b"").decode(errors="replace")
        used += [other for other in names if other not in used and mentions(text, other)]
    return set(used)


def _is_removed(paths: Mapping[str, ManagedPath]) -> bool:
    return any(path.kind == ABSENT for path in paths.values())


def _changed_files(plan: ClusterPlan, names: Collection[str]) -> dict[str, list[str]]:
    """For each of these files, the working hosts on which it changes. To repair a copy changes nothing."""
    observed = plan.observed

    def is_changed(host: str, path: ManagedPath) -> bool:
        survey = observed.surveys[host]
        if (
            not observed.was_deployed(host)
            or host in plan.behind
            or not (survey["record"] or survey["slurm"]["configured"])
        ):
            return False
        if not survey["paths"].get(path.path):
            return path.path not in survey["record"].get("paths", ())
        # The controller's copy shows whether the inventory has changed beside a hand edit.
        return path.path not in survey["edited"] or not has_content(path, observed.surveys[observed.state_host])

    own = ((name, paths) for name, paths in plan.changed_paths.items() if name in names)
    found = {name: [host for host, path in paths.items() if is_changed(host, path)] for name, paths in own}
    return {name: hosts for name, hosts in found.items() if hosts}
