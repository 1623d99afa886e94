"""Keeps jobs off the partitions that an administrator has closed, when slurmctld forgets their states.

slurmctld does remember a drained node. Only a running one can drain it, and by then it could have started jobs. So a
stopped slurmctld is first started on a slurm.conf that declares those states, for as long as the drain takes.
"""

from __future__ import annotations

import re
import stat
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from ...._host import storage
from ...._host.commands import wait_until
from ...conf.syntax import PAIR, rewritten, with_includes
from ...hostlist import expand
from ...live.reasons import DRAINED_FOR_CHANGE, is_down
from ...protocol.records import ClusterRecord
from ..client import Client, controller_client

_REGISTRATION_SECONDS = 10


def drain_nodes(client: Client, names: Collection[str]) -> None:
    """What an administrator has drained is left, so that it stays drained."""
    nodes = (name for name, node in client.nodes().items() if name in names and not node["closed"])
    # Slurm refuses to drain a node that is only planned, and no job can start on one.
    client.set_nodes(nodes, "DRAIN", DRAINED_FOR_CHANGE, may_be_refused=True)


def restart_slurmctld(restart: Callable[[], None]) -> None:
    """Calls `restart`, and before that drains the nodes that the run has had to leave undrained."""
    if due := (storage.load_if_intact("cluster", ClusterRecord) or {}).get("undrained"):
        config = Path(due["config_dir"], "slurm.conf").resolve()
        content, status = config.read_bytes(), config.stat()
        mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
        storage.write(config, with_states(with_includes(config), due["states"]).encode(), mode, owner)
        try:
            restart()
            client, names = controller_client(Path(due["config_dir"]), due["bin_dir"]), set(expand(due["nodes"]))
            wait_until(lambda: not _may_return(client, names), _REGISTRATION_SECONDS, client.clock)
            drain_nodes(client, names)
        finally:
            storage.write(config, content, mode, owner)
    restart()


def _may_return(client: Client, names: Collection[str]) -> bool:
    """A node that is DOWN is not drained, and ReturnToService may put it back into service once it registers."""
    return any(name in names and is_down(node) and not node["registered"] for name, node in client.nodes().items())


def with_states(config: str, states: Mapping[str, str]) -> str:
    """slurm.conf with these states for its partitions. Slurm takes the last of two values on a line."""

    def with_state(line: str) -> str | None:
        lead = PAIR.match(line)
        state = states.get(lead[3] or lead[4]) if lead and lead[1].lower() == "partitionname" else None
        escaped = re.sub(r"[\\#]", r"\\\g<0>", line.rstrip())
        return f"{escaped} State={state}" if state else None

    return rewritten(config, with_state)
