"""Turns a definition into a Value: Jinja evaluated, vault opened, and every key placed at its line."""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ...module_utils._findings import Finding, Place, error, warning
from .._ansible.ansible_internals import lent_facts
from .._ansible.ansible_releases import JINJA, OMITTED, Evaluator, has_lost_origin, is_encrypted, is_template
from .._layers.value import MAX_VALUES, Budget, TooLarge, Value
from .definitions import Definition, Definitions
from .documents import Source
from .host_facts import GUESSES, Hardware, HostFacts, advice_on, common_part
from .jinja_text import FAILED_PASSWORD, may_be_password, words_in
from .run import Run
from .sizes import Size, size_of
from .vault_watch import GIVE_PASSWORD, has_any

# What Ansible says without a vault password, and with a wrong one.
_UNDECRYPTED = re.compile("no vault secrets (were )?found")


class Evaluation:
    """One definition, read as one host would read it."""

    def __init__(
        self, run: Run, sources: VariableSources, host: str, findings: list[Finding], facts: HostFacts | None = None
    ) -> None:
        self._run = run
        self._sources = sources
        self._host = host
        self._findings = findings
        self._facts = facts
        self._variable = ""
        self._budget = Budget()
        # False once Jinja is met: until then, the result holds for every host.
        self.is_constant = True
        self._has_secret = False
        self._vaulted_texts: set[str] = set()

    def of(self, definition: Definition, may_repeat: bool) -> Value | None:
        """`may_repeat` is false where the aliases of all layers together add too many values."""
        source = definition.source()
        self._variable = definition.variable
        self._vaulted_texts = self._run.vault_watch.texts_to_look_for(
            definition.name, self._host, lambda: self._variables
        )
        try:
            _check(definition.size)
            if definition.size.repeated and not may_repeat:
                raise TooLarge(f"has aliases, and those of all layers together add more than {MAX_VALUES:,} values")
            value = self._value(definition.raw, source, definition.name, 0)
        except TooLarge as limit:
            self._findings.append(error("layer-too-large", f"{definition.name} {limit}. Simplify it.", source.place))
            return None
        if value:
            self._run.secrets.add_variable(definition.variable, value, self._has_secret)
        return value

    def as_written(self, name: str, variables: Mapping[str, Any]) -> Value | None:
        """Any variable, with its Jinja left as text. Raises TooLarge."""
        _check(size_of(variables[name]), f"uses {name}, which ")
        self._vaulted_texts = self._run.vault_watch.texts_to_look_for(name, self._host, lambda: variables)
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
            return Value(children, source.place)
        if isinstance(raw, (list, tuple)):
            pairs = zip(raw, source.items(len(raw)))
            items = [self._value(item, at, label, depth + 1, evaluate) for item, at in pairs]
            return Value([item for item in items if item is not None], source.place)
        if evaluate and (is_encrypted(raw) or is_template(raw)):
            return self._evaluated(raw, source, label, depth)
        if isinstance(raw, bytes):
            message = f"{label} is binary, and settings are text. Write it as text, without !!binary."
            self._findings.append(error("variable-invalid", message, source.place))
            return None
        if self._vaulted_texts and has_any(str(raw).strip(), self._vaulted_texts):
            source = source._replace(secret=True)
        self._has_secret = self._has_secret or source.secret
        return _scalar(raw, source)

    def _evaluated(self, raw: Any, source: Source, label: str, depth: int) -> Value | None:
        self.is_constant = self.is_constant and is_encrypted(raw)
        # These come first, because Jinja would expand the aliases in them.
        inputs = [] if is_encrypted(raw) else self._inputs(raw)
        template, watch = "" if is_encrypted(raw) else str(raw), self._run.vault_watch
        try:
            with watch.during(template):
                results = self._results(raw)
        except AnsibleError as failure:
            # Jinja's message may quote what it was given.
            for text in (*watch.opened, *(str(leaf.data) for leaf in inputs if leaf.secret)):
                self._run.secrets.add_text(text)
            if _UNDECRYPTED.search(failure.message):
                cause, advice = "a vaulted value cannot be decrypted", GIVE_PASSWORD
            # Jinja's message quotes what it could not read, which in a password with braces is part of the password.
            elif may_be_password(label.rpartition(".")[2], template):
                cause, advice = FAILED_PASSWORD
            else:
                cause = "its Jinja failed" if source.secret else failure.message.rstrip(".")
                advice = advice_on(cause)
            message = f"{label} cannot be evaluated for {self._host}: {cause}. {advice}"
            self._findings.append(error("layer-template", message, source.place))
            return None
        secret = source.secret or is_encrypted(raw) or any(leaf.secret for leaf in inputs)
        if not secret:
            jinja = [template, *(leaf.data for leaf in inputs if JINJA.search(str(leaf.data)))]
            secret = watch.has_reached_vault(template, set(words_in(" ".join(jinja))), results)
        value, *others = (
            self._of_result(each, source._replace(node=None, secret=secret), label, depth) for each in results
        )
        if others:
            value = value and others[0] and common_part(value, others[0])
            self._findings.append(self._unmeasured(label, source))
        return value and _traced(value, {str(leaf.data): leaf for leaf in inputs if leaf.is_altered})

    def _of_result(self, result: Any, source: Source, label: str, depth: int) -> Value | None:
        if result is OMITTED:
            return None
        _check(size_of(result))
        return self._value(result, source, label, depth, evaluate=False)

    def _results(self, raw: Any) -> list[Any]:
        """One result, or one for each guess where it needs hardware that is not measured. Raises AnsibleError.

        Facts come in only where the expression fails without them, so one with a default never changes its meaning.
        """
        try:
            return [self._evaluator.value_of(raw)]
        except AnsibleError:
            if not self._facts or self._variable not in self._facts.variables:
                raise
        try:
            return [self._with_facts(raw, self._facts, {})]
        except AnsibleError:
            pass
        return [self._with_facts(raw, self._facts, guess) for guess in GUESSES]

    def _with_facts(self, raw: Any, facts: HostFacts, guess: Hardware) -> Any:
        with lent_facts(self._run.manager, partial(facts.as_variables, guess)):
            return Evaluator(self._run.templar, self._run.loader, self._run.task_variables(self._host)).value_of(raw)

    def _unmeasured(self, label: str, source: Source) -> Finding:
        lead = f"{label} needs the CPUs or memory of a host that has not been measured"
        if self._facts and self._variable in self._facts.can_wait:
            message = f"{lead}, so the settings that use them are left out until site.yml reaches the host."
            return warning("fact-unmeasured", message, source.place)
        message = f"{lead}. Let the run reach every host whose facts it uses, or write the figure."
        return error("fact-unmeasured", message, source.place)

    def _inputs(self, template: str) -> list[Value]:
        """The scalars of the variables that a template names, and of those that they name in turn."""
        leaves: list[Value] = []
        names = list(dict.fromkeys(words_in(template)))
        for name in names:
            raw = self._variables.get(name)
            if raw is None or name in ("groups", "hostvars", "vars") or name.startswith("ansible_"):
                continue
            value = Evaluation(self._run, self._sources, self._host, []).as_written(name, self._variables)
            if value:
                for leaf in value.leaves():
                    leaves.append(leaf)
                    if isinstance(leaf.data, str) and JINJA.search(leaf.data):
                        names += [found for found in dict.fromkeys(words_in(leaf.data)) if found not in names]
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
    for key, __ in source.pairs():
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


def _scalar(raw: Any, source: Source) -> Value:
    """Ansible's tagged types become Python's own, so that nothing downstream is ever templated again."""
    place = source.place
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


class VariableSources:
    def __init__(self, run: Run, hosts: list[str]) -> None:
        self._run = run
        self._hosts = hosts
        # By name and host, with their ranks. None stands for every host.
        self._written: dict[str, dict[str | None, list[tuple[int, Definition]]]] = {}

    def of(self, name: str, host: str, variables: Mapping[str, Any]) -> Source:
        """`variables` are the host's."""
        raw = variables[name]
        if not has_lost_origin(raw):
            return self._run.documents.locate(raw, name)
        by_host = self._definitions_of(name)
        winner = max([*by_host[None], *by_host[host]], key=lambda ranked: ranked[0], default=None)
        if winner and type(winner[1].raw) is type(raw) and winner[1].raw == raw:
            return winner[1].source()
        return self._run.documents.locate(raw, name, next(key for key in variables if key == name))

    def _definitions_of(self, name: str) -> dict[str | None, list[tuple[int, Definition]]]:
        if name not in self._written:
            by_host = self._written[name] = defaultdict(list)
            for rank, definition in enumerate(Definitions(self._run, (name,), self._hosts).written):
                if definition.name == name:
                    for host in [None] if definition.hosts is None else definition.hosts:
                        by_host[host].append((rank, definition))
        return self._written[name]
