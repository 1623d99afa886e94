"""Every use of a part of Ansible that is private, or that Ansible does not promise to keep.

When a new ansible-core breaks the collection, look here first. The tests that gather layers exercise each of these.
What differs between releases is in ansible_releases.py.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from types import FrameType
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.inventory.helpers import sort_groups
from ansible.inventory.manager import InventoryManager
from ansible.parsing.vault import VaultLib, is_encrypted_file
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.plugins import vars as built_in_plugins
from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import action_loader, vars_loader
from ansible.utils.vars import combine_vars
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from ansible.vars.plugins import _plugin_should_run

from .ansible_releases import facts_of, literal, variables_in_file
from .packed_modules import packed_once

_NEEDS_TERMINAL = r"(?i)\bsudo\b.*\b(?:tty|terminal)\b"
# The parts of Ansible that evaluate Jinja for a task or a play.
_EVALUATING = ("ansible.executor.", "ansible.playbook.", "ansible.plugins.strategy", "ansible.vars.manager")
_ROLE_EXTENSIONS = (".yml", ".yaml", ".json")
_lent_tasks: list[Any] = []
# By folder and name, a role's variables. Ansible has a copy for each use of the role, and those are one layer.
_role_variables: dict[tuple[str, str], Mapping[str, Any]] = {}


def inventory_of(manager: Any) -> Any:
    """Nothing public gives a group's depth and priority, on which precedence rests."""
    return manager._inventory


def has_hosts_within_limit(manager: Any, group: str) -> bool:
    """Whether a later play for this group would have a host."""
    inventory = inventory_of(manager)
    return group in inventory.groups and bool(inventory.get_hosts(group, ignore_restrictions=True))


def in_order_of_precedence(groups: Iterable[Any]) -> list[Any]:
    return list(sort_groups(groups))


def combined(lower: Mapping[str, Any], higher: Mapping[str, Any]) -> dict[str, Any]:
    """Two sets of variables as one, under the site's hash_behaviour."""
    variables: dict[str, Any] = combine_vars(lower, higher)
    return variables


def untemplated_host_variables(task_vars: Mapping[str, Any], host: str) -> dict[str, Any]:
    variables: dict[str, Any] = task_vars["hostvars"].raw_get(host)
    return variables


def task_variables(manager: Any, play: Any, task: Any, host: str) -> dict[str, Any]:
    """Lists only this host as the play's. Left to itself, Ansible lists the play's hosts anew for each of them."""
    variables: dict[str, Any] = manager.get_vars(
        play=play, host=inventory_of(manager).get_host(host), task=task, _hosts=[host], _hosts_all=[host]
    )
    return variables


def names_set_by_tasks(manager: Any, host: str) -> Iterator[str]:
    """The names of a host's facts, and of what set_fact, include_vars and register gave it."""
    facts = facts_of(manager, host)
    return map(str, chain(facts, manager._vars_cache.get(host, ()), manager._nonpersistent_fact_cache.get(host, ())))


@contextmanager
def lent_facts(manager: Any, facts: Callable[[str], Mapping[str, Any]]) -> Iterator[None]:
    """Meanwhile every host has these facts, also in `hostvars`. Facts that it really has come first."""
    own = manager._nonpersistent_fact_cache

    class WithFacts(dict[str, Any]):
        def get(self, host: str, __: Any = None) -> dict[str, Any]:
            gathered = set(facts_of(manager, host))
            gathered.update(["ansible_facts"] if "ansible_hostname" in gathered else ())
            return {**{name: fact for name, fact in facts(host).items() if name not in gathered}, **own.get(host, {})}

    manager._nonpersistent_fact_cache = WithFacts()
    try:
        yield
    finally:
        manager._nonpersistent_fact_cache = own


def has_other_vars_plugins() -> bool:
    """Whether any plugin but host_group_vars may give variables."""
    enabled = {name.removeprefix("ansible.builtin.") for name in constants.VARIABLE_PLUGINS_ENABLED}
    folders = {os.path.dirname(path) for path in vars_loader.all(path_only=True)}
    return enabled != {"host_group_vars"} or folders != {os.path.dirname(built_in_plugins.__file__)}


def vars_plugins() -> Iterator[Any]:
    """Those that Ansible asks for each task, in its order. None stands for host_group_vars."""
    for name in list(vars_loader._plugin_instance_cache):
        plugin = vars_loader.get(name)
        if plugin and plugin.ansible_name.removeprefix("ansible.builtin.") == "host_group_vars":
            yield None
        elif plugin and (_plugin_should_run(plugin, "task") or _plugin_should_run(plugin, "inventory")):
            yield plugin


def playbook_folders(manager: Any, task: Any) -> list[str]:
    """Where Ansible looks for group_vars beside the playbook. An ad hoc command has no such folder."""
    if task and constants.PLAYBOOK_VARS_ROOT != "top":
        return list(task.get_search_path()[: None if constants.PLAYBOOK_VARS_ROOT == "all" else 1])
    return [manager._loader.get_basedir()] if manager.safe_basedir else []


def running() -> tuple[Any, Any]:
    """The play and the task for which Jinja is being evaluated, or None. Ansible tells a lookup neither.

    A worker's task would not do, because Ansible's main process evaluates Jinja too, such as a task's name.
    """
    if _lent_tasks:
        return _lent_tasks[-1].get_play(), _lent_tasks[-1]
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals.get("__name__", "").startswith(_EVALUATING):
            names = frame.f_locals
            found = [names.get(name) for name in ("self", "task", "handler", "original_task", "play")]
            for each in (*found, getattr(found[0], "_task", None)):
                if isinstance(each, Task):
                    return each.get_play(), each
                if isinstance(each, Play):
                    return each, None
        frame = frame.f_back
    return None, None


@contextmanager
def as_if_running(manager: Any, folder: str, roles: Sequence[str]) -> Iterator[Any]:
    """Meanwhile lookups see the task that this gives. It follows the roles, in a playbook that lies in the folder."""
    loader = manager._loader
    own = loader.get_basedir()
    loader.set_basedir(folder)
    try:
        tasks = [{"ansible.builtin.meta": "noop"}]
        play = Play.load({"hosts": "all", "roles": list(roles), "tasks": tasks}, manager, loader)
        _lent_tasks.append(play.tasks[0].block[0])
        yield _lent_tasks[-1]
    finally:
        _lent_tasks.clear()
        loader.set_basedir(own)


def play_variables(play: Any) -> list[Mapping[str, Any]]:
    """Those of the play's own `vars` that import_playbook or vars_prompt has replaced, and then those in force."""
    written, final = (play.get_ds() or {}).get("vars"), play.get_vars()
    if not isinstance(written, Mapping):
        return [final]
    return [{name: raw for name, raw in written.items() if final.get(name) is not raw}, final]


def role_defaults(play: Any, task: Any) -> Iterator[Mapping[str, Any]]:
    """Each file of defaults that the task sees, lowest first. One that counts twice comes twice."""
    roles = _public_roles(play)
    if task and task._role:
        roles += [*task._role.get_all_dependencies(), *(task.get_dep_chain() or ()), task._role]
    for role in roles:
        yield from _role_files(role, "defaults", role._default_vars)


def role_and_task_variables(play: Any, task: Any) -> Iterator[Mapping[str, Any]]:
    """Each set that ranks between vars_files and include_vars, lowest first."""
    for role in _public_roles(play):
        yield from _role_files(role, "vars", role._role_vars)
    if task and task._role:
        for parent in task.get_dep_chain() or ():
            yield parent.vars
            yield from _role_files(parent, "vars", parent._role_vars)
        for role in (*task._role.get_all_dependencies(), task._role):
            yield from _role_files(role, "vars", role._role_vars)
        yield task._role.vars
    yield from (each.vars for each in _from_outermost(task))


def variables_set_by_tasks(manager: Any, host: str) -> list[Mapping[str, Any]]:
    """What include_vars gave the host, and then set_fact and register."""
    return [manager._vars_cache.get(host, {}), manager._nonpersistent_fact_cache.get(host, {})]


def parameters(task: Any) -> Iterator[Mapping[str, Any]]:
    """Those of the task's roles and includes, lowest first."""
    if task and task._role:
        yield from (role._role_params for role in (*(task.get_dep_chain() or ()), task._role))
    yield from (each.get_include_params() for each in _from_outermost(task))


def _public_roles(play: Any) -> list[Any]:
    """Those whose variables the whole play sees, each after its dependencies."""
    return [each for role in play.roles if role.public for each in (*role.get_all_dependencies(), role)]


def _from_outermost(task: Any) -> list[Any]:
    """The includes and blocks around a task, and the task."""
    return [*_from_outermost(task._parent), task] if task else []


def _role_files(role: Any, kind: str, together: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Of a folder such as defaults/main/, Ansible has kept only each variable's last definition."""
    folder, name = os.path.join(role._role_path, kind), role._from_files.get(kind) or "main"
    if not together or not os.path.isdir(os.path.join(folder, name)):
        return [_role_variables.setdefault((folder, name), together)] if together else []
    extensions = ["", *_ROLE_EXTENSIONS] if role._from_files.get(kind) else [*_ROLE_EXTENSIONS, ""]
    return [variables_in_file(role._loader, path) for path in role._loader.find_vars_files(folder, name, extensions)]


def extra_vars_as_typed() -> Sequence[str]:
    """The argument of each -e."""
    return context.CLIARGS.get("extra_vars") or ()


def is_vaulted(path: str | Path) -> bool:
    with open(path, "rb") as stream:
        return bool(is_encrypted_file(stream, count=len("$ANSIBLE_VAULT")))


def decrypted(loader: Any, content: bytes) -> bytes:
    """In memory. The loader's public way writes a temporary file, which a killed run leaves behind."""
    return bytes(loader._vault.decrypt(content))


def vault_passwords(loader: Any) -> list[bytes]:
    return [secret.bytes for __, secret in loader._vault.secrets or ()]


def vaulted_files_read(loader: Any) -> list[Any]:
    """The contents of the encrypted files of variables that Ansible has read so far."""
    files = loader._FILE_CACHE if vault_passwords(loader) else {}
    return [content for path, content in files.items() if os.path.isfile(path) and is_vaulted(path)]


@contextmanager
def watching_vaults(note: Callable[[bytes], None]) -> Iterator[None]:
    """Meanwhile `note` is given whatever Ansible decrypts."""
    own = VaultLib.decrypt_and_get_vault_id

    def decrypt(*arguments: Any, **options: Any) -> Any:
        answer = own(*arguments, **options)
        note(answer[0])
        return answer

    VaultLib.decrypt_and_get_vault_id = decrypt
    try:
        yield
    finally:
        VaultLib.decrypt_and_get_vault_id = own


def rejected_sources(inventory: Any, loader: Any, sources: Iterable[str]) -> list[str]:
    """Parses the sources again, into an inventory of its own. Ansible calls parse_source for each file of a folder."""
    rejected = []

    class Recorder(type(inventory)):  # type: ignore[misc]
        def parse_source(self, source: str, cache: bool = False) -> Any:
            is_parsed = super().parse_source(source, cache=cache)
            if not is_parsed and not os.path.isdir(source):
                rejected.append(source)
            return is_parsed

    recorder = Recorder(loader, parse=False)
    for source in filter(None, sources):
        recorder.parse_source(source, cache=True)
    return rejected


def task_on_inventory(loader: Any, folder: str, variables: Mapping[str, str]) -> tuple[Any, dict[str, Any]]:
    """A task and its variables, as a play on that inventory would have them. `variables` go to the group all."""
    inventory = InventoryManager(loader, sources=[folder])
    for name, value in variables.items():
        inventory.groups["all"].set_variable(name, literal(value))
    manager = VariableManager(loader, inventory)
    play = Play.load({"hosts": "all", "tasks": [{"ansible.builtin.meta": "noop"}]}, manager, loader)
    task = play.tasks[0].block[0]
    task_vars = manager.get_vars(play=play, host=next(iter(inventory.hosts.values())), task=task)
    task_vars.update(hostvars=HostVars(inventory, manager, loader), ansible_inventory_sources=[folder])
    return task, task_vars


def has_default_output() -> bool:
    """Whether Ansible's own callback prints the run, as opposed to one that the site has chosen."""
    return str(constants.DEFAULT_STDOUT_CALLBACK).rpartition(".")[2] == "default"


def shown_by_callback(lines: Sequence[str]) -> dict[str, Any]:
    """The part of a result that a callback prints at any verbosity, as it does for `debug`."""
    return {"msg": list(lines), "_ansible_verbose_always": True}


def diff_text(diffs: Sequence[Mapping[str, str]]) -> str:
    """As --diff prints them."""
    return str(CallbackBase()._get_diff(list(diffs)))


def is_shown_by_callback(result: Mapping[str, Any]) -> bool:
    return bool(result.get("_ansible_verbose_always"))


def run_module_unlogged(
    action: Any, name: str, arguments: Mapping[str, object], task_vars: Mapping[str, Any]
) -> dict[str, Any]:
    """Runs one of our modules, whose arguments and answers hold whole files."""
    with _unlogged(action, task_vars) as variables, packed_once(name):
        run = partial(action._execute_module, f"batchyard.cluster.{name}", dict(arguments), task_vars=variables)
        answer = dict(_piped(action, task_vars, run) or run())
    answer.pop("invocation", None)
    return answer


def _piped(action: Any, task_vars: Mapping[str, Any], run: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any] | None:
    """Without pipelining, Ansible puts a module's arguments into a file on each side, which a killed run leaves.

    None where the site has chosen for itself, or where sudo has refused to start the module without a terminal.
    """
    connection = action._connection
    # Other ways to become root may read from the pipe themselves.
    can_pipe = connection.has_option("pipelining") and (not connection.become or connection.become.name == "sudo")
    if not can_pipe or connection.get_option("pipelining"):
        return None
    # The task's own variables have Ansible's default as if the site had set it.
    own = untemplated_host_variables(task_vars, action._task.delegate_to or task_vars["inventory_hostname"])
    plugin = {"plugin_type": "connection", "plugin_name": connection._load_name}
    if constants.config.get_config_value_and_origin("pipelining", variables=own, **plugin)[1] != "default":
        return None
    connection.set_option("pipelining", True)
    try:
        answer = run()
    except AnsibleError as failure:
        if not re.search(_NEEDS_TERMINAL, str(failure)):
            raise
        return None
    finally:
        connection.set_option("pipelining", False)
    said = f"{answer.get('module_stdout')}{answer.get('module_stderr')}"
    return None if re.search(_NEEDS_TERMINAL, said) else answer


def run_other_action(action: Any, name: str, arguments: Mapping[str, Any], task_vars: Any) -> dict[str, Any]:
    """Runs an action plugin from within another, on the same connection."""
    task = action._task.copy()
    task.args = dict(arguments)
    other = action_loader.get(
        name,
        task=task,
        connection=action._connection,
        play_context=action._play_context,
        loader=action._loader,
        templar=action._templar,
        shared_loader_obj=action._shared_loader_obj,
    )
    with _unlogged(action, task_vars) as variables:
        return dict(other.run(task_vars=variables))


@contextmanager
def _unlogged(action: Any, task_vars: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A host would write a module's arguments to its journal, and at -vvv the connection would print the answer."""
    connection = action._connection._play_context
    was_unlogged, connection.no_log = connection.no_log, True
    try:
        yield {**task_vars, "ansible_no_target_syslog": True}
    finally:
        connection.no_log = was_unlogged
