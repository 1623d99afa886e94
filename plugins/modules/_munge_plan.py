#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan munge alone."""

from __future__ import annotations

DOCUMENTATION = r"""
module: _munge_plan
short_description: Plan munge alone
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles and playbooks. It may change in any release.
  - Decides which key each cluster has, and what each host needs to hold it.
"""

EXAMPLES = r"""
- name: Plan munge alone
  batchyard.cluster._munge_plan:
"""
