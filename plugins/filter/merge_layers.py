# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The merge_layers filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: merge_layers
short_description: Merge layers of settings, so that each holds only what differs
version_added: 0.1.0
author: The batchyard maintainers (!UNKNOWN)
description:
  - Merges maps key by key, at any depth. A key keeps its first position. A scalar or a list replaces what was there,
    and null deletes the key.
  - C(Key+) adds to the inherited list, C(Key-) removes from it, and C(Key!) replaces the inherited map whole.
  - A map where a non-map was, or the reverse, is an error that names both layers. The layers are never changed.
options:
  _input:
    description: The layers, lowest first. A null in place of a layer is skipped.
    type: list
    elements: dict
    required: true
  slurm_keys:
    description:
      - Whether keys that are Slurm's options match in any letter case, and V(a,b) counts as a list for its list
        settings. All other keys are always exact.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Change one key and keep the others
  ansible.builtin.assert:
    that: "[base, site] | batchyard.cluster.merge_layers == {'SlurmUser': 'foo', 'Features': ['ib', 'a100']}"
  vars:
    base: {SlurmUser: slurm, Features: [ib], MailProg: /bin/mail}
    site: {slurmuser: foo, Features+: [a100], MailProg: null}
"""

RETURN = r"""
_value:
  description: The merged map.
  type: dict
"""

from collections.abc import Callable, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._findings import Finding, Place
from ..plugin_utils._inventory.ansible_releases import filter_input
from ..plugin_utils._layers.merge import merge
from ..plugin_utils._layers.rules import Rules
from ..plugin_utils._layers.value import TooLarge, from_plain
from ..plugin_utils._slurm.inventory.variables import AnywhereRules


def merge_layers(layers: object, slurm_keys: bool = True) -> Any:
    layers = filter_input(layers)
    if isinstance(layers, (str, bytes)) or not isinstance(layers, Sequence):
        raise AnsibleFilterError("merge_layers takes a list of maps, lowest first: [defaults, site] | merge_layers")
    try:
        given = ((layer, Place(f"layer {n}")) for n, layer in enumerate(layers, 1) if layer is not None)
        values = [from_plain(layer, place, filter_input) for layer, place in given]
    except TooLarge as limit:
        raise AnsibleFilterError(f"A layer {limit}. Simplify it.") from None
    findings: list[Finding] = []
    merged = merge("", values, AnywhereRules() if slurm_keys else Rules(), findings)
    if findings:
        raise AnsibleFilterError("\n".join(f"{finding.file}: {finding.message}" for finding in findings))
    return merged.plain()


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"merge_layers": merge_layers}
