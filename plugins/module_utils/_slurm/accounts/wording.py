"""The commands that change accounts, as a plan shows them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..._wording import grouped, some
from ..protocol.surveys import AccountCommand, Accounts
from .account_commands import line, quoted
from .loopholes import DISABLE, SCRONTAB
from .settings import SHORT_NAMES

# More commands of one kind are folded, and so are more names in one command.
_COMMANDS, _NAMES = 12, 50
_EXAMPLES, _EXAMPLE_NAMES = 2, 5
_LONG_NAMES = {short: name for name, short in SHORT_NAMES.items()}


def command_text(command: AccountCommand) -> str:
    if command["entity"] != SCRONTAB:
        return f"sacctmgr {line(command)}"
    entries = f"the scrontab entries of {command['names'][0]}"
    if command["verb"] == DISABLE:
        return f"disable {entries}, and let a run that is under way finish"
    return f"submit {entries} again in an account that stays, or else disable those in one that goes"


def folded(commands: Sequence[AccountCommand], live: Accounts | None = None) -> list[str]:
    """A few lines for any number of users. A command that gives a privilege is always shown whole.

    With the `live` rows, a command that changes settings is followed by what they were.
    """
    kinds = defaultdict(list)
    for position, command in enumerate(commands):
        if not _gives_privilege(command):
            kinds[_kind(command)].append(position)
    texts, counted = dict(enumerate(map(command_text, commands))), set()
    for (verb, entity, settings), positions in kinds.items():
        if len(positions) <= _COMMANDS:
            texts.update({position: _shortened(commands[position], _NAMES) for position in positions})
            continue
        first, *rest = positions[_EXAMPLES:]
        texts.update({position: _shortened(commands[position], _EXAMPLE_NAMES) for position in positions[:_EXAMPLES]})
        names = {name for position in (first, *rest) for name in commands[position]["names"]}
        changed = f" that set {', '.join(settings)}" if settings else ""
        texts[first] = f"and {len(rest) + 1} more of `{verb} {entity}`{changed}, for {len(names)} names"
        counted.add(first)
        for position in rest:
            del texts[position]
    return [
        text if position in counted or not live else text + _earlier(commands[position], live)
        for position, text in texts.items()
    ]


def _earlier(command: AccountCommand, live: Accounts) -> str:
    """As a comment, in the form NAME=VALUE, in which a vaulted value is found and hidden."""
    if command["verb"] != "modify":
        return ""
    rows = {name: _live_row(command, name.lower(), live) for name in command["names"]}
    parts = []
    for setting in command["settings"]:
        key = setting.partition("=")[0].rstrip("+-")
        had = ((row.get(_LONG_NAMES.get(key, key), ""), name) for name, row in rows.items() if row is not None)
        # sacctmgr shows a user without privileges as AdminLevel=None.
        values = grouped(("" if (key, text) == ("AdminLevel", "None") else text, name) for text, name in had)
        if values:
            whose = {text: f" for {some(names, _EXAMPLES)}" if len(rows) > 1 else "" for text, names in values.items()}
            parts.append(some((quoted(f"{key}={text or 'unset'}") + whose[text] for text in values), _EXAMPLE_NAMES))
    return f"  # was {'; '.join(parts)}" if parts else ""


def _live_row(command: AccountCommand, name: str, live: Accounts) -> Mapping[str, str] | None:
    where = dict(each.partition("=")[::2] for each in command["where"])
    if "account" in where:
        return live.get("association", {}).get(f"{where['account']}|{name}|{where.get('partition', '')}")
    if command["entity"] == "account" and where:
        return live.get("association", {}).get(f"{name}||")
    return live.get(command["entity"], {}).get(name)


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
