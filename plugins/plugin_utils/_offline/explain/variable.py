"""Explains a variable of the site's own roles for one host, as the lookup layered would merge it in a play."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from ....module_utils._findings import Finding, did_you_mean
from ....module_utils._slurm.software.operating_systems import System
from ..._ansible import ansible_internals
from ..._ansible.ansible_releases import Evaluator, as_template, literal, text_of_file, variables_in_file
from ..._inventory.jinja_text import templates_in
from ..._inventory.layered import LOOKUP, LayeredVariable
from ..._inventory.run import Run
from ..._inventory.scope import Scope
from ..._inventory.sizes import size_of
from ..._layers.records import BadMergeBy, MergeBy
from ..._layers.rules import Rules
from .question import BadQuestion
from .variable_table import table_of

_VARIABLES = ("defaults", "vars")
_MAX_BYTES = 1 << 20
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)
_ARGUMENT = re.compile(r"\s*(below|merge_by)\s*=(.*)", re.DOTALL)
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_NAME_SYSTEM = "If it needs the host's system, name that, as in -e render_os=Debian-13."
_UNSEEN = "A play's own variables, and what its tasks set, are not seen here. For those, give the lookup explain=true."


def explained(run: Run, query: str, host: str, role: str) -> tuple[str, list[Finding]]:
    """`query` is a variable's name, perhaps with keys after it. Raises BadQuestion."""
    name = query.partition(".")[0]
    if not name.isidentifier():
        raise BadQuestion("explain_host needs a variable. Name one with -e explain=NAME, or explain=NAME.KEY.")
    if not run.inventory.get_host(host):
        raise BadQuestion(f"The inventory has no host {host}.{did_you_mean(host, run.task_vars['groups']['all'])}")
    roles = role.split(",") if role else _roles_with(run, name)
    try:
        with ansible_internals.as_if_running(run.manager, str(Path.cwd()), roles) as task:
            play = task.get_play()
            if not role:
                _check_choice(play.roles, name)
            variables = ansible_internals.task_variables(run.manager, play, task, host)
            scope = Scope(play, task, {**variables, **_assumed_facts(variables), **_within(play.roles)}, run.templar)
            arguments, notes = _arguments(scope, name)
            merge_by = MergeBy(arguments.get("merge_by"))
            stack = LayeredVariable(scope, name, arguments.get("below"), merge_by, is_offline=True).stack()
            merged, findings = stack.merged(Rules(), with_origins=True)
    except (AnsibleError, BadMergeBy) as failure:
        raise BadQuestion(f"{name} cannot be explained: {getattr(failure, 'message', failure)}") from None
    if not merged:
        hint = did_you_mean(name, map(str, variables)) or " If a role defines it, name that with -e explain_role=ROLE."
        raise BadQuestion(f"Nothing defines {name} for {host}.{hint}")
    names = ", ".join(Path(each.get_name()).name for each in play.roles)
    title = f"For {host}, with the role {names}" if names else f"For {host}, without a role's defaults"
    return "\n".join([title, table_of(name, merged, (), query, stack.hide), "", *notes, _UNSEEN]), findings


def _roles_with(run: Run, name: str) -> list[str]:
    """The paths of the site's roles that define the variable."""
    inventories = [Path(folder) for folder in run.inventory_folders()]
    tops = [Path.cwd(), *inventories, *(folder.parent for folder in inventories)]
    homes = [*(top / "roles" for top in tops), *map(Path, constants.DEFAULT_ROLES_PATH)]
    # Of two roles with one name, Ansible takes the first.
    roles = {role.name: role for home in reversed(homes) for role in sorted(home.glob("*/"))}
    return [
        str(role)
        for role in roles.values()
        if any(isinstance(each, Mapping) and name in each for each in _contents(run, _files(role, _VARIABLES)))
    ]


def _check_choice(roles: list[Any], name: str) -> None:
    """Leaves only the role that depends on all the others, because nothing says which of several the host has."""
    needed = {each.get_role_path() for role in roles for each in role.get_all_dependencies()}
    roles[:] = [role for role in roles if role.get_role_path() not in needed]
    if len(roles) > 1:
        names = ", ".join(sorted(Path(role.get_role_path()).name for role in roles))
        raise BadQuestion(f"Several roles define {name}: {names}. Name the host's with -e explain_role=ROLE.")


def _files(role: Path, folders: Iterable[str]) -> list[Path]:
    return [path for folder in folders for path in sorted((role / folder).rglob("*"))]


def _contents(scope: Scope, paths: Iterable[Path], is_yaml: bool = True) -> Iterator[Any]:
    for path in (path for path in paths if not is_yaml or path.suffix in ("", *constants.YAML_FILENAME_EXTENSIONS)):
        # Ansible reports a file that it needs and cannot read.
        with suppress(AnsibleError, OSError, UnicodeError):
            if path.is_file() and path.stat().st_size <= _MAX_BYTES:
                yield (variables_in_file if is_yaml else text_of_file)(scope.loader, str(path))


def _within(roles: list[Any]) -> dict[str, Any]:
    """What Ansible tells the tasks of a role, if there is only one."""
    if len(roles) != 1:
        return {}
    path = roles[0].get_role_path()
    return {"role_path": path, "role_name": Path(path).name, "ansible_search_path": [path, str(Path.cwd())]}


def _assumed_facts(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Those by which an OS map is chosen, if render_os names a system."""
    if "render_os" not in variables:
        return {}
    system = System.named(str(variables["render_os"]))
    if not system:
        raise BadQuestion("render_os is unknown. Write one such as Debian-13 or RedHat-9.")
    texts = {"os_family": system.family, "distribution": system.distribution}
    if release := system.release:
        texts.update(distribution_version=release, distribution_major_version=release.partition(".")[0])
    facts = {name: literal(text) for name, text in texts.items()}
    top_level = {f"ansible_{name}": fact for name, fact in facts.items()}
    return {**top_level, "ansible_facts": {**variables.get("ansible_facts", {}), **facts}}


def _arguments(scope: Scope, name: str) -> tuple[dict[str, Any], list[str]]:
    """The values of `below` and `merge_by` where the site calls the lookup, and a note on each that is left out."""
    call = re.compile(rf"""{re.escape(LOOKUP)}["']\s*,\s*["']{name}["']""")
    texts = (_COMMENT.sub("", text) for text in _templates(scope))
    calls = [dict(_split(text[found.end() :])) for text in texts for found in call.finditer(text)]
    chosen = next(filter(None, calls), {})
    evaluator = Evaluator(scope.templar, scope.loader, scope.task_vars)
    arguments, notes = {}, []
    if not calls:
        notes.append("No call of the lookup was found, so neither below= nor merge_by= is used here.")
    elif any(each != chosen for each in calls):
        shown = " and ".join(f"{argument}=" for argument in chosen)
        notes.append(f"The lookup is called in several ways. This is the first call that has {shown}.")
    for argument, expression in chosen.items():
        try:
            arguments[argument] = evaluator.value_of(as_template(f"{{{{ {expression} }}}}"))
        except AnsibleError:
            notes.append(
                f"The lookup's {argument}= is left out, because it cannot be evaluated offline. {_NAME_SYSTEM}"
            )
    if "below" in arguments and not scope.task_vars.get("ansible_facts"):
        notes.append(f"The lookup's below= was evaluated without the host's facts. {_NAME_SYSTEM}")
    return arguments, notes


def _templates(scope: Scope) -> list[str]:
    """The Jinja of the host's variables, of its roles, and of the playbooks in the working directory."""
    roles = [Path(each.get_role_path()) for top in scope.play.roles for each in (top, *top.get_all_dependencies())]
    files = [path for role in roles for path in _files(role, (*_VARIABLES, "tasks", "handlers"))]
    written = [raw for key, raw in scope.task_vars.items() if key not in ("groups", "hostvars", "vars")]
    playbooks = (each for each in _contents(scope, sorted(Path.cwd().glob("*.y*ml"))) if isinstance(each, list))

    def jinja_in(values: Iterable[Any]) -> list[str]:
        return [text for raw in values if not size_of(raw).fault for text in templates_in(raw)]

    return [
        *jinja_in([*written, *_contents(scope, files)]),
        *(text for role in roles for text in _contents(scope, _files(role, ["templates"]), is_yaml=False)),
        *jinja_in(playbooks),
    ]


def _split(arguments: str) -> Iterator[tuple[str, str]]:
    """From the text of a call, up to its closing parenthesis."""
    depth, start = 0, 0
    for token in _TOKEN.finditer(arguments):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth < 0 or (depth == 0 and token[0] == ","):
            if found := _ARGUMENT.match(arguments, start, token.start()):
                yield found[1], found[2].strip()
            start = token.end()
        if depth < 0:
            return
