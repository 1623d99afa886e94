#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Show where an inventory's values come from."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _explain
short_description: (Private) Show where an inventory's values come from
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Prints a table, and contacts no host.
options:
  name:
    description: A setting, node, partition or queue. Without one, everything that the inventory changes.
    type: str
    default: ""
  host:
    description: A host, for which O(name) is then a variable of the site's own roles.
    type: str
    default: ""
  role:
    description: The role whose defaults count for that host, or several with commas. By default, the one that has any.
    type: str
    default: ""
  slurm_submitter:
    description: A user, to show where that user may run Slurm jobs, and under which limits.
    type: str
    default: ""
  slurm_submitter_groups:
    description: That user's Unix groups, as a list or with commas between them.
    type: raw
    default: ""
  slurm_submitter_job:
    description: Options of sbatch, to show whether that job of the user's is accepted and can start.
    type: raw
    default: ""
  yarn_submitter:
    description: A user, to show where that user's YARN applications land, and where the user may submit and kill.
    type: str
    default: ""
  yarn_submitter_groups:
    description: That user's groups, with the primary one first.
    type: raw
    default: ""
"""

EXAMPLES = r"""
- name: Show where each partition's time limit comes from
  batchyard.cluster._explain:
    name: MaxTime
"""
