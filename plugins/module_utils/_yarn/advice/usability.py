"""Warns about queues that nobody can use, and about mappings that send users to a queue that they cannot use."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._findings import has_errors
from ..codes import quote
from ..hadoop.names import CREATES_LEAVES, CREATES_QUEUES, PREFIX, short
from ..hadoop.resources import MEMORY, VCORES, is_absolute
from ..mappings.placement import DEFAULT, SOME_USER
from ..mappings.rule import APPLICATION, GROUP, PLACE, Rule
from ..queues.capacity import AM_PERCENT
from ..queues.model import MANAGED, PLAN, RESERVATION, RUNNING, Queue, for_label
from ..queues.settings import LIFETIMES, SUBMIT
from ..reading.config import Config
from ..running.access import NOBODY, User
from ..running.creation import Created
from ..running.failures import declared_parent, in_template_words
from ..running.obstacles import Obstacle, lineage, rejection, standstill
from ..running.sizes import Sizes
from ..running.submission import Loaded, NoQueueError
from .overruled import overruled

# A list or a pattern. A group's name may hold spaces, though not at its ends.
_NOT_ONE_NAME = re.compile(r"[,;|*]|^\s|\s$")


def advise_on_use(loaded: Loaded, sizes: Sizes | None) -> None:
    config = loaded.config
    for queue in loaded.tree.by_path.values():
        if queue.state != RUNNING:
            continue
        for cause, fix, keys in overruled(config, queue):
            config.report("property-ignored", cause, *keys, fix=fix)
        if queue.is_leaf:
            declared = queue.parent if queue.parent and queue.kind == RESERVATION else queue
            if found := _obstacle(loaded, queue):
                code, (cause, fix, keys) = found
                config.report(code, cause, *keys, declared.declaration, fix=fix)
            elif sizes:
                _check_size(loaded, declared, sizes)
        elif (queue.kind == MANAGED or queue.creates_children) and (obstacle := loaded.creator.obstacle(queue)):
            cause, fix, keys = obstacle
            config.report("property-ignored", f"No queue is created on demand, because {cause}.", *keys, fix=fix)
        elif queue.kind == PLAN and loaded.reservable_needs_path:
            cause = f"Hadoop {config.hadoop.version} finds the reservable queue {queue.path} only by its full path."
            config.report("hadoop-defect", cause, queue.prefix + "reservable", fix=f"Submit to {queue.path}.")
    if sizes:
        for cause, key in over_cluster(loaded, sizes):
            config.report("capacity-unreachable", cause, key, fix="Lower it, unless the cluster is about to grow.")
    for rule in loaded.rules:
        if rule.kind != APPLICATION and _is_reached(loaded, rule) and rule.action == PLACE:
            _check_mapping(loaded, rule)
        elif rule.kind == APPLICATION and rule.action == PLACE and (target := loaded.tree.find(rule.target)):
            _check_running(config, rule, target)


def advise_on_template(loaded: Loaded, created: Created) -> None:
    config, queue, parent = loaded.config, created.queue, declared_parent(created.queue)
    if not queue.is_leaf or parent.state != RUNNING or has_errors(created.findings):
        return
    if found := _obstacle(loaded, queue):
        code, (cause, fix, keys) = found
        switches = (parent.prefix + CREATES_LEAVES, parent.prefix + CREATES_QUEUES)
        cause, fix = in_template_words(cause, created), in_template_words(fix, created)
        config.report(code, cause, *(created.origins.get(key, key) for key in keys), *switches, fix=fix)
    for cause, fix, keys in overruled(created.config, queue):
        if key := created.origins.get(keys[0]):
            config.report("property-ignored", in_template_words(cause, created), key, fix=fix)
    _check_recovery(config, created)
    for key in (created.origins.get(queue.prefix + name) for name in LIFETIMES):
        if key and config.guess_integer(key, 0) > 0 and not config.hadoop.creates_queue_early:
            cause = f"{short(key)} does not apply to the application that creates the queue."
            config.report(
                "property-ignored", cause, key, fix="If every application needs a lifetime, declare the queues."
            )
            break


def over_cluster(loaded: Loaded, sizes: Sizes) -> Iterator[tuple[str, str]]:
    """Where absolute resources add up to more than a partition has: a sentence, and the largest one's property."""
    for label, size in sizes.cluster.items():
        capacities = [child.capacities[label] for child in loaded.tree.root.children if label in child.capacities]
        for resource, have, unit in ((MEMORY, size.memory, "MB"), (VCORES, size.vcores, "vcores")):
            asked = {capacity.key: capacity.resources.get(resource, 0) for capacity in capacities}
            if sum(asked.values()) > have and (resource == MEMORY or sizes.calculator.counts_cores):
                largest = max(asked, key=asked.__getitem__)
                cause = (
                    f"The children of root{for_label(label)} ask for {sum(asked.values()):,} {unit}, but the nodes "
                    f"have {have:,}, so Hadoop scales every guarantee down. The largest is {short(largest)}."
                )
                yield cause, largest
                break


def _check_recovery(config: Config, created: Created) -> None:
    """Hadoop creates the queue of a recovered application before any node has registered (YARN-11682)."""
    parent, key = created.queue.parent, created.origins.get(created.queue.prefix + "capacity")
    recovers = config.site is None or config.boolean("yarn.resourcemanager.recovery.enabled")
    is_managed = parent is not None and parent.kind == MANAGED and config.hadoop.checks_template_mode
    if key and parent and is_managed and recovers and is_absolute(config.peek(key)):
        cause = (
            f"A queue that {parent.path} creates from absolute resources comes back with a capacity of 0 "
            "when the ResourceManager recovers its applications, at a restart or a failover."
        )
        config.report("hadoop-defect", cause, key, fix="Use percentages for that parent and its template.")


def _obstacle(loaded: Loaded, queue: Queue) -> tuple[str, Obstacle] | None:
    """With its finding's code, and its cause as a sentence."""
    if found := rejection(loaded.config, loaded.scheduler, queue):
        return "queue-rejects-all", found._replace(cause=f"Every application is rejected, because {found.cause}.")
    if found := standstill(loaded.config, loaded.scheduler, queue):
        return "queue-starts-nothing", found._replace(cause=f"No application starts, because {found.cause}.")
    if loaded.access.submitters(queue) == NOBODY:
        keys = (queue.prefix + SUBMIT, f"{PREFIX}root.{SUBMIT}")
        return "acl-admits-nobody", Obstacle(f"Nobody may submit to {queue.path}.", "", keys)
    return None


def _check_size(loaded: Loaded, queue: Queue, sizes: Sizes) -> None:
    label = queue.label_expression or ""
    portion = sizes.portions.get(label, {}).get(queue)
    if portion is None:
        return
    config, capacity = loaded.config, queue.capacities[label]
    who, room = queue.path + for_label(label), sizes.calculator.containers(portion.maximum)
    if not room:
        cause = f"No application starts, because the maximum of {who} is below one container on this cluster."
        config.report("queue-starts-nothing", cause, capacity.maximum_key, queue.declaration, fix="Raise it.")
    # A reservable queue's other sizes change with its reservations.
    if not room or not queue.is_leaf:
        return
    leaf = sizes.of_leaf(queue, label)
    if leaf.running_per_user == 0:
        cause = (
            f"Every application is rejected, because {who} allows each user 0 applications on a cluster of this size."
        )
        config.report("queue-rejects-all", cause, capacity.key, queue.declaration)
    elif room > 2 and sizes.calculator.containers(leaf.masters) < 2:
        cause = f"{who} has {leaf.masters.memory} MB for application masters, so one application runs at a time."
        keys = (capacity.prefix + AM_PERCENT, queue.prefix + AM_PERCENT, PREFIX + AM_PERCENT, capacity.key)
        config.report("one-master-fits", cause, *keys)


def _subject(rule: Rule) -> User:
    if rule.kind == GROUP:
        return User(SOME_USER, (rule.matches,))
    return User(SOME_USER if rule.is_for_everyone else rule.matches)


def _named(rule: Rule) -> str:
    return rule.name[0].upper() + rule.name[1:]


def _is_reached(loaded: Loaded, rule: Rule) -> bool:
    """Reports a rule that matches nobody, or only those whom an earlier rule has sent to a queue of its own naming."""
    if _NOT_ONE_NAME.search(rule.matches):
        cause = f"{_named(rule)} never applies, because Hadoop takes {quote(rule.matches)} as one {rule.kind}'s name."
        loaded.config.report("mapping-unused", cause, rule.key, fix=f"Write one rule for each {rule.kind}.")
        return False
    first = loaded.first_rule_for(_subject(rule))
    is_final = first is not None and first.action == PLACE and "%" not in first.target
    if first and first is not rule and is_final and loaded.tree.find(first.target):
        cause = f"{_named(rule)} never applies, because {first.name} comes first."
        loaded.config.report("mapping-unused", cause, rule.key, fix="Move it before that one, or remove it.")
        return False
    return True


def _check_running(config: Config, rule: Rule, queue: Queue) -> None:
    if stopped := [each for each in lineage(queue) if each.state != RUNNING and not each.is_created]:
        cause = f"{_named(rule)} leads to {declared_parent(queue).path}, which is stopped, so those applications fail."
        config.report("mapping-stopped", cause, rule.key, stopped[-1].prefix + "state")


def _check_mapping(loaded: Loaded, rule: Rule) -> None:
    is_group, user = rule.kind == GROUP, _subject(rule)
    choice, name = loaded.choice(user, rules=[rule]), _named(rule)
    if choice and ("%" in choice.leaf or ("." in choice.leaf and not choice.parent and choice.leaf == rule.target)):
        if choice.leaf.startswith("%application") or loaded.tree.find_short(choice.leaf):
            return
        cause = f"{name} leads to a queue literally named {choice.leaf} on Hadoop {loaded.config.hadoop.version}."
        loaded.config.report("mapping-literal", cause, rule.key)
        return
    if choice is None:
        return
    try:
        queue = loaded.leaf_for(choice, DEFAULT)
    except NoQueueError:
        return
    # Where the target has a variable, the choice may be only the fallback for a user who has no queue.
    if "%" not in rule.target or queue.is_created:
        _check_running(loaded.config, rule, queue)
    if rule.is_for_everyone:
        return
    # Who is in which group is not known, so a list that might include them is given the benefit of the doubt.
    submitters, named = loaded.access.submitters(queue), loaded.access.named_by(SUBMIT, queue)
    if submitters != NOBODY and not submitters.include(user) and not (named.users if is_group else named.groups):
        loaded.config.report(
            "mapping-forbidden", f"{name} leads to {queue.path}, where only {submitters} may submit.", rule.key
        )
