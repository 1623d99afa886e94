"""The one way in which a key gets to its hosts: a stage fetches it into memory, and a later request names it."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ....module_utils._host.munge import KEY as MUNGE_KEY
from ....module_utils._slurm.protocol.host_steps import HostStep, SecretSource, SecretsRequest
from ..._munge.key import KEY_SIZE
from ..._munge.plan import MungePlan, MungeWork
from ..engine.stages import Call, Rollback, Stage
from .hosts import HostSteps, host_stage, on_any_port


def fetch_stage(name: str, keys: Iterable[tuple[str, SecretSource]], witness: str, rollback: Rollback) -> Stage:
    """Gets each key through the host that is paired with it, and a munge credential from the witness, if any."""
    requests: dict[str, SecretsRequest] = {witness: {"keys": [], "makes_credential": True}} if witness else {}
    for host, source in keys:
        requests.setdefault(host, {"keys": [], "makes_credential": False})["keys"].append(source)
    return Stage(name, Call.SECRETS, requests, rollback)


def munge_source(cluster: str, is_held: bool) -> SecretSource:
    if is_held:
        return {"name": "munge", "path": str(MUNGE_KEY)}
    return {"name": "munge", "supplied_for": cluster, "size": KEY_SIZE}


def munge_stages(munge: MungePlan, rollback: Rollback) -> list[Stage]:
    """Gives the hosts that lack it the cluster's munge key, and has their munged load it."""
    source = (munge.choice.holder or munge.witness, munge_source(munge.cluster, bool(munge.choice.holder)))
    is_written = any(work.write_key for work in munge.work.values())
    return [
        fetch_stage("Get the munge key", [source] if is_written else [], "", rollback),
        host_stage("Install the munge key", {host: munge_steps(work) for host, work in munge.work.items()}, rollback),
    ]


def credential_stages(witness: str, hosts: Collection[str], rollback: Rollback) -> list[Stage]:
    """Verifies that every host decodes what another has signed."""
    steps: HostSteps = {host: [{"do": "decode_credential"}] for host in hosts}
    return [
        fetch_stage("Make a munge credential", [], witness if hosts else "", rollback),
        host_stage("Check the munge key", steps, rollback),
    ]


def munge_steps(work: MungeWork) -> list[HostStep]:
    steps: list[HostStep] = []
    if work.write_key:
        steps.append({"do": "install_key", "name": "munge", "path": str(MUNGE_KEY), "owner": "munge"})
    steps.append({"do": "enable", "unit": "munge"})
    if work.restart:
        steps.append({"do": "restart", "daemon": on_any_port("munge")})
    return steps
