#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Record the start or end of a site's own tasks."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _site_tasks
short_description: (Private) Record the start or end of a site's own tasks
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - It is skipped on a host that the stage does not concern.
options:
  number:
    description: The stage's number.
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
    number: 3
"""
