"""Reads a Hadoop XML file into properties, as Hadoop's Configuration class does."""

from __future__ import annotations

import os
from typing import NamedTuple
from urllib.parse import unquote
from xml.parsers import expat

from .._findings import Finding, Place
from .codes import finding, quote
from .java import trim
from .versions import Hadoop

MAX_BYTES = 64 << 20
MAX_DEPTH = 100
MAX_INCLUDES = 100

_FIELDS = frozenset(("name", "value", "final", "source", "tag"))
_NETWORK_SCHEMES = ("http:", "https:", "ftp:", "jar:", "hdfs:", "file://")


class Property(NamedTuple):
    value: str
    place: Place
    final: bool = False


class Document(NamedTuple):
    """Properties by full name, in the file's order. After an error among the findings, there are none."""

    file: str
    properties: dict[str, Property]
    findings: list[Finding]


class RefusedError(Exception):
    """Reading cannot go on."""

    def __init__(self, code: str, cause: str, place: Place, fix: str = "") -> None:
        self.finding = finding(code, cause, place, fix)


def read_file(path: str, hadoop: Hadoop) -> Document:
    try:
        content = read_bytes(path)
    except RefusedError as refusal:
        return Document(path, {}, [refusal.finding])
    return read_xml(content, path, hadoop, os.path.dirname(os.path.abspath(path)))


def read_xml(content: str | bytes, file: str, hadoop: Hadoop, folder: str | None = None) -> Document:
    """`file` names the text in findings. Relative includes are looked for in `folder`, if there is one."""
    loader = _Loader(hadoop, folder)
    try:
        loader.load(content, file)
    except RefusedError as refusal:
        return Document(file, {}, [refusal.finding])
    return Document(file, loader.properties, loader.findings)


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
        (_Parser if self._hadoop.streams_xml else _TreeParser)(self, file, own_folder).parse(content)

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
            if ".acl_" in name:
                cause = f"{name} is empty, so Hadoop skips it and the default stays in force."
                self.findings.append(finding("suspect-value", cause, place, "Write a single space for nobody."))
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
            raise RefusedError("include-refused", f"{quote(href)} is on a network, and is not fetched.", place)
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


class _Parser:
    """Hadoop's streaming reader, which reacts to an element's name wherever it stands."""

    _missing_include_fix = ""

    def __init__(self, loader: _Loader, file: str, own_folder: str | None) -> None:
        self._loader = loader
        self._file = file
        self._own_folder = own_folder
        self._depth = 0
        self._text: list[str] = []
        self._name: str | None = None
        self._value: str | None = None
        self._final = False
        self._line = 0
        self._missing: tuple[str, Place] | None = None
        self._in_fallback = False
        self._expat = expat.ParserCreate(namespace_separator=" ")
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text.append
        self._expat.StartDoctypeDeclHandler = self._doctype

    def parse(self, content: str | bytes) -> None:
        try:
            self._expat.Parse(content, True)
        except expat.ExpatError as problem:
            cause = f"The XML is malformed at column {problem.offset + 1}: {expat.ErrorString(problem.code)}."
            raise RefusedError("xml-malformed", cause, Place(self._file, problem.lineno)) from None
        except (LookupError, ValueError) as problem:
            cause = f"The file's encoding cannot be read: {problem}."
            raise RefusedError("xml-malformed", cause, Place(self._file, 1)) from None

    def _here(self) -> Place:
        return Place(self._file, self._expat.CurrentLineNumber)

    def _doctype(self, _name: str, system: str | None, _public: str | None, has_declarations: int) -> None:
        if system or has_declarations:
            raise RefusedError("xml-entity", "The DOCTYPE has declarations or names a DTD.", self._here())

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise RefusedError("tree-too-deep", f"Elements are nested more than {MAX_DEPTH} deep.", self._here())
        if " " in tag:
            tag = tag.rpartition(" ")[2]
        if tag in _FIELDS:
            self._text.clear()
            if tag == "name":
                self._line = self._expat.CurrentLineNumber
        elif tag == "property":
            self._name, self._value = attributes.get("name"), attributes.get("value")
            self._final = attributes.get("final") == "true"
            self._line = self._expat.CurrentLineNumber
        elif tag == "include" and "href" in attributes:
            self._include(attributes["href"])
        elif tag == "fallback":
            self._in_fallback = True

    def _include(self, href: str) -> None:
        if not self._loader.include(href, self._here(), self._own_folder):
            self._missing = href, self._here()

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if " " in tag:
            tag = tag.rpartition(" ")[2]
        if tag == "name":
            if self._text:
                self._name = trim("".join(self._text))
        elif tag == "value":
            if self._text:
                self._value = "".join(self._text)
        elif tag == "property":
            if self._name is not None and (self._missing or not self._in_fallback):
                self._loader.add(self._name, self._value, self._final, Place(self._file, self._line))
        elif tag == "final":
            self._final = "".join(self._text) == "true"
        elif tag == "include":
            if self._missing and not self._in_fallback:
                href, place = self._missing
                cause = f"The included file {quote(href)} was not found."
                raise RefusedError("include-missing", cause, place, self._missing_include_fix)
            self._missing, self._in_fallback = None, False


class _TreeParser(_Parser):
    """Hadoop 2.7's reader: any child of <configuration> is a property, and a field is its first text node."""

    _missing_include_fix = "Give an absolute path that exists: this version does not look beside the file."

    def __init__(self, loader: _Loader, file: str, own_folder: str | None) -> None:
        super().__init__(loader, file, own_folder)
        self._roles: list[str] = []
        self._first_node: str | None = None
        self._expat.StartCdataSectionHandler = self._end_node
        self._expat.EndCdataSectionHandler = self._end_node

    def _end_node(self) -> None:
        if self._first_node is None and self._text:
            self._first_node = "".join(self._text)

    def _role(self, tag: str) -> str:
        parent = self._roles[-1] if self._roles else None
        if parent is None or (parent == "configuration" and tag == "configuration"):
            return "configuration"
        if tag.startswith("http://www.w3.org/2001/XInclude "):
            return "configuration" if tag.endswith(" fallback") else "include"
        if parent == "configuration":
            return "property"
        if parent in _FIELDS:
            self._end_node()
            if self._first_node is None:
                raise RefusedError("xml-malformed", f"<{parent}> starts with an element, not text.", self._here())
        return tag if parent == "property" and tag in _FIELDS else "other"

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        role = self._role(tag)
        self._roles.append(role)
        if role in _FIELDS:
            self._first_node = None
        if role == "include" and ("xpointer" in attributes or attributes.get("parse") == "text"):
            raise RefusedError("include-refused", "Only whole XML files can be included.", self._here())
        super()._start("fallback" if tag.endswith(" fallback") else role, attributes if role == "include" else {})

    def _end(self, tag: str) -> None:
        role = self._roles.pop()
        if role in _FIELDS and self._first_node is not None:
            self._text[:] = [self._first_node]
        super()._end(role)
