"""One question for Hadoop and for the validator: a folder of files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import escape

SCHEDULER = "capacity-scheduler.xml"
PREVIOUS = "previous.xml"
SITE = "yarn-site.xml"
PREFIX = "yarn.scheduler.capacity."
# Stands for the folder's own path inside a file.
FOLDER = "@FOLDER@"

Case = dict[str, bytes]


def element(name: str, value: str, extra: str = "") -> str:
    """Names that are not Hadoop's own full names get the scheduler's prefix."""
    full = name if name.startswith(("yarn.", "site.", "hadoop.")) else PREFIX + name
    return f"<property><name>{escape(full)}</name><value>{escape(value)}</value>{extra}</property>"


def document(elements: Iterable[str]) -> str:
    body = "".join(f"  {text}\n" for text in elements)
    return (
        f'<?xml version="1.0"?>\n<configuration xmlns:xi="http://www.w3.org/2001/XInclude">\n{body}</configuration>\n'
    )


def xml(properties: dict[str, str]) -> bytes:
    return document(element(name, value) for name, value in properties.items()).encode()


def write(case: Case, folder: Path) -> None:
    for name, content in {SITE: xml({}), **case}.items():
        # Some file systems flush a file that is truncated and written again, which is slow.
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(content.replace(FOLDER.encode(), bytes(folder)))
