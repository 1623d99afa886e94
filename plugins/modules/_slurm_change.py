#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a stage's steps on a cluster's controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_change
short_description: Take a stage's steps on a cluster's controller
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The steps lock the cluster, guard its jobs, prove the result and keep the record.
options:
  request:
    description: A ControllerRequest, as JSON.
    type: str
    required: true
  failures:
    description: The Failures of the stages so far, as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Take a stage's steps on a cluster's controller
  batchyard.cluster._slurm_change:
    request: "{{ request | to_json }}"
    failures: "{{ failures | to_json }}"
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.entry import conclude
from ..module_utils._slurm.host.controller.change import take_steps


def main() -> None:
    text = {"type": "str", "required": True}
    module = AnsibleModule({"request": {**text, "no_log": True}, "failures": text})
    request, failures = (json.loads(module.params[name]) for name in ("request", "failures"))
    conclude(module, lambda: {"result": take_steps(request, failures)})


if __name__ == "__main__":
    main()
