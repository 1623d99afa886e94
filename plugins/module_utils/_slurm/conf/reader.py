"""Reads Slurm's files, and what they include, into a Config."""

from __future__ import annotations

import os
import re
import stat
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Callable

from ..._findings import Finding, Place, warning
from ..software.versions import Version
from . import options
from .codes import finding, shown
from .config import CONF_FILES, PLUGIN_CONF_FILES, Config, File, Line, Setting
from .syntax import (
    HAS_NUL,
    INCLUDE,
    PAIR,
    SPACE,
    USUAL_FOLDERS,
    cut_passwords,
    last_include_overruns,
    logical_lines,
    odd_character,
)
from .tables import behaviour
from .tables.yaml_files import YAML_FILES
from .yaml_reader import parse_yaml

# Each limit counts a file together with all that it includes.
MAX_BYTES = 64 * 1024 * 1024
MAX_LINES = 1_000_000
MAX_INCLUDES = 10_000
MAX_INCLUDE_DEPTH = 32
MAX_BAD_LINES = 100

# From an absolute path and the place of its Include to the file that stands for it.
Locate = Callable[[str, Place], str]

_SIBLINGS = {
    **{f"{field}.conf": field for field in (*CONF_FILES, *PLUGIN_CONF_FILES) if field != "slurm"},
    **{name: row.field for name, row in YAML_FILES.items()},
}
_SWALLOWED_PASSWORD = re.compile(rf"(=\s+(?:{'|'.join(options.PASSWORDS)})=)\S+", re.IGNORECASE)
_BLANK_VALUE = re.compile(r"=\s")
_FIRST_WORD = re.compile(r"\s*([A-Za-z0-9_.]*)\s*(=?)", re.ASCII)
_CONTENT = "<content>"


def read_config(
    path: str, version: Version, yaml: ModuleType | None = None, locate: Locate | None = None, text: str | None = None
) -> Config:
    """A slurm.conf and its siblings, or one sibling alone. Trouble becomes a File's problems, never an exception.

    `yaml` is PyYAML. Without it, the YAML files are only known to be there. `text` stands for the file at `path`,
    which then need not exist.
    """
    folder, name = os.path.split(path)
    if name in _SIBLINGS:
        alone = {_SIBLINGS[name]: _read_by_name(path, version, yaml, locate, text)}
        return Config(File(Place(path), (), complete=False), **alone)
    paths = {field: os.path.join(folder, name) for name, field in _SIBLINGS.items()}
    siblings = {
        field: _read_sibling(path, version, yaml, locate) for field, path in paths.items() if os.path.exists(path)
    }
    present = frozenset(name for __, __, name in behaviour.PLUGIN_FILES if os.path.exists(os.path.join(folder, name)))
    main = _read_by_name(path, version, yaml, locate, text)
    return Config(main._replace(plugin_files=present, folders=_folders_in(folder)), **siblings)


def read_content(text: str, version: Version) -> Config:
    """The text of a slurm.conf that has no folder, and so no siblings."""
    return Config(_Reader(_CONTENT, version, lambda name, __: name, is_planned=True).read(text))


def _folders_in(folder: str) -> frozenset[str]:
    names = next((names for __, names, _files in os.walk(folder or os.curdir)), [])
    return frozenset(os.path.join(home, name) for home in (os.path.abspath(folder), *USUAL_FOLDERS) for name in names)


def read_file(path: str, version: Version, locate: Locate | None = None) -> File:
    return _Reader(path, version, locate).read(None)


def parse_file(text: str, path: str, version: Version) -> File:
    """The text, read as if it were the file at `path`."""
    return _Reader(path, version).read(text)


def _read_by_name(
    path: str, version: Version, yaml: ModuleType | None, locate: Locate | None, text: str | None = None
) -> File:
    if os.path.basename(path) not in YAML_FILES:
        return _Reader(path, version, locate, is_planned=text is not None and not os.path.exists(path)).read(text)
    if yaml is None:
        message = "This host's Python has no PyYAML, so the file was not read. Install that, or check a copy elsewhere."
        return File(Place(path), (), [finding("file-not-checked", message, Place(path))], complete=False)
    return _Reader(path, version).read_yaml(yaml, text)


def _read_sibling(path: str, version: Version, yaml: ModuleType | None, locate: Locate | None) -> File:
    if os.access(path, os.R_OK):
        return _read_by_name(path, version, yaml, locate)
    # slurmdbd.conf is private by design, and that must not fail a check of slurm.conf by an ordinary user.
    problem = finding("file-not-checked", "This user may not read the file. Check it as its owner.", Place(path))
    return File(Place(path), (), [problem], complete=False)


class _GiveUp(Exception):
    """Reading on would be slow or endless."""


class _Reader:
    def __init__(self, path: str, version: Version, locate: Locate | None = None, is_planned: bool = False) -> None:
        """`is_planned` is for a file that is not installed yet, so that what it includes may be still to come."""
        self._main = path
        self._is_planned = is_planned
        self._finder = IncludeFinder(Path(path))
        self._locate = locate or self._finder.locate
        self._version = version
        self._lines: list[Line] = []
        self._problems: list[Finding] = []
        self._complete = True
        self._open_files: list[str] = []
        self._cluster_name: str | None = None
        self._bytes = self._line_count = self._includes = self._bad_lines = 0

    def read(self, text: str | None) -> File:
        place = Place(self._main)
        with self._noting_failure(place):
            self._parse(self._load(self._main, place) if text is None else text, self._main)
        return File(place, self._lines, [*self._finder.findings, *self._problems], self._complete)

    def read_yaml(self, yaml: ModuleType, text: str | None) -> File:
        place = Place(self._main)
        with self._noting_failure(place):
            content = self._load_bytes(self._main, place) if text is None else text.encode(errors="replace")
            return parse_yaml(content, self._main, yaml)
        return File(place, (), self._problems, complete=False)

    @contextmanager
    def _noting_failure(self, place: Place) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self._lose("file-unreadable", f"The file cannot be read: {_cause(error)}. Check the path.", place)
        except _GiveUp:
            pass

    def _lose(self, code: str, message: str, place: Place) -> None:
        """Report that some of the configuration is unknown."""
        self._complete = False
        self._problems.append(finding(code, message, place))

    def _give_up(self, message: str, place: Place) -> _GiveUp:
        self._lose("limit-exceeded", message, place)
        return _GiveUp()

    def _load(self, path: str, place: Place) -> str:
        return self._load_bytes(path, place).decode(errors="replace")

    def _load_bytes(self, path: str, place: Place) -> bytes:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) and path != os.devnull:
            raise ValueError("it is not a regular file")
        self._bytes += status.st_size
        if self._bytes > MAX_BYTES:
            message = f"The file, with what it includes, is over {MAX_BYTES >> 20} MiB. Check that it is the right one."
            raise self._give_up(message, place)
        with open(path, "rb") as stream:
            return stream.read(MAX_BYTES)

    def _parse(self, text: str, path: str) -> None:
        self._line_count += text.count("\n")
        if self._line_count > MAX_LINES:
            message = f"The file, with what it includes, has over {MAX_LINES:,} lines. Check that it is the right one."
            raise self._give_up(message, Place(path))
        if "\0" in text:
            self._lose("syntax", HAS_NUL, Place(path, 1))
        elif "\n" not in text and "\r" in text.strip(SPACE):
            message = "The lines end in carriage returns, which Slurm reads as spaces. Save it with Unix line endings."
            self._lose("syntax", message, Place(path, 1))
        else:
            self._open_files.append(os.path.realpath(path))
            for number, pieces in logical_lines(text):
                self._parse_line(pieces, Place(path, number))
            self._open_files.pop()
            self._problems += _traps(text, path)

    def _parse_line(self, pieces: list[str], place: Place) -> None:
        text = _hide_swallowed_password("".join(pieces).rstrip(SPACE))
        if not text:
            return
        include = INCLUDE.match(text)
        if include:
            self._include(include[1], place)
            if include.end() < len(text):
                self._bad_line("Include takes one file name, with no =, quotes or spaces. Remove the rest.", place)
            return
        first = place.line or 1
        ends = list(accumulate(map(len, pieces))) if len(pieces) > 1 else None
        line: list[Setting] = []
        position = 0
        while pair := PAIR.match(text, position):
            key, operator, quoted, bare = pair.groups()
            if ends:
                place = Place(place.file, first + bisect_right(ends, pair.start(1)))
            line.append(Setting(key, bare or quoted, place))
            if operator:
                message = f"Slurm reads {operator}= as =, so this replaces any earlier value. Write the whole value."
                self._problems.append(finding("value-surprising", message, place))
            position = pair.end()
        if line:
            self._lines.append(line)
            if line[0].key.lower() == "clustername":
                self._cluster_name = line[0].value.lower()
        if position < len(text):
            stray = text[position:].lstrip(SPACE)
            if ends:
                place = Place(place.file, first + bisect_right(ends, len(text) - len(stray)))
            if not line and not stray.isascii():
                # An invisible character may hide a whole setting, which would be no help to report as missing.
                self._complete = False
            last_key, last_value = (shown(line[-1].key), line[-1].value) if line else (None, "")
            self._bad_line(_explain_stray_text(stray, last_key, last_value), place)

    def _bad_line(self, message: str, place: Place) -> None:
        self._problems.append(finding("syntax", message, place))
        self._bad_lines += 1
        if self._bad_lines >= MAX_BAD_LINES:
            message = f"Reading stopped after {MAX_BAD_LINES} bad lines. Check that this is the right file."
            raise self._give_up(message, place)

    def _include(self, name: str, place: Place) -> None:
        path = self._included_path(name, place)
        if path is None:
            return
        self._includes += 1
        if self._includes > MAX_INCLUDES or len(self._open_files) > MAX_INCLUDE_DEPTH:
            message = (
                f"There are over {MAX_INCLUDES:,} Includes, or they nest over {MAX_INCLUDE_DEPTH} deep. Use fewer."
            )
            raise self._give_up(message, place)
        if os.path.realpath(path) in self._open_files:
            self._lose("include-loop", f"{shown(name)} includes itself through this line. Remove the Include.", place)
            return
        try:
            text = self._load(path, place)
        except (OSError, ValueError) as error:
            home = os.path.join(os.path.abspath(os.path.dirname(self._main)), "")
            cause = f"The included file {shown(name)} cannot be read: {_cause(error)}."
            if isinstance(error, FileNotFoundError) and self._is_planned:
                self._lose("file-not-checked", f"{cause} Slurm needs it, so install it too.", place)
            elif isinstance(error, OSError) and os.path.isabs(name) and not name.startswith(home):
                # A copy of a site's file names paths that only the site's hosts have.
                self._lose("file-not-checked", f"{cause} Slurm needs it, so check on a host that has it.", place)
            else:
                self._lose("include-invalid", f"{cause} Create it, or correct the name.", place)
            return
        self._parse(text, path)

    def _included_path(self, name: str, place: Place) -> str | None:
        if "*" in name:
            self._lose("include-invalid", "Include does not expand wildcards. Write one Include for each file.", place)
            return None
        if "%c" in name:
            if self._cluster_name is None:
                self._lose("include-invalid", "%c needs ClusterName. Set it above this Include.", place)
                return None
            name = name.replace("%c", self._cluster_name)
        if os.path.isabs(name):
            return self._locate(name, place)
        base = self._main if behaviour.INCLUDES_BESIDE_MAIN_FILE.covers(self._version) else place.file
        if base == _CONTENT:
            message = f"{shown(name)} was not read, because content has no folder. Give the file's path in dest."
            self._lose("file-not-checked", message, place)
            return None
        return os.path.join(os.path.dirname(base), name)


def _traps(text: str, path: str) -> Iterator[Finding]:
    """What is plain in the text, and gone once it is parsed."""
    for number in cut_passwords(text):
        message = "A # starts a comment, so Slurm reads only part of the password. Write it as \\#."
        yield finding("value-surprising", message, Place(path, number))
    if last_include_overruns(text):
        message = "Slurm misreads an Include that has no newline after it. End the file with one."
        yield finding("syntax", message, Place(path, text.count("\n") + 1))


def _cause(error: OSError | ValueError) -> str:
    return (error.strerror or "").lower() if isinstance(error, OSError) else str(error)


def _hide_swallowed_password(line: str) -> str:
    """A blank value takes the next pair as its own, and messages quote values. The password is lost to Slurm anyway."""
    return _SWALLOWED_PASSWORD.sub(r"\1********", line) if _BLANK_VALUE.search(line) else line


def _explain_stray_text(stray: str, last_key: str | None, last_value: str) -> str:
    """Why text is not a Key=value pair. It is never quoted, because it may be part of a password."""
    if last_key and "pas" in last_key.lower():
        return f"Stray text follows the value of {last_key}. Put the value in double quotes, and write any # as \\#."
    odd = odd_character(stray[:1] + stray.partition("=")[0] + last_value[:1])
    if odd:
        return (
            f"The line has the character {odd}, which Slurm does not read. Save it as plain ASCII or UTF-8 without it."
        )
    word, equals = _FIRST_WORD.match(stray).groups()  # type: ignore[union-attr]  # it matches any text
    is_key = bool(options.find_all(word))
    if is_key and equals:
        return f"{word} has no value. Give it one, or remove it."
    if last_key and last_value.startswith('"'):
        return f"The quote after {last_key} is not closed, or text follows it. Close it, and write any # in it as \\#."
    if last_key:
        return f"Stray text follows the value of {last_key}. Remove the space, or put the value in double quotes."
    if word.lower() == "include":
        return "Include must start in the first column, with a space and a file name after it."
    if is_key:
        return f"{word} is not followed by =. Write {word}=value."
    return "The line is not of the form Key=value. Correct it, or start it with # if it is a comment."


class IncludeFinder:
    code = "include-assumed"

    def __init__(self, slurm_conf: Path) -> None:
        self._main = Path(os.path.normpath(slurm_conf))
        self.path = self._main.parent
        self.findings: list[Finding] = []

    def locate(self, name: str, place: Place) -> str:
        """The file to read for an Include of an absolute path. Where there is room for doubt, a warning says which."""
        inside = self._inside(name)
        if inside and os.path.isfile(inside):
            if os.path.exists(name) and not inside.samefile(name):
                self._assume(name, inside, place)
            return str(inside)
        if inside or os.path.exists(name):
            return name
        # The site may keep its files anywhere, so the longest ending of the path that the copy has is taken.
        parts = Path(os.path.normpath(name)).parts
        for start in range(1, len(parts)):
            file = self.path.joinpath(*parts[start:])
            if os.path.isfile(file) and file not in (self._main, Path(place.file)):
                self._assume(name, file, place)
                return str(file)
        return name

    def _inside(self, name: str) -> Path | None:
        path = Path(os.path.normpath(name))
        # A host's own folder is no copy of another.
        homes = [self.path] if str(self.path) in USUAL_FOLDERS else [self.path, *map(Path, USUAL_FOLDERS)]
        home = next(filter(path.is_relative_to, homes), None)
        return self.path / path.relative_to(home) if home else None

    def _assume(self, name: str, file: Path, place: Place) -> None:
        message = f"{file} was read in place of {shown(name)}. Check that it is the file that the hosts have there."
        self.findings.append(warning(self.code, message, place))
