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
    description: A hostlist, such as V(compute[0-9,80,100-110]), or a list of hostlists.
    type: raw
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

- name: Expand each item of a list
  ansible.builtin.assert:
    that: "['c[1-2]', 'login'] | batchyard.cluster.hostlist_expand == ['c1', 'c2', 'login']"
"""

RETURN = r"""
_value:
  description: The host names.
  type: list
  elements: str
"""

from collections.abc import Callable, Iterable, Mapping

from ansible.errors import AnsibleFilterError

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._slurm.hostlist import MAX_NAMES, HostlistError, count, expand
    from ..plugin_utils._ansible.ansible_releases import filter_input


def hostlist_expand(given: object) -> list[str]:
    items = filter_input(given)
    if isinstance(items, (str, bytes, Mapping)) or not isinstance(items, Iterable):
        items = [items]
    hostlists, total = [], 0
    try:
        for text in map(filter_input, items):
            if not isinstance(text, str):
                raise AnsibleFilterError(
                    f"hostlist_expand takes a hostlist as text, such as 'n[1-4]', or a list of them, not {text!r:.80}. "
                    "Quote a number; flatten a nested list."
                )
            # Each item is read alone, so that a bracket which one leaves open is not closed by the next.
            if (total := total + count(text)) > MAX_NAMES:
                raise HostlistError(f"The hostlists have more than {MAX_NAMES:,} names. Check their ranges for a typo.")
            hostlists.append(text)
        return [name for text in hostlists for name in expand(text)]
    except HostlistError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], list[str]]]:
        return {"hostlist_expand": hostlist_expand}
