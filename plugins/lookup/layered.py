# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The layered lookup."""

from __future__ import annotations

DOCUMENTATION = r"""
name: layered
short_description: Merge every definition of a variable, so that each holds only what differs
version_added: 0.2.0
author: The batchyard maintainers (!UNKNOWN)
description:
  - Ansible keeps only the winning definition of a variable. This lookup merges all that the task's host has, from role
    defaults to extra variables, in Ansible's order of precedence. It needs no setting.
  - The rules are those of P(batchyard.cluster.merge_layers#filter), and keys are exact.
  - An error names the file and the line, and shows no vaulted value.
options:
  _terms:
    description: The variable's name.
    type: list
    elements: str
    required: true
  below:
    description:
      - Further layers, lowest first, such as the entries of an OS map. They lie above role defaults and below the
        inventory. One map may be given without a list, and a null or C(omit) among them is skipped.
    type: raw
  merge_by:
    description: The key by which lists of records are merged, as for P(batchyard.cluster.merge_layers#filter).
    type: raw
  default:
    description: The result where nothing defines the variable. Without it, that is an error.
    type: raw
  explain:
    description:
      - With V(true), the result is a table of each value, where it was set and what it overrode, with secrets hidden.
        With a key, such as V(server.port), the table has only that.
    type: raw
"""

EXAMPLES = r"""
- name: Merge the task's own definition with those of the roles, the inventory and the play
  ansible.builtin.assert:
    that: "lookup('batchyard.cluster.layered', 'app', below=[os_map.Debian]) == {'user': 'www-data', 'port': 8080}"
  vars:
    os_map:
      Debian: {user: www-data, port: 80}
    app: {port: 8080}

- name: Show where each value came from
  ansible.builtin.debug:
    msg: "{{ lookup('batchyard.cluster.layered', 'app', explain=true).splitlines() }}"
  vars:
    app: {port: 8080}
"""

RETURN = r"""
_raw:
  description: The merged value of each variable.
  type: list
  elements: raw
"""

from collections.abc import Mapping
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._inventory.layered import look_up


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Mapping[str, Any] | None = None, **options: Any) -> list[Any]:
        """Ansible's own handling of options would copy the layers, and quote them in its errors."""
        return look_up(terms, variables or {}, options, self._templar)
