"""Finds settings that miss the files of slurm_files, and files there that nothing reads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from ....module_utils._findings import ERROR, Finding, likely_name, warning
from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.checks.programs import (
    PROGRAMS,
    TAKE_PATTERNS,
    WILDCARD,
    is_beside_slurm_conf,
    unusable,
)
from ....module_utils._slurm.conf.config import Setting
from ....module_utils._slurm.conf.syntax import SPANK_FOLDER, SPANK_STACK, spank_includes
from ....module_utils._slurm.conf.tables.behaviour import OTHER_FILES, READ_BY_PLUGIN
from ..model.model import Model

_SPANK_LINE = re.compile(r"^\s*(required|optional)\s+\S+\.so\b", re.MULTILINE)
_NO_SPANK_LINE = re.compile(r"^[ \t]*(?!required|optional|include)[^\s#]", re.MULTILINE)
_FIRST_KEY = re.compile(r"^\s*(\w+)\s*=", re.MULTILINE)
_OF_COMMANDS = ("cli_filter.lua", "scrun.lua")
# Plugins that few sites have, and that have a file of a fixed name.
_OF_RARE_PLUGINS = re.compile(r"(burst_buffer_\w+|cgroup_allowed_devices_file|cray|ext_sensors|knl_cray|nonstop)\.conf")
_SCRIPT_NAME = re.compile("prolog|epilog", re.IGNORECASE)


def site_file_findings(model: Model, contents: Mapping[str, bytes]) -> Iterator[Finding]:
    use = _Use(model, contents)
    yield from use.of_settings()
    yield from use.of_files()


def files_of_daemons(model: Model, contents: Mapping[str, bytes]) -> set[str]:
    """Those that slurmctld or slurmd may read as it starts, as opposed to those of scripts, commands and others."""
    return _Use(model, contents).of_daemons()


def is_matched(path: str, pattern: str) -> bool:
    """As glob(3) has it: a wildcard does not match a slash."""
    parts, patterns = path.split("/"), posixpath.normpath(pattern).split("/")
    return len(parts) == len(patterns) and all(map(fnmatchcase, parts, patterns))


def mentions(text: str, name: str) -> bool:
    """Whether a script may use the file, because it has the file's name or its folder's."""
    folder, base = posixpath.split(name)
    return base in text or bool(folder and folder in text)


def is_runnable(content: bytes) -> bool:
    return content.startswith((b"#!", b"\x7fELF")) and not content.partition(b"\n")[0].endswith(b"\r")


class _Use:
    def __init__(self, model: Model, contents: Mapping[str, bytes]) -> None:
        self._model, self._contents = model, contents
        self._home = model.cluster.config_dir
        self._texts = {name: content.decode(errors="replace") for name, content in contents.items()}
        self._programs = [self._with_full_path(setting) for key in PROGRAMS for setting in model.settings(key)]
        self._stack = self._spank_stack()

    def of_settings(self) -> Iterator[Finding]:
        """The validator reports a setting that names a folder, or that takes no wildcard."""
        for setting in self._programs:
            is_pattern = bool(WILDCARD.search(setting.value))
            if not setting.value.startswith(f"{self._home}/") or (is_pattern and setting.key not in TAKE_PATTERNS):
                continue
            if names := self._matches(setting.value):
                yield from self._unrunnable(setting, names)
            if is_pattern and (
                folders := [f for f in self._model.config.slurm.folders if is_matched(f, setting.value)]
            ):
                yield _error(setting, f"also matches the folder {min(folders)}", "Narrow it, or move the folder.")
            elif not names and posixpath.normpath(setting.value) not in self._model.config.slurm.folders:
                yield from self._unmatched(setting, is_pattern)

    def of_files(self) -> Iterator[Finding]:
        for name in self._contents:
            if fix := self._why_unread(name):
                yield warning(
                    "file-unused", f"Slurm never uses slurm_files.{name}. {fix}", self._model.site_files[name]
                )
        for name in self._stack or ():
            if line := _NO_SPANK_LINE.search(self._texts[name]):
                number = line.string.count("\n", 0, line.start()) + 1
                message = f"Slurm ignores line {number} of {name}. Start it with required, optional or include."
                yield warning("value-ignored", message, self._model.site_files[name])

    def of_daemons(self) -> set[str]:
        model, texts = self._model, self._texts
        values = [setting.value for line in model.config.slurm.lines for setting in line if setting.key not in PROGRAMS]
        # A script that is not ours may load any module.
        has_other_lua = any(
            "lua" in model.setting(key) and name not in texts
            for key, name in (("JobSubmitPlugins", "job_submit.lua"), ("BurstBufferType", "burst_buffer.lua"))
        )

        def is_read(name: str) -> bool:
            if name in _OF_COMMANDS or (name in READ_BY_PLUGIN and self._why_unread(name)):
                return False
            if name in OTHER_FILES or _OF_RARE_PLUGINS.fullmatch(name) or (has_other_lua and name.endswith(".lua")):
                return True
            # A host's own plugstack.conf may include it.
            is_spank = name.startswith(f"{SPANK_FOLDER}/") or _SPANK_LINE.search(texts[name])
            return bool(is_spank) or name in (self._stack or ()) or any(name in value for value in values)

        read = list(filter(is_read, texts))
        # The list grows as mentions are met. Lua loads a module by its name without the ending.
        for name in read:
            read += [
                other for other in texts if other not in read and mentions(texts[name], other.removesuffix(".lua"))
            ]
        return set(read)

    def _with_full_path(self, setting: Setting) -> Setting:
        is_beside = is_beside_slurm_conf(setting.key, setting.value, self._model.facts.version)
        return setting._replace(value=f"{self._home}/{setting.value}") if is_beside else setting

    def _unrunnable(self, setting: Setting, names: list[str]) -> Iterator[Finding]:
        for name in names:
            if not is_runnable(self._contents[name]):
                yield _error(setting, f"runs {name}, which is no program", "Give it a #! line and Unix line endings.")
            elif name not in self._model.site_programs:
                yield _error(setting, f"runs {name}, which is not executable", 'Give it the mode "0755".')

    def _unmatched(self, setting: Setting, is_pattern: bool) -> Iterator[Finding]:
        """The hosts may get files in another way, so this is an error only where ours were plainly meant."""
        wanted = setting.value.removeprefix(f"{self._home}/")
        idle = [name for name in sorted(self._model.site_programs) if not self._is_named(name)]
        folder = posixpath.dirname(wanted)
        beside = [name for name in idle if is_pattern and folder and posixpath.dirname(name) == folder]
        if beside:
            yield _error(setting, "matches no file of slurm_files", f"Make it match {beside[0]}.")
        elif (likely := likely_name(wanted, idle, cutoff=0.85)) or is_pattern:
            fix = f"Did you mean {self._home}/{likely}?" if likely else "Add one, unless the hosts have their own."
            yield unusable(setting.key, setting, "matches no file of slurm_files", fix)

    def _why_unread(self, name: str) -> str:
        """The fix, for a file that looks like one of Slurm's. Any other may be there for other software."""
        text = self._texts[name]
        if name in READ_BY_PLUGIN:
            keys, plugin = READ_BY_PLUGIN[name]
            is_read = any(re.search(plugin, self._model.setting(key)) for key in keys)
            return "" if is_read else f"Set {keys[0]} to the plugin that reads it, or remove it."
        if name == SPANK_STACK or name.startswith(f"{SPANK_FOLDER}/") or _SPANK_LINE.search(text):
            is_read = self._stack is None or name in self._stack or text.startswith("#!")
            return "" if is_read else f"Include it from {self._stack_name()}, in slurm_files too, or remove it."
        if name in OTHER_FILES or self._is_named(name):
            return ""
        if posixpath.basename(name) in OTHER_FILES:
            return "Slurm reads it only beside slurm.conf, so take the folder out of its name."
        if name in self._model.site_programs:
            # A program that is not ours may run it.
            may_be_run = any(not self._matches(each.value) for each in self._programs if _SCRIPT_NAME.search(each.key))
            is_idle = _SCRIPT_NAME.search(name) and not may_be_run
            return "Give it a `setting`, such as Prolog, or name it in slurm_config." if is_idle else ""
        key = _FIRST_KEY.search(text) if name.endswith(".conf") else None
        if key and any(options.find(section, key[1]) for section in ("slurm", "cgroup")):
            return "No file includes it. Write its lines as settings in the inventory."
        likely = likely_name(name, OTHER_FILES, cutoff=0.88)
        return f"Did you mean {likely}?" if likely and likely not in self._contents else ""

    def _is_named(self, name: str) -> bool:
        """Whether a setting matches the file, or a setting or another file mentions it or its folder."""
        if any(name in self._matches(setting.value) for setting in self._programs):
            return True
        values = (setting.value for line in self._model.config.slurm.lines for setting in line)
        others = (text for other, text in self._texts.items() if other != name)
        return any(name in value for value in values) or any(mentions(text, name) for text in others)

    def _matches(self, pattern: str) -> list[str]:
        return [name for name in self._contents if is_matched(f"{self._home}/{name}", pattern)]

    def _stack_name(self) -> str:
        return self._model.setting("PlugStackConfig", f"{self._home}/{SPANK_STACK}")

    def _spank_stack(self) -> list[str] | None:
        """The files that make up the stack of SPANK plugins. None where PlugStackConfig names a file of the hosts."""
        names = self._matches(posixpath.join(self._home, self._stack_name()))
        if not names and self._model.setting("PlugStackConfig"):
            return None
        # The list grows as includes are met.
        for name in names:
            for pattern in spank_includes(self._texts[name], f"{self._home}/{name}"):
                names += [each for each in self._matches(pattern) if each not in names]
        return names


def _error(setting: Setting, cause: str, fix: str) -> Finding:
    return unusable(setting.key, setting, cause, fix)._replace(severity=ERROR)
