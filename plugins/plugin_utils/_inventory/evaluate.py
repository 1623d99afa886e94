"""Turns a definition into a Value: Jinja evaluated, vault opened, and every key placed at its line."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ...module_utils._findings import Finding, Place, error
from .._layers.value import MAX_VALUES, Budget, TooLarge, Value
from .ansible_releases import OMITTED, Evaluator, is_encrypted, may_be_template
from .definitions import Definition
from .documents import Source
from .run import Run
from .sizes import Size, size_of
from .variable_sources import VariableSources

_NAME = re.compile(r"[A-Za-z_]\w*")
_JINJA = re.compile(r"\{[{%#]")


class Evaluation:
    """One definition, read as one host would read it."""

    def __init__(self, run: Run, sources: VariableSources, host: str, findings: list[Finding]) -> None:
        self._run = run
        self._sources = sources
        self._host = host
        self._findings = findings
        self._budget = Budget()
        # False once Jinja is met: until then, the result holds for every host.
        self.is_constant = True

    def of(self, definition: Definition, may_repeat: bool) -> Value | None:
        """`may_repeat` is false where the aliases of all layers together add too many values."""
        source = definition.source()
        try:
            _check(definition.size)
            if definition.size.repeated and not may_repeat:
                raise TooLarge(f"has aliases, and those of all layers together add more than {MAX_VALUES:,} values")
            return self._value(definition.raw, source, definition.name, 0)
        except TooLarge as limit:
            self._findings.append(error("layer-too-large", f"{definition.name} {limit}. Simplify it.", _place(source)))
            return None

    def as_written(self, name: str, variables: Mapping[str, Any]) -> Value | None:
        """Any variable, with its Jinja left as text. Raises TooLarge."""
        _check(size_of(variables[name]), f"uses {name}, which ")
        return self._value(variables[name], self._sources.of(name, self._host, variables), name, 0, evaluate=False)

    def _value(self, raw: Any, source: Source, label: str, depth: int, evaluate: bool = True) -> Value | None:
        """None where the value is omitted, or failed and was reported."""
        self._budget.spend(depth)
        if isinstance(raw, Mapping):
            self._findings += repeated_keys(source, f"{label}.")
            entries = source.entries()
            children = {}
            for key, child in raw.items():
                name, child_source = entries.get(key, (key, source.without_text()))
                value = self._value(child, child_source, f"{label}.{name}", depth + 1, evaluate)
                if value is not None:
                    children[str(name)] = value
            return Value(children, _place(source))
        if isinstance(raw, (list, tuple)):
            pairs = zip(raw, source.items(len(raw)))
            items = [self._value(item, at, label, depth + 1, evaluate) for item, at in pairs]
            return Value([item for item in items if item is not None], _place(source))
        if evaluate and (is_encrypted(raw) or _is_template(raw)):
            return self._evaluated(raw, source, label, depth)
        if isinstance(raw, bytes):
            message = f"{label} is binary, and settings are text. Write it as text, without !!binary."
            self._findings.append(error("variable-invalid", message, _place(source)))
            return None
        return _scalar(raw, source)

    def _evaluated(self, raw: Any, source: Source, label: str, depth: int) -> Value | None:
        self.is_constant = self.is_constant and is_encrypted(raw)
        # These come first, because Jinja would expand the aliases in them.
        inputs = [] if is_encrypted(raw) else self._inputs(raw)
        try:
            result = self._evaluator.value_of(raw)
        except AnsibleError as failure:
            cause = "its Jinja failed" if source.secret else failure.message.rstrip(".")
            message = f"{label} cannot be evaluated for {self._host}: {cause}. Correct the expression."
            self._findings.append(error("layer-template", message, _place(source)))
            return None
        if result is OMITTED:
            return None
        _check(size_of(result))
        secret = source.secret or is_encrypted(raw) or any(leaf.secret for leaf in inputs)
        value = self._value(result, source._replace(node=None, secret=secret), label, depth, evaluate=False)
        return value and _traced(value, {str(leaf.data): leaf for leaf in inputs if leaf.is_altered})

    def _inputs(self, template: str) -> list[Value]:
        """The scalars of the variables that a template names, and of those that they name in turn."""
        leaves: list[Value] = []
        names = list(dict.fromkeys(_NAME.findall(template)))
        for name in names:
            raw = self._variables.get(name)
            if raw is None or name in ("groups", "hostvars", "vars") or name.startswith("ansible_"):
                continue
            value = Evaluation(self._run, self._sources, self._host, []).as_written(name, self._variables)
            for leaf in value.leaves() if value else ():
                leaves.append(leaf)
                if isinstance(leaf.data, str) and _JINJA.search(leaf.data):
                    names += [found for found in dict.fromkeys(_NAME.findall(leaf.data)) if found not in names]
        return leaves

    @cached_property
    def _variables(self) -> dict[str, Any]:
        return self._run.task_variables(self._host)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._run.templar, self._run.loader, self._variables)


def repeated_keys(source: Source, label: str, prefixes: tuple[str, ...] = ("",)) -> list[Finding]:
    """YAML keeps only the last of two equal keys, which would lose a layer in silence."""
    lines: dict[str, int] = {}
    findings = []
    for key, _ in source.pairs():
        if isinstance(key, yaml.ScalarNode) and key.value != "<<" and key.value.startswith(prefixes):
            line = key.start_mark.line + 1
            if key.value in lines:
                message = f"{label}{key.value} is written twice, here and on line {lines[key.value]}. Join the two."
                findings.append(error("layer-duplicate-key", message, Place(source.file, line)))
            lines[key.value] = line
    return findings


def _check(size: Size, lead: str = "") -> None:
    if size.fault:
        raise TooLarge(lead + size.fault)


def _is_template(raw: Any) -> bool:
    return isinstance(raw, str) and bool(_JINJA.search(raw)) and may_be_template(raw)


def _scalar(raw: Any, source: Source) -> Value:
    """Ansible's tagged types become Python's own, so that nothing downstream is ever templated again."""
    place = _place(source)
    typed = source.node.value if isinstance(source.node, yaml.ScalarNode) else None
    if is_encrypted(raw):
        return Value("", place, secret=True)
    if raw is None or isinstance(raw, bool):
        return Value(raw, place, typed, source.secret)
    for number in (int, float):
        if isinstance(raw, number):
            return Value(number(raw), place, typed, source.secret)
    text = typed if isinstance(raw, datetime.date) and typed else raw
    return Value("".join(str(text)), place, secret=source.secret)


def _traced(value: Value, altered: dict[str, Value]) -> Value:
    """A number that YAML altered stays altered when Jinja passes it on, and is reported where it was typed."""
    if not altered:
        return value
    if value.is_map:
        return replace(value, data={key: _traced(child, altered) for key, child in value.data.items()})
    if value.is_list:
        return replace(value, data=[_traced(item, altered) for item in value.data])
    return altered.get(str(value.data), value)


def _place(source: Source) -> Place:
    return Place(source.file, source.line)
