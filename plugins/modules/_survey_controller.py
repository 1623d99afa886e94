#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a controller and its cluster."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _survey_controller
short_description: (Private) Read a controller and its cluster
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The action plugin of M(batchyard.cluster._survey) calls it for a controller. No other host is sent this code.
options:
  target:
    description: A SurveyTarget, as JSON.
    type: str
    required: true
  request:
    description: A SurveyRequest, as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Read a controller and its cluster
  batchyard.cluster._survey_controller:
    target: "{{ target | to_json }}"
    request: "{}"
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._slurm.host.controller.survey import survey_controller
from ..module_utils._slurm.host.survey import survey


def main() -> None:
    text = {"type": "str", "required": True}
    module = AnsibleModule({"target": text, "request": text}, supports_check_mode=True)
    target, request = (json.loads(module.params[name]) for name in ("target", "request"))

    def read() -> dict[str, str]:
        found = survey(target, request)
        found["controller"] = survey_controller(target, request, found["units"]["slurmctld"]["running"])
        return {"survey": json.dumps(found)}

    conclude(module, read)


if __name__ == "__main__":
    main()
