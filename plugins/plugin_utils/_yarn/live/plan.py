"""Compares one cluster's inventory with its ResourceManagers, and says what each needs, or why nothing may be done."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ....module_utils._findings import Finding, error, has_errors, warning
from ....module_utils._secrets import HIDDEN
from ....module_utils._wording import some, some_lines
from ....module_utils._yarn.codes import first_error
from ....module_utils._yarn.hadoop.names import FILE, short
from ....module_utils._yarn.host.manager import ACTIVE, DOWN, STANDBY
from ....module_utils._yarn.host.orders import Orders
from ....module_utils._yarn.judge import judge
from ....module_utils._yarn.reading.config import Config
from ....module_utils._yarn.reading.xmlfile import Properties, read_xml
from ..._inventory.hiding import Secrets
from ..effects import effects, queue_changes
from ..hidden import add_earlier, hidden_drift, marked, secret_names, shown_xml, unmarked
from ..model import Model, verdict_on, xml
from ..variables import QUEUES
from .creators import Creators, Described
from .observed import Observed
from .orders import Refresh, becomes_parent, for_standby

# Settings of yarn-site.xml under which a ResourceManager does not read its local file: the harmless value, and why.
_ELSEWHERE = {
    "yarn.scheduler.configuration.store.class": (
        "file",
        "keeps its queues in a mutable store, so it ignores the file and refuses refreshQueues. "
        "Change them with `yarn schedulerconf`; or save /ws/v1/cluster/scheduler-conf, adopt that, "
        "set the store to `file` and restart.",
    ),
    "yarn.resourcemanager.configuration.provider-class": (
        "org.apache.hadoop.yarn.LocalConfigurationProvider",
        "reads its queues from a shared file system, not from the local file. "
        "Upload what `render` writes, or remove this setting and restart.",
    ),
}
_MOST_LINES = 40


class Plan:
    """`absent` names the cluster's ResourceManagers that the run leaves out."""

    def __init__(
        self,
        model: Model,
        managers: Sequence[Observed],
        absent: Sequence[str],
        may_remove: bool,
        drain_timeout: int,
        uncompared: Collection[str] = (),
    ) -> None:
        self.findings: list[Finding] = []
        self.lines: list[str] = []
        self.diffs: list[dict[str, str]] = []
        # By host: the step to take, and its orders.
        self.work: dict[str, tuple[str, Orders]] = {}
        self._model = model
        self._may_remove = may_remove
        self._drain_timeout = drain_timeout
        self._uncompared = uncompared
        self._place = model.merged[QUEUES].place
        self._has_active = any(observed.part == ACTIVE for observed in managers)
        for observed in managers:
            add_earlier(model.secrets, observed.properties, observed.text)
        self._check_managers(managers, absent)
        if has_errors(self.findings):
            return
        for observed in sorted(managers, key=lambda observed: observed.part != ACTIVE):
            self._plan(observed)
        if absent and self.work:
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
            for key, (harmless, cause) in _ELSEWHERE.items():
                found = observed.site.get(key)
                if found and found.value.strip() != harmless:
                    message = f"{key} is {found.value.strip()}: {observed.host} {cause}"
                    self.findings.append(error("mutable-store", message, found.place))

    def _plan(self, observed: Observed) -> None:
        model = self._model._replace(hadoop=observed.hadoop)
        verdict = verdict_on(model, observed.site)
        self.findings += verdict.findings
        if not verdict.valid:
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
        planners[observed.part](model, verdict.queues, observed)
        if is_first and self.work:
            self._list(effects(observed.loaded, verdict.loaded, model.secrets))

    def _plan_refresh(self, model: Model, wanted: Described, observed: Observed) -> None:
        refresh = Refresh(model, wanted, observed, self._uncompared)
        is_installed = _is_installed(model.properties, observed)
        if not is_installed or refresh.drift or observed.is_interrupted:
            self._check_refresh(model, refresh, observed)
            self._record(observed, "refresh", refresh.orders(self._drain_timeout), "install the file and refresh")
            steps = [
                *queue_changes(refresh.added, refresh.removed, refresh.converted, refresh.dropped),
                *(f"start {path}" for path in refresh.started),
            ]
            edits = list(changed_properties(observed.properties, model.properties, model.secrets))
            self._list(
                [*steps, *(edits or hidden_drift(model, observed.live, refresh.drift))] or ["no setting changes"]
            )
        if names := refresh.unreported():
            self.lines.append(
                f"{model.name}: Hadoop {model.hadoop.version} does not report {some(names, _MOST_LINES)}, "
                "so a run cannot compare that with the inventory."
            )

    def _check_refresh(self, model: Model, refresh: Refresh, observed: Observed) -> None:
        lost = [*refresh.removed, *refresh.dropped, *refresh.converted]
        if lost and not self._may_remove:
            self._refuse_removal(lost, observed, "To allow stopping and draining those queues")
        if not_in_file := refresh.not_in_file():
            message = (
                f"{observed.host} runs {some(not_in_file, _MOST_LINES)}, which is missing or different in its "
                f"{FILE}, so it cannot be drained. "
                f"Declare it in {QUEUES} as it runs now, and change it in the next run."
            )
            self.findings.append(error("queue-not-in-file", message, observed.place))
        if refresh.stranded:
            stranded = some(refresh.stranded, _MOST_LINES)
            message = (
                f"{observed.host} has created {stranded} on demand, and the new configuration cannot create it again, "
                "so a restart or a failover would kill its applications. "
                f"Declare it in {QUEUES}, or let the applications finish first."
            )
            self.findings.append(warning("queue-stranded", message, self._place))
        found = _refresh_findings(model, observed, *refresh.last_step())
        if not has_errors(found) and (lowered := refresh.lowered()):
            message = (
                f"On {observed.host}, {lowered[0]}. No refresh can lower it. "
                "Stop the ResourceManager, run again to install the file, and start it."
            )
            found.append(error("refresh-lowers-allocation", message, self._place))
        self.findings += found

    def _plan_standby(self, model: Model, wanted: Described, observed: Observed) -> None:
        properties = for_standby(model, wanted, observed)
        if _is_installed(properties, observed):
            return
        found = _refresh_findings(model, observed, observed.properties, properties) if observed.properties else []
        if refusal := first_error(found):
            message = (
                f"Restart the standby on {observed.host} after this run, or it cannot take over: "
                f"it still holds the old queues, and would refuse the new file ({refusal.code})."
            )
            self.findings.append(warning("standby-needs-restart", message, observed.place))
        self._record_install(observed, properties)

    def _plan_stopped(self, model: Model, wanted: Described, observed: Observed) -> None:
        message = f"The ResourceManager on {observed.host} is not running. It reads the file when it starts."
        self.findings.append(warning("manager-down", message, observed.place))
        if _is_installed(model.properties, observed):
            return
        self._record_install(observed, model.properties)
        # The active ResourceManager holds the applications, and its refresh drains them.
        if any(step == "refresh" for step, __ in self.work.values()):
            return
        old = observed.queues
        lost = [path for path in old if path not in wanted or becomes_parent(path, old, wanted)]
        lost += _lost_on_demand(model, wanted, observed)
        if observed.damage and not self._has_active:
            lost = ["whichever queues the broken file held and the inventory lacks"]
        if lost and not self._may_remove:
            way = (
                "The ResourceManager is not running, so nothing can be drained: start it first. "
                "To remove the queues anyway, and lose their applications"
            )
            self._refuse_removal(lost, observed, way)
        elif lost and not self._has_active:
            self._list([f"remove {path}, WITHOUT draining" for path in lost])
            message = (
                f"No ResourceManager is running, so nothing drains {some(lost, _MOST_LINES)}. An application that "
                f"{observed.host} recovers there is killed, or keeps the ResourceManager from starting. "
                "To drain the queues, start the ResourceManager first."
            )
            self.findings.append(warning("removal-not-drained", message, observed.place))

    def _refuse_removal(self, paths: list[str], observed: Observed, way: str) -> None:
        source = "the last good copy of " if observed.damage else ""
        message = (
            f"This would remove {some(paths, _MOST_LINES)} from {observed.host}, or turn it into a parent queue. "
            f"To keep the live queues, declare them: `batchyard.cluster.adopt` writes {QUEUES} from "
            f"{source}{observed.place}. {way}, run with -e yarn_allow_queue_removal=true."
        )
        self.findings.append(error("queue-removal", message, self._place))

    def _list(self, changes: list[str]) -> None:
        lines = [f"- {line}" for line in some_lines(changes, _MOST_LINES)]
        if len(changes) > _MOST_LINES:
            lines[-1] += ", which --diff shows"
        self.lines += lines

    def _record_install(self, observed: Observed, properties: Properties) -> None:
        self._record(
            observed, "install", Orders(observed.digest, xml(properties), part=observed.part), "install the file"
        )

    def _record(self, observed: Observed, step: str, orders: Orders, what: str) -> None:
        secrets = self._model.secrets
        self.work[observed.host] = step, orders._replace(text=marked(orders.text, secrets, self._model.properties))
        self.lines.append(f"{self._model.name}: {observed.host} ({observed.part}, {observed.hadoop.version}): {what}")
        headers = dict.fromkeys(("before_header", "after_header"), secrets.hide(str(observed.place)))
        before, after = observed.text, shown_xml(secrets, read_xml(orders.text, FILE, observed.hadoop).properties)
        # Only a file that was understood can be shown without its secrets.
        if observed.damage or secret_names(secrets, {**observed.properties, **self._model.properties}):
            before = shown_xml(secrets, observed.properties)
        self.diffs.append({"before": before, "after": after, **headers})


def _is_installed(properties: Properties, observed: Observed) -> bool:
    return xml(properties) == unmarked(observed.text)


def _lost_on_demand(model: Model, wanted: Described, observed: Observed) -> list[str]:
    """A stopped ResourceManager cannot tell which queues it had created, and would need them for its applications."""
    old = Creators(Config(observed.properties, observed.site, model.hadoop, FILE), observed.queues)
    new = Creators(Config(model.properties, observed.site, model.hadoop, FILE), wanted)
    parents = [path for path in wanted if old.creates_queues(path) and not new.creates_queues(path)]
    return [f"the queues that {path} has created on demand" for path in parents]


def _refresh_findings(model: Model, observed: Observed, before: Properties | None, after: Properties) -> list[Finding]:
    place = model.merged[QUEUES].place
    return judge(after, model.hadoop, previous=before, site=observed.site, file=place.file).findings


def changed_properties(old: Properties, new: Properties, secrets: Secrets) -> Iterator[str]:
    hidden = set(secret_names(secrets, {**new, **old}))
    for key in {**new, **old}:
        before, after = (repr(side[key].value) if key in side else "unset" for side in (old, new))
        if before != after and not key.endswith(".queues"):
            if short(key) in hidden:
                before, after = (HIDDEN if key in side else "unset" for side in (old, new))
            yield f"{short(key)}: {before} -> {after}"
