# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The hostlist_fold filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: hostlist_fold
short_description: Fold host names into a Slurm hostlist
version_added: 0.1.0
author: The batchyard maintainers (!UNKNOWN)
description:
  - Writes a set of host names as a short hostlist that every Slurm from 21.08 reads. Padding is kept, and names with
    several numbers fold in several dimensions.
  - The order of the names does not matter and duplicates are dropped, so do not use it for lists that Slurm pairs by
    position, such as C(NodeAddr).
  - Names that end in text, such as V(n1-ib), stay whole, because Slurm before 23.11 refuses V(n[1-2]-ib).
options:
  _input:
    description: At most 1,000,000 host names, none with a comma, a bracket or white space.
    type: list
    elements: str
    required: true
seealso:
  - plugin: batchyard.cluster.hostlist_expand
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Show the compute nodes as one hostlist
  ansible.builtin.debug:
    msg: "{{ groups['slurm_compute'] | batchyard.cluster.hostlist_fold }}"

- name: Fold in two dimensions
  ansible.builtin.assert:
    that: "['r2n01', 'r1n02', 'r1n01', 'r2n02'] | batchyard.cluster.hostlist_fold == 'r[1-2]n[01-02]'"
"""

RETURN = r"""
_value:
  description: The hostlist, which is empty for an empty list.
  type: str
"""

from collections.abc import Callable, Iterable, Mapping

from ansible.errors import AnsibleFilterError

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._slurm.hostlist import HostlistError, fold
    from ..plugin_utils._ansible.ansible_releases import filter_input, literal


def hostlist_fold(names: object) -> str:
    names = filter_input(names)
    if isinstance(names, (str, bytes, Mapping)) or not isinstance(names, Iterable):
        raise AnsibleFilterError(
            f"hostlist_fold takes a list of host names, not {names!r:.80}. Give it a list, such as ['n1', 'n2']."
        )
    listed = list(map(filter_input, names))
    for name in listed:
        if not isinstance(name, str):
            raise AnsibleFilterError(
                f"hostlist_fold takes host names as text, not {name!r:.80}. Quote a number; flatten a nested list."
            )
    try:
        return literal(fold(listed))
    except HostlistError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], str]]:
        return {"hostlist_fold": hostlist_fold}
