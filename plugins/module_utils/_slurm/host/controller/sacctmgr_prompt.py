"""Gives sacctmgr its commands on standard input, where no other user of the host can read them."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from ...._host.commands import Result
from ...accounts.account_commands import line
from ...protocol.surveys import AccountCommand
from ..client import Client

_NAMES_PER_LINE = 500
# A sacctmgr that was built without readline cuts a line after 4,095 bytes.
_LINE_BYTES = 4000
_SECONDS, _SECONDS_PER_LINE = 900, 10
# readline takes its input for keys even from a pipe, and would turn the bytes of a letter such as ü into commands.
_INPUTRC = "set convert-meta off\nset input-meta on\nset output-meta on\n"
_PROMPT = "sacctmgr: "


def parts(commands: Iterable[AccountCommand]) -> Iterator[AccountCommand]:
    """The same commands, each with no more names than fit a line."""
    for command in commands:
        room = _LINE_BYTES - len(line({**command, "names": []}).encode())
        longest = max(len(name.encode()) for name in command["names"])
        count = max(1, min(_NAMES_PER_LINE, room // (longest + 1)))
        for start in range(0, len(command["names"]), count):
            yield {**command, "names": command["names"][start : start + count]}


def run_all(client: Client, commands: Iterable[AccountCommand]) -> None:
    """sacctmgr goes on after a command that fails, so the caller must read what has become of them."""
    # One sacctmgr reads the names of the QOS only once.
    for __, some in itertools.groupby(parts(commands), lambda each: (each["verb"], each["entity"]) == ("add", "qos")):
        enter(client, [line(command) for command in some])


def failure(client: Client, command: AccountCommand) -> str:
    """Runs one command that fits a line, and returns why it has failed, if it has."""
    text = line(command)
    done = enter(client, [text])
    said = " ".join(done.said.replace(text, "").replace(_PROMPT.strip(), "").split())
    return "" if done.ok else f"`sacctmgr {text}` failed: {said}"


def enter(client: Client, lines: Sequence[str]) -> Result:
    with tempfile.NamedTemporaryFile("w", encoding="ascii", prefix="batchyard-") as inputrc:
        inputrc.write(_INPUTRC)
        inputrc.flush()
        # On so wide a screen readline echoes each line in one piece.
        width = max(len(text.encode()) for text in lines) + 2 * len(_PROMPT)
        return client.run_once(
            "sacctmgr",
            "--immediate",
            stdin="".join(f"{text}\n" for text in lines),
            env={"INPUTRC": inputrc.name, "TERM": "dumb", "COLUMNS": str(width)},
            timeout=_SECONDS + _SECONDS_PER_LINE * len(lines),
        )
