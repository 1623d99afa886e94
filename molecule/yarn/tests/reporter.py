"""A warm JVM that gives real Hadoop's report of its queues, for one file after another."""

import base64
import subprocess
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from tests.judges.hadoop import install
from tests.judges.hadoop.case import write

_QUIET = {
    "log4j.properties": b"log4j.threshold=OFF\nlog4j.rootLogger=OFF\n",
    "hadoop-metrics2.properties": b"*.source.start_mbeans=false\n",
}


def java(version, name, folder):
    """The command that runs one of this folder's Java programs, with `folder` as Hadoop's configuration."""
    javac, source = install.java_home(version) / "bin/javac", Path(__file__).with_name(f"{name}.java")
    subprocess.run([javac, "-proc:none", "-cp", install.jars(version) / "*", "-d", folder, source], check=True)
    return [*install.java_command(version, folder), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", name]


@contextmanager
def reporter(version, folder):
    """Gives a function that takes a command of Reporter.java. It returns the report, or None after a refusal."""
    write(_QUIET, folder)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(java(version, "Reporter", folder), stderr=log, cwd=folder, **pipes) as jvm,
    ):

        def ask(command):
            print(command, file=jvm.stdin, flush=True)
            line = jvm.stdout.readline().strip()
            assert line, (folder / "log").read_text()[-3000:]
            return None if line == "refused" else ElementTree.fromstring(base64.b64decode(line))[0]

        yield ask
