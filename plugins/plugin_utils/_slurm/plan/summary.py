"""A plan as the operator reads it: everything that the run will do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ....module_utils._findings import Author, Place
from ....module_utils._host import pins
from ....module_utils._host.files import ABSENT, FILE, kept_folder
from ....module_utils._host.munge import KEY as MUNGE_KEY
from ....module_utils._slurm.accounts.review import NEW_DATABASE, Review
from ....module_utils._slurm.accounts.wording import folded
from ....module_utils._slurm.conf.config import Line
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.operating_systems import System
from ....module_utils._slurm.software.versions import version_text
from ....module_utils._wording import grouped, some_lines
from ..._munge.plan import MungePlan, MungeWork
from ..desired.host import RECORD
from ..desired.resources import DesiredHost, ManagedPath
from ..model.memory import memory_lines
from ..model.model import Model
from .access_wording import Wording
from .by_hand import hand_edit, live_edit_lines
from .changes import ACTION_TEXTS, Difference
from .cluster_plan import ClusterPlan
from .file_changes import database_lines
from .job_risks import JobRisk
from .job_tests import test_lines
from .recovery import expects_database
from .retirement import Departure
from .work import Work, has_content

_KEPT_NAMED = 40
_MOST_SHOWN = 3
_WORD = re.compile(r"[a-z0-9_]{4,}")


class Action(NamedTuple):
    """One thing that a host will do, in words. Neighbours that differ only in their item share a line."""

    text: str
    item: str = ""


_UNPINNING = Action("remove the pin of Slurm's packages")


def title(plan: ClusterPlan) -> str:
    return model_title(plan.model)


def model_title(model: Model) -> str:
    return f"{model.name} (Slurm {version_text(model.facts.version)})"


def plan_lines(plan: ClusterPlan) -> list[str]:
    """Returns no line where the run has nothing to do."""
    kept = kept_account_lines(plan.observed.controller["kept_accounts"], plan.model)
    lines = (
        *host_lines(plan),
        *account_lines(plan),
        *kept,
        *plan.reservations.lines(),
        *access_lines(plan),
        *test_lines(plan),
    )
    return [plan.model.secrets.hide(line) for line in lines]


def access_lines(plan: ClusterPlan) -> list[str]:
    """They follow from the other lines and from usage, so the plan's id does not cover them."""
    return Wording(plan.access, plan.model.secrets).lines() if plan.access and plan.access.before else []


def host_lines(plan: ClusterPlan) -> list[str]:
    """All but the accounts, with no secret hidden yet."""
    lines = []
    if plan.has_work and plan.work:
        changes = plan.differences if plan.observed.has_run else []
        verified = plan.observed.verified
        lacking = (key.name for work in plan.work.values() for key in work.keys)
        lines = [
            *change_lines(changes, plan.job_risks),
            *(["load slurmctld a second time, so that it counts the new TRES rightly"] if plan.adds_tres else ()),
            *dict.fromkeys(database_lines(plan)),
            *(memory_lines(plan.model.memory_reasons, verified, plan.meaning) if verified else ()),
            *(live_edit_lines(plan.observed, plan.meaning) if plan.reloads_controller else ()),
            *new_munge_key(plan.munge),
            *new_key_lines(name for name in lacking if not plan.keys[name].holder),
            *by_action({host: _host_actions(plan, host) for host in plan.work}),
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
    return [f"keep what the inventory no longer declares{why}:", *(f"  {t}" for t in some_lines(kept, _KEPT_NAMED))]


def account_lines(plan: ClusterPlan) -> list[str]:
    request, commands = plan.accounts, plan.observed.controller["account_commands"]
    if request is None:
        return []
    if commands is not None:
        is_recorded = commands or plan.observed.controller["are_accounts_recorded"]
        live = plan.observed.controller["access"]["accounts"]
        return folded(commands, live) if is_recorded else ["record which accounts the inventory declares"]
    if expects_database(plan.model, plan.observed) or plan.leavers:
        leaving = [f"take all access from {', '.join(plan.leavers)}"] if plan.leavers else []
        return ["compare the accounts with the inventory once slurmdbd answers, and change what differs", *leaving]
    heading = "declare the accounts once slurmdbd answers. In a new database that is:"
    return [heading, *(f"  {text}" for text in folded(Review(NEW_DATABASE, request, {}).commands))]


def new_key_lines(names: Iterable[str]) -> list[str]:
    return [f"generate the {name} key" for name in dict.fromkeys(names)]


def new_munge_key(munge: MungePlan) -> list[str]:
    if not munge.work or munge.choice.holder:
        return []
    return [f"{'install the supplied' if munge.choice.fingerprint else 'generate a'} munge key"]


def munge_actions(work: MungeWork, survey: HostSurvey) -> Iterator[Action]:
    if work.install:
        yield Action("install munge")
    if work.write_key:
        yield Action("write", str(MUNGE_KEY))
    if work.restart:
        is_outdated = survey["units"]["munge"]["outdated"]
        reason = "its package was upgraded" if is_outdated else "it has not loaded the cluster's key"
        yield _restart_action("munge", reason, survey)
    elif work.enable:
        yield Action("enable", "munge")


def work_actions(
    work: Work,
    desired: DesiredHost,
    survey: HostSurvey,
    munge: MungeWork | None = None,
    edit_of: Callable[[str], str] = lambda __: "",
) -> list[Action]:
    """For site.yml, diff and image alike. `edit_of` says how a file was edited by hand, if it was."""
    actions = [Action(f"create the user {user['name']} with uid {user['uid']}") for user in work.users]
    if work.pin is not None:
        actions.append(_pin_action(work.pin, survey))
    if work.packages:
        actions.append(Action(f"install {', '.join(work.packages)}"))
    if munge:
        actions += munge_actions(munge, survey)
    actions += [Action(f"stop and disable {name}") for name in work.retire]
    paths = sorted(work.paths, key=lambda path: path.kind in (FILE, ABSENT))
    actions += [_path_action(path, survey, edit_of) for path in paths if path.path != RECORD or path.kind == ABSENT]
    actions += [Action("write", _short(key.path, survey)) for key in work.keys]
    actions += [Action(f"open port {port} in firewalld") for port in work.ports]
    if work.prepares_database(desired):
        actions.append(Action("prepare slurmdbd's database and user in MariaDB"))
    actions += [_restart_action(name, reason, survey) for name, reason in work.restart.items()]
    return [*actions, *(Action("enable", name) for name in work.enable if name not in work.restart)]


def by_action(actions: Mapping[str, Iterable[Action]]) -> list[str]:
    """One line for each action, with the hosts that take it. The lines of the same hosts stand together."""
    hosts_of = grouped((action, host) for host, own in actions.items() for action in own)
    lines: list[str] = []
    for hosts, own in grouped((tuple(hosts), action) for action, hosts in hosts_of.items()).items():
        folded = fold(hosts)
        for text, alike in groupby(own, key=lambda action: action.text):
            lines.append(f"{folded}: {text} {', '.join(action.item for action in alike)}".rstrip())
    return lines


def _host_actions(plan: ClusterPlan, host: str) -> list[Action]:
    survey, munge = plan.observed.surveys[host], plan.munge.work.get(host)
    actions = work_actions(plan.work[host], plan.desired[host], survey, munge, partial(hand_edit, plan.observed, host))
    if host in plan.catching_up:
        actions.append(Action("resume the node, if a failed change has left it drained"))
    return actions


def _pin_action(pin: str, survey: HostSurvey) -> Action:
    uses_dnf = System(**survey["os"]).conventions.uses_dnf
    path = pins.DNF_FILE if uses_dnf else f"{pins.APT_FILE} and {pins.APT_PROTECTION}"
    return Action(f"pin Slurm's packages to their release in {path}") if pin else _UNPINNING


def _path_action(path: ManagedPath, survey: HostSurvey, edit_of: Callable[[str], str]) -> Action:
    name = _short(path.path, survey)
    if path.inherits:
        return Action(f"copy the saved state from {path.inherits} to {path.path}")
    if path.kind != ABSENT and has_content(path, survey):
        return Action(f"give {name} the owner {path.owner} and the mode {path.mode:04o}")
    if not path.is_borrowed and (edit := edit_of(path.path)):
        verb = "remove" if path.kind == ABSENT else "overwrite"
        return Action(f"{verb} {name}, which was {edit}, and keep a copy in {kept_folder(path.path)}")
    if path.kind == ABSENT:
        return Action("remove", name)
    return Action("write", name) if path.digest else Action(f"create the {path.kind} {path.path}")


def _short(path: str, survey: HostSurvey) -> str:
    return path.removeprefix(f"{survey['config_dir']}/")


def _departure_actions(departure: Departure) -> Iterator[Action]:
    yield from (Action("stop and disable", name) for name in departure.daemons)
    if departure.has_pin:
        yield _UNPINNING
    yield from (Action("remove", path) for path in departure.keys)
    yield from (Action("remove" if path.kind == ABSENT else "write", path.path) for path in departure.paths)


def _restart_action(name: str, reason: str, survey: HostSurvey) -> Action:
    return Action(f"restart {name}, because {reason}") if survey["units"][name]["running"] else Action("start", name)


class Origin(NamedTuple):
    place: Place
    # Such as JobSubmitPlugins=lua.
    text: str


def origins(plan: ClusterPlan) -> list[Origin]:
    old, model = plan.observed.verified, plan.model
    found = [o for line in model.config.slurm.lines for o in _of_line(line, old, plan.meaning)] if old else []
    found += [
        Origin(model.site_files[name], f"slurm_files.{name}") for name in model.site_files if name in plan.changed_paths
    ]
    return [origin for origin in found if origin.place.author == Author.SITE]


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
