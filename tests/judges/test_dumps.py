"""Dumps against a real MariaDB or MySQL on a socket, with a login that has rights on one database alone.

The server is the first `mysqld` or `mariadbd` on the PATH, and the clients are those beside it.
"""

import gzip
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import daemons
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.backup import archives, dumps
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node import database

from tests.live import eventually

SERVER = shutil.which("mysqld") or shutil.which("mariadbd")
PASSWORD = "a'b;c$d\"e"
TABLES = """
CREATE TABLE cluster_table (name TEXT, creation_time INT, deleted INT);
INSERT INTO cluster_table VALUES ('uni', 1, 0);
CREATE TABLE uni_assoc_table (id_assoc INT UNSIGNED AUTO_INCREMENT PRIMARY KEY);
CREATE TABLE uni_job_table (job_db_inx BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, job_name TEXT);
INSERT INTO uni_job_table VALUES (5, '\\n-- Dumping routines');
CREATE PROCEDURE get_coord_qos() SELECT 1;
"""


@pytest.fixture(scope="module")
def socket():
    assert SERVER, "No database server is on the PATH. `make test-dumps` installs one."
    with tempfile.TemporaryDirectory() as folder:
        server = [SERVER, "--no-defaults", f"--datadir={folder}/data", *(["--user=root"] if not os.geteuid() else [])]
        if os.path.realpath(SERVER).endswith("mysqld"):
            subprocess.run([*server, "--initialize-insecure"], check=True, capture_output=True)
            server += ["--gtid-mode=ON", "--enforce-gtid-consistency", "--mysqlx=OFF"]
        else:
            install = ["mariadb-install-db", *server[1:], "--auth-root-authentication-method=normal"]
            subprocess.run(install, check=True, capture_output=True)
        path = Path(folder, "socket")
        with subprocess.Popen([*server, "--skip-networking", f"--socket={path}"], stderr=subprocess.DEVNULL) as process:
            try:
                eventually(path.exists, 300)
                yield path
            finally:
                process.terminate()


def as_root(socket, text, name="mariadb", *options):
    argv = [database.program(name), "--no-defaults", f"--socket={socket}", "--user=root", *options]
    return subprocess.run(argv, input=text, text=True, check=True, capture_output=True).stdout


@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_dump_is_made_and_loaded_under_another_login_whatever_roots_own_password(
    socket, tmp_path, monkeypatch, is_earlier
):
    monkeypatch.setattr(archives, "FOLDER", tmp_path / "transfer")
    monkeypatch.setattr(daemons, "stop", lambda _: None)
    monkeypatch.setenv("MYSQL_UNIX_PORT", str(socket))
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".my.cnf").write_text("[client]\nuser=root\npassword=roots-own\n")
    for name in ("old", "new"):
        quoted = PASSWORD.replace("'", "''")
        as_root(
            socket,
            f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name};"
            f"CREATE USER IF NOT EXISTS {name}@localhost IDENTIFIED BY '{quoted}';"
            f"GRANT ALL ON {name}.* TO {name}@localhost;",
        )
        settings = f"StorageHost=localhost\nStorageUser={name}\nStorageLoc={name}\nStoragePass={PASSWORD}\n"
        (tmp_path / name).mkdir()
        (tmp_path / name / "slurmdbd.conf").write_text(settings)
    as_root(socket, f"USE old; {TABLES}")
    old, new = ({"config": str(tmp_path / name / "slurmdbd.conf"), "cluster": "uni"} for name in ("old", "new"))

    dumps.dump(old)
    if is_earlier:
        earlier = as_root(socket, "", "mariadb-dump", "--single-transaction", "--routines", "old")
        assert "DEFINER" in earlier
        (archives.FOLDER / "accounting.sql.gz").write_bytes(gzip.compress(earlier.encode()))
    with pytest.raises(dumps.HostError, match="does not hold the cluster"):
        dumps.require_cluster(new)
    request = {"dump": "accounting.sql.gz", "mark": {"created": 1, "last_job": 5}}
    dumps.load({**new, **request, "time": 1})

    assert dumps.require_cluster(new) == {}
    added = "USE new; INSERT INTO uni_job_table (job_name) VALUES ('later'); SELECT job_db_inx FROM uni_job_table"
    first, later = map(int, as_root(socket, added, "mariadb", "-BN").split())
    assert first == 5 < 1_000_000 < later
    for time, has_survived in ((1, False), (2**31, True)):
        assert dumps.load({**new, **request, "time": time})["baseline"] == {"has_database_survived": has_survived}
