"""slurmdbd and its MariaDB, on the hosts of slurm_database."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from .....module_utils._findings import Author, Place
from .....module_utils._slurm.conf.config import Config, File
from .....module_utils._slurm.host.node.password import GENERATED
from .....module_utils._slurm.software.daemons import SLURMDBD_DATABASE, SLURMDBD_PORT
from ...._ansible.templates import render
from ...._layers.value import Layer, from_plain
from ...inventory.spelling import lines_of
from ...inventory.variables import settings_of
from ...model.files import sibling_file
from ...model.model import Model
from ...model.settings import names_of
from ..checks import name_findings, path_findings
from ..resources import Daemon, DesiredHost, ManagedPath, port_number
from .accounts import with_capitals
from .part import Host, Part

_PLACE = Place("(accounting)", author=Author.DEFAULT)
# What slurmdbd must share with slurm.conf for the two daemons to trust each other.
_SHARED = ("AuthType", "AuthInfo", "AuthAltTypes", "AuthAltParameters", "SlurmUser")
_LARGEST_POOL_MIB = 4096
_JWT_KEY = re.compile(r"\b(?:jwt_key|jwks)=[^,]*")


class Accounting(Part):
    label = "accounting"

    def is_on(self) -> bool:
        return bool(self.cluster.databases)

    def defaults(self) -> dict[str, Any]:
        addresses = [names_of(self.cluster, self.facts, host)[1] for host in self.cluster.databases]
        return {
            "AccountingStorageType": "accounting_storage/slurmdbd",
            **dict(zip(("AccountingStorageHost", "AccountingStorageBackupHost"), addresses)),
            "JobAcctGatherType": "jobacct_gather/linux",
        }

    def complete(self, model: Model) -> Config:
        port = model.setting("AccountingStoragePort", str(SLURMDBD_PORT))
        hostnames = [names_of(self.cluster, self.facts, host)[0] for host in self.cluster.databases]
        ours = {
            **{name: model.setting(name) for name in _SHARED if model.setting(name)},
            **dict(zip(("DbdHost", "DbdBackupHost"), hostnames)),
            "DbdPort": port,
            "LogFile": "/var/log/slurm/slurmdbd.log",
            "PidFile": "/run/slurmdbd/slurmdbd.pid",
            "StorageType": "accounting_storage/mysql",
            "StorageHost": "localhost",
            "StorageLoc": SLURMDBD_DATABASE,
            "StorageUser": "slurm",
            "StoragePass": GENERATED,
        }
        layers = [Layer(from_plain(ours, _PLACE)), *self.cluster.layers("slurmdbd_config", self.facts.system)]
        layers.append(Layer(from_plain(self._needed_items(model), _PLACE)))
        model.merged["slurmdbd_config"] = self.cluster.merged("slurmdbd_config", layers)
        lines = lines_of("slurmdbd", model.merged["slurmdbd_config"], self.cluster.findings)
        self._file = File(self.cluster.inventory.place, lines)
        self._settings = {line[0].key: line[0] for line in lines}
        self._check(port, model.slurm_user)
        return model.config._replace(slurmdbd=self._file)

    def _needed_items(self, model: Model) -> dict[str, list[str]]:
        """What other features need in slurmdbd.conf's lists, whatever the site has in them."""
        needed = {"Parameters+": ["PreserveCaseUser"]} if with_capitals(self._peek("slurm_users")) else {}
        if self.cluster.rest:
            needed["AuthAltTypes+"] = ["auth/jwt"]
            own = settings_of("slurmdbd", self._peek("slurmdbd_config")).get("AuthAltParameters")
            if own and not any(_JWT_KEY.search(str(leaf.data)) for leaf in own.leaves()):
                needed["AuthAltParameters+"] = _JWT_KEY.findall(model.setting("AuthAltParameters"))
        return needed

    def variant(self, host: Host) -> Hashable:
        return "database" in host.roles and host.name

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        if "database" not in host.roles:
            return
        user = self._text("SlurmUser") or "root"
        log_file, pid_file = (self._text(key).rstrip("/") for key in ("LogFile", "PidFile"))
        daemon = Daemon("slurmdbd", port_number(self._text("DbdPort"), SLURMDBD_PORT), log_file)
        desired.add_daemon(daemon, user, pid_file or "/run/slurmdbd.pid")
        content = sibling_file(self._file.lines).encode()
        path = f"{host.survey['config_dir']}/slurmdbd.conf"
        desired.paths.append(ManagedPath(path, content=content, owner=user, mode=0o600, daemons=("slurmdbd",)))
        if self._manages_database():
            self._add_mariadb(host, desired)

    def _add_mariadb(self, host: Host, desired: DesiredHost) -> None:
        desired.manages_database = True
        desired.packages.append(host.system.conventions.mariadb_package)
        desired.daemons["mariadb"] = Daemon("mariadb")
        # A power of two, so that a few MiB more or less of memory do not restart the database.
        third = host.survey["hardware"]["RealMemory"] // 3
        pool = min(_LARGEST_POOL_MIB, 1 << (third.bit_length() - 1))
        path = host.system.conventions.mariadb_tuning_file
        desired.paths.append(
            ManagedPath(path, content=render("slurm", "mariadb.cnf", pool=pool).encode(), daemons=("mariadb",))
        )

    def _manages_database(self) -> bool:
        return self._text("StorageHost") in ("", "localhost") and bool(self.cluster.options["slurm_manage_database"])

    def _check(self, called_port: str, slurm_user: str) -> None:
        self.cluster.findings += path_findings(map(self._settings.get, ("LogFile", "PidFile")))
        if self._text("SlurmUser") != slurm_user:
            self.cluster.findings += name_findings([self._settings.get("SlurmUser")])
        if self._manages_database():
            self.cluster.findings += name_findings(map(self._settings.get, ("StorageLoc", "StorageUser")))
            if len(self.cluster.databases) > 1:
                message = (
                    "Two hosts in slurm_database must share one external database. Set StorageHost and StoragePass."
                )
                self._error("database-invalid", message, self.cluster.inventory.place)
        elif self._text("StoragePass") == GENERATED:
            message = (
                "The collection does not manage this database, so it needs the password. "
                "Set StoragePass in slurmdbd_config, from a vault."
            )
            self._error("database-invalid", message, self._place("StorageHost"))
        if "DbdPort" in self._settings and self._text("DbdPort") != called_port:
            message = (
                "DbdPort differs from the port that slurmctld uses. Set AccountingStoragePort in slurm_config instead."
            )
            self._error("database-invalid", message, self._place("DbdPort"))

    def _text(self, key: str) -> str:
        return self._settings[key].value if key in self._settings else ""

    def _place(self, key: str) -> Place:
        return self._settings[key].place if key in self._settings else self.cluster.inventory.place
