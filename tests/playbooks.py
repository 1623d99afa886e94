"""Runs the real ansible-playbook on an inventory that a test writes."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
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

    def line(self, start):
        """The first line that starts so."""
        lines = [line.strip() for line in self.output.splitlines() if line.strip().startswith(start)]
        assert lines, f"No line starts with {start!r} in:\n{self.output}"
        return lines[0]

    def names(self, host):
        """In a message: Ansible's own progress lines and its recap name every host."""
        progress = r"(?m)^(ok|changed|skipping|included): .*$"
        messages = re.sub(progress, "", self.output.partition("PLAY RECAP")[0])
        assert re.search(rf"\b{host}\b", messages), f"No message names {host} in:\n{self.output}"
        return self

    def was_undone(self):
        assert not self.ok, self.output
        assert "Origin:" not in self.output, self.output
        assert "[ERROR]" not in self.output, self.output
        return self.says("The change failed and was undone")


class HeldRun:
    """A playbook that waits at the start of a task."""

    def __init__(self, process, marker, log):
        self._process, self._marker, self._log = process, marker, log

    def release(self):
        self._marker.unlink(missing_ok=True)

    def output(self):
        return self._log.read_text()

    def finish(self):
        self.release()
        self._process.wait(timeout=1200)
        output = self.output()
        assert "Traceback" not in output, output
        return Outcome(self._process.returncode, output)

    def send_signal(self, number):
        """To ansible-playbook alone, as a time limit or a closed terminal does. Waits for its end."""
        self._process.send_signal(number)
        self._process.wait(timeout=60)

    def kill(self, after=0):
        """Lets the run go on for that many seconds first."""
        if after:
            self.release()
            time.sleep(after)
        kill(self._process)


class Inventory:
    def __init__(self, folder, *other_sources, checkout=ROOT):
        self.checkout = checkout
        self.env = {"ANSIBLE_CONFIG": str(checkout / "ansible.cfg"), "NO_COLOR": "1"}
        self.folder = Path(folder)
        self.sources = [self.folder, *other_sources]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def start(self, playbook, *args, env=None, stdout=subprocess.PIPE):
        """A playbook is a path, or the short name of one of the collection's."""
        name = str(playbook) if str(playbook).endswith(".yml") else f"batchyard.cluster.{playbook}"
        argv = [Path(sys.executable).with_name("ansible-playbook"), *(f"--inventory={s}" for s in self.sources)]
        # Molecule's settings and colours are for its own runs.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
        return subprocess.Popen(
            [*argv, name, *args],
            cwd=self.checkout,
            env={**inherited, **self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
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

    @contextlib.contextmanager
    def held(self, task, playbook, *args):
        """Runs a playbook up to the first task of that name. A run that the test does not finish is killed."""
        with tempfile.TemporaryDirectory() as folder:
            marker, log = Path(folder, "held"), Path(folder, "output")
            env = {
                "ANSIBLE_CALLBACK_PLUGINS": str(ROOT / "tests/callback_plugins"),
                "ANSIBLE_CALLBACKS_ENABLED": "hold",
                "HOLD_TASK": task,
                "HOLD_MARKER": str(marker),
            }
            with log.open("w") as stream:
                process = self.start(playbook, *args, env=env, stdout=stream)
            try:
                deadline = time.monotonic() + 1200
                while not marker.exists():
                    is_coming = process.poll() is None and time.monotonic() < deadline
                    assert is_coming, f"The task {task!r} never came:\n{log.read_text()}"
                    time.sleep(0.01)
                yield HeldRun(process, marker, log)
            finally:
                kill(process)


def checkout_of(commit, folder):
    """The files of an earlier commit, for Inventory's `checkout`."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=False)
    assert not archive.returncode, f"This test needs {commit}: git fetch --unshallow\n{archive.stderr.decode()}"
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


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
    if process.poll() is not None:
        return
    process.send_signal(signal.SIGSTOP)
    for pid in family(process.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()
    if process.stdout:
        process.stdout.close()
