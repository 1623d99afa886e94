"""site.yml's work on the control machine, on written surveys: python -m tests.bench.planning INVENTORY."""

import sys

import tests.conftest  # noqa: F401

# isort: split
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.converge import converge

from tests import surveys
from tests.in_process import run_on

run = run_on(sys.argv[1])
bare = {host: surveys.bare(host, is_controller=host == "localhost") for host in run.task_vars["groups"]["all"]}
first = surveys.planner(run, bare)
assert len(converge(first, only_looks=False)[1]["hosts"]) == len(bare)
second = surveys.planner(run, surveys.converged(first.plans[0], "24.11.5"))
assert not converge(second, only_looks=False)[1]["hosts"]
