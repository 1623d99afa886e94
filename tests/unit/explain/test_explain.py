import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.playbooks import Inventory

STOCK = {"ANSIBLE_CALLBACK_RESULT_FORMAT": "json", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}
SECRETS = ("hunter2", "opensesame", "swordfish", "letmein")
QUESTIONS = ("", "MaxTime", "procs", "g1", "g2.Features", "old", "SlurmdSpoolDir", "root.prod", "KillWait", "MaxTme")
QUESTIONS += ("slurm_config", "SelectTypeParameters", "yarn.scheduler.capacity.root.prod.capacity")
LABEL = "yarn.scheduler.capacity.root.accessible-node-labels.ssd.capacity"
QUESTIONS += (LABEL, "acl_submit_applications", "prod.user-limit-factor", "dev.user-limit-factor")
QUESTIONS += ("gpu.State", "g1.Weight", "g9.Weight", "c1", "c2")
QUESTIONS += ("user-limit-factor", "prod.state", "prod.disable_preemption", "node-locality-delay")


def vaulted(folder, text):
    command = [
        Path(sys.executable).with_name("ansible-vault"),
        "encrypt_string",
        "--vault-password-file=password",
        text,
    ]
    (folder / "password").write_text("for the test")
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One run, with Ansible's own settings and callback, that asks every question."""
    folder = tmp_path_factory.mktemp("explain")
    site = Inventory(folder / "inventory")
    site.write(
        "hosts",
        "[slurm_controller]\nctl\n[cpu]\nc[1:4]\n[gpu]\ng[1:2]\n[slurm_compute:children]\ncpu\ngpu\n"
        "[yarn_resourcemanager]\nrm\n",
    )
    site.write(
        "group_vars/all.yml",
        """
        slurm_config:
          SelectType: select/linear
          ReturnToService: null
          JobCompPass: hunter2
          MailDomain: "{{ domain }}"
          JobCompLoc: https://admin:letmein@search.example.org/jobs
        slurm_partitions:
          DEFAULT: {MaxTime: "01:00:00"}
          batch: {groups: [cpu], Default: true}
          gpu: {groups: [gpu], MaxTime: "2-00:00:00"}
          old: {Nodes: c1, MaxNodes: 1}
        slurm_node_config: {CPUs: 4, RealMemory: 1000, Features: [ib]}
        yarn_queues: {root: {queues: {prod: {capacity: 100}}}}
        """,
    )
    site.write("group_vars/slurm_controller.yml", f"domain: {vaulted(folder, 'opensesame')}\n")
    site.write(
        "group_vars/gpu.yml",
        """
        slurm_partitions:
          gpu: {maxtime: "12:00:00"}
          old: null
        slurm_node_config: {Features+: [a100]}
        slurm_config: {JobCompPass: swordfish}
        """,
    )
    site.write("group_vars/cpu.yml", "slurm_gres_config: [{NodeName: c1, Name: nic, Count: 2}]")
    site.write(
        "group_vars/yarn_resourcemanager.yml",
        """
        yarn_queues:
          root:
            acl_submit_applications: " etl"
            labels: {ssd: {capacity: 100}}
            queues: {default: {user-limit-factor: 2, labels: {ssd: {capacity: 100}}}}
        yarn_scheduler_config: {properties: {fs.s3a.secret.key: letmein}}
        """,
    )
    site.write("host_vars/g2.yml", "slurm_node_config: {Procs: 8}")
    site.write("host_vars/rm.yml", "yarn_queues: {root: {queues: {prod: {capacity: 60}, default: {capacity: 40}}}}")
    tasks = "".join(
        f"    - {{name: 'ask {question}', batchyard.cluster._explain: {{name: '{question}'}}, ignore_errors: true}}\n"
        for question in QUESTIONS
    )
    (folder / "ask.yml").write_text(f"- hosts: localhost\n  gather_facts: false\n  tasks:\n{tasks}")
    arguments = ["-v", f"--vault-password-file={folder}/password", "-e", '{"slurm_config": {"MaxArraySize": 99}}']
    outcome = site.succeeds(folder / "ask.yml", *arguments, env=STOCK)
    return site, outcome.output


@pytest.fixture(scope="module")
def answers(run):
    site, output = run
    parts = re.split(r"^TASK \[ask ?(.*)\] \**$", output.replace(f"{site.folder}/", ""), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def rows(answer):
    """Each row's cells, from the tables alone."""
    tables = re.findall(r"^SETTING .*\n((?:.+\n)+)", answer, re.MULTILINE)
    cells = re.split(r"\s{2,}|\n", "".join(tables).strip())
    return list(zip(cells[::3], cells[1::3], cells[2::3]))


def test_a_setting_shows_its_value_its_line_and_all_that_it_overrode(answers):
    assert rows(answers["MaxTime"]) == [
        ("slurm_partitions.DEFAULT.MaxTime", "01:00:00", "group_vars/all.yml:8"),
        ("slurm_partitions.batch.MaxTime", "01:00:00", "group_vars/all.yml:8"),
        ("slurm_partitions.gpu.MaxTime", "12:00:00", "group_vars/gpu.yml:2"),
        ("overrode", "2-00:00:00", "group_vars/all.yml:10"),
        ("overrode", "01:00:00", "group_vars/all.yml:8"),
    ]


def test_the_columns_line_up_in_the_playbooks_own_output(run):
    site, _ = run
    arguments = ["-e", "explain=MaxTime", f"--vault-password-file={site.folder.parent}/password"]
    output = site.succeeds("explain", *arguments, env=STOCK).output
    heading, *lines = output[output.index("SETTING") :].splitlines()[:6]
    assert {line.index(str(site.folder)) for line in lines} == {heading.index("SET AT")}


def test_an_alias_finds_the_setting_for_each_set_of_nodes(answers):
    assert rows(answers["procs"]) == [
        ("CPUs of c[1-4],g1", "4", "group_vars/all.yml:12"),
        ("CPUs of g2", "8", "host_vars/g2.yml:1"),
        ("overrode", "4", "group_vars/all.yml:12"),
    ]


def test_a_node_shows_its_partitions_and_its_settings(answers):
    assert [row[:2] for row in rows(answers["g1"])] == [
        ("slurm_partitions.gpu", "has g1"),
        ("CPUs of g1", "4"),
        ("RealMemory of g1", "1000"),
        ("Features of g1", "ib,a100"),
        ("overrode", "ib"),
    ]
    assert [row[:2] for row in rows(answers["g2.Features"])] == [("Features of g2", "ib,a100"), ("overrode", "ib")]


def test_a_deleted_partition_shows_what_it_had(answers):
    assert rows(answers["old"])[2:] == [
        ("slurm_partitions.old.MaxNodes", "(deleted)", "group_vars/gpu.yml:3"),
        ("overrode", "1", "group_vars/all.yml:11"),
    ]


def test_defaults_are_layers_too(answers):
    assert [row[1:] for row in rows(answers["SlurmdSpoolDir"])] == [
        ("/var/lib/slurm/slurmd", "(OS map Debian)"),
        ("/var/spool/slurmd", "(defaults)"),
    ]
    assert [row[1:] for row in rows(answers["SelectTypeParameters"])] == [
        ("(deleted)", "group_vars/all.yml:2"),
        ("CR_CPU_Memory", "(profile shared)"),
    ]


def test_a_queue_goes_by_hadoops_name(answers):
    expected = [
        ("yarn_queues.root.prod.capacity", "60", "host_vars/rm.yml:1"),
        ("overrode", "100", "group_vars/all.yml:13"),
    ]
    assert rows(answers["root.prod"]) == rows(answers["yarn.scheduler.capacity.root.prod.capacity"]) == expected


def test_a_labels_setting_goes_by_hadoops_name_too(answers):
    assert [row[:2] for row in rows(answers[LABEL])] == [("yarn_queues.root.labels.ssd.capacity", "100")]


def test_the_space_in_an_acl_can_be_seen(answers):
    assert rows(answers["acl_submit_applications"])[0][1] == '" etl"'


def test_a_node_shows_no_gres_line_of_another(answers):
    assert "Name=nic" in answers["c1"]
    assert "slurm_gres_config of" not in answers["c2"]


def test_a_setting_that_a_queue_partition_or_node_lacks_is_no_error(answers):
    assert "Nothing sets node-locality-delay" in answers["node-locality-delay"]
    assert "Nothing sets gpu.State" in answers["gpu.State"]
    assert "Nothing sets g1.Weight" in answers["g1.Weight"]
    assert "FAILED" in answers["dev.user-limit-factor"]
    assert "FAILED" in answers["g9.Weight"]


def test_a_queue_that_lacks_a_setting_shows_the_value_that_hadoop_gives_it(answers):
    by_hadoop = ("yarn_queues.root.prod.user-limit-factor", "1", "(inherited, or Hadoop's default)")
    assert rows(answers["prod.user-limit-factor"]) == [by_hadoop]
    assert [row[1] for row in rows(answers["user-limit-factor"])] == ["2", "1"]
    assert rows(answers["prod.state"])[0][1] == "RUNNING"
    assert rows(answers["prod.disable_preemption"])[0][1] == "(depends on yarn-site.xml)"


def test_cpus_that_no_layer_sets_are_measured_or_follow_from_the_layout(tmp_path):
    site = Inventory(tmp_path)
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn[1:5]\n")
    site.write("group_vars/all.yml", "slurm_nodes: {n5: {RealMemory: 100}}")
    site.write("host_vars/n3.yml", "slurm_node_config: {Sockets: 2, CoresPerSocket: 4}")
    site.write("host_vars/n4.yml", "slurm_node_config: {Procs: 6}")
    assert [row[:2] for row in rows(site.succeeds("explain", "-e", "explain=CPUs", env=STOCK).output)] == [
        ("CPUs of n4", "6"),
        ("CPUs of n[1-2]", "(measured)"),
        ("CPUs of n3", "8"),
    ]


def test_without_a_name_it_shows_what_the_site_changed(answers):
    shown = rows(answers[""])
    deleted = shown.index(("slurm_config.ReturnToService", "(deleted)", "group_vars/all.yml:3"))
    assert shown[deleted + 1] == ("overrode", "1", "(defaults)")
    assert ("slurm_config.MaxArraySize", "99", "(command line):1") in shown
    assert ("yarn_queues.root.default.capacity", "40", "host_vars/rm.yml:1") in shown
    assert "SlurmdPort" not in answers[""]


def test_secrets_and_what_they_overrode_are_hidden(run, answers):
    shown = rows(answers["slurm_config"])
    password = shown.index(("slurm_config.JobCompPass", "(hidden)", "group_vars/gpu.yml:5"))
    assert shown[password + 1] == ("overrode", "(hidden)", "group_vars/all.yml:4")
    assert ("slurm_config.MailDomain", "(hidden)", "group_vars/all.yml:5") in shown
    assert ("yarn_scheduler_config.properties.fs.s3a.secret.key", "(hidden)") in [row[:2] for row in rows(answers[""])]
    assert not [secret for secret in SECRETS if secret in run[1]]


def test_an_option_that_nothing_sets_is_no_error_and_a_typo_is(answers):
    assert "Nothing sets KillWait" in answers["KillWait"]
    assert "FAILED" not in answers["KillWait"]
    assert "FAILED" in answers["MaxTme"]
    assert " MaxTime?" in answers["MaxTme"]


def test_an_inventory_with_errors_is_explained_and_then_refused(tmp_path):
    site = Inventory(tmp_path)
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn1\n")
    site.write("group_vars/all.yml", 'slurm_partitions: {a: {Nodes: n1, MaxTime: 24:00:00, QOS: "\\e[2J"}}')
    outcome = site.fails("explain", "-e", "explain=a")
    outcome.says("slurm_partitions.a.MaxTime 24:00:00", "slurm_partitions.a.QOS \\x1b[2J", "[value-altered]")


def test_hosts_in_other_groups_are_pointed_to_adopt(tmp_path):
    inventory = Inventory(tmp_path)
    inventory.write("hosts", "[head]\nctl\n")
    inventory.fails("explain").says("slurm_controller", "batchyard.cluster.adopt")
