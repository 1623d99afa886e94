"""A secured ResourceManager, with a real KDC on loopback."""

import json
import os
import socket
import subprocess

import managers
import pytest

from tests.judges.hadoop import install
from tests.live import eventually

KRB5 = install.HOME / "krb5"
KRB5_CONF = """
[libdefaults]
default_realm = LAB
default_ccache_name = FILE:{folder}/cache
dns_canonicalize_hostname = false
dns_lookup_kdc = false
qualify_shortname = ""
udp_preference_limit = 1
[kdcdefaults]
kdc_listen = ""
kdc_tcp_listen = 127.0.0.1:{port}
[realms]
LAB = {{
  kdc = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""
CORE_SITE = {
    "hadoop.security.authentication": "kerberos",
    "hadoop.http.filter.initializers": "org.apache.hadoop.security.AuthenticationFilterInitializer",
    "hadoop.http.authentication.type": "kerberos",
    "hadoop.http.authentication.kerberos.principal": "HTTP/127.0.0.1@LAB",
}


def run(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def keytab(tmp_path, monkeypatch):
    if not (KRB5 / "sbin/krb5kdc").exists():
        run("micromamba", "create", "-y", "-q", "-p", KRB5, "-c", "conda-forge", "krb5")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    conf, keytab = tmp_path / "krb5.conf", tmp_path / "keytab"
    conf.write_text(KRB5_CONF.format(folder=tmp_path, port=port))
    monkeypatch.setenv("KRB5_CONFIG", str(conf))
    monkeypatch.setenv("KRB5_KDC_PROFILE", str(conf))
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", f"-Djava.security.krb5.conf={conf}")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{KRB5}/bin:{KRB5}/sbin")
    run("kdb5_util", "create", "-s", "-P", "only-for-this-test")
    for principal in ("rm/127.0.0.1", "HTTP/127.0.0.1", "admin"):
        run("kadmin.local", "addprinc", "-randkey", principal)
        run("kadmin.local", "ktadd", "-k", keytab, principal)
    with subprocess.Popen(["krb5kdc", "-n"]) as kdc:
        try:
            eventually(lambda: subprocess.run(["kinit", "-kt", keytab, "admin"]).returncode == 0)
            yield keytab
        finally:
            kdc.kill()


@pytest.mark.parametrize("store", ["file", "leveldb"])
def test_logs_in_for_the_refresh_and_for_the_web(keytab, alone, store):
    manager, inventory = alone(
        {
            "yarn.resourcemanager.principal": "rm/127.0.0.1@LAB",
            "yarn.resourcemanager.keytab": str(keytab),
            **managers.store_settings(store),
        }
    )
    core = {**CORE_SITE, "hadoop.http.authentication.kerberos.keytab": keytab}
    rows = "".join(f"<property><name>{name}</name><value>{value}</value></property>" for name, value in core.items())
    (manager.folder / "core-site.xml").write_text(f"<configuration>{rows}</configuration>")
    manager.start()

    def ask(resource):
        url = f"http://{(manager.folder / 'web').read_text()}/ws/v1/cluster/{resource}"
        curl = ["curl", "--silent", "--noproxy", "*", "--negotiate", "--user", ":", url]
        return subprocess.run(curl, capture_output=True, text=True).stdout

    run("kinit", "-kt", keytab, "admin")
    eventually(lambda: '"ACTIVE"' in ask("info"), 180)
    run("kdestroy")

    inventory.fails("site.yml").says("HTTP 401", "yarn_kerberos_principal")
    inventory.succeeds("site.yml", "-e", f"yarn_kerberos_principal=admin yarn_kerberos_keytab={keytab}")
    assert not (keytab.parent / "cache").exists()

    run("kinit", "-kt", keytab, "admin")
    queues = json.loads(ask("scheduler"))["scheduler"]["schedulerInfo"]["queues"]["queue"]
    assert {queue["queueName"]: round(queue["capacity"]) for queue in queues} == {"default": 60, "dev": 40}
