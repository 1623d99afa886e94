#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan an operation or its next stages."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_plan
short_description: (Private) Plan an operation or its next stages
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - It works on the control machine, prints the plan or the summary, and returns the next stages.
options:
  operation:
    description: The operation.
    type: str
    required: true
    choices: [backup, converge, doctor, history, image, maintain, munge, restore, rotate, upgrade]
  begins:
    description: True for the first call, after the hosts were read. False after the stages that a call returned.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan an operation or its next stages
  batchyard.cluster._slurm_plan:
    operation: converge
    begins: true
"""
