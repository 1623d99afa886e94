"""What runs on a ResourceManager's host, where no ResourceManager is needed to judge it."""

from contextlib import ExitStack
from threading import Timer

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.installation import Installation
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.livefile import LiveFile
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.manager import Manager

from tests.judges.hadoop.case import xml

RM = "yarn.resourcemanager."
FAILOVER = {f"{RM}ha.enabled": "true", f"{RM}ha.rm-ids": "a, b", f"{RM}hostname.a": "192.0.2.1"}


@pytest.mark.parametrize(
    ("site", "url"),
    [
        ({}, "http://127.0.0.1:8088"),
        ({f"{RM}hostname": "rm"}, "http://rm:8088"),
        ({f"{RM}hostname": "rm", f"{RM}webapp.address": f"${{{RM}hostname}}:80"}, "http://rm:80"),
        ({f"{RM}hostname": "rm", "yarn.http.policy": "HTTPS_ONLY"}, "https://rm:8090"),
        ({f"{RM}hostname": "rm", "yarn.http.policy": "https_Only"}, "https://rm:8090"),
        ({**FAILOVER, f"{RM}ha.enabled": "TRUE", f"{RM}ha.id": "a"}, "http://192.0.2.1:8088"),
        ({**FAILOVER, f"{RM}ha.id": "a"}, "http://192.0.2.1:8088"),
        ({**FAILOVER, f"{RM}hostname.b": "127.0.0.2"}, "http://127.0.0.2:8088"),
        ({f"{RM}webapp.address": "0.0.0.0:1", f"{RM}bind-host": "127.0.0.2"}, "http://127.0.0.2:1"),
        ({f"{RM}webapp.address": "127.0.0.3:1", f"{RM}bind-host": "127.0.0.2"}, "http://127.0.0.2:1"),
        ({f"{RM}webapp.address": "rm:1", f"{RM}bind-host": "0.0.0.0"}, "http://rm:1"),
        ({f"{RM}webapp.address": "[::1]:1"}, "http://[::1]:1"),
    ],
)
def test_finds_its_own_web_address(tmp_path, site, url):
    (tmp_path / "yarn-site.xml").write_bytes(xml(site))
    assert Installation(str(tmp_path)).web_url() == url


def test_names_the_variable_when_hadoop_is_not_found(tmp_path):
    with pytest.raises(HostError, match="Set yarn_conf_dir"):
        Installation(str(tmp_path))


def test_no_shell_reads_the_command(tmp_path):
    (tmp_path / "yarn-site.xml").write_bytes(xml({}))
    command = ["sh", "-c", 'printf "%s|" "$@" > "$HADOOP_CONF_DIR/said"', "sh", "a b; $HOME"]
    unset = dict.fromkeys(("user", "web_url", "kerberos_principal", "kerberos_keytab"), "")
    Manager({**unset, "conf_dir": str(tmp_path), "command": command, "user": tmp_path.owner()}).refresh()
    assert (tmp_path / "said").read_text() == "a b; $HOME|rmadmin|-refreshQueues|"


def test_keeps_a_link_and_its_mode(tmp_path):
    target, link = tmp_path / "shared.xml", tmp_path / "capacity-scheduler.xml"
    target.touch(0o640)
    link.symlink_to(target)
    LiveFile(link).write(b"new")
    assert (link.is_symlink(), target.read_bytes(), target.stat().st_mode & 0o777) == (True, b"new", 0o640)


@pytest.mark.parametrize("only_reads", [True, False])
def test_one_change_at_a_time(tmp_path, only_reads):
    file = LiveFile(tmp_path / "capacity-scheduler.xml")
    with file.locked(), pytest.raises(HostError, match="Another run"), file.locked(only_reads):
        pass


def test_a_change_waits_for_a_reader(tmp_path):
    file, reader, events = LiveFile(tmp_path / "capacity-scheduler.xml"), ExitStack(), []
    reader.enter_context(file.locked(only_reads=True))
    Timer(0.2, lambda: (events.append("read"), reader.close())).start()
    with file.locked():
        events.append("changed")
    assert events == ["read", "changed"]


@pytest.mark.parametrize(("content", "cause"), [('{"format": 4}', "newer"), ("{", "damaged")])
def test_refuses_a_journal_that_it_cannot_read(tmp_path, content, cause):
    (tmp_path / "capacity-scheduler.xml.journal").write_text(content)
    with pytest.raises(HostError, match=cause):
        LiveFile(tmp_path / "capacity-scheduler.xml").journal()
