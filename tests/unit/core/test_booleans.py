"""Every switch takes the spellings that Ansible's own do, wherever the collection reads it."""

import pytest

from tests import surveys

TRUE = ["true", "yes", "on", "'On'", "y", "t", "1", "'1'"]
FALSE = ["false", "no", "off", "'OFF'", "n", "f", "0", "'0'"]


@pytest.mark.parametrize("word", [*TRUE, *FALSE])
def test_a_plan_reads_each_spelling(inventory, word):
    plan = surveys.plan(inventory, surveys.bare_cluster(), all=f"slurm_rehearse: {word}\nslurm_remeasure: {word}")
    assert not plan.errors
    assert plan.model.cluster.options["slurm_rehearse"] is (word in TRUE)
    assert plan.observed.remeasured == set(surveys.HOSTS if word in TRUE else ())


def test_a_host_whose_name_is_a_spelling_is_remeasured_alone(inventory):
    inventory.write("more", "[slurm_compute]\ny")
    observed = {**surveys.bare_cluster(), "y": surveys.bare("y")}
    assert surveys.plan(inventory, observed, all="slurm_remeasure: y").observed.remeasured == {"y"}
