#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stop, start or check Slurm's daemons."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_daemons
short_description: Stop, start or check Slurm's daemons
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - When a daemon does not come up, the failure carries what the daemon itself said.
options:
  stop:
    description: Units to stop.
    type: list
    elements: str
    default: []
  retire:
    description: Units to stop and disable.
    type: list
    elements: str
    default: []
  enable:
    description: Units to enable.
    type: list
    elements: str
    default: []
  restart:
    description: Daemons to enable and restart, each with its name, port and log_file.
    type: list
    elements: dict
    default: []
  keep_going:
    description: Whether a daemon that does not restart is only a warning, so that the run still reaches the others.
    type: bool
    default: false
  check:
    description: Daemons that must be up, in the same form.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Stop, start or check Slurm's daemons
  batchyard.cluster._slurm_daemons:
    restart:
      - {name: slurmd, port: 6818}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import daemons
from ..module_utils._host.commands import HostError
from ..module_utils._host.entry import conclude


def handle(module: Any) -> dict[str, Any]:
    asked = module.params
    for verb, action in (("stop", daemons.stop), ("retire", daemons.retire), ("enable", daemons.enable)):
        for name in asked[verb]:
            action(name)
    for daemon in asked["restart"]:
        try:
            daemons.restart(**daemon)
        except HostError as failure:
            if not asked["keep_going"]:
                raise
            module.warn(str(failure))
    for daemon in asked["check"]:
        daemons.check(**daemon)
    return {"changed": not asked["check"]}


def main() -> None:
    names = {"type": "list", "elements": "str", "default": []}
    records = {"type": "list", "elements": "dict", "default": []}
    arguments = {"stop": names, "retire": names, "enable": names, "restart": records, "check": records}
    module = AnsibleModule({**arguments, "keep_going": {"type": "bool", "default": False}})
    conclude(module, lambda: handle(module))


if __name__ == "__main__":
    main()
