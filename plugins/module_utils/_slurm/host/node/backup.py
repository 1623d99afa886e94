"""Saves the controller's state and the accounting database on their hosts, and loads a saved database."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from ...._host import daemons, storage
from ...._host.commands import HostError, Result, require, run
from ...host_messages import BackupRequest, DatabaseDump, DatabaseLoad
from ...records import DATABASE_FILE, MARK_FILE, STATE_FILE, DatabaseMark
from . import transfer
from .database import LOADING, clusters_in, program, read_settings

_SECONDS = 24 * 3600
_DATA_SIZE = "SELECT COALESCE(SUM(data_length), 0) FROM information_schema.tables WHERE table_schema = DATABASE()"
# Shell text for a program that reads or writes the file $0. No dump is ever held in memory.
_INTO_GZIP = '"$@" | gzip --fast >"$0"'
_FROM_GZIP = 'gzip --decompress --stdout --force "$0" | "$@"'


def check(request: BackupRequest) -> None:
    """Fails where the backup would. It runs while the daemons do, and keeps nothing."""
    needed = 0
    if request["state"]:
        used = run("du", "--summarize", "--bytes", "--", request["state"], timeout=_SECONDS)
        # Jobs come and go meanwhile.
        if "Permission denied" in used.err or not used.out:
            raise HostError(f"The controller's state cannot be read for a backup: {used.err.strip()}")
        needed += int(used.out.split()[0])
    if request["database"]:
        cannot = "The accounting database cannot be read for a backup"
        require(_call("mariadb-dump", request["database"], "--no-data", "--routines", "--single-transaction"), cannot)
        needed += int(require(_call("mariadb", request["database"], "-BN", f"--execute={_DATA_SIZE}"), cannot))
    folder = storage.HOME / "backups"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    if (free := shutil.disk_usage(folder).free) < needed:
        raise HostError(
            f"The backup needs about {needed >> 20} MiB in {folder}, and {free >> 20} are free. Make room there."
        )


def back_up(request: BackupRequest) -> Path:
    """Each upgrade has a folder of its own, so a second attempt cannot overwrite the first one's."""
    folder = storage.HOME / "backups" / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    os.umask(0o077)
    folder.mkdir(parents=True)
    if request["state"]:
        archive = run(
            "tar", "--create", "--gzip", f"--file={folder}/{STATE_FILE}", "-C", request["state"], ".", timeout=_SECONDS
        )
        require(archive, "The controller's state could not be saved")
    if request["database"]:
        options = ("--single-transaction", "--routines", f"--result-file={folder}/accounting.sql")
        require(_call("mariadb-dump", request["database"], *options), "The accounting database could not be saved")
    return folder


def dump(request: DatabaseDump) -> None:
    """Leaves the database in the transfer folder, as it was at one moment. It locks no table."""
    transfer.FOLDER.mkdir(mode=0o700, exist_ok=True)
    storage.write(transfer.FOLDER / MARK_FILE, json.dumps({"format": storage.FORMAT, **_mark(request)}).encode())
    pipe = (_INTO_GZIP, str(transfer.FOLDER / DATABASE_FILE))
    dumped = _call("mariadb-dump", request["config"], "--single-transaction", "--quick", "--routines", pipe=pipe)
    require(dumped, "The accounting database could not be saved")


def load(request: DatabaseLoad) -> str:
    """It never overwrites a cluster's history. Says what it has done."""
    query = partial(_query, request["config"])
    try:
        clusters = clusters_in(query)
        if request["cluster"] in clusters:
            own, saved = _mark(request), request["mark"]
            if own["created"] <= saved["created"] and own["last_job"] >= saved["last_job"]:
                return "kept the accounting database, which is at least as new as the backup's"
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
        loaded = _call("mariadb", request["config"], pipe=(_FROM_GZIP, str(transfer.FOLDER / request["dump"])))
        # The client repeats the statement that failed, which holds the database's content.
        require(Result(loaded.ok, "", "".join(loaded.err.strip().splitlines()[-1:])[:300]), cannot)
        require(query(f"DROP TABLE {LOADING}"), cannot)
    finally:
        transfer.clear()
    return "loaded the accounting database"


def _mark(request: DatabaseDump) -> DatabaseMark:
    cannot, table = "The accounting database cannot be read", request["cluster"].replace("`", "``")
    listed = require(_query(request["config"], "SELECT name, creation_time FROM cluster_table"), cannot)
    created = dict(line.split("\t") for line in listed.splitlines()).get(request["cluster"])
    if created is None:
        raise HostError(f"The accounting database does not hold the cluster {request['cluster']}.")
    newest = _query(request["config"], f"SELECT COALESCE(MAX(job_db_inx), 0) FROM `{table}_job_table`")
    return {"created": int(created), "last_job": int(require(newest, cannot))}


def _query(config: str, statement: str) -> Result:
    return _call("mariadb", config, "-BN", f"--execute={statement}")


def _call(name: str, config: str, *options: str, pipe: tuple[str, ...] = ()) -> Result:
    """Runs one of MariaDB's programs on slurmdbd's database, with its login. `pipe` has shell text and its file."""
    settings = read_settings(config)
    server = [f"--{key}={settings[f'storage{key}']}" for key in ("host", "port", "user") if f"storage{key}" in settings]
    # Not an argument, which every user could read.
    password = {"MYSQL_PWD": settings["storagepass"]}
    shell = ("bash", "-o", "pipefail", "-c", *pipe) if pipe else ()
    return run(*shell, program(name), *server, *options, "--", settings["storageloc"], env=password, timeout=_SECONDS)
