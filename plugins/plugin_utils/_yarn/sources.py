"""The forms in which a site may hand its queues to adopt: Hadoop's XML, JSON, and lines of name=value."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...module_utils._findings import Finding, Place, error
from ...module_utils._yarn.codes import RefusedError, finding
from ...module_utils._yarn.hadoop.versions import Hadoop
from ...module_utils._yarn.reading.xmlfile import Document, Property, empty_value_findings, read_bytes, read_file

_START_BYTES = 1 << 16
_SCHEDULER_LINE = re.compile(r"^[ \t]*yarn\.scheduler\.", re.MULTILINE)
_BEFORE_ROOT = re.compile(r"\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>", re.DOTALL)
# What /scheduler-conf answers where the queues are in a file.
_NOT_MUTABLE = re.compile(r"This API only supports to retrieve|Configuration change only supported by")
_ASSIGNMENT = re.compile(r"\s*([^\s=]+)(?:=|[ \t]+= ?)(.*)")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')

# None stands for an empty line of Ambari's, which becomes an element that Hadoop skips.
_Row = tuple[str, "str | None", Place]


class _UnreadableError(Exception):
    def __init__(self, message: str, place: Place, code: str = "adopt-unreadable") -> None:
        self.finding = error(code, message, place)


def is_for_yarn(path: Path) -> bool:
    """By its name or its start. No file of Slurm's starts with < or {, or has a line with Hadoop's prefix."""
    start = ""
    # The reader says why a file cannot be read. Opening a pipe would wait for ever.
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                start = _loosely_decoded(stream.read(_START_BYTES))
    is_named = not {".xml", ".json", ".properties"}.isdisjoint(map(str.lower, path.suffixes))
    return is_named or start.lstrip().startswith(("<", "{")) or _has_lines(start) or bool(_NOT_MUTABLE.match(start))


def read_source(path: str, hadoop: Hadoop) -> Document:
    """The content decides the form, because curl saves JSON under whatever name it is given."""
    try:
        content = read_bytes(path)
        text = _loosely_decoded(content)
        _refuse_other_files(text, path)
        if text.lstrip().startswith(("{", "[")):
            return _document(path, _json_rows(_decoded(content, path), path))
        if _has_lines(text) and not text.lstrip().startswith("<"):
            return _document(path, _line_rows(_decoded(content, path), path))
        if not text.lstrip().startswith("<") and ".xml" not in path.lower():
            message = "This is not XML or JSON, and no line sets a yarn.scheduler property. Check adopt_src."
            raise _UnreadableError(message, Place(path))
    except (RefusedError, _UnreadableError) as refusal:
        return Document(path, {}, [refusal.finding])
    return read_file(path, hadoop)


def _has_lines(text: str) -> bool:
    return bool(_SCHEDULER_LINE.search(text.replace("\r", "\n")))


def _loosely_decoded(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")


def _decoded(content: bytes, path: str) -> str:
    try:
        return re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as problem:
        place = Place(path, content.count(b"\n", 0, problem.start) + 1)
        raise _UnreadableError("This line is not UTF-8. Save the file as UTF-8.", place) from None


def _refuse_other_files(text: str, path: str) -> None:
    start = 0
    while skipped := _BEFORE_ROOT.match(text, start):
        start = skipped.end()
    if text.startswith("<allocations", start):
        message = (
            "This file is for the FairScheduler, and the role manages the CapacityScheduler. Hadoop 3.3 and later "
            f"convert it: run `yarn fs2cs --yarnsiteconfig yarn-site.xml --fsconfig {path} --output-directory DIR`, "
            "and adopt DIR/capacity-scheduler.xml."
        )
        raise _UnreadableError(message, Place(path, text.count("\n", 0, start) + 1), "adopt-fair-scheduler")
    if _NOT_MUTABLE.match(text):
        message = (
            "This is an error message from /scheduler-conf, which works only if the queues are in a mutable store. "
            "Adopt a copy of the ResourceManager's capacity-scheduler.xml."
        )
        raise _UnreadableError(message, Place(path, 1))


def _document(path: str, rows: Iterable[_Row]) -> Document:
    properties: dict[str, Property] = {}
    findings: list[Finding] = []
    for name, value, place in rows:
        if value is None:
            findings += empty_value_findings(name, place)
            continue
        if name in properties and properties[name].value != value:
            findings.append(
                finding("property-repeated", f"{name} replaces the value at {properties[name].place}.", place)
            )
        properties[name] = Property(value, place)
    return Document(path, properties, findings)


def _line_rows(text: str, path: str) -> Iterator[_Row]:
    """Unlike Java, this keeps a blank that starts a value: in an ACL it means that only groups follow."""
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith(("#", "!")):
            continue
        while line.endswith("\\"):
            line = line[:-1] + next(lines, (0, ""))[1].lstrip()
        if not (assignment := _ASSIGNMENT.fullmatch(line)):
            message = "This line is not name=value. Put each property on one line, and start a comment with #."
            raise _UnreadableError(message, Place(path, number))
        name, value = assignment[1], re.sub(r"\\([:=#! ])", r"\1", assignment[2])
        # Ambari shows a line for the section itself.
        if name != "capacity-scheduler":
            yield name, value or None, Place(path, number)


def _json_rows(text: str, path: str) -> Iterator[_Row]:
    try:
        # Numbers stay as they were written.
        pairs = _pairs(json.loads(text, parse_int=str, parse_float=str, parse_constant=str))
    except json.JSONDecodeError as problem:
        message = f"The JSON is malformed at column {problem.colno}: {problem.msg}. Save the whole answer again."
        raise _UnreadableError(message, Place(path, problem.lineno)) from None
    except RecursionError:
        pairs = []
    if not pairs:
        message = (
            "This JSON lists no properties. Save the answer of /ws/v1/cluster/scheduler-conf, as an administrator."
        )
        raise _UnreadableError(message, Place(path))
    lines = {string: n for n, line in enumerate(text.split("\n"), 1) for string in _STRING.findall(line)}
    for name, value in pairs:
        place = Place(path, lines.get(json.dumps(name)))
        if not isinstance(name, str) or not isinstance(value, (str, bool)):
            which = name if isinstance(name, str) else "One property"
            raise _UnreadableError(f"{which} needs a name and a value, both as text. Correct it, or delete it.", place)
        yield name, value if isinstance(value, str) else json.dumps(value), place


def _pairs(data: object) -> list[tuple[object, object]]:
    """Hadoop lists names and values, in some versions under `configuration`. Ambari's `properties` is a map."""
    if not isinstance(data, dict):
        return []
    if "property" in data:
        rows = data["property"] if isinstance(data["property"], list) else [data["property"]]
        return [(row.get("name"), row.get("value")) if isinstance(row, dict) else (None, None) for row in rows]
    if isinstance(data.get("properties"), dict):
        return [(name, value) for name, value in data["properties"].items() if value not in ("", None)]
    return _pairs(data.get("configuration"))
