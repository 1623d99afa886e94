#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Declare Slurm's accounts, users and QOS."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_accounts
short_description: Declare Slurm's accounts, users and QOS
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Reads the database once and applies the difference. Supports check mode and diff mode.
options:
  orders:
    description: What is declared, as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Declare Slurm's accounts, users and QOS
  batchyard.cluster._slurm_accounts:
    orders: "{{ lookup('ansible.builtin.file', item.orders) }}"
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.entry import conclude
from ..module_utils._slurm.host.client import Client
from ..module_utils._slurm.host.controller.accounts import converge


def declare(orders: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    client = Client(f"{orders['config_dir']}/slurm.conf", orders["bin_dir"])
    changes = converge(client, orders["cluster"], orders["wanted"], orders["prunes"], check_mode)
    return {"changed": bool(changes), "diff": {"prepared": "\n".join(f"sacctmgr {change}" for change in changes)}}


def main() -> None:
    module = AnsibleModule({"orders": {"type": "str", "required": True, "no_log": True}}, supports_check_mode=True)
    conclude(module, lambda: declare(json.loads(module.params["orders"]), module.check_mode))


if __name__ == "__main__":
    main()
