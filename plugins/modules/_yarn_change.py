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
  step:
    description: Refresh the active ResourceManager, install the file on another, or recover an interrupted change.
    type: str
    required: true
    choices: [refresh, install, recover]
  orders:
    description: What the plan wants done on this host. A task names its file, and the action passes it on as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Change a ResourceManager's queues
  batchyard.cluster._yarn_change:
    step: refresh
    orders: "{{ _yarn_host.orders }}"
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
    note = detached(lambda is_abandoned: getattr(Change(manager, is_abandoned), module.params["step"])(orders))
    if module.params["step"] != "recover":
        return {"changed": True, "note": note}
    if note:
        module.warn(note)
    return {"changed": True}


def main() -> None:
    module = AnsibleModule(
        {
            "step": {"type": "str", "required": True, "choices": ["refresh", "install", "recover"]},
            "orders": {"type": "str", "required": True, "no_log": True},
        }
    )
    conclude(module, lambda: take(module))


if __name__ == "__main__":
    main()
