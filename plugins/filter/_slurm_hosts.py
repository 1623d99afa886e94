# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The pattern for the hosts of Slurm's plays."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _slurm_hosts
short_description: (Private) The host pattern for Slurm's plays
author: The batchyard maintainers (!UNKNOWN)
description:
  - Private to this collection's playbooks. It may change in any release.
  - Names only groups that exist, because Ansible warns about any other.
options:
  _input:
    description: The variable C(groups).
    type: dict
    required: true
  kind:
    description: Which of the clusters' hosts the play needs.
    type: str
    choices: [all, controllers, images]
    default: all
  beside_yarn:
    description: Whether the playbook has a play for YARN too. If not, it must say so to an inventory with only YARN.
    type: bool
    default: false
positional: kind
"""

EXAMPLES = r"""
- name: Show the pattern
  ansible.builtin.debug:
    msg: "{{ groups | batchyard.cluster._slurm_hosts }}"
"""

RETURN = r"""
_value:
  description: A host pattern.
  type: str
"""

from collections.abc import Callable, Collection

from jinja2 import pass_context
from jinja2.runtime import Context

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._inventory.slices import is_sliced
    from ..plugin_utils._slurm.inventory.groups import has_only_yarn, host_pattern


@pass_context
def slurm_hosts(context: Context, groups: Collection[str], kind: str = "all", beside_yarn: bool = False) -> str:
    """A slice may have none of the hosts that the play needs, and a play without hosts would pass in silence."""
    if is_sliced(context.get):
        return "all"
    return "yarn_resourcemanager" if has_only_yarn(groups) and not beside_yarn else host_pattern(groups, kind)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"_slurm_hosts": slurm_hosts}
