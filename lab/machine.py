"""An emulated virtual machine, for what a container cannot show: cgroups that slurmd may use."""

from __future__ import annotations

import shutil
import socket
import subprocess
import time
from pathlib import Path

from . import images
from .hosts import PREPARE, SSH_SETTINGS, USER, Lab
from .podman import AS_ROOT, LIMITS, install_packages, podman

_BOOT_SECONDS = 400
# Installing under emulation is slow, so the packages come with the disk.
_SETUP = """
set -e
apt-get -qq update
apt-get -qq install --no-install-recommends linux-image-cloud-amd64 udev libpam-slurm-adopt libpam-systemd
printf '[Match]\\nName=e*\\n[Network]\\nAddress=10.0.2.15/24\\n' >/etc/systemd/network/lab.network
systemctl enable systemd-networkd
"""


class Machine(Lab):
    """One host, `vm`, with no way out and SSH forwarded from the loopback."""

    def boot(self) -> None:
        install_packages(["qemu-system-x86", "e2fsprogs"])
        root = self._root()
        disk = self.folder / "disk.img"
        subprocess.run([*AS_ROOT, "mkfs.ext4", "-q", "-d", root, disk, "3G"], check=True)
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        system = [f"-kernel {root}/vmlinuz", f"-initrd {root}/initrd.img", f"-drive file={disk},format=raw,if=virtio"]
        network = f"-nic user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"
        rest = f"-accel tcg -smp 2 -m 2048 -display none -daemonize -pidfile {self.folder}/pid {network}"
        options = [word for option in (*system, rest) for word in option.split()]
        subprocess.run([*AS_ROOT, "qemu-system-x86_64", *options, "-append", "root=/dev/vda rw quiet"], check=True)
        connection = {**self.connection(SSH_SETTINGS), "ansible_host": "127.0.0.1", "ansible_port": port}
        self._connect({"vm": {**connection, "ansible_timeout": 60}})
        deadline = time.monotonic() + _BOOT_SECONDS
        while self.ssh("true").returncode:
            if time.monotonic() > deadline:
                raise RuntimeError(f"The virtual machine did not answer within {_BOOT_SECONDS} seconds")
            time.sleep(2)

    def ssh(self, command: str, user: str = USER) -> subprocess.CompletedProcess[str]:
        """At the level INFO, ssh shows why PAM refused a login."""
        port = self._connected()["vm"]["ansible_port"]
        settings = [
            f"-o{setting}" for setting in ("LogLevel=INFO", *SSH_SETTINGS, "BatchMode=yes", "ConnectTimeout=30")
        ]
        argv = ["ssh", *settings, f"-i{self.key}", f"-p{port}", f"{user}@127.0.0.1", command]
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=False)

    def remove(self) -> None:
        if (self.folder / "pid").exists():
            subprocess.run([*AS_ROOT, "pkill", "--pidfile", self.folder / "pid", "qemu"], check=False)
        subprocess.run([*AS_ROOT, "rm", "-rf", self.folder / "root"], check=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _root(self) -> Path:
        root, builder, image = self.folder / "root", self.container("build"), images.stocked("trixie")
        public_key = self.public_key()
        root.mkdir()
        try:
            command = ["--env=DEBIAN_FRONTEND=noninteractive", image, "sh", "-c", _SETUP + PREPARE]
            podman("run", "--interactive", f"--name={builder}", *LIMITS, *command, stdin=public_key)
            podman("export", f"--output={self.folder}/root.tar", builder)
        finally:
            podman("rm", "--force", "--ignore", builder)
        identity = (
            "echo vm >etc/hostname; printf '127.0.0.1 localhost\\n10.0.2.15 vm\\n' >etc/hosts; : >etc/resolv.conf"
        )
        unpack = f"tar -xf ../root.tar && rm -f ../root.tar run/.containerenv; {identity}"
        subprocess.run([*AS_ROOT, "sh", "-c", unpack], cwd=root, check=True)
        return root
