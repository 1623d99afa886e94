"""Every daemon that a cluster's hosts may run. To add one, add a row to DAEMONS."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, IntEnum, auto
from typing import NamedTuple

SLURMDBD_PORT = 6819
# Slurm's default for StorageLoc.
SLURMDBD_DATABASE = "slurm_acct_db"


class RequiredAction(IntEnum):
    """What it takes to put a change of Slurm's files into effect. Each includes those before it."""

    NOTHING = 0
    RECONFIGURE = 1
    RESTART_CONTROLLER = 2
    RESTART_ALL = 3
    # slurmctld stays down until every slurmd has the new file.
    RESTART_TOGETHER = 4


class StartOrder(Enum):
    # Started while the database is prepared for slurmdbd.
    DATABASE = auto()
    BEFORE_CONTROLLER = auto()
    CONTROLLER = auto()
    # After slurmctld, except where both must restart together and the node has its own slurm.conf.
    NODE = auto()
    AFTER_CONTROLLER = auto()


class DaemonSpec(NamedTuple):
    # The least action that restarts it. None for a daemon that reads none of Slurm's files.
    restarted_by: RequiredAction | None
    order: StartOrder = StartOrder.AFTER_CONTROLLER
    # The keys that it reads only when it starts, by their names in slurm_rotate.
    keys: tuple[str, ...] = ()
    # The cluster's hosts in this inventory group run it. Slurm's own daemons have none: the model places them.
    group: str = ""
    # With a group: its packages by OS family, and the TCP port that shows it is up and that firewalld opens.
    packages: Mapping[str, tuple[str, ...]] = {}
    port: int = 0


# By the name of the systemd unit, in the order in which one host restarts them for a new key.
DAEMONS = {
    "mariadb": DaemonSpec(None, StartOrder.DATABASE),
    "slurmdbd": DaemonSpec(RequiredAction.RESTART_TOGETHER, StartOrder.BEFORE_CONTROLLER, ("slurm", "jwt")),
    "slurmctld": DaemonSpec(RequiredAction.RESTART_CONTROLLER, StartOrder.CONTROLLER, ("slurm", "jwt")),
    "slurmd": DaemonSpec(RequiredAction.RESTART_ALL, StartOrder.NODE, ("slurm",)),
    "sackd": DaemonSpec(RequiredAction.RESTART_ALL, keys=("slurm",)),
    "slurmrestd": DaemonSpec(RequiredAction.RESTART_CONTROLLER, keys=("slurm",)),
}


def drop_in(daemon: str) -> str:
    """The file that adapts the daemon's unit. A host's record lists it for each daemon that a run has set up."""
    return f"/etc/systemd/system/{daemon}.service.d/batchyard.conf"
