#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a ResourceManager's files and queues."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _yarn_survey
short_description: (Private) Read a ResourceManager's files and queues
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Its action plugin fills in the options from the inventory.
options:
  access:
    description: How to reach the ResourceManager.
    type: dict
  version:
    description: The Hadoop line to assume where the ResourceManager does not name a known one.
    type: str
    default: ""
  history:
    description: Read only the list of changes.
    type: bool
    default: false
  operation:
    description: The playbook that asks. Only the action plugin reads it.
    type: str
"""

EXAMPLES = r"""
- name: Read a ResourceManager's files and queues
  batchyard.cluster._yarn_survey:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._yarn.host.survey import history, survey


def main() -> None:
    options: dict[str, dict[str, object]] = {
        "access": {"type": "dict"},
        "version": {"type": "str", "default": ""},
        "history": {"type": "bool", "default": False},
        "operation": {"type": "str"},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    access, version = module.params["access"], module.params["version"]
    conclude(module, lambda: {"survey": history(access) if module.params["history"] else survey(access, version)})


if __name__ == "__main__":
    main()
