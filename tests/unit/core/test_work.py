"""The rules about users' work, and the count after a change. The scenarios try the same on real daemons."""

import random
import time

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import files, storage
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.review import NEW_DATABASE
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller import saved_state
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller.safeguards import census, count
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller.sandboxed_slurmctld import (
    without_servers,
)
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.jobs import task_count
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.desired.resources import ManagedPath
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import plan_lines

from tests import surveys
from tests.in_process import run_on
from tests.runs import Simulation

HOSTS = ["ctl", "c1", "c2", "c3", "g1", "g2"]
BEGIN = "Lock the cluster, rehearse and check the jobs"
RESERVATION = {"nodes": "g[1-2]", "partition": "", "end": 2**40, "is_flexible": False}
ACCOUNTING = "slurm_accounts: {science: {}, physics: {Parent: science}}\nslurm_config: {AccountingStorageEnforce: %s}\n"


class Cluster:
    def __init__(self, inventory, variables="{}"):
        self._inventory = inventory
        self.surveys = {host: surveys.bare(host, is_controller=host == "ctl") for host in HOSTS}
        self.surveys = surveys.converged(self.plan(variables), "24.11.5")
        self.live = self.surveys["ctl"]["controller"]["live"]

    def plan(self, variables):
        self._inventory.write("group_vars/all.yml", variables)
        planner = surveys.planner(run_on(self._inventory.folder), self.surveys)
        (plan,) = planner.plans
        self.findings = {f.code: f"{f.severity}: {f.message}" for f in planner.findings(check_mode=False)}
        return plan

    def says(self, variables, code):
        self.plan(variables)
        return self.findings.get(code, "")

    def run(self, variables, **options):
        self._inventory.write("group_vars/all.yml", variables)
        return Simulation(self._inventory, self.surveys, **options)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("slurm_node_config: {State: down}", "Declaring c[1-3],g[1-2] DOWN would lose job 7"),
        ("slurm_node_config: {State: FUTURE}", "Declaring c[1-3],g[1-2] FUTURE would lose job 7"),
        ("slurm_node_config: {State: DRAIN}", ""),
        ("slurm_node_config: {RealMemory: 3999}", "less memory than its jobs hold"),
        ("slurm_node_config: {MemSpecLimit: 60000}", "less memory than its jobs hold"),
        ("slurm_node_config: {RealMemory: 4000}", ""),
        ("slurm_config: {SlurmdTimeout: 2}", "takes a healthy node down"),
        ("slurm_config: {SlurmdTimeout: 0}", ""),
        ("slurm_config: {MaxJobCount: 104}", "would lose job 8_[1-100] (ada, pending)"),
        ("slurm_config: {MaxJobCount: 105}", ""),
    ],
)
def test_a_change_that_harms_jobs_without_moving_them_is_refused(inventory, change, words):
    cluster = Cluster(inventory)
    cluster.live.update(jobs=[surveys.job(nodes="c1"), surveys.job("8", id="8_[1-100]", nodes="")], ended_jobs=3)
    cluster.live["nodes"]["c1"]["allocated_memory"] = 4000
    found = cluster.says(change, "job-loss")
    assert (found.startswith("error"), words in found) == (bool(words), True)
    assert cluster.says(f"{change}\nslurm_allow_job_loss: true", "job-loss").startswith("warning") == bool(words)


def test_a_lower_overtime_limit_is_refused_only_where_a_job_is_past_it(inventory):
    cluster = Cluster(inventory, "slurm_config: {OverTimeLimit: 60}")
    cluster.surveys["ctl"]["controller"]["time"] = 10000
    cluster.live["jobs"] = [surveys.job(nodes="c1", end=10000 - 20 * 60)]
    assert "OverTimeLimit would lose job 7" in cluster.says("slurm_config: {OverTimeLimit: 10}", "job-loss")
    assert not cluster.says("slurm_config: {OverTimeLimit: 30}", "job-loss")


@pytest.mark.parametrize(
    ("minutes", "reservation", "is_lost"),
    [
        (0, "course", True),
        (19, "course", True),
        (20, "course", False),
        ("UNLIMITED", "course", False),
        (0, "", False),
        (0, "flex", False),
    ],
)
def test_a_lower_overrun_is_refused_where_it_cuts_a_job_short(inventory, minutes, reservation, is_lost):
    cluster = Cluster(inventory, "slurm_config: {ResvOverRun: 60}")
    cluster.live["reservations"] = {
        name: {**RESERVATION, "end": 10000, "is_flexible": name == "flex"} for name in ("course", "flex")
    }
    cluster.live["jobs"] = [surveys.job(nodes="c1", end=10000 + 20 * 60, reservations=reservation)]
    found = cluster.says(f"slurm_config: {{ResvOverRun: {minutes}}}", "job-loss")
    assert found.startswith("error") == ("ResvOverRun would lose job 7" in found) == is_lost


@pytest.mark.parametrize(
    ("before", "after", "nodes", "is_lost"),
    [
        ("UsePss", "OverMemoryKill", "c1", True),
        ("UsePss", "OverMemoryKill", "", False),
        ("UsePss", "NoShared", "c1", False),
        ("OverMemoryKill", "'OverMemoryKill,UsePss'", "c1", False),
    ],
)
def test_memory_is_not_enforced_on_jobs_that_started_without_that(inventory, before, after, nodes, is_lost):
    settings = "slurm_cgroup_config: {ConstrainRAMSpace: false}\nslurm_config: "
    settings += "{JobAcctGatherType: jobacct_gather/linux, JobAcctGatherParams: %s}"
    cluster = Cluster(inventory, settings % before)
    cluster.live["jobs"] = [surveys.job(nodes=nodes)]
    assert cluster.says(settings % after, "job-loss").startswith("error") == is_lost


@pytest.mark.parametrize(("before", "after", "warns"), [(0, 60, True), (90, 60, True), (60, 90, False), (60, 0, False)])
def test_only_a_stricter_inactive_limit_gets_a_warning(inventory, before, after, warns):
    cluster = Cluster(inventory, f"slurm_config: {{InactiveLimit: {before}}}")
    cluster.live["jobs"] = [surveys.job(nodes="c1")]
    assert bool(cluster.says(f"slurm_config: {{InactiveLimit: {after}}}", "jobs-exposed")) == warns


def test_a_reservation_is_lost_with_its_last_node(inventory):
    cluster = Cluster(inventory)
    cluster.live["reservations"] = {"course": RESERVATION}
    for nodes, is_lost in (("c[1:3]\ng1", False), ("c[1:3]", True)):
        inventory.write("hosts", f"[slurm_controller]\nctl\n[slurm_compute]\n{nodes}")
        assert ("the reservation course" in cluster.says("slurm_drain_timeout: 60", "job-loss")) == is_lost


@pytest.mark.parametrize(
    ("enforce", "limit", "is_lost"),
    [
        ("limits", "physics: {GrpTRESMins: cpu=0}", True),
        ("limits", "science: {GrpTRESMins: cpu=559}", True),
        ("limits", "science: {GrpTRESMins: cpu=560}", False),
        ("limits", "physics: {MaxTRESMins: cpu=30}", True),
        ("limits", "physics: {GrpWall: 30}", True),
        ("limits", "other: {GrpTRESMins: cpu=0}", False),
        ("limits", "physics: {GrpTRES: cpu=0}", False),
        ("safe", "physics: {GrpTRESMins: cpu=0}", False),
        ("associations", "physics: {GrpTRESMins: cpu=0}", False),
    ],
)
def test_only_limits_on_minutes_end_running_jobs(inventory, enforce, limit, is_lost):
    inventory.write("database", "[slurm_database]\nctl")
    cluster = Cluster(inventory, ACCOUNTING % enforce)
    cluster.live["jobs"] = [surveys.job(nodes="c1", account="physics", time_limit="1:00:00", end=3600)]
    associations = {"science||": {"Parent": "root"}, "physics||": {"Parent": "science"}, "physics|ada|": {}}
    usage = {"association": {"science||": {"cpu": 500}}}
    controller = cluster.surveys["ctl"]["controller"]
    controller["access"] = {
        **controller["access"],
        "accounts": {**NEW_DATABASE, "association": associations},
        "usage": usage,
    }
    controller["recorded_accounts"] = {}
    inventory.write("group_vars/cpu.yml", f"slurm_accounts: {{{limit}}}")
    assert cluster.says(ACCOUNTING % enforce, "job-loss").startswith("error") == is_lost


@pytest.mark.parametrize(
    ("job", "change", "words"),
    [
        ({"time_limit": "2:00:00"}, "slurm_partitions: {batch: {Nodes: ALL, MaxTime: 60}}", "MaxTime=01:00:00"),
        ({"time_limit": "30:00"}, "slurm_partitions: {batch: {Nodes: ALL, MaxTime: 60}}", ""),
        ({}, "slurm_partitions: {batch: {Nodes: ALL, AllowGroups: [staff, other]}}", ""),
        ({}, "slurm_partitions: {batch: {Nodes: ALL, AllowGroups: other}}", "AllowGroups=other"),
        ({}, "slurm_partitions: {batch: {Nodes: ALL, State: DRAIN}}", ""),
        ({"node_count": "4", "resources": "cpu=4,node=4"}, "slurm_partitions: {batch: {Nodes: 'c[1-3]'}}", "3 nodes"),
        ({"node_count": "3", "resources": "cpu=3,node=3"}, "slurm_partitions: {batch: {Nodes: 'c[1-3]'}}", ""),
        ({"required_nodes": "c1"}, "slurm_node_config: {State: DRAIN}", "does not have c1 in service"),
        ({"memory": "40G"}, "slurm_node_config: {RealMemory: 30000}", "too few nodes"),
        ({"features": "fast"}, "slurm_node_config: {Features: slow}", "too few nodes"),
        ({"features": "fast|slow"}, "slurm_node_config: {Features: slow}", ""),
        ({"features": "fast&big"}, "slurm_node_config: {Features: fast}", "too few nodes"),
        ({"features": "[fast*1&big*1]"}, "slurm_node_config: {Features: fast}", ""),
        ({"gres": "gres/gpu:a100:2"}, "slurm_node_config: {Gres: 'gpu:a100:1'}", "too few nodes"),
        ({"gres": "gres:gpu:2"}, "slurm_node_config: {Gres: 'gpu:v100:2'}", ""),
        ({"licenses": "solver:2"}, "slurm_config: {Licenses: solver}", "too few of solver"),
        ({"features": "never"}, "slurm_node_config: {Features: slow}", ""),
    ],
)
def test_a_pending_job_is_named_only_if_the_change_strands_it(inventory, job, change, words):
    old = "slurm_node_config: {Features: [fast, big], Gres: 'gpu:a100:2'}\nslurm_config: {Licenses: 'solver:2'}"
    cluster = Cluster(inventory, old)
    cluster.live["jobs"] = [surveys.job(nodes="", **job)]
    controller = cluster.surveys["ctl"]["controller"]
    controller["access"] = {**controller["access"], "members": {"staff": ["ada"], "other": []}}
    found = cluster.says(change, "jobs-stranded")
    assert (bool(found), words in found) == (bool(words), True)


def test_the_plan_says_what_scontrol_has_set_and_nothing_that_the_files_set(inventory):
    old = "slurm_partitions: {batch: {Nodes: ALL, MaxTime: 90, OverSubscribe: force, AllowGroups: [b, a]}}\n"
    cluster = Cluster(inventory, old)
    shown = {"State": "DOWN", "MaxTime": "01:30:00", "OverSubscribe": "FORCE:4", "AllowGroups": "a,b", "Hidden": "YES"}
    cluster.live["partitions"]["batch"].update(shown)
    cluster.live["settings"]["FairShareDampeningFactor"] = ""
    assert not plan_lines(cluster.plan(old))
    lines = [line for line in plan_lines(cluster.plan(f"{old}slurm_config: {{KillWait: 9}}")) if "scontrol" in line]
    assert [line.partition(",")[0] for line in lines] == [
        "partition batch: keep State=DOWN",
        "partition batch: reset Hidden=YES",
    ]


def test_check_mode_only_rehearses_and_the_plan_says_what_was_kept(inventory):
    answers = {("Rehearse the change", "ctl"): {"rehearsed": "It kept all."}}
    run = Cluster(inventory).run("slurm_config: {KillWait: 9}", check_mode=True, answers=answers)
    assert [sent.steps for sent in run.sent] == [["parse_files", "check_test_user", "rehearse"]]
    assert run.text.index("KillWait unset -> 9") < run.text.index("Rehearsed: It kept all.") < run.text.index("Summary")


def test_a_refusal_points_at_the_line_that_slurmctld_names(inventory):
    refusal = {"error": "fatal: cannot create job_submit/own_policy", "is_refusal": True}
    change = "slurm_config:\n  KillWait: 9\n  JobSubmitPlugins: own_policy"
    run = Cluster(inventory).run(change, answers={(BEGIN, "ctl"): refusal})
    assert [line.rpartition("/")[2] for line in run.lines if "this line" in line] == [
        "all.yml:3: this line changes: JobSubmitPlugins=own_policy"
    ]
    assert "Write the files" not in run.stages()


def test_a_rollback_after_cancelled_jobs_is_not_called_undone(inventory):
    answers = {(BEGIN, "ctl"): {"lost": ["job 7 (ada, running)"]}, ("Verify the change", "ctl"): {"error": "no"}}
    run = Cluster(inventory).run("slurm_config: {KillWait: 9}", answers=answers)
    assert ("undone" in run.text, "Lost: job 7 (ada, running)" in run.text) == (False, True)
    run_again = "Fix the cause shown above, and run the playbook again."
    assert f"The cluster runs on its previous files again.\n  {run_again}" in run.text


def test_a_failure_after_cancelled_jobs_still_says_what_state_the_cluster_is_in(inventory):
    answers = {(BEGIN, "ctl"): {"lost": ["job 7 (ada, running)"], "error": "no"}}
    run = Cluster(inventory).run("slurm_config: {KillWait: 9}", answers=answers)
    assert ("No file or daemon was changed." in run.text, "Nothing was changed" in run.text) == (True, False)


@pytest.mark.parametrize("options", ["'--comment=\"open'", "script.sh", "[--time=2, stray]"])
def test_test_job_options_that_sbatch_would_misread_are_refused(inventory, options):
    assert "slurm_proof_job" in inventory.render(all=f"slurm_proof_job: {options}").only("variable-invalid")


def workload(*jobs, reservations=(), node_state="IDLE"):
    nodes = {"n1": {"state": node_state}}
    return {"jobs": list(jobs), "reservations": dict(reservations), "nodes": nodes, "partitions": {}}


@pytest.mark.parametrize(
    ("later", "node_state", "is_lost"),
    [
        (None, "IDLE", True),
        ({"state": "NODE_FAIL"}, "IDLE", True),
        ({"state": "TIMEOUT", "end": 50}, "IDLE", True),
        ({"state": "TIMEOUT", "end": 110}, "IDLE", False),
        ({"state": "PENDING", "nodes": ""}, "DOWN", True),
        ({"state": "FAILED"}, "IDLE+CLOUD+POWERING_DOWN", False),
        ({"state": "REQUEUED"}, "DOWN", True),
        ({"state": "COMPLETING"}, "DOWN+COMPLETING", True),
        ({"state": "PENDING", "nodes": ""}, "IDLE", False),
        ({"state": "CANCELLED", "reason": "InvalidAccount"}, "IDLE", True),
        *(({"state": state}, "IDLE", False) for state in ("RUNNING", "COMPLETED", "FAILED", "CANCELLED", "PREEMPTED")),
    ],
)
def test_the_count_tells_lost_jobs_from_those_that_simply_ended(later, node_state, is_lost):
    before = census(workload(surveys.job(end=100)), 300)
    after = workload(*([surveys.job(**later)] if later else []), node_state=node_state)
    assert bool(count(before, after, 300, ()).loss) == is_lost
    assert not count(before, after, 300, ["n1"]).loss


def test_a_waiting_job_that_its_owner_cancels_is_not_lost():
    waiting = surveys.job(nodes="", reason="InvalidQOS")
    assert not count(census(workload(waiting), 300), workload({**waiting, "state": "CANCELLED"}), 300, ()).loss


def test_a_job_that_slurm_may_have_forgotten_and_a_reservation_that_has_ended_are_not_lost():
    before = census(workload(surveys.job(), reservations={"old": {**RESERVATION, "end": time.time() - 1}}), 5)
    counted = count({**before, "time": before["time"] - 10}, workload(), 300, ())
    assert (bool(counted.loss), len(counted.forgotten)) == (False, 1)


def test_an_arrays_tasks_are_counted_whatever_their_ranges():
    chance = random.Random(1)
    for _ in range(200):
        ranges = [
            range(first := chance.randrange(99), first + chance.randrange(1, 50), chance.randint(1, 4)) for _ in "abc"
        ]
        texts = [f"{r[0]}-{r[-1]}" + (f":{r.step}" if r.step > 1 else "") if len(r) > 1 else str(r[0]) for r in ranges]
        job = surveys.job(id=f"7_[{','.join(texts)}{chance.choice(['', '%4'])}]")
        assert task_count(job) == sum(map(len, ranges))


def test_the_copy_of_the_state_has_no_trigger_and_no_job_script(tmp_path):
    (tmp_path / "hash.7/job.7").mkdir(parents=True)
    for name in ("job_state", "job_state.old", "trigger_state", "trigger_state.old", "hash.7/job.7/script"):
        (tmp_path / name).write_bytes(b"\0\0\0\4a,b\0 \0\0\0\5a,b\0")
    state = saved_state.read(tmp_path)
    assert (list(state.files), state.job_folders) == (["job_state"], ["hash.7", "hash.7/job.7"])
    assert saved_state.partition_lists(tmp_path, ["a", "b"]) == {"a,b": 1}


def test_a_state_that_memory_cannot_hold_is_not_read(tmp_path):
    with (tmp_path / "job_state").open("wb") as sparse:
        sparse.truncate(1 << 40)
    with pytest.raises(saved_state.NoAnswer, match="MiB of memory"):
        saved_state.read(tmp_path)


def test_only_a_file_that_somebody_else_wrote_counts_as_edited(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "HOME", tmp_path / "records")
    monkeypatch.setattr(storage, "ids", lambda _: (-1, -1))
    path = tmp_path / "prolog"

    def is_edited():
        return bool(files.edited_files({str(path): storage.digest(path.read_bytes())}))

    files.install("first", [ManagedPath(str(path), content=b"one").request])
    for change in ("second", "third"):
        files.install(change, [ManagedPath(str(path), content=change.encode()).request])
        assert not is_edited()
        files.restore(change)
        assert not is_edited()
    path.write_text("mine")
    assert is_edited()


def test_a_rehearsal_leaves_out_settings_only_for_a_server_that_the_cluster_has():
    text = "AccountingStorageTRES=gres/gpu\nPartitionName=a DenyQos=low Nodes=ALL\n"
    assert without_servers(text) == text
    assert (
        without_servers(f"{text}AccountingStorageType=accounting_storage/slurmdbd") == "\nPartitionName=a Nodes=ALL\n"
    )
