"""Finds the SPANK plugins that a new release of Slurm would not load. Each works only with the one it was built for."""

from __future__ import annotations

import glob
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from ...._host import packages
from ...._host.commands import ChangeRefused
from ...conf.syntax import FETCHED_FOLDER, SPANK_STACK, read_text, spank_includes
from ...protocol.changes import StageResult
from ...protocol.host_steps import CheckSpankPlugins

_PLUGIN_LINE = re.compile(r"(?m)^\s*(required|optional)\s+([^\s#]+)")
_FETCHED_STACK = f"{FETCHED_FOLDER}/{SPANK_STACK}"
# The packages' own PluginDir.
_PLUGIN_DIRS = ("/usr/lib/*/slurm-wlm", "/usr/lib/*/slurm", "/usr/lib64/slurm", "/usr/lib/slurm")
# The first bytes of a 64-bit little-endian ELF file, a section's header, a symbol, and the symbols' type of section.
_ELF = b"\x7fELF\x02\x01"
_SECTION = struct.Struct("<4xI8xQQQI20x")
_SYMBOL = struct.Struct("<I2xHQ8x")
_DYNAMIC_SYMBOLS = 11


def check(step: CheckSpankPlugins) -> StageResult:
    stack = step["stack"] if Path(step["stack"]).exists() else _FETCHED_STACK
    folders = step["plugin_dir"].split(":") if step["plugin_dir"] else _PLUGIN_DIRS
    stale: dict[str, list[str]] = {"required": [], "optional": []}
    for need, name in _plugins(stack):
        patterns = [glob.escape(name)] if name.startswith("/") else [f"{each}/{glob.escape(name)}" for each in folders]
        path = next((path for pattern in patterns for path in glob.glob(pattern)), "")
        release = built_for(Path(path).read_bytes()) if path else ""
        if release and release != step["release"] and packages.owner(path) not in step["packages"]:
            stale[need].append(f"{path}, which was built for {release}")
    if required := "; ".join(stale["required"]):
        raise ChangeRefused(
            f"Slurm {step['release']} cannot load the SPANK plugin {required}. No job would start. "
            f"Make it `optional` in {SPANK_STACK} for the upgrade, and then install a build for {step['release']}."
        )
    lines = (f"Slurm {step['release']} ignores the SPANK plugin {each}. Rebuild it." for each in stale["optional"])
    return {"warnings": list(lines)}


def _plugins(stack: str) -> Iterator[tuple[str, str]]:
    files = [stack]
    # The list grows as includes are met.
    for path in files:
        text = read_text(Path(path))
        yield from _PLUGIN_LINE.findall(text)
        files += [each for pattern in spank_includes(text, path) for each in glob.glob(pattern) if each not in files]


def built_for(library: bytes) -> str:
    """The release in the symbol plugin_version, or an empty string. To load the library would run its code."""
    if not library.startswith(_ELF):
        return ""
    try:
        (start,), (count,) = struct.unpack_from("<Q", library, 0x28), struct.unpack_from("<H", library, 0x3C)
        sections = list(_SECTION.iter_unpack(library[start : start + count * _SECTION.size]))
        for __, __, offset, size, names in (each for each in sections if each[0] == _DYNAMIC_SYMBOLS):
            for name, home, address in _SYMBOL.iter_unpack(library[offset : offset + size]):
                if home and library.startswith(b"plugin_version\0", sections[names][2] + name):
                    __, minor, major = struct.unpack_from(
                        "BBB", library, address - sections[home][1] + sections[home][2]
                    )
                    return f"{major}.{minor:02}"
    except (struct.error, IndexError):
        # The present release cannot load a damaged file either.
        pass
    return ""
