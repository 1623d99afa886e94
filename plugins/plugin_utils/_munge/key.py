"""Decides which munge key a cluster has."""

from __future__ import annotations

import base64
import binascii
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ...module_utils._findings import Finding, Place, error
from ...module_utils._host.keys import fingerprint
from ...module_utils._slurm.protocol.surveys import HostSurvey
from ...module_utils._wording import grouped, some
from .._inventory.declared import MUNGE
from .._inventory.inventory import FileTooLarge, Inventory, UnusableFile
from .._inventory.options import Options

_OPTIONS = {name: MUNGE[name] for name in ("munge_key", "munge_key_file")}
KEY_SIZE = 128
_SIZES = range(32, 1025)
_SAFE_PLACE = "keep it outside the folder that -i names, as in ../keys/munge.key"
# It does not show the value, which may be the key.
_NOT_FOUND = (
    "(or slurm_munge_key) names a file that was not found. "
    f"Correct the path, and {_SAFE_PLACE}. If the value is the key itself, give it as munge_key, in base64."
)


class Supplied(NamedTuple):
    key: bytes
    place: Place


class Choice(NamedTuple):
    """The key is a holder's, or else the supplied one, or else, with no fingerprint, still to be generated."""

    fingerprint: str = ""
    holder: str = ""


def supplied_key(inventory: Inventory, hosts: Sequence[str]) -> Supplied | None:
    options = Options(inventory, _OPTIONS, hosts)
    name: Literal["munge_key", "munge_key_file"] = "munge_key_file" if options["munge_key_file"] else "munge_key"
    if not options[name]:
        return None
    key: bytes | None
    if options["munge_key"] and options["munge_key_file"]:
        key, fault = None, f"is set, and so is munge_key at {options.place('munge_key')}. Keep one."
    elif name == "munge_key_file":
        key, fault = None, _NOT_FOUND
        try:
            key = inventory.file(options[name], _SIZES[-1])
        except FileTooLarge:
            fault = "has more than 1024 bytes, and munge takes 32 to 1024. Make a key with `mungekey`."
        except UnusableFile as cause:
            fault = f"names {options[name]}, which {cause}"
        inventory.report_if_exposed(options[name], options.place(name))
    else:
        key = _decoded(options[name])
        fault = "is not base64. Make it with `base64 -w0 munge.key`, or give a path as munge_key_file."
    if key is not None and len(key) in _SIZES:
        return Supplied(key, options.place(name))
    if key is not None:
        fault = f"has {len(key)} bytes, and munge takes 32 to 1024. Make a key with `mungekey`."
    inventory.findings.append(error("key-invalid", f"{name} {fault}", options.place(name)))
    return None


def _decoded(text: str) -> bytes | None:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        return None


def choose_key(
    surveys: Mapping[str, HostSurvey], supplied: Supplied | None, place: Place
) -> tuple[Choice, list[Finding]]:
    """A running cluster keeps its key, and a new one gets the supplied key. `surveys` has the controllers first."""
    held, findings = _key_in_use(surveys, supplied, place)
    if supplied and held and held.fingerprint != fingerprint(supplied.key):
        message = (
            f"The supplied munge key is not the one that the cluster uses (on {held.holder}). "
            "Run the playbook batchyard.cluster.rotate_keys to install it, or remove the variable."
        )
        findings.append(error("key-differs", message, supplied.place))
    return held or Choice(fingerprint(supplied.key) if supplied else ""), findings


def _key_in_use(
    surveys: Mapping[str, HostSurvey], supplied: Supplied | None, place: Place
) -> tuple[Choice | None, list[Finding]]:
    """Finds none on a new cluster. A key that a package made, or that came with an image, does not count."""
    keyed = {host: survey for host, survey in surveys.items() if survey["munge"]["fingerprint"]}
    controllers = [host for host in keyed if _runs(keyed[host], "slurmctld")]
    nodes = [host for host in keyed if _runs(keyed[host], "slurmd")]
    stopped_controllers = [host for host in keyed if _was_controller(keyed[host])]
    managed = [host for host in keyed if keyed[host]["munge"]["managed"]]
    # A key file that was overwritten behind a running munged is not what that munged uses.
    trusted_nodes = [host for host in nodes if keyed[host]["munge"]["loaded"]] or nodes
    witnesses = (
        [host for host in controllers if keyed[host]["munge"]["loaded"]][:1]
        or ([*controllers, *stopped_controllers][:1] if len(_by_key(keyed, trusted_nodes)) != 1 else [])
        or trusted_nodes
        or [host for host in managed if keyed[host]["munge"]["loaded"]]
        or managed
    )
    by_key = _by_key(keyed, witnesses)
    if supplied and fingerprint(supplied.key) in by_key:
        return Choice(fingerprint(supplied.key), by_key[fingerprint(supplied.key)][0]), []
    findings = []
    if len(by_key) > 1:
        groups = "; ".join(some(hosts) for hosts in by_key.values())
        message = (
            f"No slurmctld is running, and the other hosts hold {len(by_key)} different munge keys ({groups}). "
            "Give the cluster's key as munge_key or munge_key_file."
        )
        findings.append(error("key-disputed", message, place))
    return next((Choice(key, hosts[0]) for key, hosts in by_key.items()), None), findings


def _by_key(surveys: Mapping[str, HostSurvey], hosts: list[str]) -> dict[str, list[str]]:
    return grouped((surveys[host]["munge"]["fingerprint"], host) for host in hosts)


def _runs(survey: HostSurvey, daemon: str) -> bool:
    """Debian starts slurmd when it is installed, and it waits there without a configuration."""
    return bool(survey["units"][daemon]["running"] and (survey["slurm"]["configured"] or survey["record"]))


def _was_controller(survey: HostSurvey) -> bool:
    controller = survey["controller"]
    return bool(controller and (controller["saved_name"] or survey["munge"]["managed"]))
