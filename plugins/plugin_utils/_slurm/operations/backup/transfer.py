"""Copies a backup's parts between a host and the control machine, as files and so without holding them in memory."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ansible.errors import AnsibleError

from .....module_utils._host.commands import explained
from .....module_utils._slurm.host.backup.archives import FOLDER
from .....module_utils._slurm.protocol.changes import StageResult
from .....module_utils._slurm.protocol.host_steps import CopyRequest, HostStep, PackRequest
from ...._ansible.host_calls import HostFailure
from ...._ansible.workspace import plain_folder
from ...engine.host_action import HostAction
from . import archive


class TransferAction(HostAction):
    """Ansible copies files as the account that it logs in as, so that account is given the transfer folder."""

    def fetch(self, request: CopyRequest) -> StageResult:
        with self._failing_plainly():
            target = Path(request["place"])
            archive.prepare(target.parent)
            target.mkdir(mode=0o700, exist_ok=True)
            self._take({"do": "hand_over_transfer_folder", "uid": self._login_uid()})
            for name in request["names"]:
                self._connection.fetch_file(str(FOLDER / name), str(target / name))
            self._take({"do": "clear_transfer_folder"})
        return {"changed": True}

    def send(self, request: CopyRequest) -> StageResult:
        with self._failing_plainly(), tempfile.TemporaryDirectory(dir=plain_folder("parts")) as scratch:
            self._take({"do": "empty_transfer_folder"}, {"do": "hand_over_transfer_folder", "uid": self._login_uid()})
            for name in request["names"]:
                archive.extract(Path(request["place"]), name, Path(scratch, name))
                self._connection.put_file(str(Path(scratch, name)), str(FOLDER / name))
        return {"changed": True}

    def pack(self, request: PackRequest) -> StageResult:
        with self._failing_plainly():
            if request["archive"]:
                archive.pack(Path(request["folder"]), request["names"], Path(request["archive"]))
            shutil.rmtree(request["folder"], ignore_errors=True)
        result: StageResult = {"changed": bool(request["archive"]), "warnings": []}
        for path in request["obsolete"]:
            try:
                Path(path).unlink(missing_ok=True)
            except OSError as failure:
                result["warnings"].append(f"An old archive could not be removed: {explained(failure)}")
        return result

    def _take(self, *steps: HostStep) -> None:
        if error := self.apply({"steps": list(steps), "is_rollback": False}, {}).get("error"):
            raise HostFailure(error)

    def _login_uid(self) -> int:
        # A login script may print something first.
        words = self._low_level_execute_command("id -u", sudoable=False)["stdout"].split()
        if not words or not words[-1].isdecimal():
            raise HostFailure("`id -u` does not say which account Ansible logs in as.")
        return int(words[-1])

    @contextlib.contextmanager
    def _failing_plainly(self) -> Iterator[None]:
        try:
            yield
        except AnsibleError as failure:
            raise self.translated(failure) from None
        except OSError as failure:
            raise HostFailure(f"On the control machine: {explained(failure)}") from None
