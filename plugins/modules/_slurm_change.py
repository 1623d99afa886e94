#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take one step of a change on a cluster's controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_change
short_description: Take one step of a change on a cluster's controller
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The steps lock the cluster, guard its jobs, prove the result and keep the record.
options:
  step:
    description: The step.
    type: str
    required: true
    choices:
      [lock, begin, reconfigure, prove, finish, guard_undo, prove_undo, begin_rotation, finish_rotation, drain, give_up]
  batch:
    description: Which batch of nodes to drain.
    type: int
  orders:
    description: The plan's orders for the controller. A task gives their path, and the action plugin reads them.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Take one step of a change on a cluster's controller
  batchyard.cluster._slurm_change:
    step: prove
    orders: "{{ _slurm_host.orders }}"
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.entry import conclude
from ..module_utils._slurm.host.controller.change import Change
from ..module_utils._slurm.hostlist import fold

STEPS = [
    "lock",
    "begin",
    "reconfigure",
    "prove",
    "finish",
    "guard_undo",
    "prove_undo",
    "begin_rotation",
    "finish_rotation",
    "drain",
    "give_up",
]


def take(module: Any) -> dict[str, Any]:
    step = module.params["step"]
    change = Change(json.loads(module.params["orders"]))
    if step == "drain":
        busy = change.drain(module.params["batch"])
        if busy:
            module.warn(
                f"Jobs still run on {fold(busy)}, so it keeps its Slurm. Upgrade again, with slurm_drain_timeout."
            )
        return {"changed": False, "busy": busy}
    note = getattr(change, step)()
    if note:
        module.warn(note)
    return {"changed": step in ("reconfigure", "finish")}


def main() -> None:
    module = AnsibleModule(
        {
            "step": {"type": "str", "required": True, "choices": STEPS},
            "batch": {"type": "int"},
            "orders": {"type": "str", "required": True, "no_log": True},
        }
    )
    conclude(module, lambda: take(module))


if __name__ == "__main__":
    main()
