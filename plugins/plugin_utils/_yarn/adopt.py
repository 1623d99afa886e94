"""Turns a site's queues into an inventory, and verifies that the inventory renders the same properties."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import Any

import yaml

from ...module_utils._findings import Finding, Place, error, has_errors, warning
from ...module_utils._secrets import has_password, is_named_like_password
from ...module_utils._yarn.hadoop.names import LABEL_SETTINGS, LABELS, PREFIX, short
from ...module_utils._yarn.hadoop.versions import NEWEST, Hadoop, UnknownVersionError
from ...module_utils._yarn.host.manager import DOWN, STANDBY
from ...module_utils._yarn.queues.model import STOPPED
from ...module_utils._yarn.queues.tree import queue_names
from ...module_utils._yarn.reading.config import VARIABLE
from ...module_utils._yarn.reading.xmlfile import Document, Properties, read_file, read_xml
from .._inventory.hiding import Secrets
from .._inventory.run import Run
from .._inventory.yaml_writer import Noted, Reference, document
from .._layers.merge import merge
from .._layers.rules import REPLACE, split_key
from .._layers.value import Value, from_plain
from .live.lines import are_same_rules
from .live.observed import Observed
from .model import Model, build_model, verdict_on, xml
from .properties import JSON_RULES, is_queue_name
from .sources import read_source
from .variables import BY_FULL_NAME, BY_LABEL, CHILDREN, GROUP, LAYERED, LISTS, MOVED_FROM, QUEUES, RULES, SCHEDULER

_HOSTS = f"[{GROUP}]\n# Put your ResourceManagers here, standbys included.\nresourcemanager.invalid\n"
_VARIABLES_FILE = f"group_vars/{GROUP}.yml"
_GUESSED = "The file does not name its Hadoop release, so this is the newest. Put yours here."
_HOST_NAME = re.compile(r"\w[\w.-]*")
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}|(?P<fraction>-?[0-9]+\.[0-9]+)")

Settings = dict[str, Any]


def adopt(path: str, hadoop_version: str = "") -> tuple[dict[str, str], list[Finding]]:
    """The inventory's files by relative path. After an error there are none."""
    try:
        hadoop = Hadoop(hadoop_version or NEWEST)
    except UnknownVersionError as problem:
        return {}, [error("variable-invalid", str(problem), Place("yarn_hadoop_version"))]
    source = read_source(path, hadoop)
    site = read_file(os.path.join(os.path.dirname(path), "yarn-site.xml"), hadoop).properties
    version = hadoop.version if hadoop_version else Noted(hadoop.version, _GUESSED)
    text, findings = _variables(source, site, hadoop, {"yarn_hadoop_version": version})
    return {"hosts": _HOSTS, _VARIABLES_FILE: text} if text else {}, findings


def adopt_manager(observed: Observed, hosts: Sequence[str], access: Settings) -> tuple[dict[str, str], list[Finding]]:
    """From a ResourceManager's store or file. `hosts` are the cluster's, and `access` the variables that reach it."""
    if observed.part == STANDBY or (observed.part == DOWN and observed.store):
        message = (
            f"{observed.host} is {observed.part}. Set adopt_host to the active ResourceManager, which has the queues."
        )
        return {}, [error("adopt-incomplete", message, Place("(adopt_host)"))]
    # For a standby's sake, a store goes on saying that a removed queue is stopped.
    own = {
        key: found
        for key, found in observed.properties.items()
        if not (observed.peers and found.value == STOPPED and _is_state_of_no_queue(key, observed))
    }
    source = Document(observed.place.file, own, [observed.damage] if observed.damage else [])
    variables = {**access, "yarn_hadoop_version": observed.hadoop.version}
    text, findings = _variables(source, observed.site, observed.hadoop, variables)
    listing = "".join(f"{line}\n" for line in (f"[{GROUP}]", *hosts))
    return {"hosts": listing, _VARIABLES_FILE: text} if text else {}, findings


def hosts_beside(run: Run, observed: Observed) -> list[str]:
    """The cluster's ResourceManagers: those of the given inventory, or else those that yarn-site.xml names."""
    group = run.task_vars["groups"].get(GROUP, ())
    names = {str(host): str(run.host_variables(host).get("yarn_cluster")) for host in group}
    listed = [host for host, name in names.items() if name == names.get(observed.host) and host != observed.host]
    named = (host for host in observed.peers or () if _HOST_NAME.fullmatch(host))
    return [observed.host, *(listed if observed.peers and listed else dict.fromkeys(named))]


def _is_state_of_no_queue(key: str, observed: Observed) -> bool:
    path, __, name = short(key).rpartition(".")
    return name == "state" and "template" not in key and path not in {**observed.queues, **observed.live}


def _variables(source: Document, site: Properties, hadoop: Hadoop, others: Settings) -> tuple[str, list[Finding]]:
    findings, path = list(source.findings), source.file
    properties = _with_site_variables(source.properties, site, findings)
    if not has_errors(findings):
        findings += verdict_on(Model("", {QUEUES: Value({}, Place(path))}, hadoop, properties, Secrets())).findings
    if has_errors(findings):
        return "", findings
    findings += _losses(properties, document(nest(properties)), hadoop, path)
    text = document({**others, **nest(_without_passwords(properties, findings))})
    return "" if has_errors(findings) else text, findings


def _with_site_variables(own: Properties, site: Properties, findings: list[Finding]) -> Properties:
    """An inventory is validated offline, so it needs the variables that the yarn-site.xml beside the file defines."""
    properties, unread = dict(own), list(own.values())
    for found in unread:
        for name in VARIABLE.findall(found.value):
            if name in site and name not in properties:
                properties[name] = site[name]
                unread.append(site[name])
                message = f"The queues use ${{{name}}}, so it is copied into {SCHEDULER}. Change it there from now on."
                findings.append(warning("adopt-copies-variable", message, site[name].place))
    return properties


def _without_passwords(properties: Properties, findings: list[Finding]) -> Properties:
    """An inventory goes into git, so a vaulted variable stands for each value that holds a password."""
    result = dict(properties)
    variables: set[str] = set()
    for key, found in properties.items():
        text = found.value.strip()
        if (is_named_like_password(key) and text and not VARIABLE.fullmatch(text)) or has_password(text):
            variable = "vault_yarn_" + re.sub(r"[^a-z0-9]+", "_", short(key).lower())
            while variable in variables:
                variable += "_2"
            variables.add(variable)
            result[key] = found._replace(value=Reference(variable))
            message = (
                f"{key} seems to hold a password, so it was left out, and the inventory is refused without it. "
                f"In its folder, run: ansible-vault encrypt_string --stdin-name {variable} >> {_VARIABLES_FILE}"
            )
            findings.append(warning("adopt-password-needed", message, found.place))
    return result


def _losses(original: Properties, text: str, hadoop: Hadoop, path: str) -> list[Finding]:
    """Takes the YAML the whole way back to properties."""
    findings: list[Finding] = []
    loaded = yaml.load(text, Loader=_Loader)
    merged = {name: merge(name, [from_plain(loaded[name], Place(path))], RULES, findings) for name in LAYERED}
    again = read_xml(xml(build_model("", merged, hadoop, findings).properties), path, hadoop).properties
    for key, found in {**again, **original}.items():
        texts = [side[key].value if key in side else None for side in (original, again)]
        is_same_list = key.endswith(f".{CHILDREN}") and texts[1] == ",".join(queue_names(texts[0] or ""))
        if texts[0] != texts[1] and not is_same_list and not are_same_rules(key, original, again):
            message = (
                f"{key!r} would not come out of the inventory unchanged. Correct its name or value, and adopt again."
            )
            findings.append(error("adopt-differs", message, found.place))
    return findings


class _Loader(yaml.SafeLoader):
    """Knows Ansible's tag for text that is not Jinja."""


_Loader.add_constructor("!unsafe", lambda __, node: node.value)


def nest(properties: Properties) -> Settings:
    """The two layered variables, by name."""
    left = {key: found.value for key, found in properties.items()}
    queues: dict[str, Settings] = {}
    root = _declare(f"{PREFIX}root", left, queues)
    scheduler: Settings = {}
    by_full_name: Settings = {}
    for key, text in left.items():
        owner = key.rpartition(".")[0]
        while owner and owner not in queues:
            owner = owner.rpartition(".")[0]
        name = key[len(owner) + 1 :] if owner else short(key)
        is_reserved = name in ((CHILDREN, BY_LABEL, MOVED_FROM) if owner else (BY_FULL_NAME,))
        if is_reserved or not name or name.startswith(PREFIX) or not key.startswith(PREFIX):
            by_full_name[_key(key)] = _value(key, text)
        else:
            _put(queues[owner] if owner else scheduler, name, text, takes_labels=bool(owner))
    for settings in queues.values():
        if CHILDREN in settings:
            settings[CHILDREN] = settings.pop(CHILDREN)
    if by_full_name:
        scheduler[BY_FULL_NAME] = by_full_name
    return {SCHEDULER: scheduler, QUEUES: {"root": root}}


def _declare(path: str, left: dict[str, str], queues: dict[str, Settings]) -> Settings:
    """A queue with its descendants. A list that no map can stand for, such as `a,a`, stays a plain property."""
    settings = queues[path] = {}
    names = queue_names(left.get(f"{path}.{CHILDREN}", ""))
    if names and len(set(names)) == len(names) and all(map(is_queue_name, names)):
        del left[f"{path}.{CHILDREN}"]
        settings[CHILDREN] = {_key(name): _declare(f"{path}.{name}", left, queues) for name in names}
    return settings


def _put(settings: Settings, name: str, text: str, takes_labels: bool) -> None:
    first, label, rest = [*name.split(".", 2), "", ""][:3]
    if takes_labels and first == LABELS and rest in LABEL_SETTINGS:
        settings, name = settings.setdefault(BY_LABEL, {}).setdefault(_key(label), {}), rest
    settings[_key(name)] = _value(name, text)


def _key(name: str) -> str:
    """A name that ends like an operator needs a real one after it."""
    return name + REPLACE if split_key(name)[1] else name


def _value(name: str, text: str) -> Any:
    """The plainest YAML that is written back as exactly this text, or for JSON as the same rules."""
    if name == JSON_RULES and (rules := _rules_as_map(text)):
        return rules
    if name in LISTS and "," in text and ",".join(RULES.split(text)) == text:
        return RULES.split(text)
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number["fraction"] else int(text)
        return value if str(value) == text else text
    return {"true": True, "false": False}.get(text, text)


def _rules_as_map(text: str) -> Settings | None:
    """None where a layer would change them, as it does a null or a key that ends like an operator."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    rules = data.get("rules") if isinstance(data, dict) and len(data) == 1 else None
    is_plain = isinstance(rules, list) and all(
        isinstance(rule, dict) and all(key.isalpha() and isinstance(value, (str, bool)) for key, value in rule.items())
        for rule in rules
    )
    # Hadoop replaces a variable before it reads the JSON.
    return data if rules and is_plain and "${" not in text else None
