"""Seeded pairs of valid trees, of which the second is an edit of the first."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import Properties, Property

from .case import PREFIX
from .trees import _ANY_QUEUE, _LEAF, _SCHEDULER, DOMINANT, LABELS, Tree

_LABELS = ("gpu", "ssd")
_V1, _V2 = "auto-create-child-queue.enabled", "auto-queue-creation-v2.enabled"


class Pair(NamedTuple):
    # The ResourceManager starts with the first, and is refreshed to each of the others. The last two are the pair.
    trees: list[Properties]
    site: Properties
    # By label: memory and vcores, each on one node.
    nodes: dict[str, tuple[int, int]]
    # A user and a queue's name, for applications that make Hadoop create a queue.
    submissions: list[tuple[str, str]]


def generate(version: str, seed: int) -> Pair:
    random, hadoop = Random(f"pair/{seed}"), Hadoop(version)
    count = random.choice((2, 2, 3))
    while True:
        tree = _Edited(random, version)
        site, trees = _properties(tree.site, ""), [_properties(tree.settings)]
        while judge(trees[-1], hadoop, site=site).valid and trees[-1] not in trees[-2:-1]:
            if len(trees) == count:
                sizes = ((random.choice((20, 250, 2000)) << 10, random.choice((50, 2000, 40000))) for _ in range(3))
                return Pair(trees, site, dict(zip(("", *_LABELS), sizes)), tree.submissions())
            tree.edit()
            trees.append(_properties(tree.settings))


def _properties(settings: dict[str, str], prefix: str = PREFIX) -> Properties:
    return {prefix + name: Property(value, Place("generated")) for name, value in settings.items()}


class _Edited(Tree):
    def __init__(self, random: Random, version: str) -> None:
        super().__init__(random, version)
        # Resource types are fixed for a JVM's life. Scheduling threads and monitors would only take its time.
        self.site.pop("yarn.resource-types", None)
        self.settings["schedule-asynchronously.enable"] = "false"
        self.site["yarn.node-labels.enabled"] = "true"
        self.site["yarn.resourcemanager.reservation-system.enable"] = "true"
        self._modes = {self.mode}
        self._drop(lambda key: key.endswith("default-application-lifetime") or "mapping" in key)
        if self.chance(0.3):
            self._let_create(random.choice(self.leaves()))

    def submissions(self) -> list[tuple[str, str]]:
        flexible = (path for path in self.children if f"{path}.{_V2}" in self.settings)
        # In the other modes every refresh can take such a queue's guarantee, and then the plan refuses.
        mapped = [("alice", "default")] * ("queue-mappings" in self.settings and self._modes <= {"percent", "weight"})
        return [*(("bob", f"{path}.made") for path in flexible if self.line >= (3, 4)), *mapped]

    def edit(self) -> None:
        edits = (
            *(self._resize, self._resize, self._add, self._remove, self._merge, self._rename, self._zero),
            *(self._change_form, self._change_form, self._change_mode, self._change_mode),
            *(self._set, self._set, self._unset, self._change_template, self._change_kind, self._change_scheduler),
            *(self._take_label, self._take_label, self._drop_label, self._add_label),
        )
        for edit in self.random.sample(edits, self.random.choice((1, 1, 2, 3))):
            edit(self.random.choice(list(self.children)[1:]))

    def _drop(self, is_gone: Callable[[str], bool]) -> None:
        self.settings = {key: value for key, value in self.settings.items() if not is_gone(key)}

    def _labels(self, path: str) -> list[str]:
        return [label for label in _LABELS if f"{path}.{LABELS}.{label}.capacity" in self.settings]

    def _redivide(self, parent: str, deep: bool = False) -> None:
        children = self.children[parent]
        if not children:
            return
        self._drop(lambda key: key.endswith("capacity") and _owner(key) in children)
        for label in ("", *self._labels(parent)):
            own = self.settings.get(f"{parent}.{LABELS}.{label}.capacity" if label else f"{parent}.capacity", "")
            amount = own.removeprefix("[memory=").partition(",")[0]
            whole = int(amount) if own.startswith("[") and amount.isdecimal() else 1 << 20
            self.divide(parent, label, int(whole * self.random.choice((1, 1, 0.5))))
        for child in children if deep or self.mode == "absolute" else ():
            self._redivide(child, deep)

    def _resize(self, path: str) -> None:
        self._redivide(_parent(path))

    def _add(self, path: str) -> None:
        """Below a leaf, this makes it a parent."""
        parent = self.random.choice((path, _parent(path), _parent(path)))
        self.settings.pop(f"{parent}.ordering-policy", None)
        self.set_children(parent, list(dict.fromkeys([*self.children[parent], self.new_child(parent)])))
        self._redivide(parent)

    def _forget(self, path: str) -> None:
        self._drop(lambda key: key.startswith(f"{path}."))
        self.children = {each: own for each, own in self.children.items() if not f"{each}.".startswith(f"{path}.")}

    def _remove(self, path: str) -> None:
        parent = _parent(path)
        if len(self.children[parent]) > 1:
            self._forget(path)
            self.set_children(parent, [child for child in self.children[parent] if child != path])
            self._redivide(parent)

    def _rename(self, path: str) -> None:
        self._add(path)
        self._remove(path)

    def _merge(self, path: str) -> None:
        for child in self.children[path]:
            self._forget(child)
        self.children[path] = []
        self._drop(lambda key: key in (f"{path}.queues", f"{path}.ordering-policy"))

    def _zero(self, path: str) -> None:
        """One queue gets everything, or none gets anything."""
        parent, is_weight = _parent(path), self.settings[f"{path}.capacity"].endswith("w")
        for child in self.children[parent]:
            self.settings[f"{child}.capacity"] = "0w" if is_weight else "0"
        if self.chance(0.5):
            self.settings[f"{path}.capacity"] = "1w" if is_weight else "100"
        elif not is_weight:
            self.settings[f"{parent}.allow-zero-capacity-sum"] = "true"

    def _change_form(self, path: str) -> None:
        if self.line >= (3, 4) and self.mode in ("percent", "weight"):
            parent = _parent(path)
            self.mode = "percent" if self.settings[f"{path}.capacity"].endswith("w") else "weight"
            self._redivide(parent)
            if self.mode == "percent" and len(self.children[parent]) == 3 and self.chance(0.5):
                self.settings.update({f"{child}.capacity": "33.33" for child in self.children[parent]})

    def _change_mode(self, _: str) -> None:
        modes = ("percent", "absolute", *("percent", "weight", "weight", "free") * (self.line >= (3, 4)))
        self.mode = self.random.choice([mode for mode in modes if mode != self.mode])
        self._modes.add(self.mode)
        self.settings["legacy-queue-mode.enabled"] = str(self.mode != "free").lower()
        self._redivide("root", deep=True)

    def _set(self, path: str) -> None:
        table = {**_ANY_QUEUE, "state": ("RUNNING", "STOPPED"), **({} if self.children[path] else _LEAF)}
        for name in self.random.sample(sorted(table), 2):
            self.settings[f"{path}.{name}"] = self.random.choice(table[name])

    def _unset(self, _: str) -> None:
        names = (*_ANY_QUEUE, *_LEAF, "state", "maximum-capacity", LABELS, "default-node-label-expression")
        self._drop(lambda key: key.endswith(names) and self.chance(0.5))

    def _change_scheduler(self, _: str) -> None:
        name = self.random.choice([name for name in _SCHEDULER if not name.startswith(("schedule-", "workflow"))])
        self.settings[name] = self.random.choice(_SCHEDULER[name])
        if self.chance(0.2) and not self.settings.pop("resource-calculator", None):
            self.settings["resource-calculator"] = DOMINANT

    def _let_create(self, path: str) -> None:
        self._drop(lambda key: key in (f"{path}.reservable", f"{path}.{_V1}", f"{path}.{_V2}"))
        self.settings.pop(f"{path}.ordering-policy", None)
        if self.line >= (3, 4) and self.chance(0.6):
            self.settings[f"{path}.{_V2}"] = "true"
        else:
            self.settings[f"{path}.{_V1}"] = "true"
            self.settings["queue-mappings"] = f"u:%user:{path.rpartition('.')[2]}.%user"
        self._change_template(path)

    def _change_kind(self, path: str) -> None:
        if self.chance(0.3):
            self._add(path)
            self.settings[f"{self.leaves()[-1]}.reservable"] = "true"
        elif not self.children[path]:
            self._let_create(path)

    def _change_template(self, _: str) -> None:
        random = self.random
        for path in self.children:
            if f"{path}.{_V1}" in self.settings:
                is_absolute = self.mode == "absolute" and self.line >= (3, 4)
                prefix, capacities = "leaf-queue-template", ("[memory=1024,vcores=1]",) if is_absolute else ("10", "50")
            elif f"{path}.{_V2}" in self.settings:
                prefix, capacities = "auto-queue-creation-v2.template", ("1w", "3w")
            else:
                continue
            self._drop(lambda key, start=f"{path}.{prefix}.": key.startswith(start))
            self.settings[f"{path}.{prefix}.capacity"] = random.choice(capacities)
            for name in random.sample(("user-limit-factor", "maximum-applications", "ordering-policy"), 1):
                self.settings[f"{path}.{prefix}.{name}"] = random.choice(_LEAF[name])

    def _take_label(self, path: str) -> None:
        """From one queue and all below it. Its siblings share what it had."""
        parent, labels = _parent(path), self._labels(path)
        others = [child for child in self.children[parent] if child != path]
        if not labels or not others:
            return
        label, everyone = self.random.choice(labels), self.children[parent]
        self._drop(lambda key: key.startswith(f"{path}.") and f".{LABELS}.{label}." in key)
        if self.chance(0.5):
            self._drop(lambda key: key.startswith(f"{path}.") and key.endswith((LABELS, "label-expression")))
            self.settings[f"{path}.{LABELS}"] = ",".join(set(labels) - {label}) or " "
        if self.mode != "absolute":
            self.children[parent] = others
            self.divide(parent, label)
            self.children[parent] = everyone

    def _drop_label(self, _: str) -> None:
        label = self.random.choice(self._labels("root") or _LABELS)
        self._drop(lambda key: f".{LABELS}.{label}." in key or key.endswith((LABELS, "label-expression")))

    def _add_label(self, _: str) -> None:
        self.settings[f"root.{LABELS}.{self.random.choice(_LABELS)}.capacity"] = "100"
        self._drop(lambda key: key.endswith(LABELS))
        self._redivide("root", deep=True)


def _parent(path: str) -> str:
    return path.rpartition(".")[0]


def _owner(key: str) -> str:
    return key.partition(f".{LABELS}.")[0] if f".{LABELS}." in key else _parent(key)
