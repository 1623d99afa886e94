"""The playbook diff. The scenario `review` compares it with a live plan."""

import shutil

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._offline import diff as comparison
from ansible_collections.batchyard.cluster.plugins.plugin_utils._offline.rendered import write_rendered
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline as slurm
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn import offline as yarn

from tests.in_process import run_on
from tests.playbooks import Inventory

HOSTS = "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_compute]\nn[1:3]\n"
BASE = """
slurm_node_config: {CPUs: 2, RealMemory: 100}
slurm_partitions: {a: {Nodes: ALL, Default: true, MaxTime: "1-0"}, b: {Nodes: n1}}
slurm_accounts: {physics: {}}
slurm_users: {ada: {AdminLevel: Operator, accounts: {physics: {}}}}
"""


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    site = Inventory(tmp_path_factory.mktemp("base") / "inventory")
    site.write("hosts", HOSTS)
    site.write("group_vars/all.yml", BASE)
    site.succeeds("render", "-e", f"render_dir={site.folder.parent}/before")
    return site.folder.parent


@pytest.fixture
def site(rendered, tmp_path):
    site = Inventory(shutil.copytree(rendered, tmp_path / "site") / "inventory")
    site.base = tmp_path / "site/before"
    return site


def diff(site, *options):
    return site.play("diff", "-e", f"diff_base={site.base}", *options)


def test_the_same_meaning_is_no_change_even_after_a_checkout_on_windows(site):
    site.write("group_vars/all.yml", BASE.replace('"1-0"', '"24:00:00"').replace("ALL", '"n[1-3]"'))
    for path in site.base.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert diff(site).says("No change for cluster").ok


def test_the_plan_names_restarts_risks_and_accounts_and_the_inventorys_text_stays_text(site, tmp_path):
    more = 'slurm_config: {MpiDefault: pmi2, MailDomain: "<b>```x"}\nslurmdbd_config: {StoragePass: Kx7hidden}'
    site.write("group_vars/all.yml", BASE.replace(", b: {Nodes: n1}", "").replace("AdminLevel: Operator, ", "") + more)
    site.write("retired", "[slurm_retired]\nn3")
    outcome = diff(site, "-e", f"diff_dest={tmp_path}/plan.md", "-e", f"render_dir={site.base}").says(
        "n[1-2]: restart slurmd, because of this change: MpiDefault unset -> pmi2",
        "Removing the partition b can end jobs",
        "Removing n3 can end jobs",
        "n3: retire this host",
        "name=ada cluster=cluster set AdminLevel=none",
    )
    markdown, page = (tmp_path / "plan.md").read_text(), (site.base / "report.html").read_text()
    risks, __, whole = markdown.partition("The whole plan")
    assert [words in risks for words in ("Removing the partition b", "Removing n3", "MailDomain")] == [
        True,
        True,
        False,
    ]
    assert "````text\nPlan for cluster" in whole
    assert "MailDomain unset -&gt; &lt;b&gt;" in page
    assert "Kx7hidden" not in outcome.output + markdown + "".join(path.read_text() for path in site.base.iterdir())


def test_a_rendering_by_an_earlier_release_is_compared_as_far_as_it_goes(site):
    (site.base / "batchyard.json").unlink()
    site.write("group_vars/all.yml", f"{BASE}slurm_config: {{KillWait: 9}}")
    assert diff(site).says("KillWait unset -> 9 (reconfigure)", "Accounts and hosts were not compared").ok


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("batchyard.json", "{", "batchyard.json is damaged"),
        ("batchyard.json", '{"format": 3}', "newer batchyard.cluster"),
        ("slurm.conf", None, "slurm.conf is missing"),
        ("", None, "is not a folder that render has written"),
    ],
)
def test_an_unusable_base_is_named(site, name, text, words):
    if text:
        (site.base / name).write_text(text)
    else:
        (site.base / name).unlink() if name else shutil.rmtree(site.base)
    assert not diff(site).says(words).ok


def test_queues_are_compared_too(tmp_path):
    site = Inventory(tmp_path / "inventory")
    site.write("hosts", "[yarn_resourcemanager]\nrm\n")
    site.write("group_vars/all.yml", "yarn_queues: {root: {queues: {a: {capacity: 60}, b: {capacity: 40}}}}")
    site.base = tmp_path / "before"
    site.succeeds("render", "-e", f"render_dir={site.base}")
    site.write("group_vars/all.yml", "yarn_queues: {root: {queues: {a: {capacity: 70}, c: {capacity: 30}}}}")
    assert diff(site).says("add root.c", "stop, drain and remove root.b", "root.a.capacity: '60' -> '70'").ok


QUEUES = "yarn_queues: {root: {acl_administer_queue: ' ', queues: {default: {capacity: 60}, b: {capacity: 40}}}}\n"
RESERVED = "slurm_reservations: {r: {StartTime: '2086-02-04T09:00', Duration: '120', Users: ada, Nodes: n1}}\n"
ENFORCED = "slurm_config: {AccountingStorageEnforce: [limits]}\n"


@pytest.mark.parametrize(
    ("old", "new", "risks"),
    [
        (", b: {Nodes: n1}", ", b: {Nodes: n1, PriorityTier: 2}", []),
        ("[limits]", "[limits], MaxJobCount: 50", ["Changing MaxJobCount can end jobs"]),
        ("physics: {}}\nslurm_users", "physics: {MaxJobs: 0}}\nslurm_users", ["no job can start"]),
        ("b: {Nodes: n1}", "b: {Nodes: n1, State: DOWN}", ["no longer starts in the partition b"]),
        ("AdminLevel: Operator", "suspended: true", ["loses the privilege", "accepts no new job"]),
        (RESERVED, "", ["delete the reservation r"]),
        ("b: {capacity: 40", "b: {state: STOPPED, capacity: 40", ["root.b.state"]),
        ("b: {capacity: 40", "b: {queues: {c: {capacity: 100}}, capacity: 40", ["stop and drain root.b"]),
        ("queue: ' ', ", "queue: ' ', acl_submit_applications: ann, ", ["loses the right to submit"]),
        ("default: {", "main: {", ["remove root.default", "will be rejected"]),
        (QUEUES, "", ["no longer declares its queues"]),
    ],
)
def test_each_kind_of_risk_is_told_from_the_other_lines(tmp_path, old, new, risks):
    site, declared = Inventory(tmp_path / "inventory"), BASE + QUEUES + RESERVED + ENFORCED
    site.write("hosts", f"{HOSTS}[yarn_resourcemanager]\nrm\n")

    def modelled(text):
        site.write("group_vars/all.yml", text)
        run = run_on(site.folder)
        slurms, yarns = slurm.offline_clusters(run)[0], yarn.offline_models(run)[0]
        return run, slurms, yarns, comparison.outline_of(slurms, yarns)

    run, slurms, yarns, outline = modelled(declared)
    (tmp_path / comparison.OUTLINE_FILE).write_text(comparison.outline_text(run, outline, slurms, yarns))
    for files in (slurm.rendered(slurms[0].model), yarn.rendered(yarns[0])):
        write_rendered(tmp_path, [files], check_mode=False)
    run, *now = modelled(declared.replace(old, new))
    found = [line for each in comparison.diffs(run, tmp_path, *now) for line in each.risks]
    assert len(found) == len(risks), found
    assert all(words in line for words, line in zip(risks, found)), found


def test_the_output_has_the_clusters_own_name_and_tells_a_file_from_its_daemon(site):
    site.write("group_vars/all.yml", f"{BASE}slurm_configless: true\nslurm_config: {{ClusterName: atlas}}")
    outcome = diff(site, "-e", f"render_dir={site.base}").says("atlas, for Slurm 24.11")
    outcome.says("restart slurmd, because /etc/default/slurmd changes")
