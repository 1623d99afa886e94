"""The controller's steps for accounts, users and QOS. sacctmgr.py runs their commands."""

from __future__ import annotations

from ...._host.commands import HostError
from ...protocol.controller_steps import AccountsStep, RememberVaulted
from ..store import journal
from . import change, sacctmgr, safeguards
from .context import Controller, StepTable


def remember_vaulted(controller: Controller, step: RememberVaulted) -> None:
    """It only adds to the record, because the cluster's files stay, and the run may not have read their variables."""
    with journal.editing(controller.run) as record:
        known = record.get("vaulted", [])
        record["vaulted"] = [*known, *(each for each in step["vaulted"] if each not in known)]


def declare_accounts(controller: Controller, step: AccountsStep) -> None:
    journal.renew(controller.run)
    result = controller.result
    if sacctmgr.declare(controller.client, step["accounts"], result["baseline"].setdefault("accounts", {})):
        result["changed"] = True
    result["verified"].append("slurmdbd shows the declared accounts, users and QOS")


def declare_awaited_limits(controller: Controller, step: AccountsStep) -> None:
    if controller.baseline.get("accounts", {}).get("awaits_resources"):
        sacctmgr.declare_awaited(controller.client, step["accounts"])


def record_accounts(controller: Controller, step: AccountsStep) -> None:
    controller.result["warnings"] += sacctmgr.finish(controller.client, step["accounts"])
    controller.result["changed"] = True


def verify_accounts(controller: Controller, step: AccountsStep) -> None:
    """For a change in which no file changes."""
    declare_awaited_limits(controller, step)
    safeguards.verify_submissions(controller)
    safeguards.verify_work(controller, set())


def finish_accounts(controller: Controller, step: AccountsStep) -> None:
    """Unlike `unlock`, it is not taken after a failure, so the rollback still has the lock."""
    record_accounts(controller, step)
    # The old associations are gone, so the new ones must stay whatever fails from here on.
    controller.result["baseline"]["accounts"] = {}
    change.unlock(controller)


def restore_accounts(controller: Controller, step: AccountsStep) -> None:
    before = controller.baseline.get("accounts", {})
    # A new database has nothing to go back to.
    if before.get("live", {}).get("association"):
        try:
            controller.result["warnings"] += sacctmgr.restore(controller.client, step["accounts"], before)
        except HostError as failure:
            controller.warn(f"The accounts' earlier settings could not be put back: {failure}")


STEPS: StepTable = {
    "remember_vaulted": remember_vaulted,
    "declare_accounts": declare_accounts,
    "declare_awaited_limits": declare_awaited_limits,
    "verify_accounts": verify_accounts,
    "record_accounts": record_accounts,
    "finish_accounts": finish_accounts,
    "restore_accounts": restore_accounts,
}
