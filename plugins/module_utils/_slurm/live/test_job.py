"""Who runs the test job, and the name of all that is made for it while it runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from ..protocol.surveys import Accounts

# Every Linux has this user, and it is no person.
NOBODY = "nobody"
# Of the account, and the start of the names of the reservations and partitions. Surveys leave all of these out.
FOR_TEST = "batchyard_test"
LONGEST_MINUTES = 10
# A site may give the root account limits that stop every job, and lift them for each of its own accounts.
ASSOCIATION = {"Fairshare": "0", "MaxJobs": "100", "MaxSubmitJobs": "100", "MaxWall": str(LONGEST_MINUTES)}
# In MiB. A batch script and its srun run in this much.
AMPLE_MEMORY = 256
DEFAULT_MEMORY, MOST_MEMORY = ("DefMemPerCPU", "DefMemPerNode"), ("MaxMemPerCPU", "MaxMemPerNode")


def memory_in(settings: Mapping[str, object], keys: Iterable[str]) -> list[int]:
    """The amounts that these settings give. 0 and UNLIMITED give none."""
    texts = (str(settings.get(key, "")) for key in keys)
    return [int(text) for text in texts if text.isdecimal() and int(text)]


def option_value(options: Sequence[str], name: str, letter: str) -> str:
    """The value that sbatch's options give to --name or -letter, or an empty string."""
    found = re.findall(rf"(?m)^(?:--{name}[=\n]|-{letter}\n?)(.+)", "\n".join(options))
    return str(found[-1]) if found else ""


def is_nobody(member: str) -> bool:
    """Of a user in our account. Where Slurm refuses the name, the user goes by the uid."""
    return member == NOBODY or member.isdecimal()


def without_test_rows(accounts: Accounts) -> Accounts:
    """They are there while a test job runs, and after a run that was killed meanwhile."""
    if FOR_TEST not in accounts["account"]:
        return accounts
    members = (key.split("|")[1] for key in accounts["association"] if key.startswith(f"{FOR_TEST}|"))
    ours = {FOR_TEST, *filter(is_nobody, members)}
    return {
        entity: {name: row for name, row in rows.items() if entity == "qos" or ours.isdisjoint(name.split("|")[:2])}
        for entity, rows in accounts.items()
    }
