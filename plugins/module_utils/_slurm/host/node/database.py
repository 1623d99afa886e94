"""Makes the local MariaDB ready for the slurmdbd.conf that is in place."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from ...._host import daemons
from ...._host.commands import HostError, Result, find_program, require, run
from ...conf.reader import read_file
from ...protocol.host_steps import CheckDatabase, PrepareDatabase
from ...software.daemons import SLURMDBD_DATABASE
from ...software.versions import NEWEST

# This table is there while a restore loads the database, so that one that was cut off is not taken for whole.
LOADING = "batchyard_loading"


def program(name: str) -> str:
    """MySQL, and MariaDB before 10.4, have only the older names."""
    older = {"mariadb": "mysql", "mariadb-dump": "mysqldump"}[name]
    if found := find_program(name) or find_program(older):
        return found
    raise HostError(f"This host has neither {name} nor {older}. Install MariaDB's or MySQL's client programs.")


def read_settings(config: str) -> dict[str, str]:
    """slurmdbd.conf, by lower-case name."""
    explicit = {line[0].key.lower(): line[0].value for line in read_file(config, NEWEST).lines}
    return {"storageloc": SLURMDBD_DATABASE, "storagepass": "", **explicit}


def clusters_in(query: Callable[[str], Result]) -> list[str]:
    """The clusters in slurmdbd's database. `query` runs a statement there."""
    tables = query("SHOW TABLES")
    if "Unknown database" in tables.err:
        return []
    names = require(tables, "The accounting database cannot be read").split()
    if "cluster_table" not in names or LOADING in names:
        return []
    listed = query("SELECT name FROM cluster_table WHERE deleted = 0")
    return require(listed, "The accounting database cannot be read").split()


def require_cluster(step: CheckDatabase) -> None:
    """Fails where slurmdbd would start on an empty database."""
    if not daemons.is_alive("mariadb"):
        daemons.restart("mariadb")
    login = (program("mariadb"), "--user=root", "-BN", f"--database={step['database']}")
    require_among(step["cluster"], clusters_in(lambda statement: run(*login, stdin=statement)), step["database"])


def require_among(cluster: str, clusters: list[str], database: str) -> None:
    if cluster not in clusters:
        raise HostError(
            f"The controller's saved state belongs with an accounting database, and {database} does not hold the "
            f"cluster {cluster}. Restore it with the playbook batchyard.cluster.restore, "
            "or set slurm_allow_empty_database to start without the history."
        )


def prepare(step: PrepareDatabase) -> None:
    """Creates the database and its user. slurmdbd would create the former, but dies doing so with some libraries."""
    if step["restart"] or not daemons.is_alive("mariadb"):
        daemons.restart("mariadb")
    settings = read_settings(step["config"])
    database = settings["storageloc"].replace("`", "``")
    user = settings.get("storageuser", "slurm").replace("`", "``")
    # Given as its hash, the password needs no quoting and reaches no query log.
    once = hashlib.sha1(settings["storagepass"].encode(), usedforsecurity=False).digest()
    identified = f"IDENTIFIED BY PASSWORD '*{hashlib.sha1(once, usedforsecurity=False).hexdigest().upper()}'"
    statements = f"""
        CREATE DATABASE IF NOT EXISTS `{database}`;
        CREATE USER IF NOT EXISTS `{user}`@localhost {identified};
        ALTER USER `{user}`@localhost {identified};
        GRANT ALL ON `{database}`.* TO `{user}`@localhost;
    """
    require(
        run(program("mariadb"), "--user=root", stdin=statements), "MariaDB did not let root prepare Slurm's database"
    )
