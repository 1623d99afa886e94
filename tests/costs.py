"""Counts what a run costs: the tasks that a user sees, and the modules that each host runs."""

import json
from typing import NamedTuple

from tests.playbooks import Outcome

# Results cannot tell: a task may be delegated, or answer for a host without connecting to it.
_PYTHON = "/usr/local/bin/counting-python3"
_LOG = "/var/log/python-starts"
_WRAPPER = f'#!/bin/sh\necho start >>{_LOG}\nexec /usr/bin/python3 "$@"\n'


class Counts(NamedTuple):
    outcome: Outcome
    tasks: int
    calls: dict


def counted_converge(site, hosts):
    """Runs site.yml with Ansible's default settings, which show skipped tasks too."""
    for host in hosts:
        site.sh(host, f"cat >{_PYTHON} && chmod 755 {_PYTHON} && install -m 666 /dev/null {_LOG}", stdin=_WRAPPER)
    interpreters = {host: {"ansible_python_interpreter": _PYTHON} for host in hosts}
    source = site.write("../counting.json", json.dumps({"all": {"hosts": interpreters}}))
    config = site.write("../ansible.cfg", f"[defaults]\ncollections_path = {site.checkout / 'collections'}\n")
    outcome = site.succeeds("site.yml", f"--inventory={source}", env={"ANSIBLE_CONFIG": str(config)})
    calls = {host: int(site.sh(host, f"wc -l <{_LOG}")) for host in hosts}
    return Counts(outcome, outcome.output.count("TASK ["), calls)
