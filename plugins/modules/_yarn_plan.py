#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan the YARN clusters of a play."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _yarn_plan
short_description: (Private) Plan the YARN clusters of a play
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Compares the inventory with what was read from each ResourceManager. It runs on the control machine.
options:
  operation:
    description: Plan a change, print its summary, or report on the clusters.
    type: str
    choices: [converge, summary, doctor, history]
    default: converge
"""

EXAMPLES = r"""
- name: Plan the YARN clusters of a play
  batchyard.cluster._yarn_plan:
"""
