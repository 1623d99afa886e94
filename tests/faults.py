"""Faults for a lab's hosts. Each is a context manager, which takes the fault away at its end.

`python -m tests.faults LAB SUITE HOST...` starts a lab whose disks are small enough to fill.
"""

import subprocess
import sys
from contextlib import contextmanager

from lab import images
from lab.hosts import Lab
from tests.live import RECORDS

# A container may not mount anything itself, so these are given to it at its start.
SMALL_DISKS = {"/etc/slurm": "755", RECORDS: "700"}


@contextmanager
def full_disk(site, host):
    fillers = [f"{folder}/.filler" for folder in SMALL_DISKS]
    for folder in SMALL_DISKS:
        assert site.sh(host, f"stat -f -c %T {folder}") == "tmpfs", "This lab was not started with small disks"
    try:
        for filler in fillers:
            assert "No space left on device" in site.lab.run(host, f"head -c 2M /dev/zero >{filler}").stderr
        yield
    finally:
        site.sh(host, f"rm -f {' '.join(fillers)}")


@contextmanager
def corrupt_records(site, host):
    """The damage stays, because replacing the records is the next run's work."""
    site.sh(host, f"tee {RECORDS}/previous.json {RECORDS}/host.json", stdin='{"format": 1, "cut sho')
    yield


@contextmanager
def dead_slurmd(site, host):
    """At the end slurmd is able to start, and starting it is the next run's work."""
    folder = "/run/systemd/system/slurmd.service.d"
    site.sh(host, f"mkdir -p {folder} && cat >{folder}/fault.conf", stdin="[Service]\nExecStartPre=/bin/false\n")
    try:
        site.sh(host, "systemctl daemon-reload && systemctl stop slurmd")
        yield
    finally:
        site.sh(host, f"rm -r {folder} && systemctl daemon-reload && systemctl reset-failed")


@contextmanager
def lost_connection(site, host):
    """Only SSH is lost. The host's daemons still reach the cluster."""
    site.sh(host, "chmod -x /usr/sbin/sshd")
    try:
        if (socket := site.ssh_socket(host)).exists():
            subprocess.run(["ssh", "-q", "-O", "exit", "-S", socket, site.lab.container(host)], check=True)
        yield
    finally:
        site.sh(host, "chmod +x /usr/sbin/sshd")


FAULTS = (full_disk, corrupt_records, dead_slurmd, lost_connection)


def start_lab(name, suite, *hosts):
    disks = [f"--tmpfs={folder}:exec,size=1m,mode={mode}" for folder, mode in SMALL_DISKS.items()]
    Lab(name).remove()
    Lab(name).start(images.stocked(suite), hosts, disks)


if __name__ == "__main__":
    start_lab(*sys.argv[1:])
