"""Turns a slurm.conf, a sacctmgr dump, YARN's queues or what was read from a site into an inventory."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._findings import Finding, Place, error
    from ..module_utils._slurm.software.versions import parse_version
    from ..plugin_utils._ansible import workspace
    from ..plugin_utils._ansible.action import ControlAction, failed, report
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._slurm.adopt import accounts, live
    from ..plugin_utils._slurm.adopt import adoption as slurm
    from ..plugin_utils._slurm.adopt.connections import connections
    from ..plugin_utils._slurm.adopt.dump import is_dump
    from ..plugin_utils._slurm.adopt.readings import Visit
    from ..plugin_utils._slurm.adopt.trial import create
    from ..plugin_utils._yarn import adopt as yarn
    from ..plugin_utils._yarn.live.observed import Observed
    from ..plugin_utils._yarn.sources import is_for_yarn
    from ..plugin_utils._yarn.variables import HOST_OPTIONS

_FILES_NAMED = 12


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {
        "src": {"type": "str", "default": ""},
        "host": {"type": "str", "default": ""},
        "dest": {"type": "str", "required": True},
        "slurm_version": {"type": "str", "default": ""},
        "hadoop_version": {"type": "str", "default": ""},
    }

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        host = arguments["host"]
        if host and arguments["src"]:
            return failed("adopt reads either a file or a running site. Leave out adopt_src or adopt_host.")
        if not (arguments["src"] or host) or not arguments["dest"]:
            return failed(
                "Say what to read and where to write: -e adopt_src=FILE -e adopt_dest=DIR, "
                "or for a running site -e adopt_host=CONTROLLER -e adopt_dest=DIR"
            )
        source, folder = (Path(arguments[name]).expanduser().absolute() for name in ("src", "dest"))
        if os.path.lexists(folder):
            return failed(f"{folder} exists, and adopt overwrites nothing. Choose another adopt_dest.")
        # They would outrank the inventory in the verification, and be gone in the next run.
        allowed = ("slurm_version", *(("slurm_config_dir", "slurm_bin_dir") if host else ()))
        if strays := [name for name in run.manager.extra_vars if name.startswith("slurm") and name not in allowed]:
            return failed(f"adopt takes every Slurm setting from the files that it reads. Leave out -e {strays[0]}.")
        try:
            version = parse_version(arguments["slurm_version"]) if arguments["slurm_version"] else None
        except ValueError as failure:
            return failed(f"slurm_version: {failure}")
        inventories, first = f"-i {folder}", ""
        if host and (manager := workspace.folder("adopt") / "manager").exists():
            files, findings, summary = _adopt_manager(run, host, workspace.read_json(manager))
        elif host:
            files, findings, summary = live.adopt(run, host)
        elif is_for_yarn(source):
            (files, findings), summary = yarn.adopt(str(source), arguments["hadoop_version"]), ""
            first = f"list your ResourceManagers in {folder}/hosts. Then "
        elif is_dump(source):
            files, findings, summary = accounts.adopt(run, str(source))
            inventories = f"-i YOUR_INVENTORY {inventories}"
        else:
            files, findings, summary = slurm.adopt(run, str(source), version)
        result = report(findings)
        if result.get("failed"):
            return result
        try:
            if not self._task.check_mode:
                create(folder, files)
        except OSError as failure:
            return failed(f"Cannot write {folder}: {failure.strerror}. Choose another adopt_dest.")
        names = list(files) if len(files) <= _FILES_NAMED or not host else [f"{len(files)} files"]
        lines = [
            f"{'Would write' if self._task.check_mode else 'Wrote'} {', '.join(names)} in {folder}",
            summary,
            f"Next, {first}see the plan: ansible-playbook {inventories} batchyard.cluster.site --check --diff",
        ]
        return {**result, "changed": True, "summary": "\n".join(filter(None, lines))}


def _adopt_manager(run: Run, host: str, read: dict[str, Any]) -> tuple[dict[str, str], list[Finding], str]:
    if "failure" in read:
        return {}, [error("adopt-incomplete", f"{host} was not read. {read['failure']}", Place("(adopt_host)"))], ""
    observed = Observed(host, read["survey"])
    hosts = yarn.hosts_beside(run, observed)
    known = {name: Visit(name, [name], None) for name in hosts if name in run.task_vars["groups"]["all"]}
    reach = connections(run, known, hosts, also=HOST_OPTIONS)
    files, findings = yarn.adopt_manager(observed, hosts, reach.for_all)
    source = f"The queues are from {f'the {observed.store} store of {host}' if observed.store else observed.place}."
    return files and {**files, **reach.files}, findings, "\n".join([source, *reach.advice])
