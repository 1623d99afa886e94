"""A warm JVM that gives real Hadoop's verdict on one case after another."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from . import install
from .case import PREVIOUS, SCHEDULER, SITE, Case, write, xml
from .trees import DOMINANT

Answer = dict[str, Any]

QUICK_START = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_FIRST_CASE = {
    SCHEDULER: xml({"root.queues": "default", "root.default.capacity": "100", "resource-calculator": DOMINANT}),
    "log4j.properties": b"log4j.threshold=OFF\nlog4j.rootLogger=OFF\n",
    "hadoop-metrics2.properties": b"*.source.start_mbeans=false\n",
}


def compiled(version: str, main: str = "Judge") -> Path:
    """The folder of a judge's classes, kept beside the jars until the source changes."""
    jars = install.jars(version)
    sources = [Path(__file__).with_name(f"{name}.java") for name in sorted({"Judge", main})]
    folder = jars.parent / f"judge-{zlib.crc32(b''.join(source.read_bytes() for source in sources)):08x}"
    if not folder.exists():
        unfinished = Path(tempfile.mkdtemp(dir=jars.parent))
        javac = install.java_home(version) / "bin" / "javac"
        subprocess.run([javac, "-proc:none", "-cp", jars / "*", "-d", unfinished, *sources], check=True)
        unfinished.rename(folder)
    return folder


class Jvm:
    """One of the Java judges, which answers each line with a line of JSON. Use in a with statement."""

    def __init__(self, version: str, main: str, mode: str, first_case: Case, jvm_options: Sequence[str]) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="hadoop-judge-")
        self._folder = Path(self._scratch.name)
        write({**_FIRST_CASE, **first_case}, self._folder)
        command = [*install.java_command(version, self._folder, compiled(version, main)), *jvm_options]
        self._log = (install.jars(version).parent / f"{main.lower()}.log").open("w")
        self._jvm = subprocess.Popen(
            [*command, main, str(self._folder), mode],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=install.HOME,
            text=True,
        )
        self._read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._jvm.communicate()
        self._log.close()
        self._scratch.cleanup()

    def _send(self, command: str) -> Answer:
        print(command, file=self._jvm.stdin, flush=True)
        return self._read()

    def _read(self) -> Answer:
        assert self._jvm.stdout is not None
        line = self._jvm.stdout.readline()
        if not line:
            raise RuntimeError(f"The Hadoop judge stopped. See {self._log.name}.")
        answer: Answer = json.loads(line)
        return answer


class Hadoop(Jvm):
    """`whole` builds a ResourceManager for each case, not just its scheduler."""

    def __init__(
        self, version: str, whole: bool = False, resource_types: str = "", jvm_options: Sequence[str] = QUICK_START
    ) -> None:
        site = {SITE: xml({"yarn.resource-types": resource_types})}
        super().__init__(version, "Judge", "whole" if whole else "scheduler", site, jvm_options)

    def ask(self, case: Case) -> Answer:
        """`start` is the verdict on the file. With a previous file, `previous` and `refresh` are there too."""
        write(case, self._folder)
        answer = {"start": self._send("start")}
        if PREVIOUS in case:
            write({**case, SCHEDULER: case[PREVIOUS]}, self._folder)
            answer["previous"] = self._send("start")
            answer["previous"].pop("queues", None)
            if "refusal" not in answer["previous"]:
                write(case, self._folder)
                answer["refresh"] = self._send("refresh")
        return answer


def ask_all(version: str, cases: dict[str, Case], whole: bool = False) -> Iterator[tuple[str, Answer]]:
    """Hadoop fixes its resource types for a JVM's life, so each set of them gets a JVM, one after another."""
    groups: dict[tuple[bool, str], list[str]] = {}
    for name, case in cases.items():
        types = re.search(rb"yarn.resource-types</name><value>(.*?)<", case.get(SITE, b""))
        # Hadoop 2 keeps the preemption monitor outside the scheduler.
        needs_whole = whole or (version.startswith("2.") and b"monitor.capacity" in case.get(SITE, b""))
        groups.setdefault((needs_whole, types[1].decode() if types else ""), []).append(name)
    for (needs_whole, resource_types), names in groups.items():
        with Hadoop(version, needs_whole, resource_types) as hadoop:
            for name in names:
                yield name, hadoop.ask(cases[name])
