"""Reads mapping rules in JSON, as leniently as Hadoop's Jackson reader does."""

from __future__ import annotations

import json
from typing import NoReturn

from ..codes import RefusedError
from ..hadoop import java
from ..hadoop.names import PREFIX
from ..reading.config import Config
from ..reading.xmlfile import read_bytes
from .rule import PLACE, REJECT, SET_DEFAULT, SKIP, USER_NAME, Rule

INLINE = PREFIX + "mapping-rule-json"
FILE = PREFIX + "mapping-rule-json-file"

# Each policy, with the part of its target that follows parentQueue.
_POLICIES = {
    "user": "%user",
    "primaryGroup": "%primary_group",
    "secondaryGroup": "%secondary_group",
    "primaryGroupUser": "%primary_group.%user",
    "secondaryGroupUser": "%secondary_group.%user",
    "applicationName": "%application",
    **dict.fromkeys(("specified", "reject", "defaultQueue", "setDefaultQueue", "custom"), ""),
}
_WHOLE_TARGETS = {"specified": "%specified", "defaultQueue": "%default"}
_CHOICES = {
    "type": ("user", "group", "application"),
    "policy": tuple(_POLICIES),
    "fallbackResult": ("skip", "reject", "placeDefault"),
}
_TEXT_FIELDS = ("matches", "parentQueue", "value", "customPlacement")
_NEEDS = {"custom": "customPlacement", "setDefaultQueue": "value"}
_BOOLEAN_WORDS = ("true", "True", "TRUE", "false", "False", "FALSE", "", "null")


def json_rules(config: Config) -> list[Rule]:
    key = INLINE if config.get(INLINE) else FILE
    text = config.get(key)
    if not text:
        return []
    try:
        rules = _rules(text if key == INLINE else read_bytes(java.trim(text)).decode("utf-8-sig"))
    except RefusedError:
        fix = "Put the file at that path on this host, or write the rules in mapping-rule-json."
        config.reject("mapping-json", key, "which cannot be read", fix)
        return []
    except (ValueError, RecursionError) as problem:
        config.report("mapping-json", f"The JSON mapping rules cannot be read: {problem}.", key)
        return []
    read = []
    for number, rule in enumerate(rules, 1):
        try:
            read.append(_rule(key, number, rule))
        except ValueError as problem:
            config.report("mapping-json", f"Mapping rule {number} {problem}.", key)
    return read


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


def _rules(text: str) -> list[object]:
    # Jackson stops at the end of the first value.
    document, __ = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode(text.lstrip(" \t\r\n"))
    rules = document.get("rules", []) if isinstance(document, dict) else None
    if not isinstance(rules, list):
        raise ValueError("they are not an object with a list of rules")
    return rules


def _rule(key: str, number: int, rule: object) -> Rule:
    if not isinstance(rule, dict):
        raise ValueError("is not an object")
    fields: dict[str, str] = {}
    for name in (*_CHOICES, *_TEXT_FIELDS):
        value = rule.get(name)
        if isinstance(value, (list, dict)):
            raise ValueError(f"has a {name} that is not text")
        if value is not None:
            fields[name] = value if isinstance(value, str) else json.dumps(value)
            if name in _CHOICES and value not in _CHOICES[name]:
                raise ValueError(f"has a {name} that is not one of {', '.join(_CHOICES[name])}")
    create = rule.get("create")
    if not (
        create is None or isinstance(create, int) or (isinstance(create, str) and create.strip() in _BOOLEAN_WORDS)
    ):
        raise ValueError("has a create that is not true or false")
    for name in ("type", "matches", "policy"):
        if not fields.get(name):
            raise ValueError(f"has no {name}")
    policy = fields["policy"]
    if fields["type"] == "group" and fields["matches"] == "*":
        raise ValueError("matches the group *, which only a user rule may")
    if policy in _NEEDS and _NEEDS[policy] not in fields:
        raise ValueError(f"has the policy {policy}, but no {_NEEDS[policy]}")
    target = fields[_NEEDS[policy]] if policy in _NEEDS else _WHOLE_TARGETS.get(policy, _POLICIES[policy])
    if _POLICIES[policy] and "parentQueue" in fields:
        target = f"{fields['parentQueue']}.{target}"
    return Rule(
        key,
        f"the JSON mapping rule {number}",
        fields["type"],
        USER_NAME if fields["matches"] == "*" else fields["matches"],
        target,
        policy if policy in (REJECT, SET_DEFAULT) else PLACE,
        creates=policy != "defaultQueue" and str(create).strip().lower() not in ("false", "0"),
        fallback=fields.get("fallbackResult", SKIP),
    )
