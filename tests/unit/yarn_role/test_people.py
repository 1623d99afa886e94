"""What explain, the plan, diff and the report say about users."""

from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.hiding import Secrets
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.effects import effects

from tests.playbooks import Inventory
from tests.unit.yarn.support import TWO, verdict_on
from tests.unit.yarn_role.test_plan import manager, plan

QUEUES = """
yarn_cluster_size: {memory: 102400, vcores: 100, labels: {gpu: {memory: 20480, vcores: 8}}}
yarn_scheduler_config: {queue-mappings: ["g:etl:prod"]}
yarn_queues:
  root:
    acl_submit_applications: " "
    acl_administer_queue: " ops"
    queues:
      default: {capacity: 30, acl_submit_applications: "*"}
      prod: {capacity: 70, acl_submit_applications: " etl", labels: {gpu: {capacity: 100}}}
"""


def site(folder, queues=QUEUES):
    inventory = Inventory(folder)
    inventory.write("hosts", "[yarn_resourcemanager]\nrm\n")
    inventory.write("group_vars/all.yml", queues)
    return inventory


def test_explain_answers_for_a_user(tmp_path):
    inventory = site(tmp_path / "inventory")
    member = inventory.succeeds("explain", "-e", "yarn_submitter=ann yarn_submitter_groups=staff,etl")
    member.says(
        "lands in root.prod by the mapping g:etl:prod", "all.yml:2). It is accepted.", "root.prod yes no 71680 MB 7"
    )
    outsider = inventory.succeeds("explain", "-e", "yarn_submitter=bo")
    outsider.says("lands in root.default with no mapping", "root.prod no no only the groups etl, ops may submit there")
    assert "WARNING" not in member.output + outsider.output


def test_the_report_and_diff_show_people_and_sizes(tmp_path):
    site(tmp_path / "old").succeeds("render", "-e", f"render_dir={tmp_path}/out")
    page = (tmp_path / "out/report.html").read_text()
    assert all(text in page for text in ("the groups etl, ops", "20,480 MB, 8 cores", "30,720 MB"))
    changed = site(tmp_path / "new", QUEUES.replace('" etl"', '"cy bi"').replace("g:etl:", "g:bi:"))
    changed.succeeds("diff", "-e", f"diff_base={tmp_path}/out").says(
        "the user cy and the group bi may now submit to root.prod",
        "the group etl may no longer submit to root.prod",
        "applications of the group etl, which now land in root.prod, will land in root.default",
    )


def test_the_plan_says_whose_applications_will_be_rejected():
    renamed = {"main": {"capacity": 100}}
    lines = plan(renamed, manager({"default": {"capacity": 100}}), may_remove=True).lines
    assert "- applications of all users, which now land in root.default, will be rejected" in lines


def test_closing_root_takes_a_right_from_everyone():
    shut = {**TWO, "root.acl_submit_applications": "ann", "root.acl_administer_queue": " "}
    assert effects(verdict_on(TWO).loaded, verdict_on(shut).loaded, Secrets()) == [
        "everyone but the user ann loses the right to submit to root.default, root.dev",
        "everyone loses the right to kill applications in root.default, root.dev",
    ]
    assert effects(verdict_on(shut).loaded, verdict_on(shut).loaded, Secrets()) == []


def test_the_report_says_who_may_use_a_reservable_queue_and_escapes_names(tmp_path):
    queues = QUEUES.replace('acl_submit_applications: "*"', 'reservable: true, acl_submit_applications: "<i>ann"')
    site(tmp_path / "inventory", queues).succeeds("render", "-e", f"render_dir={tmp_path}/out")
    assert "the user &lt;i&gt;ann and the group ops" in (tmp_path / "out/report.html").read_text()


def test_explain_says_what_it_makes_of_odd_groups(tmp_path):
    inventory = site(tmp_path / "inventory")
    inventory.succeeds("explain", "-e", '{"yarn_submitter": 7, "yarn_submitter_groups": null}').says("7 is taken to")
    spaced = inventory.succeeds("explain", "-e", "yarn_submitter=ann yarn_submitter_groups='staff etl'")
    spaced.says("'staff etl' is taken to be one group")
    inventory.fails("explain", "-e", "yarn_submitter_groups=etl").says("in yarn_submitter.")
