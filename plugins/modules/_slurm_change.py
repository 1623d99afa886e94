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
from ..module_utils._slurm.host.controller_steps import take_steps


def main() -> None:
    text = {"type": "str", "required": True}
    module = AnsibleModule({"request": {**text, "no_log": True}, "earlier": text}, supports_check_mode=True)
    request, earlier = (json.loads(module.params[name]) for name in ("request", "earlier"))
    conclude(module, lambda: {"result": take_steps(request, earlier)})


if __name__ == "__main__":
    main()
