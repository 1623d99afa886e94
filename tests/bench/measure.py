"""Paired runs, medians and peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.playbooks import ROOT

ROUNDS = int(os.environ.get("ROUNDS", "3"))
_MEASURE = """
import resource, subprocess, sys, tempfile, time
with tempfile.TemporaryFile("w+") as output:
    start = time.perf_counter()
    failed = subprocess.call(sys.argv[1:], stdout=output, stderr=output)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
    output.seek(0)
    sys.exit(output.read() if failed else 0)
"""


class Cost(NamedTuple):
    seconds: float
    # The largest single process, in MiB; 0 where the work ran in this one.
    memory: float = 0

    def __str__(self):
        return f"{self.seconds:.2f} s" + (f", {self.memory:.0f} MiB" if self.memory else "")


def of_call(function, *args):
    start = time.perf_counter()
    function(*args)
    return Cost(time.perf_counter() - start)


def of_command(*argv, env=None):
    """Through a small new process, because a child's peak memory starts at its parent's."""
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *argv], cwd=ROOT, env={**os.environ, **(env or {})}, **streams
    )
    assert done.returncode == 0, done.stderr[-5000:]
    return Cost(*map(float, done.stdout.split()))


def of_playbook(sources, playbook, *args, env=None):
    program = Path(sys.executable).with_name("ansible-playbook")
    return of_command(program, *(f"--inventory={source}" for source in sources), playbook, *args, env=env)


def medians(costs):
    return Cost(*map(median, zip(*costs)))


def paired(rounds, *runs):
    """Takes turns, so that a busy moment of the machine falls on every side."""
    return [medians(costs) for costs in zip(*([run() for run in runs] for _ in range(rounds)))]


def report(work, ours, baseline, theirs):
    print(f"| {work} | {ours} | {baseline}: {theirs} | {ours.seconds / theirs.seconds:.2f} |", flush=True)
