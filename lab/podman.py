"""Runs podman, and installs it where it is missing."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

# systemd in a container, and names that resolve between containers, need rootful podman.
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
# crun refuses hosts with hybrid cgroups; runc works everywhere.
PODMAN = [*AS_ROOT, "podman", "--runtime", "runc"]
# podman's default limits are above what some hosts permit.
LIMITS = ["--ulimit", "nofile=16384:16384", "--ulimit", "nproc=16384:16384"]

_PACKAGES = [
    "aardvark-dns",
    "catatonit",
    "debian-archive-keyring",
    "iproute2",
    "iptables",
    "mmdebstrap",
    "netavark",
    "openssh-client",
    "podman",
    "runc",
]


def podman(*args: str, stdin: str = "") -> str:
    """The command's output. A failure carries podman's own message."""
    done = subprocess.run([*PODMAN, *args], input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"podman {' '.join(args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def exists(kind: str, name: str) -> bool:
    return subprocess.run([*PODMAN, kind, "exists", name], check=False).returncode == 0


def install_tools() -> None:
    """Install the lab's Debian packages, saying so. On other systems, name the programs that are missing."""
    if not shutil.which("apt-get"):
        missing = [tool for tool in ("podman", "runc", "ssh") if not shutil.which(tool)]
        if missing:
            sys.exit(f"The lab needs {', '.join(missing)}. Install them and run this again.")
        return
    install_packages(_PACKAGES)


def install_packages(packages: list[str]) -> None:
    missing = [package for package in packages if not _is_installed(package)]
    if missing:
        print(f"Installing what the lab needs on this machine: {' '.join(missing)}", flush=True)
        apt = [*AS_ROOT, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--no-install-recommends", *missing], check=True, stdout=subprocess.DEVNULL)


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True, check=False).stdout == "installed"
