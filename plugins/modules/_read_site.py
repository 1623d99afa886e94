#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read one host of a running cluster for adopt."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _read_site
short_description: (Private) Read one host of a running cluster for adopt
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Changes nothing. Its action plugin fills in the request, and keeps the answer out of the output.
options:
  is_controller:
    description: Whether this host is the controller in C(adopt_host). Read by the action plugin.
    type: bool
  request:
    description: A ReadingRequest, as JSON.
    type: str
"""

EXAMPLES = r"""
- name: Read the controller
  batchyard.cluster._read_site:
    is_controller: true
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.commands import conclude
from ..module_utils._slurm.host.reading import read


def main() -> None:
    module = AnsibleModule({"is_controller": {"type": "bool"}, "request": {"type": "str"}}, supports_check_mode=True)
    conclude(module, lambda: {"reading": read(json.loads(module.params["request"]))})


if __name__ == "__main__":
    main()
