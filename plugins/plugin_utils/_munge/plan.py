"""Works out what each host needs so that the whole cluster holds one munge key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._findings import Finding, Place, error
from ...module_utils._slurm.protocol.surveys import HostSurvey
from .._inventory.inventory import Inventory
from .key import Choice, choose_key, supplied_key

# munge refuses a credential that is more than 300 seconds from its own clock.
_MAX_SKEW = 240


class MungeWork(NamedTuple):
    install: bool
    write_key: bool
    restart: bool
    enable: bool


class MungePlan(NamedTuple):
    cluster: str
    choice: Choice
    # Only the hosts that need something.
    work: dict[str, MungeWork]
    # The host whose credential every other must decode.
    witness: str
    findings: list[Finding]


def plan_munge(
    inventory: Inventory, cluster: str, hosts: Sequence[str], surveys: Mapping[str, HostSurvey], in_play: Sequence[str]
) -> MungePlan:
    """`hosts` has the controllers first, `surveys` those that were reached, and `in_play` those that may change."""
    choice, findings = choose_key(surveys, supplied_key(inventory, hosts), inventory.place)
    findings += [*_unseen_holders(inventory, choice, hosts, surveys), *host_findings(surveys, inventory.place)]
    work = {host: _work(surveys[host], choice) for host in in_play}
    sound = (host for host, survey in surveys.items() if host in work or not any(_work(survey, choice)))
    return MungePlan(
        cluster, choice, {host: each for host, each in work.items() if any(each)}, next(sound, ""), findings
    )


def _work(survey: HostSurvey, choice: Choice) -> MungeWork:
    munge, unit = survey["munge"], survey["units"]["munge"]
    has_key = bool(choice.fingerprint) and munge["fingerprint"] == choice.fingerprint
    return MungeWork(
        install=not unit["exists"] or not munge["installed"],
        write_key=not (has_key and munge["tidy"] and munge["managed"]),
        restart=not (has_key and munge["loaded"] and unit["running"]) or unit["outdated"],
        enable=not unit["enabled"],
    )


def _unseen_holders(
    inventory: Inventory, choice: Choice, hosts: Sequence[str], surveys: Mapping[str, HostSurvey]
) -> Iterator[Finding]:
    """A new key is safe only once the hosts that would hold an old one have been seen to hold none."""
    members = set(hosts)
    for group, who in (("slurm_controller", "controller"), ("slurm_compute", "compute node")):
        desired = [host for host in inventory.groups.get(group, []) if host in members]
        if not choice.holder and desired and not any(host in surveys for host in desired):
            message = (
                f"No {who} of this cluster was reached ({desired[0]} is one), so the run cannot tell whether the "
                f"cluster has a munge key, and no key will be generated. Include a {who} in the run."
            )
            yield error("key-unknown", message, inventory.place)


def host_findings(surveys: Mapping[str, HostSurvey], place: Place) -> Iterator[Finding]:
    """Finds what would stop munged, or make it refuse other hosts' credentials, and that no run repairs."""
    yield from clock_findings(surveys, place)
    for host, survey in surveys.items():
        for directory in survey["munge"]["unsafe_directories"]:
            message = (
                f"munged will not start on {host}, because users other than root can change {directory}. "
                f"Run there: chown root {directory}; chmod go-w {directory}"
            )
            yield error("directory-unsafe", message, place)


def clock_findings(surveys: Mapping[str, HostSurvey], place: Place) -> Iterator[Finding]:
    first = next(iter(surveys), "")
    for host, survey in surveys.items():
        (low, high), (first_low, first_high) = survey["clock"], surveys[first]["clock"]
        skew = max(low - first_high, first_low - high)
        if skew > _MAX_SKEW:
            message = (
                f"The clock of {host} is {skew:.0f} seconds {'ahead of' if low > first_high else 'behind'} that of "
                f"{first}, and munge rejects credentials with that much clock skew. "
                "Synchronise the clocks, with chrony for example."
            )
            yield error("clock-skew", message, place)
