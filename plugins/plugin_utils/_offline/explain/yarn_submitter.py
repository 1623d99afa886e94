"""What one user can do on a YARN cluster: where an application lands, and where that user may submit and kill."""

from __future__ import annotations

from pathlib import Path

from ....module_utils._secrets import HIDDEN
from ....module_utils._yarn.hadoop.names import short
from ....module_utils._yarn.mappings.rule import APPLICATION, Rule
from ....module_utils._yarn.queues.leaves import PRIORITY_ACL
from ....module_utils._yarn.queues.model import PLAN, RESERVATION, RUNNING, Queue
from ....module_utils._yarn.running.access import People, User
from ....module_utils._yarn.running.failures import declared_parent
from ....module_utils._yarn.running.obstacles import lineage, rejection, standstill
from ....module_utils._yarn.running.sizes import Sizes
from ....module_utils._yarn.running.submission import Loaded, Outcome
from ..._yarn.hidden import has_hidden_figures, secret_names
from ..._yarn.model import Model, verdict_on
from .answer import title_of
from .table import columns, near

_HEADINGS = ("QUEUE", "SUBMIT", "KILL", "ONE USER GETS", "AT ONCE", "NOTE")
_OFFLINE = "yarn-site.xml is not read offline. The table assumes yarn.acl.enable=true, and ignores yarn.admin.acl."


def answer(model: Model, user: User, home: Path) -> str:
    who = f"the user {user.name}" + (f" in {', '.join(user.groups)}" if user.groups else "")
    return "\n".join(
        [f"{title_of(model.name, f'Hadoop {model.hadoop.version}')}, and {who}", *_lines(model, user, home)]
    )


def admitted(loaded: Loaded, queue: Queue) -> str:
    """All who pass both the ACLs and acl_application_max_priority, as a submission must."""
    allowed, ranked = loaded.access.submitters(queue), loaded.access.with_priority(queue)
    for few, many in ((allowed, ranked), (ranked, allowed)):
        if few.plus(many) == many:
            return str(few)
    if not (allowed.groups or ranked.groups):
        return str(People(allowed.users & ranked.users))
    return f"{allowed}, as far as {PRIORITY_ACL} allows: only {ranked}"


def hindrance(loaded: Loaded, queue: Queue) -> str:
    """What the queue does to the applications of all whom it admits. The leaves that a parent creates may differ."""
    if not queue.is_leaf:
        stopped = next((each for each in lineage(queue) if each.state != RUNNING), None)
        return f"It rejects every application, because {stopped.path} is stopped." if stopped else ""
    for check, effect in ((rejection, "rejects every"), (standstill, "starts no")):
        if obstacle := check(loaded.config, loaded.scheduler, queue):
            return f"It {effect} application, because {obstacle.cause}."
    return ""


def _lines(model: Model, user: User, home: Path) -> list[str]:
    verdict = verdict_on(model) if model.properties else None
    loaded = verdict.loaded if verdict else None
    if loaded is None:
        return ["Hadoop would refuse these queues." if verdict else "The inventory declares no queue."]
    sizes = Sizes(loaded, model.size) if model.size else None
    queues = [
        queue
        for queue in loaded.tree.by_path.values()
        if queue.kind == PLAN or (queue.is_leaf and queue.kind != RESERVATION)
    ]
    hidden = secret_names(model.secrets, model.properties)
    rows = [_HEADINGS, *(_row(model, loaded, sizes, user, queue, hidden) for queue in queues)]
    notes = [_OFFLINE]
    if not user.groups:
        notes.append(f"{user.name} is taken to be in no group that the queues name. Give yarn_submitter_groups.")
    if spaced := next((group for group in user.groups if " " in group), None):
        notes.append(f"'{spaced}' is taken to be one group. Put commas between groups.")
    if any(rule.kind == APPLICATION for rule in loaded.rules):
        notes.append("Some mapping rules match an application's name, and may place it elsewhere.")
    if sizes is None:
        notes.append("With yarn_cluster_size, the table also shows what one user gets.")
        rows = [(*row[:3], row[-1]) for row in rows]
    return [_landing(loaded, _shown(model, loaded.submit(user), hidden), home, hidden), "", *columns(rows), "", *notes]


def _shown(model: Model, outcome: Outcome, hidden: list[str]) -> Outcome:
    """A reason may list an ACL's members, whose names may be common words."""
    refusal, waiting = (model.secrets.hide_values_of(hidden, why) for why in (outcome.rejection, outcome.standstill))
    return outcome._replace(rejection=refusal, standstill=waiting)


def _name_of(rule: Rule, hidden: list[str]) -> str:
    return "a hidden mapping" if short(rule.key) in hidden else rule.name


def _landing(loaded: Loaded, outcome: Outcome, home: Path, hidden: list[str]) -> str:
    rule, queue = outcome.rule, outcome.queue
    how = "with no mapping"
    if rule:
        how = f"by {_name_of(rule, hidden)} ({near(loaded.config.properties[rule.key].place, home)})"
    where = ""
    if queue:
        where = f"lands in {queue.path}"
        where += f", which {declared_parent(queue).path} creates," if queue.is_created else ""
    if outcome.rejection:
        fate = f"is rejected, because {outcome.rejection}"
    else:
        fate = f"is accepted but never starts, because {outcome.standstill}" if outcome.standstill else "is accepted"
    if not where:
        return f"An application that names no queue is rejected, {how}, because {outcome.rejection}."
    return f"An application that names no queue {where} {how}. It {fate}."


def _row(
    model: Model, loaded: Loaded, sizes: Sizes | None, user: User, queue: Queue, hidden: list[str]
) -> tuple[str, ...]:
    """SUBMIT says whether an application that names the queue is accepted there."""
    needs_path = loaded.reservable_needs_path if queue.kind == PLAN else loaded.config.hadoop.full_paths
    outcome = _shown(model, loaded.submit(user, queue.path if needs_path else queue.name), hidden)
    is_there = outcome.queue is not None and queue in (outcome.queue, outcome.queue.parent)
    if outcome.queue and not is_there:
        note = f"{_name_of(outcome.rule, hidden) if outcome.rule else 'its name'} leads to {outcome.queue.path}"
    else:
        note = outcome.rejection or (outcome.standstill and f"none starts, because {outcome.standstill}")
    may_submit, share, at_once = is_there and not outcome.rejection, "", ""
    label = queue.label_expression or ""
    if sizes and may_submit and queue.is_leaf and queue in sizes.portions.get(label, ()):
        leaf = sizes.of_leaf(queue, label, user.name)
        share = f"{leaf.user.memory} MB" + (f", {leaf.user.vcores} cores" if sizes.calculator.counts_cores else "")
        at_once = str(leaf.running_per_user)
        if has_hidden_figures(model, hidden, queue.path):
            share = at_once = HIDDEN
    answers = ("yes" if may else "no" for may in (may_submit, loaded.access.killers(queue).include(user)))
    return queue.path, *answers, share, at_once, note
