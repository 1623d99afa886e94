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
  - Removing a key, an item or a record that no lower layer has gives a warning.
notes:
  - The filter P(ansible.builtin.from_yaml#filter) turns a blank key into null before this filter sees it, so that key
    deletes. Load a layer's file with C(vars_files) or M(ansible.builtin.include_vars) instead.
options:
  _input:
    description:
      - The layers, lowest first. A null or C(omit) in place of a layer is skipped.
      - Each is a map, or where O(merge_by) is one key, each may be a list of records.
    type: list
    elements: raw
    required: true
  slurm_keys:
    description:
      - Whether keys that are Slurm's options match in any letter case, and V(a,b) counts as a list for its list
        settings. All other keys are always exact.
    type: bool
    default: true
  merge_by:
    description:
      - The key by which lists of records are merged, such as V(name). It holds for every list whose records have that
        key. Or a map from a list's own key, or the end of its dotted path, to the key of its records.
      - A record is merged, as a map, into the inherited one of the same name. A new one is appended.
      - With V(name) as the key, a record that has C(name-) in its place removes the inherited record, and one that has
        C(name!) replaces it whole. The list C(Key-) may hold just the names to remove.
    type: raw
"""

EXAMPLES = r"""
- name: Change one key and keep the others
  ansible.builtin.assert:
    that: "[base, site] | batchyard.cluster.merge_layers == {'SlurmUser': 'foo', 'Features': ['ib', 'a100']}"
  vars:
    base: {SlurmUser: slurm, Features: [ib], MailProg: /bin/mail}
    site: {slurmuser: foo, Features+: [a100], MailProg: null}

- name: Change one record of a list, and remove another
  ansible.builtin.assert:
    that: "[base, site] | batchyard.cluster.merge_layers(merge_by='name') == expected"
  vars:
    base: {users: [{name: ada, uid: 1001, shell: bash}, {name: bob, uid: 1002}]}
    site: {users: [{name: ada, shell: zsh}], users-: [bob]}
    expected: {users: [{name: ada, uid: 1001, shell: zsh}]}
"""

RETURN = r"""
_value:
  description: The merged map, or the merged list where the layers are lists.
  type: raw
"""

from collections.abc import Callable
from typing import Any

import jinja2
from ansible.errors import AnsibleFilterError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.parsing.dataloader import DataLoader
from jinja2.runtime import Context

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible.ansible_releases import filter_input, is_omit, loader_of_filter, variables_of_filter
    from ..plugin_utils._inventory.stack import Stack, Surroundings, is_list, report
    from ..plugin_utils._layers.merge import result_of
    from ..plugin_utils._layers.records import BadMergeBy, MergeBy
    from ..plugin_utils._layers.rules import Rules

_USAGE = "merge_layers takes a list of maps, lowest first: [defaults, site] | batchyard.cluster.merge_layers"
_ARGUMENTS = f"{_USAGE}. Put every layer into that list. Its arguments are slurm_keys, true or false, and merge_by."


def merge_layers(
    layers: object, slurm_keys: bool = True, merge_by: object = None, surroundings: Surroundings | None = None
) -> Any:
    layers = filter_input(layers)
    if not is_list(layers):
        raise AnsibleFilterError(_USAGE)
    try:
        stack = Stack("", MergeBy(merge_by), surroundings or Surroundings(DataLoader(), {}))
    except BadMergeBy as failure:
        raise AnsibleFilterError(str(failure)) from None
    stack.add_given(layers, "layer")
    for value in (entry.value for entry in stack.entries if not entry.value.is_map):
        if not (value.is_list and isinstance(merge_by, str)):
            kind = "a list" if value.is_list else "a single value"
            advice = "Write it as a map of `name: value` lines. For lists of records, give merge_by one key."
            raise AnsibleFilterError(f"{value.place}: A layer is {kind}. {advice}")
    merged, findings = stack.merged(_slurms_rules() if slurm_keys and stack.has_special_keys else Rules())
    report(findings, AnsibleFilterError)
    return result_of(merged) if merged else {}


def _slurms_rules() -> Rules:
    """Slurm's tables take longer to import than most merges take, and change nothing for ordinary keys."""
    with compiled_once():
        from ..plugin_utils._slurm.inventory.variables import AnywhereRules

    return AnywhereRules()


@jinja2.pass_context
def _as_filter(
    context: Context,
    layers: object,
    slurm_keys: object = True,
    *others: object,
    merge_by: object = None,
    **more: object,
) -> Any:
    """`combine` takes its layers as arguments, so users try that here too."""
    try:
        has_slurm_keys = boolean(filter_input(slurm_keys))
    except TypeError:
        raise AnsibleFilterError(_ARGUMENTS) from None
    if others or more:
        raise AnsibleFilterError(_ARGUMENTS)
    surroundings = Surroundings(loader_of_filter(context), variables_of_filter(context))
    return merge_layers(layers, has_slurm_keys, None if is_omit(merge_by) else filter_input(merge_by), surroundings)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"merge_layers": _as_filter}
