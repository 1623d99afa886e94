"""Typed access to the properties, as Hadoop's getters give it. A value that cannot be read becomes a finding."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar

from ..._findings import Finding, Place, likely_name
from ..codes import MAX_BYTES, WARNINGS, RefusedError, finding, quote
from ..hadoop import java
from ..hadoop.classes import Choices, available
from ..hadoop.names import short
from ..hadoop.versions import Hadoop
from .xmlfile import Property

VARIABLE = re.compile(r"\$\{([^}$ ]+)\}")
_ENVIRONMENT_DEFAULT = re.compile(r"env\.[^-]*-(.*)", re.DOTALL)
_SUBSTITUTIONS = 20
_CLASS_NAME = re.compile(r"[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)+")

_T = TypeVar("_T")


class Config:
    """The scheduler's file over yarn-site.xml over Hadoop's defaults, and the findings about them."""

    def __init__(
        self, own: Mapping[str, Property], site: Mapping[str, Property] | None, hadoop: Hadoop, file: str
    ) -> None:
        self.hadoop = hadoop
        self.file = file
        self.own = own
        self.site = site
        self.findings: list[Finding] = []
        self.refused_keys: set[str] = set()
        # The properties that the scheduler runs now, where they are known.
        self.previous: Mapping[str, Property] = {}
        self.properties = {**(site or {}), **own}
        self._reported: set[tuple[str, str]] = set()
        self._expanded = 0
        self._defaults = {
            "yarn.scheduler.minimum-allocation-mb": "1024",
            "yarn.scheduler.maximum-allocation-mb": "8192",
            "yarn.scheduler.minimum-allocation-vcores": "1",
            "yarn.scheduler.maximum-allocation-vcores": str(hadoop.default_maximum_vcores),
        }
        for key, fixed in (site or {}).items():
            if fixed.final and key in own:
                if own[key].value != fixed.value:
                    self.report("property-repeated", f"{key} is final at {fixed.place}, so this value is ignored.", key)
                self.properties[key] = fixed

    def report(self, code: str, cause: str, *keys: str, fix: str = "") -> None:
        """Adds a finding, once, at the first of the keys that is set."""
        if (code, cause) not in self._reported:
            self._reported.add((code, cause))
            places = (self.properties[key].place for key in keys if key in self.properties)
            self.findings.append(finding(code, cause, next(places, Place(self.file)), fix))

    def reject(self, code: str, key: str, reason: str, fix: str = "") -> None:
        """Adds a finding about one property's value."""
        if key in self.refused_keys:
            return
        value = self.peek(key)
        if code not in WARNINGS:
            self.refused_keys.add(key)
        if unset := VARIABLE.search(value):
            fix = f"Define {unset[1]} in this file or in yarn-site.xml; the JVM's own variables are not known offline."
        self.report(code, f"{short(key)} is {quote(value)}, {reason}.", key, fix=fix)

    def is_changed(self, key: str) -> bool:
        """Whether a property that is set differs from the previous file's."""
        return key not in self.previous or self.previous[key].value != self.properties[key].value

    def get(self, key: str) -> str | None:
        found = self.properties.get(key)
        if found is None:
            return self._defaults.get(key)
        return self._substitute(key, found.value) if "${" in found.value else found.value

    def peek(self, key: str) -> str:
        """The value, for advice on a property that Hadoop might never read. It adds no finding."""
        value = self.properties[key].value if key in self.properties else ""
        return (self._expand(key, value) or value) if "${" in value else value

    def guess_integer(self, key: str, default: int) -> int:
        """Like peek: the default stands in for a value that cannot be read."""
        try:
            return java.parse_setting_integer(self.peek(key)) if key in self.properties else default
        except ValueError:
            return default

    def starting_with(self, prefix: str) -> list[str]:
        """The names that start with a prefix, which ends in a dot."""
        names = self._sorted_names
        return names[bisect_left(names, prefix) : bisect_left(names, prefix[:-1] + "/")]

    @cached_property
    def _sorted_names(self) -> list[str]:
        return sorted(self.properties)

    def parse(self, key: str, parser: Callable[[str], _T], default: _T, expected: str) -> _T:
        text = self.get(key)
        if text is None:
            return default
        try:
            return parser(text)
        except ValueError:
            self.reject("bad-number", key, f"which is not {expected}")
            return default

    def integer(self, key: str, default: int = -1) -> int:
        if key not in self.properties and key not in self._defaults:
            return default
        return self.parse(key, java.parse_setting_integer, default, "a whole number of 32 bits")

    def long(self, key: str, default: int = -1) -> int:
        if key not in self.properties:
            return default
        return self.parse(key, lambda text: java.parse_setting_integer(text, 64), default, "a whole number")

    def number(self, key: str, default: float = -1.0) -> float:
        return self.parse(key, java.parse_float, default, "a number") if key in self.properties else default

    def boolean(self, key: str, default: bool = False) -> bool:
        if key not in self.properties:
            return default
        return {"true": True, "false": False}.get(java.trim(self.get(key) or "").lower(), default)

    def entries(self, key: str) -> list[str]:
        """A list, split at commas and line ends."""
        return list(dict.fromkeys(java.tokens((self.get(key) or "").replace("\n", ","), ",")))

    def class_name(self, key: str, choices: Choices) -> str:
        """The class that an untrimmed property names. The first choice is Hadoop's default."""
        name = self.get(key)
        if name is None:
            return available(self.hadoop, choices)[0]
        self.check_class(key, name, choices)
        return name

    def check_class(self, key: str, name: str, choices: Choices) -> None:
        known = available(self.hadoop, choices)
        if name in known:
            return
        if _CLASS_NAME.fullmatch(name) and not name.startswith("org.apache.hadoop."):
            self.reject("custom-class", key, "which is not one of Hadoop's own classes")
            return
        likely = likely_name(name[:200], known, 0.95)
        offered = [choice for choice in known if "." not in choice] or ([likely] if likely else known)
        fix = f"Use {' or '.join(offered)}, with no spaces around it."
        self.reject("unknown-class", key, f"which Hadoop {self.hadoop.version} does not know for this setting", fix)

    def _substitute(self, key: str, value: str) -> str:
        expanded = self._expand(key, value)
        if expanded is None:
            self.refused_keys.add(key)
            self.report(
                "variable-loop", f"{short(key)} still holds variables after {_SUBSTITUTIONS} substitutions.", key
            )
        return value if expanded is None else expanded

    def _expand(self, key: str, value: str) -> str | None:
        text = value
        for __ in range(_SUBSTITUTIONS):
            variable = VARIABLE.search(text)
            replacement = self._variable(variable[1]) if variable else None
            if variable is None or replacement is None:
                return text
            if self.hadoop.keeps_self_reference and variable[0] in replacement:
                return value
            self._expanded += len(replacement)
            if self._expanded > MAX_BYTES:
                cause = f"Variables expand to over {MAX_BYTES >> 20} MiB."
                raise RefusedError("file-too-large", cause, self.properties[key].place)
            text = text[: variable.start()] + replacement + text[variable.end() :]
        return None

    def _variable(self, name: str) -> str | None:
        # The ResourceManager's environment is not known here, so every variable in it counts as unset.
        if self.hadoop.environment_variables and (fallback := _ENVIRONMENT_DEFAULT.fullmatch(name)):
            return fallback[1]
        return self.properties[name].value if name in self.properties else self._defaults.get(name)
