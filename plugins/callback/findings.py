# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prints a run's findings as a compiler does, one on each line."""

from __future__ import annotations

DOCUMENTATION = r"""
name: findings
type: stdout
short_description: Print each finding on one line, for CI systems, editors and Git hooks
version_added: 0.1.0
author: The batchyard maintainers (!UNKNOWN)
description:
  - "Prints each finding once, as C(file:line: severity: message [code]), and nothing about plays and tasks."
  - Paths are relative to the current directory. A finding about a whole file is put at line 1.
  - It is meant for the playbooks C(batchyard.cluster.render), C(batchyard.cluster.diff) and
    C(batchyard.cluster.validate). With this callback C(render) needs no C(render_dir), and without one it only checks
    the inventory. C(diff) prints the plan after the findings.
  - The exit status is 0 if there are only warnings, and not 0 if there is an error.
  - The callback stops the run before its first task if Ansible cannot parse an inventory source, or a file in
    C(group_vars) or C(host_vars). It also fails a run in which no task ran, for example because of C(--limit).
  - To find such a source, the callback parses the inventory a second time. An inventory script therefore runs twice.
  - "A failure that is not a finding is printed as C(error: message), with the host's name unless that is localhost."
  - With other playbooks it also prints plans, summaries and the output of M(ansible.builtin.debug), but no progress.
requirements:
  - Set as the stdout callback, in C(ANSIBLE_STDOUT_CALLBACK) or in C(stdout_callback) of ansible.cfg.
seealso:
  - module: batchyard.cluster.slurm_validate
  - module: batchyard.cluster.yarn_validate
"""

EXAMPLES = r"""
# export ANSIBLE_STDOUT_CALLBACK=batchyard.cluster.findings
#
# Check an inventory:
#   ansible-playbook -i inventory batchyard.cluster.render
#
# Check a hand-written file:
#   ansible-playbook -i localhost, batchyard.cluster.validate -e validate_src=slurm.conf -e slurm_version=23.02
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.plugins.callback import CallbackBase

from ..module_utils._findings import ERROR, WARNING, Finding, Place, error, warning_lines
from ..module_utils._invisible import cause_of_broken_yaml
from ..plugin_utils._ansible.ansible_internals import inventory_of, is_shown_by_callback, rejected_sources
from ..plugin_utils._ansible.ansible_releases import field_of, text_of_file, variables_in_file

# Ansible's default inventory, which need not exist.
_DEFAULT_SOURCE = "/etc/ansible/hosts"
_NOTHING_RAN = "No task ran, so nothing was checked. Check --limit and --tags. The offline playbooks run on localhost."


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "batchyard.cluster.findings"

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()
        self._failed_items: dict[str, list[Mapping[str, Any]]] = {}
        self._has_started = False
        self._has_results = False

    def v2_playbook_on_play_start(self, play: Any) -> None:
        if self._has_started:
            return
        self._has_started = True
        findings = _unparsed_files(play)
        for finding in findings:
            self._print_finding(finding)
        if findings:
            # Ansible turns any other exception of a callback into a warning, and goes on.
            raise SystemExit(1)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._print_result(result)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        # In the newest ansible-core, the result of the whole loop does not say which items failed.
        self._failed_items.setdefault(field_of(result, "host").get_name(), []).append(field_of(result, "result"))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._print_result(result)
        for failure in self._failures(result):
            if not ignore_errors and not any(finding.severity == ERROR for finding in _findings(failure)):
                self._print_failure(ERROR, result, failure)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._has_results = True
        severity = WARNING if field_of(result, "task").ignore_unreachable else ERROR
        for failure in self._failures(result):
            self._print_failure(severity, result, failure)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        if not self._has_results:
            self._print_once(f"{ERROR}: {_NOTHING_RAN}")
            raise SystemExit(1)

    def _failures(self, result: Any) -> list[Mapping[str, Any]]:
        """The failed items of a loop, or else the task's own result."""
        return self._failed_items.pop(field_of(result, "host").get_name(), [field_of(result, "result")])

    def _print_result(self, result: Any) -> None:
        self._has_results = True
        returned = field_of(result, "result")
        # A module also gives its warning findings to Ansible as warnings.
        repeated: set[str] = set()
        for each in (returned, *_items(returned)):
            findings = _findings(each)
            repeated.update(warning_lines(findings))
            for finding in findings:
                self._print_finding(finding)
            if text := self._text(field_of(result, "task"), each):
                self._display.display(text)
        for warning in returned.get("warnings", ()):
            if warning not in repeated:
                self._display.warning(warning)

    def _text(self, task: Any, returned: Mapping[str, Any]) -> str:
        """The plan, a summary, or what debug shows. The files that render has written are not listed."""
        if task.action == "batchyard.cluster._render":
            return str(returned.get("changes", ""))
        if not is_shown_by_callback(returned) or _items(returned):
            return ""
        message = returned["msg"] if "msg" in returned else self._dump_results(returned)
        return "\n".join(map(str, message)) if isinstance(message, list) else str(message)

    def _print_finding(self, finding: Finding) -> None:
        # Editors and CI systems want a path from the repository's root, and always a line.
        file = os.path.normpath(finding.file).removeprefix(f"{os.getcwd()}/")
        message = " ".join(finding.message.splitlines())
        self._print_once(str(finding._replace(file=file, line=finding.line or 1, message=message)))

    def _print_failure(self, severity: str, result: Any, failure: Mapping[str, Any]) -> None:
        host = field_of(result, "host").get_name()
        causes = [str(failure[key]).strip() for key in ("msg", "stderr", "module_stderr", "censored") if key in failure]
        cause = "\n".join(filter(None, causes)) or f"The task '{field_of(result, 'task').get_name()}' failed."
        self._print_once(f"{severity}: {cause}" if host == "localhost" else f"{severity}: {host}: {cause}")

    def _print_once(self, line: str) -> None:
        if line not in self._printed:
            self._printed.add(line)
            self._display.display(line)


def _maps(returned: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    """Modules of other collections may return anything under the same key."""
    value = returned.get(key)
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []


def _items(returned: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The results of a loop."""
    return _maps(returned, "results")


def _findings(returned: Mapping[str, Any]) -> list[Finding]:
    return [Finding(**each) for each in _maps(returned, "findings") if set(each) == set(Finding._fields)]


def _unparsed_files(play: Any) -> list[Finding]:
    """Ansible only warns of a source that it cannot parse. For broken YAML in group_vars it may name no file."""
    manager, loader = play.get_variable_manager(), play.get_loader()
    inventory = inventory_of(manager)
    sources = manager.get_vars(play=play)["ansible_inventory_sources"]
    sources = [source for source in sources if source != _DEFAULT_SOURCE or os.path.exists(source)]
    findings = [_unparsed_source(loader, path) for path in rejected_sources(inventory, loader, sources)]
    paths = [os.path.abspath(source) for source in sources if os.path.exists(source)]
    folders = [*(path if os.path.isdir(path) else os.path.dirname(path) for path in paths), loader.get_basedir()]
    for folder in dict.fromkeys(folders):
        for kind, names in (("group_vars", inventory.groups), ("host_vars", {*inventory.hosts, "localhost"})):
            files = _variable_files(loader, os.path.join(folder, kind), names)
            findings += filter(None, (_broken_yaml(loader, path) for path in files))
    return findings


def _unparsed_source(loader: Any, path: str) -> Finding:
    if not os.path.exists(path):
        return error("inventory-unparsed", "This inventory source does not exist. Check the path.", Place(path))
    if path.endswith((".yml", ".yaml")) and (finding := _broken_yaml(loader, path)):
        return finding
    message = "Ansible cannot parse this inventory source. Its warning gives the cause. Fix the file, or move it away."
    return error("inventory-unparsed", message, Place(path))


def _variable_files(loader: Any, folder: str, names: Iterable[str]) -> Iterator[str]:
    entries = os.listdir(folder) if os.path.isdir(folder) else []
    for name in sorted({*entries, *(os.path.splitext(entry)[0] for entry in entries)}.intersection(names)):
        yield from map(os.fsdecode, loader.find_vars_files(folder, name))


def _broken_yaml(loader: Any, path: str) -> Finding | None:
    """Any other failure, such as a missing vault password, is left for Ansible to report."""
    try:
        variables_in_file(loader, path)
    except AnsibleError as failure:
        cause: BaseException | None = failure
        while cause and not isinstance(cause, yaml.YAMLError):
            cause = cause.__context__
        if cause:
            mark = getattr(cause, "problem_mark", None)
            line = mark.line + 1 if mark else None
            if invisible := cause_of_broken_yaml(text_of_file(loader, path), line):
                return error("inventory-unparsed", f"This is not valid YAML. {invisible[1]}", Place(path, invisible[0]))
            if isinstance(cause, yaml.MarkedYAMLError):
                return error("inventory-unparsed", f"This is not valid YAML: {cause.problem}.", Place(path, line))
    return None
