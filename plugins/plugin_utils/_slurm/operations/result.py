"""Plans an operation, and shapes the result that the role's tasks read. Each host's orders stay out of it."""

from __future__ import annotations

from typing import Any

from ....module_utils._findings import Finding
from ..._workspace import hand_out
from ..run.planner import Planner
from .converge import converge
from .doctor import doctor
from .rotate import rotate
from .upgrade import upgrade

OPERATIONS = {"converge": converge, "doctor": doctor, "rotate": rotate, "upgrade": upgrade}


def planned(planner: Planner, purpose: str, check_mode: bool) -> tuple[list[Finding], dict[str, Any]]:
    """The questions for one more survey, while there are any, and then the plan."""
    next_survey = planner.next_survey(purpose)
    findings, plan = ([], next_survey) if next_survey else OPERATIONS[purpose](planner, check_mode)
    hosts = hand_out(plan.get("hosts", {}))
    return findings, {"has_questions": False, "outsiders": [], "accounts": [], **plan, "hosts": hosts}
