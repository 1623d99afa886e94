"""The name by which Slurm knows an inventory host."""

from __future__ import annotations

import ipaddress


def short_name(host: str) -> str:
    """The first label of a name. An address stays whole."""
    if host[:1].isdigit() or ":" in host:
        try:
            return str(ipaddress.ip_address(host))
        except ValueError:
            pass
    return host.partition(".")[0]
