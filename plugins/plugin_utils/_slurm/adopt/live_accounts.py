"""Declares the accounts, users and QOS that a running site lists, and verifies that site.yml would leave them alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._findings import Finding, Place, warning
from ....module_utils._slurm.host.controller.account_commands import BAR_SETTINGS
from ....module_utils._slurm.host.controller.accounts import Review, command_text, plain_request
from ....module_utils._slurm.messages import Accounts, AccountsRequest
from ..._inventory.run import Run
from .accounts import Declared, declare
from .dump import Entry

_COMMANDS_SHOWN = 10
_NAMES_SHOWN = 5


def declared_accounts(run: Run, live: Accounts, cluster: str, host: str, findings: list[Finding]) -> Declared | None:
    place = Place(f"(sacctmgr on {host})")
    declared = declare(run, _entries(live, cluster, place), place, findings)
    if declared and declared.accounts:
        request: AccountsRequest = {**plain_request(cluster, declared.accounts), "prunes": True}
        commands = Review(live, request, {}).commands
        # A bar only leads up to a removal.
        for command in [each for each in commands if tuple(each["settings"]) != BAR_SETTINGS][:_COMMANDS_SHOWN]:
            text = command_text({**command, "names": command["names"][:_NAMES_SHOWN]})
            message = f"With slurm_prune_accounts: true, site.yml would run `{text}`. The default leaves it."
            findings.append(warning("adopt-setting-left", message, place))
    return declared


def _entries(live: Accounts, cluster: str, place: Place) -> Iterator[Entry]:
    """In the order of a dump: each parent, and then what is directly under it."""

    def entry(kind: str, name: str, *rows: dict[str, str]) -> Entry:
        settings = {key: text for row in rows for key, text in row.items() if text and key != "Parent"}
        # Slurm describes a new account or QOS by its name.
        return Entry(
            kind, name, {key: text for key, text in settings.items() if (key, text) != ("Description", name)}, place
        )

    yield from (entry("qos", name, row) for name, row in live["qos"].items())
    yield entry("cluster", cluster, live["association"].get("root||", {}))
    under = defaultdict(list)
    for key, row in live["association"].items():
        account, user, partition = key.split("|")
        if user:
            under[account].append(entry("user", user, live["user"].get(user, {}), row, {"Partition": partition}))
        elif account != "root":
            under[row["Parent"].lower() or "root"].append(
                entry("account", account, live["account"].get(account, {}), row)
            )
    parents = ["root"]
    for parent in parents:
        yield entry("parent", parent)
        yield from under[parent]
        parents += [each.name for each in under[parent] if each.kind == "account"]
