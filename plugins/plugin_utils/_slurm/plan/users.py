"""Gives each service user one uid on every host. Slurm refuses requests from any other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Protocol

from ....module_utils._findings import Finding, error, warning
from ....module_utils._host.messages import UserIds, UserRequest
from ....module_utils._host.software import ACCOUNT_IDS
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.messages import HostSurvey
from ..desired.resources import DesiredHost
from ..inventory.cluster import Cluster

_PACKAGED_USER = "slurm"


class Surveyed(Protocol):
    """A running cluster, or its images. Only the hosts in the play get users."""

    cluster: Cluster
    surveys: dict[str, HostSurvey]
    in_play: list[str]


def users_to_create(
    observed: Surveyed, desired: Mapping[str, DesiredHost], slurm_user: str
) -> dict[str, list[UserRequest]]:
    """By host. A user that exists is never renumbered."""
    taken = {number for survey in observed.surveys.values() for number in survey["taken_ids"]}
    missing: dict[str, list[UserRequest]] = defaultdict(list)
    for name, chosen in _service_users(observed, desired, slurm_user).items():
        new_id = chosen or _free_id(name, taken)
        new_gid = observed.cluster.new_gid(new_id) if name == slurm_user else new_id
        ids = next(iter(_existing(observed, name).values()), UserIds(uid=new_id, gid=new_gid))
        taken.update((ids["uid"], ids["gid"]))
        for host in observed.in_play:
            if name in desired[host].users and not observed.surveys[host]["users"].get(name):
                missing[host].append({"name": name, "uid": ids["uid"], "gid": ids["gid"]})
    return missing


def uid_findings(observed: Surveyed, desired: Mapping[str, DesiredHost], slurm_user: str) -> Iterator[Finding]:
    for name, chosen in _service_users(observed, desired, slurm_user).items():
        by_uid = defaultdict(list)
        for host, ids in _existing(observed, name).items():
            by_uid[ids["uid"]].append(host)
        if len({*by_uid, *filter(None, [chosen])}) > 1:
            places = [f"{uid} on {fold(hosts)}" for uid, hosts in by_uid.items()]
            places += [f"{chosen} in slurm_user_id"] if chosen else []
            message = (
                f"The user {name} has uid {' but '.join(places)}, and Slurm needs the same everywhere. "
                "Renumber it with usermod, with its daemons stopped."
            )
            yield error("uid-mismatch", message, observed.cluster.inventory.place)
    gid, accounts = observed.cluster.user_gid, _existing(observed, slurm_user)
    if gid and (others := [host for host, ids in accounts.items() if ids["gid"] != int(gid.data)]):
        message = (
            f"The user {slurm_user} already has another gid than {gid.data} on {fold(others)}, and is never "
            "renumbered. Correct slurm_user, or renumber the group with groupmod, with its daemons stopped."
        )
        yield warning("variable-ignored", message, gid.place)


def _service_users(observed: Surveyed, desired: Mapping[str, DesiredHost], slurm_user: str) -> dict[str, int]:
    """Each with the uid that the inventory chooses for it, or 0."""
    chosen = observed.cluster.options["slurm_user_id"]
    return {name: chosen if name == slurm_user else 0 for each in desired.values() for name in each.users}


def _existing(observed: Surveyed, name: str) -> dict[str, UserIds]:
    return {host: ids for host, survey in observed.surveys.items() if (ids := survey["users"].get(name))}


def _free_id(name: str, taken: set[int]) -> int:
    """Debian's packages will claim the first for slurm."""
    candidates = ACCOUNT_IDS if name == _PACKAGED_USER else ACCOUNT_IDS[1:]
    return next((number for number in candidates if number not in taken), candidates[-1])
