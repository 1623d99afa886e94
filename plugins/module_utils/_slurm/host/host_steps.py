"""Does what a stage asks of this host, in one call."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType

from ..._host import access, daemons, files, keys, munge, packages, software
from ..._host.commands import HostError, StillWorking, explained
from ..._host.messages import DaemonRequest
from ..._host.storage import DamagedRecord
from ..protocol.controller_steps import StageResult
from ..protocol.host_steps import (
    DepartureRequest,
    FilesRequest,
    HostRequest,
    KeyRequest,
    RestoreRequest,
    TransferRequest,
)
from ..protocol.surveys import CREDENTIAL
from .backup import archives
from .node import conversion, departure, password, paths

# A call that takes over from another also looks at what the daemon said between the two.
_LOOK_BACK_SECONDS = 60


def apply(request: HostRequest, secrets: Mapping[str, str]) -> StageResult:
    """Stops at the first step that fails, except in a rollback. The result carries the error."""
    host = _Host(request, secrets)
    errors = []
    for number, step in islice(enumerate(host.steps()), request.get("first_step", 0), None):
        try:
            step()
        except StillWorking as progress:
            host.result["unfinished"] = {"step": number, "progress": str(progress)}
            break
        except (HostError, OSError) as failure:
            errors.append(explained(failure))
            if not request.get("is_rollback"):
                break
    if errors:
        host.result["error"] = "\n".join(errors)
    return host.result


class _Host:
    def __init__(self, request: HostRequest, secrets: Mapping[str, str]) -> None:
        self._request = request
        self._secrets = secrets
        self._since = time.time() - (_LOOK_BACK_SECONDS if "first_step" in request else 0)
        self.result: StageResult = {
            "changed": bool(request.keys() - {"shared_state", "decode_credential", "check_backup", "check_database"})
        }

    def steps(self) -> Iterator[Callable[[], object]]:
        request = self._request
        if request.get("is_rollback"):
            yield self._read_last_words
        yield from (partial(software.create_user, user) for user in request.get("users", ()))
        if wanted := request.get("packages"):
            yield partial(packages.install_with_dnf, wanted["names"], wanted["state"] == "latest")
        if "check_versions" in request:
            yield partial(packages.require_versions, request["check_versions"])
        if "check_backup" in request:
            yield lambda: _backups().check(request["check_backup"])
        if "check_database" in request:
            yield lambda: _database().require_cluster(request["check_database"])
        if "check_external_database" in request:
            yield lambda: self.result.update(_backups().require_cluster(request["check_external_database"]))
        if _touches_slurmdbd(request):
            yield _await_conversion
        if "shared_state" in request:
            yield partial(paths.check_shared_state, request["shared_state"])
        if request.get("decode_credential"):
            yield partial(munge.decode, self._secrets[CREDENTIAL])
        yield from (partial(daemons.stop, name) for name in request.get("stop", ()))
        yield from (partial(daemons.retire, name) for name in request.get("retire", ()))
        if "depart" in request:
            yield partial(self._depart, request["depart"])
        if "backup" in request:
            yield lambda: self._note(f"saved a backup in {_backups().back_up(request['backup'])}")
        if "dump" in request:
            yield lambda: _backups().dump(request["dump"])
        yield from self._writing_steps()

    def _writing_steps(self) -> Iterator[Callable[[], object]]:
        request = self._request
        if "files" in request:
            yield partial(_write_files, request["files"])
        if "reset" in request:
            yield partial(files.put, request["reset"])
        if "restore" in request:
            yield partial(_restore, request["restore"])
        yield from (partial(self._change_key, key) for key in request.get("keys", ()))
        if "ports" in request:
            yield partial(access.open_up, request["ports"])
        if "database" in request:
            yield lambda: _database().prepare(request["database"]["config"], request["database"]["restart"])
        if "load" in request:
            yield lambda: self.result.update(_backups().load(request["load"]))
        if "transfer" in request:
            yield partial(_transfer, request["transfer"])
        if "clear_timer" in request:
            yield partial(daemons.clear_timer, "slurmctld")
        yield from (partial(daemons.enable, name) for name in request.get("enable", ()))
        for daemon in request.get("restart", ()):
            yield from self._starting(self._restart, daemon)
        for daemon in request.get("start", ()):
            yield from self._starting(self._start, daemon)
        if "timer" in request:
            yield partial(daemons.set_timer, "slurmctld", request["timer"]["verb"], request["timer"]["seconds"])

    def _starting(self, start: Callable[[DaemonRequest], None], daemon: DaemonRequest) -> list[Callable[[], object]]:
        if daemon["name"] != "slurmdbd":
            return [partial(start, daemon)]
        return [partial(start, {**daemon, "port": 0}), _await_conversion, partial(self._confirm_slurmdbd, daemon)]

    def _confirm_slurmdbd(self, daemon: DaemonRequest) -> None:
        daemons.confirm_start(
            "slurmdbd", 0 if conversion.is_standby() else daemon["port"], daemon["log_file"], self._since
        )

    def _read_last_words(self) -> None:
        """The verification sees only from outside that a slurmd has died. Its own reason is here."""
        for daemon in self._request.get("restart", ()):
            if daemon["name"] == "slurmd" and not daemons.is_alive("slurmd"):
                self.result["last_words"] = daemons.last_words("slurmd", daemon["log_file"])

    def _depart(self, request: DepartureRequest) -> None:
        if shared := ", ".join(departure.depart(request)):
            self.result["warnings"] = [f"A retired host still reaches {shared} on shared storage. Unmount that there."]

    def _note(self, done: str) -> None:
        self.result["done"] = [done]

    def _change_key(self, key: KeyRequest) -> None:
        path, step = Path(key["path"]), key["step"]
        if step not in ("install", "stage"):
            {"switch": keys.switch, "switch_back": keys.switch_back, "discard_copies": keys.discard_copies}[step](path)
            return
        content = base64.b64decode(self._secrets[key["name"]])
        if step == "stage":
            keys.stage(path, content, key["owner"])
        elif path == munge.KEY:
            munge.install(content)
        else:
            keys.install(path, content, key["owner"])

    def _start(self, daemon: DaemonRequest) -> None:
        if not daemons.is_alive(daemon["name"]):
            self._restart(daemon)

    def _restart(self, daemon: DaemonRequest) -> None:
        if "state_directory" in daemon:
            paths.hand_over_state(Path(daemon["state_directory"]), daemon["user"])
        restart = partial(daemons.restart, daemon["name"], daemon["port"], daemon["log_file"])
        if daemon["name"] == "slurmctld":
            # Imported late, so that no node compiles it.
            from .node.closed_start import restart_slurmctld

            restart = partial(restart_slurmctld, restart)
        try:
            restart()
        except HostError:
            # The files from before the change may hold a broken edit that the running slurmctld had never read.
            restore = self._request.get("restore")
            if daemon["name"] != "slurmctld" or not restore or not _write_verified_files(restore):
                raise
            restart()
            warning = (
                "slurmctld did not start on the files from before the change, so it runs on the last verified ones."
            )
            self.result["warnings"] = [warning]


def _touches_slurmdbd(request: HostRequest) -> bool:
    restarted = (daemon["name"] for daemon in request.get("restart", ()))
    paths = request["files"]["paths"] if "files" in request else []
    return (
        "database" in request
        or "slurmdbd" in (*request.get("stop", ()), *request.get("retire", ()), *restarted)
        or any(path["path"].endswith(f"/{password.FILE_NAME}") for path in paths)
    )


def _await_conversion() -> None:
    if progress := conversion.progress():
        raise StillWorking(progress)


def _transfer(request: TransferRequest) -> None:
    if request.get("is_fresh"):
        archives.fresh_folder()
    if "owner" in request:
        archives.hand_over(request["owner"])
    if request.get("is_over"):
        archives.clear()


def _write_files(request: FilesRequest) -> None:
    files.install(request["change"], [password.filled(path) for path in request["paths"]])


def _restore(request: RestoreRequest) -> None:
    try:
        files.restore(request["change"])
    except DamagedRecord:
        _write_verified_files(request)
        if not request["verified_suffices"]:
            raise


def _write_verified_files(request: RestoreRequest) -> bool:
    """Returns whether any of them differed from what was on disk."""
    verified = {Path(name): text.encode() for name, text in request["verified"].items()}
    differing = [path for path in verified if not path.is_file() or path.read_bytes() != verified[path]]
    for path in differing:
        content = base64.b64encode(verified[path]).decode()
        files.put_back(path, {"kind": files.FILE, "content": content, "mode": 0o644, "uid": 0, "gid": 0})
    return bool(differing)


def _database() -> ModuleType:
    # Imported late: it brings Slurm's option tables, which every node would otherwise compile in every call.
    from .node import database

    return database


def _backups() -> ModuleType:
    # Imported late, for the same reason.
    from .backup import dumps

    return dumps
