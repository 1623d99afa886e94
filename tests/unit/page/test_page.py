"""What report.html says. tests/browser looks at how a browser shows it."""

import html
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.bench.campus import Campus
from tests.playbooks import Inventory

ATLAS = Path(__file__).with_name("atlas")


def rendered(site, **env):
    site.succeeds("render", "-e", f"render_dir={site.folder.parent}/out", env=env)
    return (site.folder.parent / "out/report.html").read_text()


def atlas(folder):
    return Inventory(shutil.copytree(ATLAS, folder / "inventory"))


def table(page, name):
    body = re.search(rf'<table class="{name}">.*?<tbody.*?>(.*?)</tbody>', page, re.DOTALL)[1]
    cells = (re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.DOTALL) for row in body.split("</tr>")[:-1])
    return [[html.unescape(re.sub(r"<.*?>", "", cell)).strip() for cell in row] for row in cells]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return rendered(atlas(tmp_path_factory.mktemp("page")))


def test_partitions_stand_against_node_groups_with_their_totals(page):
    assert [row[:2] for row in table(page, "groups")] == [
        ["cpu", "c[001-120]"],
        ["gpu", "g[1-8]"],
        ["bigmem", "m[1-4]"],
    ]
    assert table(page, "partitions") == [
        ["batch default", "120", "", "4", "124", "8,192", "38 TiB", "0", "2 days"],
        ["debug", "30", "2", "", "32", "2,048", "8 TiB", "8", "30 min"],
        ["gpu", "", "8", "", "8", "512", "2 TiB", "32", "12 h"],
    ]


def test_queues_have_their_shares_of_the_whole_cluster(page):
    assert [[row[0].split()[0], *row[2:]] for row in table(page, "queues")] == [
        ["root", "100%", "100%", "100%"],
        ["root.prod", "70%", "100%", "70%"],
        ["root.prod.etl", "42%", "100%", "60%"],
        ["root.prod.reports", "28%", "60%", "40%"],
        ["root.default", "30%", "50%", "30%"],
    ]


def test_the_page_is_the_same_wherever_the_inventory_is(page, tmp_path):
    assert rendered(atlas(tmp_path)) == page


def test_the_page_is_the_same_in_whichever_order_ansible_lists_nested_groups(tmp_path):
    site = Campus(tmp_path / "inventory", 6)
    for number, rack in enumerate(site.racks):
        site.write(f"host_vars/{rack}n01.yml", f"slurm_bin_dir: /opt/{number}\nslurm_gres_config: [{{Name: nic}}]")
    first, *others = (rendered(site, PYTHONHASHSEED=seed).splitlines() for seed in "123")
    assert [[line for line, was in zip(lines, first) if line != was][:1] for lines in others] == [[], []]


def test_undeclared_hardware_is_unknown_and_not_slurms_one_cpu(tmp_path):
    site = Inventory(tmp_path / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn[1:3]\n")
    site.write("host_vars/n1.yml", "slurm_node_config: {CPUs: 4}")
    site.write("group_vars/all.yml", "slurm_config: {JobCompPass: hunter2}")
    page = rendered(site)
    assert table(page, "partitions")[0][3:6] == ["3", "≥ 4", "unknown"]
    assert "[hardware-unknown]" in page
    assert "hunter2" not in page


def test_dynamic_nodes_weights_and_node_labels_are_drawn_too(tmp_path):
    site = atlas(tmp_path)
    site.write("host_vars/m1.yml", "slurm_dynamic_node: true")
    site.write(
        "group_vars/yarn_resourcemanager.yml",
        """
        yarn_queues:
          root:
            labels: {gpu: {capacity: 100}}
            queues:
              default: {capacity: 3w, accessible-node-labels: []}
              ml: {capacity: 1w, accessible-node-labels: [gpu], labels: {gpu: {capacity: 1w}}}
        """,
    )
    page = rendered(site)
    assert table(page, "partitions")[0][1:5] == ["120", "", "4", "124"]
    assert [row[2:] for row in table(page, "queues")][1:] == [["75%", "100%", "3w"], ["25%", "100%", "1w"]]
    labelled = table(page.partition("nodes labelled gpu")[2], "queues")
    assert [row[2] for row in labelled if row[0].startswith("root.ml")] == ["100%"]


def test_users_who_are_alike_share_a_row_of_access(tmp_path):
    site = Inventory(tmp_path / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_compute]\nn1\n")
    users = {f"u{i}": {"accounts": {"physics": {}}} for i in range(1, 11)}
    variables = {
        "slurm_config": {"AccountingStorageEnforce": ["limits", "qos"], "DefMemPerCPU": 9000},
        "slurm_partitions": {
            "batch": {"Nodes": "n1", "Default": True, "MaxNodes": 1},
            "own": {"Nodes": "n1", "AllowGroups": "<i>"},
        },
        "slurm_accounts": {"physics": {"MaxJobs": 5}},
        "slurm_users": {**users, "ada": {"AdminLevel": "Operator", "accounts": {"physics": {"MaxJobs": 0}}}},
    }
    site.write("group_vars/all.json", json.dumps(variables))
    page = rendered(site)
    ada, alike, others = table(page, "access")
    assert (ada[0], ada[3]) == ("ada Operator", "MaxJobs=0 on ada in physics")
    assert "AssocMaxJobsLimit" in ada[2]
    assert alike[0] == f"u1, u2, u3, u4 and 6 more {', '.join(users)}"
    assert alike[1].startswith("batch physics normal own physics normal")
    assert alike[1].endswith("<i>")
    assert alike[2:] == ["can start: partition batch, account physics, QOS normal", "MaxJobs=5 on the account physics"]
    assert table(page, "limits") == [["the partition batch", "MaxNodes=1"]]
    assert others[:2] == ["Everyone else, unless added by hand", "none"]
