"""What an idle ResourceManager does with one user's application: where it lands, and whether it is accepted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..codes import first_error
from ..hadoop.names import PREFIX
from ..mappings.placement import CHOOSERS, DEFAULT, Choice, Request
from ..mappings.rule import GROUP, PLACE, USER, USER_NAME, Rule
from ..queues.leaves import PRIORITY_ACL
from ..queues.model import MANAGED, PLAN, Queue, Tree
from ..queues.scheduler import RESERVATIONS, Scheduler
from ..reading.config import Config
from .access import Access, User
from .creation import Creator
from .obstacles import rejection, standstill

_OVERRIDE = PREFIX + "queue-mappings-override.enable"


class Outcome(NamedTuple):
    # None where no mapping applies, and the application goes to the queue that it names.
    rule: Rule | None
    # None where there is no such leaf.
    queue: Queue | None
    # Each completes a sentence after "because", or is empty.
    rejection: str = ""
    standstill: str = ""


class NoQueueError(Exception):
    """The message completes a sentence after "because"."""


class Loaded:
    """A scheduler that has loaded a valid configuration."""

    def __init__(self, config: Config, scheduler: Scheduler, tree: Tree, rules: Sequence[Rule]) -> None:
        self.config, self.scheduler, self.tree, self.rules = config, scheduler, tree, rules
        self.overrides = config.boolean(_OVERRIDE)
        # A second after its start, the reservation system renames each default reservation after the queue's path.
        self.reservable_needs_path = config.hadoop.renames_default_reservation and config.boolean(RESERVATIONS)
        self.access = Access(config)
        self.creator = Creator(config, scheduler)
        # As the mappings write them: by name, by path or as a variable.
        self.mapped_parents = {rule.target.rpartition(".")[0] for rule in rules if rule.action == PLACE}
        self._positions: dict[tuple[str, str], list[int]] = {}
        for position, rule in enumerate(rules):
            self._positions.setdefault((rule.kind, rule.matches), []).append(position)

    def _rules_for(self, user: User) -> list[Rule]:
        """By look-up, because a plan asks this for each of the thousands of users that the rules may name."""
        subjects = {(USER, USER_NAME), (USER, user.name), *((GROUP, group) for group in user.groups)}
        positions = (position for subject in subjects for position in self._positions.get(subject, ()))
        return [self.rules[position] for position in sorted(positions)]

    def first_rule_for(self, user: User) -> Rule | None:
        return next(iter(self._rules_for(user)), None)

    def choice(self, user: User, named: str = DEFAULT, rules: Sequence[Rule] = ()) -> Choice | None:
        request = Request(user.name, user.groups, named, self.overrides)
        return CHOOSERS[self.config.hadoop.user_targets](self.tree, rules or self._rules_for(user), request)

    def submit(self, user: User, named: str = DEFAULT) -> Outcome:
        choice = self.choice(user, named)
        rule = choice.rule if choice else None
        try:
            queue = self.leaf_for(choice, named)
        except NoQueueError as cause:
            return Outcome(rule, None, str(cause))
        if not self.access.submitters(queue).include(user):
            return Outcome(rule, queue, f"only {self.access.submitters(queue)} may submit there")
        if not self.access.with_priority(queue).include(user):
            return Outcome(rule, queue, f"its {PRIORITY_ACL} allows only {self.access.with_priority(queue)}")
        refused, waits = (
            rejection(self.config, self.scheduler, queue),
            standstill(self.config, self.scheduler, queue, user.name),
        )
        return Outcome(rule, queue, refused.cause if refused else "", waits.cause if waits else "")

    def leaf_for(self, choice: Choice | None, named: str) -> Queue:
        hadoop = self.config.hadoop
        if choice and choice.rejection:
            raise NoQueueError(choice.rejection)
        if choice:
            named = f"{choice.parent}.{choice.leaf}" if hadoop.creates_named_queue else choice.leaf
        queue = self._find(named)
        if queue is None:
            parent, __, leaf = named.rpartition(".")
            if choice and choice.parent:
                parent, leaf = choice.parent, choice.leaf
            elif not hadoop.creates_named_queue:
                parent = ""
            queue = self._created(parent, leaf, named)
        if queue.kind == PLAN and self.reservable_needs_path:
            if named != queue.path:
                raise NoQueueError(f"the reservable queue {queue.path} is found only by its full path")
            queue = queue.children[0]
        elif queue.kind == PLAN:
            # Hadoop adds this to the name as it was given, so the queue's full path leads nowhere.
            queue = self._find(f"{named}-default") or queue
        if not queue.is_leaf:
            raise NoQueueError(f"{queue.path} is not a leaf")
        maker = queue.parent if queue.is_created else None
        if maker and maker.kind == MANAGED and not (choice and self._find(choice.parent) is maker):
            raise NoQueueError(f"only a mapping to {maker.path} can lead to the queues that it creates")
        return queue

    def _find(self, name: str) -> Queue | None:
        return self.tree.find(name) if self.config.hadoop.full_paths else self.tree.find_short(name)

    def _created(self, parent_name: str, leaf: str, named: str) -> Queue:
        missing = [leaf]
        while parent_name and not self._find(parent_name):
            parent_name, __, name = parent_name.rpartition(".")
            missing.insert(0, name)
        queue = self._find(parent_name)
        # Hadoop 3.3 looks a mapped queue up by its short name, even one that it has just created.
        is_ambiguous = len(self.tree.by_name.get(named, ())) > 1
        if queue is None or is_ambiguous or not all(missing) or not self._may_create(queue, len(missing)):
            raise NoQueueError(f"several queues are named {named}" if is_ambiguous else f"there is no queue {named}")
        for depth, name in enumerate(missing, 1):
            if obstacle := self.creator.obstacle(queue):
                raise NoQueueError(f"{named} is not created: {obstacle.cause}")
            created = self.creator.create(queue, name, is_leaf=depth == len(missing))
            if fault := first_error(created.findings):
                raise NoQueueError(f"the template of {queue.path} has the error {fault.code}")
            queue = created.queue
        return queue

    def _may_create(self, parent: Queue, levels: int) -> bool:
        if parent.kind == MANAGED:
            return levels == 1
        declared = parent
        while declared.is_created and declared.parent:
            declared, levels = declared.parent, levels + 1
        return parent.creates_children and levels <= self.creator.depth(declared)
