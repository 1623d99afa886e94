"""Talks to a host's ResourceManager: reads its REST interface, and runs rmadmin."""

from __future__ import annotations

import http.client
import os
import pwd
import shlex
import ssl
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

from ..._host import storage
from ..._host.commands import HostError, Result, require, run
from .installation import REFUSED, Installation, knock
from .queues import Statuses
from .report import XML_TYPE, read_report

ACTIVE, STANDBY, DOWN = "active", "standby", "down"

_WEB_SECONDS = 30
# Left alone, rmadmin retries for a quarter of an hour.
_REFRESH_SECONDS = 120
_WEB_FIX = "Check yarn_web_url, and on a secured cluster yarn_kerberos_principal."
_CERTIFICATE_FIX = "Set yarn_ca_file to the CA that signed the certificate, and yarn_web_url to a name that is in it."


class Access(NamedTuple):
    """A host's plain variables, without their `yarn_`."""

    conf_dir: str = ""
    command: Sequence[str] = ("yarn",)
    user: str = ""
    kerberos_principal: str = ""
    kerberos_keytab: str = ""
    web_url: str = ""
    ca_file: str = ""


class Manager:
    def __init__(self, access: Mapping[str, Any]) -> None:
        self._access = Access(**access)
        self.installation = Installation(self._access.conf_dir)
        self._user = self._access.user or _default_user()
        self._url = (self._access.web_url or self.installation.web_url()).rstrip("/")
        self._ca_file = os.path.expanduser(self._access.ca_file)

    def status(self) -> tuple[str, str]:
        """ACTIVE, STANDBY or DOWN, and its version if it runs. It is down only if nothing suggests otherwise."""
        try:
            info = self._ask("info", "haState")
        except HostError as failure:
            if not self._is_web_port_closed():
                raise
            if sign := self.installation.sign_of_life():
                raise HostError(f"{failure} The ResourceManager may still be running, because {sign}.") from None
            return DOWN, ""
        return ACTIVE if info.findtext("haState") == "ACTIVE" else STANDBY, info.findtext("resourceManagerVersion", "")

    def size(self) -> tuple[int, int] | None:
        """Its nodes' memory in MB and their cores. None without nodes. Only figures depend on it, so nothing fails."""
        with suppress(HostError, ValueError):
            metrics = self._ask("metrics", "totalMB")
            memory, vcores = (int(metrics.findtext(name, "0")) for name in ("totalMB", "totalVirtualCores"))
            return (memory, vcores) if memory > 0 and vcores > 0 else None
        return None

    def queues(self) -> Statuses:
        info = self._ask("scheduler", "schedulerInfo")[0]
        if (kind := info.get(XML_TYPE)) != "capacityScheduler":
            raise HostError(
                f"The ResourceManager runs {kind}, which does not read capacity-scheduler.xml. "
                "Set yarn.resourcemanager.scheduler.class to the CapacityScheduler, and restart it. "
                "`yarn fs2cs` converts the FairScheduler's queues."
            )
        return read_report(info)

    def refresh(self) -> None:
        command = [*self._access.command, "rmadmin", *self.installation.rmadmin_options(), "-refreshQueues"]
        with self._login() as environment:
            result = self._run(command, environment, _REFRESH_SECONDS)
        if not result.ok:
            raise HostError(f"`{shlex.join(command)}` failed as {self._user}: {_gist(result.said)}")

    def _ask(self, resource: str, child: str) -> ElementTree.Element:
        """In XML, because Hadoop's JSON is malformed whenever a number in it is infinite."""
        url = f"{self._url}/ws/v1/cluster/{resource}"
        try:
            body = self._get_with_kerberos(url) if self._access.kerberos_principal else self._get(url)
            answer = ElementTree.fromstring(body)
            if answer.find(child) is None:
                raise ValueError(f"it has no {child}")
            return answer
        except (OSError, ValueError, ElementTree.ParseError, http.client.HTTPException) as failure:
            fix = _CERTIFICATE_FIX if "certificate" in str(failure).lower() else _WEB_FIX
            raise HostError(f"{url} gave no usable answer ({failure}). {fix}") from None

    def _is_web_port_closed(self) -> bool:
        try:
            parts = urlsplit(self._url)
            port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            return False
        return bool(parts.hostname) and knock(parts.hostname or "", port) == REFUSED

    def _trust(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self._ca_file or None)
        except OSError as failure:
            cause = "it holds no certificate" if isinstance(failure, ssl.SSLError) else failure.strerror
            raise HostError(
                f"yarn_ca_file is {self._ca_file}, which cannot be used: {cause}. "
                "Name a PEM file on the ResourceManager's host."
            ) from None
        # From Python 3.13 this is on, and refuses many a site's own CA that Java and curl accept.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context

    def _get(self, url: str) -> bytes:
        """Follows no redirect and uses no proxy: the answer must be this host's own."""
        parts = urlsplit(url)
        connection = (
            http.client.HTTPSConnection(parts.netloc, timeout=_WEB_SECONDS, context=self._trust())
            if parts.scheme == "https"
            else http.client.HTTPConnection(parts.netloc, timeout=_WEB_SECONDS)
        )
        with closing(connection):
            query = urlencode({"user.name": self._user})
            connection.request("GET", f"{parts.path}?{query}", headers={"Accept": "application/xml"})
            response = connection.getresponse()
            if response.status != 200:
                raise ValueError(f"HTTP {response.status} {response.reason}")
            return response.read()

    def _get_with_kerberos(self, url: str) -> str:
        """The standard library has no SPNEGO."""
        curl = ["curl", "--silent", "--show-error", "--fail", "--noproxy", "*", "--negotiate", "--user", ":"]
        curl += ["--cacert", self._ca_file] if self._ca_file else []
        with self._login() as environment:
            result = self._run([*curl, "--header", "Accept: application/xml", "--url", url], environment, _WEB_SECONDS)
        if not result.ok:
            raise ValueError(result.said)
        return result.out

    @contextmanager
    def _login(self) -> Iterator[dict[str, str]]:
        """The environment for a command. A ticket goes into a cache of its own, and the user's stays as it is."""
        environment = {"HADOOP_CONF_DIR": str(self.installation.folder)}
        principal, keytab = self._access.kerberos_principal, self._access.kerberos_keytab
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
        return run(*switch, *command, env=environment, timeout=seconds, with_descendants=True)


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
