#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make MariaDB ready for slurmdbd."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_database
short_description: Make MariaDB ready for slurmdbd
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Creates the database and the user that slurmdbd.conf names, with its password.
options:
  config:
    description: The path of slurmdbd.conf.
    type: str
    required: true
  restart:
    description: Whether to restart MariaDB first.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Make MariaDB ready for slurmdbd
  batchyard.cluster._slurm_database:
    config: /etc/slurm/slurmdbd.conf
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.entry import conclude
from ..module_utils._slurm.host.node.database import prepare


def main() -> None:
    module = AnsibleModule({"config": {"type": "str", "required": True}, "restart": {"type": "bool", "default": False}})
    conclude(module, lambda: {"changed": True, "database": prepare(**module.params)})


if __name__ == "__main__":
    main()
