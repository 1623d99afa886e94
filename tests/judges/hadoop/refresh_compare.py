"""Refreshes a real ResourceManager along the route that we give, and compares it with one that starts afresh."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ansible_collections.batchyard.cluster.plugins.module_utils._findings import ERROR, has_errors
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host import queues
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.report import read_report
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.queues.kept import Held, Kept
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import Properties
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.route import Route, kept_by, route
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.expected import Expectation

from . import recorded, refresh_reports
from .case import PREFIX, SCHEDULER, SITE, Case, xml
from .hadoop import Answer
from .refresh_pairs import Pair, generate
from .running import ResourceManager
from .seeded import Comparison

VERSIONS = ("3.3", "3.4")
DIRECT, SEQUENCED, REFUSED = "accepted as they are", "sequenced", "refused"
# The unit tests replay the pairs below this seed.
_RECORDED = 150


def recorded_path(version: str) -> Path:
    return recorded.FOLDER / f"{version}-refreshes.jsonl"


def files(pair: Pair, tree: Properties) -> Case:
    texts = (xml({key: found.value for key, found in each.items()}) for each in (tree, pair.site))
    return dict(zip((SCHEDULER, SITE), texts))


class Change(NamedTuple):
    """One change as the role makes it: it stops the queues that go, and spells out the state of those that start."""

    # Empty where no queue goes.
    stopping: list[Properties]
    starting: Properties
    route: Route

    @property
    def kind(self) -> str:
        return REFUSED if has_errors(self.route.findings) else SEQUENCED if self.route.steps else DIRECT

    @property
    def loads(self) -> list[Properties]:
        return [*self.stopping, *self.route.steps, self.starting]


def change(hadoop: Hadoop, site: Properties, before: Properties, after: Properties, kept: Kept) -> Change:
    old, new = (judge(tree, hadoop, site=site).queues for tree in (before, after))
    going = [path for path in old if path not in new or (old[path]["type"] == "leaf") != (new[path]["type"] == "leaf")]
    going = [path for path in old if any(f"{path}.".startswith(f"{each}.") for each in going)]
    stopped = [path for path in old if path in going or old[path]["state"] == "STOPPED"]
    started = [path for path in stopped if path in new and new[path]["state"] == "RUNNING"]
    stopping, starting = _stated(before, going, "STOPPED"), _stated(after, started, "RUNNING")
    if not going:
        return Change([], starting, route(before, starting, hadoop, site=site, kept=kept))
    first = route(before, stopping, hadoop, site=site, kept=kept)
    last = route(stopping, starting, hadoop, site=site, kept=first.kept)
    return Change([*first.steps, stopping], starting, last._replace(findings=first.findings + last.findings))


def _stated(tree: Properties, paths: list[str], state: str) -> Properties:
    return {**tree, **{f"{PREFIX}{path}.state": tree[f"{PREFIX}root.queues"]._replace(value=state) for path in paths}}


class Seen(NamedTuple):
    live: queues.Statuses
    report: refresh_reports.Report


def _created(seen: Seen) -> set[str]:
    return {path for path, queue in seen.live.items() if queue.applications and queue.settings.get("type") == "leaf"}


class FailedError(Exception):
    """Hadoop refused a file, or ended."""


class Trial:
    def __init__(self, manager: ResourceManager, version: str, pair: Pair) -> None:
        self._manager, self._hadoop, self._pair = manager, Hadoop(version), pair
        self.tally: Counter[str] = Counter()
        self.problems: list[str] = []
        self.record: Answer = {}

    def run(self) -> None:
        before, after = self._pair.trees[-2:]
        self._start(after)
        restarted, first = self._look(), self._reach_first()
        running = (*first.live.values(), *restarted.live.values())
        is_idle = any(queue.dynamic and not queue.applications for queue in running)
        if is_idle or _created(first) != _created(restarted):
            # A restart would not create such a queue. The plan checks apart whether that costs an application.
            self._pair = self._pair._replace(submissions=[])
            self.run()
            return
        self.tally["with created queues"] += bool(_created(first))
        kept = kept_by(first.live)
        made = change(self._hadoop, self._pair.site, before, after, kept)
        self.tally[made.kind] += 1
        self.tally.update({f"refused as {found.code}" for found in made.route.findings if found.severity == ERROR})
        refreshed = self._try(made.loads)
        if made.kind != REFUSED and not isinstance(refreshed, str):
            self._read_back(after, first, refreshed)
            self._roll_back(made, first)
        wrong = self._differences(refreshed, restarted)
        is_plain_wrong = bool(wrong)
        if made.kind != REFUSED:
            self.problems += wrong
        if made.kind == SEQUENCED:
            self._reach_first()
            plain = self._try([*made.stopping, made.starting])
            is_plain_wrong = bool(self._differences(plain, restarted))
        if made.kind != DIRECT and not is_plain_wrong:
            self.tally[f"{made.kind} although one refresh would do"] += 1
        self.record = {
            "kept": {path: own for path, own in kept.items() if any(held != Held() for held in own.values())},
            "is_plain_wrong": is_plain_wrong,
            "kind": made.kind,
            "steps": [recorded.checksum(files(self._pair, step)) for step in made.route.steps],
        }

    def _reach_first(self) -> Seen:
        """By way of an earlier tree where the pair has one, since Hadoop remembers more than the last."""
        *earlier, before, _ = self._pair.trees
        for tree in earlier:
            self._start(tree)
            made = change(self._hadoop, self._pair.site, tree, before, kept_by(self._look().live))
            if made.kind != REFUSED and not isinstance(seen := self._try(made.loads), str):
                return seen
        self._start(before)
        return self._look()

    def _read_back(self, after: Properties, first: Seen, refreshed: Seen) -> None:
        described = judge(after, self._hadoop, site=self._pair.site).queues
        for live in (first.live, refreshed.live):
            expected = Expectation(after, described, self._hadoop, self._pair.site, live)
            creators = [path for path in described if expected.creators.creates_queues(path)]
            self.problems += [
                f"read back: {line}" for line in queues.differences(expected.queues, refreshed.live, creators)
            ]

    def _roll_back(self, made: Change, first: Seen) -> None:
        before, after = self._pair.trees[-2:]
        back = change(self._hadoop, self._pair.site, after, before, made.route.kept)
        if back.kind != REFUSED:
            self.tally["taken back"] += 1
            self.problems += [f"way back: {line}" for line in self._differences(self._try(back.loads), first)]

    def _differences(self, refreshed: Seen | str, restarted: Seen) -> list[str]:
        if isinstance(refreshed, str):
            return [refreshed]
        return refresh_reports.differences(refreshed.report, restarted.report)

    def _try(self, loads: list[Properties]) -> Seen | str:
        """The text says why Hadoop failed."""
        try:
            for tree in loads:
                self._do("refresh", tree=tree)
            return self._look()
        except FailedError as failure:
            return f"Hadoop fails: {failure}"

    def _start(self, tree: Properties) -> None:
        """The applications come before the nodes, as those that a ResourceManager recovers do."""
        self._do("start", tree=tree)
        for user, queue in self._pair.submissions:
            self._do("hold", user, queue)
        for label, size in self._pair.nodes.items():
            self._do("node", *size, label)

    def _look(self) -> Seen:
        info = ElementTree.fromstring(self._do("report")["xml"])[0]
        return Seen(read_report(info), refresh_reports.read(info, self._do("describe")))

    def _do(self, *words: object, tree: Properties | None = None) -> Answer:
        answer = self._manager.do(*words, files=files(self._pair, tree) if tree else None)
        if cause := answer.get("refusal") or answer.get("death"):
            raise FailedError(f"{words[0]}: {cause}")
        return answer


def compare(version: str, seeds: Sequence[int]) -> tuple[Counter[str], list[Answer]]:
    tally = Counter({DIRECT: 0, SEQUENCED: 0, REFUSED: 0})
    # Somebody who asks for one pair wants to know what is wrong with it.
    shown = 12 if len(seeds) == 1 else 1
    records = []
    with ResourceManager(version) as manager:
        for seed in seeds:
            pair = generate(version, seed)
            trial = Trial(manager, version, pair)
            try:
                trial.run()
            except FailedError as failure:
                trial.problems.append(f"a valid tree fails at {failure}")
            tally.update(trial.tally, disagreements=bool(trial.problems))
            for problem in trial.problems[:shown]:
                print(f"  {version} seed {seed}: {problem[:300]}", flush=True)
            if seed < _RECORDED:
                records.append(
                    {"seed": seed, "checksum": recorded.checksum(files(pair, pair.trees[-1])), **trial.record}
                )
    return tally, records


if __name__ == "__main__":
    Comparison(__doc__, VERSIONS, "pairs", 300, compare, recorded_path).main()
