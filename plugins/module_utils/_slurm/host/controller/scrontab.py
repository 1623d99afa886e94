"""Finds and stops the future runs of users' scrontab jobs. A run that is under way goes on to its end."""

from __future__ import annotations

import re

from ...accounts.loopholes import DISABLE
from ...protocol.surveys import AccountCommand
from ..client import Client

_RECURRING = re.compile(r"(?m)^JobId=(\d+) .* CronJob=Yes ")
_ENTRY = re.compile(r"(?m)^(?=[ \t]*[^#\s])")


def recurring_jobs(client: Client) -> set[str]:
    """Only the newest releases of squeue can tell them."""
    return set(_RECURRING.findall(client.ask("scontrol", "--all", "--local", "--oneliner", "show", "jobs")))


def stop(client: Client, command: AccountCommand) -> None:
    """Saving a scrontab cancels its pending jobs, and makes each running one the last. The user's text is kept."""
    (user,) = command["names"]
    listed = client.run("scrontab", "-l", user=user)
    text = _ENTRY.sub("#DISABLED: ", listed.out) if command["verb"] == DISABLE else listed.out
    # That fails where the Unix account is gone, an entry names the barred account, or a package lacks scrontab.
    if not (listed.ok and client.run_once("scrontab", "-", user=user, stdin=text).ok):
        client.run("scancel", "--state=PENDING", *command["where"])
