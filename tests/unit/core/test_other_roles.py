"""An inventory that was written for another role means what it meant, or is told what to change."""

import base64
import re

import pytest

from tests import surveys
from tests.runs import Simulation

THEIR_HOSTS = "[slurmservers]\nctl\n[slurmexechosts]\n"
SIZE = "CPUs: 2, RealMemory: 900"
KEY = base64.b64encode(b"a key that was made up for this test").decode()


def nodes(lines):
    return [line for line in lines if line.startswith("NodeName=")]


def codes(rendering):
    return {finding.code for finding in rendering.findings}


def live(inventory, hostnames, **files):
    """The first host is the controller."""
    first = next(iter(hostnames))
    observed = {h: surveys.bare(h, is_controller=h == first, hostname=name) for h, name in hostnames.items()}
    return surveys.plan(inventory, observed, **files)


def test_localhost_is_the_one_machine(inventory):
    inventory.write("hosts", "solo.example.org")
    text = f"slurm_roles: [controller, exec]\nslurm_nodes: [{{name: localhost, {SIZE}}}]"
    assert nodes(inventory.render(all=text).lines()) == ["NodeName=localhost CPUs=2 RealMemory=900"]
    plan = live(inventory, {"solo.example.org": "solo"})
    assert not plan.errors
    assert nodes(plan.files["slurm.conf"].splitlines()) == [
        "NodeName=localhost NodeHostname=solo CPUs=2 RealMemory=900"
    ]
    assert "slurmd" in plan.desired["solo.example.org"].daemons


def test_localhost_among_several_hosts_is_reported(inventory):
    inventory.write("hosts", f"{THEIR_HOSTS}a\nb")
    assert "a,b" in inventory.render(all=f"slurm_nodes: [{{name: localhost, {SIZE}}}]").only("node-undeclared")


@pytest.mark.parametrize(
    ("host", "entry"),
    [
        ("a.example.org", "name: a.example.org"),
        ("a.example.org", "name: a"),
        ("a", "name: a.example.org"),
        ("192.0.2.7", "name: a, NodeAddr: 192.0.2.7"),
    ],
)
def test_a_host_is_its_declared_node_under_another_name(inventory, host, entry):
    inventory.write("hosts", THEIR_HOSTS + host)
    rendering = inventory.render(all=f"slurm_nodes: [{{{entry}, {SIZE}}}]")
    assert [node.host for node in rendering.models[0].nodes.values()] == [host]


def test_a_map_of_nodes_is_taken_at_its_word(inventory):
    rendering = inventory.render(all=f"slurm_nodes: {{c1.cloud.example.org: {{{SIZE}}}}}")
    assert {"c1", "c2", "c1.cloud.example.org"} <= rendering.models[0].nodes.keys()


def test_a_live_host_is_matched_by_its_hostname(inventory):
    inventory.write("hosts", f"{THEIR_HOSTS}worker")
    plan = live(inventory, {"ctl": "ctl", "worker": "a"}, all=f"slurm_nodes: [{{name: a, {SIZE}}}]")
    assert {name: node.host for name, node in plan.model.nodes.items()} == {"a": "worker"}


def test_only_declared_nodes_are_nodes(inventory):
    inventory.write("hosts", f"{THEIR_HOSTS}a\nportal")
    rendering = inventory.render(all=f"slurm_nodes: [{{name: a, {SIZE}}}]")
    assert nodes(rendering.lines()) == ["NodeName=a CPUs=2 RealMemory=900"]
    assert "portal" in rendering.only("node-undeclared")
    plan = live(inventory, {name: name for name in ("ctl", "a", "portal")})
    assert "slurmd" not in plan.desired["portal"].daemons
    assert not Simulation(inventory, plan.observed.surveys, check_mode=True).errors


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("more", "[slurm_compute]\nportal"),
        ("host_vars/portal.yml", "slurm_node_config: {Weight: 2}"),
        ("host_vars/ctl.yml", "slurm_partitions: [{name: p, Nodes: 'a,portal'}]"),
        ("host_vars/ctl.yml", "slurm_partitions: {p: {groups: [slurmexechosts]}}"),
    ],
)
def test_a_host_that_the_inventory_uses_as_a_node_stays_one(inventory, path, text):
    inventory.write("hosts", f"{THEIR_HOSTS}a\nportal")
    inventory.write(path, text)
    assert "portal" in "".join(nodes(inventory.render(all=f"slurm_nodes: [{{name: a, {SIZE}}}]").lines()))


@pytest.mark.parametrize("config", ["{}", '{SlurmctldHost: "{{ inventory_hostname }}"}'])
def test_separate_machines_are_told_about_slurm_cluster(inventory, config):
    inventory.write("hosts", "left\nright")
    text = f"""
        slurm_roles: [controller, exec]
        slurm_config: {config}
        slurm_nodes: [{{name: "{{{{ ansible_hostname }}}}", {SIZE}}}]
    """
    advice = re.search(r'slurm_cluster, such as (".*?")', inventory.render(all=text).only("clusters-merged"))
    rendering = inventory.render(all=f"{text}    slurm_cluster: {advice[1]}")
    assert [list(model.nodes) for model in rendering.models] == [["left"], ["right"]]
    assert not codes(rendering) & {"clusters-merged", "value-per-host", "node-undeclared"}


def test_a_backup_controller_is_not_taken_for_another_cluster(inventory):
    inventory.write("more", "[slurm_controller]\nspare")
    assert "clusters-merged" not in codes(inventory.render())


def test_the_advice_on_defaults_gives_that_roles_settings(inventory):
    inventory.write("hosts", f"{THEIR_HOSTS}a")
    text = f"slurm_nodes: [{{name: a, {SIZE}}}]\n"
    found = inventory.render(all=text).findings
    settings, partitions = (re.search(r"add (.*)\.$", each.message)[1] for each in found)
    rendering = inventory.render(all=f"{text}slurm_config: {settings}\n{partitions}")
    assert not rendering.findings
    assert {"ProctrackType=proctrack/pgid", "PartitionName=debug Nodes=ALL Default=YES"} <= set(rendering.lines())
    assert not any(line.startswith(("Select", "DefMem", "ReturnToService")) for line in rendering.lines())


def test_a_definition_that_was_replaced_there_is_named(inventory):
    inventory.write("hosts", f"{THEIR_HOSTS}a")
    rendering = inventory.render(all="slurm_config: {KillWait: 5}", slurmservers="slurm_config: {MinJobAge: 500}")
    assert "also gets KillWait" in rendering.only("layer-merged")


@pytest.mark.parametrize(("fields", "ids"), [("uid: 701, gid: 702", (701, 702)), ("gid: '702'", (64030, 702))])
def test_a_new_user_gets_the_gid(inventory, fields, ids):
    plan = surveys.plan(inventory, surveys.bare_cluster(), all=f"slurm_user: {{{fields}}}")
    assert {(user["uid"], user["gid"]) for work in plan.work.values() for user in work.users} == {ids}


def test_a_user_that_exists_is_not_renumbered(inventory):
    observed = surveys.bare_cluster(users={"slurm": {"uid": 701, "gid": 701}})
    plan = surveys.plan(inventory, observed, all="slurm_user: {uid: 701, gid: 702}")
    assert not plan.errors
    assert "another gid than 702" in plan.warnings["variable-ignored"]


def test_the_other_fields_of_the_account_are_reported(inventory):
    assert "slurm_user: home cannot" in inventory.render(all="slurm_user: {group: slurm, home: /h}").only(
        "variable-ignored"
    )


@pytest.mark.parametrize("name", ["slurm_mungekey", "mungekey", "munge_keyfile", "slurm_munge_key_path"])
def test_a_key_under_another_name_is_said_to_go_unused(inventory, name):
    message = inventory.render(all=f"{name}: {KEY}").only("variable-misspelt")
    assert "munge_key_file" in message
    assert KEY not in message


@pytest.mark.parametrize(
    "text",
    ['slurm_munge_key: "{{ hush }}"', 'munge_key_file: "{{ hush }}"', 'slurm_files: {jwt.key: {src: "{{ hush }}"}}'],
)
def test_a_key_in_place_of_a_path_is_not_shown(inventory, text):
    (fault,) = inventory.render(all=f"hush: {KEY}\n{text}").errors
    assert KEY[:12] not in fault.message
    assert "as munge_key" in fault.message or "write content" in fault.message


@pytest.mark.parametrize(
    "text",
    [
        "slurm_node_ips: [192.0.2.9]",
        "slurm_dbd_service_name: x",
        "slurm_prolog_users: [ada]",
        'slurm_partition: p\nslurm_partitions: [{name: "{{ slurm_partition }}", Nodes: ALL}]',
        f'slurm_mungekey: {KEY}\nslurm_secret: "{{{{ slurm_mungekey }}}}"\nmunge_key: "{{{{ slurm_secret }}}}"',
        'openhpc_cluster_name: x\nslurm_cluster: "{{ openhpc_cluster_name }}"',
    ],
)
def test_a_sites_own_variables_are_left_in_peace(inventory, text):
    assert not codes(inventory.render(all=text)) & {"variable-misspelt", "variable-ignored"}


@pytest.mark.parametrize("name", ["slurm_dbd_config", "slurm_nodess", "slurm_partitons", "slurm_upgrade_batch_size"])
def test_a_slip_is_still_reported(inventory, name):
    assert "Did you mean" in inventory.render(all=f"{name}: 1").only("variable-misspelt")


def test_each_openhpc_variable_beside_a_cluster_is_reported(inventory):
    rendering = inventory.render(all="openhpc_cluster_name: x", gpu="openhpc_config: {KillWait: 5}")
    first, second = (finding.message for finding in rendering.findings if finding.code == "variable-ignored")
    assert not rendering.errors
    assert first.startswith("openhpc_cluster_name") and "batchyard.cluster.adopt" in first
    assert second.startswith("openhpc_config")


def test_an_openhpc_inventory_is_shown_the_way_in(inventory):
    inventory.write("hosts", "[control]\nhead\n[x_small]\nn1")
    rendering = inventory.render(control="openhpc_enable: {control: true}")
    assert "batchyard.cluster.adopt" in rendering.only("inventory-foreign")
    assert rendering.errors
    inventory.write("more", "[yarn_resourcemanager]\nrm\n[slurm_login]")
    assert not inventory.render().errors


def test_a_controller_alone_is_a_cluster(inventory):
    inventory.write("hosts", "[slurm_controller]\nctl")
    rendering = inventory.render()
    assert "MaxNodeCount" in rendering.only("nodes-missing")
    assert not nodes(rendering.lines())
    assert not Simulation(inventory, {"ctl": surveys.bare("ctl", is_controller=True)}, check_mode=True).errors


def test_an_emptied_inventory_does_not_take_a_live_clusters_nodes(inventory):
    observed = surveys.converged(surveys.plan(inventory, surveys.bare_cluster()), "24.11.5")
    inventory.write("hosts", "[slurm_controller]\nctl")
    assert "c[1-3],g[1-2]" in surveys.plan(inventory, {"ctl": observed["ctl"]}).errors["nodes-missing"]


@pytest.mark.parametrize("text", ["slurm_config: {Include: /x.conf}", "slurm_cgroup_config: {include: /x.conf}"])
def test_an_include_is_told_what_to_write(inventory, text):
    (fault,) = inventory.render(all=text).errors
    assert (fault.code, fault.line) == ("setting-misplaced", 1)
    assert "slurm_partitions" in fault.message


@pytest.mark.parametrize(
    "text",
    [
        'slurmdbd_config: {StorageHost: " db", StoragePass: x}',
        'slurm_config: {MailDomain: "example.org "}',
        'slurm_partitions: [{name: p, Nodes: ALL, AllowGroups: " staff"}]',
    ],
)
def test_a_space_around_a_value_is_reported(inventory, text):
    inventory.write("more", "[slurm_database]\nctl")
    assert inventory.render(all=text).only("value-padded").startswith("all.yml:1: warning")


def test_an_inventory_with_only_other_groups_is_told_the_way_in(inventory, tmp_path):
    inventory.write("hosts", "[cluster_control]\nhead\n[cluster_compute]\nn1")
    inventory.fails("render", "-e", f"render_dir={tmp_path / 'out'}").says("adopt_host=CONTROLLER")


@pytest.mark.parametrize("file", ["group_vars/work.yml", "host_vars/w1.yml"])
def test_a_host_that_only_has_roles_is_not_left_out_in_silence(inventory, file):
    inventory.write("hosts", "[slurmservers]\nctl\n[slurmexechosts]\nn1\n[work]\nw1\n[web]\nweb1")
    inventory.write(file, "slurm_roles: [exec]")
    assert "error: w1 has slurm_roles" in inventory.render(all="slurm_roles: []").only("variable-invalid")
    inventory.write(file, "{}")
    assert not inventory.render().errors
