"""Paired runs, medians and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.playbooks import ROOT

ROUNDS = int(os.environ.get("ROUNDS", "3"))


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
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(argv, cwd=ROOT, env={**os.environ, **(env or {})}, **streams)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        assert status == 0, output.read()[-3000:]
    return Cost(seconds, usage.ru_maxrss / 1024)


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
