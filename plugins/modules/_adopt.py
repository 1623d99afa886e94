#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turn a scheduler's files into an inventory."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _adopt
short_description: (Private) Turn a scheduler's files into an inventory
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Writes nothing unless the inventory means the same as the files, and contacts no host.
options:
  src:
    description: A slurm.conf with its siblings, a sacctmgr dump or YARN's queues, on the control machine.
    type: str
    default: ""
  host:
    description: The controller of a running cluster, which earlier tasks have read. Give this or O(src).
    type: str
    default: ""
  dest:
    description: The inventory's folder, which must not exist.
    type: str
    required: true
  slurm_version:
    description: The site's Slurm release. By default 24.11, or else the nearest release that accepts the files.
    type: str
    default: ""
  hadoop_version:
    description: The site's Hadoop release. By default the newest.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: Turn a slurm.conf into an inventory
  batchyard.cluster._adopt:
    src: /etc/slurm/slurm.conf
    dest: /tmp/inventory
"""
