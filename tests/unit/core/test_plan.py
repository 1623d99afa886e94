"""Plans from written surveys: the cases that are too many for a lab."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import machine
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.daemons import RequiredAction
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.operating_systems import System
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import is_compatible
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan import job_risks
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.stages import survey_requests
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.stages.safeguards import rehearsal_request

from tests import surveys
from tests.surveys import DEBIAN_12, DEBIAN_13, ON, ROCKY_9, bare_cluster, plan, running

JOB = surveys.job(nodes="")


def content(made, host, path):
    return next(entry.content.decode() for entry in made.desired[host].paths if entry.path == path)


def test_a_converged_cluster_has_no_work_and_a_bare_one_has_its_measured_layout(inventory):
    made = plan(inventory, running(inventory))
    assert not made.has_work
    assert (
        "NodeName=c[1-3],g[1-2] CPUs=192 Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=62976"
        in made.files["slurm.conf"]
    )


@pytest.mark.parametrize(
    ("change", "on_22_05", "on_24_11"),
    [
        ("slurm_config: {returntoservice: '0x1'}", RequiredAction.RECONFIGURE, RequiredAction.RECONFIGURE),
        ("slurm_config: {KillWait: 9}", RequiredAction.RECONFIGURE, RequiredAction.RECONFIGURE),
        ("slurm_config: {JobSubmitPlugins: own}", RequiredAction.RESTART_CONTROLLER, RequiredAction.RECONFIGURE),
        ("slurm_config: {MaxJobCount: 9000}", RequiredAction.RESTART_CONTROLLER, RequiredAction.RECONFIGURE),
        (
            "slurm_nodes: {x1: {State: FUTURE, CPUs: 1, RealMemory: 9000}}",
            RequiredAction.RESTART_TOGETHER,
            RequiredAction.RECONFIGURE,
        ),
        ("slurm_cgroup_config: {ConstrainSwapSpace: true}", RequiredAction.RESTART_ALL, RequiredAction.RESTART_ALL),
        ("slurm_config: {SlurmdPort: 7000}", RequiredAction.RESTART_TOGETHER, RequiredAction.RESTART_TOGETHER),
    ],
)
def test_each_change_takes_what_its_slurm_needs(inventory, change, on_22_05, on_24_11):
    before = [running(inventory, system=system) for system in (DEBIAN_12, DEBIAN_13)]
    assert [plan(inventory, observed, all=change).action for observed in before] == [on_22_05, on_24_11]


@pytest.mark.parametrize(
    ("job", "change", "is_lost"),
    [
        ({}, "slurm_partitions: {other: {Nodes: ALL}}", True),
        ({}, "slurm_config: {SlurmUser: foo}", True),
        ({}, "slurm_config: {StateSaveLocation: /srv/state}", True),
        ({}, "slurm_config: {AuthType: auth/slurm}", True),
        ({}, "slurm_config: {SwitchType: switch/hpe_slingshot}", True),
        ({}, "slurm_config: {SwitchType: switch/none}", False),
        ({}, "slurm_config: {HashPlugin: hash/sha3}", True),
        ({}, "slurm_config: {HashPlugin: k12}", False),
        ({}, "slurm_node_config: {CPUs: 96}", False),
        ({"nodes": "c[1-2]"}, "slurm_node_config: {CPUs: 96}", True),
        ({"nodes": "c[1-2]"}, "slurm_node_config: {Weight: 5}", False),
    ],
)
def test_a_change_is_refused_only_where_it_would_lose_the_job(inventory, job, change, is_lost):
    observed = running(inventory)
    observed["ctl"]["controller"]["live"]["jobs"] = [{**JOB, **job}]
    assert ("job-loss" in plan(inventory, observed, all=change).errors) == is_lost


def test_a_pending_job_that_requires_a_removed_node_counts(inventory):
    observed = running(inventory)
    observed["ctl"]["controller"]["live"]["jobs"] = [{**JOB, "required_nodes": "g2"}]
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nc[1:3]\ng1")
    assert "Removing g2 would lose job 7 (ada, pending)" in plan(inventory, observed).errors["job-loss"]


def test_unknown_counts_as_busy(inventory):
    observed = running(inventory)
    observed["ctl"]["controller"].update(live=None, saved_jobs=True, why_not_live="slurmctld is not running")
    observed["ctl"]["units"]["slurmctld"] = surveys.OFF
    assert not plan(inventory, observed).errors
    assert "the queue cannot be read" in plan(inventory, observed, all="slurm_profile: cloud").errors["job-loss"]
    observed["ctl"]["controller"]["state"]["pending"] = {
        "cleared_ids": ["set SelectType select/cons_tres select/linear"]
    }
    assert not plan(inventory, observed).errors


def test_risks_that_an_earlier_release_cleared_are_known_by_their_words(inventory):
    """These are the words as it stored them: never edit them."""
    cleared = [
        "Changing SlurmdPort from 6818 to 7000",
        "Removing g2",
        "Changing the layout or address of c[1-3],g1",
        "Removing the partition batch",
    ]
    observed = running(inventory)
    observed["ctl"]["controller"].update(live=None, saved_jobs=True)
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nc[1:3]\ng1")
    change = "slurm_config: {SlurmdPort: 7000}\nslurm_node_config: {CPUs: 2}\nslurm_partitions: {a: {Nodes: ALL}}"
    for stored, is_refused in ((cleared, False), *(([w for w in cleared if w != gone], True) for gone in cleared)):
        observed["ctl"]["controller"]["state"]["pending"] = {"change": "killed", "cleared": stored}
        assert ("job-loss" in plan(inventory, observed, all=change).errors) == is_refused


def test_a_failed_dimm_keeps_slurm_conf_and_declared_memory_must_exist(inventory):
    observed = running(inventory)
    observed["c2"] = {**observed["c2"], "hardware": {**observed["c2"]["hardware"], "RealMemory": 31000}}
    assert not plan(inventory, observed).changes_files
    assert "NodeName=c2 " in plan(inventory, observed, all="slurm_remeasure: c2").files["slurm.conf"]
    overstated = plan(inventory, bare_cluster(), all="slurm_node_config: {RealMemory: 64000}").errors[
        "hardware-overstated"
    ]
    assert "RealMemory is 64000, but c[1-3],g[1-2] has only 63622" in overstated


def test_a_node_is_asked_for_its_new_device_files_and_a_missing_one_is_named(inventory):
    observed = running(inventory)
    gpus = "slurm_gres_config: [{NodeName: 'g[1-2]', Name: gpu, File: '/dev/nvidia[0-3]'}]"
    requests = survey_requests.for_change(
        plan(inventory, {h: {**s, "was_asked": False} for h, s in observed.items()}, all=gpus)
    )
    assert [host for host, request in requests.items() if "/dev/nvidia3" in request["paths"]] == ["g1", "g2"]
    observed["g2"]["paths"].update({"/dev/nvidia2": None, "/dev/nvidia3": None})
    made = plan(inventory, observed)
    assert " /dev/nvidia[2-3], which g2 " in made.warnings["device-missing"]
    assert plan(inventory, surveys.converged(made, "24.11.5")).new_devices("g2") == ()


def test_a_reinstalled_controller_of_idle_nodes_is_told_of_its_lost_queue(inventory):
    assert "state-missing" not in plan(inventory, bare_cluster()).warnings
    observed = running(inventory)
    assert "state-missing" not in plan(inventory, observed).warnings
    made = plan(inventory, {**observed, "ctl": bare_cluster()["ctl"]})
    assert " c[1-3],g[1-2]." in made.warnings["state-missing"]


def test_a_controller_that_lacks_only_slurm_conf_has_had_no_hand_edit(inventory):
    observed = running(inventory)
    observed["ctl"]["controller"]["files"] = {"cgroup.conf": ""}
    assert [each.text for each in plan(inventory, observed).differences] == [
        "write slurm.conf, because the controller has none"
    ]


def test_no_rehearsal_is_tried_before_munged_runs(inventory):
    observed = running(inventory)
    observed["ctl"]["units"] = {**observed["ctl"]["units"], "munge": surveys.OFF}
    request = rehearsal_request(plan(inventory, observed, all="slurm_config: {KillWait: 40}"), check_mode=False)
    assert "needs munged" in request["skipped_because"]


def test_one_node_without_cgroups_makes_the_cluster_fall_back(inventory):
    observed = bare_cluster()
    assert "proctrack/cgroup" in plan(inventory, observed).files["slurm.conf"]
    observed["g1"]["cgroups"] = ""
    assert "proctrack/linuxproc" in plan(inventory, observed).files["slurm.conf"]


def test_nodes_that_disagree_on_the_key_stop_the_run(inventory):
    observed = {**running(inventory), "ctl": bare_cluster()["ctl"]}
    assert plan(inventory, observed).munge.choice.holder == "c1"
    observed["c2"] = {**observed["c2"], "munge": {**observed["c2"]["munge"], "fingerprint": "other"}}
    assert "2 different munge keys" in plan(inventory, observed).errors["key-disputed"]


def test_the_key_of_a_stopped_controller_decides_between_nodes_that_disagree(inventory):
    observed = running(inventory)
    observed["ctl"]["units"] = {**observed["ctl"]["units"], "slurmctld": {**surveys.OFF, "enabled": True}}
    observed["c1"] = {**observed["c1"], "munge": {**observed["c1"]["munge"], "fingerprint": "other"}}
    planned = plan(inventory, observed)
    assert (planned.munge.choice.holder, planned.errors) == ("ctl", {})


def test_debian_12_and_13_cannot_share_a_cluster(inventory):
    observed = {**bare_cluster(), "g1": surveys.bare("g1", DEBIAN_12)}
    assert plan(inventory, observed).errors["version-skew"].startswith("g1: Slurm 22.05 cannot work under")


def test_a_controller_whose_sources_do_not_answer_is_not_said_to_have_a_release(inventory):
    observed = {**bare_cluster(), "g1": surveys.bare("g1", DEBIAN_12)}
    observed["ctl"]["slurm"] = {**observed["ctl"]["slurm"], "offered": {}}
    assert "ctl is offered no Slurm at all" in plan(inventory, observed).errors["version-skew"]


def test_slurms_upgrade_window():
    assert [is_compatible((23, 11), old) for old in ((21, 8), (22, 5), (24, 5))] == [False, True, False]
    assert [is_compatible((24, 11), old) for old in ((22, 5), (23, 2))] == [False, True]
    assert [is_compatible(new, (24, 11)) for new in ((26, 5), (26, 11), (28, 5))] == [True, False, False]
    assert [is_compatible(new, (26, 5)) for new in ((26, 11), (27, 11), (28, 5))] == [True, True, False]
    assert [is_compatible((21, 8), old) for old in ((20, 11), (17, 11))] == [True, False]


@pytest.mark.parametrize(
    ("source", "packages", "rotation"),
    [
        ("epel", ["slurm", "slurm-slurmd"], "slurm"),
        ("schedmd", ["slurm", "slurm-slurmd"], "slurmd"),
        ("openhpc", ["slurm-ohpc", "slurm-slurmd-ohpc"], "slurmd"),
    ],
)
def test_redhats_package_sets(inventory, source, packages, rotation):
    made = plan(inventory, bare_cluster(ROCKY_9), all=f"slurm_package_source: {source}")
    assert not made.errors
    assert made.work["c1"].packages == [*packages, "logrotate"]
    assert "/var/log/slurm/slurmd.log {" in content(made, "c1", f"/etc/logrotate.d/{rotation}")
    assert "StateSaveLocation=/var/spool/slurm/ctld\n" in made.files["slurm.conf"]


def test_the_slurm_user_gets_one_uid_that_is_free_everywhere(inventory):
    observed = bare_cluster(ROCKY_9)
    observed["g1"]["taken_ids"] = [64030]
    assert {work.users[0]["uid"] for work in plan(inventory, observed).work.values()} == {64031}
    observed["c1"]["users"] = {"slurm": {"uid": 202, "gid": 202}}
    assert {work.users[0]["uid"] for work in plan(inventory, observed).work.values() if work.users} == {202}


def test_another_build_is_never_mixed_with_and_a_sites_own_must_be_there(inventory):
    observed = bare_cluster(ROCKY_9, packages={"slurm-ohpc": "23.11.10"})
    for survey in observed.values():
        survey["slurm"]["version"] = "23.11.10"
    assert "installed from slurm-ohpc" in plan(inventory, observed).errors["packages-mixed"]
    own = plan(inventory, observed, all="slurm_install_packages: false")
    assert "no slurmd.service" in own.errors["slurm-missing"]
    assert not any(work.packages for work in own.work.values())


def test_firewalld_gets_the_ports_where_it_runs(inventory):
    observed = bare_cluster(ROCKY_9)
    for host in ("ctl", "c1"):
        observed[host].update(open_ports=["6818"], units={**observed[host]["units"], "firewalld": ON})
    made = plan(inventory, observed)
    assert [made.work[host].ports for host in ("ctl", "c1", "c2")] == [["6817", "60001-63000"], ["60001-63000"], []]


def test_pam_exempts_ansibles_accounts_and_is_put_back(inventory):
    stock = {
        "/etc/pam.d/sshd": "account required pam_nologin.so\naccount include password-auth\n",
        "/etc/pam.d/password-auth": "-session optional pam_systemd.so\n",
    }
    made = plan(inventory, bare_cluster(ROCKY_9, pam=stock, login_users=["alice"]), all="slurm_pam_adopt: true")
    edited = {path: content(made, "c1", path) for path in stock}
    assert edited["/etc/pam.d/sshd"].index("pam_slurm_adopt") < edited["/etc/pam.d/sshd"].index("password-auth")
    assert edited["/etc/pam.d/password-auth"].startswith("#")
    assert not [entry for entry in made.desired["ctl"].paths if "pam.d" in entry.path]
    later = bare_cluster(ROCKY_9, pam=edited, login_users=["bob"])
    assert " user in alice:bob:root " in content(plan(inventory, later), "c1", "/etc/pam.d/sshd")
    assert {path: content(plan(inventory, later, all="{}"), "c1", path) for path in stock} == stock


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ('ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\n', ROCKY_9),
        (
            'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\n',
            {"family": "Debian", "distribution": "Ubuntu", "release": "24.04"},
        ),
    ],
)
def test_a_system_is_named_from_its_os_release(tmp_path, release, expected):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/os-release").write_text(release)
    assert System.from_os_release(machine.os_release(tmp_path))._asdict() == expected


@pytest.mark.parametrize(
    ("cores", "layout"),
    [
        ([(0, 2), (0, 2), (1, 2), (1, 2)], {"Sockets": 2, "CoresPerSocket": 2, "ThreadsPerCore": 2}),
        ([(0, 2), (0, 1)], {}),
    ],
    ids=["2x2x2", "hybrid"],
)
def test_the_layout_is_read_from_sysfs(tmp_path, cores, layout):
    cpus = [(socket, core) for core, (socket, threads) in enumerate(cores) for _ in range(threads)]
    for number, (socket, core) in enumerate(cpus):
        folder = tmp_path / f"sys/devices/system/cpu/cpu{number}/topology"
        folder.mkdir(parents=True)
        (folder / "physical_package_id").write_text(str(socket))
        (folder / "thread_siblings_list").write_text(f"core {core}")
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text("MemTotal:  2097152 kB\n")
    assert machine.hardware(tmp_path) == {"CPUs": len(cpus), **layout, "RealMemory": 2048}


def test_an_undo_guards_what_the_change_added(inventory):
    observed = running(inventory)
    added = "slurm_partitions: {batch: {Nodes: ALL}, new: {Nodes: c1}}\nslurm_nodes: {x1: {State: FUTURE}}"
    made = plan(inventory, observed, all=added)
    assert job_risks.rollback_scope(made.meaning, made.observed, made.job_risks) == {
        "everything": False,
        "removed": "x1",
        "reshaped": "",
        "partitions": ["new"],
    }


def test_a_resumed_move_does_not_copy_old_state_over_new(inventory):
    observed = running(inventory)
    first = plan(inventory, observed, all="slurm_config: {StateSaveLocation: /state}")
    assert [entry.path for entry in first.work["ctl"].paths if entry.inherits] == ["/state"]
    observed["ctl"]["controller"]["files"] = first.files
    observed["ctl"]["controller"]["state"]["pending"] = {"change": "killed"}
    assert not [entry for entry in plan(inventory, observed).work["ctl"].paths if entry.inherits]


def test_a_rebuilt_controller_counts_unseen_nodes_as_busy(inventory):
    observed = {**running(inventory), "ctl": bare_cluster()["ctl"]}
    assert not plan(inventory, observed).errors
    assert "would kill any job on c2" in plan(inventory, {**observed, "c2": None}).errors["job-loss"]


def test_files_that_cannot_be_read_guard_every_node(inventory):
    observed = running(inventory)
    observed["ctl"]["controller"].update(state={"files": {}}, files={"slurm.conf": "Include /gone\n"})
    observed["ctl"]["controller"]["live"]["jobs"] = [{**JOB, "nodes": "c1"}]
    assert "job-loss" in plan(inventory, observed).errors


def test_slurmd_is_not_retired_under_a_job(inventory):
    inventory.write("group_vars/all.yml", "slurm_nodes: {c2: {CPUs: 2, RealMemory: 900}}")
    observed = running(inventory)
    observed["c2"]["slurm"]["jobs"] = [7]
    observed["ctl"]["controller"]["live"]["jobs"] = [{**JOB, "nodes": "c2"}]
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nc1\nc3\ng[1:2]\n[slurm_login]\nc2")
    assert "Stopping slurmd on c2 would lose job 7" in plan(inventory, observed).errors["job-loss"]


def test_enforcement_waits_for_a_controller_that_can_list_its_jobs(inventory):
    inventory.write("database", "[slurm_database]\nctl")
    observed = running(inventory)
    observed["ctl"]["controller"].update(live=None, saved_jobs=True)
    assert (
        "users-unassociated" in plan(inventory, observed, all="slurm_config: {AccountingStorageEnforce: limits}").errors
    )


@pytest.mark.parametrize(
    ("reason", "by", "is_expected"), [("x", "root", False), ("x", "slurm", True), ("Prolog error", "root", False)]
)
def test_a_broken_node_that_an_administrator_drained_is_left_out_of_the_verification(
    inventory, reason, by, is_expected
):
    observed = running(inventory)
    nodes = observed["ctl"]["controller"]["live"]["nodes"]
    nodes["g1"] = {
        **nodes["g1"],
        "registered": False,
        "up": False,
        "closed": True,
        "reason": reason,
        "reason_by": by,
    }
    assert ("g1" in plan(inventory, observed).expected_nodes) == is_expected


def test_an_overwritten_slurm_key_loses_to_the_majority_and_every_reader_restarts(inventory):
    inventory.write("group_vars/all.yml", "slurm_config: {AuthType: auth/slurm}")
    observed = running(inventory)
    for host, survey in observed.items():
        survey["keys"] = {"/etc/slurm/slurm.key": {"fingerprint": str(host == "ctl"), "uid": 64030, "tidy": True}}
    made = plan(inventory, observed)
    assert [host for host, work in made.work.items() if work.keys] == ["ctl"]
    assert all(work.restart for work in made.work.values())


def test_pam_is_chosen_for_each_node(inventory):
    made = plan(inventory, running(inventory), all="slurm_pam_adopt: true", gpu="slurm_pam_adopt: false")
    assert [host for host, work in made.work.items() if work.packages] == ["c1", "c2", "c3"]


def test_a_node_that_already_has_the_pam_package_is_asked_for_its_pam_files(inventory):
    observed = running(inventory)
    for survey in observed.values():
        survey.update(was_asked=False, packages={**survey["packages"], "libpam-slurm-adopt": "24.11.5"})
    made = plan(inventory, observed, all="slurm_pam_adopt: true", gpu="slurm_pam_adopt: false")
    assert [host for host, request in survey_requests.for_change(made).items() if request["pam"]] == ["c1", "c2", "c3"]


def test_a_release_newer_than_our_tables_inherits_its_family(inventory):
    made = plan(inventory, bare_cluster({**DEBIAN_13, "release": "15"}))
    assert not made.errors
    assert made.work["c1"].packages == ["slurm-client", "slurmd", "logrotate"]
    assert "StateSaveLocation=/var/lib/slurm/slurmctld\n" in content(made, "c1", "/etc/slurm/slurm.conf")


def test_the_unit_and_logrotate_follow_a_sites_own_paths(inventory):
    paths = "slurm_config: {SlurmdPidFile: /var/run/site/d.pid, SlurmdLogFile: /var/log/%n.log}"
    made = plan(inventory, bare_cluster(), all=paths)
    unit = content(made, "c2", "/etc/systemd/system/slurmd.service.d/batchyard.conf").splitlines()
    assert {"PIDFile=/run/site/d.pid", "RuntimeDirectory=site"} <= set(unit)
    assert "\n/var/log/c2.log {" in content(made, "c2", "/etc/logrotate.d/slurmd")
    assert "/var/log" not in [entry.path for entry in made.desired["c2"].paths]
