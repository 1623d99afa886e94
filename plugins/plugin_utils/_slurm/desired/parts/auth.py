"""auth/slurm in place of munge: one key on every host, and sackd where no other daemon makes credentials."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..resources import SLURM_KEY, Daemon, Wanted
from .part import Host, Part

if TYPE_CHECKING:
    from ...model.model import Model


class SlurmAuth(Part):
    label = "auth/slurm"

    def is_on(self) -> bool:
        return self.stated.text("AuthType") in ("auth/slurm", "slurm")

    def defaults(self) -> dict[str, Any]:
        return {"CredType": "cred/slurm"}

    def outfit(self, model: Model, host: Host, wanted: Wanted) -> None:
        wanted.keys.append(SLURM_KEY.inside(host.survey["config_dir"]))
        if {"controller", "database", "compute"}.isdisjoint(host.roles):
            wanted.package_roles.append("sackd")
            wanted.add_unit(Daemon("sackd"), [("User", self._slurm_user(model)), ("Group", "")])
