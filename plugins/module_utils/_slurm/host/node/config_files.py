"""Collects a host's Slurm files for adopt. Keys are never opened, and passwords are taken out here, on the host."""

from __future__ import annotations

import base64
import glob
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...._host import storage
from ...._host.commands import HostError
from ...._secrets import HIDDEN, line_with_secret
from ...conf.redaction import without_passwords
from ...conf.syntax import includes, setting
from ...protocol.reading import ReadFile
from . import password

MAX_SCRIPT_BYTES = 1 << 20
_MAX_BYTES = 64 << 20
_MAX_FILES = 10_000
_MAX_LISTED = 2_000
_KEY = re.compile(r".*\.(key|jwks|pem|keytab)(\W.*)?")
_COMMENT = re.compile(r"(?<!\\)#.*")
_STORAGE_PASS = re.compile(rf"^([ \t]*StoragePass[ \t]*=[ \t]*){re.escape(HIDDEN)}", re.IGNORECASE | re.MULTILINE)
# What is sent in place of a file that is binary or too large. It is not UTF-8 either.
_NO_TEXT = b"\xff"


class ConfigFiles:
    def __init__(self, folder: Path, known: Collection[str]) -> None:
        """The content of a file whose digest is `known` is left out."""
        self.read: dict[str, ReadFile] = {}
        self._folder = folder
        self._known = set(known)
        self._cluster_name = ""
        self._bytes = 0

    def add_configuration(self) -> str:
        """Adds slurm.conf and its public siblings. Returns the text of slurm.conf and its Includes."""
        texts = dict(self._with_includes("slurm.conf"))
        siblings = [each for name in ("cgroup", "gres", "topology") for each in self._with_includes(f"{name}.conf")]
        for path, text in (*texts.items(), *siblings):
            self._add(path, _encoded(text))
        return "\n".join(texts.values())

    def add_database(self) -> None:
        can_keep = bool(password.written_in(self._folder / password.FILE_NAME))
        for path, text in self._with_includes(password.FILE_NAME):
            # The file is private, and so is what its comments say.
            text = _COMMENT.sub("", text)
            self._add(path, _encoded(_STORAGE_PASS.sub(rf"\1{password.KEPT}", text) if can_keep else text))

    def add_others(self, names: Iterable[str]) -> None:
        """Files of any syntax, with what they include. A name may have wildcards."""
        pending = [path for name in names for path in _matches(self._folder, name)]
        # The list grows as Includes are met.
        for path in pending:
            if str(path) not in self.read:
                text = self._add_screened(path)
                pending += [each for __, name in includes(text) for each in _matches(path.parent, name)]

    def add_scripts(self, programs: Iterable[str]) -> None:
        """Those that settings name, and the folder's other programs, which the former may call."""
        named = [path for name in programs for path in _matches(self._folder, name)]
        for path in (*named, *(path for path in self._listed if path.stat().st_mode & stat.S_IXUSR)):
            if str(path) not in self.read and (path in named or _is_script(path)):
                self._add_screened(path)

    def unread(self) -> list[str]:
        return [str(path) for path in self._listed if str(path) not in self.read]

    @cached_property
    def _listed(self) -> list[Path]:
        # A folder such as /usr/local/etc is not Slurm's alone.
        walked = os.walk(self._folder) if "slurm" in str(self._folder).lower() else ()
        paths = (
            Path(folder, name)
            for folder, __, names in walked
            for name in names
            if "/." not in f"{folder}/{name}"[len(str(self._folder)) :]
        )
        return sorted(filter(_may_open, islice(paths, _MAX_LISTED)))

    def _with_includes(self, name: str) -> Iterator[tuple[Path, str]]:
        pending = list(filter(_may_open, [self._folder / name]))
        for path in pending:
            with path.open("rb") as stream:
                text = without_passwords(stream.read(_MAX_BYTES + 1).decode(errors="surrogateescape"))
            yield path, text
            self._cluster_name = setting(text, "ClusterName").lower() or self._cluster_name
            for __, included in includes(text):
                # Releases differ in which of the two folders a relative name starts from.
                for base in (self._folder, path.parent):
                    target = Path(os.path.normpath(base / included.replace("%c", self._cluster_name)))
                    pending += [target] if _may_open(target) and target not in pending else []

    def _add_screened(self, path: Path) -> str:
        """For a file that adopt will leave, it adds a stand-in that is left for the same cause. Returns the text."""
        status = path.stat()
        if not status.st_mode & stat.S_IROTH and path.suffix != ".yaml":
            self._add(path, b"")
            return ""
        content = path.read_bytes() if status.st_size <= MAX_SCRIPT_BYTES else _NO_TEXT
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text, content = "", _NO_TEXT
        # Slurm's YAML files have no passwords, and are checked even where they are left.
        if path.suffix != ".yaml" and (line := line_with_secret(text)):
            text, content = "", b"\n" * (line - 1) + f"password={HIDDEN}".encode()
        self._add(path, content)
        return text

    def _add(self, path: Path, content: bytes) -> None:
        self._bytes += len(content)
        if self._bytes > _MAX_BYTES or len(self.read) >= _MAX_FILES:
            raise HostError(
                f"With {path}, Slurm's files are over {_MAX_BYTES >> 20} MiB or {_MAX_FILES:,} in number. "
                "Give a copy of those that matter to adopt_src."
            )
        digest = storage.digest(content)
        self.read[str(path)] = {
            "content": "" if digest in self._known else base64.b64encode(content).decode(),
            "digest": digest,
            "mode": stat.S_IMODE(path.stat().st_mode),
        }


def _matches(base: Path, pattern: str) -> list[Path]:
    names = glob.glob(os.path.join(glob.escape(str(base)), pattern))
    return sorted(filter(_may_open, (Path(os.path.normpath(name)) for name in names)))


def _may_open(path: Path) -> bool:
    """Opening a pipe would wait for ever."""
    return os.path.isfile(path) and not any(_KEY.fullmatch(each.name) for each in (path, path.resolve()))


def _is_script(path: Path) -> bool:
    if not path.stat().st_mode & stat.S_IROTH:
        return False
    with path.open("rb") as stream:
        return stream.read(2) == b"#!"


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
