"""diff: the plan from an earlier rendering to this inventory, made of the same parts as a live plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypedDict, cast

from ....module_utils._host import storage
from ....module_utils._host.files import FILE
from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.accounts.review import NEW_DATABASE, Review, command_text
from ....module_utils._slurm.accounts.settings import SETTINGS
from ....module_utils._slurm.conf.meaning import Meaning, meaning
from ....module_utils._slurm.conf.redaction import without_passwords
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.protocol.surveys import Accounts, HostSurvey
from ..desired.cluster import DesiredCluster
from ..desired.host import RECORD, DesiredHostBuilder
from ..desired.resources import DesiredHost, ManagedPath
from ..model.files import meaning_of_files, shared_files, site_file_without_passwords
from ..model.memory import memory_lines
from ..model.model import Model
from ..plan.changes import Difference, changed_values, differences, restarts_for
from ..plan.cluster_plan import accounts_request
from ..plan.job_hazards import hazardous_settings
from ..plan.job_risks import declared_risks
from ..plan.summary import by_action, change_lines, kept_account_lines
from ..plan.work import file_name

_DBD_FILE = "slurmdbd.conf"


class HostOutline(TypedDict):
    # A hostlist.
    hosts: str
    packages: list[str]
    daemons: list[str]
    # By path, a digest that tells nothing of a secret. It is empty for a file that is compared by meaning.
    files: dict[str, str]
    # By path, the daemons that restart when the file changes.
    readers: dict[str, list[str]]


class ClusterOutline(TypedDict):
    """What a rendering holds beside Slurm's own files."""

    files: list[str]
    accounts: Accounts
    hosts: list[HostOutline]


def outline(desired: DesiredCluster) -> ClusterOutline:
    model = desired.model
    files = shared_files(model.config)
    builder, survey = DesiredHostBuilder(desired, dict.fromkeys(files, "")), _assumed_survey(model)
    built: dict[int, DesiredHost] = {}
    hosts = defaultdict(list)
    for host in model.cluster.hosts:
        own = builder.build(host, survey)
        built[id(own)] = own
        hosts[id(own)].append(host)
    return {
        "files": [*files, *([_DBD_FILE] if model.config.slurmdbd else [])],
        "accounts": {
            entity: {name: {key: without_passwords(text) for key, text in row.items()} for name, row in rows.items()}
            for entity, rows in model.accounts.items()
        },
        "hosts": [_host_outline(fold(hosts[key]), own, model, files) for key, own in built.items()],
    }


def review_lines(
    model: Model,
    new: ClusterOutline,
    new_files: Mapping[str, str],
    old: ClusterOutline | None,
    files: Mapping[str, str],
) -> list[str]:
    """`old` and `files` are the earlier rendering. A release that wrote no outline left only the files."""
    version = model.facts.version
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
        lines += [*_host_lines(model, old, new, found, _rewritten(before, after)), *_account_lines(model, old, new)]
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


def _assumed_survey(model: Model) -> HostSurvey:
    """Only what the parts read."""
    system = model.facts.system
    survey: dict[str, object] = {
        "os": {"family": system.family, "distribution": system.distribution, "release": system.release},
        "config_dir": model.cluster.config_dir,
        "bin_dir": "",
        "hardware": {"RealMemory": 1 << 20},
        "open_ports": None,
        **{name: {} for name in ("paths", "pam", "record", "users")},
        "login_users": [],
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
    model: Model, old: ClusterOutline, new: ClusterOutline, found: list[Difference], rewritten: set[str]
) -> list[str]:
    before, after = ({h: each for each in side["hosts"] for h in expand(each["hosts"])} for side in (old, new))
    restarts, known = restarts_for(found), dict[tuple[int, int], list[str]]()
    steps = {}
    for host, own in after.items():
        if (pair := (id(before.get(host)), id(own))) not in known:
            known[pair] = (
                list(_steps(before[host], own, restarts, rewritten)) if host in before else ["set up this host"]
            )
        steps[host] = known[pair]
    for host in before.keys() - after.keys():
        is_retired = host in model.cluster.retired
        steps[host] = [
            "retire this host"
            if is_retired
            else "remove this host from the cluster, but leave its daemons and keys in place"
        ]
    return by_action(steps)


def _steps(old: HostOutline, new: HostOutline, restarts: Mapping[str, str], rewritten: set[str]) -> Iterator[str]:
    written = [name for name, digest in new["files"].items() if old["files"].get(name) != digest or name in rewritten]
    removed = [name for name in old["files"] if name not in new["files"]]
    if packages := [name for name in new["packages"] if name not in old["packages"]]:
        yield f"install {', '.join(packages)}"
    yield from (f"stop and disable {name}" for name in old["daemons"] if name not in new["daemons"])
    yield from (f"write {name}" for name in written)
    yield from (f"remove {name}" for name in removed)
    for daemon in new["daemons"]:
        changed = (f"{file_name(name)} changes" for name in written if daemon in new["readers"].get(name, ()))
        if daemon not in old["daemons"]:
            yield f"start {daemon}"
        elif reason := next(changed, restarts.get(daemon)):
            yield f"restart {daemon}, because {reason}"


def _account_lines(model: Model, old: ClusterOutline, new: ClusterOutline) -> list[str]:
    """As if the database held just what the earlier rendering declares."""
    if not model.uses_slurmdbd or not (old["accounts"] or new["accounts"]):
        return []
    request = accounts_request(model, meaning(model.config, model.facts.version))
    request["declared"] = new["accounts"] or request["declared"]
    live = {entity: {**NEW_DATABASE[entity], **old["accounts"].get(entity, {})} for entity in SETTINGS}
    live["association"] = {"root||": {}, "root|root|": {}, **live["association"]}
    live["association"] = {key: {"Parent": "", **row} for key, row in live["association"].items()}
    review = Review(live, request, old["accounts"])
    return [*map(command_text, review.commands), *kept_account_lines(review.kept, model)]
