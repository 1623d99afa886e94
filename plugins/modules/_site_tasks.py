#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Begin or end the site's own tasks on a host."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _site_tasks
short_description: Begin or end the site's own tasks on a host
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - It is skipped on a host that has no share in the step.
options:
  step:
    description: The step of the run.
    type: int
    required: true
  has_ended:
    description: Whether the tasks have succeeded.
    type: bool
  failed_task:
    description: The name of the task that has failed.
    type: str
"""

EXAMPLES = r"""
- name: Begin the site's own tasks
  batchyard.cluster._site_tasks:
    step: 3
"""
