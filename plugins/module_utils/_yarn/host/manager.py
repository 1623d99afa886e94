"""Talks to a host's ResourceManager: reads its REST interface, and runs rmadmin."""

from __future__ import annotations

import http.client
import os
import pwd
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

from ..._host import storage
from ..._host.commands import HostError, Result, require, run
from .installation import Installation
from .queues import Queues, read_queues

ACTIVE, STANDBY, DOWN = "active", "standby", "down"

_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"
_WEB_SECONDS = 30
# Left alone, rmadmin retries for a quarter of an hour.
_REFRESH_SECONDS = 120


class Manager:
    """`access` holds the host's plain variables, without their `yarn_`."""

    def __init__(self, access: Mapping[str, Any]) -> None:
        self.installation = Installation(access["conf_dir"])
        self._access = access
        self._user = access["user"] or _default_user()
        self._url = (access["web_url"] or self.installation.web_url()).rstrip("/")

    def status(self) -> tuple[str, str]:
        """Its part in the cluster, and its version where it runs."""
        try:
            info = self._ask("info", "haState")
        except HostError:
            if self.installation.is_listening():
                raise
            return DOWN, ""
        return ACTIVE if info.findtext("haState") == "ACTIVE" else STANDBY, info.findtext("resourceManagerVersion", "")

    def queues(self) -> Queues:
        info = self._ask("scheduler", "schedulerInfo")[0]
        if (kind := info.get(_TYPE)) != "capacityScheduler":
            raise HostError(
                f"The ResourceManager runs {kind}, which has no use for these queues. "
                "Set yarn.resourcemanager.scheduler.class to the CapacityScheduler, and restart it."
            )
        return read_queues(info)

    def refresh(self) -> None:
        command = [*self._access["command"], "rmadmin", "-refreshQueues"]
        with self._login() as environment:
            result = self._run(command, environment, _REFRESH_SECONDS)
        if not result.ok:
            raise HostError(f"`{shlex.join(command)}` failed as {self._user}: {_gist(result.said)}")

    def _ask(self, resource: str, child: str) -> ElementTree.Element:
        """In XML, because Hadoop's JSON is malformed whenever a number in it is infinite."""
        url = f"{self._url}/ws/v1/cluster/{resource}"
        try:
            body = self._get_with_kerberos(url) if self._access["kerberos_principal"] else self._get(url)
            answer = ElementTree.fromstring(body)
            if answer.find(child) is None:
                raise ValueError(f"it has no {child}")
            return answer
        except (OSError, ValueError, ElementTree.ParseError, http.client.HTTPException) as failure:
            raise HostError(
                f"{url} gave no usable answer ({failure}). "
                "Check yarn_web_url, and on a secured cluster yarn_kerberos_principal."
            ) from None

    def _get(self, url: str) -> bytes:
        """Follows no redirect and uses no proxy: the answer must be this host's own."""
        parts = urlsplit(url)
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        with closing(connect(parts.netloc, timeout=_WEB_SECONDS)) as connection:
            query = urlencode({"user.name": self._user})
            connection.request("GET", f"{parts.path}?{query}", headers={"Accept": "application/xml"})
            response = connection.getresponse()
            if response.status != 200:
                raise ValueError(f"HTTP {response.status} {response.reason}")
            return response.read()

    def _get_with_kerberos(self, url: str) -> str:
        """The standard library has no SPNEGO."""
        curl = ["curl", "--silent", "--show-error", "--fail", "--noproxy", "*", "--negotiate", "--user", ":"]
        with self._login() as environment:
            result = self._run([*curl, "--header", "Accept: application/xml", "--url", url], environment, _WEB_SECONDS)
        if not result.ok:
            raise ValueError(result.said)
        return result.out

    @contextmanager
    def _login(self) -> Iterator[dict[str, str]]:
        """The environment for a command. A ticket goes into a cache of its own, and the user's stays as it is."""
        environment = {"HADOOP_CONF_DIR": str(self.installation.folder)}
        principal, keytab = self._access["kerberos_principal"], self._access["kerberos_keytab"]
        if not principal:
            yield environment
            return
        with tempfile.TemporaryDirectory(prefix="batchyard-") as folder:
            os.chown(folder, storage.ids(self._user)[0], -1)
            environment["KRB5CCNAME"] = f"FILE:{folder}/cache"
            kinit = self._run(["kinit", "-k", "-t", keytab, "--", principal], environment, _WEB_SECONDS)
            require(kinit, f"{self._user} cannot log in as {principal} with {keytab}")
            yield environment

    def _run(self, command: list[str], environment: Mapping[str, str], seconds: int) -> Result:
        switch = [] if storage.ids(self._user)[0] == os.geteuid() else ["runuser", "-u", self._user, "--"]
        return run(*switch, *command, env=environment, timeout=seconds)


def _default_user() -> str:
    own = pwd.getpwuid(os.geteuid())
    try:
        return pwd.getpwnam("yarn").pw_name if own.pw_uid == 0 else own.pw_name
    except KeyError:
        return own.pw_name


def _gist(output: str) -> str:
    """Hadoop's own words, without the logs and the Java stack around them."""
    lines = [line for line in output.splitlines() if line and not line[0].isspace()]
    causes = [line for line in lines if line.startswith(("refreshQueues:", "Caused by:"))]
    return " ".join(dict.fromkeys(causes or lines[-3:]))[:2000].rstrip(".")
