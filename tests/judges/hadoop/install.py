"""Installs a Hadoop release's jars and a JDK that runs them, under .lab/hadoop."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HOME = Path(__file__).resolve().parents[3] / ".lab" / "hadoop"

RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
RMADMIN = "org.apache.hadoop.yarn.client.cli.RMAdminCLI"
NODE_MANAGER = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
DISTRIBUTED_SHELL = "org.apache.hadoop.yarn.applications.distributedshell.Client"

# The ResourceManager's POM leaves hadoop-common and the timeline service for the installation to provide.
_CORE = ("hadoop-yarn-server-resourcemanager", "hadoop-common", "hadoop-yarn-client")
_WITH_TIMELINE = (*_CORE, "hadoop-yarn-server-timelineservice")
_WITH_NODES = (*_WITH_TIMELINE, "hadoop-yarn-server-nodemanager")
_SHELL = "hadoop-yarn-applications-distributedshell"


class Release(NamedTuple):
    number: str
    jdk: int
    artifacts: tuple[str, ...] = _WITH_TIMELINE
    # Taken without their dependencies, as ARTIFACT:VERSION.
    single_jars: tuple[str, ...] = ()


RELEASES = {
    "2.7": Release("2.7.7", 8, _CORE),
    "2.10": Release("2.10.2", 8),
    "3.1": Release("3.1.4", 8),
    "3.2": Release("3.2.4", 8),
    # Maven finds no distributed shell for 3.3.6.
    "3.3": Release("3.3.6", 8, _WITH_NODES, (f"{_SHELL}:3.3.5",)),
    "3.4": Release("3.4.2", 8, (*_WITH_NODES, _SHELL)),
    "3.5": Release("3.5.0", 17),
}


def java_home(version: str) -> Path:
    """A JDK for this Hadoop line, from conda-forge."""
    major = RELEASES[version].jdk
    prefix = HOME / f"jdk{major}"
    if not (prefix / "bin" / "javac").exists():
        print(f"Installing OpenJDK {major} from conda-forge into {prefix}", file=sys.stderr)
        _run("micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge", f"openjdk={major}")
    return (prefix / "bin" / "javac").resolve().parents[1]


def jars(version: str) -> Path:
    """One folder with every jar that the daemons, rmadmin and an application need, fit to mount in a container."""
    release = RELEASES[version]
    folder = HOME / release.number
    pom = folder / "pom.xml"
    if not (folder / "lib").exists() or pom.read_text() != _pom(release):
        print(f"Installing Hadoop {release.number}'s jars with Maven into {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        pom.write_text(_pom(release))
        maven = ("mvn", "--batch-mode", "--quiet", "--file", str(pom), f"-DoutputDirectory={folder / 'partial'}")
        _run(*maven, "dependency:copy-dependencies", "-DincludeScope=runtime")
        for jar in release.single_jars:
            _run(*maven, "dependency:copy", f"-Dartifact=org.apache.hadoop:{jar}")
        (folder / "partial").rename(folder / "lib")
    return folder / "lib"


def java_command(version: str, *first_on_classpath: Path) -> list[str]:
    """The java command up to its main class. Hadoop finds its configuration folder on the classpath."""
    classpath = os.pathsep.join(map(str, (*first_on_classpath, jars(version) / "*")))
    opens = ["--add-opens=java.base/java.lang=ALL-UNNAMED"] if RELEASES[version].jdk > 8 else []
    return [str(java_home(version) / "bin" / "java"), *opens, "-cp", classpath]


def _pom(release: Release) -> str:
    dependencies = "".join(
        f"<dependency><groupId>org.apache.hadoop</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{release.number}</version></dependency>"
        for artifact in release.artifacts
    )
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>batchyard</groupId><artifactId>hadoop</artifactId>"
        f"<version>1</version><dependencies>{dependencies}</dependencies></project>\n"
    )


def _run(program: str, *arguments: str) -> None:
    if shutil.which(program) is None:
        raise SystemExit(f"{program} is needed to install Hadoop for the tests. Install it and put it on PATH.")
    subprocess.run([program, *arguments], check=True, stdout=sys.stderr)
