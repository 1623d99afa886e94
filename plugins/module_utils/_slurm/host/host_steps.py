"""Does what a stage asks of any host, in one call. The table names the function for each step."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Optional

from ..._host import access, daemons, files, keys, munge, packages, pins, software
from ..._host.commands import HostError, StillWorking, explained
from ..._host.storage import DamagedRecord
from ..protocol.host_steps import (
    CHECKS,
    CREDENTIAL,
    CheckVersions,
    HostRequest,
    HostStep,
    InstallWithDnf,
    MoveKey,
    OpenPorts,
    PinRelease,
    PlainStep,
    PutFiles,
    RestoreFiles,
    SetTimer,
    StartDaemon,
    UnitStep,
    WriteFiles,
    WriteKey,
)
from .backup import archives, dumps
from .node import conversion, database, departure, health_check, password, paths, spank
from .node.closed_start import restart_slurmctld
from .runner import take_steps

if TYPE_CHECKING:
    from ..protocol.changes import StageResult

# A call that takes over from another also looks at what the daemon said between the two.
_LOOK_BACK_SECONDS = 60
# Each function takes its step, and may return lines for the summary.
_Table = Mapping[str, Callable[[Any], Optional["StageResult"]]]


def apply(request: HostRequest, secrets: Mapping[str, str], first_step: int = -1) -> StageResult:
    """Stops at the first step that fails, except in a rollback. `first_step` is where an earlier call has left off."""
    host = Host(request, secrets, time.time() - (_LOOK_BACK_SECONDS if first_step >= 0 else 0))
    steps, result = request["steps"], host.result
    if failures := take_steps(steps, max(0, first_step), host.take, lambda __: request["is_rollback"], result):
        result["error"] = "\n".join(map(explained, failures))
    return result


class Host:
    """Its methods are the steps that need more than their own fields."""

    def __init__(self, request: HostRequest, secrets: Mapping[str, str], since: float) -> None:
        self._request = request
        self._secrets = secrets
        self._since = since
        self.result: StageResult = {"changed": any(step["do"] not in CHECKS for step in request["steps"])}

    def take(self, step: HostStep) -> None:
        self.result.update(self.table()[step["do"]](step) or {})

    def table(self) -> _Table:
        return {
            "create_user": software.create_user,
            "pin_release": _pin_release,
            "install_with_dnf": _install_with_dnf,
            "check_versions": _check_versions,
            "check_shared_state": paths.check_shared_state,
            "write_files": _write_files,
            "put_files": _put_files,
            "restore_files": _restore_files,
            "depart": departure.depart,
            "decode_credential": self._decode_credential,
            **dict.fromkeys(("install_key", "stage_key"), self._write_key),
            **dict.fromkeys(("switch_key", "switch_key_back", "discard_key_copies"), _move_key),
            "open_ports": _open_ports,
            **dict.fromkeys(("stop", "retire", "enable"), _change_unit),
            "restart": self._restart,
            "start": self._start,
            "await_conversion": _await_conversion,
            "confirm_slurmdbd": self._confirm_slurmdbd,
            "set_timer": _set_timer,
            "clear_timer": _clear_timer,
            "run_health_check": health_check.run_once,
            "check_spank_plugins": spank.check,
            "prepare_database": database.prepare,
            "check_database": database.require_cluster,
            "check_external_database": dumps.require_cluster,
            "dump_database": dumps.dump,
            "load_database": dumps.load,
            "check_backup": dumps.check,
            "back_up": dumps.back_up,
            "empty_transfer_folder": lambda __: archives.empty_folder(),
            "hand_over_transfer_folder": archives.hand_over,
            "clear_transfer_folder": lambda __: archives.clear_folder(),
        }

    def _decode_credential(self, __: PlainStep) -> None:
        munge.decode(self._secrets[CREDENTIAL])

    def _write_key(self, step: WriteKey) -> None:
        path, content = Path(step["path"]), base64.b64decode(self._secrets[step["name"]])
        if step["do"] == "stage_key":
            keys.stage(path, content, step["owner"])
        else:
            munge.install_any(path, content, step["owner"])

    def _start(self, step: StartDaemon) -> None:
        if not daemons.is_alive(step["daemon"]["name"]):
            self._restart(step)

    def _restart(self, step: StartDaemon) -> None:
        daemon = step["daemon"]
        if self._request["is_rollback"] and step["do"] == "restart":
            self._read_last_words(step)
        if "state_directory" in daemon:
            paths.hand_over_state(Path(daemon["state_directory"]), daemon["user"])
        restart = partial(daemons.restart, daemon["name"], daemon["port"], daemon["log_file"])
        if daemon["name"] == "slurmctld":
            self._restart_slurmctld(restart)
        else:
            restart()

    def _restart_slurmctld(self, restart: Callable[[], None]) -> None:
        try:
            restart_slurmctld(restart)
        except HostError:
            # The files from before the change may hold a broken edit that the running slurmctld had never read.
            if not any(_write_verified_files(step) for step in self._request["steps"] if step["do"] == "restore_files"):
                raise
            restart_slurmctld(restart)
            warning = (
                "slurmctld did not start on the files from before the change, so it runs on the last verified ones."
            )
            self.result["warnings"] = [warning]

    def _read_last_words(self, step: StartDaemon) -> None:
        """The verification sees only from outside that a slurmd has died. Its own reason is here."""
        if step["daemon"]["name"] == "slurmd" and not daemons.is_alive("slurmd"):
            self.result["last_words"] = daemons.last_words("slurmd", step["daemon"]["log_file"])

    def _confirm_slurmdbd(self, step: StartDaemon) -> None:
        port = 0 if conversion.is_standby() else step["daemon"]["port"]
        daemons.confirm_start("slurmdbd", port, step["daemon"]["log_file"], self._since)


def _pin_release(step: PinRelease) -> None:
    pins.put(step["pin"])


def _install_with_dnf(step: InstallWithDnf) -> None:
    packages.install_with_dnf(step["names"], step["is_upgrade"])


def _check_versions(step: CheckVersions) -> None:
    packages.require_versions(step["versions"])


def _write_files(step: WriteFiles) -> None:
    files.install(step["change"], [password.filled(path) for path in step["paths"]])


def _put_files(step: PutFiles) -> None:
    files.put(step["paths"])


def _restore_files(step: RestoreFiles) -> None:
    try:
        files.restore(step["change"])
    except DamagedRecord:
        _write_verified_files(step)
        if not step["verified_suffices"]:
            raise


def _write_verified_files(step: RestoreFiles) -> bool:
    """Returns whether any of them differed from what was on disk."""
    verified = {Path(name): text.encode() for name, text in step["verified"].items()}
    differing = [path for path in verified if not path.is_file() or path.read_bytes() != verified[path]]
    for path in differing:
        content = base64.b64encode(verified[path]).decode()
        files.put_back(path, {"kind": files.FILE, "content": content, "mode": 0o644, "uid": 0, "gid": 0})
    return bool(differing)


def _move_key(step: MoveKey) -> None:
    moves = {"switch_key": keys.switch, "switch_key_back": keys.switch_back, "discard_key_copies": keys.discard_copies}
    moves[step["do"]](Path(step["path"]))


def _open_ports(step: OpenPorts) -> None:
    access.open_up(step["ports"])


def _change_unit(step: UnitStep) -> None:
    {"stop": daemons.stop, "retire": daemons.retire, "enable": daemons.enable}[step["do"]](step["unit"])


def _await_conversion(__: PlainStep) -> None:
    if progress := conversion.progress():
        raise StillWorking(progress)


def _set_timer(step: SetTimer) -> None:
    daemons.set_timer("slurmctld", step["verb"], step["seconds"])


def _clear_timer(__: PlainStep) -> None:
    daemons.clear_timer("slurmctld")
