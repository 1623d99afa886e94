# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The hostlist_expand filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: hostlist_expand
short_description: Expand a Slurm hostlist into host names
version_added: 0.1.0
author: The batchyard maintainers (!UNKNOWN)
description:
  - Lists the names in a hostlist as C(scontrol show hostnames) does, in the same order and with duplicates kept.
  - Text after the last bracket, as in V(n[1-2]-ib), is read as Slurm reads it from 23.11.
  - A malformed hostlist, or one of more than 1,000,000 names, is an error.
options:
  _input:
    description: A hostlist, such as V(compute[0-9,80,100-110]).
    type: str
    required: true
seealso:
  - plugin: batchyard.cluster.hostlist_fold
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Visit each node of two racks
  ansible.builtin.debug:
    msg: "{{ item }}"
  loop: "{{ 'r[1-2]n[01-04]' | batchyard.cluster.hostlist_expand }}"

- name: Keep the padding of the low bound
  ansible.builtin.assert:
    that: "'n[09-10],login' | batchyard.cluster.hostlist_expand == ['n09', 'n10', 'login']"
"""

RETURN = r"""
_value:
  description: The host names.
  type: list
  elements: str
"""

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

from ..module_utils._slurm.hostlist import HostlistError, expand
from ..plugin_utils._ansible.ansible_releases import filter_input


def hostlist_expand(text: object) -> list[str]:
    text = filter_input(text)
    if not isinstance(text, str):
        raise AnsibleFilterError(
            f"hostlist_expand takes a hostlist as text, such as 'n[1-4]', not {text!r:.80}. "
            "Quote it, or join a list with commas first."
        )
    try:
        return expand(text)
    except HostlistError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], list[str]]]:
        return {"hostlist_expand": hostlist_expand}
