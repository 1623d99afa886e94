"""The commands that change accounts, as a plan shows them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..protocol.surveys import AccountCommand
from .account_commands import line
from .loopholes import DISABLE, SCRONTAB

# More commands of one kind are folded, and so are more names in one command.
_COMMANDS, _NAMES = 12, 50
_EXAMPLES, _EXAMPLE_NAMES = 2, 5


def command_text(command: AccountCommand) -> str:
    if command["entity"] != SCRONTAB:
        return f"sacctmgr {line(command)}"
    entries = f"the scrontab entries of {command['names'][0]}"
    if command["verb"] == DISABLE:
        return f"disable {entries}, and let a run that is under way finish"
    return f"submit {entries} again in an account that stays, or else disable those in one that goes"


def folded(commands: Sequence[AccountCommand]) -> list[str]:
    """A few lines for any number of users. A command that gives a privilege is always shown whole."""
    kinds = defaultdict(list)
    for position, command in enumerate(commands):
        if not _gives_privilege(command):
            kinds[_kind(command)].append(position)
    texts = dict(enumerate(map(command_text, commands)))
    for (verb, entity, settings), positions in kinds.items():
        if len(positions) <= _COMMANDS:
            texts.update({position: _shortened(commands[position], _NAMES) for position in positions})
            continue
        first, *rest = positions[_EXAMPLES:]
        texts.update({position: _shortened(commands[position], _EXAMPLE_NAMES) for position in positions[:_EXAMPLES]})
        names = {name for position in (first, *rest) for name in commands[position]["names"]}
        changed = f" that set {', '.join(settings)}" if settings else ""
        texts[first] = f"and {len(rest) + 1} more of `{verb} {entity}`{changed}, for {len(names)} names"
        for position in rest:
            del texts[position]
    return list(texts.values())


def _kind(command: AccountCommand) -> tuple[str, str, tuple[str, ...]]:
    settings = tuple(setting.partition("=")[0] for setting in command["settings"])
    return command["verb"], command["entity"], settings if command["verb"] == "modify" else ()


def _gives_privilege(command: AccountCommand) -> bool:
    given = (setting.lower() for setting in command["settings"] if setting != "AdminLevel=none")
    return (command["verb"], command["entity"]) == ("add", "coordinator") or any(
        setting.startswith(("adminlevel=", "flags=usersarecoords")) for setting in given
    )


def _shortened(command: AccountCommand, most: int) -> str:
    names = command["names"]
    if len(names) <= most:
        return command_text(command)
    return f"{command_text({**command, 'names': [*names[:_EXAMPLE_NAMES], '...']})} ({len(names)} names)"
