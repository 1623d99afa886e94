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
from ..observed.cluster import Observed, has_daemon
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


def rotate(planner: Planner, only_looks: bool) -> tuple[list[Finding], dict[str, Any]]:
    hosts: dict[str, dict[str, Any]] = {}
    sources: list[dict[str, Any]] = []
    lines = []
    for seen in planner.observed:
        planner.inventory.findings.extend(_obstacles(seen))
        names = _keys_to_rotate(seen)
        news = f"new keys for {', '.join(names)}" if names else "no key needs to change"
        lines.append(f"{seen.cluster.name}: {news}")
        if names:
            hosts.update(_host_orders(seen, {name: len(sources) + i for i, name in enumerate(names)}))
            sources += [
                {"size": _KEYS[name].size, "supplied_for": seen.cluster.name if name == "munge" else ""}
                for name in names
            ]
    result = {"changed": bool(hosts), "summary": "\n".join(lines), "hosts": hosts, "key_sources": sources}
    return planner.findings(only_looks), result


def _obstacles(seen: Observed) -> Iterator[Finding]:
    place = seen.cluster.inventory.place
    yield from host_findings(seen.surveys, place)
    if missing := fold([*seen.unreachable, *seen.outside_limit]):
        message = (
            f"No key was changed: {missing} would keep the old one and be locked out. "
            "Every host of the cluster must be reachable and inside --limit."
        )
        yield error("host-unreachable", message, place)
    strangers = fold(host for host, survey in seen.surveys.items() if not survey["record"])
    if strangers or seen.state.get("pending"):
        cause = f"site.yml has not yet set up {strangers}" if strangers else "a change was left half done"
        yield error("cluster-unconverged", f"No key was changed: {cause}. Run site.yml first.", place)
    for name in set(seen.cluster.options["slurm_rotate"]) - _KEYS.keys():
        message = f"slurm_rotate takes {', '.join(_KEYS)}, not {name}.{did_you_mean(name, _KEYS)}"
        yield error("variable-invalid", message, seen.cluster.options.place("slurm_rotate"))


def _keys_to_rotate(seen: Observed) -> list[str]:
    asked = seen.cluster.options["slurm_rotate"] or _KEYS
    names = [name for name in _KEYS if name in asked and _path(seen, seen.keeper, name)]
    supplied = supplied_key(seen.cluster.inventory, seen.cluster.hosts)
    munges = [survey["munge"] for survey in seen.surveys.values()]
    is_in_place = supplied and all(m["fingerprint"] == fingerprint(supplied.key) and m["loaded"] for m in munges)
    return [name for name in names if name != "munge" or not is_in_place or seen.was_interrupted]


def _path(seen: Observed, host: str, name: str) -> str:
    """Empty where the host does not use the key."""
    if name == "munge":
        return str(KEY) if "munge" in _proven_setting(seen, "AuthType", "munge") else ""
    return next((path for path in seen.surveys[host]["record"].get("keys", ()) if path.endswith(_KEYS[name].file)), "")


def _proven_setting(seen: Observed, name: str, default: str) -> str:
    return str(seen.proven.settings.get(name, default)) if seen.proven else default


def _host_orders(seen: Observed, positions: dict[str, int]) -> dict[str, dict[str, Any]]:
    user = _proven_setting(seen, "SlurmUser", "root")
    orders = hand_over(basic_orders(seen, user))
    hosts = {}
    for host in seen.in_play:
        survey = seen.surveys[host]
        paths = {name: path for name in positions if (path := _path(seen, host, name))}
        units = [unit for name in paths for unit in _KEYS[name].readers if unit == "munge" or has_daemon(survey, unit)]
        # A configless slurmd fetches its files as it starts, so it waits for the controller's new key.
        slurmd_waits = "slurmd" in units and not survey["slurm"]["configured"]
        hosts[host] = {
            "keeper": seen.keeper,
            "leads": host == seen.lead,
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
