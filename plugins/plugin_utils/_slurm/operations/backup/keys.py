"""Which keys a restore gives the controller. A backup cannot show that its keys have not been rotated since."""

from __future__ import annotations

import base64
import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from .....module_utils._host.keys import fingerprint
from .....module_utils._host.munge import KEY as MUNGE_KEY
from .....module_utils._slurm.protocol.surveys import HostSurvey
from ...._munge.key import KEY_SIZE, choose_key, supplied_key
from ...plan.cluster_plan import ClusterPlan


class RestoredKeys(NamedTuple):
    """By their paths on the controller. It keeps any other key, or gets it from a host, as in site.yml."""

    # Those that come from the backup, because the inventory or a retired controller still has the very same.
    confirmed: list[str]
    # Those that no host has any more, each with its size.
    renewed: dict[str, int]
    # The munge key that a package has made there, which must not be taken for the cluster's.
    discarded: list[str]


def restored_keys(plan: ClusterPlan, own: HostSurvey, saved: Mapping[str, str]) -> RestoredKeys:
    """`own` is the controller's survey from before the restore, and `saved` has the backup's keys by file name."""
    observed, cluster, result = plan.observed, plan.model.cluster, RestoredKeys([], {}, [])
    retired = observed.retired.values()
    witnessed = {key["fingerprint"] for each in retired for key in (each["munge"], *each["keys"].values())}
    # A new key would cut off the nodes that have the present one, so some node must have been asked.
    is_asked = not cluster.compute or any(host in observed.surveys for host in cluster.compute)
    may_renew = is_asked or cluster.options["slurm_allow_job_loss"]

    def is_confirmed(path: str) -> bool:
        key = saved.get(posixpath.basename(path))
        return key is not None and fingerprint(base64.b64decode(key)) in witnessed

    for key in plan.desired[observed.state_host].keys:
        if plan.keys[key.name].holder:
            continue
        if is_confirmed(key.path):
            result.confirmed.append(key.path)
        elif may_renew or key.name == "jwt":
            result.renewed[key.path] = key.size
    if not plan.model.uses_munge:
        return result
    path, supplied = str(MUNGE_KEY), supplied_key(cluster.inventory, cluster.hosts)
    holder = choose_key({**observed.surveys, observed.state_host: own}, supplied, cluster.inventory.place)[0].holder
    witnessed = {fingerprint(supplied.key)} if supplied else witnessed
    if holder == observed.state_host or (own["munge"]["managed"] and own["munge"]["fingerprint"]):
        return result
    if not holder and is_confirmed(path):
        result.confirmed.append(path)
    elif not holder and not supplied and may_renew:
        result.renewed[path] = KEY_SIZE
    else:
        result.discarded.append(path)
    return result


def with_keys(survey: HostSurvey, keys: RestoredKeys, saved: Mapping[str, str]) -> HostSurvey:
    """The controller's survey as it will be once it has them."""
    marks = {
        **dict.fromkeys(keys.discarded, ""),
        **dict.fromkeys(keys.renewed, "new"),
        **{path: fingerprint(base64.b64decode(saved[posixpath.basename(path)])) for path in keys.confirmed},
    }
    munge = survey["munge"].copy()
    munge["fingerprint"] = marks.pop(str(MUNGE_KEY), munge["fingerprint"])
    others = dict(survey["keys"])
    for path, mark in marks.items():
        others[path] = {"fingerprint": mark, "uid": -1, "tidy": False}
    return {**survey, "munge": munge, "keys": others}
