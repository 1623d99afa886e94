"""An image gets its service users by the same rules as a running host."""

import pytest

from tests import surveys
from tests.runs import Simulation


def build(inventory, controller, variables="{}", **image):
    inventory.write("images", "[slurm_image]\nroot\n[slurm_login]\nroot\n[slurm_rest]\nroot\n[slurm_database]\nctl")
    inventory.write("group_vars/all.yml", variables)
    observed = {"ctl": controller, "root": surveys.bare("root", is_image=True, **image)}
    return Simulation(inventory, observed, "image", hosts=["root"])


def controller(**users):
    found = {name: {"uid": uid, "gid": uid} for name, uid in users.items()}
    return surveys.bare("ctl", is_controller=True, users=found, was_asked=False)


@pytest.mark.parametrize(
    ("ctl", "variables", "expected", "is_assumed"),
    [
        (None, "slurm_user_id: 990", {"slurm": 990, "slurmrestd": 64031}, False),
        (None, "slurm_user_id: 64031", {"slurm": 64031, "slurmrestd": 64032}, False),
        (None, "slurm_config: {SlurmUser: sched}", {"sched": 64031, "slurmrestd": 64032}, True),
        (controller(), "{}", {"slurm": 64030, "slurmrestd": 64031}, False),
        (controller(slurm=202), "{}", {"slurm": 202, "slurmrestd": 64031}, False),
    ],
)
def test_each_user_gets_its_own_uid_and_the_one_it_has_on_the_cluster(inventory, ctl, variables, expected, is_assumed):
    run = build(inventory, ctl, variables)
    users = run.one("Create the service users, and pin Slurm's release", "root").every("create_user")
    assert {user["name"]: user["uid"] for user in users} == expected
    assert any(finding.code == "uid-assumed" for finding in run.findings) == is_assumed
    assert run.stages("ctl") == (["Read further details for the plan"] if ctl else [])


def test_an_image_whose_user_has_another_uid_than_the_clusters_is_refused(inventory):
    run = build(inventory, controller(slurm=202), users={"slurm": {"uid": 64030, "gid": 64030}})
    assert list(run.errors) == ["uid-mismatch"]
