"""A real Slurm in a container that has no network, to ask for verdicts."""

import json
import subprocess
from pathlib import Path

from lab.images import SLURM_VERSIONS, judge
from lab.podman import LIMITS, PODMAN

SUITES = {version: suite for suite, version in SLURM_VERSIONS.items()}
HOSTNAME = "ctl"


class RealSlurm:
    def __init__(self, version):
        driver = Path(__file__).with_name("driver.py").read_text()
        isolation = ["--network", "none", "--cap-add", "NET_ADMIN,SYS_ADMIN", "--hostname", HOSTNAME]
        command = [*PODMAN, "run", "--rm", "--interactive", "--init", *LIMITS, *isolation, judge(SUITES[version])]
        command += ["python3", "-c", driver]
        self._container = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._container.communicate()

    def ask(self, files, command=None, until=None, node=None):
        """With files (name -> text) in /etc/slurm: slurmctld's verdict, nodes and partitions, or a command's log.

        A command that does not end by itself is stopped once it has logged the text `until`.
        With `node`, that node's slurmd is started too, and a job is tried.
        """
        request = {"files": files, "command": command, "until": until, "node": node}
        print(json.dumps(request), file=self._container.stdin, flush=True)
        line = self._container.stdout.readline()
        if not line:
            raise RuntimeError("The judge's container ended early. Its own message is above.")
        answer = json.loads(line)
        if answer.get("hung"):
            raise TimeoutError(f"{command} did not end. Its last words: {answer['log'][-500:]}")
        return answer


def reason(answer):
    """The last things that the daemon complained about."""
    lines = [line for line in answer["log"].splitlines() if "fatal" in line or "error" in line]
    return " | ".join(line[:160] for line in lines[-2:])
