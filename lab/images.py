"""The lab's images. Each is built locally on first use, so no registry is needed."""

from __future__ import annotations

import os
import subprocess
import tempfile

from .podman import AS_ROOT, LIMITS, exists, install_tools, podman

SLURM_VERSIONS = {"bookworm": "22.05", "trixie": "24.11"}
REPOSITORY = "localhost/batchyard"

_BARE = "systemd,systemd-sysv,dbus,python3,python3-apt,openssh-server,sudo,procps,iproute2"
_SLURM = "munge slurm-client slurmctld slurmd"
_INSTALL = "apt-get -qq update && apt-get -qq install --no-install-recommends {} && apt-get clean"


def bare(suite: str) -> str:
    """A Debian host with systemd, sshd, sudo and Python, and no Slurm. LAB_IMAGE_<SUITE> names another."""
    install_tools()
    chosen = os.environ.get(f"LAB_IMAGE_{suite.upper()}")
    image = chosen or f"{REPOSITORY}-bare:{suite}"
    if not chosen and not exists("image", image):
        print(f"Building the image {image}, which takes about a minute", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            archive = f"{folder}/root.tar"
            build = ["mmdebstrap", "--quiet", "--variant=apt", f"--include={_BARE}", suite, archive]
            subprocess.run([*AS_ROOT, *build], check=True)
            podman("import", archive, image)
    return image


def judge(suite: str) -> str:
    """The bare image with Slurm's programs installed and never started, to ask them for verdicts."""
    return _derived("judge", suite, _INSTALL.format(f"{_SLURM} slurmdbd"))


def stocked(suite: str) -> str:
    """Packages installed and daemons off, for scenarios that are not about installing."""
    return _derived("stocked", suite, f"{_INSTALL.format(f'{_SLURM} logrotate')} && systemctl disable slurmctld slurmd")


def _derived(kind: str, suite: str, script: str) -> str:
    base = bare(suite)
    image = f"{REPOSITORY}-{kind}:{suite}"
    if not exists("image", image):
        print(f"Building the image {image}", flush=True)
        builder = f"batchyard-build-{os.getpid()}"
        try:
            podman("run", "--name", builder, *LIMITS, "--env=DEBIAN_FRONTEND=noninteractive", base, "sh", "-c", script)
            podman("commit", builder, image)
        finally:
            podman("rm", "--force", "--ignore", builder)
    return image


KINDS = {"bare": bare, "stocked": stocked}
