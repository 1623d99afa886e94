"""image: gives a root that is not running the packages, users, folders and units of a node or a login host."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ....module_utils._findings import Finding, error, has_errors, warning
from ....module_utils._host.files import ABSENT, FILE
from ....module_utils._host.munge import KEY as MUNGE_KEY
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.host_steps import SecretSource
from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ....module_utils._slurm.software.operating_systems import System
from ....module_utils._slurm.software.versions import parse_version
from ..._inventory.inventory import Inventory
from ..._inventory.run import Run
from ..._munge.key import KEY_SIZE, supplied_key
from ..desired.cluster import build_cluster
from ..desired.host import RECORD, DesiredHostBuilder
from ..desired.resources import DesiredHost, Key, ManagedPath
from ..engine.stages import Call, Planned, Procedure, Rollback, Stage
from ..inventory.cluster import Cluster, read_clusters, read_inventory
from ..inventory.groups import IMAGES
from ..model.facts import offline_facts
from ..observed.cluster import key_paths
from ..observed.play import Phase, Play
from ..observed.releases import SlurmPackages
from ..plan.summary import by_action, work_actions
from ..plan.work import Work, host_work, new_pin, uid_findings, users_to_create
from ..stages.hosts import HostSteps, host_stage, pin_steps, unit_steps
from ..stages.keys import fetch_stage, munge_source
from ..stages.packages import user_and_package_stages

_FAILED = Rollback([], "The image is not ready.")


def read_with_images(run: Run) -> Inventory:
    return read_inventory(run, also=run.task_vars["groups"].get(IMAGES, ()))


def image(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    inventory.add_to_group(
        "slurm_compute", set(inventory.groups.get(IMAGES, ())) - {*inventory.groups.get("slurm_login", ())}
    )
    clusters = read_clusters(inventory)
    images = {host for host in play.hosts if host in play.surveys and play.surveys[host]["is_image"]}
    builds = [_Build(cluster, play, hosts) for cluster in clusters if (hosts := sorted(images & {*cluster.hosts}))]
    findings = [*inventory.findings, *_host_findings(inventory, play, images), *(f for b in builds for f in b.findings)]
    if has_errors(findings):
        return Planned(findings=findings)
    if requests := {host: request for build in builds for host, request in build.survey_requests(False).items()}:
        return Planned(requests)
    findings += [finding for build in builds for finding in build.obstacles()]
    installs = play.phase == Phase.FIRST_PLAN and any(build.has_to_install for build in builds)
    procedures = [] if has_errors(findings) else [build.procedure(installs) for build in builds]
    return Planned(findings=findings, procedures=procedures, plans_again=installs)


def _host_findings(inventory: Inventory, play: Play, images: set[str]) -> Iterator[Finding]:
    report = error if not images or inventory.groups.get(IMAGES) else warning
    for host in sorted(play.hosts.intersection(play.absent)):
        yield report("host-unreachable", f"{host} {play.absent[host]}.", inventory.place)
    if running := fold(host for host in play.hosts - images if host in play.surveys):
        message = (
            f"{running} is skipped, because it runs systemd and so is not an image. site.yml sets up a running host."
        )
        yield report("image-running", message, inventory.place)


class _Build:
    """One cluster's images. They are modelled as render does, for the system and the Slurm of the first."""

    def __init__(self, cluster: Cluster, play: Play, hosts: list[str]) -> None:
        self.cluster = cluster
        self._images = {host: play.surveys[host] for host in hosts}
        self.in_play = hosts
        self._play = play
        # A service user must have the uid that it has on the controller, so that is read too, where it answers.
        self._controllers = [] if cluster.options["slurm_user_id"] else cluster.controllers[:1]
        self.surveys = {host: play.surveys[host] for host in (*self._controllers, *hosts) if host in play.surveys}
        self._has_keys = cluster.options["slurm_image_keys"]
        facts, self.findings = offline_facts(cluster)
        first = self._images[hosts[0]]
        packages = SlurmPackages(cluster, hosts[0], first)
        live = next((self.surveys[host]["slurm"]["version"] for host in self._controllers if host in self.surveys), "")
        version = (packages.release_under(parse_version(live)) if live else packages.release()) or facts.version
        self._built = build_cluster(cluster, replace(facts, system=System(**first["os"]), version=version))
        self._model = self._built.model
        self._is_key_supplied = supplied_key(cluster.inventory, cluster.hosts) is not None
        self.findings += self._built.findings

    @cached_property
    def _desired(self) -> dict[str, DesiredHost]:
        # Slurm's shared files hold the nodes' measured hardware, so only site.yml or the controller can give them.
        builder = DesiredHostBuilder(self._built, {})
        built = {host: builder.build(host, survey) for host, survey in self._images.items()}
        return {
            host: replace(
                desired,
                packages=[*(["munge"] if self._model.uses_munge else []), *desired.packages],
                paths=[*filter(self._belongs, desired.paths), *self._conditions(desired)],
            )
            for host, desired in built.items()
        }

    @cached_property
    def _work(self) -> dict[str, Work]:
        work = {}
        users = users_to_create(self, self._desired, self._model.slurm_user)
        for host, survey in self._images.items():
            desired = self._desired[host]
            own = work[host] = host_work(desired, {**survey, "record": {}}, {}, "")
            own.users, own.restart, own.retire = users[host], {}, []
            own.pin = new_pin(SlurmPackages(self.cluster, host, survey).pin(self._model.facts.version), survey)
            if self._has_keys:
                own.keys = self._keys(desired)
            else:
                # munge's package makes a key of its own.
                own.paths += [ManagedPath(path, ABSENT) for path in key_paths(survey)]
            own.enable += ["munge"] if self._model.uses_munge and not survey["units"]["munge"]["enabled"] else []
        return work

    @property
    def has_to_install(self) -> bool:
        return any(work.users or work.packages for work in self._work.values())

    def survey_requests(self, is_repeated: bool) -> dict[str, SurveyRequest]:
        requests: dict[str, SurveyRequest] = {
            host: {
                "packages": desired.packages,
                "users": desired.users,
                "paths": [path.path for path in desired.paths],
                "pam": "pam" in desired.package_roles,
            }
            for host, desired in self._desired.items()
            if is_repeated or not self._images[host]["was_asked"]
        }
        for host in self._controllers:
            if host not in self._play.absent and not (host in self.surveys and self.surveys[host]["was_asked"]):
                requests.setdefault(host, {"users": sorted({u for each in self._desired.values() for u in each.users})})
        return requests

    def obstacles(self) -> Iterator[Finding]:
        yield from (finding for desired in self._desired.values() for finding in desired.findings)
        yield from uid_findings(self, self._desired, self._model.slurm_user)
        new = {user["name"]: user["uid"] for work in self._work.values() for user in work.users}
        for host in self._controllers:
            if host in self._play.absent and (uid := new.get(self._model.slurm_user)):
                message = (
                    f"{host} {self._play.absent[host]}, so {self._model.slurm_user} gets uid {uid} in the image. "
                    "If it has another on the cluster, set slurm_user_id to that, and build the image afresh."
                )
                yield warning("uid-assumed", message, self.cluster.inventory.place)
        nodes = self._model.node_of
        if dynamic := fold(host for host in self._images if host in nodes and nodes[host].is_dynamic):
            message = f"An image cannot hold a dynamic node's own name. Unset slurm_dynamic_node for {dynamic}."
            yield error("part-unavailable", message, self.cluster.inventory.place)

    def procedure(self, installs: bool) -> Procedure:
        name, stages = self.cluster.name, self._install_stages() if installs else self._finishing_stages()
        is_due = any(stage.requests for stage in stages)
        return Procedure(
            name,
            f"the images of {self._model.name}",
            by_action(
                {host: work_actions(work, self._desired[host], self._images[host]) for host, work in self._work.items()}
            ),
            stages,
            changes=[f"{fold(self._images)} is prepared, {'with' if self._has_keys else 'without'} the cluster's keys"],
            verified=[] if is_due else [f"{fold(self._images)} is as the inventory says"],
            hosts=set(self._images),
        )

    def _belongs(self, path: ManagedPath) -> bool:
        """A site's file that only its owner may read is as secret as a key."""
        return path.path != RECORD and (path.kind != FILE or bool(path.mode & 0o004) or self._has_keys)

    def _conditions(self, desired: DesiredHost) -> Iterator[ManagedPath]:
        """A slurmd that starts without its key holds up the boot, and then its own restart, for minutes."""
        text = "".join(f"ConditionPathExists={key.path}\n" for key in self._keys(desired))
        for daemon in (*desired.daemons, *(["munge"] if self._model.uses_munge else [])):
            path = f"/etc/systemd/system/{daemon}.service.d/batchyard-image.conf"
            yield ManagedPath(path, content=f"[Unit]\n{text}".encode())

    def _keys(self, desired: DesiredHost) -> list[Key]:
        """Those that a host needs once it runs."""
        munge = [Key("munge", str(MUNGE_KEY), KEY_SIZE)] if self._model.uses_munge else []
        return [*munge, *desired.keys]

    def _install_stages(self) -> list[Stage]:
        return [
            *user_and_package_stages(self._work, self._images, _FAILED),
            Stage("Read the images again", Call.SURVEY, self.survey_requests(True), _FAILED),
        ]

    def _finishing_stages(self) -> list[Stage]:
        steps: HostSteps = {}
        sources: dict[str, tuple[str, SecretSource]] = {}
        for host, work in self._work.items():
            own = steps[host] = pin_steps(work.pin)
            if work.paths:
                own.append({"do": "put_files", "paths": [path.request for path in work.paths]})
            for key in work.keys:
                name, path = key.name, key.path
                owner = "munge" if name == "munge" else self._model.slurm_user
                own.append({"do": "install_key", "name": name, "path": path, "owner": owner})
                sources[name] = self.cluster.controllers[0], {"name": name, "path": path}
                if name == "munge" and self._is_key_supplied:
                    sources[name] = host, munge_source(self.cluster.name, is_held=False)
            own += unit_steps("enable", work.enable)
        return [
            fetch_stage("Get the cluster's keys", sources.values(), "", _FAILED),
            host_stage("Write the files and enable the units", steps, _FAILED),
        ]
