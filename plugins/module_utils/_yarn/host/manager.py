"""Talks to a host's ResourceManager: uses its REST interface, and runs rmadmin."""

from __future__ import annotations

import http.client
import os
import pwd
import re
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
from .applications import STATES, Application, read_applications
from .installation import REFUSED, Installation, knock
from .queues import Statuses
from .report import XML_TYPE, read_report

ACTIVE, STANDBY, DOWN = "active", "standby", "down"

_WEB_SECONDS = 30
# Left alone, rmadmin retries for a quarter of an hour.
_REFRESH_SECONDS = 120
_STORE = "scheduler-conf"
_HEADERS = {"Accept": "application/xml", "Content-Type": "application/xml"}
_MOVE_CAUSES = "Only the ResourceManager's log has the cause. Check the queue's maximum-applications and its labels."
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
        # Hadoop usually shortens a principal to its first word.
        self.login = re.split("[/@]", self._access.kerberos_principal)[0] or self._user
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
        with self._ticket() as environment:
            result = self._run(command, environment, _REFRESH_SECONDS)
        if not result.ok:
            raise HostError(f"`{shlex.join(command)}` failed as {self._user}: {_gist(result.said)}")

    def applications(self) -> list[Application]:
        return read_applications(self._ask("apps", ".", states=",".join(STATES)))

    def labels(self) -> dict[str, tuple[int, int] | None]:
        """The cluster's node labels, each with the memory and the cores of its nodes, where Hadoop tells them."""
        answer = self._ask("get-node-labels", ".")
        # Hadoop 2.7 lists only names.
        labels: dict[str, tuple[int, int] | None] = {each.text or "": None for each in answer.findall("nodeLabels")}
        for label in answer.findall("nodeLabelInfo"):
            memory, vcores = (label.findtext(f"partitionInfo/resourceAvailable/{tag}") for tag in ("memory", "vCores"))
            labels[label.findtext("name", "")] = (int(memory), int(vcores)) if memory and vcores else None
        return labels

    def move(self, application: str, queue: str) -> None:
        body = ElementTree.Element("appqueue")
        ElementTree.SubElement(body, "queue").text = queue
        self._put(f"apps/{application}/queue", body, f"{application} cannot be moved to {queue}", _MOVE_CAUSES)

    def stored(self) -> dict[str, str] | None:
        """What its mutable store holds, or None if it has none. yarn-site.xml may be waiting for a restart."""
        status, body = self._request("GET", _STORE)
        if status == 400 or (status != 200 and not self.installation.store()):
            return None
        if status != 200:
            raise HostError(f"The store cannot be read: {self._refusal(status, body)}")
        rows = self._parsed(_STORE, body, ".").findall("property")
        return {row.findtext("name", ""): row.findtext("value", "") for row in rows}

    def update_store(self, updates: Mapping[str, str | None]) -> None:
        """None deletes a property. Hadoop then refreshes its queues, and keeps the update only if that succeeds."""
        body = ElementTree.Element("sched-conf")
        entries = ElementTree.SubElement(body, "global-updates")
        for key, value in updates.items():
            entry = ElementTree.SubElement(entries, "entry")
            ElementTree.SubElement(entry, "key").text = key
            if value is not None:
                ElementTree.SubElement(entry, "value").text = value
        self._put(_STORE, body, "The ResourceManager has refused the update of its store")

    def _put(self, resource: str, body: ElementTree.Element, what: str, guess: str = "") -> None:
        # A parser would turn a bare carriage return into a line feed.
        status, answer = self._request("PUT", resource, ElementTree.tostring(body).decode().replace("\r", "&#13;"))
        if status != 200:
            raise HostError(f"{what}: {self._refusal(status, answer, guess)}")

    def _refusal(self, status: int, body: bytes, guess: str = "") -> str:
        words = body.decode(errors="replace")
        with suppress(ElementTree.ParseError):
            words = ElementTree.fromstring(body).findtext("message", "")
        said = " ".join(line for line in words.splitlines() if not line.startswith("\t"))[:2000].strip().rstrip(".")
        if status in (401, 403):
            fix = "Add it, or name an administrator in yarn_user or yarn_kerberos_principal."
            return f"HTTP {status} {said}. {self.login} must be in yarn.admin.acl. {fix}"
        return said or f"HTTP {status}. {guess}".strip()

    def _ask(self, resource: str, child: str, **query: str) -> ElementTree.Element:
        """In XML, because Hadoop's JSON is malformed whenever a number in it is infinite."""
        status, body = self._request("GET", resource, "", query)
        if status != 200:
            raise self._unusable(resource, f"HTTP {status} {http.client.responses.get(status, '')}")
        return self._parsed(resource, body, child)

    def _parsed(self, resource: str, body: bytes, child: str) -> ElementTree.Element:
        try:
            answer = ElementTree.fromstring(body)
        except ElementTree.ParseError as failure:
            raise self._unusable(resource, failure) from None
        if answer.find(child) is None:
            raise self._unusable(resource, f"it has no {child}")
        return answer

    def _request(
        self, method: str, resource: str, body: str = "", query: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        url, seconds = f"{self._url}/ws/v1/cluster/{resource}", _REFRESH_SECONDS if body else _WEB_SECONDS
        try:
            if self._access.kerberos_principal:
                return self._send_with_kerberos(method, f"{url}?{urlencode(query or {})}", body, seconds)
            return self._send(method, f"{url}?{urlencode({**(query or {}), 'user.name': self._user})}", body, seconds)
        except (OSError, ValueError, http.client.HTTPException) as failure:
            raise self._unusable(resource, failure) from None

    def _unusable(self, resource: str, cause: object) -> HostError:
        fix = _CERTIFICATE_FIX if "certificate" in str(cause).lower() else _WEB_FIX
        return HostError(f"{self._url}/ws/v1/cluster/{resource} gave no usable answer ({cause}). {fix}")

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

    def _send(self, method: str, url: str, body: str, seconds: int) -> tuple[int, bytes]:
        """Follows no redirect and uses no proxy: the answer must be this host's own."""
        parts = urlsplit(url)
        connection = (
            http.client.HTTPSConnection(parts.netloc, timeout=seconds, context=self._trust())
            if parts.scheme == "https"
            else http.client.HTTPConnection(parts.netloc, timeout=seconds)
        )
        with closing(connection):
            connection.request(method, f"{parts.path}?{parts.query}", body or None, _HEADERS)
            response = connection.getresponse()
            return response.status, response.read()

    def _send_with_kerberos(self, method: str, url: str, body: str, seconds: int) -> tuple[int, bytes]:
        """The standard library has no SPNEGO."""
        curl = ["curl", "--silent", "--show-error", "--noproxy", "*", "--negotiate", "--user", ":"]
        curl += ["--request", method, "--write-out", "%{http_code}", "--url", url]
        curl += [word for name, value in _HEADERS.items() for word in ("--header", f"{name}: {value}")]
        curl += ["--cacert", self._ca_file] if self._ca_file else []
        curl += ["--data-binary", "@-"] if body else []
        with self._ticket() as environment:
            result = self._run(curl, environment, seconds, body)
        if not result.ok:
            raise ValueError(result.err.strip())
        return int(result.out[-3:]), result.out[:-3].encode()

    @contextmanager
    def _ticket(self) -> Iterator[dict[str, str]]:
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

    def _run(self, command: list[str], environment: Mapping[str, str], seconds: int, stdin: str = "") -> Result:
        switch = [] if storage.ids(self._user)[0] == os.geteuid() else ["runuser", "-u", self._user, "--"]
        return run(*switch, *command, stdin=stdin, env=environment, timeout=seconds, with_descendants=True)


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
