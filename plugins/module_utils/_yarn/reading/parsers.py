"""Hadoop's two ways to find the properties and the includes among one XML file's elements."""

from __future__ import annotations

from typing import Protocol
from xml.parsers import expat

from ..._findings import Place
from ..codes import MAX_DEPTH, RefusedError, quote
from ..hadoop.java import trim

_FIELDS = frozenset(("name", "value", "final", "source", "tag"))


class Loader(Protocol):
    """Takes what a parser finds."""

    def add(self, name: str, value: str | None, final: bool, place: Place) -> None: ...

    def include(self, href: str, place: Place, own_folder: str | None) -> bool: ...


class StreamParser:
    """Hadoop's streaming reader, which reacts to an element's name wherever it stands."""

    _missing_include_fix = ""

    def __init__(self, loader: Loader, file: str, own_folder: str | None) -> None:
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


class TreeParser(StreamParser):
    """Hadoop 2.7's reader: any child of <configuration> is a property, and a field is its first text node."""

    _missing_include_fix = "Give an absolute path that exists: this version does not look beside the file."

    def __init__(self, loader: Loader, file: str, own_folder: str | None) -> None:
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
