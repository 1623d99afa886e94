"""The difference between what the hosts have and what they should have: files, daemons, service users and keys."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ....module_utils._findings import Finding, error, warning
from ....module_utils._host.access import is_covered
from ....module_utils._host.files import ABSENT, FILE
from ....module_utils._host.messages import UserIds, UserRequest
from ....module_utils._host.software import ACCOUNT_IDS
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.daemons import DAEMONS
from ....module_utils._slurm.software.versions import V24_05
from ....module_utils._wording import grouped
from ..desired.host import obsolete_paths
from ..desired.resources import SLURM_JWKS, SLURM_KEY, DesiredHost, Key, ManagedPath
from ..inventory.cluster import Cluster
from ..observed.cluster import ObservedCluster, has_daemon, has_sample_config, holds_key

# Nothing shows which copy of a key for auth/slurm or JWT a running daemon has loaded.
WRONG_KEY = "it may have loaded a key that is not the cluster's"
_PACKAGED_USER = "slurm"


@dataclass
class Work:
    # The pin to put in place of the host's, where that differs. An empty one removes it.
    pin: str | None = None
    users: list[UserRequest] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    paths: list[ManagedPath] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    # Daemons to restart, or to start if stopped, each with the reason.
    restart: dict[str, str] = field(default_factory=dict)
    enable: list[str] = field(default_factory=list)
    # Daemons to stop and disable.
    retire: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.pin is not None or any(vars(self).values())

    def prepares_database(self, desired: DesiredHost) -> bool:
        """MariaDB is prepared for slurmdbd.conf whenever it or slurmdbd restarts."""
        return desired.manages_database and not {"mariadb", "slurmdbd"}.isdisjoint(self.restart)


def host_work(desired: DesiredHost, survey: HostSurvey, restarts: Mapping[str, str], suspicion: str) -> Work:
    """`restarts` has the daemons that the cluster's change restarts, each with the reason.

    A `suspicion` says why the host's daemons may have loaded other files or keys, and restarts them all.
    """
    # On a configless node, Slurm's commands would read it in place of the controller's.
    is_sample_unwanted = has_sample_config(survey) and not desired.has_shared_files
    sample = [ManagedPath(f"{survey['config_dir']}/slurm.conf", ABSENT)] if is_sample_unwanted else []
    paths = [path for path in (*desired.paths, *obsolete_paths(desired, survey), *sample) if _differs(path, survey)]
    units = survey["units"]

    def reason_to_restart(name: str) -> str:
        if not units[name]["running"]:
            return "it is not running"
        for path in paths:
            if name in path.daemons and (path.kind == ABSENT or not has_content(path, survey)):
                return f"{file_name(path.path)} {'is removed' if path.kind == ABSENT else 'changes'}"
        if units[name]["outdated"]:
            return "its package was upgraded"
        return restarts.get(name) or (suspicion if DAEMONS[name].restarted_by else "")

    open_ports = survey["open_ports"]
    return Work(
        packages=[name for name in desired.packages if name not in survey["packages"]],
        paths=paths,
        ports=[port for port in desired.ports if open_ports is not None and not is_covered(port, open_ports)],
        restart={name: reason for name in desired.daemons if (reason := reason_to_restart(name))},
        enable=[name for name in desired.daemons if not units[name]["enabled"]],
        retire=[
            name
            for name, unit in units.items()
            if name not in desired.daemons and (unit["running"] or unit["enabled"]) and _is_ours_to_stop(name, survey)
        ],
    )


def new_pin(pin: str, survey: HostSurvey) -> str | None:
    return None if pin == survey["slurm"]["pin"] else pin


def file_name(path: str) -> str:
    """For a message. /etc/default/slurmd keeps its folder, or it would read as the daemon."""
    name = posixpath.basename(path)
    return name if "." in name else path


def has_content(path: ManagedPath, survey: HostSurvey) -> bool:
    """Whether the path is there and, if it is a file, has the right content."""
    found = survey["paths"].get(path.path)
    return found is not None and (path.kind != FILE or found["digest"] == path.digest)


def has_owner(path: ManagedPath, survey: HostSurvey) -> bool:
    found, user = survey["paths"].get(path.path), survey["users"].get(path.owner)
    return found is not None and found["uid"] == (0 if path.owner == "root" else user and user["uid"])


def _differs(path: ManagedPath, survey: HostSurvey) -> bool:
    found = survey["paths"].get(path.path)
    if path.kind == ABSENT:
        return found is not None and found["type"] == "file"
    is_right = found and has_content(path, survey) and has_owner(path, survey) and found["mode"] == path.mode
    return not is_right and not path.is_foreign


def _is_ours_to_stop(daemon: str, survey: HostSurvey) -> bool:
    """slurmd cannot work on a host that is no node. Any other daemon is left alone unless we set it up."""
    return daemon == "slurmd" or has_daemon(survey, daemon)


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
        by_uid = grouped((ids["uid"], host) for host, ids in _existing(observed, name).items())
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


class ClusterKey(NamedTuple):
    # With the path that it has on its holder.
    key: Key
    # Both are empty for a key that is still to be generated.
    holder: str
    fingerprint: str
    # Whether hosts hold different copies.
    is_disputed: bool


def cluster_keys(observed: ObservedCluster, desired: Mapping[str, DesiredHost]) -> dict[str, ClusterKey]:
    """By key name. The commonest copy wins, and among equally common ones the controller's."""
    users: dict[str, dict[str, Key]] = defaultdict(dict)
    for host in observed.surveys:
        for key in desired[host].keys:
            users[key.name][host] = key
    chosen = {}
    for name, keys in users.items():
        held = {host: mark for host, key in keys.items() if (mark := _fingerprint(observed.surveys[host], key))}
        counts = Counter(held.values())
        holder = max(held, key=lambda host: (counts[held[host]], host == observed.state_host), default="")
        # A host that lacks the cluster's slurm.jwks has used its slurm.key.
        uses_other = name == SLURM_KEY.name and any(
            holds_key(observed.surveys[h], SLURM_KEY.path) for h in keys.keys() - held.keys()
        )
        is_disputed = len(counts) > 1 or uses_other
        chosen[name] = ClusterKey(keys[holder or next(iter(keys))], holder, held.get(holder, ""), is_disputed)
    return chosen


def key_findings(observed: ObservedCluster, keys: Mapping[str, ClusterKey]) -> list[Finding]:
    compute = observed.cluster.compute
    if "slurm" not in keys:
        return []
    strays = fold(host for host, survey in observed.surveys.items() if holds_key(survey, SLURM_JWKS.path))
    if strays and observed.facts.version >= V24_05 and not observed.facts.has_jwks:
        message = (
            f"On {strays}, slurm.jwks overrides the cluster's slurm.key, so Slurm cannot authenticate there. "
            "Remove that file, or put it on the controller to make it the cluster's key."
        )
        return [warning("key-overridden", message, observed.cluster.inventory.place)]
    if keys["slurm"].holder or not compute or any(map(observed.surveys.get, compute)):
        return []
    message = (
        f"No compute node was reached, and {compute[0]} may hold a slurm.key, so no key will be generated. "
        "Include a compute node in the run."
    )
    return [error("key-unknown", message, observed.cluster.inventory.place)]


def lacking_keys(desired: DesiredHost, survey: HostSurvey, keys: Mapping[str, ClusterKey], owner: str) -> list[Key]:
    """The keys that the host does not have, or has with the wrong owner or mode."""
    ids = survey["users"].get(owner)

    def is_right(key: Key) -> bool:
        copy = survey["keys"].get(key.path)
        if not copy or not ids:
            return False
        return copy["tidy"] and (copy["fingerprint"], copy["uid"]) == (keys[key.name].fingerprint, ids["uid"])

    return [key for key in desired.keys if not is_right(key)]


def _fingerprint(survey: HostSurvey, key: Key) -> str:
    return survey["keys"][key.path]["fingerprint"] if key.path in survey["keys"] else ""
