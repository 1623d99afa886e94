"""The lab's images. Each is built locally on first use, so no registry is needed."""

from __future__ import annotations

import os
import subprocess
import tempfile

from . import redhat
from .podman import AS_ROOT, LIMITS, exists, install_tools, podman

SLURM_VERSIONS = {"bookworm": "22.05", "trixie": "24.11", "forky": "26.05"}
# forky is Debian's testing suite. Its Slurm moves on, so `make test` does without it.
STABLE_SUITES = ("bookworm", "trixie")
REPOSITORY = "localhost/batchyard"

_BARE = "systemd,systemd-sysv,dbus,python3,python3-apt,openssh-server,sudo,procps,iproute2"
_SLURM = "munge slurm-client slurmctld slurmd"
_INSTALL = "apt-get -qq update && apt-get -qq install --no-install-recommends {} && apt-get clean"

# Shell text that makes apt on a trixie host offer forky's Slurm, and fails if that is not the release named above.
# Nothing else comes from forky unless Slurm needs it, because its systemd refuses hosts with hybrid cgroups.
# slurmd needs forky's hwloc. A caching mirror may serve an index that is past its date.
OFFER_FORKY_SLURM = rf"""set -e
mirror=$(cat /etc/apt/sources.list /etc/apt/sources.list.d/* 2>/dev/null | awk '
    $1 == "deb" {{ for (i = 3; i <= NF; i++) if ($i == "trixie") {{ print $(i - 1); exit }} }}
    $1 == "URIs:" {{ print $2; exit }}')
echo "deb [check-valid-until=no] ${{mirror:?apt has no source for trixie}} forky main" \
    >/etc/apt/sources.list.d/forky.list
printf 'Package: %s\nPin: release n=forky\nPin-Priority: %s\n\n' 'src:slurm-wlm src:hwloc' 990 '*' 100 \
    >/etc/apt/preferences.d/forky
apt-get -qq update
# A converged host has the collection's pin too, which hides the new release.
unpinned="-o Dir::Etc::PreferencesParts=/dev/null -o Dir::Etc::Preferences=/etc/apt/preferences.d/forky"
offered=$(LC_ALL=C apt-cache $unpinned policy slurmctld | awk '$1 == "Candidate:" {{ print $2 }}')
case $offered in
    {SLURM_VERSIONS["forky"]}.*) ;;
    *) echo "apt offers Slurm $offered, and lab/images.py expects {SLURM_VERSIONS["forky"]} from forky." >&2; exit 1 ;;
esac
"""


def bare(suite: str) -> str:
    """A Debian host with systemd, sshd, sudo and Python, and no Slurm. LAB_IMAGE_<SUITE> names another."""
    install_tools()
    chosen = os.environ.get(f"LAB_IMAGE_{suite.upper()}")
    if suite == "forky" and not chosen:
        return _bare_forky()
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
    return _derived("judge", suite, _INSTALL.format(f"{_SLURM} slurmdbd slurm-wlm-jwt-plugin"))


def accounting_judge(suite: str) -> str:
    """The same with MariaDB, to ask slurmdbd too."""
    return _derived("accounting-judge", suite, _INSTALL.format(f"{_SLURM} slurmdbd mariadb-server"))


def stocked(suite: str) -> str:
    """Packages installed and daemons off, for scenarios that are not about installing."""
    return _derived("stocked", suite, f"{_INSTALL.format(f'{_SLURM} logrotate')} && systemctl disable slurmctld slurmd")


def control(suite: str) -> str:
    """A base for an execution environment: pip may install into its Python."""
    tools = _INSTALL.format("python3-pip openssh-client ca-certificates")
    return _derived("control", suite, f"{tools} && rm /usr/lib/python3*/EXTERNALLY-MANAGED")


def like_redhat(suite: str) -> str:
    """A bare host that installs with dnf. The suite must be trixie."""
    return _derived("redhat", suite, redhat.image_script())


def _bare_forky() -> str:
    image = f"{REPOSITORY}-bare:forky"
    if exists("image", image):
        # Its hosts install what forky has today, which may not be what it had when the image was built.
        podman("run", "--rm", *LIMITS, image, "sh", "-c", OFFER_FORKY_SLURM)
    else:
        _build(image, bare("trixie"), OFFER_FORKY_SLURM)
    return image


def _derived(kind: str, suite: str, script: str) -> str:
    install_tools()
    image = f"{REPOSITORY}-{kind}:{suite}"
    if not exists("image", image):
        _build(image, bare(suite), script)
    return image


def _build(image: str, base: str, script: str) -> None:
    print(f"Building the image {image}", flush=True)
    builder = f"batchyard-build-{os.getpid()}"
    try:
        podman("run", "--name", builder, *LIMITS, "--env=DEBIAN_FRONTEND=noninteractive", base, "sh", "-c", script)
        podman("commit", builder, image)
    finally:
        podman("rm", "--force", "--ignore", builder)


KINDS = {"bare": bare, "stocked": stocked, "redhat": like_redhat}
