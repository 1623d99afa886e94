"""The ports that firewalld must open, on the hosts where it runs."""

from __future__ import annotations

from typing import Any

from ...model.model import Model
from ..resources import DesiredHost
from .part import Host, Part


class Firewall(Part):
    label = "firewalld"

    def is_on(self) -> bool:
        return any(machine.has_firewalld for machine in self.facts.machines.values())

    def defaults(self) -> dict[str, Any]:
        # Nodes call srun back, on any port unless it is given a range.
        return {"SrunPortRange": "60001-63000"}

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        desired.ports += filter(None, [model.setting("SrunPortRange")])
