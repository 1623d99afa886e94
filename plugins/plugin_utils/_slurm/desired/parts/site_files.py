"""A site's own scripts and files beside slurm.conf, and the settings that make Slurm use them."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import yaml

from .....module_utils._findings import Place, did_you_mean
from .....module_utils._host.files import FILE
from .....module_utils._slurm.conf import options
from .....module_utils._slurm.conf.config import PLUGIN_CONF_FILES, Config
from .....module_utils._slurm.conf.reader import parse_file
from .....module_utils._slurm.conf.syntax import PROGRAM_SETTINGS, SPANK_FOLDER, SPANK_STACK
from .....module_utils._slurm.conf.tables.yaml_files import YAML_FILES, readers_of
from .....module_utils._slurm.conf.yaml_reader import parse_yaml
from ...._ansible.templates import render
from ...._inventory.inventory import FileTooLarge, UnusableFile
from ...._inventory.options import as_written
from ...._layers.merge import is_map_or_null
from ...._layers.value import Value
from ...model.files import has_include
from ...model.model import Model
from ..resources import JWT_KEY, SLURM_JWKS, SLURM_KEY, SLURM_KEY_READERS, DesiredHost, ManagedPath
from ..site_file_use import files_of_daemons, is_runnable, site_file_findings
from .health_check import interval_default
from .part import Host, Part

# Base64, hexadecimal or PEM, which no message may show.
_LIKE_A_KEY = re.compile(r"[A-Za-z0-9+/=\s]{32,}|-----BEGIN .*", re.DOTALL)
_NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)
_RESERVED = ("slurm.conf", "cgroup.conf", "gres.conf", "topology.conf", "slurmdbd.conf", SLURM_KEY.path, JWT_KEY.path)
_KEYS = ("src", "content", "mode", "setting")
_PROGRAMS = re.compile(PROGRAM_SETTINGS)
_RUN_BY_USERS = ("taskprolog", "taskepilog", "srunprolog", "srunepilog")
LUA_PLUGINS = {"job_submit.lua": "JobSubmitPlugins", "cli_filter.lua": "CliFilterPlugins"}
# slurmctld skips a broken job_submit.lua while it runs and dies on it at its next start. A restart tells.
_READERS = {".conf": ("slurmctld", "slurmd"), ".lua": ("slurmctld",)}
_MAX_BYTES = 16 << 20
_TOO_LARGE = "is larger than 16 MiB. Put it on the hosts in another way, such as a package."


class SiteFile(NamedTuple):
    content: bytes
    mode: int
    setting: str
    place: Place
    # Written only on a host that has no file of its own by this name.
    is_fallback: bool = False
    is_secret: bool = False

    @property
    def is_public(self) -> bool:
        return bool(self.mode & 0o004)


class _Fault(Exception):
    pass


class SiteFiles(Part):
    label = "slurm_files"

    @cached_property
    def _files(self) -> dict[str, SiteFile]:
        files = {}
        merged = self._merge("slurm_files")
        entries = merged.entries()
        for name, entry in entries.items():
            try:
                if is_map_or_null(f"slurm_files.{name}", entry, self.cluster.findings):
                    _refuse_file_as_folder(name, entries)
                    files[name] = self._read(name, entry.entries(), entry.place)
            except _Fault as fault:
                self._error("file-invalid", f"slurm_files.{name} {fault}", entry.place)
        fragment = next((file for name, file in files.items() if name.startswith(f"{SPANK_FOLDER}/")), None)
        if fragment and SPANK_STACK not in merged.data and not self.explicit.text("PlugStackConfig"):
            text = render("slurm", "sibling.conf", lines=[f"include {self.cluster.config_dir}/{SPANK_FOLDER}/*.conf"])
            files[SPANK_STACK] = SiteFile(text.encode(), 0o644, "", fragment.place, is_fallback=True)
        return files

    def is_on(self) -> bool:
        return bool(self._files)

    def defaults(self) -> dict[str, Any]:
        settings: dict[str, Any] = {name: paths[-1] for name, paths in self._programs(repeatable=False).items()}
        return {**settings, **(interval_default(self.explicit) if "HealthCheckProgram" in settings else {})}

    def additions(self) -> dict[str, list[str]]:
        plugins = {setting: ["lua"] for name, setting in LUA_PLUGINS.items() if name in self._files}
        return {**plugins, **self._programs(repeatable=True)}

    def complete(self, model: Model) -> Config:
        model.public_files.update({name: file.content for name, file in self._files.items() if file.is_public})
        model.site_files.update({name: file.place for name, file in self._files.items()})
        model.site_programs.update(name for name, file in self._files.items() if file.mode & 0o100)
        self._refuse_rivals()
        home = self.cluster.config_dir
        folders = frozenset(f"{home}/{folder}" for name in self._files for folder in _folders_of(name))
        slurm = model.config.slurm._replace(plugin_files=frozenset(self._files), folders=folders)
        config = model.config = model.config._replace(slurm=slurm)
        contents = {name: file.content for name, file in self._files.items()}
        self.cluster.findings += site_file_findings(model, contents)
        self._read_by_daemons = files_of_daemons(model, contents)
        for name, row in YAML_FILES.items():
            if name in self._files and not self._is_second_topology(name, model):
                config = config._replace(**{row.field: parse_yaml(self._files[name].content, name, yaml)})
        for field in (field for field in PLUGIN_CONF_FILES if f"{field}.conf" in self._files):
            text = self._files[f"{field}.conf"].content.decode(errors="replace")
            # What it includes is on the hosts, and must not be looked for on this machine.
            if not has_include(text):
                config = config._replace(**{field: parse_file(text, f"{field}.conf", self.facts.version)})
        return config

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        user = model.slurm_user
        for name, file in self._files.items():
            readers = SLURM_KEY_READERS if name == SLURM_JWKS.path else readers_of(name, self.facts.version)
            if name in self._read_by_daemons:
                readers = _READERS.get(posixpath.splitext(name)[1], readers)
            path, owner = f"{host.survey['config_dir']}/{name}", "root" if file.is_public else user
            desired.paths.append(
                ManagedPath(
                    path,
                    FILE,
                    file.content,
                    owner,
                    file.mode,
                    daemons=readers,
                    is_fallback=file.is_fallback,
                    is_secret=file.is_secret,
                )
            )

    def _refuse_rivals(self) -> None:
        """Otherwise the order of the inventory's files would choose among programs for a setting that takes one."""
        for setting, paths in self._programs(repeatable=False).items():
            names = [path.removeprefix(f"{self.cluster.config_dir}/") for path in paths]
            if len(names) > 1 and not self.explicit.mentions(setting):
                message = f"Slurm runs one {setting}, and slurm_files has {' and '.join(names)}. Keep `setting` on one."
                self._error("file-invalid", message, self._files[names[-1]].place)

    def _is_second_topology(self, name: str, model: Model) -> bool:
        """Reports it too."""
        declared = model.merged.get("slurm_topology")
        if not declared or name != "topology.yaml" or not readers_of(name, self.facts.version):
            return False
        message = (
            f"slurm_files.{name} and slurm_topology, at {declared.place}, both give the topology, "
            "and Slurm would read only this file. Keep one of them."
        )
        self._error("topology-conflict", message, self._files[name].place)
        return True

    def _programs(self, repeatable: bool) -> dict[str, list[str]]:
        programs: dict[str, list[str]] = {}
        for name, file in self._files.items():
            option = options.find("slurm", file.setting)
            if option and option.repeatable == repeatable:
                programs.setdefault(option.name, []).append(f"{self.cluster.config_dir}/{name}")
        return programs

    def _read(self, name: str, fields: dict[str, Value], place: Place) -> SiteFile:
        if not is_free_name(name):
            raise _Fault("must be a plain relative name, and not that of a file that the collection writes itself.")
        for key, value in fields.items():
            if key not in _KEYS or value.is_map or value.is_list:
                raise _Fault(
                    f"takes only {', '.join(_KEYS)}, each with one value.{did_you_mean(key, {*_KEYS} - {key})}"
                )
        texts = {key: value.typed or str(value.data) for key, value in fields.items()}
        if ("src" in texts) == ("content" in texts):
            raise _Fault("needs either src or content.")
        inventory = self.cluster.inventory
        try:
            content = texts["content"].encode() if "content" in texts else inventory.file(texts["src"], _MAX_BYTES)
        except FileTooLarge:
            raise _Fault(_TOO_LARGE) from None
        except UnusableFile as fault:
            raise _Fault(f"needs {texts['src']}, which {fault}") from None
        if content is None and (fields["src"].secret or _LIKE_A_KEY.fullmatch(texts["src"])):
            raise _Fault("has a src that was not found. If that is the file's text and not its path, write content.")
        if content is None:
            raise _Fault(
                f"needs {texts['src']}, which was not found. Keep it outside the folder that -i names, because Ansible "
                "runs the executable files there, and give its path from that folder, such as ../scripts/prolog.sh."
            )
        if len(content) > _MAX_BYTES:
            raise _Fault(_TOO_LARGE)
        setting = _program_setting(texts.get("setting", ""))
        if setting and not is_runnable(content):
            raise _Fault("is run as a program, so it must start with a #! line, and have Unix line endings.")
        is_vaulted = self.cluster.inventory.is_vaulted(texts.get("src", ""))
        is_secret = is_vaulted or name == SLURM_JWKS.path or any(value.secret for value in fields.values())
        if is_vaulted or ("content" in fields and fields["content"].secret):
            inventory.secrets.add_file(name, content)
        if is_vaulted:
            inventory.report_if_exposed(texts["src"], place)
        if is_secret and "mode" not in texts and (setting.lower() in _RUN_BY_USERS or name == "cli_filter.lua"):
            raise _Fault(
                "comes from a vault, so only SlurmUser could read it, but Slurm runs it as each job's owner. "
                'Take the secret out of it, or give it mode: "0755" to let every user read it.'
            )
        is_program = bool(setting) or content.startswith(b"#!")
        default_mode = (0o755 if is_program else 0o644) & (0o700 if is_secret else 0o777)
        if not re.fullmatch(r"0?[0-7]{3}", texts.get("mode", "000")):
            raise _Fault(f'needs an octal mode, such as "0755".{as_written(fields["mode"])}')
        return SiteFile(
            content, int(texts["mode"], 8) if "mode" in texts else default_mode, setting, place, is_secret=is_secret
        )


def is_free_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name not in _RESERVED


def _folders_of(name: str) -> list[str]:
    return list(accumulate(name.split("/")[:-1], posixpath.join))


def _refuse_file_as_folder(name: str, entries: dict[str, Value]) -> None:
    for folder in _folders_of(name):
        if folder in entries or folder in _RESERVED:
            origin = f"declared at {entries[folder].place}" if folder in entries else "written from other variables"
            raise _Fault(f"needs the folder {folder}, but that is a file, {origin}. Rename the folder.")


def _program_setting(name: str) -> str:
    programs = [known for known in options.names("slurm") if _PROGRAMS.fullmatch(known)]
    if name and name.lower() not in map(str.lower, programs):
        raise _Fault(f"names the setting {name}, which takes no program.{did_you_mean(name, programs)}")
    return name
