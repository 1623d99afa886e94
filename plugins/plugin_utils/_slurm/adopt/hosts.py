"""Writes the inventory's hosts file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.hostlist import natural_key
from .groups import COMPUTE, HOST_NAME, Alike

_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)")


def service_hosts(meant: Meaning, database_host: str = "") -> dict[str, list[str]]:
    """By group. A machine that is also a node goes by the node's name, so that it is one host.

    `database_host` is the machine that slurmdbd.conf calls localhost, if that is not the controller.
    """
    nodes = defaultdict(list)
    for name, values in meant.nodes.items():
        nodes[values.get("NodeHostname", name)].append(name)
    controllers = [entry.partition("(")[0] for entry in meant.settings["SlurmctldHost"]]
    databases = [meant.slurmdbd[key] for key in ("DbdHost", "DbdBackupHost") if key in meant.slurmdbd]
    groups = {
        "slurm_controller": controllers,
        "slurm_database": [(database_host or controllers[0]) if name == "localhost" else name for name in databases],
    }
    return {
        group: list(dict.fromkeys(nodes[name][0] if len(nodes[name]) == 1 else name for name in names))
        for group, names in groups.items()
        if names
    }


def hosts_file(services: dict[str, list[str]], kinds: list[Alike], meant: Meaning) -> str:
    sections = {group: [_line(name, meant) for name in names] for group, names in services.items()}
    members: dict[str, list[str]] = defaultdict(list)
    for kind in kinds:
        if kind.are_hosts:
            members[kind.group or COMPUTE] += kind.names
    for group, names in members.items():
        aliases = {name: line for name in names if (line := _line(name, meant)) != name}
        sections[group] = [*ranges([name for name in names if name not in aliases]), *aliases.values()]
    if children := [group for group in members if group != COMPUTE]:
        sections[f"{COMPUTE}:children"] = children
    sections["slurm_login"] = ["# slurm.conf does not name the hosts that only submit jobs. Add them here."]
    return "\n".join("".join(f"{line}\n" for line in (f"[{group}]", *lines)) for group, lines in sections.items())


def ranges(names: list[str]) -> Iterator[str]:
    """Ansible's own notation, c[01:16], which is not Slurm's."""
    numbers = defaultdict(list)
    for name in sorted(names, key=natural_key):
        if parts := _LAST_NUMBER.fullmatch(name):
            numbers[parts[1], parts[3]].append(parts[2])
        else:
            yield name
    for (before, after), texts in numbers.items():
        # 10 continues 09 and 9 alike, but Ansible wants both ends of a padded range to be as wide.
        widths: dict[str, int] = {}
        for text in sorted(texts, key=lambda text: (len(text), text)):
            widths[text] = len(text) if text != str(int(text)) else widths.get(f"{int(text) - 1:0{len(text)}}", 0)
        ordered = sorted((width, int(text), text) for text, width in widths.items())
        for __, run in groupby(enumerate(ordered), key=lambda item: (item[1][0], item[1][1] - item[0])):
            first, *rest = (text for __, (__, __, text) in run)
            yield f"{before}[{first}:{rest[-1]}]{after}" if rest else f"{before}{first}{after}"


def _line(name: str, meant: Meaning) -> str:
    """A node's name that is not its hostname is known only to Slurm, so Ansible needs another."""
    values = meant.nodes.get(name, {})
    address = values.get("NodeAddr", values["NodeHostname"]) if "NodeHostname" in values else ""
    return f"{name} ansible_host={address}" if HOST_NAME.fullmatch(address) else name
