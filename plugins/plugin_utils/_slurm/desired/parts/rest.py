"""slurmrestd under its own account, and the JWT key that its callers' tokens are signed with."""

from __future__ import annotations

import posixpath
import re

from .....module_utils._slurm.conf.config import Config
from .....module_utils._slurm.software.versions import V21_08, V22_05, V23_02
from ...model.model import Model
from ..resources import JWT_KEY, Daemon, DesiredHost
from .part import Host, Part

_USER = "slurmrestd"
# Before 23.11, each version of slurmctld's API is a plugin of its own.
_CONTROLLER_APIS = {
    V21_08: "v0.0.35,v0.0.36,v0.0.37",
    V22_05: "v0.0.36,v0.0.37,v0.0.38",
    V23_02: "v0.0.37,v0.0.38,v0.0.39",
}
_LISTEN = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}", re.ASCII)


class Rest(Part):
    label = "REST"

    def is_on(self) -> bool:
        return bool(self.cluster.rest)

    def additions(self) -> dict[str, list[str]]:
        key = [f"jwt_key={JWT_KEY.inside(self.cluster.config_dir).path}"] if self._has_our_key() else []
        return {"AuthAltTypes": ["auth/jwt"], "AuthAltParameters": key}

    def complete(self, model: Model) -> Config:
        if not _LISTEN.fullmatch(self.cluster.options["slurm_rest_listen"]):
            message = "slurm_rest_listen must be ADDRESS:PORT, such as 0.0.0.0:6820."
            self.cluster.findings.append(self.cluster.options.invalid("slurm_rest_listen", message))
        return model.config

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        if host.roles != ("compute",):
            desired.package_roles.append("jwt")
        if self._has_our_key() and {"controller", "database"}.intersection(host.roles):
            desired.keys.append(JWT_KEY.inside(self.cluster.config_dir))
        if "rest" in host.roles:
            address, __, port = self.cluster.options["slurm_rest_listen"].rpartition(":")
            desired.users.append(_USER)
            desired.add_unit(Daemon("slurmrestd", int(port)), self._service(model, host))
            desired.ports += [] if address.startswith(("127.", "localhost", "[::1]")) else [port]

    def _service(self, model: Model, host: Host) -> list[tuple[str, str]]:
        bin_dir = host.survey["bin_dir"]
        program = posixpath.normpath(f"{bin_dir}/../sbin/slurmrestd") if bin_dir else "slurmrestd"
        command = [program, "-a", "rest_auth/jwt", self.cluster.options["slurm_rest_listen"]]
        # The accounting API stops slurmrestd where there is no slurmdbd.
        if not model.uses_slurmdbd:
            command[1:1] = ["-s", _CONTROLLER_APIS.get(self.facts.version, "slurmctld")]
        # The packaged unit listens on every address: by its arguments, or from 24.05 by its environment.
        return [
            ("User", _USER),
            ("Group", _USER),
            ("Environment", "SLURM_JWT=daemon"),
            ("UnsetEnvironment", "SLURMRESTD_LISTEN"),
            ("ExecStart", ""),
            ("ExecStart", " ".join(command)),
        ]

    def _has_our_key(self) -> bool:
        return not re.search(r"\b(jwt_key|jwks)=", self.explicit.text("AuthAltParameters"))
