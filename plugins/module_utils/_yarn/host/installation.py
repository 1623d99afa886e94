"""Finds a host's Hadoop configuration, and in it the addresses of the host's own ResourceManager."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..._host.commands import HostError
from ..codes import first_error
from ..hadoop.java import tokens
from ..hadoop.names import FILE
from ..hadoop.versions import Hadoop
from ..reading.config import Config
from ..reading.xmlfile import read_site

SITE = "yarn-site.xml"
_USUAL_FOLDERS = ("/etc/hadoop/conf", "/etc/hadoop", "/opt/hadoop/etc/hadoop", "/usr/local/hadoop/etc/hadoop")
_RM = "yarn.resourcemanager."
# Hadoop's default, and the default of the hostname variable, is every address.
_EVERY_ADDRESS = ("", "0.0.0.0", "::", "::0", f"${{{_RM}hostname}}")
_LOOPBACK = "127.0.0.1"

OPEN, REFUSED = "open", "refused"
_MAIN_CLASS = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
_CLASSPATH_OPTIONS = ("-cp", "-classpath", "--class-path")


class Installation:
    def __init__(self, conf_dir: str) -> None:
        self.folder = _find_folder(conf_dir)
        self.file = self.folder / FILE
        site = read_site(str(self.folder / SITE), Hadoop())
        if refusal := first_error(site.findings):
            raise HostError(str(refusal))
        self.site = site.properties
        self._config = Config({}, self.site, Hadoop(), SITE)

    def store(self) -> str:
        """The kind of mutable store that yarn-site.xml names. Empty where the queues are in the file."""
        kind = self._get("yarn.scheduler.configuration.store.class")
        return "" if kind == "file" else kind

    def peers(self) -> list[str] | None:
        """The hosts of the cluster's other ResourceManagers. None without failover."""
        if not (own := self._own_suffix()):
            return None
        suffixes = (f".{name}" for name in tokens(self._get(f"{_RM}ha.rm-ids"), ","))
        return [self._address("address", 8032, suffix)[0] for suffix in suffixes if suffix != own]

    def web_url(self) -> str:
        is_secure = self._get("yarn.http.policy").upper() == "HTTPS_ONLY"
        places = self._places("webapp.https.address", 8090) if is_secure else self._places("webapp.address", 8088)
        # A certificate and a Kerberos principal go by the name, so that comes first, if it leads there.
        host, port = next((place for place in places if len(places) == 1 or knock(*place) == OPEN), places[-1])
        return f"{'https' if is_secure else 'http'}://{_joined(host, port)}"

    def rmadmin_options(self) -> list[str]:
        """rmadmin ignores a bind-host, so an address that names no host would not lead it there."""
        suffix = self._own_suffix()
        host, port = self.admin_places()[-1]
        is_hidden = self._address("admin.address", 8033, suffix)[0] in _EVERY_ADDRESS and host != _LOOPBACK
        if is_hidden and knock(host, port) == OPEN and knock(socket.gethostname(), port) != OPEN:
            return [f"-D{_RM}admin.address{suffix}={_joined(host, port)}"]
        return []

    def sign_of_life(self) -> str:
        """Why the ResourceManager may be running though its web port is closed. Empty if nothing suggests it."""
        for host, port in self.admin_places():
            # Only a refusal shows that nothing runs there.
            if (answer := knock(host, port)) != REFUSED:
                return f"its port {host}:{port} {'is open' if answer == OPEN else f'cannot be checked ({answer})'}"
        for process in resource_managers():
            if process.folder is None or self._has_same_address(process.folder):
                return f"process {process.pid} is a ResourceManager, which may still be starting"
        return ""

    def other_file_in_use(self) -> Path | None:
        """The file that the running ResourceManager reads, if that is known not to be the one in this folder."""
        folders = {process.folder for process in resource_managers()}
        if self.folder.resolve() in folders:
            return None
        files = (folder / FILE for folder in folders if folder and self._has_same_address(folder))
        return next((file for file in files if file.is_file() and file.resolve() != self.file.resolve()), None)

    def _has_same_address(self, folder: Path) -> bool:
        """A host may run the ResourceManagers of several clusters."""
        try:
            return folder == self.folder.resolve() or Installation(str(folder)).admin_places() == self.admin_places()
        except HostError:
            return False

    def admin_places(self) -> list[tuple[str, int]]:
        """For rmadmin. A standby listens there too."""
        return self._places("admin.address", 8033)

    def _get(self, key: str) -> str:
        return (self._config.get(key) or "").strip()

    def _places(self, name: str, default_port: int) -> list[tuple[str, int]]:
        """Where a service may listen. A bind-host replaces the host of every address."""
        suffix = self._own_suffix()
        host, port = self._address(name, default_port, suffix)
        bound = (self._get(f"{_RM}bind-host{suffix}") or self._get(f"{_RM}bind-host")).strip("[]")
        if host not in _EVERY_ADDRESS:
            hosts = [host] if bound in _EVERY_ADDRESS else [host, bound]
        else:
            own_name = self._get(f"{_RM}hostname{suffix}")
            hosts = [own_name] if own_name not in _EVERY_ADDRESS and _is_local(own_name) else []
            hosts.append(_LOOPBACK if bound in _EVERY_ADDRESS else bound)
        return [(each, port) for each in dict.fromkeys(hosts)]

    def _address(self, name: str, default_port: int, suffix: str) -> tuple[str, int]:
        address = self._get(_RM + name + suffix) or self._get(f"{_RM}hostname{suffix}")
        host, __, port = address.rpartition(":")
        return (host.strip("[]"), int(port)) if port.isdecimal() else (address.strip("[]"), default_port)

    def _own_suffix(self) -> str:
        """With failover, each address ends in a ResourceManager's id. Like Hadoop, take the one that is local."""
        if not self._config.boolean(f"{_RM}ha.enabled"):
            return ""
        if own := self._get(f"{_RM}ha.id"):
            return f".{own}"
        suffixes = [f".{name}" for name in tokens(self._get(f"{_RM}ha.rm-ids"), ",")]
        hosts = {suffix: self._address("address", 8032, suffix)[0] for suffix in suffixes}
        local = [suffix for suffix, host in hosts.items() if host in _EVERY_ADDRESS or _is_local(host)]
        if len(local) != 1:
            raise HostError(f"{self.folder / SITE} does not say which ResourceManager this is. Set {_RM}ha.id.")
        return local[0]


def _find_folder(conf_dir: str) -> Path:
    home = os.environ.get("HADOOP_HOME")
    guesses = [os.environ.get("HADOOP_CONF_DIR"), home and f"{home}/etc/hadoop", *_USUAL_FOLDERS]
    folders = [os.path.expanduser(conf_dir)] if conf_dir else [guess for guess in guesses if guess]
    for folder in folders:
        if Path(folder, SITE).is_file():
            return Path(folder).absolute()
    raise HostError(f"There is no {SITE} in {', '.join(folders)}. Set yarn_conf_dir to Hadoop's configuration folder.")


def knock(host: str, port: int) -> str:
    """OPEN, REFUSED, or why neither is known."""
    try:
        socket.create_connection((host, port), timeout=10).close()
    except ConnectionRefusedError:
        return REFUSED
    except (OSError, OverflowError, UnicodeError) as failure:
        return str(failure)
    return OPEN


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _is_local(host: str) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
    except (OSError, TypeError):
        return False
    return True


class Process(NamedTuple):
    pid: int
    # Where it finds its yarn-site.xml; None where that cannot be told.
    folder: Path | None


def resource_managers() -> Iterator[Process]:
    for entry in Path("/proc").glob("[0-9]*"):
        arguments = _words(entry / "cmdline")
        if _MAIN_CLASS in arguments and "java" in os.path.basename(arguments[0]):
            yield Process(int(entry.name), _folder(entry, arguments))


def _folder(entry: Path, arguments: list[str]) -> Path | None:
    """Like Java, take the first on the classpath. Hadoop 2's script gives that as an option, and 3's as a variable."""
    given = [value for option, value in zip(arguments, arguments[1:]) if option in _CLASSPATH_OPTIONS]
    inherited = [word.partition("=")[2] for word in _words(entry / "environ") if word.startswith("CLASSPATH=")]
    for folder in ":".join(given[-1:] or inherited).split(":") if given or inherited else ():
        with suppress(OSError):
            if (entry / "cwd" / folder / "yarn-site.xml").is_file():
                return (entry / "cwd" / folder).resolve()
    return None


def _words(path: Path) -> list[str]:
    """Empty if the process has ended, or the file is readable only by another user."""
    try:
        return os.fsdecode(path.read_bytes()).split("\0")
    except OSError:
        return []
