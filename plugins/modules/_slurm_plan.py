#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan an operation, or decide how it goes on."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_plan
short_description: Plan an operation, or decide how it goes on
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - It works on the control machine, prints the plan or the summary, and returns the next steps.
options:
  operation:
    description: The operation.
    type: str
    required: true
    choices: [converge, doctor, munge, rotate, upgrade]
  begins:
    description: Whether the first survey has just been taken, as opposed to the steps that this action returned.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan an operation, or decide how it goes on
  batchyard.cluster._slurm_plan:
    operation: converge
    begins: true
"""
