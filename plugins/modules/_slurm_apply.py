#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Apply one stage on a host."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_apply
short_description: (Private) Apply one stage on a host
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - It writes files and keys, starts and stops daemons, or puts back what a change replaced.
  - In check mode it is asked only whether a backup can be made.
options:
  request:
    description: A HostRequest, as JSON.
    type: str
    required: true
  secrets:
    description: The keys and the munge credential that the request needs, by name.
    type: dict
    default: {}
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
- name: Apply one stage on a host
  batchyard.cluster._slurm_apply:
    request: '{"steps": [{"do": "stop", "unit": "slurmd"}], "is_rollback": false}'
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._slurm.host.host_steps import apply
from ..module_utils._slurm.host.runner import CONTINUATION


def main() -> None:
    module = AnsibleModule(
        {
            "request": {"type": "str", "required": True, "no_log": True},
            "secrets": {"type": "dict", "default": {}, "no_log": True},
            **CONTINUATION,
        },
        supports_check_mode=True,
    )
    request, secrets = json.loads(module.params["request"]), module.params["secrets"]
    conclude(module, lambda: {"result": apply(request, secrets, module.params["first_step"])})


if __name__ == "__main__":
    main()
