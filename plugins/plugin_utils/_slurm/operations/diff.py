"""diff: the plan from an earlier rendering to this inventory, made of the same parts as a live plan."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict, cast

from ....module_utils._host import storage
from ....module_utils._host.files import DIRECTORY, FILE, LOG
from ....module_utils._host.messages import UnitState, UserRequest
from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.accounts.members import groups_of
from ....module_utils._slurm.accounts.review import NEW_DATABASE, Review
from ....module_utils._slurm.accounts.settings import SETTINGS
from ....module_utils._slurm.accounts.wording import folded
from ....module_utils._slurm.conf.meaning import Meaning, meaning
from ....module_utils._slurm.conf.redaction import without_passwords
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.protocol.surveys import Accounts, HostSurvey, PathState, Reservations
from ....module_utils._slurm.software.daemons import DAEMONS
from ....module_utils._slurm.software.versions import version_text
from ....module_utils._wording import grouped
from ..desired.cluster import DesiredCluster
from ..desired.host import RECORD, DesiredHostBuilder
from ..desired.resources import DesiredHost, ManagedPath
from ..inventory.cluster import Cluster
from ..model.files import meaning_of_files, shared_files, site_file_without_passwords
from ..model.memory import memory_lines
from ..model.model import Model
from ..plan.access_change import declared_change, may_change_access, with_stand_ins
from ..plan.access_wording import Wording
from ..plan.changes import Difference, changed_values, differences, restarts_for
from ..plan.cluster_plan import accounts_request
from ..plan.job_hazards import hazardous_settings
from ..plan.job_risks import declared_risks
from ..plan.reservations import declared_lines
from ..plan.summary import Action, by_action, change_lines, kept_account_lines, new_key_lines, work_actions
from ..plan.work import WRONG_KEY, host_work, users_to_create

_DBD_FILE = "slurmdbd.conf"


class _LaterFields(TypedDict, total=False):
    """Where an earlier release has left these out, the host counts as having all that it needs."""

    users: list[str]
    # The paths of its keys, directories and logs.
    others: list[str]


class HostOutline(_LaterFields):
    # A hostlist.
    hosts: str
    packages: list[str]
    daemons: list[str]
    # By path, a digest that tells nothing of a secret. It is empty for a file that is compared by meaning.
    files: dict[str, str]
    # By path, the daemons that restart when the file changes.
    readers: dict[str, list[str]]


class _LaterOutline(TypedDict, total=False):
    reservations: Reservations


class ClusterOutline(_LaterOutline):
    """What a rendering holds beside Slurm's own files."""

    files: list[str]
    accounts: Accounts
    hosts: list[HostOutline]


@dataclass
class _Hosts:
    """What the choice of uids goes by."""

    cluster: Cluster
    surveys: dict[str, HostSurvey]
    in_play: list[str]


def outline(desired: DesiredCluster) -> ClusterOutline:
    model = desired.model
    files = shared_files(model.config)
    return {
        "files": [*files, *([_DBD_FILE] if model.config.slurmdbd else [])],
        "accounts": {
            entity: {name: {key: without_passwords(text) for key, text in row.items()} for name, row in rows.items()}
            for entity, rows in model.accounts.items()
        },
        "reservations": model.reservations,
        "hosts": [_host_outline(fold(hosts), own, model, files) for hosts, own in _alike_hosts(desired)],
    }


def diff_lines(
    desired: DesiredCluster,
    new: ClusterOutline,
    new_files: Mapping[str, str],
    old: ClusterOutline | None,
    files: Mapping[str, str],
) -> list[str]:
    """`old` and `files` are the earlier rendering. A release that wrote no outline left only the files."""
    model, version = desired.model, desired.model.facts.version
    model.secrets.add_earlier((), files.values())
    before, after = (meaning_of_files(each, version, has_own_topology=True) for each in (files, new_files))
    if before is None or after is None:
        return ["replace slurm.conf, which cannot be compared because it includes another file"]
    found = differences(before, after, version)
    lines = [
        *change_lines(found, declared_risks(model, before, after)),
        *memory_lines(model.memory_reasons, before, after),
        *(f"{_DBD_FILE}: {text}" for __, text in changed_values(before.slurmdbd, after.slurmdbd)),
        *(
            f"Changing {name} can end jobs, so the run checks the queue first"
            for name in hazardous_settings(before, after)
        ),
    ]
    if old:
        old = {**old, "accounts": _without_hidden(old["accounts"], new["accounts"])}
        lines += [*_host_lines(desired, old, new, found, _rewritten(before, after)), *_account_lines(model, old, new)]
        lines += declared_lines(old.get("reservations", {}), model.reservations, model.secrets)
        lines += _access_lines(model, before, after, old["accounts"], new["accounts"])
    return lines


def _without_hidden(old: Accounts, new: Accounts) -> Accounts:
    """An earlier release left vaulted values out of the outline, so those count as unchanged."""

    def known(row: dict[str, str], now: dict[str, str]) -> dict[str, str]:
        return {
            key: now[key] if HIDDEN in text else text for key, text in row.items() if HIDDEN not in text or key in now
        }

    return {
        entity: {name: known(row, new.get(entity, {}).get(name, {})) for name, row in rows.items()}
        for entity, rows in old.items()
    }


def _alike_hosts(desired: DesiredCluster) -> list[tuple[list[str], DesiredHost]]:
    model = desired.model
    builder, survey = DesiredHostBuilder(desired, dict.fromkeys(shared_files(model.config), "")), _bare_survey(model)
    built = {host: builder.build(host, survey) for host in model.cluster.hosts}
    return [(hosts, built[hosts[0]]) for hosts in grouped((id(own), host) for host, own in built.items()).values()]


def _bare_survey(model: Model) -> HostSurvey:
    """Only what the parts and a host's work read."""
    system = model.facts.system
    survey: dict[str, object] = {
        "os": {"family": system.family, "distribution": system.distribution, "release": system.release},
        "config_dir": model.cluster.config_dir,
        "bin_dir": "",
        "hardware": {"RealMemory": 1 << 20},
        "open_ports": None,
        "slurm": {"controllers": [], "version": version_text(model.facts.version)},
        **{name: {} for name in ("paths", "pam", "record", "users")},
        **{name: [] for name in ("login_users", "taken_ids")},
    }
    return cast(HostSurvey, survey)


def _host_outline(hosts: str, desired: DesiredHost, model: Model, shared: Mapping[str, str]) -> HostOutline:
    def short(path: ManagedPath) -> str:
        return path.path.removeprefix(f"{model.cluster.config_dir}/")

    def digest(path: ManagedPath) -> str:
        if short(path) in (*shared, _DBD_FILE):
            return ""
        is_public = path.mode & 0o004 and not model.secrets.has_file(short(path))
        content = site_file_without_passwords(path.content) if is_public else b""
        return storage.digest(f"{path.mode} {content!r}".encode())[:16]

    files = [path for path in desired.paths if path.kind == FILE and path.path != RECORD]
    return {
        "hosts": hosts,
        "packages": desired.packages,
        "daemons": list(desired.daemons),
        "files": {short(path): digest(path) for path in files},
        "readers": {short(path): list(path.daemons) for path in files if path.daemons},
        "users": desired.users,
        "others": [*(key.path for key in desired.keys), *(p.path for p in desired.paths if p.kind in (DIRECTORY, LOG))],
    }


def _rewritten(old: Meaning, new: Meaning) -> set[str]:
    """The files whose meaning changes."""
    fields = {
        "slurm.conf": ("settings", "nodes", "partitions", "down_nodes"),
        "cgroup.conf": ("cgroup",),
        "gres.conf": ("gres",),
        "topology.conf": ("topology",),
        "topology.yaml": ("topology_yaml",),
        _DBD_FILE: ("slurmdbd",),
    }
    return {name for name, own in fields.items() if any(getattr(old, each) != getattr(new, each) for each in own)}


def _host_lines(
    desired: DesiredCluster, old: ClusterOutline, new: ClusterOutline, found: list[Difference], rewritten: set[str]
) -> list[str]:
    """Each host is taken to be as the earlier rendering says, and its work is then planned as site.yml does."""
    model, kinds = desired.model, _alike_hosts(desired)
    before = {host: each for each in old["hosts"] for host in expand(each["hosts"])}
    samples = {hosts[0]: own for hosts, own in kinds}
    bare = _Hosts(model.cluster, dict.fromkeys(samples, _bare_survey(model)), list(samples))
    users = {user["name"]: user for own in users_to_create(bare, samples, model.slurm_user).values() for user in own}
    actions: dict[str, list[Action]] = {}
    for (hosts, own), now in zip(kinds, new["hosts"]):
        for alike in grouped((id(before.get(host)), host) for host in hosts).values():
            if (was := before.pop(alike[0], None)) is None:
                actions.update({host: [Action("set up this host")] for host in alike})
                continue
            survey = _earlier_survey(model, own, was, now, rewritten, users)
            keys = [key for key in own.keys if not _had(was, key.path)]
            work = host_work(own, survey, restarts_for(found), WRONG_KEY if keys else "")
            work.keys, work.users = keys, [users[name] for name in own.users if name not in survey["users"]]
            actions.update(dict.fromkeys(alike, work_actions(work, own, survey)))
    for host in before.keys() - actions.keys():
        leaving = "remove this host from the cluster, but leave its daemons and keys in place"
        actions[host] = [Action("retire this host" if host in model.cluster.retired else leaving)]
    keys = [key for own in samples.values() for key in own.keys]
    made = (key.name for key in keys if not any(_had(was, key.path) for was in old["hosts"]))
    in_order = {host: actions[host] for host in (*model.cluster.hosts, *actions)}
    return [*new_key_lines(made), *by_action(in_order)]


def _had(was: HostOutline, path: str) -> bool:
    return path in was.get("others", [path])


def _earlier_survey(
    model: Model,
    desired: DesiredHost,
    was: HostOutline,
    now: HostOutline,
    rewritten: set[str],
    users: Mapping[str, UserRequest],
) -> HostSurvey:
    def state(path: ManagedPath, is_current: bool) -> PathState:
        return {
            "type": "directory" if path.kind == DIRECTORY else "file",
            "uid": users[path.owner]["uid"] if path.owner in users else 0,
            "mode": path.mode,
            "digest": path.digest if is_current else "",
            "is_slurms": True,
            "is_empty": False,
        }

    def unit(is_on: bool) -> UnitState:
        return {"exists": is_on, "enabled": is_on, "running": is_on, "starting": False, "outdated": False}

    files = {posixpath.join(model.cluster.config_dir, name): name for name in was["files"]}
    paths: dict[str, PathState | None] = {
        path: state(ManagedPath(path), is_current=False) for path in (*files, *was.get("others", ()))
    }
    for path in desired.paths:
        if name := files.get(path.path):
            paths[path.path] = state(path, was["files"][name] == now["files"].get(name) and name not in rewritten)
        elif path.path == RECORD or (path.kind in (DIRECTORY, LOG) and _had(was, path.path)):
            paths[path.path] = state(path, is_current=True)
    names = users.keys() & was.get("users", users)
    return {
        **_bare_survey(model),
        "record": {"files": list(files)},
        "paths": paths,
        "packages": dict.fromkeys(was["packages"], ""),
        "users": {name: {"uid": users[name]["uid"], "gid": users[name]["gid"]} for name in names},
        "units": {name: unit(name in was["daemons"]) for name in DAEMONS},
    }


def _review(model: Model, old: Accounts, new: Accounts) -> Review:
    """As if the database held just what the earlier rendering declares."""
    request = accounts_request(model, meaning(model.config, model.facts.version))
    request["declared"] = new or request["declared"]
    live = {entity: {**NEW_DATABASE[entity], **old.get(entity, {})} for entity in SETTINGS}
    live["association"] = {"root||": {}, "root|root|": {}, **live["association"]}
    live["association"] = {key: {"Parent": "", **row} for key, row in live["association"].items()}
    return Review(live, request, old)


def _access_lines(model: Model, before: Meaning, after: Meaning, old: Accounts, new: Accounts) -> list[str]:
    if old == new and not may_change_access(before, after):
        return []
    rows = _review(model, with_stand_ins(old), with_stand_ins(new)).states()
    return Wording(declared_change(model, after, before, rows), model.secrets).lines(with_stops=True)


def _account_lines(model: Model, old: ClusterOutline, new: ClusterOutline) -> list[str]:
    if not model.uses_slurmdbd or not (old["accounts"] or new["accounts"]):
        return []
    review = _review(model, old["accounts"], new["accounts"])
    lines = [*folded(review.commands, review.live), *kept_account_lines(review.kept, model)]
    before, after = groups_of(old["accounts"]), groups_of(new["accounts"])
    for account in sorted(name for name in {*before, *after} if before.get(name) != after.get(name)):
        groups = f"the Unix groups {', '.join(after[account])}" if account in after else "no Unix group"
        lines.append(f"the account {account} takes its users from {groups}")
    return [*lines, "the members of Unix groups are not known offline"] if lines and (before or after) else lines
