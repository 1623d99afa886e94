"""Saves the controller's state and the accounting database on their hosts, and loads a saved database."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from ...._host import daemons, storage
from ...._host.commands import HostError, Result, explained, require, run
from ...protocol.changes import StageResult
from ...protocol.host_steps import ClusterDatabase, LoadDatabase, LocalBackup, ReadDatabase
from ...protocol.records import DATABASE_FILE, MARK_FILE, STATE_FILE, DatabaseMark
from ..node.database import LOADING, clusters_in, program, read_settings, require_among
from . import archives

_SECONDS = 24 * 3600
_DATA_SIZE = "SELECT COALESCE(SUM(data_length), 0) FROM information_schema.tables WHERE table_schema = DATABASE()"
_CREATION = (
    "SELECT FLOOR(UNIX_TIMESTAMP(create_time)) FROM information_schema.tables "
    "WHERE table_schema = DATABASE() AND table_name = 'cluster_table'"
)
# Shell text for a program that reads or writes the file $0. No dump is ever held in memory.
_INTO_GZIP = '"$@" | gzip --fast >"$0"'
# Earlier dumps hold statements that slurmdbd's login may not run: the procedures, which name their definer and which
# slurmdbd makes itself, and MySQL's replication settings.
_UNPRIVILEGED = (
    "/^-- Dumping routines/,/^-- (Final view|Dump completed)/d; /^SET @@SESSION.SQL_LOG_BIN/d; "
    "/^SET @@GLOBAL.GTID_PURGED/{:more; /;$/d; N; b more}"
)
_FROM_GZIP = f'gzip --decompress --stdout --force "$0" | sed -E "{_UNPRIVILEGED}" | "$@"'
# They need no privilege beyond the database. MariaDB's program ignores a "loose" option that it does not have.
_DUMP_OPTIONS = ("--single-transaction", "--quick", "--no-tablespaces", "--loose-set-gtid-purged=OFF")
_TLS_OPTIONS = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_cipher", "ssl_key")
# A slurmctld that has outlived the database still uses numbers that were given out after the dump. By table, the
# column that holds them and how many are passed over.
_PASSED_OVER = {"assoc_table": ("id_assoc", 100_000), "job_table": ("job_db_inx", 100_000_000)}


def check(step: LocalBackup) -> None:
    """Fails where the backup would. It runs while the daemons do, and keeps nothing."""
    needed = 0
    if step["state"]:
        try:
            needed += archives.size(Path(step["state"]))
        except OSError as failure:
            raise HostError(f"The controller's state cannot be read for a backup: {explained(failure)}") from None
    if step["database"]:
        cannot = "The accounting database cannot be read for a backup"
        require(_call("mariadb-dump", step["database"], *_DUMP_OPTIONS, "--no-data"), cannot)
        needed += int(require(_call("mariadb", step["database"], "-BN", f"--execute={_DATA_SIZE}"), cannot))
    folder = storage.HOME / "backups"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    if (free := shutil.disk_usage(folder).free) < needed:
        raise HostError(
            f"The backup needs about {needed >> 20} MiB in {folder}, and {free >> 20} are free. Make room there."
        )


def back_up(step: LocalBackup) -> StageResult:
    return {"done": [f"saved a backup in {save_locally(step['state'], step['database'])}"]}


def save_locally(state: str, config: str) -> Path:
    """Each upgrade has a folder of its own, so a second attempt cannot overwrite the first one's."""
    folder = storage.HOME / "backups" / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    os.umask(0o077)
    folder.mkdir(parents=True)
    if state:
        archives.save(Path(state), folder / STATE_FILE, with_spares=True)
    if config:
        options = (*_DUMP_OPTIONS, f"--result-file={folder}/accounting.sql")
        require(_call("mariadb-dump", config, *options), "The accounting database could not be saved")
    return folder


def dump(step: ReadDatabase) -> None:
    """Leaves the database in the transfer folder, as it was at one moment. It locks no table."""
    archives.FOLDER.mkdir(mode=0o700, exist_ok=True)
    storage.write(archives.FOLDER / MARK_FILE, storage.encoded(_mark(step)))
    pipe = (_INTO_GZIP, str(archives.FOLDER / DATABASE_FILE))
    dumped = _call("mariadb-dump", step["config"], *_DUMP_OPTIONS, pipe=pipe)
    require(dumped, "The accounting database could not be saved")


def require_cluster(step: ReadDatabase) -> StageResult:
    """Fails where slurmdbd would start on an empty database of another host."""
    try:
        program("mariadb")
    except HostError as failure:
        return {"skipped": [f"The check that the database holds the cluster. {failure}"]}
    clusters = clusters_in(partial(_query, step["config"]))
    require_among(step["cluster"], clusters, read_settings(step["config"])["storageloc"])
    return {}


def load(step: LoadDatabase) -> StageResult:
    """It never overwrites a cluster's history."""
    query = partial(_query, step["config"])
    try:
        clusters = clusters_in(query)
        if step["cluster"] in clusters:
            own, saved = _mark(step), step["mark"]
            if own["created"] <= saved["created"] and own["last_job"] >= saved["last_job"]:
                # One that was loaded since, as by an earlier attempt, has missed what happened before that.
                made = require(query(_CREATION), "The accounting database cannot be read").strip()
                return {
                    "done": ["kept the accounting database, which is at least as new as the backup's"],
                    "baseline": {"has_database_survived": made.isdecimal() and int(made) <= step["time"]},
                }
            raise HostError(
                "The accounting database holds this cluster, and is older than the backup's or was made anew since. "
                "To replace it, stop slurmdbd and drop the database."
            )
        if clusters:
            raise HostError(
                f"The accounting database holds other clusters ({', '.join(clusters)}), and the backup would overwrite "
                "them. Name an empty one as StorageLoc in slurmdbd_config."
            )
        daemons.stop("slurmdbd")
        cannot = "The accounting database could not be loaded"
        require(query(f"CREATE TABLE IF NOT EXISTS {LOADING} (started INT)"), cannot)
        loaded = _call("mariadb", step["config"], pipe=(_FROM_GZIP, str(archives.FOLDER / step["dump"])))
        # The client repeats the statement that failed, which holds the database's content.
        require(Result(loaded.ok, "", "".join(loaded.err.strip().splitlines()[-1:])[:300]), cannot)
        for name, (column, gap) in _PASSED_OVER.items():
            table = _table(step["cluster"], name)
            highest = int(require(query(f"SELECT COALESCE(MAX({column}), 0) FROM {table}"), cannot))
            require(query(f"ALTER TABLE {table} AUTO_INCREMENT = {highest + gap}"), cannot)
        require(query(f"DROP TABLE {LOADING}"), cannot)
    finally:
        archives.clear_folder()
    return {"done": ["loaded the accounting database"], "baseline": {"has_database_survived": False}}


def _mark(step: ClusterDatabase) -> DatabaseMark:
    cannot, table = "The accounting database cannot be read", _table(step["cluster"], "job_table")
    listed = require(_query(step["config"], "SELECT name, creation_time FROM cluster_table"), cannot)
    created = dict(line.split("\t") for line in listed.splitlines()).get(step["cluster"])
    if created is None:
        raise HostError(f"The accounting database does not hold the cluster {step['cluster']}.")
    newest = _query(step["config"], f"SELECT COALESCE(MAX(job_db_inx), 0) FROM {table}")
    return {"created": int(created), "last_job": int(require(newest, cannot))}


def _table(cluster: str, name: str) -> str:
    return f"`{cluster.replace('`', '``')}_{name}`"


def _query(config: str, statement: str) -> Result:
    return _call("mariadb", config, "-BN", f"--execute={statement}")


def _call(name: str, config: str, *options: str, pipe: tuple[str, ...] = ()) -> Result:
    """Runs one of MariaDB's programs on slurmdbd's database, with its login. `pipe` has shell text and its file."""
    settings = read_settings(config)
    server = [f"--{key}={settings[f'storage{key}']}" for key in ("host", "port", "user") if f"storage{key}" in settings]
    for item in settings.get("storageparameters", "").split(","):
        key, __, value = item.partition("=")
        if key.lower() in _TLS_OPTIONS:
            server.append(f"--{key.lower().replace('_', '-')}={value}")
    shell = ("bash", "-o", "pipefail", "-c", *pipe) if pipe else ()
    argv = (*shell, program(name), *server, *options, "--", settings["storageloc"])
    # Every user could read an argument, and any option file overrides MYSQL_PWD. ~/.my.cnf is read last, so in a home
    # of our own it decides the password, while the host's files still say where the socket is.
    password = settings["storagepass"].replace("\\", "\\\\").replace('"', '\\"')
    with tempfile.TemporaryDirectory(prefix="batchyard-") as home:
        storage.write(Path(home, ".my.cnf"), f'[client]\npassword="{password}"\n'.encode(), is_synced=False)
        return run(*argv, env={"HOME": home}, timeout=_SECONDS)
