#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run a stage's steps on the Slurm controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_change
short_description: (Private) Run a stage's steps on the Slurm controller
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The steps lock the cluster, rehearse the change, protect running jobs, verify the result and record it.
  - In check mode it is asked only to rehearse.
options:
  request:
    description: A ControllerRequest, as JSON.
    type: str
    required: true
  earlier:
    description: The EarlierStages, as JSON.
    type: str
    required: true
  first_step:
    description: The number of the step at which an earlier call has left off.
    type: int
    default: -1
  waited:
    description: The seconds since the stage's first call.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Run a stage's steps on the Slurm controller
  batchyard.cluster._slurm_change:
    request: "{{ request | to_json }}"
    earlier: "{{ earlier | to_json }}"
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._slurm.host.controller_steps import carry_out
from ..module_utils._slurm.host.runner import CONTINUATION


def main() -> None:
    text = {"type": "str", "required": True}
    module = AnsibleModule(
        {"request": {**text, "no_log": True}, "earlier": text, **CONTINUATION}, supports_check_mode=True
    )
    request, earlier = (json.loads(module.params[name]) for name in ("request", "earlier"))
    conclude(
        module, lambda: {"result": carry_out(request, earlier, module.params["first_step"], module.params["waited"])}
    )


if __name__ == "__main__":
    main()
