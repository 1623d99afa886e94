#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a host's current state."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _survey
short_description: (Private) Read a host's current state
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Its action plugin fills in the arguments, and keeps the answer out of the output.
options:
  slurm_only:
    description: Whether to skip a host that is in none of Slurm's groups. Read by the action plugin.
    type: bool
  images:
    description: Whether the host may be a root that is not running. Read by the action plugin.
    type: bool
  accounts:
    description: Whether to read only controllers, with the accounts that they remember. Read by the action plugin.
    type: bool
  target:
    description: A SurveyTarget, as JSON.
    type: str
  request:
    description: A SurveyRequest, as JSON.
    type: str
"""

EXAMPLES = r"""
- name: Read a host's current state
  batchyard.cluster._survey:
    slurm_only: true
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._slurm.host.survey import survey


def main() -> None:
    arguments = {
        **{name: {"type": "bool"} for name in ("slurm_only", "images", "accounts")},
        **{name: {"type": "str"} for name in ("target", "request")},
    }
    module = AnsibleModule(arguments, supports_check_mode=True)
    target, request = (module.params[name] for name in ("target", "request"))
    # As text, because Ansible would visit every value of a map several times.
    conclude(module, lambda: {"survey": json.dumps(survey(json.loads(target), json.loads(request)))})


if __name__ == "__main__":
    main()
