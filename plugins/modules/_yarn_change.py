#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Change a ResourceManager's queues."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _yarn_change
short_description: (Private) Change a ResourceManager's queues
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - A change that fails is rolled back. The change or its rollback finishes even if Ansible is killed.
options:
  stage:
    description: The number of the plan's stage. Only the action plugin reads it, and fills in the other options.
    type: int
  step:
    description:
      - V(refresh) changes the active ResourceManager, and V(recover) rolls an interrupted change back.
      - On any other, V(prepare) installs a file for the time of the change, and V(install) or V(restore) replaces it.
    type: str
    required: true
    choices: [refresh, recover, prepare, install, restore]
  orders:
    description: What the plan wants done on this host, as JSON.
    type: str
    required: true
  options:
    description: Which part of the orders to carry out, as JSON.
    type: str
    default: "{}"
"""

EXAMPLES = r"""
- name: Change a ResourceManager's queues
  batchyard.cluster._yarn_change:
    stage: 0
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._yarn.host.change import Change
from ..module_utils._yarn.host.detached import detached
from ..module_utils._yarn.host.manager import Manager


def take(module: Any) -> dict[str, Any]:
    orders = json.loads(module.params["orders"])
    manager = Manager(orders.pop("access"))
    step, options = module.params["step"], json.loads(module.params["options"])
    note = detached(lambda is_abandoned: getattr(Change(manager, is_abandoned), step)(orders, **options))
    return {"changed": True, "note": note}


def main() -> None:
    module = AnsibleModule(
        {
            "stage": {"type": "int"},
            "step": {
                "type": "str",
                "required": True,
                "choices": ["refresh", "recover", "prepare", "install", "restore"],
            },
            "orders": {"type": "str", "required": True, "no_log": True},
            "options": {"type": "str", "default": "{}"},
        }
    )
    conclude(module, lambda: take(module))


if __name__ == "__main__":
    main()
