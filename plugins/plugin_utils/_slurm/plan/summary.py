"""A plan as the operator reads it: everything that the run will do, and the changed files as a diff."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypedDict

from ....module_utils._findings import Place
from ....module_utils._host.files import ABSENT, FILE
from ....module_utils._host.munge import KEY as MUNGE_KEY
from ....module_utils._slurm.accounts.review import NEW_DATABASE, Review, command_text
from ....module_utils._slurm.conf.config import Line
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.versions import version_text
from ..._munge.plan import MungePlan, MungeWork
from ..desired.host import RECORD
from ..model.memory import memory_lines
from ..model.model import Model
from .by_hand import hand_edit, live_edit_lines
from .changes import ACTION_TEXTS, Difference
from .cluster_plan import ClusterPlan
from .job_risks import JobRisk
from .recovery import expects_database
from .retirement import Departure
from .work import has_content

_KEPT_NAMED = 40
_LISTING_VERBS = ("write", "remove", "start", "enable", "replace")
_MOST_SHOWN = 3
_WORD = re.compile(r"[a-z0-9_]{4,}")


class FileDiff(TypedDict):
    """In the form that Ansible's --diff shows."""

    before_header: str
    before: str
    after_header: str
    after: str


def title(plan: ClusterPlan) -> str:
    return model_title(plan.model)


def model_title(model: Model) -> str:
    return f"{model.name} (Slurm {version_text(model.facts.version)})"


def plan_lines(plan: ClusterPlan) -> list[str]:
    """Returns no line where the run has nothing to do."""
    kept = kept_account_lines(plan.observed.controller["kept_accounts"], plan.model)
    return [plan.model.secrets.hide(line) for line in (*host_lines(plan), *account_lines(plan), *kept)]


def host_lines(plan: ClusterPlan) -> list[str]:
    """All but the accounts, with no secret hidden yet."""
    lines = []
    if plan.has_work and plan.work:
        changes = plan.differences if plan.observed.has_run else []
        verified = plan.observed.verified
        lacking = dict.fromkeys(key.name for work in plan.work.values() for key in work.keys)
        lines = [
            *change_lines(changes, plan.job_risks),
            *(memory_lines(plan.model.memory_reasons, verified, plan.meaning) if verified else ()),
            *(live_edit_lines(plan.observed, plan.meaning) if plan.reloads_controller else ()),
            *new_munge_key(plan.munge),
            *(f"generate the {name} key" for name in lacking if not plan.keys[name].holder),
            *by_action({host: list(_steps(plan, host)) for host in plan.work}),
            *by_action({host: list(_departure_actions(each)) for host, each in plan.departures.items()}),
        ] or ["check the cluster, and update its record on the controller"]
    return lines


def change_lines(changes: list[Difference], risks: list[JobRisk]) -> list[str]:
    return [
        *(f"{change.text} ({ACTION_TEXTS[change.action]})" for change in changes),
        *(f"{risk.what} can end jobs, so the run checks the queue first" for risk in risks),
    ]


def kept_account_lines(kept: list[str], model: Model) -> list[str]:
    """For what the inventory once declared of accounts, and what the run leaves in place."""
    if not kept:
        return []
    why = "" if model.cluster.options["slurm_prune_accounts"] else ", because slurm_prune_accounts is false"
    more = [f"and {len(kept) - _KEPT_NAMED} more"] if len(kept) > _KEPT_NAMED else []
    return [f"keep what the inventory no longer declares{why}:", *(f"  {t}" for t in (*kept[:_KEPT_NAMED], *more))]


def account_lines(plan: ClusterPlan) -> list[str]:
    request, commands = plan.accounts, plan.observed.controller["account_commands"]
    if request is None:
        return []
    if commands is not None:
        is_recorded = commands or plan.observed.controller["are_accounts_recorded"]
        return list(map(command_text, commands)) if is_recorded else ["record which accounts the inventory declares"]
    if expects_database(plan.model, plan.observed) or plan.leavers:
        leaving = [f"take all access from {', '.join(plan.leavers)}"] if plan.leavers else []
        return ["compare the accounts with the inventory once slurmdbd answers, and change what differs", *leaving]
    heading = "declare the accounts once slurmdbd answers. In a new database that is:"
    return [heading, *(f"  {command_text(command)}" for command in Review(NEW_DATABASE, request, {}).commands)]


def new_munge_key(munge: MungePlan) -> list[str]:
    if not munge.work or munge.choice.holder:
        return []
    return [f"{'install the supplied' if munge.choice.fingerprint else 'generate a'} munge key"]


def munge_actions(work: MungeWork, survey: HostSurvey) -> Iterator[str]:
    if work.install:
        yield "install munge"
    if work.write_key:
        yield f"write {MUNGE_KEY}"
    if work.restart:
        is_outdated = survey["units"]["munge"]["outdated"]
        reason = "its package was upgraded" if is_outdated else "it has not loaded the cluster's key"
        yield _restart_step("munge", reason, survey)
    elif work.enable:
        yield "enable munge"


def by_action(steps: Mapping[str, list[str]]) -> list[str]:
    """One line for each step, with the hosts that take it. The lines of the same hosts stand together."""
    hosts_by_step = defaultdict(list)
    for host, own in steps.items():
        for step in own:
            hosts_by_step[step].append(host)
    steps_by_hosts = defaultdict(list)
    for step, hosts in hosts_by_step.items():
        steps_by_hosts[tuple(hosts)].append(step)
    folded = {fold(hosts): _joined(own) for hosts, own in steps_by_hosts.items()}
    return [f"{hosts}: {step}" for hosts, own in folded.items() for step in own]


def _joined(steps: list[str]) -> list[str]:
    """Makes one step of neighbours such as `write a` and `write b`."""
    joined: list[str] = []
    for step in steps:
        verb, __, rest = step.partition(" ")
        if joined and verb in _LISTING_VERBS and joined[-1].startswith(f"{verb} "):
            joined[-1] += f", {rest}"
        else:
            joined.append(step)
    return joined


def diffs(plan: ClusterPlan) -> list[FileDiff]:
    """Every host gets the same shared files, so the controller's stand for all."""
    hide, observed = plan.model.secrets.hide, plan.observed
    config_dir = observed.surveys[observed.state_host]["config_dir"]
    pairs = {name: (observed.controller["files"].get(name, ""), text) for name, text in plan.files.items()}
    shown = {hide(f"{config_dir}/{name}"): (hide(old), hide(new)) for name, (old, new) in pairs.items()}
    return [
        {"before_header": path, "before": old, "after_header": path, "after": new}
        for path, (old, new) in shown.items()
        if old != new
    ]


def _steps(plan: ClusterPlan, host: str) -> Iterator[str]:
    work, survey = plan.work[host], plan.observed.surveys[host]

    def short(path: str) -> str:
        return path.removeprefix(f"{survey['config_dir']}/")

    yield from (f"create the user {user['name']} with uid {user['uid']}" for user in work.users)
    if work.packages:
        yield f"install {', '.join(work.packages)}"
    if host in plan.munge.work:
        yield from munge_actions(plan.munge.work[host], survey)
    yield from (f"stop and disable {name}" for name in work.retire)
    for path in sorted(work.paths, key=lambda path: path.kind in (FILE, ABSENT)):
        if path.inherits:
            yield f"copy the saved state from {path.inherits} to {path.path}"
        elif path.kind == ABSENT:
            yield f"remove {short(path.path)}"
        elif path.path == RECORD:
            continue
        elif has_content(path, survey):
            yield f"give {short(path.path)} the owner {path.owner} and the mode {path.mode:04o}"
        elif not path.is_borrowed and (edit := hand_edit(plan.observed, host, path.path)):
            yield f"overwrite {short(path.path)}, which was {edit}"
        else:
            yield f"write {short(path.path)}" if path.digest else f"create the {path.kind} {path.path}"
    yield from (f"write {short(key.path)}" for key in work.keys)
    yield from (f"open port {port} in firewalld" for port in work.ports)
    if plan.desired[host].manages_database and {"mariadb", "slurmdbd"}.intersection(work.restart):
        yield "prepare slurmdbd's database and user in MariaDB"
    yield from (_restart_step(name, reason, survey) for name, reason in work.restart.items())
    yield from (f"enable {name}" for name in work.enable if name not in work.restart)
    if host in plan.catching_up:
        yield "resume the node, if a failed change has left it drained"


def _departure_actions(departure: Departure) -> Iterator[str]:
    if departure.daemons:
        yield f"stop and disable {', '.join(departure.daemons)}"
    yield from (f"remove {path}" for path in departure.keys)
    yield from (f"{'remove' if path.kind == ABSENT else 'write'} {path.path}" for path in departure.paths)


def _restart_step(name: str, reason: str, survey: HostSurvey) -> str:
    return f"restart {name}, because {reason}" if survey["units"][name]["running"] else f"start {name}"


class Origin(NamedTuple):
    place: Place
    # Such as JobSubmitPlugins=lua.
    text: str


def origins(plan: ClusterPlan) -> list[Origin]:
    old, model = plan.observed.verified, plan.model
    found = [o for line in model.config.slurm.lines for o in _of_line(line, old, plan.meaning)] if old else []
    found += [Origin(model.site_files[name], f"slurm_files.{name}") for name in plan.changed_site_files]
    # Our own defaults and derived values have names in parentheses.
    return [origin for origin in found if not origin.place.file.startswith("(")]


def likely_origins(candidates: Sequence[Origin], cause: str) -> list[Origin]:
    """Those that share most words with the cause. If none shares any, all of them, provided that they are few."""
    words = set(_WORD.findall(cause.lower()))
    scores = {origin: len(words.intersection(_WORD.findall(origin.text.lower()))) for origin in candidates}
    best = [origin for origin, score in scores.items() if score == max(scores.values())]
    return best if len(best) <= _MOST_SHOWN else []


def _of_line(line: Line, old: Meaning, new: Meaning) -> Iterator[Origin]:
    lead = line[0]
    pairs: list[tuple[Mapping[str, object], Mapping[str, object]]]
    if lead.key == "NodeName":
        pairs = [(old.nodes.get(name, {}), new.nodes.get(name, {})) for name in expand(lead.value)]
    elif lead.key == "PartitionName":
        partitions = (each.partitions.get(lead.value) for each in (old, new))
        was, now = ({**each.settings, "Nodes": each.nodes} if each else {} for each in partitions)
        pairs = [(was, now)]
    else:
        if old.settings.get(lead.key) != new.settings.get(lead.key):
            yield Origin(lead.place, f"{lead.key}={lead.value}")
        return
    differing = [(was, now) for was, now in pairs if was != now]
    for setting in line[1:]:
        if any(was.get(setting.key) != now.get(setting.key) for was, now in differing):
            yield Origin(setting.place, f"{lead.key}={lead.value} {setting.key}={setting.value}")
