"""Runs the programs that the Makefile installs for the tests of the built package."""

import os
import subprocess
import sys
from pathlib import Path

from tests.playbooks import ROOT

TOOLS = ROOT / ".lab" / "tools"
OUR_BIN = Path(sys.executable).parent


def run(bin_dir, *argv, cwd, **env):
    environment = {**os.environ, "PATH": f"{bin_dir}:{os.environ['PATH']}", **env}
    done = subprocess.run(
        argv, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def build_package():
    run(OUR_BIN, "ansible-galaxy", "collection", "build", "--force", "--output-path=build", cwd=ROOT)
    (built,) = (ROOT / "build").glob("batchyard-cluster-*.tar.gz")
    return built
