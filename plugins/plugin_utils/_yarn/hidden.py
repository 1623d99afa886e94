"""Which properties are secret, now or in an earlier file, and the file without them."""

from __future__ import annotations

import re
from itertools import accumulate
from urllib.parse import quote, unquote

from ...module_utils._secrets import HIDDEN, is_named_like_password
from ...module_utils._yarn.hadoop.names import LABELS, short
from ...module_utils._yarn.host.queues import Statuses
from ...module_utils._yarn.reading.xmlfile import Properties
from .._inventory.hiding import Secrets
from .model import Model, xml

_MARK = re.compile(r"<!-- From a vault: (\S+) -->\n")


def secret_names(secrets: Secrets, properties: Properties) -> list[str]:
    """Without the scheduler's prefix."""
    return [short(key) for key in properties if secrets.has(short(key)) or is_named_like_password(key)]


def follows_from(names: list[str], queue: str, setting: str) -> bool:
    """Whether one of these properties is a setting of the queue, or of a parent, whose name has that pattern."""
    if not names:
        return False
    paths = "|".join(map(re.escape, accumulate(queue.split("."), "{}.{}".format)))
    own = re.compile(rf"(?:{paths})\.(?:{LABELS}\.[^.]+\.|[\w.-]*template\.)?[\w-]*(?:{setting})[\w-]*")
    return any(map(own.fullmatch, names))


def has_hidden_figures(model: Model, names: list[str], queue: str) -> bool:
    """Whether what the queue or one of its users gets would give a secret away."""
    return model.secrets.has("memory") or follows_from(names, queue, "capacity|limit|maximum-a")


def add_earlier(secrets: Secrets, properties: Properties, text: str = "") -> None:
    """What an earlier file has for a secret property is a secret too. `text` is that file."""
    secrets.add_earlier([unquote(name).lower(), ""] for name in _MARK.findall(text))
    names = set(secret_names(secrets, properties))
    for key, found in properties.items():
        if short(key) in names:
            secrets.add_earlier_value(short(key), found.value)


def hidden_drift(model: Model, live: Statuses, lines: list[str]) -> list[str]:
    """Each line starts with a queue's path, and has what the ResourceManager runs with beside what it should."""
    secrets, names = model.secrets, secret_names(model.secrets, model.properties)
    for path, status in live.items():
        for name, text in status.settings.items():
            if f"{path}.{name}" in names:
                secrets.add_earlier_value(f"{path}.{name}", text)
                secrets.add_earlier_value(f"{path}.{name}", text.removesuffix(".0"))
    return [secrets.hide_values_of((n for n in names if n.startswith(f"{line.split()[0]}.")), line) for line in lines]


def file_text(model: Model, properties: Properties) -> str:
    """The live file names its vaulted properties, so that they stay hidden once the inventory has dropped them."""
    now = {name for name, owner in model.secrets.names() if not owner}

    def is_vaulted(key: str) -> bool:
        """A file for the time of a change may still have a value that was vaulted earlier."""
        is_earlier = key not in model.properties or model.properties[key].value != properties[key].value
        return short(key).lower() in now or (is_earlier and model.secrets.has(short(key)))

    names = (quote(short(key)).replace("--", "-%2D") for key in properties if is_vaulted(key))
    return xml(properties) + "".join(f"<!-- From a vault: {name} -->\n" for name in names)


def unmarked(text: str) -> str:
    return _MARK.sub("", text)


def shown_xml(secrets: Secrets, properties: Properties) -> str:
    names = set(secret_names(secrets, properties))
    return xml(
        {
            key: found._replace(value=HIDDEN if short(key) in names else secrets.hide(found.value))
            for key, found in properties.items()
        }
    )
