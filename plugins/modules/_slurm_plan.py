#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan an operation on the Slurm clusters of a play."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_plan
short_description: Plan an operation on the Slurm clusters of a play
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Compares the inventory with the surveys, on the control machine, and says what each host needs.
options:
  purpose:
    description: The operation.
    type: str
    required: true
    choices: [converge, doctor, rotate, upgrade]
"""

EXAMPLES = r"""
- name: Plan an operation on the Slurm clusters of a play
  batchyard.cluster._slurm_plan:
    purpose: converge
"""
