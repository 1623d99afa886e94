"""What the plan, the diff and a failure tell the operator, and what they keep to themselves."""

import json

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import files, logs, storage
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.review import (
    NEW_DATABASE,
    Review,
    plain_request,
)
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.wording import folded
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node.texts import shown_text
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.desired.resources import ManagedPath
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.file_changes import diffs
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import plan_lines

from tests import surveys
from tests.runs import Simulation

SCRIPT = "/etc/slurm/site.sh"


def change(inventory, old, new, folder=None, job=None):
    """The plan from one set of variables to another. With a `folder`, the controller's files are really read."""
    first = surveys.plan(inventory, surveys.bare_cluster(), all=json.dumps(old))
    observed = surveys.converged(first, "24.11.5")
    observed["ctl"]["texts"] = {}
    for path in first.desired["ctl"].paths:
        if folder and path.content:
            copy = folder / path.path.rpartition("/")[2]
            copy.write_bytes(path.content)
            copy.chmod(path.mode)
            observed["ctl"]["texts"][path.path] = shown_text(str(copy), ())
    observed["ctl"]["controller"]["live"]["jobs"] = [job] if job else []
    return surveys.plan(inventory, observed, all=json.dumps(new))


def script(line, **more):
    return {"slurm_files": {"site.sh": {"content": f"#!/bin/sh\n{line}\n", **more}}}


def test_a_changed_script_shows_its_lines_once_for_all_hosts(inventory, tmp_path):
    (diff,) = diffs(change(inventory, script("echo old"), script("echo new"), tmp_path))
    assert diff["before_header"] == f"{SCRIPT} on c[1-3],ctl,g[1-2]"
    assert (diff["before"], diff["after"]) == ("#!/bin/sh\necho old\n", "#!/bin/sh\necho new\n")
    (diff,) = diffs(change(inventory, script("echo old"), {}, tmp_path))
    assert (diff["before"], diff["after"]) == ("#!/bin/sh\necho old\n", "")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (script("hunter2", mode="0700"), script("hunter3", mode="0700")),
        (script("hunter2", mode="0700"), script("true")),
        (script("hunter2", mode="0700"), {}),
        (script("API_KEY=hunter2"), script("API_KEY=hunter3")),
        (script("curl https://me:hunter2@example.org"), script("true")),
        (script("true"), script("-----BEGIN PRIVATE KEY-----\nhunter2")),
    ],
)
def test_no_diff_has_a_secret(inventory, tmp_path, old, new):
    (diff,) = diffs(change(inventory, old, new, tmp_path))
    assert "hunter" not in str(diff)


def test_a_hand_edit_is_shown_for_its_host_and_the_plan_says_where_it_is_kept(inventory, tmp_path):
    observed = change(inventory, script("true"), script("true"), tmp_path).observed.surveys
    observed["c2"]["edited"] = {SCRIPT: "#!/bin/sh\necho mine\n"}
    observed["c2"]["paths"][SCRIPT]["digest"] = "edited"
    plan = surveys.plan(inventory, observed)
    assert [(each["before_header"], each["before"]) for each in diffs(plan)] == [
        (f"{SCRIPT} on c2", "#!/bin/sh\necho mine\n")
    ]
    kept = "site.sh, which was edited by hand, and keep a copy in /var/lib/batchyard/replaced/etc/slurm"
    assert f"c2: overwrite {kept}" in plan_lines(plan)
    assert f"c2: remove {kept}" in plan_lines(surveys.plan(inventory, observed, all="{}"))


def test_every_text_that_somebody_else_wrote_is_kept_and_none_of_ours(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "HOME", tmp_path / "records")
    monkeypatch.setattr(storage, "ids", lambda _: (-1, -1))
    path = tmp_path / "prolog"
    for turn, theirs in enumerate(["before us", None, "first edit", "second edit"]):
        if theirs:
            path.write_text(theirs)
        files.install(str(turn), [ManagedPath(str(path), content=b"ours %d" % turn).request])
    path.write_text("last edit")
    files.install("removal", [ManagedPath(str(path), files.ABSENT).request])
    copies = list(files.kept_folder(str(path)).iterdir())
    assert {each.read_text() for each in copies} == {"before us", "first edit", "second edit", "last edit"}
    assert {each.stat().st_mode & 0o777 for each in copies} == {0o600}


@pytest.mark.parametrize(
    ("new", "line"),
    [
        ({"PurgeJobAfter": "6month", "StoragePass": "hunter2"}, "PurgeJobAfter 12month -> 6month"),
        ({"PurgeJobAfter": "12month", "StoragePass": "hunter3"}, "no setting changes, unless it is a password"),
    ],
)
def test_the_plan_says_what_changes_in_slurmdbd_conf(inventory, tmp_path, new, line):
    inventory.write("database", "[slurm_database]\nctl")
    old = {"PurgeJobAfter": "12month", "StoragePass": "hunter2"}
    plan = change(inventory, {"slurmdbd_config": old}, {"slurmdbd_config": new}, tmp_path)
    assert [each for each in plan_lines(plan) if each.startswith("slurmdbd.conf")] == [f"slurmdbd.conf: {line}"]
    assert "hunter" not in str(
        [plan_lines(plan), diffs(plan), plan.observed.surveys["ctl"]["texts"]["/etc/slurm/slurmdbd.conf"]]
    )


def test_a_value_that_came_from_a_vault_stays_hidden_when_a_plain_one_replaces_it(inventory, tmp_path):
    inventory.write("database", "[slurm_database]\nctl")
    old, new = ({"slurmdbd_config": {"PurgeJobAfter": text}} for text in ("37month", "12month"))
    observed = change(inventory, old, new, tmp_path).observed.surveys
    observed["ctl"]["controller"]["state"]["vaulted"] = [["purgejobafter", ""]]
    assert "slurmdbd.conf: PurgeJobAfter (hidden) -> 12month" in plan_lines(surveys.plan(inventory, observed))


def test_a_changed_limit_comes_with_its_earlier_value():
    def accounts(first, second, wall):
        rows = {"a||": {"Parent": "root"}, "a|ada|": first, "a|bob|": second, "a|bob|gpu": {"MaxWall": wall}}
        qos = {"normal": {"MaxWall": wall}}
        return {**NEW_DATABASE, "association": {"root||": {}, **rows}, "qos": qos, "user": {"ada": {}, "bob": {}}}

    live, declared = (
        accounts({"MaxJobs": "5"}, {}, "01:00:00"),
        accounts({"MaxJobs": "9"}, {"MaxJobs": "9"}, "02:00:00"),
    )
    lines = folded(Review(live, plain_request("c", declared), {}).commands, live)
    assert [line.partition(" set ")[2] for line in lines] == [
        "MaxWall=02:00:00  # was MaxWall=01:00:00",
        "MaxJobs=9  # was MaxJobs=5 for ada, MaxJobs=unset for bob",
        "MaxWall=02:00:00  # was MaxWall=01:00:00",
    ]


@pytest.mark.parametrize(
    ("name", "others", "daemons"),
    [
        ("nhc.conf", {}, ""),
        ("site.conf", {"site.sh": "#!/bin/sh\n. /etc/slurm/site.conf"}, ""),
        ("helpers.conf", {}, ""),
        ("cli_filter.lua", {}, ""),
        ("module.lua", {"job_submit.lua": "-- nothing"}, ""),
        ("module.lua", {"job_submit.lua": "require 'module'"}, "slurmctld"),
        ("job_submit.lua", {}, "slurmctld"),
        ("acct_gather.conf", {}, "slurmctld slurmd"),
        ("plugstack.conf.d/site.conf", {}, "slurmctld slurmd"),
        ("site.conf", {"plugstack.conf": "optional site.so config=/etc/slurm/site.conf"}, "slurmctld slurmd"),
    ],
)
def test_only_a_file_that_a_daemon_reads_restarts_it(inventory, name, others, daemons):
    old, new = ({"slurm_files": {n: {"content": t} for n, t in {**others, name: text}.items()}} for text in ("#", "##"))
    plan = change(inventory, old, new)
    assert " ".join(sorted({daemon for work in plan.work.values() for daemon in work.restart})) == daemons


GPU = {"Name": "gpu", "File": "/dev/nvidia0"}


@pytest.mark.parametrize(
    ("old", "new", "is_refused"),
    [
        ([], [{"Name": "licence", "Count": 4}], False),
        ([GPU], [GPU, {"Name": "scratch", "Type": "ssd", "Count": 4}], False),
        ([{"Name": "licence", "Count": 4}], [{"Name": "licence", "Count": 2}], False),
        ([{"Name": "licence", "Count": 4}], [], False),
        ([], [GPU], False),
        ([GPU], [{**GPU, "File": "/dev/nvidia[0-1]"}], True),
        ([GPU], [], True),
        ([GPU], [GPU, {"Name": "shard", "Count": 4}], True),
        ([{"Name": "nic", "Count": 1}], [{"Name": "nic", "File": "/dev/nic0"}], True),
    ],
)
def test_a_change_of_gres_is_refused_only_where_a_job_may_hold_its_devices(inventory, old, new, is_refused):
    plan = change(inventory, {"slurm_gres_config": old}, {"slurm_gres_config": new}, job=surveys.job(nodes="c1"))
    assert plan.differences
    assert plan.errors.keys() == ({"job-loss"} if is_refused else set())


def test_a_check_counts_as_changed_the_hosts_that_the_run_would_write_to(inventory):
    observed = surveys.running(inventory)
    assert not Simulation(inventory, observed, check_mode=True).counted
    observed["c2"]["paths"]["/etc/slurm/slurm.conf"]["digest"] = "edited"
    assert Simulation(inventory, observed, check_mode=True).counted == {"c2", "ctl"}
    assert Simulation(inventory, observed, check_mode=True, hosts=["c1", "c2"]).counted == {"c2"}
    assert not Simulation(inventory, observed).counted
    inventory.write("group_vars/all.yml", "slurm_maintain_nodes: gpu")
    assert Simulation(inventory, observed, "maintain", check_mode=True).counted == {"g1", "g2", "ctl"}


def test_a_server_that_only_delegated_tasks_write_to_counts_as_changed(inventory):
    inventory.write("database", "[slurm_database]\ndb")
    observed = surveys.running(inventory, [*surveys.HOSTS, "db"])
    inventory.write("group_vars/all.yml", "slurmdbd_config: {PurgeJobAfter: 6month}")
    assert Simulation(inventory, observed).counted == {"ctl", "db"}


def test_the_summary_does_not_repeat_a_warning(inventory):
    observed = surveys.running(inventory)
    inventory.write("group_vars/all.yml", "slurm_config: {JobSubmitPlugins: site}")
    run = Simulation(inventory, observed)
    assert [finding.code for finding in run.findings] == ["plugin-unknown"]
    assert "plugin-unknown" not in run.text
    assert "Warnings: 1," in run.text


ROUTINE = [
    "slurmctld version 24.11.5 started on cluster cluster",
    "error: Configured MailProg is invalid",
    "error: MPI: Cannot create context for mpi/pmix_v4",
    "error: Could not open job state file /state/job_state: No such file or directory",
]


@pytest.mark.parametrize(
    ("lines", "nodes", "quoted"),
    [
        (["sched: Allocate JobId=3"], (), []),
        (["error: no plugin x", "fatal: it", "goes on", "Resuming operation", "sched: 3"], (), [0, 1, 2]),
        (["fatal: it", "slurmctld.service: Main process exited"], (), [0]),
        (["error: epilog on n1", "error: epilog on n2", "error: JobId=9 on n10"], ("n1", "n2"), [0]),
        (["error: Munge decode failed"], ("n1",), [0]),
    ],
)
def test_a_failure_quotes_only_what_bears_on_it(lines, nodes, quoted):
    assert logs.causes([ROUTINE + lines] * 2, nodes) == [lines[number] for number in quoted]


def test_a_routine_error_is_quoted_where_it_is_the_cause():
    assert logs.causes([[*ROUTINE, "fatal: Failed to initialize MPI plugins"]])[0] == ROUTINE[2]
