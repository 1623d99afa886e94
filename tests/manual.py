"""Follows a page of the manual as its reader would. docs/testing.md lists the conventions."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field

from tests.playbooks import ROOT, Inventory

TUTORIAL = ROOT / "docs/tutorial.md"
HOW_TO = ROOT / "docs/how-to"

_PIECE = re.compile(
    r"(?ms)^ *<!-- (?P<note>[^\n]*?) -->$|^(?P<indent> *)```(?P<kind>\w*)\n(?P<text>.*?)^(?P=indent)```$"
)
_FILE = re.compile(r"# (\S+)( \(add these lines\))?\n")
_CODE = re.compile(r"(?m) \[([a-z]+(?:-[a-z]+)+)\]$")
_OFFLINE_PLAYBOOK = re.compile(
    r"batchyard\.cluster\.(render|diff|explain|validate|adopt .*adopt_src)\b| --connection local\b"
)


@dataclass
class File:
    path: str
    text: str
    is_addition: bool


@dataclass
class Command:
    script: str
    note: str
    output: list = field(default_factory=list)

    @property
    def contacts_hosts(self):
        runs = re.findall(r"ansible(?:-playbook)? .*", self.script.replace("\\\n", ""))
        return bool(re.search(r"\bssh ", self.script)) or not all(map(_OFFLINE_PLAYBOOK.search, runs))


@dataclass
class Given:
    situation: str


def steps_of(page):
    """A block that is neither a file, commands nor `text` would go untested, so it is refused."""
    steps, note = [], ""
    for piece in _PIECE.finditer(page.read_text()):
        if piece["note"] and piece["note"].startswith("given: "):
            steps.append(Given(piece["note"].removeprefix("given: ")))
        elif piece["note"]:
            note = piece["note"]
            assert note in ("fails", "fails on a live cluster"), f"{page.name}: {note}"
        else:
            steps += _block(piece["kind"], textwrap.dedent(piece["text"]), note)
            note = ""
    return steps


def _block(kind, text, note):
    if kind == "sh":
        return [Command(text, note)]
    if kind == "console":
        commands = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text)
        return [Command(script, note, output.splitlines()) for script, output in commands]
    if kind == "text":
        return []
    name = _FILE.match(text)
    assert name, f"This block does not start with its file's name:\n{text}"
    rest = text[name.end() :]
    return [File(name[1], rest if rest.startswith("#!") else text, bool(name[2]))]


def shows(output, line):
    """The amount of white space does not count, and `...` stands for any text within a line."""
    pattern = ".*".join(r"\s*".join(map(re.escape, piece.split())) for piece in line.split("..."))
    # Before 2.19, Ansible may wrap a warning at a hyphen.
    return re.search(pattern, output) or re.search(pattern, output.replace("-\n", "-"))


class Reader:
    """Has a home folder with the repository in it, and an ssh that reaches nothing. Subclasses add situations."""

    def __init__(self, home):
        self.home, self.folder = home, home / "atlas"
        self.folder.mkdir(parents=True, exist_ok=True)
        (home / "bin").mkdir(exist_ok=True)
        (home / "batchyard").symlink_to(ROOT)
        self.use_ssh("exit 255")

    def use_ssh(self, script):
        (self.home / "bin/ssh").write_text(f"#!/bin/sh\n{script}\n")
        (self.home / "bin/ssh").chmod(0o755)

    def follow(self, page):
        for step in steps_of(page):
            if isinstance(step, File):
                self.write(step)
            elif isinstance(step, Given):
                self.set_up(re.sub(r"\W+", "_", step.situation))
            else:
                self.run(step)

    def write(self, file):
        path = self.folder / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{path.read_text()}\n{file.text}" if file.is_addition else file.text)

    def set_up(self, situation):
        getattr(self, situation)()

    def run(self, command):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "GIT_"))}
        path = f"{self.home}/bin:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command.script],
            cwd=self.folder,
            env={**inherited, "HOME": str(self.home), "PATH": path, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1200,
            check=False,
        )
        transcript = f"$ {command.script}\n{done.stdout}"
        print(transcript)
        assert bool(done.returncode) == bool(command.note), f"The exit status is {done.returncode}:\n{transcript}"
        assert "Traceback" not in done.stdout
        for line in command.output:
            assert shows(done.stdout, line), f"{line!r} is not in:\n{transcript}"
        return done.stdout

    def sh(self, script):
        Reader.run(self, Command(script, ""))

    def a_folder_without_an_inventory(self):
        earlier, self.folder = self.folder, self.folder.with_name(f"{self.folder.name}-next")
        self.folder.mkdir()
        shutil.copy(earlier / "ansible.cfg", self.folder)

    def a_folder_without_an_inventory_with_a_copy_of_etc_slurm(self):
        self.a_folder_without_an_inventory()
        shutil.copytree(ROOT / "tests/unit/adopt/sites/campus", self.folder / "slurm")

    def a_folder_without_an_inventory_with_a_copy_of_capacity_scheduler_xml(self):
        self.a_folder_without_an_inventory()
        Inventory(ROOT / "molecule/yarn/inventory").succeeds("render", "-e", f"render_dir={self.home}/live")
        shutil.copy(self.home / "live/capacity-scheduler.xml", self.folder)

    def the_folder_is_a_git_repository(self):
        self.sh("git init -q -b main; git config user.name Ada; git config user.email ada@example.org")
        self.sh("git add .; git commit -q --allow-empty -m 'Start'")


class OfflineReader(Reader):
    """In place of a command that contacts hosts, it renders the inventory. It parses each playbook that it writes."""

    def __init__(self, home):
        super().__init__(home)
        self._is_inventory_checked = True

    def write(self, file):
        # Only a live adopt would have written the file that these lines are added to.
        if file.is_addition and not (self.folder / file.path).exists():
            return
        super().write(file)
        if file.path.startswith("inventory/"):
            self._is_inventory_checked = False
        elif "hosts:" in file.text:
            self.sh(f"ansible-playbook -i inventory --syntax-check {file.path}")

    def the_cluster_has_accounts(self):
        for step in steps_of(HOW_TO / "manage-accounts.md"):
            if isinstance(step, File):
                self.write(step)

    def set_up(self, situation):
        if hasattr(self, situation):
            super().set_up(situation)

    def run(self, command):
        if not command.contacts_hosts:
            self._run_without_findings(command)
        elif not self._is_inventory_checked:
            is_refused = command.note == "fails"
            render = "ansible-playbook -i inventory batchyard.cluster.render -e render_dir=~/rendered"
            findings = [line for line in command.output if ": error: " in line]
            self._run_without_findings(Command(render, command.note, findings) if is_refused else Command(render, ""))
            self._is_inventory_checked = True

    def _run_without_findings(self, command):
        """But for those that the page shows, and the one of every offline run: no page can know its reader's nodes."""
        codes = set(_CODE.findall(super().run(command))) - {"hardware-unknown"}
        # What adopt finds is in the reader's own files, and not in the page.
        if not command.note and "adopt_src" not in command.script:
            assert codes <= set(_CODE.findall("\n".join(command.output))), f"{codes} in {command.script}"
