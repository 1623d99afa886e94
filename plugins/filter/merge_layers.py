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
    and V(null) or V(~) deletes the key. A key whose value is C(omit) keeps what it inherits.
  - A key that is left blank in a YAML file is an error, because its children were probably commented out.
  - The lowest layer has nothing to delete, so its null and blank keys stay in the result, as null.
  - C(Key+) adds to the inherited list, C(Key-) removes from it, and C(Key!) replaces the inherited map whole.
  - A doubled sign, as in C(g++), is part of the key's name. Write any other name that ends in C(+), C(-) or C(!) with
    C(!) after it, so that C(A+!) sets the key C(A+).
  - A map where a non-map was, or the reverse, is an error that names both layers. The layers are never changed.
notes:
  - The filter P(ansible.builtin.from_yaml#filter) turns a blank key into null before this filter sees it, so that key
    deletes. Load a layer's file with C(vars_files) or M(ansible.builtin.include_vars) instead.
options:
  _input:
    description: The layers, lowest first. A null or C(omit) in place of a layer is skipped.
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

from collections.abc import Callable
from typing import Any

import jinja2
from ansible.errors import AnsibleFilterError
from jinja2.runtime import Context

from ..module_utils._findings import Finding, Place
from ..plugin_utils._ansible.ansible_releases import filter_input
from ..plugin_utils._inventory.filter_layers import LayerReader, is_list, result_of
from ..plugin_utils._inventory.options import truth
from ..plugin_utils._layers.merge import merge
from ..plugin_utils._layers.rules import Rules
from ..plugin_utils._layers.value import TooLarge
from ..plugin_utils._slurm.inventory.variables import AnywhereRules

_USAGE = "merge_layers takes a list of maps, lowest first: [defaults, site] | batchyard.cluster.merge_layers"
_ONE_ARGUMENT = f"{_USAGE}. Put every layer into that list. Its only argument is slurm_keys, which is true or false."


def merge_layers(layers: object, slurm_keys: bool = True, context: Context | None = None) -> Any:
    layers = filter_input(layers)
    if not is_list(layers):
        raise AnsibleFilterError(_USAGE)
    try:
        values = LayerReader(context).read(layers)
    except TooLarge as limit:
        raise AnsibleFilterError(f"A layer {limit}. Simplify it.") from None
    findings: list[Finding] = []
    merged = merge("", values, AnywhereRules() if slurm_keys else Rules(), findings)
    if findings:
        raise AnsibleFilterError("\n".join(f"{Place(each.file, each.line)}: {each.message}" for each in findings))
    return result_of(merged)


@jinja2.pass_context
def _as_filter(context: Context, layers: object, slurm_keys: object = True, *others: object) -> Any:
    """`combine` takes its layers as arguments, so users try that here too."""
    has_slurm_keys = truth(filter_input(slurm_keys))
    if others or has_slurm_keys is None:
        raise AnsibleFilterError(_ONE_ARGUMENT)
    return merge_layers(layers, has_slurm_keys, context)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"merge_layers": _as_filter}
