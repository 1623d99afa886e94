"""Turns a slurm.conf and the files beside it into an inventory, and verifies that the two mean the same."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ....module_utils._findings import Finding, Place, error, has_errors, warning
from ....module_utils._secrets import PASSWORD_WORD, has_password
from ....module_utils._slurm.conf.codes import shown
from ....module_utils._slurm.conf.config import Config, Setting
from ....module_utils._slurm.conf.meaning import Meaning, meaning
from ....module_utils._slurm.conf.reader import parse_file
from ....module_utils._slurm.conf.site import Site
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.versions import Version, version_text
from ....module_utils._wording import some
from ..._inventory.run import Run
from ..._inventory.yaml_writer import Noted, Reference, bare, document
from ..model.files import shared_files, sibling_file
from ..model.model import Model
from . import defaults
from .groups import HOST_NAME, Alike, alike_nodes
from .hosts import hosts_file, service_hosts
from .siblings import JOIN_GRES, in_use, other_files
from .source import read_site
from .trial import modelled
from .values import key_for
from .variables import cluster_variables

ALL_YML = "group_vars/all.yml"
_DIFFERENCES_SHOWN = 10
_COMMENT = re.compile(r"(?:\\.|[^\\#])*#+(.*)")
_SWITCHED_OFF = re.compile(r"\w+\s*=|include\s+\S+$", re.IGNORECASE)
_HEADING = re.compile(r"[-=*~]{2}|\S+$|SPDX-")
_PRIVATE = re.compile(rf"{PASSWORD_WORD}|\bpwd?\b|credential|key\s*[=:]", re.IGNORECASE)


class Adoption(NamedTuple):
    # By relative path. Empty where the findings have an error.
    files: dict[str, str]
    findings: list[Finding]
    summary: str = ""


@dataclass
class Additions:
    """What an inventory has beyond the settings of slurm.conf and its siblings."""

    files: dict[str, str] = field(default_factory=dict)
    for_all: dict[str, Any] = field(default_factory=dict)
    for_controller: dict[str, Any] = field(default_factory=dict)
    # See service_hosts().
    database_host: str = ""


def adopt(run: Run, path: str, version: Version | None) -> Adoption:
    site, findings = read_site(path, version)
    if has_errors(findings):
        return Adoption({}, findings)
    site = in_use(site, findings)
    carried = other_files(site, findings)
    return verified(run, site, findings, Additions(for_controller=files_variable(carried)))


def files_variable(carried: Mapping[str, Any]) -> dict[str, Any]:
    return {"slurm_files": Noted(carried, "Every host gets these.")} if carried else {}


def verified(run: Run, site: Site, findings: list[Finding], additions: Additions) -> Adoption:
    """Takes a site without errors, as in_use() leaves it."""
    path = site.config.slurm.place.file
    meant = meaning(site.config, site.version)
    services = service_hosts(meant, additions.database_host)
    findings += _unfit_hosts(services, Place(path))
    if has_errors(findings):
        return Adoption({}, findings)
    kinds = alike_nodes(site, meant, [host for hosts in services.values() for host in hosts])
    passwords: dict[str, str] = {}
    variables = defaults.draft(cluster_variables(site, meant, kinds, passwords))
    comments = Comments(site)
    files = {"hosts": hosts_file(services, kinds, meant), ALL_YML: _all_yml(site, {**additions.for_all, **variables})}
    files.update(_group_files(site, kinds, comments))
    if additions.for_controller:
        files["group_vars/slurm_controller.yml"] = document(additions.for_controller)
    files.update(additions.files)
    model, faults = modelled(run, files, passwords)
    if model:
        files[ALL_YML] = _all_yml(site, {**additions.for_all, **comments.added_to(defaults.fitted(variables, model))})
        model, faults = modelled(run, files, passwords)
    if faults or not model:
        return Adoption({}, _with_faults(findings, faults, path))
    if changed := differences(meant, rendered_meaning(model)):
        message = (
            f"The inventory would render these differently from the files: {some(changed, _DIFFERENCES_SHOWN)}. "
            "Nothing was written. Remove them from a copy of the files, and adopt the copy."
        )
        return Adoption({}, [*findings, error("adopt-unproved", message, Place(path))])
    findings += _notices(site, kinds, services, passwords)
    return Adoption(files, findings, _summary(site, meant))


def _all_yml(site: Site, variables: dict[str, Any]) -> str:
    plain = {
        "slurm_version": Noted(version_text(site.version), "For offline checks. On live hosts it is detected."),
        "slurm_install_packages": Noted(False, "The hosts keep the Slurm that they have."),
    }
    if site.config.slurmdbd:
        plain["slurm_manage_database"] = Noted(False, "The site keeps its own database server.")
    return document({**plain, **{name: value for name, value in variables.items() if bare(value) or value is False}})


def _group_files(site: Site, kinds: list[Alike], comments: Comments) -> dict[str, str]:
    files = {}
    for kind in (kind for kind in kinds if kind.fits_a_group):
        # A comment on one of several lines says nothing about the whole group.
        first, *others = {site.nodes[name].lead.place for name in kind.names}
        note = "" if others else "\n".join(comments.about(first))
        files[f"group_vars/{kind.group}.yml"] = document({"slurm_node_config": Noted(kind.settings, note)})
    return files


def _with_faults(findings: list[Finding], faults: list[Finding], path: str) -> list[Finding]:
    """An inventory's stricter rules, placed in the site's files: the user never sees the draft inventory's lines.

    Where the check of the files has warned of the same, its warnings become the errors, since they have the lines.
    """
    codes, known = {fault.code for fault in faults}, {found.code for found in findings}

    def refused(found: Finding, place: Place) -> Finding:
        advice = f" {JOIN_GRES}" if found.code == "gres-count-mismatch" else ""
        return error(
            found.code, f"Slurm accepts this, but an inventory does not allow it. {found.message}{advice}", place
        )

    return [
        *(refused(found, Place(found.file, found.line)) if found.code in codes else found for found in findings),
        *(refused(fault, Place(path)) for fault in faults if fault.code not in known),
    ]


def _unfit_hosts(services: dict[str, list[str]], place: Place) -> Iterator[Finding]:
    for name in (host for hosts in services.values() for host in hosts if not HOST_NAME.fullmatch(host)):
        message = f"{name!r} cannot be a host of an inventory. Write the machine's hostname, one on each line."
        yield error("adopt-unproved", message, place)


def _notices(
    site: Site, kinds: list[Alike], services: dict[str, list[str]], passwords: dict[str, str]
) -> Iterator[Finding]:
    place = site.config.slurm.place
    declared = [name for kind in kinds if not kind.are_hosts for name in kind.names]
    if odd := next((name for name in declared if not HOST_NAME.fullmatch(name)), None):
        message = f"Slurm reads {shown(odd)} as a node's name, which no host can have. Check the line's quotes."
        yield warning("adopt-nodes-declared", message, site.nodes[odd].lead.place)
    if unmanaged := list(filter(HOST_NAME.fullmatch, declared)):
        message = (
            f"{fold(unmanaged)}: declared in slurm_nodes but not in the hosts file, because they are CLOUD or FUTURE "
            "nodes, or share a machine. site.yml does not set them up."
        )
        yield warning("adopt-nodes-declared", message, site.nodes[unmanaged[0]].lead.place)
    if "localhost" in services["slurm_controller"]:
        message = "The controller is named localhost. In the hosts file, give it an ansible_host that reaches it."
        yield warning("adopt-host-unknown", message, place)
    for variable in passwords:
        message = (
            "A value with a password was left out, and the inventory is refused without it. In its folder, run: "
            f"ansible-vault encrypt_string --stdin-name {variable} >> {ALL_YML}"
        )
        yield warning("adopt-password-needed", message, place)


def _summary(site: Site, meant: Meaning) -> str:
    return (
        f"Verified for Slurm {version_text(site.version)}: the inventory renders the same "
        f"settings ({len(meant.settings)}), nodes ({len(meant.nodes)}) and partitions ({len(meant.partitions)})."
    )


def rendered_meaning(model: Model) -> Meaning:
    """Read back from the text, so that quoting and escapes are verified too."""
    texts = shared_files(model.config)
    if model.config.slurmdbd:
        texts["slurmdbd.conf"] = sibling_file(model.config.slurmdbd.lines)
    version = model.facts.version
    names = {field: f"{field}.conf" for field in Config._fields}
    files = {field: parse_file(texts[name], name, version) for field, name in names.items() if name in texts}
    return meaning(Config(**files), version)


def differences(before: Meaning, after: Meaning) -> list[str]:
    """The names of what differs. Never the values, among which are passwords."""
    return [name for field, old, new in zip(Meaning._fields, before, after) for name in _differing(field, old, new)]


def _differing(name: str, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _differing(f"{name}.{key}", old.get(key), new.get(key))
    else:
        yield name


class Comments:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._lines: dict[str, list[str]] = {}

    def added_to(self, variables: dict[str, Any]) -> dict[str, Any]:
        site = self._site
        sources = {
            "slurm_config": site.settings,
            "slurm_cgroup_config": site.cgroup,
            "slurm_partitions": {key_for(lead.value): lead for lead, __ in site.records["partition"]},
        }
        # slurmdbd.conf is private, and so is what its comments say.
        return {**variables, **{name: self._noted(variables[name], settings) for name, settings in sources.items()}}

    def about(self, place: Place) -> list[str]:
        """The comment's lines. One that speaks of a password may hold it, and is left out whole."""
        lines, index = self._lines_of(place.file), (place.line or 0) - 1
        if not 0 <= index < len(lines):
            return []
        start = index
        while start and lines[start - 1].startswith("#") and _is_prose(_comment(lines[start - 1])):
            start -= 1
        # What opens a file is about the file.
        texts = [text for line in lines[start or index : index + 1] if (text := _comment(line))]
        return (
            []
            if any(_PRIVATE.search(text) or has_password(text) or not text.isprintable() for text in texts)
            else texts
        )

    def _noted(self, values: dict[str, Any], settings: Mapping[str, Setting]) -> dict[str, Any]:
        noted = dict(values)
        for name, value in values.items():
            is_open = name in settings and not isinstance(bare(value), Reference)
            if is_open and (lines := self.about(settings[name].place)):
                noted[name] = Noted(bare(value), value.note if isinstance(value, Noted) else "", tuple(lines))
        return noted

    def _lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            text = Path(file).read_bytes().decode(errors="replace")
            self._lines[file] = [line.strip() for line in text.split("\n")]
        return self._lines[file]


def _comment(line: str) -> str:
    found = _COMMENT.match(line)
    return " ".join(found[1].split()) if found else ""


def _is_prose(text: str) -> bool:
    """Neither a rule, nor a heading, nor a setting that was switched off."""
    return any(map(str.islower, text)) and not _HEADING.match(text) and not _SWITCHED_OFF.match(text)
