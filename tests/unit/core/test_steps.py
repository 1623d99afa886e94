"""Every kind of step has one function, which takes that step's own type. mypy checks the rest."""

from typing import get_args, get_type_hints

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.shapes import mismatch
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host import controller_steps, host_steps
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.protocol.changes import StageResult
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.protocol.controller_steps import ControllerStep
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.protocol.host_steps import (
    CheckSharedState,
    Depart,
    HostStep,
)

# Code that nodes run imports these only for mypy.
TYPES = {shape.__name__: shape for shape in (StageResult, CheckSharedState, Depart)}
HOST = host_steps.Host({"steps": [], "is_rollback": False}, {}, 0)


@pytest.mark.parametrize(("union", "table"), [(HostStep, HOST.table()), (ControllerStep, controller_steps.STEPS)])
def test_each_step_has_one_function_for_its_type(union, table):
    types = {do: shape for shape in get_args(union) for do in get_args(get_type_hints(shape)["do"])}
    assert sorted(table) == sorted(types)
    for do, function in table.items():
        # The step is the last parameter. It may be typed as a base of its own type, or as optional.
        for taken in [hint for name, hint in get_type_hints(function, None, TYPES).items() if name != "return"][-1:]:
            fields = get_type_hints(next(iter(get_args(taken)), taken))
            assert fields.items() <= get_type_hints(types[do]).items(), do


def test_a_step_is_checked_against_the_type_that_it_names():
    assert mismatch({"do": "stop", "unit": "slurmd"}, HostStep) == ""
    assert mismatch({"do": "stop"}, HostStep) == "it has no `unit`"
    assert mismatch({"do": "halt", "unit": "slurmd"}, HostStep)
