"""A controller and two nodes, from bare hosts to a job."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path

from . import images
from .hosts import USER, Lab
from .podman import PODMAN

_INVENTORY = "examples/demo"


def demo() -> None:
    lab = Lab("demo")
    image = images.bare(os.environ.get("LAB_SUITE", "trixie"))
    print("Starting a controller and two nodes", flush=True)
    lab.remove()
    lab.start(image, ["ctl", "n1", "n2"])
    playbook = os.path.relpath(Path(sys.executable).with_name("ansible-playbook"))
    converge = [playbook, "-i", _INVENTORY, "-i", os.path.relpath(lab.connections), "site.yml"]
    if subprocess.run(converge, stdin=subprocess.DEVNULL, check=False).returncode:
        sys.exit("site.yml failed. `make clean` removes the lab.")
    job = lab.run("ctl", "srun -N2 hostname", user=USER)
    print(f"$ srun -N2 hostname\n{job.stdout}{job.stderr}")
    if job.returncode:
        sys.exit("The job failed. `make clean` removes the lab.")
    print(f"A shell on the controller:\n  {shlex.join([*PODMAN, 'exec', '-it', lab.container('ctl'), 'bash'])}")
    print(f"After editing {_INVENTORY}/group_vars/all/slurm.yml, see the plan (without --check, apply it):")
    print(f"  {shlex.join(converge)} --check --diff")
    print("Remove the lab:\n  make clean")
