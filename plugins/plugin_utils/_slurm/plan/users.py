"""Gives each service account one uid on every host. Slurm refuses requests from any other."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ....module_utils._findings import error
from ....module_utils._host.software import ACCOUNT_IDS
from ....module_utils._slurm.hostlist import fold
from ..desired.resources import DesiredHost
from ..observed.cluster import ObservedCluster

_PACKAGED_USER = "slurm"


def users_to_create(
    observed: ObservedCluster, desired: dict[str, DesiredHost], slurm_user: str
) -> dict[str, list[dict[str, Any]]]:
    """By host. An account that exists is never renumbered."""
    taken = {number for survey in observed.surveys.values() for number in survey["taken_ids"]}
    missing = defaultdict(list)
    for name in dict.fromkeys(user for each in desired.values() for user in each.users):
        chosen = observed.cluster.options["slurm_user_id"] if name == slurm_user else 0
        uid, gid = _existing_ids(observed, name, chosen) or (chosen or _free_id(name, taken),) * 2
        taken.add(uid)
        for host in observed.in_play:
            survey = observed.surveys[host]
            if name in desired[host].users and not survey["users"].get(name):
                missing[host].append({"name": name, "uid": uid, "gid": gid, "has_group": name in survey["groups"]})
    return missing


def _existing_ids(observed: ObservedCluster, name: str, chosen: int) -> tuple[int, int] | None:
    holders = {host: survey["users"][name] for host, survey in observed.surveys.items() if survey["users"].get(name)}
    by_uid = defaultdict(list)
    for host, account in holders.items():
        by_uid[account["uid"]].append(host)
    if len({*by_uid, *filter(None, [chosen])}) > 1:
        places = [f"{uid} on {fold(hosts)}" for uid, hosts in by_uid.items()]
        places += [f"{chosen} in slurm_user_id"] if chosen else []
        message = (
            f"The user {name} has uid {' but '.join(places)}, and Slurm needs the same everywhere. "
            "Renumber it with usermod, with its daemons stopped."
        )
        observed.cluster.findings.append(error("uid-mismatch", message, observed.cluster.inventory.place))
    return next(((account["uid"], account["gid"]) for account in holders.values()), None)


def _free_id(name: str, taken: set[int]) -> int:
    """Debian's packages will claim the first for slurm."""
    candidates = ACCOUNT_IDS if name == _PACKAGED_USER else ACCOUNT_IDS[1:]
    return next((number for number in candidates if number not in taken), candidates[-1])
