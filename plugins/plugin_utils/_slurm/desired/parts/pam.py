"""pam_slurm_adopt: SSH to a node only for a user who has a job there, and always for the account that Ansible uses."""

from __future__ import annotations

import re
from collections.abc import Hashable
from functools import cached_property

from .....module_utils._findings import Place, error
from .....module_utils._slurm.conf.config import Config
from ...model.model import Model
from ..resources import DesiredHost, ManagedPath
from .part import Host, Part

_SSHD = "/etc/pam.d/sshd"
_ADDED = " # batchyard.cluster\n"
_DISABLED = "#batchyard.cluster: "
_ACCOUNT = re.compile(r"[\w.@-]+", re.ASCII)
_SYSTEMD = re.compile(r"^(?=-?session\b.*\bpam_systemd\.so)", re.MULTILINE)
_KEPT_USERS = re.compile(rf"user in (\S+){_ADDED}")


class PamAdopt(Part):
    label = "pam_slurm_adopt"

    @cached_property
    def _places(self) -> dict[str, Place]:
        return self.cluster.nodes_with("slurm_pam_adopt")

    def is_on(self) -> bool:
        """It configures hosts even when no node uses it, so that their PAM files are put back."""
        return True

    def additions(self) -> dict[str, list[str]]:
        return {"PrologFlags": ["Contain"], "TaskPlugin": ["task/cgroup"]} if self._places else {}

    def complete(self, model: Model) -> Config:
        options = self.cluster.options
        if self._places and "cgroup" not in model.setting("ProctrackType"):
            message = "pam_slurm_adopt puts an SSH session into a job's cgroup, so it needs proctrack/cgroup."
            self._error("part-unavailable", message, next(iter(self._places.values())))
        if not all(map(_ACCOUNT.fullmatch, options["slurm_pam_exempt_groups"])):
            message = "slurm_pam_exempt_groups takes names of letters, digits, '.', '@', '_' and '-'."
            self.cluster.findings.append(options.invalid("slurm_pam_exempt_groups", message))
        return model.config

    def variant(self, host: Host) -> Hashable:
        files = tuple((path, text, _mode(host, path)) for path, text in host.survey["pam"].items())
        return host.name in self._places, files, tuple(host.survey["login_users"])

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        # A node that is also a login host is there to be logged in to.
        applies = host.name in self._places and "login" not in host.roles
        desired.package_roles += ["pam"] if applies else []
        for path, text in host.survey["pam"].items():
            original = without_our_edits(text)
            # pam_systemd would move the session out of the job's cgroup again.
            edited = _SYSTEMD.sub(_DISABLED, original) if applies else original
            if applies and path == _SSHD:
                edited = _with_rules(edited, self._rules(host, text, desired))
            if edited != text or edited != original:
                desired.paths.append(
                    ManagedPath(path, content=edited.encode(), mode=_mode(host, path), is_borrowed=True)
                )

    def _rules(self, host: Host, present: str, desired: DesiredHost) -> list[str]:
        """Whoever has run Ansible here stays exempt, so that one administrator's run cannot lock out another."""
        kept = (user for users in _KEPT_USERS.findall(present) for user in users.split(":"))
        users = sorted({"root", *kept, *host.survey["login_users"]})
        if not all(map(_ACCOUNT.fullmatch, users)):
            message = f"The account that Ansible uses on {host.name} has a name that cannot be written in a PAM rule."
            desired.findings.append(error("part-unavailable", message, self._places[host.name]))
        groups = self.cluster.options["slurm_pam_exempt_groups"]
        tests = [f"user in {':'.join(users)}", *(f"user ingroup {group}" for group in groups)]
        skips = [
            f"account [success={len(tests) - i} default=ignore] pam_succeed_if.so quiet {test}"
            for i, test in enumerate(tests)
        ]
        return [*skips, "account required pam_slurm_adopt.so"]


def _mode(host: Host, path: str) -> int:
    """The file is the system's, so it keeps its mode."""
    state = host.survey["paths"].get(path)
    return state["mode"] if state else 0o644


def without_our_edits(text: str) -> str:
    lines = (line for line in text.splitlines(keepends=True) if not line.endswith(_ADDED))
    return "".join(lines).replace(_DISABLED, "")


def _with_rules(text: str, rules: list[str]) -> str:
    """Last, as Slurm advises; but before RedHat's included stack, which ends early for local users."""
    block = "".join(f"{rule}{_ADDED}" for rule in rules)
    included = re.search(r"^account\s+(include|substack)\b", text, re.MULTILINE)
    if included:
        return text[: included.start()] + block + text[included.start() :]
    return text + block if text.endswith("\n") else f"{text}\n{block}"
