#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read what a host has."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _survey
short_description: Read what a host has
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Its action plugin fills in the arguments, and keeps the answer out of the output.
options:
  questions:
    description: What to find out beyond the usual. A task gives the path that the plan returned.
    type: raw
  slurm_only:
    description: Whether to skip a host that has no part in a Slurm cluster. Read by the action plugin.
    type: bool
  own_names:
    description: The host's node name, and then the names by which it may be reached.
    type: list
    elements: str
  login_user:
    description: The account that Ansible logs in as.
    type: str
  config_dir:
    description: The directory of slurm.conf.
    type: str
  bin_dir:
    description: The directory of Slurm's commands.
    type: str
  is_controller:
    description: Whether to read the cluster's record and ask slurmctld too.
    type: bool
"""

EXAMPLES = r"""
- name: Read what a host has
  batchyard.cluster._survey:
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.entry import conclude
from ..module_utils._host.survey import survey
from ..module_utils._slurm.host.node import password
from ..module_utils._slurm.host.survey import of_controller, of_host


def read(questions: dict[str, Any], config_dir: str, bin_dir: str, is_controller: bool, **names: Any) -> dict[str, Any]:
    found = {**survey(questions=questions, **names), "config_dir": config_dir, "bin_dir": bin_dir}
    found.update(
        was_asked=bool(questions), slurm=of_host(Path(config_dir), bin_dir, questions.get("controller_answers", False))
    )
    password.mask_digest(found["paths"], f"{config_dir}/{password.FILE_NAME}")
    if is_controller:
        found["controller"] = of_controller(
            Path(config_dir), bin_dir, found["units"]["slurmctld"]["running"], questions
        )
    return {"survey": found}


def main() -> None:
    arguments = {
        "questions": {"type": "raw"},
        "slurm_only": {"type": "bool"},
        "own_names": {"type": "list", "elements": "str"},
        "login_user": {"type": "str"},
        "config_dir": {"type": "str"},
        "bin_dir": {"type": "str"},
        "is_controller": {"type": "bool"},
    }
    module = AnsibleModule(arguments, supports_check_mode=True)
    conclude(module, lambda: read(**{name: module.params[name] for name in arguments if name != "slurm_only"}))


if __name__ == "__main__":
    main()
