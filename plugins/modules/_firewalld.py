#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Open TCP ports in firewalld's default zone."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _firewalld
short_description: Open TCP ports in firewalld's default zone
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - They are opened now and after a reboot.
options:
  ports:
    description: Ports and ranges.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Open TCP ports in firewalld's default zone
  batchyard.cluster._firewalld:
    ports: ["6818"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import access
from ..module_utils._host.entry import conclude


def open_up(ports: list[str]) -> dict[str, Any]:
    access.open_up(ports)
    return {"changed": True}


def main() -> None:
    module = AnsibleModule({"ports": {"type": "list", "elements": "str", "required": True}})
    conclude(module, lambda: open_up(**module.params))


if __name__ == "__main__":
    main()
