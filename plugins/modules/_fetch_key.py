#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Get a key, to hand to a cluster's hosts."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _fetch_key
short_description: Get a key, to hand to a cluster's hosts
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - The task must set C(no_log), because the result holds the key.
options:
  path:
    description: The file to read on the task's host. Without it, the key is the supplied one, or else new.
    type: str
  supplied_for:
    description: The cluster whose supplied munge key to use, if it has one.
    type: str
  size:
    description: The size of a new key, in bytes.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Get a key, to hand to a cluster's hosts
  batchyard.cluster._fetch_key:
    size: 128
"""
