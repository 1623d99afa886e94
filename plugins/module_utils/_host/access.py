"""How a host is reached: its SSH login rules and its firewall."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .commands import require, run

_PAM_FILES = ("/etc/pam.d/sshd", "/etc/pam.d/common-session", "/etc/pam.d/password-auth")


def pam_files(is_wanted: bool) -> dict[str, str]:
    """Their text, where it is to be edited or has been."""
    texts = {path: Path(path).read_text(encoding="utf-8") for path in _PAM_FILES if os.path.isfile(path)}
    return texts if is_wanted or any("batchyard.cluster" in text for text in texts.values()) else {}


def login_users(named: str) -> list[str]:
    """The account that Ansible says it logged in as, and the one that sudo saw."""
    return sorted({named, os.environ.get("SUDO_USER", "")} - {""})


def open_ports() -> list[str]:
    """The TCP ports that firewalld's default zone has open, both now and after a reboot."""
    listed = (run("firewall-cmd", *when, "--list-ports").out for when in ((), ("--permanent",)))
    now, later = ([port_range(text) for text in re.findall(r"([\d-]+)/tcp", each)] for each in listed)
    common = (range(max(a.start, b.start), min(a.stop, b.stop)) for a in now for b in later)
    return sorted({f"{ports[0]}-{ports[-1]}" for ports in common if ports})


def port_range(text: str) -> range:
    """Reads a port, or a range such as 60001-63000."""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    return range(numbers[0], numbers[-1] + 1) if numbers else range(0)


def is_covered(ports: str, ranges: list[str]) -> bool:
    """firewalld does not list a port that one of its ranges holds."""
    missing = port_range(ports)
    for each in sorted(map(port_range, ranges), key=lambda each: each.start):
        missing = range(each.stop, missing.stop) if missing.start in each else missing
    return not missing


def open_up(ports: list[str]) -> None:
    """Twice, and no reload, which would drop the site's own temporary rules."""
    for when in ((), ("--permanent",)):
        require(
            run("firewall-cmd", *when, *(f"--add-port={port}/tcp" for port in ports)),
            "firewalld could not open the ports",
        )
