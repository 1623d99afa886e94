"""What a change of the queues means for people: their shares, their access, and where their applications land."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...module_utils._wording import grouped, some
from ...module_utils._yarn.advice.usability import over_cluster
from ...module_utils._yarn.mappings.placement import DEFAULT, SOME_USER
from ...module_utils._yarn.mappings.rule import APPLICATION, GROUP
from ...module_utils._yarn.queues.model import RESERVATION, Queue, for_label
from ...module_utils._yarn.running.access import NOBODY, People, User
from ...module_utils._yarn.running.cluster_size import ClusterSize
from ...module_utils._yarn.running.failures import declared_parent, future_queues
from ...module_utils._yarn.running.sizes import Sizes
from ...module_utils._yarn.running.submission import Loaded, NoQueueError
from .._inventory.hiding import Secrets
from .hidden import secret_names

_MOST_NAMES = 8
_NOTHING = "nothing"


def effects(old: Loaded | None, new: Loaded | None, secrets: Secrets) -> list[str]:
    """Nothing is known of a file that Hadoop would refuse."""
    if not old or not new:
        return []
    names = secret_names(secrets, {**old.config.properties, **new.config.properties})
    acls, mappings = ([name for name in names if word in name] for word in ("acl_", "mapping"))
    moves = list(_placement(old, new))
    if moves and mappings:
        moves = ["some applications will land elsewhere, by mappings that are hidden"]
    return [*(secrets.hide_values_of(acls, line) for line in _access(old, new)), *moves]


def share_changes(old: Loaded | None, new: Loaded | None, size: ClusterSize | None = None) -> list[str]:
    """Each queue's guarantee before and after, wherever it changes. Absolute resources need the cluster's size."""
    if not old or not new:
        return []
    before, after = _guarantees(old, size), _guarantees(new, size)
    changes = grouped(
        ((label, before.get((path, label), _NOTHING), after.get((path, label), _NOTHING)), path)
        for path, label in {**after, **before}
    )
    lines = [
        f"guarantee of {', '.join(paths)}{for_label(label)}: {had} -> {gets}"
        for (label, had, gets), paths in changes.items()
        if had != gets
    ]
    if lines and size:
        lines += [cause for cause, __ in over_cluster(new, Sizes(new, size))]
    return lines


def _guarantees(loaded: Loaded, size: ClusterSize | None) -> dict[tuple[str, str], str]:
    """By path and label."""
    sizes = Sizes(loaded, size) if size else None
    return {
        (path, label): _guarantee(loaded, queue, label, sizes)
        for path, queue in loaded.tree.by_path.items()
        if queue.parent and queue.kind != RESERVATION
        for label in queue.capacities
    }


def _guarantee(loaded: Loaded, queue: Queue, label: str, sizes: Sizes | None) -> str:
    share = queue.capacities[label].share
    if sizes and label in sizes.portions:
        portion, total = sizes.portions[label].get(queue), sizes.cluster[label]
        if not portion or not portion.guaranteed.memory:
            return _NOTHING
        memory, vcores = portion.guaranteed
        cores = f", {vcores:,} vcores" if sizes.calculator.counts_cores else ""
        return f"{_percent(memory / total.memory if share is None else share)} ({memory:,} MB{cores})"
    if share is None:
        return f"what {loaded.config.peek(queue.capacities[label].key)} gives"
    return _percent(share) if share else _NOTHING


def _percent(share: float) -> str:
    return f"{share * 100:.4g}%"


def _rights(loaded: Loaded) -> dict[tuple[str, str], People]:
    """By what they may do, and where."""
    leaves = {path: queue for path, queue in loaded.tree.by_path.items() if queue.is_leaf}
    for queue in (created.queue for created in future_queues(loaded) if created.queue.is_leaf):
        leaves.setdefault(f"the queues that {declared_parent(queue).path} creates", queue)
    rights = {}
    for where, queue in leaves.items():
        rights["submit to", where] = loaded.access.submitters(queue)
        rights["kill applications in", where] = loaded.access.killers(queue)
        rights["have a priority (acl_application_max_priority), which every application needs, in", where] = (
            loaded.access.with_priority(queue)
        )
    return rights


def _access(old: Loaded, new: Loaded) -> Iterator[str]:
    had, changes = _rights(old), defaultdict(list)
    for (right, where), now in _rights(new).items():
        before = had.get((right, where), NOBODY if right.startswith("submit") else now)
        if before != now:
            for words in _gains_and_losses(before, now):
                changes[f"{words} {right}"].append(where)
    return (f"{words} {some(places, _MOST_NAMES)}" for words, places in changes.items())


def _gains_and_losses(before: People, now: People) -> Iterator[str]:
    if now.everyone:
        yield "everyone may now"
    elif before.everyone:
        yield "everyone loses the right to" if now == NOBODY else f"everyone but {now} loses the right to"
    else:
        for first, second, words in ((now, before, "may now"), (before, now, "may no longer")):
            people = People(first.users - second.users, first.groups - second.groups)
            if people != NOBODY:
                yield f"{people} {words}"


def _placement(old: Loaded, new: Loaded) -> Iterator[str]:
    """Who is in which group is not known, so each user and each group that a rule names is tried alone."""
    named = (rule for rule in (*new.rules, *old.rules) if rule.kind != APPLICATION and not rule.is_for_everyone)
    subjects = {
        f"the {rule.kind} {rule.matches}": User(SOME_USER, (rule.matches,))
        if rule.kind == GROUP
        else User(rule.matches)
        for rule in named
    }
    subjects["all other users" if subjects else "all users"] = User(SOME_USER)
    moves = defaultdict(list)
    for who, user in subjects.items():
        before, now = _destination(old, user), _destination(new, user)
        if before != now:
            moves[before, now].append(who)
    for (before, now), people in moves.items():
        future = f"will land in {now}" if now else "will be rejected"
        past = f"now land in {before}" if before else "are now rejected"
        yield f"applications of {some(people, _MOST_NAMES)}, which {past}, {future}"
    if new.overrides != old.overrides and new.rules:
        yield f"the mappings will {'also' if new.overrides else 'no longer'} move applications that name a queue"


def _destination(loaded: Loaded, user: User) -> str:
    try:
        return loaded.leaf_for(loaded.choice(user), DEFAULT).path
    except NoQueueError:
        return ""


def queue_changes(
    added: Iterable[str], removed: Iterable[str], converted: Iterable[str], created_on_demand: Iterable[str] = ()
) -> list[str]:
    """For a live plan and for diff. The last are removed too."""
    return [
        *(f"add {path}" for path in added),
        *(f"stop, drain and remove {path}" for path in removed),
        *(f"stop, drain and remove {path}, which Hadoop created on demand" for path in created_on_demand),
        *(f"stop and drain {path}, to make it a parent" for path in converted),
    ]
