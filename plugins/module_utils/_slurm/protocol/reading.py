"""What adopt asks each host of a running site, and the answer."""

from __future__ import annotations

from typing import TypedDict

from .surveys import Accounts, Reservations

# Ends the failure of a host that was taken for a controller. adopt then tries it as a ResourceManager.
NO_SLURM_CONF = "slurm.conf. Set slurm_config_dir to the folder of that file."


class ReadingRequest(TypedDict):
    is_controller: bool
    is_database: bool
    # The host's own variables. Where they are empty, the host finds them out.
    config_dir: str
    bin_dir: str
    # Where the controller has its slurm.conf.
    usual_dir: str
    # The files to look for beside slurm.conf, apart from those that have variables of their own.
    other_files: list[str]
    # Paths and wildcards that the controller's slurm.conf names as programs.
    programs: list[str]
    # The digests of the contents that need not be sent.
    known: list[str]


class ReadFile(TypedDict):
    # In base64, and without passwords. The digest is of this, and not of the file.
    content: str
    digest: str
    mode: int


class Reading(TypedDict):
    hostname: str
    config_dir: str
    bin_dir: str
    # False on a node that fetches its files from the controller.
    has_config: bool
    runs_slurmdbd: bool
    # By absolute path.
    files: dict[str, ReadFile]
    # What else the folder of slurm.conf has, apart from keys.
    unread: list[str]
    programs: list[str]
    # The rest is only from the controller.
    version: str
    runs_other_config: bool
    reservations: Reservations
    accounts: Accounts
