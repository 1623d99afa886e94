"""From YAML to XML, through the real playbooks."""

import json
import re
import shutil

import pytest

from tests.playbooks import ROOT, Inventory
from tests.unit.yarn_role.support import settings_in


def test_layers_merge_and_text_stays_text(tmp_path):
    inventory = Inventory(tmp_path / "inventory")
    inventory.write("hosts", "[yarn_resourcemanager]\nrm\n")
    inventory.write(
        "group_vars/all.yml",
        r"""
        yarn_scheduler_config:
          queue-mappings: u:a:prod,u:b:old
          mapping-rule-json: {rules: [{type: user, matches: "*", policy: specified}]}
          properties: {site.share: 30}
        yarn_queues:
          root:
            acl_submit_applications: " "
            acl_administer_queue: []
            queues:
              prod:
                capacity: 70.00
                acl_submit_applications: "a&b,<c> d\r\t$HOME"
                labels: {gpu: {capacity: 100}}
                user-settings: {jo.b: {weight: 0.5}}
                disable_preemption: yes
                default-node-label-expression: ""
              old: {capacity: 30}
        """,
    )
    inventory.write(
        "host_vars/rm.yml",
        """
        yarn_scheduler_config:
          queue-mappings-: [u:b:old]
          queue-mappings+: ["u:b:010"]
        yarn_queues:
          root:
            queues:
              old: null
              010:
                acl_administer_queue: ${user.name}
                capacity: ${site.share}
                maximum-capacity: [memory=4096, vcores=4]
        """,
    )
    inventory.succeeds("render", "-e", f"render_dir={tmp_path}").says("rm.yml:9: root.010.acl_administer_queue holds")
    settings = settings_in(tmp_path / "capacity-scheduler.xml")
    assert json.loads(settings.pop("mapping-rule-json"))["rules"][0]["matches"] == "*"
    assert settings == {
        "queue-mappings": "u:a:prod,u:b:010",
        "site.share": "30",
        "root.acl_submit_applications": " ",
        "root.acl_administer_queue": " ",
        "root.queues": "prod,010",
        "root.prod.capacity": "70.0",
        "root.prod.acl_submit_applications": "a&b,<c> d\r\t$HOME",
        "root.prod.accessible-node-labels.gpu.capacity": "100",
        "root.prod.user-settings.jo.b.weight": "0.5",
        "root.prod.disable_preemption": "true",
        "root.prod.default-node-label-expression": "",
        "root.010.capacity": "${site.share}",
        "root.010.maximum-capacity": "[memory=4096,vcores=4]",
        "root.010.acl_administer_queue": "${user.name}",
    }


def test_every_fault_is_reported_at_its_line(tmp_path):
    inventory = Inventory(tmp_path / "inventory")
    inventory.write("hosts", "[yarn_resourcemanager]\na yarn_cluster=a\nb yarn_cluster=b\n")
    inventory.write(
        "host_vars/a.yml",
        r"""
        yarn_queues:
          prod: {capacity: 1}
          root:
            queues:
              a: {capacity: 010}
              b: {maximum-application-lifetime: 1:30:00}
              c: {acl_submit_applications: no}
              d: {acl_submit_applications: 1.10}
              e: {acl_submit_applications: "\a"}
              f: 30
              g: {child: {capacity: 100}}
              h: {queues: [x, y]}
              i,j: {}
              k: {user-settings.u.weight: 1, user-settings: {u: {weight: 2}}}
        yarn_scheduler_config:
          yarn.scheduler.capacity.maximum-applications: 5
        """,
    )
    inventory.write(
        "host_vars/b.yml",
        """
        yarn_queues:
          root:
            queues:
              default: {capacity: 100}
              dev:
                state: paused
        """,
    )
    output = inventory.fails("render", "-e", f"render_dir={tmp_path}/out").text
    found = dict(re.findall(r"host_vars/(\S+): error: .*? \[([a-z-]+)\]", output))
    assert found == {
        "a.yml:2": "setting-misplaced",
        **{f"a.yml:{line}": "value-altered" for line in (5, 6, 7, 8)},
        "a.yml:9": "value-unwritable",
        "a.yml:10": "layer-not-a-map",
        "a.yml:11": "setting-misplaced",
        "a.yml:12": "layer-not-a-map",
        "a.yml:13": "value-unwritable",
        "a.yml:14": "layer-duplicate-key",
        "a.yml:16": "setting-misplaced",
        "b.yml:6": "bad-state",
    }
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("playbook", ["backup", "image", "upgrade"])
def test_a_playbook_for_slurm_says_that_it_does_not_apply(tmp_path, playbook):
    inventory = Inventory(tmp_path / "inventory")
    inventory.write("hosts", "[yarn_resourcemanager]\nrm ansible_connection=local ansible_become=false")
    inventory.fails(playbook).says(f"The playbook {playbook} is for Slurm, and this inventory has only YARN.")


def test_the_example_renders_without_a_warning(tmp_path):
    outcome = Inventory(ROOT / "examples" / "yarn").succeeds("render", "-e", f"render_dir={tmp_path}")
    assert "WARNING" not in outcome.output
    assert settings_in(tmp_path / "capacity-scheduler.xml")["root.queues"] == "default,prod,research"


def test_an_inventory_without_yarn_hears_nothing_of_it():
    outcome = Inventory(ROOT / "examples" / "demo").succeeds("site", "--list-hosts")
    assert "WARNING" not in outcome.output


def test_role_alone_contacts_no_host_while_no_queue_is_declared(tmp_path):
    inventory = Inventory(tmp_path / "inventory")
    inventory.write("hosts", "[masters]\nrm ansible_connection=local ansible_python_interpreter=/nowhere\n")
    play = tmp_path / "play.yml"
    play.write_text("- {hosts: masters, gather_facts: false, roles: [batchyard.cluster.yarn]}")
    outcome = inventory.succeeds(play, "-e", '{"yarn_scheduler_config": {"maximum-applications": 5}}')
    assert outcome.says("yarn_scheduler_config is ignored").changed == 0


def test_a_wrong_sum_is_blamed_on_the_layer_that_resizes(tmp_path):
    inventory = Inventory(tmp_path / "inventory")
    shutil.copytree(ROOT / "examples/yarn", inventory.folder, dirs_exist_ok=True)
    inventory.write("host_vars/rm1.invalid.yml", "yarn_queues: {root: {queues: {prod: {capacity: 60}}}}")
    inventory.fails("render", "-e", f"render_dir={tmp_path}").says(
        "rm1.invalid.yml:1: error: ", " root ", "[capacity-sum]"
    )


def test_a_cluster_size_that_cannot_be_meant_is_an_error_at_its_line(tmp_path):
    sizes = {
        "good": "{memory: '{{ 4 * 1024 }}', vcores: 4}",
        "unit": "{memory: 4G, vcores: 4}",
        "zero": "{memory: 4096, vcores: 0}",
        "half": "{memory: 4096}",
        "typo": "{memory: 4096, cores: 4}",
        "bare": "4096",
    }
    inventory = Inventory(tmp_path / "inventory")
    inventory.write("hosts", "[yarn_resourcemanager]\n" + "".join(f"{name} yarn_cluster={name}\n" for name in sizes))
    for name, size in sizes.items():
        inventory.write(f"host_vars/{name}.yml", f"yarn_cluster_size: {size}")
    outcome = inventory.fails("render", "-e", f"render_dir={tmp_path}/out")
    outcome.says("memory must be a whole number of MB", "lacks vcores", " vcores?")
    assert set(re.findall(r"host_vars/(\w+).yml:1: error", outcome.text)) == sizes.keys() - {"good"}
