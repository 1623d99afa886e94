"""The stages and steps for accounts, users, QOS and reservations, which site.yml and the playbook accounts share."""

from __future__ import annotations

from ....module_utils._slurm.protocol.controller_steps import ControllerStep
from ..engine.stages import Rollback, Stage
from ..plan.cluster_plan import ClusterPlan
from ..plan.locks import NO_NODES
from .controller import ControllerStages
from .safeguards import count_work, scope_of, try_submissions

PARTLY_RESERVED = "The change is in place, apart from what has failed above."


def accounts_stages(plan: ClusterPlan) -> list[Stage]:
    """For a cluster in which nothing else changes."""
    accounts, controller = plan.accounts_to_declare, ControllerStages(plan.observed, NO_NODES)
    steps = [controller.lock]
    if vaulted := plan.model.secrets.names():
        steps.append({"do": "remember_vaulted", "vaulted": vaulted})
    if scope := scope_of(plan):
        steps.append({"do": "clear_jobs", "scope": scope})
    if accounts is None:
        if not plan.reservations.has_work:
            return []
        steps += with_reservations(plan, [{"do": "unlock"}])
        return [
            controller.stage(
                "Declare the reservations", steps, controller.unlocking("Not every reservation is as declared.")
            )
        ]
    undo: list[ControllerStep] = [{"do": "restore_accounts", "accounts": accounts}, {"do": "unlock"}]
    outcome = "The change failed. Accounts, users and QOS are as they were, but a right that it took stays away."
    rollback = Rollback([controller.stage("Restore the accounts and release the lock", undo)], outcome)
    steps += [
        try_submissions(plan),
        count_work(plan),
        {"do": "declare_accounts", "accounts": accounts},
        {"do": "verify_accounts", "accounts": accounts},
    ]
    finish: list[ControllerStep] = [{"do": "finish_accounts", "accounts": accounts}]
    if not plan.reservations.has_work:
        return [controller.stage("Declare accounts, users and QOS", [*steps, *finish], rollback)]
    return [
        controller.stage("Declare accounts, users and QOS", steps, rollback),
        controller.stage(
            "Declare the reservations", with_reservations(plan, finish), controller.unlocking(PARTLY_RESERVED)
        ),
    ]


def with_reservations(plan: ClusterPlan, closing: list[ControllerStep]) -> list[ControllerStep]:
    """They come after the verification, and before the `closing` steps remove an account or a node that they named."""
    if not plan.reservations.has_work:
        return closing
    declare: ControllerStep = {"do": "declare_reservations", "reservations": plan.reservations.declared}
    return [declare, *closing, {"do": "confirm_reservations"}]
