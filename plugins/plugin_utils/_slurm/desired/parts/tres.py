"""AccountingStorageTRES: the resources that the nodes' GPUs, a limit or a weight need Slurm to track."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .....module_utils._findings import Place, did_you_mean
from .....module_utils._slurm.accounts.settings import ALIASES, SETTINGS, TRES
from .....module_utils._slurm.conf.config import Config
from .....module_utils._slurm.conf.values import split
from ...._layers.rules import REMOVE
from ...._layers.value import Value
from ...access.request import counts
from ...model.model import Model
from ...model.nodes import Node
from .part import Part

TRACKED = "AccountingStorageTRES"
# Slurm always tracks the resources whose names have no slash, and fs/disk.
_OPTIONAL = re.compile(r"(?i)(?:^|[,\s])((?!fs/disk=)(?:bb|fs|gres|ic|license)/[^,=\s]+)\s*=")
_LIMITS = {name.lower() for settings in SETTINGS.values() for name, kind in settings.items() if kind == TRES}
# Slurm measures these on GPUs, and no node declares them.
_MEASURED = ("gpumem", "gpuutil")


class TrackedResources(Part):
    label = "tracked resources"

    def is_on(self) -> bool:
        if self.explicit.mentions("AccountingStorageType"):
            return "slurmdbd" in self.explicit.text("AccountingStorageType")
        return bool(self.cluster.databases)

    def shape_nodes(self, nodes: dict[str, Node]) -> None:
        node_types = {node.node_type for node in nodes.values()}
        self._gres = {entry.partition(":")[0].lower() for each in node_types for entry in split(each.get("Gres"))}
        self._types = {name for each in node_types for name in counts(each.get("Gres").lower())}
        self._named: dict[str, Place] = {}
        wanted = []
        # With null a site asks for Slurm's own list. A limit cannot do without its resource, so that is still added.
        if TRACKED in self.explicit.values or not self.explicit.mentions(TRACKED):
            if "gpu" in self._gres and self.cluster.databases:
                wanted.append("gres/gpu")
            if weights := self.explicit.values.get("PriorityWeightTRES"):
                self._named.update(_named_in(weights))
            self._named.update(self._named_by("slurm_partitions", {"tresbillingweights"}))
        for variable in ("slurm_qos", "slurm_accounts", "slurm_users"):
            self._named.update(self._named_by(variable, _LIMITS))
        # Sorted, so that renaming a file of the inventory does not change slurm.conf.
        by_lower_name = {name.lower(): name for name in (*wanted, *sorted(self._named))}
        removed = self._removed_by_name()
        self._needed = [_spelt(name) for lower, name in by_lower_name.items() if lower not in removed]

    def defaults(self) -> dict[str, list[str]]:
        """They come before the items that the site adds with a plus."""
        return {TRACKED: self._needed} if self._needed else {}

    def additions(self) -> dict[str, list[str]]:
        listed = split(self.explicit.text(TRACKED))
        return {TRACKED: [name for name in self._needed if name.lower() not in listed]}

    def complete(self, model: Model) -> Config:
        """Slurm tracks any name, so a misspelt one would make a limit that never applies."""
        gres = (*self._gres, *self._types, *split(model.setting("GresTypes").lower()), *_MEASURED)
        known = {f"gres/{name}" for name in gres}
        known.update(f"license/{name}" for name in counts(model.setting("Licenses").lower()))
        for name, place in self._named.items():
            lower, plain = name.lower(), name.lower().partition(":")[0]
            # slurmd may detect the types, and a node that joins later may bring another.
            has_types = any(each.startswith(f"{plain}:") for each in known) and not model.setting("MaxNodeCount")
            if (lower if has_types else plain) in known:
                continue
            hint = did_you_mean(lower, sorted(each for each in known if not each.endswith(_MEASURED)))
            if lower.startswith("gres/") and not self.cluster.nodes_with("slurm_detect_gpus"):
                self._warning("value-ignored", f"No node has {name}, so this has no effect.{hint}", place)
            # slurmdbd serves the licences with an @.
            elif lower.startswith("license/") and "@" not in name:
                self._warning("value-ignored", f"Licenses lacks {name}, so this has no effect.{hint}", place)
        return model.config

    def _named_by(self, variable: str, settings: set[str]) -> Iterator[tuple[str, Place]]:
        maps = [self._peek(variable)]
        while maps:
            for key, value in maps.pop(0).entries().items():
                if ALIASES.get(key.lower(), key).lower() in settings:
                    yield from _named_in(value)
                elif value.is_map:
                    maps.append(value)

    def _removed_by_name(self) -> set[str]:
        """The items under `AccountingStorageTRES-`, with which a site says that it does not want one tracked."""
        removed: set[str] = set()
        for layer in self.explicit.layers:
            for key, value in (layer.value.data if layer.value.is_map else {}).items():
                if key.lower() == f"{TRACKED}{REMOVE}".lower():
                    removed.update(item for leaf in value.leaves() for item in split(str(leaf.data).lower()))
        return removed


def _named_in(value: Value) -> Iterator[tuple[str, Place]]:
    """The optional resources in a list of amounts or weights, which may be a map, a list or text."""
    texts = [f"{key}=" for key in value.entries()] if value.is_map else [str(leaf.data) for leaf in value.leaves()]
    return ((name, value.place) for text in texts for name in _OPTIONAL.findall(text))


def _spelt(name: str) -> str:
    kind, __, own = name.partition("/")
    return f"{kind.lower()}/{own}"
