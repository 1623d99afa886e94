#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install or rotate key files."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _key
short_description: Install or rotate key files
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - A rotation stages the new keys, switches to them, and then discards the old ones or switches back.
options:
  step:
    description: The step.
    type: str
    required: true
    choices: [install, stage, switch, switch_back, discard_copies]
  paths:
    description: The key files.
    type: list
    elements: str
    required: true
  key:
    description: The key to install or stage, in base64.
    type: str
  owner:
    description: The key's owner.
    type: str
  restart:
    description: Units to restart straight afterwards.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Install or rotate key files
  batchyard.cluster._key:
    step: switch
    paths: [/etc/munge/munge.key]
    restart: [munge]
"""

import base64
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import daemons, keys
from ..module_utils._host.entry import conclude

STEPS = ["install", "stage", "switch", "switch_back", "discard_copies"]


def take(step: str, paths: list[str], key: str | None, owner: str | None, restart: list[str]) -> dict[str, Any]:
    for path in paths:
        getattr(keys, step)(Path(path), *((base64.b64decode(key), owner) if key else ()))
    for unit in restart:
        daemons.restart(unit)
    return {"changed": True}


def main() -> None:
    module = AnsibleModule(
        {
            "step": {"type": "str", "required": True, "choices": STEPS},
            "paths": {"type": "list", "elements": "str", "required": True},
            "key": {"type": "str", "no_log": True},
            "owner": {"type": "str"},
            "restart": {"type": "list", "elements": "str", "default": []},
        }
    )
    conclude(module, lambda: take(**module.params))


if __name__ == "__main__":
    main()
