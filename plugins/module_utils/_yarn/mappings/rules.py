"""Checks the rules that place an application in a queue, or give a workflow its priority."""

from __future__ import annotations

from ..codes import quote
from ..hadoop import classes, java
from ..hadoop.names import PREFIX
from ..queues.model import Tree
from ..queues.scheduler import reads
from ..reading.config import Config
from .json_rules import json_targets
from .targets import TARGET_CHECKS

USER_MAPPINGS = PREFIX + "queue-mappings"
FORMAT = PREFIX + "mapping-rule-format"
_RULES = "yarn.scheduler.queue-placement-rules"
_APPLICATION_MAPPINGS = _RULES + ".app-name"
_WORKFLOWS = "workflow-priority-mappings"


def check_mappings(config: Config, tree: Tree) -> None:
    hadoop = config.hadoop
    for key, target in _targets(config):
        style = hadoop.application_targets if key == _APPLICATION_MAPPINGS else hadoop.user_targets
        if problem := TARGET_CHECKS[style](tree, target):
            config.report("mapping-target", f"A mapping leads to {quote(target)}, but {problem}.", key)
    if reads(config, _WORKFLOWS):
        _check_workflows(config)


def _targets(config: Config) -> list[tuple[str, str]]:
    """Each queue that a rule in force leads to, with the property that holds the rule."""
    rules = _placement_rules(config)
    if not reads(config, "mapping-rule-format"):
        users = _user_targets(config) if "user-group" in rules else []
        return users + (_application_targets(config) if "app-name" in rules else [])
    if not rules:
        return []
    form = config.get(FORMAT)
    if form == "json":
        return json_targets(config)
    if form not in (None, "legacy"):
        config.reject("mapping-syntax", FORMAT, "which is not a format", "Write legacy or json, with no blanks.")
        return []
    return _user_targets(config) + _application_targets(config)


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


def _user_targets(config: Config) -> list[tuple[str, str]]:
    targets = []
    for entry in config.entries(USER_MAPPINGS):
        parts = java.tokens(entry, ":")
        if len(parts) == 3 and parts[0] in ("u", "g"):
            targets.append((USER_MAPPINGS, parts[2]))
        else:
            config.report("mapping-syntax", f"The queue mapping {quote(entry)} cannot be read.", USER_MAPPINGS)
    return targets


def _application_targets(config: Config) -> list[tuple[str, str]]:
    targets = []
    for entry in config.entries(_APPLICATION_MAPPINGS):
        parts = java.tokens(entry, ":")
        if len(parts) == 2:
            targets.append((_APPLICATION_MAPPINGS, parts[1]))
        else:
            cause = f"The application mapping {quote(entry)} cannot be read."
            config.report("mapping-syntax", cause, _APPLICATION_MAPPINGS, fix="Write APPLICATION:QUEUE.")
    return targets


def _check_workflows(config: Config) -> None:
    for entry in config.entries(PREFIX + _WORKFLOWS):
        try:
            _, _, priority = java.tokens(entry, ":")
            java.parse_integer(priority)
        except ValueError:
            cause = f"The workflow mapping {quote(entry)} cannot be read."
            fix = "Write WORKFLOW:QUEUE:PRIORITY, with a whole number as the priority."
            config.report("mapping-syntax", cause, PREFIX + _WORKFLOWS, fix=fix)
