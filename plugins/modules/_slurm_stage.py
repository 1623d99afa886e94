#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a stage on the hosts that have a share in it."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_stage
short_description: Take a stage on the hosts that have a share in it
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - A failure is recorded for the plan, which decides whether the run goes on or rolls back.
options:
  step:
    description: The step of the run, as the plan numbered it.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Take a stage on the hosts that have a share in it
  batchyard.cluster._slurm_stage:
    step: 3
"""
