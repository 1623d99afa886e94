"""Runs the real ansible-playbook on an inventory that a test writes."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]


class Outcome:
    def __init__(self, returncode, output):
        self.ok = returncode == 0
        self.output = output
        # Ansible wraps long messages.
        self.text = " ".join(output.split())
        self.changed = sum(map(int, re.findall(r" changed=(\d+) ", output)))

    def says(self, *phrases):
        for phrase in phrases:
            assert phrase in self.text, f"{phrase!r} is not in:\n{self.output}"
        return self


class Inventory:
    def __init__(self, folder, *other_sources):
        self.folder = Path(folder)
        self.sources = [self.folder, *other_sources]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def start(self, playbook, *args, env=None):
        """A playbook is a path, or the short name of one of the collection's."""
        name = str(playbook) if str(playbook).endswith(".yml") else f"batchyard.cluster.{playbook}"
        argv = [Path(sys.executable).with_name("ansible-playbook"), *(f"--inventory={s}" for s in self.sources)]
        # Molecule's settings and colours are for its own runs.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
        return subprocess.Popen(
            [*argv, name, *args],
            cwd=ROOT,
            env={**inherited, "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), "NO_COLOR": "1", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def play(self, playbook, *args, env=None):
        process = self.start(playbook, *args, env=env)
        output = process.communicate(timeout=1200)[0]
        assert "Traceback" not in output, output
        return Outcome(process.returncode, output)

    def succeeds(self, playbook, *args, env=None):
        outcome = self.play(playbook, *args, env=env)
        assert outcome.ok, outcome.output
        return outcome

    def fails(self, playbook, *args, env=None):
        outcome = self.play(playbook, *args, env=env)
        assert not outcome.ok, outcome.output
        return outcome

    def until(self, task, playbook, *args):
        """Starts a playbook, and returns its process and output once it has announced the task."""
        process = self.start(playbook, *args, env={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"})
        output = ""
        for line in process.stdout:
            output += line
            if line.startswith("TASK") and task in line:
                return process, output
        raise AssertionError(f"The task {task!r} never came:\n{output}")


def role_example(role, folder):
    """The playbook that ansible-doc shows for the role."""
    specs = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())
    (folder / "example.yml").write_text(specs["argument_specs"]["main"]["examples"])
    return folder / "example.yml"


def family(pid):
    """Ansible's workers have sessions of their own, so a process group would miss them."""
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False).stdout.split()
    return [pid, *(member for child in children for member in family(int(child)))]


def kill(process):
    process.send_signal(signal.SIGSTOP)
    for pid in family(process.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()
    process.stdout.close()
