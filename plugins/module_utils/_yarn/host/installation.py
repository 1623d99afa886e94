"""Finds a host's Hadoop configuration, and in it the addresses of the host's own ResourceManager."""

from __future__ import annotations

import os
import socket
from pathlib import Path

from ..._host.commands import HostError
from ..codes import first_error
from ..hadoop.java import tokens
from ..hadoop.names import FILE
from ..hadoop.versions import Hadoop
from ..reading.config import Config
from ..reading.xmlfile import read_site

_SITE = "yarn-site.xml"
_USUAL_FOLDERS = ("/etc/hadoop/conf", "/etc/hadoop", "/opt/hadoop/etc/hadoop", "/usr/local/hadoop/etc/hadoop")
_RM = "yarn.resourcemanager."


class Installation:
    def __init__(self, conf_dir: str) -> None:
        self.folder = _find_folder(conf_dir)
        self.file = self.folder / FILE
        site = read_site(str(self.folder / _SITE), Hadoop())
        if refusal := first_error(site.findings):
            raise HostError(str(refusal))
        self.site = site.properties
        self._config = Config({}, self.site, Hadoop(), _SITE)

    def web_url(self) -> str:
        is_secure = self._get("yarn.http.policy") == "HTTPS_ONLY"
        host, port = self._address("webapp.https.address", 8090) if is_secure else self._address("webapp.address", 8088)
        return f"{'https' if is_secure else 'http'}://{host}:{port}"

    def is_listening(self) -> bool:
        """Whether the port for rmadmin may be open, as it is on a standby too."""
        try:
            socket.create_connection(self._address("admin.address", 8033), timeout=10).close()
        except OSError as failure:
            # Only a refusal shows that nothing runs there.
            return not isinstance(failure, ConnectionRefusedError)
        return True

    def _get(self, key: str) -> str:
        return (self._config.get(key) or "").strip()

    def _address(self, name: str, default_port: int, suffix: str | None = None) -> tuple[str, int]:
        suffix = self._own_suffix() if suffix is None else suffix
        address = self._get(_RM + name + suffix) or self._get(f"{_RM}hostname{suffix}")
        host, _, port = address.partition(":")
        # Hadoop's default, and the default of the hostname variable, is every address.
        is_any = host in ("", "0.0.0.0", f"${{{_RM}hostname}}")
        return "127.0.0.1" if is_any else host, int(port) if port.isdecimal() else default_port

    def _own_suffix(self) -> str:
        """With failover, each address ends in a ResourceManager's id. Like Hadoop, take the one that is local."""
        if not self._config.boolean(f"{_RM}ha.enabled"):
            return ""
        if own := self._get(f"{_RM}ha.id"):
            return f".{own}"
        suffixes = [f".{name}" for name in tokens(self._get(f"{_RM}ha.rm-ids"), ",")]
        local = [suffix for suffix in suffixes if _is_local(self._address("address", 8032, suffix)[0])]
        if len(local) != 1:
            raise HostError(f"{self.folder / _SITE} does not say which ResourceManager this is. Set {_RM}ha.id.")
        return local[0]


def _find_folder(conf_dir: str) -> Path:
    home = os.environ.get("HADOOP_HOME")
    guesses = [os.environ.get("HADOOP_CONF_DIR"), home and f"{home}/etc/hadoop", *_USUAL_FOLDERS]
    folders = [os.path.expanduser(conf_dir)] if conf_dir else [guess for guess in guesses if guess]
    for folder in folders:
        if Path(folder, _SITE).is_file():
            return Path(folder).absolute()
    raise HostError(f"There is no {_SITE} in {', '.join(folders)}. Set yarn_conf_dir to Hadoop's configuration folder.")


def _is_local(host: str) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((host, 0))
        except OSError:
            return False
    return True
