"""Carries over how the given inventory reaches its hosts, apart from anything that may be a secret."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ....module_utils._secrets import has_password
from ....module_utils._slurm.hostlist import fold
from ..._ansible.ansible_internals import is_vaulted
from ..._ansible.ansible_releases import is_encrypted, origin_of
from ..._inventory.run import Run
from ..._inventory.yaml_writer import document
from ..inventory.groups import CONFIG_DIR
from .readings import Visit

_PUBLIC = re.compile(
    r"ansible_((ssh_)?(host|port|user|private_key_file|host_key_checking|pipelining|timeout)"
    r"|ssh_(args|common_args|extra_args|executable|transfer_method)|(scp|sftp)_extra_args"
    r"|connection|python_interpreter|remote_tmp|become(_method|_user|_exe|_flags)?)"
)
_OTHER = re.compile(
    r"ansible_(password|private_key\w*|(ssh|become|sudo|su|paramiko|docker|podman)_(?!host_key_\w+_public)\w+)"
)
# Jinja may read a vault, or a variable that the new inventory lacks.
_UNFIT = re.compile(r"\{[{%]|sshpass|://[^/\s]+@")
_ADDRESSES = ("ansible_host", "ansible_ssh_host")
# What the hosts that were read have in common here says nothing about the others.
_PARTICULAR = ("ansible_connection", "ansible_port", "ansible_ssh_port", "ansible_python_interpreter")


class Connections(NamedTuple):
    for_all: dict[str, Any]
    # host_vars, by relative path.
    files: dict[str, str]
    # For the closing message.
    advice: list[str]


def connections(run: Run, visits: Mapping[str, Visit], hosts: list[str], also: Collection[str] = ()) -> Connections:
    """`hosts` are those of the new inventory, and `visits` has the ones that the given inventory knows.

    `also` names further variables to carry over.
    """
    left: set[str] = set()
    own = {name: _variables(run, name, visits[name], left, also) for name in hosts if name in visits}
    unknown = [name for name in hosts if name not in visits]
    apart = (*_ADDRESSES, "yarn_web_url", *(_PARTICULAR if unknown else ()))
    shared = {
        key: value
        for key, value in next(iter(own.values()), {}).items()
        if key not in apart and all(_has(own[name], key, value, visits[name]) for name in own)
    }
    files = {
        f"host_vars/{name}.yml": document(rest)
        for name, variables in own.items()
        if (rest := {key: value for key, value in variables.items() if key not in shared})
    }
    advice = []
    if left:
        advice.append(
            f"Add {', '.join(sorted(left))} from your inventory. Values with secrets or Jinja are not copied."
        )
    if unknown:
        advice.append(
            f"Your inventory lacks {fold(unknown)}. If Ansible cannot reach them by name, add their ansible_host."
        )
    return Connections(shared, files, advice)


def _has(variables: Mapping[str, Any], key: str, value: Any, visit: Visit) -> bool:
    """A host that was not read is taken to have Slurm where the others do."""
    return bool(variables.get(key) == value) or (key.startswith("slurm_") and not visit.reading)


def _variables(run: Run, name: str, visit: Visit, left: set[str], also: Collection[str]) -> dict[str, Any]:
    """Adds the names of the variables that it does not copy to `left`."""
    variables: dict[str, Any] = {}
    given = run.host_variables(visit.host)
    for key in sorted(given):
        value, is_wanted = given[key], key in also or _PUBLIC.fullmatch(key)
        if key in also and isinstance(value, list) and all(map(_is_plain, value)):
            variables[str(key)] = ["".join(str(word)) for word in value]
        elif is_wanted and _is_plain(value):
            # Ansible's own kinds of text and number would not be written as plain YAML.
            variables[str(key)] = (
                value if isinstance(value, bool) else int(value) if isinstance(value, int) else "".join(value)
            )
        elif is_wanted or _OTHER.fullmatch(key):
            left.add(key)
    if visit.host != name and given.keys().isdisjoint(_ADDRESSES):
        variables["ansible_host"] = visit.host
    if visit.reading and visit.reading["config_dir"] != CONFIG_DIR:
        variables["slurm_config_dir"] = visit.reading["config_dir"]
    if visit.reading and visit.reading["bin_dir"]:
        variables["slurm_bin_dir"] = visit.reading["bin_dir"]
    return variables


def _is_plain(value: Any) -> bool:
    if is_encrypted(value) or not isinstance(value, (str, int)):
        return False
    origin = origin_of(value)
    if origin and os.path.isfile(origin.path) and is_vaulted(origin.path):
        return False
    return not _UNFIT.search(str(value)) and not has_password(str(value))
