"""Reads a Hadoop XML file into properties, as Hadoop's Configuration class does."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from ..._findings import Finding, Place
from ..codes import MAX_BYTES, MAX_INCLUDES, RefusedError, finding, quote
from ..hadoop.versions import Hadoop
from .parsers import StreamParser, TreeParser

_NETWORK_SCHEMES = ("http:", "https:", "ftp:", "jar:", "hdfs:", "file://")


class Property(NamedTuple):
    value: str
    place: Place
    final: bool = False


Properties = Mapping[str, Property]


class Document(NamedTuple):
    """Properties by full name, in the file's order. After an error among the findings, there are none."""

    file: str
    properties: dict[str, Property]
    findings: list[Finding]
    # There is no such file.
    is_absent: bool = False


def read_file(path: str, hadoop: Hadoop) -> Document:
    try:
        content = read_bytes(path)
    except RefusedError as refusal:
        return Document(path, {}, [refusal.finding], _is_absent(path))
    return read_xml(content, path, hadoop, os.path.dirname(os.path.abspath(path)))


def _is_absent(path: str) -> bool:
    """Not one in a folder that this user may not read, nor a link that leads nowhere."""
    try:
        os.lstat(path)
    except OSError as problem:
        return isinstance(problem, FileNotFoundError)
    return False


def read_xml(content: str | bytes, file: str, hadoop: Hadoop, folder: str | None = None) -> Document:
    """`file` names the text in findings. Relative includes are looked for in `folder`, if there is one."""
    loader = _Loader(hadoop, folder)
    try:
        loader.load(content, file)
    except RefusedError as refusal:
        return Document(file, {}, [refusal.finding])
    return Document(file, loader.properties, loader.findings)


def read_site(path: str, hadoop: Hadoop) -> Document:
    """yarn-site.xml, with the resource-types.xml that Hadoop would find beside it."""
    site = read_file(path, hadoop)
    beside = os.path.join(os.path.dirname(path), "resource-types.xml")
    if site.is_absent or not hadoop.resource_types or not os.path.exists(beside):
        return site
    types = read_file(beside, hadoop)
    return Document(path, {**site.properties, **types.properties}, site.findings + types.findings)


def read_bytes(path: str) -> bytes:
    # Opening a pipe or a device could wait for ever.
    if not os.path.isfile(path):
        raise RefusedError("file-unreadable", f"{path} does not exist, or is not a regular file.", Place(path))
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise RefusedError("file-too-large", f"{path} is over {MAX_BYTES >> 20} MiB.", Place(path))
        with open(path, "rb") as stream:
            return stream.read(MAX_BYTES)
    except OSError as problem:
        raise RefusedError("file-unreadable", f"{path} cannot be read: {problem.strerror}.", Place(path)) from None


def empty_value_findings(name: str, place: Place) -> list[Finding]:
    """Hadoop skips a property without a value. An empty ACL is usually meant to allow nobody."""
    cause = f"{name} is empty, so Hadoop skips it and the default stays in force."
    return [finding("suspect-value", cause, place, "Write a single space for nobody.")] if ".acl_" in name else []


class _Loader:
    """Collects the properties of a file and of all that it includes."""

    def __init__(self, hadoop: Hadoop, folder: str | None) -> None:
        self.properties: dict[str, Property] = {}
        self.findings: list[Finding] = []
        self._hadoop = hadoop
        self._folder = folder
        self._final: dict[str, Place] = {}
        self._size = 0
        self._includes = 0

    def load(self, content: str | bytes, file: str, own_folder: str | None = None) -> None:
        self._size += len(content)
        if self._size > MAX_BYTES:
            raise RefusedError("file-too-large", f"The XML is over {MAX_BYTES >> 20} MiB.", Place(file))
        if not content:
            raise RefusedError("xml-malformed", "The file is empty.", Place(file), "Write a <configuration> in it.")
        (StreamParser if self._hadoop.streams_xml else TreeParser)(self, file, own_folder).parse(content)

    def add(self, name: str, value: str | None, final: bool, place: Place) -> None:
        earlier = self.properties.get(name)
        if name in self._final:
            if value is not None and (earlier is None or earlier.value != value):
                cause = f"{name} is final at {self._final[name]}, so this value is ignored."
                self.findings.append(finding("property-repeated", cause, place))
            return
        if final:
            self._final[name] = place
        if value is None:
            self.findings += empty_value_findings(name, place)
            return
        if earlier is not None and earlier.value != value:
            cause = f"{name} replaces {quote(earlier.value)}, set at {earlier.place}."
            self.findings.append(finding("property-repeated", cause, place))
        self.properties[name] = Property(value, place, final)

    def include(self, href: str, place: Place, own_folder: str | None) -> bool:
        """False if there is no such file."""
        self._includes += 1
        if self._includes > MAX_INCLUDES:
            raise RefusedError("include-refused", f"There are more than {MAX_INCLUDES} includes.", place)
        if href.lower().startswith(_NETWORK_SCHEMES) and not href.startswith("file:///"):
            raise RefusedError(
                "include-refused", f"{quote(href)} is a network address, and only local files are read.", place
            )
        path = unquote(href[5:]) if href.startswith("file:") else href
        if not os.path.isabs(path):
            # Hadoop 2.7 gives the outermost file no folder; later ones search the configuration folder.
            folder = self._folder if self._hadoop.streams_xml else own_folder
            if not folder:
                return False
            path = os.path.join(folder, path)
        if not os.path.exists(path):
            return False
        path = os.path.normpath(path)
        self.load(read_bytes(path), path, os.path.dirname(path))
        return True
