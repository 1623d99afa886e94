"""Finds the configless nodes that could not store their new slurm.conf.

Such a slurmd registers with the old file, and only slurmctld's log tells. So does one that was asked to register just
before it got the new file. A node is therefore judged by a registration that we ask for.
"""

from __future__ import annotations

from collections.abc import Collection

from ...._host import logs
from ...._host.commands import wait_until
from ...live.reasons import is_asleep
from ..client import Client


class KeptFiles:
    def __init__(self, client: Client, log: logs.Follower, unproven: Collection[str], seconds: float) -> None:
        """`unproven` are the nodes that nothing shows to have registered since the change."""
        self._client, self._log, self._seconds = client, log, seconds
        self._suspects = set(unproven)

    def among(self, names: Collection[str]) -> dict[str, str]:
        """The cause, by node. One that is out of service cannot be asked, and stays a suspect for a later call."""
        if not names:
            return {}
        self._suspects |= self._named()
        due = self._suspects.intersection(names)
        nodes = self._client.nodes() if due else {}
        asked = {name for name, node in nodes.items() if name in due and not node["closed"] and not is_asleep(node)}
        if not asked:
            return {}
        # For a node that is in service, this does nothing but ask for a registration.
        self._client.set_nodes(asked, "UNDRAIN", may_be_refused=True)
        silent = set(asked)

        def have_registered() -> bool:
            silent.intersection_update(self._client.awaited_nodes())
            return not silent

        wait_until(have_registered, self._seconds)
        named = self._named()
        self._suspects = self._suspects - asked | silent | named
        return {
            **dict.fromkeys(silent, "it did not register when it was asked to"),
            **dict.fromkeys(named & asked, "it has kept its old files; is its disk full?"),
        }

    def _named(self) -> set[str]:
        return set(logs.OTHER_FILE.findall(self._log.new_text()))
