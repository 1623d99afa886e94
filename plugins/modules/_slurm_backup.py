#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Back up the controller's state and the accounting database."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_backup
short_description: Back up the controller's state and the accounting database
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The daemons must be stopped. The result names the folder.
options:
  state:
    description: StateSaveLocation, on the controller.
    type: str
    default: ''
  database:
    description: The path of slurmdbd.conf, on the database host.
    type: str
    default: ''
"""

EXAMPLES = r"""
- name: Back up the controller's state and the accounting database
  batchyard.cluster._slurm_backup:
    state: /var/spool/slurmctld
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.entry import conclude
from ..module_utils._slurm.host.store.backup import back_up


def main() -> None:
    module = AnsibleModule({"state": {"type": "str", "default": ""}, "database": {"type": "str", "default": ""}})
    conclude(
        module, lambda: {"changed": True, "folder": str(back_up(module.params["state"], module.params["database"]))}
    )


if __name__ == "__main__":
    main()
