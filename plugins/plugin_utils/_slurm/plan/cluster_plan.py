"""Compares one cluster's model with its hosts, and decides what must be done where. It changes nothing."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, lru_cache

from ....module_utils._findings import Place
from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.accounts.former_accounts import named_by
from ....module_utils._slurm.accounts.settings import SETTINGS
from ....module_utils._slurm.conf.meaning import Meaning, enforced, meaning
from ....module_utils._slurm.conf.redaction import without_passwords
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.live.jobs import JOB_LOSS_SETTINGS
from ....module_utils._slurm.live.reasons import is_future, missed_a_change
from ....module_utils._slurm.protocol.records import MachineRecord
from ....module_utils._slurm.protocol.surveys import AccountsRequest
from ....module_utils._slurm.software.daemons import RequiredAction
from ....module_utils._slurm.software.versions import V23_11
from ....module_utils._wording import some
from ..._ansible.workspace import run_id
from ..._munge.key import Choice
from ..._munge.plan import MungePlan, plan_munge
from ..desired.cluster import DesiredCluster
from ..desired.host import DesiredHostBuilder
from ..desired.parts.site_files import is_free_name
from ..desired.resources import ManagedPath
from ..inventory.spelling import names_in
from ..model.files import shared_files
from ..model.model import Model
from ..model.partitions import declared_partitions
from ..observed.cluster import ObservedCluster
from .access_change import AccessChange, live_change
from .changes import Difference, differences, restarts_for
from .job_risks import enforces_associations, job_risks
from .node_health import node_health
from .recovery import expects_database, may_outlive_state
from .reservations import ReservationPlan
from .retirement import departures
from .work import WRONG_KEY, Work, cluster_keys, host_work, lacking_keys, new_pin, users_to_create

_DEFAULT_STATE_DIRECTORY = JOB_LOSS_SETTINGS["StateSaveLocation"]
# By host and daemon, why the operation itself takes a restart.
Restarts = dict[str, dict[str, str]]


class ClusterPlan:
    """Takes a model without errors. plan_findings() says whether the plan may be carried out."""

    def __init__(self, desired: DesiredCluster, observed: ObservedCluster, restarts: Restarts | None = None) -> None:
        self.model = model = desired.model
        self.observed = observed
        cluster = model.cluster
        # Slurm's shared files, by name.
        self.files = shared_files(model.config)
        earlier = [*observed.verified_files.values(), *observed.controller["files"].values()]
        for survey in filter(None, map(observed.surveys.get, cluster.databases)):
            earlier.append(survey["texts"].get(f"{survey['config_dir']}/slurmdbd.conf", ""))
        model.secrets.add_earlier(observed.record.get("vaulted", ()), earlier)
        self.meaning = meaning(model.config, model.facts.version)
        self.declared_partitions = declared_partitions(model.merged["slurm_partitions"])
        builder = DesiredHostBuilder(desired, self.files)
        self.desired = {host: builder.build(host, survey) for host, survey in observed.surveys.items()}
        self.munge = MungePlan(cluster.name, Choice(), {}, "", [])
        if model.uses_munge:
            self.munge = plan_munge(cluster.inventory, cluster.name, cluster.hosts, observed.surveys, observed.in_play)
        self.keys = cluster_keys(observed, self.desired)
        self.state_directory = model.setting("StateSaveLocation", _DEFAULT_STATE_DIRECTORY).rstrip("/")
        before = observed.verified.settings if observed.verified else {}
        self._expects_database = expects_database(model, observed)
        # State that was put back by hand was saved with its database's associations.
        is_restored = self._expects_database and not before and not cluster.options["slurm_allow_empty_database"]
        was_enforcing = is_restored or enforces_associations(before)
        self.starts_enforcing = enforces_associations(self.meaning.settings) and not was_enforcing
        self.known_broken, self._out_of_service = node_health(model, observed)

        self._shown_files = {name: without_passwords(text) for name, text in self.files.items()}
        recorded = observed.record.get("files")
        # Whether the cluster's files change, as opposed to a host's copy being repaired.
        self.changes_files = any(
            text != observed.verified_files.get(name) for name, text in self._shown_files.items()
        ) or bool(recorded and recorded.keys() != self.files.keys())
        self.differences = self._differences()
        self.action = max((difference.action for difference in self.differences), default=RequiredAction.NOTHING)
        self.reservations = ReservationPlan(model, observed)
        self.job_risks = self.reservations.with_risks(
            job_risks(model, self.meaning, observed) if observed.has_run else []
        )
        # For each host of the play.
        self.work = self._work()
        if observed.state_host in self.work:
            self._move_state(self.work[observed.state_host])
        for host, reasons in (restarts or {}).items():
            for daemon, reason in reasons.items():
                if host in self.work:
                    self.work[host].restart.setdefault(daemon, reason)
        fingerprints = [self.munge.choice.fingerprint, *(key.fingerprint for key in self.keys.values())]
        self.departures = departures(observed, fingerprints)

    @cached_property
    def has_work(self) -> bool:
        """Whether a host or the controller's record must change. Accounts and reservations are not counted."""
        observed = self.observed
        is_recorded = self.machine_records() == observed.record.get("machines") and "closed" not in observed.record
        is_recorded &= {*observed.record.get("partitions", self.declared_partitions)} == {*self.declared_partitions}
        is_locked = observed.controller["lock"] or observed.controller["lock_fault"] or self.is_repairing
        is_settled = is_recorded and observed.live and not is_locked and self.behind.isdisjoint(self.work)
        return bool(self.differences or self.munge.work or any(self.work.values()) or not is_settled or self.departures)

    @property
    def is_repairing(self) -> bool:
        """Whether this run has begun a repair by installing packages, and must still finish it."""
        return any(each["run"] == run_id() for each in self.observed.controller["repairs"])

    @property
    def writes(self) -> bool:
        """Whether the run could be left half done. Starting a stopped daemon could not."""
        return self.action > RequiredAction.NOTHING or any(work.paths or work.keys for work in self.work.values())

    @property
    def reloads_controller(self) -> bool:
        """Whether slurmctld will read its files."""
        work = self.work.get(self.observed.state_host)
        return bool(self.action or (work and "slurmctld" in work.restart))

    @property
    def adds_tres(self) -> bool:
        """The slurmctld that creates a TRES reads its usage from past the end of an array, until it starts anew.

        It then holds jobs at limits that they have not reached. Slurm mends that in 26.11.
        """
        observed, key = self.observed, "AccountingStorageTRES"
        if not self.model.uses_slurmdbd or not observed.uses_slurmdbd:
            return False
        old, new = observed.verified_setting(key), self.model.setting(key)
        return not set(split(new.lower())) <= set(split(old.lower()))

    @property
    def is_rehearsed(self) -> bool:
        """Whether slurmctld will read something new, with saved state that it could lose."""
        work, observed = self.work.get(self.observed.state_host), self.observed
        has_state = observed.has_files_to_go_back_to and (observed.live or observed.controller["saved_name"])
        return bool(has_state and self.reloads_controller and work and (self.action or work.paths))

    @cached_property
    def changed_paths(self) -> dict[str, dict[str, ManagedPath]]:
        """By name and host, what the run does to the site's own files beside slurm.conf."""
        found: dict[str, dict[str, ManagedPath]] = {}
        for host, work in self.work.items():
            home = f"{self.observed.surveys[host]['config_dir']}/"
            for path in work.paths:
                name = path.path.removeprefix(home)
                if name in self.model.site_files or (path.kind == ABSENT and name != path.path and is_free_name(name)):
                    found.setdefault(name, {})[host] = path
        return found

    @cached_property
    def accounts(self) -> AccountsRequest | None:
        """The declared accounts, users and QOS, if there are any or once were."""
        once = self.model.uses_slurmdbd and self.observed.controller["has_declared_accounts"]
        if not (self.model.accounts or once):
            return None
        request, live = accounts_request(self.model, self.meaning), self.observed.live
        request["named"] += named_by("reservation", self.reservations.current)
        if live and not self.reloads_controller:
            request["named"] = [*named_by("partition", live["partitions"]), *request["named"]]
        return request

    @property
    def accounts_to_declare(self) -> AccountsRequest | None:
        """None where the accounts are known to be as declared, and to be on record."""
        commands = self.observed.controller["account_commands"]
        # A restarted slurmdbd may be on another database than the one that was surveyed.
        is_known = commands is not None and not any("slurmdbd" in work.restart for work in self.work.values())
        if self.accounts is None or (is_known and not commands and self.observed.controller["are_accounts_recorded"]):
            return None
        # Without commands no plan has shown what was made by hand, so that is left to the next run.
        return {**self.accounts, "prunes": False} if commands is None else self.accounts

    @cached_property
    def access(self) -> AccessChange | None:
        """None where the run cannot change who may run what, or the controller has yet to be asked."""
        is_asked = self.observed.surveys[self.observed.state_host]["was_asked"]
        return live_change(self.model, self.meaning, self.observed, self.accounts) if is_asked else None

    @property
    def leavers(self) -> list[str]:
        """The users from whom this run takes all access to the cluster."""
        return self.observed.controller["account_notes"]["leavers"]

    @property
    def user_count(self) -> int:
        """How many users, apart from root, have access before the run."""
        return self.observed.controller["account_notes"]["users"]

    @property
    def database_to_check(self) -> str:
        """The host whose MariaDB must be seen to hold the cluster, because a daemon is about to start on it."""
        if self._expects_database:
            for host in self.observed.cluster.databases[:1]:
                is_due = host in self.work and ("slurmdbd" in self.work[host].restart or not self.observed.live)
                if is_due:
                    return host
        return ""

    @property
    def has_history_without_state(self) -> bool:
        """Whether slurmctld is about to start with no queue, beside a database that may know earlier jobs."""
        return self.observed.state_host in self.work and may_outlive_state(self.model, self.observed, self.desired)

    @cached_property
    def behind(self) -> set[str]:
        """The hosts that missed part of an earlier change."""
        live = self.observed.live_nodes
        drained = (
            h for h, node in self.model.node_of.items() if node.name in live and missed_a_change(live[node.name])
        )
        return {*self.observed.record.get("behind", ()), *drained}

    @cached_property
    def catching_up(self) -> set[str]:
        """The hosts among those whose nodes this run brings up to date and resumes."""
        return self.behind.intersection(self.observed.in_play, self.model.node_of) - self._out_of_service

    @cached_property
    def expected_nodes(self) -> dict[str, str]:
        """By host, the nodes that the verification waits for."""
        awaited = set(self.observed.in_play) - self._out_of_service
        return {host: node.name for host, node in self.model.node_of.items() if host in awaited and node.is_expected}

    def machine_records(self) -> dict[str, MachineRecord]:
        return {host: machine.record() for host, machine in self.model.facts.machines.items()}

    def new_devices(self, host: str) -> tuple[str, ...]:
        """The device files in the host's lines of gres.conf, if the change gives it other lines than it had."""
        node, old = self.model.node_of.get(host), self.observed.verified
        lines = self.meaning.gres.get(node.name, []) if node else []
        if not node or (old and old.gres.get(node.name) == lines):
            return ()
        return tuple(path for line in lines for path in _device_files(str(line.get("File", ""))))

    def has_config_drift(self, host: str) -> bool:
        """Whether the host's shared files are neither the desired ones nor the controller's."""
        return not self.has_shared_files(host) and self._digests(host) != self._digests(self.observed.state_host)

    def has_shared_files(self, host: str) -> bool:
        """Whether the host's shared files are the desired ones."""
        config_dir = self.observed.surveys[host]["config_dir"]
        digests = {path.path: path.digest for path in self.desired[host].paths}
        return self._digests(host) == [digests.get(f"{config_dir}/{name}", "") for name in self.files]

    def _digests(self, host: str) -> list[str]:
        survey = self.observed.surveys[host]
        paths = [f"{survey['config_dir']}/{name}" for name in self.files]
        # A configless host may keep a copy of the site's own.
        is_configless = host in self.desired and not self.desired[host].has_shared_files
        foreign = set(paths).difference(survey["record"].get("files", ())) if is_configless else set()
        states = (None if path in foreign else survey["paths"].get(path) for path in paths)
        return [state["digest"] if state else "" for state in states]

    def _differences(self) -> list[Difference]:
        observed = self.observed
        if not observed.has_run:
            return [Difference("a new cluster", RequiredAction.RESTART_ALL)]
        found = []
        if observed.was_interrupted:
            found.append(Difference("finish a run that failed or was interrupted", RequiredAction.RESTART_TOGETHER))
        # slurmctld makes a node FUTURE when its name does not resolve, and looks again only when it rereads its file.
        future = {name for name, node in observed.live_nodes.items() if is_future(node)}
        if returned := fold(future.intersection(self.expected_nodes.values())):
            found.append(Difference(f"bring {returned} back from the state FUTURE", RequiredAction.RECONFIGURE))
        users = some(observed.controller["account_notes"]["without_uid"])
        if users and observed.state_host in observed.in_play:
            found.append(Difference(f"have slurmctld find the new Unix account of {users}", RequiredAction.RECONFIGURE))
        is_on_disk = all(observed.controller["files"].get(name) == text for name, text in self._shown_files.items())
        if self.changes_files or not is_on_disk:
            text = "write slurm.conf, because the controller has none"
            if "slurm.conf" in observed.controller["files"]:
                text = "replace slurm.conf, because the controller's own includes a file that cannot be read"
            unknown = [Difference(text, RequiredAction.RESTART_TOGETHER)]
            declared, from_disk = (
                differences(old, self.meaning, self.model.facts.version) if old else unknown
                for old in (observed.verified, observed.on_disk)
            )
            # A killed run, and not an administrator, may have left other files than the verified ones.
            mark = (
                ""
                if observed.was_interrupted or "slurm.conf" not in observed.controller["files"]
                else f"undo a hand edit on {observed.state_host}: "
            )
            found += declared
            found += [each._replace(text=mark + each.text) for each in from_disk if each not in declared]
        # Passwords are hidden from the comparison above, and show only in the digests.
        is_rewritten = self.changes_files or (is_on_disk and not self.has_shared_files(observed.state_host))
        if is_rewritten and not found:
            found.append(
                Difference(
                    "only the files' text changes, but Slurm compares their checksums", RequiredAction.RECONFIGURE
                )
            )
        return list(dict.fromkeys(found))

    def _work(self) -> dict[str, Work]:
        observed, user = self.observed, self.model.slurm_user
        users = users_to_create(observed, self.desired, user)
        restarts = restarts_for(self.differences)
        registered = {name for name, node in observed.live_nodes.items() if node["registered"]}
        work = {}
        for host in observed.in_play:
            desired, survey = self.desired[host], observed.surveys[host]
            keys = lacking_keys(desired, survey, self.keys, user)
            own = work[host] = host_work(desired, survey, restarts, self._suspicion(host, bool(keys)))
            own.users, own.keys = users.get(host, []), keys
            own.pin = new_pin(observed.packages(host).pin(self.model.facts.version), survey)
            if observed.live and host in self.expected_nodes and self.expected_nodes[host] not in registered:
                own.restart.setdefault("slurmd", "it has not registered with slurmctld")
        return work

    def _suspicion(self, host: str, lacks_keys: bool) -> str:
        """Says why the host's daemons may have loaded other files or keys than the cluster's, if they may."""
        if host in self.behind:
            return "this host missed an earlier change"
        if self.has_config_drift(host):
            return "this host's files differ from the controller's"
        if lacks_keys or any(self.keys[key.name].is_disputed for key in self.desired[host].keys):
            return WRONG_KEY
        return ""

    def _move_state(self, work: Work) -> None:
        """Copies saved state to a new StateSaveLocation, and removes a saved name that slurmctld would refuse."""
        observed, home = self.observed, self.state_directory
        former = observed.verified_setting("StateSaveLocation", _DEFAULT_STATE_DIRECTORY) if observed.verified else home
        # Once the file names the new directory, slurmctld may have written newer state there.
        has_moved = observed.on_disk and str(observed.on_disk.settings.get("StateSaveLocation")).rstrip("/") == home
        if former.rstrip("/") != home and not (has_moved and observed.was_interrupted):
            homes = [replace(p, inherits=former) for p in self.desired[observed.state_host].paths if p.path == home]
            work.paths = [*homes, *(path for path in work.paths if path.path != home)]
        is_renamed = observed.controller["saved_name"] not in ("", self.model.name.lower())
        # The file also holds an id for the cluster, and a new slurmdbd gives it another.
        lacked_slurmdbd = observed.verified and not observed.uses_slurmdbd
        may_be_empty = self.database_to_check and observed.cluster.options["slurm_allow_empty_database"]
        if is_renamed or may_be_empty or (self.model.uses_slurmdbd and lacked_slurmdbd):
            work.paths.append(ManagedPath(f"{home}/clustername", ABSENT))
        if may_be_empty:
            work.restart.setdefault("slurmctld", "the accounting database may be a new one")


@lru_cache(maxsize=1024)
def _device_files(hostlist: str) -> list[str]:
    """Thousands of nodes share a few of these. The validator reports one that does not expand."""
    return names_in(hostlist, Place(""), [])


def accounts_request(model: Model, files: Meaning) -> AccountsRequest:
    """An inventory without accounts removes only those that it once declared."""
    prunes: str | bool = model.cluster.options["slurm_prune_accounts"]
    return {
        "cluster": model.name.lower(),
        "declared": model.accounts or {entity: {} for entity in SETTINGS},
        "prunes": prunes is True and bool(model.accounts),
        "removes_former": bool(prunes),
        "chosen_defaults": model.chosen_defaults,
        "spellings": model.user_spellings,
        "keeps_case": "preservecaseuser" in files.slurmdbd.get("Parameters", "").lower(),
        "skips_sub_accounts": model.facts.version < V23_11,
        "roster": model.roster,
        "groups": model.facts.unix_groups,
        "named": named_by("partition", {name: each.settings for name, each in files.partitions.items()}),
        "enforced": sorted(enforced(model.setting("AccountingStorageEnforce"))),
        "partition_qos": sorted({each.settings.get("QOS", "").lower() for each in files.partitions.values()}),
        "slurm_user": model.slurm_user,
    }
