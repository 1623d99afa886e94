"""How a host is reached: its SSH login rules and its firewall."""

from __future__ import annotations

import os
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
    now, later = (set(run("firewall-cmd", *when, "--list-ports").out.split()) for when in ((), ("--permanent",)))
    return sorted(port.removesuffix("/tcp") for port in now & later if port.endswith("/tcp"))


def open_up(ports: list[str]) -> None:
    """Twice, and no reload, which would drop the site's own temporary rules."""
    for when in ((), ("--permanent",)):
        require(run("firewall-cmd", *when, *(f"--add-port={port}/tcp" for port in ports)), "firewalld refused")
