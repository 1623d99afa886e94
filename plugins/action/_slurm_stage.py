"""Does what a stage asks of one host, in one call."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._slurm.protocol.changes import StageResult
    from ..module_utils._slurm.protocol.host_steps import HostStep, PackageRequest, RebootRequest, secrets_read_by
    from ..module_utils._slurm.software.operating_systems import System
    from ..plugin_utils._ansible.ansible_internals import run_other_action
    from ..plugin_utils._ansible.host_calls import ConnectionLost, HostFailure
    from ..plugin_utils._slurm.engine.exchange import Assignment
    from ..plugin_utils._slurm.engine.stages import Call
    from ..plugin_utils._slurm.operations.backup.transfer import TransferAction

# Before each further attempt to reach a host that is worth waiting for.
_PAUSES = (2, 5, 10)
# A container keeps its machine's boot id, so the start time of its first process counts too.
_BOOT_IDENTITY = "cat /proc/sys/kernel/random/boot_id; cut -d' ' -f22 /proc/1/stat"


class ActionModule(TransferAction):
    def carry_out(self, assignment: Assignment, request: str) -> StageResult:
        if assignment["announcement"]:
            self.show(assignment["announcement"])
        if assignment["retries"]:
            for pause in _PAUSES:
                try:
                    return self._once(assignment, request)
                except ConnectionLost:
                    time.sleep(pause)
        return self._once(assignment, request)

    def _once(self, assignment: Assignment, request: str) -> StageResult:
        call, asked = assignment["call"], json.loads(request)
        if call == Call.COUNT:
            return {"changed": True}
        if call == Call.SURVEY:
            self.survey(asked, assignment["may_be_image"])
            return {}
        if call == Call.CONTROLLER:
            return self.call_until_finished("_slurm_change", asked, {"earlier": json.dumps(assignment["earlier"])})
        if call == Call.HOST:
            return self.apply(asked, self._secrets(assignment["cluster"], secrets_read_by(asked)))
        others: dict[Call, Callable[[Any], StageResult]] = {
            Call.PACKAGES: self._install,
            Call.REBOOT: self._reboot,
            Call.FETCH: self.fetch,
            Call.SEND: self.send,
            Call.PACK: self.pack,
        }
        return others[Call(call)](asked)

    def _secrets(self, cluster: str, names: set[str]) -> dict[str, str]:
        """Takes them from what the role's fetch_keys.yml has registered."""
        items = self.task_vars["_slurm_keys"]["results"] if names else ()
        fetched = (item["secrets"] for item in items if item.get("cluster") == cluster)
        return {str(name): str(value) for secrets in fetched for name, value in secrets.items() if name in names}

    def _install(self, request: PackageRequest) -> StageResult:
        """A host keeps its new pin only with its new packages. Otherwise any `apt upgrade` would bring them later."""
        if "pin" not in request:
            return self._install_packages(request)
        if "error" in (pinned := self._pin(request["pin"])):
            return pinned
        try:
            result = self._install_packages(request)
        except ConnectionLost:
            # The installation may still be going on.
            raise
        except HostFailure as failure:
            result = {"error": str(failure)}
        if "error" in result:
            self._pin(request["earlier_pin"])
        return result

    def _pin(self, pin: str) -> StageResult:
        return self.apply({"steps": [{"do": "pin_release", "pin": pin}], "is_rollback": False}, {})

    def _install_packages(self, request: PackageRequest) -> StageResult:
        family = System(request["family"], request["family"]).conventions
        checks: list[HostStep] = (
            [{"do": "check_versions", "versions": request["versions"]}] if "versions" in request else []
        )
        if family.uses_dnf:
            step: HostStep = {
                "do": "install_with_dnf",
                "names": request["names"],
                "is_upgrade": request["state"] == "latest",
            }
            return self.apply({"steps": [step, *checks], "is_rollback": False}, {})
        arguments = {"name": request["names"], "state": request["state"], **family.install_options}
        installed = self._run_action("ansible.legacy.package", arguments)
        return {**self.apply({"steps": checks, "is_rollback": False}, {}), **installed} if checks else installed

    def _reboot(self, request: RebootRequest) -> StageResult:
        arguments = {"reboot_timeout": request["seconds"], "boot_time_command": _BOOT_IDENTITY}
        return self._run_action("ansible.legacy.reboot", arguments)

    def _run_action(self, name: str, arguments: Mapping[str, object]) -> StageResult:
        try:
            answer = run_other_action(self, name, arguments, self.task_vars)
        except AnsibleError as failure:
            raise self.translated(failure) from None
        return {"changed": bool(self.checked(answer).get("changed"))}
