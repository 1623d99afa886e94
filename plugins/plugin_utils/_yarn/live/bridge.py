"""The configuration in which a queue that moves and its successor both exist, so that applications can cross."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ....module_utils._findings import Finding, Place
from ....module_utils._wording import grouped
from ....module_utils._yarn.codes import first_error
from ....module_utils._yarn.hadoop.acl import is_wildcard
from ....module_utils._yarn.hadoop.names import LABELS, PREFIX
from ....module_utils._yarn.hadoop.versions import Hadoop
from ....module_utils._yarn.host.queues import ancestors, parent_of
from ....module_utils._yarn.judge import judge
from ....module_utils._yarn.mappings.json_rules import INLINE
from ....module_utils._yarn.mappings.placement import DEFAULT
from ....module_utils._yarn.mappings.rule import APPLICATION, GROUP, PLACE, SET_DEFAULT, SKIP, USER, USER_NAME, Rule
from ....module_utils._yarn.mappings.rules import FORMAT
from ....module_utils._yarn.queues.model import PLAN, RUNNING, STOPPED
from ....module_utils._yarn.reading.xmlfile import Properties, Property
from ....module_utils._yarn.running.submission import Loaded

# Ends the name that a leaf has for a moment, where it cannot exist beside its successor.
DETOUR = "-moving"
# The capacities to try for a queue that is leaving. With the first it keeps its own, which weights allow.
_TOKEN = "[memory={},vcores=0]"
_CAPACITIES = ("", "0", "0w", _TOKEN.format(0), _TOKEN)
_MEGABYTES = re.compile(r"(memory(?:-mb)?=)(\d+)(?=\s*[,\]])")
_ADMINISTRATORS = f"{PREFIX}root.acl_administer_queue"
_PLACE = Place("(plan)")


class Bridge(NamedTuple):
    """Three configurations to load in turn, so that no application is rejected on its way to a queue."""

    # The old queues, with mappings that two queues of one name do not disturb: a refresh changes the mappings last.
    prepared: Properties | None
    # The new queues and mappings, with the old queues that hold the sources. Then the same with those stopped.
    running: Properties
    stopped: Properties


class NoBridgeError(Exception):
    def __init__(self, refusal: Finding | None) -> None:
        super().__init__(refusal.message if refusal else "")


class Bridges:
    """`mover` is the user who moves the applications."""

    def __init__(self, hadoop: Hadoop, site: Properties, mover: str) -> None:
        self._hadoop, self._site, self._mover = hadoop, site, mover

    def bridge(self, before: Properties, after: Properties, sources: Collection[str]) -> Bridge:
        old, new = self._loaded(before), self._loaded(after)
        tops = dict.fromkeys(
            [each for each in (path, *ancestors(path)) if each not in new.tree.by_path][-1] for path in sources
        )
        families = grouped((parent_of(top), top) for top in tops)
        for parent in families:
            # Its children's capacities add up only all together.
            if new.tree.by_path[parent].is_leaf:
                families[parent] = [child.path for child in old.tree.by_path[parent].children]
        leaving = {
            parent: [path for path in old.tree.by_path if not set(family).isdisjoint((path, *ancestors(path)))]
            for parent, family in families.items()
        }
        names = {old.tree.by_path[path].name for paths in leaving.values() for path in paths} & new.tree.by_name.keys()
        properties, prepared = _unambiguous(new, names), _unambiguous(old, names)
        # Not even an administrator of the cluster may move an application to a queue without a right there.
        if _ADMINISTRATORS in new.config.properties and not is_wildcard(acl := new.config.peek(_ADMINISTRATORS)):
            joint = "" if acl.startswith(" ") else ","
            properties = {**properties, _ADMINISTRATORS: Property(self._mover + joint + acl, _PLACE)}
        for parent, paths in leaving.items():
            tries = (_with_leaving(properties, before, parent, paths, capacity) for capacity in _CAPACITIES)
            properties = self._first_valid(tries)
        queues = (old.tree.by_path[path] for paths in leaving.values() for path in paths)
        states = {
            queue.prefix + "state": Property(queue.state, _PLACE)
            for queue in queues
            if all(
                new.tree.by_path[each].state == RUNNING for each in ancestors(queue.path) if each in new.tree.by_path
            )
        }
        return Bridge(None if prepared == before else prepared, {**properties, **states}, properties)

    def detour(self, properties: Properties, leaves: Collection[str]) -> Properties:
        """The same configuration, in which these leaves have their temporary names."""
        loaded, renamed = self._loaded(properties), dict(properties)
        for path in leaves:
            queue = loaded.tree.by_path[path]
            own = {key: renamed.pop(key) for key in properties if key.startswith(queue.prefix)}
            # After a failover in the middle of a move, the temporary queue is there already.
            if path + DETOUR not in loaded.tree.by_path:
                renamed.pop(f"{PREFIX}{path}{DETOUR}.state", None)
                renamed.update({f"{PREFIX}{path}{DETOUR}.{key.removeprefix(queue.prefix)}": own[key] for key in own})
            siblings = queue.parent.children if queue.parent else []
            names = (each.name + (DETOUR if each.path in leaves else "") for each in siblings)
            renamed[queue.declaration] = Property(",".join(dict.fromkeys(names)), _PLACE)
        rules = [
            rule._replace(target=rule.target + DETOUR)
            if any(f".{path}".endswith(f".{rule.target}") for path in leaves)
            else rule
            for rule in loaded.rules
        ]
        return {**renamed, **_written(loaded, rules)}

    def _loaded(self, properties: Properties) -> Loaded:
        verdict = judge(properties, self._hadoop, site=self._site)
        if not verdict.loaded:
            raise NoBridgeError(first_error(verdict.findings))
        return verdict.loaded

    def _first_valid(self, tries: Iterator[Properties]) -> Properties:
        refusals = []
        for properties in tries:
            verdict = judge(properties, self._hadoop, site=self._site)
            if verdict.valid:
                return properties
            refusals.append(first_error(verdict.findings))
        raise NoBridgeError(refusals[0])


def _with_leaving(
    properties: Properties, before: Properties, parent: str, paths: Sequence[str], capacity: str
) -> Properties:
    prefixes = tuple(f"{PREFIX}{path}." for path in paths)
    own = {key: found for key, found in before.items() if key.startswith(prefixes)}
    if capacity:
        dropped = (f".{LABELS}", ".default-node-label-expression", ".maximum-capacity")
        own = {key: found for key, found in own.items() if not any(word in key for word in dropped)}
        for prefix in prefixes:
            megabytes = sum(each.startswith(prefix) for each in prefixes)
            own[f"{prefix}capacity"] = Property(capacity.format(megabytes), _PLACE)
    if capacity == _TOKEN:
        # Where no memory at all counts as a percentage, the parents need room for a megabyte each.
        for key in {f"{PREFIX}{path}.capacity" for path in (parent, *ancestors(parent))} & properties.keys():
            more = _MEGABYTES.sub(lambda found: f"{found[1]}{int(found[2]) + len(paths)}", properties[key].value)
            properties = {**properties, key: properties[key]._replace(value=more)}
    # A queue without a guarantee would be the first to lose its containers, and would accept no application.
    settings = {"state": STOPPED, "disable_preemption": "true", "maximum-applications": "10000"}
    own.update({prefix + name: Property(value, _PLACE) for prefix in prefixes for name, value in settings.items()})
    listing = f"{PREFIX}{parent}.queues"
    names = [properties[listing].value] if listing in properties else []
    names += [path.rpartition(".")[2] for path in paths if parent_of(path) == parent]
    return {**properties, **own, listing: Property(",".join(names), _PLACE)}


def _unambiguous(loaded: Loaded, names: Collection[str]) -> Properties:
    """Hadoop finds no queue by a short name that two have. So the mappings lead such a name to its full path."""
    paths = {name: queue.path for name in sorted(names) if (queue := loaded.tree.find(name))}
    if not paths:
        return loaded.config.own
    rules, hadoop = list(loaded.rules), loaded.config.hadoop
    override: Properties = {}
    # A rule cannot lead to a reservable queue, and so cannot stand for every queue that a user may name.
    has_plans = any(queue.kind == PLAN for queue in loaded.tree.by_path.values())
    if hadoop.creates_named_queue and not has_plans:
        named = Rule(INLINE, "", USER, USER_NAME, "%specified", fallback=SKIP)
        rules = [*rules, named] if loaded.overrides else [named, *rules]
        rules += [named._replace(target=DEFAULT)] if DEFAULT in paths else []
        override = {f"{PREFIX}queue-mappings-override.enable": Property("true", _PLACE)}
    spelt_out = [each for rule in rules for each in _spelt_out(rule, paths, hadoop.creates_named_queue)]
    return {**loaded.config.own, **override, **_written(loaded, spelt_out)}


def _spelt_out(rule: Rule, paths: Mapping[str, str], may_skip: bool) -> Iterator[Rule]:
    first, dot, rest = rule.target.partition(".")
    if first.startswith("%") and may_skip and rule.action == PLACE:
        yield rule._replace(fallback=SKIP)
        for parent in dict.fromkeys(map(parent_of, paths.values())):
            yield rule._replace(target=f"{parent}.{rule.target}", creates=bool(rest) and rule.creates, fallback=SKIP)
    yield rule._replace(target=paths.get(first, first) + dot + rest)


def _written(loaded: Loaded, rules: Sequence[Rule]) -> Properties:
    """The properties that put these rules in force. From Hadoop 3.4 only JSON can hold them all."""
    if list(rules) == list(loaded.rules):
        return {}
    if loaded.config.hadoop.creates_named_queue:
        texts = {FORMAT: "json", INLINE: json.dumps({"rules": list(map(_as_json, rules))})}
    else:
        entries = grouped((rule.key, _as_entry(rule)) for rule in rules)
        texts = {key: ",".join(each) for key, each in entries.items()}
    return {key: Property(text, _PLACE) for key, text in texts.items()}


def _as_entry(rule: Rule) -> str:
    return f"{'' if rule.kind == APPLICATION else f'{rule.kind[0]}:'}{rule.matches}:{rule.target}"


def _as_json(rule: Rule) -> dict[str, object]:
    is_for_all = rule.kind != GROUP and rule.matches in (USER_NAME, "%application")
    return {
        "type": rule.kind,
        "matches": "*" if is_for_all else rule.matches,
        "policy": "custom" if rule.action == PLACE else rule.action,
        "value" if rule.action == SET_DEFAULT else "customPlacement": rule.target,
        "create": rule.creates,
        "fallbackResult": rule.fallback,
    }
