"""What changes inside the files of a plan: the lines for --diff, and the settings of slurmdbd.conf."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from ....module_utils._host.files import ABSENT, FILE
from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.meaning import canonical
from ....module_utils._slurm.conf.redaction import shown_script, without_passwords
from ....module_utils._slurm.host.node.password import FILE_NAME as DATABASE_FILE
from ....module_utils._slurm.host.node.texts import MOST_BYTES
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import grouped
from ..desired.resources import ManagedPath
from .changes import changed_values
from .cluster_plan import ClusterPlan
from .work import has_content

_NOT_SHOWN = "(The lines are not shown, because the file is secret, binary or large, or only hidden lines change.)\n"
_UNKNOWN = "(The earlier lines are not shown. These are the new ones.)\n"


class FileDiff(TypedDict):
    """In the form that Ansible's --diff shows."""

    before_header: str
    before: str
    after_header: str
    after: str


def diffs(plan: ClusterPlan) -> list[FileDiff]:
    hide, observed = plan.model.secrets.hide, plan.observed
    config_dir = observed.surveys[observed.state_host]["config_dir"]
    # Every host gets the same shared files, so the controller's stand for all that nobody has edited.
    found = [
        (f"{config_dir}/{name}", observed.controller["files"].get(name, ""), text) for name, text in plan.files.items()
    ]
    found += _other_files(plan)
    return [
        {"before_header": path, "before": old, "after_header": path, "after": new}
        for path, old, new in (map(hide, each) for each in found)
        if old != new
    ]


def _other_files(plan: ClusterPlan) -> Iterator[tuple[str, str, str]]:
    """The site's own files, and all that were edited by hand. Hosts with the same change share one."""
    surveys = plan.observed.surveys
    known = {
        state["digest"]: text
        for survey in surveys.values()
        for path, text in {**survey["texts"], **survey["edited"]}.items()
        if text and (state := survey["paths"].get(path))
    }
    own = {(host, path.path) for paths in plan.changed_paths.values() for host, path in paths.items()}
    changes = []
    for host, work in plan.work.items():
        survey, is_state_host = surveys[host], host == plan.observed.state_host
        for path in work.paths:
            name = path.path.removeprefix(f"{survey['config_dir']}/")
            is_edited = path.path in survey["edited"] and not (is_state_host and name in plan.files)
            is_replaced = path.kind == ABSENT or (path.kind == FILE and not has_content(path, survey))
            if is_replaced and name != DATABASE_FILE and (is_edited or (host, path.path) in own):
                state = survey["paths"].get(path.path)
                changes.append(((name, path, state["digest"] if state else None), host))
    for (name, path, digest), hosts in grouped(changes).items():
        header = f"{path.path} on {fold(hosts)}"
        old = "" if digest is None else known.get(digest)
        new = _shown(plan, name, path)
        if new is None or (old or "") == new:
            yield header, "", _NOT_SHOWN
        else:
            yield header, _UNKNOWN if old is None else old, new


def _shown(plan: ClusterPlan, name: str, path: ManagedPath) -> str | None:
    if name in plan.files:
        return path.content.decode()
    if path.is_secret or not path.mode & 0o004 or len(path.content) > MOST_BYTES:
        return None
    return shown_script(path.content.decode(errors="replace")) or (None if path.content else "")


def database_lines(plan: ClusterPlan) -> Iterator[str]:
    """No password leaves the database host, so one that changes shows only in the file's digest."""
    for host in plan.observed.cluster.databases:
        if host not in plan.work:
            continue
        for path in plan.work[host].paths:
            survey = plan.observed.surveys[host]
            is_rewritten = path.kind == FILE and path.path.endswith(DATABASE_FILE) and not has_content(path, survey)
            if is_rewritten and (old := survey["texts"].get(path.path)):
                changes = changed_values(_settings(old), _settings(without_passwords(path.content.decode())))
                texts = [text for __, text in changes] or ["no setting changes, unless it is a password"]
                yield from (f"{DATABASE_FILE}: {text}" for text in texts)


def _settings(text: str) -> dict[str, str]:
    """An unknown key is left out, because it may be a misspelt StoragePass."""
    pairs = (line.partition("=")[::2] for line in text.splitlines())
    known = ((options.find("slurmdbd", key.strip()), value.strip().strip('"')) for key, value in pairs)
    return {option.name: canonical("slurmdbd", option.name, value) for option, value in known if option}
