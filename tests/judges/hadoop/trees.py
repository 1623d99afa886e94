"""Seeded queue trees that use every family of settings and are meant to be valid."""

from __future__ import annotations

import json
from random import Random

RM = "org.apache.hadoop.yarn.server.resourcemanager."
DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
LABELS = "accessible-node-labels"
_NAMES = ("default", "prod", "dev", "etl", "ml", "adhoc", "ops", "web", "bi", "qa", "lab", "team-a", "x_1", "Z9")

_ANY_QUEUE = {
    "acl_submit_applications": ("*", " ", "alice,bob ops", " ops", "alice, bob"),
    "acl_administer_queue": ("*", " ", "root"),
    "disable_preemption": ("true", "false"),
    "priority": ("1", "-3", "0x10"),
    "maximum-am-resource-percent": ("0.2", "1", "10"),
    "maximum-allocation-mb": ("2048", "4096", "8192", "-1"),
    "maximum-allocation-vcores": ("1", "2", "4"),
    "maximum-allocation": ("memory-mb=4096,vcores=2", "memory=2G, vcores=1"),
    "maximum-application-lifetime": ("-1", "0", "3600", "7200"),
    "default-application-lifetime": ("-1", "0", "600", "3600"),
    "max-parallel-apps": ("5", "100"),
    "user-settings.alice.weight": ("0.5", "1"),
}
_LEAF = {
    "user-limit-factor": ("1", "2.5", "10", "-1"),
    "minimum-user-limit-percent": ("25", "50", "100"),
    "maximum-applications": ("0", "50", "-1"),
    "ordering-policy": ("fifo", "fair", " fair "),
    "default-application-priority": ("0", "3"),
    "acl_application_max_priority": ("[user=alice group=ops max_priority=3 default_priority=1]",),
}
_SCHEDULER = {
    "maximum-applications": ("500", "10000"),
    "global-queue-max-application": ("100", "20000"),
    "maximum-am-resource-percent": ("0.1", "0.5"),
    "node-locality-delay": ("40", "-1"),
    "user-limit-factor": ("3",),
    "minimum-user-limit-percent": ("20",),
    "schedule-asynchronously.enable": ("true", "false"),
    "workflow-priority-mappings": ("nightly:root.default:2",),
}


class Tree:
    """`settings` is the scheduler's file and `site` is yarn-site.xml. Faults and edits change both in place."""

    def __init__(self, random: Random, version: str) -> None:
        self.random = random
        self.line = tuple(map(int, version.split(".")))
        self.settings: dict[str, str] = {}
        self.site: dict[str, str] = {}
        self.children: dict[str, list[str]] = {}
        self._unused = [name + suffix for suffix in ("3", "2", "") for name in random.sample(_NAMES, len(_NAMES))]
        modes = ["percent"] * 3 + ["absolute"] * (self.line >= (3, 1)) + ["weight", "free"] * (self.line >= (3, 4))
        self.mode = random.choice(modes)
        self._configure_scheduler()
        labels = random.sample(["gpu", "ssd"], random.choice((0, 0, 1, 2)))
        for label in labels:
            self.settings[f"root.{LABELS}.{label}.capacity"] = "100"
        self._grow("root", labels, 1 << 20)
        if self.chance(0.3):
            self._map_users()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def leaves(self) -> list[str]:
        return [path for path, children in self.children.items() if not children]

    def parents(self) -> list[str]:
        return [path for path, children in self.children.items() if children]

    def set_children(self, path: str, children: list[str]) -> None:
        self.children[path] = children
        for child in children:
            self.children.setdefault(child, [])
        self.settings[f"{path}.queues"] = ",".join(child.rpartition(".")[2] for child in children)

    def new_child(self, path: str) -> str:
        reuse = self.chance(0.12 if self.line >= (3, 3) else 0.02)
        return f"{path}.{self.random.choice(_NAMES) if reuse else self._unused.pop()}"

    def divide(self, path: str, label: str = "", memory: int = 1 << 10) -> None:
        """Gives the children of a queue capacities that fit together."""
        random, children = self.random, self.children[path]
        scale = random.choice((1, 1, 10, 100))
        cuts = [0, *sorted(random.sample(range(1, 100 * scale), len(children) - 1)), 100 * scale]
        level = random.choice(("weight", "weight", "percent")) if self.mode == "weight" else self.mode
        for child, low, high in zip(children, cuts, cuts[1:]):
            prefix = f"{child}.{LABELS}.{label}." if label else f"{child}."
            percent, share = (high - low) / scale, memory // len(children)
            forms = {
                "percent": f"{percent:g}",
                "weight": f"{random.choice((1, 2, 0.5, 30))}w",
                "absolute": f"[memory={share},vcores={share // 64}]",
                "vector": f"[memory={percent:g}%,vcores={random.choice(('2w', '25%', '1w', '4'))}]",
            }
            form = random.choice((*forms, "percent", "weight")) if level == "free" else level
            self.settings[prefix + "capacity"] = forms[form]
            if self.chance(0.25):
                ceiling = f"[memory={share * 2},vcores={share // 32}]"
                percents = ("100", f"{min(100, percent * 2):g}", "100" if label else "-1")
                self.settings[prefix + "maximum-capacity"] = ceiling if form == "absolute" else random.choice(percents)

    def _sprinkle(self, prefix: str, choices: dict[str, tuple[str, ...]]) -> None:
        for name, values in choices.items():
            if self.chance(0.08):
                self.settings[prefix + name] = self.random.choice(values)

    def _configure_scheduler(self) -> None:
        self._sprinkle("", _SCHEDULER)
        if self.chance(0.4):
            self.settings["resource-calculator"] = DOMINANT
            if self.chance(0.2):
                self.site["yarn.resource-types"] = "yarn.io/gpu"
        if self.mode == "free":
            self.settings["legacy-queue-mode.enabled"] = "false"
        for name, value in (
            ("yarn.scheduler.maximum-allocation-mb", "16384"),
            ("yarn.scheduler.maximum-allocation-vcores", "8"),
            ("yarn.resourcemanager.reservation-system.enable", "true"),
            ("yarn.resourcemanager.scheduler.monitor.enable", "true"),
        ):
            if self.chance(0.2):
                self.site[name] = value

    def _grow(self, path: str, labels: list[str], memory: int) -> None:
        random, depth = self.random, path.count(".")
        self._sprinkle(f"{path}.", _ANY_QUEUE)
        if depth and (depth == 3 or len(self._unused) < 20 or self.chance(0.7)):
            self._finish_leaf(path, labels)
            return
        self._sprinkle(f"{path}.", {"ordering-policy": ("utilization", "priority-utilization")})
        self._sprinkle(f"{path}.", {"auto-queue-creation-v2.enabled": ("true",)})
        self.set_children(path, list(dict.fromkeys(self.new_child(path) for _ in range(random.randint(1, 4)))))
        for label in ("", *labels):
            self.divide(path, label, memory)
        for child in self.children[path]:
            if labels and self.chance(0.5):
                self.settings[f"{child}.{LABELS}"] = ",".join(labels)
            self._grow(child, labels, memory // len(self.children[path]))

    def _finish_leaf(self, path: str, labels: list[str]) -> None:
        self.children[path] = []
        self._sprinkle(f"{path}.", _LEAF)
        self._sprinkle(f"{path}.", {"state": ("RUNNING", "STOPPED", "stopped")})
        if labels and self.chance(0.3):
            self.settings[f"{path}.default-node-label-expression"] = self.random.choice((*labels, " "))
        if self.chance(0.05):
            self.settings[f"{path}.reservable"] = "true"
            self._sprinkle(f"{path}.", {"reservation-window": ("1000",), "average-capacity": ("50",)})
        elif self.chance(0.07):
            self.settings[f"{path}.auto-create-child-queue.enabled"] = "true"
            template = "[memory=16,vcores=1]" if self.mode == "absolute" else "10"
            self.settings[f"{path}.leaf-queue-template.capacity"] = template
        elif self.chance(0.05):
            self.settings[f"{path}.auto-queue-creation-v2.enabled"] = "true"
            self.settings[f"{path}.auto-queue-creation-v2.template.capacity"] = "2w"

    def _map_users(self) -> None:
        leaf = self.random.choice(self.leaves())
        target = leaf if self.line >= (3, 3) and self.chance(0.5) else leaf.rpartition(".")[2]
        self.settings["queue-mappings"] = f"u:alice:{target}, g:ops:{target},u:%user:%user"
        if self.chance(0.3):
            rules = [
                {"type": "group", "matches": "ops", "policy": "custom", "customPlacement": target},
                {"type": "user", "matches": "*", "policy": "user", "parentQueue": "root", "fallbackResult": "skip"},
            ]
            self.settings["mapping-rule-format"] = "json"
            self.settings["mapping-rule-json"] = json.dumps({"rules": rules})
