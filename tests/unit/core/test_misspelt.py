"""Names that are nearly ours: which are refused, and which are the site's own."""

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._munge import standalone
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn import cluster as yarn

from tests.in_process import run_on

PARTITION = "slurm_partition: {main: {Nodes: ALL}}"
QUEUES = "yarn_queues: {a: {capacity: 100}}"


def misspelt(findings):
    return [finding.severity for finding in findings if finding.code.endswith("-misspelt")]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (PARTITION, "slurm_partitions"),
        ("slurm_partition: [{name: main, Nodes: ALL}]", "slurm_partitions"),
        ("SLURM_CONFIG: {ClusterName: atlas}", "slurm_config"),
        ("Slurm_Partitions: {main: {Nodes: ALL}}", "slurm_partitions"),
        ("slrum_config: {KillWait: 9}", "slurm_config"),
        ("slum_users: {ada: {}}", "slurm_users"),
        ("slurm_user: {ada: {accounts: {physics: {}}}}", "slurm_users"),
        ("slurm_confg__10_site: {KillWait: 9}", "slurm_config__10_site"),
        ("SLURM_CONFIG__gpu: {KillWait: 9}", "slurm_config__gpu"),
        ("slurm_config_gpu: {KillWait: 9}", "slurm_config__gpu"),
        ("slurm_node_config_gpu: {Features+: [gpu]}", "slurm_node_config__gpu"),
        ("slurm_users_staff: {ada: {}}", "slurm_users__staff"),
        ("slurm_packages_gpu: {compute+: [nvml]}", "slurm_packages__gpu"),
        ("slurm_cluster__site: atlas", "slurm_cluster"),
        ("slurm_configles: true", "slurm_configless"),
        ("slurm_prune_account: declared", "slurm_prune_accounts"),
        ("slurm_drain_timout: 60", "slurm_drain_timeout"),
        ("slurm_qso: '{{ made }}'\nmade: {short: {}}", "slurm_qos"),
        ("munge_kye: abc", "munge_key"),
        ("MUNGE_KEY_FILE: munge.key", "munge_key_file"),
        (f"{PARTITION}\n# old: '{{{{ slurm_partition }}}}'", "slurm_partitions"),
    ],
)
def test_a_slip_with_the_real_variables_shape_is_refused(inventory, text, meant):
    message = inventory.render(all=text).only("variable-misspelt")
    assert message.startswith("all.yml:1: error")
    assert f" {meant}" in message


@pytest.mark.parametrize(
    "text",
    [
        "slurm_partition: debug",
        "slurm_account: physics",
        "slurm_role: compute",
        "slurm_user_gid: 981",
        "slurm_config_template: slurm.conf.j2",
        "slurm_job_container_config: {AutoBasePath: true}",
        "slurm_cluster_name: atlas",
        "slurm_config_backup: {dest: /backup, keep: 3}",
        "slurm_users_ldap: {base: dc=example, attributes: [uid]}",
        "slurm_packages_repo: {name: site, gpgcheck: true}",
        f"{PARTITION}\nslurm_own_names: [slurm_partition]",
        f"{PARTITION}\nmine: '{{{{ slurm_partition }}}}'",
        "slurm_config_common: &common {KillWait: 9}\nslurm_config: {<<: *common}",
    ],
)
def test_a_sites_own_variable_is_left_in_peace(inventory, text):
    assert misspelt(inventory.render(all=text).findings) == []


@pytest.mark.parametrize("text", ["slurm_confg: 1", "slurm_qso: '{{ undefined }}'", "slurm_upgrade_batch_size: 7"])
def test_a_slip_with_another_shape_is_only_a_warning(inventory, text):
    rendering = inventory.render(all=text)
    assert (misspelt(rendering.findings), rendering.errors) == (["warning"], [])


@pytest.mark.parametrize(
    ("path", "text", "is_read"),
    [
        ("templates/motd.j2", "# {{ slurm_partition.main }}", True),
        ("roles/mine/templates/job.sh", "{% for name in\n slurm_partition %}{% endfor %}", True),
        ("roles/mine/tasks/main.yml", "- ping:\n  when:\n    - true\n    - slurm_partition is defined", True),
        ("mine.yml", "- hosts: all\n  tasks:\n    - debug:\n        var: slurm_partition", True),
        ("mine.yml", "- name: Uses slurm_partition\n  hosts: '{{ all }}'\n  vars: {slurm_partition: {}}", False),
        ("roles/mine/files/copied.txt", "{{ slurm_partition }}", False),
        ("roles/files/tasks/main.yml", "- debug: {msg: '{{ slurm_partition }}'}", True),
        ("templates/motd.j2", "{{ slurm_partitions }}", False),
    ],
)
def test_a_variable_that_the_sites_files_read_is_its_own(inventory, path, text, is_read):
    inventory.write(f"../{path}", text)
    assert misspelt(inventory.render(all=PARTITION).findings) == ([] if is_read else ["error"])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("host_vars/g1.yml", "slurm_node_confg: {Weight: 3}"),
        ("group_vars/gpu/a.yml", "Slurm_Gres_Config: [{Name: gpu, File: /dev/zero}]"),
        ("more", "[cpu:vars]\nSLURM_CLUSTER=atlas"),
        ("more", "[cpu]\nc1 slurm_detect_gpu=true"),
    ],
)
def test_a_slip_is_found_wherever_the_inventory_has_it(inventory, path, text):
    inventory.write(path, text)
    assert misspelt(inventory.render().findings) == ["error"]


def test_a_slip_in_a_play_and_on_the_command_line_is_found(inventory):
    play = "- hosts: localhost\n  gather_facts: false\n  vars: {SLURM_QOS: {a: {}}}\n  tasks:\n"
    play += "  - set_fact: {slrum_nodes: {a: {}}}\n    delegate_to: c1\n    delegate_facts: true\n"
    play += f"  - batchyard.cluster._render: {{dest: {inventory.folder.parent}/out}}\n    vars: {{slurm_file: {{}}}}\n"
    outcome = inventory.fails(inventory.write("../play.yml", play), "-e", "slurm_configles=true")
    outcome.says(*(f"error: {name} is not" for name in ("SLURM_QOS", "slrum_nodes", "slurm_file", "slurm_configles")))


def test_a_slip_on_hosts_outside_every_cluster_refuses_nothing(inventory):
    inventory.write("more", "[web]\nw1")
    assert not inventory.render(web=PARTITION).errors


@pytest.mark.parametrize(
    ("groups", "is_refused"),
    [
        ("[slurm_databse]\nctl", True),
        ("[SLURM_DATABASE]\nctl", True),
        ("[slrum_database]\ndb", True),
        ("[slurm_logins]\nlogin", True),
        ("[slurm_lgoin]\nlogin", True),
        ("[slurm_retire]\nc1", True),
        ("[slurm_compute2]\nc1\nc9", True),
        ("[slurm_compute2]\nc9\n[slurm_compute:children]\nslurm_compute2", False),
        ("[slurm_controllers]\nctl", False),
        ("[slurm_computes]\nc1\nold\n[slurm_retired]\nold", False),
        ("[slurm_databse]", False),
        ("[slurm_test]\nc1\n[slurm_logs]\nc2\n[slurm_servers]\nctl\nc3\n[slurm_cluster]\nc1", False),
        ("[slurm_logins]\nlogin\n[all:vars]\nslurm_own_names=['slurm_logins']", False),
    ],
)
def test_a_near_group_is_refused_if_the_real_one_lacks_its_hosts(inventory, groups, is_refused):
    inventory.write("more", groups)
    assert misspelt(inventory.render().findings) == ["error"] * is_refused


def test_a_slip_in_galaxyprojects_groups_is_refused(inventory):
    inventory.write("hosts", "[slurmservers]\nctl\n[slurmexechosts]\nc1\n[slurmdbdserver]\nctl")
    assert misspelt(inventory.render().findings) == ["error"]


@pytest.mark.parametrize(("text", "found"), [("munge_keyfile: munge.key", ["error"]), (PARTITION, [])])
def test_munge_alone_reports_only_its_own_variables(inventory, text, found):
    inventory.write("group_vars/all.yml", text)
    run = run_on(inventory.folder)
    run.task_vars["ansible_play_hosts_all"] = ["ctl"]
    assert misspelt(standalone.read_inventory(run).findings) == found


@pytest.mark.parametrize(
    ("group", "text", "found"),
    [
        ("yarn_resourcemanager", "yarn_queue: {a: {capacity: 100}}", ["error"]),
        ("yarn_resourcemanager", "YARN_QUEUES__site: {a: {capacity: 100}}", ["error"]),
        ("yarn_resourcemanager", "yran_drain_timeout: 5", ["error"]),
        ("yarn_resourcemanager", "yarn_queue: default\nyarn_version: '1.22'", []),
        ("yarn_resourcemanager", "yarn_config_dir: /etc/hadoop\nyarn_own_names: [yarn_config_dir]", []),
        ("yarn_resource_manager", QUEUES, ["error"]),
        ("yarn_resourcemanagers", "yarn_heap: 1", []),
        ("yarn_nodemanager", QUEUES, []),
    ],
)
def test_yarns_names_are_checked_alike(inventory, group, text, found):
    inventory.write("more", f"[{group}]\nrm")
    inventory.write("group_vars/all.yml", text)
    run = run_on(inventory.folder)
    read = yarn.read_inventory(run)
    yarn.read_clusters(read)
    assert misspelt(read.findings) == found
    assert misspelt(yarn.skipped_clusters(run)) == ([] if group == "yarn_resourcemanager" else found)


@pytest.mark.parametrize(
    ("name", "own", "severity"),
    [("slurm_comptue", "[]", "error"), ("slurm_comptue", "[slurm_comptue]", "warning"), ("gpus", "[]", "warning")],
)
def test_a_file_of_variables_for_nearly_our_group_is_refused(inventory, name, own, severity):
    inventory.write(f"group_vars/{name}.yml", "slurm_node_config: {Weight: 5}")
    findings = inventory.render(all=f"slurm_own_names: {own}").findings
    assert [(each.severity, each.line) for each in findings if name in each.file] == [(severity, 1)]
