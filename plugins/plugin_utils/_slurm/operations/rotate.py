"""rotate_keys: new keys for live clusters. It reads no setting, so it changes nothing but keys."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Literal

from ....module_utils._findings import Finding, did_you_mean, error, warning
from ....module_utils._host.keys import fingerprint
from ....module_utils._host.munge import KEY as MUNGE_KEY
from ....module_utils._slurm.conf.values import to_int
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.controller_steps import ControllerStep
from ....module_utils._slurm.protocol.host_steps import HostStep, SecretSource
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.daemons import DAEMONS, StartOrder
from ....module_utils._slurm.software.versions import V24_05
from ..._inventory.inventory import Inventory
from ..._munge.key import supplied_key
from ..._munge.plan import host_findings
from ..desired.resources import JWT_KEY, SLURM_JWKS, SLURM_KEY, slurm_key
from ..engine.stages import Planned, Procedure, Rollback, Stage
from ..inventory.groups import short_name
from ..observed.cluster import ObservedCluster, has_daemon
from ..observed.play import Play
from ..plan.by_hand import closed_by_hand
from ..plan.findings import silence_findings
from ..plan.job_tests import association_lines
from ..plan.planner import Planner
from ..plan.summary import Action, by_action
from ..stages.controller import ControllerStages
from ..stages.hosts import HostSteps, host_stage, on_any_port, start_steps
from ..stages.keys import credential_stages, fetch_stage, munge_source
from ..stages.safeguards import keep_partitions
from ..stages.verification import verification_of_nodes

_NAMES = ("munge", SLURM_KEY.name, JWT_KEY.name)


def rotate(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play)
    if requests := planner.unread_controllers():
        return Planned(requests)
    obstacles = [finding for observed in planner.observed for finding in _obstacles(observed)]
    rotations = list(map(_Rotation, planner.observed))
    obstacles += [finding for rotation in rotations for finding in rotation.obstacles()]
    procedures = [rotation.procedure() for rotation in rotations]
    return Planned(findings=[*planner.findings(check_mode), *obstacles], procedures=procedures)


def _obstacles(observed: ObservedCluster) -> Iterator[Finding]:
    place = observed.cluster.inventory.place
    yield from host_findings(observed.surveys, place)
    yield from silence_findings(observed, is_repaired=observed.was_interrupted)
    outside = [f"{fold(observed.outside_play)} is {observed.play.outside}"] if observed.outside_play else []
    for absence in (*observed.absences(), *outside):
        message = (
            f"No key was changed: {absence}, so it would keep the old one and be locked out. "
            "Every host of the cluster must be reachable and take part."
        )
        yield error("host-unreachable", message, place)
    gone = observed.remembered.keys() - {*observed.cluster.inventory.hosts}
    working = observed.up_nodes
    if unlisted := fold(host for host in gone if not working.isdisjoint((host, short_name(host)))):
        message = (
            f"No key was changed: {unlisted} works in the cluster and is not in this inventory, so it would be locked "
            "out. Use the whole inventory, or run site.yml first to remove it."
        )
        yield error("cluster-unconverged", message, place)
    strangers = fold(host for host, survey in observed.surveys.items() if not _is_set_up(observed, survey))
    if strangers or observed.record.get("pending"):
        cause = f"site.yml has not yet set up {strangers}" if strangers else "a change was interrupted"
        yield error("cluster-unconverged", f"No key was changed: {cause}. Run site.yml first.", place)
    if _has_site_jwks(observed) and SLURM_KEY.name in _asked_for(observed):
        message = "slurm.jwks comes from slurm_files, so it is not rotated. Change it there, and run site.yml."
        yield warning("key-overridden", message, place)
    if _keeps_supplied_key(observed) and "munge" in _asked_for(observed):
        message = (
            "The munge key is not replaced, because the inventory supplies the one that the hosts have. "
            "To replace it, change munge_key or munge_key_file, and run this playbook again."
        )
        yield warning("key-overridden", message, place)
    for name in set(observed.cluster.options["slurm_rotate"]).difference(_NAMES):
        message = f"slurm_rotate takes {', '.join(_NAMES)}, not {name}.{did_you_mean(name, _NAMES)}"
        yield error("variable-invalid", message, observed.cluster.options.place("slurm_rotate"))


def _asked_for(observed: ObservedCluster) -> Collection[str]:
    """The names of the keys to rotate, whether the cluster has them or not."""
    return observed.cluster.options["slurm_rotate"] or _NAMES


def _keeps_supplied_key(observed: ObservedCluster) -> bool:
    """A supplied munge key that every host has loaded already is left."""
    supplied = supplied_key(observed.cluster.inventory, observed.cluster.hosts)
    if not supplied or observed.was_interrupted:
        return False
    states = (survey["munge"] for survey in observed.surveys.values())
    return all(state["fingerprint"] == fingerprint(supplied.key) and state["loaded"] for state in states)


def _is_set_up(observed: ObservedCluster, survey: HostSurvey) -> bool:
    """A slurm.jwks may have come or gone since the last run, so that the recorded key is an unused one."""
    unused = SLURM_KEY if observed.facts.has_jwks else SLURM_JWKS
    return bool(survey["record"]) and not any(path.endswith(unused.path) for path in survey["record"].get("keys", ()))


def _has_site_jwks(observed: ObservedCluster) -> bool:
    files = observed.surveys[observed.state_host]["record"].get("files", ())
    return observed.facts.version >= V24_05 and any(path.endswith(f"/{SLURM_JWKS.path}") for path in files)


class _Rotation:
    def __init__(self, observed: ObservedCluster) -> None:
        self._observed = observed
        self._slurms_keys = {key.name: key for key in (slurm_key(observed.facts), JWT_KEY)}
        if _has_site_jwks(observed):
            del self._slurms_keys[SLURM_KEY.name]
        self._names = self._keys_to_rotate()
        self._verification = verification_of_nodes(observed)
        # By host and then by key.
        self._paths = {
            host: {name: path for name in self._names if (path := self._path(host, name))} for host in observed.in_play
        }
        self._controllers = [host for host in observed.controllers if host in self._paths]
        # slurmctld ends the jobs of a node that it cannot reach for this long. It is 0 where no node is cut off.
        timeout = to_int(observed.verified_setting("SlurmdTimeout", "300"), 16) or 0
        self._node_timeout = 0 if self._names == [JWT_KEY.name] else timeout
        # A node's last answer may be up to half of the time-out old when the switch begins.
        self._switch_seconds = max(1, self._node_timeout // 3)

    def obstacles(self) -> Iterator[Finding]:
        observed = self._observed
        is_stopped = not observed.is_slurmctld_running
        # The timer of a killed rotation stops slurmctld, and this one starts it again.
        if self._names and is_stopped and not (self._restarts_controller() or observed.was_interrupted):
            message = "No key was changed: slurmctld is stopped, so a new key cannot be verified. Run site.yml first."
            yield error("cluster-unconverged", message, observed.cluster.inventory.place)

    def procedure(self) -> Procedure:
        """A host that keeps the old key is cut off with its jobs, so only a broken node without jobs may fail."""
        observed = self._observed
        if not self._names:
            return Procedure(observed.cluster.name, observed.name, verified=["no key needs to change"])
        news = f"new keys for {', '.join(self._names)}"
        actions = {
            host: [
                *(Action("replace", path) for path in paths.values()),
                *(
                    Action(f"restart {name}, because it reads its key only when it starts")
                    for name in self._readers(host)
                ),
            ]
            for host, paths in self._paths.items()
        }
        why = f"stop slurmctld while the hosts switch, if that takes over {self._switch_seconds} seconds"
        pause = [f"{fold(self._controllers)}: {why}, so that it takes no node for dead"] if self._node_timeout else []
        return Procedure(
            observed.cluster.name,
            observed.name,
            [news, *by_action(actions), *pause, *association_lines(observed.cluster, observed.verified)],
            self._stages(),
            changes=[news],
            servers=observed.cluster.servers,
            known_broken={
                host for host in self._verification["known_broken"] if not observed.surveys[host]["slurm"]["jobs"]
            },
            hosts=set(observed.in_play),
        )

    def _stages(self) -> list[Stage]:
        observed, controller = self._observed, ControllerStages(self._observed)
        may_restart = self._node_timeout or self._restarts_controller()
        keeping = [keep_partitions(observed.verified)] if may_restart and closed_by_hand(observed) else []
        ending: list[ControllerStep] = [{"do": "finish_rotation"}, {"do": "unlock"}]
        discarding = host_stage("Discard the new keys", self._moves("discard_key_copies"))
        unstage = Rollback([discarding, controller.stage("Release the lock", ending)], "No key was changed.")
        # After a killed rotation the hosts may hold different keys, so it must stay on record.
        unstage = controller.unlocking("No key was changed.") if observed.was_interrupted else unstage
        verifying_old: list[ControllerStep] = [
            {"do": "verify_rollback", "verification": self._verification},
            {"do": "finish_rollback"},
        ]
        switch_back = Rollback(
            [
                controller.stage("Keep jobs off partitions that are not UP", keeping),
                *self._switch("Switch back to the old keys", self._moves("switch_key_back"), None),
                controller.stage("Verify the old keys", [*verifying_old, *ending]),
            ],
            "The new keys did not work, and the cluster is back on its old ones.",
        )
        unfinished = controller.unlocking(
            "The new keys work, but the rotation is not finished.", "Run site.yml to finish it."
        )
        sources = [(observed.state_host, self._source(name)) for name in self._names]
        munge_hosts = [host for host, paths in self._paths.items() if "munge" in paths]
        return [
            controller.locking({"do": "begin_rotation"}, *keeping),
            fetch_stage("Make the new keys", sources, "", unstage),
            host_stage("Stage the new keys", self._staging(), unstage),
            *self._switch("Switch to the new keys", self._moves("switch_key"), switch_back),
            *credential_stages(observed.state_host, munge_hosts, switch_back),
            controller.stage(
                "Verify the new keys", [{"do": "verify", "verification": self._verification}], switch_back
            ),
            host_stage("Discard the old keys", self._moves("discard_key_copies"), unfinished),
            controller.stage("Unlock the cluster", [{"do": "finish_rotation"}], unfinished),
        ]

    def _switch(self, name: str, steps: HostSteps, rollback: Rollback | None) -> list[Stage]:
        """All hosts switch in one task, because hosts with different keys cannot talk."""
        late: HostSteps = {}
        for host, own in steps.items():
            for reader in self._readers(host):
                # A configless slurmd fetches its files as it starts, so it waits for the controller's new key.
                is_node = reader in DAEMONS and DAEMONS[reader].order == StartOrder.NODE
                waits = is_node and not self._observed.surveys[host]["slurm"]["configured"]
                if reader != "slurmctld":
                    (late.setdefault(host, []) if waits else own).extend(start_steps("restart", [on_any_port(reader)]))
        timed = self._controllers if self._node_timeout else []
        stop: HostStep = {"do": "set_timer", "verb": "stop", "seconds": self._switch_seconds}
        starts = {host: self._start(host, has_late_nodes=bool(late)) for host in self._controllers}
        clearings: HostSteps = {host: [{"do": "clear_timer"}] for host in timed if late}
        return [
            host_stage(
                "Set a timer that stops slurmctld if the switch takes long", {h: [stop] for h in timed}, rollback
            ),
            host_stage(name, steps, rollback, is_rollback=rollback is None),
            host_stage("Start slurmctld again", starts, rollback),
            host_stage("Restart the configless nodes", late, rollback),
            host_stage("Clear slurmctld's timer", clearings, rollback),
        ]

    def _start(self, host: str, has_late_nodes: bool) -> list[HostStep]:
        """Configless nodes need a running slurmctld, so a timer restarts it until they have switched.

        slurmctld takes no node for dead before its second round of pings, a third of SlurmdTimeout after its start.
        """
        steps: list[HostStep] = [{"do": "clear_timer"}] if self._node_timeout else []
        survey = self._observed.surveys[host]
        was_running = self._observed.was_interrupted or survey["units"]["slurmctld"]["running"]
        if "slurmctld" in self._readers(host):
            steps.append({"do": "restart", "daemon": on_any_port("slurmctld")})
        elif was_running and (self._node_timeout or self._observed.was_interrupted):
            steps.append({"do": "start", "daemon": on_any_port("slurmctld")})
        if self._node_timeout and has_late_nodes:
            steps.append({"do": "set_timer", "verb": "try-restart", "seconds": max(1, self._node_timeout // 4)})
        return steps

    def _restarts_controller(self) -> bool:
        return any("slurmctld" in self._readers(host) for host in self._controllers)

    def _staging(self) -> HostSteps:
        owners = dict.fromkeys(self._slurms_keys, self._verification["slurm_user"]) | {"munge": "munge"}
        return {
            host: [{"do": "stage_key", "name": name, "path": path, "owner": owners[name]} for name, path in own.items()]
            for host, own in self._paths.items()
        }

    def _moves(self, do: Literal["switch_key", "switch_key_back", "discard_key_copies"]) -> HostSteps:
        return {host: [{"do": do, "path": path} for path in own.values()] for host, own in self._paths.items()}

    def _source(self, name: str) -> SecretSource:
        if name == "munge":
            return munge_source(self._observed.cluster.name, is_held=False)
        return {"name": name, "size": self._slurms_keys[name].size, "file_name": self._slurms_keys[name].path}

    def _readers(self, host: str) -> list[str]:
        """The host's daemons that read a rotated key."""
        survey, names = self._observed.surveys[host], self._paths[host].keys()
        slurms = [name for name, row in DAEMONS.items() if not names.isdisjoint(row.keys) and has_daemon(survey, name)]
        return ["munge", *slurms] if "munge" in names else slurms

    def _keys_to_rotate(self) -> list[str]:
        observed = self._observed
        asked = _asked_for(observed)
        names = [name for name in _NAMES if name in asked and self._path(observed.state_host, name)]
        return [name for name in names if name != "munge" or not _keeps_supplied_key(observed)]

    def _path(self, host: str, name: str) -> str:
        """Returns an empty string where the host does not use the key."""
        if name == "munge":
            return str(MUNGE_KEY) if "munge" in self._observed.verified_setting("AuthType", "munge") else ""
        recorded = self._observed.surveys[host]["record"].get("keys", ()) if name in self._slurms_keys else ()
        return next((path for path in recorded if path.endswith(self._slurms_keys[name].path)), "")
