"""No vaulted value is in what the offline playbooks print or write. The scenario `vault` does so for the live ones."""

import copy
import json
import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place, warning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import Meaning, Partition
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import V24_11
from ansible_collections.batchyard.cluster.plugins.plugin_utils._ansible.encryption import (
    decrypt_with_all,
    encrypt_for_all,
)
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.hiding import Secrets
from ansible_collections.batchyard.cluster.plugins.plugin_utils._layers.value import Value, from_plain
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory import variables as slurm
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.changes import differences
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.file_changes import diffs
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import plan_lines
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn import variables as yarn

from tests import surveys
from tests.in_process import run_on
from tests.playbooks import Inventory
from tests.unit.core.conftest import Rendering
from tests.vaults import SECRETS, WAYS, Secret, encrypted, inline, leaks, leaks_in, unlock, write_vaulted

HOSTS = "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_compute]\nn[1:2]\n[yarn_resourcemanager]\nrm\n"
EVERY_VARIABLE = [*slurm.LAYERED, *slurm.PLAIN, *yarn.LAYERED, yarn.SIZE, *yarn.PLAIN]
# As they are written, and as Slurm spells them.
FIGURES = ("7919", "5-11:59:00", "73331", "7907", "5-11:47:00", "7331", "918273")
LAYERS = {
    "slurm_config": {"MailProg": "/opt/zqxmail", "KillWait": Secret("7331"), "Licenses": "zqxlic:4"},
    "slurm_partitions": {
        "open": {"Nodes": "ALL", "Default": True, "MaxTime": "2-00:00:00"},
        "own": {"Nodes": "n1", "AllowGroups": "zqxone,ZQXtwo", "MaxTime": Secret("7919"), "AllowQos": "zqxnone"},
    },
    "slurm_nodes": {"far[1-2]": {"State": "CLOUD", "CPUs": 1, "NodeAddr": "zqxaddr[1-2]"}},
    "slurm_node_config": {"CPUs": 2, "RealMemory": Secret("73331"), "Features": ["zqxfeature"]},
    "slurm_cgroup_config": {"CgroupMountpoint": "/zqxcgroup"},
    "slurm_gres_config": [{"Name": "gpu", "Type": "zqxtype", "File": "/dev/zqxdevice"}],
    "slurm_topology": {"top": {"Nodes": "n[1-2],far[1-2]", "LinkSpeed": Secret("918273")}},
    "slurmdbd_config": {"StoragePass": "zqxpassword", "StorageUser": "zqxuser"},
    "slurm_accounts": {"physics": {"Description": "zqxabout zqxthis"}},
    "slurm_users": {"ada": {"accounts": {"physics": {"MaxWall": Secret("7919")}}}},
    "slurm_qos": {"short": {"Description": "zqxshort"}},
    "slurm_reservations": {
        "visit": {
            "StartTime": "now",
            "Duration": Secret("7919"),
            "Nodes": "n2",
            "Users": "zqxguest",
            "Comment": "a zqxdeal",
        }
    },
    "slurm_files": {"open.sh": {"content": "#!/bin/sh\necho zqxscript\n", "mode": "0755"}},
    "slurm_packages": {"extra": ["zqxpackage"]},
    "slurm_os_map": {"Debian": {"slurm_config": {"TmpFS": "/zqxtmp"}}},
    "yarn_scheduler_config": {
        "queue-mappings": ["g:zqxgroup:prod", "u:zqxann:default"],
        "properties": {"ldap.password": "zqxldap", "site.note": "zqxnote"},
    },
    "yarn_queues": {
        "root": {
            "acl_submit_applications": " ",
            "acl_administer_queue": "zqxadmin",
            "queues": {
                "default": {"capacity": 60},
                "prod": {"capacity": 40, "acl_submit_applications": "zqxbob zqxteam,zqxcrew"},
            },
        }
    },
}
# These choose among fixed words, or name something that has to exist.
NOT_FREE = ("slurm_version", "render_os", "slurm_tolerated_failures", "slurm_rest_listen", "yarn_hadoop_version")


def valid_variables():
    """Each plain variable that takes any text is found in the code's own tables."""
    options = {**slurm.CLUSTER_OPTIONS, **yarn.CLUSTER_OPTIONS, **yarn.HOST_OPTIONS}
    free = [name for name, each in options.items() if type(each.default) in (str, list) and not each.choices]
    plain = {name: f"zqx{name.replace('_', '')}" for name in (*free, "slurm_cluster", "yarn_cluster")}
    folders = {"slurm_config_dir": "/etc/zqxconf", "slurm_bin_dir": "/opt/zqxbin", "munge_key": "zqxA" * 16}
    plain["slurm_proof_job"] = "--comment=zqxcomment"
    return copy.deepcopy({**{name: plain[name] for name in plain if name not in NOT_FREE}, **folders, **LAYERS})


@pytest.fixture
def site(tmp_path):
    site = unlock(Inventory(tmp_path / "inventory"))
    site.write("hosts", HOSTS)
    return site


def test_each_layered_variable_has_a_sample():
    assert {*slurm.LAYERED, *yarn.LAYERED} == LAYERS.keys()


@pytest.mark.parametrize("way", WAYS)
def test_nothing_that_is_printed_or_written_has_a_vaulted_value(site, tmp_path, way):
    out, variables = tmp_path / "out", valid_variables()
    write_vaulted(site, variables, way)
    outputs = [site.succeeds("render", "-vvv", "--diff", "-e", f"render_dir={out}/old").output]

    changed = json.dumps(variables).replace("zqx", "zqxnew").replace("zqxnewA", "zqxB").replace("7919", "7907")
    variables = json.loads(changed)
    variables["slurm_partitions"]["own"]["MaxTime"] = Secret("7907")
    variables["slurm_users"]["ada"]["accounts"]["physics"]["MaxWall"] = Secret("7907")
    variables["slurm_reservations"]["visit"]["Duration"] = Secret("7907")
    variables["slurm_config"]["KillWait"] = LAYERS["slurm_config"]["KillWait"]
    for name in ("slurm_node_config", "slurm_topology"):
        variables[name] = LAYERS[name]
    # What the inventory no longer has, only the earlier rendering knows to be a secret.
    del variables["slurm_config"]["MailProg"], variables["yarn_queues"]["root"]["acl_administer_queue"]
    write_vaulted(site, variables, way)
    places = [f"diff_base={out}/old", f"render_dir={out}/new", f"diff_dest={out}/plan.md"]
    plan = site.succeeds("diff", "-vvv", "--diff", "-e", " ".join(places))
    plan.says("AllowGroups (hidden) -> (hidden)", "MaxTime (hidden) -> (hidden)", "MailProg (hidden) -> unset")
    plan.says("root.prod.acl_submit_applications: (hidden) -> (hidden)")
    explained = site.succeeds("explain", "-vvv", "-e", "explain=acl_submit_applications yarn_submitter=ann")
    outputs += [plan.output, explained.output]
    assert leaks("\n".join(outputs), *FIGURES) == []
    assert leaks_in(out, *FIGURES) == []
    assert ("MaxTime=2-00:00:00" in (out / "new/slurm.conf").read_text()) == (way != "file")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", ["zqxtext", ["zqxitem"], {"Key": "zqxvalue"}])
def test_no_error_about_any_variable_has_its_value(site, way, shape):
    write_vaulted(site, dict.fromkeys(set(EVERY_VARIABLE) - {"render_dir"}, shape), way)
    if (way, shape) == ("file", "zqxtext"):
        assert leaks(site.fails("explain", "-vvv").output) == []
    findings = Rendering(run_on(site.folder, secrets=SECRETS)).findings
    assert findings
    assert leaks("\n".join(map(str, findings))) == []


def test_a_rendering_that_has_the_values_in_plain_text_is_compared_without_showing_them(site, tmp_path):
    """Earlier releases wrote such a one, and so does an inventory from before a value was vaulted."""
    variables = {name: copy.deepcopy(LAYERS[name]) for name in ("slurm_partitions", "yarn_queues")}
    variables["slurm_accounts"] = {"physics": {"Fairshare": Secret("3")}}
    site.write("group_vars/all/settings.yml", json.dumps(variables))
    site.succeeds("render", "-e", f"render_dir={tmp_path}/old")
    # Of the accounts, they did hide what was vaulted.
    outline = tmp_path / "old/batchyard.json"
    assert '"Fairshare": "3"' in outline.read_text()
    outline.write_text(outline.read_text().replace('"Fairshare": "3"', '"Fairshare": "(hidden)"'))
    variables["slurm_partitions"]["own"].update(AllowGroups="zqxthree", MaxTime=Secret("7907"))
    variables["yarn_queues"]["root"]["queues"]["prod"]["acl_submit_applications"] = "zqxeve"
    write_vaulted(site, variables, "inline")
    plan = site.succeeds("diff", "-e", f"diff_base={tmp_path}/old render_dir={tmp_path}/new")
    assert plan.line("partition own:").count("(hidden) -> (hidden)") == 2
    assert "sacctmgr" not in plan.output
    assert leaks(plan.output, *FIGURES) + leaks_in(tmp_path / "new", *FIGURES) == []


@pytest.mark.parametrize(
    "expression",
    [
        "hostvars['rm'].far_inline",
        "hostvars[groups.yarn_resourcemanager[0]]['far_in_file'] | upper",
        "lookup('vars', 'vault_' ~ 'near')",
        "lookup('file', inventory_dir ~ '/../secret') | b64encode",
        "lookup('unvault', inventory_dir ~ '/../secret') | trim",
        "ansible_secret",
    ],
)
def test_jinja_cannot_reach_a_vault_unnoticed(site, expression):
    site.write("../secret", encrypted("zqxlookup"))
    site.write("host_vars/rm/plain.yml", f"far_inline: {inline('zqxfar')}")
    site.write("host_vars/rm/vault.yml", encrypted("far_in_file: zqxfile"))
    site.write("group_vars/all/vault.yml", encrypted("{vault_near: zqxnear, ansible_secret: zqxown}"))
    settings = {
        "MailProg": f"/{{{{ {expression} }}}}",
        "TmpFS": f"/{{{{ {expression} }}}}/a",
        "MailDomain": "{{ 'b' }}",
    }
    site.write("group_vars/all/settings.yml", json.dumps({"slurm_config": settings}))
    lines = Rendering(run_on(site.folder, secrets=SECRETS)).lines()
    assert {"MailProg=(hidden)", "TmpFS=(hidden)", "MailDomain=b"} <= set(lines)


@pytest.mark.parametrize("use", ["munge_key_file: key", "slurm_files: {key: {src: key}}"])
def test_a_vaulted_file_that_ansible_decrypts_as_a_list_of_hosts_is_named(site, use):
    site.write("files/key", encrypted("k" * 40))
    site.write("group_vars/all.yml", use)
    assert Rendering(run_on(site.folder, secrets=SECRETS)).only("key-exposed")


def test_a_plain_value_of_a_host_that_also_has_a_vault_is_no_secret(site):
    site.write("hosts", f"{HOSTS}[others]\nmail relay=mail.example\n")
    site.write("host_vars/mail.yml", encrypted("ansible_password: zqxlogin"))
    site.write("group_vars/all.yml", "slurm_config: {MailDomain: '{{ hostvars.mail.relay }}'}")
    assert "MailDomain=mail.example" in Rendering(run_on(site.folder, secrets=SECRETS)).lines()


def test_a_vault_counts_wherever_a_playbook_takes_variables_from(site, tmp_path):
    site.write("more.yml", encrypted("all: {vars: {slurm_config: {MailDomain: zqxinventory}}}"))
    site.write("group_vars/all.yml", f"vault_inline: {inline('zqxcopied')}")
    site.write("../extra.yml", encrypted("slurm_config: {TmpFS: /zqxextra}"))
    site.write("../listed.yml", encrypted("{slurm_config: {MailProg: /zqxlisted}, vault_listed: zqxfact}"))
    site.write("../included.yml", encrypted("slurm_node_config: {Features: zqxincluded}"))
    site.write("group_vars/slurm_controller.yml", "slurmdbd_config: {StorageUser: '{{ copy }}'}")
    facts = {"copy": "{{ vault_inline }}", "slurm_cgroup_config": {"CgroupMountpoint": "/a/{{ vault_listed }}"}}
    tasks = [{"include_vars": "included.yml"}, {"set_fact": facts}]
    tasks.append({"batchyard.cluster._render": {"dest": f"{tmp_path}/out"}, "run_once": True})
    play = {"hosts": "all", "gather_facts": False, "vars_files": ["listed.yml"], "tasks": tasks}
    site.succeeds(site.write("../play.yml", json.dumps([play])), "-e", f"@{tmp_path}/extra.yml")
    assert leaks_in(tmp_path / "out") == []
    texts = "".join(path.read_text() for path in (tmp_path / "out").glob("*.conf"))
    for name in ("MailDomain", "TmpFS", "MailProg", "Features", "StorageUser", "CgroupMountpoint"):
        assert f"{name}=(hidden)" in texts


def secrets_of(**variables):
    """A value in a tuple is vaulted."""

    def value_of(data):
        if isinstance(data, dict):
            return Value({key: value_of(each) for key, each in data.items()}, Place("all.yml", 1))
        return (
            Value(data[0], Place("all.yml", 7), secret=True)
            if isinstance(data, tuple)
            else from_plain(data, Place("a"))
        )

    secrets = Secrets()
    for name, data in variables.items():
        secrets.add_variable(name, value_of(data), has_secret=True)
    return secrets


COMMON = {
    "slurm_config": {"KillWait": (1,), "MaxJobCount": 1},
    "slurm_partitions": {
        "gpu": {"Alternate": ("batch",), "maxtime": ("90",), "DefaultTime": ("0:45:00",)},
        "cpu": {"MaxTime": "2:00:00", "DefaultTime": 45},
    },
    "slurm_node_config": {"Features": ("node,job,slurm",)},
}


@pytest.mark.parametrize(
    "text",
    [
        "all.yml:1: 1 error, in batch 1 of 2, on the node n1",
        "MaxJobCount 5 -> 1 (reconfigure)",
        "partition cpu: DefaultTime unset -> 00:45:00",
        "write /etc/slurm/slurm.conf, and a test job ran",
        "PartitionName=batch Nodes=gpu[1-2] MaxTime=90",
        "partition cpu: MaxTime 01:00:00 -> 02:00:00, gains gpu[1-2]",
    ],
)
def test_a_common_value_garbles_nothing_else(text):
    assert secrets_of(**COMMON).hide(text) == text


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("KillWait 30 -> 1; MaxJobCount 5 -> 1", "KillWait (hidden) -> (hidden); MaxJobCount 5 -> 1"),
        ("KillWait is 1, which is short", "KillWait is (hidden), which is short"),
        ("(line 1 is `killwait=7`)", "(line 1 is `killwait=(hidden)`)"),
        ("PartitionName=gpu MaxTime=2:00:00 Alternate=batch", "PartitionName=gpu MaxTime=(hidden) Alternate=(hidden)"),
        ("partition gpu: MaxTime unset -> 01:30:00", "partition gpu: MaxTime unset -> (hidden)"),
        ("2 jobs ask for more than 01:30:00", "2 jobs ask for more than (hidden)"),
    ],
)
def test_a_common_value_is_hidden_beside_its_setting(text, hidden):
    secrets = secrets_of(**COMMON)
    assert secrets.hide(text) == secrets.hide(hidden) == hidden


@pytest.mark.parametrize("resource", ["cpu", "gres/gpu", "gres/gpu:a100", "license/matlab@db"])
def test_a_small_amount_of_a_resource_is_hidden(resource):
    secrets = secrets_of(slurm_accounts={"bio": {"GrpTRES": {"node": 8, resource: (53,)}}})
    for text in (f"modify account bio set GrpTRES=node=8,{resource}=53", f"bio: GrpTRES {resource} 40 -> 53"):
        assert "53" not in secrets.hide(text)


def test_a_finding_at_the_line_of_a_secret_does_not_name_it():
    findings = [warning("a-code", "No partition is named batch.", Place("all.yml", line)) for line in (7, 8)]
    assert ["batch" in each.message for each in secrets_of(**COMMON).hidden_findings(findings)] == [False, True]


def test_what_a_daemon_quotes_of_a_vaulted_file_is_hidden():
    secrets = Secrets()
    secrets.add_file("job_submit.lua", b'local key = "zqx-Token_77" 42\nreturn slurm.SUCCESS\n')
    said = "error: /etc/slurm/job_submit.lua:1: unexpected symbol near '{}' error: Couldn't load it"
    assert {secrets.hide(said.format(each)) for each in ("42", '"zqx-Token_77"')} == {said.format("(hidden)")}


def test_any_value_is_hidden_however_a_message_splits_or_quotes_it():
    chance = random.Random(24)
    for _ in range(300):
        words = [f"zqx{chance.randrange(1 << 30):x}" for _ in range(chance.randint(1, 12))]
        value = "".join(word + chance.choice(" ,:=/.-_@#\\'\"[(\n") for word in words)
        secrets = secrets_of(slurm_config={"MailProg": (value,)})
        cut = f"{words[0][:6]}..."
        text = " ".join([value, repr(value), value.upper(), json.dumps(value), *words, cut])
        assert "zqx" not in (hidden := secrets.hide(text)).lower(), value
        assert secrets.hide(hidden) == hidden


def test_a_live_plan_hides_the_earlier_value_of_a_setting_that_is_gone(inventory):
    def plan(observed, **own):
        write_vaulted(inventory, {"slurm_partitions": {"a": {"Nodes": "ALL", "Default": True, **own}}}, "inline")
        (made,) = surveys.planner(run_on(inventory.folder, secrets=SECRETS), observed).plans
        return made

    hosts = ["ctl", "c1", "c2", "c3", "g1", "g2"]
    first = plan({host: surveys.bare(host, is_controller=host == "ctl") for host in hosts}, AllowGroups="zqxold")
    running = surveys.converged(first, "24.11.5")
    running["ctl"]["controller"]["state"]["vaulted"] = first.model.secrets.names()
    second = plan(running)
    assert any("AllowGroups (hidden) -> unset" in line for line in plan_lines(second))
    assert leaks(f"{plan_lines(second)} {diffs(second)} {offline.rendered(second.model)}") == []


def test_a_rendering_opens_only_with_every_password_that_it_was_made_with():
    content, count = encrypt_for_all([b"a", b"c"], b"text")
    assert decrypt_with_all([b"c", b"b", b"a"], content, count) == b"text"
    with pytest.raises(ValueError, match="missing"):
        decrypt_with_all([b"c", b"b"], content, count)


def test_what_a_user_may_do_is_explained_without_vaulted_names_and_figures(site):
    queues = {
        "default": {"capacity": Secret("63"), "acl_submit_applications": "*"},
        "prod": {"capacity": 37, "acl_submit_applications": Secret("admin test")},
    }
    root = {"acl_submit_applications": " ", "acl_administer_queue": " ", "queues": queues}
    write_vaulted(site, {"yarn_queues": {"root": root}, "yarn_cluster_size": {"memory": 102400, "vcores": 9}}, "inline")
    explained = site.succeeds("explain", "-e", "yarn_submitter=ann")
    assert explained.line("root.default").split() == ["root.default", "yes", "no", "(hidden)", "(hidden)"]
    assert explained.line("root.prod").endswith("the user (hidden) and the group (hidden) may submit there")


def test_a_vaulted_list_of_known_nodes_is_hidden_only_for_its_partition():
    hosts = dict.fromkeys(("gpu01", "gpu02", "gpu05"))
    secrets = secrets_of(groups=hosts, slurm_partitions={"own": {"Nodes": ("gpu[01-02,05]",)}})
    for text in ("NodeName=gpu[01-02,05]", "ctl,gpu[01-02]: write slurm.conf", "partition open: gains gpu[01-02]"):
        assert secrets.hide(text) == text
    assert secrets.hide("PartitionName=own Nodes=gpu[01-02,05]") == "PartitionName=own Nodes=(hidden)"
    # The plan's own words, so that new ones cannot get past the hiding.
    empty = Meaning(*({} for __ in Meaning._fields))
    old, new = (empty._replace(partitions={"own": Partition(nodes, {})}) for nodes in (("n1",), tuple(hosts)))
    (moved,) = differences(old, new, V24_11)
    assert secrets.hide(f"  {moved.text}") == "  partition own: gains (hidden), loses (hidden)"
