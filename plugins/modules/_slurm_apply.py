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
"""

EXAMPLES = r"""
- name: Apply one stage on a host
  batchyard.cluster._slurm_apply:
    request: '{"stop": ["slurmd"]}'
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._slurm.host.host_steps import apply


def main() -> None:
    module = AnsibleModule(
        {
            "request": {"type": "str", "required": True, "no_log": True},
            "secrets": {"type": "dict", "default": {}, "no_log": True},
        },
        supports_check_mode=True,
    )
    conclude(module, lambda: {"result": apply(json.loads(module.params["request"]), module.params["secrets"])})


if __name__ == "__main__":
    main()
