"""rotate_keys: new keys for live clusters. It reads no setting, so it changes nothing but keys."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ....module_utils._findings import Finding, did_you_mean, error
from ....module_utils._host.keys import fingerprint
from ....module_utils._host.munge import KEY
from ....module_utils._slurm.hostlist import fold
from ..._munge.key import KEY_SIZE, supplied_key
from ..._munge.plan import host_findings
from ..._workspace import hand_over
from ..desired.resources import JWT_KEY, SLURM_KEY
from ..observed.cluster import ObservedCluster, has_daemon
from ..run.controller_requests import basic_orders
from ..run.planner import Planner


class _Key(NamedTuple):
    file: str
    size: int
    # The daemons that read it only when they start.
    readers: tuple[str, ...]


_KEYS = {
    "munge": _Key(KEY.name, KEY_SIZE, ("munge",)),
    "slurm": _Key(SLURM_KEY.path, SLURM_KEY.size, ("slurmdbd", "slurmctld", "slurmd", "sackd", "slurmrestd")),
    "jwt": _Key(JWT_KEY.path, JWT_KEY.size, ("slurmdbd", "slurmctld")),
}


def rotate(planner: Planner, check_mode: bool) -> tuple[list[Finding], dict[str, Any]]:
    hosts: dict[str, dict[str, Any]] = {}
    sources: list[dict[str, Any]] = []
    lines = []
    for observed in planner.observed:
        planner.inventory.findings.extend(_obstacles(observed))
        names = _keys_to_rotate(observed)
        news = f"new keys for {', '.join(names)}" if names else "no key needs to change"
        lines.append(f"{observed.cluster.name}: {news}")
        if names:
            hosts.update(_host_orders(observed, {name: len(sources) + i for i, name in enumerate(names)}))
            sources += [
                {"size": _KEYS[name].size, "supplied_for": observed.cluster.name if name == "munge" else ""}
                for name in names
            ]
    result = {"changed": bool(hosts), "summary": "\n".join(lines), "hosts": hosts, "key_sources": sources}
    return planner.findings(check_mode), result


def _obstacles(observed: ObservedCluster) -> Iterator[Finding]:
    place = observed.cluster.inventory.place
    yield from host_findings(observed.surveys, place)
    if missing := fold([*observed.unreachable, *observed.outside_limit]):
        message = (
            f"No key was changed: {missing} would keep the old one and be locked out. "
            "Every host of the cluster must be reachable and inside --limit."
        )
        yield error("host-unreachable", message, place)
    strangers = fold(host for host, survey in observed.surveys.items() if not survey["record"])
    if strangers or observed.state.get("pending"):
        cause = f"site.yml has not yet set up {strangers}" if strangers else "a change was left half done"
        yield error("cluster-unconverged", f"No key was changed: {cause}. Run site.yml first.", place)
    for name in set(observed.cluster.options["slurm_rotate"]) - _KEYS.keys():
        message = f"slurm_rotate takes {', '.join(_KEYS)}, not {name}.{did_you_mean(name, _KEYS)}"
        yield error("variable-invalid", message, observed.cluster.options.place("slurm_rotate"))


def _keys_to_rotate(observed: ObservedCluster) -> list[str]:
    asked = observed.cluster.options["slurm_rotate"] or _KEYS
    names = [name for name in _KEYS if name in asked and _path(observed, observed.state_host, name)]
    supplied = supplied_key(observed.cluster.inventory, observed.cluster.hosts)
    munges = [survey["munge"] for survey in observed.surveys.values()]
    is_in_place = supplied and all(m["fingerprint"] == fingerprint(supplied.key) and m["loaded"] for m in munges)
    return [name for name in names if name != "munge" or not is_in_place or observed.was_interrupted]


def _path(observed: ObservedCluster, host: str, name: str) -> str:
    """Empty where the host does not use the key."""
    if name == "munge":
        return str(KEY) if "munge" in _proven_setting(observed, "AuthType", "munge") else ""
    return next(
        (path for path in observed.surveys[host]["record"].get("keys", ()) if path.endswith(_KEYS[name].file)), ""
    )


def _proven_setting(observed: ObservedCluster, name: str, default: str) -> str:
    return str(observed.proven.settings.get(name, default)) if observed.proven else default


def _host_orders(observed: ObservedCluster, positions: dict[str, int]) -> dict[str, dict[str, Any]]:
    user = _proven_setting(observed, "SlurmUser", "root")
    orders = hand_over(basic_orders(observed, user))
    hosts = {}
    for host in observed.in_play:
        survey = observed.surveys[host]
        paths = {name: path for name in positions if (path := _path(observed, host, name))}
        units = [unit for name in paths for unit in _KEYS[name].readers if unit == "munge" or has_daemon(survey, unit)]
        # A configless slurmd fetches its files as it starts, so it waits for the controller's new key.
        slurmd_waits = "slurmd" in units and not survey["slurm"]["configured"]
        hosts[host] = {
            "keeper": observed.state_host,
            "leads": host == observed.lead,
            "orders": orders,
            "uses_munge": "munge" in paths,
            "paths": list(paths.values()),
            "new_keys": [
                {"path": path, "owner": "munge" if name == "munge" else user, "source": positions[name]}
                for name, path in paths.items()
            ],
            "with_switch": [unit for unit in dict.fromkeys(units) if unit != "slurmd" or not slurmd_waits],
            "after_switch": [{"name": "slurmd"}] if slurmd_waits else [],
        }
    return hosts
