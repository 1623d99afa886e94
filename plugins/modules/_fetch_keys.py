#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the keys that a stage distributes."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _fetch_keys
short_description: (Private) Read the keys that a stage distributes
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The task must set C(no_log), because the result holds the keys.
options:
  number:
    description: The stage's number. Read by the action plugin, which fills in the rest.
    type: int
  paths:
    description: The key files to read, as a map from each key's name to its path.
    type: dict
    default: {}
  credential:
    description: Whether to make a munge credential too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the keys that a stage distributes
  batchyard.cluster._fetch_keys:
    number: 3
"""

import base64
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import munge
from ..module_utils._host.commands import conclude
from ..module_utils._slurm.protocol.host_steps import CREDENTIAL


def fetch(paths: dict[str, str], credential: bool) -> dict[str, str]:
    keys = {name: base64.b64encode(Path(path).read_bytes()).decode() for name, path in paths.items()}
    return {**keys, CREDENTIAL: munge.make_credential()} if credential else keys


def main() -> None:
    module = AnsibleModule(
        {
            "number": {"type": "int"},
            "paths": {"type": "dict", "default": {}},
            "credential": {"type": "bool", "default": False},
        }
    )
    conclude(module, lambda: {"secrets": fetch(module.params["paths"], module.params["credential"])})


if __name__ == "__main__":
    main()
