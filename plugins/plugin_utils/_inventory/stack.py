"""Merges data of any shape, for the filter merge_layers and the lookup layered.

Both run for every host, so the layers are first merged without their files and lines. Those are found, and the merge is
made again, only where there is something to report.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial, reduce
from itertools import islice
from operator import getitem
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

from ansible.errors import AnsibleError

from ...module_utils._findings import ERROR, Finding, Place, error, warning_lines
from .._ansible.ansible_releases import (
    NOT_PLAIN_TEXT,
    OMITTED,
    fetched,
    filter_input,
    fit_for_variable,
    is_omit,
    unevaluated,
    warn,
)
from .._ansible.bytecode import compiled_once
from .._layers.merge import merge_any, unknown_in
from .._layers.records import MergeBy
from .._layers.rules import KeyPath, Rules, split_key
from .._layers.value import MAX_VALUES, Budget, TooLarge, Unknown, Value, as_value, wrapped

if TYPE_CHECKING:
    from .documents import Documents, Source

# From a value as it was written, and the keys that lead to it, to what it stands for. That may be OMITTED or Unknown.
Evaluate = Callable[[Any, KeyPath], Any]

_ERRORS_SHOWN = 20
# A larger list is refused, and a range may be endless.
_ENOUGH = MAX_VALUES + 1


class Entry(NamedTuple):
    """One layer."""

    value: Value
    # What it was read from.
    data: Any
    # None for a layer that Jinja has handed over, of which only the keys may know where they were written.
    source: Callable[[], Source] | None


class Surroundings(NamedTuple):
    """What it takes to tell where a value was written, and whether it may be shown."""

    loader: Any
    variables: Mapping[str, Any]


def is_list(value: object) -> TypeGuard[Iterable[Any]]:
    """Jinja also has tuples, ranges, generators and a map's keys or values."""
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))


class Stack:
    """The layers of one merge, lowest first."""

    def __init__(self, variable: str, merge_by: MergeBy, surroundings: Surroundings) -> None:
        self.entries: list[Entry] = []
        # Whether a key has an operator, or differs from another only in letter case.
        self.has_special_keys = False
        # Once the origins are known, it takes the keys that Jinja has made from a secret out of a text.
        self.hide: Callable[[str], str] = str
        self._variable = variable
        self._merge_by = merge_by
        self._surroundings = surroundings
        self._plain_keys: set[Any] = set()
        self._spellings: dict[str, str] = {}
        self._keys_of_nulls: list[Any] = []
        self._has_unknown = False
        self._too_large: list[Finding] = []

    def add_given(self, layers: Iterable[Any], label: str) -> None:
        """Layers that Jinja has handed over. A null or `omit` among them is skipped."""
        for number, layer in enumerate(map(filter_input, layers), 1):
            if layer is not None:
                self.add(layer, f"{label} {number}")

    def add(
        self, data: Any, label: str, source: Callable[[], Source] | None = None, evaluate: Evaluate | None = None
    ) -> None:
        self._place, self._budget = Place(label), Budget()
        try:
            read = self._read(data, (), evaluate, 0)
        except TooLarge as limit:
            message = f"{self._variable or 'A layer'} {limit}. Simplify it."
            self._too_large.append(error("layer-too-large", message, source().place if source else self._place))
            return
        if read is None and self.entries:
            read = Value(None, self._place)
            self._keys_of_nulls.append(None)
        if read is not OMITTED:
            self.entries.append(Entry(as_value(read, self._place), data, source))

    def merged(self, rules: Rules, with_origins: bool = False) -> tuple[Value | None, list[Finding]]:
        """None where there is no layer."""
        if not with_origins and not self._may_have_blank_key():
            merged, findings = self.merged_without_origins(rules)
            if not findings:
                return merged, findings
        with compiled_once():
            from .origins import Origins

        origins = Origins(self._variable, self._documents, *self._surroundings)
        merged, findings = self._merge(map(origins.located, self.entries), rules)
        self.hide = origins.hide
        return merged, [finding._replace(message=self.hide(finding.message)) for finding in findings]

    def merged_without_origins(self, rules: Rules) -> tuple[Value | None, list[Finding]]:
        """Its findings may hold secrets, and name the wrong layer."""
        return self._merge((entry.value for entry in self.entries), rules)

    def _merge(self, layers: Iterable[Value], rules: Rules) -> tuple[Value | None, list[Finding]]:
        findings = list(self._too_large)
        merged = merge_any(self._variable, layers, rules, self._merge_by, findings)
        findings += unknown_in(merged) if merged and self._has_unknown else []
        return merged, list(dict.fromkeys(findings))

    def _may_have_blank_key(self) -> bool:
        """YAML loads a blank key as it does a written null, so only the file can tell."""
        return not all(self._documents.has_written_null(key) for key in self._keys_of_nulls)

    @cached_property
    def _documents(self) -> Documents:
        with compiled_once():
            from .documents import documents_of

        return documents_of(self._surroundings.loader)

    def _read(self, item: Any, path: KeyPath, evaluate: Evaluate | None, depth: int) -> Any:
        """A copy: plain data where it is settled, and otherwise a Value. OMITTED for `omit`."""
        if isinstance(item, (dict, list)):
            if (contents := unevaluated(item)) is not None:
                item, path, evaluate = contents, (), partial(self._fetched, item)
            return (self._map if isinstance(item, dict) else self._list)(item, path, evaluate, depth)
        if evaluate:
            return self._read(evaluate(item, path), (), None, depth)
        if isinstance(item, Unknown):
            self._has_unknown = True
            return Value(item, self._place)
        item = filter_input(item)
        if isinstance(item, Mapping):
            return self._map(dict(item.items()), (), None, depth)
        if is_list(item):
            return self._list(list(islice(item, _ENOUGH)), (), None, depth)
        if is_omit(item):
            return OMITTED
        return fit_for_variable(item) if self._variable else item

    def _fetched(self, container: Any, __: Any, path: KeyPath) -> Any:
        """One value of a container that Jinja has handed over."""
        if not self._variable:
            # As with any filter, the failure is Ansible's to report, so that `default` can catch it.
            return reduce(getitem, path, container)
        try:
            return fetched(container, path)
        except AnsibleError as failure:
            return Unknown(failure.message)

    def _map(self, item: dict[Any, Any], path: KeyPath, evaluate: Evaluate | None, depth: int) -> Any:
        self._budget.spend(depth, len(item))
        copy = dict(item)
        is_settled = self._plain_keys.issuperset(item) or self._are_plain(item)
        for key, child in item.items():
            if isinstance(child, str):
                if "{" not in child and not child.startswith(NOT_PLAIN_TEXT):
                    continue
            elif isinstance(child, (int, float)):
                continue
            child = copy[key] = self._read(child, (*path, key), evaluate, depth + 1)
            if child is OMITTED:
                del copy[key]
            elif child is None and self.entries:
                # The lowest layer has nothing to delete, so there a null is a value like any other.
                copy[key] = Value(None, self._place)
                self._keys_of_nulls.append(key)
                is_settled = False
            elif isinstance(child, Value):
                is_settled = False
        return copy if is_settled else Value(wrapped(copy, self._place), self._place)

    def _list(self, items: list[Any], path: KeyPath, evaluate: Evaluate | None, depth: int) -> Any:
        self._budget.spend(depth, len(items))
        copy = []
        is_settled = not self._merge_by
        for index, child in enumerate(items):
            if not isinstance(child, str) or "{" in child or child.startswith(NOT_PLAIN_TEXT):
                if not isinstance(child, (int, float)):
                    child = self._read(child, (*path, index), evaluate, depth + 1)
                is_settled = is_settled and not isinstance(child, Value)
            if child is not OMITTED:
                copy.append(child)
        return copy if is_settled else Value(wrapped(copy, self._place), self._place)

    def _are_plain(self, keys: Iterable[Any]) -> bool:
        """Whether they have no operator, and each is the first spelling that was met."""
        are_plain = True
        for key in keys:
            if isinstance(key, str) and (
                self._spellings.setdefault(key.lower(), key) != key or (key[-1:] in "+-!" and split_key(key)[1])
            ):
                are_plain, self.has_special_keys = False, True
            else:
                self._plain_keys.add(key)
        return are_plain


def report(findings: list[Finding], failure: type[AnsibleError]) -> None:
    """Shows the warnings, and raises the errors as one."""
    for line in warning_lines(findings):
        warn(line)
    if errors := [finding.without_severity for finding in findings if finding.severity == ERROR]:
        more = [f"There are {len(errors):,} errors in all."] if len(errors) > _ERRORS_SHOWN else []
        raise failure("\n".join([*errors[:_ERRORS_SHOWN], *more]))
