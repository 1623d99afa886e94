#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run one stage on the hosts that it concerns."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_stage
short_description: (Private) Run one stage on the hosts that it concerns
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - A failure is recorded for the plan, which decides whether the run goes on or rolls back.
options:
  number:
    description: The stage's number in the run.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Run one stage on the hosts that it concerns
  batchyard.cluster._slurm_stage:
    number: 3
"""
