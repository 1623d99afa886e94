"""Merges every definition of any one variable for a host. This is the work of the lookup layered."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from ansible.errors import AnsibleError, AnsibleLookupError, AnsibleUndefinedVariable

from ...module_utils._findings import did_you_mean
from .._ansible.ansible_internals import running
from .._ansible.ansible_releases import (
    OMITTED,
    Evaluator,
    as_template,
    filter_input,
    is_encrypted,
    is_omit,
    is_template,
    literal,
)
from .._layers.merge import result_of
from .._layers.records import BadMergeBy, MergeBy
from .._layers.rules import KeyPath, Rules
from .._layers.value import Unknown
from .definitions import Definition, Tier
from .host_definitions import HostDefinitions, host_of
from .scope import Scope
from .stack import Stack, Surroundings, is_list, report

LOOKUP = "batchyard.cluster.layered"
_OPTIONS = ("below", "merge_by", "default", "explain")
_USAGE = f"layered takes a variable's name, in quotes: lookup({LOOKUP!r}, 'app', below=[os_settings])."
# By host and name, the variables that are being merged.
_in_progress: dict[tuple[str | None, str], LayeredVariable] = {}
# The templates that are being evaluated, each with its variable's name.
_evaluating: set[tuple[str, str]] = set()


def look_up(names: list[Any], variables: Mapping[str, Any], options: Mapping[str, Any], templar: Any) -> list[Any]:
    """Raises AnsibleLookupError."""
    if not names or not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise AnsibleLookupError(_USAGE)
    # Before 2.19, a with_ loop passes wantlist on.
    if unknown := sorted(options.keys() - {*_OPTIONS, "wantlist"}):
        raise AnsibleLookupError(f"layered has no option {unknown[0]}. It has {', '.join(_OPTIONS)}.")
    given = {name: filter_input(value) for name, value in options.items() if not is_omit(value)}
    return [_result(str(name), variables, given, templar) for name in names]


def _result(name: str, variables: Mapping[str, Any], options: Mapping[str, Any], templar: Any) -> Any:
    if outer := _in_progress.get((host_of(variables), name)):
        return outer.so_far()
    play, task = running()
    if not play:
        raise AnsibleLookupError("layered reads the variables of a play, and no play is running. Use it in a task.")
    try:
        merge_by = MergeBy(options.get("merge_by"))
    except BadMergeBy as failure:
        raise AnsibleLookupError(str(failure)) from None
    # From -e explain=true, or an INI inventory, it is text.
    asked = {"true": True, "false": False}.get(str(options.get("explain")).lower(), options.get("explain"))
    variable = LayeredVariable(Scope(play, task, variables, templar), name, options.get("below"), merge_by)
    stack = variable.stack()
    merged, findings = stack.merged(Rules(), with_origins=bool(asked))
    if asked and merged:
        from .._offline.explain.variable_table import table_of

        return literal(table_of(name, merged, findings, asked if isinstance(asked, str) else "", stack.hide))
    if not variable.is_partial:
        report(findings, AnsibleLookupError)
    if merged:
        return {} if isinstance(merged.data, Unknown) else result_of(merged)
    if "default" in options:
        return options["default"]
    hint = did_you_mean(name, map(str, variables))
    raise AnsibleLookupError(f"Nothing defines {name} for this host. Define it, or give layered a default=.{hint}")


class LayeredVariable:
    """A layer's Jinja may use the merged variable itself, through the lookup or by its name.

    A value within a layer then gets the result of the round before, and rounds follow until the result stays the same.
    A layer that is one expression gets the merge of the layers below it.
    """

    def __init__(self, scope: Scope, name: str, below: Any, merge_by: MergeBy, is_offline: bool = False) -> None:
        """`below` is a list of layers, or one, or None."""
        self._is_offline = is_offline
        self._scope = scope
        self._name = name
        self._below = list(below) if is_list(below) else [below]
        self._merge_by = merge_by
        # By a template's id, its result where that does not depend on the variable itself.
        self._results: dict[int, Any] = {}
        # By a template's id, its result in the latest round where it does.
        self._dependent: dict[int, Any] = {}
        self._unsteady: set[int] = set()
        self._so_far: Any = {}
        self._answer: Callable[[], Any] = dict
        self._was_asked = False
        # Whether it lacks a value, because that same template is reading this host's variable for another host.
        self.is_partial = False

    def so_far(self) -> Any:
        """For Jinja in one of its own layers."""
        self._was_asked = True
        return self._answer()

    def stack(self) -> Stack:
        """It is empty where nothing defines the variable."""
        key = (host_of(self._scope.task_vars), self._name)
        _in_progress[key] = self
        try:
            return self._whole_stack(HostDefinitions(self._scope, self._name))
        finally:
            del _in_progress[key]

    def _whole_stack(self, found: HostDefinitions) -> Stack:
        """A set_fact that only holds the lookup's result is no layer of it: its nulls would delete themselves."""
        definitions = found.all()
        if fact := next(filter(found.is_from_set_fact, definitions), None):
            stack = self._steady_stack([each for each in definitions if each is not fact])
            if stack.entries and _are_same(_plain(stack), fact.raw):
                return stack
        return self._steady_stack(definitions)

    def _steady_stack(self, definitions: list[Definition]) -> Stack:
        stack = self._stack(definitions)
        rounds = 0
        while self._dependent and (result := _plain(stack)) != self._so_far:
            self._so_far, before = result, dict(self._dependent)
            stack = self._stack(definitions)
            rounds += 1
            # Each round settles at least one more value, unless some depend on themselves.
            if rounds > len(self._dependent) + 1:
                self._unsteady = {key for key, each in self._dependent.items() if each != before.get(key)}
                return self._stack(definitions)
        return stack

    def _stack(self, definitions: list[Definition]) -> Stack:
        stack = Stack(self._name, self._merge_by, Surroundings(self._scope.loader, self._scope.task_vars))
        for definition in definitions:
            if definition.tier == Tier.ROLE_DEFAULTS:
                self._add(stack, definition)
        self._answer = self._refuse_below
        stack.add_given(self._below, "below")
        for definition in definitions:
            if definition.tier != Tier.ROLE_DEFAULTS:
                self._add(stack, definition)
        return stack

    def _refuse_below(self) -> None:
        """Ansible evaluates such a layer only once, so later rounds could not correct it."""
        raise AnsibleLookupError(
            f"A layer in below= uses the merged {self._name}. Move that value to the role's defaults."
        )

    def _add(self, stack: Stack, definition: Definition) -> None:
        if not is_template(definition.raw):
            self._answer = lambda: self._so_far
            stack.add(definition.raw, definition.name, definition.source, self._evaluated)
            return
        self._answer = lambda: _plain(stack)
        result = self._evaluated(definition.raw, ())
        if id(definition.raw) in self._dependent:
            result = _changes(_plain(stack), result)
        stack.add(definition.raw, definition.name, definition.source, lambda *__: result)

    def _evaluated(self, raw: Any, __: KeyPath) -> Any:
        if not (is_template(raw) or is_encrypted(raw)):
            return raw
        if id(raw) in self._unsteady:
            return Unknown("it depends on its own value")
        if id(raw) in self._results:
            return self._results[id(raw)]
        # A list of peers would otherwise have each peer ask all the others, without end.
        if (template := (self._name, "" if is_encrypted(raw) else str(raw))) in _evaluating:
            self.is_partial = True
            return Unknown("it depends on its own value for another host")
        self._was_asked = False
        _evaluating.add(template)
        try:
            result = self._evaluator.value_of(raw)
        except AnsibleError as failure:
            result = Unknown(failure.message, self._is_offline and isinstance(failure, AnsibleUndefinedVariable))
        finally:
            _evaluating.discard(template)
        (self._dependent if self._was_asked else self._results)[id(raw)] = result
        return result

    @cached_property
    def _evaluator(self) -> Evaluator:
        itself = as_template(f"{{{{ lookup({LOOKUP!r}, {str(self._name)!r}) }}}}")
        return Evaluator(self._scope.templar, self._scope.loader, {**self._scope.task_vars, self._name: itself})


def _changes(below: Any, layer: Any) -> Any:
    """A layer that was made from the merge below it, without what it only repeats. OMITTED if that is all of it."""
    if _are_same(below, layer):
        return OMITTED
    if isinstance(below, dict) and isinstance(layer, dict):
        changes = {key: _changes(below[key], each) if key in below else each for key, each in layer.items()}
        return {key: each for key, each in changes.items() if each is not OMITTED}
    return layer


def _are_same(first: Any, second: Any) -> bool:
    """To Python, true equals 1."""
    return bool(first == second) and repr(first) == repr(second)


def _plain(stack: Stack) -> Any:
    merged = stack.merged_without_origins(Rules())[0]
    return {} if merged is None or isinstance(merged.data, Unknown) else result_of(merged)
