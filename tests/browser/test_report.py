"""report.html, as Chromium shows it."""

import json

import pytest

from tests.browser.pages import SCREENSHOTS, each, report, visible
from tests.playbooks import ROOT, Inventory

ATLAS = ROOT / "tests/unit/page/atlas"
MARKUP = "</td></script><img/src=x/onerror=document.title=1>&amp;'"


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return report(Inventory(ATLAS), tmp_path_factory.mktemp("atlas"))


def test_the_page_asks_for_nothing_but_itself(browser, atlas):
    browser.open(atlas, width=1200, height=1390)
    browser.screenshot(SCREENSHOTS / "report.png")
    assert browser.requests() == [atlas.as_uri()]
    assert browser.console() == []


def test_queues_are_drawn_to_scale(browser, atlas):
    browser.open(atlas)
    part = "Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)"
    assert each(browser, ".track .guaranteed", part) == [100, 70, 42, 28, 30]
    assert each(browser, ".track .maximum", part) == [100, 100, 100, 60, 50]
    assert each(browser, ".icicle div", part) == [100, 70, 42, 28, 30]
    assert each(browser, ".icicle div", part.replace("* e.offsetWidth", "* e.offsetLeft")) == [0, 0, 0, 42, 70]


def test_the_filter_finds_a_setting_with_its_origin_and_what_it_overrode(browser, atlas):
    browser.open(atlas)
    browser.evaluate("document.querySelector('#settings').scrollIntoView()")
    browser.screenshot(SCREENSHOTS / "settings.png")
    browser.type("#settings input", "gpu maxtime")
    assert visible(browser, "#settings .list:first-of-type tbody tr")[0].split() == [
        *("slurm_partitions.gpu.MaxTime", "12:00:00", "group_vars/gpu.yml:3"),
        *("2-00:00:00", "group_vars/all.yml:9"),
    ]


def test_users_text_stays_text(browser, tmp_path):
    site = Inventory(tmp_path / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn1\n[yarn_resourcemanager]\nrm\n")
    queue = 'q"><img/src=x>'
    variables = {
        "slurm_config": {"MailDomain": MARKUP},
        "slurm_partitions": {MARKUP: {"Nodes": "n1"}},
        "slurm_node_config": {"Features": MARKUP},
        "yarn_queues": {"root": {"queues": {queue: {"capacity": 100}}}},
    }
    site.write("group_vars/all.json", json.dumps(variables))
    page = report(site, tmp_path)
    browser.open(page)
    assert visible(browser, ".partitions tbody th") == [MARKUP]
    assert visible(browser, ".queues tbody th") == ["root", queue]
    assert each(browser, "img, script", "e.tagName") == ["SCRIPT"]
    assert browser.requests() == [page.as_uri()]


def test_ten_thousand_nodes_of_two_thousand_kinds_stay_usable(browser, tmp_path):
    site = Inventory(tmp_path / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n")
    variables = {
        "slurm_nodes": {f"n[{i * 5}-{i * 5 + 4}]": {"CPUs": 64, "RealMemory": 200_000 + i} for i in range(2000)},
        "slurm_partitions": {f"p{i}": {"Nodes": f"n[{i * 500}-{i * 500 + 499}]", "Default": not i} for i in range(20)},
    }
    site.write("group_vars/all.json", json.dumps(variables))
    browser.open(report(site, tmp_path))
    browser.screenshot(SCREENSHOTS / "large.png")
    assert visible(browser, ".totals dd")[:2] == ["10,000", "640,000"]
    assert len(visible(browser, "tr")) < 1000
    browser.type("#settings input", "201999")
    assert [row.split()[:4] for row in visible(browser, "#settings tbody tr")] == [
        ["RealMemory", "of", "n[9995-9999]", "201999"]
    ]
    browser.type("#slurm-1 input", "n1502")
    assert [row.split()[0] for row in visible(browser, ".groups tbody tr")] == ["n[1500-1504]"]
    browser.type("#slurm-1 input", "")
    browser.click("#slurm-1 button")
    assert len(visible(browser, ".groups tbody tr")) == 2000


def test_one_of_five_thousand_users_is_found_by_name(browser, tmp_path):
    site = Inventory(tmp_path / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_compute]\nn[1:4]\n")
    users = {f"u{i}": {"accounts": {f"lab{i // 20}": {}}} for i in range(5000)}
    variables = {
        "slurm_config": {"AccountingStorageEnforce": ["limits", "qos"]},
        "slurm_partitions": {
            "batch": {"Nodes": "n[1-3]", "Default": True, "MaxTime": "2-00:00:00"},
            "own": {"Nodes": "n4", "AllowAccounts": "lab0", "AllowGroups": MARKUP},
        },
        "slurm_qos": {"short": {"MaxWall": "04:00:00"}},
        "slurm_accounts": {f"lab{i}": {"QOS": ["normal", "short"], "GrpJobs": 100 + i} for i in range(250)},
        "slurm_users": {**users, "ada": {"AdminLevel": "Operator", "accounts": {"lab1": {"MaxJobs": 0}}}},
    }
    site.write("group_vars/all.json", json.dumps(variables))
    browser.open(report(site, tmp_path))
    browser.screenshot(SCREENSHOTS / "access.png")
    assert visible(browser, "#slurm-1 output") == ["20 of 252"]
    assert each(browser, "img, script", "e.tagName") == ["SCRIPT"]
    browser.type("#slurm-1 input", "U49")
    (row,) = visible(browser, ".access tbody tr")
    assert row.splitlines()[0] == "u49"
    assert "lab2" in row.split()
