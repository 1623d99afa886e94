"""Reads what decides on access beside slurm.conf: the database's rows, their usage, and the members of Unix groups."""

from __future__ import annotations

import re
from collections.abc import Collection

from ...._host import software
from ...accounts.former_accounts import users_of
from ...protocol.surveys import Accounts, ControllerSurvey, MaybeNames, SurveyRequest, Usage
from ..client import Client
from .unix_groups import resolve

_BUDGETS = ("GrpTRESMins", "GrpWall")
# Slurm's NO_VAL stands in place of the uid.
_WITHOUT_UID = re.compile(r"^UserName=(.+?)\(4294967294\) ", re.MULTILINE)


def usage(client: Client, request: SurveyRequest, live: Accounts) -> Usage:
    """The minutes that slurmctld has counted. Its answer is long, so it is asked only where there is a budget."""
    found: Usage = {"association": {}, "qos": {}}
    rows = (row for each in (live, _declared(request)) for entity in found for row in each.get(entity, {}).values())
    if not any(row.get(name) for row in rows for name in _BUDGETS):
        return found
    shown = client.ask("scontrol", "show", "assoc_mgr", "flags=assoc,qos")
    for record in re.split(r"\n(?=ClusterName=|QOS=)", shown)[1:]:
        fields = dict(re.findall(r"(\w+)=(\S*)", record))
        amounts = f"{fields.get('GrpTRESMins', '')},wall={fields.get('GrpWall', '')}"
        used = {name: int(minutes) for name, minutes in re.findall(r"([^,=]+)=\w+\((\d+)", amounts) if int(minutes)}
        keys = ("QOS",) if record.startswith("QOS=") else ("Account", "UserName", "Partition")
        if used:
            name = "|".join(fields.get(key, "").partition("(")[0] for key in keys).lower()
            found["qos" if keys == ("QOS",) else "association"][name] = used
    return found


def members(request: SurveyRequest, found: ControllerSurvey) -> dict[str, MaybeNames]:
    """A directory may not list those whose primary group it is, so Slurm's users and the jobs' owners are looked up."""
    known = {job["user"] for job in found["live"]["jobs"]} if found["live"] else set()
    known.update(*(users_of(each.get("association", {})) for each in (found["access"]["accounts"], _declared(request))))
    resolved = resolve([name for name in request["allowed_groups"] if not name.isdecimal()], {}, lambda: known)
    return {name: group["members"] for name, group in resolved.items() if group["fault"] != "silent"}


def users_without_uid(client: Client, users: Collection[str]) -> list[str]:
    """Those of the users whose Unix account is newer than slurmctld's last search for it.

    slurmctld refuses their jobs until it searches again, which it does once an hour and when it rereads its files.
    """
    names = _WITHOUT_UID.findall(client.run("scontrol", "show", "assoc_mgr", "flags=users").out) if users else []
    return sorted(name for name in names if name.lower() in users and software.account(name))


def _declared(request: SurveyRequest) -> Accounts:
    return request["accounts"]["declared"] if "accounts" in request else {}
