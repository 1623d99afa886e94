"""oci.conf, which Slurm reads only as a job with --container starts. So nothing in it keeps a daemon from starting."""

from __future__ import annotations

from collections.abc import Iterator

from ...._findings import ERROR, Finding, Place
from ..codes import finding, shown
from ..tables.siblings import OCI
from ..values import to_bool
from .context import Context

_CODE = "container-unusable"
_EFFECT = "so every job with --container fails"


def check(site: Context) -> Iterator[Finding]:
    file = site.config.oci
    if file is None:
        return
    for found in file.problems:
        yield finding(_CODE, found.message, Place(found.file, found.line)) if found.severity == ERROR else found
    known = {option.name.lower(): option.name for option in OCI if option.accepted_by(site.version)}
    settings = {setting.key.lower(): setting for line in file.lines for setting in line}
    unknown = [setting for key, setting in settings.items() if key not in known and not site.is_beyond_tables]
    for setting in unknown:
        advice = site.advice(setting.key, known.values(), "Check its spelling, or remove it.")
        message = f"{site.release} has no key {shown(setting.key)} in oci.conf, {_EFFECT}. {advice}"
        yield finding(_CODE, message, setting.place)
    is_unchecked = "ignorefileconfigjson" in settings and to_bool(settings["ignorefileconfigjson"].value)
    if is_unchecked or unknown or not settings or not file.complete:
        return
    if "runtimerun" in settings and "runtimecreate" in settings:
        message = f"RunTimeRun excludes RunTimeCreate and RunTimeStart, {_EFFECT}. Keep one way to start a container."
        yield finding(_CODE, message, settings["runtimerun"].place)
    elif settings.keys().isdisjoint(("runtimerun", "runtimecreate", "runtimestart")):
        yield finding(_CODE, f"Nothing in this file starts a container, {_EFFECT}. Set RunTimeRun.", file.place)
