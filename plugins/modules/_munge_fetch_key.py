#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Get a cluster's munge key."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _munge_fetch_key
short_description: Get a cluster's munge key
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The task must set C(no_log), because the result holds the key.
options:
  cluster:
    description: The cluster's name.
    type: str
    required: true
  held:
    description: Whether to read the key from the task's host.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Get a cluster's munge key
  batchyard.cluster._munge_fetch_key:
    cluster: atlas
    held: true
"""
