"""Starts and removes a lab's hosts: systemd containers on a network of their own, reached over SSH."""

from __future__ import annotations

import json
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import images
from .podman import AS_ROOT, LIMITS, PODMAN, exists, podman

HOME = Path(__file__).resolve().parents[1] / ".lab" / "labs"
USER = "deploy"
_LABEL = "batchyard.lab"
# The hosts of these names can rehearse a change. That takes what root has on a real host, and a container lacks.
CONTROLLERS = ("ctl", "ctl2", "backup")
_MAY_SEAL = ("--cap-add=SYS_ADMIN,NET_ADMIN", "--security-opt=apparmor=unconfined")

SSH_SETTINGS = ("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR")
# Reads the public key from its input.
PREPARE = f"""
set -e
id {USER} >/dev/null 2>&1 || useradd --create-home --uid 1500 --password '*' {USER}
echo '{USER} ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/{USER}
install -d -m 700 -o {USER} ~{USER}/.ssh
cat >~{USER}/.ssh/authorized_keys
mkdir -p /run/sshd
"""


class Lab:
    """Its containers are named LAB-HOST, and know each other as HOST."""

    def __init__(self, name: str) -> None:
        self.name = f"batchyard-{name}"
        self.folder = HOME / name
        self.key = self.folder / "id_ed25519"
        # An inventory source that says how to reach each host, to give to -i beside the real one.
        self.connections = self.folder / "connections.json"

    def container(self, host: str) -> str:
        return f"{self.name}-{host}"

    def start(self, image: str, hosts: Sequence[str], options: Sequence[str] = ()) -> None:
        """A host written NAME=HOSTNAME has a hostname that is not its name in the inventory."""
        self.public_key()
        if not exists("network", self.name):
            podman("network", "create", f"--label={_LABEL}={self.name}", self.name)
        names = [host.partition("=")[0] for host in hosts]
        for name, host in zip(names, hosts):
            identity = [f"--name={self.container(name)}", f"--hostname={host.rpartition('=')[2]}"]
            network = [f"--network={self.name}", f"--network-alias={name}", f"--label={_LABEL}={self.name}"]
            own = [*identity, *network, *options, *(_MAY_SEAL if name in CONTROLLERS else ())]
            podman("run", "--detach", "--systemd=always", *LIMITS, *own, image, "/sbin/init")
        self._pin_bridge()
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._prepare, names))
        self._connect({**self._connected(), **{name: self._through_podman(name) for name in names}})

    def image_of(self, host: str) -> str:
        return podman("inspect", "--format={{.ImageName}}", self.container(host)).strip()

    def discard(self, *hosts: str) -> None:
        podman("rm", "--force", "--time=0", *map(self.container, hosts))
        self._connect({name: settings for name, settings in self._connected().items() if name not in hosts})

    def rebuild(self, host: str, image: str, options: Sequence[str] = ()) -> None:
        """Destroys the host, and makes a new one with its name and its address."""
        template = "--format={{range .NetworkSettings.Networks}}{{.IPAddress}} {{.MacAddress}}{{end}}"
        address, mac = podman("inspect", template, self.container(host)).split()
        self.discard(host)
        self.start(image, [host], [f"--ip={address}", f"--mac-address={mac}", *options])

    def start_without_systemd(self, image: str, host: str) -> None:
        """A root that is not running, as an image's is, in which only sshd answers."""
        own = [f"--name={self.container(host)}", f"--label={_LABEL}={self.name}", f"--network={self.name}"]
        podman("run", "--detach", *LIMITS, *own, image, "sleep", "infinity")
        podman("exec", "--interactive", self.container(host), "sh", "-c", PREPARE, stdin=self.public_key())
        self._connect({**self._connected(), host: self._through_podman(host)})

    def commit(self, host: str) -> str:
        """Makes an image of the host, and removes the host."""
        image = f"{images.REPOSITORY}-built:{host}"
        podman("commit", self.container(host), image)
        self.discard(host)
        return image

    def power_off(self, host: str) -> None:
        podman("stop", "--time=20", self.container(host))

    def power_on(self, host: str) -> None:
        podman("start", self.container(host))
        self._prepare(host)

    def run(self, host: str, command: str, user: str = "root", stdin: str = "") -> subprocess.CompletedProcess[str]:
        argv = [*PODMAN, "exec", "--interactive", f"--user={user}", "--workdir=/tmp", self.container(host)]
        return subprocess.run(
            [*argv, "sh", "-c", command], input=stdin, capture_output=True, text=True, timeout=600, check=False
        )

    def remove(self) -> None:
        _remove(f"{_LABEL}={self.name}")
        shutil.rmtree(self.folder, ignore_errors=True)

    def public_key(self) -> str:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.key.exists():
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        return self.key.with_suffix(".pub").read_text()

    def connection(self, settings: Sequence[str]) -> dict[str, str]:
        return {
            "ansible_user": USER,
            "ansible_private_key_file": str(self.key),
            "ansible_ssh_common_args": shlex.join(word for setting in settings for word in ("-o", setting)),
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def _pin_bridge(self) -> None:
        """A bridge otherwise changes its MAC address as hosts come and go, and the rest lose DNS for a minute."""
        bridge = podman("network", "inspect", "--format={{.NetworkInterface}}", self.name).strip()
        address = Path("/sys/class/net", bridge, "address").read_text().strip()
        subprocess.run([*AS_ROOT, "ip", "link", "set", "dev", bridge, "address", address], check=True)

    def _connected(self) -> dict[str, Any]:
        return dict(json.loads(self.connections.read_text())["all"]["hosts"]) if self.connections.exists() else {}

    def _connect(self, hosts: dict[str, Any]) -> None:
        self.connections.write_text(json.dumps({"all": {"hosts": hosts}}, indent=1))

    def _prepare(self, host: str) -> None:
        # systemctl cannot ask until systemd has made its socket.
        booted = "until [ -S /run/systemd/private ]; do sleep 0.1; done; systemctl is-system-running --wait"
        podman("exec", "--interactive", self.container(host), "sh", "-c", booted + PREPARE, stdin=self.public_key())

    def _through_podman(self, host: str) -> dict[str, str]:
        """sshd speaks over `podman exec`, so the lab publishes no port."""
        proxy = shlex.join([*PODMAN, "exec", "--interactive", self.container(host), "/usr/sbin/sshd", "-i"])
        return {"ansible_host": self.container(host), **self.connection([f"ProxyCommand={proxy}", *SSH_SETTINGS])}


def remove_all() -> None:
    """Every lab, and the images that were built for them."""
    if shutil.which("podman"):
        _remove(_LABEL)
        built = podman(
            "images", "--format={{.Repository}}:{{.Tag}}", f"--filter=reference={images.REPOSITORY}-*"
        ).split()
        for image in built:
            podman("rmi", "--ignore", image)
    shutil.rmtree(HOME, ignore_errors=True)


def _remove(label: str) -> None:
    # On a fresh machine, podman is installed with the first image.
    if not shutil.which("podman"):
        return
    if containers := podman("ps", "--all", "--quiet", f"--filter=label={label}").split():
        podman("rm", "--force", "--time=0", *containers)
    if networks := podman("network", "ls", "--quiet", f"--filter=label={label}").split():
        podman("network", "rm", *networks)
