"""Names the settings of a configuration that a ResourceManager's report cannot confirm."""

from __future__ import annotations

import re
from collections.abc import Collection

from ....module_utils._yarn.hadoop.names import LABELS, SCHEDULER_SETTINGS, short
from ....module_utils._yarn.host.queues import ABOUT, ROOT, Statuses, ancestors
from ....module_utils._yarn.host.report import TEMPLATE_TAGS
from ....module_utils._yarn.queues.leaves import APPLICATIONS, QUEUE_APPLICATIONS
from ....module_utils._yarn.reading.config import Config

# Hadoop reports each form of a capacity apart.
_FORMS = {
    "weight": "capacity",
    "resources": "capacity",
    "capacity-vector": "capacity",
    "maximum-resources": "maximum-capacity",
}
_LABEL = re.compile(rf"^{LABELS}\.[^.]*\.")


def unreported(config: Config, expected: Statuses, live: Statuses) -> list[str]:
    """The names of the configuration's settings that no comparison covers."""
    reported = {name for queue in live.values() for name in queue.settings}
    compared = {
        path: {name_in_file(name) for name in queue.settings if _is_among(name, reported)}
        for path, queue in expected.items()
    }
    anywhere = {"queues", "state"}.union(*compared.values())
    if "maximum-allocation-mb" in anywhere and config.hadoop.inherits_allocation:
        anywhere.add("maximum-allocation")
    derived = any(queue.settings.get(APPLICATIONS, "").startswith(ABOUT) for queue in expected.values())
    names = set()
    for key in config.own:
        path = next((path for path in ancestors(short(key)) if path in compared), "")
        name = short(key)[len(path) + 1 :] if path else short(key)
        name = next((template for template in TEMPLATE_TAGS if f".{template}." in key), name)
        if not path and name in (APPLICATIONS, QUEUE_APPLICATIONS):
            is_covered = derived and config.hadoop.since(SCHEDULER_SETTINGS[name].since)
        elif path and name.endswith("capacity"):
            is_covered = name in compared[path] or (path == ROOT and name.rpartition(".")[2] == "capacity")
        else:
            # A parent's setting shows in the leaves that inherit it.
            is_covered = name in anywhere or _LABEL.sub("", name) in anywhere
        is_read = key.startswith("yarn.") and (path or not name.startswith(f"{ROOT}."))
        if is_read and not is_covered:
            names.add(re.sub(r"^user-settings\..*", "user-settings", _LABEL.sub(f"{LABELS}.*.", name)))
    return sorted(names)


def name_in_file(name: str) -> str:
    """The name in the file of a setting that Hadoop reports."""
    start, dot, last = name.rpartition(".")
    return start + dot + _FORMS.get(last, last)


def _is_among(name: str, reported: Collection[str]) -> bool:
    return name in reported or ("partitions" in reported and _LABEL.sub("", name) in reported)
