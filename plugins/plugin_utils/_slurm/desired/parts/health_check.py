"""A HealthCheckProgram never runs without an interval, so it gets one."""

from __future__ import annotations

from ...model.settings import ExplicitSettings
from .part import Part


class HealthCheck(Part):
    label = "HealthCheckProgram"

    def is_on(self) -> bool:
        return bool(self.explicit.text("HealthCheckProgram"))

    def defaults(self) -> dict[str, int]:
        return interval_default(self.explicit)


def interval_default(explicit: ExplicitSettings) -> dict[str, int]:
    # START_ONLY and REBOOT_ONLY need none.
    return {} if "_only" in explicit.text("HealthCheckNodeState") else {"HealthCheckInterval": 300}
