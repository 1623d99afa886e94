# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One host's part of a plan."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _orders
short_description: Read what a plan asks of this host
version_added: 0.1.0
author: The batchyard maintainers
description:
  - Private to this collection's roles. It may change in any release.
  - Each host reads its own part alone, so its variables do not grow with the cluster.
options:
  _terms:
    description: The C(hosts) of a plan.
    required: true
"""

EXAMPLES = r"""
- name: Show this host's orders
  ansible.builtin.debug:
    msg: "{{ lookup('batchyard.cluster._orders', _slurm_plan.hosts) }}"
"""

RETURN = r"""
_raw:
  description: The orders, which are empty where the plan has none for this host.
  type: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._workspace import orders_of


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[dict[str, Any]]:
        return [orders_of(folder, variables["inventory_hostname"]) for folder in terms]
