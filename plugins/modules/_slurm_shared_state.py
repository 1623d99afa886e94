#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prove that controllers share their state directory."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_shared_state
short_description: Prove that controllers share their state directory
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The first controller leaves a token there, and each other must find it.
options:
  directory:
    description: StateSaveLocation.
    type: str
    required: true
  change:
    description: The token.
    type: str
    required: true
  is_first:
    description: Whether to leave the token, or to find it.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Prove that controllers share their state directory
  batchyard.cluster._slurm_shared_state:
    directory: /var/spool/slurmctld
    change: example
    is_first: true
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.entry import conclude
from ..module_utils._slurm.host.node.shared_state import find_token, leave_token


def check(directory: str, change: str, is_first: bool) -> dict[str, Any]:
    (leave_token if is_first else find_token)(directory, change)
    return {"changed": False}


def main() -> None:
    text = {"type": "str", "required": True}
    module = AnsibleModule({"directory": text, "change": text, "is_first": {"type": "bool", "required": True}})
    conclude(module, lambda: check(**module.params))


if __name__ == "__main__":
    main()
