"""Carries a running site's scripts and other files over as files of their own, where every host can have the same."""

from __future__ import annotations

import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ....module_utils._findings import Finding, Place, warning
from ....module_utils._slurm.conf.codes import shown
from ....module_utils._slurm.conf.config import Setting
from ....module_utils._slurm.conf.site import Site
from ....module_utils._slurm.conf.syntax import PROGRAM_SETTINGS
from ....module_utils._slurm.conf.tables.behaviour import OTHER_FILES
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import some
from ..desired.parts.site_files import is_free_name
from .readings import Copy
from .siblings import COPY_BY_HAND, file_left, other_texts, text_to_carry
from .values import key_for

# Ansible takes every other file in an inventory's folder for a list of hosts, and runs it if it can.
FOLDER = ".files"
_NAMES_SHOWN = 10


class Scripts:
    def __init__(self, site: Site, controller: Copy, others: Sequence[Copy], nodes: Sequence[Copy]) -> None:
        """`nodes` are among `others`, or the controller itself."""
        # slurm_files, and the files in the inventory's folder that it names.
        self.entries: dict[str, Any] = {}
        self.files: dict[str, str] = {}
        self.findings: list[Finding] = []
        self._site, self._controller, self._nodes = site, controller, nodes
        self._copies = [controller, *others]
        self._home = controller.reading["config_dir"]
        self._programs = list(_program_settings(site))
        self._names = self._gather()
        texts = other_texts(site, controller.folder, self.findings)
        for name in self._names:
            if name not in texts and not posixpath.isabs(name) and self._is_script(name):
                texts.update(self._script(name))
        for name, text in texts.items():
            self._carry(name, text)
        for setting in self._programs:
            self._account_for(setting)
        self._name_the_rest()

    def _gather(self) -> list[str]:
        """Every host's files, as relative names where they are beside slurm.conf. Often only nodes have a Prolog."""
        found: dict[str, Path] = {}
        for copy in self._copies:
            for absolute in copy.reading["files"]:
                name = absolute.removeprefix(f"{copy.reading['config_dir']}/").removeprefix(f"{self._home}/")
                found.setdefault(name, copy.folder.copy_of(absolute))
        for name, source in found.items():
            if not (path := self._path(name)).exists() and not any(parent.is_file() for parent in path.parents):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(source)
        return sorted(found)

    def _path(self, name: str) -> Path:
        return self._controller.folder.copy_of(posixpath.join(self._home, name))

    def _is_named_by(self, name: str, setting: Setting) -> bool:
        return fnmatchcase(posixpath.join(self._home, name), posixpath.normpath(setting.value))

    def _is_script(self, name: str) -> bool:
        path = self._path(name)
        if any(self._is_named_by(name, setting) for setting in self._programs):
            return True
        # One of Slurm's own files may be executable by accident.
        is_executable = path.is_file() and bool(path.stat().st_mode & stat.S_IXUSR)
        return is_executable and path.suffix != ".conf" and name not in OTHER_FILES

    def _script(self, name: str) -> dict[str, str]:
        if not is_free_name(name):
            self.findings.append(file_left(self._path(name), "has a name that slurm_files does not take"))
        elif (text := text_to_carry(self._site, self._path(name), self.findings)) is not None:
            is_named = any(self._is_named_by(name, setting) for setting in self._programs)
            return {name: text} if is_named or text.startswith("#!") else {}
        return {}

    def _carry(self, name: str, text: str) -> None:
        if cause := self._disagreement(name):
            message = (
                f"{name} {cause}, and slurm_files would give every host the same, so it is not in the inventory. "
                f"{COPY_BY_HAND}"
            )
            self.findings.append(warning("adopt-file-differs", message, Place(str(self._path(name)))))
            return
        is_program = bool(self._path(name).stat().st_mode & stat.S_IXUSR)
        mode = {} if is_program == text.startswith("#!") else {"mode": "0755" if is_program else "0644"}
        self.entries[key_for(name)] = {"src": f"{FOLDER}/{name}", **mode}
        self.files[f"{FOLDER}/{name}"] = text

    def _disagreement(self, name: str) -> str:
        holders = defaultdict(list)
        for copy in self._copies:
            if file := copy.file(name):
                holders[file["digest"], file["mode"] & stat.S_IXUSR].append(copy.host)
        if len(holders) > 1:
            first, second, *__ = holders.values()
            return f"differs between {fold(first)} and {fold(second)}"
        # A node without a slurm.conf of its own fetches all but the scripts.
        expected = [copy for copy in self._nodes if copy.reading["has_config"] or self._is_script(name)]
        lacking = [copy.host for copy in expected if not copy.file(name)]
        return f"is missing on {fold(lacking)}" if lacking and self._would_act_on_nodes(name) else ""

    def _would_act_on_nodes(self, name: str) -> bool:
        """Whether a node that lacks the file today might behave differently with it."""
        if name in ("job_submit.lua", "burst_buffer.lua", "burst_buffer.conf") or name.endswith(".yaml"):
            return name == "namespace.yaml"
        naming = [setting for setting in self._programs if self._is_named_by(name, setting)]
        return not naming or any("*" in each.value and "slurmctld" not in each.key.lower() for each in naming)

    def _account_for(self, setting: Setting) -> None:
        """Names a program that slurm_files cannot put in its place, which is any outside the folder of slurm.conf."""
        names = [name for name in self._names if self._is_named_by(name, setting)]
        if not names and "*" not in setting.value:
            self._leave(setting, f"{shown(setting.value)} is on no host that was read", "")
        for name in filter(posixpath.isabs, names):
            text = text_to_carry(self._site, self._path(name), []) or ""
            advice = ""
            if (
                text.startswith("#!")
                and len({file["digest"] for each in self._copies if (file := each.file(name))}) == 1
            ):
                copy = f"{FOLDER}/elsewhere{name}"
                self.files[copy] = text
                advice = (
                    f" To have site.yml manage it, replace {setting.key} by this entry of slurm_files, which puts it "
                    f"in that folder: {posixpath.basename(name)}: {{src: {copy}, setting: {setting.key}}}."
                )
            self._leave(setting, f"{shown(name)} is not in the folder of slurm.conf", advice)

    def _leave(self, setting: Setting, cause: str, advice: str) -> None:
        message = f"{cause}, so slurm_files lacks it. {COPY_BY_HAND}{advice}"
        self.findings.append(warning("adopt-file-left", message, setting.place))

    def _name_the_rest(self) -> None:
        names = [path.removeprefix(f"{self._home}/") for path in self._controller.reading["unread"]]
        if names:
            message = (
                f"No setting or Include names {some(names, _NAMES_SHOWN)}, so the inventory lacks them. "
                "Existing hosts keep their copies. Add any that a script or a plugin needs to slurm_files."
            )
            self.findings.append(warning("adopt-file-left", message, Place(str(self._controller.folder.path))))


def _program_settings(site: Site) -> Iterator[Setting]:
    for key, setting in site.settings.items():
        if re.fullmatch(PROGRAM_SETTINGS, key):
            yield from (each for each in site.repeated.get(key, [setting]) if posixpath.isabs(each.value))
