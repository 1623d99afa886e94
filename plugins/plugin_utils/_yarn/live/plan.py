"""Compares one cluster's inventory with its ResourceManagers, and says what each needs, or why nothing may be done."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ....module_utils._findings import Finding, did_you_mean, error, has_errors, warning
from ....module_utils._wording import some, some_lines
from ....module_utils._yarn.codes import first_error
from ....module_utils._yarn.hadoop.names import FILE, short
from ....module_utils._yarn.host.manager import ACTIVE, DOWN, STANDBY
from ....module_utils._yarn.host.orders import Orders
from ....module_utils._yarn.host.queues import ancestors
from ....module_utils._yarn.judge import Verdict
from ....module_utils._yarn.queues.model import LEAF, RUNNING
from ....module_utils._yarn.reading.config import Config
from ....module_utils._yarn.reading.xmlfile import Properties, read_xml
from ....module_utils._yarn.route import Route, kept_by, route
from ..._inventory.options import truth
from ..effects import effects
from ..hidden import add_earlier, file_text, hidden_drift, secret_names, shown_xml, unmarked
from ..model import Model, verdict_on, xml
from ..variables import MOVED_FROM, QUEUES
from .bridge import NoBridgeError
from .creators import Creators, Described
from .lines import changed_properties, queue_lines, share_lines
from .observed import Observed
from .orders import Refresh, becomes_parent
from .risks import application_findings, label_findings, shut_by_refresh, starved_applications
from .standbys import for_standby, interim_files

_PROVIDER = "yarn.resourcemanager.configuration.provider-class"
_LOCAL_PROVIDER = "org.apache.hadoop.yarn.LocalConfigurationProvider"
_NEED_RESTART = ("refresh-unlike-restart", "refresh-lowers-allocation", "refresh-converts-queue", "refresh-impossible")
_MOST_LINES = 40


class Wishes(NamedTuple):
    """A cluster's plain variables."""

    # yarn_allow_queue_removal: the paths of queues, or one word for true or false.
    removals: Sequence[str] = ()
    may_lose_applications: bool = False
    drain_timeout: int = 0
    uncompared: Collection[str] = ()

    def may_remove(self, path: str) -> bool:
        """A queue's name also stands for all that are below it."""
        names = {name.strip() for item in self.removals for name in item.split(",")}
        spellings = (each for full in (path, *ancestors(path)) for each in (full, full.removeprefix("root.")))
        return bool(len(names) == 1 and truth(*names)) or not names.isdisjoint(spellings)


class Plan:
    """`absent` names the cluster's ResourceManagers that the run leaves out."""

    def __init__(self, model: Model, managers: Sequence[Observed], absent: Sequence[str], wishes: Wishes) -> None:
        self.findings: list[Finding] = []
        self.lines: list[str] = []
        self.diffs: dict[str, dict[str, str]] = {}
        # The numbers of the active ResourceManager's steps before which the others get the next file of their `steps`.
        self.handovers: list[int] = []
        self._arrivals: Mapping[int, Properties] = {}
        # What the active ResourceManager's host will wait for.
        self.announcement = ""
        # By host: the step to take and its orders, and in words what differs there.
        self.work: dict[str, tuple[str, Orders]] = {}
        self.differences: dict[str, list[str]] = {}
        self.model, self.managers = model, managers
        self._wishes = wishes
        self._place = model.merged[QUEUES].place
        self.active = next((observed for observed in managers if observed.part == ACTIVE), None)
        for observed in managers:
            add_earlier(model.secrets, observed.in_file, observed.text)
            add_earlier(model.secrets, observed.properties)
        self._check_managers(managers, absent)
        if has_errors(self.findings):
            return
        for observed in sorted(managers, key=lambda observed: observed.part != ACTIVE):
            self._plan(observed)
        self._plan_handovers()
        if absent and self.work and not (self.active and _is_shared(self.active)):
            message = (
                f"This run leaves out {', '.join(absent)}, so a failover would bring the old queues back. "
                "Run the playbook there too."
            )
            self.findings.append(warning("manager-left-out", message, self._place))

    def _check_managers(self, managers: Sequence[Observed], absent: Sequence[str]) -> None:
        active = [observed.host for observed in managers if observed.part == ACTIVE]
        if len(active) > 1:
            message = f"{' and '.join(active)} are each active. Set a different yarn_cluster for each cluster's hosts."
            self.findings.append(error("several-active", message, self._place))
        elif not active and (absent or any(observed.part == STANDBY for observed in managers)):
            message = (
                f"None of {', '.join(observed.host for observed in managers)} is active, so none can verify a change. "
                "Include the active ResourceManager in the run, or make one active."
            )
            self.findings.append(error("none-active", message, self._place))
        for observed in managers:
            found = observed.site.get(_PROVIDER)
            if found and found.value.strip() != _LOCAL_PROVIDER and not observed.store:
                message = (
                    f"{_PROVIDER} is {found.value.strip()}: {observed.host} reads its queues from a shared file "
                    "system, not from the local file. Upload what `render` writes, or remove this setting and restart."
                )
                self.findings.append(error("mutable-store", message, found.place))
            if not active and observed.part == DOWN and observed.store not in ("", "memory"):
                message = (
                    f"The ResourceManager on {observed.host} is not running, and only it can read or change its "
                    f"{observed.store} store. Start it, and run again."
                )
                self.findings.append(error("store-unreachable", message, observed.place))
        if self.active and self.active.store in ("leveldb", "memory") and self.active.peers:
            message = (
                f"Each ResourceManager has a {self.active.store} store of its own, and a standby's cannot be changed. "
                "After a failover, run the playbook again. The stores zk and fs are shared."
            )
            self.findings.append(warning("store-not-shared", message, self.active.place))

    def _plan(self, observed: Observed) -> None:
        model = self.model._replace(hadoop=observed.hadoop)
        verdict = verdict_on(model, observed.site, earlier=observed.properties)
        self._add(verdict.findings)
        if not verdict.valid:
            return
        if observed.part != ACTIVE and observed.store and self.active:
            self._plan_seed(model, observed)
            if observed.part == DOWN:
                self.findings.append(
                    warning("manager-down", f"The ResourceManager on {observed.host} is not running.", observed.place)
                )
            elif _is_shared(self.active) and self.work.get(self.active.host, ("",))[0] == "refresh":
                after = for_standby(model, verdict.queues, self.active)
                self._check_takeover(model, observed, self.active.properties, after)
            return
        if damage := observed.damage:
            message = (
                f"The live file is broken ({damage.code}), so the new one cannot be checked against it, "
                "and a failed change cannot be rolled back. "
                "To avoid that, repair it first, or restore its .previous copy."
            )
            self.findings.append(warning("live-file-broken", message, observed.place._replace(line=damage.line)))
        if observed.other_file:
            message = (
                f"The ResourceManager on {observed.host} reads {observed.other_file}, not this file. "
                "Set yarn_conf_dir to that file's folder, unless your own script copies this one there."
            )
            self.findings.append(warning("file-not-in-use", message, observed.place))
        planners = {ACTIVE: self._plan_refresh, STANDBY: self._plan_standby, DOWN: self._plan_stopped}
        is_first = not self.work
        planners[observed.part](model, verdict, observed)
        if is_first and self.work:
            if observed.part != ACTIVE:
                self._list(self.differences[observed.host])
            self.lines += [f"- {line}" for line in share_lines(model, observed.loaded, verdict.loaded)]
            self._list(effects(observed.loaded, verdict.loaded, model.secrets))

    def _add(self, findings: list[Finding]) -> None:
        """The validator warns of a mutable store because it judges a file."""
        self.findings += [found for found in findings if found.code != "mutable-store"]

    def _plan_refresh(self, model: Model, verdict: Verdict, observed: Observed) -> None:
        refresh = Refresh(model, verdict.queues, observed, self._wishes.uncompared)
        wanted = refresh.to_store() if observed.store else model.properties
        is_stored = observed.stored == {key: found.value for key, found in wanted.items()}
        is_installed = is_stored if observed.store else _is_installed(model.properties, observed)
        losses = self._check_cluster(model, verdict, observed, refresh, not (is_installed and refresh.drift))
        if not is_installed or refresh.drift or observed.is_interrupted:
            if verdict.loaded:
                self._check_losses(list(starved_applications(verdict.loaded, observed, refresh.drained)))
            self._check_queues(refresh, observed)
            self._check_moves(refresh, verdict.queues, observed)
            orders, reasons = self._orders(refresh, observed, verdict)
            what = f"update the {observed.store} store" if observed.store else "install the file and refresh"
            self._record(observed, "refresh", orders, what, wanted)
            edits = self.differences[observed.host] or hidden_drift(model, observed.live, refresh.drift)
            self.differences[observed.host] = [*queue_lines(refresh, observed), *edits]
            self._list([*self.differences[observed.host], *reasons] or ["no setting changes"])
            self.lines += [f"- {line}" for line in losses]
        elif observed.store:
            self._plan_seed(model, observed)
        if names := refresh.unreported() if not observed.store else []:
            self.lines.append(
                f"{model.name}: Hadoop {model.hadoop.version} does not report {some(names, _MOST_LINES)}, "
                "so a run cannot compare that with the inventory."
            )

    def _plan_seed(self, model: Model, observed: Observed) -> None:
        """Hadoop fills an empty store from the file, and reads it if the store is given up. It must not be stale."""
        if not _is_installed(model.properties, observed):
            orders = Orders(observed.digest, file_text(model, model.properties), part=observed.part)
            self._record(
                observed, "install", orders, "install the file, which only an empty store reads", model.properties
            )

    def _check_cluster(
        self, model: Model, verdict: Verdict, observed: Observed, refresh: Refresh, is_file_live: bool
    ) -> list[str]:
        """Returns the plan's lines for the applications that are lost."""
        if not verdict.loaded:
            return []
        self.findings += label_findings(verdict.loaded, observed)
        losses, earlier = application_findings(
            verdict.loaded, observed, refresh.moves.leaves, refresh.drained, model.size, self._place, is_file_live
        )
        self.findings += earlier
        self._check_losses(losses)
        return losses

    def _check_losses(
        self,
        losses: Sequence[str],
        code: str = "application-loss",
        way: str = "First end or move the applications. To go ahead anyway",
    ) -> None:
        for loss in losses:
            if self._wishes.may_lose_applications:
                self.findings.append(warning("application-stranded", f"{loss}.", self._place))
            else:
                fix = f"{way}, add -e yarn_allow_application_loss=true"
                self.findings.append(error(code, f"{loss}. {fix}", self._place))

    def _check_queues(self, refresh: Refresh, observed: Observed) -> None:
        # The parent's name also covers the queues that Hadoop creates there until the next run.
        lost = {
            path: next(each for each in (path, *ancestors(path)) if each not in refresh.dropped)
            for path in refresh.lost()
        }
        way = f"If one has a new name or parent, give the new queue a {MOVED_FROM}. To stop, drain and remove them"
        self._check_removal(lost, observed, way)
        if not_in_file := refresh.not_in_file():
            message = (
                f"{observed.host} runs {some(not_in_file, _MOST_LINES)}, which is missing or different in its "
                f"{'store' if observed.store else FILE}, so it cannot be drained. "
                f"Declare it in {QUEUES} as it runs now, and change it in the next run."
            )
            self.findings.append(error("queue-not-in-file", message, observed.place))
        for key, found in self.model.properties.items():
            if observed.stored is not None and not found.value and observed.stored.get(key) != "":
                message = f"A store takes the empty {short(key)} for unset. Write null to unset it, or [] for none."
                self.findings.append(error("value-unwritable", message, found.place))

    def _check_moves(self, refresh: Refresh, wanted: Described, observed: Observed) -> None:
        moves, live = refresh.moves, observed.live
        for source, (target, place) in self.model.moves.items():
            if source not in moves.queues and target in refresh.added:
                message = (
                    f"{target} is new, but {source} is not a declared queue that this change removes, so nothing "
                    f"is moved.{did_you_mean(source, refresh.removed)}"
                )
                self.findings.append(warning("move-unknown", message, place))
            elif source in moves.queues and source not in moves.leaves and live[source].settings.get("type") == LEAF:
                message = f"{source} is a leaf, and {target} is not. Put {MOVED_FROM} on the leaf that takes it over."
                self.findings.append(error("move-invalid", message, place))
        for source, target in moves.leaves.items():
            if live[source].applications and wanted[target]["state"] != RUNNING:
                message = f"{source} holds applications, and {target} is stopped. Stop it in the next run."
                self.findings.append(error("move-invalid", message, self._place))

    def _orders(self, refresh: Refresh, observed: Observed, verdict: Verdict) -> tuple[Orders, list[str]]:
        """With the plan's lines for any further refresh."""
        try:
            forward = refresh.forward()
        except NoBridgeError as cause:
            message = (
                f"Hadoop would refuse the old queues beside the new ones, which a move needs: {cause} "
                "Make the move in one run, and any other change in the next."
            )
            self.findings.append(error("move-impossible", message, self._place))
            return Orders(observed.digest, xml(self.model.properties)), []
        known, self._arrivals = len(self.findings), forward.arrivals
        if busy := [path for step in forward.steps for path in step.drain if refresh.must_wait_for(path)]:
            self.announcement = f"waiting up to {self._wishes.drain_timeout} seconds for {some(busy)} to drain"
        self._add(forward.findings)
        if not has_errors(forward.findings) and (lowered := refresh.lowered()):
            message = (
                f"On {observed.host}, {lowered[0]}. No refresh can lower it. "
                "Stop the ResourceManager, run again to install the file, and start it."
            )
            self.findings.append(error("refresh-lowers-allocation", message, self._place))
        if verdict.loaded and (shut := shut_by_refresh(verdict.loaded)):
            loss = f"After a refresh, Hadoop rejects applications to the reservable {some(shut)} until it restarts"
            way = "Stop the ResourceManagers, run again to install the file, and start them. To refresh anyway"
            self._check_losses([loss], "refresh-unlike-restart", way)
        if observed.store and any(found.code in _NEED_RESTART for found in self.findings[known:]):
            message = (
                f"A restart alone does not change the {observed.store} store. Stop the ResourceManagers, put the file "
                "that `render` writes in place, run `yarn resourcemanager -format-conf-store`, and start them."
            )
            self.findings.append(warning("store-needs-format", message, observed.place))
        return refresh.orders(forward, self._wishes.drain_timeout), list(dict.fromkeys(forward.reasons))

    def _plan_standby(self, model: Model, verdict: Verdict, observed: Observed) -> None:
        properties = for_standby(model, verdict.queues, observed)
        if _is_installed(properties, observed):
            return
        self._check_takeover(model, observed, observed.properties, properties)
        self._record_install(observed, properties)

    def _plan_handovers(self) -> None:
        """Hadoop kills an application whose queue is not in the file of the ResourceManager that takes over."""
        if not self._arrivals or has_errors(self.findings):
            return
        for observed in self.managers:
            has_file = observed.host in self.work and observed.digest and not observed.store
            if has_file and observed.part != ACTIVE and (steps := interim_files(self.model, self._arrivals, observed)):
                self.work[observed.host] = "install", self.work[observed.host][1]._replace(steps=steps)
                self.handovers = list(self._arrivals)

    def _check_takeover(self, model: Model, standby: Observed, before: Properties, after: Properties) -> None:
        """A standby takes over by a single refresh, from the queues that it started with."""
        kept = kept_by(self.active.live) if self.active else None
        found = route(before, after, model.hadoop, site=standby.site, kept=kept) if before else Route([], [])
        if refusal := first_error(found.findings):
            cause = (
                f"it cannot take over: it still holds the old queues, and would refuse the new ones ({refusal.code})"
            )
        elif found.steps:
            cause = "it would take over with some of the old shares"
        else:
            return
        message = f"Restart the standby on {standby.host} after this run, or {cause}."
        self.findings.append(warning("standby-needs-restart", message, standby.place))

    def _plan_stopped(self, model: Model, verdict: Verdict, observed: Observed) -> None:
        wanted = verdict.queues
        message = f"The ResourceManager on {observed.host} is not running. It reads the file when it starts."
        self.findings.append(warning("manager-down", message, observed.place))
        if _is_installed(model.properties, observed):
            return
        self._record_install(observed, model.properties)
        # The active ResourceManager holds the applications, and its refresh drains them.
        if any(step == "refresh" for step, __ in self.work.values()):
            return
        old = observed.queues
        lost = {path: path for path in old if path not in wanted or becomes_parent(path, old, wanted)}
        lost.update(_lost_on_demand(model, wanted, observed))
        if observed.damage and not self.active:
            lost = {"whichever queues the broken file held and the inventory lacks": "root"}
        way = (
            "The ResourceManager is not running, so nothing can be drained or moved: start it first. "
            "To remove the queues anyway, and lose their applications"
        )
        if self._check_removal(lost, observed, way) and lost and not self.active:
            self._list([f"remove {path}, WITHOUT draining" for path in lost])
            message = (
                f"No ResourceManager is running, so nothing drains {some(lost, _MOST_LINES)}. An application that "
                f"{observed.host} recovers there is killed, or keeps the ResourceManager from starting. "
                "To drain the queues, start the ResourceManager first."
            )
            self.findings.append(warning("removal-not-drained", message, observed.place))

    def _check_removal(self, lost: dict[str, str], observed: Observed, way: str) -> bool:
        """Takes what goes, each with the queue that a consent should name. Says whether all may go."""
        may_remove = self._wishes.may_remove
        if unasked := [what for what, name in lost.items() if not may_remove(what) and not may_remove(name)]:
            message = (
                f"This would remove {some(unasked, _MOST_LINES)} from {observed.host}, or turn it into a parent queue. "
                f"To keep the live queues, declare them: `batchyard.cluster.adopt` writes {QUEUES} from "
                f"{f'the last good copy of {observed.place}' if observed.damage else f'adopt_host={observed.host}'}. "
                f"{way}, run with -e yarn_allow_queue_removal={','.join(dict.fromkeys(lost.values()))}"
            )
            self.findings.append(error("queue-removal", message, self._place))
        return not unasked

    def _list(self, changes: list[str]) -> None:
        lines = [f"- {line}" for line in some_lines(changes, _MOST_LINES)]
        if len(changes) > _MOST_LINES:
            lines[-1] += ", which --diff shows"
        self.lines += lines

    def _record_install(self, observed: Observed, properties: Properties) -> None:
        orders = Orders(observed.digest, file_text(self.model, properties), part=observed.part)
        self._record(observed, "install", orders, "install the file", properties)

    def _record(self, observed: Observed, step: str, orders: Orders, what: str, wanted: Properties) -> None:
        secrets, is_store = self.model.secrets, step == "refresh" and bool(observed.store)
        old = observed.properties if is_store else observed.in_file
        has_secrets = bool(secret_names(secrets, {**old, **wanted}))
        self.work[observed.host] = step, orders._replace(has_secrets=has_secrets)
        self.differences[observed.host] = list(changed_properties(old, wanted, secrets))
        self.lines.append(f"{self.model.name}: {observed.host} ({observed.part}, {observed.hadoop.version}): {what}")
        name = f"{observed.host}:(store)" if is_store else str(observed.place)
        if is_store:
            before, after = (shown_xml(secrets, dict(sorted(each.items()))) for each in (old, wanted))
        else:
            after = shown_xml(secrets, read_xml(orders.text, FILE, observed.hadoop).properties)
            # Only a file that was understood can be shown without its secrets.
            before = shown_xml(secrets, old) if observed.damage or has_secrets or not old else observed.text
        headers = dict.fromkeys(("before_header", "after_header"), secrets.hide(name))
        self.diffs[observed.host] = {"before": before, "after": after, **headers}


def _is_installed(properties: Properties, observed: Observed) -> bool:
    return xml(properties) == unmarked(observed.text)


def _is_shared(observed: Observed) -> bool:
    return observed.store not in ("", "leveldb", "memory")


def _lost_on_demand(model: Model, wanted: Described, observed: Observed) -> dict[str, str]:
    """A stopped ResourceManager cannot tell which queues it had created, and would need them for its applications."""
    old = Creators(Config(observed.properties, observed.site, model.hadoop, FILE), observed.queues)
    new = Creators(Config(model.properties, observed.site, model.hadoop, FILE), wanted)
    parents = [path for path in wanted if old.creates_queues(path) and not new.creates_queues(path)]
    return {f"the queues that {path} has created on demand": path for path in parents}
