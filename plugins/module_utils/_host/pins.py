"""The pin that keeps Slurm's packages on one release: two files for apt, or patterns that dnf excludes.

A pin only takes versions away, so among the rest a site's own pins, holds and priorities decide as before.
dnf's versionlock is no use here: it is a package of its own, and an entry of ours would widen a site's lock.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from . import storage

# apt goes by the first entry that matches a version, so this file sorts before a site's own.
APT_FILE = Path("/etc/apt/preferences.d/00-batchyard-slurm")
# Without this second part, a full upgrade removes Slurm to make way for a library that only another release can use.
APT_PROTECTION = Path("/etc/apt/apt.conf.d/00-batchyard-slurm")
_PROTECTION_NOTE = "// batchyard.cluster, format 1: apt removes these only with --allow-remove-essential.\n"
_APT_CACHE = Path("/var/cache/apt")
# dnf 4 reads no drop-in files, so the patterns share this one with the site's settings.
DNF_FILE = Path("/etc/dnf/dnf.conf")
_DNF_NOTE = "# batchyard.cluster, format 1: the patterns that end in .*-* keep Slurm on its release.\n"
_DNF_PATTERN = re.compile(r"[ \t]*(?<![^\s,=])([^\s,=]+-[\d.]*\[\d+\][\d.?]*\.\*-\*)(?![^\s,])")
_DNF_MAIN = re.compile(r"(?m)^\[main\].*\n(?:(?!\[).*\n)*")
_DNF_EXCLUDES = re.compile(r"(?m)^excludepkgs[ \t]*=.*")


def for_apt(names: Sequence[str], release: str, protected: Sequence[str] = ()) -> str:
    """It bars older releases too, so that the chosen one comes even from a source of low priority.

    The text is that of both files, one after the other. `protected` takes no globs.
    """
    listed = "".join(f'"{name}"; ' for name in protected)
    others = "|".join(_releases(release, lambda digit, own: digit != own)).replace(".", r"\.").replace("?", "[0-9]")
    return (
        f"# batchyard.cluster, format 1: keeps Slurm on {release}. The playbook upgrade moves it to another release.\n"
        f"Package: {' '.join(names)}\nPin: version /^([0-9]+:)?({others})\\./\nPin-Priority: -1\n"
        f"{_PROTECTION_NOTE}pkgCacheGen::ForceImportant {{ {listed}}};\n"
    )


def for_dnf(names: Sequence[str], release: str) -> str:
    """It bars only newer releases, because dnf cannot upgrade an installed package that is excluded."""
    newer = list(_releases(release, lambda digit, own: digit > own))
    # With the last dash, no pattern can match in a package's build number.
    return " ".join(f"{name}-{each}.*-*" for name in names for each in newer)


def _releases(release: str, is_barred: Callable[[str, str], bool]) -> Iterator[str]:
    """One glob for each digit at which another release may first differ. dnf would split a range at its dash."""
    for place, own in enumerate(release):
        if own.isdigit() and (digits := "".join(digit for digit in "0123456789" if is_barred(digit, own))):
            yield f"{release[:place]}[{digits}]{re.sub('[0-9]', '?', release[place + 1 :])}"


def current() -> str:
    """The host's pin, or an empty string."""
    if has_dpkg():
        return _text(APT_FILE) + _text(APT_PROTECTION)
    config = _dnf_config()
    line = _excludes_line(config)
    return " ".join(_DNF_PATTERN.findall(line[0])) if line else ""


def put(pin: str) -> None:
    """An empty pin removes the host's."""
    if pin == current():
        return
    if not has_dpkg():
        # Many sites link yum.conf and dnf.conf, and the file may hold a proxy's password.
        path = DNF_FILE.resolve()
        old = path.stat() if path.exists() else None
        mode, owner = (stat.S_IMODE(old.st_mode), (old.st_uid, old.st_gid)) if old else (0o644, (-1, -1))
        storage.write(path, _dnf_config_with(pin), mode, owner)
        return
    for path, text in _apt_files(pin).items():
        if text:
            path.parent.mkdir(exist_ok=True)
            storage.write(path, text.encode(), 0o644)
        else:
            path.unlink(missing_ok=True)
    # apt notes what is protected when it builds these, and builds them again when they are missing.
    for cache in _APT_CACHE.glob("*pkgcache.bin"):
        cache.unlink(missing_ok=True)


def _apt_files(pin: str) -> dict[Path, str]:
    preferences, note, protection = pin.partition(_PROTECTION_NOTE)
    return {APT_FILE: preferences, APT_PROTECTION: note + protection}


@contextlib.contextmanager
def assumed(pin: str) -> Iterator[list[str]]:
    """Gives the options with which apt or dnf acts as if the host had this pin. The host's own stays in force."""
    if pin == current():
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="batchyard-") as folder:
        if has_dpkg():
            for theirs in APT_FILE.parent.glob("*"):
                if theirs != APT_FILE:
                    Path(folder, theirs.name).symlink_to(theirs)
            Path(folder, APT_FILE.name).write_text(_apt_files(pin)[APT_FILE], encoding="utf-8")
            yield [f"-oDir::Etc::PreferencesParts={folder}"]
        else:
            Path(folder, DNF_FILE.name).write_bytes(_dnf_config_with(pin))
            yield [f"--config={folder}/{DNF_FILE.name}"]


def has_dpkg() -> bool:
    return os.path.exists("/var/lib/dpkg/status")


def _dnf_config_with(pin: str) -> bytes:
    """The site's own patterns stay. A line that only a pin has needed goes with it."""
    config = _DNF_EXCLUDES.sub(lambda line: _DNF_PATTERN.sub("", line[0]), _dnf_config())
    config = config.replace(f"{_DNF_NOTE}excludepkgs=\n", "").replace(_DNF_NOTE, "")
    if pin and (line := _excludes_line(config)):
        config = f"{config[: line.start()]}{_DNF_NOTE}{line[0]} {pin}{config[line.end() :]}"
    elif pin:
        main = _DNF_MAIN.search(config)
        before, after = (config[: main.end()], config[main.end() :]) if main else (f"{config}[main]\n", "")
        config = f"{before}{_DNF_NOTE}excludepkgs={pin}\n{after}"
    return config.encode(errors="surrogateescape")


def _excludes_line(config: str) -> re.Match[str] | None:
    """Of several, dnf reads only the last. It adds `exclude`, the option's other name, to that."""
    main = _DNF_MAIN.search(config)
    lines = list(_DNF_EXCLUDES.finditer(config, *main.span())) if main else []
    return lines[-1] if lines else None


def _dnf_config() -> str:
    text = _text(DNF_FILE)
    return f"{text}\n" if text and not text.endswith("\n") else text


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape") if path.is_file() else ""
