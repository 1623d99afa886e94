"""Reaching a ResourceManager, with a small web server and shell scripts in its place."""

import getpass
import http.server
import os
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host import manager as module
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.change import Change
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.manager import Manager
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.orders import Orders

from tests.judges.hadoop.case import xml
from tests.live import eventually

RM = "yarn.resourcemanager."
INFO = b"<clusterInfo><haState>ACTIVE</haState><resourceManagerVersion>3.4.2</resourceManagerVersion></clusterInfo>"


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def serve():
    """Starts a server that gives one answer to everything, and returns its port."""

    def start(host="127.0.0.1", status=200, tls=None):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(status)
                self.send_header("Content-Length", str(len(INFO)))
                self.end_headers()
                self.wfile.write(INFO)

        server = servers.enter_context(http.server.HTTPServer((host, 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.callback(server.shutdown)
        return server.server_port

    with ExitStack() as servers:
        yield start


@pytest.fixture
def manager(tmp_path):
    def make(site, **access):
        closed = {name: f"127.0.0.1:{closed_port()}" for name in ("admin.address", "webapp.address")}
        (tmp_path / "yarn-site.xml").write_bytes(xml({RM + name: value for name, value in (closed | site).items()}))
        return Manager({"conf_dir": str(tmp_path), "user": getpass.getuser(), **access})

    return make


@pytest.fixture
def tls(tmp_path):
    """A server's context for 127.0.0.1, signed by ca.pem. other.pem is a CA that has signed nothing."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for name, more in (
        ("ca", ""),
        ("other", ""),
        ("rm", "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"),
    ):
        command = f"{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "rm.pem", tmp_path / "rm.key")
    return context


@pytest.mark.parametrize("with_kerberos", [False, True])
def test_trusts_the_sites_own_ca_and_no_other(manager, serve, tls, tmp_path, monkeypatch, with_kerberos):
    access = {"web_url": f"https://127.0.0.1:{serve(tls=tls)}"}
    if with_kerberos:
        # Then curl asks. This server wants no ticket.
        (tmp_path / "kinit").symlink_to("/bin/true")
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        access |= {"kerberos_principal": "admin", "kerberos_keytab": "keytab"}
    assert manager({}, **access, ca_file=f"{tmp_path}/ca.pem").status() == ("active", "3.4.2")
    for ca_file in ("", f"{tmp_path}/other.pem", f"{tmp_path}/missing.pem", f"{tmp_path}/ca.key"):
        with pytest.raises(HostError, match="yarn_ca_file"):
            manager({}, **access, ca_file=ca_file).status()


@pytest.mark.parametrize("name", ["bind-host", "hostname"])
def test_a_web_address_of_every_interface_leads_to_the_hosts_own(manager, serve, name):
    assert manager({"webapp.address": f"0.0.0.0:{serve('127.0.0.2')}", name: "127.0.0.2"}).status()[0] == "active"


def test_it_is_down_only_if_nothing_answers(manager, serve):
    assert manager({}).status() == ("down", "")
    with pytest.raises(HostError, match="HTTP 503"):
        manager({"webapp.address": f"127.0.0.1:{serve(status=503)}"}).status()
    with pytest.raises(HostError, match=r"may still be running, because its port 127.0.0.2:\d+ is open"):
        manager({"admin.address": f"0.0.0.0:{serve('127.0.0.2')}", "bind-host": "127.0.0.2"}).status()
    for url in ("127.0.0.1:1", "http://127.0.0.1:port", "http://["):
        with pytest.raises(HostError, match="yarn_web_url"):
            manager({}, web_url=url).status()


def test_installs_nothing_for_a_stopped_one_that_has_started_since_the_plan(manager, serve, tmp_path):
    change = Change(manager({"webapp.address": f"127.0.0.1:{serve()}"}), lambda: False)
    with pytest.raises(HostError, match="went from down to active"):
        change.install(Orders("", "<configuration/>", part="down").to_record())
    assert not (tmp_path / "capacity-scheduler.xml").exists()


@pytest.mark.parametrize("user", dict.fromkeys([getpass.getuser(), *(["nobody"] if os.geteuid() == 0 else [])]))
def test_a_time_out_ends_all_that_the_command_started(manager, monkeypatch, user):
    monkeypatch.setattr(module, "_REFRESH_SECONDS", 2)
    sleep = f"sleep 61.{os.getpid()}"
    script = f"{sleep} & ({sleep} &); setsid {sleep} & timeout 99 {sleep}"

    def sleepers():
        found = subprocess.run(["pgrep", "--count", "--full", f"^{sleep}"], capture_output=True, text=True)
        return int(found.stdout)

    seen = []
    counting = threading.Timer(1.5, lambda: seen.append(sleepers()))
    counting.start()
    with pytest.raises(HostError, match="did not answer within 2 seconds"):
        manager({}, command=["sh", "-c", script], user=user).refresh()
    counting.join()
    assert seen == [4]
    eventually(lambda: not sleepers(), 5)
