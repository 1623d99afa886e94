"""The first run on a cluster that was set up by hand, while a job runs."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.syntax import with_includes

from tests import surveys
from tests.surveys import bare_cluster, job, plan

GRES = "slurm_gres_config: [{NodeName: c1, Name: gpu, File: /dev/zero}]"


@pytest.mark.parametrize(
    ("own", "is_lost"),
    [("Name=gpu File=/dev/zero\n", False), ("Name=gpu File=/dev/full\n", True), ("", True), (None, True)],
)
def test_a_node_is_compared_with_its_own_gres_conf(inventory, own, is_lost):
    observed = surveys.converged(plan(inventory, bare_cluster(), all=GRES), "24.11.5")
    controller = observed["ctl"]["controller"]
    controller.update(state={}, files={name: text for name, text in controller["files"].items() if name != "gres.conf"})
    controller["live"]["jobs"] = [job(nodes="c1")]
    observed["c1"]["slurm"]["own_gres"] = own
    assert ("job-loss" in plan(inventory, observed).errors) == is_lost


def test_an_include_may_have_the_name_of_the_cluster_and_start_beside_slurm_conf(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "slurm.conf").write_text("ClusterName=Old\nInclude parts/%c.conf\n")
    (tmp_path / "parts/old.conf").write_text("Include parts/nodes.conf\n")
    (tmp_path / "parts/nodes.conf").write_text("NodeName=n1\n")
    assert with_includes(tmp_path / "slurm.conf").split() == ["ClusterName=Old", "NodeName=n1"]
