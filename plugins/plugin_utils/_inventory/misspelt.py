"""Finds the variables and groups whose names are nearly ours, so that what they say would be lost in silence."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from ...module_utils._findings import Finding, error, likely_name, warning
from .._layers.value import Value
from .declared import Option
from .definitions import SUFFIX, Definition
from .inventory import Inventory
from .jinja_text import templates_in
from .options import fits

# Sites have many variables of their own that start with slurm_, so only a near miss is worth a word.
_NEAR = 0.88
# A name with more slips than this has a word of its own, and is no typo.
_SLIPS = 2


class Names(NamedTuple):
    """The variables that one role reads."""

    layered: Collection[str]
    plain: Mapping[str, Option]
    # The variable that lists the site's own names.
    own_names: str
    # The layered variables that may be a list of maps.
    listed: Collection[str] = ()
    # Names with a meaning of their own, which are no slips.
    foreign: Collection[str] = ()
    # Whether a map's entries would do for a layered variable.
    has_entries_of: Callable[[str, Value], bool] = lambda variable, value: True

    def advice(self) -> str:
        return f"If the name is your own, list it in {self.own_names}."


def variable_findings(inventory: Inventory, names: Names) -> Iterator[Finding]:
    """An error where the value would do for the real variable. Any other may well be the site's own."""
    known = [*names.layered, *names.plain]
    others = {each.name for each in inventory.definitions} - {*known, *names.foreign}
    others = {name for name in others if name.partition(SUFFIX)[0] not in names.layered}
    layers = {name: likely for name in others if (likely := _layer_of(name, names.layered))}
    near = {name: likely for name in others if (likely := _meant(name, known))}
    # A long name with a short suffix is also near the bare variable, which is not what was meant.
    near = {name: likely for name, likely in near.items() if layers.get(name, "").partition(SUFFIX)[0] != likely}
    meant = {**layers, **near}
    # As `slurm_partition: debug` is, one of our plurals in the singular is a word in its own right.
    slips = {name for name, likely in near.items() if f"{name.lower()}s" != likely}
    # Looking for readers takes time, so a plain text is passed over where it could not be reported.
    suspects = {
        each.name
        for each in inventory.definitions
        if each.name in meant and (each.name in slips or meant[each.name] in names.plain or _may_be_a_layer(each))
    }
    unread = inventory.unread(suspects, names.own_names)
    for definition in inventory.definitions:
        if (name := definition.name) not in unread:
            continue
        likely, place = meant[name], definition.source().place
        message = f"{name} is not a variable of this collection, and nothing reads it. Did you mean {likely}?"
        value = inventory.tried(definition)
        # In slurm_config_backup the last word is more likely part of the site's own name than a layer's suffix.
        if name not in near and value and value.is_map and not names.has_entries_of(likely.partition(SUFFIX)[0], value):
            continue
        if value and _would_do(name, value, likely, names):
            yield error("variable-misspelt", f"{message} {names.advice()}", place)
        elif name in slips:
            yield warning("variable-misspelt", f"{message} {names.advice()}", place)


def group_findings(
    inventory: Inventory, groups: Mapping[str, str], names: Names, settled: Collection[str] = ()
) -> dict[str, Finding]:
    """By group. `groups` has the real group for each name that is read. `settled` hosts need be in none of them."""
    findings = {}
    for group, hosts in inventory.groups.items():
        likely = None if group in groups else meant_group(group, groups)
        lacking = likely and set(hosts).difference(inventory.groups.get(groups[likely], ()), settled)
        if likely and lacking and group not in inventory.listed(names.own_names):
            message = (
                f"The group {group} is not one that this collection uses, and {likely} lacks its host {min(lacking)}. "
                f"Did you mean {likely}? Rename the group, or make it a child of {likely}. {names.advice()}"
            )
            findings[group] = error("group-misspelt", message, inventory.place)
    return findings


def stray_findings(inventory: Inventory, groups: Collection[str], names: Names) -> list[Finding]:
    """Layers that nothing reads. A file of group_vars is an error if its name is a slip for one of these groups."""

    def slip(group: str) -> str:
        likely = None if group in groups else meant_group(group, groups)
        is_slip = likely and inventory.groups.get(likely) and group not in inventory.listed(names.own_names)
        return f"Did you mean {likely}? {names.advice()}" if is_slip else ""

    return inventory.strays(names.layered, names.plain, slip)


def _meant(name: str, known: Collection[str]) -> str | None:
    variable, separator, suffix = name.partition(SUFFIX)
    likely = likely_name(variable, known, cutoff=_NEAR)
    if not likely:
        return None
    is_slip = len(variable) <= len(likely) or variable.lower().startswith(likely) or _slips(variable, likely) <= _SLIPS
    # A plain variable takes no suffix, and is then named without it.
    return (likely if variable == likely else f"{likely}{separator}{suffix}") if is_slip else None


def _may_be_a_layer(definition: Definition) -> bool:
    return isinstance(definition.raw, (Mapping, list)) or any(templates_in(definition.raw))


def _layer_of(name: str, layered: Collection[str]) -> str | None:
    """For a suffix with one underscore, as in slurm_config_gpu."""
    variable = next((each for each in layered if name.lower().startswith(f"{each}_")), None)
    return variable and f"{variable}_{name[len(variable) :]}"


def meant_group(group: str, known: Collection[str]) -> str | None:
    bare = {re.sub(r"[\W_]", "", name): name for name in known}
    written = re.sub(r"[\W_]", "", group.lower())
    likely = likely_name(written, bare, cutoff=0.85)
    if not likely or _slips(written, likely) > _SLIPS:
        return None
    # Other letters make another word of a short one: slurm_test is no slip for slurm_rest, nor slurm_logs for login.
    is_short = 0 < len(bare[likely].partition("_")[2]) <= len("login")
    letters, real = Counter(written), Counter(likely)
    return None if is_short and letters - real and real - letters else bare[likely]


def _slips(written: str, likely: str) -> int:
    """How many letters of the longer name the other lacks."""
    blocks = difflib.SequenceMatcher(None, written.lower(), likely).get_matching_blocks()
    return max(len(written), len(likely)) - sum(block.size for block in blocks)


def _would_do(name: str, value: Value, likely: str, names: Names) -> bool:
    """Whether the value has the real variable's shape."""
    variable = likely.partition(SUFFIX)[0]
    if option := names.plain.get(variable):
        # Nearly any value would do for a text, so the name must be close: slurm_cluster_id and slurm_role are not.
        is_one_of_a_list = isinstance(option.default, list) and not value.is_list and f"{name.lower()}s" == variable
        return fits(option, value) and not is_one_of_a_list and _slips(name.partition(SUFFIX)[0], variable) <= _SLIPS
    is_listed = variable in names.listed and value.is_list and any(item.is_map for item in value.data)
    return value.is_map or is_listed
