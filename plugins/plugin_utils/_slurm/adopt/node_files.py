"""Joins the gres.conf files of a running site's nodes, and compares their other files with the controller's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ....module_utils._findings import Finding, Place, warning
from ....module_utils._slurm.conf.config import File, Line
from ....module_utils._slurm.conf.reader import read_file
from ....module_utils._slurm.conf.site import Site
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.versions import Version
from .readings import Copy
from .siblings import gres_lines_of

_Settings = tuple[tuple[tuple[str, str], ...], ...]


def file_of(copy: Copy, name: str, version: Version) -> File | None:
    return read_file(str(copy.folder.path / name), version, copy.folder.locate) if copy.file(name) else None


def joined_gres(site: Site, nodes: Mapping[str, Copy], findings: list[Finding]) -> File | None:
    """`nodes` are those that were read. Any other has the controller's lines, or else those of a node like it."""
    files = {_settings(site.config.gres): site.config.gres}
    usual = next(iter(files))
    kind_of: dict[str, _Settings] = {}
    for name, copy in nodes.items():
        file = file_of(copy, "gres.conf", site.version) if copy.reading["has_config"] else site.config.gres
        kind_of[name] = _settings(file)
        files.setdefault(kind_of[name], file)
    if len(files) == 1:
        return site.config.gres
    for name, model in _models(site, nodes, findings).items():
        kind_of[name] = kind_of[model]
    members = defaultdict(set)
    for name in site.nodes:
        members[kind_of.get(name, usual)].add(name)
    used = {kind: file for kind, file in files.items() if file and members[kind]}
    lines: list[Line] = []
    for kind, file in used.items():
        lines += gres_lines_of(Site(site.config._replace(gres=file), site.version), members[kind])
    if dynamic := site.settings.get("MaxNodeCount"):
        message = (
            "The nodes' gres.conf files differ, so slurm_gres_config has lines only for the nodes in slurm.conf. "
            "Add those of any dynamic nodes."
        )
        findings.append(warning("adopt-file-left", message, dynamic.place))
    if not used:
        return None
    problems = [problem for file in used.values() for problem in file.problems]
    return File(next(iter(used.values())).place, lines, problems, all(file.complete for file in used.values()))


def _models(site: Site, nodes: Mapping[str, Copy], findings: list[Finding]) -> dict[str, str]:
    """For each unread node that the controller's gres.conf says nothing about, a read one with the same Gres."""
    gres = {name: record.settings["Gres"] for name, record in site.nodes.items() if "Gres" in record.settings}
    read = {gres[name].value: name for name in reversed(list(nodes)) if name in gres}
    unread = gres.keys() - nodes.keys()
    for line in gres_lines_of(site, unread):
        unread = unread.difference(*(site.hostlist(setting) for setting in line if setting.key.lower() == "nodename"))
    models = {name: read[gres[name].value] for name in unread if gres[name].value in read}
    for model in sorted(set(models.values())):
        names = sorted(name for name in models if models[name] == model)
        message = (
            f"The gres.conf of {fold(names)} was not read, so slurm_gres_config repeats that of {model}, "
            "which has the same Gres. Check that the devices are the same."
        )
        findings.append(warning("adopt-host-unread", message, gres[names[0]].place))
    return models


def differing(name: str, chosen: File | None, copies: Iterable[Copy], version: Version) -> Iterator[Finding]:
    """Where hosts have other settings in a file of which an inventory has only one."""
    ours = set(_settings(chosen))
    first_lines: dict[frozenset[object], Place] = {}
    hosts = defaultdict(list)
    for copy in copies:
        if file := file_of(copy, name, version):
            theirs = _settings(file)
            if difference := frozenset[object](ours.symmetric_difference(theirs)):
                own = (line[0].place for line, settings in zip(file.lines, theirs) if settings not in ours)
                first_lines.setdefault(difference, next(own, file.place))
                hosts[difference].append(copy.host)
    for difference, place in first_lines.items():
        message = (
            f"The {name} of {fold(hosts[difference])} has other settings than the one that was adopted, and site.yml "
            "will replace it. Compare the two, and add to the inventory what every host should have."
        )
        yield warning("adopt-file-differs", message, place)


def _settings(file: File | None) -> _Settings:
    return tuple(tuple((each.key.lower(), each.value) for each in line) for line in file.lines) if file else ()
