"""auth/slurm in place of munge: one key on every host, and sackd where no other daemon makes credentials."""

from __future__ import annotations

from typing import Any

from ...model.model import Model
from ..resources import SLURM_JWKS, SLURM_KEY, Daemon, DesiredHost, slurm_key
from .part import Host, Part


class SlurmAuth(Part):
    label = "auth/slurm"

    def is_on(self) -> bool:
        return self.explicit.text("AuthType") in ("auth/slurm", "slurm")

    def defaults(self) -> dict[str, Any]:
        return {"CredType": "cred/slurm"}

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        key = SLURM_KEY if SLURM_JWKS.path in model.site_files else slurm_key(self.facts)
        desired.keys.append(key.inside(host.survey["config_dir"]))
        # slurmctld makes credentials too, but the accounts are declared before it starts.
        makers = {"database", "compute"} if model.uses_slurmdbd else {"controller", "database", "compute"}
        if makers.isdisjoint(host.roles):
            desired.package_roles.append("sackd")
            desired.add_unit(Daemon("sackd"), [("User", model.slurm_user), ("Group", "")])
