"""Turns what was read from the hosts of a running site into an inventory."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import yaml

from ....module_utils._findings import Finding, Place, error, has_errors, warning
from ....module_utils._slurm.conf.config import Config, File
from ....module_utils._slurm.conf.meaning import meaning
from ....module_utils._slurm.conf.reader import read_config
from ....module_utils._slurm.conf.site import Site, TooManyNames
from ....module_utils._slurm.conf.tables.behaviour import OTHER_FILES
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.reservations.settings import as_declared
from ....module_utils._slurm.software.versions import Version, release_of_package
from ....module_utils._wording import some
from ..._inventory.run import Run
from . import readings
from .accounts import declared_accounts
from .adoption import Additions, Adoption, files_variable, verified
from .connections import connections
from .groups import alike_nodes
from .hosts import service_hosts
from .node_files import differing, file_of, joined_gres
from .readings import Copy, Visit, aliases
from .scripts import Scripts
from .siblings import in_use
from .source import checked, with_notices

_CAUSES_SHOWN = 5


def adopt(run: Run, host: str) -> Adoption:
    visits = readings.visits()
    copies = {name: readings.copy_of(name, visit.reading) for name, visit in visits.items() if visit.reading}
    if host not in copies:
        cause = "It is not a host of the inventory that -i names. Set adopt_host to the controller's name there"
        if host in run.task_vars["groups"]["all"]:
            cause = f"Ansible could not run a task there. Try `ansible {host} --become -m ping`, and leave out --limit"
        message = f"{host} was not read. {visits[host].failure if host in visits else cause}."
        return Adoption({}, [error("adopt-incomplete", message, Place("(adopt_host)"))])
    version = release_of_package(copies[host].reading["version"])
    if version is None:
        message = f"`scontrol show config` on {host} names no release. Give a copy of its files to adopt_src."
        return Adoption({}, [error("adopt-incomplete", message, Place("(adopt_host)"))])
    try:
        adoption = _LiveSite(visits, copies, host, version).adopted(run)
    except TooManyNames as failure:
        adoption = Adoption({}, [failure.problem])
    return adoption._replace(findings=list(_on_their_hosts(adoption.findings, copies)))


class _LiveSite:
    def __init__(self, visits: Mapping[str, Visit], copies: Mapping[str, Copy], host: str, version: Version) -> None:
        self._visits, self._copies, self._version = visits, copies, version
        self._controller = controller = copies[host]
        self._others = [copy for copy in copies.values() if copy is not controller]
        self._findings: list[Finding] = []
        self._by_name = {name: visit for visit in visits.values() for name in visit.names}
        self._by_name.update(dict.fromkeys((controller.reading["hostname"], "localhost", "127.0.0.1"), visits[host]))
        # A host's own name counts before another's address or short name.
        self._by_name.update({name: visit for name, visit in visits.items() if name != "localhost"})
        config = read_config(str(controller.folder.path / "slurm.conf"), version, yaml, controller.folder.locate)
        self._site = Site(config, version)
        found = {name: self._visit_to(names) for name, names in readings.aliases_of_nodes(self._site).items()}
        self._node_visits = {name: visit for name, visit in found.items() if visit}
        self._nodes = {name: copies[visit.host] for name, visit in self._node_visits.items() if visit.reading}
        self._database_host = ""

    def adopted(self, run: Run) -> Adoption:
        findings, controller = self._findings, self._controller
        site = Site(self._joined_config(), self._version)
        findings += with_notices(site, checked(site.config, site.version))
        if has_errors(findings):
            return Adoption({}, [*findings, *self._unread(list(site.nodes))])
        site = in_use(site, findings)
        scripts = Scripts(site, controller, self._others, list(self._nodes.values()))
        findings += scripts.findings
        visits, hosts, nodes = self._hosts(site)
        findings += self._unread(nodes)
        reach = connections(run, visits, hosts)
        variables, summary = files_variable(scripts.entries), []
        if live := controller.reading["accounts"]:
            declared = declared_accounts(run, live, site.text("ClusterName").lower(), controller.host, findings)
            if not declared:
                return Adoption({}, findings)
            variables.update({name: entries for name, entries in declared.variables.items() if entries})
            summary.append(declared.summary)
        if reserved := controller.reading["reservations"]:
            variables["slurm_reservations"] = {name: as_declared(shown) for name, shown in reserved.items()}
            summary.append(f"The reservations are declared too: {some(reserved)}.")
        additions = Additions({**scripts.files, **reach.files}, reach.for_all, variables, self._database_host)
        adoption = verified(run, site, findings, additions)
        return adoption._replace(summary="\n".join([adoption.summary, *summary, *reach.advice]))

    def _visit_to(self, names: list[str]) -> Visit | None:
        return next((self._by_name[name] for name in names if name in self._by_name), None)

    def _joined_config(self) -> Config:
        """The controller's files, with those that count only on other hosts taken from there."""
        site, version = self._site, self._version
        nodes = [copy for copy in self._nodes.values() if copy.reading["has_config"]]
        # slurmd reads cgroup.conf, so the controller's may be stale or missing.
        cgroup = next(filter(None, (file_of(copy, "cgroup.conf", version) for copy in nodes)), site.config.cgroup)
        self._findings += differing("cgroup.conf", cgroup, nodes, version)
        for name, file in (("slurm.conf", site.config.slurm), ("topology.conf", site.config.topology)):
            self._findings += differing(name, file, self._with_other_bytes(file), version) if file else ()
        if self._controller.reading["runs_other_config"]:
            message = (
                "This file was edited after slurmctld had read it. The inventory has the file's settings, and "
                "site.yml will put them in force. Compare them with `scontrol show config` first."
            )
            self._findings.append(warning("adopt-file-differs", message, site.config.slurm.place))
        gres = joined_gres(site, self._nodes, self._findings)
        held = frozenset(name for name in OTHER_FILES if any(copy.file(name) for copy in self._copies.values()))
        slurm = site.config.slurm._replace(plugin_files=held)
        # One with a password has not left its host whole. Any other is checked as part of the inventory.
        config = site.config._replace(acct_gather=None, oci=None)
        return config._replace(slurm=slurm, cgroup=cgroup, gres=gres, slurmdbd=self._database_config())

    def _with_other_bytes(self, file: File) -> list[Copy]:
        """Parsing a large slurm.conf again for each node would be slow, and most have the controller's own."""
        ours = self._controller
        paths = {os.path.normpath(path) for path in {file.place.file, *(line[0].place.file for line in file.lines)}}
        names = {path.removeprefix(f"{ours.folder.path}/").removeprefix(str(ours.folder.root)) for path in paths}
        return [copy for copy in self._others if any(_digest(copy, name) != _digest(ours, name) for name in names)]

    def _database_config(self) -> File | None:
        site, controller = self._site, self._controller
        if "slurmdbd" not in site.text("AccountingStorageType"):
            return site.config.slurmdbd
        name = site.text("AccountingStorageHost") or "localhost"
        visit = self._visit_to(aliases(name))
        copy = self._copies.get(visit.host) if visit else controller if controller.reading["runs_slurmdbd"] else None
        if copy and (file := file_of(copy, "slurmdbd.conf", self._version)):
            self._database_host = "" if copy is controller else name
            return file
        cause = (
            "has no slurmdbd.conf"
            if copy
            else f"was not read ({visit.failure})"
            if visit
            else "is not a host of the inventory"
        )
        message = (
            f"The database host {name} {cause}, so the new inventory does not manage slurmdbd. "
            "To have site.yml manage it, let the inventory reach that host, and adopt again."
        )
        place = site.settings.get("AccountingStorageHost", site.settings["AccountingStorageType"]).place
        self._findings.append(warning("adopt-host-unread", message, place))
        return None

    def _hosts(self, site: Site) -> tuple[dict[str, Visit], list[str], list[str]]:
        """The visits by the names in the new inventory, all of its hosts, and those of them that are nodes."""
        meant = meaning(site.config, site.version)
        services = service_hosts(meant, self._database_host)
        servers = [name for names in services.values() for name in names]
        nodes = [name for kind in alike_nodes(site, meant, servers) if kind.are_hosts for name in kind.names]
        visits = {name: visit for name in servers if (visit := self._visit_to(aliases(name)))} | self._node_visits
        if not any(name in visits and visits[name].host == self._controller.host for name in servers):
            visits[servers[0]] = self._visits[self._controller.host]
        return visits, list(dict.fromkeys([*servers, *nodes])), nodes

    def _unread(self, nodes: list[str]) -> Iterator[Finding]:
        by_cause: dict[str, list[str]] = defaultdict(list)
        for name in (name for name in nodes if name not in self._nodes):
            visit = self._node_visits.get(name)
            # Without the host's own names, so that hosts that failed alike share a message.
            own = "|".join(map(re.escape, sorted(visit.names, key=len, reverse=True))) if visit else ""
            cause = re.sub(rf"\b({own})\b", "HOST", visit.failure) if visit else "the inventory has no such host"
            by_cause[cause if cause in by_cause or len(by_cause) < _CAUSES_SHOWN else "for other causes"].append(name)
        for cause, names in by_cause.items():
            message = (
                f"{fold(names)} could not be read ({cause}). site.yml will replace any gres.conf, cgroup.conf or "
                "script that differs there. Let the inventory reach them and adopt again, or compare their files."
            )
            yield warning("adopt-host-unread", message, self._site.nodes[names[0]].lead.place)


def _digest(copy: Copy, name: str) -> str:
    file = copy.file(name)
    return file["digest"] if file else ""


def _on_their_hosts(findings: list[Finding], copies: Mapping[str, Copy]) -> Iterator[Finding]:
    """Names each file as HOST:PATH, in place of its copy in the workspace."""
    hosts = {str(copy.folder.root): f"{host}:" for host, copy in copies.items()}
    roots = re.compile("|".join(map(re.escape, hosts)))
    for finding in findings:
        file = os.path.realpath(finding.file) if roots.match(finding.file) else finding.file
        file, message = (roots.sub(lambda root: hosts[root[0]], text) for text in (file, finding.message))
        yield finding._replace(file=file, message=message)
