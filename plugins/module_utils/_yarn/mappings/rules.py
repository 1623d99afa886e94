"""Checks the rules that place an application in a queue, or give a workflow its priority."""

from __future__ import annotations

from ..codes import quote
from ..hadoop import classes, java
from ..hadoop.names import PREFIX
from ..queues.model import Tree
from ..queues.scheduler import reads
from ..reading.config import Config
from .json_rules import json_rules
from .rule import APPLICATION, GROUP, PLACE, USER, Rule
from .targets import TARGET_CHECKS

USER_MAPPINGS = PREFIX + "queue-mappings"
FORMAT = PREFIX + "mapping-rule-format"
_RULES = "yarn.scheduler.queue-placement-rules"
_APPLICATION_MAPPINGS = _RULES + ".app-name"
_WORKFLOWS = "workflow-priority-mappings"


def read_mappings(config: Config, tree: Tree) -> list[Rule]:
    """The rules in force, in their order."""
    hadoop, rules = config.hadoop, _rules(config)
    for rule in rules:
        style = hadoop.application_targets if rule.kind == APPLICATION else hadoop.user_targets
        if rule.action == PLACE and (problem := TARGET_CHECKS[style](tree, rule.target)):
            config.report("mapping-target", f"A mapping leads to {quote(rule.target)}, but {problem}.", rule.key)
    if reads(config, _WORKFLOWS):
        _check_workflows(config)
    return rules


def _rules(config: Config) -> list[Rule]:
    rules = _placement_rules(config)
    if not reads(config, "mapping-rule-format"):
        users = _user_rules(config) if "user-group" in rules else []
        return users + (_application_rules(config) if "app-name" in rules else [])
    if not rules:
        return []
    form = config.get(FORMAT)
    if form == "json":
        return json_rules(config)
    if form not in (None, "legacy"):
        config.reject("mapping-syntax", FORMAT, "which is not a format", "Write legacy or json, with no spaces.")
        return []
    return _user_rules(config) + _application_rules(config)


def _placement_rules(config: Config) -> set[str]:
    """Which of Hadoop's two built-in rules are in force."""
    hadoop = config.hadoop
    listed = [rule for rule in (config.get(_RULES) or "").split(",") if rule] if hadoop.placement_rules else []
    if hadoop.refuses_repeated_rule and len(set(listed)) < len(listed):
        config.reject("mapping-syntax", _RULES, "which repeats a rule", "List each rule once.")
    for rule in listed:
        config.check_class(_RULES, rule, classes.PLACEMENT_RULES)
    if not listed or hadoop.always_maps_users:
        listed.append("user-group")
    return {"user-group", "app-name"}.intersection(listed, classes.available(hadoop, classes.PLACEMENT_RULES))


def _user_rules(config: Config) -> list[Rule]:
    rules = []
    for entry in config.entries(USER_MAPPINGS):
        parts = java.tokens(entry, ":")
        if len(parts) == 3 and parts[0] in ("u", "g"):
            kind = USER if parts[0] == "u" else GROUP
            rules.append(Rule(USER_MAPPINGS, f"the mapping {':'.join(parts)}", kind, parts[1], parts[2]))
        else:
            config.report("mapping-syntax", f"The queue mapping {quote(entry)} cannot be read.", USER_MAPPINGS)
    return rules


def _application_rules(config: Config) -> list[Rule]:
    rules = []
    for entry in config.entries(_APPLICATION_MAPPINGS):
        parts = java.tokens(entry, ":")
        if len(parts) == 2:
            rules.append(Rule(_APPLICATION_MAPPINGS, f"the mapping {entry}", APPLICATION, parts[0], parts[1]))
        else:
            cause = f"The application mapping {quote(entry)} cannot be read."
            config.report("mapping-syntax", cause, _APPLICATION_MAPPINGS, fix="Write APPLICATION:QUEUE.")
    return rules


def _check_workflows(config: Config) -> None:
    for entry in config.entries(PREFIX + _WORKFLOWS):
        try:
            __, __, priority = java.tokens(entry, ":")
            java.parse_integer(priority)
        except ValueError:
            cause = f"The workflow mapping {quote(entry)} cannot be read."
            fix = "Write WORKFLOW:QUEUE:PRIORITY, with a whole number as the priority."
            config.report("mapping-syntax", cause, PREFIX + _WORKFLOWS, fix=fix)
